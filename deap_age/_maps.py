"""The maps from alignment scores to link strengths and to parameter values (section II-D)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._alignment import SATURATED


@dataclass(frozen=True)
class LogMap:
    """A network-specific interaction map: the paper's logarithmic quantisation.

    Scores from `min_score` to `max_score` give `low` to `high` in equal ratios. Lower scores give 0
    (no link), and higher ones `above`, which is `high` unless stated.
    """

    min_score: int
    max_score: int
    low: float
    high: float
    above: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.min_score < self.max_score < SATURATED:
            raise ValueError(f"a map needs 0 < min_score < max_score < {SATURATED}")
        if not 0 < self.low < self.high < math.inf:
            raise ValueError(f"a map needs 0 < low < high, not {self.low} and {self.high}")

    @cached_property
    def table(self) -> NDArray[np.float64]:
        """The value of each score from 0 to `max_score + 1`."""
        steps = np.geomspace(self.low, self.high, self.max_score - self.min_score + 1)
        return np.concatenate(
            [np.zeros(self.min_score), steps, [self.high if self.above is None else self.above]]
        )

    @property
    def step(self) -> float:
        """The natural logarithm of the ratio between neighbouring values."""
        return math.log(self.high / self.low) / (self.max_score - self.min_score)

    def __call__(self, scores: ArrayLike) -> Any:
        return self.table.take(np.asarray(scores), mode="clip")

    def scores(self, values: ArrayLike) -> Any:
        """The score that gives the nearest value. It is 0 for a value over half a step below `low`."""
        with np.errstate(divide="ignore"):
            exact = np.rint(self.min_score + np.log(np.abs(values) / self.low) / self.step)
        top = self.max_score + (self.above is not None)
        return np.where(exact < self.min_score, 0, np.minimum(exact, top)).astype(np.int32)


@dataclass(frozen=True)
class Parameter:
    """An evolvable parameter of a device, from `low` to `high`.

    With `reading="alignment"`, the sequence is aligned with the device set's fixed sequence, and
    `scores` are the two that give `low` and `high`. With `reading="digits"`, it is a fraction written in
    the alphabet's base, most significant letter first. The scale is logarithmic unless `log` is false.
    """

    name: str
    low: float
    high: float
    reading: Literal["alignment", "digits"] = "alignment"
    scores: tuple[int, int] = (5, 69)
    log: bool = True

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError(f"parameter {self.name}: low ({self.low}) must be below high ({self.high})")
        if self.log and self.low <= 0:
            raise ValueError(f"parameter {self.name}: a logarithmic range must lie above 0")
        if self.reading not in ("alignment", "digits"):
            raise ValueError(
                f"parameter {self.name}: reading is 'alignment' or 'digits', not {self.reading!r}"
            )
        if not 0 <= self.scores[0] < self.scores[1] < SATURATED:
            raise ValueError(f"parameter {self.name}: scores must rise, from 0 up to {SATURATED - 1}")

    def fraction(self, value: float) -> float:
        """Where a value lies on the scale: 0 at `low` and below, 1 at `high` and above."""
        value = min(max(value, self.low), self.high)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def nearest(self, value: float) -> float:
        """The nearest value that a sequence can give. Digits are taken to give any."""
        fraction, steps = self.fraction(value), self.scores[1] - self.scores[0]
        if self.reading == "alignment":
            fraction = round(fraction * steps) / steps
        return (
            self.low * (self.high / self.low) ** fraction
            if self.log
            else self.low + (self.high - self.low) * fraction
        )
