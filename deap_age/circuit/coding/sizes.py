"""From the sizes that a gene spells to the nearest that its part can have."""

import math

from ..devices.components import Component, Size
from ..simulation.system import Floats

_DIGITS = 1e-4
"""The share by which a gene's digits may miss the size that was written."""
_ALIGNMENT = 0.51 / 64
"""Likewise for a size that is read by alignment, as a share of its range."""


def make_legal(component: Component, values: Floats) -> None:
    """Round a part's sizes, in place."""
    for at, size in enumerate(component.sizes):
        if size.whole and not size.choices:
            values[at] = _count(component, size, values[at], values)
    for at, size in enumerate(component.sizes):
        if size.listed:
            values[at] = size.nearest(values[at])
        elif tabulated := size.choices or size.steps:
            values[at] = next((x for x in tabulated if abs(x / values[at] - 1) <= _DIGITS), values[at])


def _count(component: Component, size: Size, spelt: float, values: Floats) -> float:
    """A whole number of devices. Their width or area makes up for the fraction, as far as it can."""
    count = size.nearest(spelt)
    if component.letter == "X" or abs(math.log(count / spelt)) <= _ALIGNMENT * math.log(size.high / size.low):
        return count
    for at, width in enumerate(component.sizes):
        if width.name in ("w", "area") and not width.choices:
            total = values[at] * spelt
            counts = count, size.nearest(math.floor(spelt)), size.nearest(math.ceil(spelt))
            count = min(counts, key=lambda n: abs(math.log(width.nearest(total / n) / (total / n))))
            values[at] = width.nearest(total / count)
    return count
