"""`deap-lab suite`: many runs at once, in slices of a few seconds.

Only this process writes files. So a worker needs no shared folder, and losing one loses a few seconds.
"""

import traceback
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deap_common.stored import unpacking
from deap_lab import single, slices, stored, tables, watchdog
from deap_lab.console import Interruption, Progress, say
from deap_lab.folder import CHECKPOINT, FAILURE, SUITE, Folder
from deap_lab.messages import Answer, Job, pack
from deap_lab.plan import Limits, Plan
from deap_lab.run import checkpoint_text
from deap_lab.suite import Series
from deap_lab.workers import Workers

# More runs are open than there are workers. They take turns, so that the last few end together.
# Each holds a lock, and so a file descriptor.
_MAX_SPARE_RUNS = 64


@dataclass
class _OpenRun:
    folder: Folder
    lock: ExitStack
    plan: Plan
    checkpoint: str
    seconds: float = 0.0
    """What its last slice took. One step of a costly problem can outlast a slice, and is then no sign of a
    lost worker."""


def start(name: str, suite: list[Series], out: Path | None, workers: Workers, report: bool) -> int:
    """Run whatever part of a suite its folder still lacks. Return the exit status."""
    title = Path(name).stem
    folder = Folder(out or Path("runs", title))
    if not (folder.has(SUITE) or folder.is_empty()):
        raise ValueError(f"{folder.path} is neither empty nor a suite's folder: choose another --out")
    if not any(series.plan for series in suite):
        raise ValueError(f"{name}: {suite[0].error}")
    with folder:
        if folder.has(SUITE) and (other := _read(folder)[0]) != title:
            raise ValueError(f"{folder.path} holds the suite {other}: choose another --out")
        return _Campaign(folder, title, suite, workers, report).carry_out()


def resume(path: Path, limits: Limits, script: Path | None, workers: Workers, report: bool) -> int:
    """Continue the suite that a folder holds, perhaps to other limits. Return the exit status."""
    if script is not None:
        raise ValueError("--file is for one run. For a suite, give the `deap-lab suite` command again")
    with Folder(path) as folder:
        title, suite = _read(folder)
        for place, series in enumerate(suite):
            if series.plan and series.plan.script:
                series.plan.script.check_outside(path)
                series.plan.script.check()
            if series.plan:
                suite[place] = replace(series, plan=series.plan.with_inputs_from(path).limited(limits))
        return _Campaign(folder, title, suite, workers, report).carry_out()


def _read(folder: Folder) -> tuple[str, list[Series]]:
    document = stored.SUITE.read(folder.path / SUITE)
    with unpacking(folder.path / SUITE):
        entries = document["series"]
        suite = [Series(**each | {"plan": each["plan"] and Plan.from_json(each["plan"])}) for each in entries]
        return document["title"], suite


class _Campaign:
    def __init__(
        self, folder: Folder, title: str, suite: list[Series], workers: Workers, report: bool
    ) -> None:
        self.folder, self.title, self.suite, self.workers, self.report = folder, title, suite, workers, report
        self.waiting: deque[tuple[Folder, Plan]] = deque()
        self.open: dict[Job, _OpenRun] = {}
        self.failures: dict[str, str] = {}
        self.timed = any(series.plan.time_limit for series in suite if series.plan)
        self.done: dict[Path, float] = {}
        """For the progress bar: how much of each run's `_weight` is behind it."""

    def carry_out(self) -> int:
        self._survey()
        self._record()
        count = sum(len(series.seeds) for series in self.suite)
        total = sum(self._weight(plan) for _, plan in self.waiting)
        say(f"{len(self.waiting)} of {count} runs to do in {self.folder.path}; workers: {self.workers.count}")
        with (
            Interruption() as interruption,
            Progress(self.title, total, sum(self.done.values()), self.timed) as bar,
        ):
            try:
                while (self.waiting or self.open) and not interruption.requested:
                    self._take_turn()
                    if bar.due() or not (self.waiting or self.open):
                        left = len(self.waiting) + len(self.open)
                        bar.show(sum(self.done.values()), f"{left} runs left, {len(self.failures)} failed")
                self.workers.close()
                self._deliver_unfinished(interruption)
            finally:
                for run in self.open.values():
                    run.lock.close()
            files = tables.render(self.title, self.suite, self.folder.path, self.failures)
            self.folder.write(files)
        print(files["summary.md"])
        if self.waiting or self.open:
            say(f"Interrupted. Continue with: {single.resume_command(self.folder)}")
            return single.INTERRUPTED
        if self.failures:
            say(f"FAILED: {len(self.failures)} of {count} runs; see {self.folder.path / 'summary.md'}")
        return 1 if self.failures else 0

    def _weight(self, plan: Plan) -> float:
        return 1 if self.timed else plan.budget or 1

    def _survey(self) -> None:
        """Queue the unfinished runs, one seed of every series before the next.

        A suite that contradicts its folder is refused here, before anything has been written.
        """
        queue = []
        for series in self.suite:
            for place, (name, seed) in enumerate(series.runs().items()):
                folder = Folder(self.folder.path / name)
                if series.plan is None and folder.has(CHECKPOINT):
                    raise ValueError(f"{series.name}: {series.error}")
                if series.plan is None:
                    self._fail(name, ValueError(series.error))
                    continue
                plan = replace(series.plan, seed=seed)
                try:
                    earlier, progress = _checkpoint(folder)
                except ValueError as error:  # One damaged run must not hold up the rest.
                    self._fail(name, error)
                    continue
                if earlier and (progress or folder.result()):
                    _check_same(folder, earlier, plan)
                    if folder.has_finished(plan):
                        continue
                    folder.check_limits(earlier, plan, progress)
                self.done[folder.path] = progress["evaluations"] if progress and not self.timed else 0
                queue.append((place, folder, plan))
        self.waiting.extend((folder, plan) for _, folder, plan in sorted(queue, key=lambda each: each[0]))

    def _record(self) -> None:
        for series in self.suite:
            if series.plan:
                self.folder.write_inputs(series.plan)
        entries = [vars(series) | {"plan": series.plan and series.plan.to_json()} for series in self.suite]
        self.folder.write({SUITE: stored.SUITE.dumps({"title": self.title, "series": entries})})

    def _take_turn(self) -> None:
        count = self.workers.count
        while self.waiting and len(self.open) < count + min(2 * count, _MAX_SPARE_RUNS):
            folder, plan = self.waiting.popleft()
            try:
                self._submit(self._open(folder, plan))
            except ValueError as error:
                self._fail(folder.path.name, error)
        for job, answer in self.workers.collect().items():
            self._store(self.open[job], answer)
            del self.open[job]

    def _open(self, folder: Folder, plan: Plan) -> _OpenRun:
        with ExitStack() as lock:
            lock.enter_context(folder)
            checkpoint = checkpoint_text(plan, _checkpoint(folder)[1])
            folder.write_inputs(plan, self.folder)
            folder.write({CHECKPOINT: checkpoint})
            return _OpenRun(folder, lock.pop_all(), plan, checkpoint)

    def _submit(self, run: _OpenRun, with_inputs: bool = False) -> None:
        seconds = stored.CHECKPOINT_SECONDS
        request = slices.Request(
            run.checkpoint, run.plan.inputs if with_inputs else None, seconds, self.report
        )
        self.open[self.workers.submit(pack(slices.advance), request, max(seconds, run.seconds))] = run

    def _store(self, run: _OpenRun, answer: Answer) -> None:
        if answer.error is not None:
            self._fail(run.folder.path.name, answer.error)
            run.folder.write({FAILURE: "".join(traceback.format_exception(answer.error))})
        elif answer.value is None:
            return self._submit(run, with_inputs=True)
        else:
            (run.checkpoint, share, files), run.seconds = answer.value, answer.seconds
            run.folder.write({CHECKPOINT: run.checkpoint})
            self.done[run.folder.path] = share * self._weight(run.plan)
            if not files:
                return self._submit(run)
            for note in run.folder.write_result(files):
                say(note)
        run.lock.close()
        self.done[run.folder.path] = self._weight(run.plan)

    def _fail(self, name: str, error: BaseException) -> None:
        message = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        if message not in self.failures.values():
            say(f"FAILED {name}: {message}")
        self.failures[name] = message

    def _deliver_unfinished(self, interruption: Interruption) -> None:
        """Leave each interrupted run's best so far, as far as there is time."""
        for each in self.open.values():
            if self.done[each.folder.path] and not interruption.delivery_is_overdue():
                with watchdog.watching(interruption.delivery_is_overdue) as watch:
                    run = slices.restored(each.checkpoint, each.plan.inputs)
                if not watch.fired and run is not None:
                    single.deliver(each.folder, run, False, interruption)


def _checkpoint(folder: Folder) -> tuple[Plan | None, dict[str, Any] | None]:
    if folder.has(CHECKPOINT):
        return folder.checkpoint(inputs=False)
    if not folder.is_empty():
        raise ValueError(f"{folder.path} is not empty, yet has no {CHECKPOINT}: move it away")
    return None, None


def _check_same(folder: Folder, earlier: Plan, plan: Plan) -> None:
    if changed := earlier.differences(plan):
        raise ValueError(f"{folder.path} holds a run with other {', '.join(changed)}: choose another --out")
