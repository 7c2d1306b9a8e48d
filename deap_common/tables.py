"""Tables of numbers, as people and spreadsheets save them."""

import csv
import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 20_000_000

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "utf_16_le"]
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
_NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][+\-−]?\d+)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|[A-Z]+[!?](?! ))")
_UNIT = re.compile(r"-*|\(.*\)|\[.*\]")


@dataclass(frozen=True)
class Table:
    """The data rows of a file. Cells become numbers on request, so other columns may hold any text."""

    path: Path
    names: tuple[str, ...] | None
    """The header, if there is one. A column without a name has ""."""
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file, counted from 1."""
    breaks: list[int]
    """The rows that follow a blank line, the first row aside."""
    numeric: list[int]
    """The columns in which numbers outnumber words."""
    decimal: str

    def find(self, *names: str) -> int | None:
        """The column with one of these names, whatever its case and ignoring a unit in brackets."""
        wanted = {name.casefold() for name in names}
        bare = [re.sub(r"\s*[(\[].*", "", name).casefold() for name in self.names or ()]
        found = [column for column, name in enumerate(bare) if name in wanted]
        if len(found) > 1:
            raise ValueError(
                f"{self.path}: {' and '.join(map(self._label, found))} say the same thing; keep one"
            )
        return found[0] if found else None

    def text(self, column: int) -> list[str]:
        """A column's cells, with "" for a missing value."""
        return ["" if _is_missing(row[column]) else row[column] for row in self.rows]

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
        return f"{self.path}, line {self.lines[row]}" + ("" if column is None else f", {self._label(column)}")

    def _label(self, column: int) -> str:
        return (
            f"column {self.names[column]!r}" if self.names and self.names[column] else f"column {column + 1}"
        )

    def _number(self, row: int, column: int, missing: bool) -> float:
        cell = self.rows[row][column]
        if _is_missing(cell):
            if missing:
                return math.nan
            fault = "a value is missing"
        elif not _NUMBER.fullmatch(cell):
            fault = f"{cell[:40]!r} is not a number; write it like 1234.5, without units or thousands marks"
        elif self.decimal == "." and "," in cell:
            fault = f"the comma in {cell!r} could mark decimals or thousands; write it like 1234.5"
        elif self.decimal == "," and "." in cell:
            fault = f"{cell!r} has a point, but other numbers have a decimal comma; use one of the two"
        elif math.isfinite(value := float(cell.replace(",", ".").replace("−", "-"))):
            return value
        else:
            fault = f"{cell[:40]!r} is too large"
        raise ValueError(f"{self.where(row, column)}: {fault}")


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read UTF-8 text whose cells are separated by tabs, semicolons, commas or spaces.

    Titles, `#` comments, a row of units and blank rows are passed over. The header is optional.
    """
    path = Path(path)
    lines = _read_lines(path)
    separator = _separator(lines)
    split = [_split(line.lstrip("# ") if _is_comment(line) else line, separator) for line in lines]
    filled = [index for index, cells in enumerate(split) if any(cells)]
    live = [index for index in filled if not _is_comment(lines[index])]
    numeric = _numeric_columns([split[index] for index in live])
    body = next((live[at:] for at, index in enumerate(live) if _is_data(split[index], numeric)), None)
    if body is None:
        raise ValueError(f"{path} has no rows of numbers")

    rows = [split[index] for index in body]
    # A comment can be the header, as numpy writes it, but only if it has a cell for each column.
    comments = [split[index] for index in filled if index < body[0] and len(split[index]) == len(rows[0])]
    names = _header([split[index] for index in live if index < body[0]], numeric) or _header(
        comments, numeric
    )
    width = max(_used(cells) for cells in rows) if names is None else len(names)
    for index, cells in zip(body, rows, strict=True):
        if len(cells) < min(width, numeric[-1] + 1) or _used(cells) > width:
            raise ValueError(f"{path}, line {index + 1}: expected {width} cells, but found {_used(cells)}")
    rows = [(cells + [""] * width)[:width] for cells in rows]
    breaks = [at for at in range(1, len(body)) if not all(map(any, split[body[at - 1] : body[at]]))]
    return Table(path, names, rows, [index + 1 for index in body], breaks, numeric, _decimal(rows, separator))


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line ending as "\\n"."""
    from charset_normalizer import from_bytes

    readings = from_bytes(Path(path).read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0)
    # The library's own ranking suits prose: in a table it often takes UTF-8's µ for Windows' Âµ.
    for reading in sorted(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)):
        if "\0" not in (text := str(reading)):
            return re.sub(r"\r\n?", "\n", text) if "\r" in text else text
    raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")


def _read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a table")
    return read_text(path).split("\n")


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "```")) and not _SPREADSHEET_ERROR.match(line.lstrip())


def _used(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell of absurd length: the message about it will name the line.
        cells = [line]
    return [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> str:
    """The first separator that sets a number apart in half of the rows that any separator does."""
    sample = [line.strip(" ") for line in lines if re.search(r"\d", line) and not _is_comment(line)][-50:]
    counts = {}
    for separator in "\t;, ":
        rows = [_split(line, separator) for line in sample]
        counts[separator] = sum(len(cells) > 1 and any(map(_NUMBER.fullmatch, cells)) for cells in rows)
    return next(separator for separator, count in counts.items() if 2 * count >= max(counts.values()))


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    balance: dict[int, float] = {}
    for cells in rows:
        if any(map(_NUMBER.fullmatch, cells)):
            for column, cell in enumerate(cells):
                if not _is_missing(cell):
                    # A tie counts as numeric, so that a bad cell in a short table is reported.
                    balance[column] = balance.get(column, 0.5) + (1 if _NUMBER.fullmatch(cell) else -1)
    return sorted(column for column, lead in balance.items() if lead > 0)


def _is_data(cells: list[str], numeric: list[int]) -> bool:
    present = [cells[column] for column in numeric if column < len(cells) and not _is_missing(cells[column])]
    return bool(present) and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in present) >= len(present)


def _header(above: list[list[str]], numeric: list[int]) -> tuple[str, ...] | None:
    """The row that names the columns: of the widest above the data, the last that is not one of units."""
    rows = [cells[: _used(cells)] for cells in above if not all(map(_UNIT.fullmatch, cells))]
    rows = [cells for cells in rows if len(cells) >= min(2, len(numeric))]
    if not rows:
        return None
    names = max(reversed(rows), key=lambda cells: min(len(set(cells) - {""}), numeric[-1] + 1))
    if len(names) == numeric[-1] and numeric[0] > 0:
        names = ["", *names]  # R writes no cell above its row names.
    return tuple(names)


def _decimal(rows: list[list[str]], separator: str) -> str:
    """A comma is the decimal mark if semicolons separate the cells, or some comma cannot mark thousands."""
    commas = (cell for cells in rows for cell in cells if "," in cell and _NUMBER.fullmatch(cell))
    return "," if any(separator == ";" or not _GROUPED.fullmatch(cell) for cell in commas) else "."
