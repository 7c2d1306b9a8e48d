"""Expression data made ready for scoring: scaled, with gaps filled and noise estimated."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._data import ExpressionData, Floats

# In the interval after a perturbation starts or ends, a gene moves fast at first and then settles.
_HALFWAY_AFTER_SWITCH = 0.65
_NOISE_FLOOR = 0.1
_SHUT_OFF, _SHUT_OFF_NOISE = 0.02, 5.0


class Samples(NamedTuple):
    """Levels are in units of each gene's `scale`, and arrays are [gene, sample] unless noted."""

    observed: Floats  # NaN where missing
    filled: Floats  # a regulator's level: interpolated where missing, and never negative
    halfway: Floats  # the same, midway between a sample and the one before
    noise: Floats  # variance, but for a factor
    transcribed: Floats  # [gene, experiment]
    elapsed: Floats  # [sample]: since the one before; inf for an experiment's first
    exposure: Floats  # [sample]: the share of that interval under the unknown perturbation
    first: NDArray[np.int64]  # [experiment]: its first sample; then the number of samples
    is_inducer: NDArray[np.bool_]  # [gene]


def scales(data: ExpressionData) -> Floats:
    """Each gene's typical high level."""
    high = np.nanquantile(np.abs(data.levels), 0.97, axis=0)
    peak = np.nanmax(np.abs(data.levels), axis=0)
    return np.where(peak > 0, np.maximum(high, peak / 4), 1.0)


def prepare(data: ExpressionData, scale: Floats) -> Samples:
    observed = data.levels / scale
    typical = np.nanmedian(observed, axis=0)
    filled, halfway, smooth = (np.empty_like(observed) for _ in range(3))
    elapsed, exposure = np.full(len(observed), np.inf), np.zeros(len(observed))
    for span, transcribed, perturbed in zip(data.spans, data.transcribed, data.perturbed, strict=True):
        times = data.times[span]
        filled[span] = levels = np.maximum(_filled(times, observed[span], typical * transcribed), 0)
        padded = np.pad(levels, ((1, 1), (0, 0)), "edge")
        smooth[span] = (padded[:-2] + levels + padded[2:]) / 3
        progress = np.full(len(times), 0.5)
        if len(times) == 1:
            exposure[span] = perturbed > 0
        else:
            elapsed[span][1:] = np.diff(times)
            until = times[0] + perturbed * (times[-1] - times[0])
            exposure[span][1:] = np.clip((until - times[:-1]) / np.diff(times), 0, 1).round(9)
            progress[1:][np.abs(np.diff(exposure[span])) > 0.5] = _HALFWAY_AFTER_SWITCH
        halfway[span] = padded[:-2] + progress[:, None] * (levels - padded[:-2])
        # An inducer's level holds until the next sample, so an interval knows only the one at its start.
        filled[span][:, data.is_inducer] = padded[:-2, data.is_inducer]
    observed[:, data.is_inducer] = np.nan
    noise = (smooth + _NOISE_FLOOR) / (0.7 + _NOISE_FLOOR)
    # A perturbation that shuts a gene off hides its regulators' effects, which then no longer add up.
    noise[(observed < _SHUT_OFF) & (exposure > 0)[:, None]] = _SHUT_OFF_NOISE
    by_gene = [np.ascontiguousarray(a.T) for a in (observed, filled, halfway, noise, data.transcribed)]
    first = np.array([*(span.start for span in data.spans), len(observed)], np.int64)
    return Samples._make([*by_gene, elapsed, exposure, first, data.is_inducer])


def _filled(times: Floats, levels: Floats, fallback: Floats) -> Floats:
    filled = levels.copy()
    for gene in np.flatnonzero(np.isnan(levels).any(axis=0)):
        known = ~np.isnan(levels[:, gene])
        filled[:, gene] = (
            np.interp(times, times[known], levels[known, gene]) if known.any() else fallback[gene]
        )
    return filled
