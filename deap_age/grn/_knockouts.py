"""What knockouts say of a link directly: whether the target moves when the regulator is taken away.

The fitted equations cannot tell a cause from a fellow target whose level follows the same cause. An
intervention can, so its outcome is weighed on its own, and enters the search as the odds of each link.
"""

import numpy as np

from ._data import ExpressionData, Floats

_FEWEST_STATES = 6
_EVEN_NOISE = 0.5  # the power of a level whose noise is about the same at every level
_OUTLIER = 3.0  # standard deviations
_POOLED_STATES = 4  # how many of a gene's own states the other genes' noise counts for
_MOST_FREEDOM = 30
_EFFECT_SIZE, _EFFECT_FREEDOM = 6.0, 4  # of a whole knockout's effect, in standard deviations
_MOST_SUPPORT = 2.0  # An effect may be indirect however clear it is, and the equations weigh it too.


def knockout_support(data: ExpressionData) -> Floats:
    """The log Bayes factor [regulator, target] of an effect in the regulator's mutants; 0 without any."""
    support = np.zeros((len(data.genes),) * 2)
    induced = data.levels[:, data.is_inducer]
    chosen = [
        index
        for index, span in enumerate(data.spans)
        if np.isnan(data.times[span.start]) and not data.perturbed[index] and not induced[span.start].any()
    ]
    lost = np.abs(1 - data.transcribed[chosen])
    if len(chosen) < _FEWEST_STATES or not lost.any():
        return support

    levels = np.maximum(data.levels[[data.spans[index].start for index in chosen]], 0) ** _EVEN_NOISE
    scores, freedom = _standardised(np.ma.masked_invalid(np.where(lost > 0, np.nan, levels)))
    for row in np.flatnonzero((lost > 0).sum(axis=1) == 1):
        regulator = lost[row].argmax()
        size = np.hypot(1, _EFFECT_SIZE * min(lost[row, regulator], 1) ** 2)
        effect = _log_student(scores[row] / size, _EFFECT_FREEDOM) - np.log(size)
        support[regulator] += (effect - _log_student(scores[row], freedom)).filled(0)
    return np.clip(support, -_MOST_SUPPORT, _MOST_SUPPORT)


def _standardised(levels: np.ma.MaskedArray) -> tuple[np.ma.MaskedArray, Floats]:
    """Each level in standard deviations from the gene's usual one, and the degrees of freedom of those.

    Most mutants leave a gene alone, so together they are a better wild type than one sample of it.
    """
    centre = np.ma.median(levels, axis=0)
    spread = 1.4826 * np.ma.median(np.abs(levels - centre), axis=0)
    pooled = np.ma.median(spread / centre) * centre
    for _ in range(3):
        usual = np.ma.masked_where(np.abs(levels - centre) > _OUTLIER * np.ma.maximum(spread, pooled), levels)
        centre, count = usual.mean(axis=0), usual.count(axis=0)
        squares = count * usual.var(axis=0) + _POOLED_STATES * pooled**2
        spread = np.ma.sqrt(squares / (count - 1 + _POOLED_STATES))
    floor = 1e-3 * levels.max(axis=0)  # Data without noise.
    return (levels - centre) / np.ma.maximum(spread, floor), np.clip(count, 1, _MOST_FREEDOM)


def _log_student(x: np.ma.MaskedArray, freedom: Floats | int) -> np.ma.MaskedArray:
    from scipy.special import betaln

    return -(freedom + 1) / 2 * np.ma.log(1 + x**2 / freedom) - np.log(freedom) / 2 - betaln(0.5, freedom / 2)
