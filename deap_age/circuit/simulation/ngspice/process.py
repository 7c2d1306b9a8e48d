"""One ngspice child for each process, replaced when it crashes, hangs or may be spoilt."""

import atexit
import functools
import os
import re
import signal
import subprocess
import sys
import threading
from ctypes.util import find_library
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

INSTALL = (
    "install it with `apt install libngspice0 ngspice` (Debian, Ubuntu) or `brew install libngspice` "
    "(macOS), or set NGSPICE_LIBRARY_PATH to the library's file"
)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
"""ngspice would share BSIM transistors between two threads, which spend most of their time waiting."""
_HOMEBREW = ("/opt/homebrew/lib/libngspice.dylib", "/usr/local/lib/libngspice.dylib")
_STARTS = 3
_COUPLED_LINES = re.compile(r"\n[pP]")
"""ngspice's P element sometimes hangs on what earlier decks left in memory."""
_LIFETIME = 20_000
"""Decks for one child. ngspice loses a little memory on each."""


class NgspiceMissing(OSError):
    """The ngspice library cannot be loaded."""


class Answer(NamedTuple):
    status: str
    """`solved`, `unsolved`, or `refused` if the deck cannot be read."""
    data: Any
    """For each analysis, (bytes, float or complex) by vector's name; or a message unless it is solved."""
    ignored: list[str]
    """ngspice's remarks on what it passed over."""


@functools.cache
def _system_library() -> str | None:
    return find_library("ngspice") or next(filter(os.path.exists, _HOMEBREW), None)


def _library() -> str | None:
    chosen = os.environ.get("NGSPICE_LIBRARY_PATH")
    return os.path.abspath(chosen) if chosen and os.sep in chosen else chosen or _system_library()


class _Child:
    def __init__(self) -> None:
        library = _library()
        if library is None:
            raise NgspiceMissing(f"this needs ngspice's library, which was not found; {INSTALL}")
        self.library, self.decks = library, 0
        for _ in range(_STARTS):  # The system may kill a child when memory is short.
            if (trouble := self._start(library)) is not None:
                break
        else:
            trouble = "it crashes on starting"
        if trouble:
            raise NgspiceMissing(f"ngspice's library {library} cannot be loaded ({trouble}); {INSTALL}")

    def _start(self, library: str) -> str | None:
        """What is wrong, or None if the child died without a word."""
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
        except (EOFError, ConnectionError):
            trouble = None
        except BaseException:
            self.end()
            raise
        if trouble != "":
            self.end()
        return trouble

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

    def ask(self, deck: str, commands: list[str], seconds: float, mode: str = "") -> tuple[str, Any]:
        """The status and data of `consult`."""
        return self.consult(deck, commands, seconds, mode)[:2]

    def consult(self, deck: str, commands: list[str], seconds: float, mode: str = "") -> Answer:
        """Load a deck with `ngbehavior` set to `mode`, and run commands within so much processor time."""
        with self.lock:
            if _COUPLED_LINES.search(deck):
                self.dismiss()
            while True:
                if self.child and self.child.library != _library():
                    self.dismiss()
                child = self.child = self.child or _Child()
                child.decks += 1
                try:
                    child.connection.send((deck, commands, seconds, mode))
                    answer = child.connection.recv() if child.connection.poll(20 * seconds + 5) else None
                except (EOFError, ConnectionError):
                    if self.dismiss() != -signal.SIGPROF:
                        if child.decks > 1:  # An earlier deck, or another program, may be to blame.
                            continue
                        return Answer("unsolved", "ngspice crashed", [])
                    answer = None
                except BaseException:  # Its answer would be taken for that of the next deck.
                    self.dismiss()
                    raise
                if answer is None or answer[0] == "refused" or child.decks >= _LIFETIME:
                    self.dismiss()
                return Answer(*answer or ("unsolved", f"ngspice took more than {seconds:g} s", []))


_keeper = Keeper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keeper.forget)
atexit.register(_keeper.dismiss)
ask, consult = _keeper.ask, _keeper.consult


def ngspice_available() -> bool:
    """Whether ngspice's library is installed, and loads."""
    try:
        return ngspice_installed()
    except NgspiceMissing:
        return False


def ngspice_installed() -> bool:
    """Whether there is a library to confirm results. One that is named or found, but fails, is an error."""
    library = _library()
    return library is not None and os.name == "posix" and _loads(library)


@functools.cache
def _loads(library: str) -> bool:
    ask("probe\nR1 1 0 1\n.end", [], 10)
    return True
