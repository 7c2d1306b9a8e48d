"""What a function's batches have cost so far, and so where and how to run the next. Times are seconds."""

import math
import time

_WORTH_SPREADING = 0.01  # In a smaller batch, messages and cold caches eat the gain.
_CHUNK = 0.01
_MAX_CHUNKS_FOR_EACH_WORKER = 16
_FAIR_SAMPLE = 20
_LOSSES_BORNE = 3
_FIRST_RETREAT = 2.0


class Cost:
    """The timings of one function. They decide only where work is done, and never change a result."""

    def __init__(self) -> None:
        self.call = 0.0
        """Of one call, in the last batch."""
        self._call_here = math.inf
        self._chunks: list[float] = []
        self._losses = 0
        self._retreat = _FIRST_RETREAT
        self._stay_until = 0.0

    def seconds_here(self, calls: int) -> float:
        """How long to work on a batch in this process, before spreading what is left of it."""
        if calls < 2 or time.perf_counter() < self._stay_until:
            return math.inf
        return _WORTH_SPREADING if self.call * calls < _WORTH_SPREADING else 0.0

    def is_worth_a_message(self) -> bool:
        """Whether a call is long enough to travel alone."""
        return self.call >= _CHUNK

    def schedule(self, calls: int, workers: int) -> list[int]:
        """The numbers of the chunks to cut, in the order in which to send them.

        A place in the batch tends to keep its cost, and starting with the longest leaves workers least idle.
        """
        each = min(max(round(self.call * calls / _CHUNK / workers), 1), _MAX_CHUNKS_FOR_EACH_WORKER)
        numbers = list(range(min(calls, each * workers)))
        if len(numbers) == len(self._chunks):
            numbers.sort(key=self._chunks.__getitem__, reverse=True)
        return numbers

    def ran_here(self, calls: int, seconds: float) -> None:
        if calls:
            self.call = seconds / calls
            self._call_here = self.call if calls >= _FAIR_SAMPLE else math.inf

    def was_spread(self, calls: int, seconds: float, chunks: list[float]) -> None:
        """If spreading keeps losing to one process, stay here for a while: twice as long each time."""
        self.call, self._chunks = sum(chunks) / calls, chunks
        # Workers' own timings flatter them when one process would have had a warmer cache.
        if seconds > calls * min(self.call, self._call_here):
            self._losses += 1
        elif self._losses:
            self._losses -= 1
        else:
            self._retreat = _FIRST_RETREAT
        if self._losses == _LOSSES_BORNE:
            self._stay_until = time.perf_counter() + self._retreat
            self._losses, self._retreat = 1, 2 * self._retreat
