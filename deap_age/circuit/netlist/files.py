"""The files that a deck includes."""

import pickle
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from deap_common.tables import read_text

from .cards import Card, Group, Items, library_sections
from .names import unknown

MAX_FILE_BYTES = 20_000_000
MAX_INCLUDES = 1000
INCLUDING = (".include", ".inc", ".incl", ".lib")

_INCLUDE = re.compile(r"""(?:"([^"]+)"|'([^']+)'|(.+?\.\w+(?!\S)|\S+))\s*(\S*)""")
_ABSOLUTE = re.compile(r"[a-zA-Z]:|[/\\]")
# LTspice names its own libraries in every export, whether or not they are needed.
_STANDARD = re.compile(r"\bstandard\.(bjt|dio|mos|jft)$", re.IGNORECASE)


def read_deck(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return read_text(path)


def included(card: Card) -> tuple[str, str]:
    """The file and the section, if any, that an `.include` or `.lib` card names."""
    if not (match := _INCLUDE.match(card.rest)):
        raise card.error(f"{card.keyword} names no file")
    section = match[4].strip("'\"").lower() if card.keyword == ".lib" else ""
    return match[1] or match[2] or match[3], section


def _entry(folder: Path, name: str) -> Path:
    """A folder's entry of this name, or in another letter case, as a deck from Windows may spell it."""
    path = folder / name
    if path.exists() or not folder.is_dir():
        return path
    return next((entry for entry in sorted(folder.iterdir()) if entry.name.lower() == name.lower()), path)


class Files:
    """Reads each file once. A pickle holds their texts, so that a worker simulates what its parent read."""

    def __init__(self, dollars: bool) -> None:
        self.dollars = dollars
        self.texts: dict[Path, str] = {}
        self.absent: list[str] = []
        self._places: dict[tuple[Path, str], Path | None] = {}
        self._packed = 0, b""

    def locate(self, card: Card, folder: Path) -> Path | None:
        name, _ = included(card)
        if (folder, name) not in self._places:
            self._places[folder, name] = self._search(card, name, folder)
        return self._places[folder, name]

    def _search(self, card: Card, name: str, folder: Path) -> Path | None:
        written = Path(name.replace("\\", "/"))
        written = written.expanduser() if name.startswith("~/") else written
        if (path := reduce(_entry, written.parts, folder)).is_file():
            return path
        if _ABSOLUTE.match(name) and (path := _entry(folder, written.name)).is_file():
            card.warn(f"{name} is not on this computer, so {path} is read in its place")
            return path
        if not _STANDARD.search(name):
            raise card.error(f"cannot find {name} from {folder.resolve()}")
        self.absent.append(name)
        return None

    def sections(self, path: Path) -> dict[str, Items]:
        if path not in self.texts:
            if len(self.texts) >= MAX_INCLUDES:
                raise ValueError(f"more than {MAX_INCLUDES} files are included")
            try:
                self.texts[path] = read_deck(path)
            except OSError as error:
                raise ValueError(f"cannot read {path}: {error.strerror}") from None
        return library_sections(self.texts[path], str(path), self.dollars)

    def expanded(
        self, items: Items, folder: Path, lib: str = ""
    ) -> Iterator[tuple[Card | Group, Path, bool]]:
        """Each statement with its folder, and whether it is included. `lib` replaces their sections."""
        count = 0

        def expand(items: Items, folder: Path, chain: tuple[Any, ...]) -> Iterator[Any]:
            nonlocal count
            for item in items:
                if isinstance(item, Group) or item.text[0] != "." or item.keyword not in INCLUDING:
                    yield item, folder, bool(chain)
                elif path := self.locate(item, folder):
                    name, section = included(item)
                    section = lib if lib and section and not chain else section
                    with item.blamed():
                        found = self.sections(path)
                        link, count = (self.texts[path], section), count + 1
                        if link in chain:
                            raise ValueError(f"{name} includes itself")
                        if count > MAX_INCLUDES or len(chain) > 50:
                            raise ValueError(f"more than {MAX_INCLUDES} files are included, or over 50 deep")
                        if section not in found:
                            raise ValueError(f"{name}: {unknown('section', section, filter(None, found))}")
                        if len(found) > 1 and not section and not found[""]:
                            raise ValueError(f"name a section of {name}, such as `.lib {name} {[*found][1]}`")
                    yield from expand(found[section], path.parent, (*chain, link))

        return expand(items, folder, ())

    def read_all(self, items: Items, folder: Path) -> None:
        """Read every file that some section or subcircuit could include, passing over those that fail."""
        pending, seen = [(item, folder) for item in items], set()
        while pending:
            item, folder = pending.pop()
            if isinstance(item, Group):
                pending += [(inner, folder) for inner in item.items]
            elif item.keyword in INCLUDING:
                with suppress(ValueError):
                    if (path := self.locate(item, folder)) and path not in seen:
                        seen.add(path)
                        pending += [
                            (each, path.parent) for part in self.sections(path).values() for each in part
                        ]

    def __getstate__(self) -> bytes:
        if self._packed[0] != len(self.texts) or not self._packed[1]:
            state = self.dollars, self.texts, self.absent, self._places
            self._packed = len(self.texts), zlib.compress(pickle.dumps(state), 3)
        return self._packed[1]

    def __setstate__(self, packed: bytes) -> None:
        self.dollars, self.texts, self.absent, self._places = pickle.loads(zlib.decompress(packed))
        self._packed = len(self.texts), packed
