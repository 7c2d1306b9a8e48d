"""A design, which is parts on a bench's ports, and the kit of components that gives it meaning."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..netlist.bench import Testbench
from ..netlist.groups import Groups
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from .components import LEAK, SHORT, Component, with_definitions
from .selection import as_it_is
from .wiring import dc_paths

Integers = NDArray[np.int32]
_MARGIN = 1e-6
"""A value that is this far outside its range was rounded, and counts as inside."""


class Labels(NamedTuple):
    """A user's own names."""

    parts: tuple[str, ...]
    nodes: tuple[str, ...]


class Design(NamedTuple):
    """Parts on numbered nodes, of which the bench's ports are the first. Rows are padded to one width."""

    kinds: Integers
    """[part]: its place among the kit's components."""
    pins: Integers
    """[part, terminal]"""
    values: NDArray[np.float64]
    """[part, size]"""
    nodes: int
    families: Integers | None = None
    """[part, size]: sizes with the same number are matched. If None, none is."""
    origins: Integers | None = None
    """[part]: the gene that it came from, or −1."""
    labels: Labels | None = None
    unscaled: bool = False
    """Whether it has a width between the tables' that is final, and so must not be scaled from one."""

    @property
    def key(self) -> bytes:
        """Equal for equal circuits of one kit."""
        return (
            b"|".join([self.kinds.tobytes(), self.pins.tobytes(), self.values.tobytes()])
            + b"!" * self.unscaled
        )


class Kit:
    """The components for a bench: the devices, `resistor`, `short` and `leak`, and any that `read` adopts."""

    def __init__(
        self, bench: Testbench, devices: Sequence[Component], resistor: Component, max_devices: int
    ) -> None:
        self.bench, self.ports, self.max_devices = bench, bench.ports, max_devices
        self.components = [*devices, resistor, SHORT, LEAK]
        self.devices = self.resistor = len(devices)
        self.short, self.leak = self.resistor + 1, self.resistor + 2
        self.width = max(len(each.terminals) for each in self.components)
        self.depth = max(len(each.sizes) for each in self.components)
        self.netlist = self.on(bench.netlist)
        self._fixed = {element.name.lower(): element.nodes for element in self.netlist.elements}
        self.taken = set(self._fixed)
        self._bench_nodes = set(self.netlist.nodes)
        self._sampled = any(size.sampled for each in devices for size in each.sizes)
        self.empty = self.pack([], [], [], len(self.ports))
        self._foreign: dict[str, int] = {}
        self.topology: Design | None = None
        """The one arrangement of parts, with the user's labels, if only sizes are to be chosen."""
        groups = dc_paths(self.netlist.flatten().instances)
        roots = [groups.root(node) for node in (GROUND, *self.ports)]
        self.islands = [roots.index(each) for each in roots[1:]]
        """By port: 0 if the bench gives it a DC path to ground, or else 1 + the first port it reaches."""
        self.paths = [self._paths(each, groups, self.netlist) for each in self.components]
        """By kind and terminal: the first terminal that it has a DC path to, or −1 for ground."""

    @staticmethod
    def _paths(component: Component, bench: Groups[str], netlist: Netlist) -> list[int]:
        groups = dc_paths(component.flattened(netlist).instances)
        groups.join([GROUND, *(node for node in component.tied.values() if bench.together(node, GROUND))])
        roots = [groups.root(node) for node in (GROUND, *(f"{pin}__" for pin in component.terminals))]
        return [roots.index(each) - 1 for each in roots[1:]]

    def floating(self, parts: Iterable[tuple[int, Sequence[int]]]) -> set[int]:
        """The nodes with no DC path to ground, of some parts that are each a kind with its nodes."""
        groups = Groups((island - 1, port) for port, island in enumerate(self.islands))
        seen = set(range(len(self.ports)))
        for kind, nodes in parts:
            seen.update(nodes)
            if not any(self.paths[kind]):  # As in most parts, every terminal reaches the first.
                groups.join(nodes)
                continue
            for node, partner in zip(nodes, self.paths[kind], strict=False):
                if (reached := nodes[partner] if partner >= 0 else -1) != node:
                    groups.join((reached, node))
        ground = groups.root(-1)
        return {node for node in seen if groups.root(node) != ground}

    def on(self, netlist: Netlist) -> Netlist:
        """A bench with the definitions of the components."""
        return with_definitions(netlist, [each.definition for each in self.components])

    def under(self, netlist: Netlist, design: Design) -> Netlist:
        """A bench that has the devices' definitions, with those of any parts that a design brought."""
        brought = [
            self.components[kind].definition for kind in set(design.kinds.tolist()) if kind > self.leak
        ]
        return with_definitions(netlist, brought) if brought else netlist

    def labels(self, design: Design) -> Labels | None:
        if design.labels is None and self.topology is not None and self.has_topology(design):
            return self.topology.labels
        return design.labels

    def has_topology(self, design: Design) -> bool:
        """Whether a design has the parts and connections of the fixed `topology`."""
        if (fixed := self.topology) is None:
            return False
        return np.array_equal(design.kinds, fixed.kinds) and np.array_equal(design.pins, fixed.pins)

    def lacks_tables(self, design: Design) -> bool:
        """Whether no table stands for one of a candidate's sizes. A user's own circuit gets its own."""
        if design.unscaled:
            return True
        if not self._sampled or design.labels is not None:
            return False
        return any(
            size.sampled and value not in size.choices
            for kind, values in zip(design.kinds.tolist(), design.values.tolist(), strict=True)
            for size, value in zip(self.components[kind].sizes, values, strict=False)
        )

    def reserve(self, netlist: Netlist) -> None:
        """Keep the names of a design apart from those of a further bench."""
        names = {element.name.lower() for element in netlist.elements}
        if labels := self.topology and self.topology.labels:
            own = {name.lower() for name in labels.parts} & names
            for name in sorted(own | {*labels.nodes[len(self.ports) :]} & {*netlist.nodes}):
                raise ValueError(f"it has the name {name!r}, and so has the design; rename one")
        self.taken |= names
        self._bench_nodes |= set(netlist.nodes)

    def node_names(self, design: Design) -> list[str]:
        if labels := self.labels(design):
            return list(labels.nodes)
        fresh = (name for n in itertools.count(1) if (name := f"n{n}") not in self._bench_nodes)
        return [*self.ports, *itertools.islice(fresh, design.nodes - len(self.ports))]

    def part_names(self, design: Design) -> list[str]:
        if labels := self.labels(design):
            return list(labels.parts)
        series: dict[str, Iterator[int]] = {}

        def named(prefix: str) -> str:
            counter = series.setdefault(prefix, itertools.count(1))
            return next(name for n in counter if (name := f"{prefix}{n}").lower() not in self.taken)

        kinds = design.kinds.tolist()
        return [named("Vshort" if kind == self.short else self.components[kind].letter) for kind in kinds]

    def elements(self, design: Design) -> list[Element]:
        nodes = self.node_names(design)
        rows = zip(self.part_names(design), *(each.tolist() for each in design[:3]), strict=True)
        return [
            self.components[kind].element(name, [nodes[pin] for pin in pins], values)
            for name, kind, pins, values in rows
        ]

    def pack(
        self,
        kinds: Sequence[int],
        pins: Sequence[Sequence[int]],
        values: Sequence[Sequence[float]],
        nodes: int,
    ) -> Design:
        width = max([self.width, *map(len, pins)])
        padded_pins = np.array([(*row, *[0] * (width - len(row))) for row in pins], np.int32)
        padded_values = np.array([(*row, *[1.0] * (self.depth - len(row))) for row in values], float)
        shaped = padded_pins.reshape(-1, width), padded_values.reshape(-1, self.depth)
        return Design(np.array(kinds, np.int32), *shaped, nodes)

    def own_parts(self, netlist: Netlist) -> list[Element]:
        """The elements of a netlist that are not the bench's."""
        return [part for part in netlist.elements if self._fixed.get(part.name.lower()) != part.nodes]

    def match(self, element: Element, anywhere: bool = False) -> tuple[int, list[str], list[float]] | None:
        """The kind, terminals and sizes of an element that is one of the components.

        Its sizes must lie in their ranges, unless they may lie `anywhere`.
        """
        for kind, component in enumerate(self.components[: self.leak + 1]):
            found = _as_component(element, component)
            if found and (anywhere or in_range(component, found[1])):
                return kind, *found
        return None

    def read(self, netlist: Netlist) -> Design:
        """The design in a netlist, under its own names. A part that is no device becomes a component."""
        nodes = {port: number for number, port in enumerate(self.ports)}
        parts, rows = self.own_parts(netlist), []
        for element in parts:
            found = self.match(element) or self.match(element, anywhere=True)
            if not found or any(node in self._bench_nodes and node not in nodes for node in found[1]):
                found = self._adopt(element, netlist)
            rows.append((found[0], [nodes.setdefault(node, len(nodes)) for node in found[1]], found[2]))
        kinds, pins, values = zip(*rows, strict=True) if rows else ((), (), ())
        labels = Labels(tuple(part.name for part in parts), tuple(nodes))
        return self.pack(kinds, pins, values, len(nodes))._replace(labels=labels)

    def _adopt(self, element: Element, netlist: Netlist) -> tuple[int, list[str], list[float]]:
        closed = self._bench_nodes - set(self.ports)
        tied = {str(at): node for at, node in enumerate(element.nodes) if node in closed}
        made = as_it_is(element, netlist, tied)
        key = repr((made.prototype, tied, made.definition and made.definition.to_spice()))
        if self._foreign.setdefault(key, len(self.components)) == len(self.components):
            self.components.append(made)
            self.paths.append(self._paths(made, dc_paths(self.netlist.flatten().instances), netlist))
        return self._foreign[key], [node for at, node in enumerate(element.nodes) if str(at) not in tied], []


def in_range(component: Component, values: Iterable[float]) -> bool:
    pairs = zip(component.sizes, values, strict=False)
    return all(value > 0 and abs(size.legal(value) / value - 1) <= _MARGIN for size, value in pairs)


def _as_component(element: Element, component: Component) -> tuple[list[str], list[float]] | None:
    model = component.prototype.model
    if element.kind != component.letter or (element.model or "").lower() != (model or "").lower():
        return None
    places = dict(zip(component.pins, element.nodes, strict=False))
    # The bare number on a semiconductor's line is its area.
    bare = {} if element.value is None else {"area" if element.model else "value": element.value}
    params = {**component.defaults, **element.params, **bare}
    fixed = component.defaults | component.settings(())
    values = [params.pop(size.name, math.nan) for size in component.sizes]
    for size in component.sizes:
        fixed.pop(size.name, None)
    fits = (
        not (element.opaque or element.waveform)
        and len(places) == len(component.pins)
        and set(element.nodes[len(places) :]) <= {GROUND}
        and all(places[pin] == node for pin, node in component.tied.items())
        and params.keys() == fixed.keys()
        and all(math.isclose(value, fixed[key]) for key, value in params.items())
        and all(value > 0 for value in values)
    )
    return ([places[pin] for pin in component.terminals], values) if fits else None
