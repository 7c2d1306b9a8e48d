"""What a schematic shows of each element: its symbol, the nodes on its pins, and its label."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...netlist.netlist import Netlist
from ...netlist.parts import Element
from ..wording import quantity

N_TYPE, P_TYPE = ("npn", "nmos", "njf"), ("pnp", "pmos", "pjf")
TRANSISTORS = N_TYPE + P_TYPE
_BY_LETTER = {
    "R": "resistor",
    "C": "capacitor",
    "L": "inductor",
    "D": "diode",
    "V": "voltage",
    "I": "current",
}
_UNITS = {"R": "Ω", "C": "F", "L": "H", "V": "V", "I": "A"}
_OPAMP_PINS = {
    "+": r"\+|p|plus|pos|v?in?_?[p+]|\+in|non_?inv|ni",
    "-": r"-|[nm]|minus|neg|v?in?_?[nm-]|-in|inv",
    "out": r"v?o(ut(put)?)?",
    "v+": r"v(cc|dd|s?\+|p|pos)",
    "v-": r"v(ee|ss|s?-|[nm]|neg)|gnd",
}
_LONGEST_LINE = 28


class Symbol(NamedTuple):
    """How an element is drawn, and the role of each of its nodes.

    | `name` | `pins`, in the element's order |
    |---|---|
    | `resistor`, `capacitor`, `inductor`, `diode`, `voltage`, `current` | any two, the positive first |
    | `npn`, `pnp` | `c`, `b`, `e`, and perhaps `s` |
    | `nmos`, `pmos`, `njf`, `pjf` | `d`, `g`, `s`, and perhaps `b` |
    | `opamp` | `+`, `-`, `out`, and perhaps `v+` and `v-` |
    | `block` | any; they are written beside its pins |
    """

    name: str
    pins: tuple[str, ...]


class Part(NamedTuple):
    """An element or a port, with its nodes in the order of its shape's pins."""

    name: str
    shape: str
    nodes: tuple[str, ...]
    pins: tuple[str, ...]
    label: str
    faint: bool = False


def symbol_of(element: Element, netlist: Netlist) -> Symbol:
    """An element's symbol. A subcircuit is known for a MOSFET or an op-amp by the names of its pins."""
    kind, count, name = element.kind, len(element.nodes), (element.model or "").lower()
    if kind in _BY_LETTER and count == 2:
        return Symbol(_BY_LETTER[kind], ("+", "-"))
    if kind in "QMJ" and count in (3, 4):
        model = netlist.model(name)
        positive = model is not None and (model.kind[0] == "p" or "pchan" in model.extra.lower())
        shape = (P_TYPE if positive else N_TYPE)["QMJ".index(kind)]
        return Symbol(shape, tuple("cbes" if kind == "Q" else "dgsb")[:count])
    block = netlist.subcircuit(name) if kind == "X" else None
    pins = tuple(block.pins) if block and len(block.pins) == count else tuple(map(str, range(1, count + 1)))
    fet, usual = re.search(r"([np])(?:fet|mos|ch)", name), tuple("dgsb")[:count]
    if kind == "X" and fet and count in (3, 4) and (block is None or {*pins} == {*usual}):
        return Symbol(f"{fet[1]}mos", pins if block else usual)
    roles = [role for pin in pins for role, names in _OPAMP_PINS.items() if re.fullmatch(names, pin)]
    if len(roles) == count and sorted(roles) == sorted([*_OPAMP_PINS][: 3 if count == 3 else 5]):
        return Symbol("opamp", tuple(roles))
    return Symbol("block", ("+", "−", "c+", "c−")[:count] if kind in "BEFGHSW" else pins)


def part_of(element: Element, symbol: Symbol, usual_bulk: Mapping[str, str], faint: bool) -> Part:
    """A transistor has three pins. Its label names the node of a fourth, unless that is the usual one."""
    nodes, pins, lines = element.nodes, symbol.pins, _lines(element, symbol.name)
    on = dict(zip(pins, nodes, strict=True))
    if symbol.name in TRANSISTORS:
        *roles, fourth = tuple("cbes" if symbol.name in ("npn", "pnp") else "dgsb")
        nodes, pins = tuple(on[role] for role in roles), tuple(roles)
        if fourth in on and on[fourth] != usual_bulk.get(symbol.name):
            lines.append(f"{'bulk' if fourth == 'b' else 'substrate'} {on[fourth]}")
    elif symbol.name == "opamp":
        pins = tuple(role for role in _OPAMP_PINS if role in on)
        nodes = tuple(on[role] for role in pins)
    return Part(element.name, symbol.name, nodes, pins, "\n".join(map(clipped, filter(None, lines))), faint)


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"


def _lines(element: Element, shape: str) -> list[str]:
    # A foundry puts its library's name before each device's.
    lines, params = [element.name, (element.model or "").rpartition("__")[2]], dict(element.params)
    if element.value is not None and (element.value or not (element.waveform or "ac" in params)):
        lines.append("×" * (shape in TRANSISTORS) + quantity(element.value, _UNITS.get(element.kind, "")))
    if shape in ("voltage", "current"):
        return [*lines, element.waveform.partition("(")[0] or ("ac" if params.get("ac") else "")]
    words = [quantity(params.pop("w")) + "/" + quantity(params.pop("l"))] if {"w", "l"} <= {*params} else []
    words += [f"×{times:g}"] if (times := params.pop("m", 1)) != 1 else []
    words = words or [f"{key}={quantity(value)}" for key, value in list(params.items())[:2]]
    return [*lines, " ".join([*element.controls, *words])]
