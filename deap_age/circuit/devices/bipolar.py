"""The Gummel-Poon bipolar transistor."""

from deap_age._simd import absolute, lane_bits, maximum, sqrt, where
from deap_common.kernels import inlined, inner

from ..netlist.flat import Instance
from . import diode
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
    BOLTZMANN,
    CONDUCTS,
    DYNAMIC,
    ELECTRON,
    GAIN,
    LEAK,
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
    in_order,
    require_positive,
)

_STATIC = {"is": 1e-16, "bf": 100, "br": 1, "nf": 1, "nr": 1, "ne": 1.5, "nc": 2, "eg": 1.11, "xti": 3}
_STATIC |= {"nkf": 0.5}
_STATIC |= dict.fromkeys(["vaf", "var", "ikf", "ikr", "irb", "rb", "rbm", "ise", "isc", "xtb"], 0)
_DYNAMIC = {"vje": 0.75, "vjc": 0.75, "mje": 0.33, "mjc": 0.33, "xcjc": 1, "fc": 0.5, "af": 1}
_DYNAMIC |= dict.fromkeys(["cje", "cjc", "tf", "xtf", "vtf", "itf", "tr", "kf"], 0)
_OUTSIDE = {"re": 0, "rc": 0, "ptf": 0, "cjs": 0, "vjs": 0.75, "mjs": 0}
_ADJUSTED = (
    "thermal critical saturation slope_f slope_r leak_e slope_e leak_c slope_c per_bf per_br "
    "per_vaf per_var per_ikf per_ikr per_irb per_vtf vje_t cje_t vjc_t cjc_t"
)
P = fields([*_STATIC, *_DYNAMIC, "tnom", "gmin", "area", *_ADJUSTED.split()])

# The terms, by the pins that they join and, where it is another, their control.
BE, BC, CE_BY_BE, CE_BY_BC, BASE, OUTER_BC, BE_BY_BC = range(7)


@inlined
def _inverse(value: Real) -> Real:
    """SPICE writes 0 for an infinite voltage or current."""
    return where(value > 0.0, 1.0 / value, 0.0)


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    nominal, vt = p[P.tnom] + ZERO_CELSIUS, VOLTS_PER_KELVIN * kelvin
    ratio, per_vt = kelvin / nominal, 1.0 / vt
    warming = log(ratio)
    growth, beta_fall = (ratio - 1.0) * p[P.eg] * per_vt + p[P.xti] * warming, exp(-p[P.xtb] * warming)
    p[P.thermal], p[P.saturation] = vt, p[P.is_] * exp(growth)
    p[P.critical] = critical_voltage(vt, p[P.saturation])
    p[P.slope_f], p[P.slope_r] = per_vt / p[P.nf], per_vt / p[P.nr]
    p[P.slope_e], p[P.slope_c] = per_vt / p[P.ne], per_vt / p[P.nc]
    p[P.leak_e] = p[P.ise] * exp(growth * vt * p[P.slope_e]) * beta_fall
    p[P.leak_c] = p[P.isc] * exp(growth * vt * p[P.slope_c]) * beta_fall
    p[P.per_bf], p[P.per_br] = beta_fall / p[P.bf], beta_fall / p[P.br]
    p[P.per_vaf], p[P.per_var] = _inverse(p[P.vaf]), _inverse(p[P.var])
    p[P.per_ikf], p[P.per_ikr] = _inverse(p[P.ikf]), _inverse(p[P.ikr])
    p[P.per_irb], p[P.per_vtf] = _inverse(p[P.irb]), _inverse(1.44 * p[P.vtf])
    p[P.vje_t], emitter = adjusted_junction(p[P.vje], p[P.mje], nominal, kelvin)
    p[P.vjc_t], collector = adjusted_junction(p[P.vjc], p[P.mjc], nominal, kelvin)
    p[P.cje_t], p[P.cjc_t] = p[P.cje] * emitter, p[P.cjc] * collector


@inlined
def _base_conductance(p: Row, ib: Real, per_qb: Real) -> Real:
    if not lane_bits(p[P.irb] > 0.0):
        return 1.0 / maximum(p[P.rbm] + (p[P.rb] - p[P.rbm]) * per_qb, 1e-9)
    # SPICE's 3 (tan z − z) / (z tan² z), with tan z = z odd(z²) / even(z²) from Lambert's continued fraction.
    root = sqrt(1.0 + 14.59025 * p[P.per_irb] * maximum(ib, 0.0))
    z2 = (14.59025 / 2.4317**2) * (root - 1.0) / (root + 1.0)
    odd = 135135.0 + z2 * (-17325.0 + z2 * (378.0 - z2))
    even = 135135.0 + z2 * (-62370.0 + z2 * (3150.0 - 28.0 * z2))
    crowding = 3.0 * even * (45045.0 + z2 * (-2772.0 + 27.0 * z2))
    return odd * odd / maximum(p[P.rbm] * odd * odd + (p[P.rb] - p[P.rbm]) * crowding, 1e-9)


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    vbe, vbc, gmin = v[BE], v[BC], p[P.gmin]
    forward, g_forward = junction(vbe, p[P.saturation], p[P.slope_f])
    reverse, g_reverse = junction(vbc, p[P.saturation] * p[P.area], p[P.slope_r])
    be_leak, g_be_leak = junction(vbe, p[P.leak_e], p[P.slope_e])
    bc_leak, g_bc_leak = junction(vbc, p[P.leak_c], p[P.slope_c])
    ibe, ibc = forward * p[P.per_bf] + be_leak + gmin * vbe, reverse * p[P.per_br] + bc_leak + gmin * vbc
    out.current[BE], out.conductance[BE] = ibe, g_forward * p[P.per_bf] + g_be_leak + gmin
    out.current[BC], out.conductance[BC] = ibc, g_reverse * p[P.per_br] + g_bc_leak + gmin

    # The base charge qb = (1 + root) / (2 early) holds the Early effect and high injection.
    early = 1.0 - p[P.per_vaf] * vbc - p[P.per_var] * vbe
    level = maximum(1.0 + 4.0 * (p[P.per_ikf] * forward + p[P.per_ikr] * reverse), 1e-12)
    root = power(level, p[P.nkf]) if lane_bits(absolute(p[P.nkf] - 0.5) > 0.0) else sqrt(level)
    shared = 1.0 / (level * (1.0 + root))
    injection, rolloff = 2.0 * level * shared, 4.0 * p[P.nkf] * early * root * shared
    per_qb, difference = early * injection, forward - reverse
    fall_by_be = injection * (p[P.per_var] + rolloff * p[P.per_ikf] * g_forward)
    fall_by_bc = injection * (p[P.per_vaf] + rolloff * p[P.per_ikr] * g_reverse)
    out.current[CE_BY_BE] = difference * per_qb
    out.conductance[CE_BY_BE] = g_forward * per_qb - difference * fall_by_be
    out.conductance[CE_BY_BC] = -g_reverse * per_qb - difference * fall_by_bc
    gx = _base_conductance(p, ibe + ibc, per_qb)
    out.current[BASE], out.conductance[BASE] = gx * v[BASE], gx

    if setting.detail >= DYNAMIC:
        # In forward bias, the transit time grows with the current and with the collector's voltage.
        on = vbe > 0.0
        share = where(p[P.itf] > 0.0, forward / (forward + p[P.itf]), 1.0)
        slowing = p[P.xtf] * exp(vbc * p[P.per_vtf]) * share * share
        stored = forward * (1.0 + slowing)
        by_be = g_forward * (1.0 + slowing * (3.0 - 2.0 * share)) * per_qb - stored * fall_by_be
        by_bc = forward * slowing * p[P.per_vtf] * per_qb - stored * fall_by_bc
        q, c = depletion(vbe, p[P.vje_t], p[P.mje], p[P.fc])
        out.charge[BE] = p[P.tf] * where(on, stored * per_qb, forward) + p[P.cje_t] * q
        out.capacitance[BE] = p[P.tf] * where(on, by_be, g_forward) + p[P.cje_t] * c
        out.capacitance[BE_BY_BC] = p[P.tf] * where(on, by_bc, 0.0)
        within = p[P.cjc_t] * p[P.xcjc]
        q, c = depletion(vbc, p[P.vjc_t], p[P.mjc], p[P.fc])
        out.charge[BC], out.capacitance[BC] = p[P.tr] * reverse + within * q, p[P.tr] * g_reverse + within * c
        q, c = depletion(v[OUTER_BC], p[P.vjc_t], p[P.mjc], p[P.fc])
        out.charge[OUTER_BC], out.capacitance[OUTER_BC] = (p[P.cjc_t] - within) * q, (p[P.cjc_t] - within) * c
    if setting.detail >= NOISY:
        ib = absolute(ibe + ibc)
        out.white[BE], out.flicker[BE] = 2 * ELECTRON * ib, p[P.kf] * power(ib, p[P.af])
        out.white[CE_BY_BE] = 2 * ELECTRON * absolute(difference * per_qb - ibc)
        out.white[BASE] = 4 * BOLTZMANN / VOLTS_PER_KELVIN * p[P.thermal] * gx


@inner
def _limit(p: Row, v: Row, old: Row) -> None:
    v[BE] = limit_junction(v[BE], old[BE], p[P.thermal], p[P.critical])
    v[BC] = limit_junction(v[BC], old[BC], p[P.thermal], p[P.critical])


@inner
def _start(p: Row, v: Row) -> None:
    v[BE] = p[P.critical]


LAW = Law("bipolar", _respond, _adjust, _limit, _start)
_DEFAULTS = _STATIC | _DYNAMIC | _OUTSIDE


def _expand(instance: Instance, builder: Builder) -> None:
    assert instance.model is not None
    p, pnp = card(instance, _DEFAULTS, builder.options), instance.model.kind == "pnp"
    # ngspice counts an area twice in the collector junction's saturation current, and not at all in gmin.
    p["area"] = area = instance.params.get("value", 1)
    p["rbm"], p["scale"] = instance.model.params.get("rbm", p["rb"]), area * instance.params.get("m", 1)
    require_positive(instance, p, "is bf br nf nr ne nc nkf vje vjc area scale")
    p["gmin"], p["kf"], p["nkf"] = p["gmin"] / area, p["kf"] * area ** (p["af"] - 1), min(p["nkf"], 1)
    if max(p["ise"], p["isc"]) > 1e-4 or len(instance.nodes) > 4:  # ngspice reads those as multiples of IS.
        raise Unsupported(f"the leakage or fifth pin of {instance.name}")
    if p["ptf"] * p["tf"] or max(p["mje"], p["mjc"], p["mjs"], p["fc"]) > 0.999:
        reason = f"the excess phase or steep junction of {instance.name}"
        builder.lacking |= dict.fromkeys(("ac", "noise", "tran"), reason)
    scale, base = p["scale"], builder.node(instance.nodes[1])
    c, e = builder.behind(instance, 0, p["rc"], scale), builder.behind(instance, 2, p["re"], scale)
    b = builder.node(f"{instance.name}#1") if p["rb"] else base
    terms = (
        (b, e, b, e, CONDUCTS | STORES, 0),
        (b, c, b, c, CONDUCTS | STORES, 0),
        (c, e, b, e, CONDUCTS, CE_BY_BE - BE),
        (c, e, b, c, CONDUCTS, CE_BY_BC - BC),
        (base, b, base, b, CONDUCTS, 0),
        (base, c, base, c, STORES, 0),
        (b, e, b, c, STORES, BE_BY_BC - BC),
    )
    builder.add(LAW, terms, builder.place(instance, P, p), pnp)
    # ngspice takes an NPN as vertical and a PNP as lateral, and evolution exploits even the leak.
    well = builder.node(instance.nodes[3]) if len(instance.nodes) > 3 else 0, b if pnp else c
    if p["cjs"]:
        given = diode.DEFAULTS | {name: p[name] for name in ("scale", "tnom", "gmin")}
        given |= {"is": 0, "nbv": 1, "fc": 0, "cjo": p["cjs"], "vj": p["vjs"], "m": p["mjs"]}
        diode.add_junction(builder, *well, in_order(diode.P, given), LEAK)
    else:
        builder.linear(GAIN, well, well, p["gmin"] * scale, LEAK)


KINDS = tuple(
    Kind(
        "Q",
        model,
        ("c", "b", "e"),
        _expand,
        model,
        (LAW,),
        conducts=(0, 1, 2),
        token=token,
        sizes=("area", "m"),
        polarity=polarity,
        turn_on=0.65,
        lot={"is": 0.3, "bf": 0.3, "vaf": 0.3, "br": 0.7, "ise": 1.1, "isc": 1.1},
        own={"is": 0.05, "bf": 0.1},
        ratings={"veb": 5.0},
    )
    for model, token, polarity in (("npn", "NBJT", 1), ("pnp", "PBJT", -1))
)
