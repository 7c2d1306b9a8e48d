"""What a circuit should do in one analysis."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deap_common.mistakes import setting

from ..goals.curves import Curve, Sweep, describe, judged, quantity, sample
from ..netlist.names import node_name
from ..netlist.netlist import ROOM_TEMPERATURE
from ..simulation.analysis import Analysis, checked_temps
from ..simulation.circuit import Circuit, Simulator
from ..simulation.result import Result

_MEASURE = re.compile(r"(v|vdb|vp|i)\s*\(\s*([^\s,]+?)\s*(?:,\s*([^\s,]+)\s*)?\)", re.IGNORECASE)
_UNITS = {"v": "V", "i": "A", "vdb": "dB", "vp": "°"}
_SILENCE = 1e-20
"""The least magnitude, so that a dead output has a finite level in dB."""


class Measure(NamedTuple):
    """`kind` is `v`, `i`, `vdb` or `vp`. `names` are one or two nodes, or a voltage source."""

    kind: str
    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _MEASURE.fullmatch(text.strip())
        if not match or (match[1].lower() == "i" and match[3]):
            raise ValueError(
                f"cannot read {text!r}; write v(node), v(node, node), i(source), vdb(…) or vp(…)"
            )
        kind, names = match[1].lower(), filter(None, match.groups()[1:])
        return cls(kind, tuple(names if kind == "i" else map(node_name, names)))

    @property
    def unit(self) -> str:
        return _UNITS[self.kind]

    def __str__(self) -> str:
        return f"{self.kind}({','.join(self.names)})"


class Goal:
    """A measure that should meet a `target`, or stay between `lower` and `upper`.

    Each of the three is a number, a CSV file, pairs [sweep value, wanted value], or one value a point.
    `within` confines the goal to a stretch of the sweep. A point no further out than `tolerance` is a
    hit. Koza's measure weighs a hit's error by `weight`, and a miss's by ten times that. The squared
    error leaves out errors below `dead_band`, and is multiplied by `squared_scale` (by default `weight²`).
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
        weight: float | None = None,
        dead_band: float | str = 0.0,
        squared_scale: float | None = None,
        name: str | None = None,
    ) -> None:
        self.given: dict[str, Any] = {key: value for key, value in locals().items() if key != "self"}
        with setting("analysis"):
            self.analysis = Analysis.parse(analysis) if isinstance(analysis, str) else analysis
        with setting("measure"):
            self.measure = Measure.parse(measure)
            if self.measure.kind in ("vdb", "vp") and self.analysis.kind != "ac":
                raise ValueError(f"{self.measure.kind}() needs an ac analysis")
        with setting("temps"):
            if temps is not None and self.analysis.source == "temp":
                raise ValueError("the analysis already sweeps the temperature")
            self.temps = checked_temps(
                ROOM_TEMPERATURE if temps is None else temps, len(self.analysis.values)
            )
        self.name = name or f"{self.analysis.kind} {self.measure}"
        self.lower, self.upper = self._bounds(target, lower, upper, within)
        self.bound = np.isfinite(self.lower) | np.isfinite(self.upper)
        """Which points [temperature, point] the goal says anything about."""
        self.points = int(self.bound.sum())

        with setting("tolerance"):
            self.tolerance = 0.0 if tolerance is None else _not_negative(tolerance)
            self.resolution = self.tolerance or self._natural_resolution()
            """The size of an error that begins to matter."""
            if tolerance is None and target is not None:
                self.tolerance = self.resolution
        with setting("weight"):
            self.weight = (1e6 if self.measure.kind == "i" else 1.0) if weight is None else quantity(weight)
            if self.weight <= 0:
                raise ValueError("must be above 0")
        with setting("dead_band"):
            self.dead_band = _not_negative(dead_band)
        with setting("squared_scale"):
            self.squared_scale = self.weight**2 if squared_scale is None else _not_negative(squared_scale)

    def _bounds(self, target: Any, lower: Any, upper: Any, within: Any) -> list[NDArray[np.float64]]:
        values = self.analysis.values
        sweep, temps = Sweep(self.analysis.kind, self.analysis.source), self.temps.tolist()
        unit, wanted = self.measure.unit.replace("°", "degrees"), {}
        with setting("within"):
            chosen = judged(values, within)
        with setting("target"):
            if (target is None) == (lower is None and upper is None):
                raise ValueError("give either a target, or one or both of lower and upper")
        bounds = [np.full((len(self.temps), len(values)), limit) for limit in (-np.inf, np.inf)]
        for role, curve, sides in (
            ("target", target, (0, 1)),
            ("lower", lower, (0,)),
            ("upper", upper, (1,)),
        ):
            if curve is not None:
                with setting(role):
                    wanted[role] = sample(curve, role, sweep, values[chosen], temps, str(self.measure), unit)
                for side in sides:
                    bounds[side][:, chosen] = wanted[role].values
        with setting("lower"):
            if (crossed := (bounds[0] > bounds[1]).any(axis=0)).any():
                raise ValueError(f"lies above upper at {values[crossed][0]:g}")
        self.summary = f"{self.name}: {describe(sweep, values[chosen], temps, unit, wanted)}"
        """What was read: the judged range and the wanted values."""
        return bounds

    def _natural_resolution(self) -> float:
        if self.measure.kind in ("vdb", "vp"):
            return 0.5 if self.measure.kind == "vdb" else 2.0
        limits = np.abs([self.lower, self.upper])
        largest = float(limits[np.isfinite(limits)].max())
        return largest / 100 or (1e-6 if self.measure.kind == "i" else 0.01)

    @property
    def printed(self) -> str:
        """The measure as ngspice's `.print` takes it."""
        kind, names = self.measure
        return f"vm({','.join(names)})" if (kind, self.analysis.kind) == ("v", "ac") else str(self.measure)

    def replace(self, **changes: Any) -> "Goal":
        """A goal like this one, but for the given arguments."""
        return Goal(**self.given | changes)

    def read(self, result: Result) -> NDArray[np.float64]:
        """The measure [temperature, point] in a result of this goal's analysis."""
        kind, names = self.measure
        values = result.current(names[0]) if kind == "i" else result.voltage(*names)
        if self.analysis.kind != "ac":
            return values.reshape(self.lower.shape)
        if kind == "vp":
            # Of the angles that differ by whole turns, the one nearest to the wanted range.
            closed = np.isfinite(self.lower) & np.isfinite(self.upper)
            middle = np.add(self.lower, self.upper, out=np.zeros_like(self.lower), where=closed) / 2
            return middle + (np.angle(values, deg=True) - middle + 180) % 360 - 180
        return 20 * np.log10(np.maximum(np.abs(values), _SILENCE)) if kind == "vdb" else np.abs(values)

    def observe(self, circuit: Circuit, simulator: Simulator = "auto") -> NDArray[np.float64] | None:
        """The measure [temperature, point] of a circuit, or None if it does not converge."""
        result = circuit.run(self.analysis, self.temps, simulator)
        return self.read(result) if result.converged else None

    def __repr__(self) -> str:
        return f"<Goal {self.name}: {self.points} points>"


def _not_negative(value: object) -> float:
    if (number := quantity(value)) < 0:
        raise ValueError("cannot be negative")
    return number
