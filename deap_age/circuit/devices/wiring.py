"""What the connections of a flat circuit alone tell."""

from collections.abc import Iterable

from ..netlist.flat import Flat, Instance
from ..netlist.groups import Groups
from ..netlist.names import GROUND
from .catalogue import kind_of


def dc_paths(instances: Iterable[Instance]) -> Groups[str]:
    """The groups of nodes between which a direct current can pass. What the table lacks conducts.

    This is the one rule for a DC path. A `Kit` tabulates it for designs, which have no instances.
    """
    return Groups(
        [part.nodes[pin] for pin in kind.conducts] if (kind := kind_of(part)) else [GROUND, *part.nodes]
        for part in instances
    )


def floating(flat: Flat) -> dict[str, Instance]:
    """The nodes that are sure to have no DC path to ground, each with a part that touches it."""
    if "rshunt" in flat.options or flat.lacking:
        return {}
    groups = dc_paths(flat.instances)
    return {node: part for part in flat.instances for node in part.nodes if not groups.together(node, GROUND)}


def is_linear(flat: Flat) -> bool:
    """Whether its small signals are the same at any operating point, and so need none."""
    return not flat.lacking and all(part.kind in "RCLKVIEFGH" for part in flat.instances)


def short_circuit(instances: Iterable[Instance]) -> Instance | None:
    """A part that closes a loop of voltage sources and inductors, whose current has no DC value."""
    groups = Groups[str]()
    return next((part for part in instances if part.kind in "VL" and not groups.join(part.nodes)), None)
