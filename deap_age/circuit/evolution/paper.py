"""The AGE paper's search for a circuit."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, cast

from deap_age._elitist import ElitistSearch
from deap_age._individual import Individual
from deap_common.genome import dump_individual, load_individual

from ..problem.specification import Specification


def _squared_error(spec: Specification, individual: Any) -> tuple[float, ...]:
    return spec.evaluate(individual)[:1]


class PaperSearch(ElitistSearch):
    """The paper's algorithm on its squared error, as `PaperSearch.of` sets it up.

    It keeps a champion for each 5% of progress, in case ngspice confirms none of the last generation.
    """

    archive: tuple[Any, ...] = ()

    @classmethod
    def of(cls, spec: Specification, map: Callable[..., Iterable[Any]] = map, **settings: Any) -> Self:
        """From a random population. The `settings` are those of `from_paper`."""
        return cast(
            Self, cls.from_paper(Individual, spec.dset, partial(_squared_error, spec), map, **settings)
        )

    def step(self, limit: int = sys.maxsize) -> None:
        super().step(limit)
        best = max(self.population, key=lambda individual: individual.fitness.wvalues)
        if not self.archive or best.fitness.values[0] < 0.95 * self.archive[0].fitness.values[0]:
            self.archive = (best, *self.archive[:49])

    def state(self) -> dict[str, Any]:
        return super().state() | {"archive": [dump_individual(individual) for individual in self.archive]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.archive = tuple(load_individual(type(self.population[0]), data) for data in state["archive"])
