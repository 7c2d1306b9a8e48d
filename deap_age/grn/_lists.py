"""Reading known links, and lists of genes."""

import os
import re

import numpy as np
from numpy.typing import NDArray

from deap_common.tables import read_rows

from ._data import gene_index, spelt

_SIGNS = re.compile(
    r"[+\-−?]|\+/?-|-/?\+|true|yes|(activat|repress|inhibit)(ion|or|es|s)|dual", re.IGNORECASE
)
_ABSENT = re.compile(r"[+-]?0+([.,]0*)?(e[+-]?\d+)?|false|no", re.IGNORECASE)
_PRESENT = re.compile(r"[+\-−]?\d+([.,]\d+)?(e[+-]?\d+)?", re.IGNORECASE)
_REGULATOR = re.compile(r"regulator|tf|transcription.factor|source|from", re.IGNORECASE)
_TARGET = re.compile(r"target|regulated|to$", re.IGNORECASE)
_HEADING = re.compile(rf"({_REGULATOR.pattern}|gene|name|symbol)s?([ _]\w+|[12])?", re.IGNORECASE)


def read_links(path: str | os.PathLike[str], genes: tuple[str, ...]) -> NDArray[np.bool_]:
    """Read known links as a matrix [regulator, target].

    Each line has a regulator and a target, and perhaps then 1, `+` or `-` for a link, or 0 for none.
    """
    truth = np.zeros((len(genes), len(genes)), bool)
    header, rows = _read(path, genes)
    columns = _link_columns(header)
    marked = any(len(cells) > 2 for cells in rows.values())
    for line, row in rows.items():
        cells = [row[column] for column in columns if column < len(row)]
        try:
            if len(cells) < 2 + marked or (marked and not _is_mark(cells[2])):
                wanted = "a regulator, a target, and 1, +, - or 0" if marked else "a regulator and a target"
                raise ValueError(f"a line needs {wanted}, not {', '.join(cells):.80}")
            ends = gene_index(cells[0], genes), gene_index(cells[1], genes)
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}") from None
        truth[ends] |= not (marked and _ABSENT.fullmatch(cells[2]))
    if not truth[~np.eye(len(genes), dtype=bool)].any():
        raise ValueError(f"{path} has no link between two genes")
    return truth


def read_names(path: str | os.PathLike[str], genes: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Read a list of names, one a line or all on one. Returns those among `genes`, and the others."""
    rows = list(_read(path, genes)[1].values())
    names = dict.fromkeys(rows[0] if len(rows) == 1 else (cells[0] for cells in rows))
    if not names.keys() & set(genes):
        raise ValueError(f"{path} names none of the genes, which are {', '.join(genes):.200}")
    return [name for name in names if name in genes], [name for name in names if name not in genes]


def _is_mark(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (_SIGNS, _ABSENT, _PRESENT))


def _read(path: str | os.PathLike[str], genes: tuple[str, ...]) -> tuple[list[str], dict[int, list[str]]]:
    """The header, if there is one above the first gene, and by line the rows below it."""
    rows = {line: [spelt(cell, genes) for cell in cells] for line, cells in read_rows(path).items()}
    start = 0
    for line, cells in rows.items():
        if set(cells) & set(genes):
            break
        if any(map(_HEADING.fullmatch, cells)) or (len(cells) > 2 and not _is_mark(cells[2])):
            start = line
    return rows.get(start, []), {line: cells for line, cells in rows.items() if line > start}


def _link_columns(header: list[str]) -> list[int]:
    """The columns of the regulator, the target and the mark: by their headings, or else in that order."""
    found = [[at for at, name in enumerate(header) if end.match(name)] for end in (_REGULATOR, _TARGET)]
    ends = [found[0][0], found[1][0]] if all(found) else [0, 1]
    return [*ends, min({0, 1, 2} - set(ends))]
