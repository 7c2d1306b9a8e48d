"""The checks that need a whole flat circuit."""

from collections.abc import Mapping

from .cards import Card
from .expression import Probe, walk
from .flat import Flat, Instance
from .names import unknown


def check(flat: Flat, set_nodes: Mapping[str, Card]) -> Flat:
    """Check that names are unique and that all which is named exists."""
    parts = {part.name: part for part in flat.instances}
    if len(parts) < len(flat.instances):
        firsts: dict[str, Instance] = {}
        for part in flat.instances:
            if (first := firsts.setdefault(part.name, part)) is not part:
                raise Card("", part.origin).error(
                    f"{part.name} is already defined at {first.origin or 'the top'}"
                )
    lacking = list(flat.lacking)
    readers = [part for part in flat.instances if part.controls or part.law]
    nodes = set(flat.nodes) if readers or set_nodes else set()
    for part in readers:
        card = Card("", part.origin)
        probes = [node for node in walk(part.law) if isinstance(node, Probe)] if part.law else []
        for name in [*part.controls, *(probe.names[0] for probe in probes if probe.kind == "i")]:
            if name not in parts:
                raise card.error(unknown("element", name, parts))
            if part.kind == "K" and parts[name].kind != "L":
                raise card.error(f"{part.name} couples {name}, which is not an inductor")
            if part.kind != "K" and parts[name].kind != "V":
                lacking.append(f"the current of {name}, which is not a V source, in {part.name}")
        for name in (name for probe in probes if probe.kind == "v" for name in probe.names):
            if name not in nodes and not flat.lacking:
                raise card.error(unknown("node", name, nodes))
    for node, card in set_nodes.items():
        if node not in nodes and not flat.lacking:
            raise card.error(unknown("node", node, nodes))
    return flat._replace(lacking=tuple(lacking)) if len(lacking) > len(flat.lacking) else flat
