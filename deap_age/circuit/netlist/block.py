"""The statements of a deck or subcircuit, sorted by what they define. A card is read only once it is used."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .builtin import BUILT_IN
from .cards import Card, Group
from .files import Files
from .names import GROUND, node_name
from .options import sort_options
from .words import FIELD, assignments, split_settings

Guard = tuple[tuple[Card, bool], ...]
"""The `.if` and `.elseif` cards above a statement, each with the value that its condition must have."""

# Analyses and requests for output: they leave the circuit as it is.
_PASSED_OVER = re.compile(
    r"\.(op|dc|ac|tran|noise|tf|pz|sens|disto|sp|pss|net|four|fft|step|meas|measure|save|probe\d*|print|plot"
    r"|graph|width|backanno|wave|title|csparam|watch|(un)?prot(ect)?)"
)
_FUNCTION = re.compile(r"(\w+)\s*\(([\w\s,]*)\)\s*=?\s*(.+)")
_MODEL_NAME = re.compile(r"\S+\s+([^\s(]+)")
_BUILT_IN: dict[str, list[tuple[Card, Guard]]] = {
    name: [(Card(model.to_spice().replace("\n+", ""), ""), ())] for name, model in BUILT_IN.items()
}


class Definition(NamedTuple):
    """A parameter or a function."""

    text: str
    card: Card
    arguments: tuple[str, ...] = ()


class Block:
    def __init__(self, files: Files, parent: "Block | None" = None, head: "Template | None" = None) -> None:
        self.files, self.parent, self.head = files, parent, head
        self.parts: list[tuple[Card, Guard]] = []
        self.models: dict[str, list[tuple[Card, Guard]]] = {}
        """As in ngspice, the first card of a name counts."""
        self.bins: dict[str, list[str]] = {}
        """`nch.2` is one range of sizes of `nch`."""
        self.subcircuits: dict[str, Template] = {}
        self.params: dict[str, Definition] = {}
        self.functions: dict[str, Definition] = {}
        self.directives: list[tuple[Card, Guard]] = []
        """`.ic`, `.nodeset`, `.global`, and the `.options` that change an answer."""
        self.numerics: dict[str, Definition] = {}
        self.temps: Definition | None = None
        self._guard: Guard = ()
        self._branches: list[int] = []

    def read(self, items: Iterable[tuple[Card | Group, Path, bool]], dropped: Container[str] = ()) -> None:
        """Take statements in, but for those whose origin or text is `dropped`."""
        included_parts = []
        for item, folder, included in items:
            if isinstance(item, Group):
                subcircuit = Template(item, folder, self, bool(self._guard))
                first = self.subcircuits.setdefault(subcircuit.name.lower(), subcircuit)
                if first.card.origin and first.group != item:
                    first.namesakes.append(item.head)
            elif item.text[0] != ".":
                if item.origin not in dropped:
                    self.parts.append((item, self._guard))
                    if included:
                        included_parts.append(item)
            else:
                try:
                    self._directive(item, dropped)
                except ValueError as error:
                    if self.parent or not included or item.keyword in (".if", ".elseif", ".else", ".endif"):
                        raise item.error(error) from None
                    item.warn(f"{error}; the card is passed over")
        if self._branches:
            raise self._guard[self._branches[-1]][0].error(".if has no .endif")
        if included_parts and not self.parent:
            self._pass_over_prose(included_parts)

    def _directive(self, card: Card, dropped: Container[str]) -> None:
        keyword = card.keyword
        if keyword == ".model":
            if not (named := _MODEL_NAME.match(card.text)):
                raise ValueError(".model needs a name and a type")
            self.add_model(named[1].lower(), [(card, self._guard)])
        elif keyword in (".if", ".elseif", ".else", ".endif"):
            self._branch(card, keyword)
        elif keyword in (".ic", ".nodeset", ".global"):
            self.directives += [] if card.text in dropped else [(card, self._guard)]
        elif _PASSED_OVER.fullmatch(keyword):
            pass
        elif self._guard:
            raise card.error(f"ngspice would obey {keyword} whatever the .if around it says; move it out")
        elif keyword in (".param", ".params", ".parameter", ".func"):
            if (match := _FUNCTION.fullmatch(card.rest)) and (keyword == ".func" or "=" in card.rest):
                arguments = tuple(match[2].lower().replace(",", " ").split())
                body, further = split_settings(match[3])
                self.functions[match[1].lower()] = Definition(body.strip(), card, arguments)
                self.params |= {name: Definition(text, card) for name, text in further}
            elif keyword == ".func":
                raise ValueError("write a function as .func name(x, y) {expression}")
            else:
                for name, text in assignments(card.rest).items():
                    self.params.pop(name, None)  # The last definition counts, and so does its place.
                    self.params[name] = Definition(text, card)
        elif keyword == ".temp":
            self.temps = Definition(card.rest.lstrip("= "), card)
        elif keyword in (".options", ".option", ".opt"):
            kept, numerics, temp = sort_options(card)
            self.directives += [(kept, ())] if kept and kept.text not in dropped else []
            self.numerics |= {name: Definition(text, card) for name, text in numerics.items()}
            if temp and not (self.temps and self.temps.card.keyword == ".temp"):
                self.temps = Definition(temp, card)
        else:
            raise ValueError(f"{keyword} is not supported")

    def add_model(self, name: str, cards: list[tuple[Card, Guard]]) -> None:
        base, _, number = name.rpartition(".")
        if number.isdigit() and base and name not in self.models:
            self.bins.setdefault(base, []).append(name)
        self.models.setdefault(name, []).extend(cards)

    def inherit(self, outer: "Block") -> None:
        """Take on those definitions of another deck that this one lacks."""
        for name, cards in outer.models.items():
            self.add_model(name, cards)
        self.params, self.functions = outer.params | self.params, outer.functions | self.functions
        own = {
            name: Template(each.group, each.folder, self, files=each.files)
            for name, each in outer.subcircuits.items()
        }
        self.subcircuits = own | self.subcircuits
        self.directives += [each for each in outer.directives if each[0].keyword in (".options", ".global")]

    def _branch(self, card: Card, keyword: str) -> None:
        if keyword == ".if":
            self._branches.append(len(self._guard))
        elif not self._branches:
            raise ValueError(f"{keyword} has no .if")
        elif keyword == ".endif":
            self._guard = self._guard[: self._branches.pop()]
        elif not self._guard[-1][1]:
            raise ValueError(f"{keyword} follows .else")
        else:
            self._guard = (*self._guard[:-1], (self._guard[-1][0], False))
        if keyword in (".if", ".elseif"):
            self._guard = (*self._guard, (card, True))

    def _pass_over_prose(self, included: list[Card]) -> None:
        """A library's loose lines, such as a title, look like elements but touch nothing of the circuit."""
        words = {card: [*map(node_name, FIELD.findall(card.text))] for card, _ in self.parts}
        loose = dict.fromkeys(included)
        reached = {GROUND}.union(*(each for card, each in words.items() if card not in loose))
        touching = defaultdict(list)
        for card in loose:
            for word in _nodes(words[card]):
                touching[word].append(card)
        while reached:
            for card in touching.pop(reached.pop(), ()):
                if card in loose:
                    reached.update(words[card])
                    del loose[card]
        for card in loose:
            card.warn(f"{card.text!r:.60} is connected to nothing in the circuit, and is passed over")
        self.parts = [part for part in self.parts if part[0] not in loose]

    def model_home(self, name: str) -> "Block | None":
        """The block that defines a model for this one: itself, or one that it is written within."""
        block = self
        while name not in block.models and name not in block.bins:
            if block.parent is None:
                return block if name in _BUILT_IN else None
            block = block.parent
        return block

    def model_cards(self, name: str) -> list[tuple[Card, Guard]]:
        """Its own cards of this name, or else those of the first bin."""
        if name in self.models:
            return self.models[name]
        return self.models[self.bins[name][0]] if name in self.bins else _BUILT_IN[name]

    def subcircuit(self, name: str) -> "Template | None":
        return next((block.subcircuits[name] for block in self.lineage if name in block.subcircuits), None)

    @cached_property
    def lineage(self) -> list["Block"]:
        """Itself, then the blocks that it is written within."""
        return [self, *(self.parent.lineage if self.parent else ())]


def _nodes(words: list[str]) -> list[str]:
    """The words of a card that may be its nodes."""
    return words[1:] if words and words[0][0] in "xaegmqjp" else words[1:3]


class Template:
    """A `.subckt`, whose body is sorted when it is first used."""

    def __init__(
        self, group: Group, folder: Path, parent: Block, conditional: bool = False, files: Files | None = None
    ) -> None:
        self.group, self.card, self.folder, self.parent = group, group.head, folder, parent
        self.namesakes: list[Card] = []
        self.conditional, self.files = conditional, files or parent.files
        names, self._defaults = split_settings(re.sub(r"(?i)\bparams?\s*:", " ", self.card.rest), True)
        self.name, *self.written_pins = FIELD.findall(names) or [""]
        self.pins = tuple(node_name(pin) for word in self.written_pins if (pin := unwrapped(word)))

    @cached_property
    def defaults(self) -> dict[str, str]:
        """The parameters on its first line."""
        return dict(self._defaults)

    @cached_property
    def block(self) -> Block:
        if self.group.fault:
            raise self.group.fault
        if "optional:" in self.pins:
            raise self.card.error("OPTIONAL: pins, which PSpice's digital parts have, are not supported")
        if self.conditional:
            raise self.card.error("ngspice would define this subcircuit whatever the .if around it says")
        for later in self.namesakes:
            later.warn(f"this subcircuit is passed over for its namesake at {self.card.origin}")
        block = Block(self.files, self.parent, self)
        block.params = {name: Definition(text, self.card) for name, text in self._defaults}
        block.read(self.files.expanded(self.group.items, self.folder))
        return block


def unwrapped(node: str) -> str:
    """Drop the brackets of `E1 out 0 (a,b) 2`, but not those of KiCad's `Net-(R1-Pad1)`."""
    return node.strip("()") if node.startswith("(") or "(" not in node else node
