"""From a known circuit to a genome."""

import math

from deap_age._encoding import CannotEncode
from deap_age._genome import Genome

from ..devices.kit import Design
from ..netlist.netlist import Netlist
from ..simulation.circuit import Circuit
from .devices import CircuitSet
from .write_back import write_back

_PARALLEL, _SLACK = 3, 1.16
"""A resistor below its range becomes up to so many in parallel. One this factor outside is moved in."""


def design_of(netlist: Netlist, dset: CircuitSet) -> Design:
    """The parts of a netlist that are not the bench's. Raises `CannotEncode`, naming each misfit."""
    kit, (least, most) = dset.kit, dset.resistance
    nodes = {port: number for number, port in enumerate(kit.ports)}
    closed = set(kit.netlist.nodes) - set(kit.ports)
    rows, misfits = [], []
    for element in kit.own_parts(netlist):
        found = kit.match(element) or (kit.match(element, anywhere=True) if element.kind == "R" else None)
        if found is None or (found[0] == kit.short and not set(found[1]) <= set(kit.ports)):
            misfits.append(f"{element.to_spice()} is not among the devices, with their ranges and tied pins")
            continue
        kind, terminals, values = found
        copies = math.ceil(least / values[0] / _SLACK) if kind == kit.resistor else 1
        if kind == kit.leak:
            continue
        if touched := [node for node in terminals if node in closed]:
            misfits.append(f"{element.name} touches {touched[0]}, a node of the bench that is not a port")
        elif kind == kit.resistor and (copies > _PARALLEL or values[0] > most * _SLACK):
            misfits.append(f"{element.name} has {values[0]:g} Ω, outside {least:g} to {most:g} Ω")
        pairs = zip(kit.components[kind].sizes, values, strict=True)
        sizes = [size.nearest(value * copies) for size, value in pairs]
        rows += [(kind, [nodes.setdefault(node, len(nodes)) for node in terminals], sizes)] * copies
    if misfits:
        raise CannotEncode("cannot encode the circuit: " + "; ".join(misfits))
    return kit.pack([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows], len(nodes))


def encode(circuit: Circuit | Netlist, dset: CircuitSet) -> Genome:
    """A genome that decodes to a known circuit, within the resolution of the maps.

    The bench's own elements are passed over. `CannotEncode`, a ValueError, names every part that the
    device set cannot hold. The set of a `fixed_topology` gives that topology's own genome.
    """
    if dset.kit.topology is not None:
        return write_back(dset.kit.topology, dset)
    return write_back(design_of(circuit.netlist if isinstance(circuit, Circuit) else circuit, dset), dset)
