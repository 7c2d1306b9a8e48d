"""`deap-lab run` and `deap-lab resume`: one run in its folder."""

import itertools
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from deap_lab import stored
from deap_lab.console import Interruption, Progress, figure, say
from deap_lab.folder import CHECKPOINT, REPORT, RESULT, SUITE, Folder
from deap_lab.plan import Plan
from deap_lab.run import Run, checkpoint_text
from deap_lab.workers import Workers

INTERRUPTED = 130


def start(plan: Plan, out: Path | None, workers: Workers, report: bool) -> int:
    """Begin a run in a folder that holds nothing yet. Return the exit status."""
    run = Run(plan, None, workers.map)
    folder = Folder(out or _new_folder(plan))
    _refuse_used(folder)  # Before the lock, which would leave its file in somebody else's folder.
    with folder:
        _refuse_used(folder)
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


def resume(path: Path, budget: int | None, keep_going: bool, workers: Workers, report: bool) -> int:
    """Continue a run from its checkpoint, perhaps to another budget. Return the exit status."""
    folder = Folder(path)
    if not folder.has(CHECKPOINT):
        raise ValueError(f"{path} has no {CHECKPOINT}, so there is nothing to resume")
    with folder:
        plan, progress = folder.checkpoint()
        if budget is not None and budget != plan.budget and budget <= (spent := folder.spent(progress)):
            raise ValueError(f"the run has already spent {spent:,} evaluations: give a larger total")
        plan = plan.extended(budget, keep_going)
        if folder.has_finished(plan) and (folder.has(REPORT) or not report):
            say("The run has finished. To go further, give more --evaluations or, if solved, --keep-going.")
            _print_summary(folder)
            return 0
        return _carry_out(folder, Run(plan, progress, workers.map), progress, workers, report)


def _carry_out(
    folder: Folder, run: Run, progress: dict[str, Any] | None, workers: Workers, report: bool
) -> int:
    plan = run.plan
    folder.write({CHECKPOINT: checkpoint_text(plan, progress)})
    say(f"{plan.command()}\nWriting to {folder.path}")
    with (
        Interruption() as interruption,
        Progress(Path(plan.problem).stem, plan.budget, run.search.evaluations) as bar,
    ):

        def show() -> None:
            bar.show(run.search.evaluations, f"best {figure(run.best.fitness.values[0])}")

        def pause() -> bool:
            if bar.due():
                show()
            return interruption.requested

        while not run.finished:
            if checkpoint := run.advance(stored.CHECKPOINT_SECONDS, pause):
                folder.write({CHECKPOINT: checkpoint})
            if interruption.requested:
                break
        workers.close()
        show()
        folder.write_result(run.deliver(report))
    _print_summary(folder)
    if not run.finished:
        say(f"Interrupted. Continue with: {resume_command(folder)}")
    return 0 if run.finished else INTERRUPTED


def resume_command(folder: Folder) -> str:
    return shlex.join(["deap-lab", "resume", str(folder.path)])


def _print_summary(folder: Folder) -> None:
    result = stored.read(folder.path / RESULT, "result")
    verdict = "Solved" if result["solved"] else "Not solved"
    print(f"{verdict} after {result['evaluations']:,} evaluations and {result['seconds']:.1f} s.")
    for name, value in result["metrics"].items():
        print(f"  {name}: {figure(value)}")
    names = sorted(path.name for path in folder.path.iterdir() if not path.name.startswith("."))
    print(f"In {folder.path}: {', '.join(names)}")
