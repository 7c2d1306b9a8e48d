"""The MOSFET: level 1 with Meyer's capacitances, and any other level from a table."""

import math
from collections.abc import Mapping

from deap_age._simd import absolute, lane, lane_bits, maximum, minimum, rough_log2, sqrt, where
from deap_common.kernels import inlined, inner

from ..netlist.flat import Instance
from .junction import (
    VOLTS_PER_KELVIN,
    adjusted_junction,
    band_gap,
    critical_voltage,
    depletion,
    limit_channel,
    limit_junction,
    silicon,
    square_law,
)
from .lanes import LANES, Real, Row, broadcast, exp, reals
from .table_reading import look_up
from .terms import (
    BOLTZMANN,
    CONDUCTS,
    DYNAMIC,
    ELECTRON,
    INCREMENTAL,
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

_PERMITTIVITY = 3.9 * 8.854214871e-12
"""The oxide's; silicon has three times as much."""
_INTRINSIC = 1.45e10
"""Carriers in a cubic centimetre of silicon."""
_DEFAULTS = {"is": 1e-14, "kp": 2e-5, "phi": 0.6, "pb": 0.8, "mj": 0.5, "mjsw": 0.5, "fc": 0.5}
_DEFAULTS |= dict.fromkeys(["vto", "gamma", "lambda", "ld", "cgso", "cgdo", "cgbo", "cbd", "cbs"], 0)
_OUTSIDE = {"uo": 600, "af": 1, "tpg": 1}
_OUTSIDE |= dict.fromkeys(["rd", "rs", "rsh", "tox", "cj", "cjsw", "kf", "nsub", "nss"], 0)
_GIVEN = "w l polarity oxide side_d side_s tnom gmin"
_ADJUSTED = "thermal slope critical saturation beta built_in phi_t pb_t bottom_t side_t"
P = fields([*_DEFAULTS, *_GIVEN.split(), *_ADJUSTED.split()])

# The channel by its three controls, the junctions, and the gate's capacitances.
GS, DS, BS, SOURCE, DRAIN, GATE_S, GATE_D, GATE_B = range(8)


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    nominal, vt, phi = p[P.tnom] + ZERO_CELSIUS, VOLTS_PER_KELVIN * kelvin, p[P.phi]
    (nominal_gap, nominal_shift), (gap, shift), ratio = silicon(nominal), silicon(kelvin), kelvin / nominal
    p[P.phi_t] = (phi - nominal_shift) * ratio + shift
    flat = p[P.polarity] * (p[P.vto] + 0.5 * (nominal_gap - gap))
    p[P.built_in] = flat - p[P.gamma] * sqrt(phi) + 0.5 * (p[P.phi_t] - phi)
    p[P.beta] = p[P.kp] * p[P.w] / (ratio * sqrt(ratio) * (p[P.l] - 2.0 * p[P.ld]))
    p[P.saturation] = p[P.is_] * exp(nominal_gap / (VOLTS_PER_KELVIN * nominal) - gap / vt)
    p[P.thermal], p[P.slope], p[P.critical] = vt, 1.0 / vt, critical_voltage(vt, p[P.saturation])
    p[P.pb_t], p[P.bottom_t] = adjusted_junction(p[P.pb], p[P.mj], nominal, kelvin)
    p[P.side_t] = adjusted_junction(p[P.pb], p[P.mjsw], nominal, kelvin)[1]


@inlined
def _threshold(p: Row, vbs: Real) -> tuple[Real, Real]:
    """The threshold voltage, and its fall with the bulk's voltage."""
    if not lane_bits(absolute(p[P.gamma]) > 0.0):
        return p[P.built_in], p[P.gamma]
    root = sqrt(p[P.phi_t] - minimum(vbs, 0.0))
    half_inverse = 0.5 / root
    root = maximum(root - maximum(vbs, 0.0) * half_inverse, 0.0)
    return p[P.built_in] + p[P.gamma] * root, where(root > 0.0, p[P.gamma] * half_inverse, 0.0)


@inlined
def _bulk(p: Row, v: Real, out: Outputs, term: int, bottom: Real, side: Real, detail: int) -> None:
    current, conductance = p[P.gmin] * v - p[P.saturation], p[P.gmin]
    forward = v * p[P.slope] > -3.0
    if lane_bits(forward):
        grown = where(forward, p[P.saturation] * exp(v * p[P.slope]), 0.0)
        current, conductance = current + grown, conductance + grown * p[P.slope]
    out.current[term], out.conductance[term] = current, conductance
    if detail >= DYNAMIC and lane_bits(bottom + side > 0.0):
        q, c = depletion(v, p[P.pb_t], p[P.mj], p[P.fc])
        charge, capacitance = bottom * p[P.bottom_t] * q, bottom * p[P.bottom_t] * c
        if lane_bits(side > 0.0):
            q, c = depletion(v, p[P.pb_t], p[P.mjsw], p[P.fc])
            charge, capacitance = charge + side * p[P.side_t] * q, capacitance + side * p[P.side_t] * c
        out.charge[term], out.capacitance[term] = charge, capacitance


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    vds, low = v[DS], minimum(v[DS], 0.0)  # Whichever of drain and source is lower acts as the source.
    threshold, body = _threshold(p, v[BS] - low)
    gate = v[GS] - low - threshold
    out.current[GS], gm, out.conductance[DS] = square_law(gate, vds, p[P.beta], p[P.lambda_], body)
    out.conductance[GS], out.conductance[BS] = gm, gm * body
    _bulk(p, v[BS], out, SOURCE, p[P.cbs], p[P.side_s], setting.detail)
    _bulk(p, v[DRAIN], out, DRAIN, p[P.cbd], p[P.side_d], setting.detail)
    if setting.detail >= DYNAMIC:
        length = p[P.l] - 2.0 * p[P.ld]
        oxide, depth = p[P.oxide] * p[P.w] * length, -gate / p[P.phi_t]
        channel = oxide * (2 / 3) * minimum(maximum(1.0 - 2.0 * depth, 0.0), 1.0)
        pinch = maximum(gate, 0.025)
        near = pinch / (2.0 * pinch - minimum(absolute(vds), pinch))
        lower, upper = channel * near * (2.0 - near), channel * (1.0 - near * near)
        out.capacitance[GATE_S] = where(vds < 0.0, upper, lower) + p[P.cgso] * p[P.w]
        out.capacitance[GATE_D] = where(vds < 0.0, lower, upper) + p[P.cgdo] * p[P.w]
        out.capacitance[GATE_B] = oxide * minimum(maximum(depth, 0.0), 1.0) + p[P.cgbo] * length
    if setting.detail >= NOISY:
        out.white[GS] = 8 / 3 * BOLTZMANN / VOLTS_PER_KELVIN * p[P.thermal] * absolute(gm)


@inner
def _limit(p: Row, v: Row, old: Row) -> None:
    if lane_bits(absolute(v[GS] - old[GS]) + absolute(v[DS] - old[DS]) + absolute(v[BS] - old[BS]) > 0.05):
        threshold = _threshold(p, old[BS] - minimum(old[DS], 0.0))[0]
        # Newton's method only halves the overdrive, so go to the one that gives the predicted current.
        gate = old[GS] - minimum(old[DS], 0.0) - threshold
        step = v[GS] - old[GS] - where(old[DS] < 0.0, v[DS] - old[DS], 0.0)
        matched = sqrt(maximum(gate * (gate + 2.0 * step), 1e-4 * gate * gate)) - gate
        falling = (gate > 0.0) & (absolute(old[DS]) > gate) & (step < -0.1 * gate)
        v[GS] += where(falling, minimum(matched - step, 0.0), 0.0)
        v[GS], v[DS] = limit_channel(v[GS], v[DS], old[GS], old[DS], threshold)
        reverse = v[DS] < 0.0
        bulk, old_bulk = where(reverse, v[DRAIN], v[BS]), where(reverse, old[DRAIN], old[BS])
        v[BS] = limit_junction(bulk, old_bulk, p[P.thermal], p[P.critical]) + minimum(v[DS], 0.0)
        v[DRAIN] = v[BS] - v[DS]


@inner
def _start(p: Row, v: Row) -> None:
    v[GS] = _threshold(p, v[BS])[0] + 0.1
    v[BS] = v[DRAIN] = v[BS] - 1.0


T = fields(["table", "polarity", "threshold", "span"])
"""A table's values: its start, and its threshold's shift in volts plus 1, so that it varies by factors.
The span is the last evaluation's current over its transconductance."""
_WEAK = 0.08
"""A span below this many volts is that of weak inversion."""


@inner
def _respond_from_table(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    found, vgs = reals(setting.scratch), v[GS] - (p[T.threshold] - 1.0)
    for at in range(LANES):
        if setting.lanes >> at & 1:
            start = int(lane(p[T.table], at))
            look_up(
                setting.tables, start, lane(vgs, at), lane(v[DS], at), lane(v[BS], at), setting.scratch, at
            )
    for pin in range(3):
        out.current[3 * pin], out.charge[3 * pin] = found[8 * pin], found[8 * pin + 4]
        for control in range(3):
            out.conductance[3 * pin + control] = found[8 * pin + 1 + control]
            out.capacitance[3 * pin + control] = found[8 * pin + 5 + control]
    p[T.span] = absolute(found[0] / found[1])
    out.white[0], out.flicker[0], out.exponent[0] = found[24], found[25], found[26]


@inner
def _limit_table(p: Row, v: Row, old: Row) -> None:
    """The current is exponential in the gate's voltage, and then in the bulk's."""
    sign, span = p[T.polarity], p[T.span]
    # Newton's method creeps down an exponential, so go to the voltage that gives the predicted current.
    step = sign * (v[GS] - old[GS] - where(sign * old[DS] < 0.0, v[DS] - old[DS], 0.0))
    matched = span * math.log(2.0) * rough_log2(maximum(1.0 + step / span, 0.01))
    v[GS] += where((span < _WEAK) & (step < -0.6 * span), sign * minimum(matched - step, 0.0), 0.0)
    for control, stride in ((GS, where(span < _WEAK, 0.3, 0.2)), (DS, broadcast(0.3)), (BS, broadcast(0.3))):
        reach = stride + maximum(absolute(old[control]) - 1.0, 0.0)
        v[control] = minimum(maximum(v[control], old[control] - reach), old[control] + reach)
    # A channel does not turn round in one step.
    v[DS] = where(sign * old[DS] > 0.1, sign * maximum(sign * v[DS], 0.03), v[DS])


@inner
def _start_table(p: Row, v: Row) -> None:
    v[GS] = v[DS] = 0.8 * p[T.polarity]


LAW = Law("mosfet", _respond, _adjust, _limit, _start)
TABLE = Law("table", _respond_from_table, None, _limit_table, _start_table)


def _derive_from_doping(p: dict[str, float], given: Mapping[str, float]) -> None:
    """Set PHI, GAMMA and VTO from the process, unless they are given."""
    kelvin, sign, doping = p["tnom"] + ZERO_CELSIUS, p["polarity"], p["nsub"]
    phi = given.get("phi", max(2 * VOLTS_PER_KELVIN * kelvin * math.log(doping / _INTRINSIC), 0.1))
    gamma = given.get("gamma", math.sqrt(6e6 * _PERMITTIVITY * ELECTRON * doping) / p["oxide"])
    half_gap = band_gap.py_func(kelvin) / 2  # type: ignore[attr-defined]
    gate = -sign * p["tpg"] * half_gap if p["tpg"] else -0.05 - half_gap
    flat_band = gate - sign * phi / 2 - p["nss"] * 1e4 * ELECTRON / p["oxide"]
    threshold = flat_band + sign * (gamma * math.sqrt(abs(phi)) + phi)
    p |= {"phi": phi, "gamma": gamma, "vto": given.get("vto", threshold)}


def _expand(instance: Instance, builder: Builder) -> None:
    model, given = instance.model, instance.params
    assert model is not None
    scale, polarity = given.get("m", 1), 1 if model.kind == "nmos" else -1
    if model.params.get("level", 1) != 1:
        options = builder.options  # A table is filled under ngspice's defaults.
        if options.get("gmin", 1e-12) != 1e-12 or (
            options.get("tnom", 27) != 27 and "tnom" not in model.params
        ):
            raise Unsupported(f"the option gmin or tnom for the table of {instance.name}")
        d, g, s, b = (builder.node(name) for name in instance.nodes[:4])
        terms = [
            (pin, s, control, s, CONDUCTS | STORES, 3 * row)
            for row, pin in enumerate((d, g, b))
            for control in (g, d, b)
        ]
        builder.tabulated.append((len(builder.values) + T.table, instance))
        values = {"scale": scale, "polarity": polarity, "threshold": 1}
        builder.add(TABLE, terms, builder.place(instance, T, values))
        return
    builder.check_settings(instance, ("w", "l", "m", "ad", "as", "pd", "ps", "nrd", "nrs"))
    p = card(instance, _DEFAULTS | _OUTSIDE, builder.options)
    p |= {"scale": scale, "polarity": polarity, "oxide": p["tox"] and _PERMITTIVITY / p["tox"]}
    p |= {"w": given.get("w", 1e-4), "l": given.get("l", 1e-4)}
    if p["tox"] and "kp" not in model.params:
        p["kp"] = p["uo"] * 1e-4 * p["oxide"]
    if p["tox"] and "nsub" in model.params:
        require_positive(instance, {"nsub": p["nsub"] - _INTRINSIC}, "nsub")
        _derive_from_doping(p, model.params)
    for end in "ds":
        p[f"cb{end}"] = model.params.get(f"cb{end}", p["cj"] * given.get(f"a{end}", 0))
        p[f"r{end}"] = model.params.get(f"r{end}", p["rsh"] * given.get(f"nr{end}", 1))
        p[f"side_{end}"] = p["cjsw"] * given.get(f"p{end}", 0)
    require_positive(instance, p | {"length": p["l"] - 2 * p["ld"]}, "is phi pb w length scale")
    p["gmin"] /= scale
    if max(p["mj"], p["mjsw"], p["fc"]) > 0.999:
        builder.lacking |= dict.fromkeys(("ac", "noise", "tran"), f"the steep junction of {instance.name}")
    if p["kf"]:  # ngspice's versions disagree on this.
        builder.lacking["noise"] = f"the flicker noise of {instance.name}"
    d, s = builder.behind(instance, 0, p["rd"], scale), builder.behind(instance, 2, p["rs"], scale)
    g, b = builder.node(instance.nodes[1]), builder.node(instance.nodes[3])
    terms = [
        *((d, s, control, s, CONDUCTS, 0) for control in (g, d, b)),
        (b, s, b, s, CONDUCTS | STORES, SOURCE - BS),
        (b, d, b, d, CONDUCTS | STORES, 0),
        *((g, pin, g, pin, STORES | INCREMENTAL, 0) for pin in (s, d, b)),
    ]
    builder.add(LAW, terms, builder.place(instance, P, p), polarity < 0)


KINDS = tuple(
    Kind(
        "M",
        model,
        ("d", "g", "s", "b"),
        _expand,
        model,
        (LAW, TABLE),
        settings=None,
        conducts=(0, 2, 3),
        token=model.upper(),
        sizes=("w", "l", "m"),
        polarity=polarity,
        turn_on=0.75,
        lot={"vto": 0.1, "kp": 0.1},
    )
    for model, polarity in (("nmos", 1), ("pmos", -1))
)
