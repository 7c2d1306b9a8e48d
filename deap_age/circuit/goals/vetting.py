"""Finding a user's mistakes before a run, in which they would pass for bad candidates."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from deap_common.mistakes import setting

from ..devices.components import Component
from ..devices.wiring import floating, short_circuit
from ..netlist.deck import Corner
from ..netlist.flat import Flat, Instance
from ..netlist.names import GROUND, part_name, unknown
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.circuit import Circuit, UserCircuit
from .goal import Goal


def check_goal(goal: Goal, flats: Sequence[Flat]) -> None:
    """Check that the bench, which is one of `flats` at each corner, has what a goal sweeps and measures."""
    analysis, nodes = goal.analysis, flats[0].nodes
    sources = {part.name: part for part in flats[0].instances if part.kind in "VI"}
    with setting("analysis"):
        if analysis.source not in (None, "temp"):
            _named(str(analysis.source), "source", sources)
        for node in set(analysis.output) - set(nodes):
            raise ValueError(unknown("node", node, nodes))
        silent = [flat for flat in flats if not any(part.params.get("ac") for part in flat.instances)]
        if analysis.kind == "ac" and len(silent) == len(flats) and not flats[0].lacking:
            raise ValueError("no source of the bench has a signal; add `AC 1` to the input's line")
    with setting("measure"):
        for probe in goal.measure.probes:
            if probe.kind == "i":
                meters = {name: part for name, part in sources.items() if part.kind == "V"}
                source = _named(probe.names[0], "voltage source", meters)
                if goal.measure.text.lower().replace(" ", "") == f"i({probe.names[0]})":
                    _check_sign(goal, source, list(sources.values()))
            elif missing := [name for name in probe.names if name not in nodes]:
                raise ValueError(unknown("node", missing[0], nodes))


def _named(name: str, what: str, choices: Mapping[str, Instance]) -> Instance:
    if (found := choices.get(part_name(name).lower())) is None:
        raise ValueError(unknown(what, name, map(str.capitalize, choices)))
    return found


def _check_sign(goal: Goal, source: Instance, sources: list[Instance]) -> None:
    """The highest supply can only give current, so a positive limit on it would hold for any circuit."""
    volts = source.params.get("value", 0)
    highest = volts > 0 and all(part.kind == "V" and part.params.get("value", 0) <= volts for part in sources)
    steady = goal.analysis.kind == "op" or goal.analysis.source == "temp"
    negative = (goal.upper <= 0) | (np.isfinite(goal.lower) & (goal.lower < 0))
    if highest and steady and source.nodes[1] == GROUND and goal.points and not negative.any():
        limit = goal.upper[np.isfinite(goal.upper)].max(initial=0) or goal.lower.max()
        raise ValueError(
            f"in SPICE a supply's current is negative; to draw at most {limit:g} A from "
            f"{source.name.capitalize()}, write lower = {-limit:g}"
        )


def loads(nodes: Iterable[str]) -> list[Element]:
    return [
        Element(f"Rload_{at}_{node}_", (node, GROUND), 1e3) for at, node in enumerate(nodes) if node != GROUND
    ]


def check_bench(netlist: Netlist, ports: Sequence[str], goals: Sequence[tuple[Goal, Corner]]) -> None:
    """Simulate a bench with a resistor on each port."""
    loaded = netlist.extended(loads(ports))
    flat = loaded.flatten(goals[0][1])
    if loop := short_circuit(flat.instances):
        raise ValueError(
            f"{loop.origin}: {loop.name.capitalize()} closes a loop of voltage sources and inductors"
        )
    for node, part in ({} if "rshunt" in flat.options or flat.lacking else floating(flat.instances)).items():
        raise ValueError(f"{part.origin}: the node {node!r} has no DC path to ground, and is not a port")
    for goal, corner in goals:
        result = UserCircuit(loaded).run(goal.analysis, goal.temps[:1], "auto", corner)
        if not result.converged:
            raise ValueError(f"it cannot simulate the goal {goal.name!r}: {result.reason}")


def check_device(
    device: Component, netlist: Netlist, ports: Sequence[str], goal: Goal, corner: Corner
) -> None:
    """Have ngspice read a device that the embedded simulator lacks."""
    nodes = [f"trial_{at}_" for at in range(len(device.terminals))]
    trial = device.element(f"{device.letter}trial_", nodes, [size.low for size in device.sizes])
    try:
        Circuit(netlist.extended([trial, *loads([*ports, *nodes])])).run(
            goal.analysis, goal.temps[:1], "auto", corner
        )
    except ValueError as error:
        origin = getattr(device.definition, "origin", "")
        raise ValueError(f"{device.name}{origin and f' ({origin})'}: {error}") from None
