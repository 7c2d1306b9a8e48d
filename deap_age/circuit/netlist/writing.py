"""A deck for ngspice: the user's own cards, without those that the circuit does not use."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import groupby

from .block import Block, Guard, Template
from .cards import Card
from .deck import Deck, Overrides
from .dialects import names_in
from .elaboration import GLOBAL_PREFIX, MULTIPLIED, mentions, voltage_settings
from .lines import Line
from .names import node_name
from .numbers import read_number
from .translation import Reader
from .words import FIELD

_PLAIN = re.compile(
    r"[RCL]\w*(?: (?!time|temper|freq|all|val|tab)\w+){2} [1-9][\d.]*(?:Meg|[kmunpfGT])?", re.ASCII
)


class Writer:
    """Finds what the top level's parts need, and writes that. `bins` are the binned models to keep."""

    def __init__(
        self, deck: Deck, reader: Reader, overrides: Overrides, bins: Collection[Card] | None
    ) -> None:
        self.deck, self.reader, self.overrides, self.bins = deck, reader, overrides, bins
        self.top = deck.top(overrides.lib)
        self._lines: dict[Block, list[tuple[Card, Guard, list[Line]]]] = {}
        self._models: dict[Block, dict[tuple[Card, Guard], None]] = defaultdict(dict)
        self._calls: dict[Template, list[tuple[Block, Line]]] = defaultdict(list)
        self._names = {"m"}
        self._multiplied: set[Block] = set()
        self._global_nodes: dict[str, None] = {}

    def cards(self, added: Iterable[Card] = ()) -> list[str]:
        self._reach(self.top, [*self.top.parts, *((card, ()) for card in added)])
        self._close()
        cards = list(self._block(self.top))
        if self._global_nodes:
            cards.insert(0, f".global {' '.join(self._global_nodes)}")
        if self.bins and self.deck.dialect == "hspice" and not any("wnflag" in card for card in cards):
            cards.insert(0, ".options wnflag=1")  # HSPICE chooses a bin by the width of one finger.
        return cards

    def definition(self, template: Template) -> list[str]:
        """One subcircuit, without the definitions around it."""
        self._reach(template.block, template.block.parts)
        self._names.update(template.block.params)
        self._close()
        return list(self._subcircuit(template))

    def _reach(self, block: Block, parts: Iterable[tuple[Card, Guard]]) -> None:
        translation = self.deck.translation(block, self.reader)
        found = self._lines[block] = []
        top, verbatim, changed = (
            block is self.top,
            self.deck.verbatim[self.reader],
            dict(self.overrides.parts),
        )
        for card, guard in parts:
            known = (name := verbatim.get(card)) and name not in changed
            if top and (known or (not card.origin and _PLAIN.fullmatch(card.text))):
                found.append((card, guard, []))
                continue
            try:
                lines = translation.part(card)
                for line in lines:
                    self._use(line, block)
            except ValueError as error:
                if guard:  # Had its condition held, the elaboration would have failed already.
                    continue
                raise card.error(error) from None
            found.append((card, guard, lines))
            if top and card.origin and len(lines) == 1 and _is_verbatim(lines[0]):
                verbatim[card] = lines[0].name.lower()
        for card, guard in block.directives:
            with card.blamed():
                self._read(block, [text for _, text in _settings(card)], guard)
        for guard in {guard for _, guard, _ in found}:
            self._read(block, [], guard)

    def _read(self, block: Block, texts: Iterable[str], guard: Guard = ()) -> None:
        translation = self.deck.translation(block, self.reader)
        for text in (*texts, *(card.rest for card, _ in guard)):
            self._names |= names_in(translation.expression(text))

    def _use(self, line: Line, block: Block) -> None:
        self._names.update(*map(names_in, line.expressions()))
        self._global_nodes |= {node: None for node in line.nodes if node.startswith(GLOBAL_PREFIX)}
        name = line.model.lower()
        if line.kind == "X":
            if not (template := block.subcircuit(name)):
                raise ValueError(f"unknown subcircuit {line.model!r}")
            if template.block not in self._lines:
                self._reach(template.block, template.block.parts)
                with template.card.blamed():
                    self._read(template.block, template.defaults.values())
            self._calls[template].append((block, line))
        elif name and (home := block.model_home(name)):
            if name in home.bins and name not in home.models:
                cards = [home.models[each][0] for each in home.bins[name]]
                cards = [each for each in cards if self.bins is None or each[0] in self.bins]
            else:
                cards = home.model_cards(name)
                cards = cards[: next((at + 1 for at, (_, guard) in enumerate(cards) if not guard), None)]
            for card, guard in cards:
                if (card, guard) not in self._models[home]:
                    model = self.deck.translation(home, self.reader).model(card)
                    self._names.update(*map(names_in, model.expressions()))
                    self._read(home, [], guard)
                    self._models[home][card, guard] = None

    def _close(self) -> None:
        """Add the parameters and functions that those in use need, and find what is multiplied."""
        done: set[str] = set()
        fixed = dict(self.overrides.params)
        while names := self._names - done:
            done |= names
            for block in self._lines:
                translation = self.deck.translation(block, self.reader)
                for table in (block.params, block.functions):
                    for name in names & table.keys():
                        if not (table is self.top.params and name in fixed):
                            text, card, arguments = table[name]
                            with card.blamed():
                                self._names |= names_in(translation.expression(text, arguments)) - {
                                    *arguments
                                }
        while more := {
            template.block
            for template, calls in self._calls.items()
            if template.block not in self._multiplied
            and "m" not in template.block.params
            and any("m" in line.settings or caller in self._multiplied for caller, line in calls)
        }:
            self._multiplied |= more

    def _multiplies(self, block: Block) -> bool:
        """Whether to spell out a subcircuit's multiplier, which ngspice applies to only some of its lines."""
        if block not in self._multiplied:
            return False
        simple = all(
            not guard and all(line.kind in "RCLDQMV" and "m" not in line.settings for line in lines)
            for _, guard, lines in self._lines[block]
        )
        return not (simple and self.reader is Reader.NATIVE and self.deck.dialect == "hspice")

    def _block(self, block: Block) -> Iterator[str]:
        translation = self.deck.translation(block, self.reader)
        fixed = dict(self.overrides.params) if block is self.top else {}
        for name, (text, card, _) in block.params.items():
            if name in self._names and not (block.head and card is block.head.card):
                yield f".param {name}={fixed[name] if name in fixed else translation.expression(text)}"
        for name, (text, _, arguments) in block.functions.items():
            if name in self._names and name != "if":
                body = _bare(translation.expression(text, arguments))
                yield f".func {name}({','.join(arguments)}) {{{body}}}"
        if block is not self.top and block.numerics:
            yield " ".join(
                [".options", *(f"{key}={d.text}".rstrip("=") for key, d in block.numerics.items())]
            )
        guarded = [(guard, self._directive(card, block)) for card, guard in block.directives]
        multiplies = self._multiplies(block)
        for card, guard, lines in self._lines[block]:
            if not lines:
                guarded.append((guard, card.text))
                continue
            edited = [self._edited(line, block, multiplies) for line in lines]
            for line in edited:
                yield from (f".param {name}={text}" for name, text in self._passed(line, block).values())
            edited = [self._call(line, block) if line.kind == "X" else line for line in edited]
            same = edited == lines and all(line.sound for line in lines)
            guarded += [(guard, text) for text in ([card.text] if same else map(Line.written, edited))]
        for card, guard in self._models[block]:
            model = translation.model(card)
            guarded.append((guard, _wrapped(card.text if model.sound else model.written())))
        for guard, group in groupby(guarded, key=lambda each: each[0]):
            tests = [
                f"(({_bare(translation.expression(c.rest))}){'!=' if holds else '=='}0)" for c, holds in guard
            ]
            yield from [f".if ({'&&'.join(tests)})"] * bool(guard)
            yield from (text for _, text in group)
            yield from [".endif"] * bool(guard)
        for template in block.subcircuits.values():
            if template in self._calls:
                yield from self._subcircuit(template)

    def _directive(self, card: Card, block: Block) -> str:
        mended = self.deck.translation(block, self.reader).expression
        if card.keyword == ".global":
            return " ".join([".global", *map(node_name, FIELD.findall(card.rest))])
        if card.keyword == ".options":
            return re.sub(r"=(\S+)", lambda value: f"={mended(value[1])}", card.text)
        return " ".join([card.keyword, *(f"v({node})={mended(text)}" for node, text in _settings(card))])

    def _edited(self, line: Line, block: Block, multiplies: bool) -> Line:
        if block is self.top and (value := dict(self.overrides.parts).get(line.name.lower())) is not None:
            return line._replace(value=repr(value))
        if not multiplies or line.kind not in MULTIPLIED or line.form == "v":
            return line
        own = line.settings.get("m", "1")
        repeated = self.deck.dialect in (None, "ngspice") and names_in(own) == {"m"}
        m = "m" if own == "1" or repeated else f"m*({_bare(own)})"
        others = {key: text for key, text in line.settings.items() if key != "m"}
        if line.kind == "B":
            return line._replace(value=f"{{{m}*({_bare(line.value)})}}", settings=others)
        if line.form == "poly":
            return line._replace(
                numbers=tuple(f"{{{m}*({_bare(c)})}}" for c in line.numbers), settings=others
            )
        return line._replace(settings={**others, "m": f"{{{m}}}"})

    def _passed(self, line: Line, block: Block) -> dict[str, tuple[str, str]]:
        """The settings that the caller must work out itself, each with a parameter to hold it."""
        translation = self.deck.translation(block, self.reader)
        template = block.subcircuit(line.model.lower()) if line.kind == "X" else None
        if template is None or not translation.calls_by_value:
            return {}
        keys = translation.captured(line, template.block.params)
        return {key: (re.sub(r"\W", "_", f"{line.name.lower()}_{key}_"), line.settings[key]) for key in keys}

    def _call(self, line: Line, block: Block) -> Line:
        held = {key: f"{{{name}}}" for key, (name, _) in self._passed(line, block).items()}
        template = block.subcircuit(line.model.lower())
        name = self._unique.get(template, line.model) if template else line.model
        return line._replace(model=name, settings={**line.settings, **held})

    @cached_property
    def _unique(self) -> dict[Template, str]:
        """New names for inner subcircuits that have namesakes, whose parameters ngspice would mix up."""
        counts = Counter(template.name.lower() for template in self._calls)
        return {
            template: f"{template.name}_{number}_"
            for number, template in enumerate(self._calls)
            if counts[template.name.lower()] > 1 and template.parent is not self.top
        }

    def _subcircuit(self, template: Template) -> Iterator[str]:
        block, calls = template.block, [line for _, line in self._calls.get(template, ())]
        mended = self.deck.translation(block, self.reader).expression
        defaults = {name: mended(text) for name, text in template.defaults.items()}
        for key in dict.fromkeys(key for line in calls for key in line.settings):
            if key not in block.params and key != "m" and mentions(block, key):
                if not all(key in line.settings for line in calls):
                    raise template.card.error(
                        f"{template.name} is given {key} only at times; give it a default"
                    )
                defaults[key] = "0"
        defaults |= {"m": "1"} if self._multiplies(block) else {}
        settings = [f"{name}={text}" for name, text in defaults.items()]
        yield " ".join(
            [
                ".subckt",
                self._unique.get(template, template.name),
                *template.pins,
                *["params:"] * bool(settings),
                *settings,
            ]
        )
        yield from self._block(block)
        yield ".ends"


def _is_verbatim(line: Line) -> bool:
    plain = line.kind in "RCL" and line.sound and not (line.model or line.settings or line.form)
    return plain and read_number(line.value) is not None and GLOBAL_PREFIX not in "".join(line.nodes)


def _settings(card: Card) -> list[tuple[str, str]]:
    if card.keyword == ".options":
        return [
            (name, text)
            for name, _, text in (word.partition("=") for word in FIELD.findall(card.rest))
            if text
        ]
    return [] if card.keyword == ".global" else voltage_settings(card)


def _bare(text: str) -> str:
    """An expression without its braces or quotes."""
    return (
        text[1:-1]
        if text[0] == "'" or (text[0] == "{" and "{" not in text[1:] and text[-1] == "}")
        else text.replace("{", "(").replace("}", ")")
    )


def _wrapped(text: str) -> str:
    return re.sub(r"(.{80,106}) +(?=\S)", r"\1\n+ ", text)
