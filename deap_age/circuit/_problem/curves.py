"""Wanted values along a sweep: a number, a list of points, or a table in a file."""

import math
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_common.tables import Table, read_table

from .._analysis import Analysis
from .._deck.numbers import read_number

Curve = float | str | os.PathLike[str] | Sequence[Any] | NDArray[np.float64]

_HEADINGS = {
    "target": ("target",),
    "lower": ("lower", "min"),
    "upper": ("upper", "max"),
    "temp": ("temp", "temperature"),
    "ac": ("frequency", "freq", "f"),
    "tran": ("time", "t"),
}
_OUTPUT = re.compile(r"(v\(?out|target|wanted|output|gain|vdb\(|vp\()", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"(index|id|row|no\.?|nr\.?|unnamed: 0)?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[/_ ]\s*([pnuµμmkMG])(?:V|A|s|Hz)\s*[)\]]?$")
_PREFIXES = dict(zip("pnuµμmkMG", (1e-12, 1e-9, 1e-6, 1e-6, 1e-6, 1e-3, 1e3, 1e6, 1e9), strict=True))


def quantity(value: object) -> float:
    """A finite number, given as one or as SPICE text such as `"4.7k"`."""
    number = read_number(value.strip()) if isinstance(value, str) else value
    if (
        isinstance(number, bool)
        or not isinstance(number, int | float | np.number)
        or not math.isfinite(number)
    ):
        raise ValueError(f"{value!r} is not a finite number")
    return float(number)


def names_file(curve: object) -> bool:
    return isinstance(curve, os.PathLike) or (isinstance(curve, str) and read_number(curve.strip()) is None)


def sample(
    curve: Any, role: str, analysis: Analysis, chosen: NDArray[np.bool], temps: int
) -> NDArray[np.float64]:
    """A curve's values [temperature, point] at the chosen points. `role` is `target`, `lower` or `upper`."""
    points, log = analysis.values[chosen], analysis.kind == "ac"
    if names_file(curve):
        swept = analysis.source or analysis.kind
        rows, places = _read(curve, role, temps, _HEADINGS.get(swept, (swept,)))
    elif not isinstance(curve, Sequence | np.ndarray) or isinstance(curve, str):
        return np.full((temps, len(points)), quantity(curve))
    elif len(curve) == len(points) and all(np.ndim(value) == 0 for value in curve):
        return np.tile([quantity(value) for value in curve], (temps, 1))
    elif len(curve) and {np.shape(row) for row in curve} in ({(2,)}, {(1 + temps,)}):
        rows = np.array([[quantity(value) for value in row] for row in curve])
        places = [f"point {number + 1}" for number in range(len(rows))]
    else:
        raise ValueError(
            f"give pairs [sweep value, wanted value], or one value for each of the {len(points)} points"
        )
    return np.broadcast_to(_interpolate(rows, places, role, points, log), (temps, len(points)))


def _read(path: Any, role: str, temps: int, swept: Sequence[str]) -> tuple[NDArray[np.float64], list[str]]:
    if not os.path.isfile(path):
        raise ValueError(f"cannot find the curve {path}")
    table = read_table(path)
    names, sweep = table.names or [""] * len(table.rows[0]), table.find(*swept)
    columns = table.numeric[1:] if len(table.numeric) > 2 and _numbers_rows(table) else table.numeric
    columns = sorted(columns, key=lambda at: (at != sweep, bool(_OUTPUT.match(names[at]))))
    # Columns for several temperatures all hold one quantity, so their headings are of one kind.
    alike = len({bool(_OUTPUT.match(names[at])) for at in columns[1:]}) == 1
    alike = alike and all(table.find(*_HEADINGS[bound]) is None for bound in ("lower", "upper"))
    if len(columns) > 2 and (named := table.find(*_HEADINGS[role])) is not None:
        columns = [columns[0], named]
    elif len(columns) != 2 and not (alike and len(columns) == 1 + temps):
        raise ValueError(
            f"{path} has {len(columns)} column(s) of numbers; give the sweep value and the wanted value "
            f"(or one for each temperature), or head a column {role!r}"
        )
    scales = [_PREFIXES[unit[1]] if (unit := _UNIT.search(names[at])) else 1 for at in columns]
    places = [table.where(row) for row in range(len(table.rows))]
    return table.numbers(columns, missing=False) * scales, places


def _numbers_rows(table: Table) -> bool:
    """Whether the first column only counts the rows, as pandas, R and ngspice write it."""
    cells = table.text(0)
    counts = any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))
    return counts and table.names is not None and bool(_ROW_NUMBER.fullmatch(table.names[0]))


def _interpolate(
    rows: NDArray[np.float64], places: list[str], role: str, points: NDArray[np.float64], log: bool
) -> NDArray[np.float64]:
    order = np.arange(len(rows))[:: -1 if rows[0, 0] > rows[-1, 0] else 1]
    order = order[np.argsort(rows[order, 0], kind="stable")]
    knots, columns = rows[order, 0], rows[order, 1:].T
    for end, wanted, outward in ((0, points.min(), -1), (-1, points.max(), 1)):
        # A spreadsheet rounds the ends of a sweep.
        if outward * (wanted - knots[end]) > 1e-5 * (abs(wanted) if log else np.ptp(points) or abs(wanted)):
            raise ValueError(
                f"{places[order[end]]}: the curve covers {knots[0]:g} to {knots[-1]:g}, "
                f"but the sweep runs from {points.min():g} to {points.max():g}"
            )
    if log:
        points, knots = np.log(points), np.log(np.maximum(knots, np.finfo(float).tiny))
    # Two rows with one sweep value make a step, at which the stricter of two bounds holds.
    nearest = knots[np.rint(np.interp(points, knots, np.arange(len(knots)))).astype(int)]
    points = np.where(np.abs(points - nearest) <= 1e-9 * np.ptp(knots), nearest, points)
    after = np.array([np.interp(points, knots, column) for column in columns])
    before = np.array([np.interp(-points, -knots[::-1], column[::-1]) for column in columns])
    return {"target": after, "lower": np.maximum(before, after), "upper": np.minimum(before, after)}[role]
