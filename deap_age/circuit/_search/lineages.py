"""The default search for circuits: lineages of genomes that learn, and write back what they learn."""

import math
import random
import sys
from collections.abc import Callable, Iterable
from typing import Any

from deap_common.genome import dump_individual, load_individual
from deap_common.search import drive

from .._problem.specification import Specification
from .climb import Stint, advance

_ARCHIVE_SIZE = 50
_PATIENCE = 4
"""Stints without a gain of 5%, after which a lineage starts again."""


class DesignSearch:
    """Each individual heads a lineage, and each step gives every lineage a stint of evaluations.

    A stint changes the structure of the individual's circuit at random, sizes each change by least squares,
    and writes the best circuit back as a genome. A lineage that stalls starts again, from nothing or from
    a pruned copy of a better one. Fitness is a cost: the error in tolerances, raised by a price on parts.
    """

    def __init__(
        self,
        population: list[Any],
        spec: Specification,
        map: Callable[..., Iterable[Any]] = map,
        stint: int = 600,
    ) -> None:
        if not population or stint < 100:
            raise ValueError(
                "the search needs an individual or more, and a stint of at least 100 evaluations"
            )
        if len(weights := population[0].fitness.weights) != 1 or weights[0] >= 0:
            raise ValueError(
                f"the search minimises one cost, so it needs fitness weights (-1.0,), not {weights}"
            )
        self.population, self.spec, self.map, self.stint = population, spec, map, stint
        self.evaluations = 0
        self.archive: list[Any] = []
        """The best individuals met, best first."""
        self.stalled = [0] * len(population)
        """For each lineage, the stints since it last gained."""

    def step(self, limit: int = sys.maxsize) -> None:
        """Give each lineage a stint, scoring at most `limit` circuits."""
        population, stints = self.population, []
        ranked = sorted(population, key=_cost)
        for index, individual in enumerate(population):
            genome, kick = list(individual), False
            if self.stalled[index] >= _PATIENCE and individual is not ranked[0]:
                kick = True
                genome = list(random.choice(ranked[: 1 + len(ranked) // 3])) if random.random() < 0.5 else []
            allowance = min(self.stint, limit - index * self.stint)
            if allowance > 0:
                stints.append(Stint(self.spec, genome, kick, allowance, random.getrandbits(64)))
        for index, (genome, loss) in enumerate(self.map(advance, stints)):
            child = type(population[index])(genome)
            child.fitness.values = (math.exp(loss),)
            gained = stints[index].kick or _cost(child) < 0.95 * _cost(population[index])
            self.stalled[index] = 0 if gained else self.stalled[index] + 1
            population[index] = child
            self.evaluations += stints[index].allowance
        if not all(individual.fitness.valid for individual in population):
            population[:] = [individual for individual in population if individual.fitness.valid]
        distinct = {tuple(individual): individual for individual in [*self.archive, *population]}
        self.archive = sorted(distinct.values(), key=_cost)[:_ARCHIVE_SIZE]

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return {
            "evaluations": self.evaluations,
            "stalled": list(self.stalled),
            "population": [dump_individual(individual) for individual in self.population],
            "archive": [dump_individual(individual) for individual in self.archive],
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        individual_class = type(self.population[0])
        self.population[:] = [load_individual(individual_class, data) for data in state["population"]]
        self.archive = [load_individual(individual_class, data) for data in state["archive"]]
        self.evaluations, self.stalled = state["evaluations"], list(state["stalled"])


def _cost(individual: Any) -> float:
    return individual.fitness.values[0] if individual.fitness.valid else math.inf


def eaDesign(
    population: list[Any],
    spec: Specification,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    map: Callable[..., Iterable[Any]] = map,
    max_evaluations: int | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
) -> tuple[list[Any], Any]:
    """Run a `DesignSearch`; return (population, logbook). Eight individuals are enough.

    It ends after `ngen` generations, after `max_evaluations`, or once `stop(population)` is true.
    """
    search = DesignSearch(population, spec, map)
    return drive(
        search,
        ngen,
        max_evaluations=max_evaluations,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
