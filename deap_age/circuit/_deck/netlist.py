"""A SPICE deck as data, and how it is written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..netlist.names import GROUND, node_name, unknown
from ..netlist.parts import Element, Model
from ..netlist.parts import one_line as _card

__all__ = ["GROUND", "Element", "Model", "Netlist", "Subcircuit", "model_names", "node_name", "unknown"]

ROOM_TEMPERATURE = 27.0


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
