"""Gradients by the adjoint method: what `adjoint_steady` and `adjoint_transient` share.

A *row* is a weighted sum of probes at some points of one case. Each lane takes a row, or a piece of one,
and turns it into a weight on every output of every term. The derivative by a value is then the change of the
weighted outputs of that value's device, and the derivative by an absent link needs only its two nodes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import helper, inlined, inner

from ..devices import catalogue, sources
from ..devices.lanes import (
    LANES,
    Real,
    Row,
    after,
    broadcast,
    items,
    scalars,
    signed,
    split,
)
from ..devices.terms import (
    DYNAMIC,
    FLAGS,
    INCREMENTAL,
    LAW,
    LEADER,
    STATIC,
    C,
    D,
    Outputs,
)
from . import ac
from .pattern import DEVICES, END, FIRST_VALUE, Integers, record, unpack
from .sparse import solve, solve_transposed
from .system import (
    FIELDS,
    Floats,
    System,
    Variants,
    adjust,
    allocate,
    along,
    clear,
    outputs_at,
    respond,
)

Indices = NDArray[np.int64]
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
def prepare(variants: Variants, request: Request, spare: int) -> tuple[System, Work, Indices, Floats]:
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
    weights, nudged, unknowns = split(system.spare, FIELDS * count, 3)
    seed, adjoint, totals = split(unknowns, size, 3)
    rest, owners = after(system.spare, own), after(items(integers), 8 * LANES)
    work = Work(outputs_at(weights, count), outputs_at(nudged, count), seed, adjoint, totals, rest, owners)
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
def adjust_all(system: System, work: Work, request: Request) -> None:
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
def add_slopes(system: System, work: Work, request: Request, detail: int, lanes: int, time: Real) -> None:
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
def add_links(work: Work, request: Request, x: Row, which: int) -> None:
    """Add the derivatives by links that carry their conductance (0) or capacitance (1) times `x` across."""
    nodes, slopes = request.nodes, after(work.slopes, len(request.columns) + which)
    for one in range(len(nodes)):
        for other in range(one):
            a, b = nodes[one], nodes[other]
            slopes[0] -= (work.adjoint[a] - work.adjoint[b]) * (x[a] - x[b])
            slopes = after(slopes, 2)


@inlined
def collect(work: Work, result: Floats, rows: Row, count: int) -> None:
    for at in range(count):
        for slope in range(result.shape[1]):
            result[rows[at], slope] += scalars(work.slopes)[LANES * slope + at]
    clear(work.slopes, result.shape[1])


@inner
def seed_controls(system: System, work: Work, detail: int, lanes: int, flags: int) -> None:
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
def seed_entry(seed: Row, request: Request, entry: int, at: int, share: float) -> None:
    probe, weight = request.which[entry], share * request.weights[entry].real
    scalars(seed)[LANES * request.probes[probe, 0] + at] += weight
    scalars(seed)[LANES * request.probes[probe, 1] + at] -= weight


@inlined
def solve_adjoint(system: System, work: Work, seed: Row) -> None:
    solve(system.plan, system.matrix, system.inverses, system.rhs, system.change)
    solve_transposed(system.plan, system.matrix, system.inverses, seed, work.adjoint)
