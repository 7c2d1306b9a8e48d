"""A MOSFET as a smooth table of its currents, charges and noise.

A table is made of cubic splines, in the voltages of an n-channel device. It has two halves: one for
vds > 0, and one with source and drain exchanged, which in a symmetric device is the same one. The axes
of a half are the overdrive vgs − threshold(vbs), vds and vbs. Measuring the gate from the threshold keeps
the bend between weak and strong inversion in one place, where the knots are dense. What bends sharply
along some other voltage has a fine curve of its own: each junction's current, and the charge between the gate
and the bulk of a device that is off.

In the flat array there follow each other a header, the three axes, the threshold, the curves and the halves.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from deap_common.kernels import inlined, inner

from ..._simd import Vector, lane_bits
from ..._simd import lane as item
from .lanes import exp

TABLE_TYPE = np.float32
ROWS = 27
"""The rows of `look_up`'s result."""

Floats = NDArray[np.float64]
Table = NDArray[TABLE_TYPE]

CHANNEL, GATE, BULK, DRAIN_CHARGE, GATE_CHARGE, BULK_CHARGE, WHITE, FLICKER = range(8)
"""The quantities of a half. The channel current is `onset` × exp(CHANNEL), the white noise is exp(WHITE), and
the flicker noise is `onset` ** flicker_power × exp(FLICKER). GATE and BULK are the currents into those pins,
and they and the charges leave out the curves."""
SOURCE_JUNCTION, DRAIN_JUNCTION, BODY_CHARGE = range(3)
"""The curves: the currents from the bulk by vbs and by vbd, and the gate's charge by vgb."""
MOST_KNOTS = 64
MARGIN = 1.25
"""The knots reach this many times as far as the table is true, to take the voltages that lie beyond."""
CURVE_STEP = 1 / 128

_KNEE = 1 / 8
_BLEND = 1e-4
"""Within this many volts of vds = 0, one half fades into the other."""

# The header.
_POLARITY, _VOLTS, _FLICKER_POWER, _FLICKER_EXPONENT = range(4)
_CURVES_LOWEST, _CURVE_LENGTH, _ROW, _PLANE, _FORWARD, _REVERSE, _CHARGE_ERROR = range(4, 11)
# An axis. It is true from low to high, and squeezes the voltages beyond into the room below and above. Then
# come its outer knots, the quantities' slopes far below and above, and its intervals' edges and cubics.
_LOW, _HIGH, _ROOM_BELOW, _ROOM_ABOVE, _FIRST, _LAST = range(6)
_FAR_BELOW, _FAR_ABOVE = 16, 24
_EDGES = 32
_POLYNOMIALS = _EDGES + MOST_KNOTS
_AXIS = _POLYNOMIALS + 32 * MOST_KNOTS
_OVERDRIVE, _VDS, _VBS, _THRESHOLD = range(16, 17 + 3 * _AXIS, _AXIS)
_CURVES = _THRESHOLD + MOST_KNOTS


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


def onset(vds: Floats, volts: float) -> Floats:
    """The factor that takes the channel current through zero, and keeps it rising far outside the grid."""
    return _onset.py_func(vds, volts)[0]  # type: ignore[attr-defined]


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
    header = np.zeros(_OVERDRIVE)
    header[[_POLARITY, _VOLTS, _CHARGE_ERROR]] = samples.polarity, samples.volts, samples.charge_error
    header[[_FLICKER_POWER, _FLICKER_EXPONENT]] = samples.flicker_power, samples.flicker_exponent
    header[[_CURVES_LOWEST, _CURVE_LENGTH]] = samples.curves_lowest, curves.shape[1]
    header[[_ROW, _PLANE]] = halves[0][0, 0].size, halves[0][0].size
    header[_FORWARD] = header.size + sum(map(len, middle))
    header[_REVERSE] = header[_FORWARD] + (len(halves) - 1) * halves[0].size
    return _padded(np.concatenate([header, *middle, *map(np.ravel, halves)]), 16).astype(TABLE_TYPE)


def charge_error(table: Table) -> float:
    """By what share the slopes of the table's charges typically miss the device's capacitances."""
    return float(table[_CHARGE_ERROR])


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
        _axis(spline, vds, -_BLEND, drain_high, _BLEND, vds[-1] - drain_high),
        # A conducting junction holds the body near its last knot.
        _axis(body_spline, vbs, body_low, vbs[-1], body_low - vbs[0], 0.25),
    ]
    # Far outside, a device keeps the capacitances with which it leaves: those of the gate, and of the drain.
    charges = samples.halves[0].quantities[np.searchsorted(vbs, 0), ..., DRAIN_CHARGE:WHITE]
    slopes = spline(charges[0], overdrive)([low, high], 1)
    slopes[:, 0] = -slopes[:, 1:].sum(1) / 2  # Source and drain share alike, so that the halves still meet.
    for far, slope in zip((_FAR_BELOW, _FAR_ABOVE), slopes, strict=True):
        axes[0][far + DRAIN_CHARGE : far + WHITE] = slope
    off = charges[:, np.searchsorted(overdrive, -0.5)]
    axes[1][_FAR_ABOVE + DRAIN_CHARGE : _FAR_ABOVE + WHITE] = spline(off, vds)(drain_high, 1)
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
    axis = np.zeros(_AXIS)
    axis[[_LOW, _HIGH, _ROOM_BELOW, _ROOM_ABOVE, _FIRST, _LAST]] = (
        low,
        high,
        below,
        above,
        knots[0],
        knots[-1],
    )
    axis[_EDGES:_POLYNOMIALS] = _padded(starts, MOST_KNOTS, float(np.finfo(TABLE_TYPE).max))
    axis[_POLYNOMIALS:][: 32 * len(starts)] = np.stack([leading, polynomials - leading], 1).ravel()
    return axis


def _loader(count: int, dtype: Any) -> Any:
    """A function that gives `data[at : at + count]` as a vector, wherever `at` lies."""

    @intrinsic
    def load(typing: Any, data: Any, at: Any) -> Any:
        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            first = builder.gep(context.make_array(data)(context, builder, values[0]).data, [values[1]])
            stored = ir.VectorType(ir.FloatType(), count)
            found = builder.load(builder.bitcast(first, stored.as_pointer()), align=4)
            wanted = context.get_value_type(sig.return_type)
            return found if wanted == stored else builder.fpext(found, wanted)

        return (Vector(dtype, count)(data, types.intp), lower) if data.dtype == types.float32 else None

    return load


_four, _eight, _edges = (
    _loader(4, types.float64),
    _loader(8, types.float64),
    _loader(MOST_KNOTS, types.float32),
)


@intrinsic
def _replaced(typing: Any, vector: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, vector.dtype), lower


@intrinsic
def _count_bits(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, sig, values: builder.ctpop(values[0])


@inlined
def _total(four: Any) -> float:
    return (item(four, 0) + item(four, 1)) + (item(four, 2) + item(four, 3))


@inlined
def _onset(vds: Any, volts: float) -> tuple[Any, Any]:
    """`onset` and its derivative."""
    inverse = 1 / np.sqrt(vds * vds + _KNEE**2)
    growth = 0.1 / volts
    rise = 1 + growth * vds
    return vds * inverse * rise, inverse * ((_KNEE * inverse) ** 2 * rise + growth * vds)


@inlined
def _number(data: Table, at: int) -> float:
    return np.float64(data[np.uintp(at)])  # An unsigned index spares numba's test for a negative one.


@inlined
def _squeezed(data: Table, axis: int, voltage: float) -> tuple[float, float]:
    """The voltage at which an axis is read, and its slope. Splines cannot be trusted far past their knots."""
    inside = min(max(voltage, _number(data, axis + _LOW)), _number(data, axis + _HIGH))
    beyond = voltage - inside
    if beyond == 0:
        return voltage, 1.0
    fade = 1 / (1 + abs(beyond) / _number(data, axis + (_ROOM_ABOVE if beyond > 0 else _ROOM_BELOW)))
    return inside + beyond * fade, fade * fade


@inlined
def _far(data: Table, axis: int, voltage: float) -> Any:
    """The slopes by which the quantities make up for what squeezing takes from a voltage."""
    return _eight(data, axis + (_FAR_ABOVE if voltage > 0 else _FAR_BELOW))


@inlined
def _weights(data: Table, axis: int, voltage: float, scale: float) -> tuple[int, Any, Any]:
    """The first of the four coefficients that count at `voltage`, their weights, and the weights' slopes."""
    inside = min(max(voltage, _number(data, axis + _FIRST)), _number(data, axis + _LAST))
    first = max(_count_bits(lane_bits(_edges(data, axis + _EDGES) <= inside)) - 1, 0)
    distance = inside - _number(data, axis + _EDGES + first)
    at = axis + _POLYNOMIALS + 32 * first
    constant = _four(data, at) + _four(data, at + 16)
    linear = _four(data, at + 4) + _four(data, at + 20)
    square = _four(data, at + 8) + _four(data, at + 24)
    cube = _four(data, at + 12) + _four(data, at + 28)
    weights = constant + distance * (linear + distance * (square + distance * cube))
    slopes = linear + distance * (2 * square + 3 * distance * cube)
    if voltage != inside:
        weights += (voltage - inside) * slopes
    return first, weights, scale * slopes


@inlined
def _combined(weights: Any, four: Any) -> Any:
    a, b, c, d = four
    return item(weights, 0) * a + item(weights, 1) * b + item(weights, 2) * c + item(weights, 3) * d


@inlined
def _along(data: Table, at: int, weights: Any, slopes: Any) -> tuple[Any, Any]:
    four = _eight(data, at), _eight(data, at + 8), _eight(data, at + 16), _eight(data, at + 24)
    return _combined(weights, four), _combined(slopes, four)


@inlined
def _pins(quantities: Any, from_source: float, exchanged: bool) -> Any:
    """Put the drain's current in the first place, and make it and the charge those of the true drain."""
    if exchanged:
        charge = (
            item(quantities, DRAIN_CHARGE) + item(quantities, GATE_CHARGE) + item(quantities, BULK_CHARGE)
        )
        return _replaced(_replaced(quantities, DRAIN_CHARGE, -charge), CHANNEL, -from_source)
    return _replaced(quantities, CHANNEL, from_source - item(quantities, GATE) - item(quantities, BULK))


@inlined
def _half(data: Table, start: int, vgs: float, vds: float, vbs: float, exchanged: bool) -> Any:
    """The pins' currents and charges and the noise by one half, and their slopes by vgs, vds and vbs."""
    if exchanged:
        vgs, vds, vbs = vgs - vds, -vds, vbs - vds
    read_b, scale_b = _squeezed(data, start + _VBS, vbs)
    first_b, weights_b, slopes_b = _weights(data, start + _VBS, read_b, scale_b)
    read_d, scale_d = _squeezed(data, start + _VDS, vds)
    first_d, weights_d, slopes_d = _weights(data, start + _VDS, read_d, scale_d)
    threshold = _four(data, start + _THRESHOLD + first_b)
    overdrive = vgs - _total(weights_b * threshold)
    read_g, scale_g = _squeezed(data, start + _OVERDRIVE, overdrive)
    first_g, weights_g, slopes_g = _weights(data, start + _OVERDRIVE, read_g, scale_g)

    row, plane = int(_number(data, start + _ROW)), int(_number(data, start + _PLANE))
    first_plane = start + int(_number(data, start + (_REVERSE if exchanged else _FORWARD))) + first_b * plane
    value = by_g = by_d = by_b = 0 * _eight(data, start)
    for layer in range(4):
        at = first_plane + layer * plane + (first_d + 1) * row + 8 * first_g
        a, a_by_g = _along(data, at, weights_g, slopes_g)
        b, b_by_g = _along(data, at + row, weights_g, slopes_g)
        c, c_by_g = _along(data, at + 2 * row, weights_g, slopes_g)
        d, d_by_g = _along(data, at + 3 * row, weights_g, slopes_g)
        here, weight = _combined(weights_d, (a, b, c, d)), item(weights_b, layer)
        value += weight * here
        by_g += weight * _combined(weights_d, (a_by_g, b_by_g, c_by_g, d_by_g))
        by_d += weight * _combined(slopes_d, (a, b, c, d))
        by_b += item(slopes_b, layer) * here
    at = first_plane + first_g
    leaks = _four(data, at), _four(data, at + plane), _four(data, at + 2 * plane), _four(data, at + 3 * plane)
    here = _combined(weights_b, leaks)
    leak, leak_by_g = _total(weights_g * here), _total(slopes_g * here)
    leak_by_b = _total(weights_g * _combined(slopes_b, leaks))
    if scale_g * scale_d < 1:
        far_g, far_d = _far(data, start + _OVERDRIVE, overdrive), _far(data, start + _VDS, vds)
        value += (overdrive - read_g) * far_g + (vds - read_d) * far_d
        by_g += (1 - scale_g) * far_g
        by_d += (1 - scale_d) * far_d
    body_effect = _total(slopes_b * threshold)
    by_b -= body_effect * by_g
    leak_by_b -= body_effect * leak_by_g

    factor, factor_by_d = _onset(vds, _number(data, start + _VOLTS))
    grown, power = exp(value), _number(data, start + _FLICKER_POWER)
    saturated = item(grown, CHANNEL)
    channel = factor * saturated
    flicker = item(grown, FLICKER) * (factor * factor if power == 2 else abs(factor) ** power)
    value = _replaced(_replaced(value, WHITE, item(grown, WHITE)), FLICKER, flicker)
    value = _pins(value, channel + leak, exchanged)
    by_g = _pins(by_g, channel * item(by_g, CHANNEL) + leak_by_g, exchanged)
    by_d = _pins(by_d, channel * item(by_d, CHANNEL) + factor_by_d * saturated, exchanged)
    by_b = _pins(by_b, channel * item(by_b, CHANNEL) + leak_by_b, exchanged)
    return value, by_g, -(by_g + by_d + by_b) if exchanged else by_d, by_b


@inlined
def _curve(data: Table, start: int, curve: int, voltage: float) -> tuple[float, float]:
    """A curve's value and slope. It goes straight on past both ends."""
    count = int(_number(data, start + _CURVE_LENGTH))
    steps = (voltage - _number(data, start + _CURVES_LOWEST)) / CURVE_STEP
    inside = min(steps, count - 3.0) if steps > 0 else 0.0
    first = min(int(inside), count - 4)
    four = _four(data, start + _CURVES + curve * count + first)
    a, b, c, d = item(four, 0), item(four, 1), item(four, 2), item(four, 3)
    linear, square, cube = (c - a) * 0.5, (a + c) * 0.5 - b, (d - a) * (1 / 6) + (b - c) * 0.5
    t = inside - first
    slope = linear + t * (2 * square + 3 * t * cube)
    value = b + square * (1 / 3) + t * (linear + t * (square + t * cube))
    return value + slope * (steps - inside), slope / CURVE_STEP


@inner
def look_up(data: Table, start: int, vgs: float, vds: float, vbs: float, out: Floats, lane: int) -> None:
    """Evaluate the table at `data[start:]` into column `lane` of `out[ROWS, 8]`, for one device (m = 1).

    The voltages have their true signs. Rows 8k to 8k + 7 belong to pin k (drain, gate, bulk): the current
    into it and its derivatives by vgs, vds and vbs, then its charge and likewise. The source takes the
    rest. Rows 24 to 26 are the noise from drain to source: the white density in A²/Hz, the flicker
    density at 1 Hz, and the exponent of the frequency by which flicker falls.
    """
    polarity = _number(data, start + _POLARITY)
    vgs, vds, vbs = polarity * vgs, polarity * vds, polarity * vbs
    to_source, source_conductance = _curve(data, start, SOURCE_JUNCTION, vbs)
    to_drain, drain_conductance = _curve(data, start, DRAIN_JUNCTION, vbs - vds)
    charge, capacitance = _curve(data, start, BODY_CHARGE, vgs - vbs)
    value, by_g, by_d, by_b = _half(data, start, vgs, vds, vbs, vds < 0)
    if abs(vds) < _BLEND:
        # The halves meet in value, but a compact model's own capacitances may jump here.
        other, other_by_g, other_by_d, other_by_b = _half(data, start, vgs, vds, vbs, vds >= 0)
        t = abs(vds) / _BLEND
        share = 0.5 - t * (0.75 - 0.25 * t * t)
        share_by_d = (1 - t * t) * (0.75 if vds < 0 else -0.75) / _BLEND
        by_g += share * (other_by_g - by_g)
        by_d += share * (other_by_d - by_d) + share_by_d * (other - value)
        by_b += share * (other_by_b - by_b)
        value += share * (other - value)

    for pin in range(3):
        for row, quantity in ((8 * pin, CHANNEL + pin), (8 * pin + 4, DRAIN_CHARGE + pin)):
            out[row, lane] = polarity * item(value, quantity)
            out[row + 1, lane] = item(by_g, quantity)
            out[row + 2, lane] = item(by_d, quantity)
            out[row + 3, lane] = item(by_b, quantity)
    out[24, lane] = item(value, WHITE)
    out[25, lane] = item(value, FLICKER)
    out[26, lane] = _number(data, start + _FLICKER_EXPONENT)

    out[0, lane] -= polarity * to_drain
    out[2, lane] += drain_conductance
    out[3, lane] -= drain_conductance
    out[16, lane] += polarity * (to_source + to_drain)
    out[18, lane] -= drain_conductance
    out[19, lane] += source_conductance + drain_conductance
    for row, sign in ((12, 1), (20, -1)):
        out[row, lane] += sign * polarity * charge
        out[row + 1, lane] += sign * capacitance
        out[row + 3, lane] -= sign * capacitance
