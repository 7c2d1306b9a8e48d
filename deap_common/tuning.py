"""Tuning a vector of weights with DEAP's CMA-ES, in a form that can pause, travel and be stored."""

import math
import sys
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_ARRAYS = ("centroid", "pc", "ps")
_LEARNING_RATE = 2.0
"""On DEAP's rates for the covariance. Runs here are short, so quick learning beats steady learning."""


class _Sample(list[float]):
    __slots__ = ("fitness",)
    fitness: Any


class Tuner:
    """CMA-ES from `centre`, with a first step size for each weight (or one for all). It maximises.

    Two standard additions save about a third of the evaluations: samples come in mirrored, orthogonal
    pairs (Wang, Emmerich and Bäck, 2014), and the worst ones shrink the covariance in their directions
    (Jastrebski and Arnold, 2006). It draws from `numpy.random`.
    """

    def __init__(self, centre: ArrayLike, steps: ArrayLike, covariance: ArrayLike | None = None) -> None:
        from deap import cma

        self.centre = np.array(centre, float)
        if self.centre.ndim != 1 or not self.centre.size:
            raise ValueError("CMA-ES needs a vector of at least one weight")
        self.steps = np.full_like(self.centre, steps)
        matrix = np.eye(len(self.centre)) if covariance is None else np.array(covariance)
        self._strategy = strategy = cma.Strategy(np.zeros_like(self.centre), 1.0, cmatrix=matrix)
        strategy.params = {}
        strategy.ccov1 *= _LEARNING_RATE
        strategy.ccovmu *= _LEARNING_RATE
        self.size: int = strategy.lambda_
        """Samples in a generation."""
        self.history: list[float] = []
        """The best score so far, after each generation."""

    def ask(self) -> NDArray[np.float64]:
        """A generation's weight vectors, one to a row."""
        strategy = self._strategy
        normal = np.random.standard_normal(((self.size + 1) // 2, strategy.dim))
        if len(normal) <= strategy.dim:
            axes, triangle = np.linalg.qr(normal.T)
            normal = (axes * np.copysign(np.sqrt((normal * normal).sum(axis=1)), triangle.diagonal())).T
        self._normal = np.concatenate([normal, -normal])[: self.size]
        self._moves = self._normal @ strategy.BD.T
        return self.centre + self.steps * (strategy.centroid + strategy.sigma * self._moves)

    def tell(self, scores: list[float]) -> None:
        """Learn from the scores of the rows last asked for. One that is not finite ranks last."""
        strategy = self._strategy
        scores = [score if math.isfinite(score) else -math.inf for score in scores]
        worst = sorted(range(self.size), key=scores.__getitem__, reverse=True)[: -strategy.mu - 1 : -1]
        # At this length and rate the covariance stays positive definite.
        moves = self._moves[worst] * np.sqrt(strategy.dim / (self._normal[worst] ** 2).sum(axis=1))[:, None]
        rate = min(strategy.ccov1 + strategy.ccovmu, 0.5 / strategy.dim)
        strategy.C = (1 + rate) * strategy.C - rate * (strategy.weights * moves.T) @ moves

        samples = list(map(_Sample, (strategy.centroid + strategy.sigma * self._moves).tolist()))
        for sample, score in zip(samples, scores, strict=True):
            sample.fitness = score
        with np.errstate(all="ignore"):  # `stalled` notices a degenerate distribution.
            strategy.update(samples)
        self.history.append(max(*scores, *self.history[-1:], -sys.float_info.max))

    def stalled(self, patience: int, tolerance: float) -> bool:
        """Whether `patience` generations gained no more than `tolerance` of the score, or it degenerated.

        Ask after each `tell`, and stop once it is true.
        """
        strategy = self._strategy
        if not (strategy.cond < 1e7 and 1e-14 < strategy.sigma * strategy.diagD[-1] < 1e12):
            return True
        history = self.history
        return len(history) > patience and history[-1] - history[-1 - patience] <= tolerance * abs(
            history[-1]
        )

    def state(self) -> dict[str, Any]:
        """Plain data that `json` can write, valid between a `tell` and the next `ask`."""
        strategy = self._strategy
        return {
            "start": [self.centre.tolist(), self.steps.tolist(), strategy.C.tolist()],
            "sigma": float(strategy.sigma),
            "history": list(map(float, self.history)),
            **{name: getattr(strategy, name).tolist() for name in _ARRAYS},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Reverse `state`."""
        tuner = cls(*state["start"])
        tuner.history = list(state["history"])
        tuner._strategy.sigma, tuner._strategy.update_count = state["sigma"], len(tuner.history)
        for name in _ARRAYS:
            setattr(tuner._strategy, name, np.array(state[name]))
        return tuner
