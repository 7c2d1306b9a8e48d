"""Newton's method on a circuit's nodal equations, for eight operating points at once."""

from typing import Any, NamedTuple

import numpy as np

from deap_age._simd import absolute, aligned, filled, lane_bits, vectors
from deap_common.kernels import helper, inlined, inner

from . import models as m
from . import semiconductors as devices
from .layout import CURRENT, KIND, MODEL, PIN, RESISTOR, VOLTAGE
from .semiconductors import MEMORY, OWN_VOLTAGES, Equations, load_branch
from .sparse import LANES, analyse, back_substitute, factorise, tie

ALL_LANES = 2**LANES - 1

_TOLERANCE = 1e-4
"""Volts. Convergence is quadratic, so the error after a step this small is far smaller still."""
_COUPLED_PINS = np.array([2, 0, 0, 0, 0, 2, 4, 4], np.uint8)


class System(NamedTuple):
    """A circuit and its working arrays. `…_lanes` shows the same memory as plain numbers [row, lane]."""

    wiring: Any
    values: Any
    cards: Any
    equations: Equations
    branches: Any  # the ties, from `tie`
    resistors: Any  # parts
    semiconductors: Any
    sources: Any
    state: Any  # the nodes' voltages, each semiconductor's own, and last the sources' currents
    state_lanes: Any
    drive: Any  # [part]: a source's value
    drive_lanes: Any
    warm: Any  # [model × field]
    warm_lanes: Any
    memory: Any
    linear: Any  # the resistors' share of the matrix
    step: Any  # [vertex]
    inverse_pivots: Any
    sources_feed_devices: bool  # whether a tie carries a semiconductor's current


@helper
def build(size: int, wiring: Any, values: Any, cards: Any, ties: Any) -> tuple[System, bool]:
    """Set up a circuit whose voltage sources and shorts are marked in `ties`; false if they form a loop."""
    vertex, vertices, branches = tie(size, wiring, ties)
    pin_counts = np.empty(len(wiring), np.uint8)
    groups, counts = np.empty((3, len(wiring)), np.uint32), np.zeros(3, np.int64)
    for part in range(len(wiring)):
        kind = wiring[part, KIND]
        pin_counts[part] = _COUPLED_PINS[kind]
        if kind == RESISTOR or kind >= VOLTAGE:
            group = 0 if kind == RESISTOR else 1 if kind > CURRENT else 2
            groups[group, counts[group]] = part
            counts[group] += 1
    pattern = analyse(vertices or size, vertex, wiring, pin_counts)

    entries = 2 * len(pattern.neighbours)
    ends = np.zeros(10, np.int64)
    rows = (
        size + OWN_VOLTAGES * counts[1] + counts[2],
        len(wiring),
        m.WARM_SIZE * len(cards),
        MEMORY * counts[1],
    )
    for index, count in enumerate((*rows, size, entries, entries, size, size)):
        ends[index + 1] = ends[index] + count
    lanes = aligned(ends[9], LANES, np.float64)
    space = vectors(lanes, LANES)
    space[:] = filled(space[0], 0.0)
    equations = Equations(space[:size], space[ends[4] : ends[5]], space[ends[5] : ends[6]], vertex, pattern)
    linear = space[ends[6] : ends[7]]
    for part in groups[0, : counts[0]]:
        a, b = vertex[wiring[part, PIN]], vertex[wiring[part, PIN + 1]]
        linear[pattern.slot[a, b]] -= values[part, 0]
        linear[pattern.slot[b, a]] -= values[part, 0]
    feeds = False
    for part in groups[1, : counts[1]]:
        for branch in range(len(branches)):
            for pin in range(4):
                feeds |= wiring[part, PIN + pin] == branches[branch, 2]
    system = System(
        wiring,
        values,
        cards,
        equations,
        branches,
        groups[0, : counts[0]],
        groups[1, : counts[1]],
        groups[2, : counts[2]],
        space[: ends[1]],
        lanes[: ends[1]],
        space[ends[1] : ends[2]],
        lanes[ends[1] : ends[2]],
        space[ends[2] : ends[3]],
        lanes[ends[2] : ends[3]],
        space[ends[3] : ends[4]],
        linear,
        space[ends[7] : ends[7] + len(pattern.slot)],
        space[ends[8] : ends[9]],
        feeds,
    )
    return system, vertices > 0


@inlined
def _device(system: System, index: int) -> Any:
    """A semiconductor's part, pins and model, and where its own voltages lie in the state."""
    part = system.semiconductors[index]
    model, own = system.wiring[part, MODEL], len(system.equations.voltage) + OWN_VOLTAGES * index
    wires = system.wiring[part]
    pins = wires[PIN], wires[PIN + 1], wires[PIN + 2], wires[PIN + 3]
    return part, pins, model, own


@inlined
def load_linear(system: System, drive_scale: float) -> None:
    """Start the node currents with those of the resistors and current sources."""
    voltage, current, wiring = system.equations.voltage, system.equations.current, system.wiring
    for node in range(len(current)):
        current[node] = filled(voltage[0], 0.0)
    for part in system.resistors:
        a, b = wiring[part, PIN], wiring[part, PIN + 1]
        flow = system.values[part, 0] * (voltage[a] - voltage[b])
        current[a] += flow
        current[b] -= flow
    for part in system.sources:
        if wiring[part, KIND] == CURRENT:
            current[wiring[part, PIN]] += drive_scale * system.drive[part]
            current[wiring[part, PIN + 1]] -= drive_scale * system.drive[part]


@inner
def load(system: System, drive_scale: float) -> None:
    """Set the node currents and their derivatives at the present state."""
    equations = system.equations
    for entry in range(len(system.linear)):
        equations.matrix[entry] = system.linear[entry]
    load_linear(system, drive_scale)
    for index in range(len(system.semiconductors)):
        part, pins, model, first = _device(system, index)
        card, warm = system.cards[model], system.warm[model * m.WARM_SIZE :]
        own, memory = system.state[first:], system.memory[MEMORY * index :]
        if system.wiring[part, KIND] == m.BIPOLAR:
            devices.load_bipolar(equations, pins, card, warm, own, memory)
        elif system.wiring[part, KIND] == m.MOSFET:
            devices.load_mosfet(equations, pins, system.values[part], card, warm, own, memory)
        else:
            devices.load_diode(equations, pins, system.values[part, 0], warm, own)


@inner
def start_cold(system: System, at_rest: Any) -> None:
    """Zero every node. Unless `at_rest`, put each device at the edge of conduction, as SPICE does."""
    zero = filled(system.state[0], 0.0)
    for row in range(len(system.state)):
        system.state[row] = zero
    for index in range(0 if at_rest else len(system.semiconductors)):
        part, _, model, own = _device(system, index)
        warm = system.warm[model * m.WARM_SIZE :]
        if system.wiring[part, KIND] == m.MOSFET:
            system.state[own] = devices.threshold(system.cards[model], warm, zero)[0]
            system.state[own + 2] = zero - 1.0
        else:
            system.state[own] = warm[m.CRITICAL]


@inner
def iterate(system: System, iterations: int, shunt: float, drive_scale: float) -> int:
    """Iterate from the present state; return the converged lanes as bits.

    The convergence aids are a `shunt` conductance from each node to ground, and scaled sources.
    """
    equations, wiring, step = system.equations, system.wiring, system.step
    voltage, vertex = equations.voltage, equations.vertex
    zero = filled(voltage[0], 0.0)
    for branch in range(len(system.branches)):
        part, near, far = system.branches[branch, 0], system.branches[branch, 1], system.branches[branch, 2]
        voltage[far] = voltage[near] + system.drive[part] * (
            drive_scale if wiring[part, PIN] == far else -drive_scale
        )
    converged = 0
    for _ in range(iterations):
        load(system, drive_scale)
        if shunt:
            for node in range(1, len(voltage)):
                load_branch(equations, node, 0, shunt * voltage[node], shunt)
        for row in range(len(step)):
            step[row] = zero
        for node in range(len(voltage)):
            step[vertex[node]] -= equations.current[node]
        factorise(equations.pattern, equations.matrix, system.inverse_pivots, step)
        step[0] = zero
        back_substitute(equations.pattern, equations.matrix, step)

        converged, total = ALL_LANES, zero
        for node in range(len(voltage)):
            change = step[vertex[node]]
            voltage[node] += change
            total += voltage[node]
            converged &= lane_bits(absolute(change) < _TOLERANCE)
        for index in range(len(system.semiconductors)):
            part, pins, model, first = _device(system, index)
            card, warm = system.cards[model], system.warm[model * m.WARM_SIZE :]
            own, memory = system.state[first:], system.memory[MEMORY * index :]
            if wiring[part, KIND] == m.BIPOLAR:
                change = devices.follow_bipolar(voltage, pins, card, warm, own, memory)
            elif wiring[part, KIND] == m.MOSFET:
                change = devices.follow_mosfet(voltage, pins, card, warm, own, memory)
            else:
                change = devices.follow_diode(voltage, pins, warm, own)
            converged &= lane_bits(change < _TOLERANCE)
        if converged | lane_bits(~(absolute(total) < 1e100)) == ALL_LANES:
            break
    return converged


@inlined
def measure_sources(system: System) -> None:
    """Put the voltage sources' currents into a solved state: each supplies all that lies beyond it."""
    if system.sources_feed_devices:
        load(system, 1.0)
    else:
        load_linear(system, 1.0)
    current, first = system.equations.current, len(system.state) - len(system.sources)
    for branch in range(len(system.branches) - 1, -1, -1):
        part, near, far = system.branches[branch, 0], system.branches[branch, 1], system.branches[branch, 2]
        current[near] += current[far]
        for index in range(len(system.sources)):
            if system.sources[index] == part:
                system.state[first + index] = current[far] * (
                    -1.0 if system.wiring[part, PIN] == far else 1.0
                )
