"""Numbers and missing values, as they are written in a cell."""

import re
from collections.abc import Iterable

_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "nd", "n.d.", "null", "none", "-", "–", "?"})
WRITTEN = {
    mark: re.compile(
        rf"[+\-−]?((\d+|[1-9]\d{{0,2}}([{other}'’ \xa0\u202f]\d{{3}})+)"
        rf"([{mark}]\d*)?|[{mark}]\d+)([eE][+\-−]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
"""A number, by its decimal mark."""
NUMBER = re.compile("|".join(pattern.pattern for pattern in WRITTEN.values()))
_PYTHON = re.compile(r"[-+.\deE]+")
EITHER = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose mark could set off decimals or thousands."""
NUMBERLIKE = re.compile(r"[<>≤≥~]|[+\-−]?([.,]?\d|inf(inity)?$)|#[A-Z/0]+[!?]", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or NUMBERLIKE.match(cell))


def plain(number: str, mark: str) -> str:
    """A number as Python writes it."""
    if mark == "." and _PYTHON.fullmatch(number):
        return number
    return re.sub(rf"[^\deE+\-{mark}]", "", number.replace("−", "-")).replace(",", ".")


def find_decimal(rows: list[list[str]], separator: str) -> str | None:
    """The decimal mark that some number proves, or else the one that goes with the separator."""
    marked = [
        cell for cells in rows for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)
    ]
    proved = {"." if WRITTEN["."].fullmatch(cell) else "," for cell in marked if not EITHER.fullmatch(cell)}
    doubtful = {cell[-4] for cell in marked if EITHER.fullmatch(cell)}
    if len(proved) == 1 and doubtful <= proved:
        return proved.pop()
    if proved:
        # 1,250 among numbers like 0.5 is thousands only if the file proves somewhere that it marks them.
        grouped = any("," in cell and "." in cell for cell in marked)
        return proved.pop() if len(proved) == 1 and grouped else None
    usual = "," if separator == ";" else "."
    if doubtful - {usual} or (
        separator not in (",", "") and any(map(_seems_grouped, zip(*rows, strict=True)))
    ):
        return None
    return usual


def _seems_grouped(column: Iterable[str]) -> bool:
    """Whether a column is like 950, 1.200: what writes three decimals would also write 950.000."""
    cells = set(column)
    doubtful = [cell for cell in cells if EITHER.fullmatch(cell)]
    whole = [len(cell) for cell in cells if cell.isdigit() and cell != "0"]
    return (
        bool(doubtful and whole) and max(whole) <= 3 and (3 in whole or any(c[-1] == "0" for c in doubtful))
    )
