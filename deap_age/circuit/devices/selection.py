"""From the devices that a user names to components, with every mistake named."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..netlist.builtin import BUILT_IN
from ..netlist.flat import Instance
from ..netlist.names import node_name, unknown
from ..netlist.netlist import Netlist, Subcircuit
from ..netlist.parts import Element, Model
from .catalogue import KINDS, kind_of
from .components import Component, Part, Size, with_definitions
from .terms import Kind

RATINGS = ("voltage", "current", "power", "veb")
_PASSIVE_RANGES = {"R": (1.0, 1e6), "C": (1e-12, 1e-4), "L": (1e-8, 10.0)}
_BUILT_IN_WATTS = 0.25
_POWER_MOSFET = replace(KINDS["M", "nmos"], pins=("d", "g", "s"), token="VMOS", sizes=("area", "m"), lot={})
_TABLE_LENGTHS = 7
"""A range of lengths becomes so many choices where each needs a table."""
_SPELT = 65
"""The values of a range that a gene can spell by alignment, and so the lengths to choose those from."""
_WIDTH_STEP = 1.8
"""The greatest ratio between two widths that have tables."""
_DEFAULT_SIDE = 1e-4
"""Metres: SPICE's width and length of a MOSFET."""
_WIDEST_EXPONENT = 5

_Value = TypeVar("_Value")


def component(part: Part, netlist: Netlist) -> Component:
    """Check a part against a bench. Raises ValueError, naming the mistake."""
    blank, allowed = _blank(part, netlist)
    name, kind = blank.name, blank.kind
    sizes, fixed = _sizes(part, blank, allowed)
    tied = {str(pin).lower(): node_name(node) for pin, node in part.tied.items()}
    _check_names(f"pin of {name}", tied, blank.pins)
    _check_names("node", tied.values(), netlist.nodes)
    ratings = _lowered(part.ratings)
    _check_names("rating", ratings, RATINGS)
    _check_positive(name, ratings.items())
    if part.q and not (kind and kind.letter in "CL"):
        raise ValueError(f"q is the quality of an inductor or a capacitor, which {name} is not")

    spread = None
    if part.spread is not None:
        spread = _lowered(part.spread) if isinstance(part.spread, Mapping) else {"value": part.spread}
        # An instance must state a parameter in order to vary it.
        unstated = spread.keys() & blank.defaults.keys() & {*allowed} - {size.name for size in sizes}
        fixed = {key: blank.defaults[key] for key in sorted(unstated)} | fixed
    value = None if blank.letter == "X" else fixed.pop("value", None)
    prototype = replace(blank.prototype, value=value, params=fixed)
    made = replace(blank, prototype=prototype, sizes=sizes, tied=tied, ratings=ratings, limit=part.limit)
    made = _classified(
        replace(made, spread=spread, avt=part.avt), with_definitions(netlist, [made.definition])
    )
    _check_variation(made)
    return made


def as_it_is(element: Element, netlist: Netlist, tied: Mapping[str, str]) -> Component:
    """A component for one element that no device describes. Its pins are numbered from 0."""
    prototype = replace(element, nodes=tuple(map(str, range(len(element.nodes)))))
    definition = netlist.model(element.model or "") or netlist.subcircuit(element.model or "")
    return _classified(
        Component(element.model or element.kind, prototype, (), tied, None, definition), netlist
    )


def _lowered(table: Mapping[str, _Value]) -> dict[str, _Value]:
    return {key.lower(): value for key, value in table.items()}


def _check_names(what: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(unknown(what, name, known))


def _check_positive(device: str, settings: Iterable[tuple[str, float]]) -> None:
    for key, value in settings:
        if not value > 0:
            raise ValueError(f"the parameter {key} of {device} must be above 0, not {value:g}")


def _blank(part: Part, netlist: Netlist) -> tuple[Component, list[str]]:
    """A part's device without its options, and the parameters that an instance may have."""
    if isinstance(part.device, str) and (letter := part.device.upper()) in _PASSIVE_RANGES:
        kind = KINDS[letter, ""]
        lossy = _lossy(letter, *part.q) if part.q else None
        prototype = Element("X", kind.pins, model=lossy.name) if lossy else Element(letter, kind.pins)
        return Component(letter, prototype, kind=kind, definition=lossy), ["value"]
    definition = _definition(part.device, netlist)
    if isinstance(definition, Subcircuit):
        prototype = Element("X", definition.pins, model=definition.name)
        return Component(definition.name, prototype, definition=definition), [*definition.params, "m"]
    kind = _kind_of_model(definition)
    prototype = Element(kind.letter, kind.pins, model=definition.name)
    return Component(definition.name, prototype, kind=kind, definition=definition), list(kind.sizes)


def _definition(what: Model | Subcircuit | str, netlist: Netlist) -> Model | Subcircuit:
    if not isinstance(what, str):
        return what
    if found := netlist.model(what) or netlist.subcircuit(what) or BUILT_IN.get(what.lower()):
        return found
    known: list[Model | Subcircuit] = [*netlist.models, *netlist.subcircuits, *BUILT_IN.values()]
    raise ValueError(unknown("device", what, [*(item.name for item in known), "C", "L"]))


def _kind_of_model(model: Model) -> Kind:
    if model.kind == "vdmos":
        return replace(_POWER_MOSFET, polarity=-1 if "pchan" in model.extra.lower() else 1)
    for kind in KINDS.values():
        if kind.model == model.kind and kind.token:
            return kind
    raise ValueError(f"model {model.name} is of type {model.kind}; wrap it in a .subckt to use it")


def _lossy(letter: str, quality: float, hertz: float) -> Subcircuit:
    """An inductor or a capacitor behind the resistance that gives it this quality."""
    if not (quality > 0 and hertz > 0):
        raise ValueError(f"q of {letter} must be a quality and a frequency, both above 0")
    omega = 2 * math.pi * hertz
    ohms = f"{{value*{omega / quality:.9g}}}" if letter == "L" else f"{{{1 / (omega * quality):.9g}/value}}"
    loss = Element("Rloss", ("p", "inner"), extra=ohms)
    ideal = Element(f"{letter}ideal", ("inner", "n"), extra="{value}")
    return Subcircuit(f"lossy_{letter}", ("p", "n"), Netlist(elements=(loss, ideal)), {"value": "1"})


def _sizes(part: Part, blank: Component, allowed: list[str]) -> tuple[tuple[Size, ...], dict[str, float]]:
    """The parameters that evolve, and those that do not."""
    name, ranges, fixed, choices = (
        blank.name,
        _lowered(part.ranges),
        _lowered(part.fixed),
        _lowered(part.choices),
    )
    _check_names(f"parameter of {name}", [*ranges, *fixed, *choices], allowed)
    if both := (ranges.keys() & fixed.keys()) | (choices.keys() & {*ranges, *fixed}):
        raise ValueError(f"the parameter {both.pop()} of {name} has both a range and a fixed value")
    if blank.passive and not (ranges or fixed or choices):
        ranges = {"value": _PASSIVE_RANGES[blank.passive]}
    if blank.letter != "X" or blank.passive:
        _check_positive(name, fixed.items())
    sizes = []
    for key, (low, high) in ranges.items():
        if not 0 < low < high < math.inf:
            raise ValueError(
                f"parameter {key} of {name}: low ({low}) must be below high ({high}), and above 0"
            )
        sizes.append(Size(key, low, high))
    for key, given in choices.items():
        if not (values := sorted(set(given))):
            raise ValueError(f"the parameter {key} of {name} needs one or more choices")
        _check_positive(name, [(key, values[0])])
        if len(values) == 1:
            fixed[key] = values[0]
        else:
            sizes.append(Size(key, values[0], values[-1], tuple(values)))
    if any(size.name == "m" and any(x % 1 for x in size.choices) for size in sizes):
        raise ValueError(f"m of {name} counts devices, and must be able to take whole numbers")
    return tuple(sizes), fixed


def _check_variation(made: Component) -> None:
    name, spread, kind = made.name, made.spread or {}, made.kind
    varying = [*made.settings(size.low for size in made.sizes), *made.card]
    if kind and kind.lot and made.letter != "X" and made.card.get("level", 1) == 1:
        varying += ["value", *kind.lot]
    if spread.get("value") and "value" not in varying:
        raise ValueError(f"give the spread of {name} as a table, by parameter: {', '.join(varying[:12])}")
    _check_names(f"parameter of {name}", spread.keys() - {"value"}, varying)
    widest = 1 if made.passive else _WIDEST_EXPONENT
    if made.avt < 0 or not all(0 <= width < widest for width in spread.values()):
        raise ValueError(
            f"avt and spread of {name} cannot be negative, and a tolerance is a fraction below 1"
        )
    if made.avt and not (kind and kind.letter == "M"):
        raise ValueError(f"avt is the mismatch of a MOSFET, which {name} is not")


def _classified(component: Component, netlist: Netlist) -> Component:
    """The component with what an instance of it tells: its kind, its ratings, its card and its gate."""
    wrapped, instances = component.letter == "X", component.flattened(netlist).instances
    # A foundry wraps a transistor in a subcircuit with its parasitics.
    main = [each for each in instances if not (wrapped and each.kind in "RCD")]
    models = [each.model for each in main if each.model and each.kind == "M"]
    tabulated = any(model.params.get("level", 1) != 1 for model in models)
    kind = component.kind or (_kind_of_only(component, main[0]) if len(main) == 1 else None)
    ratings = {**(kind.ratings if kind else {}), **component.ratings}
    if component.definition is not None and component.definition == BUILT_IN.get(component.name.lower()):
        ratings.setdefault("power", _BUILT_IN_WATTS)
    sizes = tuple(_for_tables(size, wrapped) if tabulated else size for size in component.sizes)
    given, metres = component.settings(size.low for size in sizes), main[0].params if main else {}
    gate = math.prod(1e6 * metres.get(side, _DEFAULT_SIDE) / (given.get(side) or 1) for side in "wl")
    card = dict(main[0].model.params) if main and main[0].model and not wrapped else {}
    return replace(
        component, kind=kind, ratings=ratings, sizes=sizes, tabulated=tabulated, gate=gate, card=card
    )


def _kind_of_only(component: Component, instance: Instance) -> Kind | None:
    """A subcircuit has a kind only if it is a transistor, with its pins in the usual order."""
    kind = kind_of(instance)
    if component.letter != "X":
        return kind
    own = tuple(component.tied.get(pin, f"{pin}__") for pin in component.pins)
    return kind if kind and kind.polarity and instance.nodes[:3] == own[:3] else None


def _for_tables(size: Size, wrapped: bool) -> Size:
    """A range of lengths as choices, and one of widths with its steps."""
    if size.choices or size.name not in ("w", "l"):
        return size
    if size.name == "l":
        lengths = np.geomspace(size.low, size.high, _TABLE_LENGTHS if wrapped else _SPELT).tolist()
        spelt = (lengths[round(at)] for at in np.linspace(0, len(lengths) - 1, _TABLE_LENGTHS))
        return size._replace(choices=_rounded(lengths) if wrapped else tuple(spelt), sampled=True)
    # Halving the range again and again gives widths that a gene can also spell by alignment.
    halvings = math.ceil(math.log2(max(math.log(size.high / size.low, _WIDTH_STEP), 1)))
    steps = np.geomspace(size.low, size.high, 2**halvings + 1).tolist()
    return size._replace(steps=_rounded(steps) if wrapped else tuple(steps))


def _rounded(values: list[float]) -> tuple[float, ...]:
    """Rising values, with those between the ends in two digits."""
    low, high, between = values[0], values[-1], [float(f"{each:.2g}") for each in values[1:-1]]
    return tuple(sorted({low, high, *(each for each in between if low < each < high)}))
