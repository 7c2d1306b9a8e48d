"""The checks that a design must pass beside its goals: stability, start-up, reversed transistors and ratings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..devices.components import Component
from ..devices.kit import Design
from ..devices.terms import DYNAMIC, A, B, Unsupported
from ..netlist.names import GROUND
from ..netlist.numbers import write_number
from ..netlist.parts import Element
from ..simulation import embedded, poles
from ..simulation.analysis import Analysis
from ..simulation.circuit import Circuit
from ..simulation.embedded import Effort, Sweep
from ..simulation.fixture import Mounted
from ..simulation.system import CURRENT, Floats
from .datasheet import RAMP, SETTLED, Datasheet
from .trial import fixture_of

_FORWARD, _EXCHANGED = 0.38, 0.04
"""A transistor is reversed with these volts across its collector junction, and from emitter to collector."""
_STARTED = 0.005
"""Volts between where a circuit settles and the operating point that is judged."""
_LEAK, _UPSET = 1e-11, 0.004
"""A board leaks so many amperes into every node. A circuit whose ports that moves by these volts is unstable."""
_GROWTH = 1e-6
"""A pole is to the right of the axis if its real part is this share of its size, or of 100 radians a second."""
_START_UP = Analysis.tran([RAMP, SETTLED], max_step=SETTLED / 10)
_STARTING = Effort(tolerance=3e-3, steps=4000)
_UNITS = {"voltage": "V", "veb": "V", "current": "A", "power": "W"}


class Fault(NamedTuple):
    check: str
    cause: str
    bench: int
    corner: int


Finding = tuple[str, str, int]
"""A check, what broke it, and the variant."""


class _Stress(NamedTuple):
    """The parts of one component, in some states of some variants."""

    component: Component
    parts: list[int]
    volts: Floats
    """[variant, state, part, pin]"""
    amperes: Callable[[], Floats] | None
    """Likewise, into each pin."""
    steady: bool


def _stressed(sheet: Datasheet, design: Design, stress: _Stress) -> Iterator[Finding]:
    component, volts = stress.component, stress.volts
    loads: dict[str, Floats] = {}
    if component.kind and component.kind.letter == "Q":
        c, b, e = (component.kind.polarity * volts[..., pin] for pin in range(3))
        loads["veb"] = e - b
        if stress.steady and sheet.rules.checks("reversed"):
            for variant, _, part in np.argwhere((b - c > _FORWARD) & (e - c > _EXCHANGED))[:1].tolist():
                name = sheet.kit.part_names(design)[stress.parts[part]]
                yield "reversed", f"{name} runs with collector and emitter exchanged", variant
    if not sheet.rules.checks("ratings"):
        return
    if "voltage" in component.ratings:
        loads["voltage"] = np.ptp(volts, axis=-1)
    if stress.amperes and ("current" in component.ratings or "power" in component.ratings):
        amperes = stress.amperes()
        watts = (volts * amperes).sum(axis=-1)
        loads |= {
            "current": np.abs(amperes).max(axis=-1),
            "power": watts if stress.steady else watts.mean(1)[:, None],
        }
    for key, load in loads.items():
        if load.max() > component.ratings.get(key, np.inf):
            variant, _, part = np.unravel_index(load.argmax(), load.shape)
            name, unit = sheet.kit.part_names(design)[stress.parts[part]], _UNITS[key]
            seen, rated = write_number(load.max(), 3), write_number(component.ratings[key], 3)
            what = "in reverse on its emitter" if key == "veb" else "across it" if unit == "V" else "in it"
            yield "ratings", f"{name} has {seen}{unit} {what}, and is rated for {rated}{unit}", int(variant)


def _watched(sheet: Datasheet, design: Design) -> list[tuple[Component, list[int]]]:
    """The parts that can be reversed or have ratings, by component."""
    members: dict[int, list[int]] = {}
    for part, kind in enumerate(design.kinds.tolist()):
        if sheet.kit.components[kind].ratings:
            members.setdefault(kind, []).append(part)
    return [(sheet.kit.components[kind], parts) for kind, parts in members.items()]


def _pins(component: Component, parts: list[int], design: Design, mounted: Mounted) -> np.ndarray:
    """The unknown [part, pin] at each pin."""
    free = mounted.places[design.pins[parts]]
    if not component.tied:
        return free[:, : len(component.pins)]
    names, terminals = mounted.equations.names, component.terminals
    columns = [
        np.full(len(parts), names.node(component.tied[pin]))
        if pin in component.tied
        else free[:, terminals.index(pin)]
        for pin in component.pins
    ]
    return np.column_stack(columns)


def _pin_currents(mounted: Mounted, sweep: Sweep, parts: list[int], pins: np.ndarray) -> Floats:
    """Pins on one node share its current evenly, since the terms cannot tell them apart."""
    terms, wiring = np.arange(len(mounted.equations.wiring))[:, None], mounted.equations.wiring
    own = (terms >= mounted.starts[parts, 0]) & (terms < mounted.starts[np.add(parts, 1), 0])
    flows = (wiring[:, A, None, None] == pins).astype(float) - (wiring[:, B, None, None] == pins)
    shares = flows * own[:, :, None] / (pins[:, :, None] == pins[:, None]).sum(axis=2)
    return (sweep.outputs[:, :, CURRENT] @ shares.reshape(len(terms), -1)).reshape(
        *sweep.states.shape[:2], *pins.shape
    )


def _unstable(mounted: Mounted, sweep: Sweep, ports: int) -> Iterator[Finding]:
    for variant, step in np.ndindex(sweep.states.shape[:2]):
        matrices = poles.pencil(sweep, variant, step)
        with suppress(np.linalg.LinAlgError):
            for pole in poles.poles(matrices):
                if pole.real > _GROWTH * max(abs(pole), 100):
                    hertz = write_number(abs(pole) / (2 * np.pi), 3)
                    yield (
                        "stability",
                        f"it {'oscillates' if pole.imag else 'latches'}, by a pole at {hertz}Hz",
                        variant,
                    )
            nodes = mounted.places[mounted.places > 0] - 1
            if not step and not mounted.equations.linear and len(nodes):
                ohms = np.linalg.solve(matrices.conductance, np.eye(len(matrices.conductance))[:, nodes])
                if (upset := _LEAK * np.abs(ohms[nodes[:ports]]).sum(axis=1).max(initial=0)) > _UPSET:
                    yield "stability", f"leaks of 10 pA move a port by {write_number(upset, 2)}V", variant


def _passive(sheet: Datasheet, design: Design, bench: int) -> bool:
    if ("passive", bench) not in sheet.memory:
        sheet.memory["passive", bench] = all(
            part.kind in "RCLKVI" for part in sheet.benches[bench].netlist.elements
        )
    kinds = set(design.kinds.tolist()) - {sheet.kit.short}
    return sheet.memory["passive", bench] and all(sheet.kit.components[kind].passive for kind in kinds)


def _embedded(
    sheet: Datasheet, design: Design, bench: int, analysis: Analysis, corners: list[int], quick: bool
) -> Iterator[Finding]:
    mounted = fixture_of(sheet, bench).mount(design, np.array(corners))
    equations, watched, rules = mounted.equations, _watched(sheet, design), sheet.rules
    if analysis.kind == "tran":
        for component, parts in watched:
            pins = _pins(component, parts, design, mounted)
            probes = np.column_stack([pins.ravel(), np.zeros(pins.size)]).astype(np.uint32)
            course = embedded.integrate(equations, analysis, probes)
            volts = np.where(course.converged[:, None, None], course.data, 0).transpose(0, 2, 1)
            yield from _stressed(
                sheet,
                design,
                _Stress(component, parts, volts.reshape(*volts.shape[:2], *pins.shape), None, False),
            )
        return
    passive = _passive(sheet, design, bench)
    if passive and not watched:
        return
    sweep = embedded.sweep(equations, analysis.source, analysis.values, detail=DYNAMIC)
    if not sweep.converged.all():
        if not equations.linear and rules.checks("start-up"):
            yield "start-up", "it has no operating point", int(sweep.converged.argmin())
        if not equations.linear or passive:
            return
        sweep, watched = embedded.bias(equations, DYNAMIC), []
    for component, parts in watched:
        pins = _pins(component, parts, design, mounted)
        amperes = lambda parts=parts, pins=pins: _pin_currents(mounted, sweep, parts, pins)  # noqa: E731
        yield from _stressed(
            sheet, design, _Stress(component, parts, sweep.states[:, :, pins], amperes, True)
        )
    ports = mounted.places[: len(sheet.kit.ports)]
    if rules.checks("stability") and not passive:
        yield from _unstable(mounted, sweep, np.count_nonzero(ports))
    if rules.checks("start-up") and analysis.kind == "op" and not (quick or equations.linear):
        if isinstance(rising := sheet.benches[bench].rising, Unsupported):
            raise Unsupported(*rising.args)
        ramped = rising.mount(design, np.array(corners))
        probes = np.column_stack([ramped.places[: len(ports)], 0 * ports]).astype(np.uint32)
        course = embedded.integrate(ramped.equations, _START_UP, probes, _STARTING)
        yield from _not_started(
            sheet,
            np.where(course.converged[:, None], course.data[:, :, -1], np.nan),
            sweep.states[:, 0, ports],
        )


def _not_started(sheet: Datasheet, settled: Floats, judged: Floats) -> Iterator[Finding]:
    """Both are the ports' voltages [variant, port]."""
    for variant, port in np.argwhere(~(np.abs(settled - judged) <= _STARTED))[:1].tolist():
        reached, wanted = settled[variant, port], judged[variant, port]
        where = f"{sheet.kit.ports[port]} settles at {reached:.3g} V, not {wanted:.3g} V"
        yield (
            "start-up",
            f"when the sources rise from zero, {where if np.isfinite(reached) else 'it does not settle'}",
            variant,
        )


def _by_netlist(
    sheet: Datasheet, design: Design, bench: int, analysis: Analysis, corners: list[int], quick: bool
) -> Iterator[Finding]:
    """The same checks for a circuit that needs ngspice, with an ammeter in each pin and nudges for poles."""
    kit, home, rules, watched = sheet.kit, sheet.benches[bench], sheet.rules, _watched(sheet, design)
    plain = kit.elements(design)
    metered, meters = plain[:], {}
    for part in (part for _, parts in watched for part in parts):
        meters[part] = [f"v_{part}_{pin}_" for pin in range(len(plain[part].nodes))]
        metered[part] = replace(plain[part], nodes=tuple(meters[part]))
        metered += [
            Element(name, (node, name), 0.0)
            for name, node in zip(meters[part], plain[part].nodes, strict=True)
        ]
    nodes = [node for node in kit.node_names(design) if node != GROUND]
    for variant, corner in enumerate(corners):
        temps, values = home.temps[[corner]], home.corners[corner]
        result = Circuit(kit.under(home.netlist, design).extended(metered)).run(
            analysis, temps, "auto", values
        )
        for component, parts in watched if result.converged else ():
            volts, amperes = (
                np.array([[read(name).ravel() for name in meters[part]] for part in parts]).transpose(
                    2, 0, 1
                )[None]
                for read in (result.voltage, result.current)
            )
            stress = _Stress(component, parts, volts, amperes.copy, analysis.kind != "tran")
            yield from ((check, cause, variant) for check, cause, _ in _stressed(sheet, design, stress))
        if quick or analysis.kind != "op" or not result.converged or _passive(sheet, design, bench):
            continue
        ramped, rest = home.ramped(corner)
        if rules.checks("start-up"):
            course = Circuit(kit.under(ramped, design).extended(plain)).run(_START_UP, temps, "auto", rest)
            settled, judged = (
                np.array([[each.voltage(port).ravel()[-1] for port in kit.ports]])
                for each in (course, result)
            )
            yield from ((check, cause, variant) for check, cause, _ in _not_started(sheet, settled, judged))
        still = [
            replace(e, value=float(e.waveform[:-1].split()[-1]), waveform="") if e.kind in "VI" else e
            for e in ramped.elements
        ]
        nudges = [
            Element(f"I_{at}_", (GROUND, node), 0.0, waveform=f"pwl(0 0 1n {_LEAK * (-1) ** at})")
            for at, node in enumerate(nodes)
        ]
        nudged = Circuit(
            kit.under(replace(ramped, elements=tuple(still)), design).extended([*plain, *nudges])
        )
        for span in (1e-7, 1e-5, 1e-3, 1e-1) if rules.checks("stability") else ():
            course = nudged.run(Analysis.tran(np.linspace(0, span, 401)), temps, "auto", rest)
            if not max(np.ptp(course.voltage(port)) for port in kit.ports) <= _UPSET:
                yield "stability", f"a nudge of 10 pA grows within {write_number(span)}s", variant
                break


def duties(sheet: Datasheet) -> list[tuple[int, Analysis, list[int]]]:
    """Each bench and analysis whose states are checked, with its corners. Operating points come first."""
    if "duties" not in sheet.memory:
        found: dict[tuple[int, object], tuple[int, Analysis, dict[int, None]]] = {}
        for goal, home, cases in zip(sheet.goals, sheet.homes, sheet.cases, strict=True):
            own = [goal.analysis] * (goal.analysis.kind in ("dc", "tran")) + [Analysis.op()] * (
                goal.analysis.kind != "tran"
            )
            for analysis in own:
                corners = found.setdefault((home, analysis.key), (home, analysis, {}))[2]
                corners |= dict.fromkeys(sheet.benches[home].biases[case] for case in cases)
        ordered = sorted(found.values(), key=lambda duty: ("op", "dc", "tran").index(duty[1].kind))
        sheet.memory["duties"] = [(home, analysis, [*corners]) for home, analysis, corners in ordered]
    return sheet.memory["duties"]


def faults(
    sheet: Datasheet,
    design: Design,
    at: Sequence[tuple[int, Analysis, list[int]]] | None = None,
    quick: bool = False,
) -> Iterator[Fault]:
    """What breaks the checks, `at` some of the `duties` or all. If `quick`, no transient tests the start."""
    if not any(map(sheet.rules.checks, ("stability", "start-up", "reversed", "ratings"))):
        return
    for bench, analysis, corners in duties(sheet) if at is None else at:
        try:
            for check, cause, variant in _embedded(sheet, design, bench, analysis, corners, quick):
                yield Fault(check, cause, bench, corners[variant])
        except Unsupported:
            for check, cause, variant in _by_netlist(sheet, design, bench, analysis, corners, quick):
                yield Fault(check, cause, bench, corners[variant])
