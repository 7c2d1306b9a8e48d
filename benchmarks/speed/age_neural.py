"""AGE's neural networks beside neat-python's, and their decoding beside pyopal's alignment alone."""

import random
from collections.abc import Iterator
from functools import partial

import numpy as np
from alignment import pyopal_scorer
from neat.activations import sigmoid_activation
from neat.nn import FeedForwardNetwork
from timing import Row, best_times

import deap_age as age

NSET = age.neural.NeuronSet(list("abcd"), ["y"], recurrent=False)


def _in_neat(network: age.neural.Network) -> FeedForwardNetwork:
    """The same network. neat-python's sigmoid has the paper's slope of 5."""
    matrix, bias = network.matrix().tolist(), len(network.inputs)
    nodes = [
        (
            node,
            sigmoid_activation,
            sum,
            row[bias],
            1.0,
            [(s, w) for s, w in enumerate(row) if w and s != bias],
        )
        for node, row in enumerate(matrix, bias + 1)
    ]
    return FeedForwardNetwork(list(range(bias)), [bias + len(matrix)], nodes)


def rows() -> Iterator[Row]:
    random.seed(1)
    table, align = np.random.default_rng(1).random((200, 4)), pyopal_scorer()
    listed = table.tolist()
    for neurons in 4, 40:
        genome = age.genRandom(NSET, neurons)
        network = age.neural.decode(genome, NSET)
        peer = _in_neat(network)
        assert np.allclose(network.predict(table), list(map(peer.activate, listed)))
        sequences = [text for gene in age.extract(genome, NSET) for text in gene.terminals]
        times = best_times(partial(age.neural.decode, genome, NSET), partial(align, sequences))
        yield Row(
            f"AGE `decode`, {neurons} neurons", times[0], "pyopal", times[1], note="the peer only aligns"
        )
        times = best_times(partial(network.activate, listed[0]), partial(peer.activate, listed[0]))
        yield Row(f"AGE `activate`, {neurons} neurons", times[0], "neat-python", times[1])
        times = best_times(partial(network.predict, table), lambda p=peer: list(map(p.activate, listed)))
        yield Row(f"AGE `predict`, {neurons} neurons, 200 rows", times[0], "neat-python", times[1])

    nset = age.neural.NeuronSet.tunable(list("abcd"), ["y"])
    for neurons in 0, 5:
        matrix = np.tril(np.random.default_rng(1).normal(size=(neurons + 1, neurons + 6)), 4)
        network = age.neural.Network.from_matrix(nset, matrix, [age.neural.BIPOLAR] * neurons)
        (seconds,) = best_times(partial(age.neural.encode, network), rounds=3)
        yield Row(f"AGE `neural.encode`, {np.count_nonzero(matrix)} links", seconds)
