"""Exporting a network, and running what comes out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from timing import Row, best_times

import deap_cge as cge


def network_rows(inputs: int, hidden: int) -> Iterator[Row]:
    nset = cge.NodeSet(inputs, 4)
    (genome,) = cge.mutWeights(*cge.mutWiden(cge.genMinimal(nset), nset, hidden, fan_in=inputs), indpb=1)
    network, size = cge.compile(genome, nset), f"{len(genome):,} links"
    for export in network.to_numpy, network.to_onnx, network.to_networkx:
        yield Row(f"`{export.__name__}`, {size}", *best_times(export, rounds=2))
    module: dict[str, Any] = {}
    exec(network.to_numpy(), module)
    row = np.ones(inputs)
    yield Row(f"A step of that NumPy source, {size}", *best_times(lambda: module["step"](row), rounds=2))


def rows() -> Iterator[Row]:
    for inputs, hidden in (8, 8), (24, 32), (64, 150):
        yield from network_rows(inputs, hidden)
