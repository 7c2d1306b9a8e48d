"""The embedded AC solver, for circuits of resistors, capacitors, inductors and independent sources.

Such a network is a graph of admittances, so a node is eliminated by the star-mesh transform, which
never subtracts a large admittance from another. Eight frequencies go through the vector lanes at once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import aligned, filled, vectors
from deap_common.kernels import inlined, kernel

from .layout import CAPACITOR, CURRENT, INDUCTOR, KIND, PIN, RESISTOR, VOLTAGE, Layout
from .models import Unsupported
from .sparse import LANES, Pattern, analyse, tie

# A complex vector is a pair of vectors, and an array of them has the two parts in neighbouring rows.


@inlined
def _get(array: Any, index: int) -> Any:
    return array[2 * index], array[2 * index + 1]


@inlined
def _add(array: Any, index: int, sign: float, z: Any) -> None:
    array[2 * index] += sign * z[0]
    array[2 * index + 1] += sign * z[1]


@inlined
def _times(a: Any, b: Any) -> Any:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def _admittance(kind: int, value: float, omega: Any, per_omega: Any) -> Any:
    susceptance = (
        omega * value if kind == CAPACITOR else per_omega * (-1 / value if kind == INDUCTOR else 0.0)
    )
    return filled(omega, value if kind == RESISTOR else 0.0), susceptance


@inlined
def _sum_currents(wiring: Any, values: Any, omega: Any, voltage: Any, current: Any) -> None:
    """Set the current that leaves each node through all parts but the voltage sources."""
    per_omega = 1.0 / omega
    for row in range(len(current)):
        current[row] = filled(omega, 0.0)
    for part in range(len(wiring)):
        kind, a, b = wiring[part, KIND], wiring[part, PIN], wiring[part, PIN + 1]
        if kind != VOLTAGE:
            across = voltage[2 * a] - voltage[2 * b], voltage[2 * a + 1] - voltage[2 * b + 1]
            flow = _times(_admittance(kind, values[part, 0], omega, per_omega), across)
            if kind == CURRENT:
                flow = filled(omega, values[part, 1]), filled(omega, values[part, 2])
            _add(current, a, 1.0, flow)
            _add(current, b, -1.0, flow)


@inlined
def _star_mesh(pattern: Pattern, edges: Any, injected: Any) -> None:
    """Turn the currents injected into the vertices into their voltages. Edges go by their positions."""
    order, start, neighbours, slot = pattern
    zero = filled(edges[0], 0.0)
    for step in range(len(order)):
        real = imaginary = zero
        for p in range(start[step], start[step + 1]):
            real, imaginary = real + edges[2 * p], imaginary + edges[2 * p + 1]
        scale = 1.0 / (real * real + imaginary * imaginary)
        impedance, pivot = (real * scale, -imaginary * scale), order[step]
        own = _get(injected, pivot)
        for p in range(start[step], start[step + 1]):
            share = _times(_get(edges, p), impedance)
            _add(injected, neighbours[p], 1.0, _times(share, own))
            for q in range(p + 1, start[step + 1]):
                _add(edges, slot[neighbours[p], neighbours[q]] // 2, 1.0, _times(share, _get(edges, q)))
            edges[2 * p], edges[2 * p + 1] = share
        injected[2 * pivot], injected[2 * pivot + 1] = _times(own, impedance)
    injected[0] = injected[1] = zero
    for step in range(len(order) - 1, -1, -1):
        for p in range(start[step], start[step + 1]):
            _add(injected, order[step], 1.0, _times(_get(edges, p), _get(injected, neighbours[p])))


@kernel
def solve(size: int, wiring: Any, values: Any, frequencies: Any) -> Any:
    """Whether there is a solution; the voltages [1, frequency, node]; the currents [1, frequency, source]."""
    ties, pin_counts = np.empty(len(wiring), np.bool_), np.empty(len(wiring), np.uint8)
    column, sources = np.empty(len(wiring), np.int64), 0
    for part in range(len(wiring)):
        kind = wiring[part, KIND]
        ties[part], pin_counts[part], column[part] = kind == VOLTAGE, 2 * (kind < VOLTAGE), sources
        sources += kind >= VOLTAGE
    vertex, vertices, branches = tie(size, wiring, ties)
    pattern = analyse(vertices or size, vertex, wiring, pin_counts)
    voltages = np.empty((1, len(frequencies), size), np.complex128)
    currents = np.zeros((1, len(frequencies), sources), np.complex128)

    lanes = aligned(6 * size + 2 * len(pattern.neighbours) + 1, LANES, np.float64)
    space = vectors(lanes, LANES)
    voltage, current, injected, edges = (
        space[: 2 * size],
        space[2 * size : 4 * size],
        space[4 * size : 6 * size],
        space[6 * size : -1],
    )
    total = 0.0
    for first in range(0, len(frequencies), LANES):
        count = min(LANES, len(frequencies) - first)
        for lane in range(LANES):
            lanes[-1, lane] = 2 * math.pi * frequencies[first + min(lane, count - 1)]
        omega = space[-1]
        per_omega = 1.0 / omega
        for row in range(len(space)):
            space[row] = filled(omega, 0.0)
        for branch in range(len(branches)):
            part, near, far = branches[branch, 0], branches[branch, 1], branches[branch, 2]
            _add(voltage, far, 1.0, _get(voltage, near))
            _add(voltage, far, 1.0 if wiring[part, PIN] == far else -1.0, (values[part, 1], values[part, 2]))
        _sum_currents(wiring, values, omega, voltage, current)
        for node in range(size):
            _add(injected, vertex[node], -1.0, _get(current, node))
        for part in range(len(wiring)):
            if pin_counts[part]:
                edge = pattern.slot[vertex[wiring[part, PIN]], vertex[wiring[part, PIN + 1]]] // 2
                _add(edges, edge, 1.0, _admittance(wiring[part, KIND], values[part, 0], omega, per_omega))
        _star_mesh(pattern, edges, injected)
        for node in range(size):
            _add(voltage, node, 1.0, _get(injected, vertex[node]))
            for lane in range(count):
                voltages[0, first + lane, node] = complex(lanes[2 * node, lane], lanes[2 * node + 1, lane])
                total += lanes[2 * node, lane]
        _sum_currents(wiring, values, omega, voltage, current)
        for branch in range(len(branches) - 1, -1, -1):
            part, near, far = branches[branch, 0], branches[branch, 1], branches[branch, 2]
            _add(current, near, 1.0, _get(current, far))
            sign, row = -1.0 if wiring[part, PIN] == far else 1.0, 2 * (size + far)
            for lane in range(count):
                currents[0, first + lane, column[part]] = sign * complex(
                    lanes[row, lane], lanes[row + 1, lane]
                )
    return vertices > 0 and math.isfinite(total), voltages, currents


def response(layout: Layout, frequencies: NDArray[np.float64]) -> tuple[bool, NDArray[Any], NDArray[Any]]:
    """The frequency response, in the form that `_dc.sweep` gives a sweep."""
    if len(layout.cards) and layout.wiring[:, KIND].max(initial=0) > CURRENT:
        raise Unsupported("the AC response of diodes and transistors")
    return solve(layout.size, layout.wiring, layout.values, frequencies)
