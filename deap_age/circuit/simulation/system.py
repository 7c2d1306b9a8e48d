"""A circuit in eight lanes: its working memory, and the evaluation of devices that all analyses share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import aligned
from deap_common.kernels import helper, inlined, inner

from ..devices import catalogue, sources
from ..devices.lanes import LANES, Real, Row, after, broadcast, reals, scalars, signed, split
from ..devices.terms import BOLTZMANN, FLAGS, LAW, NOISY, SCRATCH, ZERO_CELSIUS, A, B, C, D, Outputs, Setting
from .pattern import DEVICES, FIRST_VALUE, LEADERS, SLOTS, SOURCES, Integers, Plan, record, unpack
from .sparse import stamp

Floats = NDArray[np.float64]
FIELDS = len(Outputs._fields)
CURRENT, CONDUCTANCE, CHARGE, CAPACITANCE = range(4)
NO_SWEEP, TEMPERATURE, AT_REST = -1, -2, -3
"""What is swept, if not one of the values. At rest, sources have the first values of their waveforms."""
PINNING = 1e9
"""The siemens through which `.ic` and `.nodeset` hold a node."""


class Variants(NamedTuple):
    """A circuit's equations as kernels take them. A variant is a corner or a build."""

    plan: Integers
    values: Floats
    """[variant, value], or one row for all."""
    temps: Floats
    """[variant], in °C."""
    tables: NDArray[np.float32]


class System(NamedTuple):
    """Rows of vectors, in `memory`."""

    plan: Plan
    p: Row
    """[value]"""
    kelvin: Row
    """One vector."""
    x: Row
    rhs: Row
    change: Row
    inverses: Row
    held: Row
    """[term]: the controls at which the devices are linearised."""
    old: Row
    history: Row
    """[term]: in a transient, the past's share of a charge's derivative."""
    out: Outputs
    matrix: Row
    base: Row
    """The share of the matrix that resistors and gains give."""
    spare: Row
    """What the analysis asked for."""
    tables: NDArray[np.float32]
    memory: Floats
    """It begins with the laws' scratch."""


@inlined
def outputs_at(row: Row, count: int) -> Outputs:
    return Outputs(*split(row, count, FIELDS))


@inlined
def clear(row: Row, count: int) -> None:
    for at in range(count):
        row[at] = broadcast(0.0)


@helper
def allocate(packed: Integers, values: int, tables: NDArray[np.float32], spare: int) -> System:
    """A system whose vectors are 0, but for its values, its matrices and its spare ones."""
    plan = unpack(packed)
    size, count, slots = plan.size, plan.terms, signed(plan.header[SLOTS])
    own = SCRATCH + 1 + 4 * size + (3 + FIELDS) * count + 2 * slots
    memory = aligned(own + values + spare, LANES, np.float64)
    clear(reals(memory), own - 2 * slots)
    kelvin = after(reals(memory), SCRATCH)
    x, rhs, change, inverses, terms = split(after(kelvin, 1), size, 5)
    held, old, history, outputs = split(terms, count, 4)
    matrix, base, p = split(after(outputs, FIELDS * count), slots, 3)
    out, rest = outputs_at(outputs, count), after(p, values)
    return System(
        plan, p, kelvin, x, rhs, change, inverses, held, old, history, out, matrix, base, rest, tables, memory
    )


@inner
def gather(row: Row, table: Row, places: Row, count: int) -> None:
    """Fill each lane of a row from the numbers that start at that lane's place in a table."""
    alike = True
    for lane in range(LANES):
        alike &= places[lane] == places[0]
    if alike:
        for at in range(count):
            row[at] = broadcast(table[places[0] + at])
    else:
        for at in range(count):
            for lane in range(LANES):
                scalars(row)[LANES * at + lane] = table[places[lane] + at]


@inlined
def scatter(table: Row, row: Row, lane: int, count: int) -> None:
    for at in range(count):
        table[at] = scalars(row)[LANES * at + lane]


@inner
def adjust(system: System) -> None:
    """Bring the devices to the lanes' temperatures."""
    plan = system.plan
    for index in range(plan.header[DEVICES]):
        device = record(plan, plan.devices[index])
        catalogue.adjust(device[LAW], (after(system.p, device[FIRST_VALUE]), system.kelvin[0]))


@inlined
def choose(system: System, variants: Variants, chosen: Row) -> None:
    """Give each lane the values and the temperature of a variant. `chosen` has room for two sets of lanes."""
    count = variants.values.shape[1]
    for lane in range(LANES):
        scalars(system.kelvin)[lane] = variants.temps[chosen[lane]] + ZERO_CELSIUS
        chosen[LANES + lane] = chosen[lane] * count * (len(variants.values) > 1)
    gather(system.p, scalars(variants.values), after(chosen, LANES), count)


@inlined
def drive(system: System, swept: int) -> None:
    """Set the sources to their DC values."""
    plan, field = system.plan, sources.P.at_rest if swept == AT_REST else sources.P.dc
    for index in range(plan.header[SOURCES]):
        p = after(system.p, record(plan, plan.sources[index])[FIRST_VALUE])
        system.out.current[plan.sources[index]] = p[0] * p[field]


@inlined
def across(x: Row, term: Row) -> Real:
    """A term's control."""
    return x[term[C]] - x[term[D]]


@inlined
def along(x: Row, term: Row) -> Real:
    """The difference between a term's rows."""
    return x[term[A]] - x[term[B]]


@inlined
def hold(system: System) -> None:
    """Linearise the devices at the unknowns as they are."""
    plan = system.plan
    for index in range(plan.header[LEADERS]):
        system.held[plan.leaders[index]] = across(system.x, record(plan, plan.leaders[index]))


@inner
def respond(
    system: System, p: Row, first: int, end: int, out: Outputs, detail: int, lanes: int, time: Real
) -> None:
    """Evaluate some of the nonlinear devices at their held controls, with values `p`, for a scale of 1."""
    plan, setting = system.plan, Setting(detail, lanes, time, system.tables, system.memory)
    for index in range(first, end):
        term = plan.devices[index]
        device, own = record(plan, term), outputs_at(after(out.current, term), plan.terms)
        catalogue.respond(
            device[LAW], (after(p, device[FIRST_VALUE]), after(system.held, term), own, setting)
        )


@inner
def linearise(system: System, detail: int, lanes: int, time: Real) -> None:
    """Set all terms' outputs at the unknowns as they are, with their scales. Sources keep their currents."""
    plan, out = system.plan, system.out
    clear(out.conductance, (FIELDS - 2 if detail == NOISY else CAPACITANCE) * plan.terms)
    for term in range(plan.terms if detail == NOISY else 0):
        out.exponent[term] = broadcast(1.0)
    hold(system)
    respond(system, system.p, 0, signed(plan.header[DEVICES]), out, detail, lanes, time)
    for term in range(plan.terms):
        own = record(plan, term)
        scale = system.p[own[FIRST_VALUE]]
        if own[LAW] > catalogue.DRIVING:
            for field in range(FIELDS - 1 if detail == NOISY else CAPACITANCE + 1):
                out.current[field * plan.terms + term] *= scale
        elif own[LAW] == catalogue.CAPACITIVE:
            out.charge[term], out.capacitance[term] = scale * across(system.x, own), scale
        elif own[LAW] != catalogue.DRIVING:
            out.current[term], out.conductance[term] = scale * across(system.x, own), scale
            if own[LAW] == catalogue.RESISTIVE:
                out.white[term] = 4 * BOLTZMANN * system.kelvin[0] * scale


@inner
def assemble(plan: Plan, matrix: Row, entries: Row, flag: int, but: int) -> None:
    """Make a matrix from the conductances or the capacitances of the terms with a flag, `but` not another."""
    clear(matrix, plan.header[SLOTS])
    for term in range(plan.terms):
        if record(plan, term)[FLAGS] & (flag | but) == flag:
            stamp(matrix, record(plan, term), entries[term])
