"""`design.lib`: a circuit alone, as a subcircuit to include in another deck."""

from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..netlist.builtin import BUILT_IN
from ..netlist.names import GROUND
from ..netlist.netlist import Subcircuit
from ..netlist.parts import Model


def library(sheet: Datasheet, design: Design) -> str:
    """The `.subckt design`, after each definition that it uses and that the bench does not hold.

    Its pins are the ports, and then the bench's other nodes that a pin is tied to, without ground.
    """
    kit, bench = sheet.kit, sheet.kit.bench.netlist
    components = [kit.components[kind] for kind in dict.fromkeys(design.kinds.tolist())]
    pins = dict.fromkeys([*kit.ports, *(node for each in components for node in each.tied.values())])
    definitions: dict[str, Model | Subcircuit] = {}
    for definition in (each.definition for each in components if each.definition is not None):
        name = definition.name.lower()
        if definition == BUILT_IN.get(name) or not (bench.model(name) or bench.subcircuit(name)):
            definitions[name] = definition
    lines = [
        "* Include this beside the bench's own models. The pins are named after the bench's nodes.",
        *(definition.to_spice() for definition in definitions.values()),
        " ".join([".subckt design", *(pin for pin in pins if pin != GROUND)]),
        *(element.to_spice() for element in kit.elements(design)),
        ".ends",
    ]
    return "\n".join([*lines, ""])
