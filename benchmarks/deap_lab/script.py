"""A user's own Python file, run once in each process that needs it."""

import hashlib
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Self

from deap_common.search import seeded


def is_script(problem: str) -> bool:
    return Path(problem).suffix.lower() == ".py"


@dataclass(frozen=True)
class Script:
    """Where the file is, and the SHA-256 of what it said when the run began."""

    path: str = field(compare=False)
    sha256: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(os.path.abspath(path), hashlib.sha256(path.read_bytes()).hexdigest())

    def check_outside(self, folder: Path) -> None:
        """A run starts in an empty folder, so a file within it came with the checkpoint."""
        if Path(self.path).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{self.path} lies within {folder}: if you trust it, name it with --file")

    def check(self) -> bytes:
        """The file's text, if it is as it was."""
        path, cure = Path(self.path), "to go on all the same, name the file with `deap-lab resume --file`"
        if not path.is_file():
            raise ValueError(f"{path}, the run's Python file, is not there; {cure}")
        if hashlib.sha256(source := path.read_bytes()).hexdigest() != self.sha256:
            raise ValueError(f"{path} has changed since the run began; {cure}")
        return source

    def module(self) -> ModuleType:
        """The file as a module. It runs under a fixed seed, so that its random data is alike everywhere."""
        name = f"deap_script_{hashlib.sha256(repr(self).encode()).hexdigest()[:16]}"
        if name not in sys.modules:
            code = compile(self.check(), self.path, "exec", dont_inherit=True)
            if (home := os.path.dirname(self.path)) not in sys.path:
                sys.path.insert(0, home)  # As Python does, so that it can import its neighbours.
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.path
            try:
                with seeded(0):
                    exec(code, vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
