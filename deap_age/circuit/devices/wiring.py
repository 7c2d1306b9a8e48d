"""What the connections of a flat circuit alone tell."""

from collections.abc import Iterable

from ..netlist.flat import Instance
from ..netlist.names import GROUND
from .catalogue import kind_of


class Groups:
    """Nodes, joined into groups."""

    def __init__(self) -> None:
        self._above: dict[str, str] = {}

    def root(self, node: str) -> str:
        above = self._above
        while node in above:
            above[node] = above.get(above[node], above[node])  # A long ladder would make a long chain.
            node = above[node]
        return node

    def join(self, nodes: Iterable[str]) -> bool:
        """Put nodes into one group; say whether they were in several."""
        roots = [*dict.fromkeys(map(self.root, nodes))]
        self._above |= dict.fromkeys(roots[1:], roots[0]) if roots else {}
        return len(roots) > 1

    def grounded(self, node: str) -> bool:
        return self.root(node) == self.root(GROUND)


def dc_paths(instances: Iterable[Instance]) -> Groups:
    """The groups of nodes between which a direct current can pass. What the table lacks conducts."""
    groups = Groups()
    for part in instances:
        kind = kind_of(part)
        groups.join([part.nodes[pin] for pin in kind.conducts] if kind else [GROUND, *part.nodes])
    return groups


def floating(instances: Iterable[Instance]) -> dict[str, Instance]:
    """The nodes with no DC path to ground, each with a part that touches it."""
    parts = list(instances)
    groups = dc_paths(parts)
    return {node: part for part in parts for node in part.nodes if not groups.grounded(node)}


def short_circuit(instances: Iterable[Instance]) -> Instance | None:
    """A part that closes a loop of voltage sources and inductors, whose current has no DC value."""
    groups = Groups()
    return next((part for part in instances if part.kind in "VL" and not groups.join(part.nodes)), None)
