"""Calling the user's fitness function: with which seed, in which process, and how often."""

import functools
import math
import random
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from deap_common.fitness import WORST, ranked
from deap_common.registered import keywords, takes
from deap_common.search import Map, room, seeded

Values = tuple[float, ...]
Row = tuple[Any, int]
"""What to score, and the seed."""

SEEDS = 2**31
"""Seeds are below this, which every simulator takes."""


class Episode(tuple[float, ...]):
    """Fitness values that also say how many `steps` they took, which the search adds up."""

    steps = 0

    @classmethod
    def of(cls, reward: float, steps: int) -> Self:
        """The fitness `(reward,)`."""
        episode = cls((reward,))
        episode.steps = steps
        return episode


def takes_seed(function: Callable[..., Any]) -> bool:
    """Whether it has a parameter named `seed` that `toolbox.register` has not filled."""
    return takes(function, "seed") and "seed" not in keywords(function)


class Objective:
    """A fitness function, and the weights of the fitness that it fills."""

    def __init__(self, function: Callable[..., Any], weights: Sequence[float]) -> None:
        self.function, self.weights, self.takes_seed = function, tuple(weights), takes_seed(function)

    def __call__(self, subject: Any, seed: int) -> tuple[Values, int]:
        """The values, safe to compare, and the steps that they took."""
        values = self.function(subject, seed=seed) if self.takes_seed else self.function(subject)
        return tuple(map(float, ranked(values, self.weights))), getattr(values, "steps", 0)

    def merit(self, values: Sequence[float]) -> float:
        """The first weighted value, or −inf for a failure."""
        return values[0] * self.weights[0] if abs(values[0]) < WORST else -math.inf

    def key(self, values: Sequence[float]) -> Values:
        """Greater is fitter, as DEAP compares."""
        return tuple(value * weight for value, weight in zip(values, self.weights, strict=True))

    def mean(self, rows: Sequence[Sequence[float]]) -> Values:
        """The mean of several evaluations. One failure fails them all."""
        failures = [tuple(values) for values in rows if abs(values[0]) >= WORST]
        return failures[0] if failures else tuple(np.mean(rows, axis=0).tolist())


def differ(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two evaluations of one network differ by more than the rounding of a sum."""
    return not all(
        math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-12) for a, b in zip(first, second, strict=True)
    )


def _attempt(objective: Objective, make: Callable[[Any], Any], row: Row) -> tuple[Values, int, float]:
    """One evaluation as a task. Noise from the global generators is shared too, by their seed."""
    with seeded(row[1]):
        start = time.perf_counter()
        return *objective(make(row[0]), row[1]), time.perf_counter() - start


def apart(map: Map, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
    """Map tasks, and keep the caller's random streams from them, which tasks in threads would disturb."""
    with seeded(0):
        return list(map(function, tasks))


class Scorer:
    """Scores candidates, and keeps the count. With a `map` each is a task, and time limits are heeded."""

    def __init__(
        self, map: Map | None, pace: float = 0.0, count: Callable[[int], None] | None = None
    ) -> None:
        self._map, self._count = map, count
        self.spent = self.steps = 0
        self.pace = pace
        """Seconds for an evaluation, lately. It decides where work is done, and never a result."""

    def __call__(
        self,
        objective: Objective,
        make: Callable[[Any], Any],
        rows: Sequence[Row],
        limit: int,
        *,
        noisy: bool = False,
        owed: bool = False,
    ) -> list[Values]:
        """The values of `make(item)` for the rows that fit a total of `limit` and, unless `owed`, time."""
        rows = rows[: max(limit - self.spent, 0)]
        found: list[Values] = []
        while len(found) < len(rows):
            allowed = math.inf if owed or self._map is None else room(self.pace)
            if allowed < 1:
                break
            batch = rows[len(found) : len(found) + int(min(allowed, len(rows)))]
            if self._map is None:
                results = self._here(objective, make, batch, noisy)
            else:
                results = apart(self._map, functools.partial(_attempt, objective, make), batch)
            found += [values for values, _, _ in results]
            steps = sum(steps for _, steps, _ in results)
            self.spent, self.steps = self.spent + len(batch), self.steps + steps
            self.pace = sum(seconds for _, _, seconds in results) / len(batch)
            if self._count:
                self._count(steps)
        return found

    @staticmethod
    def _here(
        objective: Objective, make: Callable[[Any], Any], rows: Sequence[Row], noisy: bool
    ) -> list[tuple[Values, int, float]]:
        """As `_attempt` would, within a task that is already `seeded`."""
        start, results = time.perf_counter(), []
        for item, seed in rows:
            if noisy:
                random.seed(seed)
                np.random.seed(random.getrandbits(32))
            results.append(objective(make(item), seed))
        each = (time.perf_counter() - start) / len(rows)
        return [(values, steps, each) for values, steps in results]
