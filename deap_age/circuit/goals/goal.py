"""What a circuit should do in one analysis."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deap_common.mistakes import setting, unknown

from ..netlist.bench import Testbench
from ..netlist.expression import Call, Probe, parse_expression, walk
from ..netlist.netlist import ROOM_TEMPERATURE
from ..simulation.analysis import MAX_POINTS, Analysis, checked_temps, even_step
from ..simulation.choice import Simulator
from ..simulation.circuit import Circuit
from ..simulation.result import Result
from ..simulation.system import Floats
from .curves import Curve, Sweep, describe, judged, quantity, sample
from .measure_functions import FUNCTIONS
from .measures import Measure

Corners = Mapping[str, float | str | Sequence[float | str]]
FINER = 4
"""The `between-points` check divides each step of a sweep into so many."""

_PLAIN = re.compile(r"(v|vdb|vp|i)\s*\([^()]*\)", re.IGNORECASE)


class Goal:
    """A measure that should meet a `target`, or stay between `lower` and `upper`, or an `aim` to improve.

    Each of the three limits is a number, a CSV file, pairs [sweep value, wanted value], or one value a point.
    `within` confines the goal to a stretch of the sweep. A point no further out than `tolerance` is a
    hit. `corners` replace the problem's, key by key, and `bench` its bench. Koza's measure weighs a hit's
    error by `weight`, and a miss's by ten times that. The squared error leaves out errors below `dead_band`,
    and is multiplied by `squared_scale` (by default `weight²`).
    """

    def __init__(
        self,
        analysis: str | Analysis,
        measure: str,
        target: Curve | None = None,
        *,
        lower: Curve | None = None,
        upper: Curve | None = None,
        tolerance: float | str | None = None,
        temps: ArrayLike | None = None,
        within: Sequence[float | str] | None = None,
        corners: Corners | None = None,
        bench: Testbench | None = None,
        aim: Literal["min", "max"] | None = None,
        weight: float | None = None,
        dead_band: float | str = 0.0,
        squared_scale: float | None = None,
        name: str | None = None,
    ) -> None:
        self.given: dict[str, Any] = {key: value for key, value in locals().items() if key != "self"}
        with setting("analysis"):
            self.analysis = Analysis.parse(analysis) if isinstance(analysis, str) else analysis
        self.sweep, points = Sweep(self.analysis.kind, self.analysis.source), self.analysis.values
        with setting("within"):
            window = points[judged(points, within)]
        with setting("measure"):
            ends = (float(window.min()), float(window.max())) if within is not None else None
            self.measure = Measure(measure.strip(), self.analysis.kind, points, ends, self.sweep.unit or "")
        self.columns = np.zeros(1, np.int64) if self.measure.points is None else self.measure.points
        """The judged ones among the columns of `lower` and `upper`."""
        with setting("corners"):
            self.corners, self.bench = listed(corners or {}), bench
        with setting("temps"):
            if temps is not None and self.analysis.source == "temp":
                raise ValueError("the analysis already sweeps the temperature")
            if temps is None and self.analysis.source != "temp":
                temps = self.corners.get("temp")
            self.temps = checked_temps(ROOM_TEMPERATURE if temps is None else temps, len(points))
        with setting("aim"):
            if aim not in (None, "min", "max"):
                raise ValueError(unknown("aim", str(aim), ["min", "max"]))
            self.aim = aim
        self.name = name or f"{self.analysis.kind} {self.measure}"
        self.lower, self.upper = self._bounds(target, lower, upper, window)
        """[temperature, point]; a measure that is one number has one point."""
        self.bound = np.isfinite(self.lower) | np.isfinite(self.upper)
        """Which points [temperature, point] the goal limits."""
        self.points = int(self.bound.sum())

        with setting("tolerance"):
            self.tolerance = 0.0 if tolerance is None else _not_negative(tolerance)
            self.resolution = self.tolerance or self._natural_resolution()
            """The size of an error that begins to matter."""
            if tolerance is None and target is not None:
                self.tolerance = self.resolution
        with setting("weight"):
            self.weight = (1e6 if self.measure.unit == "A" else 1.0) if weight is None else quantity(weight)
            if self.weight <= 0:
                raise ValueError("must be above 0")
        with setting("dead_band"):
            self.dead_band = _not_negative(dead_band)
        with setting("squared_scale"):
            self.squared_scale = self.weight**2 if squared_scale is None else _not_negative(squared_scale)
        plain = _PLAIN.fullmatch(self.measure.text)
        self._wraps = bool(plain and plain[1].lower() == "vp")

    def _bounds(self, target: Any, lower: Any, upper: Any, window: Floats) -> list[Floats]:
        curve, temps = self.measure.points is not None, self.temps.tolist()
        unit, wanted = self.measure.unit.replace("°", "degrees") or None, {}
        with setting("target"):
            bounded = lower is not None or upper is not None
            if (target is not None and bounded) or (target is None and not bounded and not self.aim):
                raise ValueError("give either a target, or one or both of lower and upper, or an aim")
        width = len(self.analysis.values) if curve else 1
        bounds = [np.full((len(temps), width), limit) for limit in (-np.inf, np.inf)]
        roles = ("target", target, (0, 1)), ("lower", lower, (0,)), ("upper", upper, (1,))
        for role, given, sides in roles:
            if given is not None:
                with setting(role):
                    if not curve and self.analysis.kind != "op":
                        given = quantity(given)
                    where = window if curve else window[:1]
                    wanted[role] = sample(given, role, self.sweep, where, temps, str(self.measure), unit)
                for side in sides:
                    bounds[side][:, self.columns] = wanted[role].values
        with setting("lower"):
            if (crossed := (bounds[0] > bounds[1]).any(axis=0)).any():
                place = f" at {self.analysis.values[crossed][0]:g}" if curve else ""
                raise ValueError(f"lies above upper{place}")
        aim = {"min": "as low as it can be", "max": "as high as it can be", None: ""}[self.aim]
        text = describe(self.sweep, window, temps, unit, wanted)
        self.summary = f"{self.name}: {aim}{' and ' * bool(aim and wanted)}{text}"
        """What was read: the judged range and the wanted values."""
        return bounds

    def _natural_resolution(self) -> float:
        if self.measure.unit in ("dB", "°"):
            return 0.5 if self.measure.unit == "dB" else 2.0
        limits = np.abs([self.lower, self.upper])
        largest = float(limits[np.isfinite(limits)].max(initial=0))
        return largest / 100 or (1e-6 if self.measure.unit == "A" else 0.01)

    @property
    def printed(self) -> str:
        """What ngspice's `.print` must be given for the measure, or for all that it reads."""
        if self.analysis.kind == "noise":
            return "inoise_spectrum onoise_spectrum"
        probes = [f"{probe.kind}({','.join(probe.names)})" for probe in self.measure.probes]
        if (plain := _PLAIN.fullmatch(self.measure.text)) and probes[0][0] == "v":
            function = plain[1].lower()
            return ("vm" if (function, self.analysis.kind) == ("v", "ac") else function) + probes[0][1:]
        return " ".join(probes)

    def replace(self, **changes: Any) -> "Goal":
        """A goal like this one, but for the given arguments."""
        return Goal(**self.given | changes)

    @cached_property
    def finer(self) -> "Goal | None":
        """The goal on a sweep with more points, up to its stated end, if it has any between its own."""
        analysis, old = self.analysis, self.analysis.values
        if analysis.kind not in ("dc", "ac") or not 1 < len(old) <= MAX_POINTS // FINER // len(self.temps):
            return None
        stated = self.given["analysis"]
        new = _finer_points(analysis, stated.lower().split() if isinstance(stated, str) else [])
        changes: dict[str, Any] = {"analysis": Analysis(analysis.kind, new, analysis.source)}
        changes |= {"tolerance": self.tolerance or None, "weight": self.weight}
        for role, side in (("target", self.lower), ("lower", self.lower), ("upper", self.upper)):
            if _one_value_a_point(self.given[role]):
                changes[role] = np.column_stack([old[self.columns], side[0, self.columns]]).tolist()
        try:
            return self.replace(**changes)
        except ValueError:  # Its curve ends at the last of its own points.
            return self.replace(**changes, within=old[self.columns[[0, -1]]].tolist())

    def judge(self, data: NDArray[Any], temps: NDArray[np.int64] | slice) -> tuple[Floats, Floats]:
        """As `Measure.read`, for cases at these ones of the goal's temperatures."""
        values, missing = self.measure.read(data)
        if self._wraps:
            # Of the angles that differ by whole turns, the one nearest to the wanted range.
            lower, upper = self.lower[temps][:, self.columns], self.upper[temps][:, self.columns]
            middle = np.add(lower, upper, out=np.zeros_like(lower), where=np.isfinite(upper - lower)) / 2
            values = middle + (values - middle + 180) % 360 - 180
        return values, missing

    @cached_property
    def calls(self) -> set[str]:
        """The functions that the measure uses."""
        return {each.function for each in walk(parse_expression(self.measure.text)) if isinstance(each, Call)}

    @cached_property
    def oscillates(self) -> bool:
        """Whether it measures an oscillator."""
        return any(FUNCTIONS[name].oscillation for name in self.calls)

    @cached_property
    def _whole(self) -> Measure | None:
        """The measure over the whole sweep, if it is a curve whose points do not depend on `within`."""
        calls = self.calls
        if len(self.columns) == self.lower.shape[1] or any(FUNCTIONS[name].points > 1 for name in calls):
            return None
        return Measure(self.measure.text, self.analysis.kind, self.analysis.values)

    def shown(self, data: NDArray[Any], temps: NDArray[np.int64] | slice) -> Floats:
        """The measure [case, point] for all columns of `lower`. It is NaN where it does not exist."""
        values, missing = self.judge(data, temps)
        if len(self.columns) < self.lower.shape[1]:
            whole = self._whole.read(data)[0] if self._whole else np.zeros((len(data), self.lower.shape[1]))
            whole[:, self.columns], values = values, whole
        if any(missing.tolist()):
            values[missing > 0] = np.nan
        return values

    def data(self, result: Result) -> NDArray[Any]:
        """What the measure reads of a result: [temperature, probe, point]."""
        rows = [probed(result, probe) for probe in self.measure.probes]
        return (rows[0] if len(rows) == 1 else np.stack(rows, axis=1)).reshape(len(rows[0]), len(rows), -1)

    def read(self, result: Result) -> Floats:
        """The measure [temperature, point] in a result of this goal's analysis."""
        return self.shown(self.data(result), slice(None))

    def observe(self, circuit: Circuit, simulator: Simulator = "auto") -> Floats | None:
        """The measure [temperature, point] of a circuit as it stands, or None if it does not converge."""
        result = circuit.run(self.analysis, self.temps, simulator)
        return self.read(result) if result.converged else None

    def __repr__(self) -> str:
        return f"<Goal {self.name}: {self.points} points>"


def probed(result: Result, probe: Probe) -> NDArray[Any]:
    """What a probe reads of a result. A noise probe, which has no names, reads a power density."""
    if not probe.names:
        return getattr(result.noise, probe.kind) ** 2
    return result.current(*probe.names) if probe.kind == "i" else result.voltage(*probe.names)


def listed(corners: Corners) -> dict[str, list[Any]]:
    """Corners by lower-case key, each with a list of numbers, or for `lib` of names."""
    found: dict[str, list[Any]] = {}
    for written, given in corners.items():
        key, values = written.lower(), given if _is_list(given) else [given]
        if not len(values) or key in found:
            raise ValueError(f"the corner {written!r} needs one list of one or more values")
        found[key] = [
            *dict.fromkeys(str(each).lower() if key == "lib" else quantity(each) for each in values)
        ]
    if "temp" in found:
        checked_temps(found["temp"])
    return found


def _is_list(given: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(given, Sequence | np.ndarray) and not isinstance(given, str)


def _one_value_a_point(curve: object) -> bool:
    return _is_list(curve) and np.ndim(curve[0]) == 0


def _finer_points(analysis: Analysis, words: list[str]) -> Floats:
    """A sweep's points with more between them, and on to the stop that its `words` name."""
    old = analysis.values
    even = analysis.kind == "dc" or ("lin" in words if words else len(old) > 2 and even_step(old))
    scale: Any
    back: Any
    scale, back = (np.array, np.array) if even else (np.log, np.exp)
    places = np.arange(FINER * (len(old) - 1) + 1) / FINER
    new = np.interp(places, np.arange(len(old)), scale(old))
    stop = quantity(words[-2 if analysis.kind == "dc" else -1]) if words else old[-1]
    steps_left = float((scale(stop) - new[-1]) / (new[1] - new[0])) if words else 0.0
    beyond = new[-1] + (new[1] - new[0]) * np.arange(1, steps_left - 1e-3)
    new = back(new)
    new[::FINER] = old
    return np.concatenate([new, back(beyond), [stop] if steps_left > 1e-3 else []])


def _not_negative(value: object) -> float:
    if (number := quantity(value)) < 0:
        raise ValueError("cannot be negative")
    return number
