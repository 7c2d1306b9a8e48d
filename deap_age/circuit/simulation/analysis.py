"""What to simulate: an operating point, a sweep, a frequency response or a transient."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..netlist.expression import PROBED
from ..netlist.names import node_name
from ..netlist.numbers import read_number

MAX_POINTS = 100_000
"""The most points in one analysis, over all its temperatures."""

_FORMS = {
    "op": "op",
    "dc": "dc SOURCE|temp START STOP STEP",
    "ac": "ac dec|oct|lin POINTS START STOP",
    "tran": "tran STEP STOP [START [MAX_STEP]] [uic]",
    "noise": "noise v(NODE[,NODE]) SOURCE dec|oct|lin POINTS START STOP",
}


def checked_points(values: ArrayLike, what: str) -> NDArray[np.float64]:
    """A flat array of finite numbers, within the limit."""
    try:
        points = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.ndim != 1 or not points.size or not math.isfinite(np.add.reduce(points)):
        raise ValueError(f"{what} must be a flat sequence of one or more finite numbers")
    _check_count(points.size)
    return points


def checked_temps(temps: ArrayLike, points: int = 1) -> NDArray[np.float64]:
    degrees = checked_points(temps, "temperatures")
    if min(degrees.tolist()) <= -273.15:
        raise ValueError("temperatures are in °C, and must lie above −273.15")
    _check_count(degrees.size * points)
    return degrees


def _check_count(count: float) -> None:
    if count > MAX_POINTS:
        raise ValueError(f"the analysis has {count:,.0f} points; the limit is {MAX_POINTS:,}")


def _steps(span: float, step: float) -> NDArray[np.float64]:
    """0, 1, 2 … for as many steps as fit in the span."""
    if step == 0 or span / step < 0:
        raise ValueError("the step must lead from the start to the stop")
    _check_count(span / step + 1 - 1e-6)
    return np.arange(math.floor(span / step + 1e-6) + 1, dtype=np.float64)


def even_step(values: NDArray[np.float64]) -> float | None:
    """The step of two or more evenly spaced values, or None."""
    if len(values) < 2:
        return None
    step = float(values[-1] - values[0]) / (len(values) - 1)
    return step if step and np.abs(np.diff(values) - step).max() <= 1e-9 * abs(step) else None


@dataclass(frozen=True, eq=False)
class Analysis:
    """`values` are those of the swept `source` (or `"temp"`), frequencies in Hz, or times in seconds."""

    kind: str
    values: NDArray[np.float64]
    source: str | None = None
    uic: bool = False
    """Whether a transient starts from the initial conditions, and not from the operating point."""
    max_step: float | None = None
    output: tuple[str, ...] = ()
    """The node, or two, whose noise is wanted. It is referred to the input `source`."""

    @classmethod
    def op(cls) -> Self:
        return cls("op", np.zeros(1))

    @classmethod
    def dc(cls, source: str, values: ArrayLike) -> Self:
        if source.lower() == "temp":
            return cls("dc", checked_temps(values), "temp")
        return cls("dc", checked_points(values, "the swept values"), source)

    @classmethod
    def ac(cls, frequencies: ArrayLike) -> Self:
        values = checked_points(frequencies, "frequencies")
        if values.min() <= 0:
            raise ValueError("frequencies must be above 0")
        return cls("ac", values)

    @classmethod
    def noise(cls, output: str | tuple[str, ...], source: str, frequencies: ArrayLike) -> Self:
        nodes = (output,) if isinstance(output, str) else output
        return cls("noise", cls.ac(frequencies).values, source, output=tuple(map(node_name, nodes)))

    @classmethod
    def tran(cls, times: ArrayLike, uic: bool = False, max_step: float | None = None) -> Self:
        values = checked_points(times, "times")
        if values[0] < 0 or values[-1] <= 0 or (np.diff(values) <= 0).any():
            raise ValueError("times must rise, from 0 or later, to above 0")
        if max_step is not None:
            if not max_step > 0:
                raise ValueError("the largest step must be above 0")
            _check_count(values[-1] / max_step / 100)
        return cls("tran", values, None, uic, max_step)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read an analysis as SPICE writes it, such as `dc Vc 4 6 0.1`."""
        kind, *words = text.strip().removeprefix(".").split() or [""]
        kind = kind.lower()
        if kind not in _FORMS:
            raise ValueError(f"unknown analysis {text!r}; choose from op, dc, ac, tran and noise")
        if kind == "noise" and (match := re.fullmatch(rf"(?i)v{PROBED.pattern} (\S+) (.+)", " ".join(words))):
            return cls.noise(
                tuple(filter(None, match.group(1, 2))), match[3], cls.parse(f"ac {match[4]}").values
            )
        name = words.pop(0) if words and kind in ("dc", "ac") else ""
        uic = kind == "tran" and bool(words) and words[-1].lower() == "uic"
        match kind, [read_number(word) for word in words[: len(words) - uic]]:
            case "op", []:
                return cls.op()
            case "dc", [float(start), float(stop), float(step)]:
                return cls.dc(name, start + step * _steps(stop - start, step))
            case "ac", [float(count), float(start), float(stop)] if name.lower() in ("dec", "oct", "lin"):
                if not (0 < start <= stop and count >= 1 and count.is_integer()):
                    raise ValueError("ac needs a whole number of points, and 0 < START <= STOP")
                if name.lower() == "lin":
                    _check_count(count)
                    return cls.ac(np.linspace(start, stop, int(count)))
                base = 10.0 if name.lower() == "dec" else 2.0
                return cls.ac(start * base ** (_steps(math.log(stop / start, base), 1 / count) / count))
            case "tran", [float(step), float(stop), *rest] if len(rest) <= 2 and None not in rest:
                first, longest = [*rest, None, None][:2]
                first = first or 0.0
                return cls.tran(first + step * _steps(stop - first, step), uic, longest or None)
        raise ValueError(f"cannot read the analysis {text!r}; write {_FORMS[kind]}")

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for analyses that give the same result."""
        return (
            self.kind,
            (self.source or "").lower(),
            self.values.tobytes(),
            self.uic,
            self.max_step,
            self.output,
        )

    @cached_property
    def levels(self) -> tuple[float, ...]:
        """The ends of a sweep of a voltage source, which the tables of MOSFETs must cover."""
        swept = self.kind == "dc" and str(self.source)[0] in "vV"
        return (float(self.values.min()), float(self.values.max())) if swept else ()

    @cached_property
    def step(self) -> float:
        """A transient's step as SPICE has it, which stands in for a rise time that is left out."""
        return even_step(self.values) or float(self.values[-1]) / max(len(self.values), 50)

    @cached_property
    def command(self) -> str | None:
        """The analysis in SPICE's words, or None if its points are too uneven for one command."""
        first, last, step = self.values[0], self.values[-1], even_step(self.values)
        if self.kind == "op":
            return "op"
        if self.kind == "noise":
            sweep = Analysis("ac", self.values).command
            return sweep and f"noise v({','.join(self.output)}) {self.source}{sweep[2:]}"
        if self.kind == "tran":
            longest = self.max_step or min(max(self.step, last / MAX_POINTS), last / 50)
            return f"tran {self.step:.12g} {last:.12g} 0 {longest:.12g}" + " uic" * self.uic
        if self.kind == "dc":
            # The margin keeps rounding from costing the last point.
            return f"dc {self.source} {first:.12g} {last + step / 1e3:.12g} {step:.12g}" if step else None
        if step and step > 0 and len(self.values) > 2:
            return f"ac lin {len(self.values)} {first:.12g} {last:.12g}"
        for name, base in (("dec", 10), ("oct", 2)):
            count = 1 / (even_step(np.log(self.values) / math.log(base)) or math.inf)
            if count > 0.5 and abs(count - round(count)) < 1e-6 and last >= 10 * first:
                return f"ac {name} {round(count)} {first:.12g} {last * (1 + 1e-10):.12g}"
        return None
