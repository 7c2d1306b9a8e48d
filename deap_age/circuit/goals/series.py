"""The values that can be bought (IEC 60063)."""

import functools
import math

import numpy as np

from ..simulation.system import Floats

_E24 = (10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30, 33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91)
SERIES = {f"E{24 // step}": tuple(10 * value for value in _E24[::step]) for step in (4, 2, 1)} | {
    f"E{count}": tuple(round(100 * 10 ** (step / count)) for step in range(count)) for count in (48, 96)
}
"""Each series' values from 100 to below 1000."""


@functools.lru_cache(maxsize=64)
def preferred(series: str, low: float, high: float) -> Floats:
    """A series' values within a range, rising; or the nearest one, if it has none there."""
    powers = range(math.floor(math.log10(low)) - 3, math.floor(math.log10(high)))
    values = np.array([float(f"{digits}e{power}") for power in powers for digits in SERIES[series]])
    inside = values[(values >= low * (1 - 1e-9)) & (values <= high * (1 + 1e-9))]
    return inside if len(inside) else values[[np.abs(np.log(values / low)).argmin()]]
