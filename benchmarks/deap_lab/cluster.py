"""SCOOP's workers, when the program was started by SCOOP's launcher.

SCOOP's own waiting makes the first process run tasks itself, deaf to all else, and sends any task
that lasts over two seconds again and again. Here the first process only hands out work, one job to a
worker, and decides for itself when a job is lost.
"""

import os
import pickle
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from deap_lab.messages import Job, perform

_SEND_MILLISECONDS = 1000


def launched() -> bool:
    """Whether this is the first process of a SCOOP launch."""
    scoop = sys.modules.get("scoop")
    return scoop is not None and scoop.IS_RUNNING and scoop.IS_ORIGIN


def leave(status: int) -> NoReturn:
    """End the launch. SCOOP would answer `sys.exit` with a traceback, even after success."""
    sys.stdout.flush()
    sys.stderr.flush()
    with suppress(*_gone()):
        _queue().shutdown()
    os._exit(status)


def _queue() -> Any:
    """SCOOP's queue of tasks, with its sockets."""
    from scoop import _control

    # Ctrl-C ends the broker, and a message to it would then wait for ever.
    _control.execQueue.socket.socket.sndtimeo = _SEND_MILLISECONDS
    return _control.execQueue


def _gone() -> tuple[type[Exception], ...]:
    """What SCOOP raises once its launch is over. One worker's unexpected exit ends it too."""
    import zmq
    from scoop import _comm

    return _comm.Shutdown, zmq.ZMQError


def _stop_status_reports() -> None:
    """SCOOP sends them from a second thread, on a socket that is not thread-safe. Nothing here reads them."""
    sys.modules["scoop"].TIME_BETWEEN_STATUS_REPORTS = 10**9  # type: ignore[attr-defined]


def _perform(function: bytes, argument: bytes) -> bytes:
    _stop_status_reports()
    return perform(function, argument)


class Cluster:
    """All of the launch's workers but the first process.

    The broker has one place for each worker. An overdue job keeps its place until it is answered, so a
    lost worker takes one place with it. SCOOP's broker itself stops if a worker dies while idle. Then
    every place falls overdue, and jobs go straight to the workers that have answered before.
    """

    def __init__(self) -> None:
        import scoop

        _stop_status_reports()
        self.size: int = scoop.SIZE - 1
        self._queue = _queue()
        self._jobs: dict[Any, Job] = {}
        self._deadlines: dict[Any, float] = {}
        self._places: set[Any] = set()
        self._answered: set[bytes] = set()

    def has_room(self) -> bool:
        if len(self._places) < self.size:
            return True
        return bool(self.size and self._answered) and self._places.isdisjoint(self._deadlines)

    def send(self, job: Job) -> None:
        from scoop import futures

        future = futures.submit(_perform, job.function, job.argument)
        self._jobs[future] = job
        self._deadlines[future] = time.monotonic() + job.patience
        if len(self._places) == self.size:
            self._send_straight(future)
            return
        self._places.add(future)
        try:
            self._queue.flush()
        except _gone():
            self.size = 0

    def _send_straight(self, future: Any) -> None:
        import zmq
        from scoop._comm.scoopzmq import TASK

        self._queue.remove(future)
        message = [self._answered.pop(), TASK, pickle.dumps(future)]
        try:
            self._queue.socket.direct_socket.send_multipart(message, zmq.NOBLOCK)
        except zmq.ZMQError:
            self._deadlines[future] = 0.0

    def wait(self, pipes: Iterable[Any], timeout: float) -> None:
        """Sleep until SCOOP or one of `pipes` has something to read."""
        import zmq

        sockets = self._queue.socket.poller.sockets if self.size else []
        zmq.zmq_poll([*sockets, *((pipe.fileno(), zmq.POLLIN) for pipe in pipes)], round(1000 * timeout))

    def receive(self) -> Iterator[tuple[Job, bytes | None]]:
        """The jobs that have ended, each with its answer, or None if it is overdue."""
        try:
            if self.size:
                self._queue.updateQueue()
                # After a use of SCOOP's own map, the broker may hand jobs back to this process.
                if self._queue.movable:
                    self._queue.flush()
        except _gone():
            self.size = 0
        now = time.monotonic()
        for future, job in list(self._jobs.items()):
            if future.isDone:
                del self._jobs[future]
                self._deadlines.pop(future, None)
                self._places.discard(future)
                self._answered.add(future.executor[0])
                yield job, future.resultValue
            elif future in self._deadlines and (now > self._deadlines[future] or not self.size):
                del self._deadlines[future]
                job.patience *= 2
                yield job, None
