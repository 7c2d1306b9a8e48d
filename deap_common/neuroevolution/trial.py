"""The fast time scale: the weights of one structure, tuned for one epoch at a time."""

import copy
import dataclasses
import itertools
import math
from typing import Any, NamedTuple, Self

import numpy as np

from deap_common import tuning
from deap_common.genome import dump_individual, load_individual
from deap_common.neuroevolution.encoding import Encoding, Size, Space
from deap_common.neuroevolution.scoring import SEEDS, Objective, Scorer, Values, differ
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.search import seeded
from deap_common.tuning import Floats, Tuner

INHERITED, FRESH, RESTARTED = "inherited", "fresh", "restarted"
"""A run begins from its parent's weights, from nothing on a new structure, or from nothing on a known one."""

LEAST_MERIT = -1e300
"""Stands for −inf in what is stored, since JSON cannot hold that."""
_LONE_AGREEMENT = 0.65
"""Where two seeds agree so well, one is enough, and gives twice the generations."""
_TREND = 24
"""The generations over which a noisy run's samples are watched for a gain."""


@dataclasses.dataclass
class Run:
    """A tuner at work on a structure."""

    layout: Any
    size: Size
    tuner: Tuner
    bound: list[float]
    best: list[float] = dataclasses.field(default_factory=list)
    """The best vector so far, and its values."""
    values: list[float] = dataclasses.field(default_factory=list)
    written: bool = True
    """Whether `best` has been written into a genome."""
    history: list[float] = dataclasses.field(default_factory=list)
    """The best merit after each of the latest generations; under noise, their mean merits."""
    episodes: int = 2
    """Seeds for each candidate, under noise."""
    exploring: bool = False
    """Whether, under noise, only the better half of a generation counts."""
    agreement: float = 0.5
    """How well two halves of a generation's seeds have lately agreed on its candidates, as a correlation."""
    idle: int = 0
    """Epochs since the last gain, under noise."""

    @property
    def rising(self) -> bool:
        """Whether its samples have lately done clearly better, as they may long before their centre does."""
        if len(self.history) < _TREND:
            return False
        halves = np.reshape(self.history[-_TREND:], (2, -1))
        with np.errstate(over="ignore"):
            doubt = np.sqrt(halves.var(axis=1, ddof=1).sum() / halves.shape[1])
        return bool(halves[1].mean() - halves[0].mean() > 2 * doubt)


@dataclasses.dataclass
class Trial:
    """A structure in the search: its best individual so far, and the run that is under way, if any."""

    individual: Any = None
    """Its fitness is that of training. It is None until the first epoch ends."""
    size: Size = (0, 0)
    run: Run | None = None
    way: str = INHERITED
    scale: float = 1.0
    """On the step sizes of its run."""
    exacting: bool = False
    """Whether its run is to use CMA-ES despite noise. Once that has ended, whether the noise was slight."""
    scores: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    """Under noise, the individual's values by seed."""
    restarts: int = 0
    children: int = 0
    age: int = 0
    spent: int = 0
    """Evaluations in the latest generation."""

    @property
    def scored(self) -> bool:
        return self.individual is not None and self.individual.fitness.valid

    def state(self) -> dict[str, Any]:
        run = self.run and vars(self.run) | {"tuner": self.run.tuner.state(), "size": list(self.run.size)}
        individual = None if self.individual is None else dump_individual(self.individual)
        return vars(self) | {"individual": individual, "run": run, "size": list(self.size)}

    @classmethod
    def from_state(cls, state: dict[str, Any], individual_class: Any) -> Self:
        trial, individual, run = cls(**state), state["individual"], state["run"]
        trial.individual = individual and load_individual(individual_class, individual)
        trial.size = state["size"][0], state["size"][1]
        if run is not None:
            trial.run = Run(**run | {"tuner": tuning.restored(run["tuner"]), "size": tuple(run["size"])})
        return trial


class Job(NamedTuple):
    """An epoch of a run. Its result is the same in any process, through any map, and when repeated."""

    run: Run
    encoding: Encoding
    objective: Objective
    settings: NeuroSettings
    noisy: bool
    evaluations: int
    """For tuning, in whole generations."""
    closing: int
    """Evaluations that are kept back for the best vector, its genome and its validation."""
    origin: float
    """A merit from before any tuning, against which gains are measured."""
    bar: float
    """The merit above which a network would survive."""
    seed: int


class Result(NamedTuple):
    run: Run
    stalled: bool
    challenger: Any
    """The epoch's answer as an individual, or None. It has a fitness unless that is noisy."""
    noticed_noise: bool
    spent: int
    steps: int
    pace: float


def margin(merit: float, origin: float, tolerance: float) -> float:
    """The least gain on `merit` that counts. A large constant in the fitness does not widen it."""
    return tolerance * min(abs(merit), 3 * abs(merit - origin)) if math.isfinite(merit) else 0.0


def advance(job: Job, limit: int, scorer: Scorer | None = None) -> Result:
    """Tune until the job's evaluations or `limit` are spent, or the run stalls."""
    scorer = scorer or Scorer(None)
    run = dataclasses.replace(job.run, tuner=copy.deepcopy(job.run.tuner))
    with seeded(job.seed):
        epoch = _Epoch(job, run, job.encoding.space(run.layout), scorer)
        if job.noisy:
            challenger, noticed = epoch.under_noise(limit), False
        else:
            challenger, noticed = epoch.without_noise(limit)
    return Result(run, epoch.stalled, challenger, noticed, scorer.spent, scorer.steps, scorer.pace)


class _Epoch:
    def __init__(self, job: Job, run: Run, space: Space, scorer: Scorer) -> None:
        self.job, self.run, self.space, self.scorer = job, run, space, scorer
        self.generator = np.random.default_rng(job.seed)
        self.bound = np.array(run.bound)
        self.stalled = False

    def _score(self, vectors: Floats, seeds: list[int], limit: int, owed: bool = False) -> list[Values]:
        rows = [(point, seed) for point in self.space.points(vectors) for seed in seeds]
        return self.scorer(
            self.job.objective, self.space.subject, rows, limit, noisy=self.job.noisy, owed=owed
        )

    def _ask(self) -> Floats:
        return self.run.tuner.ask(self.generator).clip(-self.bound, self.bound)

    def _write(self, vector: Any) -> Any:
        if not self.job.encoding.writes_slowly:
            return self.space.genome(vector)
        with seeded(self.job.seed):  # The fitness function may have drawn from `random`.
            return self.space.genome(vector)

    def without_noise(self, limit: int) -> tuple[Any, bool]:
        """The best candidate as an individual, and whether it scored differently a second time."""
        job, run, objective = self.job, self.run, self.job.objective
        closes = limit > job.closing
        room = min(job.evaluations, limit - job.closing * closes)
        seed = job.seed % SEEDS
        while self.scorer.spent < room and not self.stalled:
            vectors = self._ask()
            found = self._score(vectors, [seed], room)
            if not found:
                break
            merits = np.array(list(map(objective.merit, found)))
            tops = np.flatnonzero(merits == merits.max()).tolist()
            top = max(tops, key=lambda index: objective.key(found[index]))
            if not run.best or objective.key(found[top]) > objective.key(run.values):
                run.best, run.values, run.written = vectors[top].tolist(), list(found[top]), False
            if len(found) < len(vectors):
                break
            run.tuner.tell(merits)
            self.stalled = run.tuner.degenerate or self._stagnant(objective.merit(run.values))
            # A tie at a new record may be the highest score there is, so let the search look at it.
            if len(tops) > 1 and not run.written and merits[top] > job.bar:
                break
        if not (closes and self.scorer.spent):
            return None, False

        (again,) = self._score(np.array([run.best]), [(seed + 1) % SEEDS], limit, owed=True)
        worthy = not run.written and objective.merit(again) > job.bar
        challenger = self._write(np.array(run.best) if worthy or not job.encoding.writes_slowly else None)
        run.written |= worthy
        (challenger.fitness.values,) = self.scorer(
            objective, job.encoding.subject, [(challenger, seed)], limit, owed=True
        )
        return challenger, differ(again, run.values)

    def _stagnant(self, best: float) -> bool:
        run, settings = self.run, self.job.settings
        patience = math.ceil(settings.patience * (10 + min(len(self.bound), 100)))
        run.history = [*run.history[-patience:], max(best, LEAST_MERIT)]
        gain = run.history[-1] - run.history[0]
        return len(run.history) > patience and gain <= margin(best, self.job.origin, settings.tolerance)

    def under_noise(self, limit: int) -> Any:
        """The average of the tuner's latest centres, as an individual. Each generation has new seeds."""
        run, tuner = self.run, self.run.tuner
        for generation in itertools.count(1):
            # Agreement takes two seeds to measure.
            episodes = 2 if run.episodes == 1 and generation % 4 == 0 else run.episodes
            if self.stalled or self.scorer.spent + tuner.size * episodes > self.job.evaluations:
                break
            seeds = self.generator.integers(SEEDS, size=episodes).tolist()
            found = self._score(self._ask(), seeds, limit)
            if len(found) < tuner.size * len(seeds):
                return None
            merits = np.reshape(list(map(self.job.objective.merit, found)), (tuner.size, len(seeds)))
            means = merits.mean(axis=1)
            # Where most changes do harm, doing nothing would look best, and the run would stay there.
            tuner.tell(np.maximum(means, np.sort(means)[len(means) // 2 - 1]) if run.exploring else means)
            if episodes > 1:
                self._compare_halves(merits)
            run.history = [*run.history[1 - _TREND :], max(float(means.mean()), LEAST_MERIT)]
            self.stalled = tuner.degenerate
        if run.agreement < self.job.settings.low_agreement:
            run.episodes = min(run.episodes + max(run.episodes // 2, 1), self.job.settings.most_episodes)
        elif run.agreement > self.job.settings.high_agreement:
            least = 1 if run.episodes == 1 or run.agreement > _LONE_AGREEMENT else 2
            run.episodes = max(run.episodes * 3 // 4, least)
        else:
            run.episodes = max(run.episodes, 2)
        return self._write(tuner.average.clip(-self.bound, self.bound))

    def _compare_halves(self, merits: Floats) -> None:
        first, second = (tuning.differences(merits[:, half::2].mean(axis=1)) for half in range(2))
        if lengths := float(np.linalg.norm(first) * np.linalg.norm(second)):
            self.run.agreement += 0.1 * (float(first @ second) / lengths - self.run.agreement)
