"""The searches of a circuit problem, set up for the runner."""

import inspect
import sys
from functools import partial
from typing import Any

from deap import base

import deap_age as age
from deap_age import circuit
from deap_common.genome import dump_individual, load_individual
from deap_lab.problem import Map

PAPER_SETTINGS = ("size", "port_copies", *list(inspect.signature(age.mutGenome).parameters)[2:])


class Error(base.Fitness):
    weights = (-1.0,)


class Individual(age.Genome):
    def __init__(self, chromosomes: Any = ()) -> None:
        super().__init__(chromosomes)
        self.fitness = Error()


class PaperSearch(age.ElitistSearch):
    """Keeps a champion for each 5% of progress, in case ngspice confirms none of the last generation."""

    archive: tuple[Any, ...] = ()

    def step(self, limit: int = sys.maxsize) -> None:
        super().step(limit)
        best = max(self.population, key=lambda individual: individual.fitness.wvalues)
        if not self.archive or best.fitness.values[0] < 0.95 * self.archive[0].fitness.values[0]:
            self.archive = (best, *self.archive[:49])

    def state(self) -> dict[str, Any]:
        return super().state() | {"archive": [dump_individual(individual) for individual in self.archive]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.archive = tuple(load_individual(Individual, data) for data in state["archive"])


def _squared_error(spec: circuit.Specification, individual: Any) -> tuple[float, ...]:
    return spec.evaluate(individual)[:1]


def paper_search(
    spec: circuit.Specification, map: Map, start: Any, settings: dict[str, Any]
) -> age.ElitistSearch:
    search = PaperSearch.from_paper(Individual, spec.dset, partial(_squared_error, spec), map, **settings)
    if start is not None:
        search.population[0] = Individual(start)
    return search
