"""How a circuit fares when its parts are off their values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..problem.specification import Score, Specification
from ..simulation.circuit import Circuit, Simulator
from .reduction import is_passive

PART_TOLERANCES = {"R": 0.01, "C": 0.05, "L": 0.05}


@dataclass(frozen=True)
class Spread:
    """The figures of many builds of one circuit."""

    tolerances: Mapping[str, float]
    scores: list[Score]
    values: NDArray[np.float64]
    """What the goals measure, [build, point], in the builds that converged."""
    solved: float
    """The share of builds that hit every point."""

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
    parts = spec.parts(circuit)
    shares = np.array([tolerances.get(part.kind, 0) if is_passive(part) else 0 for part in parts])
    observed = []
    for factors in 1 + shares * np.random.default_rng(seed).uniform(-1, 1, (builds, len(parts))):
        built = [
            replace(part, value=part.value and part.value * factor)
            for part, factor in zip(parts, factors.tolist(), strict=True)
        ]
        observed.append(spec.observe(spec.with_parts(circuit, built), simulator))
    scores = [spec.score(values) for values in observed]
    values = np.reshape([values for values in observed if values is not None], (-1, len(spec.lower)))
    return Spread(tolerances, scores, values, sum(score.hits == spec.points for score in scores) / builds)
