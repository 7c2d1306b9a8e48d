"""The junction diode. Its one term runs from the inner anode to the cathode."""

from deap_age._simd import absolute, lane_bits, maximum, minimum, sqrt, where
from deap_common.kernels import inner

from ..netlist.flat import Instance
from .junction import (
    VOLTS_PER_KELVIN,
    adjusted_junction,
    critical_voltage,
    depletion,
    junction,
    limit_junction,
)
from .lanes import Real, Row, exp, log, power
from .terms import (
    CONDUCTS,
    DYNAMIC,
    ELECTRON,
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

_NO_BREAKDOWN = 1e30
DEFAULTS = {"is": 1e-14, "n": 1, "eg": 1.11, "xti": 3, "bv": _NO_BREAKDOWN, "ibv": 1e-3, "nbv": 0, "rs": 0}
DEFAULTS |= {"tt": 0, "cjo": 0, "vj": 1, "m": 0.5, "fc": 0.5, "kf": 0, "af": 1}
DEFAULTS |= {"ikf": 0, "isr": 0, "nr": 1, "tcv": 0}
P = fields(
    [
        *DEFAULTS,
        "tnom",
        "gmin",
        *["thermal", "slope", "saturation", "critical", "knee", "steepness", "vj_t", "cjo_t", "isr_t"],
    ]
)


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    nominal, vt = p[P.tnom] + ZERO_CELSIUS, VOLTS_PER_KELVIN * kelvin
    ratio = kelvin / nominal
    growth, bv = (ratio - 1.0) * p[P.eg] / vt + p[P.xti] * log(ratio), p[P.bv] - p[P.tcv] * (kelvin - nominal)
    saturation, p[P.isr_t] = p[P.is_] * exp(growth / p[P.n]), p[P.isr] * exp(growth / p[P.nr])
    p[P.thermal], p[P.saturation] = p[P.n] * vt, saturation
    p[P.slope], p[P.critical] = 1.0 / p[P.thermal], critical_voltage(p[P.thermal], saturation)
    # The knee moves so that the current at BV is IBV.
    excess, width = p[P.ibv] / maximum(saturation, 1e-40), p[P.nbv] * vt
    knee = bv - width * log(1.0 + excess)
    for _ in range(4):
        knee = bv - width * log(excess + 1.0 - knee / vt)
    p[P.knee], p[P.steepness] = where(excess * vt >= bv, knee, bv), 1.0 / width
    potential, factor = adjusted_junction(p[P.vj], p[P.m], nominal, kelvin)
    p[P.vj_t], p[P.cjo_t] = minimum(potential, 1.0 / p[P.fc]), p[P.cjo] * factor


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    current, conductance = junction(v[0], p[P.saturation], p[P.slope])
    if lane_bits(p[P.isr] > 0.0):
        slope, rest = p[P.slope] * p[P.n] / p[P.nr], 1.0 - v[0] / p[P.vj_t]
        grown, gap = exp(v[0] * slope), rest * rest + 0.005
        generation = where(v[0] * p[P.slope] >= -3.0, p[P.isr_t] * power(gap, 0.5 * p[P.m]), 0.0)
        current += generation * (grown - 1.0)
        conductance += generation * (grown * slope - (grown - 1.0) * p[P.m] * rest / (gap * p[P.vj_t]))
    if lane_bits(p[P.ikf] > 0.0):
        injection = sqrt(maximum(current, 0.0) / p[P.ikf])
        share = 1.0 / (1.0 + injection)
        current, conductance = current * share, conductance * (1.0 + 0.5 * injection) * share * share
    beyond = -v[0] - p[P.knee]
    broken = (beyond > 0.0) & (v[0] * p[P.slope] < -3.0)
    if lane_bits(broken):
        avalanche = p[P.saturation] * exp(beyond * p[P.steepness])
        current = where(broken, -avalanche, current)
        conductance = where(broken, avalanche * p[P.steepness], conductance)
    out.current[0], out.conductance[0] = current + p[P.gmin] * v[0], conductance + p[P.gmin]
    if setting.detail >= DYNAMIC:
        charge, capacitance = p[P.tt] * current, p[P.tt] * conductance
        if lane_bits(p[P.cjo] > 0.0):
            q, c = depletion(v[0], p[P.vj_t], p[P.m], p[P.fc])
            charge, capacitance = charge + p[P.cjo_t] * q, capacitance + p[P.cjo_t] * c
        out.charge[0], out.capacitance[0] = charge, capacitance
    if setting.detail >= NOISY:
        flow = absolute(out.current[0])
        out.white[0], out.flicker[0] = 2 * ELECTRON * flow, p[P.kf] * power(flow, p[P.af])


@inner
def _limit(p: Row, v: Row, old: Row) -> None:
    limited, knee = limit_junction(v[0], old[0], p[P.thermal], p[P.critical]), p[P.knee]
    if lane_bits(v[0] < -knee):
        beyond = limit_junction(-v[0] - knee, -old[0] - knee, 1.0 / p[P.steepness], p[P.critical])
        limited = where(v[0] < -knee, -beyond - knee, limited)
    v[0] = limited


@inner
def _start(p: Row, v: Row) -> None:
    v[0] = minimum(p[P.critical], 1.5 * p[P.n])


LAW = Law("diode", _respond, _adjust, _limit, _start)


def add_junction(builder: Builder, anode: int, cathode: int, values: list[float], flags: int = 0) -> None:
    builder.add(LAW, [(anode, cathode, anode, cathode, CONDUCTS | STORES | flags, 0)], values)


def _expand(instance: Instance, builder: Builder) -> None:
    assert instance.model is not None
    p, area = card(instance, DEFAULTS, builder.options), instance.params.get("value", 1)
    p["nbv"], p["scale"] = p["nbv"] or p["n"], area * instance.params.get("m", 1)
    require_positive(instance, p, "is n nr nbv bv ibv vj scale")
    if p["isr"] and "nr" not in instance.model.params:  # ngspice's versions disagree on its default.
        raise Unsupported(f"isr without nr in model {instance.model.name}")
    # As in ngspice, these do not grow with the area.
    p["gmin"], p["ibv"], p["kf"] = p["gmin"] / p["scale"], p["ibv"] / area, p["kf"] * area ** (p["af"] - 1)
    if p["rs"] and p["scale"] != 1:  # ngspice 39 counts the area twice here.
        builder.lacking["noise"] = f"the noise of {instance.name}, which has an area"
    if p["fc"] > 0.95:
        builder.lacking |= dict.fromkeys(("ac", "noise", "tran"), f"the steep junction of {instance.name}")
    p["m"] = min(p["m"], 0.9)
    anode = builder.behind(instance, 0, p["rs"], p["scale"])
    add_junction(builder, anode, builder.node(instance.nodes[1]), builder.place(instance, P, p))


KINDS = (
    Kind(
        "D",
        "diode",
        ("a", "k"),
        _expand,
        "d",
        (LAW,),
        token="DIOD",
        sizes=("area", "m"),
        turn_on=0.6,
        lot={"is": 0.3, "bv": 0.02},
        own={"is": 0.05},
    ),
)
