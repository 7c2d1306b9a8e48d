"""Evaluating a MOSFET's table in a kernel."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from deap_common.kernels import inlined, inner

from ..._simd import Vector, lane_bits
from ..._simd import lane as item
from .lanes import exp
from .tables import (
    BLEND,
    BODY_CHARGE,
    BULK,
    BULK_CHARGE,
    CHANNEL,
    CURVE_LENGTH,
    CURVE_STEP,
    CURVES,
    CURVES_LOWEST,
    DRAIN_CHARGE,
    DRAIN_JUNCTION,
    EDGES,
    FAR_ABOVE,
    FAR_BELOW,
    FIRST,
    FLICKER,
    FLICKER_EXPONENT,
    FLICKER_POWER,
    FORWARD,
    GATE,
    GATE_CHARGE,
    HIGH,
    LAST,
    LOW,
    MOST_KNOTS,
    OVERDRIVE,
    PLANE,
    POLARITY,
    POLYNOMIALS,
    REVERSE,
    ROOM_ABOVE,
    ROOM_BELOW,
    ROW,
    SOURCE_JUNCTION,
    THRESHOLD,
    VBS,
    VDS,
    VOLTS,
    WHITE,
    Floats,
    Table,
    onset_and_slope,
)

ROWS = 27
"""The rows of `look_up`'s result."""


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
def _number(data: Table, at: int) -> float:
    return np.float64(data[np.uintp(at)])  # An unsigned index spares numba's test for a negative one.


@inlined
def _squeezed(data: Table, axis: int, voltage: float) -> tuple[float, float]:
    """The voltage at which an axis is read, and its slope. Splines cannot be trusted far past their knots."""
    inside = min(max(voltage, _number(data, axis + LOW)), _number(data, axis + HIGH))
    beyond = voltage - inside
    if beyond == 0:
        return voltage, 1.0
    fade = 1 / (1 + abs(beyond) / _number(data, axis + (ROOM_ABOVE if beyond > 0 else ROOM_BELOW)))
    return inside + beyond * fade, fade * fade


@inlined
def _far(data: Table, axis: int, voltage: float) -> Any:
    """The slopes by which the quantities make up for what squeezing takes from a voltage."""
    return _eight(data, axis + (FAR_ABOVE if voltage > 0 else FAR_BELOW))


@inlined
def _weights(data: Table, axis: int, voltage: float, scale: float) -> tuple[int, Any, Any]:
    """The first of the four coefficients that count at `voltage`, their weights, and the weights' slopes."""
    inside = min(max(voltage, _number(data, axis + FIRST)), _number(data, axis + LAST))
    first = max(_count_bits(lane_bits(_edges(data, axis + EDGES) <= inside)) - 1, 0)
    distance = inside - _number(data, axis + EDGES + first)
    at = axis + POLYNOMIALS + 32 * first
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
    read_b, scale_b = _squeezed(data, start + VBS, vbs)
    first_b, weights_b, slopes_b = _weights(data, start + VBS, read_b, scale_b)
    read_d, scale_d = _squeezed(data, start + VDS, vds)
    first_d, weights_d, slopes_d = _weights(data, start + VDS, read_d, scale_d)
    threshold = _four(data, start + THRESHOLD + first_b)
    overdrive = vgs - _total(weights_b * threshold)
    read_g, scale_g = _squeezed(data, start + OVERDRIVE, overdrive)
    first_g, weights_g, slopes_g = _weights(data, start + OVERDRIVE, read_g, scale_g)

    row, plane = int(_number(data, start + ROW)), int(_number(data, start + PLANE))
    first_plane = start + int(_number(data, start + (REVERSE if exchanged else FORWARD))) + first_b * plane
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
        far_g, far_d = _far(data, start + OVERDRIVE, overdrive), _far(data, start + VDS, vds)
        value += (overdrive - read_g) * far_g + (vds - read_d) * far_d
        by_g += (1 - scale_g) * far_g
        by_d += (1 - scale_d) * far_d
    body_effect = _total(slopes_b * threshold)
    by_b -= body_effect * by_g
    leak_by_b -= body_effect * leak_by_g

    factor, factor_by_d = onset_and_slope(vds, _number(data, start + VOLTS))
    grown, power = exp(value), _number(data, start + FLICKER_POWER)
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
    count = int(_number(data, start + CURVE_LENGTH))
    steps = (voltage - _number(data, start + CURVES_LOWEST)) / CURVE_STEP
    inside = min(steps, count - 3.0) if steps > 0 else 0.0
    first = min(int(inside), count - 4)
    four = _four(data, start + CURVES + curve * count + first)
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
    polarity = _number(data, start + POLARITY)
    vgs, vds, vbs = polarity * vgs, polarity * vds, polarity * vbs
    to_source, source_conductance = _curve(data, start, SOURCE_JUNCTION, vbs)
    to_drain, drain_conductance = _curve(data, start, DRAIN_JUNCTION, vbs - vds)
    charge, capacitance = _curve(data, start, BODY_CHARGE, vgs - vbs)
    value, by_g, by_d, by_b = _half(data, start, vgs, vds, vbs, vds < 0)
    if abs(vds) < BLEND:
        # The halves meet in value, but a compact model's own capacitances may jump here.
        other, other_by_g, other_by_d, other_by_b = _half(data, start, vgs, vds, vbs, vds >= 0)
        t = abs(vds) / BLEND
        share = 0.5 - t * (0.75 - 0.25 * t * t)
        share_by_d = (1 - t * t) * (0.75 if vds < 0 else -0.75) / BLEND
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
    out[26, lane] = _number(data, start + FLICKER_EXPONENT)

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
