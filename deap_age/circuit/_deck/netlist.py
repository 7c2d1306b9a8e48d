"""A SPICE deck as data, and how it is written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

from .numbers import write_number

GROUND = "0"
ROOM_TEMPERATURE = 27.0

# ngspice takes `gnd` for ground, crashes on a node called `temper`, and has vectors with the other names.
_RENAMED = {"gnd": GROUND} | {name: f"{name}_" for name in ("temper", "time", "frequency", "all")}


def node_name(name: object) -> str:
    """A node's name as it is stored: in lower case, with `0` for ground."""
    lowered = str(name).lower().replace("(", "_").replace(")", "_")
    return _RENAMED.get(lowered, lowered)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is not among the known ones, and which was probably meant."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, n=1):
        return f"unknown {what} {name!r}; did you mean {choices[close[0]]!r}?"
    listed = ", ".join(list(choices.values())[:12]) + (", …" if len(choices) > 12 else "")
    return f"unknown {what} {name!r}; " + (f"choose from {listed}" if choices else "there is none")


def _assignments(params: Mapping[str, float]) -> list[str]:
    return [f"{key}={write_number(value)}" for key, value in params.items()]


def _card(*words: str | None) -> str:
    """Join words into one line, whatever line breaks they hold."""
    return " ".join(" ".join(word for word in words if word).split())


@dataclass(frozen=True)
class Element:
    """One part of a circuit. The first letter of its name says what it is."""

    name: str
    nodes: tuple[str, ...]
    value: float | None = None
    """Ohms, farads, henries, a gain, a source's DC value, or the area of a diode or transistor."""
    model: str | None = None
    """The name of its model or subcircuit."""
    params: Mapping[str, float] = field(default_factory=dict)
    """By lower-case name. A source's small signal is `ac` and `acphase`."""
    controls: tuple[str, ...] = ()
    """The elements that it reads: the source of an F, H or W, the inductors of a K."""
    waveform: str = ""
    """A source's course in time, such as `sin(0 1 1k)`."""
    extra: str = ""
    """The rest of the line, which only ngspice understands."""
    origin: str = field(default="", compare=False, repr=False)
    """The file and line that it was read from."""

    @property
    def kind(self) -> str:
        return self.name[0].upper()

    @property
    def opaque(self) -> bool:
        """Whether the line says more about op, dc or ac than its numbers do."""
        return bool(self.extra)

    def to_spice(self) -> str:
        value = None if self.value is None else write_number(self.value)
        params = dict(self.params)
        if self.kind in "VI":
            signal = [write_number(params.pop(key)) for key in ("ac", "acphase") if key in params]
            words = [value and f"DC {value}", "AC" if signal else None, *signal, self.waveform]
        elif self.kind in "DJQZ":
            words = [self.model, value and f"area={value}"]
        else:
            words = [value, self.model]
        return _card(self.name, *self.nodes, *self.controls, *words, self.extra, *_assignments(params))


@dataclass(frozen=True)
class Model:
    """A `.model` card. `kind` is its type in lower case: `npn`, `pnp`, `d`, `nmos`, `pmos` and so on."""

    name: str
    kind: str
    params: Mapping[str, float] = field(default_factory=dict)
    extra: str = ""
    """Settings that are not plain numbers."""
    origin: str = field(default="", compare=False, repr=False)

    @property
    def opaque(self) -> bool:
        return bool(self.extra)

    def to_spice(self) -> str:
        return self._written

    @cached_property
    def _written(self) -> str:
        settings = [*_assignments(self.params), self.extra]
        rows = [_card(*settings[start : start + 7]) for start in range(0, len(settings), 7)]
        body = "\n+ ".join(row for row in rows if row)
        return _card(".model", self.name, self.kind) + (f" ({body})" if body else "")


@dataclass(frozen=True)
class Netlist:
    """A deck without its analyses, or the inside of a subcircuit."""

    title: str = ""
    elements: tuple[Element, ...] = ()
    models: tuple[Model, ...] = ()
    subcircuits: tuple["Subcircuit", ...] = ()
    directives: tuple[str, ...] = ()
    """Cards that could change an answer: `.options`, `.nodeset`, `.ic` and `.global`."""
    definitions: tuple[str, ...] = ()
    """`.param` and `.func` cards, for the expressions that are left to ngspice."""
    temps: tuple[float, ...] = (ROOM_TEMPERATURE,)
    """In °C, for analyses that name no temperature."""
    numerics: Mapping[str, str] = field(default_factory=dict)
    """Options that only say how ngspice is to reach the answer, such as `reltol`."""

    @property
    def nodes(self) -> list[str]:
        """Ground, then the other nodes in order of appearance."""
        return list(dict.fromkeys([GROUND, *(node for part in self.elements for node in part.nodes)]))

    def element(self, name: str) -> Element | None:
        return next((part for part in self.elements if part.name.lower() == name.lower()), None)

    def model(self, name: str) -> Model | None:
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
        return replace(
            self,
            elements=(*self.elements, *elements),
            models=tuple({model.name.lower(): model for model in (*self.models, *models)}.values()),
            subcircuits=tuple({sub.name.lower(): sub for sub in (*self.subcircuits, *subcircuits)}.values()),
        )

    def references(self) -> set[str]:
        """The lower-case names of the models and subcircuits in use, at any depth."""
        names = {part.model.lower() for part in self.elements if part.model}
        pending = {block.name.lower(): block for block in self.subcircuits}
        while reached := names & pending.keys():
            for name in reached:
                names |= pending.pop(name).body.references()
        return names

    def cards(self) -> Iterator[str]:
        """The deck's statements, without the models and subcircuits that nothing uses."""
        used = self.references()
        yield from map(_card, (*self.definitions, *self.directives))
        if self.numerics:
            yield _card(".options", *(f"{key}={value}".rstrip("=") for key, value in self.numerics.items()))
        yield from (part.to_spice() for part in self.elements)
        yield from (model.to_spice() for model in self.models if used & model_names(model.name))
        yield from (block.to_spice() for block in self.subcircuits if block.name.lower() in used)

    def to_spice(self, analyses: Iterable[str] = ()) -> str:
        """A whole deck that needs no other file. `analyses` are further cards, such as `.op`."""
        # ngspice obeys a first line that starts like a command.
        title = re.sub(r"^[\W_]+", "", _card(self.title)) or "circuit"
        temp = [f".temp {self.temps[0]:.12g}"] if self.temps[0] != ROOM_TEMPERATURE else []
        return "\n".join([title, *self.cards(), *temp, *map(_card, analyses), ".end", ""])


def model_names(name: str) -> set[str]:
    """The names that a model answers to: `nch.2` is one size range of `nch`."""
    return {name.lower(), re.sub(r"\.\d+$", "", name.lower())}


@dataclass(frozen=True)
class Subcircuit:
    """A `.subckt` block."""

    name: str
    pins: tuple[str, ...]
    body: Netlist = Netlist()
    params: Mapping[str, str] = field(default_factory=dict)
    """Its parameters' defaults, as written."""
    origin: str = field(default="", compare=False, repr=False)
    fault: str = ""
    """Why its body could not be read. That is an error only if it is used."""

    def to_spice(self) -> str:
        defaults = [f"{key}={value}" for key, value in self.params.items()]
        head = _card(".subckt", self.name, *self.pins, "params:" if defaults else None, *defaults)
        return "\n".join([head, *self.body.cards(), ".ends"])
