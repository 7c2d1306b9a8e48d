"""The terms of which a measure is built, their units, and their assembly into a program."""

import cmath
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from . import measure_kernel as op


@dataclass(frozen=True)
class Unit:
    """The powers of each base unit."""

    volt: float = 0
    ampere: float = 0
    second: float = 0
    decibel: float = 0
    degree: float = 0
    celsius: float = 0

    def __mul__(self, other: "Unit") -> "Unit":
        return Unit(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __pow__(self, power: float) -> "Unit":
        return Unit(*(power * own for own in vars(self).values()))

    def __str__(self) -> str:
        return next((name for name, unit in UNITS.items() if unit == self), "")


NO_UNIT = Unit()
UNITS = {
    "V": Unit(1),
    "A": Unit(0, 1),
    "s": Unit(second=1),
    "dB": Unit(decibel=1),
    "°": Unit(degree=1),
    "°C": Unit(celsius=1),
    "Hz": Unit(second=-1),
    "Ω": Unit(1, -1),
    "S": Unit(-1, 1),
    "W": Unit(1, 1),
    "J": Unit(1, 1, 1),
    "C": Unit(0, 1, 1),
    "F": Unit(-1, 1, 1),
    "H": Unit(1, -1, 1),
    "V²": Unit(2),
    "V/s": Unit(1, 0, -1),
    "A/s": Unit(0, 1, -1),
    "V/√Hz": Unit(1, 0, 0.5),
    "V/°C": Unit(1, celsius=-1),
}
CONSTANT = -1


@dataclass(frozen=True, eq=False)
class Term:
    """A number, or a `curve` over the window. Arithmetic on terms builds the graph of a measure.

    `value` is a constant's. `span` is the stretch of the window that a reduction reads.
    """

    operation: int
    operands: tuple["Term", ...] = ()
    curve: bool = False
    real: bool = True
    unit: Unit = NO_UNIT
    option: int = 0
    span: tuple[int, int] | None = None
    value: NDArray[np.complex128] = field(default_factory=lambda: np.zeros(0, complex))

    __array_ufunc__ = None

    @property
    def number(self) -> float | None:
        """The value, if it is the same real number for every circuit."""
        fixed = self.operation == CONSTANT and not self.curve and self.real
        return float(self.value[0].real) if fixed else None

    def to(self, unit: str | Unit) -> "Term":
        """The same value, with another unit."""
        wanted = UNITS.get(unit, NO_UNIT) if isinstance(unit, str) else unit
        return self if wanted == self.unit else replace(self, unit=wanted)

    def __add__(self, other: "Operand") -> "Term":
        return apply(op.ADD, self, other)

    def __sub__(self, other: "Operand") -> "Term":
        return apply(op.SUBTRACT, self, other)

    def __rsub__(self, other: "Operand") -> "Term":
        return apply(op.SUBTRACT, other, self)

    def __mul__(self, other: "Operand") -> "Term":
        return apply(op.MULTIPLY, self, other).to(self.unit * term(other).unit)

    def __truediv__(self, other: "Operand") -> "Term":
        if term(other).number == 0:
            raise ValueError("divides by zero")
        return apply(op.DIVIDE, self, other).to(self.unit * term(other).unit ** -1)

    def __neg__(self) -> "Term":
        return 0 - self

    def __abs__(self) -> "Term":
        return apply(op.ABS, self)

    @property
    def size(self) -> "Term":
        """The magnitude of a complex term; a real one keeps its sign."""
        return self if self.real else abs(self)


Operand = Term | complex | NDArray[np.float64] | NDArray[np.complex128]


def term(given: Operand) -> Term:
    if isinstance(given, Term):
        return given
    value = np.atleast_1d(given).astype(complex)
    return Term(CONSTANT, curve=np.ndim(given) > 0, real=not np.iscomplexobj(given), value=value)


def apply(operation: int, *given: Operand) -> Term:
    """A pointwise operation, in the unit of its first operand that has one."""
    operands = tuple(map(term, given))
    unit = next((each.unit for each in operands if each.unit != NO_UNIT), NO_UNIT)
    real = operation >= op.REAL or all(each.real for each in operands)
    curve = any(each.curve for each in operands)
    if curve or any(each.operation != CONSTANT for each in operands):
        return Term(operation, operands, curve, real, unit)
    result = op.pointwise(operation, complex(operands[0].value[0]), complex(operands[-1].value[0]))[0]
    if not cmath.isfinite(result):
        raise ValueError("has no finite value")
    return term(result.real if real else result).to(unit)


def reduce(operation: int, *given: Operand, option: int = 0, span: tuple[int, int] | None = None) -> Term:
    """A reduction of one or two curves, in the unit of the last."""
    operands = tuple(map(term, given))
    real = operation == op.LEAST_PHASE or all(each.real for each in operands)
    return Term(operation, operands, False, real, operands[-1].unit, option, span)


def assemble(loads: list[Term], measure: Term, missing: Term, points: int) -> tuple[op.Program, op.Complexes]:
    """The program for a window of so many points, and the memory in which it runs."""
    order: list[Term] = []
    operands: list[list[int]] = []
    known: dict[object, int] = {}

    def visit(node: Term) -> int:
        """A term's place in the order. Equal terms share one."""
        if id(node) not in known:
            own = [visit(operand) for operand in node.operands]
            key = node.operation, node.curve, node.option, node.span, node.value.tobytes(), *own
            if known.setdefault(key, len(order)) == len(order):
                order.append(node)
                operands.append(own)
            known[id(node)] = known[key]
        return known[id(node)]

    for load in loads:
        visit(load)
    operands += [[visit(measure)], [visit(missing)]]
    order += [Term(op.REAL, curve=measure.curve), Term(op.REAL)]

    # Each curve is worked out only where it is read.
    spans = [(points, 0) if node.curve else (0, 1) for node in order]
    spans[-2] = (0, points if measure.curve else 1)
    for at, node in reversed(list(enumerate(order))):
        if node.operation >= op.EXTREME:
            spans[at] = node.span or (0, points)
        elif node.operation == op.PHASE:  # Unwrapping starts at the first point.
            spans[at] = 0, spans[at][1]
        start, stop = (end - (node.operation == op.PREVIOUS) for end in spans[at])
        for operand in operands[at]:
            if order[operand].curve:
                spans[operand] = min(spans[operand][0], start), max(spans[operand][1], stop)

    sizes = [
        max(stop - start, 0) if node.curve else 1 for node, (start, stop) in zip(order, spans, strict=True)
    ]
    memory = np.zeros((2, sum(sizes)), complex)
    homes: list[int] = []
    steps, free = [], 0
    for node, own, (start, stop), size in zip(order, operands, spans, sizes, strict=True):
        homes.append(free - start if node.curve else free)
        if node.operation == CONSTANT:
            memory[0, free : free + size] = node.value[start:stop]
        else:
            a, b = (own[0], own[-1]) if own else (0, 0)
            shift = node.operation == op.PREVIOUS
            where = homes[-1], homes[a] - shift, order[a].curve, homes[b] - shift, order[b].curve
            steps.append((node.operation, node.option, start, stop, *where, node.curve, node.real))
        free += size
    return np.array(steps, op.INSTRUCTION), memory
