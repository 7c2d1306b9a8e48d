"""Which cases of which goals to simulate, arranged so that they share all the work that they can."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..netlist.deck import Corner
from ..netlist.expression import Probe
from ..simulation.analysis import Analysis
from ..simulation.embedded import DETAIL, NO_PROBES
from ..simulation.equations import Equations
from ..simulation.fixture import Indices
from ..simulation.system import Floats
from .datasheet import Bench, Datasheet
from .goal import Goal

NOMINAL = -1
"""The build in which nothing varies."""
_NOISES = [Probe("onoise", ()), Probe("inoise", ())]
"""What a noise analysis gives, whatever its goals read."""


class Entry(NamedTuple):
    """A goal, or its finer form, at some of its cases, each in some build."""

    number: int
    goal: Goal
    cases: Sequence[int]
    builds: Sequence[int] | None = None


class Reading(NamedTuple):
    goal: Goal
    probes: slice
    rows: slice
    temps: Indices
    """For each case, its place among the goal's temperatures."""


@dataclass
class Run:
    """One analysis of some cases, and the goals that read it."""

    analysis: Analysis
    corners: list[int]
    variants: Indices
    """For each case, its variant of the group."""
    probes: list[Probe] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    whole: bool = False
    """Whether the cases are just the group's variants."""
    pairs: Any = None
    """The unknowns that each probe reads."""
    signals: Any = None
    """[case, source]"""

    def place(self, probes: Sequence[Probe]) -> slice:
        """Where a measure's probes lie among the run's, which gain them if need be."""
        wanted = list(probes)
        if self.analysis.kind == "noise":
            self.probes = _NOISES
            if wanted == _NOISES[::-1]:
                return slice(1, None, -1)
        for start in range(len(self.probes)):
            if self.probes[start : start + len(wanted)] == wanted:
                return slice(start, start + len(wanted))
        self.probes += wanted
        return slice(len(self.probes) - len(wanted), len(self.probes))

    def blank(self) -> NDArray[Any]:
        """Data [case, probe, point] that are all NaN."""
        shape = len(self.corners), len(self.probes), len(self.analysis.values)
        return np.full(shape, np.nan, complex if self.analysis.kind == "ac" else float)


@dataclass
class Loading:
    """What one deck is to simulate: some analyses, by their keys, at some temperatures."""

    corner: Corner
    build: int
    analyses: dict[Any, Analysis] = field(default_factory=dict)
    temps: list[float] = field(default_factory=list)
    cases: list[tuple[Any, int, int]] = field(default_factory=list)
    """Each is the key of a run, its case, and the place of its temperature."""


@dataclass
class Group:
    """The runs on one bench. Its variants are those that differ in more than their signals."""

    bench: int
    variants: dict[tuple[int, int], int] = field(default_factory=dict)
    runs: dict[Any, Run] = field(default_factory=dict)
    bound: bool = False

    @cached_property
    def corners(self) -> Indices:
        return np.array([corner for corner, _ in self.variants], np.int64)

    @cached_property
    def builds(self) -> Indices:
        return np.array([build for _, build in self.variants], np.int64)

    @cached_property
    def detail(self) -> int | None:
        """What the operating points must give, or None if no run needs them."""
        kinds = [run.analysis.kind for run in self.runs.values() if run.analysis.kind not in ("dc", "tran")]
        return max(DETAIL.get(kind, 0) for kind in kinds) if kinds else None

    @cached_property
    def small_signals_only(self) -> bool:
        return all(run.analysis.kind in DETAIL for run in self.runs.values())

    def bind(self, bare: Equations) -> None:
        """Find the runs' probes and signals in the equations of the bare bench, at all its corners."""
        for run in self.runs.values():
            analysis = run.analysis
            probes = [Probe("v", analysis.output)] if analysis.kind == "noise" else run.probes
            run.pairs = bare.names.probes(probes) if probes else NO_PROBES
            run.whole = run.variants.tolist() == list(range(len(self.variants)))
            if analysis.kind in DETAIL:
                run.signals = bare.signals(analysis.source)[run.corners]
        self.bound = True

    def decks(self, bench: Bench) -> list[Loading]:
        """The runs, arranged for a simulator that loads a deck for each corner and build."""
        found: dict[Any, Loading] = {}
        builds = self.builds.tolist()
        for key, run in self.runs.items():
            for case, (number, variant) in enumerate(zip(run.corners, run.variants.tolist(), strict=True)):
                corner = dict(bench.corners[number if run.analysis.kind == "ac" else bench.biases[number]])
                sweeps_temp, temp = corner.pop("temp", None) is None, float(bench.temps[number])
                identity = tuple(corner.items()), builds[variant], sweeps_temp
                deck = found.setdefault(identity, Loading(corner, builds[variant]))
                deck.analyses[run.analysis.key] = run.analysis
                deck.temps += [] if temp in deck.temps else [temp]
                deck.cases.append((key, case, deck.temps.index(temp)))
        return list(found.values())


class Schedule:
    """Its *rows* run entry by entry, case by case, over the judged points."""

    def __init__(self, sheet: Datasheet, entries: Iterable[Entry]) -> None:
        self.sheet, self.entries = sheet, list(entries)
        self.groups: dict[int, Group] = {}
        self.rows: list[slice] = []
        """Those of each entry."""
        self.size = 0
        for entry in self.entries:
            self._add(entry)

    def _add(self, entry: Entry) -> None:
        sheet, goal, analysis = self.sheet, entry.goal, entry.goal.analysis
        home = sheet.homes[entry.number]
        group, biases = self.groups.setdefault(home, Group(home)), sheet.benches[home].biases
        corners = [sheet.cases[entry.number][case] for case in entry.cases]
        builds = entry.builds or [NOMINAL] * len(corners)
        pairs = [(biases[corner], build) for corner, build in zip(corners, builds, strict=True)]
        variants = [group.variants.setdefault(pair, len(group.variants)) for pair in pairs]
        key = analysis.key, tuple(variants), tuple(corners) if analysis.kind == "ac" else None
        run = group.runs.setdefault(key, Run(analysis, corners, np.array(variants, np.int64)))
        probes = run.place(goal.measure.probes)
        rows = slice(self.size, self.size + len(corners) * len(goal.columns))
        run.readings.append(Reading(goal, probes, rows, np.array(entry.cases) % len(goal.temps)))
        self.rows.append(rows)
        self.size = rows.stop

    def limits(self) -> tuple[Floats, Floats]:
        """The `lower` and the `upper` of each row."""
        lower, upper = self._limits.copy()
        return lower, upper

    @cached_property
    def _limits(self) -> Floats:
        limits = np.empty((2, self.size))
        for (_, goal, cases, _), rows in zip(self.entries, self.rows, strict=True):
            judged = np.array(cases)[:, None] % len(goal.temps), goal.columns
            limits[0, rows], limits[1, rows] = goal.lower[judged].ravel(), goal.upper[judged].ravel()
        return limits

    def by_row(self, values: Sequence[Any]) -> NDArray[Any]:
        """One value for each entry, repeated over its rows."""
        return np.repeat(values, [rows.stop - rows.start for rows in self.rows])


def everything(sheet: Datasheet) -> list[Entry]:
    """Each goal at all its cases."""
    return [Entry(number, goal, range(len(sheet.cases[number]))) for number, goal in enumerate(sheet.goals)]


def between_points(sheet: Datasheet) -> list[Entry]:
    """The finer forms of the goals with limits, unless that check is ignored."""
    entries = everything(sheet) if sheet.rules.checks("between-points") else []
    return [
        entry._replace(goal=finer) for entry in entries if entry.goal.points and (finer := entry.goal.finer)
    ]


def in_builds(entries: Iterable[Entry], count: int) -> list[Entry]:
    """The entries' cases in each of so many builds, build by build."""
    return [
        Entry(number, goal, [*cases] * count, np.arange(count).repeat(len(cases)).tolist())
        for number, goal, cases, _ in entries
    ]
