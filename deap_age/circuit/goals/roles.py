"""What a designer would know before drawing anything, found by simulating the bare bench and each device."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..devices.components import Component
from ..devices.wiring import is_linear
from ..netlist.names import GROUND
from ..netlist.parts import Element
from ..simulation.analysis import Analysis
from ..simulation.circuit import Circuit
from .datasheet import Bench, Datasheet

_OPEN, _LOAD = 1e9, 1e3
"""Ohms: the loads with which a port's voltage and its resistance are measured."""
_STIFF, _SUPPLY = 5.0, 5e3
"""A port with fewer ohms than the first is an ideal source, and one with fewer than the second can be a
rail."""


class Roles(NamedTuple):
    """Ports go by their numbers."""

    levels: list[float]
    """Each port's voltage on the bare bench."""
    rails: tuple[int, int]
    """The lowest and the highest supply."""
    ground: int
    signals: list[int]
    """The ports that are neither rails nor fed."""
    outputs: list[int]
    """Those among the signals that a circuit can drive."""
    fed: dict[int, float]
    """The amperes that the bench forces into some ports."""
    ohms: list[float]
    """The resistances that the ports show, but for opens and shorts."""
    hertz: list[float]
    """Frequencies that the goals care about."""
    passing: list[float]
    """Those at which they want a signal."""
    amplifiers: dict[int, tuple[int, int, int]]
    """By kind, the terminals of an op-amp: plus, minus and output."""
    needs_paths: bool
    """Whether every node needs a DC path to ground, as in all but the small signals of a linear circuit."""


def _voltages(bench: Bench, corner: int, parts: list[Element], nodes: list[str]) -> np.ndarray:
    circuit = Circuit(bench.netlist.extended(parts))
    result = circuit.run(Analysis.op(), bench.temps[[corner]], "auto", bench.corners[corner])
    return np.array([result.voltage(node)[0] if result.converged else 0.0 for node in nodes])


def _loads(ports: list[str], loaded: str = "") -> list[Element]:
    return [
        Element(f"R_{at}_", (port, GROUND), _LOAD if port == loaded else _OPEN)
        for at, port in enumerate(ports)
        if port != GROUND
    ]


def amplifier_pins(component: Component, bench: Bench, middle: float) -> tuple[int, int, int] | None:
    """The terminals plus, minus and output, if a subcircuit has three with a high gain between them."""
    if component.letter != "X" or component.kind or len(component.terminals) != 3:
        return None
    sizes = [math.sqrt(size.low * size.high) if not size.choices else size.low for size in component.sizes]
    for order in itertools.permutations(range(3)):
        nodes = [("plus_", "minus_", "output_")[order.index(terminal)] for terminal in range(3)]
        fixed = [*_loads(list(bench.kit.ports)), component.element("X_", nodes, sizes)]
        fixed += [
            Element("V_minus_", ("minus_", GROUND), middle),
            Element("R_output_", ("output_", "minus_"), 1e5),
        ]
        low, high = (
            _voltages(bench, 0, [*fixed, Element("V_plus_", ("plus_", GROUND), middle + step)], ["output_"])[
                0
            ]
            for step in (-0.02, 0.02)
        )
        if high - low > 0.5:
            return order[0], order[1], order[2]
    return None


def _frequencies(sheet: Datasheet) -> tuple[list[float], list[float]]:
    hertz, passing = [], []
    for goal in sheet.goals:
        points = goal.analysis.values
        limits = [x for x in (goal.lower.max(), goal.upper.min()) if 0 < x < math.inf]
        if goal.measure.unit in ("Hz", "s") and limits:
            own = [x if goal.measure.unit == "Hz" else 1 / x for x in limits] * 8
        elif goal.analysis.kind == "tran":
            own = np.geomspace(1 / points[-1], 0.1 / goal.analysis.step, 8).tolist()
        elif goal.analysis.kind == "ac":
            judged = points if goal.measure.points is None else points[goal.columns]
            own = judged[np.linspace(0, len(judged) - 1, 8).astype(int)].tolist()
        else:
            continue
        hertz += own
        passing += own if np.isfinite(goal.lower).any() else []
    return hertz, passing or hertz


def roles(sheet: Datasheet) -> Roles:
    if "roles" not in sheet.memory:
        sheet.memory["roles"] = _roles(sheet)
    return sheet.memory["roles"]


def _roles(sheet: Datasheet) -> Roles:
    bench, ports = sheet.benches[sheet.homes[0]], list(sheet.kit.ports)
    corners = np.unique(np.linspace(0, len(bench.corners) - 1, 8).astype(int)).tolist()
    spans = np.array([_voltages(bench, corner, _loads(ports), ports) for corner in corners])
    push = 1e-6
    ohms, fed = [], {}
    for number, port in enumerate(ports):
        pushed = [*_loads(ports, port), Element("I_push_", (GROUND, port), push)]
        loaded, moved = (_voltages(bench, 0, parts, [port])[0] for parts in (pushed[:-1], pushed))
        share = (moved - loaded) / push / _LOAD
        ohms.append(_LOAD * share / max(1 - share, 1e-9))
        if ohms[-1] > 1e7 and abs(loaded) > 1e-9:
            fed[number] = loaded / _LOAD
    supplies = [at for at in range(len(ports)) if ohms[at] < _SUPPLY] or list(range(len(ports)))
    low = min(supplies, key=lambda at: (round(spans[:, at].max(), 6), ohms[at], ports[at] != GROUND))
    high = max(supplies, key=lambda at: (round(spans[:, at].min(), 6), -ohms[at], ports[at] == GROUND))
    levels = np.clip(spans.mean(axis=0), spans[:, low].mean(), spans[:, high].mean()).tolist()
    signals = [
        at for at in range(len(ports)) if at not in (low, high) and at not in fed and ports[at] != GROUND
    ]
    read = {name for goal in sheet.goals for probe in goal.measure.probes for name in probe.names}
    metered = {node for part in bench.netlist.elements if part.name.lower() in read for node in part.nodes}
    outputs = [at for at in signals if ohms[at] > _STIFF] or [at for at in signals if ports[at] in metered]
    components = sheet.kit.components[: sheet.kit.devices]
    found = {
        kind: amplifier_pins(each, bench, (levels[low] + levels[high]) / 2)
        for kind, each in enumerate(components)
    }
    linear = all(each.passive for each in components) and all(
        is_linear(home.netlist.flatten(home.corners[0] if home.corners else {})) for home in sheet.benches
    )
    return Roles(
        levels,
        (low, high),
        ports.index(GROUND) if GROUND in ports else low,
        signals or [low, high],
        outputs or signals or [low, high],
        fed,
        [each for each in ohms if _STIFF < each < 1e7],
        *_frequencies(sheet),
        {kind: pins for kind, pins in found.items() if pins},
        not (linear and all(goal.analysis.kind == "ac" for goal in sheet.goals)),
    )
