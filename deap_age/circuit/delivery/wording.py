"""Values, limits and corners as a designer writes them."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..goals.goal import Goal
from ..netlist.numbers import write_number
from .limits import Worst

PREFIXED = ("V", "A", "W", "Hz", "s", "Ω", "F", "H", "S", "V/s", "A/s")
"""The units that take an SI prefix."""


def quantity(value: float, unit: str = "", digits: int = 3) -> str:
    """A value with an SI prefix, such as `4.7 kΩ`; with no unit, `4.7k`."""
    text = write_number(value, digits).replace("Meg", "M").replace("u", "µ")
    return re.sub(r"(?<=\d)(?=[a-zA-Zµ]?$)", " ", text) + unit if unit else text


def amount(value: float, unit: str, digits: int = 4) -> str:
    """A measure's value in its unit, whichever that is."""
    if not math.isfinite(value):
        return "none"
    value = float(f"{value:.{digits}g}") + 0.0
    if unit in PREFIXED:
        return quantity(value, unit, 6)
    return f"{value:g}{' ' * (unit != '°')}{unit}".strip()


def percent(share: float) -> str:
    """Never rounded up to a share that it falls short of."""
    return f"{math.floor(share * 1000 + 1e-6) / 10:g}%"


def corner_name(corner: Mapping[str, Any]) -> str:
    """Values are written as in the problem file, where M would be milli."""

    def one(key: str, value: Any) -> str:
        return (
            f"{value:g} °C" if key == "temp" else value if key == "lib" else f"{key}={write_number(value, 4)}"
        )

    return ", ".join(one(key, value) for key, value in corner.items())


def at_corner(corner: Mapping[str, Any]) -> str:
    return f", at {corner_name(corner)}" if corner else ""


def axis(goal: Goal) -> tuple[str, str]:
    """The name and the unit of a goal's sweep."""
    source = goal.analysis.source or ""
    if goal.analysis.kind != "dc":
        return ("time", "s") if goal.analysis.kind == "tran" else ("frequency", "Hz")
    return ("temperature", "°C") if source == "temp" else (source, "A" if source[0] in "Ii" else "V")


def place(worst: Worst) -> str:
    """The corner and the point of the sweep."""
    if worst.point is None:
        return corner_name(worst.corner)
    name, unit = axis(worst.goal)
    point = f"{name}=" * (unit in "VA") + amount(worst.point, unit)
    return ", ".join(filter(None, [point, corner_name(worst.corner)]))


def limit(worst: Worst) -> str:
    """What the goal asks at its worst place."""
    goal, unit = worst.goal, worst.goal.measure.unit
    lower, upper = (
        amount(value, unit) for value in (worst.lower - goal.tolerance, worst.upper + goal.tolerance)
    )
    if worst.lower == worst.upper:
        asked = f"{amount(worst.lower, unit)} ± {amount(goal.tolerance, unit)}"
    elif math.isfinite(worst.upper - worst.lower):
        asked = f"{lower} to {upper}"
    else:
        asked = f"≥ {lower}" if worst.lower > -math.inf else f"≤ {upper}" if worst.upper < math.inf else ""
    return ", ".join(filter(None, [asked, {"min": "least", "max": "most", None: ""}[goal.aim]]))


def miss(worst: Worst) -> str:
    """By how much a goal falls short."""
    if math.isnan(worst.value):
        return f"{worst.goal.name} cannot be measured{at_corner(worst.corner)}"
    return f"{worst.goal.name} misses by {amount(-worst.margin, worst.goal.measure.unit, 3)}"
