"""One run in memory: its steps, its history, its checkpoints and the files of its result."""

import json
import math
import random
import statistics
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from deap_common.files import csv_text
from deap_common.fitness import merit
from deap_common.stored import unpacking
from deap_lab import clock, stored, watchdog
from deap_lab.folder import HISTORY, REPORT, RESULT, digests
from deap_lab.pace import Pace
from deap_lab.plan import Limits, Plan
from deap_lab.problem import Map, Problem

# A row each time the evaluations have grown by this factor: under 1,000 rows for a billion.
_HISTORY_GROWTH = 1.02
# A step that is broken off goes back to the last checkpoint in memory, so these are frequent but cheap.
_LEAST_SECONDS_BETWEEN_SAVES = 0.25
_SHARE_SPENT_SAVING = 0.01


def checkpoint_text(plan: Plan, progress: dict[str, Any] | None) -> str:
    """A run's checkpoint. It has no `progress` before the first step."""
    return stored.RUN.dumps({"plan": plan.to_json(), "progress": progress})


class _Saved(NamedTuple):
    evaluations: int
    checkpoint: str


class Run:
    """A run of `plan`, from its start or from the "progress" of one of its checkpoints.

    It owns the global random generators, so a process steps one run at a time. Give `problem` if the
    plan's is already built.
    """

    def __init__(
        self,
        plan: Plan,
        progress: dict[str, Any] | None = None,
        map: Map = map,
        problem: Problem | None = None,
    ) -> None:
        self.plan, self._map = plan, map
        self.problem = problem or plan.build()
        self.seconds: float = progress["seconds"] if progress else 0.0
        self._budget = plan.budget or sys.maxsize
        self._saved = _Saved(progress["evaluations"] if progress else 0, checkpoint_text(plan, progress))
        self._cut = self._saved
        """The furthest step that the time limit has cut short, in case a longer try is broken off."""
        self._save_due = self._zero = 0.0
        self._stepping = False
        self._out_of_time = self.seconds >= (plan.time_limit or math.inf)
        self._pace = Pace(plan.time_limit)
        self._pace.measure(self._saved.evaluations, self.seconds)
        self._begin(progress)

    def _begin(self, progress: dict[str, Any] | None) -> None:
        random.seed(self.plan.seed)
        np.random.seed(random.getrandbits(32))
        self.search = self.problem.search(self._map)
        self.history: list[dict[str, float]] = []
        self.best: Any = None
        self.best_at = 0
        self._record: tuple[float, ...] = ()
        self._goal_met = False
        if progress is not None:
            with unpacking("the checkpoint"):
                self.search.restore(progress["search"])
                self.history = progress["history"]
                self._record, self.best_at = tuple(progress["record"]), progress["best_at"]
                self._observe()
                stored.set_random_state(progress["random"])

    def _go_back(self, saved: _Saved) -> None:
        self._begin(json.loads(saved.checkpoint)["progress"])

    @property
    def finished(self) -> bool:
        return self._goal_met or self._out_of_time or self.search.evaluations >= self._budget

    @property
    def share(self) -> float:
        """How much of the way to its nearer limit the run has come."""
        timed = self.seconds / self.plan.time_limit if self.plan.time_limit else 0.0
        return min(max(self.search.evaluations / self._budget, timed, getattr(self.search, "share", 0)), 1.0)

    def advance(
        self, seconds: float, pause: Callable[[], bool] = bool, abandon: Callable[[], bool] = bool
    ) -> str | None:
        """Step for about `seconds`, or until `pause()` says so; return a checkpoint if there is a newer one.

        A step that reaches a limit may have been cut short, so no checkpoint includes it. A larger limit
        then gives exactly the run that it would have given from the start. A step that outlasts the time
        limit, or that the watchdog finds running once `abandon()` is true, is dropped.
        """
        before = self._saved
        self._zero = clock.now() - self.seconds
        with watchdog.watching(lambda: self._stepping and (abandon() or self._is_late())) as watch:
            if (left := self._pace.breaks_off_in(self.seconds)) is not None:
                watchdog.wake_in(left)
            self._take_steps(self.seconds + seconds, pause, watch)
        if watch.fired:
            self._stepping, self._out_of_time, self.seconds = False, self._is_late(), self._elapsed()
            self._go_back(self._saved)
        if self._out_of_time and self._cut.evaluations > self.search.evaluations:
            self._go_back(self._cut)
        return None if self._saved is before else self._saved.checkpoint

    def _elapsed(self) -> float:
        return clock.now() - self._zero

    def _is_late(self) -> bool:
        """Never before there is something to deliver."""
        left = self._pace.breaks_off_in(self._elapsed())
        return left is not None and left <= 0 and max(self._saved, self._cut).evaluations > 0

    def _take_steps(self, until: float, pause: Callable[[], bool], watch: watchdog.Watch) -> None:
        while not self.finished:
            before, start = self.search.evaluations, self._elapsed()
            limit = min(self._budget - before, self._pace.affordable(start, first=not before))
            self._stepping = True
            self.search.step(limit)
            self._observe()
            self._stepping = False
            if watch.fired:
                return
            self.seconds = now = self._elapsed()
            spent = self.search.evaluations - before
            self._pace.measure(spent, now - start)
            # Pausing now if the next step would overrun keeps checkpoints on time with slow steps.
            paused = pause() or now + (now - start) >= until
            if spent >= limit:
                self._end_or_retry()
                continue
            self._out_of_time = now >= (self.plan.time_limit or math.inf)
            room = min(self._budget - self.search.evaluations, self._pace.affordable(now, first=False))
            if paused or self.finished or room <= spent or now >= self._save_due:
                self._saved = self._save()
            if paused:
                return

    def _end_or_retry(self) -> None:
        """After a step that was cut short. The time limit cuts on a guess, which may have been poor."""
        if not self.finished and self._pace.worth_retrying(self.seconds):
            self._cut = max(self._cut, self._save())
            self._go_back(self._saved)
        elif not self.finished:
            self._out_of_time = True

    def _observe(self) -> None:
        search = self.search
        previous, self.best = self.best, max(search.population, key=merit)
        # A noisy fitness scores the same best again, for better or for worse.
        if merit(self.best) != self._record and (previous is None or list(previous) != list(self.best)):
            self.best_at = search.evaluations
        self._record = merit(self.best)
        if not self.history or search.evaluations >= self.history[-1]["evaluations"] * _HISTORY_GROWTH:
            self.history.append(self._row())
        self._goal_met = not self.plan.keep_going and self.problem.finished(search)

    def _row(self) -> dict[str, float]:
        return {
            "evaluations": self.search.evaluations,
            "best_fitness": self.best.fitness.values[0],
            "median_fitness": statistics.median(each.fitness.values[0] for each in self.search.population),
            **self.problem.describe(self.best),
        }

    def _save(self) -> _Saved:
        start = self._elapsed()
        progress = {
            "evaluations": self.search.evaluations,
            "seconds": self.seconds,
            "record": self._record,
            "best_at": self.best_at,
            "history": self.history,
            "random": stored.random_state(),
            "search": self.search.state(),
        }
        checkpoint = checkpoint_text(self.plan, progress)
        self._save_due = start + max(
            _LEAST_SECONDS_BETWEEN_SAVES, (self._elapsed() - start) / _SHARE_SPENT_SAVING
        )
        return _Saved(self.search.evaluations, checkpoint)

    def deliver(self, report: bool = True, earlier: dict[str, Any] | None = None) -> dict[str, str | bytes]:
        """The files of the result so far, by name, with `result.json` last.

        If the run is being repeated, its report describes the `earlier` result.
        """
        outcome = self.problem.deliver(self.search)
        history = self.history
        if history[-1]["evaluations"] < self.search.evaluations:
            history = [*history, self._row()]
        repeat = self.plan.limited(Limits(self.search.evaluations)) if self.plan.time_limit else self.plan
        result = {
            **self.plan.choices(),
            "finished": self.finished,
            "solved": bool(outcome.solved),
            "evaluations": self.search.evaluations,
            "evaluations_to_best": self.best_at,
            "seconds": round(self.seconds, 3),
            "metrics": outcome.metrics,
            "command": repeat.command(),
            "release": metadata.version("deap-age-cge"),
        }
        if outcome.remark:
            result["remark"] = outcome.remark
        if outcome.tables:
            result["tables"] = [
                each._replace(missed=sorted(each.missed))._asdict() for each in outcome.tables
            ]
        result |= {key: value for key, value in outcome.details.items() if key not in result}
        files = {**outcome.files, HISTORY: csv_text(history)}
        if report:
            from deap_lab.report import render

            files[REPORT] = render(earlier or result, outcome, history)
        result |= {"files": list(files), "sha256": digests(files)}
        return {**files, RESULT: stored.RESULT.dumps(result, indent=2)}
