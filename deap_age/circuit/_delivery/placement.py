"""Where a schematic's parts go: each node is a horizontal line, and each part stands between two lines."""

import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ..netlist.names import GROUND
from ..netlist.parts import Element

Item = TypeVar("Item")


class Placement(NamedTuple):
    rows: dict[str, int]
    """Each node's line, counted from the top."""
    columns: list[int]
    """Each part's column."""


def place(parts: Sequence[Element], volts: Mapping[str, float]) -> Placement:
    """Lay parts out with few crossings and short wires, and with higher `volts` higher up."""
    nodes = sorted(
        {node for part in parts for node in part.nodes},
        key=lambda n: (-round(volts.get(n, 0), 3), n == GROUND, n),
    )
    generator = random.Random(0)
    rounds = min(4000, 60_000 // max(len(parts), 1))

    def height(order: list[str]) -> float:
        row = {node: at for at, node in enumerate(order)}
        spans = sum(max(map(row.__getitem__, p.nodes)) - min(map(row.__getitem__, p.nodes)) for p in parts)
        level = [(round(volts.get(node, 0), 1), node != GROUND) for node in order]
        inverted = [(a, b) for a, b in itertools.combinations(level, 2) if a < b]
        return spans + sum(1.5 if a[1] and b[1] else 10 for a, b in inverted)

    nodes = _improved(nodes, height, min(rounds, 200_000 // len(nodes) ** 2), generator) if nodes else nodes
    rows = {node: at for at, node in enumerate(nodes)}
    pins = [sorted({rows[node] for node in part.nodes}) for part in parts]

    def clutter(order: list[int]) -> float:
        columns = _packed(order, pins, len(rows))
        left, right = [len(parts)] * len(rows), [0] * len(rows)
        for column, own in zip(columns, pins, strict=True):
            for row in own:
                left[row], right[row] = min(left[row], column), max(right[row], column)
        crossings = sum(
            left[row] < column < right[row]
            for column, own in zip(columns, pins, strict=True)
            for row in range(own[0] + 1, own[-1])
            if row not in own
        )
        # Sources go to the left, where a reader looks for them.
        sources = sum(column for column, part in zip(columns, parts, strict=True) if part.kind in "VI")
        return 3 * crossings + 0.5 * (sum(right) - sum(left)) + max(columns, default=0) + 0.5 * sources

    order = _improved(
        sorted(range(len(parts)), key=lambda at: sum(pins[at]) / len(pins[at])), clutter, rounds, generator
    )
    return Placement(rows, _packed(order, pins, len(rows)))


def _packed(order: list[int], pins: list[list[int]], rows: int) -> list[int]:
    """Put each part in turn into the first column that is free between its lines."""
    free, columns = [0] * (rows + 1), [0] * len(order)
    for at in order:
        top, bottom = pins[at][0], max(pins[at][-1], pins[at][0] + 1)
        columns[at] = max(free[top:bottom])
        free[top:bottom] = [columns[at] + 1] * (bottom - top)
    return columns


def _improved(
    order: list[Item], cost: Callable[[list[Item]], float], rounds: int, generator: random.Random
) -> list[Item]:
    """Move one item at a time, keeping the moves that do little harm, and in the end none."""
    price = cost(order)
    for left in range(rounds if len(order) > 1 else 0, 0, -1):
        trial = list(order)
        trial.insert(generator.randrange(len(order)), trial.pop(generator.randrange(len(order))))
        if (offer := cost(trial)) <= price + 4 * (left / rounds) ** 2 * generator.random():
            order, price = trial, offer
    return order
