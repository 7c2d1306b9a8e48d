"""A netlist that can be simulated."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..devices.terms import DYNAMIC, Unsupported
from ..netlist.bench import Testbench
from ..netlist.deck import Corner
from ..netlist.expression import Probe
from ..netlist.netlist import NOMINAL, Netlist
from ..netlist.reading import parse, read_netlist
from . import embedded, poles
from .analysis import Analysis, checked_temps
from .choice import Simulator, embedded_answer, ngspice_of
from .equations import Equations
from .ngspice.process import ngspice_installed
from .result import Noise, Result
from .system import Floats


class Circuit:
    """A netlist that can be simulated.

    Every analysis takes `temps` in °C (by default the deck's `.temp`, or 27) and a `simulator`:
    `"builtin"`, `"ngspice"`, or `"auto"`, which takes the embedded simulator if that implements all
    that affects the answer. A circuit with no solution gives a result that is not `converged`.
    """

    _insists = False
    """Whether `auto` asks ngspice where the embedded simulator finds no solution."""
    _latest: tuple[object, Equations] | None = None

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist

    @staticmethod
    def from_spice(text: str, dialect: str | None = None) -> "Circuit":
        """Read a whole deck, title line first. `dialect` is ngspice, ltspice, pspice or hspice."""
        if "\n" not in (lines := text.strip()) and "\r" not in lines:
            raise ValueError(f"{text!r:.80} is only a title line; to read a file, use Circuit.load")
        return UserCircuit(parse(text, dialect=dialect))

    @staticmethod
    def load(path: str | os.PathLike[str], dialect: str | None = None) -> "Circuit":
        """Read a deck from a file."""
        return UserCircuit(read_netlist(Path(path), dialect=dialect)[0])

    @cached_property
    def netlist(self) -> Netlist:
        return self._netlist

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

    def noise(
        self,
        node: str | tuple[str, ...],
        source: str,
        frequencies: ArrayLike,
        temps: ArrayLike | None = None,
        simulator: Simulator = "auto",
    ) -> Result:
        """The noise of a node, or between two, and that referred to a source: the result's `noise`."""
        return self._checked(Analysis.noise(node, source, frequencies), temps, simulator)

    def tran(
        self,
        times: ArrayLike,
        temps: ArrayLike | None = None,
        simulator: Simulator = "auto",
        *,
        uic: bool = False,
        max_step: float | None = None,
    ) -> Result:
        """The course from time 0, sampled at `times` in seconds."""
        return self._checked(Analysis.tran(times, uic, max_step), temps, simulator)

    def poles(self, temps: ArrayLike | None = None, corner: Corner = NOMINAL) -> NDArray[np.complex128]:
        """The poles at the operating point in radians a second, rightmost first, temperature by temperature.

        They come from the embedded simulator. A circuit with no operating point raises ValueError.
        """
        degrees = checked_temps(self.temps if temps is None else temps)
        try:
            bias = embedded.bias(self.equations(degrees, corner), DYNAMIC)
            if bias.converged.all():
                return np.concatenate([poles.poles(poles.pencil(bias, at)) for at in range(len(degrees))])
        except Unsupported as lack:
            raise Unsupported(f"poles need the embedded simulator, which lacks {lack}") from None
        except np.linalg.LinAlgError:
            pass
        raise ValueError("the circuit has no operating point, and so no poles")

    def _checked(self, analysis: Analysis, temps: ArrayLike | None, simulator: Simulator) -> Result:
        degrees = checked_temps(self.temps if temps is None else temps, len(analysis.values))
        return self.run(analysis, degrees, simulator)

    def run(
        self, analysis: Analysis, temps: Floats, simulator: Simulator = "auto", corner: Corner = NOMINAL
    ) -> Result:
        """Run an analysis that was prepared once, such as a goal's, at an array of temperatures."""
        return self._tried(analysis, temps, simulator, corner) or ngspice_of(simulator).run(
            self.netlist, analysis, temps, corner
        )

    def run_all(
        self,
        analyses: Sequence[Analysis],
        temps: Floats,
        simulator: Simulator = "auto",
        corner: Corner = NOMINAL,
    ) -> list[Result]:
        """Run several analyses, for which ngspice loads the deck once."""
        found = [self._tried(analysis, temps, simulator, corner) for analysis in analyses]
        left = [analysis for analysis, result in zip(analyses, found, strict=True) if result is None]
        rest = iter(ngspice_of(simulator).run_all(self.netlist, left, temps, corner) if left else ())
        return [result or next(rest) for result in found]

    def _tried(
        self, analysis: Analysis, temps: Floats, simulator: Simulator, corner: Corner
    ) -> Result | None:
        """The embedded simulator's result, unless the answer is to come from ngspice."""
        result = embedded_answer(
            self._chosen(simulator), lambda: _embedded(self.equations(temps, corner, analysis), analysis)
        )
        failed = result is not None and not result.converged
        return None if failed and simulator == "auto" and self._insists and ngspice_installed() else result

    def _chosen(self, simulator: Simulator) -> Simulator:
        return simulator

    def equations(
        self, temps: Floats, corner: Corner = NOMINAL, analysis: Analysis | None = None
    ) -> Equations:
        """The circuit as the embedded simulator takes it. Raises `Unsupported`."""
        swept = analysis.levels if analysis else ()
        key = temps.tobytes(), tuple(corner.items()), swept
        if self._latest is None or self._latest[0] != key:
            flats = [self.netlist.flatten(corner)]
            if flats[0].lacking and not (
                analysis and analysis.source == "temp"
            ):  # Its cards may read `temper`.
                flats = [self.netlist.flatten({**corner, "temp": temp}) for temp in temps.tolist()]
            self._latest = key, Equations.of(flats, temps, swept)
        return self._latest[1]

    def draw(self, ax: Any = None, bench: Testbench | None = None) -> Any:
        """Draw the schematic on matplotlib axes, and return them. A `bench`'s elements are grey."""
        from ..delivery.schematic import draw_schematic, symbol_of

        netlist, volts = self.netlist, {}
        with suppress(OSError, ValueError):  # A circuit that cannot be simulated can still be drawn.
            if (point := self.op()).converged:
                volts = {node: float(point.voltage(node)[0]) for node in netlist.nodes}
        ports, faint = (bench.ports, [part.name for part in bench.netlist.elements]) if bench else ((), [])
        return draw_schematic(netlist.elements, ports, partial(symbol_of, netlist=netlist), volts, ax, faint)


class UserCircuit(Circuit):
    """A search meets many circuits with no solution, but a user's own deck is worth a second opinion."""

    _insists = True


def _embedded(equations: Equations, analysis: Analysis) -> Result:
    kind, names, noise = analysis.kind, equations.names, None
    found: Any
    if kind == "op" or kind == "dc":
        found = embedded.sweep(equations, analysis.source, analysis.values)
        table = found.states
    else:
        probes = (
            names.probes([Probe("v", analysis.output)]) if kind == "noise" else embedded.every(equations.size)
        )
        if kind == "tran":
            found = embedded.integrate(equations, analysis, probes)
        else:
            bias, variants = embedded.bias(equations, embedded.DETAIL[kind]), np.arange(len(equations.temps))
            found = embedded.respond(
                bias, kind, analysis.values, probes, variants, equations.signals(analysis.source)
            )
        table = found.data.transpose(0, 2, 1)
        if kind == "noise":
            noise = Noise.of(np.where(found.converged.all(), table, np.nan), analysis.values)
    return Result(
        analysis, equations.temps, "builtin", names, all(found.converged.tolist()), table, table, "", noise
    )
