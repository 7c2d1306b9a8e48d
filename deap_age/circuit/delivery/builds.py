"""The yield of a design: the share of its random builds that meet every limit at every corner."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..devices.kit import Design
from ..goals.schedule import Entry, Schedule, in_builds
from ..goals.trial import Builds, Trial
from ..goals.variation import Variation
from ..simulation.choice import Simulator
from ..simulation.system import Floats
from .limits import Limits, curves, measured

BUILDS = 1000
_SEED = 2_000_003
"""Not that of the builds which a search sees."""
_BATCH, _BATCH_POINTS = 100, 400_000
"""The most builds and points in one simulation. They bound its memory, and the wait for an interrupt."""
_KEPT, _LEAST_KEPT, _KEPT_POINTS = 200, 20, 2_000_000
"""The builds whose whole curves are kept, unless those would have more points."""
_MARGINAL, _MARGINAL_OSCILLATORS = 8, 48
"""The builds that ngspice always simulates. Its integrator misreads an oscillator in some builds only."""
_DOUBT = 2.0
"""A build is in doubt within so many times the largest difference that the simulators have shown."""
_OPEN = 0.02
"""The share of builds that may stay in doubt on either side of the limits."""
_DISAGREEMENT = 0.25
"""With this share of the builds in doubt, the yield comes from ngspice alone."""


@dataclass(frozen=True)
class Yield:
    """What random builds of one design gave."""

    passed: NDArray[np.bool_]
    """[build, goal]"""
    in_ngspice: int
    """How many of the builds have ngspice's figures."""
    values: Floats
    """What the goals measure [build, point] in the first builds, as `Specification.observe` gives it."""

    @property
    def builds(self) -> int:
        return len(self.passed)

    @property
    def share(self) -> float:
        return float(self.passed.all(axis=1).mean())

    @property
    def shares(self) -> list[float]:
        """For each goal, the share of builds that meet it."""
        return self.passed.mean(axis=0).tolist()


def simulated(
    limits: Limits,
    entries: list[Entry],
    design: Design,
    builds: Builds,
    simulator: Simulator,
    batch: int = _BATCH,
) -> Iterator[tuple[Floats, Trial]]:
    """Batch by batch, the values [build, row] of some entries, and their trial."""
    points = sum(len(entry.cases) * len(entry.goal.analysis.values) for entry in entries)
    size, schedules = max(min(batch, _BATCH_POINTS // points), 1), dict[int, Schedule]()
    for start in range(0, len(builds.shifts), size):
        own = builds._replace(shifts=builds.shifts[start : start + size])
        if (count := len(own.shifts)) not in schedules:
            schedules[count] = Schedule(limits.sheet, in_builds(entries, count))
        trial = Trial(schedules[count], design, own, simulator=simulator, patient=True)
        values = measured(trial)
        yield np.hstack([values[rows].reshape(count, -1) for rows in trial.schedule.rows]), trial


def stated_curves(limits: Limits, trial: Trial, count: int) -> Floats:
    """The goals' measures [build, point] in a trial of so many builds."""
    return np.hstack([each.reshape(count, -1) for each in curves(trial)[: len(limits.sheet.goals)]])


def kept_builds(limits: Limits) -> int:
    """How many builds' curves to keep for a plot."""
    sheet = limits.sheet
    points = sum(
        len(cases) * goal.lower.shape[1] for goal, cases in zip(sheet.goals, sheet.cases, strict=True)
    )
    return min(max(_KEPT_POINTS // points, _LEAST_KEPT), _KEPT)


class _Sample:
    """Some builds of a design, and the slack [goal] of those that ngspice has simulated."""

    def __init__(self, limits: Limits, design: Design, count: int) -> None:
        variation = Variation(limits.sheet.kit, design, limits.sheet.rules)
        self.limits, self.design = limits, design
        self.builds = Builds(variation, variation.draw(design, count, _SEED))
        self.confirmed: dict[int, Floats] = {}
        self.curves: dict[int, Floats] = {}
        self.kept = kept_builds(limits)

    def run(self, numbers: list[int], simulator: Simulator, offsets: Floats | float = 0.0) -> Floats:
        """The slack [build, goal] of some builds."""
        limits, slack, done = self.limits, [np.empty((0, len(self.limits.sheet.goals)))], 0
        builds = self.builds._replace(shifts=self.builds.shifts[numbers])
        for values, trial in simulated(limits, limits.entries, self.design, builds, simulator):
            own, done = numbers[done : done + len(values)], done + len(values)
            slack.append(limits.by_goal(values + offsets))
            if min(own) < self.kept:
                self.curves |= zip(own, stated_curves(limits, trial, len(own)), strict=True)
        return np.vstack(slack)

    def confirm(self, numbers: list[int]) -> Floats:
        new = [number for number in numbers if number not in self.confirmed]
        self.confirmed |= zip(new, self.run(new, "ngspice"), strict=True)
        return np.array([self.confirmed[number] for number in numbers])

    def result(self, slack: Floats) -> Yield:
        values = np.array([self.curves[number] for number in range(min(len(slack), self.kept))])
        return Yield(slack >= 0, sum(number < len(slack) for number in self.confirmed), values)

    def from_ngspice(self) -> Yield:
        """All builds in their order, or as many as show beyond doubt that too few pass."""
        allowed, total = 1 - self.limits.sheet.rules.min_yield, len(self.builds.shifts)
        for count in [*range(20, total, 10), total]:
            slack = self.confirm(list(range(count)))
            failed = (slack < 0).any(axis=1).sum()
            if failed > min(count * allowed + 3 * math.sqrt(count * allowed) + 1, total * allowed):
                break
        return self.result(slack)


def _doubtful(slack: Floats, error: Floats) -> NDArray[np.bool_]:
    """The builds that would pass with one sign of an error in each goal, and fail with the other."""
    return ((slack + error).min(axis=1) > 0) & ((slack - error).min(axis=1) < 0)


def _is_settled(passed: NDArray[np.bool_], doubtful: NDArray[np.bool_], wanted: float) -> bool:
    """Whether the builds in doubt can turn neither the verdict nor, by much, the yield."""
    least, most = (passed & ~doubtful).mean(), (passed | doubtful).mean()
    return bool(
        (least >= wanted or most < wanted) and max(passed.mean() - least, most - passed.mean()) <= _OPEN
    )


def estimate(limits: Limits, design: Design, offsets: Floats | None, count: int = BUILDS) -> Yield:
    """The yield by the embedded simulator, confirmed in ngspice if there are `offsets`.

    These are what ngspice finds more in each row with exact parts. It simulates the builds that lie nearest
    to a limit, until the simulators' differences in the rest could not turn the verdict.
    """
    sample = _Sample(limits, design, count)
    if not sample.builds.variation.sources:
        alike = sample.run([0], "auto", 0.0 if offsets is None else offsets)
        return Yield(np.repeat(alike >= 0, count, axis=0), 0, sample.curves[0][None])
    slack = sample.run(list(range(count)), "auto", 0.0 if offsets is None else offsets)
    if offsets is None:
        return sample.result(slack)
    solved = slack.min(axis=1) > -np.inf
    # A goal with no limit has an endless slack, which is the same in every build.
    slack = np.clip(slack, -1e9, 1e9)
    deviations = slack[solved].std(axis=0) + 1e-9 if solved.any() else 1.0
    nearest = np.argsort(np.abs((slack / deviations).min(axis=1)), kind="stable")
    oscillates = any(goal.oscillates for goal in limits.sheet.goals)
    wanted = nearest[: _MARGINAL_OSCILLATORS if oscillates else _MARGINAL].tolist()
    error, final = np.zeros(slack.shape[1]), slack.copy()
    while wanted:
        numbers, wanted = wanted[:_MARGINAL], wanted[_MARGINAL:]
        final[numbers] = np.clip(sample.confirm(numbers), -1e9, 1e9)
        differences = np.abs(final[numbers] - slack[numbers])[solved[numbers]]
        error = np.maximum(error, _DOUBT * differences.max(axis=0, initial=0))
        doubtful = _doubtful(slack, error) | ~solved
        if doubtful.mean() > _DISAGREEMENT:
            return sample.from_ngspice()
        doubtful[list(sample.confirmed)] = False
        if not (wanted or _is_settled(final.min(axis=1) >= 0, doubtful, limits.sheet.rules.min_yield)):
            wanted = nearest[doubtful[nearest]][:_MARGINAL].tolist()
    return sample.result(final)


def from_ngspice(limits: Limits, design: Design, count: int = BUILDS) -> Yield:
    """The yield of a design that the embedded simulator cannot take."""
    return _Sample(limits, design, count).from_ngspice()
