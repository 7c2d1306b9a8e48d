"""Where a run begins, and with which tuner and step sizes."""

import random

import numpy as np

from deap_common.neuroevolution.encoding import INTO_HIDDEN, Structure
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.neuroevolution.trial import INHERITED, Run, Trial
from deap_common.tuning import CovarianceTuner, GradientTuner, Tuner, paired_size

# Step sizes by a link's role: direct, into a hidden neuron, out of one.
_EVEN = (1.0, 1.0, 1.0)
_FRESH = (0.3, 1.5, 0.5)
"""Varied hidden neurons under unsaturated outputs meet the fewest poor optima."""
_NOISY_INHERITED = (1.0, 0.5, 0.3)
"""Hidden neurons must not drown what the direct links have learnt."""

_USUAL_FAN_IN = 9
"""A neuron with more links gets smaller steps, so that its sum varies no more."""


def new_run(structure: Structure, trial: Trial, noisy: bool, settings: NeuroSettings) -> Run:
    """A run on a structure with at least one weight."""
    layout, size, centre, steps, gain, fan_in, role = structure
    bound, fresh = np.maximum(abs(centre), settings.bound), trial.way != INHERITED
    smoothing = noisy and not trial.exacting
    if fresh or noisy:
        by_role = _EVEN if not size[0] or (fresh and smoothing) else _FRESH if fresh else _NOISY_INHERITED
        steps = np.array(by_role)[role.astype(int)] * np.minimum(np.sqrt(_USUAL_FAN_IN / fan_in), 1) / gain
    if fresh:  # Hidden neurons that all began at zero would all get the same slope.
        normal = np.array([random.gauss(0, 1 if smoothing else 2) for _ in centre])
        centre = np.where(role == INTO_HIDDEN, steps * normal, 0.0)
    steps = np.minimum(trial.scale * steps, bound)
    tuner: Tuner
    if smoothing or len(centre) > settings.most_covariance:
        tuner = GradientTuner(centre, steps, settings.lambda_, noisy, bound)
    else:
        tuner = CovarianceTuner(
            centre, steps, paired_size(len(centre), settings.lambda_) if noisy else settings.lambda_
        )
    return Run(layout, size, tuner, bound.tolist(), exploring=fresh and smoothing)
