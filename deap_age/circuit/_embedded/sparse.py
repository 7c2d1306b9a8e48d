"""Sparse Gaussian elimination of nodal equations, with one circuit state in each vector lane.

Nodes that voltage sources tie together form one vertex, and vertex 0 is ground. Currents depend only
on voltage differences, so each row of the matrix sums to zero. The diagonal is therefore never
stored: a pivot is the negated sum of its row (Grassmann, Taksar and Heyman, 1985), which keeps 1 pS
exact beside 1 S. The order is fixed beforehand by minimum degree, so all lanes do the same work.
"""

from typing import Any, NamedTuple

import numpy as np

from deap_common.kernels import helper, inlined

from .layout import PIN

LANES = 8


class Pattern(NamedTuple):
    """Step s eliminates vertex `order[s]`, whose neighbours are then `neighbours[start[s]:start[s + 1]]`.

    For the neighbour at position p, entry 2p of the matrix lies in the pivot's row and 2p + 1 in its
    column. `slot[a, b]` is the entry in row a and column b; the diagonal goes to entry 0, a waste bin.
    """

    order: Any
    start: Any
    neighbours: Any
    slot: Any


@helper
def tie(size: int, wiring: Any, ties: Any) -> Any:
    """Group nodes along the two-pin parts marked in `ties`.

    Returns each node's vertex, the number of vertices, and the ties from each group's root outwards
    as rows of (part, inner node, outer node). The number is 0 if the ties form a loop.
    """
    vertex = np.empty(size, np.uint32)
    vertex[:] = size
    parts = np.empty(len(wiring), np.uint32)
    count = 0
    for part in range(len(wiring)):
        parts[count] = part
        count += ties[part]
    branches = np.empty((count, 3), np.uint32)
    vertices = placed = 0
    for root in range(size):
        if vertex[root] < size:
            continue
        vertex[root], node, visited = vertices, root, placed
        while True:
            for part in parts[:count]:
                a, b = wiring[part, PIN], wiring[part, PIN + 1]
                outer = b if a == node else a
                if node in (a, b) and vertex[outer] == size:
                    vertex[outer] = vertices
                    branches[placed, 0], branches[placed, 1], branches[placed, 2] = part, node, outer
                    placed += 1
            if visited == placed:
                break
            node, visited = branches[visited, 2], visited + 1
        vertices += 1
    return vertex, vertices if placed == count else 0, branches[:placed]


@helper
def analyse(vertices: int, vertex: Any, wiring: Any, pin_counts: Any) -> Pattern:
    """Choose the order of elimination, given how many of each part's pins are coupled."""
    slot = np.zeros((vertices, vertices), np.uint32)  # at first, 1 between neighbours
    degree = np.zeros(vertices, np.uint32)
    for part in range(len(wiring)):
        for one in range(pin_counts[part]):
            for other in range(pin_counts[part]):
                a, b = vertex[wiring[part, PIN + one]], vertex[wiring[part, PIN + other]]
                degree[a] += (a != b) & (slot[a, b] == 0)
                slot[a, b] = a != b
    order, start = np.empty(vertices - 1, np.uint32), np.empty(vertices, np.uint32)
    neighbours = np.zeros(vertices * (vertices - 1) // 2 + 2, np.uint32)
    end = start[0] = 1
    for step in range(vertices - 1):
        pivot, least = 0, vertices
        for candidate in range(1, vertices):
            if degree[candidate] < least:
                pivot, least = candidate, degree[candidate]
        first = end
        for other in range(vertices):
            neighbours[end] = other
            end += slot[pivot, other] == 1
        order[step], start[step + 1], degree[pivot] = pivot, end, vertices
        for position in range(first, end):
            a = neighbours[position]
            slot[pivot, a], slot[a, pivot] = 2 * position, 2 * position + 1
            gained = 0
            for b in neighbours[first:end]:
                gained += (a != b) & (slot[a, b] == 0)
                slot[a, b] = a != b
            degree[a] += gained - 1
    return Pattern(order, start, neighbours[:end], slot)


@inlined
def factorise(pattern: Pattern, matrix: Any, inverse_pivots: Any, rhs: Any) -> None:
    """Eliminate in place, carrying `rhs` along. Each pivot's row is left divided by the pivot."""
    order, start, neighbours, slot = pattern
    for step in range(len(order)):
        first, end, pivot = np.uint64(start[step]), np.uint64(start[step + 1]), order[step]
        total = matrix[0] * 0.0 if first == end else matrix[first + first]
        for p in range(first + np.uint64(1), end):
            total += matrix[p + p]
        inverse = inverse_pivots[pivot] = -1.0 / total
        for p in range(first, end):
            matrix[p + p] *= inverse
        known = rhs[pivot] = rhs[pivot] * inverse
        for p in range(first, end):
            row = neighbours[p]
            if row:
                below = matrix[p + p + np.uint64(1)]
                rhs[row] -= below * known
                for q in range(first, end):
                    matrix[slot[row, neighbours[q]]] -= below * matrix[q + q]


@inlined
def back_substitute(pattern: Pattern, matrix: Any, rhs: Any) -> None:
    """Turn the `rhs` that `factorise` left into the solution. `rhs[0]` must be zero."""
    order, start, neighbours, _ = pattern
    for step in range(len(order) - 1, -1, -1):
        total = rhs[order[step]]
        for p in range(np.uint64(start[step]), np.uint64(start[step + 1])):
            total -= matrix[p + p] * rhs[neighbours[p]]
        rhs[order[step]] = total


@inlined
def solve_transposed(pattern: Pattern, matrix: Any, inverse_pivots: Any, rhs: Any, zero: Any) -> None:
    """Solve in place with the transpose of a factorised matrix."""
    order, start, neighbours, _ = pattern
    for step in range(len(order)):
        for p in range(start[step], start[step + 1]):
            rhs[neighbours[p]] -= matrix[2 * p] * rhs[order[step]]
    rhs[0] = zero
    for step in range(len(order) - 1, -1, -1):
        total = rhs[order[step]]
        for p in range(start[step], start[step + 1]):
            total -= matrix[2 * p + 1] * rhs[neighbours[p]]
        rhs[order[step]] = total * inverse_pivots[order[step]]
