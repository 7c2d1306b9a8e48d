"""Everything that decides a run's result, in a form that can be stored and sent to another host."""

import base64
import json
import os
import shlex
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from deap_lab import problems
from deap_lab.inputs import Inputs
from deap_lab.problem import Options, Problem
from deap_lab.problems.islands import IslandProblem
from deap_lab.script import Script, is_script

MAX_ISLANDS = 1024


class Limits(NamedTuple):
    """Where a run ends: at the first of these that it reaches or, unless told to go on, when solved."""

    budget: int | None = None
    time_limit: float | None = None
    keep_going: bool = False

    def replaced_by(self, other: "Limits") -> "Limits":
        """A new budget or time limit replaces both of the old ones."""
        ends = other if other.budget or other.time_limit else self
        return ends._replace(keep_going=self.keep_going or other.keep_going)


NO_LIMITS = Limits()


@dataclass(frozen=True)
class Plan:
    """A run's settings, and the user's files."""

    problem: str
    encoding: str
    search: str
    seed: int
    budget: int | None
    time_limit: float | None = None
    data: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    islands: int = 1
    keep_going: bool = False
    inputs: Inputs | None = None
    copies: dict[str, str] = field(default_factory=dict)
    """Which of `inputs` stands for "problem", for "data", and for "set NAME", a name among the settings."""
    script: Script | None = None
    """A problem in Python is never copied: only the user's own file is run."""

    @classmethod
    def of(
        cls, options: Options, seed: int, budget: int | None, islands: int = 1, keep_going: bool = False
    ) -> Self:
        """The plan alone, of a run with no time limit."""
        return cls.with_problem(options, seed, Limits(budget, None, keep_going), islands)[0]

    @classmethod
    def with_problem(
        cls, options: Options, seed: int, limits: Limits, islands: int = 1
    ) -> tuple[Self, Problem]:
        """Check `options` by building their problem, and fill in its defaults."""
        if not 1 <= islands <= MAX_ISLANDS:
            raise ValueError(f"the number of islands must be from 1 to {MAX_ISLANDS}, not {islands}")
        problem = problems.build(options)
        script = Script.at(Path(options.problem)) if is_script(options.problem) else None
        inputs, copies = (None, {}) if script else _copied(options, problem)
        plan = cls(
            problem=options.problem,
            encoding=problem.encoding,
            search=options.search,
            seed=seed,
            budget=problem.budget,
            data=None if options.data is None else str(options.data),
            settings=options.settings,
            islands=islands,
            inputs=inputs,
            copies=copies,
            script=script,
        ).limited(limits)
        return plan, plan._on_islands(problem)

    def to_json(self) -> dict[str, Any]:
        """Plain data, which names the inputs by their digest."""
        script = self.script and asdict(self.script)
        return self.choices() | {
            "inputs": self.inputs and self.inputs.digest,
            "copies": self.copies,
            "script": script,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Reverse `to_json`, or read version 1, in which the plan holds the files themselves."""
        data = dict(data)
        if "files" in data:
            files = {name: base64.b64decode(text) for name, text in data.pop("files").items()}
            return cls(**data, inputs=Inputs.of(files) if files else None)
        inputs, script = data.pop("inputs"), data.pop("script")
        return cls(**data, inputs=inputs and Inputs(inputs), script=script and Script(**script))

    def with_inputs_from(self, folder: Path) -> Self:
        if self.inputs is None or self.inputs.text is not None:
            return self
        return replace(self, inputs=self.inputs.read_from(folder))

    def build(self) -> Problem:
        """The problem, read from the copies or from the user's Python file."""
        options = Options(self.problem, self.encoding, self.search, None, dict(self.settings))
        if self.script:
            self.script.check()
            return self._on_islands(problems.build(replace(options, problem=self.script.path)))
        if is_script(self.copies.get("problem", self.problem)):
            raise ValueError("the checkpoint is damaged: code is run from your own file, never from a copy")
        problem = self._build_from_copies(options, self.inputs) if self.inputs else problems.build(options)
        return self._on_islands(problem)

    def _on_islands(self, problem: Problem) -> Problem:
        return problem if self.islands == 1 else IslandProblem(problem, self.islands)

    def _build_from_copies(self, options: Options, inputs: Inputs) -> Problem:
        with tempfile.TemporaryDirectory(prefix="deap-lab-") as scratch:
            root = Path(scratch).resolve()
            contents = set(inputs.unpack(root).values())
            if "problem" in self.copies:
                options = replace(options, problem=str(root / self.copies["problem"]))
            if "data" in self.copies:
                options = replace(options, data=root / self.copies["data"])
            settings = {key: self._redirected(value, root) for key, value in self.settings.items()}
            problem = problems.build(replace(options, settings=settings))
            # A file that another names by an absolute path is read where it lies, not from its copy.
            for path in problem.inputs:
                if path.read_bytes() not in contents:
                    raise ValueError(f"{path} has changed since the run began: put it back as it was")
            return problem

    def _redirected(self, value: Any, root: Path) -> Any:
        """A setting, with the names of input files replaced by those of their copies."""
        if isinstance(value, list):
            return [self._redirected(each, root) for each in value]
        copy = self.copies.get(f"set {value}")
        return value if copy is None else str(root / copy)

    @property
    def limits(self) -> Limits:
        return Limits(self.budget, self.time_limit, self.keep_going)

    def limited(self, limits: Limits) -> Self:
        """The same search, to another end."""
        return replace(self, **self.limits.replaced_by(limits)._asdict())

    def extended(self, budget: int | None, keep_going: bool) -> Self:
        """The same search, to another budget or past its solution."""
        return self.limited(Limits(budget, None, keep_going))

    def with_script(self, path: Path) -> Self:
        """The same run, from a Python file that the user has moved or changed."""
        if self.script is None:
            raise ValueError(f"--file is for a run of a Python file, and this is a run of {self.problem}")
        return replace(self, problem=str(path), script=Script.at(path))

    def differences(self, other: "Plan") -> list[str]:
        """The settings that make `other` a different search, rather than a longer or shorter one."""
        same = ["encoding", "search", "seed", "settings", "islands", "inputs", "script"]
        if "problem" not in self.copies and self.script is None:
            same.append("problem")
        return [name for name in same if getattr(self, name) != getattr(other, name)]

    def choices(self) -> dict[str, Any]:
        """The settings without the files, as `result.json` has them."""
        return {
            name: value for name, value in vars(self).items() if name not in ("inputs", "copies", "script")
        }

    def command(self) -> str:
        """The shell command of this plan."""
        words = ["deap-lab", "run", self.problem]
        if self.script is None:
            words += ["--encoding", self.encoding]
        words += ["--search", self.search, "--seed", str(self.seed)]
        if self.budget is not None:
            words += ["--evaluations", str(self.budget)]
        if self.time_limit is not None:
            words += ["--seconds", f"{self.time_limit:g}"]
        if self.data is not None:
            words += ["--data", self.data]
        for key, value in self.settings.items():
            words += ["--set", f"{key}={json.dumps(value)}"]
        if self.islands > 1:
            words += ["--islands", str(self.islands)]
        if self.keep_going:
            words.append("--keep-going")
        return shlex.join(words)


def _copied(options: Options, problem: Problem) -> tuple[Inputs | None, dict[str, str]]:
    """A plan's `inputs` and `copies`."""
    named = {} if options.problem in problems.PROBLEMS else {"problem": Path(options.problem)}
    if options.data is not None:
        named["data"] = options.data
    if not named:
        return None, {}
    # Past a symbolic link, `..` leads elsewhere than it does among the copies, which have no links.
    paths: dict[str, Path] = {}
    for given in map(Path, [*problem.inputs, *named.values()]):
        if not (first := paths.setdefault(os.path.abspath(given), given)).samefile(given):
            raise ValueError(f"{first} and {given} differ only through a symbolic link; rename one")
    for value in options.settings.values():
        names = value if isinstance(value, list) else [value]
        named |= {f"set {name}": Path(str(name)) for name in names if os.path.abspath(str(name)) in paths}
    root = os.path.commonpath([os.path.dirname(path) for path in paths])
    files = {os.path.relpath(path, root): paths[path].read_bytes() for path in sorted(paths)}
    return Inputs.of(files), {role: os.path.relpath(path, root) for role, path in named.items()}
