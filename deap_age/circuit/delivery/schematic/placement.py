"""Where a schematic's parts go."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .annealing import ACROSS, ASIDE, HEIGHT, UPRIGHT, Integers, Puzzle, Sketch, anneal, clashes
from .conventions import Conventions
from .shapes import Pose, poses

_MOVES, _MOST_AT_ONCE = 500_000, 250_000
_HOT, _WARM, _COLD = 20.0, 5.0, 0.7
_SOFT, _HARD = 8.0, 22.0
"""What a wire through a part costs: little while parts must pass each other, and then as much as a detour."""


class Arrangement(NamedTuple):
    poses: list[Pose]
    places: list[complex]
    cost: float
    """Apart from its wires."""


class _Outcome(NamedTuple):
    total: float
    without_wires: float
    state: tuple[Integers, Integers]
    """The places and poses."""


def arrangements(conventions: Conventions) -> Iterator[Arrangement]:
    """The few best that were found. The same circuit always gets the same."""
    choices = [
        [
            (pose, cost)
            for pose in poses(part, at in conventions.threaded)
            if math.isfinite(cost := conventions.pose_cost(at, pose))
        ]
        for at, part in enumerate(conventions.parts)
    ]
    puzzle, generator = _puzzle(conventions, choices), np.random.default_rng(0)

    def annealed(
        start: tuple[Integers, Integers], blocked: float, temperature: float, moves: int
    ) -> _Outcome:
        sketch = _sketch(puzzle, *start, blocked)
        allowances = np.geomspace(temperature, _COLD, moves) * generator.exponential(size=moves)
        allowances[-moves // 20 :] = 0
        costs = anneal(puzzle, sketch, generator.integers(1 << 62, size=moves), allowances)
        return _Outcome(*costs, (sketch.places[0], sketch.poses[0]))

    # Fresh starts find the broad arrangement, and reheating the best of them its details.
    moves = min(_MOST_AT_ONCE, 300 * len(choices) ** 2)
    rough = [
        annealed(_scattered(puzzle, generator), _SOFT, _HOT, moves) for _ in range(min(_MOVES // moves, 8))
    ]
    best, second = sorted(rough, key=lambda outcome: outcome.total)[:2]
    flat = [pose for own in choices for pose, _ in own]
    for outcome in best, second, best:
        _, cost, (places, chosen) = annealed(outcome.state, _HARD, _WARM, min(moves, _MOST_AT_ONCE // 5))
        yield Arrangement([flat[pose] for pose in chosen], list(_apart(places.tolist())), cost)


def _apart(points: list[int]) -> Iterator[complex]:
    """No spreading of the drawing would part two that share a place."""
    taken: set[int] = set()
    for point in points:
        while point in taken:
            point += HEIGHT
        taken.add(point)
        yield complex(*divmod(point, HEIGHT))


def _offsets(points: Iterable[complex]) -> list[int]:
    return [round(point.real) * HEIGHT + round(point.imag) for point in points]


def _firsts(groups: Iterable[list]) -> Integers:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def _puzzle(conventions: Conventions, choices: list[list[tuple[Pose, float]]]) -> Puzzle:
    parts, rails = conventions.parts, conventions.rails
    flat = [(part, pose, cost) for part, own in zip(parts, choices, strict=True) for pose, cost in own]
    cells = [list(pose.footprint(part, rails)) for part, pose, _ in flat]
    nets = np.full((len(parts), max(len(part.nodes) for part in parts)), -1, np.int64)
    members: dict[str, list[tuple[int, int]]] = {node: [] for node in conventions.nodes if node not in rails}
    index = {node: net for net, node in enumerate(members)}
    for at, part in enumerate(parts):
        for pin, node in enumerate(part.nodes):
            if node in members:
                members[node].append((at, pin))
                nets[at, pin] = index[node]
    pins, leads = np.zeros((2, len(flat), nets.shape[1]), np.int64)
    for at, (part, pose, _) in enumerate(flat):
        pins[at, : len(part.nodes)] = _offsets(pose.pins)
        leads[at, : len(part.nodes)] = [ACROSS if way.real else UPRIGHT for way in pose.outwards]
    relations = list(conventions.relations())
    margin = math.ceil(max(abs(cell) for own in cells for cell in own)) + 2 + ASIDE
    bounds = margin, margin, margin + 40 + 8 * len(parts), HEIGHT - margin
    return Puzzle(
        _firsts(choices),
        np.array([cost for *_, cost in flat], float),
        _firsts(cells),
        np.array(_offsets(cell for own in cells for cell in own), np.int64),
        pins,
        leads,
        nets,
        _firsts(members.values()),
        np.array([member for own in members.values() for member in own], np.int64).reshape(-1, 2),
        np.array([relation[:-1] for relation in relations], np.int64).reshape(-1, 5),
        np.array([relation.weight for relation in relations], float),
        np.array([conventions.pulls(at) for at in range(len(parts))], float),
        np.array(bounds, np.int64),
    )


def _scattered(puzzle: Puzzle, generator: np.random.Generator) -> tuple[Integers, Integers]:
    """Places and poses to start from."""
    left, bottom, right, top = puzzle.bounds.tolist()
    reach = min(round(3 * len(puzzle.nets) ** 0.5), (top - bottom) // 2)
    x, y = generator.integers(-reach, reach, (2, len(puzzle.nets)))
    return ((left + right) // 2 + x) * HEIGHT + (bottom + top) // 2 + y, puzzle.first_pose[:-1]


def _sketch(puzzle: Puzzle, places: Integers, poses: Integers, blocked: float) -> Sketch:
    nets, width = len(puzzle.first_member) - 1, puzzle.bounds[0] + puzzle.bounds[2]
    most = int(np.diff(puzzle.first_member).max(initial=1))
    return Sketch(
        np.tile(places, (2, 1)),
        np.tile(poses, (2, 1)),
        np.empty((2, nets, most * (width + HEIGHT + 2 * ASIDE)), np.int64),
        np.zeros((2, nets), np.int64),
        np.zeros((2, nets)),
        clashes(blocked),
        np.zeros((width * HEIGHT, 4), np.float32),
        np.zeros(nets, np.int64),
        np.zeros((4, most), np.int64),
    )
