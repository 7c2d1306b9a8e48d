"""The step of a damped least-squares problem whose rows aim at ranges and whose variables have bounds."""

import math

import numpy as np

from deap_common.kernels import inlined, kernel

from ..simulation.system import Floats


@inlined
def _squares(moved: Floats, lower: Floats, upper: Floats, weights: Floats) -> float:
    total = 0.0
    for row in range(len(moved)):
        total += (weights[row] * max(moved[row] - upper[row], lower[row] - moved[row], 0.0)) ** 2
    return total


@inlined
def _solve(normal: Floats, rhs: Floats) -> None:
    """Solve in place by Cholesky's method, with the lower triangle."""
    for i in range(len(rhs)):
        for j in range(i + 1):
            total = normal[i, j]
            for k in range(j):
                total -= normal[i, k] * normal[j, k]
            normal[i, j] = total / normal[j, j] if j < i else math.sqrt(max(total, 1e-13 * normal[i, i]))
        for k in range(i):
            rhs[i] -= normal[i, k] * rhs[k]
        rhs[i] /= normal[i, i]
    for i in range(len(rhs) - 1, -1, -1):
        rhs[i] /= normal[i, i]
        for k in range(i):
            rhs[k] -= normal[i, k] * rhs[i]


@kernel
def best_step(
    jacobian: Floats,
    response: Floats,
    lower: Floats,
    upper: Floats,
    weights: Floats,
    damping: float,
    low: Floats,
    high: Floats,
) -> tuple[Floats, float]:
    """The step from `low` to `high` with the least weighted squares of the errors, plus `damping` × its own.

    Returns it and the squares that it leaves. Rows and limits join and leave by Newton's method.
    """
    rows, count = jacobian.shape
    normal, work, moved = np.empty((count, count)), np.empty((3, count)), np.empty(rows)
    step, direction, trial = work[0], work[1], work[2]
    for i in range(count):
        step[i], direction[i] = min(max(0.0, low[i]), high[i]), 0.0
    least, left = math.inf, math.inf
    for _ in range(12):
        share = 1.0
        for _ in range(12):
            cost = 0.0
            for i in range(count):
                trial[i] = min(max(step[i] + share * direction[i], low[i]), high[i])
                cost += damping * trial[i] ** 2
            for row in range(rows):
                total = response[row]
                for i in range(count):
                    total += jacobian[row, i] * trial[i]
                moved[row] = total
            squares = _squares(moved, lower, upper, weights)
            if cost + squares < least:
                break
            share *= 0.4
        if not cost + squares < least:
            break
        settled, least, left = cost + squares > 0.999 * least, cost + squares, squares
        for i in range(count):
            step[i], direction[i] = trial[i], -damping * trial[i]
            for j in range(i + 1):
                normal[i, j] = (damping + 1e-12) * (i == j)
        if settled:
            break
        for row in range(rows):
            if not lower[row] < moved[row] < upper[row]:
                weight, error = weights[row] ** 2, moved[row] - min(max(moved[row], lower[row]), upper[row])
                for i in range(count):
                    slope = weight * jacobian[row, i]
                    direction[i] -= slope * error
                    for j in range(i + 1):
                        normal[i, j] += slope * jacobian[row, j]
        promise = 0.0
        for i in range(count):
            if (step[i] <= low[i] and direction[i] <= 0) or (step[i] >= high[i] and direction[i] >= 0):
                normal[i, i], direction[i] = 1e100, 0.0
            trial[i] = direction[i]
        _solve(normal, direction)
        for i in range(count):
            promise += trial[i] * direction[i]
        if promise < 1e-3 * least:
            break
    return step, left
