"""Switches that a voltage or a current controls.

Whether one is closed is an unknown of its own, 1 or 0. Inside its hysteresis that unknown's equation keeps
what it was, so a switch remembers its state along a sweep or a transient as a latch would.
"""

from deap_age._simd import where
from deap_common.kernels import inner

from ..netlist.flat import Instance
from .lanes import Real, Row, broadcast
from .terms import BOLTZMANN, CONDUCTS, Builder, Kind, Law, Outputs, Setting, card, fields, require_positive

P = fields(["threshold", "hysteresis", "ron", "roff", "noise"])
CONTACT, STATE, CONTROL = range(3)


@inner
def _adjust(p: Row, kelvin: Real) -> None:
    p[P.noise] = 4 * BOLTZMANN * kelvin


@inner
def _respond(p: Row, v: Row, out: Outputs, setting: Setting) -> None:
    closed = v[CONTROL] > p[P.threshold] + where(v[STATE] > 0.5, -p[P.hysteresis], p[P.hysteresis])
    conductance = 1.0 / where(closed, p[P.ron], p[P.roff])
    out.current[CONTACT], out.conductance[CONTACT] = conductance * v[CONTACT], conductance
    out.current[STATE], out.conductance[STATE] = v[STATE] - where(closed, 1.0, 0.0), broadcast(1.0)
    out.white[CONTACT] = p[P.noise] * conductance


LAW = Law("switch", _respond, _adjust)


def _expand(instance: Instance, builder: Builder) -> None:
    unit = "v" if instance.kind == "S" else "i"
    defaults = {f"{unit}t": 0, f"{unit}h": 0, "ron": 1, "roff": 1 / builder.options.get("gmin", 1e-12)}
    p = card(instance, defaults, builder.options)
    p |= {"scale": instance.params.get("m", 1), "threshold": p[f"{unit}t"], "hysteresis": p[f"{unit}h"]}
    require_positive(instance, p | {f"{unit}h": p["hysteresis"] or 1}, f"ron roff {unit}h")
    a, b, *control = builder.pins(instance)
    state = builder.node(f"{instance.name}#state")
    terms = (
        (a, b, a, b, CONDUCTS, 0),
        (state, 0, state, 0, CONDUCTS, 0),
        (0, 0, *(control or (builder.branch(instance.controls[0]), 0)), CONDUCTS, 0),
    )
    builder.add(LAW, terms, builder.place(instance, P, p))


KINDS = (
    Kind("S", "block", ("p", "n", "cp", "cn"), _expand, "sw", (LAW,)),
    Kind("W", "block", ("p", "n"), _expand, "csw", (LAW,)),
)
