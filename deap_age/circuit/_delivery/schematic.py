"""A circuit's schematic, drawn with matplotlib."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from .._circuit import Circuit
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from ..netlist.numbers import write_number
from ..netlist.parts import Element
from .placement import place

_LETTER = 0.095
"""The width of a label's letter, where lines are 1 apart and a symbol is 0.6 high."""
_INCHES = 0.62
_UNITS = {"R": "Ω", "C": "F", "L": "H", "V": "V", "I": "A"}
_TURN = np.linspace(0, 2 * np.pi, 41)
_LEADS = [[(0, 0.3), (0, 0.2)], [(0, -0.2), (0, -0.3)]]
_CIRCLE = [*_LEADS, np.column_stack([0.2 * np.cos(_TURN), 0.2 * np.sin(_TURN)])]
_COIL = np.linspace(0, 4 * np.pi, 81)
_CHANNEL = [[(0, 0.3), (0, 0.14), (-0.22, 0.14)], [(0, -0.3), (0, -0.14), (-0.22, -0.14)]]
# Strokes around (0, 0), with the first pin at the top and a controlling pin at (-0.5, 0).
_SYMBOLS: dict[str, list[Any]] = {
    "R": [
        [(0, 0.3), (0, 0.24), *((0.09 * (-1) ** n, 0.2 - 0.08 * n) for n in range(6)), (0, -0.24), (0, -0.3)]
    ],
    "C": [[(0, s * 0.3), (0, s * 0.05), (-0.17, s * 0.05), (0.17, s * 0.05)] for s in (1, -1)],
    "L": [np.column_stack([0.11 * np.abs(np.sin(_COIL)), np.linspace(0.3, -0.3, len(_COIL))])],
    "D": [
        [(0, 0.3), (0, 0.12), (0.14, 0.12), (0, -0.12), (-0.14, 0.12), (0, 0.12)],
        [(0, -0.3), (0, -0.12), (-0.14, -0.12), (0.14, -0.12)],
    ],
    "V": [*_CIRCLE, [(-0.05, 0.08), (0.05, 0.08)], [(0, 0.03), (0, 0.13)], [(-0.05, -0.09), (0.05, -0.09)]],
    "I": [*_CIRCLE, [(0, 0.12), (0, -0.12)], [(-0.06, -0.03), (0, -0.12), (0.06, -0.03)]],
    "Q": [
        *([(0, s * 0.3), (0, s * 0.22), (-0.28, s * 0.07)] for s in (1, -1)),
        [(-0.28, 0.19), (-0.28, -0.19)],
        [(-0.28, 0), (-0.5, 0)],
    ],
    "M": [*_CHANNEL, [(-0.22, 0.21), (-0.22, -0.21)], [(-0.3, 0.14), (-0.3, -0.14)], [(-0.3, 0), (-0.5, 0)]],
    "J": [*_CHANNEL, [(-0.22, 0.21), (-0.22, -0.21)], [(-0.22, 0), (-0.5, 0)]],
}
_ARROWS = {
    "Q": ((-0.22, -0.102), (-0.03, -0.204)),
    "M": ((-0.2, -0.14), (-0.02, -0.14)),
    "J": ((-0.44, 0), (-0.24, 0)),
}
"""From tail to tip, in an n-type device."""


def draw_schematic(circuit: Circuit, ax: Any = None, faint: Collection[str] = ()) -> Any:
    """Draw a circuit, sizing the figure to it, and return the axes. The `faint` elements are grey."""
    from matplotlib import pyplot

    netlist = circuit.netlist
    parts = [_as_drawn(part) for part in netlist.elements if part.nodes]
    volts: dict[str, float] = {}
    with suppress(OSError, ValueError):  # The voltages only help to arrange the lines.
        if (point := circuit.op()).converged:
            volts = {node: float(point.voltage(node)[0]) for node in netlist.nodes}
    rows, columns = place(parts, volts)
    ax = ax or pyplot.figure(layout="constrained").add_subplot()
    sheet = _Sheet(ax, rows, netlist)
    # Each column is as wide as its labels and the leads on its left need.
    left, right = np.zeros((2, max(columns, default=0) + 1))
    for part, column in zip(parts, columns, strict=True):
        left[column] = max(left[column], 0.4 + 0.14 * len(part.nodes))
        right[column] = max(right[column], 0.4 + _LETTER * max(map(len, _label(part).split("\n"))))
    places = np.cumsum(left + right) - right
    for part, column in zip(parts, columns, strict=True):
        sheet.add(part, float(places[column]), "0.5" if part.name in faint else "black")
    sheet.draw_lines()
    width, height = places[-1] + right[-1] + 0.6, len(rows) + 0.3
    ax.set(xlim=(-0.6, width - 0.6), ylim=(0.3 - height, 0.3), aspect="equal")
    ax.set_axis_off()
    if len(ax.figure.axes) == 1:
        ax.figure.set_size_inches(min(width * _INCHES, 80) + 0.2, min(height * _INCHES, 80) + 0.5)
    return ax


def _as_drawn(part: Element) -> Element:
    """A transistor is drawn with three pins, and its label names the node of a fourth."""
    if part.kind not in "QM" or len(part.nodes) < 4:
        return part
    return Element(
        part.name, part.nodes[:3], part.value, part.model, part.params, extra=f"bulk {part.nodes[3]}"
    )


def _label(part: Element) -> str:
    def short(value: float) -> str:
        return write_number(value, 3).replace("Meg", "M").replace("u", "µ")

    lines = [part.name, part.model]
    if part.value is not None and (part.value or not (part.waveform or "ac" in part.params)):
        lines.append(short(part.value) + _UNITS.get(part.kind, ""))
    if part.kind in "VI":
        lines.append(part.waveform.partition("(")[0] or ("ac" if "ac" in part.params else ""))
    else:
        lines.append(" ".join(f"{key}={short(value)}" for key, value in list(part.params.items())[:2]))
    return "\n".join(filter(None, [*lines, part.extra if part.kind in "QM" else ""]))


class _Sheet:
    def __init__(self, ax: Any, rows: dict[str, int], netlist: Netlist) -> None:
        self.ax, self.rows, self.netlist = ax, rows, netlist
        self.taps: dict[str, list[float]] = defaultdict(list)

    def stroke(self, points: Any, colour: str = "black") -> None:
        self.ax.plot(*np.transpose(points), color=colour, linewidth=1.1, solid_capstyle="round")

    def write(self, x: float, y: float, text: str, colour: str, **style: Any) -> None:
        self.ax.text(x, y, text, color=colour, parse_math=False, **{"fontsize": 7, "va": "center"} | style)

    def lead(self, path: list[tuple[float, float]], node: str, colour: str) -> None:
        """A wire that follows a path, and then goes straight up or down to a node's line."""
        self.stroke([*path, (path[-1][0], -self.rows[node])], colour)
        self.taps[node].append(path[-1][0])

    def add(self, part: Element, x: float, colour: str) -> None:
        pins = [self.rows[node] for node in part.nodes]
        if part.kind not in _SYMBOLS:
            self._box(part, x, colour)
            return
        first, last = pins[0], pins[-1]
        top, bottom = min(first, last), max(first, last)
        if top == bottom:
            top -= max(pins) == top > min(pins)
            bottom = top + 1
        # Of the gaps between its ends, the one nearest to its controlling pin, or else the middle one.
        aim = pins[1] if len(pins) == 3 else (top + bottom) / 2
        y = -min(range(top, bottom), key=lambda gap: abs(gap + 0.5 - aim)) - 0.5
        flip = np.array([1, 1 if first <= last else -1])
        for points in _SYMBOLS[part.kind]:
            self.stroke(np.multiply(points, flip) + np.array([x, y]), colour)
        for node, side in ((part.nodes[0], flip[1]), (part.nodes[-1], -flip[1])):
            end = (x, y + 0.3 * side)
            behind = side * (-self.rows[node] - y) < 0
            self.lead([end, (x + 0.16, end[1])] if behind else [end], node, colour)
        if len(pins) == 3:
            self.lead([(x - 0.5, y)], part.nodes[1], colour)
            model = self.netlist.model(part.model or "")
            p_type = model is not None and (model.kind[0] == "p" or "pchan" in model.extra.lower())
            tail, tip = (np.multiply(_ARROWS[part.kind], flip) + np.array([x, y]))[:: -1 if p_type else 1]
            across = (tip - tail)[::-1] * (0.25, -0.25)
            base = tip + 0.65 * (tail - tip)
            self.ax.fill(*np.transpose([tip, base + across, base - across]), color=colour, linewidth=0.5)
        self.write(x + 0.24, y, _label(part), colour, linespacing=1.0)

    def _box(self, part: Element, x: float, colour: str) -> None:
        """Any other part is a box between two lines, with its pins on the left."""
        block = self.netlist.subcircuit(part.model or "")
        names = block.pins if block else [str(at + 1) for at in range(len(part.nodes))]
        pins = sorted(zip(part.nodes, names, strict=True), key=lambda pin: self.rows[pin[0]])
        rows = [self.rows[node] for node, _ in pins]
        gap = max(min(rows[(len(rows) - 1) // 2], rows[-1] - 1), rows[0])
        top, pitch = -gap - 0.1, 0.8 / len(pins)
        corners = [(x - 0.3, top), (x + 0.3, top), (x + 0.3, top - 0.8), (x - 0.3, top - 0.8)]
        self.ax.fill(*np.transpose(corners), facecolor="#f4f1e6", edgecolor=colour, linewidth=1.1)
        for at, (node, name) in enumerate(pins):
            y = top - (at + 0.5) * pitch
            lane = at if rows[at] <= gap else len(pins) - 1 - at
            self.lead([(x - 0.3, y), (x - 0.44 - 0.14 * lane, y)], node, colour)
            self.write(x - 0.26, y, name, colour, fontsize=min(6, 36 * pitch))
        self.write(x + 0.36, top - 0.4, _label(part), colour, linespacing=1.0)

    def draw_lines(self) -> None:
        for node, taps in self.taps.items():
            y, left, right = -self.rows[node], min(taps), max(taps)
            self.stroke([(left, y), (right, y)])
            joints = [x for x in set(taps) if taps.count(x) + (x > left) + (x < right) > 2]
            self.ax.plot(joints, [y] * len(joints), "o", color="black", markersize=3.5)
            self.write(left - 0.08, y, node, "#1f5fa8", ha="right")
            if node == GROUND:
                x = left + 0.45 if right > left else left
                self.stroke(
                    [
                        (x, y),
                        (x, y - 0.12),
                        (x - 0.12, y - 0.12),
                        (x, y - 0.26),
                        (x + 0.12, y - 0.12),
                        (x, y - 0.12),
                    ]
                )
