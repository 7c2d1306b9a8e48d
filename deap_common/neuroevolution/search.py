"""A population of structures, each tuned in epochs. Which structures are tried is left to a subclass."""

import functools
import math
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from deap_common.fitness import merit
from deap_common.genome import load_individual
from deap_common.neuroevolution.encoding import Encoding, Structure
from deap_common.neuroevolution.ranking import Ranking, ranked
from deap_common.neuroevolution.scoring import SEEDS, Objective, Scorer, Values, apart, differ
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.neuroevolution.start import new_run
from deap_common.neuroevolution.trial import LEAST_MERIT, Job, Result, Run, Trial, advance
from deap_common.search import Engine, room, within

_LEAST_WINDOW = 8
_SLIGHT_NOISE = 0.8
"""At this agreement among seeds, CMA-ES copes with the noise, and is the more precise tuner."""
_CATCHING_UP = 0.15
"""Under noise, an epoch that closes less than this share of a run's gap to the best counts as no gain."""


def _advance(task: tuple[Job, int]) -> Result:
    return advance(*task)


class StructureSearch(Engine):
    """Generation 0 scores the initial genomes. Each later one gives an epoch to the runs that `_plan` leaves.

    `population` shows the trials' individuals or, given `toolbox.validate`, copies with their validation
    fitness. Individuals that are put into it between steps become trials.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        encoding: Encoding,
        evaluate: Callable[..., Any],
        settings: NeuroSettings,
    ) -> None:
        super().__init__(population, toolbox)
        self.encoding, self.settings = encoding, settings
        weights = population[0].fitness.weights
        self._objective = Objective(evaluate, weights)
        self._validation = Objective(toolbox.validate, weights) if hasattr(toolbox, "validate") else None
        self.noisy = self._objective.takes_seed
        """Whether the fitness function takes a seed, or has given one network two different scores."""
        self.steps = 0
        """The sum of the steps of every `Episode` that the fitness function has returned."""
        self._trials: list[Trial] = []
        self._shown: list[Any] = []
        self._counts: Counter[str] = Counter()
        self._window: list[int] = []
        """The seeds on which survivors are compared, the oldest first."""
        self._ranking = Ranking(self._objective)
        self._pace = 1e9
        """Seconds for an evaluation, which counts as costly until one has been timed."""
        self._limit = 0

    @property
    def offspring(self) -> list[Any]:
        """The best individual of each structure that the latest generation worked on."""
        return [trial.individual for trial in self._trials if trial.spent and trial.scored]

    def _plan(self) -> None:
        """Drop trials, add others, and leave at least one with a run or with an individual to score."""
        raise NotImplementedError

    def _ended(self, trial: Trial) -> None:
        """Hear that a trial's run has stalled."""

    def _effort(self, trial: Trial) -> int:
        return self.settings.effort

    def _job_settings(self) -> NeuroSettings:
        return self.settings

    def _bar(self, trial: Trial) -> float:
        return -math.inf

    def _showing(self, trials: list[Trial]) -> list[Trial]:
        """Those of these scored trials that `population` is to show."""
        return trials

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` candidates."""
        self._limit = self.evaluations + limit
        self._adopt()
        for trial in self._trials:
            trial.spent = 0
        if not self.evaluations:
            changed = self._begin()
        else:
            self._plan()
            self._counts["generations"] += 1
            changed = self._score_newcomers() + self._tune()
        self._show(changed)

    def _adopt(self) -> None:
        shown = set(map(id, self._shown))
        for individual in self.population:
            if id(individual) not in shown:
                own = deepcopy(individual)
                if self.noisy or self._validation or not (self.evaluations and merit(own)):
                    del own.fitness.values  # It is not comparable with those of the trials.
                self._trials.append(Trial(own, self.encoding.size(own)))
        self._shown = list(self.population)

    def _scorer(self) -> Scorer:
        return Scorer(self.toolbox.map, self._pace, self._count_steps)

    def _count_steps(self, steps: int) -> None:
        self.steps += steps

    def _score(
        self,
        rows: list[tuple[Any, int]],
        objective: Objective | None = None,
        make: Any = None,
        owed: bool = False,
    ) -> list[Values]:
        """The values of the first (individual, seed) rows, as far as the limits allow."""
        scorer, left = self._scorer(), self._limit - self.evaluations
        found = scorer(objective or self._objective, make or self.encoding.subject, rows, left, owed=owed)
        self.evaluations += scorer.spent
        self._pace = self._pace if objective else scorer.pace
        return found

    def _begin(self) -> list[Trial]:
        """Score the population. See whether the fitness is noisy, and whether zero weights do better."""
        seed = random.randrange(SEEDS)
        rows = [(trial.individual, seed) for trial in self._trials]
        found = self._score(rows[:1], owed=True) + self._score(rows[1:])
        del self._trials[len(found) :]
        for trial, values in zip(self._trials, found, strict=True):
            trial.individual.fitness.values, trial.spent = values, 1
        best = ranked(self._trials)[0]
        if not self.noisy:
            again = self._score([(best.individual, (seed + 1) % SEEDS)])
            self.noisy = any(differ(values, best.individual.fitness.values) for values in again)
        if self.noisy:
            self._trials = ranked(self._trials)[: self.settings.size]
            self._compare([])
        best = ranked(self._trials)[0]
        self._ranking.origin = max(self._ranking.merit(best), LEAST_MERIT)
        if inert := self._inert(best, self._window or [seed]):
            self._counts["zero is better"] = int(self._ranking.merit(inert) >= self._ranking.merit(best))
        return list(self._trials)

    def _inert(self, trial: Trial, seeds: list[int]) -> Trial | None:
        """The scores of a trial's network with all its weights at zero, unless a limit has been met."""
        structure = self.encoding.structure(trial.individual)
        space = self.encoding.space(structure.layout)
        (zero,) = space.points(0 * structure.weights[None])
        if not (found := self._score([(zero, seed) for seed in seeds], make=space.subject)):
            return None
        scores = {str(seed): list(values) for seed, values in zip(seeds, found, strict=False)}
        inert = Trial(deepcopy(trial.individual), scores=scores)
        inert.individual.fitness.values = self._objective.mean(found)
        return inert

    def _score_newcomers(self) -> list[Trial]:
        new = [trial for trial in self._trials if trial.individual is not None and not trial.scored]
        if self.noisy:
            if new and not any(trial.run for trial in self._trials):
                self._compare([])
        else:
            seed = random.randrange(SEEDS) if new else 0
            for trial, values in zip(new, self._score([(t.individual, seed) for t in new]), strict=False):
                trial.individual.fitness.values, trial.spent = values, 1
        return new

    def _start(self, trial: Trial, structure: Structure) -> None:
        """Give a trial a run, in its `way`. If there is no weight to tune, it gets the genome to score."""
        if len(structure.weights):
            trial.run = new_run(structure, trial, self.noisy, self.settings)
        elif trial.individual is None:
            trial.individual = self.encoding.space(structure.layout).genome(None)
        trial.size = structure.size

    def _job(self, trial: Trial, run: Run) -> Job:
        generation = run.tuner.size * (run.episodes if self.noisy else 1)
        return Job(
            run,
            self.encoding,
            self._objective,
            self._job_settings(),
            self.noisy,
            math.ceil(self._effort(trial) / generation) * generation,
            0 if self.noisy else 2,
            self._ranking.origin,
            self._bar(trial),
            random.getrandbits(63),
        )

    def _run(self, tasks: list[tuple[Job, int]]) -> Iterable[Result]:
        """Map the candidates if they are costly or time is short, and otherwise whole epochs."""
        if (
            self._pace > self.settings.costly_seconds
            or self.steps
            or room(self._pace) < 4 * sum(n for _, n in tasks)
        ):
            results: Iterable[Result] = (advance(*task, self._scorer()) for task in tasks)
        else:
            results = apart(self.toolbox.map, _advance, tasks)
            self.steps += sum(result.steps for result in results)
        for result in results:
            self.evaluations += result.spent
            self._pace = result.pace
            yield result

    def _tune(self) -> list[Trial]:
        """Give each run an epoch, and return the trials whose individuals have changed."""
        running = [trial for trial in self._trials if trial.run]
        jobs = [self._job(trial, trial.run) for trial in running if trial.run]
        left = self._limit - self.evaluations
        results = within(
            left, jobs, self._run, lambda job: job.evaluations + job.closing, lambda result: result.spent
        )
        challengers = []
        for trial, result in zip(running, results, strict=False):
            trial.run, trial.spent = result.run, result.spent
            self._counts[f"{trial.way} evaluations"] += result.spent
            if result.challenger is not None:
                challengers.append((trial, Trial(result.challenger, self.encoding.size(result.challenger))))
        if any(result.noticed_noise for result in results):
            self.noisy = True
            for trial in running:
                trial.run = None
            self._trials = [t for t in (*self._trials, *(new for _, new in challengers)) if t.scored]
            self._compare([])
            return []
        if self.noisy and not (challengers and self._compare([new for _, new in challengers])):
            return []
        changed = [trial for trial, new in challengers if self._challenge(trial, new)]
        for trial, result in zip(running, results, strict=False):
            patience = self.settings.patience * (1.5 + min(len(result.run.bound), 500) / 50)
            if result.stalled or result.run.idle >= patience:
                trial.run, trial.exacting = None, result.run.agreement > _SLIGHT_NOISE
                self._ended(trial)
        return changed

    def _challenge(self, trial: Trial, new: Trial) -> bool:
        """Let an epoch's answer replace the trial's individual, if it is fitter."""
        assert trial.run is not None
        gains = not trial.scored or self._ranking.beats(new, trial, self.settings.tolerance)
        if gains and trial.scored:  # A run that trails must also be catching up.
            gap = self._ranking.merit(ranked(self._trials)[0]) - self._ranking.merit(new)
            gains = not self._ranking.merit(new) - self._ranking.merit(trial) < _CATCHING_UP * gap
        gains = gains or (trial.run.rising and trial is ranked(self._trials)[0])
        trial.run.idle = 0 if gains or not self.noisy else trial.run.idle + 1
        if trial.scored and merit(new.individual) <= merit(trial.individual):
            return False
        trial.individual, trial.size, trial.scores = new.individual, new.size, new.scores
        return True

    def _compare(self, challengers: list[Trial]) -> bool:
        """Score survivors and challengers on one window of seeds, of which a quarter is new.

        So a lucky score does not last. If a limit cuts this short, nothing changes and it returns False.
        """
        length = min(max(self.evaluations // 100, _LEAST_WINDOW), self.settings.window)
        kept = self._window[len(self._window) - min(len(self._window), length * 3 // 4) :]
        window = kept + random.sample(range(SEEDS), length - len(kept))
        trials = [trial for trial in self._trials if trial.individual is not None] + challengers
        due = [(trial, seed) for trial in trials for seed in window if str(seed) not in trial.scores]
        found = self._score([(trial.individual, seed) for trial, seed in due])
        if len(found) < len(due):
            return False
        for (trial, seed), values in zip(due, found, strict=True):
            trial.scores[str(seed)] = list(values)
        for trial in trials:
            trial.scores = {str(seed): trial.scores[str(seed)] for seed in window}
            trial.individual.fitness.values = self._objective.mean(list(trial.scores.values()))
        self._window = window
        return True

    def _show(self, changed: list[Trial]) -> None:
        shown = ranked(self._showing(ranked(self._trials)))
        if self._validation:
            shown = self._validated(self._validation, [trial for trial in changed if trial.scored]) or shown
        self.population[:] = self._shown = [trial.individual for trial in shown]

    def _validated(self, validation: Objective, changed: list[Trial]) -> list[Trial]:
        """Copies of the networks that have validated best. A larger one must be clearly better."""
        known = [Trial(each, self.encoding.size(each)) for each in self._shown if self._counts["validated"]]
        first = self._counts.setdefault("validation seed", random.randrange(SEEDS // 2))
        count = self.settings.validation_seeds if validation.takes_seed else 1
        rows = [(trial.individual, first + offset) for trial in changed for offset in range(count)]
        found = self._score(rows, validation)
        for index, trial in enumerate(changed[: len(found) // count]):
            known.append(Trial(deepcopy(trial.individual), trial.size))
            known[-1].individual.fitness.values = validation.mean(found[index * count : (index + 1) * count])
            self._counts["validated"] += 1
        return self._ranking.front(known, self.settings.tolerance)[::-1][: self.settings.size]

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        self._adopt()
        return super().state() | {
            "version": 2,
            "trials": [trial.state() for trial in self._trials],
            "counts": dict(self._counts),
            "noisy": self.noisy,
            "steps": self.steps,
            "window": self._window,
            "origin": self._ranking.origin,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        if "version" not in state:
            state = self._migrated(state)
        super().restore(state)
        self._shown = list(self.population)
        self._trials = [Trial.from_state(trial, self.individual_class) for trial in state["trials"]]
        self._counts, self._window, self._ranking.origin = (
            Counter(state["counts"]),
            state["window"],
            state["origin"],
        )
        self.noisy, self.steps = state["noisy"], state["steps"]

    def _migrated(self, state: dict[str, Any]) -> dict[str, Any]:
        """Version 1 keeps every individual. Its unfinished runs go on from their best weights."""
        population = state.get("population") or [trial["individual"] for trial in state["trials"]]
        individuals = map(functools.partial(load_individual, self.individual_class), population)
        return {
            "evaluations": state["evaluations"],
            "population": population,
            "trials": [Trial(each, self.encoding.size(each)).state() for each in individuals],
            "counts": {},
            "noisy": self.noisy,
            "steps": 0,
            "window": [],
            "origin": 0.0,
        }
