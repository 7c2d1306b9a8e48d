"""Wanted values along a sweep: a number, a list of points, or a table in a file."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..netlist.numbers import read_number
from .curve_files import Columns, CurveFile, Floats, Sweep, Trace

__all__ = ["Curve", "CurveFile", "Sweep", "Wanted", "describe", "judged", "locate", "quantity", "sample"]

Curve = float | str | os.PathLike[str] | CurveFile | Mapping[str, Any] | Sequence[Any] | Floats

_MEANT_MEGA = re.compile(r"([-+\d.eE]+)\s*(?:M|M(?i:hz|ohms?|ω)|mhz)")
_PREFIXES = dict(zip(range(-15, 12, 3), [*"fpnµm", "", *"kMG"], strict=True))


class Wanted(NamedTuple):
    values: Floats
    """[temperature, point]"""
    origin: str
    """The file and the columns that were read, or ""."""


def quantity(value: object) -> float:
    """A finite number, given as one or as SPICE text such as `"4.7k"`."""
    if isinstance(value, str) and (match := _MEANT_MEGA.fullmatch(value.strip())):
        raise ValueError(
            f"SPICE reads the M of {value!r} as milli; write {match[1]}meg for mega, or {match[1]}m for milli"
        )
    number = read_number(value.strip()) if isinstance(value, str) else value
    if (
        isinstance(number, bool)
        or not isinstance(number, int | float | np.number)
        or not math.isfinite(number)
    ):
        raise ValueError(f"{value!r} is not a finite number")
    return float(number)


def judged(values: Floats, within: Any) -> NDArray[np.bool_]:
    """Which values of a sweep lie `within` [from, to], or all if that is None."""
    if within is None:
        return np.ones(len(values), bool)
    if np.shape(within) != (2,):
        raise ValueError("give [from, to]")
    start, stop = map(quantity, within)
    if start > stop and (milli := re.fullmatch(r"(?i)([\d.]+)m(hz)?", str(within[1]).strip())) and start >= 1:
        raise ValueError(f"SPICE reads {within[1]!r} as {stop:g}; write {milli[1]}meg for mega")
    start, stop = sorted((start, stop))
    chosen = (values >= start - 1e-9 * abs(start)) & (values <= stop + 1e-9 * abs(stop))
    if not chosen.any():
        raise ValueError(f"the sweep has no point from {start:g} to {stop:g}")
    return chosen


def locate(curve: Any, folder: Path) -> CurveFile | None:
    """The file that a curve names, taken from `folder`, or None if it names none."""
    if not _names_file(curve):
        return None
    named = CurveFile.of(curve)
    path = folder / os.fspath(named.file).replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"cannot find the file {path}")
    return dataclasses.replace(named, file=path)


def sample(
    curve: Any,
    role: str,
    sweep: Sweep,
    points: Floats,
    temps: Sequence[float],
    measure: str,
    unit: str | None,
) -> Wanted:
    """A curve's values at the judged `points` of a sweep, for each of `temps` in °C.

    `role` is `target`, `lower` or `upper`. `measure` is the goal's text, and `unit` its unit: `V`, `A`, `dB`,
    `degrees`, or None if unknown. A file's columns are chosen by the first, and converted to the second.
    """
    shape, origin = (len(temps), len(points)), ""
    if _names_file(curve):
        columns = Columns(CurveFile.of(curve), sweep, measure, unit)
        traces, origin = columns.traces(role, [float(temp) for temp in temps])
    elif not isinstance(curve, Sequence | np.ndarray) or isinstance(curve, str):
        return Wanted(np.full(shape, quantity(curve)), origin)
    elif len(curve) == len(points) and all(np.ndim(value) == 0 for value in curve):
        return Wanted(np.tile([quantity(value) for value in curve], (len(temps), 1)), origin)
    elif len(curve) and {np.shape(row) for row in curve} in ({(2,)}, {(1 + len(temps),)}):
        x, *ys = np.array([[quantity(value) for value in row] for row in curve]).T
        traces = [Trace(x, y, lambda point: f"point {point + 1}") for y in ys]
    else:
        raise ValueError(
            f"give pairs [sweep value, wanted value], or one value for each of the {len(points)} points"
        )
    values = [_interpolate(trace, role, points, log=sweep.unit == "Hz") for trace in traces]
    return Wanted(np.broadcast_to(values, shape), origin)


def describe(
    sweep: Sweep, points: Floats, temps: Sequence[float], unit: str | None, wanted: Mapping[str, Wanted]
) -> str:
    """What was read, for a user to check: the judged range, and by role the wanted values."""
    parts = []
    for role, (values, origin) in wanted.items():
        words = {"target": "target", "lower": "at least", "upper": "at most"}[role]
        parts.append(f"{words} {_span(values, unit)}" + (f" ({origin})" if origin else ""))
    text = " and ".join(parts)
    if sweep.kind != "op":
        text += f", over {_span(points, sweep.unit)}" + (
            f" in {len(points)} points" if len(points) > 1 else ""
        )
    return text if sweep.unit == "°C" else f"{text}, at {', '.join(f'{temp:g}' for temp in temps)} °C"


def _span(values: Floats, unit: str | None) -> str:
    return " to ".join(dict.fromkeys(_with_unit(end, unit) for end in (values.min(), values.max())))


def _with_unit(value: float, unit: str | None) -> str:
    if unit not in ("V", "A", "s", "Hz", "Ω"):
        return f"{value:.4g} {unit or ''}".strip()
    exponent = int(f"{value:.3e}".partition("e")[2]) // 3 * 3
    exponent = exponent if exponent in _PREFIXES else 0
    return f"{value / 10.0**exponent:.4g} {_PREFIXES[exponent]}{unit}"


def _names_file(curve: object) -> bool:
    if isinstance(curve, str):
        return read_number(curve.strip()) is None
    return isinstance(curve, os.PathLike | CurveFile | Mapping)


def _interpolate(trace: Trace, role: str, points: Floats, log: bool) -> Floats:
    order = np.arange(len(trace.x))[:: -1 if trace.x[0] > trace.x[-1] else 1]
    order = order[np.argsort(trace.x[order], kind="stable")]
    knots, values = trace.x[order], trace.y[order]
    again = np.flatnonzero((np.diff(knots) == 0) & (np.diff(values) != 0) & (np.abs(np.diff(order)) > 1))
    if again.size:
        raise ValueError(
            f"{trace.place(order[again[0] : again[0] + 2].max())}: the sweep value {knots[again[0]]:g} "
            "comes again with another wanted value; give one curve, with the two sides of a step together"
        )
    for end, wanted, outward in ((0, points.min(), -1), (-1, points.max(), 1)):
        # A spreadsheet rounds the ends of a sweep.
        if outward * (wanted - knots[end]) > 1e-5 * (abs(wanted) if log else np.ptp(points) or abs(wanted)):
            raise ValueError(
                f"{trace.place(order[end])}: the curve covers {knots[0]:g} to {knots[-1]:g}, "
                f"but the sweep runs from {points.min():g} to {points.max():g}"
            )
    if log:
        points, knots = np.log(points), np.log(np.maximum(knots, np.finfo(float).tiny))
    # Two rows with one sweep value make a step, at which the stricter of two bounds holds.
    nearest = knots[np.rint(np.interp(points, knots, np.arange(len(knots)))).astype(int)]
    points = np.where(np.abs(points - nearest) <= 1e-9 * np.ptp(knots), nearest, points)
    after, before = np.interp(points, knots, values), np.interp(-points, -knots[::-1], values[::-1])
    return {"target": after, "lower": np.maximum(before, after), "upper": np.minimum(before, after)}[role]
