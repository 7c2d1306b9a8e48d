"""The terminal while a command works: its progress bar, and Ctrl-C."""

import math
import os
import signal
import sys
import time
from contextlib import ExitStack
from typing import Any, Self

from tqdm import tqdm

from deap_lab import watchdog

_STOPPING = "Stopping and saving the best so far; press Ctrl-C again to stop at once."
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_noinv_fmt}{postfix}]"
_TIME_BAR = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"
_STEP_GRACE = 1.0
_DELIVERY_GRACE = 4.0  # Schedulers follow SIGTERM with SIGKILL, some after only ten seconds.


def say(message: str) -> None:
    """Print a line on standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)


def figure(value: Any) -> str:
    """A value as tables and summaries show it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and 1000 <= abs(value) < 1e9):
        return f"{value:,.0f}"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "–" if value is None else str(value)


class Interruption:
    """Turns the first Ctrl-C or SIGTERM into a request, so that work stops at a point it can resume from."""

    def __init__(self) -> None:
        self._requested = self._terminated = math.inf

    def __enter__(self) -> Self:
        self._undo = ExitStack()
        self._undo.enter_context(watchdog.watching(bool))
        for number in (signal.SIGINT, signal.SIGTERM):
            self._undo.callback(signal.signal, number, signal.signal(number, self._handle))
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @property
    def requested(self) -> bool:
        return self._requested < math.inf

    def step_is_overdue(self) -> bool:
        return time.monotonic() > self._requested + _STEP_GRACE

    def delivery_is_overdue(self) -> bool:
        """After Ctrl-C it never is: somebody is waiting for the result, and can press again."""
        return time.monotonic() > self._terminated + _DELIVERY_GRACE

    def _handle(self, number: int, _frame: object) -> None:
        now = time.monotonic()
        if number == signal.SIGTERM:
            self._terminated = min(self._terminated, now)
        if not self.requested:
            self._requested = now
            watchdog.wake_in(_STEP_GRACE)
            os.write(2, f"\n{_STOPPING}\n".encode())
        # Launchers pass on a signal that the whole process group has already had.
        elif number == signal.SIGINT and now - self._requested > 0.2:
            raise KeyboardInterrupt


class _Bar(tqdm):
    monitor_interval = 0  # Workers are forked, which is safe only without threads.


class Progress:
    """A bar on a terminal, and a line every ten seconds in a log. It counts in `unit`, unless `timed`."""

    def __init__(
        self, title: str, total: float, done: float = 0, timed: bool = False, unit: str = "evaluations"
    ) -> None:
        self._title, self._total, self._format = title, total, _TIME_BAR if timed else _BAR
        self._meter = {"total": total, "initial": done, "unit": f" {unit}", "unit_scale": True}
        self._start, self._due = time.monotonic(), 0.0
        self._bar = None
        if sys.stderr.isatty():
            self._bar = _Bar(
                desc=title, bar_format=self._format, dynamic_ncols=True, smoothing=0, **self._meter
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, done: float, note: str) -> None:
        now, done = time.monotonic(), min(done, self._total)
        if self._bar is None:
            self._due = now + 10
            texts = {"prefix": self._title, "postfix": note, "bar_format": self._format.replace("{bar}|", "")}
            say(tqdm.format_meter(n=done, elapsed=now - self._start, **texts, **self._meter))
        else:
            self._due = now + 0.2
            self._bar.n = done
            self._bar.set_postfix_str(note)
