"""The kernel that places parts: simulated annealing on the grid, with every wire sketched in.

A grid point is one number, x * HEIGHT + y. Parts and wires leave marks on points. `field` [point, kind]
is what one more mark of a kind would cost there, so a move costs only the marks that it changes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import inlined, inner, kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

HEIGHT = 256
ACROSS, UPRIGHT, JOINT, BODY = range(4)
BEND, CROSSING = 2.5, 5.0
ASIDE = 4
"""The furthest that a wire goes beyond its pins."""
_SIDEWAYS = 0.8
"""The cost of leaving a pin at a right angle: less than a step, or parts would hang from stubs."""
_EXTENT = 0.8
"""The cost of a step of the drawing's width or height."""


def clashes(blocked: float) -> NDArray[np.float32]:
    """What two marks on one point cost, by their kinds. `blocked` is for a wire that runs through a part."""
    wires = [[0.4 * blocked, CROSSING, blocked, blocked], [CROSSING, 0.4 * blocked, blocked, blocked]]
    return np.array([*wires, [blocked, blocked, 30, 40], [blocked, blocked, 40, 40]], np.float32)


class Puzzle(NamedTuple):
    first_pose: Integers
    """[part + 1]: a part's poses are numbered from its entry up to the next."""
    pose_costs: Floats
    first_cell: Integers
    """[pose + 1], into `cells`: the footprint, as offsets from the part's place."""
    cells: Integers
    pins: Integers
    """[pose, pin]: the offset."""
    leads: Integers
    """[pose, pin]: `ACROSS` or `UPRIGHT`."""
    nets: Integers
    """[part, pin], or -1 where no wire is needed."""
    first_member: Integers
    """[net + 1], into `members` [member, part or pin]."""
    members: Integers
    relations: Integers
    """[relation, field]: those of a `Relation` but its weight."""
    weights: Floats
    pulls: Floats
    """[part, edge]."""
    bounds: Integers
    """The least and greatest x and y of a part's place: left, bottom, right, top."""


class Sketch(NamedTuple):
    """The present arrangement and the proposed one, which is the second index of what has two."""

    places: Integers
    """[2, part]."""
    poses: Integers
    marks: Integers
    """[2, net, mark]: 4 * point + kind."""
    counts: Integers
    """[2, net]."""
    lengths: Floats
    """[2, net]: the cost of its wires and bends."""
    clashes: NDArray[np.float32]
    field: NDArray[np.float32]
    dirty: Integers
    """[net]: 1 if the proposal moves one of its pins, and 2 once its new wires are marked."""
    pending: Integers
    """[4, pin]: for the pins that a net has yet to reach, the point, lead, nearest mark and its distance."""


@inlined
def _mark(sketch: Sketch, point: int, kind: int, sign: int) -> float:
    """Add a mark, or with sign -1 remove it, and return the change of cost."""
    field, at = sketch.field, np.uint64(point)
    before = field[at, kind]
    for other in range(4):
        field[at, other] += np.float32(sign) * sketch.clashes[kind, other]
    return before if sign > 0 else -field[at, kind]


@inlined
def _apart(a: int, b: int) -> int:
    return abs(a // HEIGHT - b // HEIGHT) + abs(a % HEIGHT - b % HEIGHT)


@inner
def _mark_parts(puzzle: Puzzle, sketch: Sketch, which: int, sign: int, every: bool) -> float:
    """Add or remove the parts that the proposal moves, as they are in one of the two arrangements."""
    places, poses, cost = sketch.places, sketch.poses, 0.0
    for part in range(places.shape[1]):
        if every or places[0, part] != places[1, part] or poses[0, part] != poses[1, part]:
            pose = poses[which, part]
            for cell in range(puzzle.first_cell[pose], puzzle.first_cell[pose + 1]):
                cost += _mark(sketch, places[which, part] + puzzle.cells[cell], BODY, sign)
            for net in puzzle.nets[part]:
                if net >= 0:
                    sketch.dirty[net] = max(sketch.dirty[net], 1)
    return cost


@inner
def _mark_net(sketch: Sketch, which: int, net: int, sign: int) -> float:
    cost = sign * sketch.lengths[which, net]
    for at in range(sketch.counts[which, net]):
        mark = sketch.marks[which, net, at]
        cost += _mark(sketch, mark >> 2, mark & 3, sign)
    return cost


@inner
def _wire(sketch: Sketch, net: int, start: int, lead: int, end: int, way: int, keep: bool) -> float:
    """The cost of a wire of up to three straight runs from a pin to a mark; if `keep`, it is added.

    Even `way`s set out across and odd ones upright. Ways 0 and 1 bend once, and the rest step aside.
    """
    kind, goal = way & 1, end >> 2
    dx, dy = goal // HEIGHT - start // HEIGHT, goal % HEIGHT - start % HEIGHT
    along, aside = (dy, dx) if kind else (dx, dy)
    first = along if way < 2 else max(min(along, 0) - 2, -ASIDE) if way < 4 else min(max(along, 0) + 2, ASIDE)
    cost, clash, point, heading = 0.0, 0.0, start, -1
    for run in range(3):
        steps = first if run == 0 else aside if run == 1 else along - first
        if steps:
            now = kind ^ (run & 1)
            cost += abs(steps) + (BEND * (now != heading) if heading >= 0 else _SIDEWAYS * (now != lead))
            stride, heading = (1 if now else HEIGHT) * (1 if steps > 0 else -1), now
            for step in range(abs(steps), 0, -1):
                point += stride
                if point != goal:
                    mark = now if step > 1 else JOINT
                    clash += sketch.field[np.uint64(point), mark]
                    if keep:
                        sketch.marks[1, net, sketch.counts[1, net]] = 4 * point + mark
                        sketch.counts[1, net] += 1
    if keep:
        sketch.lengths[1, net] += cost
    return cost + clash


@inner
def _sketch_net(puzzle: Puzzle, sketch: Sketch, net: int) -> None:
    """Grow the proposal's tree for a net, each time by a wire to the nearest pin."""
    pending, marks, first = sketch.pending, sketch.marks, puzzle.first_member[net]
    left = puzzle.first_member[net + 1] - first
    for at in range(left):
        part, pin = puzzle.members[first + at, 0], puzzle.members[first + at, 1]
        pose = sketch.poses[1, part]
        pending[0, at], pending[1, at] = (
            sketch.places[1, part] + puzzle.pins[pose, pin],
            puzzle.leads[pose, pin],
        )
        pending[3, at] = 1 << 20
    sketch.counts[1, net], sketch.lengths[1, net], nearest = 0, 0.0, 0
    while left:
        point, lead, end, distance = (
            pending[0, nearest],
            pending[1, nearest],
            pending[2, nearest],
            pending[3, nearest],
        )
        left -= 1
        for row in range(4):
            pending[row, nearest] = pending[row, left]
        known = sketch.counts[1, net]
        if distance:
            marks[1, net, known] = 4 * point + JOINT
            sketch.counts[1, net] += 1
        if distance and known:
            best, least = 0, math.inf
            for way in range(6):
                if way < 2 or least > distance + 3 * BEND + 4:
                    cost = _wire(sketch, net, point, lead, end, way, False)
                    if cost < least:
                        best, least = way, cost
            _wire(sketch, net, point, lead, end, best, True)
        nearest = 0
        for at in range(left):
            for new in range(known, sketch.counts[1, net]):
                distance = _apart(pending[0, at], marks[1, net, new] >> 2)
                if distance < pending[3, at]:
                    pending[2, at], pending[3, at] = marks[1, net, new], distance
            if pending[3, at] < pending[3, nearest]:
                nearest = at


@inlined
def _along(point: int, axis: int) -> int:
    return point % HEIGHT if axis else point // HEIGHT


@inner
def _conventions(puzzle: Puzzle, sketch: Sketch) -> float:
    """The proposal's cost apart from its marks."""
    places, cost = sketch.places[1], 0.0
    for axis in range(2):
        low, high, to_low, to_high = 1 << 20, 0, _EXTENT, _EXTENT
        for part in range(len(places)):
            at = _along(places[part], axis)
            low, high = min(low, at), max(high, at)
            to_low, to_high = to_low + puzzle.pulls[part, axis], to_high + puzzle.pulls[part, 2 + axis]
            cost += at * (puzzle.pulls[part, axis] - puzzle.pulls[part, 2 + axis])
        if low < puzzle.bounds[axis] or high > puzzle.bounds[2 + axis]:
            return math.inf
        cost += to_high * high - to_low * low
    for pose in sketch.poses[1]:
        cost += puzzle.pose_costs[pose]
    relations = puzzle.relations
    for at in range(len(relations)):
        axis, gap = relations[at, 0], relations[at, 4]
        middle = (_along(places[relations[at, 1]], axis) + _along(places[relations[at, 2]], axis)) / 2
        beyond = _along(places[relations[at, 3]], axis) - middle
        cost += puzzle.weights[at] * (max(gap - beyond, 0) if gap else abs(beyond) + (beyond != 0))
    return cost


@inner
def _propose(puzzle: Puzzle, sketch: Sketch, dice: int) -> None:
    """Change the proposal at random. `dice` is 62 random bits, which are used up a few at a time."""
    places, poses = sketch.places[1], sketch.poses[1]
    part, other = (dice & 4095) % len(places), (dice >> 12 & 4095) % len(places)
    move, axis, sign = dice >> 24 & 15, dice >> 28 & 1, (dice >> 28 & 2) - 1
    stride, far = sign * (1 if axis else HEIGHT), 1 + (dice >> 30 & 3) * (dice >> 32 & 1)
    here, there = _along(places[part], axis), _along(places[other], axis)
    if move < 7 and dice >> 33 & 1:
        first = puzzle.first_pose[part]
        poses[part] = first + (dice >> 34 & 255) % (puzzle.first_pose[part + 1] - first)
    pin = (dice >> 42 & 255) % puzzle.nets.shape[1]
    net = puzzle.nets[part, pin] if puzzle.nets[part, pin] >= 0 else puzzle.nets[part, 0]
    if move < 5 and net >= 0:  # Put one of its pins in line with another pin of that net.
        pin, first = pin if net == puzzle.nets[part, pin] else 0, puzzle.first_member[net]
        member = first + (dice >> 12 & 4095) % (puzzle.first_member[net + 1] - first)
        other = puzzle.members[member, 0]
        target = places[other] + puzzle.pins[poses[other], puzzle.members[member, 1]]
        places[part] = target - puzzle.pins[poses[part], pin] + stride * max((dice >> 50 & 7) - 1, 0)
    elif move < 8:
        places[part] += stride * (far - (move == 5)) + (dice >> 50 & 1) * (move == 7) * (
            HEIGHT if axis else 1
        )
    elif move < 10:
        places[part], places[other] = places[other], places[part]
    else:
        for each in range(len(places)):
            at = _along(places[each], axis)
            if move < 12:  # Open or close a gap across the whole drawing.
                places[each] += stride * far * (at >= here)
            elif move == 12:  # Shift a row or column.
                places[each] += stride * far * (at == here)
            elif move == 13:  # Exchange two.
                places[each] += abs(stride) * (there - here) * ((at == here) - (at == there))
            elif each != part and _apart(sketch.places[0, each], sketch.places[0, part]) <= 4 + 3 * (
                move & 1
            ):
                places[each] += stride * far
        if move > 13:  # The part goes with its neighbours.
            places[part] += stride * far


@kernel
def anneal(puzzle: Puzzle, sketch: Sketch, dice: Integers, allowances: Floats) -> tuple[float, float]:
    """Improve the arrangement in `sketch`, whose field is empty, and return its cost with and without wires.

    There is one move for each of the `dice`. It is kept if it adds less than its allowance to the cost.
    """
    total = conventions = 0.0
    for turn in range(len(dice)):
        fresh = turn == 0
        for part in range(sketch.places.shape[1]):
            sketch.places[1, part], sketch.poses[1, part] = sketch.places[0, part], sketch.poses[0, part]
        if not fresh:
            _propose(puzzle, sketch, dice[turn])
        proposed = _conventions(puzzle, sketch)
        change = proposed - conventions
        if not fresh and change > allowances[turn] + 25:  # Better wires hardly ever make up for that.
            continue
        if not fresh:
            change += _mark_parts(puzzle, sketch, 0, -1, fresh)
        for net in range(len(sketch.dirty)):
            if sketch.dirty[net]:
                change += _mark_net(sketch, 0, net, -1)
        change += _mark_parts(puzzle, sketch, 1, 1, fresh)
        for net in range(len(sketch.dirty)):
            if sketch.dirty[net] and (fresh or change <= allowances[turn]):
                _sketch_net(puzzle, sketch, net)
                change += _mark_net(sketch, 1, net, 1)
                sketch.dirty[net] = 2
        kept = fresh or change <= allowances[turn]
        if kept:
            total, conventions = total + change, proposed
            for part in range(sketch.places.shape[1]):
                sketch.places[0, part], sketch.poses[0, part] = sketch.places[1, part], sketch.poses[1, part]
        else:
            _mark_parts(puzzle, sketch, 1, -1, fresh)
            _mark_parts(puzzle, sketch, 0, 1, fresh)
        for net in range(len(sketch.dirty)):
            if sketch.dirty[net] and kept:
                sketch.counts[0, net], sketch.lengths[0, net] = sketch.counts[1, net], sketch.lengths[1, net]
                for at in range(sketch.counts[1, net]):
                    sketch.marks[0, net, at] = sketch.marks[1, net, at]
            elif sketch.dirty[net]:
                if sketch.dirty[net] == 2:
                    _mark_net(sketch, 1, net, -1)
                _mark_net(sketch, 0, net, 1)
            sketch.dirty[net] = 0
    return total, conventions
