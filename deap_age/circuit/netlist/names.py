"""The names of nodes, and what to say of a name that is not known."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

GROUND = "0"

# ngspice takes `gnd` for ground, crashes on a node called `temper`, and has its own use for the other names.
_RESERVED = ("temper", "time", "frequency", "all", "allv", "alli", "ally", "alle", "value", "table")
_RENAMED = {"gnd": GROUND} | {name: f"{name}_" for name in _RESERVED}
_FOREIGN = re.compile(r"[^a-zA-Z0-9_.+\-/:!#]")


@lru_cache(maxsize=8192, typed=True)
def node_name(name: object) -> str:
    """A node's name as it is stored: in lower case, with `0` for ground, and spelt so that ngspice reads it.

    Brackets become `_`, as in KiCad's own netlists. Any other sign that ngspice trips on becomes its code.
    """
    lowered = str(name).lower()
    return _RENAMED.get(lowered) or part_name(lowered)


def part_name(name: str) -> str:
    """An element's name, with the signs that ngspice trips on replaced as in a node's."""
    return _FOREIGN.sub(lambda sign: "_" if sign[0] in "()§" else f"_{ord(sign[0].lower()[0]):x}_", name)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is not among the known ones, and which was probably meant."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, n=1):
        return f"unknown {what} {name!r}; did you mean {choices[close[0]]!r}?"
    listed = ", ".join(list(choices.values())[:12]) + (", …" if len(choices) > 12 else "")
    return f"unknown {what} {name!r}; " + (f"choose from {listed}" if choices else "there is none")
