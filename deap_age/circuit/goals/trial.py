"""One design, simulated on a schedule: what its goals measure, and the derivatives of that."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.kit import Design
from ..devices.terms import Unsupported
from ..simulation import dc, embedded
from ..simulation.adjoint import Request
from ..simulation.choice import Simulator, for_deck, tries_embedded
from ..simulation.circuit import Circuit
from ..simulation.embedded import NO_GUESS, THOROUGH, Effort, Sweep
from ..simulation.fixture import Fixture, Indices, Mounted, Refused, reading
from ..simulation.system import Floats
from .schedule import NOMINAL, Group, Run, Schedule
from .variation import Knobs, Variation
from .vetting import excuse

_NO_NODES = np.empty(0, np.int64)
_NUDGE = 0.02
"""The relative change from which an oscillator's slopes are estimated."""
MakeKnobs = Callable[[Fixture, Mounted], Knobs]


class Builds(NamedTuple):
    variation: Variation
    shifts: Floats
    """[build, source]"""


class Outcome(NamedTuple):
    """What one run gave. Only an embedded one has a solution."""

    run: Run
    converged: NDArray[np.bool_]
    data: NDArray[Any]
    """[case, probe, point]"""
    solution: Any = None
    bench: int = 0


class _Failed(Exception):
    """A case did not converge."""


class Trial:
    """`values` and `missing` have one number for each of the schedule's rows, as `Measure.read` gives them.

    A trial ends at the first case that does not converge, unless it is `patient`; such a case is then
    missing. It starts from the operating points of a trial `near` it, which has the same parts on the same
    nodes. With the simulator `auto` it is embedded if it can be, and else `obstacle` says why not. Only a
    `traced` transient has slopes.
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
        self.schedule, self.design, self.builds = schedule, design, builds
        self.effort, self.patient, self.traced = effort, patient, traced
        self.memory: dict[Any, Any] = near.memory if near else {}
        """What depends on the parts and their connections, but not on their sizes."""
        self.outcomes: list[Outcome] = []
        self.mounted: dict[int, Mounted] = {}
        self.biases: dict[int, Sweep] = {}
        self.obstacle, self.converged = "", True
        try:
            self._simulate(near, simulator)
        except (_Failed, Refused) as failure:
            if isinstance(failure, Refused):
                excuse(schedule.sheet, design, failure)
            self.outcomes, self.mounted, self.converged = [], {}, False
            self.values, self.missing = np.zeros(schedule.size), np.ones(schedule.size)
        else:
            self._read()

    def _simulate(self, near: "Trial | None", simulator: Simulator) -> None:
        if tries_embedded(simulator):
            try:
                for group in self.schedule.groups.values():
                    self._embedded(group, near)
                return
            except Unsupported as lack:
                self.outcomes, self.mounted, self.obstacle, self.converged = [], {}, str(lack), True
        simulator = for_deck(simulator, self.schedule.sheet.kit, self.design)
        for group in self.schedule.groups.values():
            self._by_netlist(group, simulator)

    def _read(self) -> None:
        self.values, self.missing = np.empty(self.schedule.size), np.zeros(self.schedule.size)
        for run, converged, data, _, _ in self.outcomes:
            for goal, probes, rows, temps in run.readings:
                values, missing = goal.judge(data[:, probes], temps)
                self.values[rows] = values.ravel()
                if not self.converged:
                    missing = np.where(converged, missing, 1.0)
                if any(missing.tolist()):
                    self.missing[rows] = missing.repeat(values.shape[1])

    def _keep(self, outcome: Outcome) -> None:
        if not all(outcome.converged.tolist()):
            if not self.patient:
                raise _Failed
            self.converged = False
        self.outcomes.append(outcome)

    def _mount(self, group: Group, near: "Trial | None") -> Mounted:
        fixture = self.schedule.sheet.benches[group.bench].fixture
        if not group.bound:
            group.bind(fixture.bare)
        like = near.mounted.get(group.bench) if near else None
        mounted = fixture.mount(self.design, group.corners, like, compact=self.builds is None)
        self.mounted[group.bench] = mounted
        if self.builds is not None:
            columns, matrix = self.knobs("variation", group.bench, self.builds.variation.knobs)
            shifts = self.builds.shifts[group.builds] * (group.builds != NOMINAL)[:, None]
            mounted.equations.values[:, columns] *= np.exp(shifts @ matrix.T)
        return mounted

    def _embedded(self, group: Group, near: "Trial | None") -> None:
        equations, effort, bench = self._mount(group, near).equations, self.effort, group.bench
        if near is not None and not (near.schedule is self.schedule and near._is_like(self, bench)):
            near = None
        # Where sweeps and transients start. A thorough trial starts each cold, as ngspice does.
        rest = NO_GUESS
        if group.detail is not None:
            unbiased = group.small_signals_only and equations.linear
            guess = near.biases[bench].states[:, 0] if near and bench in near.biases else NO_GUESS
            aids = dc.NO_SOLUTION if unbiased else effort.aids
            bias = self.biases[bench] = embedded.sweep(equations, detail=group.detail, guess=guess, aids=aids)
            if not (self.patient or all(bias.converged.tolist())):
                raise _Failed
            if effort != THOROUGH and not unbiased:
                rest = bias.states[:, 0]
        solution: Any
        for run in group.runs.values():
            analysis, variants = run.analysis, run.variants
            if analysis.kind == "op":
                states = bias.states[variants, 0]
                data = states[:, run.pairs[:, 0]] - states[:, run.pairs[:, 1]]
                self._keep(Outcome(run, bias.converged[variants], data[:, :, None], bias, bench))
                continue
            if analysis.kind in embedded.DETAIL:
                solution = embedded.respond(
                    bias, analysis.kind, analysis.values, run.pairs, variants, run.signals
                )
            else:
                own = equations if run.whole else equations.chosen(variants)
                start = rest if run.whole or not len(rest) else rest[variants]
                if analysis.kind == "tran":
                    solution = embedded.integrate(own, analysis, run.pairs, effort, self.traced, start)
                else:
                    if near and near.converged:
                        start = near.outcomes[len(self.outcomes)].solution.states[:, 0].copy()
                    source, steps = analysis.source, analysis.values
                    solution = embedded.sweep(own, source, steps, run.pairs, guess=start, aids=effort.aids)
            self._keep(Outcome(run, solution.converged, solution.data, solution, bench))

    def _is_like(self, other: "Trial", bench: int) -> bool:
        """Whether both are embedded, and have as many unknowns."""
        mine = self.mounted.get(bench)
        return mine is not None and mine.equations.size == other.mounted[bench].equations.size

    def _by_netlist(self, group: Group, simulator: Simulator) -> None:
        """Simulate deck by deck. Each serves all the temperatures and analyses of one corner and build."""
        kit, bench = self.schedule.sheet.kit, self.schedule.sheet.benches[group.bench]
        netlist = kit.under(bench.netlist, self.design)
        plain = Circuit(netlist.extended(kit.elements(self.design)))
        data = {key: run.blank() for key, run in group.runs.items()}
        for deck in group.decks(bench):
            circuit, analyses = plain, list(deck.analyses.values())
            with reading():
                if deck.build != NOMINAL and self.builds is not None:
                    variation, shifts = self.builds
                    circuit = Circuit(variation.built(self.design, shifts[deck.build], netlist, deck.corner))
                found = circuit.run_all(analyses, np.array(deck.temps), simulator, deck.corner)
            if not (self.patient or all(result.converged for result in found)):
                raise _Failed
            results = dict(zip(deck.analyses, found, strict=True))
            for key, case, temp in deck.cases:
                run = group.runs[key]
                if (result := results[run.analysis.key]).converged:
                    data[key][case] = 0
                    for goal, probes, _, _ in run.readings:
                        data[key][case, probes] = goal.data(result)[temp]
        for key, run in group.runs.items():
            self._keep(Outcome(run, np.isfinite(data[key]).all(axis=(1, 2)), data[key], None, group.bench))

    def shown(self) -> Iterator[tuple[slice, Floats]]:
        """For each entry, in any order, its rows and its measure [case, point] over the whole sweep."""
        for outcome in self.outcomes:
            for goal, probes, rows, temps in outcome.run.readings:
                values = goal.shown(outcome.data[:, probes], temps)
                values[~outcome.converged] = np.nan
                yield rows, values

    def knobs(self, name: Any, bench: int, make: MakeKnobs) -> Knobs:
        mounted = self.mounted[bench]
        key = name, bench, mounted.layout
        if (found := self.memory.get(key)) is None:
            found = self.memory[key] = make(self.schedule.sheet.benches[bench].fixture, mounted)
        return found

    def slopes(self, rows: Indices, name: Any, make: MakeKnobs, links: bool = False) -> tuple[Floats, Floats]:
        """The derivatives of some rows, in rising order, of a trial that is embedded.

        They are by the variables of the knobs that `make` gives, and which are kept under `name`. With
        `links`, there are also those by a conductance and a capacitance between each pair of nodes:
        [row, pair, 2]. An oscillator has none by links.
        """
        pairs = self.design.nodes * (self.design.nodes - 1) // 2 if links else 0
        knobs = {bench: self.knobs(name, bench, make) for bench in self.mounted}
        count = knobs[self.outcomes[0].bench].matrix.shape[1]
        by_variable, by_link = np.zeros((len(rows), count)), np.zeros((len(rows), pairs, 2))
        for outcome in self.outcomes:
            if self._oscillates(outcome.run):
                for own, found in self._differences(outcome, knobs[outcome.bench]):
                    first, end = rows.searchsorted((own.start, own.stop)).tolist()
                    by_variable[first:end] = found[rows[first:end] - own.start]
            elif seeds := _seeds(outcome, rows):
                places, *request = seeds
                columns, matrix = knobs[outcome.bench]
                nodes = self.mounted[outcome.bench].places if links else _NO_NODES
                found = outcome.solution.slopes(Request._make([*request, outcome.run.pairs, columns, nodes]))
                by_variable[places] = found[:, : len(columns)] @ matrix
                if links:
                    by_link[places] = found[:, len(columns) :].reshape(len(found), pairs, 2)
        return by_variable, by_link

    def _oscillates(self, run: Run) -> bool:
        """Adjoints hold the time steps still, which is far off for an oscillator that snaps over."""
        return any(each.goal.oscillates and not self.missing[each.rows].all() for each in run.readings)

    def _differences(self, outcome: Outcome, knobs: Knobs) -> Iterator[tuple[slice, Floats]]:
        """For each reading of a transient, its rows and their slopes [row, variable], from one more run."""
        run, equations, count = outcome.run, outcome.solution.equations, knobs.matrix.shape[1]
        cases = len(equations.temps)
        variants = np.tile(np.arange(cases), count)
        values = equations.values[variants % len(equations.values)]
        values[:, knobs.columns] *= np.exp(_NUDGE * knobs.matrix.T).repeat(cases, axis=0)
        nudged = equations.varied(values, equations.temps[variants])
        course = embedded.integrate(nudged, run.analysis, run.pairs, self.effort)
        for goal, probes, rows, temps in run.readings if count else ():
            before, lacked = self.values[rows].reshape(cases, -1), self.missing[rows].reshape(cases, -1)
            after, lacks = goal.judge(course.data[:, probes], temps[variants])
            before, lacked, lacks = before[variants], lacked[variants], lacks[:, None]
            changes = np.where(lacked > 0, lacks - lacked, after - before)
            valid = course.converged[:, None] & ((lacks > 0) == (lacked > 0))
            yield rows, np.where(valid, changes / _NUDGE, 0).reshape(count, -1).T


def _seeds(outcome: Outcome, rows: Indices) -> list[NDArray[Any]] | None:
    """The places among `rows` that an outcome gives, and then the start of their `Request`."""
    run, blocks, done = outcome.run, [], 0
    for goal, probes, own, _ in run.readings:
        first, end = rows.searchsorted((own.start, own.stop)).tolist()
        if first < end:
            cases, columns = np.divmod(rows[first:end] - own.start, len(goal.columns))
            entries, which, points, weights = goal.measure.seeds(outcome.data[:, probes], cases, columns)
            which = which + probes.start if probes.step is None else probes.start - which
            cases = run.variants[cases] if run.analysis.kind == "op" else cases
            weights = weights.astype(complex, copy=False)
            blocks.append([np.arange(first, end), cases, entries + done, which, points, weights])
            done += end - first
    if len(blocks) > 1:
        return [np.concatenate(column) for column in zip(*blocks, strict=True)]
    return blocks[0] if blocks else None
