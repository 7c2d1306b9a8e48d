"""A device set for sizing one given circuit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deap_common.mistakes import SettingError, setting, unknown

from ..devices.components import Component, Size
from ..devices.kit import Design, Kit, Labels
from ..devices.selection import as_it_is
from ..netlist.groups import Groups
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.circuit import Circuit
from .devices import CircuitSet

_LETTERS_A_PART = 300


def fixed_topology(
    dset: CircuitSet,
    circuit: Circuit | Netlist,
    matched: Sequence[Sequence[str]] = (),
    frozen: Sequence[str] = (),
) -> CircuitSet:
    """A device set under which the search keeps a circuit's parts, connections and names, and sizes it.

    Each group of `matched` parts is sized alike, and the `frozen` ones are left as they are, with any that
    are matched to them. A size outside its range starts from the nearest that it can have.
    """
    netlist, kit = circuit.netlist if isinstance(circuit, Circuit) else circuit, dset.kit
    parts = kit.own_parts(netlist)
    if not parts:
        raise ValueError("the circuit has no parts beside the bench's")
    with setting("matched"):
        leaders = _leaders(len(parts), [_numbers(group, parts) for group in matched])
    with setting("frozen"):
        still = {leaders[at] for at in _numbers(frozen, parts)}

    closed = set(kit.netlist.nodes) - set(kit.ports)
    nodes = {port: number for number, port in enumerate(kit.ports)}
    components, used, pins, values = list(dset.components), [], [], []
    for part, leader in zip(parts, leaders, strict=True):
        component, terminals, sizes = _placed(kit, part, netlist, closed, leader in still)
        components += [component] if leader in still else []
        used.append(component)
        pins.append([nodes.setdefault(node, len(nodes)) for node in terminals])
        values.append(sizes)
    for at, leader in enumerate(leaders):
        if leader not in still and used[at] is not used[leader]:
            cause = f"{parts[leader].name} and {parts[at].name} are not one kind of device"
            raise SettingError(cause, ("matched",))

    limits = {"max_devices": len(parts), "max_length": max(dset.max_length, _LETTERS_A_PART * len(parts))}
    unlimited = [replace(each, limit=None) for each in components]
    resistor = kit.components[kit.resistor]
    sizing = CircuitSet(dset.bench, unlimited, resistor, exact=True, **dset.options | limits)
    kinds = [[*components, resistor].index(each) for each in used]
    design = sizing.kit.pack(kinds, pins, [values[leader] for leader in leaders], len(nodes))
    labels = Labels(tuple(part.name for part in parts), tuple(nodes))
    sizing.kit.topology = _with_leaders(design, leaders)._replace(labels=labels)
    return sizing


def _numbers(names: Sequence[str], parts: Sequence[Element]) -> list[int]:
    if isinstance(names, str):
        raise ValueError(f"give a list of parts, such as [{names!r}]")
    places = {part.name.lower(): at for at, part in enumerate(parts)}
    for name in names:
        if name.lower() not in places:
            raise ValueError(unknown("part", name, (part.name for part in parts)))
    return [places[name.lower()] for name in names]


def _leaders(count: int, groups: Sequence[Sequence[int]]) -> list[int]:
    """For each part, the first that is matched to it, directly or through others."""
    matched, firsts = Groups(groups), dict[int, int]()
    return [firsts.setdefault(matched.root(part), part) for part in range(count)]


def _with_leaders(design: Design, leaders: list[int]) -> Design:
    """A size's family is the flat place of its leader's."""
    places = np.arange(design.values.size, dtype=np.int32).reshape(design.values.shape)
    return design._replace(families=places[leaders])


def _placed(
    kit: Kit, part: Element, netlist: Netlist, closed: set[str], frozen: bool
) -> tuple[Component, list[str], list[float]]:
    """A part's component, terminals and sizes. A frozen part gets a component of its own."""
    found = kit.match(part) or kit.match(part, anywhere=True)
    if found and found[0] <= kit.resistor and closed.isdisjoint(found[1]):
        component, terminals, values = kit.components[found[0]], found[1], found[2]
        if frozen:
            return component.pinned(_own_name(part), values), terminals, []
        return component, terminals, [*map(Size.nearest, component.sizes, values)]
    if not frozen:
        touched = [node for node in (found[1] if found else ()) if node in closed]
        cause = "is not among the devices, with their tied pins; add it"
        cause = f"touches {touched[0]!r}, which is not a port; make it one" if touched else cause
        raise ValueError(
            f"{part.origin or 'the part'}: {part.to_spice()} {cause}, or list the part as frozen"
        )
    tied = {str(pin): node for pin, node in enumerate(part.nodes) if node in closed}
    component = as_it_is(part, netlist, tied).pinned(_own_name(part), ())
    return component, [node for node in part.nodes if node not in closed], []


def _own_name(part: Element) -> str:
    """One that no device or port has."""
    return f"{part.name} (frozen)"
