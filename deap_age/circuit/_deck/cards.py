"""From a deck's text to its statements: comments gone, lines joined and included files read."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 20_000_000
MAX_INCLUDES = 1000

_COMMENT = re.compile(r";|(?<!\S)(?:\$(?!\S)|//)|^\s*[*$#]")
_INCLUDE = re.compile(r"""\S+\s+(?:"([^"]+)"|'([^']+)'|(.+?\.\w+(?!\S)|\S+))\s*(\S*)""")
# LTspice writes µ and § as single bytes, which reach us as escapes.
_SIGNS = str.maketrans("µμ\udcb5§\udca7", "uuu__", "\x1a\ufeff")


class Card(NamedTuple):
    text: str
    origin: str
    """The file and line where it starts."""

    @property
    def keyword(self) -> str:
        return self.text.split(maxsplit=1)[0].lower()

    def error(self, message: str) -> ValueError:
        return ValueError(f"{self.origin}: {message}")


def read_deck(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.translate(_SIGNS).encode(errors="replace").decode())


def _statements(text: str, path: Path | None, skip: int) -> Iterator[Card]:
    """One file's statements from after its first `skip` lines, without `.control` blocks."""
    if "\0" in text:
        raise ValueError(f"{path or 'the deck'} is not UTF-8 text (UTF-16, perhaps); save it as UTF-8")
    pieces: list[str] = []
    origin, control = "", ""
    for number, raw in enumerate(split_lines(text)[skip:], skip + 1):
        line = _COMMENT.split(raw, maxsplit=1)[0].strip()
        place = f"{path}, line {number}" if path else f"line {number}"
        if control or line.lower().startswith(".control"):
            control = "" if line.lower().startswith(".endc") else control or place
        elif line.startswith("+"):
            if not pieces:
                raise ValueError(f"{place}: a continuation line has nothing to continue")
            pieces.append(line[1:].strip())
        elif line:
            if pieces:
                yield Card(" ".join(pieces), origin)
            pieces, origin = [line], place
    if control:
        raise ValueError(f"{control}: .control has no .endc")
    if pieces:
        yield Card(" ".join(pieces), origin)


def _locate(name: str, folder: Path) -> Path | None:
    """Find an included file. A deck from Windows may spell it in another case, or by a foreign path."""
    written = Path(name.replace("\\", "/"))
    for parts in (written.parts, [written.name]):
        if (path := reduce(_entry, parts, folder)).is_file():
            return path
    return None


def _entry(folder: Path, name: str) -> Path:
    """A folder's entry of this name, in another letter case if need be."""
    path = folder / name
    if path.exists() or not folder.is_dir():
        return path
    return next((entry for entry in sorted(folder.iterdir()) if entry.name.lower() == name.lower()), path)


class CardReader:
    """Reads a deck and all that it includes."""

    def __init__(self) -> None:
        self.files: list[Path] = []
        self.absent: list[str] = []
        """LTspice's own libraries, which it names in every export whether or not they are needed."""

    def read(self, text: str, path: Path | None, skip: int = 0) -> list[Card]:
        return list(self._expand(text, path, skip, "", ()))

    def _expand(
        self, text: str, path: Path | None, skip: int, section: str, chain: tuple[tuple[Path, str], ...]
    ) -> Iterator[Card]:
        cards = list(_statements(text, path, skip))
        sectioned = any(card.keyword == ".endl" for card in cards)
        current, found = "", not section
        for card in cards:
            keyword, words = card.keyword, card.text.split()
            if keyword == ".lib" and sectioned and len(words) == 2 and "." not in words[1]:
                current = words[1].lower()
                found = found or current == section
            elif keyword == ".endl":
                current = ""
            elif current != section:
                continue
            elif keyword in (".include", ".inc", ".lib"):
                yield from self._include(card, path.parent if path else Path(), chain)
            elif keyword != ".end":
                yield card
            elif not chain:
                break
        if not found:
            raise LookupError(f"{path} has no section {section!r}")

    def _include(self, card: Card, folder: Path, chain: tuple[tuple[Path, str], ...]) -> Iterator[Card]:
        match = _INCLUDE.match(card.text)
        if not match:
            raise card.error(f"{card.keyword} names no file")
        name, section = match[1] or match[2] or match[3], match[4].lower()
        path = _locate(name, folder)
        if path is None:
            if not re.search(r"\bstandard\.(bjt|dio|mos|jft)$", name, re.IGNORECASE):
                raise card.error(f"cannot find {name} from {folder.resolve()}")
            self.absent.append(name)
            return
        link = (path.resolve(), section)
        if link in chain:
            raise card.error(f"{name} includes itself")
        if len(self.files) >= MAX_INCLUDES or len(chain) > 50:
            raise card.error(f"more than {MAX_INCLUDES} files are included, or more than 50 deep")
        self.files.append(path)
        try:
            yield from self._expand(read_deck(path), path, 0, section, (*chain, link))
        except LookupError as error:
            raise card.error(str(error)) from None
