"""The folder of a run or a suite, which one command at a time may write to."""

import hashlib
import itertools
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from deap_common.files import as_bytes, drafts, is_draft
from deap_common.stored import NewerFormat, unpacking
from deap_lab import stored
from deap_lab.plan import Plan

CHECKPOINT = "checkpoint.json"
RESULT = "result.json"
REPORT = "report.html"
HISTORY = "history.csv"
FAILURE = "failure.txt"
SUITE = "suite.json"

_RECORDS = (RESULT, REPORT, HISTORY, FAILURE)
"""Files that only describe a run. Any other is a winner, which the user may have gone on to edit."""
_INPUTS = "inputs-" + "[0-9a-f]" * 16 + ".json"
_FIRST_DRAFTS = f".{CHECKPOINT}.{'[0-9a-f]' * 8}.part"  # As the first release named them.
_LOCK = ".lock"
# The workers of a command that was killed hold its lock for a moment longer.
_LOCK_SECONDS = 1.0
_RESULT_KEYS = {"finished", "solved", "evaluations", "evaluations_to_best", "seconds", "metrics", "files"}

Files = Mapping[str, str | bytes]


def digests(files: Files) -> dict[str, str]:
    """The SHA-256 of each winner's file, by which a later command knows whether it has been edited."""
    return {name: _digest(content) for name, content in files.items() if name not in _RECORDS}


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()


def _is_litter(path: Path) -> bool:
    return is_draft(path) or path.match(_FIRST_DRAFTS)


class Folder:
    """Entering it makes the folder and takes its lock, which the system frees however the command ends."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path / _LOCK, timeout=_LOCK_SECONDS)
        try:
            self._lock.acquire()
        except Timeout:
            raise ValueError(f"another deap-lab command is writing to {self.path}") from None
        for draft in filter(_is_litter, self.path.iterdir()):
            draft.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def is_empty(self) -> bool:
        """Whether it holds no more than a command leaves that is killed as it starts."""
        return not self.path.exists() or all(
            _is_litter(path) or path.match(_INPUTS) or (path.name == _LOCK and not path.stat().st_size)
            for path in self.path.iterdir()
        )

    def write(self, files: Files) -> None:
        """Replace the files, or none of them if the disk is full."""
        with drafts({self.path / name: content for name, content in files.items()}):
            pass

    def write_inputs(self, plan: Plan, suite: "Folder | None" = None) -> None:
        """Store a plan's inputs, unless they are here. The runs of a suite share its copy by hard links."""
        if plan.inputs is None or plan.inputs.text is None:
            return
        name = plan.inputs.name
        if suite is not None:
            with suppress(OSError):  # It is there already, or the file system has no links.
                os.link(suite.path / name, self.path / name)
        if not (self.has(name) and (self.path / name).stat().st_size == len(plan.inputs.text)):
            self.write({name: plan.inputs.text})

    def write_result(self, files: Files) -> list[str]:
        """Put a result in place of the last one. Return a note on each file of the user's that was kept.

        `result.json` is absent while the others change, so it never vouches for a mixture.
        """
        earlier = self.result() or {}
        recorded, fresh = earlier.get("sha256", {}), digests(files)
        stale = [
            path.name for path in self.path.iterdir() if path.name in (*earlier.get("files", ()), *_RECORDS)
        ]
        found = digests(
            {name: (self.path / name).read_bytes() for name in {*stale, *files} if self.has(name)}
        )
        edited = [
            name for name, digest in found.items() if digest not in (recorded.get(name), fresh.get(name))
        ]
        unchanged = [name for name in edited if name in fresh and fresh[name] == recorded.get(name)]
        with drafts({self.path / name: content for name, content in files.items() if name not in unchanged}):
            notes = [
                self._set_aside(name) for name in sorted(edited) if name in fresh and name not in unchanged
            ]
            (self.path / RESULT).unlink(missing_ok=True)
            for name in set(stale) - {*files, *edited}:
                (self.path / name).unlink()
        return notes

    def _set_aside(self, name: str) -> str:
        path = self.path / name
        names = (path.with_stem(f"{path.stem}.kept{number}") for number in itertools.count(1))
        kept = path.rename(next(each for each in names if not each.exists()))
        return f"{path} may hold your edits, so it was kept as {kept.name}"

    def checkpoint(self, inputs: bool = True) -> tuple[Plan, dict[str, Any] | None]:
        """The run's plan, and its progress unless it has yet to take a step."""
        document = stored.RUN.read(self.path / CHECKPOINT)
        with unpacking(self.path / CHECKPOINT):
            plan, progress = Plan.from_json(document["plan"]), document["progress"]
            if progress is not None and (progress["evaluations"] < 1 or progress["seconds"] < 0):
                raise ValueError("it has progress without evaluations")
        return plan.with_inputs_from(self.path) if inputs else plan, progress

    def result(self) -> dict[str, Any] | None:
        """The result, unless there is none or it is damaged: the checkpoint can make it again."""
        try:
            result = stored.RESULT.read(self.path / RESULT)
        except NewerFormat:
            raise
        except (FileNotFoundError, ValueError):
            return None
        return result if result.keys() >= _RESULT_KEYS else None

    def spent(self, progress: dict[str, Any] | None, what: str = "evaluations") -> float:
        """The evaluations or seconds behind the checkpoint's `progress` or the result, whichever is more."""
        return max((each[what] for each in (progress, self.result()) if each), default=0)

    def check_limits(self, earlier: Plan, plan: Plan, progress: dict[str, Any] | None) -> None:
        """Refuse a new limit that the run has already passed."""
        for name, what in ("budget", "evaluations"), ("time_limit", "seconds"):
            limit = getattr(plan, name)
            if limit not in (None, getattr(earlier, name)) and limit <= (spent := self.spent(progress, what)):
                raise ValueError(f"{self.path} has already spent {spent:,} {what}: give a larger total")

    def has_finished(self, plan: Plan) -> bool:
        """Whether the result here is the one at which `plan` ends."""
        result = self.result() or {}
        return all(
            result.get(key) == value for key, value in {"finished": True, **plan.limits._asdict()}.items()
        )
