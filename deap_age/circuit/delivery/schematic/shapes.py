"""The geometry of symbols. A point is x + iy with y upwards, and wires run on whole numbers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike, NDArray

from ...netlist.names import GROUND
from .parts import N_TYPE, TRANSISTORS, Part

PITCH = 18.0
"""The grid's, in printer's points."""
FONT, FONT_SIZE, LINE_HEIGHT = "DejaVu Sans", 7.0, 0.47
Path = NDArray[np.complex128]


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: ArrayLike) -> "Box":
        x, y = np.real(points), np.imag(points)
        return cls(float(x.min()), float(y.min()), float(x.max()), float(y.max()))

    @property
    def corners(self) -> list[complex]:
        return [complex(self.left, self.bottom), complex(self.right, self.top)]

    def points(self, margin: float) -> set[complex]:
        """The grid points in it, or within a margin of it."""
        columns = range(math.ceil(self.left - margin), math.floor(self.right + margin) + 1)
        rows = range(math.ceil(self.bottom - margin), math.floor(self.top + margin) + 1)
        return {complex(x, y) for x in columns for y in rows}


@lru_cache(maxsize=4096)
def _width(line: str) -> float:
    font = FontProperties(family=FONT, size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(line, font, False)[0] / PITCH


class Label(NamedTuple):
    """Text that lies to one `side` of its anchor: 1 is to the right, 1j above, 1 + 1j both, 0 around it."""

    text: str
    anchor: complex
    side: complex

    @property
    def box(self) -> Box:
        lines = self.text.split("\n")
        half = complex(max(map(_width, lines)), LINE_HEIGHT * len(lines)) / 2
        centre = self.anchor + complex(self.side.real * half.real, self.side.imag * half.imag)
        return Box(
            centre.real - half.real, centre.imag - half.imag, centre.real + half.real, centre.imag + half.imag
        )


class Flag(NamedTuple):
    """A ground's or supply's symbol, which stands for a wire to all others of that node."""

    node: str
    point: complex
    direction: complex

    @property
    def footprint(self) -> set[complex]:
        beside = (0,) if self.node == GROUND else (-1, 0, 1)
        return {self.point, *(self.point + self.direction + step for step in beside)}


class Pose(NamedTuple):
    """A symbol in one orientation. `turn` is where its top points, and a `mirrored` one faces right."""

    pins: tuple[complex, ...]
    outwards: tuple[complex, ...]
    """The direction in which each pin's lead points."""
    strokes: tuple[Path, ...]
    solids: tuple[Path, ...]
    labels: tuple[Label, ...]
    """The part's own comes first."""
    body: Box
    turn: complex = 1j
    mirrored: bool = False
    thread: tuple[complex, ...] = ()
    """Where the wire of its gate or base may run on through it, as along a mirror with several outputs."""

    def moved(self, by: complex) -> "Pose":
        return self._replace(
            pins=tuple(pin + by for pin in self.pins),
            thread=tuple(point + by for point in self.thread),
            strokes=tuple(path + by for path in self.strokes),
            solids=tuple(path + by for path in self.solids),
            labels=tuple(label._replace(anchor=label.anchor + by) for label in self.labels),
            body=Box.around(np.add(self.body.corners, by)),
        )

    def flags(self, part: Part, rails: Mapping[str, complex]) -> Iterator[Flag]:
        """The symbol on each pin whose node is a rail. It points the rail's way, unless the body is there."""
        for node, pin, outwards in zip(part.nodes, self.pins, self.outwards, strict=True):
            if node in rails:
                yield Flag(node, pin, outwards if outwards == -rails[node] else rails[node])

    def footprint(self, part: Part, rails: Mapping[str, complex]) -> set[complex]:
        """The grid points on which no wire and no other part may lie."""
        leads = {pin - outwards for pin, outwards in zip(self.pins, self.outwards, strict=True)}
        cells = (leads | self.body.points(0.55) | self.labels[0].box.points(0.45)) - {
            *self.pins,
            *self.thread,
        }
        return cells.union(*(flag.footprint for flag in self.flags(part, rails)))


def _paths(paths: Iterable[ArrayLike]) -> tuple[Path, ...]:
    return tuple(np.asarray(path, complex) for path in paths)


def _arrow(tail: complex, tip: complex) -> list[complex]:
    along = 0.42 * (tip - tail) / abs(tip - tail)
    return [tip, tip - along * (1 + 0.36j), tip - along * (1 - 0.36j)]


def _both(path: list[complex]) -> list[list[complex]]:
    return [path, [point.conjugate() for point in path]]


CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 41))
_COIL = [0.25j * (centre + np.exp(-1j * np.linspace(0, np.pi, 13))) for centre in (3, 1, -1, -3)]
_ZIGZAG = [0.25 * (-1) ** n + (0.75 - 0.3 * n) * 1j for n in range(6)]
_SOURCE = [*_both([2j, 0.62j]), 0.62 * CIRCLE]
_PLUS, _MINUS = np.array([[-0.15, 0.15], [-0.15j, 0.15j]]), np.array([[-0.15, 0.15]])
# Strokes and solids, with the first pin at 2j and the last at -2j; a base or gate is at -2.
_TWO_PINS: dict[str, tuple[list, list]] = {
    "resistor": ([[2j, 0.9j, *_ZIGZAG, -0.9j, -2j]], []),
    "capacitor": (_both([2j, 0.14j, -0.48 + 0.14j, 0.48 + 0.14j]), []),
    "inductor": ([[2j, *np.concatenate(_COIL), -2j]], []),
    "diode": ([[2j, -2j], [-0.4 - 0.35j, 0.4 - 0.35j]], [[-0.35j, -0.4 + 0.35j, 0.4 + 0.35j]]),
    "voltage": ([*_SOURCE, *np.add(_PLUS, 0.27j), *np.add(_MINUS, -0.3j)], []),
    "current": ([*_SOURCE, [0.42j, 0]], [_arrow(0, -0.45j)]),
}  # fmt: skip
_JUNCTIONS = [*_both([2j, 0.8j, -0.85 + 0.25j]), [-0.85 + 0.62j, -0.85 - 0.62j], [-2, -0.85]]
_CHANNEL = [*_both([2j, 0.45j, -0.8 + 0.45j]), [-0.8 + 0.7j, -0.8 - 0.7j]]
# Strokes, and an n-type device's arrow from tail to tip.
_TRANSISTORS = (
    (_JUNCTIONS, (-0.66 - 0.373j, -0.03 - 0.78j)),
    ([*_CHANNEL, [-1.03 + 0.48j, -1.03 - 0.48j], [-2, -1.03]], (-0.72 - 0.45j, -0.04 - 0.45j)),
    ([*_CHANNEL, [-2, -0.8]], (-1.45 + 0j, -0.83 + 0j)),
)  # fmt: skip


def _upright(part: Part) -> Pose:
    """The symbol as it is defined, without the part's label."""
    marks: list[Label] = []
    solids: list = []
    if part.shape in _TWO_PINS:
        strokes, solids = _TWO_PINS[part.shape]
        reach = float(np.concatenate(strokes).real.max())
        length = 0.3 if part.shape == "capacitor" else 1
        pins, outwards, body = [2j, -2j], [1j, -1j], Box(-reach, -length, reach, length)
    elif part.shape in TRANSISTORS:
        strokes, arrow = _TRANSISTORS[TRANSISTORS.index(part.shape) % 3]
        solids = [_arrow(*(arrow if part.shape in N_TYPE else arrow[::-1]))]
        pins, outwards, body = [2j, -2, -2j], [1j, -1, -1j], Box(-1.05, -1, 0, 1)
    elif part.shape == "opamp":
        strokes = [[1.5, -1.3 + 1.6j, -1.3 - 1.6j, 1.5, 3], *_both([-2 + 1j, -1.3 + 1j])]
        strokes += [*np.add(_PLUS, -0.95 + 0.8j), *np.add(_MINUS, -0.95 - 0.8j)]
        strokes += [[2j, 0.857j], [-2j, -0.857j]][: len(part.nodes) - 3]
        pins, outwards, body = (
            [-2 + 1j, -2 - 1j, 3, 2j, -2j],
            [-1, -1, 1, 1j, -1j],
            Box(-1.3, -1.65, 1.7, 1.65),
        )
    elif part.shape == "port":
        strokes, pins, outwards, body = [[0, -0.66], 0.14 * CIRCLE - 0.8], [0], [1], Box(-1, 0, -0.7, 0)
    else:
        rows = (len(part.nodes) + 1) // 2
        half = math.ceil(max(map(_width, part.pins)) + 0.6) - 0.4
        outwards = [1 if at < len(part.nodes) - rows else -1 for at in range(len(part.nodes))]
        pins = [
            side * (half + 1.4) + 1j * (rows - 1 - 2 * outwards[:at].count(side))
            for at, side in enumerate(outwards)
        ]
        body = Box(-half, 0.4 - rows, half, rows - 0.4)
        corner = complex(half, body.top)
        strokes = [[corner, -corner.conjugate(), -corner, corner.conjugate(), corner]]
        for name, pin, side in zip(part.pins, pins, outwards, strict=True):
            strokes.append([pin, pin - 1.4 * side])
            marks.append(Label(name, pin - 1.55 * side, -side))
        pins, body = np.round(pins).tolist(), Box.around([-corner - 0.1, corner + 0.1])
    count = len(part.nodes)
    ends = tuple(map(complex, pins[:count])), tuple(map(complex, outwards[:count]))
    return Pose(*ends, _paths(strokes), _paths(solids), tuple(marks), body)


def _turned(pose: Pose, turn: complex, mirrored: bool) -> Pose:
    def move(points: ArrayLike) -> Path:
        given = np.asarray(points, complex)
        if turn.real:
            return given * -1j * turn
        return given.real * (-1 if mirrored else 1) + given.imag * turn

    return Pose(
        tuple(move(pose.pins).tolist()),
        tuple(move(pose.outwards).tolist()),
        tuple(map(move, pose.strokes)),
        tuple(map(move, pose.solids)),
        tuple(Label(text, *move([anchor, side]).tolist()) for text, anchor, side in pose.labels),
        Box.around(move(pose.body.corners)),
        turn,
        mirrored,
    )


def poses(part: Part, threaded: bool = False) -> Iterator[Pose]:
    """Each way in which a part may be drawn."""
    upright = _upright(part)
    ways = [(turn, mirrored) for turn in (1j, -1j) for mirrored in (False, True)]
    ways = ways[:2] if part.shape in ("port", "block") else ways
    for turn, mirrored in ways + [(-1 + 0j, False), (1 + 0j, False)] * (part.shape in _TWO_PINS):
        pose, side = _turned(upright, turn, mirrored), -1 if mirrored else 1
        if turn.real or part.shape == "block":
            label = Label(part.label, 1j * max(pose.body.top + 0.12, 0.47), 1j)
        elif part.shape == "port":
            label = Label(part.label, -1.08 * side, -side)
        elif part.shape == "opamp":
            label = Label(part.label, 0.75 * side + 0.7j, side + 1j)
        elif threaded:
            pose = pose._replace(thread=(-side, 0))
            label = Label(part.label, 0.2 * side - 0.5 * turn, side - turn)
        else:
            label = Label(part.label, side * (upright.body.right + 0.2), side)
        yield pose._replace(labels=(label, *pose.labels))
