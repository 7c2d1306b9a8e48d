"""The terminal while a command works: its progress bar, and Ctrl-C."""

import mmap
import os
import signal
import sys
import time
from contextlib import AbstractContextManager
from typing import Any, Self

from numba.core import event
from tqdm import tqdm

_COMPILING = "Compiling kernels, which are then kept for later runs..."
_STOPPING = "Stopping and saving the best so far; press Ctrl-C again to stop at once."
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_noinv_fmt}{postfix}]"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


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
        self.requested = False

    def __enter__(self) -> Self:
        self._previous = [signal.signal(number, self._handle) for number in _SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(_SIGNALS, self._previous, strict=True):
            signal.signal(number, handler)

    def _handle(self, number: int, _frame: object) -> None:
        if not self.requested:
            self.requested, self._since = True, time.monotonic()
            os.write(2, f"\n{_STOPPING}\n".encode())
        # Launchers pass on a signal that the whole process group has already had.
        elif number == signal.SIGINT and time.monotonic() - self._since > 0.2:
            raise KeyboardInterrupt


class _CompileNotice(event.Listener):
    """numba announces a compilation only when its cache has missed."""

    def __init__(self) -> None:
        self._given = mmap.mmap(-1, 1)  # Forked workers share it, so only one of them speaks.

    def on_start(self, _event: object) -> None:
        if not self._given[0]:
            self._given[0] = 1
            say(_COMPILING)

    def on_end(self, _event: object) -> None:
        pass


def announcing_compilation() -> AbstractContextManager[None]:
    """Within it, the first kernel to compile says so."""
    return event.install_listener("numba:compile", _CompileNotice())


class _Bar(tqdm):
    monitor_interval = 0  # Workers are forked, which is safe only without threads.


class Progress:
    """A bar on a terminal, and a line every ten seconds in a log."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self._title = title
        self._meter = {"total": total, "initial": done, "unit": " evaluations", "unit_scale": True}
        self._start, self._due = time.monotonic(), 0.0
        self._bar = None
        if sys.stderr.isatty():
            self._bar = _Bar(desc=title, bar_format=_BAR, dynamic_ncols=True, smoothing=0, **self._meter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, done: int, note: str) -> None:
        now = time.monotonic()
        if self._bar is None:
            self._due = now + 10
            texts = {"prefix": self._title, "postfix": note, "bar_format": _BAR.replace("{bar}|", "")}
            say(tqdm.format_meter(n=done, elapsed=now - self._start, **texts, **self._meter))
        else:
            self._due = now + 0.2
            self._bar.n = done
            self._bar.set_postfix_str(note)
