"""Parametric and structural mutation. Each edits in place; a genome that it cannot change stays as it is.

A new link has weight 0 and joins a vertex that sums, so that growth keeps the network's behaviour.
"""

import functools
import random
from math import exp, sqrt
from typing import TypeVar

from deap_cge._generation import hidden_vertex, input_genes
from deap_cge._genes import (
    BIAS,
    FORWARD,
    INPUT,
    RECURRENT,
    STEP,
    VERTEX,
    Gene,
    Locus,
    make,
    relocated,
    with_arity,
)
from deap_cge._nodeset import NodeSet
from deap_cge._structure import Structure, structure_of
from deap_cge._tree import Tree

Individual = TypeVar("Individual", bound=list[Gene])

LEAST_STEP, MOST_STEP = 1e-9, 1e6
"""Bounds on an adapted step size: it must neither freeze its gene nor overflow."""

_NORMAL_BITS = 13
_MOST_REMEMBERED = 100
"""A structure remembers a vertex's missing links if they are no more than this."""


@functools.cache
def _normals() -> list[float]:
    """Equally likely quantiles of the normal distribution. Drawing one is far quicker than `random.gauss`."""
    from statistics import NormalDist

    count, quantile = 2**_NORMAL_BITS, NormalDist().inv_cdf
    return [quantile((index + 0.5) / count) for index in range(count)]


def mutWeights(individual: Individual, sigma: float = 0.5, indpb: float = 0.8) -> tuple[Individual]:
    """With probability `indpb` each, move weights by a normal deviate of `sigma` times their gene's step."""
    chance, bits, normals, new = random.random, random.getrandbits, _normals(), tuple.__new__
    for index, gene in enumerate(individual):
        if chance() < indpb and (step := gene[2]):
            weight = gene[1] + sigma * step * normals[bits(_NORMAL_BITS)]
            individual[index] = new(type(gene), (gene[0], weight, step))
    return (individual,)


def mutSelfAdaptive(individual: Individual, rate: float = 1.0, least: float = 1e-4) -> tuple[Individual]:
    """Mutate each gene's step log-normally, keeping it above `least`, then move its weight by that step.

    `rate` scales the usual learning rates of an evolution strategy.
    """
    free = [index for index, gene in enumerate(individual) if gene.step]
    if free:
        shared = random.gauss(0, rate / sqrt(2 * len(free)))
        own = rate / sqrt(2 * sqrt(len(free)))
        for index in free:
            locus, weight, step = individual[index]
            step = min(max(step * exp(shared + random.gauss(0, own)), least, LEAST_STEP), MOST_STEP)
            individual[index] = make(locus, weight + random.gauss(0, step), step)
    return (individual,)


def _summing(structure: Structure) -> list[int]:
    return [vertex for vertex in structure.depths if structure.loci[vertex][4] == "sum"]


def _attach(individual: list[Gene], vertex: int, genes: list[Gene]) -> None:
    gene = individual[vertex]
    individual[vertex : vertex + 1] = with_arity(gene, gene.locus.arity + 1), *genes


def _deeper(structure: Structure, depth: int) -> list[int]:
    return [key for key, index in structure.positions.items() if structure.depths[index] > depth]


def _lacking(
    structure: Structure, vertex: int, nset: NodeSet, kinds: tuple[str, ...]
) -> list[tuple[str, object]]:
    """The (kind, key) of each link of these kinds that a vertex could have and has not."""
    links: list[tuple[str, object]] = [(INPUT, label) for label in nset.inputs] if INPUT in kinds else []
    if BIAS in kinds and nset.bias:
        links.append((BIAS, None))
    if RECURRENT in kinds and nset.recurrent:
        links += [(RECURRENT, key) for key in structure.positions]
    if FORWARD in kinds:
        links += [(FORWARD, key) for key in _deeper(structure, structure.depths[vertex])]
    own = (structure.loci[child] for child in structure.children[vertex])
    present = {(FORWARD if locus[0] == VERTEX else locus[0], locus[1]) for locus in own}
    return [link for link in links if link not in present]


def _add_link(individual: Individual, nset: NodeSet, kinds: tuple[str, ...]) -> tuple[Individual]:
    """Give a random vertex that lacks one a link of these kinds."""
    structure = structure_of(individual)
    known = structure.lacking
    if known is None or known[0] is not nset or known[1] != kinds:
        known = structure.lacking = nset, kinds, _summing(structure), {}
    targets, remembered = known[2][:], known[3]
    while targets:
        vertex = targets.pop(int(random.random() * len(targets)))
        if (missing := remembered.get(vertex)) is None:
            missing = _lacking(structure, vertex, nset, kinds)
            if len(missing) <= _MOST_REMEMBERED:
                remembered[vertex] = missing
        if missing:
            _attach(individual, vertex, [make(Locus(*random.choice(missing)), 0.0, STEP)])
            break
    return (individual,)


def mutAddInput(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Join a vertex to an input that it lacks."""
    return _add_link(individual, nset, (INPUT,))


def mutAddBias(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Give a vertex a bias, if `nset` allows them."""
    return _add_link(individual, nset, (BIAS,))


def mutAddForward(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Add a forward jumper from a strictly deeper vertex, which cannot close a loop."""
    return _add_link(individual, nset, (FORWARD,))


def mutAddRecurrent(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Add a recurrent jumper between any two vertices or from one to itself, if `nset` allows them."""
    return _add_link(individual, nset, (RECURRENT,))


def mutAddLink(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Give a vertex any link that it lacks and `nset` allows: an input, a bias or a jumper."""
    return _add_link(individual, nset, (INPUT, BIAS, FORWARD, RECURRENT))


def mutAddSubgenome(
    individual: Individual,
    nset: NodeSet,
    inputpb: float = 0.5,
    sigma: float = 1.0,
    max_depth: int | None = None,
) -> tuple[Individual]:
    """Hang a new vertex, no deeper than `max_depth`, from a random one by a link of weight 0.

    It reads each input with probability `inputpb`, the bias, and half the time one deeper vertex, through
    normal weights of deviation `sigma`.
    """
    structure = structure_of(individual)
    targets = [
        vertex for vertex in _summing(structure) if max_depth is None or structure.depths[vertex] < max_depth
    ]
    if targets:
        vertex = random.choice(targets)
        leaves = input_genes(nset, inputpb, sigma)
        if (sources := _deeper(structure, structure.depths[vertex] + 1)) and random.random() < 0.5:
            leaves.append(make(Locus(FORWARD, random.choice(sources)), random.gauss(0, sigma), STEP))
        _attach(individual, vertex, [hidden_vertex(nset, len(leaves), 0.0, structure.positions), *leaves])
    return (individual,)


def mutWiden(
    individual: Individual, nset: NodeSet, neurons: int = 4, sigma: float = 1.0, fan_in: int = 64
) -> tuple[Individual]:
    """Add a layer's worth of hidden vertices, each of which feeds every output by a link of weight 0.

    Each reads the bias and the inputs (about `fan_in` of them at most), through normal weights of deviation
    `sigma`. If `nset` is recurrent, each of them, and each output, also reads itself by a link of weight 0.
    """
    structure = structure_of(individual)
    roots = [root for root in structure.roots if structure.loci[root].aggregation == "sum"]
    taken, subtrees, jumpers = set(structure.positions), [], []
    for _ in range(neurons if roots else 0):
        leaves = input_genes(nset, fan_in / max(len(nset.inputs), 1), sigma)
        vertex = hidden_vertex(nset, len(leaves) + nset.recurrent, 0.0, taken)
        taken.add(key := vertex.locus.key)
        subtrees += [vertex, *leaves, *[make(Locus(RECURRENT, key), 0.0, STEP)] * nset.recurrent]
        jumpers.append(make(Locus(FORWARD, key), 0.0, STEP))
    for root in reversed(roots):
        loop = Locus(RECURRENT, structure.loci[root].key)
        lacks = nset.recurrent and all(structure.loci[child] != loop for child in structure.children[root])
        gene = with_arity(individual[root], structure.loci[root].arity + len(jumpers) + lacks)
        links = subtrees if root == roots[0] else jumpers
        individual[root : root + 1] = gene, *[make(loop, 0.0, STEP)] * lacks, *links
    return (individual,)


def mutRemoveLink(individual: Individual) -> tuple[Individual]:
    """Remove an input, bias or jumper gene that is neither frozen nor its vertex's only input."""
    structure = structure_of(individual)
    links = [
        child
        for children in structure.children.values()
        if len(children) > 1
        for child in children
        if child not in structure.children and individual[child].step
    ]
    if links:
        link = random.choice(links)
        parent = structure.parents[link]
        individual[parent] = with_arity(individual[parent], len(structure.children[parent]) - 1)
        del individual[link]
    return (individual,)


def mutRemoveSubgenome(individual: Individual) -> tuple[Individual]:
    """Remove a hidden vertex's subgenome, the jumpers from it, and any vertex left without inputs.

    It tries up to five, and takes the first whose loss spares every output and every frozen gene.
    """
    structure = structure_of(individual)
    hidden = [vertex for vertex, depth in structure.depths.items() if depth and individual[vertex].step]
    for _ in range(min(len(hidden), 5)):
        vertex = hidden.pop(int(random.random() * len(hidden)))
        end, parent = structure.end(vertex), structure.parents[vertex]
        keys = [locus[1] for locus in structure.loci[vertex:end] if locus[0] == VERTEX]
        siblings = len(structure.children[parent]) - 1
        if siblings and not structure.has_jumpers and all(gene[2] for gene in individual[vertex:end]):
            individual[parent] = with_arity(individual[parent], siblings)  # Nothing else can be affected.
            del individual[vertex:end]
            break
        tree = Tree.of(individual)
        if tree.remove(keys):
            genes = tree.genes()
            if sum(not gene.step for gene in genes) == sum(not gene.step for gene in individual):
                individual[:] = genes
                break
    return (individual,)


def mutTransfer(individual: Individual, nset: NodeSet) -> tuple[Individual]:
    """Give a hidden vertex another of `nset.activations` or `nset.aggregations`."""
    if nset.activations or nset.aggregations:
        depths = structure_of(individual).depths
        if hidden := [vertex for vertex, depth in depths.items() if depth and individual[vertex].step]:
            vertex = random.choice(hidden)
            locus = individual[vertex].locus
            changes = [
                {"activation": n} for n in nset.activations if n != (locus.activation or nset.activation)
            ]
            changes += [{"aggregation": n} for n in nset.aggregations if n != locus.aggregation]
            if changes:
                individual[vertex] = relocated(individual[vertex], **random.choice(changes))
    return (individual,)


def mutGenome(
    individual: Individual,
    nset: NodeSet,
    *,
    sigma: float = 0.5,
    indpb: float = 0.8,
    self_adaptive: bool = False,
    add_link: float = 0.2,
    add_subgenome: float = 0.1,
    remove_link: float = 0.1,
    remove_subgenome: float = 0.05,
    transfer: float = 0.05,
) -> tuple[Individual]:
    """Apply each structural mutation with its probability, then `mutWeights` or `mutSelfAdaptive`."""
    if random.random() < remove_subgenome:
        mutRemoveSubgenome(individual)
    if random.random() < remove_link:
        mutRemoveLink(individual)
    if random.random() < add_subgenome:
        mutAddSubgenome(individual, nset)
    if random.random() < add_link:
        mutAddLink(individual, nset)
    if random.random() < transfer:
        mutTransfer(individual, nset)
    return mutSelfAdaptive(individual) if self_adaptive else mutWeights(individual, sigma, indpb)
