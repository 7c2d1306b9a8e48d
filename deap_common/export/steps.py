"""What every export needs to know of a graph: the order of a step, and what outlasts one."""

import importlib
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from deap_common.drawing import Edge, Graph


class Step(NamedTuple):
    """All numbers are positions in `Graph.nodes`."""

    inputs: list[int]
    neurons: dict[int, list[Edge]]
    """The links into each hidden or output node, in an order in which the nodes can be computed."""
    outputs: list[int]
    remembered: list[int]
    """The nodes whose values recurrent links read."""
    leaky: list[int]
    """The nodes whose potentials outlast a step. The state is the remembered values, and then these."""


def plan(graph: Graph, inputs: Sequence[str], outputs: Sequence[str]) -> Step:
    places = {(node.role, node.label): at for at, node in enumerate(graph.nodes)}
    links: dict[int, list[Edge]] = {
        at: [] for at, node in enumerate(graph.nodes) if node.role in ("hidden", "output")
    }
    for edge in graph.edges:
        links[edge.target].append(edge)
    needs = {at: [edge.source for edge in edges if not edge.recurrent] for at, edges in links.items()}
    return Step(
        [places["input", name] for name in inputs],
        {at: links[at] for at in TopologicalSorter(needs).static_order() if at in links},
        [places["output", name] for name in outputs],
        sorted({edge.source for edge in graph.edges if edge.recurrent}),
        [at for at in links if graph.nodes[at].decay],
    )


def extra(name: str) -> Any:
    """An optional package, whose extra has its name."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this export needs {name}: pip install 'deap-age-cge[{name}]'") from error
