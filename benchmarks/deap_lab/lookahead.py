"""A `map` of a `Foreseeable` function, which gives idle workers the tasks of later steps."""

import pickle
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from deap_common.foresight import Foreseeable
from deap_lab.cost import Cost
from deap_lab.messages import Answer, Job, pack

if TYPE_CHECKING:
    from deap_lab.workers import Workers

_MOST_STEPS = 8
_FRUITLESS_STEPS = 3


@dataclass
class _Work:
    task: Any
    job: Job
    answer: Answer | None = None


class Lookahead:
    """The work of one function that has been sent ahead. It is kept from one step to the next."""

    def __init__(self, workers: "Workers") -> None:
        self._workers = workers
        self._function = b""
        self._chains: list[list[_Work]] = []
        """For each place in the batch, its work for this step and the following ones."""
        self._fruitless = 0
        """Steps in a row for which every guess was wrong."""

    def forget(self) -> None:
        for chain in self._chains:
            self._drop(chain)

    def _drop(self, chain: list[_Work]) -> None:
        while chain:
            self._workers.cancel(chain.pop().job)

    def map(self, function: Foreseeable, tasks: list[Any], cost: Cost) -> list[Any]:
        start = time.perf_counter()
        self._take_up(pack(function), tasks, cost)
        while True:
            self._work_ahead(function, cost)
            answers = [chain[0].answer for chain in self._chains if chain[0].answer is not None]
            for answer in answers:
                if answer.error is not None:
                    raise answer.error
            if len(answers) == len(tasks):
                break
            arrived = self._workers.collect()
            for chain in self._chains:
                chain[-1].answer = arrived.get(chain[-1].job, chain[-1].answer)
        for chain in self._chains:
            del chain[0]
        cost.was_spread(len(tasks), time.perf_counter() - start, [answer.seconds for answer in answers])
        return [answer.value for answer in answers]

    def _take_up(self, function: bytes, tasks: list[Any], cost: Cost) -> None:
        """Keep the chains that begin with this step's tasks, and start the others afresh."""
        if function != self._function or len(tasks) != len(self._chains):
            self.forget()
            self._function, self._chains = function, [[] for _ in tasks]
        guessed = any(self._chains)
        for chain, task in zip(self._chains, tasks, strict=True):
            # What was sent counts: the objects that it was made from may have changed since.
            if chain and pickle.loads(chain[0].job.argument) != task:
                self._drop(chain)
        if guessed:
            self._fruitless = 0 if any(self._chains) else self._fruitless + 1
        for chain, task in zip(self._chains, tasks, strict=True):
            if not chain:
                self._send(chain, task, cost)

    def _work_ahead(self, function: Foreseeable, cost: Cost) -> None:
        if self._fruitless >= _FRUITLESS_STEPS or not self._workers.has_idle():
            return
        known: list[dict[int, Any]] = [{} for _ in range(_MOST_STEPS)]
        for place, chain in enumerate(self._chains):
            for step, work in enumerate(chain):
                if work.answer is not None and work.answer.error is None:
                    known[step][place] = work.answer.value
        for place, chain in sorted(enumerate(self._chains), key=lambda each: len(each[1])):
            if len(chain) < _MOST_STEPS and place in known[len(chain) - 1] and self._workers.has_idle():
                task = function.foresee(place, chain[-1].task, known[: len(chain)])
                if task is not None:
                    self._send(chain, task, cost)

    def _send(self, chain: list[_Work], task: Any, cost: Cost) -> None:
        chain.append(_Work(task, self._workers.submit(self._function, task, cost.call)))
