"""Independent runs whose networks vote on the links."""

import functools
import random
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from deap_common.fitness import merit
from deap_common.search import Engine, Map, Search, drive

from .._crossover import cxHomologous
from .._elitist import ElitistSearch
from .._genome import Genome
from .._individual import Individual
from .._mutation import mutGenome
from ._data import ExpressionData
from ._decode import decode, encode, genUnlinked
from ._devices import GeneSet
from ._fit import Fit, evaluate
from ._lineage import Task, advance
from ._settings import Voting
from ._votes import Votes, vote

RUNS = 8
EVALUATIONS = 320_000


class VotingSearch(Engine):
    """Each individual starts a run, and every generation of every run votes in `votes`.

    Selection is at the temperature where a run meets each network as often as the data makes it
    probable. So a link's share of the votes estimates the probability that it exists.
    `population` holds each run's best genome, with the fitness that `evaluate` gives.
    """

    def __init__(
        self, population: list[Any], dset: GeneSet, map: Map = map, settings: Voting | None = None
    ) -> None:
        super().__init__(population)
        self.require_costs()
        self.population, self.dset, self.map = population, dset, map
        self.settings = settings or Voting()
        self.genomes = [list(encode(decode(individual, dset), dset)) for individual in population]
        self.votes = Votes(dset.genes, dset.allowed)
        self.age = 0
        self._generations = min(max(self.settings.work // dset.data.levels.size, 10), 1000)

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance every run by up to 1,000 generations, scoring at most `limit` genomes in all."""
        runs = len(self.genomes)
        total = min(limit, runs * self._generations)
        tasks = [
            Task(genome, self.age, (total + runs - 1 - run) // runs, random.getrandbits(64))
            for run, genome in enumerate(self.genomes[:total])
        ]
        for run, stretch in enumerate(self.map(functools.partial(advance, self.dset, self.settings), tasks)):
            self.genomes[run] = stretch.genome
            self.votes.counts += stretch.votes
            self.votes.turnout += stretch.turnout
            if not self.age or stretch.cost < self.population[run].fitness.values[0]:
                self.population[run] = self.scored(stretch.best, (stretch.cost,))
        if not self.age:
            del self.population[total:], self.genomes[total:]
        self.age += self._generations
        self.evaluations += total

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return super().state() | {
            "age": self.age,
            "genomes": list(self.genomes),
            "counts": self.votes.counts.tolist(),
            "turnout": self.votes.turnout,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        super().restore(state)
        self.age, self.genomes = state["age"], list(state["genomes"])
        self.votes.counts[:], self.votes.turnout = state["counts"], state["turnout"]


def default_search(dset: GeneSet, map: Map = map, runs: int = RUNS) -> VotingSearch:
    """The search of `infer`: so many runs, from genomes without links."""
    return VotingSearch([Individual(genUnlinked(dset)) for _ in range(runs)], dset, map)


def paper_search(dset: GeneSet, map: Map = map) -> ElitistSearch:
    """The AGE paper's algorithm, from genomes without links."""
    from deap import base, tools

    toolbox = base.Toolbox()
    toolbox.register("map", map)
    toolbox.register("evaluate", evaluate, dset=dset)
    toolbox.register("mate", cxHomologous, dset=dset)
    # Only one kind of device in many is a site, so at the paper's rate hardly a link would be tried.
    toolbox.register("mutate", mutGenome, dset=dset, device_insertion=0.5, sampled=1.0)
    toolbox.register("select", tools.selTournament, tournsize=5)
    return ElitistSearch([Individual(genUnlinked(dset)) for _ in range(100)], toolbox, dset=dset)


class Inference(NamedTuple):
    """The outcome of `infer`: the votes, and the best genome with its fit."""

    votes: Votes
    genome: Genome
    fit: Fit


def conclude(search: Search, dset: GeneSet) -> Inference:
    """What a search has inferred so far. Unless it is a `VotingSearch`, its population votes."""
    if isinstance(search, VotingSearch):
        votes = search.votes
    else:
        votes = vote((Fit(individual, dset).network for individual in search.population), dset.allowed)
    best = Genome(max(search.population, key=merit))
    fit = Fit(best, dset)
    return Inference(votes.widened(fit.trust()), best, fit)


def infer(
    data: ExpressionData,
    evaluations: int = EVALUATIONS,
    runs: int = RUNS,
    map: Map = map,
    *,
    regulators: Iterable[str] | None = None,
) -> Inference:
    """Reverse-engineer a network in one call: a `VotingSearch` from genomes without links.

    Links come from `regulators`, by default any gene. Confidence is widened where the fit is bad.
    """
    if evaluations < 1 or runs < 1:
        raise ValueError(f"evaluations and runs must be at least 1, not {evaluations} and {runs}")

    dset = GeneSet(data, regulators)
    search = default_search(dset, map, runs)
    drive(search, None, max_evaluations=evaluations)
    return conclude(search, dset)
