"""Where each node's name and voltage are written."""

import itertools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...netlist.names import GROUND
from .parts import clipped
from .shapes import Box, Label
from .wiring import Wiring, runs


def write_notes(wiring: Wiring, notes: Mapping[str, str]) -> tuple[list[Label], float]:
    """Put each node's note at its first flag or beside its wires. Also returns the area that they hide."""
    labels, unwritten = [], dict(notes)
    for node, point, direction in wiring.flags:
        text = unwritten.pop(node, clipped(node)).replace("\n", " ")
        if node != GROUND:
            labels.append(Label(text, point + 0.62 * direction, direction))
    boxes = [
        Box.around([flag.point - 0.35, flag.point + 0.35 + 0.5 * flag.direction]) for flag in wiring.flags
    ]
    points = {node: {*itertools.chain(*steps)} for node, steps in wiring.wires.items()}
    lines = {node: list(map(Box.around, runs(steps))) for node, steps in wiring.wires.items()}
    for part, pose in wiring.parts:
        boxes += [pose.body, pose.labels[0].box]
        for node, pin, way in zip(part.nodes, pose.pins, pose.outwards, strict=True):
            points.setdefault(node, set()).add(pin)
            lines.setdefault(node, []).append(Box.around([pin, pin - 1.7 * way]))
    boxes += itertools.chain(*lines.values())
    for node in sorted(unwritten, key=lambda node: len(points[node])):  # Short nets have the least choice.
        others = [box for other in lines if other != node for box in lines[other]]
        labels.append(
            _beside(notes[node], points[node], boxes + [each.box for each in labels], lines[node], others)
        )
    written = [label.box for label in labels]
    covered = sum(_overlaps(np.array([box]), boxes + written[:at], 0.02)[0] for at, box in enumerate(written))
    return labels, covered


def _beside(text: str, points: set[complex], taken: list[Box], own: list[Box], others: list[Box]) -> Label:
    """The place for a node's note that covers nothing, and lies along its `own` wires and not `others`."""
    sides = 1j, 1 + 1j, -1 + 1j, 1, -1, -1j, 1 - 1j, -1 - 1j
    options = [
        Label(form, point + 0.19 * side, side)
        for form in dict.fromkeys([text.replace("\n", " "), text])
        for point in sorted(points, key=lambda point: (point.real, -point.imag))
        for side in sides
    ]
    spots = np.array([option.box for option in options])
    costs = (
        30 * _overlaps(spots, taken, 0.07) + 2 * _overlaps(spots, others, 0.5) + _overlaps(spots, taken, 0.17)
    )
    costs -= np.minimum(_overlaps(spots, own, 0.6), 0.5) * 0.5
    costs += [0.06 * (option.side.imag < 0) + 0.03 * ("\n" in option.text) for option in options]
    return options[int(costs.argmin())]


def _overlaps(spots: NDArray[np.float64], boxes: list[Box], margin: float) -> NDArray[np.float64]:
    """For each spot, the area that it shares with the boxes, once they have grown by a margin."""
    corners = np.reshape(boxes, (-1, 4))
    low = np.maximum(spots[:, None, :2], corners[:, :2] - margin)
    high = np.minimum(spots[:, None, 2:], corners[:, 2:] + margin)
    return np.maximum(high - low, 0).prod(axis=2).sum(axis=1)
