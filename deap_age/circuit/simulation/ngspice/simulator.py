"""Analyses in ngspice."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...devices.wiring import floating, is_linear, short_circuit
from ...netlist.deck import Corner
from ...netlist.flat import Flat
from ...netlist.names import GROUND, part_name, unknown
from ...netlist.netlist import NOMINAL, Netlist, Script
from ..analysis import Analysis, checked_temps
from ..result import Result
from .process import Answer, consult
from .remarks import heed, refusal
from .vectors import Plot, by_flat_name, ngspice_name, result_of

_Run = list[str]
"""Commands that set something, and last one analysis."""

_LOOSER = ({"reltol": "1e-4", "vntol": "1e-6"}, {"reltol": "1e-3", "vntol": "1e-6", "itl1": "1000"})
_SETTLING = "optran 0 0 0 1u 2m 0"
"""Seek the operating point by a transient of 2 ms."""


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
    """Seconds of processor time for each analysis, after which the circuit counts as not converged."""
    native: bool = True
    """Whether ngspice reads the user's text in its dialect's mode, and not the deck of `to_spice`."""

    def configured(self, netlist: Netlist, kinds: Collection[str]) -> Netlist:
        """The netlist with the options for these kinds of analysis."""
        return replace(netlist, numerics={**self._numerics(netlist.flatten(), kinds), **netlist.numerics})

    def _numerics(self, flat: Flat, kinds: Collection[str]) -> dict[str, str]:
        if "tran" in kinds:
            numerics = {"reltol": f"{self.tran_reltol:g}"}
        else:
            numerics = {"reltol": f"{self.reltol:g}", "vntol": f"{self.vntol:g}"}
        # A linear circuit has a frequency response even where it has no operating point.
        if "ac" in kinds and is_linear(flat) and (short_circuit(flat.instances) or floating(flat)):
            numerics["noopac"] = ""
        return numerics

    def run(
        self, netlist: Netlist, analysis: Analysis, temps: ArrayLike | None = None, corner: Corner = NOMINAL
    ) -> Result:
        """One analysis at `temps`, which by default are the corner's or the deck's."""
        return self.run_all(netlist, [analysis], temps, corner)[0]

    def run_all(
        self,
        netlist: Netlist,
        analyses: Sequence[Analysis],
        temps: ArrayLike | None = None,
        corner: Corner = NOMINAL,
    ) -> list[Result]:
        """Several analyses, for the price of loading the deck once. Each converges or fails by itself."""
        degrees = checked_temps(netlist.temps_at(corner) if temps is None else temps)
        flat = netlist.flatten(corner)
        numerics = self._numerics(flat, {analysis.kind for analysis in analyses} - {"tran"})
        script = netlist.script(corner, numerics, self.native)
        plans = [list(self._runs(analysis, degrees, flat, netlist.numerics)) for analysis in analyses]
        # These leave the circuit changed, or change the tolerances.
        apart = [at for at, plan in enumerate(plans) if any(run[1:-1] for run in plan)]
        batches = [[at for at in range(len(plans)) if at not in apart], *([at] for at in apart)]
        if len(apart) == 1 and analyses[apart[0]].kind == "tran":
            batches = [batches[0] + apart]
        answers: dict[int, list[Plot] | str] = {}
        for batch in filter(None, batches):
            answer = self._consult(script, [run for at in batch for run in plans[at]], flat, len(batch))
            if answer.status == "refused":
                if script.mode and netlist.falls_back(
                    corner, lambda text: consult(text, [], self.timeout).status
                ):
                    return self.run_all(netlist, analyses, degrees, corner)
                raise refusal(answer.data, flat)
            plots = iter(answer.data)
            for at in batch:
                if answer.status == "solved":
                    answers[at] = list(islice(plots, len(plans[at])))
                else:
                    alone = answer if len(batch) == 1 else self._consult(script, plans[at], flat)
                    answers[at] = self._coaxed(alone, script, plans[at], flat).data
        return [result_of(analysis, degrees, flat, answers[at]) for at, analysis in enumerate(analyses)]

    def _runs(
        self, analysis: Analysis, temps: NDArray[np.float64], flat: Flat, own: Mapping[str, str]
    ) -> Iterator[_Run]:
        commands = _commands(analysis, flat)
        if analysis.kind == "tran":
            tolerances = {"reltol": f"{self.tran_reltol:g}", "vntol": "1e-6"}
            options = [f"option {key}={value}" for key, value in tolerances.items() if key not in own]
            commands = [[*options, *commands[0]]]
        return ([f"option temp={temp:.12g}", *run] for temp in temps for run in commands)

    def _consult(self, script: Script, runs: list[_Run], flat: Flat, analyses: int = 1) -> Answer:
        # ngspice 39 multiplies a diode's area by `m` and `scale` anew in each analysis, so each is loaded.
        fresh = any(
            part.kind == "D" and (part.params.get("m", 1) != 1 or not part.model) for part in flat.instances
        )
        plots: list[Any] = []
        for commands in runs if fresh else [[command for run in runs for command in run]]:
            answer = consult(script.text, commands, self.timeout * analyses, script.mode)
            heed(answer.ignored, flat)
            if answer.status != "solved":
                return answer
            plots += answer.data
        return answer._replace(data=plots)

    def _coaxed(self, answer: Answer, script: Script, runs: list[_Run], flat: Flat) -> Answer:
        """Try harder on a macromodel, whose huge gains put our tolerances below the rounding error.

        The last resort is a transient. That would invent an answer where there is no operating point, so
        its end only serves as the guess for a true solution.
        """
        macromodel = any("." in part.name and part.kind in "ABEFGHSW" for part in flat.instances)
        if answer.status == "solved" or not macromodel or answer.data.startswith("ngspice took"):
            return answer
        for numerics in _LOOSER:
            options = [f"option {key}={value}" for key, value in numerics.items()]
            looser = [[*run[:-1], *options, run[-1]] for run in runs]
            if (again := self._consult(script, looser, flat)).status == "solved":
                return again
        settled = self._consult(script, [[runs[0][0], *options, _SETTLING, "op"]], flat)
        if settled.status == "solved":
            volts = by_flat_name(settled.data)
            guesses = [
                f".nodeset v({node})={volts[node][0]:.15g}" for node in flat.nodes[1:] if node in volts
            ]
            guided = script._replace(text="\n".join([script.text.removesuffix("\n.end\n"), *guesses, ".end"]))
            for attempt in (runs, looser):
                if (again := self._consult(guided, attempt, flat)).status == "solved":
                    return again
        return answer


def _commands(analysis: Analysis, flat: Flat) -> list[_Run]:
    """What to run at each temperature."""
    setting = "option temp="
    if analysis.source not in (None, "temp"):
        sources = [part.name for part in flat.instances if part.kind in "VI"]
        name = part_name(str(analysis.source)).lower()
        if name not in sources:
            raise ValueError(unknown("source", str(analysis.source), sources))
        # ngspice's command line is a shell, in which other characters have meanings.
        if not re.fullmatch(r"[\w.+-]+", name):
            raise ValueError(
                f"to be swept, {analysis.source!r} needs a name of letters, digits and underscores"
            )
        analysis = replace(analysis, source=ngspice_name(name))
        setting = f"alter @{analysis.source}[dc]="
    if analysis.kind == "noise":
        if missing := [node for node in analysis.output if node not in flat.nodes]:
            raise ValueError(unknown("node", missing[0], flat.nodes))
        # ngspice wants a signal on the input, though its size plays no part.
        driven = flat.instances[[part.name for part in flat.instances].index(name)].params.get("ac")
        signal = [] if driven else [f"alter @{analysis.source}[acmag]=1"]
        head = f"noise v({','.join(analysis.output).removesuffix(f',{GROUND}')})"
        sweeps = [analysis.command.split(maxsplit=3)[3]] if analysis.command else _single(analysis.values)
        return [[*signal, f"{head} {analysis.source} {sweep}"] for sweep in sweeps]
    if analysis.command:
        return [[analysis.command.lower()]]
    if analysis.kind == "ac":
        return [[f"ac {sweep}"] for sweep in _single(analysis.values)]
    return [[f"{setting}{value:.15g}", "op"] for value in analysis.values]


def _single(frequencies: NDArray[np.float64]) -> list[str]:
    return [f"lin 1 {value:.15g} {value:.15g}" for value in frequencies]
