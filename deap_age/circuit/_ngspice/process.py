"""One ngspice child for each process, replaced when it crashes, hangs or may be spoilt."""

import atexit
import functools
import os
import signal
import subprocess
import sys
import threading
from ctypes.util import find_library
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

_INSTALL = (
    "install it with `apt install libngspice0` (Debian, Ubuntu) or `brew install libngspice` (macOS), "
    "or set NGSPICE_LIBRARY_PATH to the library's file"
)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
"""ngspice would share BSIM transistors between two threads, which spend most of their time waiting."""
_LIFETIME = 20_000
"""Decks for one child. ngspice loses a little memory on each."""


class NgspiceMissing(OSError):
    """The ngspice library cannot be loaded."""


@functools.cache
def _system_library() -> str | None:
    return find_library("ngspice")


def _library() -> str | None:
    chosen = os.environ.get("NGSPICE_LIBRARY_PATH")
    return os.path.abspath(chosen) if chosen and os.sep in chosen else chosen or _system_library()


class _Child:
    def __init__(self) -> None:
        library = _library()
        if library is None:
            raise NgspiceMissing(f"this needs ngspice's library, which was not found; {_INSTALL}")
        self.decks = 0
        self.connection, far_end = Pipe()
        script = Path(__file__).with_name("child.py")
        with far_end:
            # Not a multiprocessing.Process: a pool's worker may not start those.
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(script), str(far_end.fileno()), str(os.getpid())],
                pass_fds=[far_end.fileno()],
                env=os.environ | _ONE_THREAD | {"NGSPICE_LIBRARY_PATH": library},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        try:
            trouble = self.connection.recv() if self.connection.poll(120) else "it does not start"
        except EOFError:
            trouble = "it crashes on starting"
        if trouble:
            self.end()
            raise NgspiceMissing(f"ngspice's library cannot be loaded ({trouble}); {_INSTALL}")

    def end(self) -> int:
        self.process.kill()
        self.connection.close()
        return self.process.wait()


class Keeper:
    """Holds one child, which it starts on need. Whoever makes a keeper must `dismiss` its child."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.child: _Child | None = None
        self.lock = threading.Lock()

    def dismiss(self) -> int | None:
        child, self.child = self.child, None
        return child.end() if child else None

    def ask(self, deck: str, commands: list[str], seconds: float) -> tuple[str, Any]:
        with self.lock:
            while True:
                child = self.child = self.child or _Child()
                child.decks += 1
                try:
                    child.connection.send((deck, commands, seconds))
                    answer = child.connection.recv() if child.connection.poll(20 * seconds + 5) else None
                except (EOFError, ConnectionError):
                    if self.dismiss() != -signal.SIGPROF:
                        if child.decks > 1:  # An earlier deck, or another program, may be to blame.
                            continue
                        return "unsolved", "ngspice crashed"
                    answer = None
                except BaseException:  # Its answer would be taken for that of the next deck.
                    self.dismiss()
                    raise
                if answer is None or answer[0] == "refused" or child.decks >= _LIFETIME:
                    self.dismiss()
                return answer or ("unsolved", f"ngspice took more than {seconds:g} s")


_keeper = Keeper()
os.register_at_fork(after_in_child=_keeper.forget)
atexit.register(_keeper.dismiss)
ask = _keeper.ask


def ngspice_available() -> bool:
    """Whether ngspice's library is installed, and loads."""
    return _loads(_library())


@functools.cache
def _loads(library: str | None) -> bool:
    try:
        ask("probe\nR1 1 0 1\n.end", [], 10)
    except NgspiceMissing:
        return False
    return True
