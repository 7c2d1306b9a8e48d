"""Independent runs whose networks vote on the links."""

import functools
import random
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from deap_common.genome import dump_individual, load_individual
from deap_common.search import drive

from .._genome import Genome
from .._individual import Individual
from ._data import ExpressionData
from ._decode import decode, encode, genUnlinked
from ._devices import GeneSet
from ._fit import Fit
from ._lineage import advance
from ._votes import Votes

Map = Callable[..., Iterable[Any]]

RUNS = 8
EVALUATIONS = 320_000
_WORK_PER_STEP = 1_000_000  # generations × genes × samples, for each run


class VotingSearch:
    """Each individual starts a run, and every generation of every run votes in `votes`.

    Selection is at the temperature where a run meets each network as often as the data makes it
    probable. So a link's share of the votes estimates the probability that it exists.
    `population` holds each run's best genome, with the fitness that `evaluate` gives.
    """

    def __init__(self, population: list[Any], dset: GeneSet, map: Map = map) -> None:
        if not population or any(
            len(i.fitness.weights) != 1 or i.fitness.weights[0] >= 0 for i in population
        ):
            raise ValueError("the search needs one or more individuals, with a fitness of weights=(-1.0,)")
        self.population, self.dset, self.map = population, dset, map
        self.genomes = [list(encode(decode(individual, dset), dset)) for individual in population]
        self.votes = Votes(dset.genes, dset.allowed)
        self.evaluations = self.age = 0
        self._generations = min(max(_WORK_PER_STEP // dset.data.levels.size, 10), 1000)

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance every run by up to 1,000 generations, scoring at most `limit` genomes in all."""
        runs = len(self.genomes)
        total = min(limit, runs * self._generations)
        tasks = [
            (genome, self.age, (total + runs - 1 - run) // runs, random.getrandbits(64))
            for run, genome in enumerate(self.genomes[:total])
        ]
        for run, stretch in enumerate(self.map(functools.partial(advance, self.dset), tasks)):
            self.genomes[run] = stretch.genome
            self.votes.counts += stretch.votes
            self.votes.turnout += stretch.turnout
            if not self.age or stretch.cost < self.population[run].fitness.values[0]:
                self.population[run] = type(self.population[run])(stretch.best)
                self.population[run].fitness.values = (stretch.cost,)
        if not self.age:
            del self.population[total:], self.genomes[total:]
        self.age += self._generations
        self.evaluations += total

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return {
            "age": self.age,
            "evaluations": self.evaluations,
            "genomes": list(self.genomes),
            "population": [dump_individual(individual) for individual in self.population],
            "counts": self.votes.counts.tolist(),
            "turnout": self.votes.turnout,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        individual_class = type(self.population[0])
        self.population[:] = [load_individual(individual_class, data) for data in state["population"]]
        self.age, self.evaluations, self.genomes = state["age"], state["evaluations"], list(state["genomes"])
        self.votes.counts[:], self.votes.turnout = state["counts"], state["turnout"]


class Inference(NamedTuple):
    """The outcome of `infer`: the votes, and the best genome with its fit."""

    votes: Votes
    genome: Genome
    fit: Fit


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
    search = VotingSearch([Individual(genUnlinked(dset)) for _ in range(runs)], dset, map)
    population, _ = drive(search, None, max_evaluations=evaluations)
    best = Genome(max(population, key=lambda individual: individual.fitness))
    fit = Fit(best, dset)
    return Inference(search.votes.widened(fit.trust()), best, fit)
