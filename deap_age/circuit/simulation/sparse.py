"""Gaussian elimination by a plan, on real or complex lanes.

Every equation depends only on differences of voltages, so its entries for the voltages, ground included, sum
to zero. A voltage's pivot is therefore taken as the negated sum of the others (Grassmann, Taksar and Heyman,
1985), which keeps 1 pS exact beside 1 kS.
"""

from deap_age._simd import filled, lane_bits, where
from deap_common.kernels import inlined, inner

from ..devices.lanes import ALL_LANES, Real, Row, after, lifted, magnitude, product, reciprocal, signed
from .pattern import (
    COLUMN,
    DIAGONAL,
    LOWER,
    LOWER_END,
    PERTURBATION,
    ROW,
    SLOT,
    SPLIT,
    STEP,
    UPPER,
    UPPER_END,
    Plan,
)

_CANCELLATION = 1e-13
"""A pivot that is a smaller share of its row than this has lost its digits."""
_SHUNT = 1e-8
"""The share of its row that then takes its place (Li and Demmel, 1998), as a gyrator's nodes need."""


@inlined
def stamp(matrix: Row, record: Row, value: Real) -> None:
    matrix[record[SLOT]] += value
    matrix[record[SLOT + 1]] -= value
    matrix[record[SLOT + 2]] -= value
    matrix[record[SLOT + 3]] += value


@inner
def solve(plan: Plan, matrix: Row, inverses: Row, rhs: Row, solution: Row) -> int:
    """Factorise the matrix in place and solve with it, spoiling `rhs`. Returns lanes whose pivots held."""
    entries, targets, zero = plan.entries, plan.targets, filled(rhs[0], 0.0)
    sound = magnitude(zero) < 1.0
    for index in range(plan.size - 1):
        step = after(plan.steps, STEP * index)
        first, end = signed(step[UPPER]), signed(step[UPPER_END])
        pivot, weight = zero, magnitude(zero)
        if step[DIAGONAL]:
            pivot = matrix[step[DIAGONAL]]
        else:
            for upper in range(first, step[SPLIT]):
                entry = matrix[entries[2 * upper]]
                pivot, weight = pivot - entry, weight + magnitude(entry)
        held = magnitude(pivot) > _CANCELLATION * weight
        if lane_bits(held) != ALL_LANES:
            shunt = lifted(pivot, where(held, 0.0, _SHUNT * (1 + plan.header[PERTURBATION]) * weight))
            matrix[entries[2 * first]] -= shunt
            pivot, sound = pivot + shunt, sound & held
        inverse = inverses[index] = reciprocal(pivot)
        known = solution[step[COLUMN]] = product(rhs[step[ROW]], inverse)
        for lower in range(step[LOWER], step[LOWER_END]):
            below = matrix[entries[2 * lower]]
            rhs[entries[2 * lower + 1]] -= product(below, known)
            factor = product(below, inverse)
            for upper in range(first, end):
                matrix[targets[upper - first]] -= product(factor, matrix[entries[2 * upper]])
            targets = after(targets, end - first)
    solution[0] = zero
    for index in range(plan.size - 2, -1, -1):
        step, total = after(plan.steps, STEP * index), zero
        for upper in range(step[UPPER] + 1, step[UPPER_END]):  # The first is ground's.
            total += product(matrix[entries[2 * upper]], solution[entries[2 * upper + 1]])
        solution[step[COLUMN]] -= product(total, inverses[index])
    return lane_bits(sound)


@inner
def solve_transposed(plan: Plan, matrix: Row, inverses: Row, seed: Row, solution: Row) -> None:
    """Solve with the transpose of a matrix that `solve` has factorised, spoiling `seed`."""
    entries, zero = plan.entries, filled(seed[0], 0.0)
    for index in range(plan.size - 1):
        step = after(plan.steps, STEP * index)
        known = solution[step[ROW]] = product(seed[step[COLUMN]], inverses[index])
        for upper in range(step[UPPER] + 1, step[UPPER_END]):
            seed[entries[2 * upper + 1]] -= product(matrix[entries[2 * upper]], known)
    solution[0] = zero
    for index in range(plan.size - 2, -1, -1):
        step, total = after(plan.steps, STEP * index), zero
        for lower in range(step[LOWER], step[LOWER_END]):
            total += product(matrix[entries[2 * lower]], solution[entries[2 * lower + 1]])
        solution[step[ROW]] -= product(total, inverses[index])
