"""Edits to a circuit's parts that need no simulation."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..coding.devices import CircuitSet
from ..netlist.groups import Groups
from ..netlist.names import GROUND
from ..netlist.parts import Element


def is_passive(part: Element) -> bool:
    """Whether it is a resistor, capacitor or inductor that its value describes in full."""
    return part.kind in "RCL" and (part.value or 0) > 0 and not (part.model or part.params or part.opaque)


def _admittance(part: Element) -> float:
    """The quantity that adds up in parallel."""
    return (part.value or 0) if part.kind == "C" else 1 / (part.value or math.inf)


def _with_admittance(part: Element, admittance: float, nodes: tuple[str, ...]) -> Element:
    return replace(part, nodes=nodes, value=admittance if part.kind == "C" else 1 / admittance)


class Reducer:
    """Makes equivalent circuits of fewer parts, whose values stay in the device set's ranges."""

    def __init__(self, dset: CircuitSet) -> None:
        self.bench_nodes = set(dset.bench.netlist.nodes)
        self.bench_names = {part.name.lower() for part in dset.bench.netlist.elements}
        self.ranges: dict[str, tuple[float, float]] = {}
        self.widest: dict[str, float] = {}
        for each in dset.kit.components[: dset.kit.short]:
            sizes = {size.name: (size.low, size.high) for size in each.sizes}
            if each.passive:
                self.ranges[each.passive] = sizes.get("value", (each.prototype.value or 0,) * 2)
            elif "w" in sizes:
                self.widest[str(each.prototype.model).lower()] = sizes["w"][1]

    def allows(self, part: Element) -> bool:
        least, most = self.ranges.get(part.kind, (0, math.inf))
        return least * (1 - 1e-9) <= (part.value or 0) <= most * (1 + 1e-9)

    def without_strays(self, parts: Iterable[Element]) -> list[Element]:
        """Drop parts with both ends on one node, loose ends, and whatever touches the bench at one node."""
        kept = [part for part in parts if len(set(part.nodes)) != 1]
        while True:
            groups, touching = Groups[str](), self._touching(kept)
            for part in kept:
                groups.join([f" {part.name}", *(node for node in part.nodes if node in touching)])
            reach: dict[str, set[str]] = defaultdict(set)
            for part in kept:
                reach[groups.root(f" {part.name}")].update(self.bench_nodes.intersection(part.nodes))
            live = [
                part
                for part in kept
                if reach[groups.root(f" {part.name}")] - {GROUND} or not part.nodes
                if not (is_passive(part) and any(len(touching.get(node, "..")) == 1 for node in part.nodes))
            ]
            if len(live) == len(kept):
                return kept
            kept = live

    def merged(self, parts: Iterable[Element]) -> list[Element]:
        """Merge like parts in parallel, and dissolve a node of like parts wherever that saves one."""
        kept = self._parallel(self.without_strays(parts))
        while True:
            trials = (self._dissolved(kept, node, star) for node, star in self._touching(kept).items())
            fewer = next((trial for trial in trials if len(trial) < len(kept)), None)
            if fewer is None:
                return kept
            kept = fewer

    def shorted(self, parts: Iterable[Element], wire: Element) -> list[Element] | None:
        """The parts with a wire in the place of one, or None if that would join two of the bench's nodes."""
        gone, stays = sorted(wire.nodes, key=self.bench_nodes.__contains__)
        if gone in self.bench_nodes:
            return None
        return [
            replace(part, nodes=tuple(stays if node == gone else node for node in part.nodes))
            for part in parts
            if part.name != wire.name
        ]

    def renumbered(self, parts: Iterable[Element]) -> list[Element]:
        """Devices first, with parts and inner nodes numbered from 1."""
        ordered = sorted(parts, key=lambda part: ("LCR".find(part.kind), part.kind))
        fresh = (name for n in itertools.count(1) if (name := f"n{n}") not in self.bench_nodes)
        nodes = dict(zip(self._touching(ordered), fresh, strict=False))
        result = []
        for kind, group in itertools.groupby(ordered, key=lambda part: part.kind):
            names = (
                name for n in itertools.count(1) if (name := f"{kind}{n}").lower() not in self.bench_names
            )
            for part, name in zip(group, names, strict=False):
                result.append(
                    replace(part, name=name, nodes=tuple(nodes.get(node, node) for node in part.nodes))
                )
        return result

    def _touching(self, parts: list[Element]) -> dict[str, list[Element]]:
        """The parts at each node that is not the bench's."""
        touching = defaultdict(list)
        for part in parts:
            for node in dict.fromkeys(part.nodes):
                if node not in self.bench_nodes:
                    touching[node].append(part)
        return dict(touching)

    def _parallel(self, parts: list[Element]) -> list[Element]:
        kept: list[Element] = []
        places: dict[object, int] = {}
        for part in parts:
            wiring = frozenset(part.nodes) if is_passive(part) else part.nodes
            at = places.setdefault((part.kind, part.model, wiring), len(kept))
            if at < len(kept) and (both := self._sum(kept[at], part)):
                kept[at] = both
            else:
                kept.append(part)
        return kept

    def _sum(self, one: Element, other: Element) -> Element | None:
        """One part that does the work of two in parallel, if the ranges allow it."""
        if is_passive(one) and is_passive(other):
            both = _with_admittance(one, _admittance(one) + _admittance(other), one.nodes)
            return both if self.allows(both) else None
        if one.kind == "M" and "w" in one.params and {**other.params, "w": one.params["w"]} == one.params:
            width = one.params["w"] + other.params.get("w", math.inf)
            if width <= self.widest.get(str(one.model).lower(), 0):
                return replace(one, params={**one.params, "w": width})
        return None

    def _dissolved(self, parts: list[Element], node: str, star: list[Element]) -> list[Element]:
        """The star-mesh transform, of which two parts in series are the smallest case."""
        if len(star) > 4 or not all(is_passive(part) and part.kind == star[0].kind for part in star):
            return parts
        total = sum(map(_admittance, star))
        names = {part.name for part in parts}
        spare = (name for n in itertools.count(1) if (name := f"{star[0].kind}_{n}") not in names)
        mesh = []
        for (one, other), name in zip(itertools.combinations(star, 2), spare, strict=False):
            ends = tuple(end for end in (*one.nodes, *other.nodes) if end != node)
            if ends[0] != ends[1]:
                link = _with_admittance(one, _admittance(one) * _admittance(other) / total, ends)
                mesh.append(replace(link, name=name))
        result = self._parallel([*(part for part in parts if part not in star), *mesh])
        return result if all(self.allows(part) for part in result if part.name not in names) else parts
