"""From what goals measure to a sum of squared errors.

Each judged value becomes a *response* in units of its resolution; one with a limit far from zero is taken on
a logarithmic scale. Its error is its distance from a range that lies a little inside its limits.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from deap_common.kernels import kernel

from ..simulation.system import Floats
from .datasheet import Datasheet
from .goal import Goal
from .schedule import Schedule

_PERCENT = 0.05
"""The resolution on a logarithmic scale."""
_MARGIN = 0.25
"""Resolutions by which the aim lies inside a limit, or the error would only ever approach zero."""
_MISSING = 150.0
"""The least error of a measure that does not exist, which is more than that of nearly any that does."""
_KNEE = 3.0
"""Past this error, a goal counts by its error and not its square, so that none drowns the others."""
_AIM_SHARE = 0.1
"""The weight of an aim, which must not pull a limit through its margin."""

SOURCE, SIDE, BEND, SCALE, LOWER, UPPER, LEAST, MOST, SHARE, GOAL = range(10)
"""The columns of an error table. A row reads the schedule's row SOURCE, moved by SIDE standard deviations.
Its response aims between LOWER and UPPER, and its value meets the limits from LEAST to MOST."""


@kernel
def assess(
    values: Floats, missing: Floats, guards: Floats, table: Floats, goals: int
) -> tuple[Floats, float, bool]:
    """Returns the rows' responses, weights and scales; the sum of squares; and whether all limits are met."""
    out, sums, met = np.empty((3, len(table))), np.zeros(goals), True
    for row in range(len(table)):
        own, source = table[row], int(table[row, SOURCE])
        value, bend = values[source] + own[SIDE] * guards[source], own[BEND]
        response = own[SCALE] * (math.asinh(value / bend) if bend else value)
        scale = own[SCALE] / (math.hypot(value, bend) if bend else 1.0)
        if missing[source] > 0 or not abs(value) < 1e60:
            scale = _MISSING if own[UPPER] < math.inf else -_MISSING
            response = (own[UPPER] if scale > 0 else own[LOWER]) + scale * (1 + missing[source])
        met &= own[LEAST] <= value <= own[MOST] and not missing[source]
        sums[int(own[GOAL])] += own[SHARE] * max(response - own[UPPER], own[LOWER] - response, 0.0) ** 2
        out[0, row], out[2, row] = response, scale
    total = 0.0
    for goal in range(goals):
        root = math.sqrt(1 + sums[goal] / _KNEE**2)
        total, sums[goal] = total + sums[goal] / (1 + root) / _KNEE**2, root
    for row in range(len(table)):
        out[1, row] = math.sqrt(table[row, SHARE] * (1 + total) / sums[int(table[row, GOAL])])
    return out, _KNEE**2 * total * (2 + total), met


def _scale(goal: Goal) -> tuple[float, float]:
    """The bend of a goal's logarithmic scale, or 0 if it is linear, and the responses in one unit of it."""
    unit, limits = goal.measure.unit, np.concatenate([goal.lower.ravel(), goal.upper.ravel()])
    limits = limits[np.isfinite(limits)]
    widths = (goal.upper - goal.lower)[np.isfinite(goal.upper - goal.lower)] / 2 + goal.tolerance
    if unit in ("dB", "°") or not len(limits) or limits.min() * limits.max() <= 0:
        return 0.0, 1 / min(goal.resolution, widths.min(initial=np.inf) or np.inf)
    if len(widths) and (unit not in ("Hz", "s", "Ω") or limits.max() > 100 * limits.min()):
        return 0.0, 1 / (widths.min() if goal.tolerance else min(widths.min() or np.inf, 5 * goal.resolution))
    size = np.abs(limits).min()
    return size * (0.1 if unit == "V" else 1e-3), 1 / min(
        _PERCENT, widths.min(initial=np.inf) / np.abs(limits).max() or 1
    )


def aim_scale(goal: Goal) -> tuple[float, float]:
    """Likewise for an aim, whose unit is a factor of e."""
    return {"dB": (0.0, 1 / 8.686), "°": (0.0, 1 / 60)}.get(goal.measure.unit, (1e-18, 1.0))


def scaled(values: Floats, bend: float, scale: float) -> Floats:
    return scale * (np.arcsinh(values / bend) if bend else values)


def is_centred(sheet: Datasheet) -> bool:
    """If all goals are targets for exact parts, the nearer the better. Otherwise only limits count."""
    return sheet.rules.exact_parts and all(goal.given["target"] is not None for goal in sheet.goals)


def error_table(
    schedule: Schedule,
    sigmas: Sequence[float] | None,
    aims: Mapping[int, float],
    emphasis: Sequence[float] | None,
) -> Floats:
    """The table of rows that `assess` reads."""
    lower, upper = schedule.limits()
    sheet, goals = schedule.sheet, schedule.sheet.goals
    stated = [
        g.weight * g.resolution * g.points * len(c) / len(g.temps)
        for g, c in zip(goals, sheet.cases, strict=True)
    ]
    shares = np.multiply(stated, emphasis or 1)
    shares *= np.count_nonzero(shares) / (shares.sum() or 1)
    centred = is_centred(sheet)
    counts = np.bincount(schedule.by_row([entry.number for entry in schedule.entries]), minlength=len(goals))
    blocks = []
    for (number, goal, *_), rows in zip(schedule.entries, schedule.rows, strict=True):
        block = np.zeros((rows.stop - rows.start, GOAL + 1))
        block[:, SOURCE] = np.arange(rows.start, rows.stop)
        if number in aims and goal is goals[number]:
            aim = block.copy()
            aim[:, BEND], aim[:, SCALE] = aim_scale(goal)
            aim[:, [LOWER, UPPER]] = (
                (-np.inf, aims[number] - 1) if goal.aim == "min" else (aims[number] + 1, np.inf)
            )
            aim[:, [LEAST, MOST, SHARE, GOAL]] = -np.inf, np.inf, _AIM_SHARE / len(aim), len(goals)
            blocks.append(aim)
        if not goal.points:
            continue
        block[:, BEND], block[:, SCALE] = bend, scale = _scale(goals[number])
        block[:, LEAST], block[:, MOST] = lower[rows] - goal.tolerance, upper[rows] + goal.tolerance
        least, most = scaled(block[:, LEAST], bend, scale), scaled(block[:, MOST], bend, scale)
        margin = (most - least) / 2 if centred else np.minimum((most - least) / 16, _MARGIN)
        block[:, LOWER], block[:, UPPER] = (
            least + margin,
            np.maximum(most - margin, least + margin * centred),
        )
        block[:, SHARE], block[:, GOAL] = shares[number] / counts[number], number
        if sigmas is None:
            blocks.append(block)
            continue
        for side, open_ends in ((1, [LOWER, LEAST]), (-1, [UPPER, MOST])):
            half = block[np.isfinite(block[:, MOST if side > 0 else LEAST])]
            half[:, SIDE], half[:, open_ends] = side * sigmas[number], -side * np.inf
            blocks.append(half)
    return np.vstack([np.empty((0, GOAL + 1)), *blocks])
