"""A device set for sizing one given circuit."""

from collections.abc import Sequence

import numpy as np

from deap_common.mistakes import setting, unknown

from ..devices.components import as_it_is
from ..devices.kit import Labels
from ..netlist.netlist import Netlist
from ..simulation.circuit import Circuit
from .devices import CircuitSet


def fixed_topology(
    dset: CircuitSet,
    circuit: Circuit | Netlist,
    matched: Sequence[Sequence[str]] = (),
    frozen: Sequence[str] = (),
) -> CircuitSet:
    """A device set under which the search keeps a circuit's parts, connections and names, and chooses its sizes.

    Each group of `matched` parts is sized alike, and the `frozen` ones are left as they are. A size outside
    its range starts from the nearest that it can have.
    """
    netlist = circuit.netlist if isinstance(circuit, Circuit) else circuit
    kit, components = dset.kit, list(dset.components)
    parts, closed = kit.own_parts(netlist), set(kit.netlist.nodes) - set(kit.ports)
    places = {part.name.lower(): at for at, part in enumerate(parts)}

    def numbers(names: Sequence[str]) -> list[int]:
        for name in names:
            if name.lower() not in places:
                raise ValueError(unknown("part", name, (part.name for part in parts)))
        return [places[name.lower()] for name in names]

    with setting("matched"):
        groups = [numbers(group) for group in matched]
    with setting("frozen"):
        still = set(numbers(frozen))
    still |= {at for group in groups if still.intersection(group) for at in group}
    nodes, rows = {port: number for number, port in enumerate(kit.ports)}, []
    for at, part in enumerate(parts):
        found = kit.match(part) or kit.match(part, anywhere=True)
        if found and (found[0] > kit.resistor or closed.intersection(found[1])):
            found = None
        if at in still:
            tied = {str(pin): node for pin, node in enumerate(part.nodes) if node in closed}
            made = (
                kit.components[found[0]].pinned(part.name, found[2])
                if found
                else as_it_is(part, netlist, tied)
            )
            found = (
                len(components),
                found[1] if found else [node for node in part.nodes if node not in closed],
                [],
            )
            components.append(made if made.name == part.name else made.pinned(part.name, ()))
        elif found is None:
            raise ValueError(
                f"{part.to_spice()} is not among the devices, with their tied pins; add it, or list it as frozen"
            )
        else:
            sizes = zip(kit.components[found[0]].sizes, found[2], strict=True)
            found = (
                -1 if found[0] == kit.resistor else found[0],
                found[1],
                [size.nearest(value) for size, value in sizes],
            )
        rows.append((found[0], [nodes.setdefault(node, len(nodes)) for node in found[1]], found[2]))
    options = dset.options | {
        "max_devices": max(len(parts), 1),
        "max_length": max(dset.max_length, 300 * len(parts)),
    }
    sizing = CircuitSet(dset.bench, components, dset.resistance, exact=True, **options)
    kinds = [sizing.kit.resistor if kind < 0 else kind for kind, _, _ in rows]
    design = sizing.kit.pack(kinds, [row[1] for row in rows], [row[2] for row in rows], len(nodes))
    families = np.arange(design.values.size, dtype=np.int32).reshape(design.values.shape)
    for group in (group for group in groups if not still.intersection(group)):
        with setting("matched"):
            if len(set(design.kinds[group])) > 1:
                raise ValueError(f"{' and '.join(parts[at].name for at in group)} are not one kind of device")
        related = np.isin(families[:, 0], families[group, 0])
        families[related], design.values[related] = families[group[0]], design.values[group[0]]
    labels = Labels(tuple(part.name for part in parts), tuple(nodes))
    sizing.kit.topology = design._replace(families=families, labels=labels)
    return sizing
