"""The curves behind the goals that are one number, such as the loop gain of a phase margin."""

import itertools
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..goals.measure_functions import FUNCTIONS
from ..goals.schedule import Entry, Schedule
from ..goals.trial import Trial
from .limits import curves
from .plots import plot_goal
from .wording import corner_name

_BEHIND = {name: each.behind for name, each in FUNCTIONS.items() if each.behind}
_CALL = re.compile(rf"(?i)\b({'|'.join(_BEHIND)})\s*\(")


def _behind(measure: str) -> list[str]:
    """The curves that the first such function of a measure reads."""
    if not (call := _CALL.search(measure)):
        return []
    rest = measure[call.end() :]
    depths = itertools.accumulate((letter == "(") - (letter == ")") for letter in rest)
    end = next(at for at, depth in enumerate(depths) if depth < 0 or (depth, rest[at]) == (0, ","))
    return [form.format(rest[:end].strip()) for form in _BEHIND[call[1].lower()]]


def _plot(sheet: Datasheet, design: Design, number: int, measure: str, ax: Any) -> Any:
    unlimited = dict.fromkeys(("target", "lower", "upper", "tolerance", "within"))
    goal, cases = (
        sheet.goals[number].replace(measure=measure, aim="min", **unlimited),
        range(len(sheet.cases[number])),
    )
    with np.errstate(all="ignore"):
        (values,) = curves(Trial(Schedule(sheet, [Entry(number, goal, cases)]), design, patient=True))
    return plot_goal(goal, values, ax, corners=[corner_name(sheet.corner_of(number, case)) for case in cases])


def responses(sheet: Datasheet, design: Design) -> dict[str, Callable[[Any], Any]]:
    """By title, a plot of each such curve at all its corners. It is simulated when it is drawn."""
    found: dict[Any, tuple[int, str]] = {}
    for number, goal in enumerate(sheet.goals):
        for measure in _behind(goal.measure.text):
            found.setdefault(
                (sheet.homes[number], goal.analysis.key, measure, *sheet.cases[number]), (number, measure)
            )
    return {
        f"Behind goal {number + 1}: {measure}": partial(_plot, sheet, design, number, measure)
        for number, measure in found.values()
    }
