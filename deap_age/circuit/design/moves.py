"""The structural moves. To add one, write it under `@move` in `stages`, `networks` or `edits`."""

from collections.abc import Mapping

from . import edits, networks, stages
from .move import TRAITS, Move

__all__ = ["MOVES", "RESIZING", "SHRINKING", "Move"]

_ALL = [each for home in (stages, networks, edits) for each in TRAITS if each.__module__ == home.__name__]
"""In an order that does not depend on that of the imports, since a seed fixes a run."""

MOVES: Mapping[Move, float] = {each: TRAITS[each].weight for each in _ALL}
"""Each move's weight. One that has no device to work with is drawn again."""

RESIZING: Mapping[Move, float] = {each: TRAITS[each].resizing for each in _ALL if TRAITS[each].resizing}
"""The moves that keep a topology."""

SHRINKING = tuple(each for each in _ALL if TRAITS[each].shrinks)
