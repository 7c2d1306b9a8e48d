"""A design at the states that the checks look at, in either simulator."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..devices.kit import Design
from ..devices.terms import DYNAMIC
from ..netlist.deck import Corner
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation import embedded
from ..simulation.analysis import Analysis
from ..simulation.choice import for_deck
from ..simulation.circuit import Circuit
from ..simulation.embedded import Sweep
from ..simulation.fixture import Indices, Mounted, reading
from ..simulation.result import Result
from ..simulation.system import Floats
from .datasheet import Bench, Datasheet

_LEAST_STEPS, _MOST_STEPS, _MOST_TERMS = 200, 2000, 2**22
"""The points of a sweep that are checked. Each holds all the terms of every corner, which bounds them too."""


class Finding(NamedTuple):
    check: str
    cause: str
    variant: int
    """Its place among the inspection's corners."""


@dataclass
class Inspection:
    """One analysis at some corners of a bench. `mounted` and `sweep` raise `Unsupported`."""

    sheet: Datasheet
    design: Design
    bench: Bench
    analysis: Analysis
    corners: list[int]

    @cached_property
    def mounted(self) -> Mounted:
        return self.bench.fixture.mount(self.design, np.array(self.corners))

    @cached_property
    def sweep(self) -> Sweep:
        """The operating points of an `op` or a `dc` analysis; of a long one, those that differ most."""
        equations, source, steps = self.mounted.equations, self.analysis.source, self.analysis.values
        most = min(
            max(_MOST_TERMS // (len(self.corners) * len(equations.wiring) + 1), _LEAST_STEPS), _MOST_STEPS
        )
        if len(steps) > most:
            probes = embedded.every(equations.size)[self.mounted.places]
            steps = steps[_spread_out(embedded.sweep(equations, source, steps, probes).data, most)]
        return embedded.sweep(equations, source, steps, detail=DYNAMIC)

    @property
    def passive(self) -> bool:
        """Whether neither the design nor the bench can amplify."""
        kit = self.sheet.kit
        kinds = set(self.design.kinds.tolist()) - {kit.short}
        return self.bench.passive and all(kit.components[kind].passive for kind in kinds)

    def run(
        self, variant: int, analysis: Analysis, parts: list[Element], driven: "Driven | None" = None
    ) -> Result:
        """Simulate some parts on the bench's deck at one of the corners, in whichever simulator can."""
        number = self.corners[variant]
        netlist, corner = driven or (self.bench.netlist, self.bench.corners[number])
        if driven and analysis.kind == "tran":
            netlist = _without_short_lines(netlist, float(analysis.values[-1]))
        circuit = Circuit(self.sheet.kit.under(netlist, self.design).extended(parts))
        temps = self.analysis.values[:1] if self.analysis.source == "temp" else self.bench.temps[[number]]
        with reading():
            return circuit.run(analysis, temps, for_deck("auto", self.sheet.kit, self.design), corner)

    def driven(self, variant: int, rise: float = 0.0, largest: float = np.inf) -> "Driven":
        """The bench with its sources steady at the analysis' first point, after a `rise` of so many seconds.

        Its capacitors and inductors of the `largest` value or more count as settled.
        """
        key = "driven", self.bench, self.corners[variant], self.analysis.key, rise, largest
        if key not in self.sheet.memory:
            netlist, corner = self.bench.netlist, self.bench.corners[self.corners[variant]]
            values = {part.name: part.params.get("value") for part in netlist.flatten(corner).instances}
            if self.analysis.source not in (None, "temp"):
                values[str(self.analysis.source).lower()] = float(self.analysis.values[0])
            changed = {}
            for part in netlist.elements:
                value = values.get(part.name.lower())
                value = part.value or 0.0 if value is None else value
                if part.kind in "VI":
                    waveform = f"pwl(0 0 {rise} {value!r})" if rise else ""
                    copies = {name: count for name, count in part.params.items() if name == "m"}
                    new = Element(part.name, part.nodes, 0.0 if rise else value, None, copies, (), waveform)
                    changed[part.name.lower()] = new
                elif part.kind in "CL" and value >= largest:
                    changed[part.name.lower()] = Element(part.name, part.nodes, 1e-15)
            elements = tuple(changed.get(part.name.lower(), part) for part in netlist.elements)
            rest = {name: value for name, value in corner.items() if name not in changed}
            self.sheet.memory[key] = Driven(replace(netlist, elements=elements), rest)
        return self.sheet.memory[key]


def _spread_out(volts: Floats, count: int) -> Indices:
    """About so many steps of a sweep [variant, node, step], with both ends and both sides of each jump.

    Half lie evenly along the sweep, and half evenly along the path that the voltages take.
    """
    moves = np.zeros(volts.shape[2] - 1)
    for curve in volts.reshape(-1, volts.shape[2]):
        moves = np.fmax(moves, np.abs(np.diff(curve)))
    moves = np.nan_to_num(moves, posinf=0)
    shares = (moves / (moves.sum() + 1e-300) + 1 / len(moves)) * count / 2
    passing = np.flatnonzero(np.diff(np.floor(shares.cumsum()), prepend=0)) + 1
    return np.unique([0, len(moves), *passing, *np.flatnonzero(shares >= 1)])


def _without_short_lines(netlist: Netlist, span: float) -> Netlist:
    """Wires stand for the lines that a wave crosses a thousand times in `span` seconds.

    ngspice takes no step longer than a line's delay, so it would never get to the end.
    """
    if not any(part.kind == "T" for part in netlist.elements):
        return netlist
    elements = []
    for part in netlist.elements:
        if part.kind == "T" and 1000 * part.params.get("td", 1e-9) < span:
            pairs = [pair for pair in (part.nodes[0::2], part.nodes[1::2]) if pair[0] != pair[1]]
            elements += [Element(f"R_{part.name}_{at}", pair, 1e-3) for at, pair in enumerate(pairs)]
        else:
            elements.append(part)
    return replace(netlist, elements=tuple(elements))


class Driven(NamedTuple):
    netlist: Netlist
    corner: Corner
