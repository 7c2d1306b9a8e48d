"""The shape of every search, and the one loop behind every `ea…` function."""

import functools
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol


class Search(Protocol):
    """A search that advances in steps, and can be stored between any two of them.

    It draws from the global generators of `random` and `numpy.random`, and sends work through
    `toolbox.map`. What it does depends neither on that map nor on the run's total budget.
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


def drive(
    search: Search,
    ngen: int | None,
    *,
    max_evaluations: int | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
) -> tuple[list[Any], Any]:
    """Step a search through generations 0 to `ngen`, keeping DEAP's books; return (population, logbook).

    It ends sooner once `max_evaluations` are spent or `stop(population)` is true.
    """
    from deap import tools

    if ngen is None and max_evaluations is None and stop is None:
        raise ValueError("the search would never end: give ngen, max_evaluations or stop")
    budget = sys.maxsize if max_evaluations is None else max_evaluations
    logbook = tools.Logbook()
    logbook.header = ["gen", "nevals", *(stats.fields if stats else [])]
    while search.evaluations < budget and (ngen is None or len(logbook) <= ngen):
        before = search.evaluations
        search.step(budget - before)
        if halloffame is not None:
            halloffame.update(search.population)
        record = stats.compile(search.population) if stats else {}
        logbook.record(gen=len(logbook), nevals=search.evaluations - before, **record)
        if verbose:
            print(logbook.stream)
        if stop is not None and stop(search.population):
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
