"""Gene networks beside what numpy, scipy and pyopal give."""

import random
from collections.abc import Iterator

import numpy as np
from alignment import pyopal_scorer
from scipy.integrate import odeint
from timing import Row, best_times

import deap_age as age
from deap_age import grn


def scipy_simulator(network: grn.GeneNetwork):
    """`network.simulate`, by LSODA at about the same accuracy on vectorised equations."""
    genes = len(network.genes)
    sources, targets = (np.array([network.genes.index(x[end]) for x in network.links]) for end in (0, 1))
    strengths, thresholds, steepness, delays = np.array([link[2:] for link in network.links]).T
    rates = np.log(2) / np.concatenate([network.half_lives, delays])

    def slope(state: np.ndarray, _: float) -> np.ndarray:
        odds = (np.maximum(state[genes:], 0) / thresholds) ** steepness
        made = network.basal + np.bincount(targets, strengths * odds / (1 + odds), genes)
        return rates * (np.concatenate([np.maximum(made, 0), state[sources]]) - state)

    def simulate(times: np.ndarray, initial: np.ndarray) -> np.ndarray:
        return odeint(slope, np.concatenate([initial, initial[sources]]), times, rtol=1e-4, atol=1e-5)[
            :, :genes
        ]

    return simulate


def rows_for(genes: int) -> Iterator[Row]:
    random.seed(1)
    data = grn.generate(genes, seed=1).data
    dset = grn.device_set(data)
    genome = grn.infer(data, 60 * genes, runs=1).genome
    network = grn.decode(genome, dset)
    size = f"{genes} genes, {len(network.links)} links"
    peer, align = scipy_simulator(network), pyopal_scorer()
    sequences = [gene.terminals[0] for gene in age.extract(genome, dset)]
    times, initial = data.times[data.spans[0]], data.levels[0] / 2
    np.testing.assert_allclose(network.simulate(times, initial), peer(times, initial), atol=0.01)

    ours, theirs = best_times(lambda: network.simulate(times, initial), lambda: peer(times, initial))
    yield Row(f"simulate a time series, {size}", ours, "scipy odeint", theirs, 20)

    def assembled() -> float:
        align(sequences)
        courses = (peer(data.times[span], data.levels[span.start]) - data.levels[span] for span in data.spans)
        return sum(np.sum(course**2) for course in courses)

    ours, theirs = best_times(lambda: grn.evaluate(genome, dset), assembled)
    note = "the peer scores given strengths by free-running error; ours also fits them"
    yield Row(f"score a genome on five series, {size}", ours, "pyopal and odeint", theirs, 20, note)

    search = grn.VotingSearch([grn.Individual(genome)], dset)
    (ours,) = best_times(lambda: search.step(90), rounds=3)
    yield Row(f"a generation of the voting search, {genes} genes", ours / 90)


def rows() -> Iterator[Row]:
    for genes in 10, 100:
        yield from rows_for(genes)
