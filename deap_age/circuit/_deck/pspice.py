"""What vendors' PSpice models use and ngspice lacks, put in ngspice's own terms."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from .netlist import Element, Model, Netlist

_FUNCTIONS = {
    "if": ".func if(a,b,c) {ternary_fcn(a,b,c)}",
    "limit": ".func limit(x,a,b) {min(max(x,min(a,b)),max(a,b))}",
    "pwrs": ".func pwrs(x,a) {sgn(x)*pow(abs(x),a)}",
    "stp": ".func stp(x) {u(x)}",
}
_SWITCH_DEFAULTS = {"ron": 1.0, "roff": 1e6, "von": 1.0, "voff": 0.0}


def translated(netlist: Netlist, text: str) -> Netlist:
    """The netlist with the functions that its `text` calls, and with its smooth switches as sources."""
    functions = [
        definition
        for name, definition in _FUNCTIONS.items()
        if re.search(rf"(?i)(?<![\w.]){name}\s*\(", text) and not re.search(rf"(?i)\.func\s+{name}\b", text)
    ]
    return replace(_with_switches(netlist, {}), definitions=(*functions, *netlist.definitions))


def _with_switches(netlist: Netlist, outer: Mapping[str, Model]) -> Netlist:
    own = [replace(m, kind="sw") if m.kind == "vswitch" and "vt" in m.params else m for m in netlist.models]
    models = {**outer, **{model.name.lower(): model for model in own}}
    return replace(
        netlist,
        models=tuple(own),
        elements=tuple(_switch(part, models.get((part.model or "").lower())) for part in netlist.elements),
        subcircuits=tuple(replace(sub, body=_with_switches(sub.body, models)) for sub in netlist.subcircuits),
    )


def _switch(part: Element, model: Model | None) -> Element:
    """A VSWITCH's log resistance follows a cubic between its two control voltages."""
    if part.kind != "S" or model is None or model.kind != "vswitch" or model.opaque:
        return part
    on, off, von, voff = (model.params.get(key, default) for key, default in _SWITCH_DEFAULTS.items())
    if min(on, off) <= 0 or von == voff:
        return part
    a, b, plus, minus = part.nodes
    x = f"min(max((v({plus},{minus})-({(von + voff) / 2:.12g}))/({von - voff:.12g}),-0.5),0.5)"
    law = f"{-math.log(on * off) / 2:.12g}+({math.log(off / on):.12g})*{x}*(1.5-2*{x}*{x})"
    return Element(f"B{part.name}", (a, b), extra=f"i=v({a},{b})*exp({law})", origin=part.origin)
