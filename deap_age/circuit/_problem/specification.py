"""A design problem: a bench, the devices to build from, and goals."""

import copy
import functools
import math
import os
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.genome import PENALTY
from deap_common.kernels import kernel

from .._coding.decode import decode
from .._coding.parts import CircuitSet
from ..netlist.bench import Testbench
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.circuit import Circuit, Simulator
from ..simulation.ngspice.simulator import Ngspice
from .goal import Goal, setting
from .vetting import check_goal, check_simulates

MAX_PARTS = 10_000
_MEMO_SIZE = 1024
"""Circuits in each half of the memo. A repeat is nearly always of a recent circuit."""


class Score(NamedTuple):
    squared_error: float
    koza: float
    hits: int


FAILED = Score(PENALTY, PENALTY, 0)


@kernel
def _score(values: NDArray[np.float64], wants: NDArray[np.float64]) -> tuple[float, float, int]:
    squared, koza, hits = 0.0, 0.0, 0
    for point in range(len(values)):
        lower, upper, tolerance, weight, dead_band, scale = wants[point]
        if not math.isfinite(values[point]):
            return PENALTY, PENALTY, 0
        if lower == -math.inf and upper == math.inf:
            continue
        error = max(lower - values[point], values[point] - upper, 0.0)
        if error >= dead_band:
            squared += scale * error**2
        hits += error <= tolerance
        koza += weight * error * (1 if error <= tolerance else 10)
    return min(squared, PENALTY), min(koza, PENALTY), hits


class Specification:
    """Scores circuits against goals. `lower`, `upper`, `tolerance` and `weight` run over all their points.

    A goal that states no temperatures takes the bench's. One that states no weight, unless it is the
    first, gets that which makes it count as much as the first. The default search keeps to `max_parts`.
    """

    def __init__(
        self, bench: Testbench, dset: CircuitSet, goals: Iterable[Goal], max_parts: int = MAX_PARTS
    ) -> None:
        self.bench, self.dset, self.max_parts = bench, dset, max_parts
        self.goals: list[Goal] = []
        for number, goal in enumerate(goals):
            with setting("goal", number):
                check_goal(goal, bench.netlist)
                self.goals.append(self._completed(goal))
        if not self.goals:
            raise ValueError("a specification needs at least one goal")
        self._tabulate()

    def _tabulate(self) -> None:
        fields = "lower", "upper", "tolerance", "weight", "dead_band", "squared_scale", "resolution"
        columns = [
            np.concatenate(
                [np.broadcast_to(getattr(goal, name), goal.lower.shape).ravel() for goal in self.goals]
            )
            for name in fields
        ]
        self.lower, self.upper, self.tolerance, self.weight, _, _, self.resolution = columns
        self._wants = np.column_stack(columns[:6])
        self.points = sum(goal.points for goal in self.goals)
        """The number of hits that solves the problem."""
        ends = np.cumsum([goal.lower.size for goal in self.goals]).tolist()
        self.slices = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        """Where each goal's points lie among all."""
        runs = [(goal.analysis.key, goal.temps.tobytes()) for goal in self.goals]
        self._shares = [runs.index(run) for run in runs]
        self._fixed = {part.name.lower() for part in self.bench.netlist.elements}
        self._recent: dict[bytes, Score] = {}
        self._older: dict[bytes, Score] = {}
        self._pickled = b""

    def _completed(self, goal: Goal) -> Goal:
        changes: dict[str, Any] = {}
        temps = self.bench.netlist.temps
        if goal.given["temps"] is None and goal.analysis.source != "temp" and temps != tuple(goal.temps):
            goal = goal.replace(temps=temps)
        if goal.given["weight"] is None and self.goals:
            first = self.goals[0]
            changes["weight"] = (
                first.weight * first.resolution * first.points / (goal.resolution * goal.points)
            )
        return goal.replace(**changes) if changes else goal

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Specification":
        """Read and check a problem file."""
        from .file import ProblemFile

        return ProblemFile.load(path).spec

    def emphasised(self, factors: Sequence[float], max_parts: int) -> "Specification":
        """A copy with each goal's weight multiplied by a factor, and another limit on the parts."""
        twin = _revived(vars(self) | {"max_parts": max_parts, "goals": list(map(copy.copy, self.goals))})
        for goal, factor in zip(twin.goals, factors, strict=True):
            goal.weight *= factor
        twin._tabulate()
        return twin

    def check(self) -> None:
        """Raise ValueError if the bench cannot simulate, or a device cannot be read."""
        check_simulates(self.dset, self.goals)

    def observe(self, circuit: Circuit, simulator: Simulator = "auto") -> NDArray[np.float64] | None:
        """All goals' measures in one flat array, or None if an analysis does not converge."""
        results: list[Any] = []
        values = np.empty(len(self.lower))
        for goal, share, place in zip(self.goals, self._shares, self.slices, strict=True):
            result = (
                results[share] if share < len(results) else circuit.run(goal.analysis, goal.temps, simulator)
            )
            if not result.converged:
                return None
            results.append(result)
            values[place] = goal.read(result).ravel()
        return values

    def score(self, values: NDArray[np.float64] | None) -> Score:
        """The figures of what `observe` gave."""
        if values is None:
            return FAILED
        if values.shape != self.lower.shape:
            raise ValueError(f"expected {len(self.lower)} values in a flat array, not shape {values.shape}")
        return Score(*_score(values, self._wants))

    def goal_scores(self, values: NDArray[np.float64] | None) -> list[Score]:
        """The figures of each goal."""
        return [
            FAILED if values is None else Score(*_score(values[at], self._wants[at])) for at in self.slices
        ]

    def squared_error(self, values: NDArray[np.float64] | None) -> float:
        return self.score(values).squared_error

    def koza(self, values: NDArray[np.float64] | None) -> float:
        return self.score(values).koza

    def hits(self, values: NDArray[np.float64] | None) -> int:
        return self.score(values).hits

    def evaluate(self, genome: Sequence[str]) -> Score:
        """Decode, simulate and score a genome. A circuit that was scored lately is not simulated again."""
        circuit = decode(genome, self.dset)
        key = circuit.key
        score = self._recent.get(key)
        if score is None:
            score = self._older.get(key) or self.score(self.observe(circuit))
            if len(self._recent) >= _MEMO_SIZE:
                self._older, self._recent = self._recent, {}
            self._recent[key] = score
        return score

    def parts(self, circuit: Circuit) -> list[Element]:
        """The elements of a circuit that are not the bench's."""
        return [part for part in circuit.netlist.elements if part.name.lower() not in self._fixed]

    def with_parts(self, circuit: Circuit, parts: Iterable[Element]) -> Circuit:
        """A circuit like the given one, with other parts on the bench."""
        return Circuit(replace(circuit.netlist, elements=(*self.bench.netlist.elements, *parts)))

    def mount(self, design: Netlist) -> Circuit:
        """Put a known design on the bench. Its deck may repeat the bench's elements."""
        bench, parts = self.dset.netlist, []
        for part in design.elements:
            fixed = bench.element(part.name)
            if fixed is None:
                parts.append(part)
            elif set(fixed.nodes) != set(part.nodes) or (part.kind not in "VI" and part.value != fixed.value):
                raise ValueError(f"{part.origin}: the bench has another {part.name}; rename one")
        for model in design.models:
            if (own := bench.model(model.name)) and (own.kind, own.params) != (model.kind, model.params):
                raise ValueError(f"{model.origin}: the model {model.name} differs from the bench's; keep one")
        return Circuit(bench.extended(parts, design.models, design.subcircuits))

    def to_spice(self, circuit: Circuit) -> str:
        """A deck that runs the goals' analyses in ngspice as it stands, at the tolerances used here."""
        cards = [".save all"]
        for goal in self.goals:
            written = goal.given["analysis"]
            if command := written.strip().lstrip(".") if isinstance(written, str) else goal.analysis.command:
                cards += [f".{command}", f".print {goal.analysis.kind} {goal.printed}"]
        netlist = Ngspice().configured(circuit.netlist, [goal.analysis.kind for goal in self.goals])
        if len(temps := {float(temp) for goal in self.goals for temp in goal.temps}) == 1:
            netlist = replace(netlist, temps=tuple(temps))
        return netlist.to_spice(dict.fromkeys(cards))

    def __reduce__(self) -> tuple[Any, ...]:
        self._pickled = self._pickled or pickle.dumps(vars(self) | {"_recent": {}, "_older": {}})
        return _unpickled, (self._pickled,)


def _revived(attributes: dict[str, Any]) -> Specification:
    spec = Specification.__new__(Specification)
    vars(spec).update(attributes)
    return spec


@functools.lru_cache(maxsize=4)
def _unpickled(pickled: bytes) -> Specification:
    """A worker gets the specification with every task, and keeps one copy with a warm memo."""
    return _revived(pickle.loads(pickled) | {"_pickled": pickled})
