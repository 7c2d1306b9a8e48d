"""A design that can be edited, and the random choices that edits make."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..devices.components import Component
from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..goals.roles import roles

_families = itertools.count(1 << 20)


def scatter(spread: float) -> float:
    """A random factor about 1."""
    return math.exp(random.gauss(0, spread))


def new_family() -> int:
    return next(_families) % (1 << 30)


class Placed:
    """One part of a draft. Sizes of one `families` number are matched, and `origin` is its gene or −1."""

    __slots__ = ("component", "families", "kind", "nodes", "origin", "values")

    def __init__(
        self,
        kind: int,
        component: Component,
        nodes: list[int],
        values: list[float],
        families: list[int],
        origin: int = -1,
    ) -> None:
        self.kind, self.component, self.nodes = kind, component, nodes
        self.values, self.families, self.origin = values, families, origin

    def copy(self) -> "Placed":
        return Placed(self.kind, self.component, self.nodes[:], self.values[:], self.families[:], self.origin)

    @property
    def admittance(self) -> float:
        """Of a passive with a size: what adds up in parallel."""
        return self.values[0] if self.component.passive == "C" else 1 / self.values[0]


class Draft:
    """What a move edits: `parts` on numbered nodes, of which the first `ports` are the bench's.

    `levels` are the nodes' typical voltages, as far as they are known, and `roles` describes the bench.
    """

    def __init__(self, sheet: Datasheet, design: Design, levels: Sequence[float] = ()) -> None:
        self.sheet, self.kit, self.roles = sheet, sheet.kit, roles(sheet)
        self.ports, self.nodes = len(self.kit.ports), design.nodes
        self.levels = dict(enumerate(levels or self.roles.levels))
        count, depth = design.values.shape
        families = (
            np.arange(count * depth).reshape(count, depth) if design.families is None else design.families
        )
        origins = [-1] * count if design.origins is None else design.origins.tolist()
        self.parts: list[Placed] = []
        for kind, pins, values, own, origin in zip(
            *(a.tolist() for a in (*design[:3], families)), origins, strict=True
        ):
            each = self.kit.components[kind]
            sizes = len(each.sizes)
            if kind not in (self.kit.short, self.kit.leak):
                self.parts.append(
                    Placed(kind, each, pins[: len(each.terminals)], values[:sizes], own[:sizes], origin)
                )

    def copy(self) -> "Draft":
        twin = Draft.__new__(Draft)
        vars(twin).update(vars(self), parts=[part.copy() for part in self.parts], levels=dict(self.levels))
        return twin

    # Choices

    def kinds(self, count: int = 1) -> list[int]:
        """The devices of which the limits allow so many more."""
        kit = self.kit
        used = [part.kind for part in self.parts if part.kind < kit.devices]
        if len(used) + count > kit.max_devices:
            return []
        limits = (each.limit for each in kit.components[: kit.devices])
        return [
            kind for kind, limit in enumerate(limits) if limit is None or used.count(kind) + count <= limit
        ]

    def passives(self, letters: str = "RCL") -> list[int]:
        return [
            kind
            for kind in (self.kit.resistor, *self.kinds())
            if (self.kit.components[kind].passive or " ") in letters
        ]

    def inner_nodes(self) -> list[int]:
        """Each as often as terminals are on it."""
        return [node for part in self.parts for node in part.nodes if node >= self.ports]

    def any_node(self) -> int:
        """A port, or the node of a terminal."""
        if not self.parts or random.random() < 0.4:
            return random.randrange(self.ports)
        return random.choice(random.choice(self.parts).nodes)

    def any_signal(self, ports: Sequence[int] = (), other_than: int = -1) -> int:
        """An inner node, or one of some ports: by default those that are not supplies."""
        inner = [node for node in self.inner_nodes() if node != other_than]
        if inner and random.random() < 0.5:
            return random.choice(inner)
        return random.choice(
            [port for port in ports or self.roles.signals if port != other_than] or inner or [self.any_node()]
        )

    def any_ohms(self) -> float:
        """Near a resistance that the circuit or the bench has, or anywhere in the range."""
        known = [part.values[0] for part in self.parts if part.kind == self.kit.resistor] or self.roles.ohms
        if known and random.random() < 0.5:
            return random.choice(known) * scatter(1.5)
        size = self.kit.components[self.kit.resistor].sizes[0]
        return size.low * (size.high / size.low) ** random.triangular(0, 1, 0.75)

    def level(self, node: int) -> float:
        low, high = self.roles.rails
        return self.levels.get(node, (self.levels[low] + self.levels[high]) / 2)

    # Edits

    def new_node(self, level: float | None = None) -> int:
        if level is not None:
            self.levels[self.nodes] = level
        self.nodes += 1
        return self.nodes - 1

    def add(self, kind: int, nodes: Iterable[int], values: Iterable[float] | None = None) -> Placed:
        """Add a part. Without `values`, it has those of a part of its kind, roughly, or random ones."""
        component = self.kit.components[kind]
        if values is None:
            peers = [part.values for part in self.parts if part.kind == kind]
            if peers and random.random() < 0.5:
                values = [value * scatter(1) for value in random.choice(peers)]
            else:
                values = [size.low * (size.high / size.low) ** random.random() for size in component.sizes]
        sized = [size.nearest(value) for size, value in zip(component.sizes, values, strict=False)]
        places = list(nodes)
        places += [self.any_node() for _ in component.terminals[len(places) :]]
        self.parts.append(Placed(kind, component, places, sized, [new_family() for _ in sized]))
        return self.parts[-1]

    def add_twin(self, part: Placed, nodes: Sequence[int], ratio: float | None = None) -> Placed:
        """Add a copy of a part that stays matched to it; with a `ratio`, one that differs in its width."""
        twin = part.copy()
        twin.nodes[: len(nodes)] = nodes
        for at, size in enumerate(part.component.sizes if ratio else ()):
            if not size.choices and size.name != "l":
                twin.values[at], twin.families[at] = (
                    size.nearest(part.values[at] * (ratio or 1)),
                    new_family(),
                )
        self.parts.append(twin)
        return twin

    def resistor(self, a: int, b: int, ohms: float | None = None) -> Placed:
        return self.add(self.kit.resistor, (a, b), [ohms or self.any_ohms()])

    def passive(
        self, kind: int, a: int, b: int, ohms: float | None = None, hertz: float | None = None
    ) -> Placed:
        """Add a resistor, or a capacitor or inductor with such a reactance at a frequency of the goals."""
        letter, ohms = self.kit.components[kind].passive, ohms or self.any_ohms()
        if letter == "R":
            return self.resistor(a, b, ohms)
        if hertz is None and (not self.roles.hertz or random.random() < 0.3):
            return self.add(kind, (a, b))
        omega = 2 * math.pi * (hertz or random.choice(self.roles.hertz))
        return self.add(kind, (a, b), [ohms / omega if letter == "L" else 1 / (ohms * omega)])

    def attachment(self) -> int:
        """A node for a terminal: an old one, or a new one behind a resistor or on a divider."""
        resistors = random.choices((0, 1, 2), (0.6, 0.25, 0.15))[0]
        if not resistors:
            return self.any_node()
        node, ohms = self.new_node(), self.any_ohms()
        for end in [self.any_node() for _ in range(resistors)]:
            self.resistor(end, node, ohms * scatter(1))
        return node

    def cut(self, node: int) -> int:
        """Move a port's terminals, or some of an inner node's, to a new node."""
        new, share = self.new_node(self.level(node)), 1.0 if node < self.ports else 0.5
        for part in self.parts:
            if node in part.nodes and random.random() < share:
                part.nodes = [new if old == node else old for old in part.nodes]
        return new

    def merge(self, a: int, b: int) -> bool:
        keep, lose = min(a, b), max(a, b)
        if lose < self.ports or a == b:
            return False
        for part in self.parts:
            part.nodes = [keep if node == lose else node for node in part.nodes]
        return True

    def resize(self, part: Placed, at: int, value: float) -> None:
        """Set a size, and all that are matched to it."""
        value, family = part.component.sizes[at].nearest(value), part.families[at]
        for other in self.parts:
            if other.kind == part.kind and other.families[at] == family:
                other.values[at] = value

    # The result

    def _combine(self, one: Placed, other: Placed, admittance: float) -> bool:
        """Let one passive do the work of two, if its range allows."""
        value = admittance if one.component.passive == "C" else 1 / admittance
        if one.component.sizes[0].nearest(value) != value:
            return False
        one.values[0], one.families[0] = value, new_family()
        self.parts.remove(other)
        return True

    def _simplify(self) -> bool:
        """Make one round of the edits that change nothing; say whether there were any."""
        touching: defaultdict[int, list[Placed]] = defaultdict(list)
        idle, seen = set(), dict[tuple[int, int, int], Placed]()
        for part in self.parts:
            nodes = set(part.nodes)
            for node in nodes:
                touching[node].append(part)
            if len(nodes) == 1 < len(part.nodes):
                idle.add(part)
            elif part.component.passive and part.values and len(nodes) == 2:
                twin = seen.setdefault((part.kind, min(nodes), max(nodes)), part)
                if twin is not part and self._combine(twin, part, twin.admittance + part.admittance):
                    return True
        for node, parts in touching.items():
            if len(parts) > 2 or node < self.ports:
                continue
            one, other = parts[0], parts[-1]
            if one is other:
                idle.add(one)
            in_series = not idle and one.kind == other.kind and one.component.passive and one.values
            if in_series and self._combine(one, other, 1 / (1 / one.admittance + 1 / other.admittance)):
                one.nodes = [sum(one.nodes) - node, sum(other.nodes) - node]
                return True
        if idle:
            self.parts = [part for part in self.parts if part not in idle]
        return bool(idle)

    def design(self, by_force: bool = False) -> Design | None:
        """The design without idle parts, or None if a node floats or a limit is passed.

        `by_force`, the parts on floating nodes are dropped, and a port may float.
        """
        while self.kit.topology is None and self._simplify():
            pass
        wired = self.roles.needs_paths and self.kit.topology is None
        if wired and (floating := self.kit.floating([(part.kind, part.nodes) for part in self.parts])):
            if not by_force:
                return None
            if len(kept := [part for part in self.parts if floating.isdisjoint(part.nodes)]) < len(
                self.parts
            ):
                self.parts = kept
                return self.design(by_force)
        kit = self.kit
        if len(self.kinds(0)) < kit.devices:
            return None
        number = {port: port for port in range(self.ports)}
        pins = [[number.setdefault(node, len(number)) for node in part.nodes] for part in self.parts]
        design = kit.pack(
            [part.kind for part in self.parts], pins, [part.values for part in self.parts], len(number)
        )
        families = [(*part.families, *[-1] * (kit.depth - len(part.families))) for part in self.parts]
        origins = np.array([part.origin for part in self.parts], np.int32)
        return design._replace(
            families=np.array(families, np.int32).reshape(design.values.shape), origins=origins
        )
