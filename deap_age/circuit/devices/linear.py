"""Resistors, capacitors, inductors, their coupling, and the four linear controlled sources."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from deap_age._simd import where
from deap_common.kernels import inner

from ..netlist.flat import Instance
from .lanes import Real, Row
from .terms import (
    BOLTZMANN,
    CAPACITOR,
    COIL,
    CONDUCTS,
    GAIN,
    RESISTOR,
    STORES,
    TIE,
    ZERO_CELSIUS,
    Builder,
    Kind,
    Law,
    Outputs,
    Setting,
    Unsupported,
    fields,
    in_order,
)

_WINDING = 1e-9
"""Ohms in every inductor. Its row then has a pivot at every frequency, as has a lossless resonance."""
_TIGHTEST = 1 - 1e-8
"""The greatest coupling. A little leakage keeps the second winding's pivot above the rounding error."""

P = fields(["tc1", "tc2", "tnom", "stores", "noisy", "preset", "ic", "factor", "noise"])
_VALUE = fields([])


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    warming = kelvin - ZERO_CELSIUS - p[P.tnom]
    p[P.factor] = 1.0 + warming * (p[P.tc1] + warming * p[P.tc2])
    p[P.noise] = 4 * BOLTZMANN * kelvin * p[P.noisy]


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    conductance, capacitance = (1.0 - p[P.stores]) / p[P.factor], p[P.stores] * p[P.factor]
    held = where((setting.time < 0.0) & (p[P.preset] > 0.0), p[P.ic], v[0])
    out.current[0], out.conductance[0] = conductance * v[0], conductance
    out.charge[0], out.capacitance[0] = capacitance * held, capacitance
    out.white[0] = p[P.noise] * conductance


PASSIVE = Law("passive", _respond, _adjust)
"""A resistance or a capacitance with temperature coefficients or an initial condition."""


def _settings(instance: Instance) -> dict[str, float]:
    """An instance's parameters, over those of its model."""
    model = instance.model.params if instance.model else {}
    if strange := model.keys() - {"tc1", "tc2", "tnom"}:
        raise Unsupported(f"parameter {min(strange)} of the model of {instance.name}")
    if "value" not in instance.params or instance.params.get("m", 1) <= 0:
        raise Unsupported(f"the size of {instance.name}")
    return {**model, **instance.params}


def _add_passive(
    builder: Builder, law: Law, term: Sequence[int], value: float, given: Mapping[str, float]
) -> Any:
    """Add one term, and return the fields of its values."""
    if not (given.get("tc1") or given.get("tc2") or "ic" in given):
        builder.linear(law, term[:2], term[2:], value)
        return _VALUE
    stores = law is CAPACITOR
    known = {"scale": value, "stores": stores, "noisy": law is RESISTOR, "preset": "ic" in given}
    values = in_order(P, {"tnom": builder.options.get("tnom", 27), **given, **known})
    builder.add(PASSIVE, [(*term, STORES if stores else CONDUCTS, 0)], values)
    return P


def _passive(instance: Instance, builder: Builder, law: Law, ends: Sequence[int], value: float) -> None:
    given, start = _settings(instance) if instance.model else instance.params, len(builder.values)
    builder.places[instance.name] = start, _add_passive(builder, law, (*ends, *ends), value, given)


def _value(instance: Instance) -> float:
    value = instance.params.get("value")
    if value is None or (not value and instance.kind == "R"):
        raise Unsupported(f"the value of {instance.name}")
    return value


def add_plain_resistor(instance: Instance, builder: Builder) -> bool:
    """The short way, for most parts of most circuits. Says whether the resistor was such a one."""
    given, nodes, (one, other) = instance.params, builder.nodes, instance.nodes
    if len(given) > 1 or instance.model or not (ohms := given.get("value", 0)) > 0:
        return False
    a, b = nodes.setdefault(one, len(nodes)), nodes.setdefault(other, len(nodes))
    builder.places[instance.name] = len(builder.values), _VALUE
    builder.wiring += a, b, a, b, builder.laws["resistor"], CONDUCTS, 0, 1
    builder.values.append(1 / ohms)
    return True


def _resistor(instance: Instance, builder: Builder) -> None:
    given = instance.params
    if _value(instance) < 0:
        builder.lacking["noise"] = f"the noise of {instance.name}"
    law = RESISTOR if given.get("noisy", 1) else GAIN
    _passive(instance, builder, law, builder.pins(instance), given.get("m", 1) / _value(instance))


def _capacitor(instance: Instance, builder: Builder) -> None:
    _passive(
        instance, builder, CAPACITOR, builder.pins(instance), instance.params.get("m", 1) * _value(instance)
    )


def add_branch(instance: Instance, builder: Builder, role: int = TIE) -> tuple[int, int]:
    """Make the current through an instance an unknown, whose row starts as the voltage across it."""
    ends, row = builder.pins(instance)[:2], (builder.branch(instance.name), 0)
    builder.linear(GAIN, ends, row, 1.0)
    builder.linear(GAIN, row, ends, 1.0, role)
    return row


def _inductor(instance: Instance, builder: Builder) -> None:
    row = add_branch(instance, builder, COIL)
    builder.linear(GAIN, row, row, -_WINDING)
    _passive(instance, builder, CAPACITOR, row, -_value(instance) / instance.params.get("m", 1))


def _coupling(instance: Instance, builder: Builder) -> None:
    coils = [builder.instances[name] for name in instance.controls]
    if any(coil.model or coil.params.keys() - {"value", "ic"} for coil in coils):
        raise Unsupported(f"{instance.name}, which couples inductors with a multiplier or drift")
    coupling = _value(instance)
    if abs(coupling) > 1:
        raise Unsupported(f"{instance.name}, whose coupling is above 1")
    mutual = max(min(coupling, _TIGHTEST), -_TIGHTEST) * math.sqrt(abs(math.prod(map(_value, coils))))
    for one, other in (coils, coils[::-1]):
        term = builder.branch(one.name), 0, builder.branch(other.name), 0
        _add_passive(builder, CAPACITOR, term, -mutual, other.params)


def _controlled(instance: Instance, builder: Builder) -> None:
    pins, gain = builder.pins(instance), _value(instance)
    control = pins[2:] or (builder.branch(instance.controls[0]), 0)
    if instance.kind in "EH":
        builder.linear(GAIN, add_branch(instance, builder), control, -gain)
    else:
        builder.linear(GAIN, pins[:2], control, gain * instance.params.get("m", 1))


_ENDS, _SETTINGS = ("p", "n"), ("value", "m", "tc1", "tc2", "ic")
KINDS = (
    Kind(
        "R", "resistor", _ENDS, _resistor, laws=(PASSIVE,), settings=(*_SETTINGS, "noisy"), sizes=("value",)
    ),
    Kind(
        "C", "capacitor", _ENDS, _capacitor, settings=_SETTINGS, conducts=(), token="CAPA", sizes=("value",)
    ),
    Kind("L", "inductor", _ENDS, _inductor, settings=_SETTINGS, token="INDU", sizes=("value",)),
    Kind("K", "block", (), _coupling, conducts=()),
    Kind("E", "block", (*_ENDS, "cp", "cn"), _controlled),
    Kind("G", "block", (*_ENDS, "cp", "cn"), _controlled, conducts=()),
    Kind("F", "block", _ENDS, _controlled, conducts=()),
    Kind("H", "block", _ENDS, _controlled),
)
