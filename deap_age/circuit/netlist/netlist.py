"""A circuit as data: what a deck says, with whatever a program has added."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .block import Block, Template
from .builtin import BUILT_IN
from .cards import Card
from .checks import check
from .deck import Corner, Deck, Overrides
from .dialects import MODES
from .expression import Number
from .flat import Flat, initial_value
from .lines import Line
from .names import GROUND
from .numbers import write_number
from .parts import Element, Model, one_line
from .scope import Lacking, Scope
from .translation import Reader
from .writing import Writer

ROOM_TEMPERATURE = 27.0
NOMINAL: Corner = {}


class Script(NamedTuple):
    """A deck, and the `ngbehavior` in which ngspice is to read it."""

    text: str
    mode: str


@dataclass(frozen=True)
class Netlist:
    """A deck without its analyses, or the inside of a subcircuit.

    One that was read from text keeps that text, also through `extended` and `dataclasses.replace`. Its
    fields then show the top level's values at the nominal corner.
    """

    title: str = ""
    elements: tuple[Element, ...] = ()
    models: tuple[Model, ...] = ()
    subcircuits: tuple["Subcircuit", ...] = ()
    directives: tuple[str, ...] = ()
    """Cards that could change an answer: `.options`, `.nodeset`, `.ic` and `.global`."""
    definitions: tuple[str, ...] = ()
    """`.param` and `.func` cards."""
    temps: tuple[float, ...] = (ROOM_TEMPERATURE,)
    """In °C, for analyses that name no temperature."""
    numerics: Mapping[str, str] = field(default_factory=dict)
    """Options that only say how ngspice is to reach the answer, such as `reltol`."""
    source: Deck | None = field(default=None, compare=False, repr=False)
    """The text that it was read from."""

    @property
    def nodes(self) -> list[str]:
        """Ground, then the top level's other nodes in order of appearance."""
        return list(dict.fromkeys([GROUND, *(node for part in self.elements for node in part.nodes)]))

    @property
    def dialect(self) -> str:
        return self._deck.dialect or "ngspice"

    def element(self, name: str) -> Element | None:
        return next((part for part in self.elements if part.name.lower() == name.lower()), None)

    def model(self, name: str) -> Model | None:
        """The model of this name. A binned one shows as its first bin, under the name that they share."""
        return next((model for model in self.models if model.name.lower() == name.lower()), None)

    def subcircuit(self, name: str) -> "Subcircuit | None":
        return next((block for block in self.subcircuits if block.name.lower() == name.lower()), None)

    def extended(
        self,
        elements: Iterable[Element],
        models: Iterable[Model] = (),
        subcircuits: Iterable["Subcircuit"] = (),
    ) -> "Netlist":
        """A copy with more in it. A model or subcircuit takes the place of one with the same name."""
        deck = self._deck.edited(_foreign(self._deck, models, subcircuits))
        settings = {name: vars(self)[name] for name in ("title", "temps", "numerics") if name in vars(self)}
        return read_from(deck, (*self._added, *elements), **settings)

    def corner_keys(self) -> list[str]:
        """What a corner may set: `temp`, `lib`, parameters, sources and passive parts."""
        return self._deck.corner_keys()

    def flatten(self, corner: Corner = NOMINAL) -> Flat:
        """The circuit at a corner, as primitive devices with numbers."""
        deck = self._deck
        overrides = deck.overrides(corner)
        flat = deck.elaborated(overrides).flat
        if not self._added:
            return flat
        parts = [flat, *(deck.elaborated(overrides, card).flat for card in self._added_cards)]
        instances = tuple(instance for part in parts for instance in part.instances)
        lacking = tuple(dict.fromkeys(phrase for part in parts for phrase in part.lacking))
        ic, nodeset = (
            {k: v for part in parts for k, v in getattr(part, name).items()} for name in ("ic", "nodeset")
        )
        return check(Flat(instances, ic, nodeset, flat.options, lacking), {})

    def flatten_part(self, element: Element, corner: Corner = NOMINAL) -> Flat:
        """One further element alone, as it would be at this deck's top level."""
        return self._deck.elaborated(self._deck.overrides(corner), _card(element)).flat

    def temps_at(self, corner: Corner = NOMINAL) -> tuple[float, ...]:
        """The corner's temperature, or else the netlist's own."""
        overrides = self._deck.overrides(corner)
        if overrides.temp is not None:
            return (overrides.temp,)
        own = self._deck.temps(Overrides())
        return self._deck.temps(overrides) if own == self.temps else self.temps

    def cards(self, corner: Corner = NOMINAL) -> Iterator[str]:
        """The deck's statements, without the definitions that nothing uses."""
        return self._cards(Reader.PLAIN, corner, self.numerics)

    def to_spice(self, analyses: Iterable[str] = (), corner: Corner = NOMINAL) -> str:
        """A whole deck that plain ngspice runs with no other file. `analyses` are cards such as `.op`."""
        temp = self.temps_at(corner)[0]
        last = [f".temp {temp:.12g}"] * (temp != ROOM_TEMPERATURE) + [*map(one_line, analyses)]
        return self._text([*self.cards(corner), *last])

    def script(
        self, corner: Corner = NOMINAL, numerics: Mapping[str, str] = {}, native: bool = True
    ) -> Script:
        """The user's own cards for ngspice in the mode of their dialect, or if not `native` as `to_spice`.

        The deck's own options override `numerics`.
        """
        deck = self._deck
        # That mode defines these names in every subcircuit, and renumbers levels that are right already.
        clash = self.dialect == "pspice" and re.search(
            r"(?im)^\.(param|subckt).*\b(vt|temp|gmin)\s*=|version=", "\n".join(self.cards(corner))
        )
        mode = MODES[self.dialect] if native and not clash and not deck.native_fails else ""
        cards = self._cards(Reader.NATIVE if mode else Reader.PLAIN, corner, {**numerics, **self.numerics})
        return Script(self._text(cards), mode)

    def falls_back(self, corner: Corner, status: Callable[[str], str]) -> bool:
        """Give up a compatibility mode that refused the deck, if plain ngspice reads its translation."""
        self._deck.native_fails = status(self.script(corner, native=False).text) != "refused"
        return self._deck.native_fails

    def _cards(self, reader: Reader, corner: Corner, numerics: Mapping[str, str]) -> Iterator[str]:
        deck = self._deck
        overrides = deck.overrides(corner)
        bins = [deck.elaborated(overrides, card).bins for card in (None, *self._added_cards)]
        if numerics:
            yield one_line(".options", *(f"{key}={value}".rstrip("=") for key, value in numerics.items()))
        yield from Writer(deck, reader, overrides, frozenset().union(*bins)).cards(self._added_cards)

    def _text(self, cards: Iterable[str]) -> str:
        # ngspice obeys a first line that starts like a command.
        return "\n".join([re.sub(r"^[\W_]+", "", one_line(self.title)) or "circuit", *cards, ".end", ""])

    @cached_property
    def _added_cards(self) -> list[Card]:
        return [*map(_card, self._added)]

    @property
    def _deck(self) -> Deck:
        return self._edits[0]

    @property
    def _added(self) -> tuple[Element, ...]:
        return self._edits[1]

    @cached_property
    def _edits(self) -> tuple[Deck, tuple[Element, ...]]:
        """The fields, as the text that they came from and the elements that it lacks."""
        deck = self.source or Deck("")
        read = _view(deck)
        present = {part.name: part for part in self.elements}
        gone = {part.origin for part in read.elements if present.get(part.name) != part}
        kept = {part.name: part for part in read.elements if part.origin not in gone}
        added = tuple(part for part in self.elements if kept.pop(part.name, None) is None)
        cards = [card for card in self.directives if card not in read.directives]
        cards += (
            []
            if self.definitions is read.definitions
            else [c for c in self.definitions if c not in read.definitions]
        )
        extra = [*map(one_line, cards), *_foreign(deck, self.models, self.subcircuits)]
        return deck.edited(extra, frozenset(gone | {*read.directives} - {*self.directives})), added


@dataclass(frozen=True)
class Subcircuit:
    """A `.subckt` block."""

    name: str
    pins: tuple[str, ...]
    body: Netlist = field(default_factory=Netlist)
    params: Mapping[str, str] = field(default_factory=dict)
    """Its parameters' defaults, as written on its first line or in its `.param` cards."""
    origin: str = field(default="", compare=False, repr=False)

    def to_spice(self) -> str:
        """Its definition, without those of the models and subcircuits outside it that it uses."""
        if isinstance(body := self.body, _Read) and (template := body.template):
            return "\n".join(Writer(body._deck, Reader.PLAIN, Overrides(), None).definition(template))
        defaults = [f"{key}={value}" for key, value in self.params.items()]
        head = one_line(".subckt", self.name, *self.pins, "params:" if defaults else None, *defaults)
        parts: list[Element | Model | Subcircuit] = [*body.elements, *body.models, *body.subcircuits]
        cards = map(one_line, (*body.definitions, *body.directives))
        return "\n".join([head, *cards, *(part.to_spice() for part in parts), ".ends"])


def _card(element: Element) -> Card:
    return Card(element.to_spice(), element.origin)


def _foreign(deck: Deck, models: Iterable[Model], subcircuits: Iterable[Subcircuit]) -> list[str]:
    """The cards of the definitions that are not the deck's own. Those must stay free to follow corners."""
    cards = []
    for model in reversed(tuple(models)):
        name = model.name.lower()
        if not deck.top().model_home(name) or model != (_view(deck).model(name) or BUILT_IN.get(name)):
            cards.append(model.to_spice())
    for block in reversed(tuple(subcircuits)):
        own, given = deck.top().subcircuits.get(block.name.lower()), getattr(block.body, "template", None)
        if not (own and given and own.group == given.group):
            cards.append(block.to_spice())
    return cards


def read_from(
    deck: Deck, added: tuple[Element, ...] = (), within: tuple[str, ...] = (), **fields: Any
) -> Netlist:
    """The netlist of a deck, or of the subcircuit at the path `within`. Its fields are filled on demand."""
    netlist = object.__new__(_Read)
    vars(netlist).update(fields, source=deck, _edits=(deck, added), _path=within)
    return netlist


def _view(deck: Deck) -> Netlist:
    """The one netlist of a deck as it stands."""
    if deck.view is None:
        deck.view = read_from(deck)
    return deck.view


class _Read(Netlist):
    """A simulation needs none of the fields, and those of a foundry's library are many."""

    _path: tuple[str, ...] = ()

    @property
    def template(self) -> Template | None:
        block, template = self._deck.top(), None
        for name in self._path:
            block = template.block if template else block
            template = block.subcircuits[name]
        return template

    @property
    def _scope(self) -> Scope:
        scope, _ = self._deck.scope(Overrides())
        for name in self._path:
            scope = Scope(self._deck.translation(scope.block.subcircuits[name].block), scope)
        return scope

    def _shared(self, name: str) -> Any:
        """A field of the deck's own netlist, unless this is that one or a subcircuit's."""
        return None if self._path or self is (view := _view(self._deck)) else getattr(view, name)

    @cached_property
    def elements(self) -> tuple[Element, ...]:
        if (own := self._shared("elements")) is not None:
            return (*own, *self._added)
        scope = self._scope
        cards = [card for card, guard in scope.block.parts if scope.holds(guard)]
        return tuple(_element(line, card, scope) for card in cards for line in scope.translation.part(card))

    @cached_property
    def models(self) -> tuple[Model, ...]:
        own = self._shared("models")
        if own is None:
            own = tuple(_models(self._scope))
        used = {(part.model or "").lower() for part in self.elements} - {model.name.lower() for model in own}
        return own + tuple(model for name, model in BUILT_IN.items() if name in used and not self._path)

    @cached_property
    def subcircuits(self) -> tuple[Subcircuit, ...]:
        if (own := self._shared("subcircuits")) is not None:
            return own
        return tuple(
            Subcircuit(
                each.name,
                each.pins,
                read_from(self._deck, (), (*self._path, name)),
                _defaults(each),
                each.card.origin,
            )
            for name, each in self._scope.block.subcircuits.items()
        )

    @cached_property
    def directives(self) -> tuple[str, ...]:
        return tuple(card.text for card, _ in self._scope.block.directives)

    @cached_property
    def definitions(self) -> tuple[str, ...]:
        if (own := self._shared("definitions")) is not None:
            return own
        block = self._scope.block
        cards = dict.fromkeys(each.card for each in (*block.params.values(), *block.functions.values()))
        return tuple(card.text for card in cards if card.keyword != ".subckt")

    @cached_property
    def temps(self) -> tuple[float, ...]:
        return self._deck.temps(Overrides()) or (ROOM_TEMPERATURE,)

    @cached_property
    def numerics(self) -> Mapping[str, str]:
        return self._deck.numerics()


def _defaults(template: Template) -> dict[str, str]:
    try:
        return {name: definition.text for name, definition in template.block.params.items()}
    except ValueError:  # Its fault counts only once it is used.
        return template.defaults


def _known(text: str, scope: Scope) -> float | None:
    with suppress(ValueError, Lacking):
        if isinstance(tree := scope.fold(text), Number):
            return tree.value
    return None


def _sorted(settings: Mapping[str, str], scope: Scope) -> tuple[dict[str, float], list[str]]:
    """The settings that are numbers, and the text of the rest."""
    values = {key: _known(text, scope) for key, text in settings.items()}
    numbers = {key: value for key, value in values.items() if value is not None}
    return numbers, [f"{key}={text}" for key, text in settings.items() if key not in numbers]


def _models(scope: Scope) -> Iterator[Model]:
    block: Block = scope.block
    for name in (*block.models, *(name for name in block.bins if name not in block.models)):
        with suppress(ValueError):  # A fault counts only once the model is used.
            if card := next((card for card, guard in block.model_cards(name) if scope.holds(guard)), None):
                line = scope.translation.model(card)
                params, rest = _sorted(line.settings, scope)
                written = line.name if name in block.models else line.name.rpartition(".")[0]
                yield Model(written, line.kind, params, one_line(line.rest, *rest), card.origin)


def _element(line: Line, card: Card, scope: Scope) -> Element:
    name, kind, origin = line.name, line.kind, card.origin
    if kind == "A":
        return Element(name, (), model=line.model, controls=line.flags, origin=origin)
    value = _known(line.value, scope) if line.value else None
    params, rest = _sorted(line.settings, scope)
    numbers = [number for text in line.numbers if (number := _known(text, scope)) is not None]
    source = kind in "VI" and len(numbers) == len(line.numbers)
    if (line.form and not source) or (line.value and value is None):
        extra = "".join(line.written().split(maxsplit=len(line.nodes) + 1)[len(line.nodes) + 1 :])
        return Element(name, line.nodes, extra=extra, origin=origin)
    waveform = ""
    if line.form:
        repeats = [f"{key}={write_number(params.pop(key))}" for key in ("r", "td") if key in params]
        waveform = one_line(f"{line.form}({' '.join(map(write_number, numbers))})", *repeats)
    if source and value is None:
        value = initial_value(line.form, numbers)
    extra = one_line(*line.flags, *rest)
    if value is None and waveform:
        waveform, extra = "", one_line(waveform, extra)
    return Element(
        name, line.nodes, value, line.model or None, params, line.controls, waveform, extra, origin
    )
