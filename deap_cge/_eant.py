"""EANT's slow time scale: the exploration of structures (section 5.1)."""

import dataclasses
import functools
import operator
import random
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from deap_cge._crossover import cxAligned
from deap_cge._equivalence import equivalent, unique
from deap_cge._exploitation import FRESH, INHERITED, RESTARTED, Job, Trial, exploit
from deap_cge._genes import known
from deap_cge._mutation import mutAddLink, mutAddSubgenome, mutRemoveLink, mutRemoveSubgenome, mutTransfer
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_common.search import drive

Mutation = Callable[[Any], tuple[Any]]

_TOLERANCE = 0.01
"""Fitnesses within this share of each other count as equal, at first."""

_FIRST_EFFORT = 180
"""Early generations are short, so that an easy problem ends early."""

_SHARES = {FRESH: 1.0, INHERITED: 1.0, RESTARTED: 0.5}
"""Of the evaluations, before any way has succeeded. Each success adds 1."""
_rank = operator.attrgetter("rank")


class _StructureSearch:
    """What both forms of EANT share. Generation 0 scores the initial genomes."""

    def __init__(
        self, population: Sequence[Any], toolbox: Any, nset: NodeSet, size: int, effort: int
    ) -> None:
        if not population:
            raise ValueError("the population is empty")
        if size < 2 or effort < 1:
            raise ValueError(f"size must be at least 2 and effort at least 1, not {size} and {effort}")
        for individual in population:
            nset.check(structure_of(individual))
            if not hasattr(individual, "fitness"):
                raise ValueError(
                    "an individual has no fitness: wrap each genome in a class from creator.create"
                )
        self.toolbox, self.size, self.effort = toolbox, size, effort
        self._class = type(population[0])
        self._trials = [Trial(individual) for individual in population]
        self._counts: Counter[str] = Counter()
        self.evaluations = 0
        self.population = list(population)
        """Each structure with its best weights, the fittest first. Migrants may be put in between steps."""

    @property
    def offspring(self) -> list[Any]:
        """Those of `population` that the latest generation worked on."""
        return [trial.individual for trial in self._trials if trial.spent]

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` candidates."""
        self._adopt()
        self._trials.sort(key=_rank, reverse=True)
        for trial in self._trials:
            trial.spent = 0
        if self._counts["generations"] == 0:
            self._exploit(self._trials, 1, limit)
        else:
            if self._counts["generations"] == 1:
                self._trials = _distinct(self._trials)
                for trial in self._trials:
                    trial.start()
            self._generation(limit)
        self._counts["generations"] += 1
        self._trials.sort(key=_rank, reverse=True)
        self.population = [trial.individual for trial in self._trials]

    def _adopt(self) -> None:
        """Follow any edits to `population`."""
        own = {id(trial.individual): trial for trial in self._trials}
        self._trials = [own.pop(id(each)) if id(each) in own else Trial.of(each) for each in self.population]

    def _generation(self, limit: int) -> None:
        raise NotImplementedError

    def _exploit(
        self,
        trials: list[Trial],
        effort: int,
        limit: int,
        patience: float = 1.0,
        tolerance: float = _TOLERANCE,
    ) -> list[Trial]:
        """Give each trial about `effort` evaluations, put the results in their place, and return them."""
        jobs = []
        for trial in trials:
            whole = -(-effort // trial.tuner.size) * trial.tuner.size if trial.tuner else 1
            jobs.append(Job(trial, self.toolbox.evaluate, whole, patience, tolerance, random.getrandbits(63)))
        done: list[Trial] = []
        while len(done) < len(jobs) and limit > 0:
            # Jobs go together as long as they are sure to fit. One that stalls leaves more for the next.
            batch: list[Job] = []
            room = limit
            for job in jobs[len(done) :]:
                if batch and job.evaluations > room:
                    break
                batch.append(job._replace(evaluations=min(job.evaluations, room)))
                room -= job.evaluations
            for result in self.toolbox.map(exploit, batch):
                done.append(result)
                limit -= result.spent
                self.evaluations += result.spent
        results = {id(trial): result for trial, result in zip(trials, done, strict=False)}
        updated = (results.get(id(trial), trial) for trial in self._trials)
        self._trials = [trial for trial in updated if trial.individual.fitness.valid]
        return done

    def _is_new(self, individual: Any) -> bool:
        return not any(equivalent(individual, trial.individual) for trial in self._trials)

    def _add(self, trial: Trial, scale: float = 1.0) -> None:
        trial.start(scale)
        self._trials.append(trial)

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        self._adopt()
        return {
            "evaluations": self.evaluations,
            "counts": dict(self._counts),
            "trials": [trial.state() for trial in self._trials],
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        self.evaluations, self._counts = state["evaluations"], Counter(state["counts"])
        self._trials = [Trial.from_state(trial, self._class) for trial in state["trials"]]
        self.population = [trial.individual for trial in self._trials]


def _distinct(trials: list[Trial]) -> list[Trial]:
    """The first trial of each structure."""
    kept = set(map(id, unique((trial.individual for trial in trials), weights=False)))
    return [trial for trial in trials if id(trial.individual) in kept]


def _diverse(trials: list[Trial]) -> list[Trial]:
    """The first of each structure and up to two near-copies, which have as many vertices at each depth."""
    seen: Counter[tuple[int, ...]] = Counter()
    kept = []
    for trial in _distinct(trials):
        outline = tuple(sorted(structure_of(trial.individual).depths.values()))
        seen[outline] += 1
        if seen[outline] <= 3:
            kept.append(trial)
    return kept


class PaperEANT(_StructureSearch):
    """EANT as published, as a search that can be stepped.

    In each generation every structure gets `effort` evaluations of CMA-ES. The better half of `size`
    survives, and so does any structure younger than `protection` generations. Each free place is offered
    to a survivor's child, made by `cxAligned` with probability `cxpb` and by one of `mutations` with
    probability `mutpb`, and taken if its structure is new. By default nothing is ever removed.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        nset: NodeSet,
        *,
        size: int = 10,
        effort: int = 100,
        cxpb: float = 0.0,
        mutpb: float = 0.3,
        protection: int = 3,
        mutations: Sequence[Mutation] | None = None,
    ) -> None:
        super().__init__(population, toolbox, nset, size, effort)
        self.cxpb, self.mutpb, self.protection = cxpb, mutpb, protection
        self.mutations = mutations or [
            functools.partial(grow, nset=nset) for grow in (mutAddLink, mutAddSubgenome)
        ]

    def _generation(self, limit: int) -> None:
        if self._counts["generations"] > 1:
            parents = _diverse(self._trials)[: self.size // 2]
            chosen = set(map(id, parents))
            self._trials = [t for t in self._trials if id(t) in chosen or t.age < self.protection]
            for _ in range(self.size - len(self._trials)):
                child = self._class(random.choice(parents).individual)
                if random.random() < self.cxpb:
                    cxAligned(child, self._class(random.choice(parents).individual))
                if random.random() < self.mutpb:
                    (child,) = random.choice(self.mutations)(child)
                if self._is_new(child):
                    self._add(Trial(child))
        for trial in self._trials:
            trial.age += 1
            if trial.tuner is None:
                trial.start()
        self._exploit(self._trials, self.effort, limit)


class EANT(_StructureSearch):
    """The default search, which spends its evaluations on few structures. It can be stepped.

    A structure is tuned until CMA-ES stalls, and only then gives way to another: the child of one of the
    `size` best, where the smaller of two nearly equal structures counts as better. A parent tries
    `mutations` in turn. A child inherits its weights or starts from zero, or a structure that once set a
    record starts again; each of these three ways gets evaluations in proportion to its successes.

    Failures make the search bolder (children grow by several mutations, and their step sizes vary), more
    patient, and wider, until `width` structures are tuned side by side. A generation gives each structure
    at most about `effort` evaluations.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        nset: NodeSet,
        *,
        size: int = 10,
        effort: int = 1000,
        width: int = 4,
        mutations: Sequence[Mutation] | None = None,
    ) -> None:
        super().__init__(population, toolbox, nset, size, effort)
        if width < 1:
            raise ValueError(f"width must be at least 1, not {width}")
        self.width = width
        link = functools.partial(mutAddLink, nset=nset)
        subgenome = functools.partial(_add_neuron, nset=nset)
        transfer = functools.partial(mutTransfer, nset=nset)
        self.mutations = mutations or [
            link,
            subgenome,
            link,
            subgenome,
            mutRemoveSubgenome,
            transfer,
            subgenome,
            mutRemoveLink,
        ]

    def _generation(self, limit: int) -> None:
        counts = self._counts
        patience = min(1 + counts["failures"] / 16, 10)
        tolerance = _TOLERANCE / patience**2
        running = [trial for trial in self._trials if trial.tuner]
        settled = _diverse([trial for trial in self._trials if not trial.tuner])[: self.size]
        self._trials = settled + running
        record = settled[0].score if settled else None
        for _ in range(min(self.width, 1 + counts["failures"] // 4) - len(running) if settled else 0):
            self._explore(_by_merit(settled, tolerance))

        effort = min(self.effort, _FIRST_EFFORT + self.evaluations)
        chosen = [trial for trial in self._trials if trial.tuner or not trial.individual.fitness.valid]
        for trial in self._exploit(chosen, effort, limit, patience, tolerance):
            counts[f"{trial.way} evaluations"] += trial.spent
            if trial.tuner is not None or record is None:
                continue
            if trial.score is not None and trial.score - record > _TOLERANCE * abs(record):
                trial.milestone = True
                counts[f"{trial.way} successes"] += 1
                counts["failures"] //= 2
            elif trial.way != RESTARTED:
                counts["failures"] += 1

    def _explore(self, parents: list[Trial]) -> None:
        """Begin a trial in the way that has spent least for each success."""
        counts = self._counts
        milestones = [trial for trial in parents if trial.milestone]
        costs = {
            way: counts[f"{way} evaluations"] / (share + counts[f"{way} successes"])
            for way, share in _SHARES.items()
            if milestones or way != RESTARTED
        }
        way = min(costs, key=costs.__getitem__)
        if way == RESTARTED:  # CMA-ES may have found a poor optimum. A small structure is cheap to try again.
            model = min(milestones, key=lambda trial: (1 + trial.restarts) * len(trial.individual) ** 2)
            model.restarts += 1
            self._add(
                dataclasses.replace(model, individual=self._class(model.individual), score=None, way=way)
            )
        else:
            child = self._child(parents[min(int(random.expovariate(1.0)), len(parents) - 1)])
            self._add(Trial(child, way=way), random.lognormvariate(0, min(counts["failures"] / 2, 1)))

    def _child(self, parent: Trial) -> Any:
        """A mutant with a new structure or, if none is found, a known one."""
        for _ in self.mutations:
            (child,) = self.mutations[parent.children % len(self.mutations)](self._class(parent.individual))
            parent.children += 1
            if self._is_new(child):
                break
        if len(child) > len(parent.individual):
            hidden = sum(map(bool, structure_of(parent.individual).depths.values()))
            for _ in range(random.randint(0, min(2 * self._counts["failures"] + hidden, 8))):
                child = max(child, *random.choice(self.mutations)(self._class(child)), key=len)
        return child


def _add_neuron(individual: Any, nset: NodeSet) -> tuple[Any]:
    """Mostly just below an output and on all inputs (up to about ten), which CMA-ES tunes soonest."""
    if random.random() < 0.75:
        return mutAddSubgenome(individual, nset, 10 / max(len(nset.inputs), 10), sigma=0.5, max_depth=1)
    return mutAddSubgenome(individual, nset, sigma=0.5)


def _by_merit(ranked: list[Trial], tolerance: float) -> list[Trial]:
    """The trials by fitness, except that those within `tolerance` of the best go by size."""
    best = ranked[0].score or 0.0
    close = [
        trial for trial in ranked if trial.score is not None and best - trial.score <= tolerance * abs(best)
    ]
    return sorted(close, key=lambda trial: len(trial.individual)) + ranked[len(close) :]


def eaEANT(
    population: list[Any],
    toolbox: Any,
    nset: NodeSet,
    ngen: int | None = None,
    *,
    search: str = "default",
    max_evaluations: int | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> tuple[list[Any], Any]:
    """Evolve structures and weights; return (population, logbook). The population is updated in place.

    One `genMinimal` individual is enough to start from. The result has one individual for each structure
    that is still in the running, the fittest first.

    Args:
        toolbox: Needs `evaluate`. Each structure's tuning is one task of its `map`.
        ngen, max_evaluations, stop: It ends at the first that is met. `stop` is given the population
            after each generation.
        search: "default" for `EANT`, or "paper" for `PaperEANT`, which receives the other `settings`.
    """
    form = EANT if known(search, ("default", "paper"), "search") == "default" else PaperEANT
    population[:], logbook = drive(
        form(population, toolbox, nset, **settings),
        ngen,
        max_evaluations=max_evaluations,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
    return population, logbook
