"""What a device is made of, and how it writes itself into the equations f(x) + dq(x)/dt = 0.

The unknowns x are node voltages, counted from ground at 0, and the currents of sources and inductors. A
*term* carries a current and a charge from row a to row b, with their derivatives by one *control*, which
is x[c] − x[d]. A current with several controls is several terms, of which the first has the value. A *law*
gives the terms of one device from its controls and its values. The first value scales all its terms, as
parallel copies would. A p-type device is an n-type one with every term turned round.
"""

from array import array
from collections import namedtuple
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..netlist.expression import Probe
from ..netlist.flat import Instance
from .lanes import Real, Row

A, B, C, D, LAW, FLAGS, LEADER, VALUES = range(8)
"""The columns of a term's row. The term `LEADER` rows back has the same control. `VALUES` counts a device's
values in its first term, and is 0 in the rest."""
COLUMNS = 8

CONDUCTS, STORES, INCREMENTAL, TIE, COIL, LEAK = 1, 2, 4, 8, 16, 32
"""An incremental term has a capacitance but no charge. A tie is the equation of a voltage source's row, and a
coil that of an inductor's. A leak conducts, but not for small signals."""

STATIC, DYNAMIC, NOISY = range(3)
"""How much of its terms a law must give: currents, also charges, or also noise."""

SCRATCH = 32
"""Vectors that a law may use as it likes."""

ZERO_CELSIUS = 273.15
BOLTZMANN, ELECTRON = 1.38064852e-23, 1.6021766208e-19


class Unsupported(ValueError):
    """The embedded simulator does not implement something that affects the answer."""


class Outputs(NamedTuple):
    """Rows over the terms. Noise is `white + flicker / f**exponent`, in A²/Hz from row a to row b."""

    current: Row
    conductance: Row
    charge: Row
    capacitance: Row
    white: Row
    flicker: Row
    exponent: Row


class Setting(NamedTuple):
    detail: int
    lanes: int
    """As bits, those whose outputs matter."""
    time: Real
    """Before 0, a part with an initial condition has the charge that this gives it."""
    tables: NDArray[np.float32]
    scratch: NDArray[np.float64]


class Law(NamedTuple):
    """Kernels over the rows of one device: its values `p`, and by term its controls `v`."""

    name: str
    respond: Any = None
    """(p, v, outputs, setting). What it never writes stays 0."""
    adjust: Any = None
    """(p, kelvin): derives the values that depend on temperature."""
    limit: Any = None
    """(p, v, old): shortens the step of Newton's method from the controls `old`."""
    start: Any = None
    """(p, v): the controls for a first iteration, if not 0."""


RESISTOR, GAIN, CAPACITOR = Law("resistor"), Law("gain"), Law("capacitor")
"""One term that is its control times the value. Only a resistor is noisy."""
SOURCE = Law("source")


def fields(names: Iterable[str]) -> Any:
    """The places of a law's values by name, after `scale`. A Python keyword gets an underscore."""
    spelt = ["scale", *(name + "_" * (name in ("is", "as", "lambda")) for name in names)]
    return namedtuple("Fields", spelt)(*range(len(spelt)))


def in_order(names: Any, given: Mapping[str, float]) -> list[float]:
    """Values by their `fields`. Those that are not given, such as what `adjust` derives, are 0."""
    return [*map(given.get, _spelling(names._fields), repeat(0.0))]


@cache
def _spelling(names: tuple[str, ...]) -> list[str]:
    return [name.rstrip("_") for name in names]


def card(instance: Instance, defaults: Mapping[str, float], options: Mapping[str, float]) -> dict[str, float]:
    """All the parameters of an instance's model, or `Unsupported` if it has one that is not implemented."""
    model = instance.model
    assert model is not None
    known = {**defaults, "level": 1, "tnom": options.get("tnom", 27), "gmin": options.get("gmin", 1e-12)}
    if model.params.get("level", 1) != 1:
        raise Unsupported(f"level {model.params['level']:g} of model {model.name}")
    if strange := model.params.keys() - known.keys():
        raise Unsupported(f"parameter {min(strange)} of model {model.name}")
    return known | dict(model.params)


def require_positive(instance: Instance, values: Mapping[str, float], names: str) -> None:
    for name in names.split():
        if not values[name] > (1e-28 if name == "is" else 0):
            raise Unsupported(f"{name}={values[name]:g} of {instance.name}")


class Builder:
    """Collects the terms and values of instances."""

    def __init__(self, laws: Mapping[str, int], nodes: dict[str, int], options: Mapping[str, float]) -> None:
        self.laws, self.nodes, self.options = laws, nodes, options
        self.wiring: list[int] = []
        self.values = array("d")
        self.instances: dict[str, Instance] = {}
        self.places: dict[str, tuple[int, Any]] = {}
        """By instance, where the values of its main law start, and their `fields`."""
        self.tabulated: list[tuple[int, Instance]] = []
        """The values that must come to hold the start of an instance's table."""
        self.lacking: dict[str, str] = {}
        """By kind of analysis, what is not implemented for it."""

    def node(self, name: str) -> int:
        return self.nodes.setdefault(name, len(self.nodes))

    def branch(self, name: str) -> int:
        """The unknown that is the current through a source or an inductor."""
        return self.node(f"{name}#branch")

    def pins(self, instance: Instance) -> list[int]:
        nodes = self.nodes
        return [nodes.setdefault(name, len(nodes)) for name in instance.nodes]

    def probed(self, probe: Probe) -> tuple[int, int]:
        """The control that is a probe's voltage or current."""
        if probe.kind == "i":
            return self.branch(probe.names[0]), 0
        return self.node(probe.names[0]), self.node(probe.names[1]) if probe.names[1:] else 0

    def check_settings(self, instance: Instance, known: Container[str]) -> None:
        for name in instance.params:
            if name not in known:
                raise Unsupported(f"parameter {name} of {instance.name}")

    def linear(
        self, law: Law, rows: Sequence[int], control: Sequence[int], value: float, flags: int = 0
    ) -> None:
        flags |= STORES if law is CAPACITOR else CONDUCTS
        self.wiring += (*rows, *control, self.laws[law.name], flags, 0, 1)
        self.values.append(value)

    def behind(self, instance: Instance, pin: int, ohms: float, scale: float) -> int:
        """The node inside a pin's series resistance."""
        outer = self.node(instance.nodes[pin])
        if not ohms:
            return outer
        ends = outer, self.node(f"{instance.name}#{pin}")
        self.linear(RESISTOR, ends, ends, scale / ohms)
        return ends[1]

    def add(
        self, law: Law, terms: Iterable[tuple[int, ...]], values: Sequence[float], turned: bool = False
    ) -> None:
        """Add a device, whose terms are each (a, b, c, d, flags, leader)."""
        number, count = self.laws[law.name], len(values)
        for a, b, c, d, flags, leader in terms:
            ends = (b, a, d, c) if turned else (a, b, c, d)
            self.wiring += (*ends, number, flags, leader, count)
            count = 0
        self.values.extend(values)

    def place(self, instance: Instance, names: Any, given: Mapping[str, float]) -> list[float]:
        """The values for the next device, which is an instance's main one."""
        self.places[instance.name] = len(self.values), names
        return in_order(names, given)


@dataclass(frozen=True)
class Kind:
    """A row of the device table: all that the layers above know about one kind of device."""

    letter: str
    symbol: str
    pins: tuple[str, ...]
    expand: Callable[[Instance, Builder], None]
    """Writes an instance into the equations."""
    model: str = ""
    """The type on its `.model` card, if it needs one."""
    laws: tuple[Law, ...] = ()
    settings: tuple[str, ...] | None = ("value", "m")
    """The parameters of an instance that `expand` implements, unless it checks them itself."""
    conducts: tuple[int, ...] = (0, 1)
    """The pins between which it has a DC path."""
    token: str = ""
    """How a genome spells it, if it can be evolved."""
    sizes: tuple[str, ...] = ()
    """The parameters that can evolve."""
    polarity: int = 0
    """For a transistor, whose pins begin with output, control and common: 1 for n-type and −1 for p-type."""
    turn_on: float = 0.0
    """Volts across its controlling pins when it conducts, roughly."""
    lot: Mapping[str, float] = field(default_factory=dict)
    """How far a parameter's logarithm varies either way, for all parts of one model together."""
    own: Mapping[str, float] = field(default_factory=dict)
    """Likewise, for each part on its own."""
    ratings: Mapping[str, float] = field(default_factory=dict)
