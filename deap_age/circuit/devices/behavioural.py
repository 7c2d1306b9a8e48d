"""Behavioural sources. The expression is a postfix program among the values, with a term for each probe.

The program runs once for each lane and term, on numbers that carry their derivative by that term's control.
"""

import math

import numpy as np

from deap_age._simd import lane
from deap_common.kernels import inlined, inner

from ..netlist.expression import Expression, Name, Number, Probe, walk
from ..netlist.flat import PRIMITIVES, Instance
from .lanes import LANES, Real, Row, after, scalars
from .linear import add_branch
from .sources import add_clock
from .terms import CONDUCTS, SCRATCH, ZERO_CELSIUS, Builder, Kind, Law, Outputs, Setting, Unsupported, fields

P = fields(["terms", "end", "celsius", "program"])
_SIGNS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "<": "below",
    "<=": "up_to",
    ">": "above",
}
_SIGNS |= {">=": "at_least", "==": "equal", "!=": "unequal", "&&": "both", "||": "either", "!": "negate"}
_SIGNS |= {"if": "choose"}
_BINARY = [_SIGNS.get(name, name) for name, count in PRIMITIVES.items() if count == 2]
_OTHERS = [_SIGNS.get(name, name) for name, count in PRIMITIVES.items() if count != 2]
OP = fields(["number", "control", "time", "temper", *_BINARY, *_OTHERS])
_LAST_BINARY = OP.temper + len(_BINARY)
_DEPTH = SCRATCH * LANES // 2


@inlined
def _binary(op: int, a: float, b: float) -> tuple[float, float, float]:
    """The value, and its derivatives by a and by b."""
    if op == OP.add:
        return a + b, 1.0, 1.0
    if op == OP.subtract:
        return a - b, 1.0, -1.0
    if op == OP.multiply:
        return a * b, b, a
    if op == OP.divide:
        b += math.copysign(1e-32, b)
        return a / b, 1 / b, -a / (b * b)
    if op == OP.min or op == OP.max:
        return (a, 1.0, 0.0) if (a < b) == (op == OP.min) else (b, 0.0, 1.0)
    if op == OP.pow or op == OP.pwr:
        value = abs(a) ** b * (math.copysign(1.0, a) if op == OP.pwr else 1.0)
        return (value, b * value / a, value * math.log(abs(a))) if a else (value, 1.0 * (b == 1), 0.0)
    if op == OP.both or op == OP.either:
        return 1.0 * ((a != 0) + (b != 0) > (op == OP.both)), 0.0, 0.0
    below = op == OP.below or op == OP.up_to or op == OP.unequal
    above = op == OP.above or op == OP.at_least or op == OP.unequal
    level = op == OP.up_to or op == OP.at_least or op == OP.equal
    return 1.0 * (below if a < b else above if a > b else level), 0.0, 0.0


@inlined
def _unary(op: int, a: float) -> tuple[float, float]:
    sign = 1.0 * (a > 0) - (a < 0)
    if op == OP.neg:
        return -a, -1.0
    if op == OP.abs:
        return abs(a), sign
    if op == OP.negate or op == OP.sgn or op == OP.u:
        return (sign if op == OP.sgn else (sign + 1) / 2 if op == OP.u else 1.0 * (a == 0)), 0.0
    if op == OP.floor or op == OP.ceil or op == OP.nint:
        return (np.floor(a) if op == OP.floor else np.ceil(a) if op == OP.ceil else np.rint(a)), 0.0
    if op == OP.sqrt:
        return math.sqrt(a), 0.5 / math.sqrt(a + 1e-32)
    if op == OP.exp:
        return math.exp(min(a, 227.9559)), math.exp(min(a, 227.9559))
    if op == OP.ln:
        return (math.log(a), 1 / a) if a else (-1e99, 1e32)
    if op == OP.sin or op == OP.cos or op == OP.tan:
        sin, cos = math.sin(a), math.cos(a)
        return (sin, cos) if op == OP.sin else (cos, -sin) if op == OP.cos else (sin / cos, 1 / (cos * cos))
    if op == OP.asin or op == OP.acos:
        slope = 1 / math.sqrt(1 - a * a)
        return (math.asin(a), slope) if op == OP.asin else (math.acos(a), -slope)
    if op == OP.atan:
        return math.atan(a), 1 / (1 + a * a)
    if op == OP.sinh or op == OP.cosh:
        return (math.sinh(a), math.cosh(a)) if op == OP.sinh else (math.cosh(a), math.sinh(a))
    if op == OP.tanh:
        return math.tanh(a), 1 - math.tanh(a) ** 2
    if op == OP.asinh:
        return math.asinh(a), 1 / math.sqrt(a * a + 1)
    return (math.acosh(a), 1 / math.sqrt(a * a - 1)) if op == OP.acosh else (math.atanh(a), 1 / (1 - a * a))


@inlined
def _run(p: Row, v: Row, term: int, time: float, stack: Row) -> tuple[float, float]:
    """`p` and `v` point at one lane. The stack holds pairs of a value and its derivative."""
    at, top = P.program, -2
    while at < p[LANES * P.end]:
        op, operand = int(p[LANES * at]), p[LANES * (at + 1)]
        at += 2
        if op <= OP.temper:
            top += 2
            stack[top] = time if op == OP.time else p[LANES * P.celsius] if op == OP.temper else operand
            stack[top + 1] = 0.0
            if op == OP.control:
                stack[top], stack[top + 1] = v[LANES * int(operand)], 1.0 * (operand == term)
        elif op <= _LAST_BINARY:
            top -= 2
            stack[top], by_a, by_b = _binary(op, stack[top], stack[top + 2])
            stack[top + 1] = by_a * stack[top + 1] + (by_b * stack[top + 3] if stack[top + 3] else 0.0)
        elif op == OP.choose:
            top -= 4
            chosen = top + (2 if stack[top] else 4)
            stack[top], stack[top + 1] = stack[chosen], stack[chosen + 1]
        elif op == OP.pwl:
            point, at = at, at + int(operand)
            while point + 4 < at and p[LANES * (point + 2)] < stack[top]:
                point += 2
            x, y = p[LANES * point], p[LANES * (point + 1)]
            slope = (p[LANES * (point + 3)] - y) / (p[LANES * (point + 2)] - x)
            stack[top], stack[top + 1] = y + slope * (stack[top] - x), slope * stack[top + 1]
        else:
            stack[top], slope = _unary(op, stack[top])
            stack[top + 1] = slope * stack[top + 1] if stack[top + 1] else 0.0
    return stack[0], stack[1]


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    p[P.celsius] = kelvin - ZERO_CELSIUS


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    for at in range(LANES):
        time = max(lane(setting.time, at), 0.0)
        for term in range(int(lane(p[P.terms], 0)) if setting.lanes >> at & 1 else 0):
            values, controls = after(scalars(p), at), after(scalars(v), at)
            value, slope = _run(values, controls, term, time, scalars(setting.scratch))
            scalars(out.current)[at], scalars(out.conductance)[LANES * term + at] = value, slope


LAW = Law("behavioural", _respond, _adjust)


def _compile(node: Expression, probes: dict[Probe, int], depth: int = 1) -> list[float]:
    if depth > _DEPTH:
        raise Unsupported(f"an expression nested more than {_DEPTH} deep")
    if isinstance(node, Number):
        return [OP.number, node.value]
    if isinstance(node, Name):
        return [getattr(OP, node.name), 0]
    if isinstance(node, Probe):
        return [OP.control, probes.setdefault(node, len(probes))]
    if node.function == "pwl":
        points = [point.value for point in node.arguments[1:] if isinstance(point, Number)]
        return [*_compile(node.arguments[0], probes, depth), OP.pwl, len(points), *points]
    operands = [x for at, each in enumerate(node.arguments) for x in _compile(each, probes, depth + at)]
    return [*operands, getattr(OP, _SIGNS.get(node.function, node.function)), 0]


def _expand(instance: Instance, builder: Builder) -> None:
    assert instance.law is not None
    probes: dict[Probe, int] = {}
    program, voltage = _compile(instance.law, probes), instance.law_gives == "v"
    rows = add_branch(instance, builder) if voltage else builder.pins(instance)
    controls = [builder.probed(probe) for probe in probes] or [(0, 0)]
    head = [-1 if voltage else instance.params.get("m", 1), len(controls), P.program + len(program), 0]
    builder.add(LAW, [(*rows, *control, CONDUCTS, 0) for control in controls], [*head, *program])
    if Name("time") in walk(instance.law):
        add_clock(instance, builder)


KINDS = (Kind("B", "block", ("p", "n"), _expand, laws=(LAW,), settings=("m",)),)
