"""A whole schematic as geometry: parts, wires, rails and the labels of nodes."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from ...netlist.names import GROUND
from ...netlist.parts import Element
from ..wording import quantity
from .conventions import Conventions, find_rails
from .notes import write_notes
from .parts import TRANSISTORS, Part, Symbol, clipped, part_of
from .placement import arrangements
from .routing import Step
from .shapes import Flag, Label, Pose
from .wiring import Wiring, runs, wire

MOST_PARTS, MOST_PINS = 300, 100
_STRETCHES = 1 + 1j, 1.2 + 1j, 1.4 + 1.2j, 2 + 1.5j, 3 + 3j, 8 + 8j


class Sheet(NamedTuple):
    parts: list[tuple[Part, Pose]]
    wires: list[Step]
    flags: list[Flag]
    dots: list[complex]
    notes: list[Label]
    """The nodes' names and voltages."""


def lay_out(
    elements: Sequence[Element],
    ports: Sequence[str],
    symbol: Callable[[Element], Symbol],
    volts: Mapping[str, float],
    faint: Collection[str] = (),
) -> Sheet:
    """The schematic of the elements that have nodes. It takes what `draw_schematic` takes."""
    elements = [element for element in elements if element.nodes]
    if not elements:
        return Sheet([], [], [], [], [])
    if len(elements) > MOST_PARTS or max(len(element.nodes) for element in elements) > MOST_PINS:
        raise ValueError(f"a schematic holds at most {MOST_PARTS} parts, of at most {MOST_PINS} pins each")
    symbols = list(map(symbol, elements))
    nodes = list(dict.fromkeys(node for element in elements for node in element.nodes))
    volts = {node: volts[node] for node in nodes if math.isfinite(volts.get(node, math.nan))}
    volts = volts if any(abs(level) > 1e-4 for level in volts.values()) else {}  # Zeros say nothing.
    active = any(each.name in (*TRANSISTORS, "opamp") for each in symbols)
    rails = find_rails(nodes, _supplies(elements, symbols) if active else {})
    by_level = sorted(
        rails, key=lambda node: (rails[node].imag, volts.get(node, rails[node].imag * (node != GROUND)))
    )
    notes = {node: clipped(node) for node in nodes}
    notes |= {node: f"{notes[node]}\n{quantity(round(level, 4) + 0.0, 'V')}" for node, level in volts.items()}

    bulks = dict(zip(("nmos", "pmos"), by_level[:1] + by_level[-1:], strict=False), npn=GROUND, pnp=GROUND)
    parts = [part_of(e, s, bulks, e.name in faint) for e, s in zip(elements, symbols, strict=True)]
    drawn = {node for part in parts for node in part.nodes}
    loaded = {node for part in parts if part.faint for node in part.nodes}
    terminals = [port for port in ports if port in drawn - loaded and port not in rails]
    parts += [Part(port, "port", (port,), ("",), notes[port]) for port in terminals]
    notes = {node: note for node, note in notes.items() if node in drawn - {*terminals}}

    outermost = zip(by_level[:1] + by_level[-1:], (-1j, 1j), strict=False)
    lines = [node for node, direction in outermost if rails[node] == direction]
    shapes = {part.shape for part in parts}
    if "opamp" in shapes and shapes.isdisjoint(TRANSISTORS):  # A rail would only be in the way of feedback.
        lines = []
    return _clearest(Conventions(parts, rails, volts), lines, notes)


def _clearest(conventions: Conventions, lines: Collection[str], notes: Mapping[str, str]) -> Sheet:
    """The best arrangement that has room for its wires and notes, stretched as little as may be."""
    found, best, least = list(arrangements(conventions)), None, math.inf
    for stretch in _STRETCHES:
        wirings = [(wire(conventions.parts, each, stretch, conventions.rails, lines), each) for each in found]
        fitting = sorted(
            ((wiring, each) for wiring, each in wirings if wiring), key=lambda pair: pair[0].cost
        )
        found = [each for _, each in fitting[:1]] or found
        for wiring, _ in fitting:
            labels, covered = write_notes(wiring, notes)
            if covered < least:
                wires = [run for steps in wiring.wires.values() for run in runs(steps)]
                best, least = Sheet(wiring.parts, wires, wiring.flags, _dots(wiring), labels), covered
            if not covered:
                break
        if best and (not least or stretch.real >= 2):
            return best
    raise ValueError("the schematic's wires do not fit between its parts")


def _supplies(elements: Sequence[Element], symbols: Sequence[Symbol]) -> dict[str, float]:
    """The voltages of the nodes that a steady source holds against ground, and that feed several parts."""
    fed = Counter(node for element in elements for node in element.nodes)
    return {
        node: sign * (element.value or 0)
        for element, symbol in zip(elements, symbols, strict=True)
        if symbol.name == "voltage" and GROUND in element.nodes and not element.waveform
        for node, sign in zip(element.nodes, (1, -1), strict=True)
        if fed[node] > 2 and not element.params.get("ac")
    }


def _dots(wiring: Wiring) -> list[complex]:
    """The points where three or more ways of one node meet."""
    ends = Counter((node, point) for node, steps in wiring.wires.items() for step in steps for point in step)
    ends.update(end for part, pose in wiring.parts for end in zip(part.nodes, pose.pins, strict=True))
    ends.update((flag.node, flag.point) for flag in wiring.flags)
    return [point for (_, point), count in ends.items() if count > 2]
