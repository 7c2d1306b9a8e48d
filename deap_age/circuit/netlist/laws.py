"""The laws of behavioural, polynomial and tabulated sources."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, count, pairwise
from operator import ge

from .cards import Card
from .dialects import formula
from .expression import Call, Expression, Number, Probe
from .lines import Line
from .scope import Lacking, Scope


def law_of(line: Line, card: Card, scope: Scope) -> Expression:
    """A source's voltage or current, with its nodes still by their local names."""
    kind, inputs = line.kind, line.controls or line.nodes[2:]
    probes = [Probe("i", (name.lower(),)) for name in inputs]
    if kind in "EG":
        probes = [Probe("v", pair) for pair in zip(inputs[::2], inputs[1::2], strict=True)]
    if line.form == "poly":
        return _polynomial(probes, [Number(scope.number(text, card)) for text in line.numbers])
    value = scope.settled(line.value, card, behavioural=True)
    if line.form == "table":
        points = [scope.number(text, card) for text in line.numbers]
        if any(map(ge, points[::2], points[2::2])):
            raise Lacking("a table whose inputs do not rise")
        return _rounded_table(value, points)
    if kind == "R":
        return Call("/", (Probe("v", line.nodes), value))
    return Call("*", (value, probes[0])) if probes else value


def _joined(function: str, terms: Sequence[Expression]) -> Expression:
    """A sum or product as a balanced tree, which stays shallow however many terms it has."""
    half = len(terms) // 2
    return (
        Call(function, (_joined(function, terms[:half]), _joined(function, terms[half:])))
        if half
        else terms[0]
    )


def _polynomial(inputs: Sequence[Expression], coefficients: Sequence[Expression]) -> Expression:
    """SPICE 2's order of terms: 1, a, b, a², ab, b², a³ and so on."""
    products = (each for degree in count() for each in combinations_with_replacement(inputs, degree))
    terms = [
        _joined("*", [coefficient, *factors])
        for coefficient, factors in zip(coefficients, products, strict=False)
        if coefficient != Number(0)
    ]
    return _joined("+", terms or [Number(0.0)])


def _rounded_table(x: Expression, points: Sequence[float]) -> Expression:
    """ngspice's TABLE source: level past its ends, and rounded over a tenth of each corner's shorter side."""
    xs, ys = points[::2], points[1::2]
    held = formula("min(max(a,b),c)", x, Number(xs[0]), Number(xs[-1]))
    return _joined("+", [Call("pwl", (held, *map(Number, points))), *_roundings(x, xs, ys)])


def _roundings(x: Expression, xs: Sequence[float], ys: Sequence[float]) -> Iterator[Expression]:
    widths = [right - left for left, right in pairwise(xs)]
    slopes = [0, *((b - a) / width for (a, b), width in zip(pairwise(ys), widths, strict=True)), 0]
    sides = pairwise([widths[0], *widths, widths[-1]])
    for corner, (before, after), both in zip(xs, pairwise(slopes), sides, strict=True):
        reach = min(both) / 10
        if after != before:
            # Not abs(): its slope of 0 at the corner itself would not cancel the table's own kink there.
            inside = formula("max(a<b ? c+a-b : c-a+b, 0)", x, Number(corner), Number(reach))
            yield formula("b*a*a", inside, Number((after - before) / (4 * reach)))
