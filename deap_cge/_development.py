"""From a genome to its graph, and back (propositions 3 and 4)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from deap_cge._genes import BIAS, INPUT, RECURRENT, STEP, Bias, Forward, Gene, Input, Recurrent, Vertex
from deap_cge._genome import Genome
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_cge._tree import Tree, new_id
from deap_common.drawing import Edge, Graph, Node


def graph(genome: Sequence[Gene], nset: NodeSet) -> Graph:
    """Develop a genome. The nodes are the inputs, the bias if used, then the vertices in genome order.

    A hidden vertex is labelled with its number in `str(genome)`.
    """
    structure = structure_of(genome)
    nset.check(structure)
    nodes = [Node(label, "input") for label in nset.inputs]
    numbers: dict[object, int] = {label: number for number, label in enumerate(nset.inputs)}
    if any(locus.kind == BIAS for locus in structure.loci):
        numbers[None] = len(nodes)
        nodes.append(Node("bias", "bias"))
    names = dict(zip(structure.roots, nset.outputs, strict=True))
    for number, (key, index) in enumerate(structure.positions.items()):
        locus, weight, _ = genome[index]
        transfer = locus.activation or nset.activation, locus.aggregation
        numbers[key] = len(nodes)
        is_output = index in names
        nodes.append(
            Node(names[index], "output", *transfer, weight)
            if is_output
            else Node(str(number), "hidden", *transfer)
        )
    edges = [
        Edge(numbers[locus.key], numbers[structure.loci[parent].key], weight, locus.kind == RECURRENT)
        for (locus, weight, _), parent in zip(genome, structure.parents, strict=True)
        if parent >= 0
    ]
    return Graph(nodes, edges)


def encode(network: Graph, activation: str = "tanh", numbered: bool = False) -> tuple[Genome, NodeSet]:
    """A genome that develops into the graph, and its node set. `activation` serves nodes that name none.

    Each hidden node hangs from its longest forward path to an output, which makes the other links legal
    jumpers. Raises ValueError, saying why, where the validity criteria allow no genome. Hidden ids are
    random, as mutation's are, unless `numbered`.
    """
    nodes = network.nodes
    feeds: dict[int, list[Edge]] = {
        i: [] for i, node in enumerate(nodes) if node.role in ("hidden", "output")
    }
    onward = defaultdict(list)
    for edge in network.edges:
        if edge.target not in feeds or not 0 <= edge.source < len(nodes) or not math.isfinite(edge.weight):
            raise ValueError(
                f"{edge} must have a finite weight, and lead from a node to a hidden or output node"
            )
        if edge.recurrent and edge.source not in feeds:
            raise ValueError(
                f"a recurrent link must come from a vertex, not from {nodes[edge.source].label!r}"
            )
        feeds[edge.target].append(edge)
        if not edge.recurrent:
            onward[edge.source].append(edge.target)
    for index, edges in feeds.items():
        if not edges:
            raise ValueError(f"criterion 1: node {nodes[index].label!r} has no input")
    parents = _parents(nodes, {index: onward[index] for index in feeds})

    outputs = [index for index in feeds if nodes[index].role == "output"]
    ids = {index: rank for rank, index in enumerate(outputs)}
    for index in parents:
        ids[index] = len(ids) if numbered else new_id()

    def vertex(index: int, weight: float, step: float) -> Gene:
        own = nodes[index].activation
        return Vertex(
            ids[index],
            1,
            weight,
            step,
            own if own not in ("", activation) else None,
            nodes[index].aggregation,
        )

    def gene(edge: Edge) -> Gene:
        source = nodes[edge.source]
        if source.role in (INPUT, BIAS):
            return Input(source.label, edge.weight) if source.role == INPUT else Bias(edge.weight)
        if not edge.recurrent and parents.get(edge.source) == edge.target:
            del parents[edge.source]  # A parallel link is a jumper.
            return vertex(edge.source, edge.weight, STEP)
        return (Recurrent if edge.recurrent else Forward)(ids[edge.source], edge.weight)

    nset = NodeSet(
        [node.label for node in nodes if node.role == "input"],
        [nodes[index].label for index in outputs],
        activation,
        recurrent=any(edge.recurrent for edge in network.edges),
    )
    roots = [vertex(index, nodes[index].gain, 0.0) for index in outputs]
    return Genome(Tree(roots, {ids[i]: list(map(gene, edges)) for i, edges in feeds.items()}).genes()), nset


def _parents(nodes: list[Node], onward: dict[int, list[int]]) -> dict[int, int]:
    """For each hidden node, the deepest vertex that it feeds forward."""
    try:
        order = list(TopologicalSorter(onward).static_order())
    except CycleError as error:
        loop = [nodes[index].label for index in error.args[1]]
        raise ValueError(
            f"criterion 2: the forward links {loop} form a loop; mark one as recurrent"
        ) from None
    parents: dict[int, int] = {}
    depths: dict[int, int] = {}
    for index in order:
        label = nodes[index].label
        if nodes[index].role == "output":
            if any(depths[target] for target in onward[index]):
                raise ValueError(
                    f"criterion 3: output {label!r} feeds a hidden node forward, which CGE cannot encode"
                )
            depths[index] = 0
        elif not onward[index]:
            raise ValueError(f"hidden node {label!r} has no forward path to an output, so it has no parent")
        else:
            parents[index] = max(onward[index], key=depths.__getitem__)
            depths[index] = depths[parents[index]] + 1
    return parents
