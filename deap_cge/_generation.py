"""Initial genomes, and the new genes that mutation adds."""

import math
import random
from collections.abc import Container

from deap_cge._genes import BIAS, INPUT, STEP, VERTEX, Gene, Locus, Vertex, make, with_arity
from deap_cge._genome import Genome
from deap_cge._nodeset import NodeSet
from deap_cge._tree import new_id


def hidden_vertex(nset: NodeSet, arity: int, weight: float, taken: Container[int] = ()) -> Gene:
    """A vertex with a new id."""
    activation = random.choice(nset.activations) if nset.activations else None
    return make(Locus(VERTEX, new_id(taken), arity, activation), weight, STEP)


def input_genes(nset: NodeSet, inputpb: float, sigma: float) -> list[Gene]:
    """Links from each input with probability `inputpb` (from one at least), and a bias if `nset` has them."""
    if not math.isfinite(sigma):
        raise ValueError(f"sigma must be finite, not {sigma}")
    labels = [label for label in nset.inputs if random.random() < inputpb]
    if nset.inputs and not labels:
        labels = [random.choice(nset.inputs)]
    genes: list[Gene] = [make(Locus(INPUT, label), random.gauss(0, sigma), STEP) for label in labels]
    return [*genes, make(Locus(BIAS, None), random.gauss(0, sigma), STEP)] if nset.bias else genes


def genMinimal(nset: NodeSet, sigma: float = 1.0, inputpb: float = 1.0) -> Genome:
    """One vertex for each output, joined to each input with probability `inputpb`, and to the bias.

    Weights are normal with deviation `sigma`.
    """
    return genGrow(nset, 0, sigma, inputpb)


def genGrow(nset: NodeSet, depth: int, sigma: float = 1.0, inputpb: float = 0.5, branches: int = 2) -> Genome:
    """Random trees that reach `depth` and no further. Each vertex has up to `branches` hidden children."""
    if depth < 0 or branches < 1:
        raise ValueError(f"depth must be 0 or more and branches 1 or more, not {depth} and {branches}")
    genome = Genome()
    for output in range(len(nset.outputs)):
        root = Vertex(output, 1, 1.0, STEP * nset.scale_outputs, nset.output_activation)
        pending: list[tuple[Gene, int]] = [(root, depth)]
        while pending:
            vertex, below = pending.pop()
            leaves = input_genes(nset, inputpb, sigma)
            # One child carries on to the full depth. The others stay low, so size is linear in depth.
            heights = [below - 1] if below else []
            heights += [_low(below, branches) for _ in range(random.randrange(branches) if below else 0)]
            genome += [with_arity(vertex, len(leaves) + len(heights)), *leaves]
            for height in heights:
                pending.append((hidden_vertex(nset, 1, random.gauss(0, sigma)), height))
    return genome


def _low(below: int, branches: int) -> int:
    height = 0
    while height < below - 1 and random.random() < 1 / (branches + 1):
        height += 1
    return height
