"""The five kinds of gene (section 3 of the paper)."""

import math
import operator
from typing import Any, NamedTuple, Self

VERTEX, INPUT, BIAS, FORWARD, RECURRENT = "vertex", "input", "bias", "forward", "recurrent"
JUMPERS = (FORWARD, RECURRENT)

ACTIVATIONS = (
    *("linear", "sigmoid", "tanh", "relu", "unitstep", "sign", "softsign", "bentidentity"),
    *("gaussian", "sine", "abs", "square", "clamped"),
)
AGGREGATIONS = ("sum", "product", "max", "min", "mean")

STEP = 1.0
"""A new gene's mutation step size."""


def known(name: Any, choices: tuple[str, ...], what: str) -> str:
    """`name`, if it is among the choices."""
    if name not in choices:
        raise ValueError(f"unknown {what} {name!r}: choose from {', '.join(choices)}")
    return name


class Locus(NamedTuple):
    """What a gene says about structure. Weight variants of a gene share it."""

    kind: str
    key: Any
    """A vertex's id, an input's label, a jumper's source id, or None for a bias."""
    arity: int = 0
    activation: str | None = None
    aggregation: str = "sum"


class _Fields(NamedTuple):
    locus: Locus
    weight: float
    step: float


class Gene(_Fields):
    """An immutable gene. `step` scales its weight's mutations, and 0 freezes it."""

    __slots__ = ()

    kind = property(lambda self: self.locus.kind, doc='"vertex", "input", "bias", "forward" or "recurrent".')

    @property
    def frozen(self) -> bool:
        """Whether the operators leave this gene as it is."""
        return self.step == 0

    @property
    def v(self) -> int:
        """Outputs made less inputs expected (equation 2)."""
        return 1 - self.locus.arity

    def replace(self, weight: float | None = None, step: float | None = None) -> Self:
        """The same gene with another weight or step size."""
        weight, step = self.weight if weight is None else weight, self.step if step is None else step
        return _checked(type(self), self.locus, weight, step)

    def __reduce__(self) -> Any:
        return _restore, (tuple(self.locus), self.weight, self.step)

    def __repr__(self) -> str:
        kind, key, arity, activation, aggregation = self.locus
        parts = [repr(part) for part in (key, arity or None, self.weight) if part is not None]
        parts += [f"step={self.step!r}"] * (self.step != STEP)
        parts += [f"activation={activation!r}"] * (activation is not None)
        parts += [f"aggregation={aggregation!r}"] * (aggregation != "sum")
        return f"{kind.title()}({', '.join(parts)})"


def _checked(cls: Any, locus: Locus, weight: float, step: float) -> Any:
    weight, step = float(weight), float(step)
    if not (math.isfinite(weight) and 0 <= step < math.inf):
        raise ValueError(f"a gene needs a finite weight and a step of 0 or more, not {weight} and {step}")
    return tuple.__new__(cls, (locus, weight, step))


def _whole(value: Any, what: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
        raise ValueError(f"{what} must be a whole number of 0 or more, not {value!r}")
    return operator.index(value)


class Vertex(Gene):
    """A neuron fed by the next `arity` subtrees. Its weight is on the link to its parent.

    With no `activation` of its own, it takes the node set's.
    """

    __slots__ = ()

    def __new__(
        cls,
        id: int,
        arity: int,
        weight: float = 1.0,
        step: float = STEP,
        activation: str | None = None,
        aggregation: str = "sum",
    ) -> Self:
        if activation is not None:
            known(activation, ACTIVATIONS, "activation")
        known(aggregation, AGGREGATIONS, "aggregation")
        locus = Locus(VERTEX, _whole(id, "an id"), _whole(arity, "an arity"), activation, aggregation)
        return _checked(cls, locus, weight, step)

    id = property(lambda self: self.locus.key)
    arity = property(lambda self: self.locus.arity)
    activation = property(lambda self: self.locus.activation)
    aggregation = property(lambda self: self.locus.aggregation)


class Input(Gene):
    """A link from the network input named `label`."""

    __slots__ = ()

    def __new__(cls, label: str, weight: float = 1.0, step: float = STEP) -> Self:
        if not isinstance(label, str):
            raise ValueError(f"an input's label is its name, not {label!r}")
        return _checked(cls, Locus(INPUT, label), weight, step)

    label = property(lambda self: self.locus.key)


class Bias(Gene):
    """A link from the constant 1."""

    __slots__ = ()

    def __new__(cls, weight: float = 1.0, step: float = STEP) -> Self:
        return _checked(cls, Locus(BIAS, None), weight, step)


class Forward(Gene):
    """A link from the present value of vertex `source`, which lies no higher than the link's target."""

    __slots__ = ()

    def __new__(cls, source: int, weight: float = 1.0, step: float = STEP) -> Self:
        return _checked(cls, Locus(FORWARD, _whole(source, "a source id")), weight, step)

    source = property(lambda self: self.locus.key)


class Recurrent(Gene):
    """A link from the value that vertex `source` had one step earlier."""

    __slots__ = ()

    def __new__(cls, source: int, weight: float = 1.0, step: float = STEP) -> Self:
        return _checked(cls, Locus(RECURRENT, _whole(source, "a source id")), weight, step)

    source = property(lambda self: self.locus.key)


CLASSES: dict[str, Any] = {VERTEX: Vertex, INPUT: Input, BIAS: Bias, FORWARD: Forward, RECURRENT: Recurrent}


def make(locus: Locus, weight: float, step: float) -> Gene:
    """A gene from parts that are known to be sound."""
    return tuple.__new__(CLASSES[locus[0]], (locus, weight, step))


def _restore(locus: tuple[Any, ...], weight: float, step: float) -> Gene:
    return make(tuple.__new__(Locus, locus), weight, step)


def with_arity(vertex: Gene, arity: int) -> Gene:
    """The vertex with another number of inputs."""
    (kind, key, old, activation, aggregation), weight, step = vertex
    return vertex if old == arity else _restore((kind, key, arity, activation, aggregation), weight, step)


def relocated(gene: Gene, **changes: Any) -> Gene:
    """The gene with some fields of its locus changed."""
    return make(gene.locus._replace(**changes), gene.weight, gene.step)
