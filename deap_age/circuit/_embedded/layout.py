"""A netlist as the arrays that the embedded solvers take."""

import cmath
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..netlist.flat import Flat, Instance, initial_value
from ..netlist.names import node_name, part_name, unknown
from ..netlist.netlist import Netlist
from ..netlist.parts import Model
from .models import BIPOLAR, CARD_SIZE, DIODE, MOSFET, Unsupported, card

RESISTOR, CAPACITOR, INDUCTOR, VOLTAGE, CURRENT = range(5)
KIND, MODEL, PIN = 0, 1, 2
"""The columns of `Layout.wiring`. There are four pins, in SPICE's order; unused ones are 0."""

MAX_NODES = 2_000
_KINDS = dict(
    zip("RCLVIDQM", (RESISTOR, CAPACITOR, INDUCTOR, VOLTAGE, CURRENT, DIODE, BIPOLAR, MOSFET), strict=True)
)
_PARAMS = {
    "R": {"m"},
    **{letter: {"m", "ic"} for letter in "CL"},
    **{letter: {"ac", "acphase"} for letter in "VI"},
    **{letter: {"area", "m"} for letter in "DQ"},
    "M": {"w", "l", "m", "ad", "as", "pd", "ps", "nrd", "nrs"},
}


class Layout(NamedTuple):
    """Nodes are numbered from ground, 0. Parts are rows of `wiring` and `values`.

    A part's values are: siemens; farads; henries; a source's DC value and the real and imaginary
    parts of its signal; a diode's or bipolar transistor's area; a MOSFET's width, length and multiplier.
    """

    size: int
    """The number of nodes."""
    wiring: NDArray[np.uint32]
    values: NDArray[np.float64]
    cards: NDArray[np.float64]
    nodes: Mapping[str, int]
    sources: Mapping[str, int]
    """By lower-case name, the place of each independent source among them all."""

    @classmethod
    def of(cls, netlist: Netlist, models: list[Model] | None = None) -> Self:
        """Flatten a netlist, or raise `Unsupported` if the embedded solvers lack anything in it."""
        circuit = netlist.flatten()
        flat = Flattener({node: number for number, node in enumerate(circuit.nodes)}, models)
        flat.add(circuit)
        sources = [part.name for part in circuit.instances if part.kind in "VI"]
        return cls(len(flat.nodes), *flat.arrays(), flat.nodes, {name: at for at, name in enumerate(sources)})

    def node(self, name: Any) -> int:
        """A node's column in an array of voltages."""
        try:
            return self.nodes[name]
        except KeyError:
            if node_name(name) == name:
                raise ValueError(unknown("node", name, self.nodes)) from None
            return self.node(node_name(name))

    def source(self, name: str) -> int:
        """A voltage source's column in an array of currents."""
        if not name.startswith(("v", "V")):
            raise ValueError(
                unknown("voltage source", name, [name for name in self.sources if name[0] == "v"])
            )
        return self.any_source(name)

    def any_source(self, name: str) -> int:
        try:
            return self.sources[part_name(name).lower()]
        except KeyError:
            raise ValueError(unknown("source", name, self.sources)) from None


class Flattener:
    """Collects parts, giving series resistances nodes of their own."""

    def __init__(self, nodes: dict[str, int], models: list[Model] | None = None) -> None:
        self.nodes, self.models = nodes, [] if models is None else models
        self.wiring: list[tuple[int, ...]] = []
        self.values: list[tuple[float, ...]] = []

    def arrays(self) -> tuple[NDArray[np.uint32], NDArray[np.float64], NDArray[np.float64]]:
        return (
            np.array(self.wiring, np.uint32).reshape(-1, PIN + 4),
            np.array(self.values, np.float64).reshape(-1, 3),
            np.array([card(model)[0] for model in self.models], np.float64).reshape(-1, CARD_SIZE),
        )

    def add(self, circuit: Flat) -> None:
        """Add a circuit's instances. The own row of each comes before those of its series resistances."""
        for lack in (*circuit.lacking, *(f"the option {name}" for name in circuit.options)):
            raise Unsupported(lack)
        if circuit.ic or circuit.nodeset:
            raise Unsupported("the card .ic or .nodeset")
        for instance in circuit.instances:
            self._add(instance)

    def _add(self, element: Instance) -> None:
        letter, params = element.kind, dict(element.params)
        value = params.pop("value", None)
        if letter not in _PARAMS or params.keys() - _PARAMS[letter]:
            raise Unsupported(f"the element {element.name.upper()}")
        if value is None and element.waveform and (value := initial_value(*element.waveform[:2])) is None:
            raise Unsupported(f"the waveform of {element.name}")
        pins = [self._node(name) for name in element.nodes]
        kind, multiplier = _KINDS[letter], params.get("m", 1)
        if letter in "VI":
            signal = cmath.rect(params.get("ac", 0), math.radians(params.get("acphase", 0)))
            self._row(kind, pins, value or 0, signal.real, signal.imag)
        elif letter not in "RCL":
            self._semiconductor(element, kind, pins)
        elif element.model or value is None or (value <= 0 and letter != "C") or multiplier <= 0:
            raise Unsupported(f"the element {element.name.upper()}")
        else:
            self._row(
                kind,
                pins,
                {"R": multiplier / (value or 1), "C": value * multiplier, "L": value / multiplier}[letter],
            )

    def _semiconductor(self, element: Instance, kind: int, pins: list[int]) -> None:
        model, params = element.model, element.params
        if model is None:
            raise Unsupported(f"the model of {element.name}")
        row, parameters = card(model)
        multiplier = params.get("m", 1)
        if kind == MOSFET:
            sizes = params.get("w", 1e-4), params.get("l", 1e-4), multiplier
            in_series = {0: parameters["rd"] / multiplier, 2: parameters["rs"] / multiplier}
        else:
            sizes = params.get("value", 1) * multiplier, 1, 1
            in_series = {0: parameters["rs"] / sizes[0]} if kind == DIODE else {}
        # ngspice's versions disagree on how area scales a collector junction and a breakdown current.
        scaled = sizes[0] != 1 and (kind == BIPOLAR or math.isfinite(parameters.get("bv", math.inf)))
        too_short = sizes[1] <= 2 * parameters.get("ld", 0)
        if row[0] != kind or len(pins) > {DIODE: 2}.get(kind, 4) or min(sizes) <= 0 or scaled or too_short:
            raise Unsupported(f"the element {element.name.upper()}")
        if model not in self.models:
            self.models.append(model)
        inside = {pin: self._node(f"{element.name}#{pin}") for pin, ohms in in_series.items() if ohms}
        self._row(kind, [inside.get(*pin) for pin in enumerate(pins)], *sizes, model=self.models.index(model))
        for pin, node in inside.items():
            self._row(RESISTOR, [pins[pin], node], 1 / in_series[pin])

    def _node(self, name: str) -> int:
        number = self.nodes.setdefault(name, len(self.nodes))
        if len(self.nodes) > MAX_NODES or len(self.wiring) > 50 * MAX_NODES:
            raise Unsupported(f"more than {MAX_NODES} nodes or {50 * MAX_NODES} parts")
        return number

    def _row(self, kind: int, pins: list[int], *values: float, model: int = 0) -> None:
        self.wiring.append((kind, model, *pins, 0, 0)[: PIN + 4])
        self.values.append((*values, 0, 0)[:3])
