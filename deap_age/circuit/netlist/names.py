"""The names of nodes, and what to say of a name that is not known."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

GROUND = "0"

# ngspice takes `gnd` for ground, crashes on a node called `temper`, and has vectors with the other names.
_RESERVED = ("temper", "time", "frequency", "all", "allv", "alli", "ally", "alle")
_RENAMED = {"gnd": GROUND} | {name: f"{name}_" for name in _RESERVED}
_FOREIGN = re.compile(r"[^a-z0-9_.+\-/:!#]")


@lru_cache(maxsize=8192, typed=True)
def node_name(name: object) -> str:
    """A node's name as it is stored: in lower case, with `0` for ground, and spelt so that ngspice reads it.

    Brackets become `_`, as in KiCad's own netlists. Any other sign that ngspice trips on becomes its code.
    """
    lowered = str(name).lower().replace("(", "_").replace(")", "_")
    return _RENAMED.get(lowered) or _FOREIGN.sub(lambda sign: f"_{ord(sign[0]):x}_", lowered)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is not among the known ones, and which was probably meant."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, n=1):
        return f"unknown {what} {name!r}; did you mean {choices[close[0]]!r}?"
    listed = ", ".join(list(choices.values())[:12]) + (", …" if len(choices) > 12 else "")
    return f"unknown {what} {name!r}; " + (f"choose from {listed}" if choices else "there is none")
