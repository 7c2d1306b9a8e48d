"""One run: a genome that mutates in every gene at once, and keeps or drops each gene's change on its own."""

from typing import Any, NamedTuple

import numpy as np

from deap_common.kernels import kernel
from deap_common.search import seeded

from ._data import Floats
from ._decode import STRENGTH, Wiring, encode, wire
from ._devices import MAX_SITES, GeneSet
from ._evidence import credit_knockouts, link_price, misfits, total_cost
from ._fit import Fit
from ._mutation import mutate_gene
from ._settings import Voting


class Task(NamedTuple):
    """Some generations of a run, of one evaluation each."""

    genome: list[str]
    age: int
    generations: int
    seed: int


class Stretch(NamedTuple):
    """What some generations of a run gave."""

    genome: list[str]
    best: list[str]
    """The best genome met, with its fitted strengths written into it."""
    cost: float
    votes: Floats
    """[activation or repression, regulator, target]"""
    turnout: float


@kernel
def _select(
    parent: Wiring, costs: Any, child: Wiring, new_costs: Any, margins: Any, heat: float, outgoing: Any
) -> Any:
    """Boltzmann selection: copy into `parent` each gene whose cost rises by less than its margin."""
    genes = len(costs)
    taken = np.zeros(genes, np.bool_)
    for gene in range(genes):
        rise = (new_costs[gene] - costs[gene]) / heat
        for regulator in parent.regulators[gene, : parent.counts[gene]]:
            outgoing[regulator] -= 1
            rise -= link_price(outgoing[regulator], genes)
        for regulator in child.regulators[gene, : child.counts[gene]]:
            rise += link_price(outgoing[regulator], genes)
            outgoing[regulator] += 1
        if rise < margins[gene]:
            taken[gene], costs[gene], parent.counts[gene] = True, new_costs[gene], child.counts[gene]
            for site in range(MAX_SITES):
                parent.regulators[gene, site] = child.regulators[gene, site]
                parent.sites[gene, site, STRENGTH] = child.sites[gene, site, STRENGTH]
        else:
            for regulator in child.regulators[gene, : child.counts[gene]]:
                outgoing[regulator] -= 1
            for regulator in parent.regulators[gene, : parent.counts[gene]]:
                outgoing[regulator] += 1
    return taken


@kernel
def _vote(counts: Any, regulators: Any, sites: Any, weight: float, votes: Any) -> None:
    """One vote for each linked pair, with the sign of its summed strength."""
    net = np.zeros(len(counts))
    for gene in range(len(counts)):
        for site in range(counts[gene]):
            net[regulators[gene, site]] += sites[gene, site, STRENGTH]
        for regulator in regulators[gene, : counts[gene]]:
            if net[regulator]:
                votes[int(net[regulator] < 0), regulator, gene] += weight
            net[regulator] = 0.0


def _costs(wiring: Wiring, dset: GeneSet) -> Any:
    return credit_knockouts(misfits(wiring, dset.samples)[0], wiring.counts, wiring.regulators, dset.support)


def advance(dset: GeneSet, settings: Voting, task: Task) -> Stretch:
    genome, age, generations, seed = task
    genome, genes = list(genome), len(dset.genes)
    cycle = settings.cycle * genes
    parent = wire(genome, dset)
    costs = _costs(parent, dset)
    lowest, outgoing = total_cost(costs, parent.counts, parent.regulators)
    best, votes, turnout = genome, np.zeros((2, genes, genes)), 0.0
    with seeded(seed):
        luck = np.random.exponential(size=(generations, genes))
        for generation in range(generations):
            phase = (age + generation) % cycle / cycle
            if generation:  # The first evaluation was the parent's.
                mutant, ratios = zip(*[mutate_gene(c, g, dset) for g, c in enumerate(genome)], strict=True)
                child = wire(mutant, dset)
                new_costs = _costs(child, dset)
                heat = max(1.0, settings.hottest ** (1 - phase / settings.cooling))
                taken = _select(parent, costs, child, new_costs, luck[generation] + ratios, heat, outgoing)
                genome = [
                    new if t else old for t, new, old in zip(taken.tolist(), mutant, genome, strict=True)
                ]
                cost = total_cost(costs, parent.counts, parent.regulators)[0]
                if cost < lowest:
                    best, lowest = genome, cost
            weight = 1.0 if phase >= settings.settling else settings.early_vote
            _vote(parent.counts, parent.regulators, parent.sites, weight, votes)
            turnout += weight
    return Stretch(genome, list(encode(Fit(best, dset).network, dset)), lowest, votes, turnout)
