"""A table that has been read."""

import difflib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .cells import EITHER, NUMBER, NUMBERLIKE, WRITTEN, is_missing, plain


@dataclass(frozen=True)
class Table:
    """The data rows of a file. Cells become numbers on request, so other columns may hold any text."""

    path: Path
    names: tuple[str, ...] | None
    """The header, if there is one. A column without a name has ""."""
    units: tuple[str, ...]
    """Each column's cell in the row of units under the header, without brackets, or ""."""
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file, counted from 1."""
    breaks: list[int]
    """The rows that follow a blank line, the first row aside."""
    numeric: list[int]
    """The columns in which numbers outnumber words."""
    decimal: str | None
    """The decimal mark, or None where the file does not show it."""

    def find(self, *names: str) -> int | None:
        """The column with one of these names, whatever its case and ignoring a unit in brackets."""
        wanted = {name.casefold() for name in names}
        bare = [re.sub(r"\s*[(\[].*", "", name).casefold() for name in self.names or ()]
        return self.only([column for column, name in enumerate(bare) if name in wanted])

    def only(self, columns: list[int]) -> int | None:
        """The one column of these, or None. Two are a ValueError."""
        if len(columns) > 1:
            raise ValueError(
                f"{self.path}: {' and '.join(map(self.label, columns))} say the same thing; keep or name one"
            )
        return columns[0] if columns else None

    def column(self, key: int | str) -> int:
        """The column that a user names, by its heading or by its number from 1."""
        if isinstance(key, bool) or not isinstance(key, int | str):
            raise ValueError(f"name a column by its heading or its number, not {key!r}")
        if isinstance(key, int):
            if not 1 <= key <= len(self.units):
                raise ValueError(f"{self.path} has columns 1 to {len(self.units)}, and no column {key}")
            return key - 1
        names = self.names or ()
        for fold in (str, str.casefold):
            if found := [column for column, name in enumerate(names) if fold(name) == fold(key.strip())]:
                self.only(found)
                return found[0]
        if (column := self.find(key)) is not None:
            return column
        if not names:
            raise ValueError(f"{self.path} has no header, so name its columns by number, and not as {key!r}")
        near = difflib.get_close_matches(key, names, 1)
        hint = f"did you mean {near[0]!r}?" if near else f"it has {', '.join(map(repr, names)):.200}"
        raise ValueError(f"{self.path} has no column {key!r}; {hint}")

    def text(self, column: int) -> list[str]:
        """A column's cells, with "" for a missing value."""
        return ["" if is_missing(row[column]) else row[column] for row in self.rows]

    def holds_numbers(self, column: int) -> bool:
        """Whether any cell is a number, or most are like "<0.1" or "2 nM": no column to pass over."""
        if any(NUMBER.fullmatch(row[column]) for row in self.rows):
            return True
        cells = [cell for cell in self.text(column) if cell]
        return 2 * sum(bool(NUMBERLIKE.match(cell)) for cell in cells) > len(cells)

    def numbers(self, columns: Iterable[int] | None = None, *, missing: bool = True) -> NDArray[np.float64]:
        """Values [row, column], by default of the `numeric` columns.

        A missing value is NaN, or a ValueError if `missing` is false. Any other cell that is not a
        finite number is a ValueError that names its line.
        """
        chosen = self.numeric if columns is None else list(columns)
        values = [[self._number(row, column, missing) for column in chosen] for row in range(len(self.rows))]
        return np.array(values, dtype=np.float64)

    def where(self, row: int, column: int | None = None) -> str:
        """The place of a row or cell, to begin a message with."""
        return f"{self.path}, line {self.lines[row]}" + ("" if column is None else f", {self.label(column)}")

    def label(self, column: int) -> str:
        return (
            f"column {self.names[column]!r}" if self.names and self.names[column] else f"column {column + 1}"
        )

    def _number(self, row: int, column: int, missing: bool) -> float:
        cell, mark = self.rows[row][column], self.decimal or "."
        if is_missing(cell):
            if missing:
                return math.nan
            fault = "a value is missing"
        elif not NUMBER.fullmatch(cell):
            fault = f"{cell[:40]!r} is not a number; write it like 1234.5 without a unit, or NA if missing"
        elif self.decimal is None and EITHER.fullmatch(cell):
            fault = (
                f"the mark in {cell!r} could set off decimals or thousands; "
                'save the numbers without thousands marks, or give decimal = "." or ","'
            )
        elif self.decimal is None and "," in cell:
            fault = f"{cell!r} has a comma, but other numbers have a decimal point; use one of the two"
        elif not WRITTEN[mark].fullmatch(cell):
            fault = (
                f"{cell!r} does not have {mark!r} as its decimal mark, as the others do; use one of the two"
            )
        elif math.isfinite(value := float(plain(cell, mark))):
            return value
        else:
            fault = f"{cell[:40]!r} is too large"
        raise ValueError(f"{self.where(row, column)}: {fault}")
