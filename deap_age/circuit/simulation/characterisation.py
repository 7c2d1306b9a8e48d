"""Where to measure a MOSFET, and how the measurements become the smooth quantities of its table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.table_packing import Grid, Half, Samples, body_spline, spline
from ..devices.tables import CHANNEL, CURVE_STEP, MARGIN, MOST_KNOTS, Floats, onset
from ..devices.terms import Unsupported
from .tracer import Tracer

_NEAR_ZERO = 2.0**-13
"""Stands for vds = 0 where a quantity is divided by vds, or depends on which pin is the source."""
_LEAST_CURRENT = 1e-15
_LEAST_NOISE = 1e-32
_STEEPEST, _DEEPEST = 150.0, 50.0
"""How fast, for each volt, and how far a logarithm may be carried on. A model may switch off at once."""
_NOTHING = -120.0
"""The logarithm of a quantity that is absent."""


class _Junctions(NamedTuple):
    voltages: Floats
    currents: Floats
    """[source or drain, voltage]"""

    def at(self, side: int, voltages: Floats) -> Floats:
        return np.interp(voltages, self.voltages, self.currents[int(side)])


class _Noise(NamedTuple):
    logarithms: Floats
    """[vbs, vds, overdrive, white or flicker]"""
    flicker_power: float
    flicker_exponent: float


def characterise(tracer: Tracer, volts: float) -> Samples:
    """Measure a device whose pins differ by up to `volts`, or raise `Unsupported` if no spline follows it."""
    junctions = _junctions(tracer, volts)
    vbs = _body_knots(junctions, volts)
    threshold, bend = _threshold(tracer, vbs, volts)
    grid = Grid(vbs, _drain_knots(volts), _gate_knots(threshold, bend, volts))
    tracers = [tracer, replace(tracer, exchanged=True)]
    if _alike(tracers, grid, threshold):
        tracers.pop()

    currents = [_currents(one, grid, threshold, junctions, volts) for one in tracers]
    channels = [half.quantities[..., CHANNEL] for half in currents]
    _check_between_knots(tracer, channels[0], grid, threshold, volts)

    # Capacitances and noise cost ten times as much as currents, and can do with fewer points.
    kept = (vbs > 0) | _every_other(vbs)
    sparse = Grid(vbs[kept], np.maximum(grid.vds[_every_other(grid.vds)], _NEAR_ZERO), grid.overdrive)
    body_charge = _body_charge(tracer, junctions.voltages, vbs[0], threshold[0])
    capacitances = [
        _resampled(_capacitances(one, sparse, threshold[kept], body_charge), sparse, grid, 1)
        for one in tracers
    ]
    charges = _charges(capacitances, channels, grid, threshold, volts)
    noises = [
        _noise(one, channel, sparse, threshold[kept], grid, volts)
        for one, channel in zip(tracers, channels, strict=True)
    ]
    halves = [
        half._replace(quantities=np.block([half.quantities, charge, noise.logarithms]))
        for half, charge, noise in zip(currents, charges, noises, strict=True)
    ]
    return Samples(
        polarity=tracer.polarity,
        volts=volts,
        grid=grid,
        threshold=threshold,
        curves_lowest=junctions.voltages[0],
        curves=np.vstack([junctions.currents, body_charge(junctions.voltages)]),
        halves=halves,
        flicker_power=noises[0].flicker_power,
        flicker_exponent=noises[0].flicker_exponent,
        charge_error=_charge_error(charges[0], capacitances[0], grid, threshold),
    )


def _junctions(tracer: Tracer, volts: float) -> _Junctions:
    lowest = -2 * MARGIN * volts
    currents = tracer.junctions(lowest, 1.5, CURVE_STEP)
    voltages = lowest + CURVE_STEP * np.arange(currents.shape[1])
    tame = abs(currents).max(0) < 10  # Some models' exponentials have no limit.
    return _Junctions(voltages[tame], currents[:, tame])


def _knots(end: float, spacing: Callable[[float], float], most: int) -> Floats:
    """Up to `most` knots from 0 to `end`, about `spacing` apart, on whole steps of the curves."""
    places = np.arange(0, end + CURVE_STEP, CURVE_STEP)
    counted = np.cumsum([0, *(CURVE_STEP / spacing(place) for place in places[:-1])])
    count = int(np.clip(round(counted[-1]) + 1, 3, most))
    return np.unique(places[np.searchsorted(counted, np.linspace(0, counted[-1], count))])


def _body_knots(junctions: _Junctions, volts: float) -> Floats:
    """They end where the junctions' current begins to hide the channel's."""
    conducting = (junctions.currents.sum(0) > 1e-5) & (junctions.voltages > 0)
    highest = np.clip(junctions.voltages[conducting].min(initial=1.0), 0.125, 0.75)
    forward = CURVE_STEP * np.round(np.array([0, 0.06, 0.3, 0.65, 1]) * highest / CURVE_STEP)
    return np.concatenate([-_knots(MARGIN * volts, lambda v: 0.12 + 0.2 * v, 13)[:0:-1], forward])


def _drain_knots(volts: float) -> Floats:
    return _knots(MARGIN * volts, lambda v: max(1 / 64, 0.12 * v), 48)


def _gate_knots(threshold: Floats, bend: float, volts: float) -> Floats:
    finest = np.clip(bend / 4, CURVE_STEP, 1 / 32)

    def spacing_below(depth: float) -> float:
        """The drain's voltage can lower a short device's threshold by half a volt."""
        return min(max(finest, 0.11 * depth, depth - 28 * finest), 0.25 + depth / 16)

    depth, height = max(volts + threshold.max(), 1.5), max(volts - threshold.min(), 1.5)
    below = _knots(MARGIN * depth, spacing_below, 32)
    above = _knots(MARGIN * height, lambda v: max(finest, 0.125 * v), MOST_KNOTS + 1 - len(below))
    return np.concatenate([-below[:0:-1], above])


def _every_other(knots: Floats) -> NDArray[np.bool_]:
    """Which knots to keep: every other one, counted from 0 V, and both ends."""
    kept = (np.arange(len(knots)) - np.searchsorted(knots, 0)) % 2 == 0
    kept[[0, -1]] = True
    return kept


def _threshold(tracer: Tracer, vbs: Floats, volts: float) -> tuple[Floats, float]:
    """The gate voltage at which the device turns on, for each vbs, and the width in volts of that bend."""
    step, end = 1 / 128, min(volts, 6) + 2
    currents = tracer.transfer(-end, end, step, 0, vbs) - tracer.transfer(-end, end, step, 0.01, vbs)
    # Leaks bend the curves' low ends, and falling mobility their high ends.
    past_peak = np.arange(currents.shape[1]) > currents.argmax(1)[:, None]
    currents = np.where(past_peak, currents.max(1)[:, None], currents)
    currents = np.minimum.accumulate(currents[:, ::-1], 1)[:, ::-1]
    currents = np.maximum(currents - np.maximum(currents[:, :1], 0), 0)
    vgs = -end + step * np.arange(currents.shape[1])
    unbiased = currents[np.searchsorted(vbs, 0)]
    # Half a volt above its threshold a device is surely on. Far higher, its model may have bends of its own.
    surely_on = (unbiased[1:] > 1e-4 * unbiased[-1]) & (np.diff(unbiased) < 2 * step * unbiased[1:])
    rises = np.diff(unbiased[: surely_on.argmax() + 2])
    bends = np.diff(rises)
    if not bends.max(initial=0) > _LEAST_CURRENT:
        raise Unsupported(f"{tracer.title} cannot be tabulated, since no gate voltage turns it on and off")
    # A model without weak inversion bends most where it passes nothing.
    level = max(unbiased[bends.argmax() + 1], 0.2 * rises.max())
    threshold = np.array([np.interp(np.sqrt(level), np.sqrt(row), vgs) for row in currents])
    return threshold, step * rises.max() / bends.max()


def _alike(tracers: list[Tracer], grid: Grid, threshold: Floats) -> bool:
    """Whether the device is the same either way round."""
    probe = Grid(grid.vbs[[1, -1]], grid.vds[[4, -1]], grid.overdrive[::8])
    for measure, least in ((Tracer.currents, 1e-14), (Tracer.capacitances, 1e-21)):
        one, other = (measure(tracer, probe, threshold[[1, -1]]) for tracer in tracers)
        if not np.allclose(one, other, rtol=1e-4, atol=least):
            return False
    return True


def _resampled(values: Floats, given: Grid, wanted: Grid, first_axis: int = 0) -> Floats:
    for axis, (old, new) in enumerate(zip(given, wanted, strict=True)):
        if not np.array_equal(old, new):
            values = (spline if axis else body_spline)(values, old, first_axis + axis)(new)
    return values


def _logarithm(values: Floats, trusted: NDArray[np.bool_], overdrive: Floats) -> Floats:
    """The logarithm, carried on along its slope below the overdrives at which it can be measured."""
    logarithm = np.log(np.where(trusted, values, 1.0))
    unbroken = np.logical_and.accumulate(trusted[..., ::-1], -1).sum(-1, keepdims=True)
    lowest = len(overdrive) - np.maximum(unbroken, 2)
    here, above = (np.take_along_axis(logarithm, lowest + n, -1) for n in range(2))
    slope = np.clip((above - here) / np.diff(overdrive)[lowest], 0, _STEEPEST)
    line = here + _DEEPEST * np.tanh(slope * (overdrive - overdrive[lowest]) / _DEEPEST)
    return np.where(unbroken < 2, _NOTHING, np.where(overdrive < overdrive[lowest], line, logarithm))


def _currents(tracer: Tracer, grid: Grid, threshold: Floats, junctions: _Junctions, volts: float) -> Half:
    """The channel, gate and bulk quantities of a half."""
    measured = np.insert(grid.vds, 1, _NEAR_ZERO)
    into_source, gate, bulk = tracer.currents(grid._replace(vds=measured), threshold)
    vbs, vds = grid.vbs[:, None, None], measured[:, None]
    to_source, to_drain = junctions.at(tracer.exchanged, vbs), junctions.at(not tracer.exchanged, vbs - vds)
    channel = (into_source[:, :1] - into_source)[:, 1:] / onset(vds[1:], volts)
    # Conducting junctions disturb each other through the body's resistance, whatever the gate does.
    conducting = (vbs > 0) & (to_source + to_drain[:, :1] > 1e-9)
    disturbance = np.where(conducting, channel[..., [np.searchsorted(grid.overdrive, -1.2)]], 0)
    channel -= disturbance
    least = _LEAST_CURRENT + 1e-2 * abs(disturbance) + 1e-5 * abs(to_source)
    logarithm = spline(_logarithm(channel, channel > least, grid.overdrive), measured[1:], 1)(grid.vds)

    # For the same reason, the small currents are held at their last values before the junctions conduct,
    # forward or in breakdown.
    whole = np.where(to_drain < -1e-6, 0, np.arange(len(vds))[:, None])
    bulk = np.where(to_source < -1e-6, 0, bulk - to_source - to_drain)
    bulk = np.take_along_axis(bulk, np.maximum.accumulate(whole, 1), 1)
    clean = np.minimum(np.arange(len(vbs)), np.count_nonzero(~conducting) - 1)
    gate, bulk = (np.delete(current, 1, 1)[clean] for current in (gate, bulk))
    return Half(np.stack([logarithm, gate, bulk], -1), (-into_source - to_source)[clean, 0])


def _check_between_knots(
    tracer: Tracer, channel: Floats, grid: Grid, threshold: Floats, volts: float
) -> None:
    vbs, vds, overdrive = ((knots[1:] + knots[:-1]) / 2 for knots in grid)
    between = Grid(vbs[::-2][::-1], vds[::3], overdrive)
    gates = body_spline(threshold, grid.vbs)(between.vbs)
    into_source = tracer.currents(between._replace(vds=np.insert(between.vds, 0, 0)), gates)[0]
    measured = (into_source[:, :1] - into_source)[:, 1:]
    tabulated = onset(between.vds, volts)[:, None] * np.exp(_resampled(channel, grid, between))
    vgs = between.overdrive + gates[:, None, None]
    pins = np.broadcast_arrays(0, vgs, between.vds[:, None], between.vbs[:, None, None])
    covered = np.ptp(pins, axis=0) <= volts
    # A quarter of the current may be wrong where a model has a kink; it takes a spike to do worse.
    allowed = 0.25 * (abs(measured) + abs(into_source[:, :1]) + 1e-3 * measured[covered].max(initial=0))
    if not (abs(tabulated - measured) <= allowed)[covered].all():
        raise Unsupported(f"{tracer.title} cannot be tabulated, since its current is too rough for a spline")


def _body_charge(tracer: Tracer, voltages: Floats, vbs: float, threshold: float) -> Any:
    """The gate's charge on the bulk as a spline in vgb, measured where body bias keeps the device off."""
    vgb = np.arange(-2.5, np.clip(threshold - vbs - 0.5, -2, 1.5), 1 / 24)
    probe = Grid(np.array([vbs]), np.array([_NEAR_ZERO]), vgb)
    capacitances = -tracer.capacitances(probe, probe.vbs)[2, 0, 0, :, 1]
    return spline(spline(capacitances, vgb)(np.clip(voltages, vgb[0], vgb[-1])), voltages).antiderivative()


def _capacitances(tracer: Tracer, grid: Grid, threshold: Floats, body_charge: Any) -> Floats:
    """The tracer's, without that of the body's charge."""
    vgb = grid.overdrive + (threshold - grid.vbs)[:, None, None]
    body = body_charge(np.clip(vgb, body_charge.t[0], body_charge.t[-1]), 1)
    by_voltage, of_pin = [1, 0, -1], [0, 1, -1]
    return tracer.capacitances(grid, threshold) - np.einsum("v,bdg,p->vbdgp", by_voltage, body, of_pin)


def _integral(values: Floats, knots: Floats, axis: int, start: int) -> Floats:
    """Along an axis of the grid, from the knot numbered `start`."""
    found = (spline if axis else body_spline)(values, knots, axis).antiderivative()(knots)
    return found - found.take([start], axis)


def _body_effect(threshold: Floats, grid: Grid) -> Floats:
    return body_spline(threshold, grid.vbs)(grid.vbs, 1)[:, None, None]


def _charges(
    capacitances: list[Floats], channels: list[Floats], grid: Grid, threshold: Floats, volts: float
) -> list[Floats]:
    """For each half, [vbs, vds, overdrive, drain or gate or bulk]: the integral of its capacitances.

    No charges have exactly these derivatives if the device has series resistances, or Meyer's capacitances.
    The paths are chosen to keep the small capacitances of a saturated device, on which amplifiers depend,
    and leave what does not fit in the triode region.
    """
    off = int(np.searchsorted(grid.overdrive, -0.3))
    saturated = int(np.searchsorted(grid.vds, 0.6 * volts))
    unbiased = int(np.searchsorted(grid.vbs, 0))
    body_effect = _body_effect(threshold, grid)

    def exchanged(charges: Floats) -> Floats:
        return np.concatenate([-charges.sum(-1, keepdims=True), charges[..., 1:]], -1)

    by_gate, _, by_bulk = (capacitances[0][:, :, 0] + exchanged(capacitances[-1][:, :, 0])) / 2
    # Both halves are made to meet these charges at vds = 0.
    along_vbs = _integral((by_bulk + body_effect * by_gate)[:, [off]], grid.vbs, 0, unbiased)
    at_zero = along_vbs + _integral(by_gate, grid.overdrive, 1, off)

    found: list[Floats] = []
    for (by_gate, by_drain, _), channel in zip(capacitances, channels, strict=True):
        charges = _integral(by_drain, grid.vds, 1, saturated)
        charges += _integral(by_gate[:, [saturated]], grid.overdrive, 2, off)
        misfit = (exchanged(at_zero) if found else at_zero)[:, None] - charges[:, :1]
        factors = onset(grid.vds, volts)[:, None]
        share = np.exp(np.minimum(channel - channel[:, [saturated]], _DEEPEST)) * factors / factors[saturated]
        triode = np.maximum(1 - share, 0)[..., None] ** 1.5
        found.append(charges + misfit[:, :, [off]] + triode * (misfit - misfit[:, :, [off]]))
    return found


def _charge_error(charges: Floats, capacitances: Floats, grid: Grid, threshold: Floats) -> float:
    """Where the device is on, the median of the greatest error over the greatest capacitance."""
    by_gate = spline(charges, grid.overdrive, 2)(grid.overdrive, 1)
    by_drain = spline(charges, grid.vds, 1)(grid.vds, 1)
    by_bulk = body_spline(charges, grid.vbs)(grid.vbs, 1) - _body_effect(threshold, grid)[..., None] * by_gate
    errors = abs(np.array([by_gate, by_drain, by_bulk]) - capacitances).max((0, -1))
    shares = errors / (abs(capacitances).max((0, -1)) + 1e-24)
    return float(np.median(shares[..., grid.overdrive > 0]))


def _noise(
    tracer: Tracer, channel: Floats, sparse: Grid, threshold: Floats, grid: Grid, volts: float
) -> _Noise:
    known = _resampled(channel, grid, sparse)
    wanted = known.max((0, 1)) > np.log(10 * _LEAST_CURRENT)
    wanted[max(wanted.argmax() - 1, 0)] = True
    densities = np.zeros((3, *known.shape))
    densities[..., wanted] = tracer.noise(sparse._replace(overdrive=sparse.overdrive[wanted]), threshold)
    white, flicker, exponent = _separated(densities)
    # What is left where the device is quietest, and off, is not the channel's.
    off = np.where(wanted & (sparse.overdrive < 0), white, np.inf)
    floor = off.min(-1)[..., None]
    white = np.where(
        (np.arange(len(wanted)) > off.argmin(-1)[..., None]) & (white > 1.01 * floor), white - floor, 0
    )
    # At high overdrives, some models' noise falls through zero and ends without a value.
    white = np.fmax(white, 0.1 * np.fmax.accumulate(white, -1))
    flicker = np.where(flicker > 0, flicker, np.maximum.accumulate(flicker, -1))

    near_zero, small = flicker[np.searchsorted(sparse.vbs, 0), :2, np.searchsorted(sparse.overdrive, 0.5)]
    factors = onset(sparse.vds, volts)
    power = round(np.log(small / near_zero) / np.log(factors[1] / factors[0]), 1) if near_zero > 0 else 0.0
    logarithms = []
    for density, follows in ((white, 1.0), (flicker / factors[:, None] ** power, power)):
        logarithm = _logarithm(density, density > _LEAST_NOISE, grid.overdrive)
        # Noise follows a power of the current, which is known at more points, so their ratio is interpolated.
        logarithms.append(_resampled(logarithm - follows * known, sparse, grid) + follows * channel)
    return _Noise(np.stack(logarithms, -1), power, exponent)


def _separated(densities: Floats) -> tuple[Floats, Floats, float]:
    """The white noise, the flicker and its exponent, from the densities at 1, 10 and 100 Hz."""
    first, second = densities[0] - densities[1], densities[1] - densities[2]
    clear = (second > 1e-9 * densities[1]) & (first > 0)
    exponent = float(np.median(np.log10(first[clear] / second[clear]))) if clear.any() else 1.0
    flicker = np.where(clear, first / (1 - 10**-exponent), 0)
    return densities[2] - flicker / 100**exponent, flicker, exponent
