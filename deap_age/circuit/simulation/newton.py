"""Newton's method on f(x) + rate × q(x) + history = 0, and SPICE's aids to convergence, lane by lane."""

import math

from deap_age._simd import absolute, lane_bits, maximum, minimum, where
from deap_common.kernels import inlined, inner

from ..devices import catalogue
from ..devices.lanes import ALL_LANES, Real, Row, after, broadcast, exp, mask_of, signed
from ..devices.terms import DYNAMIC, FLAGS, INCREMENTAL, LAW, LEADER, STATIC, A, B
from .pattern import (
    AMPERES,
    CONDUCTING,
    DEVICES,
    FIRST_VALUE,
    LEADERS,
    LINEAR,
    SLOTS,
    SOURCES,
    STORING,
    record,
)
from .sparse import solve, stamp
from .system import System, across, clear, hold, respond

_TOLERANCE = 1e-4
"""Volts. Convergence is quadratic, so the error after a step this small is far smaller still."""
_TRANSIENT_TOLERANCE = 3e-4
_FARTHEST = 1e12
"""Volts or amperes. From further out, rounding would keep a wild step from being taken back."""
_UNLIMITED = 0.01
"""Volts. No law shortens a smaller step."""


@inner
def load_linear(system: System) -> None:
    plan = system.plan
    clear(system.base, plan.header[SLOTS])
    for index in range(plan.header[LINEAR]):
        term = record(plan, plan.linear[index])
        stamp(system.base, term, system.p[term[FIRST_VALUE]])


@inlined
def _flow(rhs: Row, term: Row, current: Real) -> None:
    rhs[term[A]] -= current
    rhs[term[B]] += current


@inlined
def stored(system: System, index: int, controls: Row) -> Real:
    """A term's charge at the unknowns, from its outputs at some controls; if incremental, its control."""
    term, out = record(system.plan, index), system.out
    control, scale = across(system.x, term), system.p[term[FIRST_VALUE]]
    if term[FLAGS] & INCREMENTAL:
        return control
    return scale * (out.charge[index] + out.capacitance[index] * (control - controls[term[LEADER]]))


@inlined
def _load(system: System, detail: int, strength: Real, rate: Real) -> None:
    plan, x, p, out, matrix, rhs = system.plan, system.x, system.p, system.out, system.matrix, system.rhs
    for slot in range(plan.header[SLOTS]):
        matrix[slot] = system.base[slot]
    clear(rhs, plan.size)
    for index in range(plan.header[LINEAR]):
        term = record(plan, plan.linear[index])
        _flow(rhs, term, p[term[FIRST_VALUE]] * across(x, term))
    for index in range(plan.header[SOURCES]):
        _flow(rhs, record(plan, plan.sources[index]), strength * out.current[plan.sources[index]])
    for index in range(plan.header[CONDUCTING]):
        at = plan.conducting[index]
        term, conductance = record(plan, at), out.conductance[at]
        scale, offset = p[term[FIRST_VALUE]], across(x, term) - system.held[term[LEADER]]
        _flow(rhs, term, scale * (out.current[at] + conductance * offset))
        stamp(matrix, term, scale * conductance)
    for index in range(plan.header[STORING] if detail == DYNAMIC else 0):
        at = plan.storing[index]
        term = record(plan, at)
        capacitance = p[term[FIRST_VALUE]] * out.capacitance[at]
        current = rate * stored(system, at, system.held) + system.history[at]
        _flow(rhs, term, capacitance * current if term[FLAGS] & INCREMENTAL else current)
        stamp(matrix, term, rate * capacitance)


@inlined
def _follow(system: System, lanes: int, unlimited: float) -> Real:
    """Move the held controls after the unknowns, by limited steps. Returns the longest unlimited step."""
    plan, longest = system.plan, broadcast(0.0)
    for index in range(plan.header[LEADERS]):
        at = plan.leaders[index]
        term = record(plan, at)
        system.old[at], system.held[at] = system.held[at], across(system.x, term)
        step = absolute(system.held[at] - system.old[at])
        longest = maximum(step * 1e4 if term[FLAGS] & AMPERES else step, longest)
    for index in range(plan.header[DEVICES] if lane_bits(longest > unlimited) & lanes else 0):
        at = plan.devices[index]
        p = after(system.p, record(plan, at)[FIRST_VALUE])
        catalogue.limit(record(plan, at)[LAW], (p, after(system.held, at), after(system.old, at)))
    return longest


@inner
def iterate(
    system: System,
    lanes: int,
    iterations: int,
    shunt: Real,
    strength: Real,
    rate: Real,
    time: Real,
    fine: bool,
) -> int:
    """Iterate some lanes from the held controls; return those that converge. The others are left alone.

    The aids are a `shunt` conductance from each node to ground, and the `strength` of the sources. Small
    signals need a `fine` solution, as the gain of a channel at its threshold is all in the last microvolts.
    """
    plan, x, active, converged = system.plan, system.x, lanes, 0
    detail = DYNAMIC if lane_bits(rate > 0.0) else STATIC
    ordinary, step = broadcast(_TRANSIENT_TOLERANCE if detail else _TOLERANCE), broadcast(1.0)
    for _ in range(iterations):
        respond(
            system,
            system.p,
            0,
            signed(plan.header[DEVICES]),
            system.out,
            detail,
            lanes if detail else active,
            time,
        )
        _load(system, detail, strength, rate)
        for node in range(plan.size if lane_bits(shunt > 0.0) else 0):
            if plan.grounds[node]:
                system.rhs[node] -= shunt * x[node]
                system.matrix[plan.grounds[node]] -= shunt
        sound = solve(plan, system.matrix, system.inverses, system.rhs, system.change)
        moving, moved, level = mask_of(active), broadcast(0.0), broadcast(0.0)
        for unknown in range(plan.size):
            moved_to = minimum(maximum(x[unknown] + system.change[unknown], -_FARTHEST), _FARTHEST)
            x[unknown] = where(moving, moved_to, x[unknown])
            moved, level = moved + absolute(system.change[unknown]), level + absolute(x[unknown])
        # Once the controls are still, the equations are linear, and another round only mends rounding.
        tolerance = minimum(maximum(0.05 * step, 1e-6), _TOLERANCE) if fine else ordinary
        step = _follow(system, active, _UNLIMITED)
        still = step < tolerance
        settled = (moved < where(mask_of(sound), 0.01, 1e-12) * level + 1e-9) & (level < _FARTHEST)
        converged |= active & lane_bits(still & settled)
        active &= ~converged & lane_bits(moved < math.inf)
        if not active:
            break
    return converged


@inlined
def _start_cold(system: System, lanes: int, at_rest: bool) -> None:
    """Zero the unknowns. Unless `at_rest`, put each device at the edge of conduction, as SPICE does."""
    plan = system.plan
    for unknown in range(plan.size):
        system.x[unknown] = where(mask_of(lanes), 0.0, system.x[unknown])
    hold(system)
    for index in range(0 if at_rest else plan.header[DEVICES]):
        device = record(plan, plan.devices[index])
        catalogue.start(
            device[LAW], (after(system.p, device[FIRST_VALUE]), after(system.held, plan.devices[index]))
        )


EXTRAPOLATE, CONTINUE, START_COLD, STEP_GMIN, STEP_SOURCES = range(5)
"""The ways to solve a point, in the order that they are tried."""


@inlined
def attempt(system: System, lanes: int, way: int, saved: Row, fine: bool) -> int:
    """Solve some lanes for DC in one way; return those that converge.

    The last two walk from an easy circuit, shunted or unpowered, to the real one, in steps that adapt.
    """
    if way >= START_COLD:
        _start_cold(system, lanes, way == STEP_SOURCES)
    else:
        hold(system)
    zero, solved, walking = broadcast(0.0), 0, way >= STEP_GMIN
    reached, trying, stride = zero - 1.0, zero if walking else zero + 1.0, zero + 0.1
    for step in range(60):
        shunt = (
            where(trying < 1.0, exp(math.log(10.0) * (-3.0 - 10.0 * trying)), 0.0)
            if way == STEP_GMIN
            else zero
        )
        strength = trying if way == STEP_SOURCES else zero + 1.0
        iterations = 12 if way == EXTRAPOLATE else 50 if way == CONTINUE else 30 if step else 100
        converged = iterate(system, lanes, iterations, shunt, strength, zero, zero, fine)
        solved |= converged & lane_bits(trying >= 1.0)
        good = mask_of(converged)
        reached = where(good, trying, reached)
        stride = where(good, minimum(1.5 * stride, 0.1 if way == STEP_GMIN else 0.3), 0.25 * stride)
        lanes &= ~solved & lane_bits((reached >= 0.0) & (stride >= 1e-3))
        if not lanes:
            break
        for unknown in range(system.plan.size):
            saved[unknown] = where(good, system.x[unknown], saved[unknown])
            system.x[unknown] = where(mask_of(lanes), saved[unknown], system.x[unknown])
        hold(system)
        trying = minimum(reached + stride, 1.0)
    return solved


@inlined
def approach(system: System, solved: Row) -> None:
    """Linearise as near to the unknowns as the laws allow in one step from a `solved` state."""
    plan = system.plan
    for index in range(plan.header[LEADERS]):
        system.held[plan.leaders[index]] = across(solved, record(plan, plan.leaders[index]))
    _follow(system, ALL_LANES, 10 * _UNLIMITED)
