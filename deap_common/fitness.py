"""The one rule for a fitness that is not a finite number: it ranks below every real one."""

import math
from collections.abc import Sequence
from typing import Any

WORST = 1e150
"""The size of such a fitness. NaN wins DEAP's tournaments, and `selSPEA2` needs a finite square."""

_WORST_REAL = WORST / 2


def ranked(values: Sequence[float], weights: Sequence[float]) -> tuple[float, ...]:
    """An evaluation's values, safe to compare. If one is not finite, all become the worst."""
    if not hasattr(values, "__len__") or len(values) != len(weights):
        raise ValueError(f"an evaluation must return a tuple of length {len(weights)}, not {values!r}")
    if all(abs(value) < _WORST_REAL for value in values):
        return tuple(values)
    if not all(map(math.isfinite, values)):
        return tuple(-math.copysign(WORST, weight) for weight in weights)
    return tuple(
        max(value, -_WORST_REAL) if weight > 0 else min(value, _WORST_REAL)
        for value, weight in zip(values, weights, strict=True)
    )


def set_fitness(fitness: Any, values: Sequence[float]) -> None:
    """Store an evaluation's values in a DEAP fitness, by the rule of `ranked`."""
    fitness.values = ranked(values, fitness.weights)


def merit(individual: Any) -> tuple[float, ...]:
    """A key for `max` and `sorted`: higher is fitter, and a missing or NaN fitness is lowest."""
    weighted = individual.fitness.wvalues
    return weighted if all(map(math.isfinite, weighted)) else ()
