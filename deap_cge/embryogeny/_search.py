"""A (μ + λ) search that can be stepped and stored."""

import sys
from collections.abc import Sequence
from typing import Any

from deap_common.genome import dump_individual, load_individual


class PlusSearch:
    """The best of the parents and `lambda_` children from DEAP's `varOr` survive. Children win ties.

    Generation 0 scores the initial population. The toolbox needs `evaluate`, `mutate` and, if `cxpb` is
    above 0, `mate`.
    """

    def __init__(self, population: Sequence[Any], toolbox: Any, lambda_: int, cxpb: float = 0.0) -> None:
        if len(population) < (2 if cxpb else 1) or lambda_ < 1:
            raise ValueError("the search needs a parent (two for crossover), and a lambda_ of 1 or more")
        self.population, self.toolbox, self.lambda_, self.cxpb = list(population), toolbox, lambda_, cxpb
        self.evaluations = 0
        self._size, self._class = len(population), type(population[0])

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` candidates."""
        from deap import algorithms, tools

        children, parents = self.population, []
        if self.evaluations:
            parents = self.population
            children = algorithms.varOr(parents, self.toolbox, self.lambda_, self.cxpb, 1 - self.cxpb)
        children = children[:limit]
        for child, values in zip(children, self.toolbox.map(self.toolbox.evaluate, children), strict=True):
            child.fitness.values = values
        self.evaluations += len(children)
        self.population = tools.selBest(children + parents, self._size)

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        return {"evaluations": self.evaluations, "population": list(map(dump_individual, self.population))}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        self.evaluations = state["evaluations"]
        self.population = [load_individual(self._class, each) for each in state["population"]]
