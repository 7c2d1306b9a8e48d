"""Everything that decides a run's result, in a form that can be stored and sent to another host."""

import base64
import json
import os
import shlex
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from deap_lab import problems
from deap_lab.islands import IslandProblem
from deap_lab.problem import Options, Problem

MAX_ISLANDS = 1024


@dataclass(frozen=True)
class Plan:
    """A run's settings, with copies of the user's files, so that the originals may change or go."""

    problem: str
    encoding: str
    search: str
    seed: int
    budget: int
    data: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    islands: int = 1
    keep_going: bool = False
    files: dict[str, str] = field(default_factory=dict)
    """Base-64 contents, by path below the files' common folder."""
    copies: dict[str, str] = field(default_factory=dict)
    """Which of `files` stands for "problem", for "data", and for "set NAME", a name among the settings."""

    @classmethod
    def of(
        cls, options: Options, seed: int, budget: int | None, islands: int = 1, keep_going: bool = False
    ) -> Self:
        """Check `options` by building their problem, and fill in its defaults."""
        if not 1 <= islands <= MAX_ISLANDS:
            raise ValueError(f"the number of islands must be from 1 to {MAX_ISLANDS}, not {islands}")
        problem = problems.build(options)
        named = {} if options.problem in problems.PROBLEMS else {"problem": Path(options.problem)}
        if options.data is not None:
            named["data"] = options.data
        paths = {os.path.abspath(path) for path in [*problem.inputs, *named.values()]} if named else set()
        for value in options.settings.values():
            names = value if isinstance(value, list) else [value]
            named |= {f"set {name}": Path(str(name)) for name in names if os.path.abspath(str(name)) in paths}
        root = os.path.commonpath([os.path.dirname(path) for path in paths]) if paths else ""
        return cls(
            problem=options.problem,
            encoding=problem.encoding,
            search=options.search,
            seed=seed,
            budget=problem.budget if budget is None else budget,
            data=None if options.data is None else str(options.data),
            settings=options.settings,
            islands=islands,
            keep_going=keep_going,
            files={os.path.relpath(path, root): _encoded(Path(path)) for path in sorted(paths)},
            copies={role: os.path.relpath(path, root) for role, path in named.items()},
        )

    def build(self) -> Problem:
        """The problem, read from the copies."""
        options = Options(self.problem, self.encoding, self.search, None, dict(self.settings))
        problem = self._build_from_copies(options) if self.files else problems.build(options)
        return problem if self.islands == 1 else IslandProblem(problem, self.islands)

    def _build_from_copies(self, options: Options) -> Problem:
        with tempfile.TemporaryDirectory(prefix="deap-lab-") as scratch:
            root = Path(scratch).resolve()
            for name, content in self.files.items():
                copy = (root / name).resolve()
                if not copy.is_relative_to(root):
                    raise ValueError(f"the checkpoint is damaged: it holds a file named {name!r}")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(base64.b64decode(content))
            if "problem" in self.copies:
                options = replace(options, problem=str(root / self.copies["problem"]))
            if "data" in self.copies:
                options = replace(options, data=root / self.copies["data"])
            settings = {key: self._redirected(value, root) for key, value in self.settings.items()}
            problem = problems.build(replace(options, settings=settings))
            # A file that another names by an absolute path is read where it lies, not from its copy.
            for path in problem.inputs:
                if _encoded(path) not in self.files.values():
                    raise ValueError(f"{path} has changed since the run began: put it back as it was")
            return problem

    def _redirected(self, value: Any, root: Path) -> Any:
        """A setting, with the names of input files replaced by those of their copies."""
        if isinstance(value, list):
            return [self._redirected(each, root) for each in value]
        copy = self.copies.get(f"set {value}")
        return value if copy is None else str(root / copy)

    def extended(self, budget: int | None, keep_going: bool) -> Self:
        """The same search, to another budget or past its solution."""
        return replace(self, budget=budget or self.budget, keep_going=keep_going or self.keep_going)

    def differences(self, other: "Plan") -> list[str]:
        """The settings that make `other` a different search, rather than a longer or shorter one."""
        same = ["encoding", "search", "seed", "settings", "islands", "files"]
        if "problem" not in self.copies:
            same.append("problem")
        return [name for name in same if getattr(self, name) != getattr(other, name)]

    def choices(self) -> dict[str, Any]:
        """The settings without the files, as `result.json` has them."""
        return {name: value for name, value in asdict(self).items() if name not in ("files", "copies")}

    def command(self) -> str:
        """The shell command that repeats the run."""
        words = ["deap-lab", "run", self.problem, "--encoding", self.encoding, "--search", self.search]
        words += ["--seed", str(self.seed), "--evaluations", str(self.budget)]
        if self.data is not None:
            words += ["--data", self.data]
        for key, value in self.settings.items():
            words += ["--set", f"{key}={json.dumps(value)}"]
        if self.islands > 1:
            words += ["--islands", str(self.islands)]
        if self.keep_going:
            words.append("--keep-going")
        return shlex.join(words)


def _encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
