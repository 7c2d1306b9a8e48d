"""The schematic of a design on its bench, at a corner that it is judged at."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..goals.roles import roles
from ..netlist.names import GROUND
from ..netlist.parts import Element
from ..simulation.analysis import Analysis
from ..simulation.circuit import UserCircuit
from .wording import corner_name

_BENCH_PARTS = 100
"""More would bury the design."""


def typical_corner(sheet: Datasheet) -> int:
    """The corner of the first goal's bench that lies nearest to the middle of them all."""
    corners = sheet.benches[sheet.homes[0]].corners
    cases = sheet.cases[0]
    taken = {key: list(dict.fromkeys(corners[each][key] for each in cases)) for key in corners[cases[0]]}

    def distance(case: int) -> float:
        total = 0.0
        for key, value in corners[case].items():
            values = taken[key]
            middle = 27 if key == "temp" else values[0] if key == "lib" else sorted(values)[len(values) // 2]
            total += abs(value - middle) / 1e3 if key == "temp" else value != middle
        return total

    return min(cases, key=distance)


def _shown(bench: Sequence[Element], parts: Sequence[Element]) -> Sequence[Element]:
    """A bench's elements. Of a large one, only those that touch the design, if even they fit."""
    from .schematic.sheet import MOST_PARTS

    nodes = {node for part in parts for node in part.nodes} - {GROUND}
    near = [each for each in bench if not nodes.isdisjoint(each.nodes)]
    return next(
        (each for each in (bench, near) if len(each) <= min(_BENCH_PARTS, MOST_PARTS - len(parts))), ()
    )


def draw_design(sheet: Datasheet, design: Design, ax: Any = None) -> Any:
    """Draw a design with its bench in grey and its operating point, and return the axes."""
    from .schematic import Symbol, draw_schematic, symbol_of

    kit, bench, case = sheet.kit, sheet.benches[sheet.homes[0]], typical_corner(sheet)
    corner, parts = bench.corners[case], kit.elements(design)
    netlist = kit.under(bench.netlist, design).extended(parts)
    point = UserCircuit(netlist).run(Analysis.op(), bench.temps[[case]], "auto", corner)
    volts = {node: float(np.ravel(point.voltage(node))[0]) for node in netlist.nodes if point.converged}
    values = {each.name: each.params.get("value") for each in bench.netlist.flatten(corner).instances}
    fixed = [
        replace(each, value=values.get(each.name.lower(), each.value)) if each.kind in "RCLVI" else each
        for each in _shown(bench.netlist.elements, parts)
    ]
    kinds = dict(zip((part.name for part in parts), design.kinds.tolist(), strict=True))

    def symbol(element: Element) -> Symbol:
        """What the device table says, and else what the names of its pins suggest."""
        guess = symbol_of(element, netlist)
        if (kind := kinds.get(element.name)) is None:
            return guess
        component = kit.components[kind]
        if amplifier := roles(sheet).amplifiers.get(kind):
            found = {
                component.terminals[at]: role for at, role in zip(amplifier, ("+", "-", "out"), strict=True)
            }
            supplies = guess.pins if guess.name == "opamp" else [""] * len(component.pins)
            return Symbol("opamp", tuple(map(found.get, component.pins, supplies)))
        if component.kind and component.kind.symbol != "block" and component.letter == "X":
            pins = component.kind.pins if component.kind.polarity else ("+", "-")
            if len(element.nodes) - len(pins) in (0, -1):
                return Symbol(component.kind.symbol, pins[: len(element.nodes)])
        return guess

    ax = draw_schematic([*fixed, *parts], kit.ports, symbol, volts, ax, [each.name for each in fixed])
    if any(round(level, 4) for level in volts.values()) and (
        varied := sheet.corner_of(0, sheet.cases[0].index(case))
    ):
        text = f"Operating point at {corner_name(varied)}"
        ax.set_title(text, loc="left", fontsize="small", color="0.4", parse_math=False)
    return ax
