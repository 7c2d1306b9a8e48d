"""Problem files: a specification and the wishes for its winner, in TOML."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainValidator

from deap_common.mistakes import SettingError, setting, unknown
from deap_common.settings import Settings, Several, Whole, toml_file

from ..coding.devices import device_set
from ..coding.encode import encode
from ..coding.topology import fixed_topology
from ..devices.components import Part
from ..goals.curves import locate, quantity
from ..goals.datasheet import MAX_PARTS, PART_TOLERANCES
from ..goals.goal import Goal
from ..goals.schedule import between_points
from ..goals.series import SERIES
from ..netlist.bench import Testbench
from ..netlist.reading import read_netlist
from ..simulation.circuit import Circuit
from .specification import Specification, mounted

_LIBRARY = re.compile(r"""(?im)^([ \t]*\.lib[ \t]+)(?:"[^"\n]+"|'[^'\n]+'|\S+)(?=[ \t]+['"]?\w)""")


def _range(value: Any) -> tuple[float, float]:
    if not (isinstance(value, list) and len(value) == 2 and 0 < quantity(value[0]) < quantity(value[1])):
        raise ValueError(f"a range is [least, most], both above 0, not {value}")
    return quantity(value[0]), quantity(value[1])


def _parameter(value: Any) -> float | tuple[float, float] | list[float]:
    if isinstance(value, dict):
        if value.keys() != {"choices"} or not isinstance(value["choices"], list):
            raise ValueError("give a value, a range [least, most], or { choices = [...] }")
        return [quantity(choice) for choice in value["choices"]]
    return _range(value) if isinstance(value, list) else quantity(value)


def _quality(value: Any) -> tuple[float, float]:
    pair = [value.get("value"), value.get("at")] if isinstance(value, dict) and len(value) == 2 else value
    if not (isinstance(pair, list) and len(pair) == 2) or None in pair:
        raise ValueError(
            'give the quality and its frequency, as [50, "100meg"] or { value = 50, at = "100meg" }'
        )
    return quantity(pair[0]), quantity(pair[1])


def _series(name: str) -> str:
    if name.upper() not in SERIES:
        raise ValueError(unknown("series", name, SERIES))
    return name.upper()


def _tolerance(value: Any) -> float:
    if not 0 <= (share := quantity(value)) < 1:
        raise ValueError("give a fraction from 0 to below 1, such as 0.05 for 5%")
    return share


def _by_kind(value: Any) -> dict[str, Any]:
    """One setting for resistors, capacitors and inductors, or a table with one for each."""
    if not isinstance(value, dict):
        return dict.fromkeys("RCL", value)
    for kind in value:
        if kind.upper() not in ("R", "C", "L"):
            raise ValueError(unknown("kind of part", kind, "RCL"))
    return {kind.upper(): each for kind, each in value.items()}


def _headed(value: Any) -> Any:
    if not (isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
        raise ValueError("write each goal as a table headed [[goal]]")
    return value


_Number = float | str
_Curve = float | str | list[Any] | dict[str, Any]
_Quantity = Annotated[float, PlainValidator(quantity)]
_Corners = dict[str, Several[_Number]]
_Series = Annotated[str, AfterValidator(_series)]
_Tolerance = Annotated[float, PlainValidator(_tolerance)]


class _DeviceTable(Settings):
    """Such as `{name = "NM", w = ["10u", "200u"], l = "10u", tied = {b = "0"}}`. Others are parameters."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, PlainValidator(_parameter)]] = Field(init=False)

    name: str
    tied: dict[str, str | int] = Field(default_factory=dict)
    limit: Whole | None = None
    spread: dict[str, _Quantity] | _Quantity | None = None
    avt: _Quantity = 0.0
    ratings: dict[str, _Quantity] = Field(default_factory=dict)
    q: Annotated[tuple[float, float], PlainValidator(_quality)] | None = None

    def part(self) -> Part:
        parameters = self.__pydantic_extra__
        ranges = {key: value for key, value in parameters.items() if isinstance(value, tuple)}
        choices = {key: value for key, value in parameters.items() if isinstance(value, list)}
        fixed = {key: value for key, value in parameters.items() if isinstance(value, float)}
        tied = {pin: str(node) for pin, node in self.tied.items()}
        return Part(
            self.name, ranges, fixed, tied, self.limit, choices, self.spread, self.avt, self.ratings, self.q
        )


class _GoalTable(Settings):
    """The arguments of `Goal`, which checks their meaning."""

    analysis: str
    measure: str
    name: str | None = None
    bench: str | None = None
    corners: _Corners | None = None
    aim: Literal["min", "max"] | None = None
    temps: float | list[Any] | None = None
    within: list[_Number] | None = None
    target: _Curve | None = None
    lower: _Curve | None = None
    upper: _Curve | None = None
    tolerance: _Number | None = None
    weight: _Number | None = None
    dead_band: _Number | None = None
    squared_scale: _Number | None = None


class _ProblemTable(Settings):
    hints: ClassVar = dict.fromkeys(_GoalTable.model_fields, "this key belongs in a [[goal]]")

    bench: str
    dialect: Literal["ngspice", "ltspice", "pspice", "hspice"] | None = None
    ports: list[str | int]
    devices: list[str | _DeviceTable]
    goal: Annotated[list[_GoalTable], BeforeValidator(_headed)]
    resistance: Annotated[tuple[float, float], PlainValidator(_range)] | None = None
    max_devices: Whole | None = Field(None, ge=1)
    max_parts: Whole = Field(MAX_PARTS, ge=1)
    initial_devices: Whole | None = Field(None, ge=0)
    evaluations: Whole | None = Field(None, ge=1)
    start: str | None = None
    topology: Literal["free", "fixed"] = "free"
    matched: list[list[str]] = Field(default_factory=list)
    frozen: Several[str] = Field(default_factory=list)
    corners: _Corners = Field(default_factory=dict)
    min_yield: float = 0.9
    exact_parts: bool = False
    ignore: Several[str] = Field(default_factory=list)
    pareto: bool = False
    series: Annotated[dict[str, _Series], BeforeValidator(_by_kind)] = Field(default_factory=dict)
    part_tolerance: Annotated[dict[str, _Tolerance], BeforeValidator(_by_kind)] = Field(default_factory=dict)


_SYNONYMS = {"min": "lower", "max": "upper", "minimum": "lower", "maximum": "upper", "temp": "temps"}
_GoalTable.hints = {
    **dict.fromkeys(_ProblemTable.model_fields, "this key belongs above the first [[goal]]"),
    **{wrong: f"unknown key; did you mean {right!r}?" for wrong, right in _SYNONYMS.items()},
}


@dataclass(frozen=True)
class ProblemFile:
    """All that a problem file says. `inputs` lists it and every file that it draws on."""

    spec: Specification
    inputs: list[Path]
    evaluations: int | None = None
    start: Circuit | None = None
    """A known design on the bench, to improve."""
    pareto: bool = False
    series: Mapping[str, str] = field(default_factory=dict)
    """The E series to snap to, by R, C and L."""
    part_tolerance: Mapping[str, float] = field(default_factory=PART_TOLERANCES.copy)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], library: str | os.PathLike[str] | None = None
    ) -> "ProblemFile":
        """Read a problem file and check it. A mistake is a ValueError that names its file and line.

        A `library`, such as a foundry's, replaces the file on the benches' `.lib FILE SECTION` lines.
        """
        if library is not None and not Path(library).is_file():
            raise ValueError(f"cannot find the library {library}; name the file that holds its .lib sections")
        with toml_file(Path(path)) as table:
            return _build(
                _ProblemTable.read(table), Path(path), os.path.abspath(library) if library else None
            )


def _file(name: str, folder: Path) -> Path:
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"cannot find the file {path}")
    return path


class _Reader:
    """Reads the files that a problem names, each once, and lists them."""

    def __init__(self, table: _ProblemTable, path: Path, library: str | None) -> None:
        self.table, self.folder, self.inputs, self.library = table, path.parent, [path], library
        self.uses_library = False
        self._benches: dict[Path, Testbench] = {}

    def _relinked(self, text: str) -> str:
        if self.library is None:
            return text
        text, count = _LIBRARY.subn(lambda card: f'{card[1]}"{self.library}"', text)
        self.uses_library |= bool(count)
        return text

    def bench(self, name: str) -> Testbench:
        with setting("bench"):
            if (path := _file(name, self.folder).resolve()) in self._benches:
                return self._benches[path]
            netlist, files = read_netlist(_file(name, self.folder), None, self.table.dialect, self._relinked)
        self.inputs += files
        with setting("bench" if self._benches else "ports"):
            self._benches[path] = Testbench.from_netlist(netlist, list(map(str, self.table.ports)))
        return self._benches[path]

    def goal(self, entry: _GoalTable) -> Goal:
        arguments = entry.given()
        for key in ("target", "lower", "upper"):
            with setting(key):
                if curve := locate(arguments.get(key), self.folder):
                    arguments[key] = curve
                    self.inputs.append(Path(curve.file))
        if entry.bench:
            arguments["bench"] = self.bench(entry.bench)
        return Goal(**arguments)


def _build(table: _ProblemTable, path: Path, library: str | None) -> ProblemFile:
    reader, start = _Reader(table, path, library), None
    bench = reader.bench(table.bench)
    options = table.model_dump(include={"max_devices", "initial_devices", "resistance"}, exclude_none=True)
    with setting("devices"):
        entries = [entry for entry in table.devices if entry not in ("R", "r")]  # Resistors join them anyway.
        parts = [Part(entry) if isinstance(entry, str) else entry.part() for entry in entries]
        dset = device_set(bench, parts, **options)
    fixed = table.topology == "fixed"
    for key in {"matched", "frozen"} & table.model_fields_set if not fixed else ():
        raise SettingError('it needs topology = "fixed"', (key,))
    if fixed and table.start is None:
        raise SettingError("a fixed topology needs `start`, the deck that has it", ("topology",))
    if table.start is not None:
        with setting("start"):
            design, files = read_netlist(_file(table.start, path.parent), dset.netlist, table.dialect)
            reader.inputs += files
            start = Circuit(mounted(design, dset.netlist))
            if fixed:
                dset = fixed_topology(dset, start, table.matched, table.frozen)
            else:
                encode(start, dset)

    goals = []
    for number, entry in enumerate(table.goal):
        with setting("goal", number):
            goals.append(reader.goal(entry))
    if library and not reader.uses_library:
        raise ValueError("no bench has a line `.lib FILE SECTION`, so the problem takes no --data or library")
    rules = table.model_dump(include={"max_parts", "corners", "series", "min_yield", "exact_parts", "ignore"})
    rules["part_tolerance"] = PART_TOLERANCES | table.part_tolerance
    with setting("goal"):
        spec = Specification(bench, dset, goals, **rules)
    spec.check()
    between_points(spec.sheet)  # The finer sweeps read their curves now, while the files are there.
    inputs = list(dict.fromkeys(reader.inputs))
    return ProblemFile(
        spec, inputs, table.evaluations, start, table.pareto, table.series, rules["part_tolerance"]
    )
