"""The gradients of a transient, by one pass backwards through its trace."""

from deap_age._simd import where
from deap_common.kernels import inlined, kernel

from ..devices.lanes import (
    LANES,
    Row,
    after,
    broadcast,
    items,
    scalars,
    signed,
    split,
)
from ..devices.terms import (
    CONDUCTS,
    DYNAMIC,
    FLAGS,
    INCREMENTAL,
    C,
    D,
)
from . import transient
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
from .pattern import SIZE, STORING, TERMS, record
from .sparse import solve_transposed, stamp
from .system import (
    PINNING,
    Floats,
    System,
    Variants,
    across,
    along,
    assemble,
    choose,
    clear,
    gather,
    linearise,
)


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
                seed_entry(after(seeds, size * ((step - back) % 4)), request, entries[at], at, share)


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
    seed_controls(system, work, DYNAMIC, lanes, INCREMENTAL)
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
    system, work, integers, result = prepare(variants, request, 5 * size + 4 * stride + 3 * count + 2)
    plan, lanes, zero, total = system.plan, items(integers), broadcast(0.0), len(request.rows)
    rows, _, starts, entries = split(after(lanes, 2 * LANES), LANES, 4)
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
        adjust_all(system, work, request)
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
                solve_adjoint(system, work, seed)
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
            add_slopes(system, work, request, DYNAMIC, (1 << used) - 1, time)
            add_links(work, request, system.x, 0)
            add_links(work, request, speed, 1)
        collect(work, result, rows, used)
    integers[0] = system.memory[0, 0]  # A row does not keep its array alive.
    return result
