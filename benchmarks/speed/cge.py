"""CGE beside neat-python 2.0, and on its own where there is no peer."""

import itertools
import pickle
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import neat
import numpy as np
from timing import Row, best_times

import deap_cge as cge
from deap_cge import embryogeny
from deap_lab.problem import Options
from deap_lab.problems import build
from deap_lab.problems.cge_setup import Minimiser

PEER = "neat-python"
XOR = [((0.0, 0.0), 0.0), ((0.0, 1.0), 1.0), ((1.0, 0.0), 1.0), ((1.0, 1.0), 0.0)]


def neat_config() -> Any:
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    return neat.Config(*parts, str(Path(__file__).with_name("cge_neat_xor.ini")))


def twin_networks(*layers: int) -> tuple[cge.Network, Any]:
    """One fully connected sigmoid network in both libraries. neat-python's sigmoid is five times as steep."""
    roles: list[Any] = ["input", *["hidden"] * (len(layers) - 2), "output"]
    nodes = [
        cge.Node(f"n{depth}.{i}", roles[depth]) for depth, size in enumerate(layers) for i in range(size)
    ]
    spans = [range(a, b) for a, b in itertools.pairwise(itertools.accumulate(layers, initial=0))]
    edges = [cge.Edge(s, t, random.gauss(0, 1)) for a, b in itertools.pairwise(spans) for t in b for s in a]
    ours = cge.compile(*cge.encode(cge.Graph(nodes, edges), "sigmoid"))
    functions = neat.activations.sigmoid_activation, neat.aggregations.sum_aggregation
    evaluations = [
        (node, *functions, 0.0, 0.2, [(edge.source, edge.weight) for edge in edges if edge.target == node])
        for node in range(layers[0], len(nodes))
    ]
    theirs = neat.nn.FeedForwardNetwork(list(spans[0]), list(spans[-1]), evaluations)
    np.testing.assert_allclose(ours.activate([0.5] * layers[0]), theirs.activate([0.5] * layers[0]))
    return ours, theirs


def network_rows(layers: tuple[int, ...], target: float) -> Iterator[Row]:
    links = sum(a * b for a, b in itertools.pairwise(layers))
    ours, theirs = twin_networks(*layers)
    table = np.random.default_rng(0).normal(size=(1000, layers[0]))
    rows = table.tolist()
    mine, peer = best_times(lambda: ours.activate(rows[0]), lambda: theirs.activate(rows[0]))
    yield Row(f"CGE activate, {links:,} links", mine, PEER, peer, target)
    mine, steps, peer = best_times(
        lambda: ours.predict(table), lambda: ours.sequence(table), lambda: list(map(theirs.activate, rows))
    )
    yield Row(f"CGE predict, 1,000 rows, {links:,} links", mine, PEER, peer, 50)
    yield Row(f"CGE sequence, 1,000 steps, {links:,} links", steps, PEER, peer)


def xor_error(network: Any) -> float:
    return sum((network.activate(inputs)[0] - wanted) ** 2 for inputs, wanted in XOR)


def neat_score(genomes: Any, config: Any) -> None:
    for _, genome in genomes:
        genome.fitness = 4 - xor_error(neat.nn.FeedForwardNetwork.create(genome, config))


def solving_row(seeds: int = 10) -> Row:
    config = neat_config()

    def theirs() -> bool:
        return neat.Population(config).run(neat_score, 300).fitness >= 3.9

    def ours() -> bool:
        problem = build(Options("xor"))
        search = problem.search(map)
        search.step()
        while not problem.finished(search) and search.evaluations < problem.budget:
            search.step()
        return problem.finished(search)

    def timed(solve: Callable[[], bool], seed: int) -> tuple[float, bool]:
        random.seed(seed)
        start = time.process_time()
        solved = solve()
        return time.process_time() - start, solved

    ours()
    mine, peer = ([timed(solve, seed) for seed in range(seeds)] for solve in (ours, theirs))
    note = f"mean CPU time; of {seeds} runs, {sum(s for _, s in mine)} and {sum(s for _, s in peer)} solve"
    means = [statistics.mean(seconds for seconds, _ in runs) for runs in (mine, peer)]
    return Row("CGE: XOR solved", means[0], PEER, means[1], 10, note)


def breeding_row(size: int = 150) -> Row:
    """Generations of XOR runs. Each of the peer's is set against ours of the nearest mean genome sizes."""
    config, nset = neat_config(), cge.NodeSet(2, 1, "sigmoid")

    def ours(parents: list[Any]) -> list[Any]:
        children = []
        for _ in range(size // 2):
            first, second = map(deepcopy, random.choices(parents, k=2))
            for child in cge.cxAligned(first, second, "fitter"):
                cge.mutGenome(child, nset)
                child.fitness.values = (xor_error(cge.compile(child, nset)),)
                children.append(child)
        return children

    def theirs(parents: list[Any]) -> list[Any]:
        children = []
        for key in range(size):
            child = neat.DefaultGenome(key)
            child.configure_crossover(*random.choices(parents, k=2), config.genome_config)
            child.mutate(config.genome_config)
            child.fitness = 4 - xor_error(neat.nn.FeedForwardNetwork.create(child, config))
            children.append(child)
        return children

    def fittest(population: list[Any]) -> list[Any]:
        return sorted(population, key=lambda each: each.fitness, reverse=True)[: size // 5]

    def timed(breed: Callable[[list[Any]], list[Any]], population: list[Any]) -> tuple[float, list[Any]]:
        parents, start = fittest(population), time.process_time()
        children = breed(parents)
        return (time.process_time() - start) / size, children

    mine, peer = [], []  # (mean genes, seconds a genome)
    for seed in range(12):
        random.seed(seed)
        run = neat.Population(config)
        population = ours([Minimiser(cge.genMinimal(nset)) for _ in range(size)])
        for _ in range(25):
            seconds, population = timed(ours, population)
            mine.append((statistics.mean(map(len, population)), seconds))
            if run.run(neat_score, 4).fitness < 3.9:
                neat_score(run.population.items(), config)
                seconds, children = timed(theirs, list(run.population.values()))
                peer.append((statistics.mean(len(c.nodes) + len(c.connections) for c in children), seconds))
    # Several, or else one collection of garbage could decide the figure.
    matched = [own for genes, _ in peer for own in sorted(mine, key=lambda own: abs(own[0] - genes))[:8]]
    (genes, seconds), (peer_genes, peer_seconds) = np.mean(matched, axis=0), np.mean(peer, axis=0)
    note = f"mean genomes of {genes:.1f} and {peer_genes:.1f} genes"
    return Row(
        "CGE: one XOR genome crossed, mutated, compiled and scored", seconds, PEER, peer_seconds, 3, note
    )


def genome_rows(genes: int) -> Iterator[Row]:
    nset = cge.NodeSet(8, 2, recurrent=True)
    genome = Minimiser(cge.genMinimal(nset))
    while len(genome) < genes:
        cge.mutGenome(genome, nset, add_subgenome=0.5)
    relative = deepcopy(genome)
    for _ in range(5):
        cge.mutAddSubgenome(relative, nset)
    shuffled = cge.join(genome)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "genome.cge")
        works: dict[str, Callable[[], object]] = {
            "genGrow": lambda: cge.genGrow(nset, genes // 20),
            "clone": lambda: deepcopy(genome),
            "pickle and unpickle": lambda: pickle.loads(pickle.dumps(genome)),
            "clone and mutGenome": lambda: cge.mutGenome(deepcopy(genome), nset),
            "clone and cxAligned": lambda: cge.cxAligned(deepcopy(genome), deepcopy(relative)),
            "compile, known structure": lambda: cge.compile(genome, nset),
            "mutAddSubgenome and compile": lambda: cge.compile(*cge.mutAddSubgenome(genome[:], nset), nset),
            "distance": lambda: cge.distance(genome, relative),
            "equivalent": lambda: cge.equivalent(genome, shuffled),
            "save and load": lambda: (cge.save(path, genome, nset), cge.load(path)),
        }
        for name, seconds in zip(works, best_times(*works.values(), rounds=3, seconds=0.02), strict=True):
            yield Row(f"CGE {name}, {genes:,} genes", seconds)


def embryogeny_rows(genes: int) -> Iterator[Row]:
    for name, iset in (
        ("image", embryogeny.IMAGES),
        ("edge encoding", embryogeny.edge_set(cge.NodeSet(4, 1))),
    ):
        tree = embryogeny.genTree(iset, genes)
        while len(tree) < genes:  # Its root could not branch.
            tree = embryogeny.genTree(iset, genes)
        (seconds,) = best_times(lambda tree=tree, iset=iset: embryogeny.develop(tree, iset), rounds=3)
        yield Row(f"CGE develop, {name}, {genes:,} genes", seconds)


def rows() -> Iterator[Row]:
    random.seed(0)
    yield from network_rows((4, 3, 1), target=3)
    yield from network_rows((20, 40, 5), target=30)
    yield solving_row()
    yield breeding_row()
    for genes in (100, 1000):
        yield from genome_rows(genes)
        yield from embryogeny_rows(genes)
