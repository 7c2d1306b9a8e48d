"""The default neural search: mutations change the neurons, and tuned weights are inherited."""

import dataclasses
import functools
import math
import random
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from deap_common.genome import dump_individual, load_individual
from deap_common.search import drive

from .._elitist import set_fitness
from .._mutation import Individual, mutDeviceDelete, mutDeviceInsert
from ._network import Network, decode
from ._neurons import NeuronSet
from ._tuning import TOLERANCE, Job, Run, advance

Size = tuple[int, int]
"""Hidden neurons, and then selected inputs."""
Known = list[tuple[Size, Any]]

_RESTART_SHARE = 0.2
_MOST_MUTATIONS = 4
_LEAST_SCORE = 20  # for a link, or else random sequences are linked and `encode` cannot part them


def mutNeurons(
    individual: Individual, nset: NeuronSet, insertpb: float = 0.7, deletepb: float = 0.1
) -> tuple[Individual]:
    """Insert a neuron with random sequences, or delete one, or neither. No other gene is broken."""
    if not (insertpb >= 0 and deletepb >= 0 and insertpb + deletepb <= 1):
        raise ValueError(
            f"insertpb and deletepb must be 0 or more and sum to at most 1: {insertpb}, {deletepb}"
        )
    event = random.random()
    if event < insertpb:
        mutDeviceInsert(individual, nset, between_genes=True)
    elif event < insertpb + deletepb:
        mutDeviceDelete(individual, nset)
    return (individual,)


class LamarckSearch:
    """Evolves AGE genomes whose networks are tuned by CMA-ES and then written back. It can be stepped.

    `toolbox.score(network)` returns fitness values, of which the first is optimised. The first step scores
    the population. From then on that holds, the fittest first, each genome that no smaller one equals. A
    child comes from `toolbox.mutate`, by default `mutNeurons`, and is tuned until CMA-ES stalls. `width`
    children are tuned side by side, each one a task of `toolbox.map`, and a step gives each about `effort`
    evaluations at most.
    """

    def __init__(
        self, population: list[Any], toolbox: Any, nset: NeuronSet, *, width: int = 2, effort: int = 1000
    ) -> None:
        if not population:
            raise ValueError("the population is empty")
        if width < 1 or effort < 1:
            raise ValueError(f"width and effort must be at least 1, not {width} and {effort}")
        if not hasattr(toolbox, "score"):
            raise ValueError("register `score` in the toolbox: a function from a network to fitness values")
        if nset.weights.min_score < _LEAST_SCORE:
            raise ValueError(
                f"writing weights back needs a map whose min_score is at least {_LEAST_SCORE}: "
                "use NeuronSet.tunable, or weights=FINE_WEIGHTS"
            )
        self.population, self.toolbox, self.nset = population, toolbox, nset
        self.width, self.effort = width, effort
        self.evaluations = 0
        """Candidates scored so far, those of CMA-ES included."""
        self.offspring: list[Any] = []
        """The genomes that the latest step wrote."""
        self._mutate = getattr(toolbox, "mutate", None) or functools.partial(mutNeurons, nset=nset)
        self._runs: list[Run] = []
        self._counts: Counter[str] = Counter()

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` candidates."""
        known: Known = []
        if self.evaluations:
            known = [(self._size(individual), individual) for individual in self.population]
            while len(self._runs) < self.width:
                self._runs.append(self._next_run(known))
        else:
            self._runs = [Run(list(individual), [], [], None) for individual in self.population]
        record = max((_merit(individual) for _, individual in known), default=math.inf)
        scored = self._advance([self._job(run, known) for run in self._runs], limit)
        known += [(self._size(individual), individual) for individual in scored]
        self.population[:] = reversed(_front(known, 0.0))
        if _beats(_merit(self.population[0]), record, TOLERANCE):
            self._counts["runs without gain"] //= 2

    def _advance(self, jobs: list[Job], limit: int) -> list[Any]:
        """Do the jobs, keep the runs that go on, and return the individuals scored."""
        self._runs, self.offspring, scored = [], [], []
        while jobs and limit > 0:
            # Jobs go together if they are sure to fit. One that ends early leaves more for the next.
            count = len(jobs) if sum(job.evaluations for job in jobs) <= limit else 1
            batch = [job._replace(evaluations=min(job.evaluations, limit)) for job in jobs[:count]]
            jobs = jobs[count:]
            for job, result in zip(batch, self.toolbox.map(advance, batch), strict=True):
                scored.append(individual := type(self.population[0])(result.genome))
                set_fitness(individual.fitness, result.values)
                if result.genome != job.run.genome:
                    self.offspring.append(individual)
                limit -= result.evaluations
                self.evaluations += result.evaluations
                self._counts["evaluations of restarts"] += result.evaluations * job.run.restart
                if result.run.tuner is not None:
                    self._runs.append(result.run)
                elif job.run.tuner is not None:
                    self._counts["runs without gain"] += 1
        self._runs += [job.run for job in jobs if job.run.tuner is not None]
        return scored

    def _size(self, genome: list[str]) -> Size:
        network = decode(genome, self.nset)
        return network.hidden, len(network.selected_inputs)

    def _next_run(self, known: Known) -> Run:
        """A restart of the smallest network if those are due their share, and otherwise a child."""
        front, counts, bias = _front(known, TOLERANCE), self._counts, len(self.nset.inputs)
        due = counts["evaluations of restarts"] <= _RESTART_SHARE * self.evaluations
        if due and not any(run.restart for run in self._runs):
            counts["restarts"] += 1
            # Without a bias and with one, in turn: where none is needed, it makes tuning far harder.
            run = Run.start(front[0], self.nset, [bias] * (counts["restarts"] % 2), fresh=True)
            return dataclasses.replace(run, restart=True)

        parent = front[-1] if random.random() < 0.7 else random.choice(front)
        child = self.toolbox.clone(parent)
        for _ in range(random.randint(1, min(1 + counts["runs without gain"] // 2, _MOST_MUTATIONS))):
            (child,) = self._mutate(child)
        fresh = random.random() < 0.5
        return Run.start(child, self.nset, _unused_signals(decode(parent, self.nset), fresh), fresh)

    def _job(self, run: Run, known: Known) -> Job:
        # Writing back is slow. It is for a network that beats the smaller ones and nearly equals its peers.
        hidden, inputs = decode(run.genome, self.nset).hidden, len(self.nset.inputs)
        sources = {place % (inputs + 1 + hidden + len(self.nset.outputs)) for place in run.places}
        own, bar = (hidden, sum(source < inputs for source in sources)), -sys.float_info.max
        for size, other in known:
            if size <= own:
                margin = TOLERANCE if size < own else -2 * TOLERANCE
                bar = max(bar, _merit(other) + margin * abs(_merit(other)))
        evaluations = 1
        if run.tuner is not None:
            # Early steps are short, so that an easy problem ends early.
            effort = min(self.effort, 100 + self.evaluations // 8)
            evaluations += math.ceil(effort / run.tuner.size) * run.tuner.size
        weight = self.population[0].fitness.weights[0]
        return Job(run, self.nset, self.toolbox.score, weight, evaluations, bar, random.getrandbits(63))

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return {
            "evaluations": self.evaluations,
            "counts": dict(self._counts),
            "population": list(map(dump_individual, self.population)),
            "offspring": list(map(dump_individual, self.offspring)),
            "runs": [run.state() for run in self._runs],
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        load = functools.partial(load_individual, type(self.population[0]))
        self.population[:], self.offspring = (
            map(load, state["population"]),
            list(map(load, state["offspring"])),
        )
        self.evaluations, self._counts = state["evaluations"], Counter(state["counts"])
        self._runs = [Run.from_state(run) for run in state["runs"]]


def _unused_signals(parent: Network, fresh: bool) -> list[int]:
    """The inputs, and perhaps the bias, that a child does without.

    It may take up those that its parent lacks, and a `fresh` child takes up every input. Sometimes it
    gives one up, most likely one with weak links.
    """
    bias, live = len(parent.inputs), parent.live_signals()
    optional = [bias] if fresh else range(bias + 1)
    unused = [signal for signal in optional if signal not in live and random.random() < 0.5]
    if random.random() < 0.25 and (used := [signal for signal in range(bias + 1) if signal in live]):
        unused += random.choices(used, 1 / abs(parent.matrix()[:, used]).sum(axis=0))
    return unused


def _merit(individual: Any) -> float:
    return individual.fitness.wvalues[0]


def _beats(merit: float, other: float, tolerance: float) -> bool:
    return merit - other > tolerance * abs(other)


def _front(known: Known, tolerance: float) -> list[Any]:
    """The best of each size that beats all smaller ones by over `tolerance`, the smallest first."""
    front: list[Any] = []
    for _, individual in sorted(known, key=lambda entry: (entry[0], -_merit(entry[1]))):
        if not front or _beats(_merit(individual), _merit(front[-1]), tolerance):
            front.append(individual)
    return front


def eaLamarck(
    population: list[Any],
    toolbox: Any,
    nset: NeuronSet,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    max_evaluations: int | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    **settings: int,
) -> tuple[list[Any], Any]:
    """Run a `LamarckSearch`, which takes the other `settings`; return (population, logbook), fittest first.

    It ends after `ngen` generations, after `max_evaluations`, or once `stop(population)` is true.
    """
    return drive(
        LamarckSearch(population, toolbox, nset, **settings),
        ngen,
        max_evaluations=max_evaluations,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
