"""The names of nodes, and what to say of a name that is not known."""

import re
from functools import lru_cache

from deap_common.mistakes import unknown

__all__ = ["GROUND", "node_name", "part_name", "unknown"]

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
