"""A curve tracer: ngspice measures one MOSFET at its four pins, knowing nothing of its model.

All voltages and currents here are those of an n-channel device; a p-channel one's have their signs changed.
Each deck holds a row of copies of the device, so that one analysis gives a row of points.
"""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.table_packing import Grid
from ..devices.tables import Floats
from ..devices.terms import Unsupported

Plot = dict[str, Any]

_SECONDS = 120
_HERTZ = 1000.0
"""Far below any MOSFET's own poles."""


@dataclass(frozen=True)
class Tracer:
    ask: Callable[[str, list[str], float], tuple[str, Any]]
    title: str
    """What messages call the device."""
    card: str
    """Its model, named `device`."""
    settings: str
    """The end of its M line."""
    polarity: float
    temp: float
    exchanged: bool = False
    """Whether its drain takes the source's place, and the reverse."""

    def junctions(self, lowest: float, highest: float, step: float) -> Floats:
        """[source or drain, voltage]: the currents from the bulk, with the other three pins at 0 V."""
        lines = ["vs s 0 0", "vd d 0 0", "vb b 0 0", self._device(0, "d", "0", "s", "b")]
        (plot,) = self._run(lines, [f"dc vb {self._range(lowest, highest, step)}"])
        return self.polarity * _vectors(plot, ["vs#branch", "vd#branch"])

    def transfer(self, lowest: float, highest: float, step: float, vds: float, vbs: Floats) -> Floats:
        """[vbs, vgs]: the current into the source."""
        lines = ["vg g 0 0", f"vd d 0 {self._volts(vds)}"]
        for k, voltage in enumerate(vbs):
            lines += [f"vs{k} s{k} 0 0", f"vb{k} b{k} 0 {self._volts(voltage)}"]
            lines.append(self._device(k, "d", "g", f"s{k}", f"b{k}"))
        (plot,) = self._run(lines, [f"dc vg {self._range(lowest, highest, step)}"])
        return self._into(plot, "s", len(vbs))[0]

    def currents(self, grid: Grid, threshold: Floats) -> Floats:
        """[source, gate or bulk; vbs, vds, overdrive]: the current into the pin."""
        lines = ["vi i 0 0", "vj j 0 0", *self._row(grid.overdrive, "sb")]
        # A sweep takes even steps, so it counts the knots, and sources look up their voltages.
        for node, counter, voltages in (("d", "i", grid.vds), ("b", "j", grid.vbs), ("g", "j", threshold)):
            points = ",".join(f"{k},{self._volts(voltage)}" for k, voltage in enumerate(voltages))
            lines.append(f"b{node} {node} 0 v=pwl(v({counter}),{points})")
        sweep = f"dc vi 0 {len(grid.vds) - 1} 1 vj 0 {len(grid.vbs) - 1} 1"
        (plot,) = self._run(lines, [*_save(_meters("sgb", len(grid.overdrive))), sweep])
        found = self._into(plot, "sgb", len(grid.overdrive))
        return found.transpose(0, 2, 1).reshape(3, *map(len, grid))

    def capacitances(self, grid: Grid, threshold: Floats) -> Floats:
        """[by vgs, vds or vbs; vbs, vds, overdrive; the charge of the drain, gate or bulk]"""
        # Differentiators drive the three pins in other proportions at each of three frequencies, so that one
        # operating point serves for the whole matrix. Being real, they keep current and charge apart.
        lines = ["vg g 0 0 ac 1", "vd d dd 0", "vb b bb 0", "ed dd 0 s2 0 1", "eb bb 0 s4 0 1"]
        lines += ["va s0 0 0 ac 1", *self._row(grid.overdrive, "db")]
        for n in range(4):
            lines += [f"g{n} 0 s{n + 1} s{n} 0 1", f"l{n} s{n + 1} 0 {1 / (2 * math.pi * _HERTZ)!r}"]
        meters = _meters("dgb", len(grid.overdrive))
        commands = [*_save(meters), *self._at_each(grid, threshold, f"ac lin 3 {_HERTZ} {3 * _HERTZ}")]
        found = np.array([_vectors(plot, meters) for plot in self._run(lines, commands)])
        harmonic = np.array([1.0, 2.0, 3.0])
        drives = -2 * math.pi * _HERTZ * np.array([harmonic, -(harmonic**3), harmonic**5])
        matrices = (found.imag @ np.linalg.inv(drives)).reshape(len(grid.vbs), len(grid.vds), 3, -1, 3)
        return matrices.transpose(4, 0, 1, 3, 2)

    def noise(self, grid: Grid, threshold: Floats) -> Floats:
        """[at 1, 10 or 100 Hz; vbs, vds, overdrive]: the density of the drain's current, in A²/Hz."""
        lines = ["vg g 0 0 ac 1", "vd d 0 0", "vb b 0 0", "h out 0 vd 1", *self._row(grid.overdrive, "")]
        # Each device's share of the total has a vector, which the BSIM models spell in their own way.
        spellings = [[f"onoise{mark}m{k}" for k in range(len(grid.overdrive))] for mark in "._"]
        commands = _save(name for names in spellings for name in names)
        plots = self._run(lines, commands + self._at_each(grid, threshold, "noise v(out) vg dec 1 1 100 1"))
        names = next((names for names in spellings if names[0] in plots[0]), None)
        if names is None:
            raise Unsupported(f"{self.title} cannot be tabulated, since ngspice does not give its noise")
        found = np.array([_vectors(plot, names) for plot in plots]) ** 2
        return found.transpose(2, 0, 1).reshape(3, *map(len, grid))

    def _volts(self, voltage: float) -> str:
        return repr(float(self.polarity * voltage))

    def _range(self, *numbers: float) -> str:
        return " ".join(map(self._volts, numbers))

    def _device(self, k: int, drain: str, gate: str, source: str, bulk: str) -> str:
        if self.exchanged:
            drain, source = source, drain
        return f"m{k} {drain} {gate} {source} {bulk} device {self.settings}"

    def _row(self, overdrives: Floats, metered: str) -> list[str]:
        """Copies on the nodes d, b and ground, with their gates above g. The gates always have meters."""
        lines = []
        for k, overdrive in enumerate(overdrives):
            shared = {"d": "d", "s": "0", "b": "b"}
            lines += [f"vg{k} g{k} g {self._volts(overdrive)}"]
            lines += [f"v{pin}{k} p{pin}{k} {shared[pin]} 0" for pin in metered]
            nodes = shared | {pin: f"p{pin}{k}" for pin in metered}
            lines.append(self._device(k, nodes["d"], f"g{k}", nodes["s"], nodes["b"]))
        return lines

    def _at_each(self, grid: Grid, threshold: Floats, analysis: str) -> list[str]:
        commands = []
        for vbs, vgs in zip(grid.vbs, threshold, strict=True):
            # A junction's capacitance may jump at 0 V, where rounding would choose the side.
            commands += [f"alter @vb[dc]={self._volts(vbs - 1e-5)}", f"alter @vg[dc]={self._volts(vgs)}"]
            for vds in grid.vds:
                commands += [f"alter @vd[dc]={self._volts(vds)}", analysis]
        return commands

    def _into(self, plot: Plot, pins: str, copies: int) -> Floats:
        """[pin, copy, point]"""
        return -self.polarity * _vectors(plot, _meters(pins, copies)).reshape(len(pins), copies, -1)

    def _run(self, lines: list[str], commands: list[str]) -> list[Plot]:
        options = f".options reltol=1e-6 vntol=1e-9 temp={self.temp!r}"
        status, answer = self.ask(
            "\n".join(["tracer", self.card, options, *lines, ".end"]), commands, _SECONDS
        )
        if status == "refused" or (status != "solved" and "Fatal" in answer):
            raise ValueError(f"ngspice refuses {self.title}: {answer}")
        if status != "solved":
            raise Unsupported(f"{self.title} cannot be tabulated at {self.temp:g} °C: {answer}")
        return answer


def _meters(pins: str, copies: int) -> list[str]:
    return [f"v{pin}{k}#branch" for pin in pins for k in range(copies)]


def _save(names: Iterable[str]) -> list[str]:
    """Commands to keep only these vectors. ngspice would cut one long command short."""
    return [f"save {line}" for line in textwrap.wrap(" ".join(names), 500)]


def _vectors(plot: Plot, names: Sequence[str]) -> NDArray[Any]:
    """[name, point]"""
    return np.array([np.frombuffer(*plot[name]) for name in names])
