"""The paper's binary images: a cursor moves one pixel, wrapping at the borders, and paints it."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deap_cge.embryogeny._genome import Gene, develop
from deap_cge.embryogeny._instructions import Choice, Instruction, InstructionSet
from deap_cge.embryogeny._operators import Individual, mutGrow, mutParameter
from deap_common.kernels import kernel

SIDE = 128
Image = NDArray[np.uint8]
_CELLS = SIDE * SIDE


class _Move:
    """One direction. A cursor is a cell's number, and the phenotype is the list of strokes so far."""

    def __init__(self, dx: int, dy: int) -> None:
        self.dx, self.dy = dx, dy

    def paint(self, strokes: list[int], cell: int, colour: int) -> int:
        cell = (cell - cell % SIDE + self.dy * SIDE) % _CELLS + (cell + self.dx) % SIDE
        strokes.append(2 * cell + colour)
        return cell


def _blank() -> tuple[list[int], list[int]]:
    return [], [0]


@kernel
def _render(strokes: NDArray[np.int64], image: Image, painters: NDArray[np.int32]) -> None:
    """Fill in each cell's last colour, and the position of the gene that gave it."""
    for index in range(len(strokes)):
        image[strokes[index] // 2] = strokes[index] % 2
        painters[strokes[index] // 2] = index


def _canvas(strokes: list[int]) -> tuple[Image, NDArray[np.int32]]:
    image, painters = np.zeros(_CELLS, np.uint8), np.full(_CELLS, -1, np.int32)
    _render(np.array(strokes, np.int64) % (2 * _CELLS), image, painters)
    return image, painters


def _image(strokes: list[int]) -> Image:
    return _canvas(strokes)[0].reshape(SIDE, SIDE)


_MOVES = [
    Instruction(name, _Move(dx, dy).paint, [Choice((0, 1))])
    for name, dx, dy in (("LEFT", -1, 0), ("RIGHT", 1, 0), ("UP", 0, -1), ("DOWN", 0, 1))
]
_STROKES = InstructionSet(_MOVES, _blank)

IMAGES = InstructionSet(_MOVES, _blank, _image)
"""LEFT, RIGHT, UP and DOWN, each with a colour. `develop` returns 128×128 pixels [y, x], 1 for black."""


@kernel
def _nearest_faults(wrong: NDArray[np.bool_], painters: NDArray[np.int32]) -> tuple[int, NDArray[np.int32]]:
    """The least number of moves from a painted cell to a wrong one, and for each such cell the gene there.

    It is a breadth-first search, which spreads `painters` over the unpainted cells.
    """
    queue, genes = np.empty(_CELLS, np.int32), np.empty(_CELLS, np.int32)
    start = end = found = moves = 0
    for cell in range(_CELLS):
        if painters[cell] >= 0:
            queue[end] = cell
            end += 1
    while start < end:
        for index in range(start, end):
            if wrong[queue[index]]:
                genes[found] = painters[queue[index]]
                found += 1
        if found:
            return moves, genes[:found]
        level, start = start, end
        for index in range(level, start):
            cell = queue[index]
            row = cell - cell % SIDE
            for near in (
                row + (cell + 1) % SIDE,
                row + (cell - 1) % SIDE,
                (cell + SIDE) % _CELLS,
                (cell - SIDE) % _CELLS,
            ):
                if painters[near] < 0:
                    painters[near] = painters[cell]
                    queue[end] = near
                    end += 1
        moves += 1
    return 0, genes[:0]


class Picture:
    """A wanted image: rows of 0 and 1, placed at the top left of the white canvas.

    `evaluate` and `mutate` go in a toolbox, with fitness weights (−1, −1, −1).
    """

    def __init__(self, pixels: ArrayLike) -> None:
        given = np.asarray(pixels)
        if given.ndim != 2 or max(given.shape) > SIDE:
            raise ValueError(
                f"a picture has rows and columns, at most {SIDE} of each, not the shape {given.shape}"
            )
        if not np.isin(given, (0, 1)).all():
            raise ValueError("a picture's pixels must be 0 (white) or 1 (black)")
        self.pixels: Image = np.zeros((SIDE, SIDE), np.uint8)
        self.pixels[: given.shape[0], : given.shape[1]] = given
        self._latest: tuple[list[Gene], Any] | None = None

    def _faults(self, genome: Sequence[Gene]) -> tuple[int, int, NDArray[np.int32]]:
        image, painters = _canvas(develop(genome, _STROKES))
        wrong = image != self.pixels.ravel()
        return int(np.count_nonzero(wrong)), *_nearest_faults(wrong, painters)

    def wrong_pixels(self, genome: Sequence[Gene]) -> tuple[int]:
        """The paper's fitness, to minimise."""
        return (int(np.count_nonzero(develop(genome, IMAGES) != self.pixels)),)

    def evaluate(self, genome: Sequence[Gene]) -> tuple[int, int, int]:
        """(wrong pixels, moves to the nearest one, genes). The second leads the tree across white gaps."""
        wrong, moves, _ = self._faults(genome)
        return wrong, moves, len(genome)

    def mutate(self, individual: Individual) -> tuple[Individual]:
        """Mutate a gene nearest to a wrong pixel: its colour if it paints one, otherwise by random growth."""
        if self._latest is None or self._latest[0] != individual:  # A parent has many children in a row.
            self._latest = list(individual), self._faults(individual)
        wrong, moves, genes = self._latest[1]
        at = int(random.choice(genes)) if wrong else None
        return mutGrow(individual, IMAGES, 0.7, at) if moves else mutParameter(individual, IMAGES, at)
