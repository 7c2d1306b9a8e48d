"""Edge encoding (after Luke and Spector, 1996): a tree that grows a neural network, link by link.

Each output begins as one link of weight 0 from the bias. The cursor is a link, from its tail to its head.
"""

import functools
from collections import defaultdict

from deap_cge._development import encode
from deap_cge._genome import Genome
from deap_cge._nodeset import NodeSet
from deap_cge.embryogeny._instructions import Choice, Instruction, InstructionSet, Real
from deap_common.drawing import Edge, Graph, Node

_BIAS = 0


def _start(nset: NodeSet) -> tuple[Graph, range]:
    nodes = [Node("bias", "bias"), *(Node(label, "input") for label in nset.inputs)]
    edges = [Edge(_BIAS, len(nodes) + index, 0.0) for index in range(len(nset.outputs))]
    nodes += [Node(label, "output", nset.output_activation or "") for label in nset.outputs]
    return Graph(nodes, edges), range(len(edges))


def _added(net: Graph, edge: Edge) -> int:
    net.edges.append(edge)
    return len(net.edges) - 1


def _weight(net: Graph, link: int, weight: float) -> tuple[int]:
    net.edges[link] = net.edges[link]._replace(weight=weight)
    return (link,)


def _double(net: Graph, link: int, weight: float) -> tuple[int, int]:
    return _added(net, net.edges[link]._replace(weight=weight)), link


def _split(net: Graph, link: int, weight: float) -> tuple[int, int]:
    edge, middle = net.edges[link], len(net.nodes)
    net.nodes.append(Node(str(middle)))
    net.edges[link] = edge._replace(target=middle)
    return link, _added(net, Edge(middle, edge.target, weight))


def _input(inputs: tuple[str, ...], net: Graph, link: int, label: str, weight: float) -> tuple[int, int]:
    return _added(net, Edge(1 + inputs.index(label), net.edges[link].target, weight)), link


def _loop(net: Graph, link: int, weight: float) -> tuple[int, int]:
    head = net.edges[link].target
    return _added(net, Edge(head, head, weight, recurrent=True)), link


def _reverse(net: Graph, link: int, weight: float) -> tuple[int, int]:
    tail, head, _, _ = net.edges[link]
    if net.nodes[tail].role in ("bias", "input"):
        return link, link
    return _added(net, Edge(head, tail, weight, recurrent=True)), link


def _cut(net: Graph, link: int) -> tuple[()]:
    _weight(net, link, 0.0)
    return ()


def _finish(nset: NodeSet, net: Graph) -> Genome:
    """The CGE genome of the links that can affect an output. Parallel links merge."""
    merged: dict[int, dict[tuple[int, bool], float]] = defaultdict(lambda: defaultdict(float))
    for tail, head, weight, recurrent in net.edges:
        merged[head][tail, recurrent] += weight if nset.bias or tail != _BIAS else 0.0
    kept = {index: None for index, node in enumerate(net.nodes) if node.role != "hidden"}
    pending = list(kept)
    while pending:
        for (tail, recurrent), weight in merged[pending.pop()].items():
            if weight and not recurrent and tail not in kept:
                kept[tail] = None
                pending.append(tail)
    numbers = {index: number for number, index in enumerate(kept)}
    edges = []
    for head in kept:
        if net.nodes[head].role in ("hidden", "output"):
            links = [(t, weight, late) for (t, late), weight in merged[head].items() if weight and t in kept]
            edges += [
                Edge(numbers[t], numbers[head], weight, late)
                for t, weight, late in links or [(_BIAS, 0.0, False)]
            ]
    return encode(Graph([net.nodes[index] for index in kept], edges), nset.activation, numbered=True)[0]


def edge_set(nset: NodeSet, limit: float = 8.0) -> InstructionSet:
    """Edge encoding for these inputs and outputs. `develop` returns a genome for `compile(genome, nset)`.

    Each instruction but CUT has a weight within ±`limit`. Its children go on with the links listed:

    - WEIGHT sets the link's weight: the link.
    - DOUBLE adds a parallel link: the new link, the old.
    - SPLIT puts a new neuron in the link: the link into it, the new link out of it.
    - INPUT adds a link from a named input to the head: the new link, the old.
    - LOOP adds a recurrent link from the head to itself, and REVERSE one from the head to the tail, if
      that is a neuron: the new link, the old. They exist if `nset.recurrent`.
    - CUT removes the link. A neuron that no longer leads forward to an output is dropped.
    """
    weight = Real(-limit, limit)
    instructions = [
        Instruction("WEIGHT", _weight, [weight], 1),
        Instruction("DOUBLE", _double, [weight], 2),
        Instruction("SPLIT", _split, [weight], 2),
        Instruction("CUT", _cut, [], 0),
    ]
    if nset.inputs:
        instructions.append(
            Instruction("INPUT", functools.partial(_input, nset.inputs), [Choice(nset.inputs), weight], 2)
        )
    if nset.recurrent:
        instructions += [
            Instruction("LOOP", _loop, [weight], 2),
            Instruction("REVERSE", _reverse, [weight], 2),
        ]
    return InstructionSet(instructions, functools.partial(_start, nset), functools.partial(_finish, nset))
