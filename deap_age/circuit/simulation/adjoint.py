"""Gradients by the adjoint method, for every analysis.

A *row* is a weighted sum of probes at some points of one case. Each lane takes a row, or a piece of one,
and turns it into a weight on every output of every term. The derivative by a value is then the change of the
weighted outputs of that value's device, and the derivative by an absent link needs only its two nodes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import where
from deap_common.kernels import helper, inlined, inner, kernel

from ..devices import catalogue, sources
from ..devices.lanes import (
    LANES,
    Complex,
    Real,
    Row,
    after,
    broadcast,
    im,
    items,
    joined,
    product,
    re,
    scalars,
    signed,
)
from ..devices.terms import (
    BOLTZMANN,
    CONDUCTS,
    DYNAMIC,
    FLAGS,
    INCREMENTAL,
    LAW,
    LEADER,
    NOISY,
    STATIC,
    ZERO_CELSIUS,
    A,
    B,
    C,
    D,
    Outputs,
)
from . import ac, transient
from .pattern import DEVICES, END, FIRST_VALUE, SIZE, STORING, TERMS, Integers, record, unpack
from .sparse import solve, solve_transposed, stamp
from .system import (
    FIELDS,
    PINNING,
    TEMPERATURE,
    Floats,
    System,
    Variants,
    across,
    adjust,
    allocate,
    along,
    assemble,
    choose,
    clear,
    drive,
    gather,
    linearise,
    outputs_at,
    respond,
)

Indices = NDArray[np.int64]
DC, AC, NOISE, POLE = range(4)
_NUDGE = 1e-6
"""Volts, or a share of a value: the step of the differences that give a law's own second derivatives."""


class Request(NamedTuple):
    """Entry e adds Re(`weights[e]` × probe `which[e]` at point `points[e]`) to row `rows[e]`.

    Entries are sorted by row and then by point.
    """

    cases: Indices
    """[row]"""
    rows: Indices
    which: Indices
    points: Indices
    weights: ac.Complexes
    probes: Integers
    columns: Indices
    """The values to differentiate by."""
    nodes: Indices
    """The nodes whose pairs are the absent links."""


class Work(NamedTuple):
    """Rows of vectors."""

    weights: Outputs
    nudged: Outputs
    seed: Row
    adjoint: Row
    slopes: Row
    """By each column, and then by the conductance and the capacitance of each pair of nodes."""
    spare: Row
    owners: Row
    """A record for each column."""


# The first term of a column's device, and its place among the nonlinear ones. Unless the column is a scale,
# the device's values have a copy in which it is nudged: how much further on that lies, and its length.
_TERM, _DEVICE, _SHIFT, _COUNT = range(4)
_OWNER = 4


@inlined
def _slope_count(request: Request) -> int:
    return len(request.columns) + len(request.nodes) * (len(request.nodes) - 1)


@helper
def _prepare(variants: Variants, request: Request, spare: int) -> tuple[System, Work, Indices, Floats]:
    """Also returns integers, with room for eight sets of lanes at their start, and the result."""
    plan, slopes, columns = unpack(variants.plan), _slope_count(request), request.columns
    size, count, values = plan.size, plan.terms, variants.values.shape[1]
    own, integers = (
        2 * FIELDS * count + 2 * size + slopes,
        np.empty(8 * LANES + _OWNER * len(columns), np.int64),
    )
    term = device = copies = 0
    for index in range(len(columns)):
        if record(plan, term)[FIRST_VALUE] > columns[index]:
            term = device = 0
        while True:
            first, end = record(plan, term), signed(record(plan, term)[END])
            last = signed(record(plan, end)[FIRST_VALUE]) if end < count else values
            if last > columns[index] or end == count:
                break
            term, device = end, device + (first[LAW] > catalogue.DRIVING)
        owner, start = after(items(integers), 8 * LANES + _OWNER * index), signed(first[FIRST_VALUE])
        owner[_TERM], owner[_DEVICE], owner[_SHIFT] = term, device, values + own + spare + copies - start
        owner[_COUNT] = last - start if first[LAW] > catalogue.DRIVING and columns[index] != start else 0
        copies += owner[_COUNT]
    system = allocate(variants.plan, values, variants.tables, own + spare + copies)
    clear(system.spare, own)
    unknowns = after(system.spare, 2 * FIELDS * count)
    work = Work(
        outputs_at(system.spare, count),
        outputs_at(after(system.spare, FIELDS * count), count),
        unknowns,
        after(unknowns, size),
        after(unknowns, 2 * size),
        after(system.spare, own),
        after(items(integers), 8 * LANES),
    )
    result = np.empty((len(request.cases), slopes))
    for at in range(result.size):
        scalars(result)[at] = 0.0
    return system, work, integers, result


@inlined
def _weighed(system: System, work: Work, out: Outputs, first: int, detail: int) -> Real:
    """The weighted sum of one device's outputs."""
    total, count = broadcast(0.0), system.plan.terms
    for term in range(first, record(system.plan, first)[END]):
        for field in range(1 if detail == STATIC else 4 if detail == DYNAMIC else FIELDS - 1):
            total += work.weights.current[field * count + term] * out.current[field * count + term]
    return total


@inner
def _change(system: System, work: Work, p: Row, device: int, detail: int, lanes: int, time: Real) -> Real:
    """The derivative of a device's weighted outputs, once one of its values or controls has been nudged."""
    first = signed(system.plan.devices[device])
    respond(system, p, device, device + 1, work.nudged, detail, lanes, time)
    scale = system.p[record(system.plan, first)[FIRST_VALUE]]
    nudged = scale * _weighed(system, work, work.nudged, first, detail)
    return (nudged - _weighed(system, work, system.out, first, detail)) * (1 / _NUDGE)


@inner
def _adjust_all(system: System, work: Work, request: Request) -> None:
    """Bring the devices, and their nudged copies, to the lanes' values and temperatures."""
    adjust(system)
    for index in range(len(request.columns)):
        owner = after(work.owners, _OWNER * index)
        if owner[_COUNT]:
            device, copy = record(system.plan, owner[_TERM]), after(system.p, owner[_SHIFT])
            start = signed(device[FIRST_VALUE])
            for value in range(start, start + owner[_COUNT]):
                copy[value] = system.p[value]
            copy[request.columns[index]] *= 1 + _NUDGE
            catalogue.adjust(device[LAW], (after(copy, start), system.kelvin[0]))


@inner
def _add_slopes(system: System, work: Work, request: Request, detail: int, lanes: int, time: Real) -> None:
    """Add the derivatives by the logarithms of the columns, once all but the currents have their weights."""
    plan = system.plan
    for term in range(plan.terms):
        work.weights.current[term] = -along(work.adjoint, record(plan, term))
    for index in range(len(request.columns)):
        owner = after(work.owners, _OWNER * index)
        field = request.columns[index] - signed(record(plan, owner[_TERM])[FIRST_VALUE])
        if owner[_COUNT]:
            copy = after(system.p, owner[_SHIFT])
            work.slopes[index] += _change(system, work, copy, owner[_DEVICE], detail, lanes, time)
        elif field <= sources.P.dc:  # A source's other values have no derivative.
            work.slopes[index] += _weighed(system, work, system.out, owner[_TERM], detail)


@inlined
def _add_links(work: Work, request: Request, x: Row, which: int) -> None:
    """Add the derivatives by links that carry their conductance (0) or capacitance (1) times `x` across."""
    nodes, slopes = request.nodes, after(work.slopes, len(request.columns) + which)
    for one in range(len(nodes)):
        for other in range(one):
            a, b = nodes[one], nodes[other]
            slopes[0] -= (work.adjoint[a] - work.adjoint[b]) * (x[a] - x[b])
            slopes = after(slopes, 2)


@inlined
def _collect(work: Work, result: Floats, rows: Row, count: int) -> None:
    for at in range(count):
        for slope in range(result.shape[1]):
            result[rows[at], slope] += scalars(work.slopes)[LANES * slope + at]
    clear(work.slopes, result.shape[1])


@inner
def _add_phasors(system: System, work: Work, request: Request, left: Row, right: Row, s: Complex) -> None:
    """Weigh the conductances and capacitances by their shares in −Re(leftᵀ (G + sC) right)."""
    plan, nodes, slopes = system.plan, request.nodes, after(work.slopes, len(request.columns))
    for term in range(plan.terms):
        share = product(along(left, record(plan, term)), across(right, record(plan, term)))
        work.weights.conductance[term] -= re(share)
        work.weights.capacitance[term] -= re(product(share, s))
    for one in range(len(nodes)):
        for other in range(one):
            share = product(left[nodes[one]] - left[nodes[other]], right[nodes[one]] - right[nodes[other]])
            slopes[0] -= re(share)
            slopes[1] -= re(product(share, s))
            slopes = after(slopes, 2)


@inner
def _add_noise(
    system: System, work: Work, request: Request, phasors: ac.Phasors, hertz: Real, weights: Row
) -> None:
    """Weigh for `weights[0]` × the output noise + `weights[1]` × the input noise, with the signal solved."""
    plan, out, zero, probe = system.plan, system.out, broadcast(0.0), items(request.probes)
    gain, s = phasors.x[probe[0]] - phasors.x[probe[1]], joined(zero, 2 * math.pi * hertz)
    per_gain = 1.0 / ac.power_gain(gain)
    ac.gains_to(plan, phasors, probe)
    noise, weight = ac.output_noise(plan, out, phasors.adjoint, hertz), weights[0] + weights[1] * per_gain
    by_gain = -2.0 * weights[1] * noise * per_gain * where(ac.squared(gain) * per_gain > 0.999, per_gain, 0.0)
    for unknown in range(plan.size):
        phasors.x[unknown] = product(phasors.x[unknown], joined(by_gain * re(gain), -by_gain * im(gain)))
        phasors.rhs[unknown] = joined(zero, zero)
    _add_phasors(system, work, request, phasors.adjoint, phasors.x, s)
    for index in range(plan.terms):
        term, share = record(plan, index), ac.flicker_share(out, index, hertz)
        passed = along(phasors.adjoint, term)
        work.weights.white[index] += weight * ac.squared(passed)
        work.weights.flicker[index] += weight * ac.squared(passed) * share
        density = 2.0 * weight * (out.white[index] + out.flicker[index] * share)
        pull = joined(density * re(passed), -density * im(passed))
        phasors.rhs[term[A]] += pull
        phasors.rhs[term[B]] -= pull
    ac.solve_at(system, phasors, im(s))
    _add_phasors(system, work, request, phasors.adjoint, phasors.x, s)
    nodes, slopes = request.nodes, after(work.slopes, len(request.columns))
    for one in range(len(nodes)):
        for other in range(one):  # A link brings noise of its own.
            passed = phasors.adjoint[nodes[one]] - phasors.adjoint[nodes[other]]
            slopes[0] += weight * 4 * BOLTZMANN * system.kelvin[0] * ac.squared(passed)
            slopes = after(slopes, 2)


@inner
def _weigh_small_signals(
    system: System, work: Work, request: Request, mode: int, hertz: Floats, signals: ac.Complexes, lanes: Row
) -> None:
    """Go through each lane's entries point by point. For a pole, `signals` has s and both eigenvectors."""
    plan, zero, phasors = system.plan, broadcast(0.0), ac.phasors_at(system.plan, after(work.spare, 3))
    cases, entries, ends = after(lanes, 3 * LANES), after(lanes, 4 * LANES), after(lanes, 5 * LANES)
    if mode == POLE:
        for at in range(LANES):
            own = request.rows[entries[at]]
            for place in range(2 * plan.size + 1):
                target = scalars(after(phasors.x, place - 1))
                target[at], target[LANES + at] = signals[own, place].real, signals[own, place].imag
        _add_phasors(system, work, request, phasors.adjoint, phasors.x, phasors.x[-1])
        return
    ac.assemble_both(system)
    while True:
        busy = False
        for at in range(LANES):
            busy |= entries[at] < ends[at]
            scalars(work.spare)[at] = hertz[request.points[min(entries[at], ends[at] - 1)]]
        if not busy:
            return
        ac.excite(plan, phasors.rhs, signals, cases)
        ac.solve_at(system, phasors, 2 * math.pi * work.spare[0])
        work.spare[1] = work.spare[2] = zero
        for unknown in range(plan.size):
            phasors.rhs[unknown] = joined(zero, zero)
        for at in range(LANES):
            point, seed = request.points[min(entries[at], ends[at] - 1)], after(scalars(phasors.rhs), at)
            while entries[at] < ends[at] and request.points[entries[at]] == point:
                probe, weight = request.which[entries[at]], request.weights[entries[at]]
                entries[at] += 1
                if mode == NOISE:
                    scalars(work.spare)[LANES * (1 + probe) + at] += weight.real
                else:
                    for unknown, sign in ((request.probes[probe, 0], 1.0), (request.probes[probe, 1], -1.0)):
                        seed[2 * LANES * unknown] += sign * weight.real
                        seed[2 * LANES * unknown + LANES] += sign * weight.imag
        if mode == NOISE:
            _add_noise(system, work, request, phasors, work.spare[0], after(work.spare, 1))
        else:
            solve_transposed(plan, phasors.matrix, phasors.inverses, phasors.rhs, phasors.adjoint)
            _add_phasors(
                system, work, request, phasors.adjoint, phasors.x, joined(zero, 2 * math.pi * work.spare[0])
            )


@inner
def _seed_controls(system: System, work: Work, detail: int, lanes: int, flags: int) -> None:
    """Seed how the weighted outputs depend on the controls, for the devices whose last terms have `flags`."""
    plan = system.plan
    for device in range(signed(plan.header[DEVICES])):
        end = signed(record(plan, plan.devices[device])[END])
        for index in range(plan.devices[device], end if record(plan, end - 1)[FLAGS] & flags == flags else 0):
            term, control = record(plan, index), system.held[index]
            if term[LEADER] == index and not term[FLAGS] & INCREMENTAL:
                system.held[index] = control + _NUDGE
                slope = _change(system, work, system.p, device, detail, lanes, broadcast(0.0))
                system.held[index] = control
                work.seed[term[C]] += slope
                work.seed[term[D]] -= slope


@inlined
def _seed(seed: Row, request: Request, entry: int, at: int, share: float) -> None:
    probe, weight = request.which[entry], share * request.weights[entry].real
    scalars(seed)[LANES * request.probes[probe, 0] + at] += weight
    scalars(seed)[LANES * request.probes[probe, 1] + at] -= weight


@inlined
def _solve_adjoint(system: System, work: Work, seed: Row) -> None:
    solve(system.plan, system.matrix, system.inverses, system.rhs, system.change)
    solve_transposed(system.plan, system.matrix, system.inverses, seed, work.adjoint)


@kernel
def steady(
    variants: Variants,
    request: Request,
    mode: int,
    swept: int,
    steps: Floats,
    states: Floats,
    case_variants: Indices,
    signals: ac.Complexes,
) -> Floats:
    """The slopes [row, slope] of a sweep, or of small signals at the frequencies `steps`."""
    system, work, integers, result = _prepare(variants, request, 3 + ac.phasor_count(variants.plan))
    plan, lanes, total = system.plan, items(integers), len(request.rows)
    rows, cases = after(lanes, 2 * LANES), after(lanes, 3 * LANES)
    entries, ends = after(lanes, 4 * LANES), after(lanes, 5 * LANES)
    detail = STATIC if mode == DC else NOISY if mode == NOISE else DYNAMIC
    longest, entry = 0 if mode == DC else max(total // LANES, 4), 0
    while entry < total:
        count, changed = 0, entry == 0 or swept == TEMPERATURE
        for at in range(LANES):
            if entry < total:
                entries[at], rows[at], count = entry, request.rows[entry], at + 1
                while entry < total and request.rows[entry] == rows[at]:
                    if entry - entries[at] > longest and request.points[entry] != request.points[entry - 1]:
                        break
                    entry += 1
                ends[at] = entry
            else:
                entries[at], ends[at], rows[at] = entries[at - 1], ends[at - 1], rows[at - 1]
            cases[at] = request.cases[rows[at]]
            changed |= lanes[at] != case_variants[cases[at]]
            lanes[at] = case_variants[cases[at]]
        if changed:
            choose(system, variants, lanes)
        for at in range(LANES):
            point = request.points[entries[at]] if mode == DC else 0
            lanes[LANES + at] = (lanes[at] * states.shape[1] + point) * plan.size
            if swept == TEMPERATURE:
                scalars(system.kelvin)[at] = steps[point] + ZERO_CELSIUS
            elif swept >= 0:
                scalars(system.p)[LANES * swept + at] = steps[point]
        if changed:
            _adjust_all(system, work, request)
        gather(system.x, scalars(states), after(lanes, LANES), plan.size)
        used = (1 << count) - 1
        drive(system, swept)
        linearise(system, detail, used, broadcast(0.0))
        clear(work.seed, 2 * plan.size)
        if mode == DC:
            for at in range(count):
                for each in range(entries[at], ends[at]):
                    _seed(work.seed, request, each, at, 1.0)
        else:
            clear(work.weights.current, FIELDS * plan.terms)
            _weigh_small_signals(system, work, request, mode, steps, signals, lanes)
            _seed_controls(system, work, detail, used, 0)
        if mode == DC or plan.header[DEVICES]:
            assemble(plan, system.matrix, system.out.conductance, CONDUCTS, 0)
            _solve_adjoint(system, work, work.seed)
            _add_links(work, request, system.x, 0)
        _add_slopes(system, work, request, detail, used, broadcast(0.0))
        _collect(work, result, rows, count)
    integers[0] = system.memory[0, 0]  # A row does not keep its array alive.
    return result


@inlined
def _seed_samples(
    request: Request, times: Floats, seeds: Row, size: int, lanes: Row, past: Row, step: int
) -> None:
    """Spread the entries whose samples lie within each lane's newest step over the points that gave them."""
    starts, entries, stride = after(lanes, 4 * LANES), after(lanes, 5 * LANES), transient.STATE + size
    for at in range(LANES):
        own = after(scalars(past), at)
        order, before = int(own[LANES * transient.STEP_ORDER]), own[LANES * stride]
        while entries[at] > starts[at] and (step == 1 or times[request.points[entries[at] - 1]] > before):
            entries[at] -= 1
            time = times[request.points[entries[at]]]
            for back in range(order + 1):
                share = 1.0
                for other in range(order + 1):
                    if other != back:
                        there = own[LANES * stride * other]
                        share *= (time - there) / (own[LANES * stride * back] - there)
                _seed(after(seeds, size * ((step - back) % 4)), request, entries[at], at, share)


@inlined
def _allow_for_meyer(system: System, work: Work, speed: Row, lanes: int) -> None:
    """Correct the adjoint for the change of incremental capacitances with the controls, which no term has."""
    plan = system.plan
    clear(work.weights.current, 4 * plan.terms)
    clear(work.seed, plan.size)
    for at in range(plan.terms):
        if record(plan, at)[FLAGS] & INCREMENTAL:
            work.weights.capacitance[at] = -along(work.adjoint, record(plan, at)) * across(
                speed, record(plan, at)
            )
    _seed_controls(system, work, DYNAMIC, lanes, INCREMENTAL)
    solve_transposed(plan, system.matrix, system.inverses, work.seed, system.change)
    for unknown in range(plan.size):
        work.adjoint[unknown] += system.change[unknown]


@kernel
def backwards(
    variants: Variants,
    request: Request,
    times: Floats,
    step: float,
    counts: Indices,
    trace: Floats,
    uic: bool,
    pinned: Indices,
) -> Floats:
    """The slopes [row, slope] of a transient, from the end of its trace to its `pinned` nodes' start."""
    size, count, stride = signed(variants.plan[SIZE]), signed(variants.plan[TERMS]), trace.shape[2]
    system, work, integers, result = _prepare(variants, request, 5 * size + 4 * stride + 3 * count + 2)
    plan, lanes, zero, total = system.plan, items(integers), broadcast(0.0), len(request.rows)
    rows, starts, entries = after(lanes, 2 * LANES), after(lanes, 4 * LANES), after(lanes, 5 * LANES)
    seeds, speed, carried = work.spare, after(work.spare, 4 * size), after(work.spare, 5 * size)
    past, entry, incremental = after(carried, 3 * count), 0, False
    for term in range(count):
        incremental |= record(plan, term)[FLAGS] & INCREMENTAL != 0
    while entry < total:
        used = last = 0
        for at in range(LANES):
            starts[at], rows[at] = entry, request.rows[min(entry, total - 1)]
            while entry < total and request.rows[entry] == rows[at]:
                entry, used = entry + 1, at + 1
            entries[at], lanes[at] = entry, request.cases[rows[at]]
            while last + 1 < counts[lanes[at]] and (
                not last or trace[lanes[at], last, transient.TIME] < times[request.points[entry - 1]]
            ):
                last += 1
        choose(system, variants, lanes)
        _adjust_all(system, work, request)
        clear(seeds, 5 * size + 3 * count)
        for index in range(last + 3, -1, -1):
            # `past` holds this step of each lane's trace and the three before it.
            for place in range(3 * stride):
                past[place] = past[stride + place]
            for at in range(LANES):
                oldest = max(min(index - 3, counts[lanes[at]] - 1), 0)
                lanes[LANES + at] = (lanes[at] * trace.shape[1] + oldest) * stride
            gather(after(past, 3 * stride), scalars(trace), after(lanes, LANES), stride)
            if index > last:
                continue
            time, order = past[transient.TIME], past[transient.STEP_ORDER]
            ages = time - past[stride], time - past[2 * stride], time - past[3 * stride], zero + 1.0
            rate, a, b, c = transient.differences(ages, order)
            moving = ages[0] > 0.0
            rate, a, b, c = (
                where(moving, rate, (index > 0) / times[len(times) - 1]),
                where(moving, a, 0.0),
                where(moving, b, 0.0),
                where(moving, c, 0.0),
            )
            for unknown in range(size):
                own = after(past, transient.STATE + unknown)
                system.x[unknown] = own[0]
                speed[unknown] = rate * own[0] + a * own[stride] + b * own[2 * stride] + c * own[3 * stride]
            if index:
                _seed_samples(request, times, seeds, size, lanes, past, index)
            transient.drive_at(
                system, time, (1 << used) - 1, step, times[len(times) - 1], after(past, 4 * stride)
            )
            time = time if index or not uic else zero - 1.0
            linearise(system, DYNAMIC, (1 << used) - 1, time)
            assemble(plan, system.matrix, system.out.conductance, CONDUCTS, 0)
            seed = after(seeds, size * (index % 4))
            for place in range(plan.header[STORING]):
                term, capacitance = (
                    record(plan, plan.storing[place]),
                    system.out.capacitance[plan.storing[place]],
                )
                stamp(system.matrix, term, rate * capacitance)
                later = carried[3 * place] if term[FLAGS] & INCREMENTAL else capacitance * carried[3 * place]
                seed[term[C]] -= later
                seed[term[D]] += later
            for node in range(0 if index else len(pinned)):
                system.matrix[plan.grounds[pinned[node]]] -= PINNING
            if index or not uic:
                _solve_adjoint(system, work, seed)
                if index and incremental:
                    _allow_for_meyer(system, work, speed, (1 << used) - 1)
            else:
                clear(work.adjoint, size)
            clear(seed, size)
            for place in range(plan.header[STORING]):
                at, own = plan.storing[place], after(carried, 3 * place)
                pull = along(work.adjoint, record(plan, at))
                if record(plan, at)[FLAGS] & INCREMENTAL:
                    work.weights.capacitance[at] = -pull * across(speed, record(plan, at))
                    pull *= system.out.capacitance[at]
                else:
                    work.weights.charge[at] = -(rate * pull + own[0])
                own[0], own[1], own[2] = own[1] + a * pull, own[2] + b * pull, c * pull
            _add_slopes(system, work, request, DYNAMIC, (1 << used) - 1, time)
            _add_links(work, request, system.x, 0)
            _add_links(work, request, speed, 1)
        _collect(work, result, rows, used)
    integers[0] = system.memory[0, 0]  # A row does not keep its array alive.
    return result
