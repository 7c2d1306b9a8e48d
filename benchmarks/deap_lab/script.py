"""A user's own Python file, which any process can import by a name that holds its path and its digest."""

import hashlib
import os
import sys
import traceback
from dataclasses import dataclass, field
from functools import cached_property, reduce
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, Self

__path__: list[str] = []  # Scripts are imported as its submodules, so unpickling one loads this first.


class ScriptError(ValueError):
    """The user's code has failed. The message is its traceback."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        inner = error.__traceback__ and error.__traceback__.tb_next
        lines = traceback.format_exception(type(error), error, inner)
        return cls("your Python file has failed:\n" + "".join(lines).rstrip())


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
        return import_module(f"{__name__}.{self.sha256}_{os.fsencode(self.path).hex()}")


class _Importer(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, own = name.rpartition(".")
        if package != __name__ or "_" not in own:
            return None
        sha256, path = own.split("_")
        return ModuleSpec(name, self, loader_state=Script(os.fsdecode(bytes.fromhex(path)), sha256))

    def exec_module(self, module: Any) -> None:
        """It runs under a fixed seed, so that any data which it draws is the same in every process."""
        from deap_common.search import seeded

        script = module.__spec__.loader_state
        source, module.__file__ = script.check(), script.path
        if (home := os.path.dirname(script.path)) not in sys.path:
            sys.path.insert(0, home)  # As Python does, so that it can import its neighbours.
        with seeded(0):
            try:
                exec(compile(source, script.path, "exec", dont_inherit=True), vars(module))
            except (Exception, SystemExit) as error:
                raise ScriptError.of(error) from None


sys.meta_path.append(_Importer())


class Member:
    """One of a script's functions. It pickles as its name, so even a lambda can travel."""

    def __init__(self, script: Script, name: str) -> None:
        self.script, self.__qualname__ = script, name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.script, self.__qualname__)

    @cached_property
    def function(self) -> Any:
        return reduce(getattr, self.__qualname__.split("."), self.script.module())

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        function = self.function
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            raise ScriptError.of(error) from None
