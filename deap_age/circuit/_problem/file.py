"""Problem files: a specification and the wishes for its winner, in TOML."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._circuit import Circuit
from .._coding.encode import encode
from .._coding.parts import Part, device_set
from .._deck.bench import Testbench
from .._deck.netlist import unknown
from .._deck.parser import read_netlist
from .._delivery.series import SERIES
from .._delivery.spread import PART_TOLERANCES
from .curves import names_file, quantity
from .goal import Goal, SettingError, setting
from .specification import MAX_PARTS, Specification

_MAX_BYTES = 2_000_000
_NUMBER = (int, float, str)
_CURVE = (int, float, str, list)
_KEYS: dict[str, Any] = {
    "bench": str,
    "ports": list,
    "devices": list,
    "goal": list,
    "resistance": list,
    "max_devices": int,
    "max_parts": int,
    "initial_devices": int,
    "evaluations": int,
    "start": str,
    "pareto": bool,
    "series": (str, dict),
    "part_tolerance": (float, int, dict),
}
_GOAL_KEYS: dict[str, Any] = {
    "analysis": str,
    "measure": str,
    "name": str,
    "temps": (list, int, float),
    "within": list,
    **dict.fromkeys(("target", "lower", "upper"), _CURVE),
    **dict.fromkeys(("tolerance", "weight", "dead_band", "squared_scale"), _NUMBER),
}
_SYNONYMS = {"min": "lower", "max": "upper", "minimum": "lower", "maximum": "upper", "temp": "temps"}
_TYPE_NAMES = {str: "text in quotes", list: "a list", int: "a whole number", float: "a number"}
_TYPE_NAMES |= {bool: "true or false", dict: "a table"}


@dataclass(frozen=True)
class ProblemFile:
    """All that a problem file says. `inputs` lists it and every file that it draws on."""

    spec: Specification
    inputs: list[Path]
    evaluations: int | None = None
    start: Circuit | None = None
    """A known design on the bench, to improve."""
    pareto: bool = False
    series: Mapping[str, str] = field(default_factory=dict)
    """The E series to snap to, by R, C and L."""
    part_tolerance: Mapping[str, float] = field(default_factory=PART_TOLERANCES.copy)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ProblemFile":
        """Read a problem file and check it. A mistake is a ValueError that names its file and line."""
        path = Path(path)
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes for a problem file")
        try:
            text = path.read_text(encoding="utf-8-sig")
            return _build(tomllib.loads(text), path)
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            hint = '; a number with a suffix needs quotes, as in "10k", and a path needs / for \\'
            raise ValueError(f"{path} is not valid TOML: {error}{hint}") from None
        except SettingError as error:
            line = _line(text, error.key, error.goal)
            raise ValueError(f"{path}{f', line {line}' if line else ''}: {error}") from None


def _line(text: str, key: str, goal: int | None) -> int | None:
    """The line that sets a key, or else the head of its goal."""
    lines = text.split("\n")
    heads = [at for at, line in enumerate(lines) if re.match(r"\s*\[\[\s*goal\s*\]\]", line)]
    inside = goal is not None and goal < len(heads)
    start, end = [*heads, len(lines)][goal : goal + 2] if goal is not None and inside else (0, len(lines))
    pattern = re.compile(rf"""(^|[{{,])\s*(["']?{re.escape(key)}["']?\s*[=.]|\[+\s*{re.escape(key)}\b)""")
    found = next((at for at in range(start, end) if pattern.search(lines[at])), start if inside else None)
    return None if found is None else found + 1


def _check_keys(table: dict[str, Any], known: dict[str, Any], required: tuple[str, ...]) -> None:
    for key, value in table.items():
        with setting(key):
            if key in _SYNONYMS and _SYNONYMS[key] in known:
                raise ValueError(f"unknown key; did you mean {_SYNONYMS[key]!r}?")
            if key not in known:
                if key in _KEYS or key in _GOAL_KEYS:
                    raise ValueError(
                        f"this key belongs {'above the first' if key in _KEYS else 'in a'} [[goal]]"
                    )
                raise ValueError(unknown("key", key, known))
            types = known[key] if isinstance(known[key], tuple) else (known[key],)
            if type(value) not in types:
                wanted = (
                    "tables headed [[goal]]"
                    if key == "goal"
                    else " or ".join(map(_TYPE_NAMES.__getitem__, types))
                )
                raise ValueError(f"must be {wanted}, not {value!r}")
            if types == (int,) and value < (key != "initial_devices"):
                raise ValueError(f"{value} is too few")
    for key in required:
        with setting(key):
            if key not in table:
                raise ValueError("this key is missing")


def _file(name: str, folder: Path) -> Path:
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"cannot find the file {path}")
    return path


def _build(table: dict[str, Any], path: Path) -> ProblemFile:
    _check_keys(table, _KEYS, ("bench", "ports", "devices", "goal"))
    folder, inputs = path.parent, [path]
    with setting("bench"):
        netlist, files = read_netlist(_file(table["bench"], folder))
        inputs += files
    with setting("ports"):
        bench = Testbench.from_netlist(netlist, table["ports"])
    options: dict[str, Any] = {key: table[key] for key in ("max_devices", "initial_devices") if key in table}
    if "resistance" in table:
        with setting("resistance"):
            options["resistance"] = _range(table["resistance"])
    with setting("devices"):
        # Resistors join the devices anyway.
        dset = device_set(
            bench, [_part(entry) for entry in table["devices"] if entry not in ("R", "r")], **options
        )

    goals = []
    for number, entry in enumerate(table["goal"]):
        with setting("goal", number):
            if not isinstance(entry, dict):
                raise ValueError("write each goal as a table headed [[goal]]")
            _check_keys(entry, _GOAL_KEYS, ("analysis", "measure"))
            for key in ("target", "lower", "upper"):
                if names_file(entry.get(key)):
                    with setting(key):
                        entry[key] = _file(entry[key], folder)
                    inputs.append(entry[key])
            goals.append(Goal(**entry))
    with setting("goal"):
        spec = Specification(bench, dset, goals, table.get("max_parts", MAX_PARTS))
    spec.check()

    start = None
    if "start" in table:
        with setting("start"):
            design, files = read_netlist(_file(table["start"], folder), within=dset.netlist)
            start = spec.mount(design)
            encode(start, dset)
            inputs += files
    with setting("series"):
        series = {kind: str(name).upper() for kind, name in _by_kind(table.get("series", {})).items()}
        for name in set(series.values()) - SERIES.keys():
            raise ValueError(unknown("series", name, SERIES))
    with setting("part_tolerance"):
        tolerances = {
            kind: quantity(share) for kind, share in _by_kind(table.get("part_tolerance", {})).items()
        }
        if not all(0 <= share < 1 for share in tolerances.values()):
            raise ValueError("give a fraction from 0 to below 1, such as 0.05 for 5%")
    return ProblemFile(
        spec,
        list(dict.fromkeys(inputs)),
        table.get("evaluations"),
        start,
        table.get("pareto", False),
        series,
        PART_TOLERANCES | tolerances,
    )


def _by_kind(value: Any) -> dict[str, Any]:
    """One setting for resistors, capacitors and inductors, or a table with one for each."""
    if not isinstance(value, dict):
        return dict.fromkeys("RCL", value)
    for kind in value:
        if kind.upper() not in ("R", "C", "L"):
            raise ValueError(unknown("kind of part", kind, "RCL"))
    return {kind.upper(): each for kind, each in value.items()}


def _range(value: list[Any]) -> tuple[float, float]:
    if len(value) != 2 or not 0 < quantity(value[0]) < quantity(value[1]):
        raise ValueError(f"a range is [least, most], both above 0, not {value}")
    return quantity(value[0]), quantity(value[1])


def _part(entry: Any) -> Part:
    """A name, or a table such as `{name = "NM", w = ["10u", "200u"], l = "10u", tied = {b = "0"}}`."""
    if isinstance(entry, str):
        return Part(entry)
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        raise ValueError(
            f'a device is a name in quotes, or a table such as {{name = "C", limit = 3}}, not {entry}'
        )
    settings = dict(entry)
    name, tied, limit = settings.pop("name"), settings.pop("tied", {}), settings.pop("limit", None)
    if not isinstance(tied, dict):
        raise ValueError(f'tied must be a table such as {{b = "0"}}, not {tied!r}')
    if limit is not None and type(limit) is not int:
        raise ValueError(f"limit must be a whole number, not {limit!r}")
    ranges = {key: _range(value) for key, value in settings.items() if isinstance(value, list)}
    fixed = {key: quantity(value) for key, value in settings.items() if key not in ranges}
    return Part(name, ranges, fixed, tied, limit)
