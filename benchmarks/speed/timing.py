"""Timing a piece of work beside its peer."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """One line of the table. Times are seconds for one unit of the work."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    """The wanted ratio of the peer's time to ours."""
    note: str = ""


def best_times(*works: Callable[[], object], rounds: int = 5, seconds: float = 0.05) -> list[float]:
    """Each work's least time a call. They take turns, so that a busy spell costs all alike."""
    for work in works:
        work()
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds or not calls:
                work()
                calls += 1
            best[index] = min(best[index], elapsed / calls)
    return best
