"""The searches of a circuit problem, set up for the runner."""

import sys
from functools import partial
from typing import Any

from deap import base, creator

import deap_age as age
from deap_age import circuit
from deap_age.circuit import Individual
from deap_common.genome import dump_individual, load_individual
from deap_common.search import Search
from deap_lab.problem import Map
from deap_lab.problems.paper_settings import PaperSettings, SizeSettings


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


def check_settings(settings: dict[str, Any], paper: bool) -> dict[str, Any]:
    """Refuse a setting that the search lacks, or a value of the wrong kind; return those that are given."""
    return (PaperSettings if paper else SizeSettings).read(settings).given()


def _founders(file: circuit.ProblemFile, count: int) -> list[Any]:
    """Random genomes, of which every other one gives way to the known design, if there is one."""
    dset = file.spec.dset
    known = file.start and circuit.encode(file.start, dset)
    return [known if known and at % 2 == 0 else age.genRandom(dset) for at in range(count)]


def paper_search(file: circuit.ProblemFile, map: Map, settings: dict[str, Any]) -> Search:
    spec = file.spec
    search = PaperSearch.from_paper(Individual, spec.dset, partial(_squared_error, spec), map, **settings)
    if file.start is not None:
        search.population[:] = [Individual(genome) for genome in _founders(file, search.size)]
    return search


def default_search(file: circuit.ProblemFile, map: Map, settings: dict[str, Any]) -> Search:
    size = settings.get("size", 64 if file.pareto else 8)
    if not file.pareto:
        return circuit.DesignSearch([Individual(genome) for genome in _founders(file, size)], file.spec, map)
    count = len(file.spec.goals) + 1
    fitness, individual = f"CircuitFitness{count}", f"CircuitIndividual{count}"
    if not hasattr(creator, individual):
        creator.create(fitness, base.Fitness, weights=(-1.0,) * count)
        creator.create(individual, age.Genome, fitness=getattr(creator, fitness))
    population = [getattr(creator, individual)(genome) for genome in _founders(file, size)]
    return circuit.ParetoSearch(population, file.spec, map)
