"""The gradients of operating points, sweeps, small signals, noise and poles."""

import math

from deap_age._simd import where
from deap_common.kernels import inner, kernel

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
    split,
)
from ..devices.terms import (
    BOLTZMANN,
    CONDUCTS,
    DYNAMIC,
    NOISY,
    STATIC,
    ZERO_CELSIUS,
    A,
    B,
)
from . import ac
from .adjoint import (
    Indices,
    Request,
    Work,
    add_links,
    add_slopes,
    adjust_all,
    collect,
    prepare,
    seed_controls,
    seed_entry,
    solve_adjoint,
)
from .pattern import DEVICES, record
from .sparse import solve_transposed
from .system import (
    FIELDS,
    TEMPERATURE,
    Floats,
    System,
    Variants,
    across,
    along,
    assemble,
    choose,
    clear,
    drive,
    gather,
    linearise,
)

DC, AC, NOISE, POLE = range(4)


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
    cases, entries, ends = split(after(lanes, 3 * LANES), LANES, 3)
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
    system, work, integers, result = prepare(variants, request, 3 + ac.phasor_count(variants.plan))
    plan, lanes, total = system.plan, items(integers), len(request.rows)
    rows, cases, entries, ends = split(after(lanes, 2 * LANES), LANES, 4)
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
            adjust_all(system, work, request)
        gather(system.x, scalars(states), after(lanes, LANES), plan.size)
        used = (1 << count) - 1
        drive(system, swept)
        linearise(system, detail, used, broadcast(0.0))
        clear(work.seed, 2 * plan.size)
        if mode == DC:
            for at in range(count):
                for each in range(entries[at], ends[at]):
                    seed_entry(work.seed, request, each, at, 1.0)
        else:
            clear(work.weights.current, FIELDS * plan.terms)
            _weigh_small_signals(system, work, request, mode, steps, signals, lanes)
            seed_controls(system, work, detail, used, 0)
        if mode == DC or plan.header[DEVICES]:
            assemble(plan, system.matrix, system.out.conductance, CONDUCTS, 0)
            solve_adjoint(system, work, work.seed)
            add_links(work, request, system.x, 0)
        add_slopes(system, work, request, detail, used, broadcast(0.0))
        collect(work, result, rows, count)
    integers[0] = system.memory[0, 0]  # A row does not keep its array alive.
    return result
