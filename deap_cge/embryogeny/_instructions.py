"""What a tree's genes can say, and the values that their parameters can take."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


class Domain(Protocol):
    """The values of a parameter. They must be immutable and, to be stored, numbers or strings."""

    def sample(self) -> Any:
        """A value for a new gene."""

    def mutate(self, value: Any) -> Any:
        """A value near this one."""

    def __contains__(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class Choice:
    """One of several unordered values."""

    values: Sequence[Any]

    def __post_init__(self) -> None:
        if not self.values:
            raise ValueError("a choice needs a value")

    def sample(self) -> Any:
        return random.choice(self.values)

    def mutate(self, value: Any) -> Any:
        return random.choice([other for other in self.values if other != value] or [value])

    def __contains__(self, value: Any) -> bool:
        return value in self.values


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. A mutation's deviation is `sigma`, by default a tenth of the range."""

    low: float
    high: float
    sigma: float | None = None

    def __post_init__(self) -> None:
        if not -math.inf < self.low <= self.high < math.inf:
            raise ValueError(f"a range needs finite bounds in order, not {self.low} and {self.high}")

    def sample(self) -> float:
        return random.uniform(self.low, self.high)

    def _move(self) -> float:
        return random.gauss(0, (self.high - self.low) / 10 if self.sigma is None else self.sigma)

    def mutate(self, value: float) -> float:
        return min(max(value + self._move(), self.low), self.high)

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


class Integer(Real):
    """A whole number from `low` to `high`, both included. A mutation moves it by 1 at least."""

    def sample(self) -> int:
        return random.randint(math.ceil(self.low), math.floor(self.high))

    def mutate(self, value: float) -> int:
        move = self._move()
        moved = value + math.copysign(max(round(abs(move)), 1), move)
        return int(min(max(moved, math.ceil(self.low)), math.floor(self.high)))

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int) and super().__contains__(value)


@dataclass(frozen=True)
class Instruction:
    """A step of growth: `action(phenotype, cursor, *parameters)` changes the phenotype in place.

    It returns the cursor that all its children start from. If `branches` is given, it returns a sequence
    of that many cursors instead, and has at most that many children, which take one each, in order.
    Cursors must not be changed in place: the way back up the tree restores the earlier one.
    """

    name: str
    action: Callable[..., Any]
    parameters: Sequence[Domain] = ()
    branches: int | None = None

    def admits(self, children: int) -> bool:
        """Whether a gene with this instruction may have that many children."""
        return self.branches is None or children <= self.branches


class InstructionSet:
    """The instructions of an embryogeny, its embryo, and what becomes of the result.

    Args:
        start: Returns a new phenotype and a list of cursors, one for each tree of the genome.
        finish: If given, turns the grown phenotype into what `develop` returns.
    """

    def __init__(
        self,
        instructions: Iterable[Instruction],
        start: Callable[[], tuple[Any, Sequence[Any]]],
        finish: Callable[[Any], Any] | None = None,
    ) -> None:
        listed = list(instructions)
        self.instructions = {instruction.name: instruction for instruction in listed}
        if not listed or len(self.instructions) < len(listed):
            raise ValueError("an instruction set needs instructions, each with a name of its own")
        self.start, self.finish = start, finish
        self.trees = len(start()[1])

    def __getitem__(self, name: str) -> Instruction:
        try:
            return self.instructions[name]
        except KeyError:
            raise ValueError(
                f"unknown instruction {name!r}: the set has {', '.join(self.instructions)}"
            ) from None
