"""Which cases of which goals to simulate, arranged so that they share all the work that they can."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..netlist.expression import Probe
from ..simulation.analysis import Analysis
from ..simulation.embedded import DETAIL, NO_PROBES
from ..simulation.equations import Equations
from ..simulation.fixture import Indices
from .datasheet import Datasheet
from .goal import Goal

NOMINAL = -1
"""The build in which nothing varies."""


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
    signals: Any = None


@dataclass
class Group:
    """The runs on one bench. Its variants are those that differ in more than their signals."""

    bench: int
    variants: dict[tuple[int, int], int] = field(default_factory=dict)
    runs: dict[Any, Run] = field(default_factory=dict)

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

    def bind(self, bare: Equations) -> None:
        """Find the runs' probes and signals in the equations of the bare bench, at all its corners."""
        for run in self.runs.values():
            analysis = run.analysis
            probes = [Probe("v", analysis.output)] if analysis.kind == "noise" else run.probes
            run.pairs = bare.names.probes(probes) if probes else NO_PROBES
            run.whole = run.variants.tolist() == list(range(len(self.variants)))
            if analysis.kind in DETAIL:
                run.signals = bare.signals(analysis.source)[run.corners]


_NOISES = [Probe("onoise", ()), Probe("inoise", ())]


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
        pairs = zip(corners, entry.builds or [NOMINAL] * len(corners), strict=True)
        variants = [
            group.variants.setdefault((biases[corner], build), len(group.variants)) for corner, build in pairs
        ]
        key = analysis.key, tuple(variants), tuple(corners) if analysis.kind == "ac" else None
        run = group.runs.setdefault(key, Run(analysis, corners, np.array(variants, np.int64)))
        run.probes = run.probes or (_NOISES[:] if analysis.kind == "noise" else [])
        own = list(goal.measure.probes)
        first = next(
            (at for at in range(len(run.probes)) if run.probes[at : at + len(own)] == own), len(run.probes)
        )
        if analysis.kind == "noise" and first == len(run.probes):
            probes = slice(None, None, -1)
        else:
            run.probes[first : first + len(own)], probes = own, slice(first, first + len(own))
        rows = slice(self.size, self.size + len(corners) * len(goal.columns))
        run.readings.append(Reading(goal, probes, rows, np.array(entry.cases) % len(goal.temps)))
        self.rows.append(rows)
        self.size = rows.stop

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The `lower` and the `upper` of each row."""
        sides = [
            [
                side[np.array(entry.cases) % len(side)][:, entry.goal.columns].ravel()
                for side in (entry.goal.lower, entry.goal.upper)
            ]
            for entry in self.entries
        ]
        return np.concatenate([lower for lower, _ in sides]), np.concatenate([upper for _, upper in sides])

    def by_row(self, values: Sequence[Any]) -> np.ndarray:
        """One value for each entry, repeated over its rows."""
        return np.repeat(values, [rows.stop - rows.start for rows in self.rows])


def everything(sheet: Datasheet) -> list[Entry]:
    """Each goal at all its cases."""
    return [Entry(number, goal, range(len(sheet.cases[number]))) for number, goal in enumerate(sheet.goals)]


def between_points(sheet: Datasheet) -> list[Entry]:
    """The finer forms of the goals with limits, unless that check is ignored."""
    wanted = [
        entry for entry in everything(sheet) if sheet.rules.checks("between-points") and entry.goal.points
    ]
    return [entry._replace(goal=entry.goal.finer) for entry in wanted if entry.goal.finer]


def in_builds(entries: Iterable[Entry], count: int) -> list[Entry]:
    """The entries' cases in each of so many builds, build by build."""
    return [
        Entry(
            entry.number, entry.goal, [*entry.cases] * count, [b for b in range(count) for _ in entry.cases]
        )
        for entry in entries
    ]
