"""One set of workers under either engine, and a `map` that uses them only where that is faster."""

import gc
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

from deap_common.foresight import Foreseeable
from deap_lab import cluster
from deap_lab.chunks import apply, split
from deap_lab.cost import Cost
from deap_lab.lookahead import Lookahead
from deap_lab.messages import Answer, Job, pack
from deap_lab.pool import Pool, cores

_MAX_WORKERS = 4096
_MAX_CRASHES = 10
_POLL_SECONDS = 0.2
_START_SECONDS = 60.0


class Workers:
    """`count` processes (by default one for each core) or, under SCOOP's launcher, its workers.

    Use it as a context manager. A worker that dies costs time only, since its job is run again.
    """

    def __init__(self, count: int | None = None) -> None:
        if count is not None and not 1 <= count <= _MAX_WORKERS:
            raise ValueError(f"the number of workers must be from 1 to {_MAX_WORKERS}, not {count}")
        self._cluster = cluster.Cluster() if cluster.launched() else None
        # SCOOP's first process only hands out work, so a child takes its share.
        self._pool = Pool(1 if self._cluster else count or cores())
        self._lanes: list[Pool | cluster.Cluster] = [self._pool, *filter(None, [self._cluster])]
        self.count = sum(lane.size for lane in self._lanes)
        self._queue: deque[Job] = deque()
        self._open: set[Job] = set()
        self._costs: dict[str, Cost] = {}
        self._lookahead = Lookahead(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop all jobs and end the local processes. Further work starts new ones."""
        self._queue.clear()
        self._open.clear()
        self._pool.close()
        gc.unfreeze()
        self._lookahead = Lookahead(self)

    def submit(self, function: bytes, argument: Any, seconds: float) -> Job:
        """Queue a call of a packed function, which should take about `seconds` and be safe to repeat."""
        job = Job(function, pickle.dumps(argument), patience=2 + 3 * seconds)
        self._open.add(job)
        self._queue.append(job)
        self._dispatch()
        return job

    def cancel(self, job: Job) -> None:
        """Do not start a job, and ignore its answer."""
        self._open.discard(job)

    def has_idle(self) -> bool:
        return any(lane.has_room() for lane in self._lanes)

    def collect(self) -> dict[Job, Answer]:
        """Wait a moment for jobs to end, and return those that have."""
        answers = {}
        if self._cluster:
            self._cluster.wait(self._pool.busy, _POLL_SECONDS)
        ended = list(self._pool.receive(0 if self._cluster else _POLL_SECONDS))
        for job, reply in ended:
            job.crashes += reply is None
        for job, reply in [*ended, *(self._cluster.receive() if self._cluster else [])]:
            if job not in self._open:
                continue
            if reply is None and job.crashes < _MAX_CRASHES:
                self._queue.appendleft(job)
            else:
                self._open.remove(job)
                answers[job] = reply
        self._dispatch()
        crashed = Answer(None, ChildProcessError(f"a worker died {_MAX_CRASHES} times on the same task"))
        return {job: crashed if reply is None else pickle.loads(reply) for job, reply in answers.items()}

    def _dispatch(self) -> None:
        for lane in self._lanes:
            while self._queue and lane.has_room():
                job = self._queue.popleft()
                if job in self._open:
                    lane.send(job)

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """Like the built-in `map`, as a list. Cheap batches stay in this process; others go out in chunks."""
        if self.count == 1:
            return list(map(function, *iterables))
        rows = list(zip(*iterables, strict=False))
        results: list[Any] = []
        name = _name(function)
        if name not in self._costs:
            results = self._introduce(function, rows[:1])
            self._costs[name] = Cost()
            # Looking for garbage among all that is now loaded would keep workers waiting for 0.1 s.
            gc.freeze()
        cost, first = self._costs[name], len(results)
        if allowed := cost.seconds_here(len(rows) - first):
            start = time.perf_counter()
            for row in rows[first:]:
                results.append(function(*row))
                if time.perf_counter() - start > allowed:
                    break
            cost.ran_here(len(results) - first, time.perf_counter() - start)
        if len(results) == len(rows):
            return results
        try:
            if isinstance(function, Foreseeable) and not results and cost.is_worth_a_message():
                return self._lookahead.map(function, [task for (task,) in rows], cost)
            self._lookahead.forget()
            return results + self._spread(function, rows[len(results) :], cost)
        except BaseException:
            self.close()  # Ctrl-C may have come in the middle of a message.
            raise

    def _introduce(self, function: Callable[..., Any], rows: Sequence[Any]) -> list[Any]:
        """Make a function's first call, in which its kernels load or compile.

        The pool is forked later, and inherits them. SCOOP's workers make the same call meanwhile, so that
        no batch waits for one that is still starting.
        """
        # If it cannot travel, say so now and not when it grows heavy.
        packed = pack(partial(apply, function))
        if self._cluster:
            job = Job(packed, pickle.dumps(rows), _START_SECONDS)
            for _ in range(self._cluster.size):
                if self._cluster.has_room():
                    self._cluster.send(job)
        return apply(function, rows)

    def _spread(self, function: Callable[..., Any], rows: Sequence[Any], cost: Cost) -> list[Any]:
        start, packed = time.perf_counter(), pack(partial(apply, function))
        order = cost.schedule(len(rows), self.count)
        chunks = split(rows, len(order))
        answers: dict[Job, Answer] = {}
        jobs = {index: self.submit(packed, chunks[index], cost.call * len(chunks[index])) for index in order}
        while len(answers) < len(jobs):
            for job, answer in self.collect().items():
                if answer.error is not None:
                    raise answer.error
                answers[job] = answer
        ordered = [answers[jobs[index]] for index in range(len(chunks))]
        cost.was_spread(len(rows), time.perf_counter() - start, [answer.seconds for answer in ordered])
        return [result for answer in ordered for result in answer.value]


def _name(function: Any) -> str:
    """What tells a function from others, though its arguments may be bound afresh for each batch."""
    while isinstance(function, partial | Foreseeable):
        function = function.func if isinstance(function, partial) else function.function
    return getattr(function, "__qualname__", type(function).__qualname__)
