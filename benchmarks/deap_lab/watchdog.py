"""Breaking off work that has overstayed, wherever it has got to.

The timer runs only from `wake_in`, so until then a fitness function may use SIGALRM for itself. Where the
system has no such timer, work runs to its end.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_AVAILABLE = hasattr(signal, "setitimer")
_POLL_SECONDS = 0.1


class Overdue(KeyboardInterrupt):
    """To the work that it breaks off, it is Ctrl-C."""


@dataclass
class Watch:
    overdue: Callable[[], bool]
    fired: bool = False
    """The work may have caught `Overdue`, or turned it into another error, so this is what counts."""


_watches: list[Watch] = []


@contextmanager
def watching(overdue: Callable[[], bool]) -> Iterator[Watch]:
    """Break off the block if the timer finds that `overdue()`. The caller goes on after the block."""
    watch, outermost = Watch(overdue), _AVAILABLE and not _watches
    previous = signal.signal(signal.SIGALRM, _poll) if outermost else None
    _watches.append(watch)
    try:
        yield watch
    except (Exception, Overdue):
        if not watch.fired:
            raise
    finally:
        _watches.pop()
        if outermost:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)


def wake_in(seconds: float) -> None:
    """Within `watching`, begin to ask after this long at the latest."""
    if _AVAILABLE and not 0 < signal.getitimer(signal.ITIMER_REAL)[0] < seconds:
        signal.signal(signal.SIGALRM, _poll)
        signal.setitimer(signal.ITIMER_REAL, max(seconds, _POLL_SECONDS), _POLL_SECONDS)


def _poll(*_: object) -> None:
    if _watches and _watches[-1].overdue():
        _watches[-1].fired = True
        raise Overdue
