"""Where to measure a MOSFET, and how the measurements become the smooth quantities of its table."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.tables import (
    JUNCTION_STEP,
    MOST_KNOTS,
    Floats,
    Grid,
    Half,
    Samples,
    body_spline,
    onset,
    spline,
)
from .tracer import Tracer

_NEAR_ZERO = 2.0**-13
"""Stands for vds = 0 where a quantity is divided by vds, or depends on which pin is the source."""
_LEAST_CURRENT = 1e-15
_LEAST_NOISE = 1e-32
_NOTHING = -120.0
"""The logarithm of a quantity that is absent."""


class _Junctions(NamedTuple):
    voltages: Floats
    currents: Floats
    """[source or drain, voltage]"""

    def at(self, side: int, voltages: Floats) -> Floats:
        return np.interp(voltages, self.voltages, self.currents[side])


class _Noise(NamedTuple):
    white: Floats
    flicker: Floats
    exponent: float


def characterise(tracer: Tracer, volts: float) -> Samples:
    """Measure a device whose pins differ by up to `volts`."""
    junctions = _junctions(tracer, volts)
    vbs = _body_knots(junctions, volts)
    threshold = _threshold(tracer, vbs, volts)
    grid = Grid(vbs, _drain_knots(volts), _gate_knots(threshold, volts))
    tracers = [tracer, replace(tracer, exchanged=True)]
    if _alike(tracers, grid, threshold):
        tracers.pop()

    # Capacitances and noise cost ten times as much as currents, and can do with fewer points.
    sparse = Grid(vbs, np.maximum(_thinned(grid.vds, 2), _NEAR_ZERO), grid.overdrive)
    sparse_threshold = threshold[np.isin(vbs, sparse.vbs)]
    dense = grid._replace(vds=np.insert(grid.vds, 1, _NEAR_ZERO))
    currents = [
        _currents(one.currents(dense, threshold), dense, junctions, source, volts)
        for source, one in enumerate(tracers)
    ]
    capacitances = [
        _resampled(one.capacitances(sparse, sparse_threshold), sparse, grid, 1) for one in tracers
    ]
    noises = [_separated(one.noise(sparse, sparse_threshold)) for one in tracers]

    channels = [half.quantities[..., 0] for half in currents]
    charges = _charges(capacitances, channels, grid, threshold, volts)
    power = _flicker_power(noises[0].flicker, sparse)
    halves = []
    for half, channel, charge, noise in zip(currents, channels, charges, noises, strict=True):
        flicker = noise.flicker / onset(sparse.vds, volts)[:, None] ** power
        logarithms = [
            _noise_logarithm(noise.white, channel, 1, sparse, grid),
            _noise_logarithm(flicker, channel, power, sparse, grid),
        ]
        halves.append(half._replace(quantities=np.block([half.quantities, charge, np.stack(logarithms, -1)])))
    lowest, exponent = junctions.voltages[0], noises[0].exponent
    return Samples(
        tracer.polarity, volts, grid, threshold, lowest, junctions.currents, halves, power, exponent
    )


def _junctions(tracer: Tracer, volts: float) -> _Junctions:
    currents = tracer.junctions(-2 * volts, 1.5, JUNCTION_STEP)
    voltages = -2 * volts + JUNCTION_STEP * np.arange(currents.shape[1])
    tame = abs(currents).max(0) < 10  # Some models' exponentials have no limit.
    return _Junctions(voltages[tame], currents[:, tame])


def _knots(end: float, spacing: Callable[[float], float], most: int) -> Floats:
    """Up to `most` knots from 0 to `end`, about `spacing` apart, on whole steps of the junctions."""
    places = np.arange(0, end + JUNCTION_STEP, JUNCTION_STEP)
    counted = np.cumsum([0, *(JUNCTION_STEP / spacing(place) for place in places[:-1])])
    count = int(np.clip(round(counted[-1]) + 1, 3, most))
    return np.unique(places[np.searchsorted(counted, np.linspace(0, counted[-1], count))])


def _body_knots(junctions: _Junctions, volts: float) -> Floats:
    """They end where the junctions' current begins to hide the channel's."""
    conducting = (junctions.currents.sum(0) > 1e-5) & (junctions.voltages > 0)
    highest = np.clip(junctions.voltages[conducting].min(initial=1.0), 0.25, 0.75)
    forward = JUNCTION_STEP * np.round(np.array([0, 0.06, 0.3, 0.65, 1]) * highest / JUNCTION_STEP)
    return np.concatenate([-_knots(volts, lambda v: 0.12 + 0.2 * v, 13)[:0:-1], forward])


def _drain_knots(volts: float) -> Floats:
    return _knots(volts, lambda v: max(1 / 64, 0.12 * v), 48)


def _gate_knots(threshold: Floats, volts: float) -> Floats:
    below = _knots(
        max(volts + threshold.max(), 1.5), lambda v: np.clip(0.2 * v, 1 / 32, max(1 / 6, 0.2 * (v - 2))), 32
    )
    above = _knots(max(volts - threshold.min(), 1.5), lambda v: max(1 / 32, 0.125 * v), MOST_KNOTS - 31)
    return np.concatenate([-below[:0:-1], above])


def _thinned(knots: Floats, stride: int) -> Floats:
    """Every so many knots, counted from 0 V, and both ends."""
    kept = (np.arange(len(knots)) - np.searchsorted(knots, 0)) % stride == 0
    kept[[0, -1]] = True
    return knots[kept]


def _threshold(tracer: Tracer, vbs: Floats, volts: float) -> Floats:
    """The gate voltages that pass one current: that at which the unbiased device's curve bends most."""
    step, end = 1 / 64, min(volts, 6) + 2
    currents = tracer.transfer(-end, end, step, 0.05, vbs)
    currents = np.maximum.accumulate(currents - currents[:, :1], axis=1)
    vgs = -end + step * np.arange(currents.shape[1])
    unbiased = currents[np.searchsorted(vbs, 0)]
    # A model without weak inversion bends most where it passes nothing.
    level = max(unbiased[np.diff(unbiased, 2).argmax() + 1], 0.2 * np.diff(unbiased).max())
    return np.array([np.interp(level, row, vgs) for row in currents])


def _alike(tracers: list[Tracer], grid: Grid, threshold: Floats) -> bool:
    """Whether the device is the same either way round."""
    probe = Grid(grid.vbs[[1, -1]], grid.vds[[4, -1]], grid.overdrive[::8])
    for measure, least in ((Tracer.currents, 1e-14), (Tracer.capacitances, 1e-21)):
        one, other = (measure(tracer, probe, threshold[[1, -1]]) for tracer in tracers)
        if not np.allclose(one, other, rtol=1e-4, atol=least):
            return False
    return True


def _resampled(values: Floats, given: Grid, wanted: Grid, first_axis: int = 0) -> Floats:
    axes = zip((body_spline, spline, spline), given, wanted, strict=True)
    for axis, (fit, old, new) in enumerate(axes, first_axis):
        if not np.array_equal(old, new):
            values = fit(values, old, axis)(new)
    return values


def _logarithm(values: Floats, trusted: NDArray[np.bool_], overdrive: Floats) -> Floats:
    """The logarithm, carried on in a straight line below the overdrives at which it can be measured."""
    logarithm = np.log(np.where(trusted, values, 1.0))
    unbroken = np.logical_and.accumulate(trusted[..., ::-1], -1).sum(-1, keepdims=True)
    lowest = len(overdrive) - np.maximum(unbroken, 2)
    here, above = (np.take_along_axis(logarithm, lowest + n, -1) for n in range(2))
    slope = np.maximum((above - here) / np.diff(overdrive)[lowest], 0)
    line = here + slope * (overdrive - overdrive[lowest])
    return np.where(unbroken < 2, _NOTHING, np.where(overdrive < overdrive[lowest], line, logarithm))


def _currents(measured: Floats, grid: Grid, junctions: _Junctions, source_side: int, volts: float) -> Half:
    """The channel, gate and bulk quantities, from currents at vds = 0, near it, and at the other knots."""
    into_source, gate, bulk = measured
    vbs, vds = grid.vbs[:, None, None], grid.vds[:, None]
    to_source, to_drain = junctions.at(source_side, vbs), junctions.at(1 - source_side, vbs - vds)
    channel = (into_source[:, :1] - into_source)[:, 1:]
    # Conducting junctions disturb each other through the body's resistance, whatever the gate does.
    conducting = (grid.vbs > 0) & (
        abs(junctions.currents.sum(0)[np.searchsorted(junctions.voltages, grid.vbs)]) > 1e-9
    )
    disturbance = np.where(conducting[:, None, None], channel[..., :1], 0)
    channel = (channel - disturbance) / onset(vds[1:], volts)
    least = _LEAST_CURRENT + 1e-2 * abs(disturbance) / onset(vds[1:], volts) + 1e-5 * abs(to_source)
    logarithm = _logarithm(channel, channel > least, grid.overdrive)
    knots = np.delete(grid.vds, 1)
    logarithm = spline(logarithm, grid.vds[1:], 1)(knots)

    # For the same reason, the small currents are held at their last values before the junctions conduct.
    clean = np.minimum(np.arange(len(grid.vbs)), np.count_nonzero(~conducting) - 1)
    gate, bulk = (np.delete(current, 1, 1)[clean] for current in (gate, bulk - to_source - to_drain))
    return Half(np.stack([logarithm, gate, bulk], -1), (-into_source - to_source)[clean, 0])


def _integral(values: Floats, knots: Floats, axis: int, start: int) -> Floats:
    """Along an axis of the grid, from the knot numbered `start`."""
    found = (spline if axis else body_spline)(values, knots, axis).antiderivative()(knots)
    return found - found.take([start], axis)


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
    body_effect = body_spline(threshold, grid.vbs)(grid.vbs, 1)[:, None, None]

    def exchanged(charges: Floats) -> Floats:
        return np.concatenate([-charges.sum(-1, keepdims=True), charges[..., 1:]], -1)

    by_gate, _, by_bulk = (capacitances[0][:, :, 0] + exchanged(capacitances[-1][:, :, 0])) / 2
    at_zero = _integral(
        (by_bulk + body_effect * by_gate)[:, [off]], grid.vbs, 0, int(np.searchsorted(grid.vbs, 0))
    )
    at_zero = at_zero + _integral(by_gate, grid.overdrive, 1, off)

    found = []
    for shared, (by_gate, by_drain, _), channel in zip(
        (at_zero, exchanged(at_zero)), capacitances, channels, strict=False
    ):
        charges = _integral(by_drain, grid.vds, 1, saturated)
        charges += _integral(by_gate[:, [saturated]], grid.overdrive, 2, off)
        misfit = shared[:, None] - charges[:, :1]
        factors = onset(grid.vds, volts)[:, None]
        share = np.exp(channel - channel[:, [saturated]]) * factors / factors[saturated]
        triode = np.maximum(1 - share, 0)[..., None] ** 1.5
        found.append(charges + misfit[:, :, [off]] + triode * (misfit - misfit[:, :, [off]]))
    return found


def _separated(densities: Floats) -> _Noise:
    """Split the densities at 1, 10 and 100 Hz into white noise and flicker."""
    first, second = densities[0] - densities[1], densities[1] - densities[2]
    clear = (second > 1e-6 * densities[1]) & (first > 0)
    exponent = float(np.median(np.log10(first[clear] / second[clear]))) if clear.any() else 1.0
    flicker = np.where(clear, first / (1 - 10**-exponent), 0)
    white = densities[2] - flicker / 100**exponent
    return _Noise(
        white - white[..., :1], flicker, exponent
    )  # What is left when it is off is not the channel's.


def _flicker_power(flicker: Floats, grid: Grid) -> float:
    """The power of vds with which flicker vanishes."""
    near_zero, small = flicker[np.searchsorted(grid.vbs, 0), :2, -1]
    if min(near_zero, small) <= 0:
        return 0.0
    return round(float(np.log(small / near_zero) / np.log(grid.vds[1] / grid.vds[0])), 1)


def _noise_logarithm(density: Floats, channel: Floats, power: float, sparse: Grid, grid: Grid) -> Floats:
    """Noise follows a power of the current, which is known at more points, so their ratio is interpolated."""
    known = _resampled(channel, grid, sparse)
    logarithm = _logarithm(density, density > _LEAST_NOISE, grid.overdrive)
    return _resampled(logarithm - power * known, sparse, grid) + power * channel
