"""Finding a user's mistakes before a run, in which they would pass for bad candidates."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._coding.parts import CircuitSet
from ..netlist.names import GROUND, unknown
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..netlist.wiring import floating, short_circuit
from ..simulation.circuit import Circuit
from ..simulation.ngspice.comparison import compare_readings
from .goal import Goal, setting


def check_goal(goal: Goal, bench: Netlist) -> None:
    """Check that the bench has what a goal sweeps and measures."""
    sources = [part for part in bench.elements if part.kind in "VI"]
    analysis, (kind, names) = goal.analysis, goal.measure
    with setting("analysis"):
        if analysis.source not in (None, "temp"):
            _named(str(analysis.source), "source", sources)
        driven = any(part.params.get("ac") or "ac" in part.extra.lower().split() for part in sources)
        if analysis.kind == "ac" and not driven and not any(part.kind == "X" for part in bench.elements):
            raise ValueError("no source of the bench has a signal; add `AC 1` to the input's line")
    with setting("measure"):
        if kind == "i":
            _check_sign(
                goal, _named(names[0], "voltage source", [s for s in sources if s.kind == "V"]), sources
            )
        elif missing := [name for name in names if name not in bench.nodes]:
            raise ValueError(unknown("node", missing[0], bench.nodes))


def _named(name: str, what: str, choices: list[Element]) -> Element:
    for part in choices:
        if part.name.lower() == name.lower():
            return part
    raise ValueError(unknown(what, name, (part.name for part in choices)))


def _check_sign(goal: Goal, source: Element, sources: list[Element]) -> None:
    """The highest supply can only give current, so a positive limit on it would hold for any circuit."""
    volts = source.value or 0
    highest = volts > 0 and all(part.kind == "V" and (part.value or 0) <= volts for part in sources)
    steady = goal.analysis.kind == "op" or goal.analysis.source == "temp"
    negative = (goal.upper <= 0) | (np.isfinite(goal.lower) & (goal.lower < 0))
    if highest and steady and source.nodes[1] == GROUND and not negative.any():
        limit = goal.upper[np.isfinite(goal.upper)].max(initial=0) or goal.lower.max()
        raise ValueError(
            f"in SPICE a supply's current is negative; to draw at most {limit:g} A from {source.name}, "
            f"write lower = {-limit:g}"
        )


def check_simulates(dset: CircuitSet, goals: Sequence[Goal]) -> None:
    """Simulate the bench with a resistor on each port, and then with each device."""
    loaded = dset.netlist.extended(_loads(port for port in dset.bench.ports if port != GROUND))
    with setting("bench"):
        if loop := short_circuit(loaded.elements):
            raise ValueError(f"{loop.origin}: {loop.name} closes a loop of voltage sources and inductors")
        shunted = any("rshunt" in card.lower() for card in loaded.directives)
        for node, part in ({} if shunted else floating(loaded.elements)).items():
            raise ValueError(f"{part.origin}: the node {node!r} has no DC path to ground, and is not a port")
        compare_readings(dset.netlist, dset.bench.ports)
        for goal in goals:
            result = Circuit(loaded).run(goal.analysis, goal.temps)
            if not result.converged:
                raise ValueError(f"it cannot simulate the goal {goal.name!r}: {result.reason}")
    for device in dset.components:
        nodes = [f"trial_{at}_" for at in range(len(device.terminals))]
        trial = device.element(f"{device.letter}trial_", nodes, [p.low for p in device.parameters])
        netlist = loaded.extended([trial, *_loads(nodes)])
        with setting("devices"):
            netlist.flatten()
            for goal in goals:
                try:
                    Circuit(netlist).run(goal.analysis, goal.temps[:1])
                except ValueError as error:
                    origin = getattr(device.definition, "origin", "")
                    raise ValueError(f"{device.name}{origin and f' ({origin})'}: {error}") from None


def _loads(nodes: Iterable[str]) -> list[Element]:
    return [Element(f"Rload_{node}_", (node, GROUND), 1e3) for node in nodes]
