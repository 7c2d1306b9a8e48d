"""Units, as they are written in a table's headings."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    """A value in this unit is `value * scale + offset` in `base`. A ratio's base is "1"."""

    base: str
    scale: float = 1.0
    offset: float = 0.0


_PREFIXES = {
    -15: "f|femto",
    -12: "p|pico",
    -9: "n|nano",
    -6: "u|µ|μ|micro",
    -3: "m|milli",
    0: "",
    3: "k|kilo",
    6: "meg|mega",
    9: "g|giga",
}
_PREFIXED = {
    "V": r"v(dc)?|volts?",
    "A": r"a(dc)?|amps?|amp[eè]res?",
    "s": r"s|se[ck]s?|seconds?",
    "Hz": r"hz|hertz",
    "Ω": r"ω|ohms?",
    "W": r"w|watts?",
}
_PLAIN = {
    r"dbv?|decibels?": Unit("dB"),
    r"°|º|degs?|degrees?": Unit("degrees"),
    r"rads?|radians?": Unit("degrees", 180 / math.pi),
    r"rad/s(ec)?": Unit("Hz", 1 / math.tau),
    r"(°|º|deg|degrees?)? ?(c|celsius)|℃": Unit("°C"),
    r"k|kelvin": Unit("°C", 1.0, -273.15),
    r"(°|º|deg|degrees?) ?f|fahrenheit": Unit("°C", 5 / 9, -160 / 9),
    r"mins?|minutes?": Unit("s", 60.0),
    r"h|hrs?|hours?": Unit("s", 3600.0),
    r"d|days?": Unit("s", 86400.0),
    r"v/v|a/a|ratio": Unit("1"),
    r"%|percent": Unit("1", 0.01),
}
_UNCONVERTED = re.compile(
    r"[pnuµμmk]?[va][ _-]?(p-?p|pk-?pk|rms|pk?|peak|eff|ac)|db[a-zµμ]{1,2}|m(hz|[vasw])"
    r"|[pnuµμm]?(m|mol)(/.+)?|a\.?u\.?|[a-z]?fu|od\d*|[frt]p[k]?m|counts?|sequence",
    re.IGNORECASE,
)


def read_unit(text: str) -> Unit | None:
    """The unit that `mV`, `KHz`, `msec` or `°C` names, or None if it is unknown or could mean two things."""
    text = text.strip()
    folded = text.lower()
    for pattern, unit in _PLAIN.items():
        if re.fullmatch(pattern, folded):
            return unit
    for base, names in _PREFIXED.items():
        for exponent, prefixes in _PREFIXES.items():
            if match := re.fullmatch(rf"({prefixes}) ?(?:{names})", folded):
                if match[1] == "m" and text[0] == "M":
                    # Nobody measures in megavolts: such a heading is in capitals, and says nothing sure.
                    return Unit(base, 1e6) if base in ("Hz", "Ω") else None
                if match[1] == "m" and base in ("Hz", "Ω") and text[1:].strip() in ("hz", "ohm", "ohms"):
                    return None
                return Unit(base, 10.0**exponent)
    return None


def is_unit(text: str) -> bool:
    """Whether this is a unit at all, be it one that `read_unit` cannot convert, such as `Vpp` or `nM`."""
    return len(text) < 20 and (read_unit(text) is not None or bool(_UNCONVERTED.fullmatch(text.strip())))
