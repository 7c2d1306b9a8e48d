"""Transients: f(x) + dq(x)/dt = 0, by Gear's backward differences of up to third order.

Each lane keeps its own time, step and order, so a variant's answer does not depend on the others. A step's
error is estimated from its distance to the prediction, and held to a share of each node's swing so far.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import absolute, lane, lane_bits, maximum, minimum, where
from deap_common.kernels import inlined, inner, kernel

from ..devices import catalogue, sources
from ..devices.lanes import LANES, Real, Row, after, broadcast, items, mask_of, power, scalars, signed
from ..devices.terms import DYNAMIC, LAW
from . import newton
from .pattern import DEVICES, FIRST_VALUE, SIZE, SOURCES, STORING, TERMS, Integers, record
from .system import Floats, System, Variants, adjust, allocate, choose, gather, hold, respond, scatter

ORDER = 3
TIME, STEP_ORDER, STATE = range(3)
"""The columns of a trace."""
_QUIET = 0.01
"""A node that swings less than this share of the liveliest is held to the same error as one that does."""
_FLOOR = 2e-6
"""Volts of error that always pass."""
_SHORTEST = 1e-11
"""The shortest step, as a share of the whole course. It is accepted even across a jump."""

Four = tuple[Real, Real, Real, Real]


class Course(NamedTuple):
    times: Floats
    """Where the probes are sampled."""
    step: float
    """What SPICE takes for a rise time that is left out."""
    longest: float
    settling: float
    """If the start is not a solution, the time of a first step in which the circuit may jump; else 0."""
    preset: bool
    """Whether parts start from their initial conditions."""
    tolerance: float
    budget: int
    probes: Integers
    start: Floats
    converged: NDArray[np.bool_]
    data: Floats
    counts: NDArray[np.int64]
    trace: Floats


@inlined
def lagrange(ages: Four, count: Real) -> Four:
    """The weights of the first `count` of four points, at these distances in the past, for the present."""
    a = ages[0]
    b, c, d = (
        where(count > 1.5, ages[1], 1e20),
        where(count > 2.5, ages[2], 1e40),
        where(count > 3.5, ages[3], 1e60),
    )
    ab, ac, ad, bc, bd, cd = (
        1.0 / (b - a),
        1.0 / (c - a),
        1.0 / (d - a),
        1.0 / (c - b),
        1.0 / (d - b),
        1.0 / (d - c),
    )
    return (
        b * ab * (c * ac) * (d * ad),
        -a * ab * (c * bc) * (d * bd),
        a * ac * (b * bc) * (d * cd),
        -a * ad * (b * bd) * (c * cd),
    )


@inlined
def differences(ages: Four, order: Real) -> Four:
    """The weights of the present and of three past points in the present's derivative."""
    weights = lagrange(ages, order)
    a, b, c = -weights[0] / ages[0], -weights[1] / ages[1], -weights[2] / ages[2]
    b, c = where(order > 1.5, b, 0.0), where(order > 2.5, c, 0.0)
    return -(a + b + c), a, b, c


@inner
def drive_at(system: System, time: Real, lanes: int, step: float, stop: float, found: Row) -> None:
    """Set the sources. `found` gets the time of their next corner, and the longest step that follows them."""
    plan = system.plan
    found[0], found[1] = broadcast(stop), broadcast(stop)
    for index in range(plan.header[SOURCES]):
        term = plan.sources[index]
        p = after(system.p, record(plan, term)[FIRST_VALUE])
        system.out.current[term] = p[sources.P.dc]
        shaped = lanes & lane_bits(p[sources.P.shape] > sources.CONSTANT)
        for at in range(LANES if shaped else 0):
            if shaped >> at & 1:
                value, corner, longest = sources.waveform(after(scalars(p), at), lane(time, at), step, stop)
                scalars(system.out.current)[LANES * term + at] = value
                scalars(found)[at] = min(scalars(found)[at], corner)
                scalars(found)[LANES + at] = min(scalars(found)[LANES + at], longest)
        system.out.current[term] *= p[0]


@inlined
def _sample(
    system: System, course: Course, past: Row, times: Four, order: Real, variants: Row, lanes: int
) -> None:
    """Interpolate the probes up to the newest of `times`. The second half of `variants` counts samples."""
    size, sampled, due = system.plan.size, after(variants, LANES), 0
    for at in range(LANES):
        if lanes >> at & 1 and sampled[at] < len(course.times):
            due |= (course.times[sampled[at]] <= lane(times[0], at)) << at
    if not due:
        return
    t0, t1, t2, t3 = times
    by01, by12, by23 = 1.0 / (t0 - t1), 1.0 / (t1 - t2), 1.0 / (t2 - t3)
    by02, by13, by03 = 1.0 / (t0 - t2), 1.0 / (t1 - t3), 1.0 / (t0 - t3)
    for probe in range(len(course.probes)):
        plus, minus = after(past, course.probes[probe, 0]), after(past, course.probes[probe, 1])
        y0, y1 = plus[0] - minus[0], plus[size] - minus[size]
        y2, y3 = plus[2 * size] - minus[2 * size], plus[3 * size] - minus[3 * size]
        slope, older = (y0 - y1) * by01, (y1 - y2) * by12
        bend = where(order > 1.5, (slope - older) * by02, 0.0)
        twist = where(order > 2.5, (bend - (older - (y2 - y3) * by23) * by13) * by03, 0.0)
        for at in range(LANES):
            if due >> at & 1:
                point, row = sampled[at], after(scalars(course.data), 0)
                row = after(row, (variants[at] * len(course.probes) + probe) * len(course.times))
                a, b, c, d = lane(y0, at), lane(slope, at), lane(bend, at), lane(twist, at)
                now, before, earlier = lane(t0, at), lane(t1, at), lane(t2, at)
                while point < len(course.times) and course.times[point] <= now:
                    t = course.times[point]
                    row[point] = a + (t - now) * (b + (t - before) * (c + (t - earlier) * d))
                    point += 1
                if probe + 1 == len(course.probes):
                    sampled[at] = point


@inlined
def _trace(system: System, course: Course, time: Real, order: Real, variants: Row, lanes: int) -> None:
    for at in range(LANES if len(course.trace) else 0):
        if lanes >> at & 1:
            place = variants[at] * course.trace.shape[1] + course.counts[variants[at]]
            row = after(scalars(course.trace), place * course.trace.shape[2])
            row[TIME], row[STEP_ORDER] = lane(time, at), lane(order, at)
            scatter(after(row, STATE), system.x, at, system.plan.size)
            course.counts[variants[at]] += 1


@inner
def _integrate(system: System, variants: Variants, course: Course, first: int, chosen: Row) -> None:
    plan, x, zero, stop = system.plan, system.x, broadcast(0.0), course.times[len(course.times) - 1]
    size, storing = plan.size, signed(plan.header[STORING])
    found, past = system.spare, after(system.spare, 2)
    lowest, highest, predicted = after(past, 4 * size), after(past, 5 * size), after(past, 6 * size)
    charges, running = after(past, 7 * size), 0
    for at in range(LANES):
        chosen[at] = min(first + at, len(variants.temps) - 1)
        running |= (first + at < len(variants.temps) and course.converged[chosen[at]]) << at
    choose(system, variants, chosen)
    adjust(system)
    newton.load_linear(system)
    for at in range(LANES):
        chosen[LANES + at] = chosen[at] * size
    gather(x, scalars(course.start), after(chosen, LANES), size)
    hold(system)
    respond(
        system,
        system.p,
        0,
        signed(plan.header[DEVICES]),
        system.out,
        DYNAMIC,
        running,
        zero - 1.0 * course.preset,
    )
    for index in range(storing):
        term = plan.storing[index]
        if record(plan, term)[LAW] == catalogue.CAPACITIVE:
            system.out.capacitance[term] = zero + 1.0
        charges[3 * index] = charges[3 * index + 1] = charges[3 * index + 2] = newton.stored(
            system, term, system.held
        )
    for unknown in range(size):
        for row in range(6):
            past[row * size + unknown] = x[unknown]
    for at in range(LANES):
        chosen[LANES + at] = 0
    _trace(system, course, zero, zero, chosen, running)

    # `known` counts the points since the last corner, which alone may enter a polynomial.
    times, known, liveliest = (zero, zero - 1.0, zero - 2.0, zero - 3.0), zero + 1.0, zero
    drive_at(system, zero, running, course.step, stop, found)
    corner, longest = found[0], minimum(found[1], course.longest)
    step, finished = 1e-3 * minimum(minimum(corner, longest), 10.0 * course.step), 0
    if course.settling:
        corner = step = zero + course.settling
    fine: Any = np.bool_(False)  # A literal would compile Newton's method a second time.
    for _ in range(course.budget):
        if not running:
            break
        room = corner - times[0]
        landing = 1.05 * step >= room
        time = where(landing, corner, times[0] + minimum(step, 0.5 * room))
        ages = time - times[0], time - times[1], time - times[2], time - times[3]
        order, step = maximum(known - 1.0, 1.0), ages[0]
        rate, a, b, c = differences(ages, order)
        for index in range(storing):
            own = after(charges, 3 * index)
            system.history[plan.storing[index]] = a * own[0] + b * own[1] + c * own[2]
        a, b, c, d = lagrange(ages, known)
        for unknown in range(size):
            own = after(past, unknown)
            x[unknown] = predicted[unknown] = (
                a * own[0] + b * own[size] + c * own[2 * size] + d * own[3 * size]
            )
        drive_at(system, time, running, course.step, stop, found)
        newton.approach(system, past)
        # Where a shorter step would not help, Newton's method gets the patience of an operating point.
        short = step <= _SHORTEST * stop
        iterations = 100 if lane_bits(short | (time <= course.settling)) & running else 12
        solved = newton.iterate(system, running, iterations, zero, zero + 1.0, rate, time, fine)

        error, least = zero, _QUIET * liveliest
        for unknown in range(size):
            if plan.grounds[unknown]:
                swing = maximum(
                    maximum(highest[unknown], x[unknown]) - minimum(lowest[unknown], x[unknown]), least
                )
                error = maximum(
                    absolute(x[unknown] - predicted[unknown]) / (course.tolerance * swing + _FLOOR), error
                )
        oldest = where(order > 2.5, ages[3], where(order > 1.5, ages[2], ages[1]))
        error = where(known > 1.5, error / (rate * oldest + 1.0), 0.0)
        accepted = solved & lane_bits((error <= 1.0) | short)
        taken, settled = mask_of(accepted), time > course.settling
        if accepted:
            for index in range(storing):
                own, new = after(charges, 3 * index), newton.stored(system, plan.storing[index], system.old)
                own[0], own[1], own[2] = (
                    where(taken, new, own[0]),
                    where(taken, own[0], own[1]),
                    where(taken, own[1], own[2]),
                )
            for unknown in range(size):
                own = after(past, unknown)
                for row in range(ORDER, 0, -1):
                    own[row * size] = where(taken, own[(row - 1) * size], own[row * size])
                own[0] = where(taken, x[unknown], own[0])
                lowest[unknown] = where(settled, minimum(own[0], lowest[unknown]), own[0])
                highest[unknown] = where(settled, maximum(own[0], highest[unknown]), own[0])
                if plan.grounds[unknown]:
                    liveliest = maximum(highest[unknown] - lowest[unknown], liveliest)
            times = (
                where(taken, time, times[0]),
                where(taken, times[0], times[1]),
                where(taken, times[1], times[2]),
                where(taken, times[2], times[3]),
            )
            _sample(system, course, past, times, order, chosen, accepted)
            _trace(system, course, time, order, chosen, accepted)
            corner = where(taken, found[0], corner)
            longest = where(taken, minimum(found[1], course.longest), longest)

        factor = minimum(
            maximum(0.85 * power(error + 1e-12, -1.0 / (order + 1.0)), 0.15), where(order > 2.5, 1.8, 2.5)
        )
        step = maximum(minimum(step * where(mask_of(solved), factor, 0.125), longest), 0.5 * _SHORTEST * stop)
        broken = taken & (landing | (error > 1.0))
        step = where(broken, maximum(1e-3 * minimum(step, corner - time), 0.5 * _SHORTEST * stop), step)
        known = where(broken, 1.0, where(taken, minimum(known + 1.0, ORDER + 1.0), minimum(known, 3.0)))
        finished |= accepted & lane_bits(time >= stop)
        running &= ~finished & (solved | ~lane_bits(short))
    for at in range(min(LANES, len(variants.temps) - first)):
        course.converged[first + at] = finished >> at & 1


@kernel
def integrate(
    plan: Integers,
    values: Floats,
    temps: Floats,
    tables: NDArray[np.float32],
    start: Floats,
    started: NDArray[np.bool_],
    times: Floats,
    step: float,
    longest: float,
    settling: float,
    preset: bool,
    tolerance: float,
    budget: int,
    probes: Integers,
    traced: bool,
) -> tuple[NDArray[np.bool_], Floats, NDArray[np.int64], Floats]:
    """Integrate the variants that are `started` from `start[variant, unknown]`, in at most `budget` tries.

    Returns whether each reached the end, the probes [variant, probe, time] and, if `traced`, each variant's
    number of steps and its trace [variant, step, column].
    """
    size, count = signed(plan[SIZE]), len(temps)
    system = allocate(plan, values.shape[1], tables, 2 + 7 * size + 3 * signed(plan[TERMS]))
    converged, counts, chosen = (
        np.empty(count, np.bool_),
        np.empty(count, np.int64),
        np.empty(2 * LANES, np.int64),
    )
    for variant in range(count):
        converged[variant], counts[variant] = started[variant], 0
    data = np.empty((count, len(probes), len(times)))
    trace = np.empty((count if traced else 0, budget + 1, STATE + size))
    course = Course(
        times,
        step,
        longest,
        settling,
        preset,
        tolerance,
        budget,
        probes,
        start,
        converged,
        data,
        counts,
        trace,
    )
    for first in range(0, count, LANES):
        _integrate(system, Variants(plan, values, temps, tables), course, first, items(chosen))
    chosen[0] = 0  # A row does not keep its array alive.
    return converged, data, counts, trace
