"""Worker processes on this machine.

Each has a pipe of its own. The standard library's pools share one among all workers, and so break or
hang when one of them is killed.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import connection
from typing import Any

from deap_lab.messages import Job, perform

# A forked worker starts in milliseconds, with its parent's kernels already loaded.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def cores() -> int:
    """The processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(pipe: connection.Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(perform(*pipe.recv()))


def _die_with_parent() -> None:
    _CONTEXT.parent_process().join()
    os._exit(1)


class Pool:
    """Up to `size` processes, started when first needed and replaced when they die."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.busy: dict[Any, Job] = {}
        """Jobs in progress, by the pipe on which their answer will come."""
        self._processes: dict[Any, Any] = {}

    def has_room(self) -> bool:
        return len(self.busy) < self.size

    def send(self, job: Job) -> None:
        pipe = next((pipe for pipe in self._processes if pipe not in self.busy), None) or self._start()
        self.busy[pipe] = job
        with suppress(OSError):  # The worker is dead, which `receive` will find.
            pipe.send((job.function, job.argument))

    def _start(self) -> Any:
        ours, theirs = _CONTEXT.Pipe()
        process = _CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def receive(self, timeout: float) -> Iterator[tuple[Job, bytes | None]]:
        """The jobs that end within `timeout`, each with its answer, or None if its worker died."""
        ready = connection.wait(list(self.busy), timeout)
        # A worker's own child can hold the pipe open after the worker's death.
        dead = [] if ready else [pipe for pipe in self.busy if not self._processes[pipe].is_alive()]
        for pipe in ready:
            try:
                answer = pipe.recv_bytes()  # type: ignore[union-attr]
            except (EOFError, OSError):
                dead.append(pipe)
            else:
                yield self.busy.pop(pipe), answer
        for pipe in dead:
            self._end(pipe)
            yield self.busy.pop(pipe), None

    def _end(self, pipe: Any) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        process.close()
        pipe.close()

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)
        self.busy.clear()
