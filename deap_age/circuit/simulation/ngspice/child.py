"""The process that holds ngspice. It is run as a script, and is the only user of PySpice (GPLv3).

It answers each (deck, commands, seconds, mode) with a status; either a message or, for each analysis
among the commands, the vectors by name; and what ngspice said that it passed over.
"""

import os
import re
import signal
import sys
import tempfile
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

_ANALYSIS = re.compile(r"(op|dc|ac|tran|noise)\b")
_UNSOLVED = re.compile(r"aborted|interrupted")
_IGNORED = re.compile(r"unrecognized parameter|unknown parameter|ignored|Model issue|^\.model", re.IGNORECASE)
_CHATTER = re.compile(r"Note:|Trying gmin|Supplies reduced|Warning: (Further|Last|.*stepping)")


def _follow(parent: int) -> None:
    """End with the parent, even while ngspice hangs."""
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


class Session:
    def __init__(self) -> None:
        from PySpice.Spice.NgSpice import Shared

        self.ffi = Shared.ffi
        self.notes: list[str] = []
        self.mode = ""

        def listen(line: Any, *_: Any) -> int:
            text = self.ffi.string(line)
            if text.startswith(b"stderr") and len(self.notes) < 10_000:
                self.notes.append(text[7:].decode(errors="replace").strip())
            return 0

        # PySpice takes every note for a failure, so the data are judged instead.
        class Quiet(Shared.NgSpiceShared):
            _send_char = staticmethod(listen)
            _send_stat = _send_init_data = staticmethod(lambda *_: 0)

        # An empty start-up file keeps ngspice from reading the user's, and a vanished folder from littering.
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            Path(".spiceinit").write_text("* empty\n")
            self.shared = Quiet()
        self.library = self.shared._ngspice_shared
        self.send("set ng_nomodcheck")  # BSIM's check would write a log into the working folder.

    def send(self, command: str) -> None:
        self.library.ngSpice_Command(command.encode())

    def complaint(self) -> str:
        return " ".join([note for note in dict.fromkeys(self.notes) if not _CHATTER.match(note)][:6])

    def vectors(self) -> dict[str, Any]:
        plot = self.ffi.string(self.library.ngSpice_CurPlot())
        names = self.library.ngSpice_AllVecs(plot)
        found: dict[str, Any] = {}
        while plot != b"const" and names and names[len(found)]:
            name = self.ffi.string(names[len(found)])
            info = self.library.ngGet_Vec_Info(plot + b"." + name)
            data, kind = (info.v_compdata, complex) if info.v_compdata else (info.v_realdata, float)
            raw = self.ffi.buffer(data, info.v_length * np.dtype(kind).itemsize)[:] if data else b""
            found[name.decode(errors="replace")] = (raw, kind)
        return found

    def simulate(self, deck: str, commands: list[str], mode: str) -> tuple[str, Any]:
        if self.mode:  # The HSPICE mode keeps a deck's scale for those that follow.
            self.send("unset ngbehavior scale")
        if mode:
            self.send(f"set ngbehavior={mode}")
        self.mode = mode
        self.notes.clear()
        lines = [self.ffi.new("char[]", line.encode()) for line in deck.split("\n") if line]
        failed = self.library.ngSpice_Circ(self.ffi.new("char *[]", [*lines, self.ffi.NULL]))
        if failed or any(note.lower().startswith(("error", "fatal")) for note in self.notes):
            return "refused", self.complaint()
        self.send("optran 1 1 1 0 0 0")  # Otherwise it invents an answer where there is no operating point.
        try:
            plots = []
            for command in commands:
                self.send(command)
                if _ANALYSIS.match(command):
                    plots.append(self.vectors())
                    if self.ffi.string(self.library.ngSpice_CurPlot()) == b"noise2":
                        self.send("setplot noise1")  # The spectra, beside their integrals.
                        plots[-1] |= self.vectors()
                    self.send("destroy all")
                    if not plots[-1] or any(map(_UNSOLVED.search, self.notes)):
                        return "unsolved", self.complaint()
            return "solved", plots
        finally:
            self.send("remcirc")
            self.library.ngSpice_Command(self.ffi.NULL)  # Frees its history of commands.


def serve(connection: Connection) -> None:
    try:
        session = Session()
    except (ImportError, OSError) as error:
        connection.send(str(error))
        return
    connection.send("")
    while True:
        try:
            deck, commands, seconds, mode = connection.recv()
        except EOFError:
            return
        # The system ends us when the time is up. It counts processor time, so load changes no result.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = session.simulate(deck, commands, mode)
        signal.setitimer(signal.ITIMER_PROF, 0)
        connection.send((*answer, list(filter(_IGNORED.search, session.notes))))


if __name__ == "__main__":
    threading.Thread(target=_follow, args=(int(sys.argv[2]),), daemon=True).start()
    serve(Connection(int(sys.argv[1])))
