"""What the search needs from an encoding."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from deap_common.tuning import Floats

Size = tuple[int, int]
"""Hidden neurons, and then an encoding's own measure, by which the smaller of two networks is told."""

DIRECT, INTO_HIDDEN, OUT_OF_HIDDEN = range(3)
"""A link joins an input to an output, feeds a hidden neuron, or joins one to an output."""


class Structure(NamedTuple):
    """A network whose weights are to be tuned, with a value in each array for each of them."""

    layout: Any
    """Plain data, from which the encoding makes a `Space`."""
    size: Size
    weights: Floats
    steps: Floats
    """The step sizes that suit those weights."""
    gain: Floats
    """How steep its target's activation is, where tanh has 1."""
    fan_in: Floats
    """How many links its target has."""
    role: Floats
    """`INTO_HIDDEN`, `OUT_OF_HIDDEN` or `DIRECT`."""


class Space(Protocol):
    """The networks of one layout. It must pickle."""

    def points(self, vectors: Floats) -> Sequence[Any]:
        """The rows of `vectors`, in the form that `subject` takes."""

    def subject(self, point: Any) -> Any:
        """What the fitness function is given."""

    def genome(self, vector: Floats | None) -> Any:
        """An individual with these weights. Given None, or if they cannot be written, the layout's own."""


class Encoding(Protocol):
    """Its methods draw from `random`, and leave their arguments alone. It must pickle."""

    writes_slowly: bool
    """Whether `Space.genome` should be kept for networks that would survive."""

    def subject(self, individual: Any) -> Any:
        """What the fitness function is given."""

    def size(self, individual: Any) -> Size: ...

    def structure(self, individual: Any, turn: int = 0) -> Structure:
        """The individual's own structure. Repeated starts count their `turn`, and may differ by it."""

    def space(self, layout: Any) -> Space: ...


class Breeder(Protocol):
    """How an encoding's structures change. It stays in the search's process."""

    inputs: int
    widens: bool
    """False if the user's own mutations are to make every change."""
    recurrent: bool
    """Whether a mutation may give memory to a network without hidden neurons."""

    def first(self, individual: Any, noisy: bool) -> Structure:
        """What to tune first: the individual's own neurons, with the links most likely to be needed."""

    def widened(self, parent: Any, neurons: int) -> Structure:
        """With more hidden neurons, as far as they fit, which leave the behaviour as it was."""

    def mutated(self, parent: Any, count: int, turn: int) -> Structure:
        """After `count` small mutations. `turn` counts the parent's children."""
