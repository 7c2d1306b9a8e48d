"""The cells of an .xlsx workbook, as text."""

import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from .cells import NUMBER

_MARKUP = 10
"""About how many bytes of a workbook's XML stand for one byte of the same table as CSV."""


def read_sheet(path: Path, sheet: str | int | None, max_bytes: int) -> list[list[str]]:
    """The rows of the sheet with this name or number from 1, or of the only one that holds numbers."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > _MARKUP * max_bytes:
            raise ValueError(f"it unpacks to more than the limit of {_MARKUP * max_bytes // 10**6} MB")
        values, formulas = (_load(path, data_only, max_bytes) for data_only in (True, False))
    except (zipfile.BadZipFile, KeyError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as an .xlsx workbook: {error}") from None

    if sheet is None:
        titles = [title for title, rows in values.items() if _has_numbers(rows)] or list(values)[:1]
    else:
        titles = [title for number, title in enumerate(formulas, 1) if sheet in (title, number)][:1]
    if len(titles) != 1:
        raise ValueError(
            f"{path} has the sheets {', '.join(map(repr, formulas)):.200}; name one, as in sheet = 1"
        )
    rows = values[titles[0]]
    for line, (cells, written) in enumerate(zip(rows, formulas[titles[0]], strict=True), 1):
        for cell, formula in zip(cells, written, strict=True):
            if formula and not cell and '""' not in formula:
                raise ValueError(
                    f"{path}, line {line}: the formula {formula:.40} has no stored value; "
                    "open the workbook in a spreadsheet program and save it"
                )
    width = max(map(len, rows), default=0)
    return [cells + [""] * (width - len(cells)) for cells in rows]


def _has_numbers(rows: list[list[str]]) -> bool:
    return any(NUMBER.fullmatch(cell) for cells in rows for cell in cells)


def _load(path: Path, data_only: bool, max_bytes: int) -> dict[str, list[list[str]]]:
    import openpyxl

    sheets: dict[str, list[list[str]]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which say nothing of the values.
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only)) as book:
            for page in book.worksheets:
                page.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
                rows, width = sheets.setdefault(page.title, []), 1
                for row in page.values:
                    rows.append([_text(value) for value in row])
                    if len(rows) * (width := max(width, len(row))) > max_bytes // 4:
                        raise ValueError(f"it spans more than the limit of {max_bytes // 4:,} cells")
    return sheets


def _text(value: Any) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps 1.125 from being taken for a number with a thousands mark.
        return text + "0" if (text := repr(value))[-4:-3] == "." and "e" not in text else text
    return "" if value is None else str(value).strip()
