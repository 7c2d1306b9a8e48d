"""Model cards for the embedded solver: which parameters it implements, and their change with temperature.

The equations and defaults are those of SPICE 3, as ngspice has them.
"""

import math
from typing import Any

import numpy as np

from deap_common.kernels import helper, inner

from ..devices.terms import Unsupported
from ..netlist.parts import Model

DIODE, BIPOLAR, MOSFET = 5, 6, 7
CARD_SIZE = 24
ZERO_CELSIUS = 273.15

# The fields of a model at one temperature. A slope is 1 / (emission coefficient × thermal voltage).
THERMAL, CRITICAL, SATURATION, SLOPE = range(4)
BREAKDOWN, BREAKDOWN_SLOPE = 4, 5
REVERSE_SLOPE, BE_LEAK, BE_SLOPE, BC_LEAK, BC_SLOPE, PER_BF, PER_BR = range(4, 11)
GAIN, BUILT_IN, PHI = 4, 5, 6
WARM_SIZE = 11

# The fields of a card that the solver reads directly.
KIND, POLARITY = 0, 1
PER_VAF, PER_VAR, PER_IKF, PER_IKR, PER_IRB, RB, RBM, RE, RC = range(4, 13)
GAMMA, LAMBDA, LD = 4, 5, 6

_VOLTS_PER_KELVIN = 1.38064852e-23 / 1.6021766208e-19
_REFERENCE = 300.15

_DEFAULTS: dict[int, dict[str, float]] = {
    DIODE: {"is": 1e-14, "n": 1, "rs": 0, "eg": 1.11, "xti": 3, "bv": math.inf, "ibv": 1e-3, "nbv": math.nan},
    BIPOLAR: {"is": 1e-16, "bf": 100, "br": 1, "nf": 1, "nr": 1, "ne": 1.5, "nc": 2, "eg": 1.11, "xti": 3}
    | dict.fromkeys(["vaf", "var", "ikf", "ikr", "irb", "rb", "re", "rc", "ise", "isc", "xtb"], 0)
    | {"rbm": math.nan},
    MOSFET: {"is": 1e-14, "kp": math.nan, "phi": 0.6, "uo": 600}
    | dict.fromkeys(["vto", "gamma", "lambda", "ld", "rd", "rs", "tox"], 0),
}
_SYNONYMS = {
    DIODE: {"js": "is", "tref": "tnom"},
    BIPOLAR: {"va": "vaf", "vb": "var", "ik": "ikf", "tref": "tnom"},
    MOSFET: {"vt0": "vto", "u0": "uo"},
}
_WITHOUT_DC_EFFECT = {
    DIODE: "tt cjo cj0 cj vj pb m mj fc kf af",
    BIPOLAR: "cje vje pe mje me tf xtf vtf itf ptf cjc vjc pc mjc mc xcjc tr cjs ccs vjs ps mjs ms fc kf af",
    MOSFET: "cbd cbs pb cgso cgdo cgbo cj mj cjsw mjsw fc kf af",
}
_KINDS = {"d": DIODE, "npn": BIPOLAR, "pnp": BIPOLAR, "nmos": MOSFET, "pmos": MOSFET}


def card(model: Model) -> tuple[list[float], dict[str, float]]:
    """A model's row for the kernels, and all its parameters by name."""
    kind = _KINDS.get(model.kind)
    if kind is None or model.opaque:
        raise Unsupported(f"model {model.name} ({model.kind} {model.extra})".replace(" )", ")"))
    p = _DEFAULTS[kind] | {"tnom": 27, "level": 1}
    for name, value in model.params.items():
        name = _SYNONYMS[kind].get(name, name)
        if name in p:
            p[name] = value
        elif name not in _WITHOUT_DC_EFFECT[kind].split():
            raise Unsupported(f"parameter {name} of model {model.name}")
    if p["level"] != 1:
        raise Unsupported(f"level {p['level']:g} of model {model.name}")
    for name in p.keys() & {"is", "n", "nbv", "bf", "br", "nf", "nr", "ne", "nc", "phi", "bv", "ibv"}:
        if p[name] <= (1e-28 if name == "is" else 0):
            raise Unsupported(f"{name}={p[name]:g} of model {model.name}")

    def given(name: str, otherwise: float) -> float:
        return otherwise if math.isnan(p[name]) else p[name]

    row = [kind, -1 if model.kind[0] == "p" else 1, p["tnom"] + ZERO_CELSIUS, p["is"]]
    if kind == DIODE:
        row += [p["n"], p["eg"], p["xti"], p["bv"], p["ibv"], given("nbv", p["n"])]
    elif kind == BIPOLAR:
        if max(p["ise"], p["isc"]) > 1e-4:  # ngspice then reads them as multiples of IS
            raise Unsupported(f"the large leakage current of model {model.name}")
        if p["rbm"] > p["rb"]:
            raise Unsupported(f"rbm above rb in model {model.name}")
        row += [1 / p[name] if p[name] else 0 for name in ("vaf", "var", "ikf", "ikr", "irb")]
        row += [p["rb"], given("rbm", p["rb"]), p["re"], p["rc"]]
        row += [p[name] for name in ("nf", "nr", "ise", "ne", "isc", "nc", "bf", "br", "eg", "xti", "xtb")]
    else:
        from_oxide = p["uo"] * 1e-4 * 3.9 * 8.854214871e-12 / p["tox"] if p["tox"] else 2e-5
        row += [p["gamma"], p["lambda"], p["ld"], given("kp", from_oxide), p["vto"], p["phi"]]
    return row + [0] * (CARD_SIZE - len(row)), p


@inner
def _warm_diode(card: Any, kelvin: float, vt: float, out: Any) -> None:
    n, eg, xti, bv, ibv, nbv = card[4], card[5], card[6], card[7], card[8], card[9]
    ratio = kelvin / card[2]
    saturation = card[3] * math.exp(((ratio - 1) * eg / vt + xti * math.log(ratio)) / n)
    knee = bv
    if ibv >= saturation * bv / vt:  # Move the knee so that the current at BV is IBV.
        knee = bv - nbv * vt * math.log(1 + ibv / saturation)
        for _ in range(4):
            knee = bv - nbv * vt * math.log(ibv / saturation + 1 - knee / vt)
    out[THERMAL], out[SATURATION], out[SLOPE] = n * vt, saturation, 1 / (n * vt)
    out[BREAKDOWN], out[BREAKDOWN_SLOPE] = min(knee, 1e30), 1 / (nbv * vt)


@inner
def _warm_bipolar(card: Any, kelvin: float, vt: float, out: Any) -> None:
    nf, nr, ise, ne, isc, nc = card[13], card[14], card[15], card[16], card[17], card[18]
    bf, br, eg, xti, xtb = card[19], card[20], card[21], card[22], card[23]
    ratio = kelvin / card[2]
    growth = (ratio - 1) * eg / vt + xti * math.log(ratio)
    beta_growth = ratio**xtb
    out[SATURATION], out[SLOPE], out[REVERSE_SLOPE] = card[3] * math.exp(growth), 1 / (nf * vt), 1 / (nr * vt)
    out[BE_LEAK], out[BE_SLOPE] = ise * math.exp(growth / ne) / beta_growth, 1 / (ne * vt)
    out[BC_LEAK], out[BC_SLOPE] = isc * math.exp(growth / nc) / beta_growth, 1 / (nc * vt)
    out[PER_BF], out[PER_BR] = 1 / (bf * beta_growth), 1 / (br * beta_growth)


@inner
def _silicon(kelvin: float) -> tuple[float, float]:
    """The band gap, and the shift of a junction's potential from that at the reference temperature."""
    gap = 1.16 - 7.02e-4 * kelvin**2 / (kelvin + 1108)
    ratio = kelvin / _REFERENCE
    return gap, gap - 1.1150877 * ratio - 3 * _VOLTS_PER_KELVIN * kelvin * math.log(ratio)


@inner
def _warm_mosfet(card: Any, kelvin: float, vt: float, out: Any) -> None:
    polarity, nominal, gamma, kp, vto, phi = card[POLARITY], card[2], card[GAMMA], card[7], card[8], card[9]
    (nominal_gap, nominal_shift), (gap, shift) = _silicon(nominal), _silicon(kelvin)
    out[PHI] = (phi - nominal_shift) * kelvin / nominal + shift
    out[BUILT_IN] = polarity * (vto + (nominal_gap - gap) / 2) - gamma * math.sqrt(phi) + (out[PHI] - phi) / 2
    out[GAIN] = kp / (kelvin / nominal) ** 1.5
    out[SATURATION] = card[3] * math.exp(nominal_gap / (_VOLTS_PER_KELVIN * nominal) - gap / vt)
    out[SLOPE] = 1 / vt


@helper
def warm(cards: Any, temps: Any) -> Any:
    """The models at each temperature in °C: an array [temperature, model × field]."""
    table = np.zeros((len(temps), len(cards) * WARM_SIZE))
    for index in range(len(temps)):
        kelvin = temps[index] + ZERO_CELSIUS
        vt = _VOLTS_PER_KELVIN * kelvin
        for model in range(len(cards)):
            card, out = cards[model], table[index, model * WARM_SIZE :]
            out[THERMAL] = vt
            if card[KIND] == DIODE:
                _warm_diode(card, kelvin, vt, out)
            elif card[KIND] == BIPOLAR:
                _warm_bipolar(card, kelvin, vt, out)
            else:
                _warm_mosfet(card, kelvin, vt, out)
            out[CRITICAL] = out[THERMAL] * math.log(out[THERMAL] / (math.sqrt(2) * out[SATURATION]))
    return table
