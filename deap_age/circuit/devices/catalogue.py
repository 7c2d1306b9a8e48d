"""The device table. To add a device, write a module in this package with its `KINDS`."""

import importlib
import pkgutil
from array import array
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from ..netlist.flat import Flat, Instance
from ..netlist.names import GROUND
from . import linear
from .lanes import switch
from .terms import CAPACITOR, COLUMNS, GAIN, RESISTOR, SOURCE, Builder, D, Kind, Unsupported

_CLIENTS = "catalogue", "components", "kit", "selection", "wiring"
"""The modules that stand on the table, and so hold no device."""
_MODULES = {
    f"_{found.name}_module": importlib.import_module(f".{found.name}", __package__)
    for found in pkgutil.iter_modules([str(Path(__file__).parent)])
    if found.name not in _CLIENTS
}
globals().update(_MODULES)  # A kernel's cache key covers the modules that it finds here.
KINDS: Mapping[tuple[str, str], Kind] = {
    (kind.letter, kind.model): kind for module in _MODULES.values() for kind in getattr(module, "KINDS", ())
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
"""The laws that the simulator applies itself. Those after them count as devices."""
PASSIVE = LAW_NUMBERS[linear.PASSIVE.name]

respond = switch([law.respond for law in _LAWS])
adjust = switch([law.adjust for law in _LAWS])
limit = switch([law.limit for law in _LAWS])
start = switch([law.start for law in _LAWS])


def kind_of(instance: Instance) -> Kind | None:
    letter = instance.kind
    return KINDS.get((letter, "")) or KINDS.get((letter, instance.model.kind if instance.model else ""))


class _Stamp(NamedTuple):
    """A semiconductor, expanded once for all that have its model and parameters."""

    model: object
    """It keeps the identity by which the stamp is found."""
    inner: list[str]
    """The endings of the names of its own nodes."""
    constants: list[int]
    wiring: Callable[[list[int]], tuple[int, ...]]
    """Picks it from the unknowns of ground, the pins and its own nodes, and the constants after them."""
    values: "array[float]"
    place: tuple[int, Any]
    tabulated: list[int]


_stamps: dict[object, _Stamp] = {}
_MOST_STAMPS = 2048


def _write(instance: Instance, builder: Builder) -> None:
    if (kind := kind_of(instance)) is None:
        raise Unsupported(f"the element {instance.name}")
    if kind.settings is not None:
        builder.check_settings(instance, kind.settings)
    kind.expand(instance, builder)


@lru_cache(maxsize=256)
def _picker(wiring: tuple[int, ...], size: int) -> tuple[list[int], Any]:
    constants = sorted(set(wiring))
    picks = [n if at % COLUMNS <= D else size + constants.index(n) for at, n in enumerate(wiring)]
    return constants, itemgetter(*picks)


def _stamp(instance: Instance, options: Mapping[str, float]) -> _Stamp | None:
    """None for a device that some analysis lacks, since the message names it."""
    pins = tuple(str(pin + 1) for pin in range(len(instance.nodes)))
    alone = Builder(LAW_NUMBERS, {name: at for at, name in enumerate((GROUND, *pins))}, options)
    _write(instance._replace(nodes=pins), alone)
    if alone.lacking:
        return None
    constants, wiring = _picker(tuple(alone.wiring), len(alone.nodes))
    inner = [name.removeprefix(instance.name) for name in alone.nodes][len(pins) + 1 :]
    place, tabulated = alone.places[instance.name], [at for at, _ in alone.tabulated]
    return _Stamp(instance.model, inner, constants, wiring, alone.values, place, tabulated)


def expand(flat: Flat, nodes: dict[str, int], whole: bool = False) -> Builder:
    """Write a circuit's instances as terms. `nodes` numbers the unknowns so far, and gains the rest.

    Only a `whole` circuit, to which nothing will be added, can have the option `rshunt`.
    """
    if flat.lacking:
        raise Unsupported(flat.lacking[0])
    if strange := flat.options.keys() - {"gmin", "tnom", "scale", "rshunt" * whole}:
        raise Unsupported(f"the option {min(strange)}")
    builder, options = Builder(LAW_NUMBERS, nodes, flat.options), tuple(flat.options.items())
    builder.instances = {instance.name: instance for instance in flat.instances}
    for instance in flat.instances:
        if instance.kind == "R" and linear.add_plain_resistor(instance, builder):
            continue
        name, stamp = instance.name, None
        if instance.kind in "QMDJ":
            key = id(instance.model), len(instance.nodes), options, *instance.params.items()
            if (stamp := _stamps.get(key)) is None and (stamp := _stamp(instance, flat.options)):
                if len(_stamps) >= _MOST_STAMPS:
                    _stamps.clear()
                _stamps[key] = stamp
        if stamp is None:
            _write(instance, builder)
            continue
        start, own = len(builder.values), [GROUND, *instance.nodes, *[name + end for end in stamp.inner]]
        builder.wiring += stamp.wiring([nodes.setdefault(node, len(nodes)) for node in own] + stamp.constants)
        builder.values += stamp.values
        builder.places[name] = start + stamp.place[0], stamp.place[1]
        for at in stamp.tabulated:
            builder.tabulated.append((start + at, instance))
    if ohms := flat.options.get("rshunt"):
        for name, node in nodes.items():
            if node and not name.endswith(("#branch", "#state")):
                builder.linear(GAIN, (node, 0), (node, 0), 1 / ohms)
    return builder
