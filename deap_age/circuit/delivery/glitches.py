"""What a transient does between its samples, where a measure of one number would miss a spike or an edge."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..goals.schedule import Schedule, everything
from ..goals.trial import Trial
from ..simulation.analysis import MAX_POINTS, Analysis
from .limits import measured
from .wording import amount

_DENSER = 16


@dataclass(frozen=True, eq=False)
class _Resampled(Analysis):
    """A transient that is simulated with its stated step, and read at more points."""

    stated: float = 0.0

    @property
    def step(self) -> float:
        return self.stated


def glitches(sheet: Datasheet, design: Design) -> Iterator[str]:
    """Each transient goal of one number that misses its limit once ngspice's own time steps are read."""
    entries = []
    for entry in everything(sheet):
        goal, old = entry.goal, entry.goal.analysis
        factor = min(_DENSER, MAX_POINTS // (len(old.values) * len(goal.temps)))
        if old.kind == "tran" and goal.measure.points is None and goal.points and factor > 1:
            places = np.arange(factor * (len(old.values) - 1) + 1) / factor
            times = np.interp(places, np.arange(len(old.values)), old.values)
            dense = _Resampled("tran", times, None, old.uic, old.max_step, stated=old.step)
            entries.append(entry._replace(goal=goal.replace(analysis=dense)))
    if not entries:
        return
    trial = Trial(Schedule(sheet, entries), design, simulator="ngspice", patient=True)
    (lower, upper), values = trial.schedule.limits(), measured(trial)
    for (_, goal, *_), rows in zip(entries, trial.schedule.rows, strict=True):
        errors = np.maximum(lower - values, values - upper)[rows]
        if not errors.max() <= goal.tolerance:
            worst = amount(float(values[rows][errors.argmax()]), goal.measure.unit)
            yield f"{goal.name} is {worst} once the times between the steps count"
