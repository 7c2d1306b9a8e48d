"""Evolving the modules of one model side by side (section 5.2)."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from deap_common.fitness import merit
from deap_common.search import Search


class ModularSearch:
    """A search for each module. A step advances the one with the most error for the effort it has had.

    Each search minimises its module's share of the model's error. `assemble(modules)` is given the best
    individual of each, which has no fitness before its search's first step, and returns the whole model
    with its fitness. That model is the `population`.
    """

    def __init__(self, searches: Sequence[Search], assemble: Callable[[list[Any]], Any]) -> None:
        if not searches:
            raise ValueError("there must be a search for at least one module")
        self.searches, self.assemble = searches, assemble
        self._gather()

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation of one module, or at first of every module, within `limit`."""
        unscored = [search for search in self.searches if not search.evaluations]
        for search in unscored or [max(self.searches, key=_need)]:
            if limit > 0:
                before = search.evaluations
                search.step(limit)
                limit -= search.evaluations - before
        self._gather()

    def _gather(self) -> None:
        self.evaluations = sum(search.evaluations for search in self.searches)
        self.modules = list(map(_best, self.searches))
        """The best individual of each search."""
        self.population = [self.assemble(self.modules)]

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        return {"modules": [search.state() for search in self.searches]}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        for search, own in zip(self.searches, state["modules"], strict=True):
            search.restore(own)
        self._gather()


def _best(search: Search) -> Any:
    return max(search.population, key=merit)


def _need(search: Search) -> float:
    return _best(search).fitness.values[0] / search.evaluations
