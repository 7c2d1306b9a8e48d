"""One run in memory: its steps, its history, its checkpoints and the files of its result."""

import random
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from operator import attrgetter
from typing import Any

import numpy as np

from deap_common.files import csv_text
from deap_lab import stored
from deap_lab.plan import Plan
from deap_lab.problem import Map

# A row each time the evaluations have grown by this factor: under 1,000 rows for a billion.
_HISTORY_GROWTH = 1.02

_fitness = attrgetter("fitness.wvalues")


def checkpoint_text(plan: Plan, progress: dict[str, Any] | None) -> str:
    """A run's checkpoint. It has no `progress` before the first step."""
    return stored.dumps("run", {"plan": asdict(plan), "progress": progress})


class Run:
    """A run of `plan`, from its start or from the "progress" of one of its checkpoints.

    It owns the global random generators, so a process steps one run at a time.
    """

    def __init__(self, plan: Plan, progress: dict[str, Any] | None = None, map: Map = map) -> None:
        self.plan = plan
        self.problem = plan.build()
        random.seed(plan.seed)
        np.random.seed(random.getrandbits(32))
        self.search = self.problem.search(map)
        self.seconds = 0.0
        self.history: list[dict[str, float]] = []
        self.best: Any = None
        self.best_at = 0
        self._record: tuple[float, ...] = ()
        self._goal_met = False
        if progress is not None:
            with stored.unpacking("the checkpoint"):
                self._restore(progress)

    def _restore(self, progress: dict[str, Any]) -> None:
        self.search.restore(progress["search"])
        self.seconds, self.history = progress["seconds"], progress["history"]
        self._record, self.best_at = tuple(progress["record"]), progress["best_at"]
        self._observe()
        stored.set_random_state(progress["random"])

    @property
    def finished(self) -> bool:
        return self._goal_met or self.search.evaluations >= self.plan.budget

    def advance(self, seconds: float, pause: Callable[[], bool] = bool) -> str | None:
        """Step for about `seconds`, or until `pause()` says so; return a checkpoint if there is a newer one.

        The step that reaches the budget may have been cut short, so no checkpoint includes it. A
        larger budget then gives exactly the run that it would have given from the start.
        """
        search, budget = self.search, self.plan.budget
        checkpoint = None
        now = time.perf_counter()
        deadline = now + seconds
        while not self.finished:
            before, start = search.evaluations, now
            search.step(budget - before)
            self._observe()
            now = time.perf_counter()
            self.seconds += now - start
            # Pausing now if the next step would overrun keeps checkpoints on time with slow steps.
            paused = pause() or now + (now - start) >= deadline
            left = budget - search.evaluations
            if left > 0 and (paused or self._goal_met or left <= search.evaluations - before):
                checkpoint = self._checkpoint()
            if paused:
                break
        return checkpoint

    def _observe(self) -> None:
        search = self.search
        self.best = max(search.population, key=_fitness)
        if _fitness(self.best) > self._record:
            self._record, self.best_at = _fitness(self.best), search.evaluations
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

    def _checkpoint(self) -> str:
        progress = {
            "evaluations": self.search.evaluations,
            "seconds": self.seconds,
            "record": self._record,
            "best_at": self.best_at,
            "history": self.history,
            "random": stored.random_state(),
            "search": self.search.state(),
        }
        return checkpoint_text(self.plan, progress)

    def deliver(self, report: bool = True) -> dict[str, str | bytes]:
        """The files of the result so far, by name. `result.json` comes last, and so vouches for the rest."""
        outcome = self.problem.deliver(self.search)
        history = self.history
        if history[-1]["evaluations"] < self.search.evaluations:
            history = [*history, self._row()]
        result = {
            **self.plan.choices(),
            "finished": self.finished,
            "solved": bool(outcome.solved),
            "evaluations": self.search.evaluations,
            "evaluations_to_best": self.best_at,
            "seconds": round(self.seconds, 3),
            "metrics": outcome.metrics,
            "command": self.plan.command(),
            "release": metadata.version("deap-age-cge"),
        }
        result |= {key: value for key, value in outcome.details.items() if key not in result}
        files = {**outcome.files, "history.csv": csv_text(history)}
        if report:
            from deap_lab.report import render

            files["report.html"] = render(self.plan, result, outcome, history)
        result["files"] = list(files)
        return {**files, "result.json": stored.dumps_for_readers("result", result)}
