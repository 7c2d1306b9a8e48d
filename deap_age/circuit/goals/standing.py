"""Where a design stands against the whole datasheet."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..devices.kit import Design
from .checks import Duty, duties
from .datasheet import Datasheet
from .errors import aim_scale, scaled
from .objective import BRISK, FAILED_LOSS, Budget, Candidate, Objective, Prices
from .schedule import Entry, Schedule, between_points, everything, in_builds
from .trial import Builds, Trial

GATE = 2.5
"""In resolutions: the error below which a search takes on more of the datasheet."""
FREE_CORNERS = 16
"""So many corners cost little more than one, in vector lanes, unless transistors come from tables."""
_BUILDS, _SEED = 256, 1
"""The builds that a search sees. The verdict draws others."""
_REACH = 5.0
"""Standard deviations from a limit, beyond which a search takes a case to hold in every build."""
_REMEMBERED_ROWS = 400_000
"""Over all the standings that are kept, since each holds several numbers for a row."""
_SOLVED_LOSS = -20.0
"""Where the losses of solved designs lie, if there is an aim that tells them apart."""


class Standing(NamedTuple):
    loss: float
    solved: bool
    """By the embedded simulator, and on the builds that the search sees."""
    candidate: Candidate
    sigmas: Sequence[float] | None
    """What it takes for each goal to reach the yield, as far as those builds tell."""


def costly(sheet: Datasheet) -> bool:
    """Whether each corner costs a simulation of its own."""
    if "costly" not in sheet.memory:
        trial = Trial(
            Schedule(sheet, everything(sheet)[:1]), sheet.kit.pack([], [], [], len(sheet.kit.ports))
        )
        sheet.memory["costly"] = bool(trial.obstacle) or any(each.tabulated for each in sheet.kit.components)
    return sheet.memory["costly"]


def _typical(sheet: Datasheet, number: int) -> list[int]:
    """A goal's cases, or if they are many or costly, those at the middle one of the problem's corners."""
    corners = [sheet.benches[sheet.homes[number]].corners[case] for case in sheet.cases[number]]
    if len(corners) <= FREE_CORNERS and not costly(sheet):
        return list(range(len(corners)))
    middle = {
        key: values[0] if key == "lib" else sorted(values)[len(values) // 2]
        for key, values in sheet.corners.items()
    }
    distances = [sum(corner.get(key, value) != value for key, value in middle.items()) for corner in corners]
    return np.flatnonzero(np.equal(distances, min(distances)))[:FREE_CORNERS].tolist()


def default_sigmas(sheet: Datasheet) -> list[float] | None:
    """Enough for the yield, if four limits share the failures."""
    sigma = NormalDist().inv_cdf(1 - (1 - sheet.rules.min_yield) / 4)
    return None if sheet.rules.exact_parts else [sigma] * len(sheet.goals)


def kept(sheet: Datasheet, name: str, prices: Prices, budget: Budget) -> Objective:
    """The `rough` or the `whole` objective, which are the same for every design."""
    key = name, replace(prices, terms=(), emphasis=prices.emphasis and tuple(prices.emphasis))
    if (objective := sheet.memory.get(key)) is None:
        if name == "whole":
            finer = between_points(sheet)
            curves = {
                entry.number
                for entry in finer
                if entry.goal.measure.points is not None and not entry.goal.aim
            }
            entries = [entry for entry in everything(sheet) if entry.number not in curves] + finer
            objective = Objective(sheet, entries, prices, default_sigmas(sheet))
        else:
            entries = [
                entry._replace(cases=_typical(sheet, entry.number))
                for entry in everything(sheet)
                if entry.goal.points
            ]
            entries = (
                [entry for entry in entries if entry.goal.analysis.kind != "tran"]
                or entries
                or everything(sheet)
            )
            objective = Objective(sheet, entries, prices, duties=duties_at(sheet, entries, 1), quick=True)
        if prices.emphasis is None:
            sheet.memory[key] = objective
    objective = copy.copy(objective)
    objective.prices, objective.budget = prices, budget
    return objective


def duties_at(sheet: Datasheet, entries: Sequence[Entry], most: int) -> list[Duty]:
    """The operating points of the first few corners that some entries use."""
    used = {
        (sheet.homes[e.number], sheet.benches[sheet.homes[e.number]].biases[sheet.cases[e.number][case]])
        for e in entries
        for case in e.cases
    }
    found = [
        (home, analysis, [c for c in corners if (home, c) in used][:most])
        for home, analysis, corners in duties(sheet)
    ]
    return [duty for duty in found if duty[1].kind == "op" and duty[2]]


def worst_aims(objective: Objective, candidate: Candidate) -> dict[int, float]:
    """For each goal with an aim, its worst response."""
    found = {}
    for (number, goal, *_), rows in zip(objective.schedule.entries, objective.schedule.rows, strict=True):
        if goal.aim and goal is objective.sheet.goals[number]:
            responses = scaled(candidate.trial.values[rows], *aim_scale(goal))
            found[number] = float(responses.max() if goal.aim == "min" else responses.min())
    return found


def _sampled(objective: Objective, candidate: Candidate) -> tuple[float, list[float]]:
    """The yield of the search's builds, and the sigmas that cover how far they stray."""
    sheet, schedule, sigmas = objective.sheet, objective.schedule, list(objective.sigmas or ())
    variation, (lower, upper) = objective.variation(candidate), schedule.limits()
    values, guards = (
        candidate.trial.values,
        np.zeros(schedule.size) if candidate.guards is None else candidate.guards,
    )
    tolerances = schedule.by_row([entry.goal.tolerance for entry in schedule.entries])
    close = (np.minimum(values - lower, upper - values) + tolerances < _REACH * guards) | (
        objective.slack(candidate) < 1
    )
    entries, places = [], []
    for entry, rows in zip(schedule.entries, schedule.rows, strict=True):
        cases = np.flatnonzero(close[rows].reshape(len(entry.cases), -1).any(axis=1))
        if len(cases):
            entries.append(entry._replace(cases=[entry.cases[case] for case in cases.tolist()]))
            places.append(np.arange(rows.start, rows.stop).reshape(len(entry.cases), -1)[cases].ravel())
    if not (entries and variation.sources):
        return 1.0, sigmas
    builds = Builds(
        variation,
        variation.draw(candidate.design, _BUILDS if candidate.trial.mounted else _BUILDS // 8, _SEED),
    )
    count = len(builds.shifts)
    trial = Trial(
        Schedule(sheet, in_builds(entries, count)), candidate.design, builds, effort=BRISK, patient=True
    )
    passed = np.ones(count, bool)
    for entry, rows, own in zip(entries, trial.schedule.rows, places, strict=True):
        found, absent = trial.values[rows].reshape(count, -1), trial.missing[rows].reshape(count, -1)
        inside = (found >= (lower - tolerances)[own]) & (found <= (upper + tolerances)[own]) & (absent == 0)
        passed &= inside.all(axis=1)
        if (failed := 1 - inside.all(axis=1).mean()) > (1 - sheet.rules.min_yield) / 4:
            # The limit lies `distance` deviations away, but fails as if it were only `seeming`.
            distance = ((np.minimum(values - lower, upper - values) + tolerances) / (guards + 1e-300))[
                own
            ].min()
            seeming = max(NormalDist().inv_cdf(1 - min(failed, 0.3)), 0.5)
            sigmas[entry.number] *= min(max(distance / seeming, 1), 4)
    return float(passed.mean()), sigmas


def standing(sheet: Datasheet, design: Design, prices: Prices = Prices()) -> Standing:
    """Judge a design on everything. A design that was judged lately is not simulated again."""
    recent = sheet.memory.setdefault("standings", {})
    key = design.key, tuple(prices.terms), prices.emphasis and tuple(prices.emphasis), prices.max_parts
    if key not in recent:
        rows = next((each.candidate.trial.schedule.size for each in recent.values()), 0)
        if len(recent) > 32 or len(recent) * rows > _REMEMBERED_ROWS:
            del recent[next(iter(recent))]
        recent[key] = _standing(sheet, design, prices)
    return recent[key]


def _standing(sheet: Datasheet, design: Design, prices: Prices) -> Standing:
    objective = kept(sheet, "whole", prices, Budget())
    candidate, sigmas = objective.score(design, patient=True), objective.sigmas
    if not candidate.trial.converged:
        return Standing(min(candidate.loss + prices.fault, FAILED_LOSS), False, candidate, sigmas)
    near = candidate.squares < GATE**2
    objective.duties, objective.quick = (
        (None, False) if near else (kept(sheet, "rough", prices, Budget()).duties, True)
    )
    solved, loss = objective.check(candidate).met, candidate.loss
    if sigmas is not None and candidate.squares < 1 and not candidate.fault:
        share, sigmas = _sampled(objective, candidate)
        lower, upper = objective.schedule.limits()
        tolerances, values = (
            objective.schedule.by_row([e.goal.tolerance for e in objective.schedule.entries]),
            candidate.trial.values,
        )
        exact = (
            bool(((values >= lower - tolerances) & (values <= upper + tolerances)).all())
            and not candidate.trial.missing.any()
        )
        reached = (
            exact
            and 1 - share <= 0.6 * (1 - sheet.rules.min_yield)
            and len(design.kinds) <= sheet.rules.max_parts
        )
        loss, solved = loss + prices.unmet * (solved - reached), reached
    if solved and (aims := worst_aims(objective, candidate)):
        total = sum(value if sheet.goals[number].aim == "min" else -value for number, value in aims.items())
        loss = _SOLVED_LOSS + min(total / len(aims), 150) / 10 + prices.steady * len(design.kinds) / 10
        loss += sum(term(design) for term in prices.terms)
    return Standing(loss, solved, candidate, sigmas)
