"""Settings of every kind, checked by pydantic, with messages that name the file, the line and the cure.

pydantic is slow to import, so code that only raises a mistake takes `deap_common.mistakes`.
"""

import bisect
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from deap_common.mistakes import Place, SettingError, unknown

_MAX_BYTES = 2_000_000
_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
}
_LIMITS = {
    "greater_than": "must be above {gt:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than": "must be below {lt:,}",
    "less_than_equal": "must be at most {le:,}",
    "too_short": "must have at least {min_length:,} in its list",
    "too_long": "must have at most {max_length:,} in its list",
}
_SLIPS = {
    r"[^\S \t]|[\u200b-\u200f\ufeff]": "it has an invisible character that is no plain space",
    r"[“”„‘’]": "quotes must be straight",
    r"\\": "write / for \\ in a path",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"[=\[,]\s*[-+.\d]*(?!true|false)[^\W\d_]": 'text needs quotes, as does a suffix: "10k"',
    r"=\s*-?\d+,\d": "a number takes a decimal point, and no comma",
}
# What may be open at the end of a line: lists, tables within them, and text of several lines.
_CLOSERS = ("", "]", "]]", "]}", "]}]", "]]}]", '"""', "'''")

_Item = TypeVar("_Item")


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]
"""A whole number, which may be written as 5e6."""
Share = Annotated[float, Field(ge=0, le=1)]
"""A probability, or another fraction of a whole."""
Several = Annotated[list[_Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
"""A list, whose brackets may be left out around one item."""


class Settings(BaseModel):
    """The base of every schema. A subclass declares its keys as pydantic fields, and `read` checks them.

    Types are strict, so "3" and true are no numbers. A field's validator reports with ValueError.
    """

    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", defer_build=True, arbitrary_types_allowed=True
    )
    hints: ClassVar[Mapping[str, str]] = {}
    """What to say of certain unknown keys, in place of the nearest spelling."""

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """The checked settings. The first mistake is a `SettingError`."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise _mistake(error.errors(), values) from None

    def given(self) -> dict[str, Any]:
        """The settings that were stated, without the defaults of the others."""
        return {key: value for key, value in self if key in self.model_fields_set}

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise SettingError(cls.hints.get(key) or unknown("key", key, known), (key,))
        return values


def _mistake(errors: list[Any], values: Mapping[str, Any]) -> SettingError:
    """One message for the first setting that is wrong.

    A setting that may have several forms fails once for each. The form that fitted furthest is the one meant.
    """
    placed = [(_place(error, values), error) for error in errors]
    first = placed[0][0]
    rivals = [(place, error) for place, error in placed if place[: len(first)] == first]
    place, error = max(rivals, key=lambda each: (len(each[0]), each[1]["type"] not in _KINDS))
    kind, context, value = error["type"], error.get("ctx", {}), error["input"]
    if kind == "value_error":
        cause = context["error"]
        return SettingError(getattr(cause, "cause", str(cause)), place + getattr(cause, "place", ()))
    if kind == "missing":
        return SettingError("this key is missing", (*place, error["loc"][-1]))
    if kind == "literal_error" and isinstance(value, str) and "'" in context["expected"]:
        return SettingError(unknown("choice", value, re.findall("'(.*?)'", context["expected"])), place)
    if kind in _KINDS:
        kinds = dict.fromkeys(_KINDS[other["type"]] for there, other in rivals if there == place)
        wanted = "must be " + " or ".join(kinds)
    elif kind in _LIMITS:
        wanted = _LIMITS[kind].format_map({name: _whole(limit) for name, limit in context.items()})
    else:
        wanted = error["msg"].replace("Input should", "must")
    return SettingError(f"{wanted}, not {value!r:.80}", place)


def _place(error: Any, values: Any) -> Place:
    """pydantic's location, without the names that it gives to the forms of a setting."""
    place = []
    for key in error["loc"]:
        if _has(values, key):
            place.append(key)
            values = values[key]
    return tuple(place)


def _has(values: Any, key: str | int) -> bool:
    if isinstance(values, list):
        return isinstance(key, int) and key < len(values)
    return isinstance(values, Mapping) and key in values


@contextmanager
def toml_file(path: Path) -> Iterator[dict[str, Any]]:
    """A TOML file's table. A `SettingError` within the block becomes a ValueError with file and line."""
    from deap_common.tables import read_text

    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes for a TOML file")
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {_explained(error, text)}") from None
    try:
        yield table
    except SettingError as error:
        line = _line(text, error.place)
        raise ValueError(f"{path}{f', line {line}' if line else ''}: {error}") from None


def _explained(error: Exception, text: str) -> str:
    """tomllib's message, with the line that it names and the commonest slip that the line shows."""
    if not (named := re.search(r"line (\d+)", str(error))):
        return str(error)
    line = text.split("\n")[int(named[1]) - 1]
    slips = [cure for slip, cure in _SLIPS.items() if re.search(slip, line)]
    return "; ".join([f"{error}: {line!r:.100}", *slips[:1]])


def _line(text: str, place: Place) -> int:
    """The line that first brings as much of `place` as the file has, or 0 if it has none of it.

    tomllib keeps no positions, so this bisects on how much of the file must be read.
    """
    lines = text.split("\n")

    def depth(count: int) -> int:
        for closer in _CLOSERS:
            with suppress(ValueError):
                values: Any = tomllib.loads("\n".join([*lines[:count], closer]))
                reached = 0
                while reached < len(place) and _has(values, place[reached]):
                    values, reached = values[place[reached]], reached + 1
                return reached
        return 0

    return bisect.bisect_left(range(len(lines)), depth(len(lines)), key=depth)
