"""SPICE's numbers."""

import math
import re
from functools import lru_cache

_EXPONENTS = {"t": 12, "g": 9, "meg": 6, "k": 3, "r": 0, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_SUFFIXES = {exponent: suffix.replace("meg", "Meg") for suffix, exponent in _EXPONENTS.items()} | {0: ""}
_SUFFIXES |= {9: "G", 12: "T"}
_PLAIN = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d{1,4}))?(meg|mil|[tgkmunpf]|)[a-zω]*", re.ASCII)
_MARKED = re.compile(r"([+-]?\d+)(meg|[tgkrmunpf])(\d+)[a-zω]*", re.ASCII)


@lru_cache(maxsize=8192)
def read_number(text: str) -> float | None:
    """The value of `1MEG`, `1m`, `10uF`, `1kOhm` or `4k7`, or None if `text` is no finite number."""
    text = text.lower().replace("µ", "u").replace("μ", "u")
    if match := _PLAIN.fullmatch(text):
        digits, exponent, suffix = match.groups()
        value = float(f"{digits}e{int(exponent or 0) + _EXPONENTS.get(suffix, 0)}")
        value *= 25.4e-6 if suffix == "mil" else 1
    elif match := _MARKED.fullmatch(text):
        value = float(f"{match[1]}.{match[3]}e{_EXPONENTS[match[2]]}")
    else:
        return None
    return value if math.isfinite(value) else None


def write_number(value: float, digits: int = 12) -> str:
    """A value with its SPICE suffix, such as `4.7k`."""
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    exponent = int(power or 0) // 3 * 3
    if exponent not in _SUFFIXES or 0.1 <= abs(value) < 1:
        return f"{value:.{digits}g}"
    return f"{float(f'{mantissa}e{int(power or 0) - exponent}'):.{digits}g}{_SUFFIXES[exponent]}"
