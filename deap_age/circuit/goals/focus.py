"""Which part of a datasheet a search works on.

It first meets the cheap goals at one corner. It then adds transients, finer sweeps, the corners that fail and
the spread of the parts, and last the aims.
"""

import math

import numpy as np

from ..simulation.system import Floats
from .checks import Duty, duties
from .datasheet import Datasheet
from .objective import Budget, Candidate, Objective, Prices
from .schedule import Entry, everything
from .standing import FREE_CORNERS, GATE, costly, duties_at, kept, standing, worst_aims

_WORST = 2
"""The cases of each goal that are added at a time, where each costs a simulation."""
_TRANSIENT_SLACK = 6.0
"""A transient is left out while it has so many resolutions to spare."""


class Focus:
    """The objective that a search works on. It only ever grows."""

    def __init__(self, sheet: Datasheet, budget: Budget, prices: Prices = Prices()) -> None:
        self.sheet, self.budget, self.prices = sheet, budget, prices
        self.objective = kept(sheet, "rough", prices, budget)
        self.rough = True
        self._cases: dict[int, set[int]] = {}
        self._squares, self._met = math.inf, False
        self._faulty: list[Duty] = []

    def due(self, candidate: Candidate) -> bool:
        """Whether a candidate has done well enough for another look at the whole."""
        if self.rough:
            return candidate.squares < GATE**2 and not candidate.fault
        return (candidate.met and not self._met) or (candidate.squares < self._squares / 4 and not self._met)

    def holds(self, candidate: Candidate) -> bool:
        """Whether a candidate that meets the objective also meets the limits that it leaves out."""
        whole = kept(self.sheet, "whole", self.prices, self.budget)
        return whole.schedule.size == self.objective.schedule.size or whole.score(candidate.design).met

    def _wanted(self, entry: Entry, slack: Floats, entries: list[Entry]) -> list[int]:
        """The cases of an entry to work on, given the slack of each."""
        sheet = self.sheet
        free = len(slack) <= FREE_CORNERS and not costly(sheet)
        worst = np.argsort(slack)[: len(slack) if free else _WORST].tolist()
        if entry.goal is not sheet.goals[entry.number] and sum(e.number == entry.number for e in entries) > 1:
            spare = 0.0  # It is a second sweep for one number.
        else:
            spare = (
                _TRANSIENT_SLACK if entry.goal.analysis.kind == "tran" and len(sheet.goals) > 2 else math.inf
            )
        return [
            case
            for case in worst
            if slack[worst[0]] < spare and (free or case == worst[0] or slack[case] < 1)
        ]

    def widen(self, candidate: Candidate) -> Candidate:
        """Take on what the design fails of the whole datasheet, and score it again."""
        self.budget.pay()
        sheet, found = self.sheet, standing(self.sheet, candidate.design, self.prices)
        whole, full = kept(sheet, "whole", self.prices, self.budget), found.candidate
        aims, entries = worst_aims(whole, full) if found.solved or self.objective.aims else {}, []
        slack = whole.slack(full) if full.squares < math.inf else np.zeros(whole.schedule.size)
        for number, (entry, rows) in enumerate(zip(whole.schedule.entries, whole.schedule.rows, strict=True)):
            cases = self._cases.setdefault(number, set())
            if entry.number in aims and entry.goal is sheet.goals[entry.number]:
                values = full.trial.values[rows].reshape(len(entry.cases), -1)
                cases.add(int((values if entry.goal.aim == "max" else -values).min(axis=1).argmin()))
            if entry.goal.points:
                cases.update(
                    self._wanted(
                        entry, slack[rows].reshape(len(entry.cases), -1).min(axis=1), whole.schedule.entries
                    )
                )
            if cases:
                entries.append(entry._replace(cases=sorted(cases)))
        for home, analysis, corners in duties(sheet):
            if full.fault and home == full.fault.bench and full.fault.corner in corners:
                self._faulty.append((home, analysis, [full.fault.corner]))
        sigmas, before = found.sigmas, self.objective.sigmas
        sigmas = [*map(max, sigmas, before)] if sigmas and before else sigmas
        checked = duties_at(sheet, entries, _WORST) + self._faulty
        self.objective = Objective(sheet, entries or everything(sheet), self.prices, sigmas, aims, checked)
        self.objective.budget, self.rough = self.budget, False
        again = self.objective.check(self.objective.score(candidate.design))
        self._squares, self._met = again.squares, again.met or bool(aims)
        return again
