"""What a column's heading says: a name, a unit and perhaps a temperature."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.tables.units import is_unit, read_unit

_NUMBER = r"[+\-−]?\d+(?:\.\d+)?"
_TEMPERATURE = re.compile(
    rf"(?:\bat\s|@|\bt(?:emp\w*)?\s*=)?\s*(?<![\d.])({_NUMBER})\s*((?:°|º|deg)\s*[cf]|℃|c|(?-i:K))(?![a-z])"
    rf"|\bt(?:emp\w*)?\s*=\s*({_NUMBER})|({_NUMBER})\s*°",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"(\w*)(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_PROBE = re.compile(r"v(db|[pmri])?|i[bcdegsx]?", re.IGNORECASE)
_SUFFIX = re.compile(r"(?:(.*?)(?:\s+in\s+|[\s_/,:-]+))??(rad/s|v/v|[^\s_/,:-]+)", re.IGNORECASE)
_JOINED = re.compile(
    r"\.\.|(?<=[a-zV])\.|(?<=[a-z\d])(?=([muµ]V|[uµ]A|[kM]Hz|dB)$)|(?<=[Tt]ime)(?=[MUNmunµ]s$)"
)
"""Where a unit joins a name with dots, as R rewrites brackets, or with nothing."""
_STATED = re.compile(r"(t|time|f|freq\w*)(?:\s*/\s*|\s+in\s+)(.+)|(.+)/\s*(div\w*)", re.IGNORECASE)
_IMPLIED = {
    "dB": r"v?db\(.*",
    "degrees": r"vp\(.*|phase.*",
    "V": r"vm?\([^()]*\)|voltage",
    "A": r"i\w?\([^()]*\)|current",
    "s": r"time",
    "Hz": r"freq(uency)?",
}


class Heading(NamedTuple):
    name: str
    """In lower case, without spaces, unit and temperature."""
    unit: str
    """As it is written, or ""."""
    temperature: float | None
    """In °C."""

    @property
    def base(self) -> str | None:
        """The base of the unit, or else of the one that the name implies, as `vdb(out)` does."""
        if self.unit:
            return unit.base if (unit := read_unit(self.unit)) else None
        return next((base for base, pattern in _IMPLIED.items() if re.fullmatch(pattern, self.name)), None)


def fold(text: str) -> str:
    return "".join(text.casefold().split()).strip("._,")


def read_heading(text: str, under: str = "") -> Heading:
    """Take apart `Vout (mV) at 25 °C`, `t/ms` or `V(out)`. `under` is its cell in the row of units."""
    capitals = text.isupper()
    temperature, text = None, text.translate(str.maketrans("（）［］{}", "()[]()"))
    if (match := _TEMPERATURE.search(text)) and not re.search(r"\b[vi]\(\w*$", text[: match.start()], re.I):
        value = float((match[1] or match[3] or match[4]).replace("−", "-"))
        scale = read_unit(match[2] or "C")
        assert scale is not None
        temperature, text = value * scale.scale + scale.offset, text.replace(match[0], " ", 1)
    units = []

    def take(match: re.Match[str]) -> str:
        word, inside = match[1], (match[2] or match[3] or "").strip(" ,-").removeprefix("in ")
        if match[2] and _PROBE.fullmatch(word):
            # V(mV) and I(A) give a unit, but V(a) and I(V1) name a node and a source.
            letter = "v" if word[0] in "vV" else "a"
            if not (
                is_unit(inside)
                and re.match(rf"(?i)\w?{letter}|db|deg|rad", inside)
                and inside.lower() != "vp"
            ):
                return match[0]
        units.append(inside)
        return word

    text = _JOINED.sub(" ", _BRACKETS.sub(take, text)).strip()
    text = re.sub(r"(?<=ime )Ms$", "ms", text)
    if match := _STATED.fullmatch(text):
        text, units = match[1] or match[3], [*units, match[2] or match[4]]
    if not any(units) and (match := _SUFFIX.fullmatch(text)) and _ends_in_unit(match[1] or "", match[2]):
        text, units = match[1] or "", [match[2]]
    if capitals:  # As in SPICE, M is then milli, but for MHZ and MOHM.
        units = [re.sub(r"^M(?=V|A|S|ILLI)", "m", unit) for unit in units]
    stated = {read_unit(unit) or unit: unit for unit in (*units, under) if unit}
    return Heading(fold(text), " and ".join(stated.values()), temperature)


def _ends_in_unit(name: str, last: str) -> bool:
    """Without brackets, the A of `Channel A` and the min of `Vout min` are no units."""
    if re.fullmatch(r"(?i)t|time|temp\w*", name):
        return is_unit(last)
    return is_unit(last) and not re.fullmatch(r"(?i)[a-z]|min|v(dc|ac|p)|[a-z]?m|ratio|counts?|[amn]?u", last)


def convert(
    values: NDArray[np.float64], heading: Heading, wanted: str | None, ac: bool
) -> NDArray[np.float64]:
    """A column's values in the unit `wanted`. If that is None, they are only freed of their prefix."""
    if not heading.unit:
        if wanted and heading.base not in (None, wanted):
            raise ValueError(f"by its name it is in {heading.base}, but {wanted} is wanted")
        return values
    if (unit := read_unit(heading.unit)) is None:
        raise ValueError(f"the unit {heading.unit!r} is not understood")
    if (unit.base, wanted) == ("degrees", "°C") and unit.scale == 1:
        return values
    values = values * unit.scale + unit.offset
    if unit.base == wanted or (wanted is None and unit.base != "dB"):
        return values
    if ac and (unit.base, wanted) == ("dB", "V"):
        return 10 ** (values / 20)
    if ac and unit.base in ("V", "1") and wanted == "dB" and (values > 0).all():
        return 20 * np.log10(values)
    if ac and (unit.base, wanted) == ("1", "V"):
        return values
    raise ValueError(f"it is in {heading.unit}, but {wanted or 'a linear value'} is wanted")
