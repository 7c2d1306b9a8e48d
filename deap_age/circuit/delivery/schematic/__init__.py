"""A circuit's schematic: parts are placed by a draughtsman's conventions, wired on a grid, and drawn."""

from .drawing import draw_schematic
from .parts import Symbol, symbol_of

__all__ = ["Symbol", "draw_schematic", "symbol_of"]
