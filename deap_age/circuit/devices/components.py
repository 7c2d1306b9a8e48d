"""The parts that a design may use: a device with its ranges, checked against a bench."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..netlist.flat import Flat
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist, Subcircuit
from ..netlist.numbers import read_number
from ..netlist.parts import Element, Model
from .catalogue import KINDS
from .terms import Kind


@dataclass(frozen=True)
class Part:
    """A device with options. `device` is a `Model`, a `Subcircuit`, the name of one, `"C"`, `"L"` or `"R"`.

    - `ranges`: the parameters that evolve, such as `{"w": (10e-6, 200e-6)}`, or `"value"` for R, C and L.
    - `fixed`: parameters that do not.
    - `tied`: pins that always go to a node of the bench, such as `{"b": "0"}`.
    - `limit`: the most that a circuit may have.
    - `choices`: parameters that evolve among a few values.
    - `spread`: how far parameters vary from part to part; one number is the tolerance of a value.
    - `avt`: a MOSFET's threshold mismatch, in V·µm.
    - `ratings`: the most `voltage` between two pins, `current`, `power`, and reverse emitter voltage `veb`.
    - `q`: an inductor's or capacitor's quality, and the frequency at which it has it.
    """

    device: Model | Subcircuit | str
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    tied: Mapping[str, str] = field(default_factory=dict)
    limit: int | None = None
    choices: Mapping[str, Sequence[float]] = field(default_factory=dict)
    spread: float | Mapping[str, float] | None = None
    avt: float = 0.0
    ratings: Mapping[str, float] = field(default_factory=dict)
    q: tuple[float, float] | None = None


class Size(NamedTuple):
    """A parameter that evolves. With `choices` it takes only those, and has no derivative."""

    name: str
    low: float
    high: float
    choices: tuple[float, ...] = ()
    steps: tuple[float, ...] = ()
    """The widths of a MOSFET that have tables. Sizing passes between them by scaling, and ends on one."""
    sampled: bool = False
    """Whether the choices are only the lengths of a range that have tables, so that any other is legal."""

    @property
    def whole(self) -> bool:
        """Whether it counts devices. A range that holds no whole number cannot."""
        return self.name == "m" and math.floor(self.high) >= self.low

    @property
    def listed(self) -> bool:
        """Whether its user named the values that it can have."""
        return bool(self.choices) and not self.sampled

    def legal(self, value: float) -> float:
        """The nearest value that its problem allows."""
        return min(max(value, self.low), self.high) if self.sampled else self.nearest(value)

    def nearest(self, value: float) -> float:
        """The nearest value that a search gives it."""
        if self.choices:
            return min(self.choices, key=lambda choice: abs(math.log(choice / value)))
        if self.whole:
            return float(min(max(round(value), math.ceil(self.low)), math.floor(self.high)))
        return min(max(value, self.low), self.high)


@dataclass(frozen=True, eq=False)
class Component:
    """A `Part`, checked against its bench."""

    name: str
    prototype: Element
    """An instance with its fixed parameters. Its nodes are the names of its pins."""
    sizes: tuple[Size, ...] = ()
    tied: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = None
    """Its row of the device table; for a subcircuit, that of its one transistor, if that is all it is."""
    definition: Model | Subcircuit | None = None
    limit: int | None = None
    spread: Mapping[str, float] | None = None
    avt: float = 0.0
    ratings: Mapping[str, float] = field(default_factory=dict)
    tabulated: bool = False
    gate: float = 0.0
    """A MOSFET's gate in µm², for a width and a length of 1 in the deck's units."""
    card: Mapping[str, float] = field(default_factory=dict)
    """Its model's parameters, under their main names."""

    def __getstate__(self) -> dict[str, Any]:
        """A kind's laws are compiled code, which a worker has already."""
        return vars(self) | {"kind": self.kind and replace(self.kind, laws=())}

    @cached_property
    def defaults(self) -> dict[str, float]:
        """The parameters that an instance has if it leaves them out, as far as they are plain numbers."""
        return _defaults(self.definition)

    @property
    def letter(self) -> str:
        return self.prototype.kind

    @property
    def pins(self) -> tuple[str, ...]:
        return self.prototype.nodes

    @cached_property
    def terminals(self) -> tuple[str, ...]:
        return tuple(pin for pin in self.pins if pin not in self.tied)

    @cached_property
    def passive(self) -> str:
        """R, C or L if it is one, and else empty."""
        return self.kind.letter if self.kind and self.kind.letter in "RCL" else ""

    @cached_property
    def polarity(self) -> int:
        """1 for an n-type transistor whose first three pins are free, −1 for a p-type one, and else 0."""
        return self.kind.polarity if self.kind and self.terminals[:3] == self.pins[:3] else 0

    def settings(self, values: Iterable[float]) -> dict[str, float]:
        """All its parameters, given those that evolve."""
        own = {} if self.prototype.value is None else {"value": self.prototype.value}
        evolving = {size.name: value for size, value in zip(self.sizes, values, strict=False)}
        return {**own, **self.prototype.params, **evolving}

    def element(self, name: str, nodes: Iterable[str], values: Iterable[float], **changes: float) -> Element:
        """An instance whose terminals are on these nodes, and whose sizes have these values."""
        places = {**dict(zip(self.terminals, nodes, strict=False)), **self.tied}
        params = self.settings(values) | changes
        value = params.pop("value", None) if self.letter != "X" else None
        pins = tuple(places[pin] for pin in self.pins)
        return replace(self.prototype, name=name, nodes=pins, value=value, params=params)

    def pinned(self, name: str, values: Iterable[float]) -> "Component":
        """A component that has just these sizes."""
        prototype = replace(self.element(self.letter, self.terminals, values), nodes=self.pins)
        return replace(self, name=name, prototype=prototype, sizes=(), limit=1)

    def flattened(self, netlist: Netlist) -> Flat:
        """An instance of the least size, on nodes that are named after its terminals with `__`."""
        nodes = [f"{pin}__" for pin in self.terminals]
        least = [size.low for size in self.sizes]
        return netlist.flatten_part(self.element(f"{self.letter}__", nodes, least))


def _defaults(definition: Model | Subcircuit | None) -> dict[str, float]:
    written = definition.params if isinstance(definition, Subcircuit) else {}
    numbers = {name: read_number(text.strip("{}'")) for name, text in written.items()}
    return {"m": 1.0, "area": 1.0} | {name: value for name, value in numbers.items() if value is not None}


SHORT = Component("Vshort", Element("Vshort", ("p", "n"), 0.0), kind=KINDS["V", ""])
"""What joins two of the bench's nodes, which keep their names."""
LEAK = Component("R", Element("R", ("p", "n"), 1e9), tied={"n": GROUND}, kind=KINDS["R", ""])
"""What decoding puts on a node that would float."""


def with_definitions(netlist: Netlist, definitions: Iterable[Model | Subcircuit | None]) -> Netlist:
    found = list(definitions)
    models = [each for each in found if isinstance(each, Model)]
    return netlist.extended((), models, [each for each in found if isinstance(each, Subcircuit)])
