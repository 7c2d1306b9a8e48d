"""All the wires of an arrangement: those of its nets, and the rails along its top and bottom."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .parts import Part
from .placement import Arrangement
from .routing import Net, Step, route
from .shapes import Flag, Pose

_LONGEST_DROP = 18
"""A pin further than this from its rail gets a symbol of its own."""


class Wiring(NamedTuple):
    parts: list[tuple[Part, Pose]]
    wires: dict[str, list[Step]]
    flags: list[Flag]
    cost: float


def wire(
    parts: Sequence[Part],
    arrangement: Arrangement,
    stretch: complex,
    rails: Mapping[str, complex],
    lines: Collection[str],
) -> Wiring | None:
    """Wire an arrangement, once it is stretched by x + iy. None if the parts are too close.

    A pin on one of the `lines` is wired to the top or bottom of the drawing, if its way there is clear.
    """
    places = [
        complex(round(at.real * stretch.real), round(at.imag * stretch.imag)) for at in arrangement.places
    ]
    placed = list(zip(parts, map(Pose.moved, arrangement.poses, places), strict=True))
    cells = [pose.footprint(part, rails) for part, pose in placed]
    solid = set().union(*cells)
    if len(solid) < sum(map(len, cells)):
        return None
    nets: dict[str, Net] = {}
    for part, pose in placed:
        for pin, node in enumerate(part.nodes):
            if node not in rails:
                nets.setdefault(node, Net([], [])).pins.append((pose.pins[pin], pose.outwards[pin]))
                nets[node].threads.extend(pose.thread if pin == 1 else ())
    flags = [flag for part, pose in placed for flag in pose.flags(part, rails)]
    busy = solid.union(*((*pose.pins, *pose.thread) for _, pose in placed))
    lanes = [flag[1:] for node in lines for flag in _drops(node, rails[node], flags, busy)]
    if (routed := route(solid, nets, lanes)) is None:
        return None
    wires, cost = routed
    busy.update(point for steps in wires.values() for step in steps for point in step)
    joined: dict[Flag, list[complex]] = {}
    feeds = []
    for node in lines:
        if len(drops := _drops(node, rails[node], flags, busy)) > 1:
            start, *_, end = sorted((way[-1] for way in drops.values()), key=lambda point: point.real)
            line = [start + step for step in range(round((end - start).real) + 1)]
            wires[node] = [step for way in (line, *drops.values()) for step in itertools.pairwise(way)]
            feeds.append(Flag(node, start, rails[node]))
            joined |= drops
    outer_first = sorted(flags, key=lambda flag: -flag.point.imag * flag.direction.imag)
    return Wiring(
        placed,
        wires,
        feeds + [flag for flag in outer_first if flag not in joined],
        cost + arrangement.cost * stretch.real,
    )


def _drops(node: str, direction: complex, flags: list[Flag], busy: set[complex]) -> dict[Flag, list[complex]]:
    """The clear, straight ways from a rail's pins to a line beyond everything else."""
    own = [flag for flag in flags if (flag.node, flag.direction) == (node, direction)]
    others = busy.difference(*(flag.footprint for flag in own))
    heights = [(point / direction).real + 1 for point in others] + [
        (flag.point / direction).real for flag in own
    ]
    ways = {
        flag: [
            flag.point + direction * step
            for step in range(round(max(heights) - (flag.point / direction).real) + 1)
        ]
        for flag in own
    }
    return {flag: way for flag, way in ways.items() if len(way) <= _LONGEST_DROP and busy.isdisjoint(way[2:])}


def runs(steps: list[Step]) -> Iterator[Step]:
    """Steps, joined into straight lines."""
    for way in 1, 1j:
        starts = dict.fromkeys(a if b - a == way else b for a, b in steps if b - a in (way, -way))
        for start in (point for point in starts if point - way not in starts):
            yield start, next(start + way * n for n in itertools.count() if start + way * n not in starts)
