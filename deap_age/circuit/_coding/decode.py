"""From a genome to a circuit."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from deap_age._extraction import express

from .._embedded.ac import response
from .._embedded.dc import sweep
from .._embedded.layout import KIND, MAX_NODES, PIN, VOLTAGE, Layout
from .._embedded.models import Unsupported
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.analysis import Analysis
from ..simulation.circuit import Circuit, Simulator
from ..simulation.result import Result
from .design import Design, connect, lay_out
from .parts import CircuitSet


class DecodedCircuit(Circuit):
    """A design on its bench. The netlist is written only when something asks for it."""

    def __init__(self, design: Design, dset: CircuitSet) -> None:
        self.design, self.dset, self.temps = design, dset, dset.netlist.temps
        self._size, self._wiring, self._values, self.first_link = lay_out(*design, dset.tables)

    @property
    def key(self) -> bytes:
        """Equal for equal circuits of one device set."""
        return b"|".join([array.tobytes() for array in self.design])

    @property
    def part_count(self) -> int:
        """Devices and resistors."""
        return len(self.design.kinds) + len(self._wiring) - self.first_link

    @property
    def layout(self) -> Layout:
        dset = self.dset
        if dset.obstacles:
            for kind in (-1, *self.design.kinds.tolist()):
                if kind in dset.obstacles:
                    raise Unsupported(dset.obstacles[kind])
        if self._size > MAX_NODES:
            raise Unsupported(f"more than {MAX_NODES} nodes")
        nodes = dset.node_numbers(len(self.design.conductance))
        return Layout(self._size, self._wiring, self._values, dset.layout.cards, nodes, dset.layout.sources)

    def _tried(self, analysis: Analysis, temps: Any, simulator: Simulator, corner: Any) -> Result | None:
        if simulator in ("auto", "builtin") and analysis.kind in ("op", "dc", "ac"):
            with suppress(Unsupported):
                layout = self.layout
                if analysis.kind != "ac":
                    converged, voltages, currents = sweep(layout, analysis.source, analysis.values, temps)
                else:
                    converged, voltages, currents = response(layout, analysis.values)
                    voltages, currents = voltages.repeat(len(temps), 0), currents.repeat(len(temps), 0)
                return Result(analysis, temps, "builtin", layout, converged, voltages, currents)
        return super()._tried(analysis, temps, simulator, corner) if simulator == "builtin" else None

    @cached_property
    def netlist(self) -> Netlist:
        design, dset = self.design, self.dset
        numbers: Mapping[str, int] = dset.node_numbers(len(design.conductance))
        names = list(numbers)
        places = dset.node_names(len(design.conductance))
        taken = {element.name.lower() for element in dset.netlist.elements}
        series: dict[str, Iterator[int]] = {}

        def named(prefix: str) -> str:
            counter = series.setdefault(prefix, itertools.count(1))
            return next(name for n in counter if (name := f"{prefix}{n}").lower() not in taken)

        elements = []
        for kind, pins, values in design.devices(dset):
            component = dset.components[kind]
            elements.append(component.element(named(component.letter), [places[pin] for pin in pins], values))
        links = zip(
            self._wiring[self.first_link :].tolist(), self._values[self.first_link :, 0].tolist(), strict=True
        )
        for row, conductance in links:
            ends = names[row[PIN]], names[row[PIN + 1]]
            merged = row[KIND] == VOLTAGE  # The bench's nodes keep their names, so 0 V joins them.
            elements.append(
                Element(named("Vshort"), ends, 0.0) if merged else Element(named("R"), ends, 1 / conductance)
            )
        return dset.netlist.extended(elements)


def decode_design(genome: Sequence[str], dset: CircuitSet) -> Design:
    kinds, first_terminal, _, values, scores = express(genome, dset)
    kinds, pins, conductance = connect(kinds, first_terminal, scores, len(dset.ports), dset.conductance.table)
    return Design(kinds, pins, values, conductance)


def decode(genome: Sequence[str], dset: CircuitSet) -> DecodedCircuit:
    """The circuit that a genome encodes, on the device set's bench.

    Parallel links add up to one resistor. A dangling terminal gets 1 GΩ to ground, and so does one
    node of any group that has no DC path to ground.
    """
    if not isinstance(dset, CircuitSet):
        raise TypeError("a circuit needs the device set that circuit.device_set(bench, devices) makes")
    return DecodedCircuit(decode_design(genome, dset), dset)
