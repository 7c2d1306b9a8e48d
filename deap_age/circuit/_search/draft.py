"""A design that can be edited, and the random choices that edits make."""

import math
import random
from collections.abc import Sequence

import numpy as np

from .._coding.design import Design
from .._coding.parts import CircuitSet


class Draft:
    """A device is a list of its kind, its terminals' nodes and its values."""

    def __init__(
        self, design: Design, dset: CircuitSet, levels: Sequence[float], frugal: bool = False
    ) -> None:
        self.frugal = frugal
        """Whether edits should add as few resistors as they can."""
        self.levels = dict(enumerate(levels))
        """The nodes' typical voltages, as far as they are known."""
        self.dset, self.ports, self.nodes = dset, len(dset.ports), len(design.conductance)
        self.devices = design.devices(dset)
        a, b = design.conductance.nonzero()
        found = zip(a.tolist(), b.tolist(), design.conductance[a, b].tolist(), strict=True)
        self.links = {(a, b): value for a, b, value in found if a < b}

    def copy(self) -> "Draft":
        twin = Draft.__new__(Draft)
        vars(twin).update(
            vars(self),
            links=dict(self.links),
            levels=dict(self.levels),
            devices=[(k, p[:], v[:]) for k, p, v in self.devices],
        )
        return twin

    def design(self) -> Design:
        """The design, without devices that reach no port and nodes that have lost their last terminal."""
        self._drop_strays()
        number = {port: port for port in range(self.ports)}
        pins = [number.setdefault(node, len(number)) for _, nodes, _ in self.devices for node in nodes]
        conductance, grid = np.zeros((len(number), len(number))), self.dset.conductance
        for (a, b), value in self.links.items():
            if a in number and b in number:
                kept = value if value == math.inf else min(max(value, grid.low), grid.high)
                conductance[number[a], number[b]] = conductance[number[b], number[a]] = kept
        kinds = np.array([kind for kind, _, _ in self.devices], np.int32)
        values = np.array([value for _, _, own in self.devices for value in own], np.float64)
        return Design(kinds, np.array(pins, np.int32), values, conductance)

    def _drop_strays(self) -> None:
        reached, groups = set(range(self.ports)), [nodes for _, nodes, _ in self.devices]
        alive = reached.union(*groups)
        groups += [list(pair) for pair in self.links if alive.issuperset(pair)]
        while touching := [group for group in groups if not reached.isdisjoint(group)]:
            groups = [group for group in groups if reached.isdisjoint(group)]
            reached.update(*touching)
        self.devices = [device for device in self.devices if device[1][0] in reached]

    def rails(self) -> tuple[int, int]:
        """The ports with the lowest and the highest voltage."""
        ranked = sorted(range(self.ports), key=lambda port: self.dset.port_levels[port])
        return ranked[0], ranked[-1]

    def new_node(self) -> int:
        self.nodes += 1
        return self.nodes - 1

    def any_node(self) -> int:
        """A port, or the node of a terminal."""
        if not self.devices or random.random() < 0.4:
            return random.randrange(self.ports)
        return random.choice(random.choice(self.devices)[1])

    def any_conductance(self) -> float:
        if self.links and random.random() < 0.5:
            return min(random.choice(list(self.links.values())), self.dset.conductance.high) * scatter(1.5)
        grid = self.dset.conductance
        return grid.low * (grid.high / grid.low) ** random.triangular(0, 1, 0.25)

    def any_device(self) -> tuple[int, list[int], list[float]] | None:
        """A device of a kind that is not used up, with random values, on node 0."""
        kinds = [kind for kind, _, _ in self.devices]
        free = [
            k for k, device in enumerate(self.dset.devices) if kinds.count(k) < (device.limit or math.inf)
        ]
        if not free or len(kinds) >= self.dset.max_devices:
            return None
        kind = random.choice(free)
        device, peers = self.dset.devices[kind], [values for k, _, values in self.devices if k == kind]
        if peers and random.random() < 0.5:
            pairs = zip(device.parameters, random.choice(peers), strict=True)
            values = [min(max(value * scatter(1), p.low), p.high) for p, value in pairs]
        else:
            values = [p.low * (p.high / p.low) ** random.random() for p in device.parameters]
        return kind, [0] * len(device.terminals), values

    def link(self, a: int, b: int, conductance: float) -> None:
        if a != b:
            pair = min(a, b), max(a, b)
            self.links[pair] = self.links.get(pair, 0) + conductance

    def attachment(self) -> int:
        """A node for a terminal: an old one, or a new one behind a resistor or on a divider."""
        resistors = random.choices((0, 1, 2), (0.85, 0.1, 0.05) if self.frugal else (0.5, 0.3, 0.2))[0]
        if not resistors:
            return self.any_node()
        node, conductance = self.new_node(), self.any_conductance()
        for _ in range(resistors):
            self.link(self.any_node(), node, conductance * scatter(1))
        return node

    def merge(self, a: int, b: int) -> bool:
        keep, lose = min(a, b), max(a, b)
        if lose < self.ports or a == b:
            return False
        for _, nodes, _ in self.devices:
            nodes[:] = [keep if node == lose else node for node in nodes]
        for pair in [pair for pair in self.links if lose in pair]:
            self.link(keep, sum(pair) - lose, self.links.pop(pair))
        return True


def scatter(spread: float) -> float:
    """A random factor about 1."""
    return math.exp(random.gauss(0, spread))
