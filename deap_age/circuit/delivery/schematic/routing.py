"""Wires between placed parts, as shortest paths on the grid.

Each point has a layer for wires across and one for upright wires, and a change of layer is a bend.
Two nets share a point only by crossing there, straight on, each in its own layer.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from .annealing import ACROSS, BEND, CROSSING, UPRIGHT
from .shapes import Box

Step = tuple[complex, complex]
Pin = tuple[complex, complex]
"""Its point, and the direction of its lead."""
_FREE, _SOLID = -1, -2
_MARGIN = 4
_OUTSIDE = 1.0
"""What a step costs more beyond the parts, so that wires do not go around the whole drawing."""


class Net(NamedTuple):
    pins: list[Pin]
    threads: list[complex]
    """Points inside parts, through which its wires may run across."""


class _Grid:
    def __init__(self, solid: Collection[complex], nets: Sequence[Net], lanes: Collection[Pin]) -> None:
        box = Box.around([*solid, *(point for net in nets for point, _ in net.pins)])
        self.origin = box.corners[0] - _MARGIN * (1 + 1j)
        self.shape = (
            round(box.right - box.left) + 2 * _MARGIN + 1,
            round(box.top - box.bottom) + 2 * _MARGIN + 1,
        )
        self.fixed = np.full(2 * self.shape[0] * self.shape[1], _FREE)
        """Who owns each vertex, 2 * point + layer, before there are wires."""
        for net, (pins, threads) in enumerate(nets):
            for point, _ in pins:
                self.fixed[[self.vertex(point, ACROSS), self.vertex(point, UPRIGHT)]] = net
            for point in threads:
                self.fixed[[self.vertex(point, ACROSS), self.vertex(point, UPRIGHT)]] = net, _SOLID
        self.fixed[[self.vertex(point, layer) for point in solid for layer in (ACROSS, UPRIGHT)]] = _SOLID
        self.owner = self.fixed.copy()
        vertices = np.arange(len(self.fixed)).reshape(*self.shape, 2)
        links = [
            (vertices[:-1, :, ACROSS], vertices[1:, :, ACROSS]),
            (vertices[:, :-1, UPRIGHT], vertices[:, 1:, UPRIGHT]),
            (vertices[..., ACROSS], vertices[..., UPRIGHT]),
        ]
        a, b = (np.concatenate([link[end].ravel() for link in links]) for end in (0, 1))
        lengths = np.tile(np.where(a // 2 == b // 2, BEND, 1.0), 2)
        self.graph = csr_array((lengths, (np.r_[a, b].astype(np.int32), np.r_[b, a].astype(np.int32))))
        toll = np.full(vertices.shape, _OUTSIDE)
        toll[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = 0
        for point, direction in lanes:
            x, y = divmod(self.vertex(point, ACROSS) // 2, self.shape[1])
            toll[x, y :: round(direction.imag)] += CROSSING
        self.lengths = self.graph.data + toll.flat[self.graph.indices]

    def vertex(self, point: complex, layer: int) -> int:
        offset = point - self.origin
        return 2 * (round(offset.real) * self.shape[1] + round(offset.imag)) + layer

    def point(self, vertex: int) -> complex:
        return self.origin + complex(*divmod(vertex // 2, self.shape[1]))

    def route(self, net: int, pins: Sequence[Pin]) -> tuple[list[Step], float] | None:
        """Wire a net afresh. Returns its steps and their cost, or None if a pin is shut in."""
        self.owner = np.where(self.owner == net, self.fixed, self.owner)
        taken = (self.owner != _FREE) & (self.owner != net)
        toll = np.where(taken, np.inf, CROSSING * (taken & (self.owner >= 0)).reshape(-1, 2)[:, ::-1].ravel())
        self.graph.data = self.lengths + toll[self.graph.indices]
        first, *left = dict.fromkeys(
            self.vertex(point, ACROSS if way.real else UPRIGHT) for point, way in pins
        )
        tree, steps, cost = [first], [], 0.0
        while left:
            for limit in 16, 64, np.inf:  # Most pins are near, and a near search is quick.
                far, before, _ = dijkstra(self.graph, True, tree, True, limit=limit, min_only=True)
                if np.isfinite(far[left].min()):
                    break
            else:
                return None
            path = [left.pop(int(far[left].argmin()))]
            cost += far[path[0]]
            while before[path[-1]] >= 0:
                path.append(int(before[path[-1]]))
            tree += path[:-1]
            steps += [(self.point(a), self.point(b)) for a, b in itertools.pairwise(path) if a // 2 != b // 2]
        self.owner[tree] = net
        return steps, cost


def route(
    solid: Collection[complex], nets: Mapping[str, Net], lanes: Collection[Pin]
) -> tuple[dict[str, list[Step]], float] | None:
    """Each net's wires, as steps between neighbouring points, and their cost; None if they do not fit.

    No wire touches a `solid` point or another net's pin, and as few as may be touch the `lanes`, which run
    up or down from their points.
    """
    points = [point for pins, threads in nets.values() for point in (*{point for point, _ in pins}, *threads)]
    if len({*points} - {*solid}) < len(points):
        return None
    grid, pins = _Grid(solid, list(nets.values()), lanes), [net.pins for net in nets.values()]

    def extent(net: int) -> float:
        box = Box.around([point for point, _ in pins[net]])
        return box.right - box.left + box.top - box.bottom

    order = sorted(range(len(pins)), key=extent)
    for _ in range(4):
        wires, grid.owner = {}, grid.fixed
        for net in order * 2:  # The second time, each net knows of all the others.
            if (found := grid.route(net, pins[net])) is None:
                order.sort(key=net.__ne__)  # It may fit if it goes first.
                break
            wires[net] = found
        else:
            return {node: wires[net][0] for net, node in enumerate(nets)}, sum(
                cost for _, cost in wires.values()
            )
    return None
