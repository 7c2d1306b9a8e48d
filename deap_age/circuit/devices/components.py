"""The parts that a design may use: a device with its ranges, checked against a bench."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..netlist.builtin import BUILT_IN
from ..netlist.flat import Flat
from ..netlist.names import GROUND, node_name, unknown
from ..netlist.netlist import Netlist, Subcircuit
from ..netlist.parts import Element, Model
from .catalogue import KINDS, kind_of
from .terms import Kind

RATINGS = ("voltage", "current", "power", "veb")
_PASSIVE_RANGES = {"C": (1e-12, 1e-4), "L": (1e-8, 10.0)}
_BUILT_IN_WATTS = 0.25
_POWER_MOSFET = replace(KINDS["M", "nmos"], pins=("d", "g", "s"), token="VMOS", sizes=("area", "m"), lot={})
_TABLE_LENGTHS = 7
"""A range of lengths becomes so many choices where each needs a table."""


@dataclass(frozen=True)
class Part:
    """A device with options. `device` is a `Model`, a `Subcircuit`, the name of one, `"C"` or `"L"`.

    - `ranges`: the parameters that evolve, such as `{"w": (10e-6, 200e-6)}`, or `"value"` for C and L.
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

    @property
    def whole(self) -> bool:
        return self.name == "m"

    def nearest(self, value: float) -> float:
        """The nearest value that it can have."""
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
        return {
            **own,
            **self.prototype.params,
            **{s.name: v for s, v in zip(self.sizes, values, strict=False)},
        }

    def element(self, name: str, nodes: Iterable[str], values: Iterable[float], **changes: float) -> Element:
        """An instance whose terminals are on these nodes, and whose sizes have these values."""
        places = {**dict(zip(self.terminals, nodes, strict=False)), **self.tied}
        params = self.settings(values) | changes
        value = params.pop("value", None) if self.letter != "X" else None
        pins = tuple(places[pin] for pin in self.pins)
        return replace(self.prototype, name=name, nodes=pins, value=value, params=params)

    def pinned(self, name: str, values: Iterable[float]) -> "Component":
        """A component that has just these sizes."""
        return replace(
            self,
            name=name,
            prototype=replace(self.element(self.letter, self.terminals, values), nodes=self.pins),
            sizes=(),
            limit=1,
        )

    def flattened(self, netlist: Netlist) -> Flat:
        """An instance of the least size, on nodes that are named after its terminals with `__`."""
        nodes = [f"{pin}__" for pin in self.terminals]
        return netlist.flatten_part(
            self.element(f"{self.letter}__", nodes, [size.low for size in self.sizes])
        )


def resistor(least: float, most: float) -> Component:
    return Component("R", Element("R", ("p", "n")), (Size("value", least, most),), kind=KINDS["R", ""])


SHORT = Component("Vshort", Element("Vshort", ("p", "n"), 0.0), kind=KINDS["V", ""])
"""What joins two of the bench's nodes, which keep their names."""
LEAK = Component("R", Element("R", ("p", "n"), 1e9), tied={"n": GROUND}, kind=KINDS["R", ""])
"""What decoding puts on a node that would float."""


def as_it_is(element: Element, netlist: Netlist, tied: Mapping[str, str]) -> Component:
    """A component for one element that no device describes. Its pins are numbered from 0."""
    prototype = replace(element, nodes=tuple(map(str, range(len(element.nodes)))))
    definition = netlist.model(element.model or "") or netlist.subcircuit(element.model or "")
    return _classified(
        Component(element.model or element.kind, prototype, (), tied, None, definition), netlist
    )


def _classified(component: Component, netlist: Netlist) -> Component:
    """The component with its kind, and the ratings that come with that."""
    flat, own = component.flattened(netlist), [component.tied.get(pin, f"{pin}__") for pin in component.pins]
    main = [each for each in flat.instances if each.kind not in "RCD" or component.letter != "X"]
    kind, tabulated = (
        component.kind,
        any(e.kind == "M" and e.model.params.get("level", 1) != 1 for e in main if e.model),
    )
    if kind is None and len(main) == 1 and (component.letter != "X" or list(main[0].nodes[:3]) == own[:3]):
        found = kind_of(main[0])
        kind = found if found and (component.letter != "X" or found.polarity) else None
    ratings = {**(kind.ratings if kind else {}), **component.ratings}
    if component.definition is not None and component.definition == BUILT_IN.get(component.name.lower()):
        ratings.setdefault("power", _BUILT_IN_WATTS)
    sizes = tuple(
        size._replace(
            choices=tuple(float(f"{x:.2g}") for x in np.geomspace(size.low, size.high, _TABLE_LENGTHS))
        )
        if tabulated and size.name == "l" and not size.choices
        else size
        for size in component.sizes
    )
    sizes = tuple(
        s._replace(choices=tuple({min(max(x, s.low), s.high): 0 for x in s.choices})) for s in sizes
    )
    given, metres = component.settings(size.low for size in component.sizes), main[0].params if main else {}
    gate = math.prod(1e6 * metres.get(side, 1e-4) / given.get(side, 1) for side in "wl")
    return replace(component, kind=kind, ratings=ratings, sizes=sizes, tabulated=tabulated, gate=gate)


def _lossy(letter: str, quality: float, hertz: float) -> Subcircuit:
    """An inductor or a capacitor behind the resistance that gives it this quality."""
    if not (quality > 0 and hertz > 0):
        raise ValueError(f"q of {letter} must be a quality and a frequency, both above 0")
    omega = 2 * math.pi * hertz
    ohms = f"{{value*{omega / quality:.9g}}}" if letter == "L" else f"{{{1 / (omega * quality):.9g}/value}}"
    body = (
        Element("Rloss", ("p", "inner"), extra=ohms),
        Element(f"{letter}ideal", ("inner", "n"), extra="{value}"),
    )
    return Subcircuit(f"lossy_{letter}", ("p", "n"), Netlist(elements=body), {"value": "1"})


def _definition(what: Model | Subcircuit | str, netlist: Netlist) -> Model | Subcircuit:
    if not isinstance(what, str):
        return what
    if found := netlist.model(what) or netlist.subcircuit(what) or BUILT_IN.get(what.lower()):
        return found
    known: list[Model | Subcircuit] = [*netlist.models, *netlist.subcircuits, *BUILT_IN.values()]
    raise ValueError(unknown("device", what, [*(item.name for item in known), *_PASSIVE_RANGES]))


def with_definitions(netlist: Netlist, definitions: Iterable[Model | Subcircuit | None]) -> Netlist:
    found = list(definitions)
    return netlist.extended(
        (), [d for d in found if isinstance(d, Model)], [d for d in found if isinstance(d, Subcircuit)]
    )


def component(part: Part, netlist: Netlist) -> Component:
    """Check a part against a bench. Raises ValueError, naming the mistake."""
    tables: list[Mapping[str, Any]] = [part.ranges, part.fixed, part.choices, part.ratings]
    ranges, fixed, choices, ratings = ({k.lower(): v for k, v in given.items()} for given in tables)
    definition: Model | Subcircuit | None
    kind: Kind | None
    if isinstance(part.device, str) and part.device.upper() in _PASSIVE_RANGES:
        name, kind = part.device.upper(), KINDS[part.device.upper(), ""]
        definition = _lossy(name, *part.q) if part.q else None
        letter, pins, allowed = "X" if part.q else name, kind.pins, list(kind.sizes)
        ranges = (
            ranges if "value" in fixed or "value" in choices else {"value": _PASSIVE_RANGES[name], **ranges}
        )
    elif isinstance(definition := _definition(part.device, netlist), Subcircuit):
        name, kind, letter, pins = definition.name, None, "X", definition.pins
        allowed = [*definition.params, "m"]
    else:
        name = definition.name
        kind = next((each for each in KINDS.values() if each.model == definition.kind and each.token), None)
        if definition.kind == "vdmos":
            kind = replace(_POWER_MOSFET, polarity=-1 if "pchan" in definition.extra.lower() else 1)
        if kind is None:
            raise ValueError(f"model {name} is of type {definition.kind}; wrap it in a .subckt to use it")
        letter, pins, allowed = kind.letter, kind.pins, list(kind.sizes)
    tied = {str(pin).lower(): node_name(node) for pin, node in part.tied.items()}
    spread = (
        part.spread if part.spread is None or isinstance(part.spread, Mapping) else {"value": part.spread}
    )
    spread = spread and {key.lower(): width for key, width in spread.items()}
    varying = [
        "value",
        *allowed,
        *(definition.params if isinstance(definition, Model) else ()),
        *(kind.lot if kind else ()),
    ]
    for what, given, known in [
        (f"parameter of {name}", [*ranges, *fixed, *choices], allowed),
        (f"parameter of {name}", list(spread or ()), varying),
        (f"pin of {name}", list(tied), pins),
        ("node", list(tied.values()), netlist.nodes),
        ("rating", list(ratings), RATINGS),
    ]:
        for item in given:
            if item not in known:
                raise ValueError(unknown(what, item, known))
    if both := (ranges.keys() & fixed.keys()) | (choices.keys() & {*ranges, *fixed}):
        raise ValueError(f"the parameter {both.pop()} of {name} has both a range and a fixed value")
    if part.q and not (kind and kind.letter in "CL"):
        raise ValueError(f"q is the quality of an inductor or a capacitor, which {name} is not")
    fixed |= {key: values[0] for key, values in choices.items() if len(set(values)) == 1}
    positive = [*ratings.items(), *((key, each) for key, values in choices.items() for each in values or [0])]
    for key, value in positive + [*fixed.items()] * (letter != "X"):
        if not value > 0:
            raise ValueError(f"the parameter {key} of {name} must be above 0, not {value:g}")
    if part.avt < 0 or not all(
        0 <= width < (1 if key == "value" else 5) for key, width in (spread or {}).items()
    ):
        raise ValueError(
            f"avt and spread of {name} cannot be negative, and a tolerance is a fraction below 1"
        )
    sizes = [Size(key, *limits) for key, limits in ranges.items()]
    sizes += [
        Size(key, min(each), max(each), tuple(sorted(each)))
        for key, each in choices.items()
        if key not in fixed
    ]
    if any(size.whole and math.floor(size.high) < size.low for size in sizes):
        raise ValueError(f"m of {name} counts devices, and its range holds no whole number")
    value = None if letter == "X" else fixed.pop("value", None)
    prototype = Element(letter, pins, value, definition.name if definition else None, fixed)
    made = Component(
        name, prototype, tuple(sizes), tied, kind, definition, part.limit, spread, part.avt, ratings
    )
    made = _classified(made, with_definitions(netlist, [definition]))
    if part.avt and not (made.kind and made.kind.letter == "M"):
        raise ValueError(f"avt is the mismatch of a MOSFET, which {name} is not")
    return made
