"""Tables of numbers, as people, spreadsheets and instruments save them."""

import os
import re
from pathlib import Path

from .cells import find_decimal
from .layout import (
    Row,
    dense_columns,
    divide,
    find_separator,
    is_comment,
    numeric_columns,
    settle_hashes,
    split_line,
    used,
)
from .table import Table
from .workbooks import read_sheet

__all__ = ["MAX_BYTES", "Table", "read_rows", "read_table", "read_text"]


MAX_BYTES = 20_000_000
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "utf_16_le"]


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line ending as "\\n"."""
    from charset_normalizer import from_bytes

    readings = from_bytes(Path(path).read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0)
    # The library's own ranking suits prose: in a table it often takes UTF-8's µ for Windows' Âµ.
    for reading in sorted(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)):
        if "\0" not in (text := str(reading)):
            return re.sub(r"\r\n?", "\n", text) if "\r" in text else text
    raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")


def read_table(
    path: str | os.PathLike[str], *, sheet: str | int | None = None, decimal: str | None = None
) -> Table:
    """Read an .xlsx workbook, or text whose cells are separated by tabs, semicolons, commas or spaces.

    The header is optional. Titles above it, `#` comments and blank rows are passed over, and no other row.
    `sheet` is a name or a number from 1, and `decimal` is "." or ",": each is needed only where in doubt.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal is "." or ",", not {decimal!r}')
    grid, separator = _read_grid(path, sheet)
    filled = settle_hashes([row for row in grid if any(row.cells)], path)
    names, units, body = divide(filled)
    rows = [row.cells for row in body]
    if not (numeric := numeric_columns(rows)):
        raise ValueError(f"{path} has no rows of numbers")

    width = max(map(used, rows)) if names is None else len(names)
    least = min(width, max(dense_columns(rows), default=numeric[0]) + 1)
    for line, cells, _ in body:
        if len(cells) < least or used(cells) > width:
            raise ValueError(f"{path}, line {line}: expected {width} cells, but found {used(cells)}")
    units, *rows = [(cells + [""] * width)[:width] for cells in (units, *rows)]
    lines = [row.line for row in body]
    breaks = [
        at for at in range(1, len(body)) if not all(any(row.cells) for row in grid[lines[at - 1] : lines[at]])
    ]
    return Table(
        path, names, tuple(units), rows, lines, breaks, numeric, decimal or find_decimal(rows, separator)
    )


def read_rows(path: str | os.PathLike[str]) -> dict[int, list[str]]:
    """The cells of each line, by its number, for a list or a table of words. `#` begins a comment."""
    grid, _ = _read_grid(Path(path), None, words=True)
    return {line: cells[: used(cells)] for line, cells, hashed in grid if any(cells) and not hashed}


def _read_grid(path: Path, sheet: str | int | None, words: bool = False) -> tuple[list[Row], str]:
    """Every line's cells, and their separator, which is "" in a workbook."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB for a table")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path}: a {path.suffix} file cannot be read; save it as .xlsx or as CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grid = []
        for number, cells in enumerate(read_sheet(path, sheet, MAX_BYTES), 1):
            hashed = "\t".join(cells) if cells and is_comment(cells[0]) else ""
            grid.append(Row(number, [cells[0].lstrip("# "), *cells[1:]] if hashed else cells, hashed))
        return grid, ""
    if sheet is not None:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheet {sheet!r}")
    lines = read_text(path).split("\n")
    separator = find_separator(lines, words)
    return [
        Row(number, split_line(line.lstrip("# "), separator), line.strip())
        if is_comment(line)
        else Row(number, split_line(line, separator), "")
        for number, line in enumerate(lines, 1)
    ], separator
