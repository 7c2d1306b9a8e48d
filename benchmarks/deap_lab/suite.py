"""What a suite is: problems × encodings × searches × seeds, read from a TOML file."""

import itertools
import re
import tomllib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.problems import PROBLEMS

NAMED = {path.stem: path for path in sorted((Path(__file__).parent / "data" / "suites").glob("*.toml"))}

_MAX_RUNS = 100_000
_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    "description": ((str,), "text"),
    "problems": ((str, list), "a name or a list of names"),
    "encodings": ((str, list), "a name or a list of names"),
    "searches": ((str, list), "a name or a list of names"),
    "seeds": ((int, str, list), 'a count, a range such as "101-120", or a list'),
    "evaluations": ((int, float), "a whole number"),
    "data": ((str,), "a path"),
    "settings": ((dict,), "a table"),
    "islands": ((int,), "a whole number"),
    "keep_going": ((bool,), "true or false"),
    "label": ((str,), "text"),
}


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

    def extended(self, budget: int | None, keep_going: bool) -> "Series":
        return replace(self, plan=self.plan and self.plan.extended(budget, keep_going))


def read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None


def load(name: str, overrides: dict[str, Any]) -> list[Series]:
    """The series of a named suite or a suite file. `overrides` replace its keys in every group."""
    path = NAMED.get(name, Path(name))
    if not path.is_file():
        raise ValueError(f"{name!r} is neither a named suite ({', '.join(NAMED)}) nor a file")
    shared = read(path)
    groups = shared.pop("group", [{}])
    try:
        if not (isinstance(groups, list) and groups and all(isinstance(group, dict) for group in groups)):
            raise ValueError("write each group under [[group]]")
        suite = [each for group in groups for each in _expand(shared | group | overrides, path.parent)]
        if sum(len(series.seeds) for series in suite) > _MAX_RUNS:
            raise ValueError(f"a suite may have at most {_MAX_RUNS:,} runs")
        for repeated, count in Counter(series.name.lower() for series in suite).items():
            if count > 1:
                raise ValueError(f"{count} series are named {repeated}: give their groups a `label`")
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return suite


def _expand(group: dict[str, Any], home: Path) -> list[Series]:
    _check(group)
    seeds = parse_seeds(group.get("seeds", 1))
    budget = int(group["evaluations"]) if "evaluations" in group else None
    data = home / group["data"] if "data" in group else None
    suite = []
    for problem, encoding, search in itertools.product(
        _names(group, "problems"),
        _names(group, "encodings") or [None],
        _names(group, "searches") or ["default"],
    ):
        parts = [Path(problem).stem, group.get("label"), encoding, search]
        name = re.sub(r"[^\w.+=-]+", "_", "-".join(filter(None, parts)))
        where = problem if problem in PROBLEMS else str(home / problem)
        options = Options(where, encoding, search, data, group.get("settings", {}))
        try:
            plan = Plan.of(options, seeds[0], budget, group.get("islands", 1), group.get("keep_going", False))
        except Exception as error:  # The other series still run, and the tables name this one.
            suite.append(Series(name, seeds, None, str(error)))
        else:
            suite.append(Series(name, seeds, plan))
    return suite


def _check(group: dict[str, Any]) -> None:
    for key, value in group.items():
        if key not in _KEYS:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(_KEYS)} and group")
        types, wanted = _KEYS[key]
        if type(value) not in types:
            raise ValueError(f"{key} must be {wanted}, not {value!r}")
        if key in ("evaluations", "islands") and not (value >= 1 and value % 1 == 0):
            raise ValueError(f"{key} must be a whole number from 1 up, not {value!r}")
    if "problems" not in group:
        raise ValueError("`problems` is missing")


def _names(group: dict[str, Any], key: str) -> list[Any]:
    value = group.get(key, [])
    names = [value] if isinstance(value, str) else value
    if key in group and not (names and all(isinstance(name, str) for name in names)):
        raise ValueError(f"{key} must be {_KEYS[key][1]}, not {value!r}")
    return names


def parse_seeds(given: int | str | list[Any]) -> list[int]:
    """A count N (seeds 1 to N), a range "101-120", or a list, perhaps written as "3,5,8"."""
    seeds: Any = given
    if not isinstance(given, list):
        text = str(given).replace(" ", "")
        if match := re.fullmatch(r"(?:(\d{1,18})-)?(\d{1,18})", text):
            seeds = range(int(match[1] or 1), int(match[2]) + 1)
        else:
            seeds = [int(word) if word.isdecimal() else word for word in text.rstrip(",").split(",")]
    if len(seeds) > _MAX_RUNS:
        raise ValueError(f"a suite may have at most {_MAX_RUNS:,} runs")
    if not seeds or not all(type(seed) is int and seed >= 0 for seed in seeds):
        raise ValueError(f"seeds must be {_KEYS['seeds'][1]} of numbers from 0 up, not {given!r}")
    return list(dict.fromkeys(seeds))
