"""The parts that move a circuit's goals most, and the goals that pull against each other."""

import math
from typing import NamedTuple

import numpy as np

from ..design.least_squares import best_step
from ..design.sizing import Model
from ..goals.objective import Objective
from ..goals.trial import Builds
from ..goals.variation import TOLERANCE, Variation
from .builds import simulated
from .correction import with_families
from .limits import Limits, measured
from .verdict import Verdict

_NEAR = 0.7
"""The change in the logarithm of a size over which a linear model is trusted."""
_TIGHT = 25.0
"""A goal with a margin of more resolutions stands in nobody's way, whatever its derivatives say."""
_SLIGHT = 0.03
"""A smaller share of a goal's variance is not worth a row."""
_MENDED = 0.25
"""A goal can be met if sizing leaves at most this share of its squared error."""


class Influence(NamedTuple):
    """What one standard deviation of a source of variation does to the goal whose margin it takes most of."""

    source: str
    variation: str
    goal: int
    change: float
    share: float
    """Of the variance of that goal's worst value."""


def influences(verdict: Verdict, most: int = 5) -> list[Influence]:
    """The sources of variation that take most of some goal's margin, the strongest first."""
    sheet, design, limits = verdict.spec.sheet, verdict.design, Limits.of(verdict.spec.sheet)
    variation, nominal = Variation(sheet.kit, design, sheet.rules), measured(verdict.seen)
    goals = [
        (n, each) for n, each in enumerate(verdict.goals) if math.isfinite(each.margin + nominal[each.row])
    ]
    if not (variation.sources and goals):
        return []
    places = [limits.place(worst.row) for _, worst in goals]
    entries = [limits.entries[entry]._replace(cases=[case]) for entry, case, _ in places]
    starts = np.cumsum([0, *(len(entry.goal.columns) for entry in entries)])[:-1]
    builds = Builds(variation, np.diag(variation.deviations(design)))
    with np.errstate(all="ignore"):
        values = np.vstack([values for values, _ in simulated(limits, entries, design, builds, "auto")])
    changes = values[:, starts + [column for *_, column in places]] - [nominal[each.row] for _, each in goals]
    changes = np.nan_to_num(changes)
    taken = np.abs(changes) / [max(each.margin, each.goal.resolution / 10) for _, each in goals]
    shares = changes**2 / ((changes**2).sum(axis=0) + 1e-300)
    taken[shares < _SLIGHT] = 0
    names, widths, found = sheet.kit.part_names(design), variation.widths(design), []
    for at in np.argsort(-taken.max(axis=1), kind="stable")[:most].tolist():
        source, goal = variation.sources[at], int(taken[at].argmax())
        if taken[at, goal] < 1e-3:
            break
        lot = f"all {sheet.kit.components[design.kinds[source.parts[0]]].name}"
        varies = f"±{100 * widths[at]:.2g}%" if source.shape == TOLERANCE else source.parameter.upper()
        found.append(
            Influence(
                lot if source.shared else names[source.parts[0]],
                "threshold" if source.parameter == "threshold" else varies,
                goals[goal][0],
                float(abs(changes[at, goal])),
                float(shares[at, goal]),
            )
        )
    return found


def conflicts(verdict: Verdict) -> dict[int, list[int] | None]:
    """For each goal that is missed, the others that stand in its way; None if no sizes near these meet it.

    By the linear model of this circuit, a missed goal conflicts with another if sizing could meet it alone,
    but not both together.
    """
    sheet = verdict.spec.sheet
    missed = [number for number, each in enumerate(verdict.goals) if -math.inf < each.margin < 0]
    if not (missed and verdict.seen.converged):
        return {}
    objective = Objective(sheet, Limits.of(sheet).entries)
    objective.offsets = verdict.offsets
    with np.errstate(all="ignore"):
        candidate = objective.score(with_families(verdict))
        if candidate.squares == math.inf:
            return {}
        model = Model(objective, candidate)
    errors = (objective.residual(candidate.response) * candidate.weights) ** 2
    room = np.maximum(model.low, -_NEAR), np.minimum(model.high, _NEAR)

    def can_meet(goal: int, *others: int) -> bool:
        weights = candidate.weights * np.isin(objective.goals, [goal, *others])
        squares = errors[objective.goals == goal].sum()
        limits = objective.lower, objective.upper
        left = best_step(model.jacobian, candidate.response, *limits, weights, 0.01 * squares, *room)[1]
        return bool(left <= _MENDED * squares)

    tight = [n for n, each in enumerate(verdict.goals) if each.margin < _TIGHT * each.goal.resolution]
    found: dict[int, list[int] | None] = dict.fromkeys(missed)
    for goal in (goal for goal in missed if model.jacobian.size and can_meet(goal)):
        rest = [n for n in tight if n != goal and (n not in missed or can_meet(n))]
        found[goal] = [other for other in rest if not can_meet(goal, other)]
    return found
