"""Moving sizes onto those that they can have: an E series, whole devices, or what a gene can spell."""

import math
import random
from collections.abc import Mapping

import numpy as np

from ..devices.kit import Design, Kit
from ..goals.objective import Candidate, Objective
from ..goals.series import preferred
from ..simulation.system import Floats
from .least_squares import best_step
from .sizing import Model, size, space_of

Grids = Mapping[tuple[int, int], Floats]
"""By kind and size, the rising values that it can have. Others can have any."""

_COARSE = 0.15
"""Sizes whose neighbours lie further off than this go first, and the rest are sized afresh after them."""
_ROUNDINGS = 4
"""Roundings that are tried on the linear model for each one that is simulated."""


def grids(kit: Kit, series: Mapping[str, str]) -> dict[tuple[int, int], Floats]:
    found = {}
    for kind, component in enumerate(kit.components[: kit.short]):
        for at, each in enumerate(component.sizes):
            if each.choices:
                found[kind, at] = np.array(each.choices)
            elif each.whole:
                found[kind, at] = np.arange(math.ceil(each.low), math.floor(each.high) + 1.0)
            elif component.passive in series:
                found[kind, at] = preferred(series[component.passive], each.low, each.high)
    return found


def _around(grid: Floats, value: float) -> tuple[float, float]:
    """The nearest value, and the nearest on the other side."""
    above = min(max(int(grid.searchsorted(value)), 1), len(grid) - 1)
    low, high = float(grid[max(above - 1, 0)]), float(grid[above])
    return (low, high) if value * value < low * high else (high, low)


def nearest(design: Design, grids: Grids) -> Design:
    """Each size at its nearest value, whatever comes of it."""
    values = design.values.copy()
    for part, kind in enumerate(design.kinds.tolist()):
        for at in range(values.shape[1]):
            if (grid := grids.get((kind, at))) is not None:
                values[part, at] = _around(grid, values[part, at])[0]
    return design._replace(values=values)


def _rounded(model: Model, members: dict[int, Floats], daring: float) -> tuple[float, Floats]:
    """Round some variables one by one, the most telling first, with the rest making up for each."""
    own, objective, low, high = model.candidate, model.objective, model.low.copy(), model.high.copy()
    influence = np.sqrt((model.jacobian**2).T @ own.weights**2) + 1e-30
    step, sizes, left = np.zeros(len(low)), np.exp(model.point), own.squares
    gaps = {at: abs(math.log(np.divide(*_around(grid, sizes[at])))) for at, grid in members.items()}
    exact = {}
    for at in sorted(members, key=lambda at: -influence[at] * gaps[at] * random.uniform(0.2, 1)):
        exact[at] = _around(
            members[at], math.exp(model.point[at] + step[at] + daring * gaps[at] * random.gauss(0, 1))
        )[0]
        low[at] = high[at] = math.log(exact[at]) - model.point[at]
        step, left = best_step(
            model.jacobian,
            own.response,
            objective.lower,
            objective.upper,
            own.weights,
            model.damping,
            low,
            high,
        )
    sizes = np.exp(model.point + step)
    sizes[list(exact)] = list(exact.values())
    return left + model.damping * float(step @ step), sizes


def snap(objective: Objective, candidate: Candidate, grids: Grids, daring: float = 0.0) -> Candidate:
    """The candidate with sizes that it can have. With `daring`, they stray further from the nearest."""
    space, kinds = space_of(objective, candidate), candidate.design.kinds.tolist()
    gridded = {
        at: grids[kinds[part], own]
        for at, (part, own) in enumerate(space.places)
        if (kinds[part], own) in grids
    }
    sizes, held = np.exp(space.point(candidate.design)), np.zeros(len(space.places), bool)
    coarse = {
        at: grid
        for at, grid in gridded.items()
        if abs(math.log(np.divide(*_around(grid, sizes[at])))) > _COARSE
    }
    fine = {at: grid for at, grid in gridded.items() if at not in coarse}
    for members in filter(None, (coarse, fine)):
        if candidate.squares == math.inf:
            break
        model = Model(objective, candidate, held=held)
        model.damping = 0.02 * candidate.squares + 0.003
        options = [
            _rounded(model, members, daring * (turn > 0)) for turn in range(_ROUNDINGS if daring else 1)
        ]
        sizes = min(options[bool(daring) :], key=lambda each: each[0])[1]
        candidate = objective.score(space.exactly(candidate.design, sizes), candidate)
        held[list(members)] = True
        if not held.all():
            candidate = size(objective, candidate, rounds=3, held=held)
    return candidate
