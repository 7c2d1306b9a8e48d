"""Finding a goal's curve among the columns of a table."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from deap_common.tables import Table, read_table

from .headings import Heading, convert, fold, read_heading

Floats = NDArray[np.float64]

_ROLES = {"target": ("target",), "lower": ("lower", "min"), "upper": ("upper", "max")}
_TEMPERATURE = "temp", "temperature", "temp-sweep"
_SWEPT = {"s": ("time", "t"), "Hz": ("frequency", "freq", "f"), "°C": (*_TEMPERATURE, "t")}
_ANY_SWEEP = "x", "x-axis", "sweep", "v-sweep", "i-sweep"
_OUTPUT = re.compile(r"[vi]_?\(?out|target|wanted|output|gain|y$|vdb\(|vp\(")
_ROW_NUMBER = re.compile(r"(index|id|row|no|nr|unnamed:0)?")
_WARMTH = {"cold": 0, "room": 1, "nominal": 1, "warm": 2, "hot": 3}
_DECIMAL = r"([+-]?\d+\.?\d*(?:e[+-]?\d+)?)"
_POLAR = re.compile(rf"\({_DECIMAL}dB,{_DECIMAL}°\)")
_CARTESIAN = re.compile(r"([+-]?\d\.\d+e[+-]\d+),([+-]?\d\.\d+e[+-]\d+)")


class Sweep(NamedTuple):
    """What a curve runs along: an analysis' kind, and in `dc` the swept source or `temp`."""

    kind: str
    source: str | None = None

    @property
    def unit(self) -> str | None:
        if self.kind != "dc":
            return {"ac": "Hz", "noise": "Hz", "tran": "s"}.get(self.kind)
        source = (self.source or "").lower()
        return "°C" if source == "temp" else {"v": "V", "i": "A", "r": "Ω"}.get(source[:1])


@dataclass(frozen=True)
class CurveFile:
    """A table, with whatever its headings leave open. Columns go by heading, or by number from 1."""

    file: str | os.PathLike[str]
    x: int | str | None = None
    y: int | str | Sequence[int | str] | None = None
    """One column, or one for each of the goal's temperatures."""
    x_unit: str | None = None
    y_unit: str | None = None
    sheet: int | str | None = None
    decimal: str | None = None

    @classmethod
    def of(cls, curve: Any) -> Self:
        """From a path, or from a mapping of these fields."""
        if not isinstance(curve, Mapping):
            return curve if isinstance(curve, cls) else cls(curve)
        keys = [field.name for field in fields(cls)]
        for key, value in curve.items():
            if key not in keys:
                raise ValueError(f"a curve has no key {key!r}; its keys are {', '.join(keys)}")
            if key.endswith("_unit") and not isinstance(value, str):
                raise ValueError(f'{key} is text such as "mV", not {value!r}')
        if not isinstance(curve.get("file"), str | os.PathLike):
            raise ValueError('a curve needs its file, as in { file = "scope.csv", x = 4, y = "CH1" }')
        return cls(**curve)


class Trace(NamedTuple):
    """Points in the goal's units, and the place of each for a message."""

    x: Floats
    y: Floats
    place: Callable[[int], str]


class Columns:
    """A table as one goal reads it. `unit` is that of `measure`: V, A, dB, degrees, or None if unknown."""

    def __init__(self, curve: CurveFile, sweep: Sweep, measure: str, unit: str | None) -> None:
        if not os.path.isfile(curve.file):
            raise ValueError(f"cannot find the curve {curve.file}")
        self.curve, self.sweep, self.measure, self.unit = curve, sweep, fold(measure), unit
        self.table = table = read_table(curve.file, sheet=curve.sheet, decimal=curve.decimal)
        self.names = table.names or ("",) * len(table.units)
        self.headings = [
            Heading(self.measure, under, None) if fold(name) == self.measure else read_heading(name, under)
            for name, under in zip(self.names, table.units, strict=True)
        ]
        self.complex = [
            at
            for at, cell in enumerate(table.rows[0])
            if _POLAR.fullmatch(cell) or _CARTESIAN.fullmatch(cell)
        ]
        self.usable = [at for at in range(len(self.names)) if at in self.complex or table.holds_numbers(at)]
        if len(self.usable) > 2 and self._numbers_rows():
            self.usable = self.usable[1:]

    def traces(self, role: str, temps: Sequence[float]) -> tuple[list[Trace], str]:
        """One trace, or one for each temperature, and words that say which columns they are."""
        table, curve = self.table, self.curve
        named: Any = [] if curve.y is None else curve.y if isinstance(curve.y, list | tuple) else [curve.y]
        ys = [table.column(key) for key in named]
        if curve.y is not None and len(ys) not in (1, len(temps)):
            raise ValueError(f"y names {len(ys)} columns, but the goal has {len(temps)} temperature(s)")
        x = None if curve.x is None else table.column(curve.x)
        free = [at for at in self.usable if at != x and at not in ys]
        by = None if self.sweep.unit == "°C" else self._headed(free, _TEMPERATURE)
        free = [at for at in free if at != by]
        x = self._sweep_column(free) if x is None else x
        free = [at for at in free if at != x]
        ys = ys or self._value_columns(free, role, temps)
        if x in ys:
            raise ValueError(f"{table.path}: x and y are both {table.label(x)}")

        self.table = table = _trimmed(table, ys)
        along = self._sweep_values(x)
        values = [self._values(y) for y in ys]
        groups = self._rows_by_temperature(by, temps)
        count = max(len(values), len(groups))
        picks = [(groups[at % len(groups)], values[at % len(values)]) for at in range(count)]
        if set(range(len(self.names))) - {x, by, *ys, *self._bounds(free)}:
            self._check_single(along[groups[0]])
        traces = [Trace(along[rows], y[rows], _place(table, np.flatnonzero(rows))) for rows, y in picks]
        origin = f"{table.path.name}, {' and '.join(map(table.label, ys))} against {table.label(x)}"
        return traces, origin + (f", by {table.label(by)}" if by is not None and len(groups) > 1 else "")

    def _numbers_rows(self) -> bool:
        """Whether the first column only counts the rows, as pandas, R and ngspice write it."""
        cells = self.table.text(0)
        counts = any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))
        return counts and self.table.names is not None and bool(_ROW_NUMBER.fullmatch(self.headings[0].name))

    def _headed(self, columns: list[int], names: Sequence[str]) -> int | None:
        return self.table.only([at for at in columns if self.headings[at].name in names])

    def _bounds(self, columns: list[int]) -> list[int]:
        return [at for at in columns if any(self.headings[at].name in names for names in _ROLES.values())]

    def _is_output(self, column: int) -> bool:
        heading = self.headings[column]
        named = heading.name == self.measure or _OUTPUT.match(heading.name) or self._bounds([column])
        return bool(named) or heading.temperature is not None or column in self.complex

    def _sweep_column(self, free: list[int]) -> int:
        source = fold(self.sweep.source or "")
        for names in ([source] if source else [], _SWEPT.get(self.sweep.unit or "", ()), _ANY_SWEEP):
            if (column := self._headed(free, names)) is not None:
                return column
        inputs = [at for at in free if not self._is_output(at)] or free
        fitting = [at for at in inputs if self.headings[at].base == self.sweep.unit]
        if len(fitting) == 1 and self.sweep.unit in _SWEPT:
            return fitting[0]
        # The first column stands for the sweep only if the file leaves no other choice to make.
        chosen = len(inputs) < len(free) or self.curve.y is not None
        if not inputs or (chosen and len(inputs) > 1):
            raise self._undecided("the sweep")
        return inputs[0]

    def _value_columns(self, free: list[int], role: str, temps: Sequence[float]) -> list[int]:
        signal = re.sub(r"^(?:vdb|vp)(\(.*\))$|^(?:db|phase|abs)\((.*)\)$", _inner, self.measure)
        for found in (
            [at for at in free if self.headings[at].name in _ROLES[role]],
            [at for at in free if self.headings[at].name == self.measure],
            [
                at
                for at in free
                if self.headings[at].name == signal and (at in self.complex or self._fits(at))
            ],
            free,
        ):
            if len(found) == 1 and not ({role, self.headings[found[0]].name} >= {"lower", "upper"}):
                return found
            if len(found) > 1:
                break
        if ordered := self._columns_by_temperature(found, temps):
            return ordered
        fitting = [at for at in found if self._fits(at)]
        if len(fitting) == 1 and all(self.headings[at].base for at in found):
            return fitting
        raise self._undecided(f"the {role}" + " bound" * (role != "target"), role)

    def _fits(self, column: int) -> bool:
        return self.unit is not None and self.headings[column].base == self.unit

    def _columns_by_temperature(self, columns: list[int], temps: Sequence[float]) -> list[int]:
        """The column for each temperature, or [] if these are not such columns."""
        headings = [self.headings[at] for at in columns]
        stated = [heading.temperature for heading in headings]
        if len(columns) > 1 and None not in stated:
            if len(set(stated)) < len(stated):
                return []
            return [
                columns[np.flatnonzero(rows)[0]] for rows in self._match(np.array(stated), temps, "column")
            ]
        if len(columns) < 2 or len(temps) < 2:
            return []
        numbers = [re.findall(r"-?\d+(?:\.\d+)?", heading.name) for heading in headings]
        if all(len(found) == 1 for found in numbers):
            by_number = {float(found[0]): at for found, at in zip(numbers, columns, strict=True)}
            fits = len(by_number) == len(columns) and by_number.keys() >= set(temps)
            return [by_number[temp] for temp in temps] if fits else []
        if len(columns) != len(temps):
            return []
        if self.table.names is None:
            return columns
        if all(heading.name in _WARMTH for heading in headings):
            rising = sorted(columns, key=lambda at: _WARMTH[self.headings[at].name])
            return [rising[rank] for rank in np.argsort(np.argsort(temps))]
        return []

    def _rows_by_temperature(self, column: int | None, temps: Sequence[float]) -> list[NDArray[np.bool_]]:
        if column is not None and np.ptp(stated := self._convert(column, "°C")) > 0:
            return self._match(stated, temps, f"rows of {self.table.label(column)}")
        return [np.ones(len(self.table.rows), bool)]

    def _match(self, stated: Floats, temps: Sequence[float], what: str) -> list[NDArray[np.bool_]]:
        # Wide enough that 300 K is 27 °C.
        found = [np.abs(stated - temp) <= min(0.2, np.abs(stated - temp).min()) for temp in temps]
        for temp, chosen in zip(temps, found, strict=True):
            if not chosen.any():
                known = ", ".join(f"{each:g}" for each in np.unique(stated)[:12])
                raise ValueError(
                    f"{self.table.path} has no {what} for {temp:g} °C, at which the goal is judged; "
                    f"it has {known} °C"
                )
        return found

    def _check_single(self, along: Floats) -> None:
        if len(along) > 2 and np.unique(along, return_counts=True)[1].min() > 1:
            raise ValueError(
                f"{self.table.path} has every sweep value more than once, so it holds several curves; keep "
                "one, or head the column that tells them apart 'temp' if it is the temperature"
            )

    def _sweep_values(self, column: int) -> Floats:
        if self.headings[column].unit.lower() == "sequence" and self.curve.x_unit is None:
            # Rigol's oscilloscopes count the samples, and put the time base in the row of units.
            start, step = (self.table.units[self.table.column(name)] for name in ("Start", "Increment"))
            times = float(start) + float(step) * self.table.numbers([column], missing=False)[:, 0]
            return self._convert(column, self.sweep.unit, "s", "x", times)
        return self._convert(column, self.sweep.unit, self.curve.x_unit, "x")

    def _values(self, column: int) -> Floats:
        if column not in self.complex:
            stated = self.headings[column]
            # A measure of unknown unit may well be in dB, if the heading or its own text says so.
            in_db = stated.base == "dB" and (stated.name == self.measure or "db(" in self.measure)
            return self._convert(column, self.unit or ("dB" if in_db else None), self.curve.y_unit, "y")
        phasors = np.array([self._phasor(row, column) for row in range(len(self.table.rows))])
        if self.unit == "degrees":
            return np.degrees(np.unwrap(np.angle(phasors)))
        if self.unit == "dB":
            return 20 * np.log10(np.maximum(np.abs(phasors), np.finfo(float).tiny))
        if self.sweep.kind != "ac" or not (
            self.unit or re.fullmatch(r"([vi]\([^()]*\)|[-+*/\d.])+", self.measure)
        ):
            raise ValueError(f"{self.table.where(0, column)}: give {self.measure} as plain numbers")
        return np.abs(phasors)

    def _phasor(self, row: int, column: int) -> complex:
        """A cell as LTspice exports an AC analysis: `(-3dB,-45°)`, or the real and imaginary parts."""
        cell = self.table.rows[row][column]
        if match := _POLAR.fullmatch(cell):
            return 10 ** (min(float(match[1]), 6000) / 20) * np.exp(1j * np.radians(float(match[2])))
        if match := _CARTESIAN.fullmatch(cell):
            return complex(float(match[1]), float(match[2]))
        raise ValueError(f"{self.table.where(row, column)}: {cell[:40]!r} is not a complex number")

    def _convert(
        self, column: int, wanted: str | None, unit: str | None = None, axis: str = "", values: Any = None
    ) -> Floats:
        if values is None:
            values = self.table.numbers([column], missing=False)[:, 0]
        heading = self.headings[column] if unit is None else Heading("", unit, None)
        try:
            return convert(values, heading, wanted, self.sweep.kind == "ac")
        except ValueError as error:
            example = f'{{ file = "{self.table.path.name}", {axis}_unit = "{wanted or ""}" }}'
            advice = f"; correct the file, or state the column's unit as in {example}" if axis else ""
            raise ValueError(f"{self.table.path}, {self.table.label(column)}: {error}{advice}") from None

    def _undecided(self, what: str, role: str | None = None) -> ValueError:
        found = ", ".join(
            f"{at + 1} ({self.names[at]!r})" if self.names[at] else f"{at + 1}" for at in self.usable
        )
        if len(self.usable) < 2:
            return ValueError(
                f"{self.table.path} has one column of numbers; give the sweep value and the wanted value"
            )
        x, y = (
            (at + 1 for at in self.usable[-2:])
            if self.table.names is None
            else (self.usable[0] + 1, self.usable[-1] + 1)
        )
        return ValueError(
            f"{self.table.path} does not show which column is {what}; numbers are in columns {found:.300}. "
            f'Name them, as in {{ file = "{self.table.path.name}", x = {x}, y = {y} }}'
            + (f", or head a column {role!r}, or each with its temperature" if role else "")
        )


def _inner(match: re.Match[str]) -> str:
    """The complex signal of which a measure takes the level or the phase."""
    return "v" + match[1] if match[1] else match[2]


def _trimmed(table: Table, columns: list[int]) -> Table:
    """Without the rows at either end that have no values, such as an oscilloscope writes."""
    filled = [row for row, cells in enumerate(table.rows) if any(cells[column] for column in columns)] or [0]
    kept = slice(filled[0], filled[-1] + 1)
    return replace(table, rows=table.rows[kept], lines=table.lines[kept])


def _place(table: Table, rows: NDArray[np.intp]) -> Callable[[int], str]:
    return lambda point: table.where(rows[point])
