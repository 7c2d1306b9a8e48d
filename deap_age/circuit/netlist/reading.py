"""Reading a SPICE deck. A deck is data: nothing in it is ever run as a command."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from .cards import Card, DeckError, split_lines
from .deck import Deck, Overrides
from .files import read_deck
from .flat import Flat
from .lines import read_line
from .names import GROUND
from .netlist import Netlist, read_from
from .numbers import read_number

_FIRST_LINE = re.compile(r"[^\r\n]*")


def parse(
    text: str,
    path: str | os.PathLike[str] | None = None,
    *,
    titled: bool = True,
    dialect: str | None = None,
    within: Netlist | None = None,
) -> Netlist:
    """Read and check a deck, title line first. `path` names it in messages and anchors its `.include` cards.

    It may use the definitions of the netlist that it is to stand `within`.
    """
    first = _FIRST_LINE.match(text)
    title = split_lines(first[0])[0].strip() if titled and first else ""
    skip = int(titled and not title.startswith("."))
    outer = within.extended(()).source if within else None
    deck = Deck(text, Path(path) if path else None, skip, dialect or (outer.stated if outer else None), outer)
    try:
        flat = deck.elaborated(Overrides()).flat
        if deck.top().temps:
            deck.temps(Overrides())
    except DeckError as error:
        card = deck.items[0]
        if (
            not title
            and isinstance(card, Card)
            and not card.keyword
            and str(error).startswith(f"{card.origin}:")
        ):
            raise DeckError(f"{error} (if this line is a title, start it with *)") from None
        raise
    if deck.stated == "hspice":
        _check_grounds(flat)
    if not skip:
        title = " ".join(title.split()[1:]) if title.lower().startswith(".title") else ""
    elif title[:1].isalpha() and len(title.split()) > 3:
        _check_title(Card(title, f"{path}, line 1" if path else "line 1"), deck, flat)
    return read_from(deck, title=title)


def read_netlist(
    path: Path, within: Netlist | None = None, dialect: str | None = None, edit: Callable[[str], str] = str
) -> tuple[Netlist, list[Path]]:
    """The deck in a file, after an `edit` of its text, and all the files that it reads at any corner."""
    netlist = parse(edit(read_deck(path)), path, dialect=dialect, within=within)
    if not (netlist.source and netlist.source.items):
        raise ValueError(f"{path} is empty, or has only a title and comments")
    return netlist, list(dict.fromkeys([path, *netlist.source.files.texts]))


def _check_grounds(flat: Flat) -> None:
    """HSPICE has further names for ground, which to ngspice are nodes like any other."""
    tied = {
        node for part in flat.instances if part.kind == "V" and GROUND in part.nodes for node in part.nodes
    }
    for part in flat.instances:
        for node in part.nodes:
            if node not in tied and node.rpartition(".")[2] in ("gnd!", "ground"):
                raise Card("", part.origin).error(
                    f"{node!r} is ground in HSPICE but not in ngspice; name it 0"
                )


def _check_title(title: Card, deck: Deck, flat: Flat) -> None:
    """SPICE would drop a part on the first line without a word."""
    top = deck.top()
    try:
        line = read_line(title.text, top.model_home)
    except ValueError:
        return
    model = line.model.lower()
    value = line.value or next(iter(line.numbers), line.settings.get("ac", ""))
    whole = top.model_home(model) or top.subcircuit(model) if model else read_number(value) is not None
    named = any(part.name == line.name.lower() for part in flat.instances)
    if (whole or "{" in line.value) and not named and set(line.nodes) & set(flat.nodes[1:]):
        raise title.error(f"the first line is the title, so {line.name} would be lost; put a title above it")
