"""The embedded DC solver: operating points, and sweeps of a source or of the temperature.

As in SPICE, each curve starts cold at its first point and follows that solution along the sweep.
Points are numbered step by step across the curves, and solved eight at a time from an extrapolation
of each curve's last three.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from deap_common.kernels import helper, inlined, inner, kernel

from . import models as m
from .layout import INDUCTOR, KIND, VOLTAGE, Layout
from .newton import ALL_LANES, System, build, iterate, measure_sources, start_cold
from .sparse import LANES

NO_SOURCE, TEMPERATURE = -1, -2

# What to try for a point, in order.
_EXTRAPOLATE, _CONTINUE, _START_COLD, _STEP_SHUNT, _STEP_SOURCES = range(5)


class Sweep(NamedTuple):
    swept: int  # a source's number, TEMPERATURE or NO_SOURCE
    values: Any  # [step]
    curves: int
    warm: Any  # [curve or, for a temperature sweep, step; model × field]


@helper
def plan(cards: Any, swept: int, values: Any, temps: Any) -> Sweep:
    if swept == TEMPERATURE:
        return Sweep(swept, values, 1, m.warm(cards, values))
    return Sweep(swept, values, len(temps), m.warm(cards, temps))


@helper
def dc_ties(wiring: Any) -> Any:
    ties = np.empty(len(wiring), np.bool_)
    for part in range(len(wiring)):
        ties[part] = wiring[part, KIND] == VOLTAGE or wiring[part, KIND] == INDUCTOR
    return ties


@inner
def set_conditions(system: System, sweep: Sweep, points: Any) -> None:
    """Give each lane its point's temperature and source values."""
    for index in range(len(system.sources)):
        part, swept = system.sources[index], index == sweep.swept
        for lane in range(LANES):
            system.drive_lanes[part, lane] = (
                sweep.values[points[lane] // sweep.curves] if swept else system.values[part, 0]
            )
    for lane in range(LANES):
        warm = sweep.warm[points[lane] if sweep.swept == TEMPERATURE else points[lane] % sweep.curves]
        for field in range(len(warm)):
            system.warm_lanes[field, lane] = warm[field]


@inlined
def _predict(
    system: System, sweep: Sweep, states: Any, points: Any, solved: int, order: int, guess: Any
) -> None:
    """Start each lane from its curve's last solved points, by a polynomial of at most the given order."""
    curves, x = sweep.curves, sweep.values
    for lane in range(LANES):
        step = points[lane] // curves
        last = step - 1 - (points[lane] - solved) // curves
        known = min(order, last)
        second, third = last - min(known, 1), last - known
        at = points[lane] % curves
        newest, older, oldest = (
            states[last * curves + at],
            states[second * curves + at],
            states[third * curves + at],
        )
        ahead, back, further = x[step] - x[last], x[last] - x[second], x[second] - x[third]
        slope = ahead / back if back * ahead > 0 else 0.0
        bend, ratio = 0.0, 1.0
        if slope and back * further > 0:
            ratio = back / further
            bend = slope * (ahead + back) / (back + further)
            # Across a jump or a corner, extrapolation could land on another branch.
            moved = bent = 0.0
            for row in range(len(guess)):
                change = newest[row] - older[row]
                moved += abs(change)
                bent += abs(change - ratio * (older[row] - oldest[row]))
            if bent > 0.5 * moved:
                slope = bend = 0.0
        for row in range(len(guess)):
            change = newest[row] - older[row]
            guess[row] = newest[row] + slope * change + bend * (change - ratio * (older[row] - oldest[row]))
        for row in range(len(guess)):
            system.state_lanes[row, lane] = guess[row]


@inlined
def _homotopy(system: System, by_shunt: bool, saved: Any) -> int:
    """Walk from an easy circuit, shunted or unpowered, to the real one, in steps that adapt."""
    start_cold(system, not by_shunt)
    reached, trying, stride = -1.0, 0.0, 0.1
    for _ in range(60):
        shunt = math.pow(10.0, -3 - 10 * trying) if by_shunt and trying < 1 else 0.0
        converged = iterate(system, 100 if reached < 0 else 30, shunt, 1.0 if by_shunt else trying)
        if converged == ALL_LANES:
            if trying == 1:
                return converged
            reached, stride = trying, min(1.5 * stride, 0.1 if by_shunt else 0.3)
            source, target = system.state_lanes, saved
        else:
            stride /= 4
            if reached < 0 or stride < 1e-3:
                break
            source, target = saved, system.state_lanes
        for row in range(len(saved)):
            for lane in range(LANES):
                target[row, lane] = source[row, lane]
        trying = min(reached + stride, 1.0)
    return 0


@inner
def _solve_points(system: System, sweep: Sweep, states: Any, points: Any, saved: Any, guess: Any) -> bool:
    solved = 0
    while solved < len(states):
        count = min(LANES, (len(states) if solved >= sweep.curves else sweep.curves) - solved)
        for lane in range(LANES):
            points[lane] = solved + min(lane, count - 1)
        pending = count
        for attempt in range(_EXTRAPOLATE if solved >= sweep.curves else _START_COLD, _STEP_SOURCES + 1):
            set_conditions(system, sweep, points)
            if attempt >= _STEP_SHUNT:
                converged = _homotopy(system, attempt == _STEP_SHUNT, saved)
            else:
                if attempt == _START_COLD:
                    start_cold(system, np.bool_(False))
                else:
                    _predict(
                        system, sweep, states, points, solved, 2 if attempt == _EXTRAPOLATE else 0, guess
                    )
                converged = iterate(system, (12, 50, 100)[attempt], 0.0, 1.0)
            if attempt == _EXTRAPOLATE:
                # Go on as far as all points converged or else with just the next point of each curve.
                leading = 0
                while leading < count and converged >> leading & 1:
                    leading += 1
                count = pending = leading or min(count, sweep.curves)
            measure_sources(system)
            failed = 0
            for lane in range(pending):
                if converged >> lane & 1:
                    for row in range(states.shape[1]):
                        states[points[lane], row] = system.state_lanes[row, lane]
                else:
                    points[failed] = points[lane]
                    failed += 1
            pending = failed
            if not pending:
                break
            for lane in range(pending, LANES):
                points[lane] = points[0]
        if pending:
            return False
        solved += count
    return True


@kernel
def _solve(size: int, wiring: Any, values: Any, cards: Any, swept: int, steps: Any, temps: Any) -> Any:
    sweep = plan(cards, swept, steps, temps)
    system, solvable = build(size, wiring, values, cards, dc_ties(wiring))
    rows = len(system.state)
    states = np.empty((sweep.curves * len(steps), rows))
    scratch = np.empty(LANES, np.int64), np.empty((rows, LANES)), np.empty(rows - len(system.sources))
    converged = solvable and _solve_points(system, sweep, states, *scratch)
    if not converged:
        states[:] = np.nan
    table = as_strided(states, (sweep.curves, len(steps), rows), (8 * rows, 8 * rows * sweep.curves, 8))
    return converged, table, table[:, :, rows - len(system.sources) :]


def swept_source(layout: Layout, source: str | None) -> int:
    return NO_SOURCE if source is None else TEMPERATURE if source == "temp" else layout.any_source(source)


def sweep(
    layout: Layout, source: str | None, values: NDArray[np.float64], temps: NDArray[np.float64]
) -> tuple[bool, NDArray[np.float64], NDArray[np.float64]]:
    """Sweep a source, `"temp"` or nothing. Returns whether all points converged, and two arrays:

    the states [temperature, point, state], which begin with the node voltages, and the currents
    [temperature, point, source].
    """
    return _solve(*layout[:4], swept_source(layout, source), values, temps)
