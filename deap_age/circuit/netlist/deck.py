"""A user's text with its files, and what it comes to at each corner."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from .block import Block
from .cards import Card, Group, read_cards, sections
from .checks import check
from .dialects import checked_dialect
from .elaboration import Elaboration, Place, Settings, constant
from .expression import Number
from .files import Files, included
from .flat import Flat
from .names import part_name, unknown
from .numbers import read_number
from .scope import Scope
from .translation import Reader, Translation
from .words import WORD

Corner = Mapping[str, float | str]
"""Values for `temp`, `lib`, parameters, and sources or passive parts of the deck, by name in any case."""

_MAX_CACHED = 2048
_MODEL = re.compile(r"\.model (\w+) ")
_BINNED = re.compile(r"\.model\s+\S+\.\d+\s", re.IGNORECASE)


class Overrides(NamedTuple):
    """A corner, checked against its deck."""

    temp: float | None = None
    lib: str = ""
    params: tuple[tuple[str, float], ...] = ()
    parts: tuple[tuple[str, float], ...] = ()


class Elaborated(NamedTuple):
    flat: Flat
    bins: frozenset[Card]


class Deck:
    """Text whose first `skip` lines are a title. It is never edited, so all that follows from it is cached.

    `extra` holds definitions that a program added, which take the place of the text's own, and `dropped`
    the origins of elements and the texts of directives that it took out. The deck may use the definitions
    of one that it stands `within`.
    """

    def __init__(
        self,
        text: str,
        path: Path | None = None,
        skip: int = 0,
        stated: str | None = None,
        within: "Deck | None" = None,
        files: Files | None = None,
        extra: str = "",
        dropped: frozenset[str] = frozenset(),
    ) -> None:
        self.text, self.path, self.skip, self.within = text, path, skip, within
        self.stated, self.extra, self.dropped = checked_dialect(stated), extra, dropped
        lowered = text.lower()
        from_ltspice = ".backanno" in lowered or lowered.partition("\n")[0].rstrip().endswith(".asc")
        self.dialect = self.stated or ("ltspice" if from_ltspice else None)
        """As stated, or as the deck shows it."""
        self.files = files or Files(dollars=self.dialect in ("ltspice", "pspice"))
        self.folder = path.parent if path else _HERE
        cards = read_cards(text, str(path or ""), skip, self.files.dollars)
        self.items = sections(cards, library=False)[""]
        self._includes = ".inc" in lowered or ".lib" in lowered
        if files is None and self._includes:  # The files may be gone by the time that a corner needs them.
            self.files.read_all(self.items, self.folder)
        if self.dialect is None and self._is_foundry_deck(lowered):
            self.dialect = "hspice"
        self.native_fails = False
        """Whether ngspice has refused the deck in its compatibility mode, but read its translation."""
        self.verbatim: dict[Reader, dict[Card, str]] = {reader: {} for reader in Reader}
        """The names of the passive parts that a writer found to need no definition and no change."""
        self._original: Deck | None = None
        """The deck that it is but for some definitions, which has done the work on the elements."""
        self._new_models: list[str] = []
        """Those definitions' names, if all are models."""
        self._forget()

    def _forget(self) -> None:
        """Start without what follows from the definitions."""
        self.view: Any = None
        """Its netlist, once something has asked for it."""
        self._tops: dict[str, Block] = {}
        self._translations: dict[tuple[Block, Reader], Translation] = {}
        self._scopes: dict[tuple[Any, ...], tuple[Scope, Settings]] = {}
        self._elaborated: dict[tuple[Any, ...], Elaborated] = {}
        vars(self).pop("variable_parts", None)

    def _is_foundry_deck(self, lowered: str) -> bool:
        """Foundries write for HSPICE, and only they cut a model into bins."""
        if self.within and self.within.dialect == "hspice":
            return True
        return any(map(_BINNED.search, [lowered] * ("lmin" in lowered) + [*self.files.texts.values()]))

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self.text, self.path, self.skip, self.stated, self.within, self.files
        return Deck, (*origin, self.extra, self.dropped)

    def edited(self, extra: list[str], dropped: frozenset[str] = frozenset()) -> "Deck":
        if not extra and not dropped:
            return self
        deck = Deck.__new__(Deck)  # Each build of a design is an edit, and need not read the text again.
        vars(deck).update(vars(self), extra="\n".join([*extra, self.extra]), dropped=self.dropped | dropped)
        names = [match[1].lower() for card in extra if (match := _MODEL.match(card))]
        deck._original, deck._new_models = (
            None if dropped else self,
            names if len(names) == len(extra) else [],
        )
        deck._forget()
        return deck

    def top(self, lib: str = "") -> Block:
        """The top level, with this section of each library, or with those that the deck names."""
        if lib not in self._tops:
            block = Block(self.files)
            if self.extra:
                cards = [Card(card.text, "") for card in read_cards(self.extra)]
                block.read((item, self.folder, False) for item in sections(cards, library=False)[""])
            items: Iterable[tuple[Card | Group, Path, bool]]
            if self._includes:
                items = self.files.expanded(self.items, self.folder, lib)
            else:
                items = ((item, self.folder, False) for item in self.items)
            if self._original:
                block.read(
                    (each for each in items if isinstance(each[0], Group) or each[0].text[0] == "."),
                    self.dropped,
                )
                block.parts = self._original.top(lib).parts
            else:
                block.read(items, self.dropped)
            if self.within:
                block.inherit(self.within.top())
            self._tops[lib] = block
        return self._tops[lib]

    def translation(self, block: Block, reader: Reader = Reader.OURS) -> Translation:
        if (found := self._translations.get((block, reader))) is None:
            found = self._translations[block, reader] = Translation(
                block, reader, self.dialect, bool(self.stated)
            )
        return found

    @cached_property
    def has_sections(self) -> bool:
        cards = (item for item in self.items if isinstance(item, Card) and item.keyword == ".lib")
        return any(included(card)[1] for card in cards)

    @cached_property
    def variable_parts(self) -> dict[str, str]:
        """The top level's sources and passive parts, by lower-case name."""
        top = self.top()
        values = {part.name for part in self.elaborated(Overrides()).flat.instances if part.kind in "RCLVI"}
        names = (part_name(card.text.split()[0]) for card, _ in top.parts)
        return {name.lower(): name for name in names if name.lower() in values}

    def corner_keys(self) -> list[str]:
        names = ["temp", *["lib"] * self.has_sections, *self.top().params]
        return list(
            dict.fromkeys(names + [name for key, name in self.variable_parts.items() if key not in names])
        )

    def overrides(self, corner: Corner) -> Overrides:
        if not corner:
            return _NOMINAL
        temp, lib = None, ""
        params: dict[str, float] = {}
        parts: dict[str, float] = {}
        for written, given in corner.items():
            key = part_name(written).lower()
            if key == "lib" and self.has_sections:
                lib = str(given).lower()
                continue
            if key != "temp" and key not in self.top().params and key not in self.variable_parts:
                raise ValueError(unknown("corner key", written, self.corner_keys()))
            value = read_number(given) if isinstance(given, str) else given
            if not isinstance(value, Real) or not math.isfinite(value):
                raise ValueError(f"the corner's {written} must be a number, not {given!r}")
            temp = float(value) if key == "temp" else temp
            if key in self.top().params:
                params[key] = float(value)
            elif key != "temp":
                parts[key] = float(value) or (1e-3 if key[0] == "r" else 0.0)
        return Overrides(temp, lib, tuple(sorted(params.items())), tuple(sorted(parts.items())))

    def scope(self, overrides: Overrides) -> tuple[Scope, Settings]:
        if (found := self._scopes.get(overrides[:3])) is None:
            scope = Scope(self.translation(self.top(overrides.lib)), temper=overrides.temp)
            scope.values |= {name: Number(value) for name, value in overrides.params}
            found = _remembered(self._scopes, overrides[:3], (scope, Settings.of(scope)))
        return found

    def elaborated(self, overrides: Overrides, card: Card | None = None) -> Elaborated:
        """The deck's own circuit, or one further card in its top scope."""
        key = (card, *overrides[:3]) if card else overrides
        if (found := self._elaborated.get(key)) is not None:
            return found
        original, new = self._original, self._new_models
        if original and new and not card and not any(map(original.top(overrides.lib).model_home, new)):
            return original.elaborated(overrides)
        scope, settings = self.scope(overrides)
        elaboration = Elaboration(self.translation, settings)
        if card:
            elaboration.parts([(card, ())], Place(scope))
            flat = elaboration.flat()
        else:
            elaboration.block(Place(scope))
            flat = elaboration.flat() if self.within else check(elaboration.flat(), elaboration.set_nodes)
        if overrides.parts and not card:
            values = dict(overrides.parts)
            instances = [
                part._replace(params={**part.params, "value": values[part.name]})
                if part.name in values
                else part
                for part in flat.instances
            ]
            flat = flat._replace(instances=tuple(instances))
        return _remembered(self._elaborated, key, Elaborated(flat, frozenset(elaboration.bins)))

    def temps(self, overrides: Overrides) -> tuple[float, ...]:
        """The temperatures that the deck names, if any."""
        scope, _ = self.scope(overrides)
        if (given := scope.block.temps) is None:
            return ()
        if not (words := WORD.findall(given.text)):
            raise given.card.error("a temperature must be a number")
        return tuple(constant(scope, word, given.card) for word in words)

    def numerics(self) -> dict[str, str]:
        scope, _ = self.scope(_NOMINAL)
        return {
            name: repr(constant(scope, given.text, given.card))
            if given.text[:1] in ("{", "'")
            else given.text
            for name, given in scope.block.numerics.items()
        }


_HERE = Path()
_NOMINAL = Overrides()


def _remembered(cache: dict[Any, Any], key: Any, value: Any) -> Any:
    if len(cache) >= _MAX_CACHED:
        cache.clear()
    cache[key] = value
    return value
