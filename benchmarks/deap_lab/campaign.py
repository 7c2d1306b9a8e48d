"""`deap-lab suite`: many runs at once, in slices of a few seconds.

A slice is a pure function from one checkpoint to the next, and only this process writes files. So a
worker needs no shared folder, a slice is safe to repeat, and losing one loses a few seconds.
"""

import json
import traceback
from collections import deque
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from deap_lab import stored, tables
from deap_lab.console import Interruption, Progress, say
from deap_lab.folder import CHECKPOINT, FAILURE, SUITE, Folder
from deap_lab.messages import Answer, Job, pack
from deap_lab.plan import Plan
from deap_lab.run import Run, checkpoint_text
from deap_lab.single import INTERRUPTED, resume_command
from deap_lab.suite import Series
from deap_lab.workers import Workers

# More runs are open than there are workers. They take turns, so that the last few end together.
# Each holds a lock, and so a file descriptor.
_MAX_SPARE_RUNS = 64


class _Slice(NamedTuple):
    checkpoint: str
    evaluations: int
    files: dict[str, str | bytes]
    """The result, once the run has finished."""


def _restored(checkpoint: str) -> Run:
    document = json.loads(checkpoint)
    return Run(Plan(**document["plan"]), document["progress"])


def _advance(request: tuple[str, float, bool]) -> _Slice:
    checkpoint, seconds, report = request
    run = _restored(checkpoint)
    checkpoint = run.advance(seconds) or checkpoint
    return _Slice(checkpoint, run.search.evaluations, run.deliver(report) if run.finished else {})


@dataclass
class _OpenRun:
    folder: Folder
    lock: ExitStack
    budget: int
    checkpoint: str


def start(name: str, suite: list[Series], out: Path | None, workers: Workers, report: bool) -> int:
    """Run whatever part of a suite its folder still lacks. Return the exit status."""
    title = Path(name).stem
    folder = Folder(out or Path("runs", title))
    if not (folder.has(SUITE) or folder.is_empty()):
        raise ValueError(f"{folder.path} is neither empty nor a suite's folder: choose another --out")
    with folder:
        if folder.has(SUITE) and (other := _read(folder)[0]) != title:
            raise ValueError(f"{folder.path} holds the suite {other}: choose another --out")
        return _Campaign(folder, title, suite, workers, report).carry_out()


def resume(path: Path, budget: int | None, keep_going: bool, workers: Workers, report: bool) -> int:
    """Continue the suite that a folder holds, perhaps to another budget. Return the exit status."""
    with Folder(path) as folder:
        title, suite = _read(folder)
        suite = [series.extended(budget, keep_going) for series in suite]
        return _Campaign(folder, title, suite, workers, report).carry_out()


def _read(folder: Folder) -> tuple[str, list[Series]]:
    document = stored.read(folder.path / SUITE, "suite")
    with stored.unpacking(folder.path / SUITE):
        suite = [
            Series(**each | {"plan": each["plan"] and Plan(**each["plan"])}) for each in document["series"]
        ]
        return document["title"], suite


class _Campaign:
    def __init__(
        self, folder: Folder, title: str, suite: list[Series], workers: Workers, report: bool
    ) -> None:
        self.folder, self.title, self.suite, self.workers, self.report = folder, title, suite, workers, report
        self.waiting: deque[tuple[Folder, Plan]] = deque()
        self.open: dict[Job, _OpenRun] = {}
        self.failures: dict[str, str] = {}
        self.done: dict[Path, int] = {}
        """For the progress bar: evaluations by run, or its whole budget once it has ended."""

    def carry_out(self) -> int:
        content = {"title": self.title, "series": [asdict(series) for series in self.suite]}
        total = self._survey()
        self.folder.write({SUITE: stored.dumps("suite", content)})
        count, workers = sum(len(series.seeds) for series in self.suite), self.workers.count
        say(f"{len(self.waiting)} of {count} runs to do in {self.folder.path}; workers: {workers}")
        with Interruption() as interruption, Progress(self.title, total, sum(self.done.values())) as bar:
            try:
                while (self.waiting or self.open) and not interruption.requested:
                    self._take_turn()
                    if bar.due() or not (self.waiting or self.open):
                        left = len(self.waiting) + len(self.open)
                        bar.show(sum(self.done.values()), f"{left} runs left, {len(self.failures)} failed")
                self.workers.close()
                self._deliver_unfinished()
            finally:
                for run in self.open.values():
                    run.lock.close()
            files = tables.render(self.title, self.suite, self.folder.path, self.failures)
            self.folder.write(files)
        print(files["summary.md"])
        if self.waiting or self.open:
            say(f"Interrupted. Continue with: {resume_command(self.folder)}")
            return INTERRUPTED
        if self.failures:
            say(f"FAILED: {len(self.failures)} of {count} runs; see {self.folder.path / 'summary.md'}")
        return 1 if self.failures else 0

    def _survey(self) -> int:
        """Queue the unfinished runs, one seed of every series before the next. Return their total budget."""
        queue = []
        for series in self.suite:
            for place, (name, seed) in enumerate(series.runs().items()):
                folder = Folder(self.folder.path / name)
                try:
                    if series.plan is None:
                        raise ValueError(series.error)
                    plan = replace(series.plan, seed=seed)
                    if (evaluations := _starting_point(folder, plan)) is not None:
                        self.done[folder.path] = evaluations
                        queue.append((place, folder, plan))
                except ValueError as error:
                    self._fail(name, error)
        self.waiting.extend((folder, plan) for _, folder, plan in sorted(queue, key=lambda each: each[0]))
        return sum(plan.budget for _, plan in self.waiting)

    def _take_turn(self) -> None:
        count = self.workers.count
        while self.waiting and len(self.open) < count + min(2 * count, _MAX_SPARE_RUNS):
            folder, plan = self.waiting.popleft()
            try:
                self._submit(_open(folder, plan))
            except ValueError as error:
                self._fail(folder.path.name, error)
        for job, answer in self.workers.collect().items():
            self._store(self.open[job], answer)
            del self.open[job]

    def _submit(self, run: _OpenRun) -> None:
        request = (run.checkpoint, stored.CHECKPOINT_SECONDS, self.report)
        self.open[self.workers.submit(pack(_advance), request, stored.CHECKPOINT_SECONDS)] = run

    def _store(self, run: _OpenRun, answer: Answer) -> None:
        if answer.error is not None:
            self._fail(run.folder.path.name, answer.error)
            run.folder.write({FAILURE: "".join(traceback.format_exception(answer.error))})
        else:
            run.checkpoint, self.done[run.folder.path], files = answer.value
            run.folder.write({CHECKPOINT: run.checkpoint})
            if not files:
                self._submit(run)
                return
            run.folder.write_result(files)
        run.lock.close()
        self.done[run.folder.path] = run.budget

    def _fail(self, name: str, error: BaseException) -> None:
        message = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        if message not in self.failures.values():
            say(f"FAILED {name}: {message}")
        self.failures[name] = message

    def _deliver_unfinished(self) -> None:
        """Leave each interrupted run's best so far, unless it has a later result from a smaller budget."""
        for run in self.open.values():
            if self.done[run.folder.path] > run.folder.spent(None):
                run.folder.write_result(_restored(run.checkpoint).deliver(report=False))


def _starting_point(folder: Folder, plan: Plan) -> int | None:
    """The evaluations from which a run will go on; None if it has finished."""
    if not folder.has(CHECKPOINT):
        if not folder.is_empty():
            raise ValueError(f"{folder.path} is not empty, yet has no {CHECKPOINT}: move it away")
        return 0
    earlier, progress = folder.checkpoint()
    if changed := earlier.differences(plan):
        raise ValueError(f"{folder.path} holds a run with other {', '.join(changed)}: choose another --out")
    if folder.has_finished(plan):
        return None
    if plan.budget != earlier.budget and plan.budget <= (spent := folder.spent(progress)):
        raise ValueError(f"it has already spent {spent:,} evaluations: give the suite a larger budget")
    return progress["evaluations"] if progress else 0


def _open(folder: Folder, plan: Plan) -> _OpenRun:
    with ExitStack() as lock:
        lock.enter_context(folder)
        progress: dict[str, Any] | None = folder.checkpoint()[1] if folder.has(CHECKPOINT) else None
        checkpoint = checkpoint_text(plan, progress)
        folder.write({CHECKPOINT: checkpoint})
        return _OpenRun(folder, lock.pop_all(), plan.budget, checkpoint)
