"""A schematic on matplotlib's axes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike, NDArray

from ...netlist.names import GROUND
from ...netlist.parts import Element
from .parts import Symbol
from .shapes import CIRCLE, FONT, FONT_SIZE, PITCH, Box, Flag, Label
from .sheet import lay_out

_INK, _FAINT, _NODES = "black", "0.5", "#1f5fa8"
_LARGEST_INCHES = 80


def draw_schematic(
    elements: Sequence[Element],
    ports: Sequence[str],
    symbol: Callable[[Element], Symbol],
    volts: Mapping[str, float],
    ax: Any = None,
    faint: Collection[str] = (),
) -> Any:
    """Draw the elements, and return the axes. A figure with no other axes is sized to fit.

    `volts` is the operating point by node, and may be empty. The elements named in `faint` are grey.
    A port gets a terminal, unless it is a supply or one of those is connected to it.
    """
    sheet = lay_out(elements, ports, symbol, volts, faint)
    strokes: list[tuple[ArrayLike, str]] = [(wire, _INK) for wire in sheet.wires]
    strokes += [(path, _INK) for flag in sheet.flags for path in _flag(flag)]
    solids: list[tuple[ArrayLike, str]] = [(dot + 0.12 * CIRCLE, _INK) for dot in sheet.dots]
    labels = [(note, _NODES) for note in sheet.notes]
    for part, pose in sheet.parts:
        colour = _FAINT if part.faint else _INK
        strokes += [(path, colour) for path in pose.strokes]
        solids += [(path, colour) for path in pose.solids]
        labels += [(label, _NODES if part.shape == "port" else colour) for label in pose.labels]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    extremes = [np.zeros(0), *(path for path, _ in strokes), *(label.box.corners for label, _ in labels)]
    box = Box.around(np.concatenate(extremes) if strokes else [0])
    width, height = box.right - box.left + 1, box.top - box.bottom + 1
    ax.set(xlim=(box.left - 0.5, box.right + 0.5), ylim=(box.bottom - 0.5, box.top + 0.5), aspect="equal")
    ax.set_axis_off()
    if len(ax.figure.axes) == 1:
        scale = min(1, _LARGEST_INCHES * 72 / PITCH / max(width, height))
        inches = np.multiply((width, height), scale * PITCH / 72)
        ax.figure.set_size_inches(
            inches + 0.1 if ax.figure.get_layout_engine() else inches / ax.get_position(True).size
        )
    else:  # The lettering must shrink with the drawing, or it would cover the wires.
        room = ax.get_position(True).size * ax.figure.bbox.size * 72 / ax.figure.dpi
        scale = min(room / (width, height)) / PITCH
    lines = LineCollection([_xy(path) for path, _ in strokes], colors=[colour for _, colour in strokes])
    lines.set(linewidth=1.05 * scale, capstyle="round", joinstyle="round", snap=False)
    ax.add_collection(lines)
    ax.add_collection(
        PolyCollection([_xy(path) for path, _ in solids], facecolors=[c for _, c in solids], lw=0)
    )
    for label, colour in labels:
        _write(ax, label, colour, scale)
    return ax


def _xy(path: ArrayLike) -> NDArray[np.float64]:
    return np.column_stack([np.real(path), np.imag(path)])


def _flag(flag: Flag) -> list[ArrayLike]:
    bars = [(0.4, 0.36), (0.54, 0.23), (0.68, 0.09)] if flag.node == GROUND else [(0.45, 0.3)]
    paths = [[0, bars[0][0]], *([along - 1j * half, along + 1j * half] for along, half in bars)]
    return [flag.point + flag.direction * np.array(path) for path in paths]


def _write(ax: Any, label: Label, colour: str, scale: float) -> None:
    box, across = label.box, ("right", "center", "left")[round(label.side.real) + 1]
    style = {"fontsize": FONT_SIZE * scale, "family": FONT, "ha": across, "va": "center", "linespacing": 1.1}
    ax.text(
        label.anchor.real, (box.bottom + box.top) / 2, label.text, color=colour, parse_math=False, **style
    )
