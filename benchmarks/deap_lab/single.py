"""`deap-lab run` and `deap-lab resume`: one run in its folder."""

import itertools
import math
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from deap_lab import stored, watchdog
from deap_lab.console import Interruption, Progress, figure, say
from deap_lab.folder import CHECKPOINT, REPORT, RESULT, SUITE, Folder
from deap_lab.plan import Limits, Plan
from deap_lab.problem import Problem
from deap_lab.run import Run, checkpoint_text
from deap_lab.summary import summary
from deap_lab.workers import Workers

INTERRUPTED = 130


def start(plan: Plan, problem: Problem, out: Path | None, workers: Workers, report: bool) -> int:
    """Begin a run in a folder that holds nothing yet. Return the exit status."""
    run = Run(plan, None, workers.map, problem)
    folder = Folder(out or _new_folder(plan))
    _refuse_used(folder)  # Before the lock, which would leave its file in somebody else's folder.
    with folder:
        _refuse_used(folder)
        for line in getattr(problem, "reading", ()):
            say(line)
        return _carry_out(folder, run, None, workers, report)


def _new_folder(plan: Plan) -> Path:
    stem = f"{Path(plan.problem).stem}-seed{plan.seed}"
    for number in itertools.count(1):
        path = Path("runs", stem if number == 1 else f"{stem}-{number}")
        path.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


def _refuse_used(folder: Folder) -> None:
    if folder.has(CHECKPOINT) or folder.has(SUITE):
        raise ValueError(
            f"{folder.path} already holds a run: continue it with `{resume_command(folder)}`, "
            "or choose another --out"
        )
    if not folder.is_empty():
        raise ValueError(f"{folder.path} is not empty: choose another --out")


def resume(path: Path, limits: Limits, script: Path | None, workers: Workers, report: bool) -> int:
    """Continue a run from its checkpoint, perhaps to other limits. Return the exit status."""
    folder = Folder(path)
    if not folder.has(CHECKPOINT):
        raise ValueError(f"{path} has no {CHECKPOINT}, so there is nothing to resume")
    with folder:
        earlier, progress = folder.checkpoint()
        plan = earlier.limited(limits)
        folder.check_limits(earlier, plan, progress)
        if script is not None:
            plan = plan.with_script(script)
        elif plan.script is not None:
            plan.script.check_outside(path)
        if not (folder.has_finished(plan) and (result := folder.result())):
            return _carry_out(folder, Run(plan, progress, workers.map), progress, workers, report)
        say("The run has finished. To go on, give more --evaluations or --seconds, or --keep-going.")
        wanted = {*result["files"], REPORT} if report else {*result["files"]} - {REPORT}
        if missing := sorted(name for name in wanted if not folder.has(name)):
            replay = Run(plan.limited(Limits(result["evaluations"])), progress, workers.map)
            _write_missing(folder, replay, result, missing)
        _print_summary(folder)
        return 0


def _write_missing(folder: Folder, replay: Run, result: dict[str, Any], missing: list[str]) -> None:
    """Take the run's last step again, and write only these of its files."""
    replay.advance(math.inf)
    files = replay.deliver(REPORT in missing, result)
    again = stored.RESULT.loads(files[RESULT])
    if any(again[key] != result.get(key, again[key]) for key in ("metrics", "sha256")):
        raise ValueError(
            f"{', '.join(missing)} cannot be made again: here, the run does not end as it did with release "
            f"{result['release']}. Nothing has been changed"
        )
    folder.write({name: files[name] for name in missing if name in files})


def _carry_out(
    folder: Folder, run: Run, progress: dict[str, Any] | None, workers: Workers, report: bool
) -> int:
    folder.write_inputs(run.plan)
    folder.write({CHECKPOINT: checkpoint_text(run.plan, progress)})
    say(f"{run.plan.command()}\nWriting to {folder.path}")
    with Interruption() as interruption:
        _search(folder, run, interruption)
        workers.close()
        delivered = deliver(folder, run, report, interruption)
    if delivered:
        _print_summary(folder)
    if not (delivered and run.finished):
        say(f"Interrupted. Continue with: {resume_command(folder)}")
        return INTERRUPTED
    return 0


def _search(folder: Folder, run: Run, interruption: Interruption) -> None:
    plan = run.plan
    total, timed = plan.time_limit or plan.budget or 0, plan.time_limit is not None
    unit = getattr(run.problem, "unit", "evaluations") if total == run.problem.budget else "evaluations"
    with Progress(Path(plan.problem).stem, total, total * run.share, timed, unit) as bar:

        def show() -> None:
            count = f"{run.search.evaluations:,} evaluations, " if timed else ""
            bar.show(total * run.share, f"{count}best {figure(run.best.fitness.values[0])}")

        def pause() -> bool:
            if bar.due():
                show()
            return interruption.requested

        while not (run.finished or interruption.requested):
            if checkpoint := run.advance(stored.CHECKPOINT_SECONDS, pause, interruption.step_is_overdue):
                folder.write({CHECKPOINT: checkpoint})
        if run.best is not None:
            show()


def deliver(folder: Folder, run: Run, report: bool, interruption: Interruption) -> bool:
    """Write a run's result, and say whether there was one to write, and time to make it."""
    if run.best is None or (not run.finished and run.search.evaluations < folder.spent(None)):
        return False
    with watchdog.watching(interruption.delivery_is_overdue) as watch:
        files = run.deliver(report)
    if not watch.fired:
        for note in folder.write_result(files):
            say(note)
    return not watch.fired


def resume_command(folder: Folder) -> str:
    return shlex.join(["deap-lab", "resume", str(folder.path)])


def _print_summary(folder: Folder) -> None:
    result = stored.RESULT.read(folder.path / RESULT)
    print(summary(result))
    names = [name for name in dict.fromkeys([*result["files"], REPORT, RESULT]) if folder.has(name)]
    print(f"In {folder.path}: {', '.join(names)}")
