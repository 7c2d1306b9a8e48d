"""Every limit of a datasheet, on its own sweep and on the finer one, and how far values lie inside them."""

from typing import Any, NamedTuple

import numpy as np

from ..devices.kit import Design
from ..goals.datasheet import CHECKS, Datasheet
from ..goals.goal import Goal
from ..goals.schedule import Schedule, between_points, everything
from ..goals.trial import Trial
from ..simulation.choice import Simulator
from ..simulation.system import Floats


def by_hits(sheet: Datasheet) -> bool:
    """Whether a problem is judged as the AGE paper judges: with exact parts, and with no checks."""
    return sheet.rules.exact_parts and not any(map(sheet.rules.checks, CHECKS))


class Worst(NamedTuple):
    """Where a goal comes nearest to its limit, or lies furthest past it, or else is worst for its aim."""

    goal: Goal
    value: float
    """NaN if the measure does not exist there."""
    lower: float
    upper: float
    margin: float
    """How far the value lies inside its limit, in the measure's unit. A miss is negative."""
    corner: dict[str, Any]
    point: float | None
    """The place on the sweep, if the measure is a curve."""
    least: float
    most: float
    """The measure's range over all corners."""
    row: int


class Limits:
    """Its rows are those of `schedule`: first each goal as it is stated, and then the finer sweeps."""

    def __init__(self, sheet: Datasheet) -> None:
        self.sheet, self.entries = sheet, everything(sheet) + between_points(sheet)
        self.schedule = schedule = Schedule(sheet, self.entries)
        self.lower, self.upper = schedule.limits()
        self.goals = schedule.by_row([entry.number for entry in self.entries])
        self.tolerance = schedule.by_row([entry.goal.tolerance for entry in self.entries])
        self.resolution = schedule.by_row([sheet.goals[entry.number].resolution for entry in self.entries])
        self.stated = schedule.rows[len(sheet.goals) - 1].stop
        """The number of rows before the finer sweeps."""

    @staticmethod
    def of(sheet: Datasheet) -> "Limits":
        if "limits" not in sheet.memory:
            sheet.memory["limits"] = Limits(sheet)
        return sheet.memory["limits"]

    def trial(self, design: Design, simulator: Simulator = "auto") -> Trial:
        return Trial(self.schedule, design, simulator=simulator, patient=True)

    def slack(self, values: Floats) -> Floats:
        """How far values [..., row] lie inside their limits, in resolutions. One that is NaN misses."""
        with np.errstate(invalid="ignore"):
            inside = self.tolerance - np.maximum(self.lower - values, values - self.upper)
        return np.where(np.isnan(inside), -np.inf, inside / self.resolution)

    def by_goal(self, values: Floats) -> Floats:
        """The least slack [..., goal]."""
        slack, least = self.slack(values), np.full((*values.shape[:-1], len(self.sheet.goals)), np.inf)
        for entry, rows in zip(self.entries, self.schedule.rows, strict=True):
            least[..., entry.number] = np.minimum(least[..., entry.number], slack[..., rows].min(axis=-1))
        return least

    def place(self, row: int) -> tuple[int, int, int]:
        """A row's entry, its case, and its place among the entry's judged points."""
        entry = next(at for at, rows in enumerate(self.schedule.rows) if row < rows.stop)
        case, column = divmod(row - self.schedule.rows[entry].start, len(self.entries[entry].goal.columns))
        return entry, case, column

    def worst(self, values: Floats) -> list[Worst]:
        found, slack = [], self.slack(values)
        for number, goal in enumerate(self.sheet.goals):
            rows = np.flatnonzero(self.goals == number)
            own = values[rows]
            row = int(rows[(slack[rows] if goal.points else own if goal.aim == "max" else -own).argmin()])
            entry, case, column = self.place(row)
            swept = self.entries[entry].goal
            curve = swept.measure.points is not None and len(swept.analysis.values) > 1
            found.append(
                Worst(
                    goal,
                    float(values[row]),
                    float(self.lower[row]),
                    float(self.upper[row]),
                    float(slack[row] * self.resolution[row]),
                    self.sheet.corner_of(number, case),
                    float(swept.analysis.values[swept.columns[column]]) if curve else None,
                    float(own.min()),
                    float(own.max()),
                    row,
                )
            )
        return found


def measured(trial: Trial) -> Floats:
    """The values of a patient trial, which are NaN where a measure does not exist."""
    return np.where(trial.missing > 0, np.nan, trial.values)


def curves(trial: Trial) -> list[Floats]:
    """For each entry of a trial's schedule, its measure [case, point] over the whole sweep."""
    by_start = {rows.start: values for rows, values in trial.shown()}
    return [by_start[rows.start] for rows in trial.schedule.rows]
