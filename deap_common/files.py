"""Writing files: a crash or a full disk leaves the old ones whole, and a user's names stay text."""

import csv
import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

_DRAFT = re.compile(r"\..+\.deap-[0-9a-f]{8}\.part")
_FORMULA = re.compile(r"\s*[=+@-].", re.DOTALL)


def write_atomic(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` with `content` (text is stored as UTF-8), or leave it as it was."""
    with drafts({Path(path): content}):
        pass


@contextmanager
def drafts(contents: Mapping[Path, str | bytes]) -> Iterator[None]:
    """Write every file under another name, run the block, and only then put them in place, in order."""
    names = {path: path.with_name(f".{path.name}.deap-{secrets.token_hex(4)}.part") for path in contents}
    with ExitStack() as cleanup:
        for path, content in contents.items():
            cleanup.callback(names[path].unlink, missing_ok=True)
            with _blaming(path), names[path].open("xb") as file:
                file.write(as_bytes(content))
                file.flush()
                os.fsync(file.fileno())
        yield
        for path, draft in names.items():
            with _blaming(path):
                draft.replace(path)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_draft(path: Path) -> bool:
    """Whether this is one of our drafts, such as a killed process leaves behind."""
    return _DRAFT.fullmatch(path.name) is not None


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def table_text(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """CSV or TSV. Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def csv_text(rows: list[dict[str, Any]]) -> str:
    """A table with a column for each key that any row has."""
    keys = list({key: None for row in rows for key in row})
    return table_text([keys, *(map(row.get, keys) for row in rows)])
