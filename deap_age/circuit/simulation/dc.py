"""Operating points and sweeps: f(x) = 0.

As in SPICE, each variant's curve starts cold at its first point and follows that solution along the sweep.
The points of up to eight curves are numbered step by step across the curves, and solved eight at a time from
an extrapolation of each curve's last three.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import absolute, lane_bits, minimum, where
from deap_common.kernels import inlined, inner, kernel

from ..devices.lanes import (
    LANES,
    Real,
    Row,
    after,
    broadcast,
    floor,
    items,
    lane_numbers,
    mask_of,
    permuted,
    scalars,
    signed,
)
from ..devices.terms import NOISY, ZERO_CELSIUS
from . import newton
from .pattern import LOOP, Integers
from .system import (
    CAPACITANCE,
    FIELDS,
    TEMPERATURE,
    Floats,
    System,
    Variants,
    adjust,
    allocate,
    choose,
    clear,
    drive,
    gather,
    linearise,
    scatter,
)

NO_SOLUTION = -1
"""An `effort` for linear circuits, whose small signals need no operating point."""


class Sweep(NamedTuple):
    swept: int
    steps: Floats
    guess: Floats
    probes: Integers
    effort: int
    detail: int
    converged: NDArray[np.bool_]
    states: Floats
    data: Floats
    outputs: Floats


@inlined
def _predict(
    system: System, steps: Floats, past: Row, curve: Real, step: Real, last: Real, bent: bool
) -> None:
    """Start each lane from its curve's `past`, by a parabola or a constant. `last` is its newest step."""
    size, places = system.plan.size, system.change
    places[0], places[1] = step, last
    for lane in range(LANES):
        at, newest = int(scalars(places)[lane]), int(scalars(places)[LANES + lane])
        second, third = steps[max(newest - 1, 0)], steps[max(newest - 2, 0)]
        ahead, back, further = steps[at] - steps[newest], steps[newest] - second, second - third
        slope = ahead / back if bent and back * ahead > 0 else 0.0
        curved = slope != 0 and back * further > 0
        scalars(places)[lane] = slope
        scalars(places)[LANES + lane] = slope * (ahead + back) / (back + further) if curved else 0.0
        scalars(system.rhs)[lane] = back / further if curved else 0.0
    slope, bend, ratio = places[0], places[1], system.rhs[0]
    moved = turned = broadcast(0.0)
    for unknown in range(size):
        system.x[unknown], older = permuted(past[unknown], curve), permuted(past[size + unknown], curve)
        change = system.change[unknown] = system.x[unknown] - older
        turn = system.rhs[unknown] = change - ratio * (older - permuted(past[2 * size + unknown], curve))
        moved, turned = moved + absolute(change), turned + absolute(turn)
    # Across a jump or a corner, extrapolation could land on another branch.
    smooth = (turned <= 0.5 * moved) | (ratio <= 0.0)
    slope, bend = where(smooth, slope, 0.0), where(smooth, bend, 0.0)
    for unknown in range(size):
        system.x[unknown] += slope * system.change[unknown] + bend * system.rhs[unknown]


@inlined
def _remember(system: System, past: Row, solved: int, count: int, curves: int) -> None:
    """Push the first `count` lanes, which hold the points from `solved` on, into their curves' past."""
    size, first = system.plan.size, lane_numbers() - solved % curves
    first = where(first < 0.0, first + curves, first)
    gained = floor((count - 0.5 - first) / curves) + 1.0
    newest = first + (gained - 1.0) * curves
    one, two, three = gained > 0.5, gained > 1.5, gained > 2.5
    lane0, lane1, lane2 = (
        where(one, newest, 0.0),
        where(two, newest - curves, 0.0),
        where(three, newest - 2 * curves, 0.0),
    )
    for unknown in range(size):
        x = system.x[unknown]
        a, b, c = (past[unknown], past[size + unknown], past[2 * size + unknown]) if solved else (x, x, x)
        past[unknown] = where(one, permuted(x, lane0), a)
        past[size + unknown] = where(two, permuted(x, lane1), where(one, a, b))
        past[2 * size + unknown] = where(three, permuted(x, lane2), where(two, a, where(one, b, c)))


@inlined
def _keep(system: System, sweep: Sweep, variant: int, step: int, lane: int) -> None:
    x, size, steps = after(scalars(system.x), lane), system.plan.size, len(sweep.steps)
    kept = sweep.states.shape[1]
    if step < kept:
        scatter(after(scalars(sweep.states), (variant * kept + step) * size), system.x, lane, size)
    for probe in range(len(sweep.probes)):
        sweep.data[variant, probe, step] = (
            x[LANES * sweep.probes[probe, 0]] - x[LANES * sweep.probes[probe, 1]]
        )
    if sweep.detail:
        count = sweep.outputs.shape[2] * system.plan.terms
        scatter(
            after(scalars(sweep.outputs), (variant * steps + step) * count), system.out.current, lane, count
        )


@inner
def _solve_curves(system: System, variants: Variants, sweep: Sweep, first: int, chosen: Row) -> None:
    size, values, zero = system.plan.size, variants.values.shape[1], broadcast(0.0)
    curves = min(len(variants.temps) - first, LANES)
    saved, past, varying = system.spare, after(system.spare, size), after(chosen, 2 * LANES)
    for lane in range(LANES):
        chosen[lane] = first + lane % curves
    choose(system, variants, chosen)
    if sweep.swept != TEMPERATURE:
        adjust(system)
    newton.load_linear(system)
    # Unless the curves divide the lanes, a lane changes its curve from one round to the next.
    varied = 0
    for value in range(values if len(sweep.steps) > 1 and curves > 1 else 0):
        varying[varied] = value
        varied += lane_bits(absolute(system.p[value] - scalars(system.p)[LANES * value]) > 0.0) != 0
    kelvin, offset = system.kelvin[0], 0
    alive, solved, total = zero + 1.0 * sweep.converged[first], 0, curves * len(sweep.steps)
    while solved < total:
        count = min(LANES, total - solved) if solved else curves
        point = lane_numbers() + solved
        step = floor((point + 0.5) / curves)
        curve, step = point - step * curves, minimum(step, len(sweep.steps) - 1.0)
        last = floor((solved - 0.5 - curve) / curves)
        if solved % curves != offset:
            holder = where(curve < offset, curve + curves, curve) - offset
            offset, system.kelvin[0] = solved % curves, permuted(kelvin, curve)
            for index in range(varied):
                system.p[varying[index]] = permuted(system.p[varying[index]], holder)
            if len(variants.values) > 1:
                newton.load_linear(system)
        if sweep.swept >= 0 or sweep.swept == TEMPERATURE:
            target = system.kelvin if sweep.swept == TEMPERATURE else after(system.p, sweep.swept)
            for lane in range(LANES):
                scalars(target)[lane] = sweep.steps[min((solved + lane) // curves, len(sweep.steps) - 1)]
            if sweep.swept == TEMPERATURE:
                target[0] += ZERO_CELSIUS
                adjust(system)
        drive(system, sweep.swept)

        wanted = lane_bits(permuted(alive, curve) > 0.0) & ((1 << count) - 1)
        pending = wanted if sweep.effort != NO_SOLUTION else 0
        clear(system.x, size)
        if not solved and len(sweep.guess):
            for lane in range(LANES):
                chosen[LANES + lane] = chosen[lane] % len(sweep.guess) * size
            gather(system.x, scalars(sweep.guess), after(chosen, LANES), size)
        way = newton.EXTRAPOLATE if solved else newton.CONTINUE if len(sweep.guess) else newton.START_COLD
        while pending and way <= sweep.effort:
            if solved and way < newton.START_COLD:
                for unknown in range(size):
                    saved[unknown] = system.x[unknown]
                _predict(system, sweep.steps, past, curve, step, last, way == newton.EXTRAPOLATE)
                for unknown in range(size):
                    system.x[unknown] = where(mask_of(pending), system.x[unknown], saved[unknown])
            pending &= ~newton.attempt(system, pending, way, saved, sweep.detail > 0)
            if way == newton.EXTRAPOLATE and pending:
                # Go on as far as all points converged, or else with just the next point of each curve.
                leading = 0
                while not pending >> leading & 1:
                    leading += 1
                count = leading or min(count, curves)
                pending &= (1 << count) - 1
            way += 1

        if sweep.detail:
            linearise(system, sweep.detail, wanted & ~pending, zero)
        for lane in range(count):
            variant = (solved + lane) % curves
            if pending >> lane & 1:
                sweep.converged[first + variant] = False
                alive = where(absolute(lane_numbers() - variant) < 0.5, 0.0, alive)
            _keep(system, sweep, first + variant, (solved + lane) // curves, lane)
        if solved + count < total:
            _remember(system, past, solved, count, curves)
        solved += count


@kernel
def solve(
    plan: Integers,
    values: Floats,
    temps: Floats,
    tables: NDArray[np.float32],
    swept: int,
    steps: Floats,
    guess: Floats,
    probes: Integers,
    effort: int,
    detail: int,
    kept: int,
) -> tuple[NDArray[np.bool_], Floats, Floats, Floats]:
    """Sweep a value through `steps`, trying the ways of `newton` up to `effort`.

    `guess[variant, unknown]` is where the first point starts, if it has rows. Returns whether each variant
    converged, the states [variant, step, unknown] of the first `kept` steps, the `probes`' differences
    [variant, probe, step] and, with any `detail`, the terms' outputs [variant, step, field, term].
    """
    size = signed(plan[0])
    system = allocate(plan, values.shape[1], tables, 4 * size)
    converged, chosen = np.empty(len(temps), np.bool_), np.empty(2 * LANES + values.shape[1], np.int64)
    for variant in range(len(temps)):
        converged[variant] = effort == NO_SOLUTION or not plan[LOOP]
    states, data = np.empty((len(temps), kept, size)), np.empty((len(temps), len(probes), len(steps)))
    fields = FIELDS if detail == NOISY else CAPACITANCE + 1
    outputs = np.empty((len(temps) if detail else 0, len(steps), fields, system.plan.terms))
    sweep = Sweep(swept, steps, guess, probes, effort, detail, converged, states, data, outputs)
    for first in range(0, len(temps), LANES):
        _solve_curves(system, Variants(plan, values, temps, tables), sweep, first, items(chosen))
    chosen[0] = 0  # A row does not keep its array alive.
    return converged, states, data, outputs
