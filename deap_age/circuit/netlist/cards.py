"""From a file's text to its statements: comments gone, lines joined, and subcircuits nested."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

MAX_DEPTH = 20
"""Of subcircuits within subcircuits. It is ngspice's own limit."""

# `$` starts a comment, but LTspice and PSpice name nodes with it.
_COMMENT = re.compile(r";|(?<!\S)(?:\$(?![gndGND]_)|//)")
_COMMENT_BESIDE_DOLLARS = re.compile(r";|(?<!\S)(?:\$(?!\S)|//)")
_KEYWORD = re.compile(r"\.\w*")
_SIGNS = str.maketrans("µμ§−\xa0‘’“”", "uu_- ''\"\"", "\ufeff\u200b")


class DeckWarning(UserWarning):
    """Something in a deck is passed over, or read in a way that its author may not expect."""


class DeckError(ValueError):
    """A mistake in a deck. The message starts with its file and line."""


class Card(NamedTuple):
    text: str
    origin: str
    """The file and line where it starts."""

    @property
    def keyword(self) -> str:
        """Such as `.model`, or nothing for an element."""
        return match[0].lower() if (match := _KEYWORD.match(self.text)) else ""

    @property
    def rest(self) -> str:
        """What follows the keyword."""
        return self.text[len(self.keyword) :].strip()

    def error(self, message: object) -> DeckError:
        if isinstance(message, DeckError):
            return message
        return DeckError(f"{self.origin}: {message}" if self.origin else str(message))

    def warn(self, message: str) -> None:
        warnings.warn(str(self.error(message)), DeckWarning, stacklevel=1)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this card's place to an error that has none yet."""
        try:
            yield
        except ValueError as error:
            raise self.error(error) from None
        except RecursionError:
            raise self.error("its expressions are nested too deeply") from None


class Group(NamedTuple):
    """The cards of a `.subckt`."""

    head: Card
    items: tuple["Card | Group", ...]
    fault: DeckError | None = None
    """It counts only if the subcircuit is used."""


Items = tuple[Card | Group, ...]


def split_lines(text: str) -> list[str]:
    if not text.isascii():
        text = text.translate(_SIGNS).encode(errors="replace").decode()
    if "\0" in text:
        raise ValueError("the deck holds zero bytes, as UTF-16 does when read as UTF-8; use Circuit.load")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\x1a", "").split("\n")


def read_cards(text: str, file: str = "", skip: int = 0, dollars: bool = False) -> list[Card]:
    """The statements after the first `skip` lines, without `.control` blocks.

    With `dollars`, any name may start with `$`.
    """
    lines = split_lines(text)[skip:]
    if ";" in text or "$" in text or "//" in text:
        comment = _COMMENT_BESIDE_DOLLARS if dollars else _COMMENT
        lines = [comment.split(line, maxsplit=1)[0] for line in lines]
    place = f"{file}, line " if file else "line "
    cards: list[Card] = []
    continued: dict[int, list[str]] = {}
    control, open_ended = 0, False
    for number, line in enumerate(map(str.strip, lines), skip + 1):
        if not line or (first := line[0]) in "*#$":
            continue
        if control or (first == "." and line[:8].lower() == ".control"):
            control = 0 if line[:5].lower() == ".endc" else control or number
            continue
        joins, open_ended = open_ended or first == "+", line[-1] == "\\" and line.endswith("\\\\")
        line = line[:-2] or " " if open_ended else line
        # Vendors often close a model's bracket on a line of its own, without the `+`.
        if not joins and line != ")":
            cards.append(tuple.__new__(Card, (line, f"{place}{number}")))
        elif cards:
            continued.setdefault(len(cards) - 1, []).append(line.removeprefix("+").strip())
        else:
            raise DeckError(f"{place}{number}: a continuation line has nothing to continue")
    if control:
        raise DeckError(f"{place}{control}: .control has no .endc")
    for index, pieces in continued.items():
        cards[index] = Card(" ".join([cards[index].text, *pieces]).strip(), cards[index].origin)
    return cards


def sections(cards: list[Card], library: bool) -> dict[str, Items]:
    """A file's statements by `.lib` section, where "" holds those outside any.

    In a `library`, `.end` ends nothing, and a subcircuit's fault stays with that subcircuit.
    """
    keywords = {index: card.keyword for index, card in enumerate(cards) if card.text[0] == "."}
    if (
        not library
        and (end := next((at for at, word in keywords.items() if word == ".end"), None)) is not None
    ):
        if end + 1 < len(cards):
            cards[end + 1].warn("all that follows .end is passed over")
        cards, keywords = cards[:end], {at: word for at, word in keywords.items() if at < end}
    if {".endl", ".subckt", ".ends", ".macro", ".end"}.isdisjoint(keywords.values()):
        return {"": tuple(cards)}
    sectioned = ".endl" in keywords.values()
    found: dict[str, list[Card]] = {"": []}
    current = found[""]
    for index, card in enumerate(cards):
        keyword = keywords.get(index)
        if keyword == ".lib" and sectioned and re.fullmatch(r"[^\s./\\]+", card.rest):
            current = []
            found.setdefault(card.rest.strip("'\"").lower(), current)
        elif keyword == ".endl":
            current = found[""]
        elif keyword != ".end":
            current.append(card)
    return {name: _nested(section, library) for name, section in found.items()}


def _nested(cards: list[Card], library: bool) -> Items:
    levels: list[list[Card | Group]] = [[]]
    heads: list[Card] = []
    for card in cards:
        keyword = card.keyword
        if keyword in (".subckt", ".macro"):
            if len(heads) > 10 * MAX_DEPTH:
                raise card.error(f"subcircuits are nested over {MAX_DEPTH} deep")
            heads.append(card)
            levels.append([])
        elif keyword not in (".ends", ".eom"):
            levels[-1].append(card)
        elif heads:
            levels[-2].append(Group(heads.pop(), tuple(levels.pop())))
        elif not library:
            raise card.error(".ends has no .subckt")
    while heads:
        fault = heads[-1].error(".subckt has no .ends")
        if not library:
            raise fault
        # The definitions that it swallowed belong to the library.
        swallowed = [item for item in levels.pop() if isinstance(item, Group) or item.keyword == ".model"]
        levels[-1] += [Group(heads.pop(), (), fault), *swallowed]
    return tuple(levels[0])


@lru_cache(maxsize=256)
def library_sections(text: str, file: str, dollars: bool) -> dict[str, Items]:
    """An included file, parsed once for all the decks and corners that use it."""
    return sections(read_cards(text, file, 0, dollars), library=True)
