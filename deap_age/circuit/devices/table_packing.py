"""From a MOSFET's samples to its table."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .tables import (
    AXIS,
    BLEND,
    CHARGE_ERROR,
    CURVE_LENGTH,
    CURVES_LOWEST,
    DRAIN_CHARGE,
    EDGES,
    FAR_ABOVE,
    FAR_BELOW,
    FIRST,
    FLICKER_EXPONENT,
    FLICKER_POWER,
    FORWARD,
    HIGH,
    LAST,
    LOW,
    MARGIN,
    MOST_KNOTS,
    OVERDRIVE,
    PLANE,
    POLARITY,
    POLYNOMIALS,
    REVERSE,
    ROOM_ABOVE,
    ROOM_BELOW,
    ROW,
    TABLE_TYPE,
    VOLTS,
    WHITE,
    Floats,
    Table,
)


class Grid(NamedTuple):
    """The knots of the three axes, in volts. Each must be exact in `TABLE_TYPE`."""

    vbs: Floats
    vds: Floats
    overdrive: Floats


class Half(NamedTuple):
    quantities: Floats
    """[vbs, vds, overdrive, quantity]"""
    source_leak: Floats
    """[vbs, overdrive]: what leaves by the source at vds = 0, without its junction's current."""


class Samples(NamedTuple):
    """An n-channel device's values at the knots, or those of a p-channel one with every sign changed."""

    polarity: float
    volts: float
    grid: Grid
    threshold: Floats
    """[vbs]"""
    curves_lowest: float
    curves: Floats
    """[curve, voltage], in steps of `CURVE_STEP` from the lowest."""
    halves: Sequence[Half]
    """One for a symmetric device, and otherwise two."""
    flicker_power: float
    flicker_exponent: float
    charge_error: float


def pack(samples: Samples) -> Table:
    """The table whose splines pass through the samples. Its length is a multiple of 16."""
    grid = samples.grid
    halves = [_half_coefficients(half, grid) for half in samples.halves]
    curves = _curve_coefficients(samples.curves)
    middle = [
        *_axes(samples),
        _padded(body_spline(samples.threshold, grid.vbs).c, MOST_KNOTS),
        _padded(curves.ravel(), 16),
    ]
    header = np.zeros(OVERDRIVE)
    header[[POLARITY, VOLTS, CHARGE_ERROR]] = samples.polarity, samples.volts, samples.charge_error
    header[[FLICKER_POWER, FLICKER_EXPONENT]] = samples.flicker_power, samples.flicker_exponent
    header[[CURVES_LOWEST, CURVE_LENGTH]] = samples.curves_lowest, curves.shape[1]
    header[[ROW, PLANE]] = halves[0][0, 0].size, halves[0][0].size
    header[FORWARD] = header.size + sum(map(len, middle))
    header[REVERSE] = header[FORWARD] + (len(halves) - 1) * halves[0].size
    return _padded(np.concatenate([header, *middle, *map(np.ravel, halves)]), 16).astype(TABLE_TYPE)


def _padded(values: Floats, multiple: int, filler: float = 0.0) -> Floats:
    return np.pad(values, (0, -len(values) % multiple), constant_values=filler)


def spline(values: Floats, knots: Floats, axis: int = 0, joints: Floats | None = None) -> Any:
    """The cubic spline through `values` along one axis. Its coefficients have that axis first."""
    from scipy.interpolate import make_interp_spline  # Slow to import, and a cached table does not need it.

    return make_interp_spline(knots, values, t=joints, axis=axis)


def body_spline(values: Floats, vbs: Floats, axis: int = 0) -> Any:
    """A spline along vbs that up to 0 V takes no notice of the values above.

    Compact models change their equations there, and most transistors work at that very point.
    """
    reverse, forward = vbs[vbs <= 0], vbs[vbs > 0]
    return spline(values, vbs, axis, np.r_[[vbs[0]] * 4, reverse[2:-2], 0, 0, forward[:-2], [vbs[-1]] * 4])


def _half_coefficients(half: Half, grid: Grid) -> Floats:
    """[vbs, row, overdrive, quantity]. The first row holds the source's leak, and the rest go with vds."""
    rows = np.pad(spline(half.quantities, grid.vds, 1).c, [(1, 0), (0, 0), (0, 0), (0, 0)])
    rows[0, :, :, 0] = half.source_leak
    found = np.moveaxis(spline(body_spline(rows, grid.vbs, 1).c, grid.overdrive, 2).c, 0, 2)
    found[:, 0] = found[:, 0].swapaxes(1, 2).reshape(found[:, 0].shape)  # The leak's lie side by side.
    return found


def _curve_coefficients(curves: Floats) -> Floats:
    """Those of evenly spaced B-splines, from one step below the lowest voltage to one above the highest."""
    steps = np.arange(-1.0, curves.shape[1] + 1)
    curve = spline(curves, steps[1:-1], 1)
    return curve(steps) - curve(steps, 2) / 6


def _axes(samples: Samples) -> list[Floats]:
    vbs, vds, overdrive = samples.grid
    low, high = np.array([overdrive[0], overdrive[-1]]) / MARGIN
    drain_high, body_low = vds[-1] / MARGIN, vbs[0] / MARGIN
    axes = [
        _axis(spline, overdrive, low, high, low - overdrive[0], overdrive[-1] - high),
        _axis(spline, vds, -BLEND, drain_high, BLEND, vds[-1] - drain_high),
        # A conducting junction holds the body near its last knot.
        _axis(body_spline, vbs, body_low, vbs[-1], body_low - vbs[0], 0.25),
    ]
    # Far outside, a device keeps the capacitances with which it leaves: those of the gate, and of the drain.
    charges = samples.halves[0].quantities[np.searchsorted(vbs, 0), ..., DRAIN_CHARGE:WHITE]
    slopes = spline(charges[0], overdrive)([low, high], 1)
    slopes[:, 0] = -slopes[:, 1:].sum(1) / 2  # Source and drain share alike, so that the halves still meet.
    for far, slope in zip((FAR_BELOW, FAR_ABOVE), slopes, strict=True):
        axes[0][far + DRAIN_CHARGE : far + WHITE] = slope
    off = charges[:, np.searchsorted(overdrive, -0.5)]
    axes[1][FAR_ABOVE + DRAIN_CHARGE : FAR_ABOVE + WHITE] = spline(off, vds)(drain_high, 1)
    return axes


def _axis(
    fit: Callable[..., Any], knots: Floats, low: float, high: float, below: float, above: float
) -> Floats:
    basis = fit(np.eye(len(knots)), knots)
    basis.c = np.eye(len(knots))
    starts = basis.t[3:-4]
    intervals = np.arange(len(starts))[:, None]
    # [interval, power of the distance from its start, one of the four B-splines that are not zero there]
    polynomials = np.stack(
        [basis(starts, n)[intervals, intervals + np.arange(4)] / math.factorial(n) for n in range(4)], 1
    )
    # Each is stored as the sum of two numbers, or the spline would step at its knots.
    leading = polynomials.astype(TABLE_TYPE)
    axis = np.zeros(AXIS)
    axis[[LOW, HIGH, ROOM_BELOW, ROOM_ABOVE, FIRST, LAST]] = (
        low,
        high,
        below,
        above,
        knots[0],
        knots[-1],
    )
    axis[EDGES:POLYNOMIALS] = _padded(starts, MOST_KNOTS, float(np.finfo(TABLE_TYPE).max))
    axis[POLYNOMIALS:][: 32 * len(starts)] = np.stack([leading, polynomials - leading], 1).ravel()
    return axis
