"""The device set of an evolving circuit: which parts it may use, and on which bench."""

import itertools
import math
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._devices import Device, DeviceSet
from deap_age._maps import LogMap, Parameter

from .._embedded.layout import PIN, Flattener, Layout
from .._embedded.models import Unsupported
from ..netlist.bench import Testbench
from ..netlist.builtin import BUILT_IN
from ..netlist.names import GROUND, node_name, unknown
from ..netlist.netlist import Subcircuit
from ..netlist.parts import Element, Model
from ..simulation.circuit import Circuit

MIN_SCORE, STEPS_PER_DECADE = 20, 8
MAX_DEVICES = 40

_MOSFET_PINS = ("d", "g", "s", "b")
_BY_MODEL = {  # SPICE's letter, the pins, and the token
    "npn": ("Q", ("c", "b", "e"), "NBJT"),
    "pnp": ("Q", ("c", "b", "e"), "PBJT"),
    "nmos": ("M", _MOSFET_PINS, "NMOS"),
    "pmos": ("M", _MOSFET_PINS, "PMOS"),
    "d": ("D", ("a", "k"), "DIOD"),
    "njf": ("J", ("d", "g", "s"), "NFET"),
    "pjf": ("J", ("d", "g", "s"), "PFET"),
    "vdmos": ("M", ("d", "g", "s"), "VMOS"),
}
_PASSIVES = {"C": ("CAPA", (1e-12, 1e-4)), "L": ("INDU", (1e-8, 10.0))}
_COLUMNS = {"C": {"value": 0}, "L": {"value": 0}, "M": {"w": 0, "l": 1}}
"""Where a parameter stands among a part's values in a `Layout`."""


@dataclass(frozen=True)
class Part:
    """A device with options. `device` is a `Model`, a `Subcircuit`, the name of one, `"C"` or `"L"`.

    - `ranges`: the parameters that evolve, such as `{"w": (10e-6, 200e-6)}`, or `"value"` for C and L.
    - `fixed`: parameters that do not.
    - `tied`: pins that always go to a node of the bench, such as `{"b": "0"}`.
    - `limit`: the most that a circuit may have.
    """

    device: Model | Subcircuit | str
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    tied: Mapping[str, str] = field(default_factory=dict)
    limit: int | None = None


@dataclass(frozen=True)
class Component:
    """A `Part`, checked against its bench."""

    name: str
    letter: str
    definition: Model | Subcircuit | None
    pins: tuple[str, ...]
    tied: Mapping[str, str]
    fixed: Mapping[str, float]
    parameters: tuple[Parameter, ...]
    token: str
    limit: int | None

    @property
    def terminals(self) -> tuple[str, ...]:
        return tuple(pin for pin in self.pins if pin not in self.tied)

    @property
    def polarity(self) -> int:
        """1 for an n-type transistor with three free terminals, -1 for a p-type one, and else 0."""
        if not isinstance(self.definition, Model) or len(self.pins) < 3 or self.tied.keys() & self.pins[:3]:
            return 0
        return -1 if self.definition.kind[0] == "p" or "pchan" in self.definition.extra.lower() else 1

    def element(self, name: str, nodes: Iterable[str], values: Iterable[float]) -> Element:
        """An instance whose terminals are on these nodes, and whose evolved parameters have these values."""
        places = {**dict(zip(self.terminals, nodes, strict=True)), **self.tied}
        params = {**self.fixed, **{p.name: value for p, value in zip(self.parameters, values, strict=True)}}
        value, model = params.pop("value", None), self.definition.name if self.definition else None
        return Element(name, tuple(places[pin] for pin in self.pins), value, model, params)


class Tables(NamedTuple):
    """A `CircuitSet` as kernels take it.

    Each device has a template: its rows of a `Layout`. These number the bench's nodes first, then the
    device's terminals, then its inner nodes. The bench's own rows come before all templates.
    """

    bench_size: int
    wiring: NDArray[np.uint32]
    values: NDArray[np.float64]
    devices: NDArray[np.int32]  # [device]: first row, end row, terminals, inner nodes, parameters
    columns: NDArray[np.int32]  # [device, parameter]: its place among the values of the first row
    conducts: NDArray[np.int32]  # [device, terminal]: a template node that it has a DC path to
    port_nodes: NDArray[np.int32]
    islands: NDArray[np.int32]  # [bench node]: the lowest node that it has a DC path to


class CircuitSet(DeviceSet):
    """A `DeviceSet` for circuits, as `device_set` makes it.

    `conductance` is its interaction map, and `components` describes its `devices` as SPICE parts.
    """

    def __init__(
        self, bench: Testbench, components: Sequence[Component], conductance: LogMap, **options: Any
    ) -> None:
        devices = [Device(c.name, c.token, c.terminals, c.parameters, c.limit) for c in components]
        super().__init__(devices, bench.ports, **options)
        self.bench, self.components, self.conductance = bench, tuple(components), conductance
        definitions = [component.definition for component in components]
        self.netlist = bench.netlist.extended(
            (),
            [d for d in definitions if isinstance(d, Model)],
            [d for d in definitions if isinstance(d, Subcircuit)],
        )
        self.obstacles: dict[int, str] = {}
        """Why the embedded solver cannot take a device, by its index; -1 stands for the bench."""
        models: list[Model] = []
        try:
            self.layout = Layout.of(self.netlist, models)
        except Unsupported as reason:
            self.obstacles[-1] = str(reason)
            nodes = {node: number for number, node in enumerate(self.netlist.nodes)}
            self.layout = Layout(len(nodes), *Flattener(nodes).arrays(), nodes, {})
        self.tables = self._tables(models)
        self.layout = self.layout._replace(cards=Flattener({}, models).arrays()[2])
        self._node_numbers: dict[int, dict[str, int]] = {}

    def node_numbers(self, design_nodes: int) -> dict[str, int]:
        """The bench's nodes and those of a design of this size, which are n1, n2 and so on."""
        if design_nodes not in self._node_numbers:
            bench = self.layout.nodes
            fresh = (name for n in itertools.count(1) if (name := f"n{n}") not in bench)
            own = range(len(bench), len(bench) + design_nodes - len(self.ports))
            self._node_numbers[design_nodes] = {**bench, **dict(zip(fresh, own, strict=False))}
        return self._node_numbers[design_nodes]

    def node_names(self, design_nodes: int) -> list[str]:
        """The names of a design's nodes."""
        return [*self.bench.ports, *list(self.node_numbers(design_nodes))[self.layout.size :]]

    @cached_property
    def port_levels(self) -> list[float]:
        """The ports' voltages on the empty bench, with a leak that holds floating ones at 0."""
        ports = self.bench.ports
        leaks = [
            Element(f"R_leak_{number}", (port, GROUND), 1e9)
            for number, port in enumerate(ports)
            if port != GROUND
        ]
        result = Circuit(self.bench.netlist.extended(leaks)).op()
        return [float(result.voltage(port)[0]) if result.converged else 0.0 for port in ports]

    def _tables(self, models: list[Model]) -> Tables:
        bench, count = self.layout, len(self.components)
        wiring, values, devices = [bench.wiring], [bench.values], []
        columns = np.zeros((count, max([1, *(len(c.parameters) for c in self.components)])), np.int32)
        conducts = np.zeros((count, max([1, *(len(c.terminals) for c in self.components)])), np.int32)
        for index, component in enumerate(self.components):
            terminals = [f"#{pin}" for pin in component.terminals]
            flat = Flattener(
                {**bench.nodes, **{node: bench.size + at for at, node in enumerate(terminals)}}, models
            )
            element = component.element(
                f"{component.letter}#", terminals, [p.low for p in component.parameters]
            )
            paths = [flat.nodes[node] for node in _conducting(element)]
            for at in range(len(terminals)):
                conducts[index, at] = min(paths) if bench.size + at in paths else bench.size + at
            try:
                for at, parameter in enumerate(component.parameters):
                    if parameter.name not in _COLUMNS.get(component.letter, {}) or (
                        "m" in component.fixed and component.letter != "M"
                    ):
                        raise Unsupported(f"evolving the parameter {parameter.name} of {component.name}")
                    columns[index, at] = _COLUMNS[component.letter][parameter.name]
                flat.add(self.netlist.flatten_part(element))
            except Unsupported as reason:
                self.obstacles[index] = str(reason)
            first, inner_nodes = sum(map(len, wiring)), len(flat.nodes) - bench.size - len(terminals)
            devices.append(
                (first, first + len(flat.wiring), len(terminals), inner_nodes, len(component.parameters))
            )
            wiring.append(flat.arrays()[0])
            values.append(flat.arrays()[1])
        islands = np.arange(bench.size, dtype=np.int32)
        top = set(self.netlist.nodes)
        islands[[number for node, number in bench.nodes.items() if node not in top]] = 0
        for element in self.netlist.elements:
            joined = islands[[bench.nodes[node] for node in _conducting(element)]]
            islands[np.isin(islands, joined)] = joined.min(initial=bench.size)
        devices = devices or [(len(bench.wiring), 0, 0, 0, 0)]
        return Tables(
            bench.size,
            np.concatenate(wiring).reshape(-1, PIN + 4),
            np.concatenate(values),
            np.array(devices, np.int32),
            columns,
            conducts,
            np.array([bench.nodes[port] for port in self.bench.ports], np.int32),
            islands,
        )


def _conducting(element: Element) -> tuple[str, ...]:
    """The nodes between which an element can pass a direct current."""
    if element.kind in "CIFGK":
        return ()
    if element.kind == "M":
        return element.nodes[:1] + element.nodes[2:]
    return element.nodes[:2] if element.kind in "EHSWB" else element.nodes


def _component(part: Part, bench: Testbench, taken: list[str]) -> Component:
    netlist, what = bench.netlist, part.device
    ranges = {name.lower(): limits for name, limits in part.ranges.items()}
    fixed = {name.lower(): value for name, value in part.fixed.items()}
    definition: Model | Subcircuit | None = None
    if isinstance(what, str) and what.upper() in _PASSIVES:
        name = letter = what.upper()
        pins: tuple[str, ...] = ("p", "n")
        token, default = _PASSIVES[letter]
        ranges = ranges if "value" in fixed else {"value": default, **ranges}
        allowed = ["value"]
    else:
        definition = (
            netlist.model(what) or netlist.subcircuit(what) or BUILT_IN.get(what.lower())
            if isinstance(what, str)
            else what
        )
        if isinstance(definition, Subcircuit):
            letter, pins, token, allowed = "X", definition.pins, "SUBC", [*definition.params, "m"]
        elif not isinstance(definition, Model):
            known: list[Model | Subcircuit] = [*netlist.models, *netlist.subcircuits, *BUILT_IN.values()]
            raise ValueError(unknown("device", str(what), [*(item.name for item in known), *_PASSIVES]))
        elif definition.kind in _BY_MODEL:
            letter, pins, token = _BY_MODEL[definition.kind]
            allowed = ["w", "l", "m"] if pins == _MOSFET_PINS else ["area", "m"]
        else:
            raise ValueError(
                f"model {definition.name} is of type {definition.kind}; wrap it in a .subckt to use it"
            )
        name = definition.name
    tied = {str(pin).lower(): node_name(node) for pin, node in part.tied.items()}
    for what_kind, given, choices in [
        (f"parameter of {name}", [*ranges, *fixed], allowed),
        (f"pin of {name}", list(tied), pins),
        ("node", list(tied.values()), netlist.nodes),
    ]:
        for item in given:
            if item not in choices:
                raise ValueError(unknown(what_kind, item, choices))
    if both := ranges.keys() & fixed.keys():
        raise ValueError(f"the parameter {both.pop()} of {name} has both a range and a fixed value")
    for key, value in fixed.items():
        if letter != "X" and not value > 0:
            raise ValueError(f"the parameter {key} of {name} must be above 0, not {value:g}")
    # Random letters align weakly, and so would start every capacitor at the bottom of its eight decades.
    parameters = tuple(
        Parameter(key, *limits, reading="alignment" if letter == "M" else "digits")
        for key, limits in ranges.items()
    )
    spellings = (
        token[:2] + "".join(tail) for tail in itertools.product(string.ascii_uppercase[::-1], repeat=2)
    )
    token = next(spelt for spelt in itertools.chain([token], spellings) if spelt not in taken)
    taken.append(token)
    return Component(name, letter, definition, pins, tied, fixed, parameters, token, part.limit)


def device_set(
    bench: Testbench,
    devices: Iterable[Part | Model | Subcircuit | str],
    resistance: tuple[float, float] = (1, 1e6),
    max_devices: int | None = None,
    **options: Any,
) -> CircuitSet:
    """The device set for circuits of these devices, joined by resistors, on this bench.

    Scores from 20 upwards give the `resistance` range, in ohms, from the top down in eight steps a
    decade. A higher score merges two nodes. `options` go to `DeviceSet`.
    """
    if isinstance(devices, str):
        raise ValueError(f"devices must be a list, such as [{devices!r}]")
    least, most = resistance
    if not 0 < least < most <= 1e24 * least:
        raise ValueError(f"resistance must be a rising pair above 0, within 24 decades, not {resistance}")
    steps = max(round(STEPS_PER_DECADE * math.log10(most / least)), 1)
    conductance = LogMap(MIN_SCORE, MIN_SCORE + steps, 1 / most, 1 / least, above=math.inf)
    taken = ["TERM", "PARM", "IOPT"]
    components = [_component(d if isinstance(d, Part) else Part(d), bench, taken) for d in devices]
    limit = MAX_DEVICES if max_devices is None else max_devices
    return CircuitSet(bench, components, conductance, max_devices=limit, **options)
