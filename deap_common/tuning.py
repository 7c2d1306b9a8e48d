"""Two tuners of a vector of weights. Both maximise, and can pause, travel and be stored."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_LEARNING_RATE = 2.0
"""On DEAP's rates for the covariance. Runs here are short, so quick learning beats steady learning."""

_STRIDE, _NOISY_STRIDE = 2.0, 0.35
"""How far `GradientTuner` moves, in lengths of a sample. Short moves average noise away."""
_WIDEST = 4.0
"""Its largest step size, in first steps."""


class _Sample(list[float]):
    __slots__ = ("fitness",)
    fitness: Any


class Tuner:
    """What both tuners share: they start at `centre`, with a first step size for each weight."""

    size: int
    """Samples in a generation."""
    average: Floats
    """Where it has lately centred: the answer under noise, where the best sample is only the luckiest."""

    def __init__(self, centre: ArrayLike, steps: ArrayLike) -> None:
        self.centre = np.array(centre, float)
        if self.centre.ndim != 1 or not self.centre.size:
            raise ValueError("a tuner needs a vector of at least one weight")
        self.steps, self.average = np.full_like(self.centre, steps), self.centre

    def ask(self, generator: np.random.Generator) -> Floats:
        """A generation's weight vectors, one to a row."""
        raise NotImplementedError

    def tell(self, scores: Floats) -> None:
        """Learn from the scores of the rows last asked for. A failed one has −inf."""
        raise NotImplementedError

    @property
    def degenerate(self) -> bool:
        """Whether its distribution has collapsed or exploded, so that it must stop."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Plain data that `json` can write, valid between a `tell` and the next `ask`."""
        raise NotImplementedError


def paired_size(weights: int, size: int | None) -> int:
    """A generation's samples, where each must have its mirror image."""
    return 2 * math.ceil((size or max(16, 4 + 3 * math.log(weights))) / 2)


def _directions(generator: np.random.Generator, count: int, weights: int) -> Floats:
    """Standard normal rows, at right angles to each other if there is room."""
    normal = generator.standard_normal((count, weights))
    if count > weights or weights > 20 * count:  # In many dimensions they nearly are, by themselves.
        return normal
    axes, triangle = np.linalg.qr(normal.T)
    return (axes * np.copysign(np.sqrt((normal * normal).sum(axis=1)), triangle.diagonal())).T


class CovarianceTuner(Tuner):
    """DEAP's CMA-ES, with two standard additions that save about a third of the evaluations.

    Samples come in mirrored, orthogonal pairs (Wang, Emmerich and Bäck, 2014), and the worst ones shrink the
    covariance in their directions (Jastrebski and Arnold, 2006).
    """

    _ARRAYS = ("centroid", "pc", "ps")

    def __init__(
        self,
        centre: ArrayLike,
        steps: ArrayLike,
        size: int | None = None,
        covariance: ArrayLike | None = None,
    ) -> None:
        from deap import cma

        super().__init__(centre, steps)
        self.size = size or int(4 + 3 * math.log(len(self.centre)))
        matrix = np.eye(len(self.centre)) if covariance is None else np.array(covariance)
        strategy = cma.Strategy(np.zeros_like(self.centre), 1.0, cmatrix=matrix, lambda_=self.size)
        strategy.params = {}
        strategy.ccov1 *= _LEARNING_RATE
        strategy.ccovmu = min(strategy.ccovmu * _LEARNING_RATE, 0.9 - strategy.ccov1)
        self._strategy = strategy

    def ask(self, generator: np.random.Generator) -> Floats:
        strategy = self._strategy
        normal = _directions(generator, (self.size + 1) // 2, strategy.dim)
        self._normal = np.concatenate([normal, -normal])[: self.size]
        self._moves = self._normal @ strategy.BD.T
        return self.centre + self.steps * (strategy.centroid + strategy.sigma * self._moves)

    def tell(self, scores: Floats) -> None:
        strategy = self._strategy
        worst = np.argsort(-scores, kind="stable")[: -strategy.mu - 1 : -1]
        # At this length and rate the covariance stays positive definite.
        moves = self._moves[worst] * np.sqrt(strategy.dim / (self._normal[worst] ** 2).sum(axis=1))[:, None]
        rate = min(strategy.ccov1 + strategy.ccovmu, 0.5 / strategy.dim)
        strategy.C = (1 + rate) * strategy.C - rate * (strategy.weights * moves.T) @ moves

        samples = list(map(_Sample, (strategy.centroid + strategy.sigma * self._moves).tolist()))
        for sample, score in zip(samples, scores.tolist(), strict=True):
            sample.fitness = score
        with np.errstate(all="ignore"):  # `degenerate` notices.
            strategy.update(samples)
        self.average = (self.average + self.centre + self.steps * strategy.centroid) / 2

    @property
    def degenerate(self) -> bool:
        strategy = self._strategy
        return not (strategy.cond < 1e7 and 1e-14 < strategy.sigma * strategy.diagD[-1] < 1e12)

    def state(self) -> dict[str, Any]:
        strategy = self._strategy
        return {
            "covariance": strategy.C.tolist(),
            "start": [self.centre.tolist(), self.steps.tolist(), self.size],
            "sigma": float(strategy.sigma),
            "average": self.average.tolist(),
            "updates": strategy.update_count,
            **{name: getattr(strategy, name).tolist() for name in self._ARRAYS},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        centre, steps, size = state["start"]
        tuner = cls(centre, steps, size, state["covariance"])
        tuner._strategy.sigma, tuner._strategy.update_count = state["sigma"], state["updates"]
        tuner.average = np.array(state["average"])
        for name in cls._ARRAYS:
            setattr(tuner._strategy, name, np.array(state[name]))
        return tuner


class GradientTuner(Tuner):
    """Follows the slope between mirrored samples (Salimans and others, 2017), in linear time and memory.

    It serves where CMA-ES does not: with thousands of weights, and with a `noisy` score. Under noise the
    step size stays fixed, since adapting it would shrink it to nothing, and the scores' sizes count, since
    ranks overlook a rare disaster. Without noise it adapts as that of CMA-ES does.
    """

    _ARRAYS = ("centre", "steps", "average", "_path")

    def __init__(
        self, centre: ArrayLike, steps: ArrayLike, size: int | None, noisy: bool, bound: ArrayLike
    ) -> None:
        super().__init__(centre, steps)
        self.size = paired_size(len(self.centre), size)
        self.noisy, self.bound, self.sigma = noisy, np.asarray(bound, float), 1.0
        self._path = np.zeros_like(self.centre)

    def ask(self, generator: np.random.Generator) -> Floats:
        self._normal = _directions(generator, self.size // 2, len(self.centre))
        moves = self.sigma * self.steps * self._normal
        return self.centre + np.concatenate([moves, -moves])

    def tell(self, scores: Floats) -> None:
        slopes = differences(scores)
        if not slopes.any():
            self.sigma = min(1.2 * self.sigma, _WIDEST)  # On a plateau, look further.
            return
        direction = slopes / np.linalg.norm(slopes) @ self._normal  # Standard normal, if scores are random.
        move = (_NOISY_STRIDE if self.noisy else _STRIDE) * self.sigma * self.steps * direction
        self.centre = (self.centre + move).clip(-self.bound, self.bound)
        self.average = self.average + 0.2 * (self.centre - self.average)
        if not self.noisy:  # Moves that agree mean that the step is too short.
            self._path = 0.9 * self._path + math.sqrt(1 - 0.9**2) * direction
            excess = float(self._path @ self._path) / len(direction) - 1
            self.sigma = min(self.sigma * math.exp(0.3 * excess), _WIDEST)

    @property
    def degenerate(self) -> bool:
        return self.sigma < 1e-14

    def state(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in (*self._ARRAYS, "bound")}
        return {"size": self.size, "noisy": self.noisy, "sigma": self.sigma, **arrays}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        tuner = cls(state["centre"], state["steps"], state["size"], state["noisy"], state["bound"])
        tuner.sigma = state["sigma"]
        for name in cls._ARRAYS:
            setattr(tuner, name, np.array(state[name]))
        return tuner


def differences(scores: Floats) -> Floats:
    """Between the mirrored halves of a generation. A failed sample counts as somewhat below the worst."""
    real = scores[np.isfinite(scores)]
    if len(real) < len(scores):
        scores = np.maximum(scores, real.min() - (np.ptp(real) or 1.0) if len(real) else 0.0)
    return scores[: len(scores) // 2] - scores[len(scores) // 2 :]


def restored(state: dict[str, Any]) -> Tuner:
    """Reverse a tuner's `state`."""
    return (CovarianceTuner if "covariance" in state else GradientTuner).from_state(state)
