"""The junction field-effect transistor of Shichman and Hodges."""

import math

from deap_age._simd import absolute, minimum
from deap_common.kernels import inner

from ..netlist.cards import Card
from ..netlist.flat import Instance
from .junction import (
    VOLTS_PER_KELVIN,
    adjusted_junction,
    critical_voltage,
    depletion,
    junction,
    limit_channel,
    limit_junction,
    square_law,
)
from .lanes import Real, Row, broadcast, exp, log, power
from .terms import (
    BOLTZMANN,
    CONDUCTS,
    DYNAMIC,
    NOISY,
    STORES,
    ZERO_CELSIUS,
    Builder,
    Kind,
    Law,
    Outputs,
    Setting,
    Unsupported,
    card,
    fields,
    require_positive,
)

_DEFAULTS = {"vto": -2, "beta": 1e-4, "is": 1e-14, "pb": 1, "fc": 0.5, "af": 1}
_DEFAULTS |= dict.fromkeys(["lambda", "cgs", "cgd", "kf", "vtotc", "betatce", "bex", "xti"], 0)
_DEFAULTS |= {"eg": 1.11, "rd": 0, "rs": 0}
_PASSED_OVER = ("alpha", "isr", "m", "nr", "vk")
"""Vendors write these for PSpice, and ngspice has none of them."""
_FIXED = {"b": 1, "n": 1}
P = fields(
    [*_DEFAULTS, "tnom", "gmin", *["thermal", "critical", "saturation", "vto_t", "beta_t", "pb_t", "growth"]]
)

# The two junctions, and the channel by its two controls.
GS, GD, CHANNEL, DS = range(4)


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    nominal, vt = p[P.tnom] + ZERO_CELSIUS, VOLTS_PER_KELVIN * kelvin
    warming = log(kelvin / nominal)
    p[P.thermal] = vt
    p[P.saturation] = p[P.is_] * exp((kelvin / nominal - 1.0) * p[P.eg] / vt + p[P.xti] * warming)
    p[P.critical] = critical_voltage(vt, p[P.saturation])
    p[P.vto_t] = p[P.vto] + p[P.vtotc] * (kelvin - nominal)
    p[P.beta_t] = (
        2.0 * p[P.beta] * exp(math.log(1.01) * p[P.betatce] * (kelvin - nominal) + p[P.bex] * warming)
    )
    p[P.pb_t], p[P.growth] = adjusted_junction(p[P.pb], broadcast(0.5), nominal, kelvin)


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    for term, capacitance in ((GS, p[P.cgs]), (GD, p[P.cgd])):
        i, g = junction(v[term], p[P.saturation], 1.0 / p[P.thermal])
        out.current[term], out.conductance[term] = i + p[P.gmin] * v[term], g + p[P.gmin]
        if setting.detail >= DYNAMIC:
            q, c = depletion(v[term], p[P.pb_t], broadcast(0.5), p[P.fc])
            out.charge[term], out.capacitance[term] = (
                capacitance * p[P.growth] * q,
                capacitance * p[P.growth] * c,
            )
    gate = v[GS] - minimum(v[DS], 0.0) - p[P.vto_t]
    current, gm, out.conductance[DS] = square_law(gate, v[DS], p[P.beta_t], p[P.lambda_], broadcast(0.0))
    out.current[CHANNEL], out.conductance[CHANNEL] = current, gm
    if setting.detail >= NOISY:
        out.white[CHANNEL] = 8 / 3 * BOLTZMANN / VOLTS_PER_KELVIN * p[P.thermal] * absolute(gm)
        out.flicker[CHANNEL] = p[P.kf] * power(absolute(current), p[P.af])


@inner
def _limit(p: Row, v: Row, old: Row) -> None:
    vgs, vds = limit_channel(v[GS], v[DS], old[GS], old[DS], p[P.vto_t])
    v[GS] = limit_junction(vgs, old[GS], p[P.thermal], p[P.critical])
    v[GD] = limit_junction(vgs - vds, old[GD], p[P.thermal], p[P.critical])
    v[DS] = v[GS] - v[GD]


@inner
def _start(p: Row, v: Row) -> None:
    v[GS] = v[GD] = v[GS] - 1.0


LAW = Law("jfet", _respond, _adjust, _limit, _start)


def _expand(instance: Instance, builder: Builder) -> None:
    assert instance.model is not None
    model, area = instance.model, instance.params.get("value", 1)
    p = card(instance, _DEFAULTS | _FIXED | dict.fromkeys((*_PASSED_OVER, "tcv"), 0), builder.options)
    p["scale"] = scale = area * instance.params.get("m", 1)
    require_positive(instance, p, "is pb scale")
    for name in _FIXED:
        if p[name] != _FIXED[name]:
            raise Unsupported(f"parameter {name} of model {model.name}")
    for name in sorted(model.params.keys() & _PASSED_OVER):
        what = f"the model {model.name} has no parameter {name!r}"
        Card("", instance.origin).warn(f"in ngspice {what}, so it is passed over")
    p["vtotc"], p["bex"] = model.params.get("vtotc", -p["tcv"]), p["bex"] * ("betatce" not in model.params)
    p["gmin"], p["kf"], p["fc"] = p["gmin"] / area, p["kf"] * area ** (p["af"] - 1), min(p["fc"], 0.95)
    d, s = builder.behind(instance, 0, p["rd"], scale), builder.behind(instance, 2, p["rs"], scale)
    g = builder.node(instance.nodes[1])
    terms = (
        (g, s, g, s, CONDUCTS | STORES, 0),
        (g, d, g, d, CONDUCTS | STORES, 0),
        (d, s, g, s, CONDUCTS, CHANNEL - GS),
        (d, s, d, s, CONDUCTS, 0),
    )
    builder.add(LAW, terms, builder.place(instance, P, p), instance.model.kind == "pjf")


KINDS = tuple(
    Kind(
        "J",
        model,
        ("d", "g", "s"),
        _expand,
        model,
        (LAW,),
        conducts=(0, 1, 2),
        token=token,
        sizes=("area", "m"),
        polarity=polarity,
        turn_on=-1.0,
    )
    for model, token, polarity in (("njf", "NFET", 1), ("pjf", "PFET", -1))
)
