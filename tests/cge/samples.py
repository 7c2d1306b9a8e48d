"""Genomes that several tests use, and an evaluator that shares no code with the library's."""

import functools
import math
import random

from deap import base

import deap_cge as cge
from deap_cge import Forward, Input, Recurrent, Vertex

TABLE_1 = [
    *[
        Vertex(0, 2, 0.6),
        Vertex(1, 2, 0.8),
        Vertex(3, 2, 0.9),
        Input("x", 0.1),
        Input("y", 0.4),
        Input("y", 0.5),
    ],
    *[Vertex(2, 4, 0.2), Forward(3, 0.3), Input("x", 0.7), Input("y", 0.8), Recurrent(0, 0.2)],
    *[Vertex(4, 2, 0.9), Forward(2, 0.2), Vertex(5, 2, 1.3), Input("y", 2.0), Input("z", -1.0)],
]
XYZ = cge.NodeSet(["x", "y", "z"], ["o0", "o4"], recurrent=True)
EVERYTHING = cge.NodeSet(
    ["x", "y", "z"],
    2,
    recurrent=True,
    scale_outputs=True,
    activations=cge.ACTIVATIONS,
    aggregations=cge.AGGREGATIONS,
)

TRANSFER = {
    "linear": lambda x: x,
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "tanh": math.tanh,
    "relu": lambda x: max(x, 0.0),
    "unitstep": lambda x: float(x > 0),
    "sign": lambda x: (x > 0) - (x < 0),
    "softsign": lambda x: x / (1 + abs(x)),
    "bentidentity": lambda x: (math.hypot(x, 1) - 1) / 2 + x,
    "gaussian": lambda x: math.exp(-x * x),
    "sine": math.sin,
    "abs": abs,
    "square": lambda x: x * x,
    "clamped": lambda x: sorted([-1, x, 1])[1],
}
AGGREGATE = {"sum": sum, "product": math.prod, "max": max, "min": min, "mean": lambda xs: sum(xs) / len(xs)}


def naive(genome, nset, rows):
    """Equation 7 by recursion, for consecutive rows."""
    genes, feeds, vertices, roots = iter(genome), {}, {}, []

    def parse(gene):
        if isinstance(gene, Vertex):
            vertices[gene.id] = gene
            feeds[gene.id] = [parse(next(genes)) for _ in range(gene.arity)]
        return gene

    roots = [parse(gene) for gene in genes]
    results, before = [], dict.fromkeys(vertices, 0.0)
    for row in rows:
        before = _naive_step(vertices, feeds, nset, dict(zip(nset.inputs, row, strict=True)), before)
        results.append([root.weight * before[root.id] for root in roots])
    return results


def _naive_step(vertices, feeds, nset, inputs, before):
    def signal(gene):
        match gene.kind:
            case "vertex":
                return value(gene.id)
            case "forward":
                return value(gene.source)
            case "recurrent":
                return before[gene.source]
            case "input":
                return inputs[gene.label]
        return 1.0

    @functools.cache
    def value(key):
        total = AGGREGATE[vertices[key].aggregation]([gene.weight * signal(gene) for gene in feeds[key]])
        return TRANSFER[vertices[key].activation or nset.activation](total)

    return {key: value(key) for key in vertices}


def evolved(nset, mutations=40):
    genome = cge.genMinimal(nset, 0.5)
    for _ in range(mutations):
        cge.mutGenome(genome, nset, sigma=0.1, add_link=0.6, add_subgenome=0.25, transfer=0.2)
    return genome


def tangled(vertices=4):
    """A small genome whose few ids hang anywhere, with jumpers of equal depth, as no operator makes them."""
    while True:
        ids = random.sample(range(vertices + 2), vertices + 1)
        feeds = {key: [] for key in ids}
        for place, key in enumerate(ids[1:], 1):
            feeds[random.choice(ids[: min(place, 2)])].append(key)
        for key in ids:
            links = [Input("x", 0.3), Forward(random.choice(ids), 0.5), Recurrent(random.choice(ids), 0.2)]
            feeds[key] += random.sample(links, random.randint(not feeds[key], 2))

        def spell(item, feeds=feeds):
            if isinstance(item, cge.Gene):
                return [item]
            return [Vertex(item, len(feeds[item])), *(gene for feed in feeds[item] for gene in spell(feed))]

        genome = cge.Genome(spell(ids[0]))
        try:
            genome.validate()
        except ValueError:
            continue
        return genome


def random_rows(count, width):
    return [[random.uniform(-1, 1) for _ in range(width)] for _ in range(count)]


class Minimum(base.Fitness):
    weights = (-1.0,)


class Maximum(base.Fitness):
    weights = (1.0,)


class Low(cge.Genome):
    def __init__(self, genes=(), value=None):
        super().__init__(genes)
        self.fitness = Minimum(() if value is None else (value,))


class High(cge.Genome):
    def __init__(self, genes=(), value=None):
        super().__init__(genes)
        self.fitness = Maximum(() if value is None else (value,))
