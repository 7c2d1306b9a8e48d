"""The slow time scale: which structure to tune next."""

import functools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any

from deap_common.neuroevolution.encoding import Breeder, Encoding, Structure
from deap_common.neuroevolution.ranking import ranked
from deap_common.neuroevolution.search import StructureSearch
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.neuroevolution.trial import FRESH, INHERITED, RESTARTED, Trial, margin
from deap_common.search import drive

_NOISY_GENERATIONS = 8
"""Of the tuner, between two comparisons with the survivors."""
_NOISY_WINDOWS = 5
"""An epoch is also this many times as long as the window, lest comparing take as much as tuning."""
_QUICK_TO_WRITE = 16
"""A network with no more weights always becomes a genome, so that `offspring` shows every run's best."""
_SCALES = (1.0, 0.25, 4.0, 0.0625)
"""Under noise the step size is fixed. Starts from nothing try these in turn while tuning only does harm."""


class GrowingSearch(StructureSearch):
    """A structure is tuned until it stalls, and then gives way to another.

    The next is a child of a survivor that inherits its weights, a child that starts from nothing, or a
    survivor that starts again. Each of these ways gets evaluations in proportion to its successes. Failures
    make the search more patient, bolder in its mutations and step sizes, and wider.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        encoding: Encoding,
        breeder: Breeder,
        evaluate: Callable[..., Any],
        settings: NeuroSettings,
    ) -> None:
        super().__init__(population, toolbox, encoding, evaluate, settings)
        self._breeder = breeder

    def _showing(self, trials: list[Trial]) -> list[Trial]:
        return trials[:2] if self.noisy else self._ranking.front(trials)[-self.settings.size :]

    def _job_settings(self) -> NeuroSettings:
        """Failures make tuning more patient."""
        settings, patience = self.settings, min(1 + self._counts["failures"] / 16, 10)
        return settings.replace(
            patience=settings.patience * patience, tolerance=settings.tolerance / patience**2
        )

    def _effort(self, trial: Trial) -> int:
        assert trial.run is not None
        if self.noisy:
            generations = _NOISY_GENERATIONS * trial.run.tuner.size * max(trial.run.episodes, 2)
            return min(self.settings.effort, max(generations, _NOISY_WINDOWS * len(self._window)))
        return min(self.settings.effort, self.settings.first_effort + self.evaluations // 8)

    def _bar(self, trial: Trial) -> float:
        """A network must beat the smaller ones, and nearly equal those of its own size."""
        assert trial.run is not None
        bar, size = -math.inf, trial.run.size
        for other in ranked(self._trials) if len(trial.run.bound) > _QUICK_TO_WRITE else ():
            if other.size <= size:
                least = margin(self._ranking.merit(other), self._ranking.origin, self.settings.tolerance)
                bar = max(bar, self._ranking.merit(other) + least * (1 if other.size < size else -2))
        return bar

    def _plan(self) -> None:
        settled = [trial for trial in ranked(self._trials) if not trial.run]
        kept = set(map(id, self._showing(settled)))
        self._trials = [t for t in self._trials if id(t) in kept or t.run or (t.individual and not t.scored)]
        width = min(self.settings.width, 1 + self._counts["failures"] // 4)
        if self.noisy:  # The first network races a wider one, which it would otherwise keep waiting.
            width = 2 if not self._counts["runs"] else 1
        for _ in range(width - sum(trial.run is not None for trial in self._trials)):
            trial, structure = self._next_under_noise() if self.noisy else self._next()
            self._counts["runs"] += 1
            self._start(trial, structure)
            self._trials.append(trial)

    def _ended(self, trial: Trial) -> None:
        counts = self._counts
        rivals = [other for other in ranked(self._trials) if other is not trial][:1]
        if counts["runs"] <= 1 + self.noisy:  # The opening is no evidence for its way.
            counts[f"{FRESH} evaluations"], counts[f"{INHERITED} evaluations"] = int(self.noisy), 0
        elif trial.scored and all(
            self._ranking.beats(trial, rival, self.settings.tolerance) for rival in rivals
        ):
            counts[f"{trial.way} successes"] += 1
            counts["failures"] //= 2
        elif trial.way != RESTARTED:
            counts["failures"] += 1

    def _cheapest(self, shares: dict[str, float]) -> str:
        """The way that has spent least for each success. A share counts as that many successes."""
        counts = self._counts
        return min(
            shares,
            key=lambda way: (counts[f"{way} evaluations"] + 100) / (shares[way] + counts[f"{way} successes"]),
        )

    def _first(self) -> tuple[Trial, Structure]:
        structure = self._breeder.first(ranked(self._trials)[0].individual, self.noisy)
        return Trial(way=FRESH if self._counts["zero is better"] else INHERITED), structure

    def _next(self) -> tuple[Trial, Structure]:
        counts, breeder, settings = self._counts, self._breeder, self.settings
        if not counts["runs"]:
            return self._first()
        front = self._ranking.front(self._trials, self._job_settings().tolerance)
        restarts = settings.restart_share * (
            5 if breeder.recurrent else 1
        )  # Feedback makes many poor optima.
        way = self._cheapest({FRESH: 1.0, INHERITED: 1.0, RESTARTED: restarts})
        if way == RESTARTED:  # A small structure is cheap to try again.
            model = min(front, key=lambda trial: (1 + trial.restarts) * (1 + trial.size[0]))
            model.restarts += 1
            trial = Trial(way=way, scale=random.lognormvariate(0, 0.5))
            return trial, self.encoding.structure(model.individual, model.restarts)

        parent = front[-1] if random.random() < 0.8 else random.choice(front)
        parent.children += 1
        trial = Trial(way=way, scale=random.lognormvariate(0, min(counts["failures"] / 2, 1)))
        widening = (1.0 if way == FRESH else 0.5) * (0.5 if breeder.recurrent else 1.0)
        if breeder.widens and random.random() < widening:
            structure = breeder.widened(parent.individual, self._new_neurons(parent.size[0], way))
            if structure.size[0] > parent.size[0]:
                return trial, structure
        count = random.randint(1, min(1 + counts["failures"] // 2, 4))
        return trial, breeder.mutated(parent.individual, count, parent.children - 1)

    def _new_neurons(self, hidden: int, way: str) -> int:
        """An ample first layer is tuned sooner than a tight one. Later growth is in proportion to size."""
        first = 1 if self._breeder.recurrent else min(self.settings.neurons, max(2 * self._breeder.inputs, 1))
        return first if way == FRESH and not hidden else random.randint(1, max(first // 2, hidden // 2, 1))

    def _next_under_noise(self) -> tuple[Trial, Structure]:
        """Telling structures apart costs many episodes, so few are tried.

        The best is refined with smaller steps, or a network starts from nothing: a wider one after failures.
        """
        counts, breeder, best = self._counts, self._breeder, ranked(self._trials)[0]
        if not counts["runs"]:
            return self._first()
        lost = self._lost(best)
        counts["scales"] += lost
        scale = _SCALES[counts["scales"] % len(_SCALES)]
        if lost:
            smallest = min(ranked(self._trials), key=lambda trial: trial.size)
            return Trial(way=FRESH, scale=scale), breeder.first(smallest.individual, True)
        neurons, way = self.settings.noisy_neurons, self._cheapest({FRESH: 1.0, INHERITED: 1.0})
        if way == INHERITED:
            trial = Trial(way=way, scale=max(best.scale * 0.5 ** (1 + best.children % 4), 1e-3))
            trial.exacting = best.exacting
            best.children += 1
        else:
            trial = Trial(way=way, scale=scale * random.lognormvariate(0, min(counts["failures"] / 4, 1)))
            trial.exacting = counts["noisy starts"] % 2 == 0 and counts["runs"] > 1  # The tuners take turns.
            counts["noisy starts"] += counts["runs"] > 1
        lacking = neurons + 2 * counts["failures"] * (way == FRESH) - best.size[0]
        if breeder.widens and lacking > 0:
            return trial, breeder.widened(best.individual, min(lacking, neurons))
        if breeder.recurrent or not breeder.widens:
            return trial, breeder.mutated(best.individual, random.randint(1, 4), counts["runs"])
        return trial, self.encoding.structure(best.individual)

    def _lost(self, best: Trial) -> bool:
        """Whether the opening, and each scale since, has tuned networks that lose to doing nothing.

        Every structure can do nothing, so the step size is then to blame, and not a lack of neurons.
        """
        scales = self._counts["scales"]
        if self._counts["runs"] != 2 + scales or scales == len(_SCALES):
            return False
        if (inert := self._inert(best, self._window)) is None:
            return False
        beats = functools.partial(self._ranking.beats, tolerance=self.settings.tolerance)
        tuned = next((trial for trial in ranked(self._trials) if trial.way == FRESH), best)
        return beats(inert, tuned) and not beats(best, inert)  # The best may be an initial, inert genome.


class _WeightSearch(StructureSearch):
    """Tunes one structure, again from its best weights whenever a run stalls."""

    def _effort(self, trial: Trial) -> int:
        return min(self.settings.effort, 256) if self.noisy else self.settings.effort

    def _plan(self) -> None:
        (trial,) = self._trials
        if not trial.run:
            self._start(trial, self.encoding.structure(trial.individual))
            trial.scale *= 0.5 if self.noisy else 1.0


def tune(
    individual: Any,
    encoding: Encoding,
    evaluate: Callable[..., Any],
    evaluations: int,
    settings: NeuroSettings,
) -> None:
    """Replace an individual's genes by those of the best weights that `evaluations` find."""
    from deap import base

    if evaluations < 1:
        raise ValueError(f"evaluations must be at least 1, not {evaluations}")
    search = _WeightSearch([individual], base.Toolbox(), encoding, evaluate, settings)
    if len(encoding.structure(individual).weights):
        individual[:] = drive(search, None, max_evaluations=evaluations)[0][0]
