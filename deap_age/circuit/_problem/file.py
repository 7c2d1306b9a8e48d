"""Problem files: a specification and the wishes for its winner, in TOML."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainValidator

from deap_common.mistakes import setting, unknown
from deap_common.settings import Settings, Whole, toml_file

from .._coding.encode import encode
from .._coding.parts import Part, device_set
from .._delivery.series import SERIES
from .._delivery.spread import PART_TOLERANCES
from ..goals.curves import locate, quantity
from ..netlist.bench import Testbench
from ..netlist.reading import read_netlist
from ..simulation.circuit import Circuit
from .goal import Goal
from .specification import MAX_PARTS, Specification


def _range(value: Any) -> tuple[float, float]:
    if not (isinstance(value, list) and len(value) == 2 and 0 < quantity(value[0]) < quantity(value[1])):
        raise ValueError(f"a range is [least, most], both above 0, not {value}")
    return quantity(value[0]), quantity(value[1])


def _parameter(value: Any) -> float | tuple[float, float]:
    return _range(value) if isinstance(value, list) else quantity(value)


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
_Series = Annotated[str, AfterValidator(_series)]
_Tolerance = Annotated[float, PlainValidator(_tolerance)]


class _DeviceTable(Settings):
    """Such as `{name = "NM", w = ["10u", "200u"], l = "10u", tied = {b = "0"}}`. Others are parameters."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, PlainValidator(_parameter)]] = Field(init=False)

    name: str
    tied: dict[str, str | int] = Field(default_factory=dict)
    limit: Whole | None = None

    def part(self) -> Part:
        parameters = self.__pydantic_extra__
        ranges = {key: value for key, value in parameters.items() if isinstance(value, tuple)}
        fixed = {key: value for key, value in parameters.items() if key not in ranges}
        return Part(self.name, ranges, fixed, {pin: str(node) for pin, node in self.tied.items()}, self.limit)


class _GoalTable(Settings):
    """The arguments of `Goal`, which checks their meaning."""

    analysis: str
    measure: str
    name: str | None = None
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
    def load(cls, path: str | os.PathLike[str]) -> "ProblemFile":
        """Read a problem file and check it. A mistake is a ValueError that names its file and line."""
        with toml_file(Path(path)) as table:
            return _build(_ProblemTable.read(table), Path(path))


def _file(name: str, folder: Path) -> Path:
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"cannot find the file {path}")
    return path


def _build(table: _ProblemTable, path: Path) -> ProblemFile:
    folder, inputs = path.parent, [path]
    with setting("bench"):
        netlist, files = read_netlist(_file(table.bench, folder), dialect=table.dialect)
        inputs += files
    with setting("ports"):
        bench = Testbench.from_netlist(netlist, list(map(str, table.ports)))
    options = table.model_dump(include={"max_devices", "initial_devices", "resistance"}, exclude_none=True)
    with setting("devices"):
        entries = [entry for entry in table.devices if entry not in ("R", "r")]  # Resistors join them anyway.
        parts = [Part(entry) if isinstance(entry, str) else entry.part() for entry in entries]
        dset = device_set(bench, parts, **options)

    goals = []
    for number, entry in enumerate(table.goal):
        with setting("goal", number):
            arguments = entry.given()
            for key in ("target", "lower", "upper"):
                with setting(key):
                    if curve := locate(arguments.get(key), folder):
                        arguments[key] = curve
                        inputs.append(Path(curve.file))
            goals.append(Goal(**arguments))
    with setting("goal"):
        spec = Specification(bench, dset, goals, table.max_parts)
    spec.check()

    start = None
    if table.start is not None:
        with setting("start"):
            design, files = read_netlist(_file(table.start, folder), within=dset.netlist)
            start = spec.mount(design)
            encode(start, dset)
            inputs += files
    return ProblemFile(
        spec,
        list(dict.fromkeys(inputs)),
        table.evaluations,
        start,
        table.pareto,
        table.series,
        PART_TOLERANCES | table.part_tolerance,
    )
