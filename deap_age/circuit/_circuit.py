"""A circuit, and the choice of simulator for it."""

import os
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._analysis import Analysis, checked_temps
from ._embedded.ac import response
from ._embedded.dc import sweep
from ._embedded.layout import Layout
from ._embedded.models import Unsupported
from ._result import Result
from .netlist.bench import Testbench
from .netlist.netlist import Netlist
from .netlist.reading import parse, read_netlist
from .simulation.ngspice.process import ngspice_installed
from .simulation.ngspice.simulator import Ngspice

Simulator = Literal["auto", "builtin", "ngspice"] | Ngspice


class Circuit:
    """A netlist that can be simulated.

    Every analysis takes `temps` in °C (by default the deck's `.temp`, or 27) and a `simulator`:
    `"builtin"`, `"ngspice"`, or `"auto"`, which takes the embedded solver if that implements all
    that affects the answer. A circuit with no solution gives a result that is not `converged`.
    """

    _insists = False
    """Whether `auto` asks ngspice where the embedded solver finds no solution."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist

    @staticmethod
    def from_spice(text: str, dialect: str | None = None) -> "Circuit":
        """Read a whole deck, title line first. `dialect` is ngspice, ltspice, pspice or hspice."""
        if "\n" not in (lines := text.strip()) and "\r" not in lines:
            raise ValueError(f"{text!r:.80} is only a title line; to read a file, use Circuit.load")
        return _UserCircuit(parse(text, dialect=dialect))

    @staticmethod
    def load(path: str | os.PathLike[str], dialect: str | None = None) -> "Circuit":
        """Read a deck from a file."""
        return _UserCircuit(read_netlist(Path(path), dialect=dialect)[0])

    @cached_property
    def netlist(self) -> Netlist:
        return self._netlist

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.netlist)

    @cached_property
    def temps(self) -> tuple[float, ...]:
        return self.netlist.temps

    def to_spice(self) -> str:
        """A whole deck, with the models that it uses."""
        return self.netlist.to_spice()

    def op(self, temps: ArrayLike | None = None, simulator: Simulator = "auto") -> Result:
        """The operating point."""
        return self._checked(Analysis.op(), temps, simulator)

    def dc(
        self, source: str, values: ArrayLike, temps: ArrayLike | None = None, simulator: Simulator = "auto"
    ) -> Result:
        """Sweep a source through `values`. The source `"temp"` sweeps the temperature, and gives one row."""
        analysis = Analysis.dc(source, values)
        if analysis.source == "temp":
            if temps is not None and np.size(temps) > 1:
                raise ValueError("a sweep of the temperature cannot have several temps too")
            temps = analysis.values[:1]
        return self._checked(analysis, temps, simulator)

    def ac(
        self, frequencies: ArrayLike, temps: ArrayLike | None = None, simulator: Simulator = "auto"
    ) -> Result:
        """The small-signal response, as complex numbers, at `frequencies` in Hz."""
        return self._checked(Analysis.ac(frequencies), temps, simulator)

    def tran(
        self,
        times: ArrayLike,
        temps: ArrayLike | None = None,
        simulator: Simulator = "auto",
        *,
        uic: bool = False,
        max_step: float | None = None,
    ) -> Result:
        """The course from time 0, sampled at `times` in seconds. It needs ngspice."""
        return self._checked(Analysis.tran(times, uic, max_step), temps, simulator)

    def _checked(self, analysis: Analysis, temps: ArrayLike | None, simulator: Simulator) -> Result:
        degrees = checked_temps(self.temps if temps is None else temps, len(analysis.values))
        return self.run(analysis, degrees, simulator)

    def run(self, analysis: Analysis, temps: NDArray[np.float64], simulator: Simulator = "auto") -> Result:
        """Run an analysis that was prepared once, such as a goal's, at an array of temperatures."""
        if simulator == "auto" or simulator == "builtin":
            try:
                result = self._embedded(analysis, temps)
                if result.converged or simulator == "builtin" or not (self._insists and ngspice_installed()):
                    return result
            except Unsupported as lack:
                if simulator == "builtin":
                    raise Unsupported(f"the embedded solver lacks {lack}; use ngspice") from None
        elif isinstance(simulator, Ngspice):
            return simulator.run(self.netlist, analysis, temps)
        elif simulator != "ngspice":
            raise ValueError(f"unknown simulator {simulator!r}; choose from auto, builtin and ngspice")
        return Ngspice().run(self.netlist, analysis, temps)

    def _embedded(self, analysis: Analysis, temps: NDArray[np.float64]) -> Result:
        if analysis.kind in ("tran", "noise"):
            raise Unsupported(f"{'transient' if analysis.kind == 'tran' else 'noise'} analysis")
        layout = self.layout
        if analysis.kind != "ac":
            converged, voltages, currents = sweep(layout, analysis.source, analysis.values, temps)
        else:
            converged, voltages, currents = response(layout, analysis.values)
            if len(temps) > 1:  # Nothing that it accepts depends on temperature.
                voltages, currents = voltages.repeat(len(temps), 0), currents.repeat(len(temps), 0)
        return Result(analysis, temps, "builtin", layout, converged, voltages, currents)

    def draw(self, ax: Any = None, bench: Testbench | None = None) -> Any:
        """Draw the schematic on matplotlib axes, and return them. A `bench`'s elements are grey."""
        from .delivery.schematic import draw_schematic, symbol_of

        netlist, volts = self.netlist, {}
        with suppress(OSError, ValueError):  # A circuit that cannot be simulated can still be drawn.
            if (point := self.op()).converged:
                volts = {node: float(point.voltage(node)[0]) for node in netlist.nodes}
        ports, faint = (bench.ports, [part.name for part in bench.netlist.elements]) if bench else ((), [])
        return draw_schematic(netlist.elements, ports, partial(symbol_of, netlist=netlist), volts, ax, faint)


class _UserCircuit(Circuit):
    """A search meets many circuits with no solution, but a user's own deck is worth a second opinion."""

    _insists = True
