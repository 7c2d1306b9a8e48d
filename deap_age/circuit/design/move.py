"""What makes a function a structural move."""

from collections.abc import Callable
from typing import NamedTuple

from .draft import Draft

Move = Callable[[Draft], bool]
"""It edits a draft, and returns whether it could."""


class Traits(NamedTuple):
    weight: float
    resizing: float
    shrinks: bool


TRAITS: dict[Move, Traits] = {}


def move(weight: float, resizing: float = 0.0, shrinks: bool = False) -> Callable[[Move], Move]:
    """Have the search draw a move by this weight; under a fixed topology, by the weight `resizing`."""

    def enter(edit: Move) -> Move:
        TRAITS[edit] = Traits(weight, resizing, shrinks)
        return edit

    return enter
