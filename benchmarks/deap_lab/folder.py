"""The folder of a run or a suite, which one command at a time may write to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from deap_common.files import write_atomic
from deap_lab import stored
from deap_lab.plan import Plan

CHECKPOINT = "checkpoint.json"
RESULT = "result.json"
REPORT = "report.html"
FAILURE = "failure.txt"
SUITE = "suite.json"

_LOCK = ".lock"
_DRAFTS = ".*.part"
# The workers of a command that was killed hold its lock for a moment longer.
_LOCK_SECONDS = 1.0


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
        for draft in self.path.glob(_DRAFTS):
            draft.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def is_empty(self) -> bool:
        """Whether nothing here could be overwritten."""
        return not self.path.exists() or all(
            entry.name == _LOCK or entry.match(_DRAFTS) for entry in self.path.iterdir()
        )

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Replace each file atomically, in order."""
        for name, content in files.items():
            write_atomic(self.path / name, content)

    def write_result(self, files: Mapping[str, str | bytes]) -> None:
        """Write a result's files, and remove those that only the result before it had."""
        earlier = (self.result() or {}).get("files", [])
        self.write(files)
        for path in self.path.iterdir():
            if path.name in (*earlier, FAILURE) and path.name not in files:
                path.unlink()

    def checkpoint(self) -> tuple[Plan, dict[str, Any] | None]:
        """The run's plan, and its progress unless it has yet to take a step."""
        document = stored.read(self.path / CHECKPOINT, "run")
        with stored.unpacking(self.path / CHECKPOINT):
            progress = document["progress"]
            if progress is not None and progress["evaluations"] < 1:
                raise ValueError("it has progress without evaluations")
            return Plan(**document["plan"]), progress

    def result(self) -> dict[str, Any] | None:
        return stored.read(self.path / RESULT, "result") if self.has(RESULT) else None

    def spent(self, progress: dict[str, Any] | None) -> int:
        """The evaluations behind the checkpoint's `progress` or the result, whichever is further on."""
        return max((each["evaluations"] for each in (progress, self.result()) if each), default=0)

    def has_finished(self, plan: Plan) -> bool:
        """Whether the result here is the one at which `plan` ends."""
        result = self.result()
        return result is not None and all(
            result.get(key) == value
            for key, value in {"finished": True, "budget": plan.budget, "keep_going": plan.keep_going}.items()
        )
