"""Finding a user's mistakes before a run, in which they would pass for bad candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from deap_common.mistakes import setting

from ..devices.components import Component
from ..devices.kit import Design
from ..devices.wiring import floating, short_circuit
from ..netlist.deck import Corner
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.circuit import Circuit, UserCircuit
from ..simulation.ngspice.comparison import compare_readings
from .datasheet import Datasheet
from .goal import Goal

_MOST_NUMBERS = 2**22
"""A result holds every node, so a long analysis of a large bench is tried at fewer points."""


def _loads(nodes: Iterable[str]) -> list[Element]:
    live = [node for node in nodes if node != GROUND]
    return [Element(f"Rload_{at}_{node}_", (node, GROUND), 1e3) for at, node in enumerate(live)]


def _goals_on(sheet: Datasheet, bench: int) -> list[tuple[Goal, Corner]]:
    """Each with its first corner."""
    rows = zip(sheet.goals, sheet.homes, sheet.cases, strict=True)
    return [(goal, sheet.benches[bench].corners[cases[0]]) for goal, home, cases in rows if home == bench]


def check_bench(sheet: Datasheet, bench: int) -> None:
    """Simulate a bench with a resistor on each port."""
    netlist, goals = sheet.benches[bench].netlist, _goals_on(sheet, bench)
    compare_readings(netlist, sheet.kit.ports)
    loaded = netlist.extended(_loads(sheet.kit.ports))
    flat = loaded.flatten(goals[0][1])
    if loop := short_circuit(flat.instances):
        name = loop.name.capitalize()
        raise ValueError(f"{loop.origin}: {name} closes a loop of voltage sources and inductors")
    for node, part in floating(flat).items():
        raise ValueError(f"{part.origin}: the node {node!r} has no DC path to ground, and is not a port")
    for goal, corner in {goal.analysis.key: (goal, corner) for goal, corner in reversed(goals)}.values():
        stride = 1 + len(goal.analysis.values) * len(flat.instances) // _MOST_NUMBERS
        analysis = replace(goal.analysis, values=goal.analysis.values[::stride].copy())
        result = UserCircuit(loaded).run(analysis, goal.temps[:1], "auto", corner)
        if not result.converged:
            raise ValueError(f"it cannot simulate the goal {goal.name!r}: {result.reason}")


def check_topology(sheet: Datasheet, bench: int, design: Design) -> None:
    """No sizes can give an operating point to a circuit with a node that floats."""
    netlist = sheet.benches[bench].netlist.extended(sheet.kit.elements(design))
    flat = netlist.flatten(_goals_on(sheet, bench)[0][1])
    for node in floating(flat):
        raise ValueError(f"the node {node!r} has no DC path to ground; give it a large resistor")


def check_devices(sheet: Datasheet, bench: int, devices: Sequence[Component]) -> None:
    """Have a simulator read each device on a bench, at its least sizes."""
    goal, corner = _goals_on(sheet, bench)[0]
    for device in devices:
        _check_device(device, sheet.benches[bench].netlist, sheet.kit.ports, goal, corner)


def _check_device(
    device: Component, bench: Netlist, ports: Sequence[str], goal: Goal, corner: Corner
) -> None:
    nodes = [f"trial_{at}_" for at in range(len(device.terminals))]
    trial = device.element(f"{device.letter}trial_", nodes, [size.low for size in device.sizes])
    try:
        circuit = Circuit(bench.extended([trial, *_loads([*ports, *nodes])]))
        circuit.run(goal.analysis, goal.temps[:1], "auto", corner)
    except ValueError as error:
        origin = getattr(device.definition, "origin", "")
        raise ValueError(f"{device.name}{origin and f' ({origin})'}: {error}") from None


def excuse(sheet: Datasheet, design: Design, refusal: ValueError) -> None:
    """Return if a simulator's refusal is a candidate's own doing, and raise if it is a user's mistake.

    A candidate can have sizes that no model covers. A design under its user's names is no candidate.
    """
    if design.labels is not None:
        raise refusal
    if "vetted" not in sheet.memory:
        for bench in dict.fromkeys(sheet.homes):
            with setting("devices"):
                check_devices(sheet, bench, sheet.kit.components[: sheet.kit.resistor + 1])
        sheet.memory["vetted"] = True
