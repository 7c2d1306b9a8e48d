"""What a suite is: problems × encodings × searches × seeds, read from a TOML file."""

import itertools
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from deap_common.mistakes import SettingError, setting, unknown
from deap_common.settings import Settings, Several, Whole, toml_file
from deap_lab.plan import MAX_ISLANDS, NO_LIMITS, Limits, Plan
from deap_lab.problem import Options
from deap_lab.problems import PROBLEMS

NAMED = {path.stem: path for path in sorted((Path(__file__).parent / "data" / "suites").glob("*.toml"))}

_MAX_RUNS = 100_000


def parse_seeds(given: Any) -> list[int]:
    """A count N (seeds 1 to N), a range "101-120", or a list, perhaps written as "3,5,8"."""
    seeds: Any = given
    if not isinstance(given, list):
        text = str(given).replace(" ", "")
        if match := re.fullmatch(r"(?:(\d{1,18})[-–])?(\d{1,18})", text):
            seeds = range(int(match[1] or 1), int(match[2]) + 1)
        else:
            seeds = [int(word) if word.isdecimal() else word for word in text.rstrip(",").split(",")]
    if len(seeds) > _MAX_RUNS:
        raise ValueError(f"a suite may have at most {_MAX_RUNS:,} runs")
    if not seeds or not all(type(seed) is int and seed >= 0 for seed in seeds):
        raise ValueError(f'must be a count, a range such as "101-120" or a list, from 0 up, not {given!r}')
    return list(dict.fromkeys(seeds))


def _headed(value: Any) -> Any:
    if not (value and isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
        raise ValueError("write each group as a table headed [[group]]")
    return value


class _Group(Settings):
    description: str = ""
    problems: Several[str] = Field([], min_length=1)
    encodings: Several[Literal["age", "cge"] | None] = Field([None], min_length=1)
    searches: Several[Literal["default", "paper"]] = Field(["default"], min_length=1)
    seeds: Annotated[list[int], PlainValidator(parse_seeds)] = Field([1])
    evaluations: Whole | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0, lt=1e9)
    data: str | None = None
    settings: dict[str, Any] = Field({})
    islands: Whole = Field(1, ge=1, le=MAX_ISLANDS)
    keep_going: bool = False
    label: str = ""


class _SuiteFile(_Group):
    group: Annotated[list[_Group], BeforeValidator(_headed)] = Field([])


@dataclass(frozen=True)
class Series:
    """Runs that differ only in their seed: one row of the tables."""

    name: str
    seeds: list[int]
    plan: Plan | None
    """The first run's plan, unless the problem could not be built."""
    error: str = ""

    def runs(self) -> dict[str, int]:
        """The seeds, by the name of their run's folder."""
        return {f"{self.name}-seed{seed}": seed for seed in self.seeds}


def description(name: str) -> str:
    """What a named suite says of itself."""
    with toml_file(NAMED[name]) as table:
        return table["description"]


def load(
    name: str, overrides: dict[str, Any], limits: Limits = NO_LIMITS, data: Path | None = None
) -> list[Series]:
    """The series of a named suite or a suite file.

    `overrides` and `limits` replace those of every group. `data` goes to the built-in problems that need it.
    """
    path = NAMED.get(name, Path(name))
    if not path.is_file():
        raise ValueError(f"{name!r} is neither a named suite nor a file ({unknown('suite', name, NAMED)})")
    if data is not None:
        data.open("rb").close()  # Refuse a wrong path before the other problems have run for an hour.
    overrides = _Group.read(overrides).given()
    suite: dict[str, Series] = {}
    with toml_file(path) as table:
        shared = _SuiteFile.read(table)
        groups = [shared.model_copy(update=own.given() | overrides) for own in shared.group or [shared]]
        if data is not None and not any(_needs_data(each) for group in groups for each in group.problems):
            raise ValueError(f"no problem of {name} needs --data; a suite file gives a group its own `data`")
        for number, group in enumerate(groups):
            with setting("group", number) if shared.group else nullcontext():
                for series in _expand(group, path.parent, limits, data):
                    if suite.setdefault(series.name.lower(), series) is not series:
                        raise SettingError(f"two series are named {series.name}: give their groups a `label`")
        if sum(len(series.seeds) for series in suite.values()) > _MAX_RUNS:
            raise SettingError(f"a suite may have at most {_MAX_RUNS:,} runs")
    return list(suite.values())


def _needs_data(problem: str) -> bool:
    return problem in PROBLEMS and PROBLEMS[problem].needs_data


def _expand(group: _Group, home: Path, limits: Limits, needed: Path | None) -> Iterator[Series]:
    if not group.problems:
        raise SettingError("this key is missing", ("problems",))
    limits = Limits(group.evaluations, group.seconds, group.keep_going).replaced_by(limits)
    own = None if group.data is None else _path(home, group.data)
    for problem, encoding, search in itertools.product(group.problems, group.encodings, group.searches):
        where = problem if problem in PROBLEMS else str(_path(home, problem))
        parts = [Path(where).stem, group.label, encoding, search]
        name = re.sub(r"[^\w.+=-]+", "_", "-".join(filter(None, parts)))
        data = (needed or own) if _needs_data(problem) else own
        options = Options(where, encoding, search, data, group.settings)
        try:
            plan, _ = Plan.with_problem(options, group.seeds[0], limits, group.islands)
        except Exception as error:  # The other series still run, and the tables name this one.
            yield Series(name, group.seeds, None, str(error))
        else:
            yield Series(name, group.seeds, plan)


def _path(home: Path, name: str) -> Path:
    return home / name.replace("\\", "/")
