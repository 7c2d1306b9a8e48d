"""Resistors, capacitors, inductors, their coupling, and the four linear controlled sources."""

import math
from collections.abc import Sequence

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
)

_WINDING = 1e-9
"""Ohms in every inductor. Its row then has a pivot at every frequency, as has a lossless resonance."""

P = fields(["tc1", "tc2", "tnom", "stores", "factor", "noise"])
_VALUE = fields([])


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    warming = kelvin - ZERO_CELSIUS - p[P.tnom]
    p[P.factor], p[P.noise] = 1.0 + warming * (p[P.tc1] + warming * p[P.tc2]), 4 * BOLTZMANN * kelvin


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    conductance, capacitance = (1.0 - p[P.stores]) / p[P.factor], p[P.stores] * p[P.factor]
    out.current[0], out.conductance[0] = conductance * v[0], conductance
    out.charge[0], out.capacitance[0] = capacitance * v[0], capacitance
    out.white[0] = p[P.noise] * conductance


DRIFTING = Law("drifting", _respond, _adjust)
"""A resistance or a capacitance with temperature coefficients."""


def _settings(instance: Instance) -> dict[str, float]:
    """An instance's parameters, over those of its model."""
    model = instance.model.params if instance.model else {}
    if strange := model.keys() - {"tc1", "tc2", "tnom"}:
        raise Unsupported(f"parameter {min(strange)} of the model of {instance.name}")
    if "value" not in instance.params or instance.params.get("m", 1) <= 0:
        raise Unsupported(f"the size of {instance.name}")
    return {**model, **instance.params}


def _passive(instance: Instance, builder: Builder, law: Law, ends: Sequence[int], value: float) -> None:
    given = _settings(instance) if instance.model else instance.params
    if given.get("ic"):
        builder.lacking["uic"] = f"the initial condition of {instance.name}"
    if given.get("tc1") or given.get("tc2"):
        given = {"tnom": builder.options.get("tnom", 27), **given, "scale": value, "stores": law is CAPACITOR}
        builder.add(DRIFTING, [(*ends, *ends, CONDUCTS | STORES, 0)], builder.place(instance, P, given))
    else:
        builder.places[instance.name] = len(builder.values), _VALUE
        builder.linear(law, ends, ends, value)


def _value(instance: Instance) -> float:
    value = instance.params.get("value")
    if value is None or (not value and instance.kind == "R"):
        raise Unsupported(f"the value of {instance.name}")
    return value


def _resistor(instance: Instance, builder: Builder) -> None:
    law = RESISTOR if instance.params.get("noisy", 1) and _value(instance) > 0 else GAIN
    if law is GAIN and (instance.params.get("tc1") or _value(instance) < 0):
        builder.lacking["noise"] = f"the noise of {instance.name}"
    _passive(instance, builder, law, builder.pins(instance), instance.params.get("m", 1) / _value(instance))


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
    one, other = ((builder.branch(coil.name), 0) for coil in coils)
    mutual = _value(instance) * math.sqrt(abs(math.prod(map(_value, coils))))
    builder.linear(CAPACITOR, one, other, -mutual)
    builder.linear(CAPACITOR, other, one, -mutual)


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
        "R", "resistor", _ENDS, _resistor, laws=(DRIFTING,), settings=(*_SETTINGS, "noisy"), sizes=("value",)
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
