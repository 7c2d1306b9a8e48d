"""A network as a networkx graph."""

from typing import Any

from deap_common.drawing import Graph

from .steps import extra


def to_networkx(graph: Graph) -> Any:
    """A `MultiDiGraph` on the positions in `graph.nodes`. Attributes are the fields of `Node` and `Edge`."""
    result = extra("networkx").MultiDiGraph()
    result.add_nodes_from((at, node._asdict()) for at, node in enumerate(graph.nodes))
    for source, target, weight, recurrent in graph.edges:
        result.add_edge(source, target, weight=float(weight), recurrent=bool(recurrent))
    return result
