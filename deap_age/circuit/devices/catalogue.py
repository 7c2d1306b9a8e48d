"""The device table. To add a device, write a module with its `KINDS`, and name it here."""

from collections.abc import Mapping

from ..netlist.flat import Flat, Instance
from . import behavioural, bipolar, diode, jfet, linear, mosfet, sources, switches
from .lanes import switch
from .terms import CAPACITOR, GAIN, RESISTOR, SOURCE, Builder, Kind, Unsupported

_MODULES = linear, sources, behavioural, switches, diode, bipolar, jfet, mosfet
KINDS: Mapping[tuple[str, str], Kind] = {
    (kind.letter, kind.model): kind for m in _MODULES for kind in m.KINDS
}
"""By SPICE's letter and the type of the model."""

_LAWS = [
    RESISTOR,
    GAIN,
    CAPACITOR,
    SOURCE,
    *dict.fromkeys(law for kind in KINDS.values() for law in kind.laws),
]
LAW_NUMBERS = {law.name: number for number, law in enumerate(_LAWS)}
RESISTIVE, AMPLIFYING, CAPACITIVE, DRIVING = range(4)
"""The laws that the simulator applies itself. Those after them are nonlinear."""

respond = switch([law.respond for law in _LAWS])
adjust = switch([law.adjust for law in _LAWS])
limit = switch([law.limit for law in _LAWS])
start = switch([law.start for law in _LAWS])


def kind_of(instance: Instance) -> Kind | None:
    letter = instance.kind
    return KINDS.get((letter, "")) or KINDS.get((letter, instance.model.kind if instance.model else ""))


def expand(flat: Flat, nodes: dict[str, int]) -> Builder:
    """Write a circuit's instances as terms. `nodes` numbers the unknowns so far, and gains the rest."""
    if flat.lacking:
        raise Unsupported(flat.lacking[0])
    if strange := flat.options.keys() - {"gmin", "tnom", "scale"}:
        raise Unsupported(f"the option {min(strange)}")
    builder = Builder(LAW_NUMBERS, nodes, flat.options)
    builder.instances = {instance.name: instance for instance in flat.instances}
    for instance in flat.instances:
        if (kind := kind_of(instance)) is None:
            raise Unsupported(f"the element {instance.name}")
        if kind.settings is not None:
            builder.check_settings(instance, kind.settings)
        kind.expand(instance, builder)
    return builder
