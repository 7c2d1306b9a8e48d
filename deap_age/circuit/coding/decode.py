"""From a genome to a circuit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_age._extraction import express, extract
from deap_common.kernels import inlined, kernel

from ..devices.kit import Design, Integers
from ..devices.lanes import items, signed
from ..devices.terms import Unsupported
from ..netlist.deck import Corner
from ..netlist.netlist import NOMINAL, Netlist
from ..simulation.analysis import Analysis
from ..simulation.choice import Simulator, for_deck
from ..simulation.circuit import Circuit
from ..simulation.equations import Equations, Names
from ..simulation.fixture import Indices
from ..simulation.pattern import join, root
from ..simulation.system import Floats
from .devices import CircuitSet
from .sizes import make_legal
from .tags import family_of


@inlined
def _put(
    parts: tuple[Integers, Integers, Floats, Integers], at: int, kind: int, a: int, b: int, value: float
) -> int:
    parts[0][at], parts[1][at, 0], parts[1][at, 1], parts[2][at, 0], parts[3][at] = kind, a, b, value, -1
    return at + 1


@kernel
def _connect(
    genes: Integers,
    first_terminal: Integers,
    first_value: Integers,
    sizes: Floats,
    scores: Integers,
    table: Floats,
    paths: Indices,
    islands: Indices,
    depth: int,
    leaks: bool,
) -> tuple[Integers, Integers, Floats, Integers, int]:
    """A design's kinds, pins, values, origins and nodes, from an `Expression` and the conductances."""
    ports, terminals, merging, resistor = len(islands), len(scores), len(table) - 1, len(paths) - 3
    work = np.zeros((4, ports + terminals + 1), np.int64)
    parent, node_of, uses, group = items(work[0]), work[1], work[2], items(work[3])
    for item in range(work.shape[1]):
        parent[item] = group[item] = item
    for gene in range(len(genes)):
        if genes[gene] < ports:
            parent[ports + first_terminal[gene]] = genes[gene]
    for a in range(terminals):
        for b in range(a):
            if scores[a, b] >= merging:
                join(parent, ports + a, ports + b)
    nodes = 0
    for item in range(ports + terminals):
        if item < ports or parent[item] == item:
            node_of[item], nodes = nodes, nodes + 1
        else:
            node_of[item] = node_of[root(parent, item)]
    conductance, links = np.zeros((nodes, nodes)), 0
    for a in range(terminals):
        for b in range(a):
            one, other = node_of[ports + a], node_of[ports + b]
            one, other = min(one, other), max(one, other)
            if scores[a, b] < merging and table[scores[a, b]] and one != other:
                links += conductance[one, other] == 0
                conductance[one, other] += table[scores[a, b]]

    room = len(genes) + links + ports + 2 * nodes
    kinds, origins = np.empty(room, np.int32), np.empty(room, np.int32)
    pins, values = np.zeros((room, paths.shape[1]), np.int32), np.ones((room, depth))
    parts = kinds, pins, values, origins
    count = 0
    for gene in range(len(genes)):
        if genes[gene] >= ports:
            kinds[count], origins[count] = genes[gene] - ports, gene
            for at in range(first_terminal[gene + 1] - first_terminal[gene]):
                pins[count, at] = node_of[ports + first_terminal[gene] + at]
                uses[pins[count, at]] += 1
            for at in range(first_value[gene + 1] - first_value[gene]):
                values[count, at] = sizes[first_value[gene] + at]
            # In these groups, 0 is ground and each node is one higher than its number.
            for at in range(first_terminal[gene + 1] - first_terminal[gene]):
                partner = paths[kinds[count], at]
                reached = pins[count, partner] + 1 if partner >= 0 else 0
                join(group, signed(pins[count, at] + 1), signed(reached))
            count += 1
    for a in range(nodes):
        for b in range(a + 1, nodes):
            # The bench's nodes keep their names, so 0 V joins them.
            merged = b < ports and root(parent, b) == a
            if merged or conductance[a, b]:
                count = _put(parts, count, resistor + merged, a, b, 1.0 if merged else 1 / conductance[a, b])
                uses[a], uses[b] = uses[a] + 2, uses[b] + 2
                join(group, a + 1, b + 1)
    for port in range(ports):
        join(group, port + 1, islands[port])
    for dangling in (True, False):
        for node in range(ports if dangling else 0, nodes if leaks else 0):
            if uses[node] == 1 if dangling else root(group, node + 1) != 0:
                count = _put(parts, count, resistor + 2, node, 0, 1.0)
                join(group, node + 1, 0)
    work[0, 0] = 0  # A row does not keep its array alive.
    return kinds[:count], pins[:count], values[:count], origins[:count], nodes


def spelt_design(genome: Sequence[str], dset: CircuitSet, leaks: bool = True) -> Design:
    """Just what a genome spells. With `leaks`, a node that would float gets one."""
    kit, arrays = dset.kit, (dset.conductance.table, dset.paths, dset.islands)
    kinds, pins, values, origins, nodes = _connect(*express(genome, dset), *arrays, kit.depth, leaks)
    for part, kind in enumerate(kinds.tolist() if dset.stepped else ()):
        make_legal(kit.components[kind], values[part])
    return Design(kinds, pins, values, nodes, None, origins)


def decode_design(genome: Sequence[str], dset: CircuitSet, leaks: bool = True) -> Design:
    """A genome's design. Whatever operators do to it, a fixed topology stays, and its matched sizes too."""
    if (fixed := dset.kit.topology) is None:
        return spelt_design(genome, dset, leaks)
    design = spelt_design(genome, dset, leaks=False)
    if not dset.kit.has_topology(design):
        return fixed._replace(labels=None)
    return design._replace(values=design.values.ravel()[fixed.families], families=fixed.families)


def with_families(design: Design, genome: Sequence[str], dset: CircuitSet) -> Design:
    """A decoded design with its matched sizes, each of which takes the value of the first.

    Crossover can join copies of a gene from parents that sized them differently.
    """
    if design.families is not None or design.origins is None:
        return design
    genes, known = extract(genome, dset), dict[Any, int]()
    families = np.arange(design.values.size, dtype=np.int32).reshape(design.values.shape)
    for part, origin in enumerate(design.origins.tolist()):
        for at, text in enumerate(genes[origin].parameters if origin >= 0 else ()):
            key = genes[origin].device, at, family_of(text, dset.alphabet)
            families[part, at] = known.setdefault(key, families[part, at])
    return design._replace(values=design.values.ravel()[families], families=families)


class _Unknowns(dict[str, int]):
    """The bench's unknowns, and on demand a design's own nodes."""

    def __init__(self, bench: Names, circuit: "DecodedCircuit", places: NDArray[np.int64]) -> None:
        super().__init__(bench.unknowns)
        self.circuit, self.places = circuit, places

    def get(self, name: Any, default: Any = None) -> Any:
        if name not in self:
            names = self.circuit.dset.kit.node_names(self.circuit.design)
            self.update(zip(names, self.places.tolist(), strict=True))
        return super().get(name, default)


class DecodedCircuit(Circuit):
    """A design on its bench. The netlist is written only when something asks for it."""

    def __init__(self, design: Design, dset: CircuitSet) -> None:
        self.design, self.dset, self.temps = design, dset, dset.netlist.temps

    @property
    def key(self) -> bytes:
        """Equal for equal circuits of one device set."""
        return self.design.key

    @property
    def part_count(self) -> int:
        """Devices and resistors."""
        return len(self.design.kinds)

    @cached_property
    def netlist(self) -> Netlist:
        kit = self.dset.kit
        return kit.under(kit.netlist, self.design).extended(kit.elements(self.design))

    def _chosen(self, simulator: Simulator) -> Simulator:
        return for_deck(simulator, self.dset.kit, self.design)

    def equations(
        self, temps: Floats, corner: Corner = NOMINAL, analysis: Analysis | None = None
    ) -> Equations:
        try:
            fixture = self.dset.fixture(temps, corner, analysis.levels if analysis else ())
            mounted = fixture.mount(self.design, compact=True)
        except Unsupported:  # Its parts may still be implemented, at these sizes.
            return super().equations(temps, corner, analysis)
        equations = mounted.equations
        equations.names = equations.names.with_unknowns(_Unknowns(equations.names, self, mounted.places))
        return equations


def decode(genome: Sequence[str], dset: CircuitSet) -> DecodedCircuit:
    """The circuit that a genome encodes, on the device set's bench.

    Parallel links add up to one resistor. A dangling terminal gets 1 GΩ to ground, and so does one
    node of any group that has no DC path to ground.
    """
    if not isinstance(dset, CircuitSet):
        raise TypeError("a circuit needs the device set that circuit.device_set(bench, devices) makes")
    return DecodedCircuit(decode_design(genome, dset), dset)
