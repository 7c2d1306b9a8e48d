"""Cards of any dialect, in the terms that ngspice reads rightly. docs/decks.md lists each change."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from itertools import accumulate, combinations

from .block import Block
from .builtin import BUILT_IN
from .cards import Card
from .dialects import Spelling, ambiguous, names_in
from .lines import Line, read_line
from .models import FITTING, ModelLine, read_model
from .names import node_name, unknown
from .numbers import read_number
from .words import FIELD

_FOREVER = "1e9"
"""Seconds. ngspice's versions disagree on a pulse whose width or period is left out."""
_KINDS = {"res": "r", "cap": "c", "ind": "l", "lpnp": "pnp"}
_TEMPERATURES = {"t_measured": "tnom", "t_abs": "temp", "t_rel_global": "dtemp"}
_PSPICE_LEVELS = {6: ("8", "3.2.4"), 7: ("8", "3.2.4"), 8: ("14", "4.5.0")}
_IDEAL_DIODE = {"ron", "roff", "vfwd", "vrev", "rrev", "ilimit", "revilimit", "epsilon", "revepsilon"}
_SMOOTH_SWITCHES = {"vswitch": ("von", "1", "voff", "0"), "iswitch": ("ion", "1m", "ioff", "0")}


class Reader(Enum):
    """Whom a translation is for."""

    OURS = "our own elaboration"
    PLAIN = "ngspice as it starts"
    NATIVE = "ngspice in the dialect's compatibility mode"


class Translation:
    """Of one block's cards. `dialect` is the deck's, as `stated` by the user or else as the deck shows it."""

    def __init__(self, block: Block, reader: Reader, dialect: str | None, stated: bool) -> None:
        self.block, self.reader, self.dialect, self.stated = block, reader, dialect, stated
        self._in_pspice_mode = reader is Reader.NATIVE and dialect == "pspice"
        self._parts: dict[Card, list[Line]] = {}
        self._models: dict[Card, ModelLine] = {}
        self._expressions: dict[tuple[str, tuple[str, ...]], str] = {}

    @cached_property
    def spelling(self) -> Spelling:
        lineage = self.block.lineage
        return Spelling(
            self.dialect,
            self.reader is Reader.NATIVE,
            self.reader is not Reader.OURS,
            lambda name: any(name in block.params for block in lineage),
            lambda name: any(name in block.functions for block in lineage),
        )

    def expression(self, text: str, arguments: tuple[str, ...] = ()) -> str:
        """A value, or the body of a function of these arguments."""
        if (text, arguments) not in self._expressions:
            spelling = self.spelling
            if arguments:
                spelling = spelling._replace(
                    is_param=lambda name: name in arguments or self.spelling.is_param(name)
                )
            self._expressions[text, arguments] = spelling.mended(text)
        return self._expressions[text, arguments]

    def _warn(self, card: Card, message: str) -> None:
        if self.reader is Reader.OURS:
            card.warn(message)

    def part(self, card: Card) -> list[Line]:
        """The lines that stand for an element's card. If one is `sound`, the card needs no change."""
        if card in self._parts:
            return self._parts[card]
        with card.blamed():
            line = read_line(card.text, self.block.model_home)
            lines = [self._mended(each) for each in self._expanded(self._with_model(line, card))]
        if lines != [line]:
            lines = [each._replace(sound=False) for each in lines]
        if card.origin:  # A search makes no end of other cards.
            self._parts[card] = lines
        return lines

    def _mended(self, line: Line) -> Line:
        mended, value = self.spelling.mended, line.value
        if value.isidentifier() and not (
            self.block.parent or self.spelling.is_param(value.lower()) or line.form
        ):
            raise ValueError(f"{line.name}: {value!r} is not a number, parameter or model")
        if line.kind == "R" and read_number(value) == 0:
            value = "1m"  # As ngspice 39 has it. Later versions take 1e-12.
        settings = {
            key: ",".join(map(mended, FIELD.findall(text))) if key == "ic" else mended(text)
            for key, text in line.settings.items()
        }
        value = value and mended(value, bare=line.kind == "B")
        if line.form in ("law", "table") and value[0] not in "{'":
            value = f"{{{value}}}"
        return line._replace(value=value, settings=settings, numbers=tuple(map(mended, line.numbers)))

    def _with_model(self, line: Line, card: Card) -> Line:
        """Check an element's model, and apply what only other simulators' models say."""
        name, kind = line.model.lower(), line.kind
        if not name or kind == "X":
            return line
        if not (home := self.block.model_home(name)):
            known = [
                read_name(cards[0][0]) for block in self.block.lineage for cards in block.models.values()
            ]
            absent = self.block.files.absent
            hint = f" (copy its card from {absent[0]}, which was not found)" if absent else ""
            raise ValueError(
                unknown("model", line.model, [*known, *(m.name for m in BUILT_IN.values())]) + hint
            )
        model = _inherited(home.model_cards(name)[0][0], home)
        if kind in FITTING and _KINDS.get(model.kind, model.kind) not in FITTING[kind]:
            raise ValueError(f"{line.name} cannot use {line.model}, a {model.kind} model")
        if kind == "M" and len(line.nodes) < 4 and model.kind != "vdmos":
            raise ValueError(f"{line.name} needs 4 nodes: drain, gate, source and bulk")
        if _is_ideal_diode(model):
            if line.value or line.settings:
                raise ValueError(f"{line.name}: ngspice's ideal diode takes no area or other setting")
            return Line(f"A{line.name}", line.nodes, model=line.model, flags=line.nodes)
        if _is_smooth_switch(model):  # The switches of the PSpice mode have wrong small-signal gains.
            return _smooth_switch(line, model)
        # PSpice's R, C and L models multiply the value, where ngspice's stand in for a missing one.
        factor = model.settings.get(kind.lower(), "1") if kind in "RCL" else "1"
        if line.value and read_number(factor) != 1 and (self.dialect == "pspice" or model.kind in _KINDS):
            return line._replace(value=f"{{({line.value})*({factor})}}")
        if kind == "S" and self.dialect == "ltspice" and model.settings.get("vh", "").startswith("-"):
            self._warn(
                card, f"with a negative Vh, {line.name} switches smoothly in LTspice but abruptly here"
            )
        return line

    def _expanded(self, line: Line) -> Iterator[Line]:
        kind = line.kind
        if kind == "K" and len(line.controls) > 2:
            for number, pair in enumerate(combinations(line.controls, 2), 1):
                yield line._replace(name=f"{line.name}_{number}", controls=pair)
            return
        if kind == "B" and line.form == "r":
            line = line._replace(name=f"R{line.name}", form="")
        elif kind in "VI" and line.form:
            line = line._replace(numbers=self._waveform(line))
        elif line.form == "poly" and len(line.numbers) == 1:
            if self.dialect is None:
                raise ambiguous(
                    "a polynomial's only coefficient is a constant in ngspice, but a gain elsewhere"
                )
            constant = self.dialect == "ngspice" or len(line.controls) > 1 + (kind in "EG")
            line = line._replace(numbers=(*line.numbers, "0") if constant else ("0", *line.numbers))
        yield from _with_parasitics(line) if kind in "BCLV" else [line]

    def _waveform(self, line: Line) -> tuple[str, ...]:
        shape, numbers = line.form, list(line.numbers)
        if len(numbers) > (most := {"pulse": 7, "sin": 6, "exp": 6}.get(shape, len(numbers))):
            if any(map(read_number, numbers[most:])) or None in map(read_number, numbers[most:]):
                raise ValueError(
                    f"{line.name}: {shape} takes {most} numbers, as ngspice's versions disagree on a further "
                    "one; write a count of cycles as pwl()"
                )
            del numbers[most:]
        if shape == "pulse":
            numbers += ["0"] * (7 - len(numbers))
            endless = read_number(numbers[6]) == 0
            if read_number(numbers[5]) == 0:
                numbers[5] = _FOREVER if endless else "1e-18"
            numbers[6] = f"2{_FOREVER[1:]}" if endless else numbers[6]
        elif shape == "pwl" and self.dialect != "ngspice" and any(t[0] == "+" for t in numbers[2::2]):
            numbers[::2] = accumulate(numbers[::2], _later)
        return tuple(numbers)

    def model(self, card: Card) -> ModelLine:
        if card not in self._models:
            with card.blamed():
                model = self._model(card)
            self._models[card] = model if model == read_model(card.text) else model._replace(sound=False)
        return self._models[card]

    def _model(self, card: Card) -> ModelLine:
        model = _inherited(card, self.block)
        kind = _KINDS.get(model.kind, model.kind)
        settings = {_TEMPERATURES.get(key, key): text for key, text in model.settings.items()}
        level = read_number(settings.get("level", "1"))
        for word in model.strays:
            self._warn(card, f"{word!r} in the model {model.name} is no setting, and is passed over")
        if model.kind == "lpnp":
            settings["subs"] = "-1"
        elif kind == "vdmos":
            settings.pop("ron", None)  # LTspice's note for choosing a part
        elif kind in _SMOOTH_SWITCHES and not _is_smooth_switch(model):
            kind = "sw" if kind == "vswitch" else "csw"
        elif _is_ideal_diode(model):
            if others := ", ".join(sorted(settings.keys() - _IDEAL_DIODE)):
                self._warn(card, f"{model.name} is an ideal diode, which in ngspice has no {others}")
            kind, settings = "sidiode", {key: text for key, text in settings.items() if key in _IDEAL_DIODE}
        elif kind in ("nmos", "pmos") and level in _PSPICE_LEVELS and not self._in_pspice_mode:
            if self.dialect == "pspice" and "version" not in settings:
                settings["level"], settings["version"] = _PSPICE_LEVELS[int(level or 0)]
            elif level == 7:
                raise ambiguous("LEVEL=7 is BSIM3 in PSpice, and no model in ngspice")
        settings = {
            key: text if key == "version" else self.expression(text) for key, text in settings.items()
        }
        return model._replace(kind=kind, settings=settings)

    def captured(self, line: Line, declared: Mapping[str, object]) -> list[str]:
        """The settings of an X line that read another parameter of the subcircuit that they call.

        ngspice gives them the subcircuit's value of it, and the other simulators the caller's.
        """
        return [key for key, text in line.settings.items() if (names_in(text) - {key}) & declared.keys()]

    @cached_property
    def parameter_order(self) -> list[str]:
        """Those that need no other come first, then those that need only them, and so on."""
        params, needs = self.block.params, {}
        for name, definition in params.items():
            with suppress(ValueError):
                needs[name] = names_in(definition.text) & params.keys() - {name}
        order: list[str] = []
        while ready := [name for name in params if name not in order and needs.get(name, set()) <= {*order}]:
            order += ready
        return order + [name for name in params if name not in order]

    @property
    def calls_by_value(self) -> bool:
        return self.stated and self.dialect != "ngspice"


def read_name(card: Card) -> str:
    return card.rest.replace("(", " ").split()[0]


def _inherited(card: Card, block: Block, chain: tuple[Card, ...] = ()) -> ModelLine:
    """A model with the settings of those that it is `AKO:`, a kind of."""
    with card.blamed():
        model = read_model(card.text)
        if not model.base:
            return model
        if not (home := block.model_home(model.base.lower())):
            raise ValueError(unknown("model", model.base, block.models))
        if card in chain:
            raise ValueError(f"the model {model.name} is a kind of itself")
        base = _inherited(home.model_cards(model.base.lower())[0][0], home, (*chain, card))
    settings, rest = {**base.settings, **model.settings}, f"{base.rest} {model.rest}".strip()
    return ModelLine(model.name, model.kind or base.kind, settings, rest, sound=False)


def needs_translation(model: ModelLine) -> bool:
    """Whether the card of a diode, bipolar transistor or JFET says more than its numbers do."""
    special = {*_TEMPERATURES, *_TEMPERATURES.values(), *_IDEAL_DIODE, "version"} - {"tnom"}
    return bool(model.base or model.strays) or not special.isdisjoint(model.settings)


def _is_ideal_diode(model: ModelLine) -> bool:
    return model.kind == "d" and not _IDEAL_DIODE.isdisjoint(model.settings)


def _is_smooth_switch(model: ModelLine) -> bool:
    return model.kind in _SMOOTH_SWITCHES and {"vt", "vh", "it", "ih"}.isdisjoint(model.settings)


def _smooth_switch(line: Line, model: ModelLine) -> Line:
    """Between its two controls, the log of the resistance follows a cubic, or for a current a line."""
    on_key, on_default, off_key, off_default = _SMOOTH_SWITCHES[model.kind]
    defaults = {on_key: on_default, off_key: off_default, "ron": "1", "roff": "1e6"}
    on, off, closed, opened = (f"({model.settings.get(key, text)})" for key, text in defaults.items())
    a, b, *sensed = line.nodes
    control = f"v({sensed[0]},{sensed[1]})" if sensed else f"i({line.controls[0]})"
    x = f"min(max(({control}-{off})/({on}-{off}),0),1)"
    share = f"{x}*{x}*(3-2*{x})" if sensed else x
    return Line(f"B{line.name}", (a, b), f"v({a},{b})/{opened}*pow({opened}/{closed},{share})", form="i")


def _later(before: str, time: str) -> str:
    """A time of a `pwl`, which with a plus sign counts from the one before."""
    if time[0] != "+":
        return time
    start, step = read_number(before), read_number(time)
    return f"{{{before}{time}}}" if start is None or step is None else repr(start + step)


def _with_parasitics(line: Line) -> list[Line]:
    """Turn LTspice's `Rser`, `Lser`, `Rpar` and `Cpar` into parts, since ngspice lacks them."""
    settings, parts = dict(line.settings), []
    first, second = line.nodes
    for key in ("rser", "lser", "rpar", "cpar"):
        if read_number(value := settings.pop(key, "0")) != 0:
            nodes = line.nodes
            if key.endswith("ser"):
                inner = node_name(f"{line.name}_{key}")
                nodes, first = (first, inner), inner
            copies = {"m": settings["m"]} if "m" in settings else {}
            parts.append(Line(f"{key.title()}_{line.name}", nodes, value, settings=copies))
    return [line._replace(nodes=(first, second), settings=settings), *parts]
