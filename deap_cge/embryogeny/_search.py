"""A (μ + λ) search that can be stepped and stored."""

import sys
from collections.abc import Sequence
from typing import Any

from deap_common.search import Engine


class PlusSearch(Engine):
    """The best of the parents and `lambda_` children from DEAP's `varOr` survive. Children win ties.

    Generation 0 scores the initial population. The toolbox needs `evaluate`, `mutate` and, if `cxpb` is
    above 0, `mate`. A fitness that is not finite ranks last. `toolbox.survive(individuals, k)`, if
    registered, chooses the survivors, as `selNSGA2` does for several objectives.
    """

    def __init__(self, population: Sequence[Any], toolbox: Any, lambda_: int, cxpb: float = 0.0) -> None:
        if len(population) < (2 if cxpb else 1) or lambda_ < 1:
            raise ValueError("the search needs a parent (two for crossover), and a lambda_ of 1 or more")
        super().__init__(population, toolbox)
        self.lambda_, self.cxpb, self._size = lambda_, cxpb, len(population)

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` candidates."""
        from deap import algorithms, tools

        children, parents = self.population, []
        if self.evaluations:
            parents = self.population
            children = algorithms.varOr(parents, self.toolbox, self.lambda_, self.cxpb, 1 - self.cxpb)
        survive = getattr(self.toolbox, "survive", tools.selBest)
        self.population = survive(self.score(children, limit) + parents, self._size)
