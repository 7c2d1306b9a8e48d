"""Which of two trials is the better, and by enough to count."""

import math
from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from deap_common.fitness import merit
from deap_common.neuroevolution.scoring import Objective
from deap_common.neuroevolution.trial import Trial, margin

_size = attrgetter("size")


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The scored trials, the fittest first. Of two that are equally fit, the smaller wins."""
    scored = sorted((trial for trial in trials if trial.scored), key=_size)
    return sorted(scored, key=lambda trial: merit(trial.individual), reverse=True)


class Ranking:
    """Compares trials by the first objective."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.origin = 0.0
        """A merit from before any tuning, against which gains are measured."""

    def merit(self, trial: Trial) -> float:
        return self._objective.merit(trial.individual.fitness.values)

    def beats(self, trial: Trial, other: Trial, tolerance: float) -> bool:
        """By over `tolerance` and, under noise, the standard error of the difference."""
        doubt, of, theirs = 0.0, self._objective.merit, other.scores
        gaps = [of(own) - of(theirs[seed]) for seed, own in trial.scores.items() if seed in theirs]
        if len(gaps) > 1 and all(map(math.isfinite, gaps)):
            doubt = float(np.std(gaps, ddof=1)) / math.sqrt(len(gaps))
        return self.merit(trial) - doubt > self.merit(other) + margin(
            self.merit(other), self.origin, tolerance
        )

    def front(self, trials: Iterable[Trial], tolerance: float = 0.0) -> list[Trial]:
        """The fittest of each size that beats all smaller ones by over `tolerance`, the smallest first."""
        front: list[Trial] = []
        for trial in sorted(ranked(trials), key=_size):
            if not front or (
                self.beats(trial, front[-1], tolerance)
                if tolerance
                else merit(trial.individual) > merit(front[-1].individual)
            ):
                front.append(trial)
        return front
