"""Where a table's cells, header, units and data are."""

import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .cells import NUMBER, is_missing, is_word
from .units import is_unit

_SAMPLED_ROWS = 20_000
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|[A-Z]+[!?](?! ))")
_BRACKETED = re.compile(r"\((.*)\)|\[(.*)\]")


class Row(NamedTuple):
    line: int
    cells: list[str]
    hashed: str
    """The line's text if it begins with a comment sign, which `cells` then lack."""


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "```")) and not _SPREADSHEET_ERROR.match(line.lstrip())


def used(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = re.sub(r"[ \t]+", " ", line.strip())
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell of absurd length: the message about it will name the line.
        cells = [line]
    return [cell.strip() for cell in cells]


def find_separator(lines: list[str], words: bool) -> str:
    """The first separator that sets a number apart in half of the rows that any separator does."""
    live = [line for line in lines if re.match(r"#\d", line) or not is_comment(line)]
    sample = [line.strip(" ") for line in live if words or re.search(r"\d", line)][-50:]
    counts = {}
    for separator in "\t;, ":
        rows = [cells for line in sample if len(cells := split_line(line, separator)) > 1]
        counts[separator] = sum(words or any(map(NUMBER.fullmatch, cells)) for cells in rows)
    return next(separator for separator, count in counts.items() if 2 * count >= max(counts.values()))


def numeric_columns(rows: list[list[str]]) -> list[int]:
    balance: dict[int, float] = {}
    for cells in rows[:: len(rows) // _SAMPLED_ROWS + 1]:
        if any(map(NUMBER.fullmatch, cells)):
            for column, cell in enumerate(cells):
                if not is_missing(cell):
                    # A tie counts as numeric, so that a bad cell in a short table is reported.
                    balance[column] = balance.get(column, 0.5) + (1 if NUMBER.fullmatch(cell) else -1)
    return sorted(column for column, lead in balance.items() if lead > 0)


def dense_columns(rows: list[list[str]]) -> list[int]:
    """The columns with a number in half of the last rows that have any: the data, and no settings."""
    runs = itertools.groupby(rows[-200:], lambda cells: any(map(NUMBER.fullmatch, cells)))
    sample = max(reversed([list(run) for numeric, run in runs if numeric]), key=len, default=[])
    found = [column for cells in sample for column, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
    counts = np.bincount(np.array(found, int))
    return np.flatnonzero(2 * counts >= min(len(sample), counts.max(initial=0))).tolist()


def settle_hashes(rows: list[Row], path: Path) -> list[Row]:
    """Take a row of data whose name is like `#1` for what it is, unless the first column holds numbers."""
    dense = dense_columns([row.cells for row in rows if not row.hashed])
    if 0 in dense:
        return rows
    for at, (line, cells, hashed) in enumerate(rows):
        if re.match(r"#[^#\s]", hashed) and _is_data(["", *cells[1:]], dense or list(range(1, len(cells)))):
            if not hashed[1].isdigit():
                raise ValueError(
                    f"{path}, line {line} could be a comment or a row of data; "
                    "put a space after the # of a comment, or take the # off a name"
                )
            rows[at] = Row(line, ["#" + cells[0], *cells[1:]], "")
    return rows


def divide(rows: list[Row]) -> tuple[tuple[str, ...] | None, list[str], list[Row]]:
    """The header, the units, and the rows of data: all that stands below the header."""
    rows = [row for row in rows if not (row.cells[0][:3] in ("---", "===") and used(row.cells) == 1)]
    live = [row for row in rows if not row.hashed]
    dense = dense_columns([row.cells for row in live])
    first = next((row for row in live if _is_data(row.cells, dense)), None)
    if first is None:
        return None, [], []

    above = [_respaced(row, used(first.cells)) for row in rows if row.line < first.line]
    wide = [row for row in above if used(row.cells) >= min(2, len(dense))]
    # A comment can be the header, as numpy writes it, but only if it has a cell for each column.
    comments = [row for row in wide if row.hashed and len(row.cells) == len(first.cells)]
    header = _header([row for row in wide if not row.hashed], dense) or _header(comments, dense)
    if header is None:
        # With no header to mark the start, only a row without numbers in the data's columns is a title.
        start = next(row for row in live if row is first or _has_numbers(row.cells, dense))
        return None, [], [row for row in live if row.line >= start.line]

    under = [row for row in above if row.line > header.line and (not row.hashed or header.hashed)][:1]
    units = [row for row in under if _is_units(row.cells, dense) or _only_words(row.cells, dense)]
    units += [
        row for row in wide if row.line == header.line - 1 and all(map(is_unit, filter(None, row.cells)))
    ]
    skipped = units[0].line if units else 0
    # A listing repeats its header on each page.
    again = next(row.cells for row in rows if row.line == header.line)
    body = [row for row in live if row.line > header.line and row.line != skipped and row.cells != again]
    names = header.cells[: used(header.cells)]
    if len(names) == dense[-1] and dense[0] > 0:  # R writes no cell above its row names.
        names = ["", *names]
    return tuple(names), [_unit(cell) for cell in units[0].cells] if units else [], body


def _respaced(row: Row, width: int) -> Row:
    """ngspice sets its header apart with spaces, and its data with tabs."""
    words = row.cells[0].split()
    return row._replace(cells=words) if words[:1] == ["Index"] and len(words) == width else row


def _unit(cell: str) -> str:
    text = cell[1:-1].strip() if _BRACKETED.fullmatch(cell) else cell
    return text if text.strip("-") else ""


def _header(above: list[Row], dense: list[int]) -> Row | None:
    """The row that names the columns: the one over the units, or else the last with the most names."""
    rows = [row for row in above if any(map(is_word, row.cells[max(dense[0] - 1, 0) :]))]
    for row, below in itertools.pairwise(rows[-3:]):
        if (
            below.line == row.line + 1
            and used(row.cells) >= dense[-1] + (dense[0] == 0)
            and _is_units(below.cells, dense)
        ):
            return row
    return max(reversed(rows), key=lambda row: min(len(set(row.cells) - {""}), dense[-1] + 1), default=None)


def _is_data(cells: list[str], dense: list[int]) -> bool:
    """Whether the data's columns begin with a number, and half of them hold one or a missing value."""
    found = [cells[column] if column < len(cells) else "" for column in dense]
    present = [cell for cell in found if not is_missing(cell)]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in present)
    return numbers > 0 and 2 * numbers >= len(present) and not is_word(present[0])


def _is_units(cells: list[str], dense: list[int]) -> bool:
    present = [cells[column] for column in dense if column < len(cells) and cells[column].strip("-")]
    known = [bool(_BRACKETED.fullmatch(cell)) or is_unit(cell) for cell in present]
    return any(known[:1]) or 2 * sum(known) > len(known)


def _has_numbers(cells: list[str], dense: list[int]) -> bool:
    return any(NUMBER.fullmatch(cells[column]) for column in dense if column < len(cells))


def _only_words(cells: list[str], dense: list[int]) -> bool:
    present = [cells[column] for column in dense if column < len(cells) and cells[column]]
    return len(cells) > dense[-1] and all(is_word(cell) or not cell.strip("-") for cell in present)
