"""The engine of every search: its shape, its budgets, its seeded tasks and the loop behind `ea…`."""

import functools
import math
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from deap_common.fitness import merit, set_fitness
from deap_common.genome import dump_individual, load_individual

Task = TypeVar("Task")
Answer = TypeVar("Answer")

Map = Callable[..., Iterable[Any]]

Ration = Callable[[float], float]
"""Given the seconds that an evaluation takes, how many more may begin now."""

_rations: ContextVar[tuple[Ration, ...]] = ContextVar("rations", default=())


class Search(Protocol):
    """A search that advances in steps, and can be stored between any two of them.

    It draws from the global generators of `random` and `numpy.random`, and sends work through
    `toolbox.map`. What it does depends neither on that map nor on the run's total budget.

    Three more attributes are optional. `noisy` says that a fitness may be luck, so that no old one is kept
    as a record. `share` is the part that is spent of a limit of the search's own, for a progress bar.
    `effort(individual)` is what `Islands` takes by default.
    """

    evaluations: int
    """Candidates scored so far."""

    population: list[Any]
    """The current individuals. After a step, each has a valid fitness, and the best so far is among them."""

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, of a few seconds at most, scoring from 1 to `limit` candidates.

        `limit` changes the step only by cutting it short, and the step then uses all of it.
        """

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""


class Engine:
    """The base of a `Search` over DEAP individuals. A subclass adds `step`, and extends the state."""

    def __init__(self, population: Sequence[Any], toolbox: Any = None) -> None:
        if not population:
            raise ValueError("the population is empty")
        if not all(hasattr(individual, "fitness") for individual in population):
            raise ValueError("an individual has no fitness: wrap each genome in a class from creator.create")
        self.population, self.toolbox = list(population), toolbox
        self.individual_class = type(population[0])
        self.evaluations = 0

    @property
    def offspring(self) -> list[Any]:
        """The latest generation, where a search tells that apart from older survivors."""
        return self.population

    @property
    def champion(self) -> Any:
        """The fittest of the latest generation."""
        return max(self.offspring or self.population, key=merit)

    def require_costs(self, count: int = 1) -> None:
        """Refuse individuals whose fitness is not so many values to minimise."""
        weights = self.population[0].fitness.weights
        if [weight < 0 for weight in weights] != [True] * count:
            raise ValueError(
                f"the search minimises, so it needs fitness weights {(-1.0,) * count}, not {weights}"
            )

    def scored(self, genome: Iterable[Any], values: Sequence[float]) -> Any:
        """A new individual, with the values of its evaluation."""
        individual = self.individual_class(genome)
        set_fitness(individual.fitness, values)
        return individual

    def score(self, individuals: Sequence[Any], limit: int) -> list[Any]:
        """Give the first `limit` individuals their fitness, count them, and return them."""
        due = list(individuals[:limit])
        for individual, values in zip(due, self.toolbox.map(self.toolbox.evaluate, due), strict=True):
            set_fitness(individual.fitness, values)
        self.evaluations += len(due)
        return due

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        return {"evaluations": self.evaluations, "population": self.dump(self.population)}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        self.evaluations = state["evaluations"]
        self.population[:] = self.load(state["population"])

    @staticmethod
    def dump(individuals: Iterable[Any]) -> list[dict[str, Any]]:
        """Individuals as a part of a state."""
        return list(map(dump_individual, individuals))

    def load(self, stored: Iterable[dict[str, Any]]) -> list[Any]:
        """Reverse `dump`."""
        return [load_individual(self.individual_class, each) for each in stored]


def portions(limit: int, wanted: Iterable[int]) -> list[int]:
    """The budgets of tasks that spend what they want in turn, for as long as `limit` lasts."""
    budgets = []
    for each in wanted:
        if limit > 0:
            budgets.append(min(each, limit))
            limit -= each
    return budgets


def within(
    limit: int,
    tasks: Sequence[Task],
    run: Callable[[list[tuple[Task, int]]], Iterable[Answer]],
    most: Callable[[Task], int],
    spent: Callable[[Answer], int],
) -> list[Answer]:
    """The answers to the first tasks, as if each in turn had been given all that is left of `limit`.

    `run` is given batches of (task, limit), to map. Tasks go together while the `most` that they can spend
    is sure to fit. One that ends early leaves more for the next.
    """
    answers: list[Answer] = []
    while len(answers) < len(tasks) and limit > 0:
        batch: list[tuple[Task, int]] = []
        left = limit
        for task in tasks[len(answers) :]:
            if batch and most(task) > left:
                break
            batch.append((task, min(most(task), left)))
            left -= most(task)
        for answer in run(batch):
            answers.append(answer)
            limit -= spent(answer)
    return answers


@contextmanager
def rationed(ration: Ration) -> Iterator[None]:
    """Within the block, a search that asks `room` ends its step early, just as at an evaluation limit."""
    token = _rations.set((*_rations.get(), ration))
    try:
        yield
    finally:
        _rations.reset(token)


def room(pace: float) -> float:
    """How many evaluations, of `pace` seconds each, may begin now. It is infinite unless `rationed`."""
    return min((ration(pace) for ration in _rations.get()), default=math.inf)


def time_ration(seconds: float) -> Ration:
    """A ration that runs out `seconds` from now."""
    deadline = time.monotonic() + seconds

    def ration(pace: float) -> float:
        left = deadline - time.monotonic()
        return max(left / max(pace, 1e-9), 1) if left > 0 else 0

    return ration


def drive(
    search: Search,
    ngen: int | None,
    *,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
) -> tuple[list[Any], Any]:
    """Step a search through generations 0 to `ngen`, keeping DEAP's books; return (population, logbook).

    It ends sooner once `max_evaluations` or `max_seconds` are spent, or `stop(population)` is true.
    """
    from deap import tools

    if ngen is None and max_evaluations is None and max_seconds is None and stop is None:
        raise ValueError("the search would never end: give ngen, max_evaluations, max_seconds or stop")
    if max_seconds is not None and not max_seconds > 0:
        raise ValueError(f"max_seconds must be above 0, not {max_seconds}")
    budget = sys.maxsize if max_evaluations is None else int(max_evaluations)
    logbook = tools.Logbook()
    logbook.header = ["gen", "nevals", *(stats.fields if stats else [])]
    with rationed(time_ration(max_seconds or math.inf)):
        while search.evaluations < budget and (ngen is None or len(logbook) <= ngen):
            before = search.evaluations
            search.step(budget - before)
            if halloffame is not None:
                if getattr(search, "noisy", False):  # It would keep the luckiest score of all time.
                    halloffame.clear()
                halloffame.update(search.population)
            record = stats.compile(search.population) if stats else {}
            logbook.record(gen=len(logbook), nevals=search.evaluations - before, **record)
            if verbose:
                print(logbook.stream)
            if (stop is not None and stop(search.population)) or room(0.0) < 1:
                break
    return search.population, logbook


@functools.cache
def _thread_pools(with_scipy: bool) -> Any:
    """The loaded BLAS libraries. Finding them is slow, and scipy brings its own when first imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give a task its own random stream and one BLAS thread, so that its result is the same in any process.

    BLAS rounds differently on different numbers of threads, and the workers own the cores anyway.
    """
    import numpy as np

    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(random.getrandbits(32))
    try:
        with _thread_pools("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
