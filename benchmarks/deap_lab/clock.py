"""The clock of a search. It stands still while kernels compile, which a machine does only once."""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from deap_lab.console import say

_COMPILING = "Compiling kernels, which are then kept for later runs..."
_LONGEST_COMPILATION = 120.0  # A worker that dies in one never reports its end.
_PAUSED, _SINCE, _ANNOUNCED = range(3)


class _Compilations(event.Listener):
    """numba announces a compilation only when its cache has missed. Forked workers share the account."""

    def __init__(self) -> None:
        self._shared: Any = memoryview(mmap.mmap(-1, 24)).cast("d")
        self._depth = 0

    def paused(self) -> float:
        since = self._shared[_SINCE]
        return self._shared[_PAUSED] + (since and min(time.monotonic() - since, _LONGEST_COMPILATION))

    def on_start(self, _event: object) -> None:
        if not self._shared[_ANNOUNCED]:
            self._shared[_ANNOUNCED] = 1.0
            say(_COMPILING)
        self._count(+1)

    def on_end(self, _event: object) -> None:
        self._count(-1)

    def _count(self, change: int) -> None:
        self._depth += change
        self._shared[_PAUSED], self._shared[_SINCE] = self.paused(), time.monotonic() if self._depth else 0.0


_listeners: list[_Compilations] = []


@contextmanager
def noticing_compilation() -> Iterator[None]:
    """Within it, the first kernel to compile says so, and compiling takes no time by `now`."""
    if _listeners:  # A forked worker has its parent's.
        yield
        return
    _listeners.append(_Compilations())
    try:
        with event.install_listener("numba:compile", _listeners[-1]):
            yield
    finally:
        _listeners.pop()


def now() -> float:
    """Seconds from an arbitrary start."""
    return time.monotonic() - (_listeners[-1].paused() if _listeners else 0.0)
