"""How a circuit fares when its parts are off their values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_common.genome import PENALTY

from ..goals.datasheet import PART_TOLERANCES
from ..goals.schedule import everything
from ..goals.trial import Builds
from ..goals.variation import Variation
from ..problem.specification import Score, Specification
from ..simulation.choice import Simulator
from ..simulation.circuit import Circuit
from .builds import simulated, stated_curves
from .limits import Limits


@dataclass(frozen=True)
class Spread:
    """The figures of many builds of one circuit."""

    tolerances: Mapping[str, float]
    scores: list[Score]
    values: NDArray[np.float64]
    """What the goals measure, [build, point], in the builds that converged."""
    solved: float
    """The share of builds that hit every point."""

    @staticmethod
    def of(spec: Specification, tolerances: Mapping[str, float], values: NDArray[np.float64]) -> "Spread":
        """From what the goals measure [build, point], which is NaN where a build has no such measure."""
        scores = [spec.score(row) for row in values]
        solved = sum(score.hits == spec.points for score in scores) / len(scores)
        return Spread(tolerances, scores, values[[score.koza < PENALTY for score in scores]], solved)

    def summary(self) -> dict[str, Any]:
        """The figures as plain data."""
        koza, hits = [score.koza for score in self.scores], [score.hits for score in self.scores]
        return {
            "part_tolerance": dict(self.tolerances),
            "builds": len(self.scores),
            "not_converged": len(self.scores) - len(self.values),
            "solved_share": self.solved,
            "koza_median": float(np.median(koza)),
            "koza_95th_percentile": float(np.percentile(koza, 95, method="higher")),
            "koza_worst": max(koza),
            "hits_median": float(np.median(hits)),
            "hits_worst": min(hits),
        }


def spread(
    circuit: Circuit,
    spec: Specification,
    tolerance: float | Mapping[str, float] = PART_TOLERANCES,
    builds: int = 200,
    simulator: Simulator = "auto",
    seed: int = 0,
) -> Spread:
    """Simulate builds whose resistors, capacitors and inductors are each uniformly within `tolerance`.

    That is a fraction, or one for each of R, C and L. The bench and the semiconductors do not vary.
    """
    tolerances = tolerance if isinstance(tolerance, Mapping) else dict.fromkeys("RCL", tolerance)
    if builds < 1 or not all(0 <= share < 1 for share in tolerances.values()):
        raise ValueError("builds must be at least 1, and a tolerance a fraction from 0 to below 1")
    sheet, design, limits = spec.sheet, spec.design(circuit), Limits.of(spec.sheet)
    variation = Variation(sheet.kit, design, replace(spec.rules, part_tolerance=tolerances))
    passive = [bool(sheet.kit.components[design.kinds[each.parts[0]]].passive) for each in variation.sources]
    drawn = Builds(variation, variation.draw(design, builds, seed) * passive)
    with np.errstate(all="ignore"):
        batches = simulated(limits, everything(sheet), design, drawn, simulator)
        values = np.vstack([stated_curves(limits, trial, len(rows)) for rows, trial in batches])
    return Spread.of(spec, tolerances, values)
