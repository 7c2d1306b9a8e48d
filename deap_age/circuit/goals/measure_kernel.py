"""The interpreter of a measure's program: forwards for its value, backwards for its gradient.

Every intermediate result has its own stretch of `value`, and the same stretch of `adjoint`. An
adjoint w says that the measure changes by Re(w dz) when the result changes by dz. So the chain rule
is one complex product, also for `abs` and `phase`, whose slope g means d(result) = Re(g dz).
"""

import math

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import inlined, inner, kernel

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LOAD, PREVIOUS, ADD, SUBTRACT, MULTIPLY, DIVIDE, REAL, ABS, LOG, EXP, SQRT = range(11)
PHASE, LARGER, POSITIVE, FOLD, LOG_MEAN = range(11, 16)
EXTREME, DOT, COUNT, GAP, FIRST, LAST, LEAST, LEAST_PHASE = range(16, 24)
"""From `EXTREME` on, an operation reduces curves to a number."""

INSTRUCTION = np.dtype(
    [
        ("operation", np.int64),
        ("option", np.int64),  # which probe; the sign of an extreme; the direction of a crossing
        ("start", np.int64),  # the points that it works on
        ("stop", np.int64),
        ("result", np.int64),  # point p of a curve lies at result + p, and a number at result
        ("a", np.int64),  # point p of an operand lies at a + p * a_step
        ("a_step", np.int64),
        ("b", np.int64),
        ("b_step", np.int64),
        ("curve", np.int64),
        ("real", np.int64),
    ]
)
Program = NDArray[np.void]

_SILENCE = 1e-40
"""Added to a squared magnitude, so that a dead output has a finite level and reciprocal."""


def pointwise(operation: int, a: complex, b: complex) -> tuple[complex, complex, complex]:
    """An operation's result, and its slopes with respect to `a` and `b`."""
    if operation == ADD:
        return a + b, 1 + 0j, 1 + 0j
    if operation == SUBTRACT:
        return a - b, 1 + 0j, -1 + 0j
    if operation == MULTIPLY:
        return a * b, b, a
    if operation == DIVIDE:
        square = b.real * b.real + b.imag * b.imag
        scale = 1 / max(square, 1e-300)
        inverse = complex(b.real * scale, -b.imag * scale) if square > 1e-300 else 1e30 + 0j
        return a * inverse, inverse, -a * inverse * inverse if square > 1e-300 else 0j
    x, y = a.real, b.real
    square = x * x + a.imag * a.imag
    if operation == LOG:  # of the magnitude
        square += _SILENCE
        return complex(0.5 * math.log(square)), complex(x / square, -a.imag / square), 0j
    if operation == ABS:
        size = math.sqrt(square)
        return complex(size), complex(x / size, -a.imag / size) if size > 0 else 0j, 0j
    if operation == PHASE:
        square += _SILENCE
        return complex(math.atan2(a.imag + 0.0, x)), complex(-a.imag / square, -x / square), 0j
    result, by_a, by_b = x, 1.0, 0.0  # REAL and PREVIOUS
    if operation == EXP:
        result = by_a = math.exp(min(x, 700.0))
    elif operation == SQRT:
        result = math.sqrt(max(x, 0.0))
        by_a = 0.5 / result if result > 0 else 0.0
    elif operation == LARGER and y > x:
        result, by_a, by_b = y, 0.0, 1.0
    elif operation == POSITIVE:
        result, by_a = 1.0 if x > 0 else 0.0, 0.0
    elif operation == FOLD:  # a triangle wave, which passes through zero at each whole number
        whole = math.floor(x + 0.5)
        by_a = -1.0 if whole & 1 else 1.0
        result = by_a * (x - whole)
    elif operation == LOG_MEAN:  # the mean of an exponential that runs from one to the other
        x, y = max(x, 1e-100), max(y, 1e-100)
        growth = math.log(x / y)
        result, by_a, by_b = (x + y) / 2, 0.5, 0.5
        if abs(growth) > 1e-5:
            result = (x - y) / growth
            by_a, by_b = (1 - result / x) / growth, (result / y - 1) / growth
    return complex(result), complex(by_a), complex(by_b)


_pointwise = inlined(pointwise)


@inlined
def _turn(before: complex, after: complex) -> int:
    """±1 where the shorter arc passes the negative real axis, at which an angle jumps by a turn."""
    if (before.imag < 0) == (after.imag < 0):
        return 0
    anticlockwise = before.real * after.imag > before.imag * after.real
    if anticlockwise != (after.imag < 0):
        return 0
    return 1 if anticlockwise else -1


@inner
def _phase_at(value: Complexes, first: int, at: int) -> tuple[complex, complex]:
    """One point of the unwrapped phase, and its slope. This spares the other points' arc tangents."""
    turns = 0
    for point in range(first, at):
        turns += _turn(value[point], value[point + 1])
    angle, slope, _ = _pointwise(PHASE, value[at], 0j)
    return angle + 2 * math.pi * turns, slope


@inlined
def _crosses(before: float, after: float, direction: int) -> bool:
    return (before < 0) != (after < 0) and direction * (after - before) >= 0


@inner
def _at_zero(step: np.void, value: Complexes, adjoint: Complexes, weight: complex) -> complex:
    """The curve b where the curve a crosses zero: at the first or last crossing, or the least of all.

    Without a crossing it is b where a comes nearest to one, and `GAP` is how near that is.
    """
    operation, direction = step["operation"], step["option"]
    a, b, start, stop = step["a"], step["b"], step["start"], step["stop"]
    found, result, left, share, rise = 0, 0j, -1, 0.0, 0j
    by_left = by_right = 1 + 0j
    for point in range(start, stop - 1):
        before, after = value[a + point].real, value[a + point + 1].real
        if _crosses(before, after, direction):
            found += 1
            here, there, by_here, by_there = value[b + point], value[b + point + 1], 1 + 0j, 1 + 0j
            if operation == LEAST_PHASE:
                here, by_here = _phase_at(value, b + start, b + point)
                there, by_there = _phase_at(value, b + start, b + point + 1)
            part = before / (before - after)
            between = here + part * (there - here)
            if found == 1 or operation == LAST or between.real < result.real:
                result, left, share, by_left, by_right = between, point, part, by_here, by_there
                rise = (there - here) * (1 / (before - after))
            if operation in (FIRST, GAP):
                break
    if operation == COUNT:
        return complex(found)
    if found:
        if operation == GAP:
            return 0j
        if weight != 0:  # Zero times a NaN would stay in the adjoints for good.
            adjoint[a + left] += weight * rise * (1 - share)
            adjoint[a + left + 1] += weight * rise * share
            adjoint[b + left] += weight * by_left * (1 - share)
            adjoint[b + left + 1] += weight * by_right * share
        return result
    nearest = stop - 1  # where a crossing in one direction would appear
    for point in range(start, start if direction else stop):
        if abs(value[a + point].real) < abs(value[a + nearest].real):
            nearest = point
    if operation == GAP:
        gap = value[a + nearest].real
        adjoint[a + nearest] += -weight if gap < 0 else weight
        return complex(abs(gap) + 1e-30)  # A curve that only touches the level has still not crossed it.
    result = value[b + nearest]
    if operation == LEAST_PHASE:
        result, by_left = _phase_at(value, b + start, b + nearest)
    if weight != 0:
        adjoint[b + nearest] += weight * by_left
    return result


@inner
def _reduce(step: np.void, value: Complexes, adjoint: Complexes, weight: complex) -> complex:
    """A reduction's result. Its slopes, times `weight`, are added to its operands' adjoints."""
    a, b, start, stop = step["a"], step["b"], step["start"], step["stop"]
    if step["operation"] == EXTREME:
        sign, best, most = step["option"], start, -math.inf
        for point in range(start, stop):
            if sign * value[a + point].real > most:
                best, most = point, sign * value[a + point].real
        adjoint[a + best] += weight
        return value[a + best]
    if step["operation"] == DOT:  # with a constant curve
        total = 0j
        for point in range(start, stop):
            total += value[np.uint64(a + point)] * value[np.uint64(b + point)]
        for point in range(start, stop if weight != 0 else start):
            adjoint[np.uint64(a + point)] += weight * value[np.uint64(b + point)]
        return total
    return _at_zero(step, value, adjoint, weight)


@inlined
def _map(operation: int, step: np.void, value: Complexes) -> None:
    # Unsigned indices spare numba's test for negative ones.
    result, a, b, a_step, b_step = step["result"], step["a"], step["b"], step["a_step"], step["b_step"]
    for point in range(step["start"], step["stop"]):
        left, right = value[np.uint64(a + point * a_step)], value[np.uint64(b + point * b_step)]
        value[np.uint64(result + point)] = _pointwise(operation, left, right)[0]


@inner
def _forward(
    program: Program, value: Complexes, adjoint: Complexes, window: Integers, data: Floats, variant: int
) -> bool:
    """Run the program on one variant, and say whether all that it read and gave is finite."""
    check = 0.0
    for index in range(len(program)):
        step = program[index]
        operation, result, start, stop = step["operation"], step["result"], step["start"], step["stop"]
        if operation == LOAD:
            probe, real = step["option"], step["real"]
            for point in range(start, stop):
                at = np.uint64(window[point] if real else 2 * window[point])
                imaginary = 0.0 if real else data[variant, probe, at + np.uint64(1)]
                value[np.uint64(result + point)] = complex(data[variant, probe, at], imaginary)
                check += data[variant, probe, at] + imaginary
        elif operation >= EXTREME:
            value[result] = _reduce(step, value, adjoint, 0j)
        elif operation == SUBTRACT:  # The commonest get loops of their own, with no choice inside.
            _map(SUBTRACT, step, value)
        elif operation == MULTIPLY:
            _map(MULTIPLY, step, value)
        elif operation == DIVIDE:
            _map(DIVIDE, step, value)
        else:
            _map(operation, step, value)
        if operation == PHASE:
            turns, a = 0, step["a"]
            for point in range(start + 1, stop):
                turns += _turn(value[a + point - 1], value[a + point])
                value[result + point] += 2 * math.pi * turns
    measure = program[len(program) - 2]
    for point in range(measure["start"], measure["stop"]):
        check += value[measure["result"] + point].real
    return math.isfinite(check + value[program[len(program) - 1]["result"]].real)


@inner
def _backward(program: Program, value: Complexes, adjoint: Complexes, low: int, high: int) -> tuple[int, int]:
    """Carry the adjoints, which curves have only from point `low` to `high`, back to the probes.

    Returns that stretch as the probes have it. All other adjoints are left at zero.
    """
    for index in range(len(program) - 1, -1, -1):
        step = program[index]
        operation, result, start, stop = step["operation"], step["result"], step["start"], step["stop"]
        if operation == LOAD:
            break
        if operation >= EXTREME:
            weight, adjoint[result] = adjoint[result], 0j
            if weight != 0:
                _reduce(step, value, adjoint, complex(weight.real) if step["real"] else weight)
                low, high = min(low, start), max(high, stop)
            continue
        if step["curve"]:
            start, stop = max(start, low), min(stop, high)
        for point in range(start, stop):
            weight = adjoint[np.uint64(result + point)]
            if weight != 0:
                adjoint[np.uint64(result + point)] = 0j
                weight = complex(weight.real) if step["real"] else weight
                a = np.uint64(step["a"] + point * step["a_step"])
                b = np.uint64(step["b"] + point * step["b_step"])
                _, by_a, by_b = _pointwise(operation, value[a], value[b])
                adjoint[a] += weight * by_a
                adjoint[b] += weight * by_b
        if operation == PREVIOUS:
            low -= 1
    return low, high


@kernel
def read(
    program: Program, memory: Complexes, window: Integers, data: Floats, values: Floats, missing: Floats
) -> None:
    """Fill `values` [variant, judged point] and `missing` [variant].

    `program` begins with one `LOAD` for each probe, and ends with the measure and its distance from
    existing. `memory` is [value or adjoint, place]. `data` is [variant, probe, point], with a complex
    number as two floats, and `window` lists the points that count.
    """
    value, adjoint = memory[0], memory[1]
    measure, distance = program[len(program) - 2]["result"], program[len(program) - 1]["result"]
    for variant in range(len(missing)):
        finite = _forward(program, value, adjoint, window, data, variant)
        missing[variant] = value[distance].real if finite else 1.0
        for column in range(values.shape[1]):
            values[variant, column] = value[measure + column].real if finite else 0.0


@kernel
def seeds(
    program: Program,
    memory: Complexes,
    window: Integers,
    data: Floats,
    variants: Integers,
    columns: Integers,
    places: Integers,
    weights: Complexes,
) -> int:
    """Fill `places` [row or probe or point, entry] and `weights` [entry] as far as they reach.

    Returns the number of entries that the gradient has, or -1 if a variant or column does not exist.
    """
    value, adjoint = memory[0], memory[1]
    measure, distance = program[len(program) - 2], program[len(program) - 1]["result"]
    count, current, finite = 0, -1, False
    for row in range(len(variants)):
        variant, column = variants[row], columns[row]
        if not (0 <= variant < data.shape[0] and 0 <= column < measure["stop"]):
            return -1
        if variant != current:
            current, finite = variant, _forward(program, value, adjoint, window, data, variant)
        if not finite:
            continue
        exists = value[distance].real <= 0
        adjoint[measure["result"] + column if exists else distance] = 1
        low, high = (column, column + 1) if exists and measure["curve"] else (len(window), 0)
        low, high = _backward(program, value, adjoint, low, high)
        for point in range(low, high):
            for probe in range(data.shape[1]):
                load = program[probe]
                if not load["start"] <= point < load["stop"]:
                    continue
                weight, adjoint[load["result"] + point] = adjoint[load["result"] + point], 0j
                if weight.real != 0 or (weight.imag != 0 and not load["real"]):
                    if count < len(weights):
                        places[0, count], places[1, count], places[2, count] = row, probe, window[point]
                        weights[count] = weight
                    count += 1
    return count
