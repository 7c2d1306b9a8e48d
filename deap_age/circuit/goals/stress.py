"""The checks `reversed` and `ratings`, which look at the voltages and currents on each part's pins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..devices.components import Component
from ..devices.terms import DYNAMIC, A, B, D
from ..netlist.numbers import write_number
from ..netlist.parts import Element
from ..simulation import dc, embedded
from ..simulation.fixture import Indices, Mounted
from ..simulation.system import CHARGE, CURRENT, Floats
from .inspection import Finding, Inspection

_FORWARD, _EXCHANGED = 0.38, 0.04
"""A transistor is reversed with these volts across its collector junction, and from emitter to collector."""
_MOST_TIMES = 1000
"""The times of a transient at which currents are found."""
_PHRASES = {
    "voltage": ("V", "across it"),
    "veb": ("V", "in reverse on its emitter"),
    "current": ("A", "in it"),
    "power": ("W", "in it"),
}


class _Stress(NamedTuple):
    """The parts of one component."""

    component: Component
    parts: list[int]
    volts: Floats
    """[variant, state, part, pin]"""
    flowing: tuple[Floats, Floats] | None
    """Likewise, the volts and the amperes into each pin, at all the states or at some."""


def _watched(inspection: Inspection) -> list[tuple[Component, list[int]]]:
    """The parts that have ratings, as every bipolar transistor has, by component."""
    components, members = inspection.sheet.kit.components, dict[int, list[int]]()
    for part, kind in enumerate(inspection.design.kinds.tolist()):
        if components[kind].ratings:
            members.setdefault(kind, []).append(part)
    return [(components[kind], parts) for kind, parts in members.items()]


def _needs_currents(component: Component) -> bool:
    return "current" in component.ratings or "power" in component.ratings


def _judge(inspection: Inspection, stress: _Stress, first_variant: int = 0) -> Iterator[Finding]:
    sheet, steady = inspection.sheet, inspection.analysis.kind != "tran"
    component, loads = stress.component, {}

    def name(part: int) -> str:
        return sheet.kit.part_names(inspection.design)[stress.parts[part]]

    if component.kind and component.kind.letter == "Q":
        volts = component.kind.polarity * stress.volts
        collector, base, emitter = volts[..., 0], volts[..., 1], volts[..., 2]
        loads["veb"] = emitter - base
        exchanged = (base - collector > _FORWARD) & (emitter - collector > _EXCHANGED)
        if steady and sheet.rules.checks("reversed") and exchanged.any():
            variant, _, part = np.argwhere(exchanged)[0].tolist()
            cause = f"{name(part)} runs with collector and emitter exchanged"
            yield Finding("reversed", cause, first_variant + variant)
    if not sheet.rules.checks("ratings"):
        return
    if "voltage" in component.ratings:
        loads["voltage"] = np.ptp(stress.volts, axis=-1)
    if stress.flowing:
        volts, amperes = stress.flowing
        watts = np.einsum("...p,...p", volts, amperes)
        loads["power"] = watts if steady else watts.mean(axis=1, keepdims=True)
        if "current" in component.ratings:
            loads["current"] = np.abs(amperes).max(axis=-1)
    for key, load in loads.items():
        if key in component.ratings and load.max() > component.ratings[key]:
            variant, _, part = map(int, np.unravel_index(load.argmax(), load.shape))
            unit, where = _PHRASES[key]
            seen, rated = (write_number(each, 3) + unit for each in (load.max(), component.ratings[key]))
            cause = f"{name(part)} has {seen} {where}, and is rated for {rated}"
            yield Finding("ratings", cause, first_variant + variant)


def _pins(inspection: Inspection, component: Component, parts: list[int]) -> Indices:
    """The unknown [part, pin] at each pin."""
    mounted = inspection.mounted
    free = mounted.places[inspection.design.pins[parts]]
    if not component.tied:
        return free[:, : len(component.pins)]
    pins = np.empty((len(parts), len(component.pins)), np.int64)
    for at, pin in enumerate(component.pins):
        if pin in component.tied:
            pins[:, at] = mounted.equations.names.node(component.tied[pin])
        else:
            pins[:, at] = free[:, component.terminals.index(pin)]
    return pins


def _into_pins(mounted: Mounted, currents: Floats, parts: list[int], pins: Indices) -> Floats:
    """From the design's `currents` [variant, state, term], those into pins. Pins on one node share evenly."""
    starts = mounted.starts[:, 0]
    terms = np.arange(starts[0], starts[-1])
    own = (terms[:, None] >= starts[parts]) & (terms[:, None] < starts[1:][parts])
    leaving, entering = (mounted.equations.wiring[terms, side, None, None] == pins for side in (A, B))
    sharing = (pins[:, :, None] == pins[:, None]).sum(axis=2)
    shares = (1.0 * leaving - entering) * own[:, :, None] / sharing
    amperes = currents @ shares.reshape(len(terms), -1)
    return amperes.reshape(*currents.shape[:2], *pins.shape)


def _transient(
    inspection: Inspection, unknowns: Indices, with_currents: bool
) -> tuple[Floats, Floats, Floats]:
    """The design's unknowns [variant, time, unknown], those at some times, and its terms' currents then."""
    equations, times = inspection.mounted.equations, inspection.analysis.values
    course = embedded.integrate(equations, inspection.analysis, embedded.every(equations.size)[unknowns])
    states = np.where(course.converged[:, None, None], course.data, 0).transpose(0, 2, 1)
    if not with_currents:
        return states, states, states
    chosen = np.linspace(0, len(times) - 1, min(len(times), _MOST_TIMES)).round().astype(int)
    some, variants = states[:, chosen], np.arange(len(states)).repeat(len(chosen))
    guess = np.ascontiguousarray(some.reshape(len(variants), -1))
    held = embedded.sweep(
        inspection.mounted.alone(unknowns).chosen(variants), detail=DYNAMIC, guess=guess, aids=dc.NO_SOLUTION
    )
    outputs = held.outputs.reshape(*some.shape[:2], *held.outputs.shape[2:])
    charging = np.gradient(outputs[:, :, CHARGE], times[chosen], axis=1) if len(chosen) > 1 else 0.0
    return states, some, outputs[:, :, CURRENT] + charging


def embedded_findings(inspection: Inspection) -> Iterator[Finding]:
    if not (watched := _watched(inspection)):
        return
    mounted, all_pins = inspection.mounted, [_pins(inspection, *each) for each in watched]
    if inspection.analysis.kind == "tran":
        if not inspection.sheet.rules.checks("ratings"):
            return
        named: list[Any] = [mounted.equations.wiring[mounted.starts[0, 0] :, : D + 1], *all_pins]
        unknowns = np.unique(np.concatenate([[0], *(each.ravel() for each in named)]))
        with_currents = any(_needs_currents(each) for each, _ in watched)
        states, some, currents = _transient(inspection, unknowns, with_currents)
    else:
        sweep, unknowns = inspection.sweep, np.arange(mounted.equations.size)
        states = some = np.where(sweep.converged[:, None, None], sweep.states, 0)
        currents = np.where(
            sweep.converged[:, None, None], sweep.outputs[:, :, CURRENT, mounted.starts[0, 0] :], 0
        )
    for (component, parts), pins in zip(watched, all_pins, strict=True):
        places, flowing = unknowns.searchsorted(pins), None
        if _needs_currents(component):
            flowing = some[:, :, places], _into_pins(mounted, currents, parts, pins)
        yield from _judge(inspection, _Stress(component, parts, states[:, :, places], flowing))


def netlist_findings(inspection: Inspection) -> Iterator[Finding]:
    """An ammeter in each pin has the name of the node behind it."""
    watched, parts = _watched(inspection), inspection.sheet.kit.elements(inspection.design)
    meters: dict[int, list[str]] = {}
    for number in (number for _, numbers in watched for number in numbers):
        part = parts[number]
        meters[number] = own = [f"v_{number}_{pin}_" for pin in range(len(part.nodes))]
        parts[number] = replace(part, nodes=tuple(own))
        parts += [Element(name, (node, name), 0.0) for name, node in zip(own, part.nodes, strict=True)]
    for variant in range(len(inspection.corners) if watched else 0):
        result = inspection.run(variant, inspection.analysis, parts)
        for component, numbers in watched if result.converged else ():
            names = np.array([meters[number] for number in numbers])
            volts, amperes = (
                np.column_stack([read(name).ravel() for name in names.flat]).reshape(1, -1, *names.shape)
                for read in (result.voltage, result.current)
            )
            yield from _judge(inspection, _Stress(component, numbers, volts, (volts, amperes)), variant)
