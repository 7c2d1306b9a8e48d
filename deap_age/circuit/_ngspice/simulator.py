"""Analyses in ngspice."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._analysis import Analysis
from .._deck.netlist import GROUND, Netlist, unknown
from .._deck.wiring import floating, short_circuit
from .._result import Columns, Result
from .process import ask

_DIODE = re.compile(r"\nd", re.IGNORECASE)
_MULTIPLIED = re.compile(r"\n[dx].*\sm=", re.IGNORECASE)


@dataclass(frozen=True)
class Ngspice:
    """ngspice with chosen settings, for use as a `simulator`. `"ngspice"` stands for the defaults.

    These are far tighter than ngspice's own (`reltol=1e-3`, `vntol=1e-6`), whose errors evolution would
    exploit. A deck's `.options` override them.
    """

    reltol: float = 1e-6
    vntol: float = 1e-9
    tran_reltol: float = 1e-4
    """For transients, where `reltol` also sets the time step."""
    timeout: float = 10.0
    """Seconds of processor time, after which the circuit counts as not converged."""

    def configured(self, netlist: Netlist, kinds: Collection[str]) -> Netlist:
        """The netlist with the options for these kinds of analysis."""
        if "tran" in kinds:
            numerics = {"reltol": f"{self.tran_reltol:g}"}
        else:
            numerics = {"reltol": f"{self.reltol:g}", "vntol": f"{self.vntol:g}"}
        linear = "ac" in kinds and all(part.kind in "RCLVI" for part in netlist.elements)
        # A linear circuit has a frequency response even where it has no operating point.
        if linear and (short_circuit(netlist.elements) or floating(netlist.elements)):
            numerics["noopac"] = ""
        return replace(netlist, numerics={**numerics, **netlist.numerics})

    def run(self, netlist: Netlist, analysis: Analysis, temps: NDArray[np.float64]) -> Result:
        commands = _commands(netlist, analysis)
        deck = self.configured(netlist, [analysis.kind]).to_spice()
        status, answer = self._ask(deck, [f"option temp={temp:.12g}" for temp in temps], commands)
        if status == "refused":
            quoted = re.search(r"(?:substitute:|from line|in line) (\S+)", answer)
            part = netlist.element(quoted[1]) if quoted else None
            place = f"{part.origin}: " if part and part.origin else ""
            raise ValueError(f"{place}ngspice cannot read the circuit: {answer}")
        sources = [part.name for part in netlist.elements if part.kind == "V"]
        columns = Columns(netlist.nodes, sources)
        names = [*columns.nodes, *(f"{name}#branch" for name in columns.sources)]
        shape = (len(temps), len(analysis.values), len(names))
        table = np.full(shape, np.nan, complex if analysis.kind == "ac" else float)
        if status == "solved":
            each = len(answer) // len(temps)
            for row, start in enumerate(range(0, len(answer), each)):
                _fill(table[row], answer[start : start + each], names, analysis)
        converged = bool(np.isfinite(table).all())
        reason = "" if converged else answer if status == "unsolved" else "ngspice's answer is incomplete"
        split = len(columns.nodes)
        return Result(
            analysis, temps, "ngspice", columns, converged, table[..., :split], table[..., split:], reason
        )

    def _ask(self, deck: str, settings: list[str], commands: list[tuple[str, ...]]) -> tuple[str, Any]:
        """Run all the commands under each setting."""
        if _MULTIPLIED.search(deck) and _DIODE.search(deck):
            # ngspice multiplies a diode's area by its `m` again in each analysis, so each gets a fresh deck.
            scripts = [[setting, *lines] for setting in settings for lines in commands]
        else:
            scripts = [[line for setting in settings for line in chain([setting], *commands)]]
        plots = []
        for script in scripts:
            status, answer = ask(deck, script, self.timeout)
            if status != "solved":
                return status, answer
            plots += answer
        return "solved", plots


def _commands(netlist: Netlist, analysis: Analysis) -> list[tuple[str, ...]]:
    """What to run at each temperature: the lines of one or more of ngspice's analyses."""
    setting = "option temp="
    if analysis.source not in (None, "temp"):
        sources = [part.name for part in netlist.elements if part.kind in "VI"]
        name = str(analysis.source)
        if name.lower() not in map(str.lower, sources):
            raise ValueError(unknown("source", name, sources))
        # ngspice's command line is a shell, in which other characters have meanings.
        if not name.replace("_", "").replace(".", "").replace("+", "").replace("-", "").isalnum():
            raise ValueError(f"to be swept, {name!r} needs a name of letters, digits and underscores")
        setting = f"alter @{name.lower()}[dc]="
    if analysis.command:
        return [(analysis.command.lower(),)]
    if analysis.kind == "ac":
        return [(f"ac lin 1 {value:.15g} {value:.15g}",) for value in analysis.values]
    return [(f"{setting}{value:.15g}", "op") for value in analysis.values]


def _fill(table: NDArray[Any], plots: list[dict[str, Any]], names: list[str], analysis: Analysis) -> None:
    """Copy one temperature's vectors into `table[point, name]`, leaving out any that fall short."""

    def vector(name: str) -> NDArray[Any]:
        found = [plot.get(name) or plot.get(f"V({name})") or (b"", float) for plot in plots]
        return np.frombuffer(b"".join(raw for raw, _ in found), found[0][1])

    times = vector("time")
    if analysis.kind == "tran" and (not times.size or times[-1] < analysis.values[-1] * (1 - 1e-9)):
        return
    for column, name in enumerate(names):
        data = vector(name)
        if name == GROUND:
            table[:, column] = 0
        elif analysis.kind == "tran" and data.size == times.size:
            table[:, column] = np.interp(analysis.values, times, data)
        elif data.size == len(table):
            table[:, column] = data
