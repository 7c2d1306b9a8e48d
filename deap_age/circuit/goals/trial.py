"""One design, simulated on a schedule: what its goals measure, and the derivatives of that."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.kit import Design
from ..devices.terms import Unsupported
from ..simulation import dc, embedded
from ..simulation.adjoint import Request
from ..simulation.circuit import Circuit, Simulator
from ..simulation.embedded import NO_GUESS, THOROUGH, Effort, Sweep
from ..simulation.fixture import Fixture, Indices, Mounted
from ..simulation.system import Floats
from .datasheet import Datasheet
from .schedule import NOMINAL, Group, Run, Schedule
from .variation import Knobs, Variation

_NO_NODES = np.empty(0, np.int64)


class Builds(NamedTuple):
    variation: Variation
    shifts: Floats
    """[build, source]"""


class Outcome(NamedTuple):
    """What one run gave. Only an embedded one has a solution."""

    run: Run
    converged: NDArray[np.bool_]
    data: NDArray[Any]
    solution: Any = None
    bench: int = 0


class _Failed(Exception):
    pass


def fixture_of(sheet: Datasheet, bench: int) -> Fixture:
    fixture = sheet.benches[bench].fixture
    if isinstance(fixture, Unsupported):
        raise Unsupported(*fixture.args)
    return fixture


class Trial:
    """`values` and `missing` have one number for each of the schedule's rows, as `Measure.read` gives them.

    A trial ends at the first case that does not converge, unless it is `patient`; such a case is then missing.
    It starts its operating points from those of a trial `near` it, which has the same parts and variants. With
    the simulator `auto`, it is embedded if it can be, and else `obstacle` says why not.
    """

    def __init__(
        self,
        schedule: Schedule,
        design: Design,
        builds: Builds | None = None,
        *,
        near: "Trial | None" = None,
        effort: Effort = THOROUGH,
        simulator: Simulator = "auto",
        patient: bool = False,
        traced: bool = False,
    ) -> None:
        self.schedule, self.design, self.builds, self.patient = schedule, design, builds, patient
        self.memory: dict[Any, Any] = near.memory if near else {}
        """What depends on the parts and their connections, but not on their sizes."""
        self.outcomes: list[Outcome] = []
        self.mounted: dict[int, Mounted] = {}
        self.biases: dict[int, Sweep] = {}
        self.obstacle, self.converged = "", True
        try:
            if simulator == "auto" or simulator == "builtin":
                try:
                    for group in schedule.groups.values():
                        self._embedded(group, near, effort, traced)
                except Unsupported as lack:
                    if simulator == "builtin":
                        raise
                    self.outcomes, self.mounted, self.obstacle = [], {}, str(lack)
            for group in () if self.mounted else schedule.groups.values():
                self._by_netlist(group, simulator)
        except _Failed:
            self.converged = False
            return
        self.values, self.missing = np.empty(schedule.size), np.zeros(schedule.size)
        for outcome in self.outcomes:
            for goal, probes, rows, temps in outcome.run.readings:
                values, missing = goal.judge(outcome.data[:, probes], temps)
                self.values[rows] = values.ravel()
                if not self.converged:
                    missing = np.where(outcome.converged, missing, 1.0)
                if missing.any():
                    self.missing[rows] = missing.repeat(values.shape[1])

    def _keep(self, outcome: Outcome) -> None:
        if not all(outcome.converged.tolist()):
            if not self.patient:
                raise _Failed
            self.converged = False
        self.outcomes.append(outcome)

    def _embedded(self, group: Group, near: "Trial | None", effort: Effort, traced: bool) -> None:
        fixture, guess = fixture_of(self.schedule.sheet, group.bench), NO_GUESS
        if next(iter(group.runs.values())).pairs is None:
            group.bind(
                fixture.mount(
                    fixture.kit.pack([], [], [], len(fixture.ports)), np.arange(len(fixture.cases))
                ).equations
            )
        mounted = self.mounted[group.bench] = fixture.mount(self.design, group.corners)
        equations = mounted.equations
        if self.builds is not None:
            columns, matrix = self.knobs("variation", group.bench, self.builds.variation.knobs)
            shifts = self.builds.shifts[group.builds] * (group.builds != NOMINAL)[:, None]
            equations.values[:, columns] *= np.exp(shifts @ matrix.T)
        if group.detail is not None:
            if near is not None and group.bench in near.biases and near.schedule is self.schedule:
                guess = near.biases[group.bench].states[:, 0]
            needless = equations.linear and all(
                run.analysis.kind in embedded.DETAIL for run in group.runs.values()
            )
            aids = dc.NO_SOLUTION if needless else effort.aids
            bias = embedded.sweep(
                equations, detail=group.detail, guess=np.ascontiguousarray(guess), aids=aids
            )
            self.biases[group.bench] = bias
            if not (self.patient or all(bias.converged.tolist())):
                raise _Failed
            guess = bias.states[:, 0] if effort is not THOROUGH and not needless else NO_GUESS
        for run in group.runs.values():
            kind, solution = run.analysis.kind, Any
            if kind == "op":
                states, solution = bias.states[run.variants, 0], bias
                data = (states[:, run.pairs[:, 0]] - states[:, run.pairs[:, 1]])[:, :, None]
                self._keep(Outcome(run, bias.converged[run.variants], data, bias, group.bench))
                continue
            if kind in embedded.DETAIL:
                solution = embedded.respond(
                    bias, kind, run.analysis.values, run.pairs, run.variants, run.signals
                )
            else:
                own = (
                    equations
                    if run.whole
                    else equations.varied(equations.values[run.variants], equations.temps[run.variants])
                )
                start = guess if run.whole or not len(guess) else guess[run.variants]
                if kind == "tran":
                    solution = embedded.integrate(own, run.analysis, run.pairs, effort, traced, start)
                else:
                    if (
                        near is not None
                        and near.schedule is self.schedule
                        and near.mounted
                        and near.converged
                    ):
                        start = near.outcomes[len(self.outcomes)].solution.states[:, 0].copy()
                    source, steps = run.analysis.source, run.analysis.values
                    solution = embedded.sweep(own, source, steps, run.pairs, guess=start, aids=effort.aids)
            self._keep(Outcome(run, solution.converged, solution.data, solution, group.bench))

    def _by_netlist(self, group: Group, simulator: Simulator) -> None:
        """Simulate deck by deck. Each deck is a corner and a build, and serves all temperatures and analyses."""
        sheet, runs = self.schedule.sheet, list(group.runs.values())
        bench, builds = sheet.benches[group.bench], group.builds.tolist()
        decks: dict[Any, list[tuple[int, int, float]]] = {}
        for number, run in enumerate(runs):
            for case, (corner, variant) in enumerate(zip(run.corners, run.variants.tolist(), strict=True)):
                own = bench.corners[corner if run.analysis.kind == "ac" else bench.biases[corner]]
                rest = tuple(pair for pair in own.items() if pair[0] != "temp")
                decks.setdefault((rest, builds[variant], "temp" in own), []).append(
                    (number, case, bench.temps[corner])
                )
        data = [
            np.full(
                (len(run.corners), len(run.probes), len(run.analysis.values)),
                np.nan,
                complex if run.analysis.kind == "ac" else float,
            )
            for run in runs
        ]
        netlist = sheet.kit.under(bench.netlist, self.design)
        plain = Circuit(netlist.extended(sheet.kit.elements(self.design)))
        for (rest, build, _), wanted in decks.items():
            circuit = plain
            if build != NOMINAL and self.builds is not None:
                circuit = Circuit(
                    self.builds.variation.built(self.design, self.builds.shifts[build], netlist, dict(rest))
                )
            analyses = {runs[number].analysis.key: runs[number].analysis for number, _, _ in wanted}
            temps = list(dict.fromkeys(temp for _, _, temp in wanted))
            results = dict(
                zip(
                    analyses,
                    circuit.run_all([*analyses.values()], np.array(temps), simulator, dict(rest)),
                    strict=True,
                )
            )
            if not (self.patient or all(result.converged for result in results.values())):
                raise _Failed
            for number, case, temp in wanted:
                if (result := results[runs[number].analysis.key]).converged:
                    data[number][case] = 0
                    for goal, probes, _, _ in runs[number].readings:
                        data[number][case, probes] = goal.data(result)[temps.index(temp)]
        for run, found in zip(runs, data, strict=True):
            self._keep(Outcome(run, np.isfinite(found).all(axis=(1, 2)), found))

    def shown(self) -> Iterator[tuple[slice, Floats]]:
        """For each entry, in any order, its rows and its measure [case, point] over the whole sweep."""
        for outcome in self.outcomes:
            for goal, probes, rows, temps in outcome.run.readings:
                values = goal.shown(outcome.data[:, probes], temps)
                values[~outcome.converged] = np.nan
                yield rows, values

    def knobs(self, name: Any, bench: int, make: Callable[[Fixture, Mounted], Knobs]) -> Knobs:
        if (name, bench) not in self.memory:
            self.memory[name, bench] = make(fixture_of(self.schedule.sheet, bench), self.mounted[bench])
        return self.memory[name, bench]

    def slopes(
        self, rows: Indices, name: Any, make: Callable[[Fixture, Mounted], Knobs], links: bool = False
    ) -> tuple[Floats, Floats]:
        """The derivatives of some rows, in rising order, of a trial that is embedded.

        They are by the variables of the knobs that `make` gives, and which are kept under `name`. With `links`,
        there are also those by a conductance and a capacitance between each pair of nodes: [row, pair, 2].
        """
        pairs = self.design.nodes * (self.design.nodes - 1) // 2 * links
        count = self.knobs(name, self.outcomes[0].bench, make).matrix.shape[1]
        by_variable, by_link = np.zeros((len(rows), count)), np.zeros((len(rows), pairs, 2))
        for run, _, data, solution, bench in self.outcomes:
            places, cases, seeds, done = [], [], [], 0
            for goal, probes, own, _ in run.readings:
                first, end = rows.searchsorted((own.start, own.stop)).tolist()
                if first < end:
                    case, column = np.divmod(rows[first:end] - own.start, len(goal.columns))
                    row, which, points, weights = goal.measure.seeds(data[:, probes], case, column)
                    seeds.append(
                        (
                            row + done,
                            which + probes.start if probes.step is None else 1 - which,
                            points,
                            weights,
                        )
                    )
                    places.append(np.arange(first, end))
                    cases.append(case)
                    done += end - first
            if done:
                place, case = (
                    (places[0], cases[0]) if len(seeds) == 1 else map(np.concatenate, (places, cases))
                )
                row, which, points, weights = (
                    seeds[0] if len(seeds) == 1 else map(np.concatenate, zip(*seeds, strict=True))
                )
                columns, matrix = self.knobs(name, bench, make)
                case = run.variants[case] if run.analysis.kind == "op" else case
                nodes = self.mounted[bench].places if links else _NO_NODES
                points = np.ascontiguousarray(points)
                found = solution.slopes(
                    Request(case, row, which, points, weights.astype(complex), run.pairs, columns, nodes)
                )
                by_variable[place] = found[:, : len(columns)] @ matrix
                by_link[place] = found[:, len(columns) :].reshape(done, pairs, 2)
        return by_variable, by_link
