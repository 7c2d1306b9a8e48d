"""What the connections of a netlist alone tell."""

from collections.abc import Iterable
from typing import TypeVar

from .flat import Instance
from .names import GROUND
from .parts import Element

_Part = TypeVar("_Part", bound=Element | Instance)


class Groups:
    """Nodes, joined into groups."""

    def __init__(self) -> None:
        self._above: dict[str, str] = {}

    def root(self, node: str) -> str:
        while node in self._above:
            node = self._above[node]
        return node

    def join(self, nodes: Iterable[str]) -> bool:
        """Put nodes into one group; say whether they were in several."""
        first, *others = dict.fromkeys(map(self.root, nodes))
        self._above |= dict.fromkeys(others, first)
        return bool(others)


def floating(elements: Iterable[_Part]) -> dict[str, _Part]:
    """The nodes with no DC path to ground, each with a part that touches it.

    Anything that ngspice alone can judge is taken to conduct.
    """
    groups = Groups()
    touching: dict[str, _Part] = {}
    for part in elements:
        touching |= dict.fromkeys(part.nodes, part)
        if part.kind in "ABX" or getattr(part, "opaque", False):
            groups.join([GROUND, *part.nodes])
        elif part.kind == "M":
            groups.join(part.nodes[:1] + part.nodes[2:])
        elif part.kind not in "CFGIK":
            groups.join(part.nodes[:2] if part.kind in "ES" else part.nodes[:3])
    return {node: touching[node] for node in touching if groups.root(node) != groups.root(GROUND)}


def short_circuit(elements: Iterable[_Part]) -> _Part | None:
    """A part that closes a loop of voltage sources and inductors, whose current has no DC value."""
    groups = Groups()
    return next((part for part in elements if part.kind in "VL" and not groups.join(part.nodes)), None)
