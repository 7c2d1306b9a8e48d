"""The search that a problem file asks for, with its first population."""

from typing import Any

from deap import base, creator

from deap_age._generation import genRandom
from deap_age._genome import Genome
from deap_age._individual import Individual
from deap_common.search import Map, Search

from ..coding.encode import encode
from ..problem.file import ProblemFile
from .lineages import DesignSearch, Lineages
from .operators import SIZING, mutDesign
from .paper import PaperSearch
from .pareto import ParetoSearch

_ENOUGH = 8
_WIDE = Lineages(doubling_parts=20)
"""More lineages than are enough are there to fill workers, which wait at each step for the slowest."""
_FIXED = Lineages(evaluations=300, transient_evaluations=100, patience=2)
"""A given topology is often solved within one short generation of two lineages."""


def _founders(problem: ProblemFile, count: int) -> list[Any]:
    """Random genomes. Every other one gives way to the known design, and with a fixed topology all do."""
    dset = problem.spec.dset
    known, step = problem.start and encode(problem.start, dset), 2 if dset.kit.topology is None else 1
    return [known if known and at % step == 0 else genRandom(dset) for at in range(count)]


def _front_class(objectives: int) -> Any:
    fitness, individual = f"CircuitFitness{objectives}", f"CircuitIndividual{objectives}"
    if not hasattr(creator, individual):
        creator.create(fitness, base.Fitness, weights=(-1.0,) * objectives)
        creator.create(individual, Genome, fitness=getattr(creator, fitness))
    return getattr(creator, individual)


def default_search(problem: ProblemFile, map: Map = map, size: int | None = None) -> Search:
    """The search of `deap-lab run`: a `DesignSearch` of `size` individuals, or a `ParetoSearch`."""
    spec = problem.spec
    if problem.pareto:
        individual_class = _front_class(len(spec.goals) + 1)
        return ParetoSearch([individual_class(each) for each in _founders(problem, size or 64)], spec, map)
    if spec.dset.kit.topology is None:
        population = [Individual(each) for each in _founders(problem, size or _ENOUGH)]
        return DesignSearch(population, spec, map, _WIDE if len(population) > _ENOUGH else Lineages())
    toolbox = base.Toolbox()
    toolbox.register("mutate", mutDesign, spec=spec, settings=SIZING)
    return DesignSearch(
        [Individual(each) for each in _founders(problem, size or 2)], spec, map, _FIXED, toolbox
    )


def paper_search(problem: ProblemFile, map: Map = map, **settings: Any) -> Search:
    """The search of `deap-lab run --search paper`. The `settings` are those of `ElitistSearch.from_paper`."""
    PaperSearch.check(problem)
    search = PaperSearch.of(problem.spec, map, **settings)
    if problem.start is not None:
        search.population[:] = [Individual(genome) for genome in _founders(problem, search.size)]
    return search
