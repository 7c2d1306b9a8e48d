"""An evolved circuit between its genome and its netlist: devices on nodes, and conductances between nodes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import inlined, kernel

from .._embedded.layout import KIND, MODEL, PIN, RESISTOR, VOLTAGE
from .parts import CircuitSet, Tables

LEAK = 1e-9
"""Siemens to ground from a dangling terminal, and from a group of nodes that has no DC path to ground."""


class Design(NamedTuple):
    """Nodes are numbered with the bench's ports first."""

    kinds: NDArray[np.int32]
    """For each device, its index in `dset.devices`."""
    pins: NDArray[np.int32]
    """The node of each terminal, device by device."""
    values: NDArray[np.float64]
    """The evolved parameters, device by device."""
    conductance: NDArray[np.float64]
    """Symmetric, in siemens. It is infinite between two ports that are merged."""

    def devices(self, dset: CircuitSet) -> list[tuple[int, list[int], list[float]]]:
        """Each device's kind, its terminals' nodes and its parameter values."""
        pins, values = iter(self.pins.tolist()), iter(self.values.tolist())
        return [
            (
                kind,
                [next(pins) for _ in dset.devices[kind].terminals],
                [next(values) for _ in dset.devices[kind].parameters],
            )
            for kind in self.kinds.tolist()
        ]


@inlined
def _root(parent: Any, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@inlined
def _join(parent: Any, a: int, b: int) -> None:
    a, b = _root(parent, a), _root(parent, b)
    parent[max(a, b)] = min(a, b)


@kernel
def connect(kinds: Any, first_terminal: Any, scores: Any, ports: int, table: Any) -> Any:
    """A design's kinds, pins and conductances, from an `Expression` and the conductance of each score."""
    terminals, merging = len(scores), len(table) - 1
    parent = np.empty(ports + terminals, np.int64)
    for node in range(len(parent)):
        parent[node] = node
    for gene in range(len(kinds)):
        if kinds[gene] < ports:
            parent[ports + first_terminal[gene]] = kinds[gene]
    for a in range(terminals):
        for b in range(a):
            if scores[a, b] >= merging:
                _join(parent, ports + a, ports + b)

    node_of, nodes = np.empty(len(parent), np.int32), 0
    for item in range(len(parent)):
        if item < ports or parent[item] == item:
            node_of[item], nodes = nodes, nodes + 1
        else:
            node_of[item] = node_of[_root(parent, item)]
    conductance = np.zeros((nodes, nodes))
    for a in range(terminals):
        for b in range(a):
            if table[min(scores[a, b], merging)] and node_of[ports + a] != node_of[ports + b]:
                one, other = node_of[ports + a], node_of[ports + b]
                conductance[one, other] = conductance[other, one] = (
                    conductance[one, other] + table[scores[a, b]]
                )
    for port in range(ports):
        if parent[port] != port:
            conductance[port, _root(parent, port)] = conductance[_root(parent, port), port] = np.inf

    device_kinds, pins = np.empty(len(kinds), np.int32), np.empty(terminals, np.int32)
    devices = pin = 0
    for gene in range(len(kinds)):
        if kinds[gene] >= ports:
            device_kinds[devices], devices = kinds[gene] - ports, devices + 1
            for terminal in range(first_terminal[gene], first_terminal[gene + 1]):
                pins[pin], pin = node_of[ports + terminal], pin + 1
    return device_kinds[:devices], pins[:pin], conductance


@kernel
def lay_out(kinds: Any, pins: Any, parameters: Any, conductance: Any, tables: Tables) -> Any:
    """A design on its bench: the size, wiring and values of a `Layout`, and the row of the first link.

    The design's own nodes follow the bench's, and the devices' inner nodes follow those.
    """
    ports, bench, nodes = len(tables.port_nodes), tables.bench_size, len(conductance)
    size = own_end = bench + nodes - ports
    place, parent = np.empty(nodes, np.int64), np.empty(size, np.int64)
    for node in range(nodes):
        place[node] = tables.port_nodes[node] if node < ports else bench + node - ports
    for node in range(size):
        parent[node] = tables.islands[node] if node < bench else node
    uses = np.zeros(size, np.int32)

    rows = room = tables.devices[0, 0]
    for kind in kinds:
        room += tables.devices[kind, 1] - tables.devices[kind, 0]
    for a in range(nodes):
        for b in range(a):
            room += conductance[a, b] > 0
    wiring, values = np.zeros((room + size, PIN + 4), np.uint32), np.zeros((room + size, 3))
    for row in range(rows):
        for column in range(PIN + 4):
            wiring[row, column] = tables.wiring[row, column]
        for column in range(3):
            values[row, column] = tables.values[row, column]

    pin = parameter = 0
    for kind in kinds:
        first, end, terminals = tables.devices[kind, 0], tables.devices[kind, 1], tables.devices[kind, 2]
        for row in range(first, end):
            wiring[rows, KIND], wiring[rows, MODEL] = tables.wiring[row, KIND], tables.wiring[row, MODEL]
            for column in range(PIN, PIN + 4):
                local = np.int64(tables.wiring[row, column]) - bench
                inner = size + local - terminals
                wiring[rows, column] = (
                    local + bench if local < 0 else place[pins[pin + local]] if local < terminals else inner
                )
            for column in range(3):
                values[rows, column] = tables.values[row, column]
            for at in range(tables.devices[kind, 4] if row == first else 0):
                values[rows, tables.columns[kind, at]] = parameters[parameter + at]
            rows += 1
        for terminal in range(terminals):
            node, other = place[pins[pin + terminal]], tables.conducts[kind, terminal]
            uses[node] += 1
            _join(parent, node, other if other < bench else place[pins[pin + other - bench]])
        pin, parameter, size = (
            pin + terminals,
            parameter + tables.devices[kind, 4],
            size + tables.devices[kind, 3],
        )

    first_link = rows
    for a in range(nodes):
        for b in range(a + 1, nodes):
            if conductance[a, b] > 0:
                merged = math.isinf(conductance[a, b])
                wiring[rows, KIND], values[rows, 0] = (
                    (VOLTAGE, 0.0) if merged else (RESISTOR, conductance[a, b])
                )
                wiring[rows, PIN], wiring[rows, PIN + 1] = place[a], place[b]
                uses[place[a]] += 2
                uses[place[b]] += 2
                _join(parent, place[a], place[b])
                rows += 1
    for dangling_only in (True, False):
        for node in range(bench if dangling_only else 1, own_end):
            if uses[node] == 1 if dangling_only else _root(parent, node) != 0:
                wiring[rows, KIND], wiring[rows, PIN], values[rows, 0] = RESISTOR, node, LEAK
                _join(parent, node, 0)
                rows += 1
    return size, wiring[:rows], values[:rows], first_link
