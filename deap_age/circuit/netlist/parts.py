"""Elements and models, as a program makes them, and how they are written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .numbers import write_number


def written_settings(params: Mapping[str, float]) -> list[str]:
    # ngspice reads a model's version as text, and knows 4.0 but not 4.
    return [
        f"{key}={float(value) if key == 'version' else write_number(value)}" for key, value in params.items()
    ]


def one_line(*words: str | None) -> str:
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
        return one_line(self.name, *self.nodes, *self.controls, *words, self.extra, *written_settings(params))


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

    def __hash__(self) -> int:
        return hash((self.name, self.kind, len(self.params)))

    def to_spice(self) -> str:
        return self._written

    @cached_property
    def _written(self) -> str:
        settings = [*written_settings(self.params), self.extra]
        rows = [one_line(*settings[start : start + 7]) for start in range(0, len(settings), 7)]
        body = "\n+ ".join(row for row in rows if row)
        return one_line(".model", self.name, self.kind) + (f" ({body})" if body else "")
