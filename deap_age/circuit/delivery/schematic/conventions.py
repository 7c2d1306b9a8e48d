"""How a draughtsman would arrange a circuit, as costs. One unit of cost is one grid step of wire.

Current flows down the page and signals to the right. Pairs and mirrors stand side by side.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ...netlist.names import GROUND
from .parts import N_TYPE, TRANSISTORS, Part
from .shapes import Pose

X, Y = 0, 1
_POSITIVE, _NEGATIVE = r"[ad]?v(dd|cc|pos|bat|\+)\w?", r"[ad]?v(ss|ee|neg|-)\w?"
_SOURCES = ("voltage", "current")
_FORBIDDEN = math.inf


class Relation(NamedTuple):
    """Along `axis`, part `last` lies at least `gap` beyond the middle of two others; at gap 0, just there."""

    axis: int
    first: int
    second: int
    last: int
    gap: int
    weight: float


def find_rails(nodes: Sequence[str], supplies: Mapping[str, float]) -> dict[str, complex]:
    """The nodes that are not wired, but end in a symbol above (1j) or below (-1j).

    They are ground, nodes with a supply's name, and failing those the outermost of the `supplies`.
    """
    rails = {GROUND: -1j} if GROUND in nodes else {}
    for names, sign in (_POSITIVE, 1), (_NEGATIVE, -1):
        named = [node for node in nodes if re.fullmatch(names, node)]
        outermost = max(supplies, key=lambda node: sign * supplies[node], default=GROUND)
        if not named and outermost != GROUND and sign * supplies[outermost] > 0:
            named = [outermost]
        rails |= dict.fromkeys(named, sign * 1j)
    return rails


def _channel(part: Part) -> tuple[str, str] | None:
    """The ends of the path that direct current takes through a part."""
    if part.shape in (*TRANSISTORS, "resistor", "inductor", "diode", "current"):
        return part.nodes[0], part.nodes[-1]
    return None


class Conventions:
    """What each orientation of a part costs, how parts should lie to each other, and to the page's edges."""

    def __init__(
        self, parts: Sequence[Part], rails: Mapping[str, complex], volts: Mapping[str, float]
    ) -> None:
        self.parts, self.rails = parts, rails
        self.nodes = list(dict.fromkeys(node for part in parts for node in part.nodes))
        self.transistors = [at for at, part in enumerate(parts) if part.shape in TRANSISTORS]
        self.biased = bool(self.transistors) or len(rails.keys() & self.nodes) > 1
        self.measured = bool(volts) and all(node in volts or node == GROUND for node in self.nodes)
        self.levels = {GROUND: 0.0, **volts} if self.measured else self._guessed_levels()
        self.inputs, self.outputs = self._ends()
        self.depth = self._depths()
        self.pairs = list(self._pairs())
        self.facing = {at: bool(side) for pair in self.pairs for side, at in enumerate(pair)}
        """Whether each transistor of a pair is mirrored."""
        mirrors = Counter((parts[at].shape, parts[at].nodes[1:]) for at in self.transistors)
        self.threaded = {
            at
            for at, part in enumerate(parts)
            if mirrors[part.shape, part.nodes[1:]] > 2 and part.nodes[1] not in (part.nodes[0], *rails)
        }
        """The outputs of mirrors that have several, and so share one straight wire."""

    def _guessed_levels(self) -> dict[str, float]:
        """The voltages if every path for direct current were the same resistor."""
        index = {node: at for at, node in enumerate(self.nodes)}
        matrix, driven = 1e-6 * np.eye(len(index)), np.zeros(len(index))
        for ends in filter(None, map(_channel, self.parts)):
            for here, there in ends, ends[::-1]:
                matrix[index[here], index[here]] += 1
                matrix[index[here], index[there]] -= 1
        for node in self.rails.keys() & index:
            matrix[index[node], index[node]] += 1e6
            driven[index[node]] = 1e6 * self.rails[node].imag * (node != GROUND)
        return dict(zip(index, np.linalg.solve(matrix, driven).tolist(), strict=True))

    def _ends(self) -> tuple[list[str], list[str]]:
        """The nodes at which signals enter and leave."""
        signals = [node for node in self.nodes if node not in self.rails]
        ports = [part.nodes[0] for part in self.parts if part.shape == "port"]
        outputs = [node for node in signals if re.fullmatch(r"v?out(put)?_?\w?", node)]
        driven = {
            part.nodes[2 * (part.shape == "opamp")]
            for part in self.parts
            if part.shape in (*TRANSISTORS, "opamp")
        }
        outputs = outputs or [node for node in ports if node in driven][-1:] or ports[1:][-1:]
        grounded = [p.nodes for p in self.parts if p.shape in _SOURCES and self.rails.keys() & p.nodes]
        inputs = dict.fromkeys([*ports, *itertools.chain(*grounded)])
        return [node for node in inputs if node in signals and node not in outputs], outputs

    def _depths(self) -> dict[str, float]:
        """How far along the signal's path each node lies. Passive parts are slow, lest feedback count."""
        index = {node: at for at, node in enumerate(self.nodes)}
        lengths = np.full((len(index) + 1,) * 2, np.inf)
        for part in self.parts:
            if part.shape in TRANSISTORS:
                steps = [(1, 0, 1.0), (1, 2, 1.0), (2, 0, 1.0), (0, 2, 3.0)]
            elif part.shape == "opamp":
                steps = [(0, 2, 1.0), (1, 2, 1.0)]
            else:
                steps = [(a, b, 4.0) for a, b in itertools.permutations(range(len(part.nodes)), 2)]
            for a, b, length in steps:
                if not self.rails.keys() & {part.nodes[a], part.nodes[b]}:
                    edge = index[part.nodes[a]], index[part.nodes[b]]
                    lengths[edge] = min(lengths[edge], length)
        lengths[-1, [index[node] for node in self.inputs]] = 1
        found = dijkstra(lengths, indices=len(index))
        if not self.inputs and self.outputs:  # It makes its own signal, so count back from where that leaves.
            found = -dijkstra(lengths.T, indices=[index[node] for node in self.outputs], min_only=True)
        return dict(zip(index, np.nan_to_num(found, posinf=0, neginf=0).tolist(), strict=False))

    def _alike(self) -> Iterator[tuple[int, int]]:
        """Each two transistors of one kind, drawn the same way up."""
        for a, b in itertools.combinations(self.transistors, 2):
            if self.parts[a].shape == self.parts[b].shape and self._turn(a) == self._turn(b):
                yield a, b

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """Differential pairs, each as its left and right transistor."""
        diodes = {self.parts[at].nodes[0] for at in self.transistors if len({*self.parts[at].nodes[:2]}) == 1}
        taken: set[int] = set()
        for a, b in self._alike():
            one, other = self.parts[a].nodes, self.parts[b].nodes
            coupled = one[2] == other[2] and one[2] not in self.rails and one[2] not in self.outputs
            if coupled and len({*one, *other}) == 5 and not taken & {a, b}:
                taken |= {a, b}
                order = [
                    (nodes[0] not in diodes, nodes[0] in self.outputs, self.depth[nodes[1]])
                    for nodes in (one, other)
                ]
                yield (a, b) if order[0] <= order[1] else (b, a)

    def _drop(self, at: int) -> int:
        """1 if current flows from a part's first pin to its last, -1 if back, and 0 if hardly at all."""
        nodes = self.parts[at].nodes
        drop = self.levels[nodes[0]] - self.levels[nodes[-1]]
        return int(np.sign(drop)) if self.biased and _channel(self.parts[at]) and abs(drop) > 0.02 else 0

    def _turn(self, at: int) -> complex:
        """Where a transistor's collector or drain points. One that runs in reverse is drawn so."""
        usual = 1 if self.parts[at].shape in N_TYPE else -1
        return 1j * ((self._drop(at) if self.measured else 0) or usual)

    def pose_cost(self, at: int, pose: Pose) -> float:
        part = self.parts[at]
        if part.shape in TRANSISTORS:
            if pose.turn != self._turn(at) or pose.mirrored != self.facing.get(at, pose.mirrored):
                return _FORBIDDEN
            return 0 if not pose.mirrored or at in self.facing else 1 if part.nodes[0] == part.nodes[1] else 5
        if part.shape == "port":
            return 0 if pose.mirrored == self._on_the_right(part.nodes[0]) else _FORBIDDEN
        if part.shape in ("opamp", "block"):
            upside_down = pose.turn != 1j and len(part.nodes) > 3
            return pose.mirrored * (40 if part.shape == "opamp" else 1) + 5 * upside_down
        first, last = (self.rails.get(node, 0j).imag * (1 + (node == GROUND)) for node in part.nodes)
        cost = 0.7 * pose.mirrored
        if first != last:
            return cost + (12 if pose.turn.real else 0 if pose.turn.imag * (first - last) > 0 else _FORBIDDEN)
        drop = self._drop(at)
        if pose.turn.imag:
            return cost + ((2 if self.biased else 5) if not drop else 0 if drop == pose.turn.imag else 12)
        backwards = pose.turn.real * (self.depth[part.nodes[1]] - self.depth[part.nodes[0]]) > 0
        return 3 * abs(drop) + 3 * backwards

    def _on_the_right(self, node: str) -> bool:
        gates = [self.facing.get(at, False) for at in self.transistors if self.parts[at].nodes[1] == node]
        return node in self.outputs or (bool(gates) and all(gates))

    def pulls(self, at: int) -> list[float]:
        """The cost of each step between a part and the left, bottom, right and top of the drawing."""
        part = self.parts[at]
        ends = {part.nodes[0], part.nodes[-1]} if part.shape in TRANSISTORS else set(part.nodes)
        sides = {self.rails.get(node) for node in ends if part.shape not in ("opamp", "block")}
        signals = [node for node in part.nodes if node not in self.rails]
        left = right = 0.0
        if part.shape == "port" or (part.faint and len(signals) == 1 and sides != {None}):
            paired = any(self.parts[each].nodes[1] == signals[0] for each in self.facing)
            right = 2.0 * (signals[0] in self.outputs)
            left = 2.0 * (signals[0] in self.inputs and not paired and part.shape in ("port", *_SOURCES))
        elif not signals and part.shape in _SOURCES:
            left = 2.0
        weight = 1.0 if self.biased else 0.3
        return [left, weight * (-1j in sides), right, weight * (1j in sides)]

    def relations(self) -> Iterator[Relation]:
        yield from self._terminals()
        yield from self._side_by_side()
        yield from self._downwards()
        yield from self._rightwards()

    def _terminals(self) -> Iterator[Relation]:
        """A terminal stands clear of the parts on its node, and level with a pair's gate."""
        for port, at in itertools.permutations(range(len(self.parts)), 2):
            if (
                self.parts[port].shape == "port"
                and (node := self.parts[port].nodes[0]) in self.parts[at].nodes
            ):
                left, right = (at, port) if self._on_the_right(node) else (port, at)
                gate = at in self.transistors and self.parts[at].nodes[1] == node
                yield Relation(X, left, left, right, 1 + gate, 3)
                if gate and at in self.facing:
                    yield Relation(Y, at, at, port, 0, 2)

    def _side_by_side(self) -> Iterator[Relation]:
        for left, right in self.pairs:
            yield Relation(Y, left, left, right, 0, 8)
            yield Relation(X, left, left, right, 4, 5)
            common = self.parts[left].nodes[2]
            tails = [at for at, part in enumerate(self.parts) if common in (_channel(part) or ())]
            if len(tails) == 3:
                yield Relation(X, left, right, sum(tails) - left - right, 0, 3)
        for a, b in self._alike():
            one, other = self.parts[a].nodes, self.parts[b].nodes
            stacked = one[0] == other[2] or one[2] == other[0]
            if (one[1] == other[1] and one[1] not in self.rails and not stacked) or one[::2] == other[::2]:
                yield Relation(Y, a, a, b, 0, 4 if one[2] == other[2] else 2)

    def _downwards(self) -> Iterator[Relation]:
        above, below = defaultdict(list), defaultdict(list)
        for at, part in enumerate(self.parts):
            if drop := int(self._turn(at).imag) if at in self.transistors else self._drop(at):
                top, bottom = (part.nodes[0], part.nodes[-1])[::drop]
                above[bottom].append(at)
                below[top].append(at)
        for node in self.nodes:
            stack = [[at for at in side[node] if at in self.transistors] for side in (above, below)]
            if node not in self.rails and len(stack[0]) == len(stack[1]) == 1:
                yield Relation(X, stack[0][0], stack[0][0], stack[1][0], 0, 1.5)
            for upper, lower in itertools.product(above[node], below[node]) if node not in self.rails else ():
                active = (upper in self.transistors) + (lower in self.transistors)
                if upper != lower:
                    yield Relation(Y, lower, lower, upper, 4 if active == 2 else 2, 0.5 + 0.75 * active)

    def _rightwards(self) -> Iterator[Relation]:
        stages = {at: (self.parts[at].nodes[1:2], self.parts[at].nodes[::2]) for at in self.transistors}
        stages |= {at: (p.nodes[:2], p.nodes[2:3]) for at, p in enumerate(self.parts) if p.shape == "opamp"}
        depth = {at: min(self.depth[node] for node in inputs) for at, (inputs, _) in stages.items()}
        for a, b in itertools.permutations(stages, 2):
            shared = {*stages[a][1]} & {*stages[b][0]} - {*stages[b][1]} - self.rails.keys()
            if shared and (depth[a] < depth[b] or {*stages[a][0]} & shared):
                yield Relation(X, a, a, b, 4, 1.5)
        if not self.transistors:  # A ladder, or a chain of op-amps, reads in the order of its nodes.
            middles = {
                at: float(np.mean(depths))
                for at, part in enumerate(self.parts)
                if (depths := [self.depth[node] for node in part.nodes if node not in self.rails])
            }
            for a, b in itertools.permutations(middles, 2):
                if (
                    middles[a] < middles[b]
                    and {*self.parts[a].nodes} & {*self.parts[b].nodes} - self.rails.keys()
                ):
                    yield Relation(X, a, a, b, 1, 0.6)
