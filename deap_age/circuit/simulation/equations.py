"""A circuit as the arrays that the kernels take, in one or more variants."""

import struct
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..devices import mosfet, sources
from ..devices.catalogue import LAW_NUMBERS, expand
from ..devices.tables import TABLE_TYPE
from ..devices.terms import COLUMNS, LAW, VALUES, Builder, Unsupported
from ..netlist.expression import Probe
from ..netlist.flat import Flat, Instance
from ..netlist.names import GROUND, node_name, part_name, unknown
from .pattern import NONLINEAR, Integers, analyse
from .system import PINNING, Floats

MAX_UNKNOWNS = 12_000
MAX_TABULATED_TEMPS = 32
_STORE_LIMIT = 2**28
NO_TABLES = np.empty(0, TABLE_TYPE)


class TableStore:
    """MOSFET tables end to end, as a kernel takes one array. A table keeps its place as the store grows."""

    def __init__(self) -> None:
        self.data, self._end = NO_TABLES, 0
        self._starts: dict[int, tuple[int, Any]] = {}
        self._origins: dict[int, tuple[Instance, float]] = {}
        """By its start, a table's MOSFET and volts."""

    def place(
        self, requests: Sequence[tuple[Instance, float]], volts: float, lacking: dict[str, str] | None = None
    ) -> list[int]:
        """Where the table of each MOSFET and temperature starts.

        If some have currents but no charges, `lacking` gains the analyses that need those.
        """
        from .foundry import tables_for

        try:
            tables = tables_for(requests, volts, charges=lacking is not None)
        except Unsupported as lack:
            tables = tables_for(requests, volts, charges=False)
            if lacking is not None:
                lacking |= dict.fromkeys(("ac", "noise", "tran"), str(lack))
        new = {id(table): table for table in tables if id(table) not in self._starts}
        if (needed := self._end + sum(len(table) + 16 for table in new.values())) > len(self.data):
            old, self.data = self.data, np.empty(max(needed, 2 * len(self.data)), TABLE_TYPE)
            self.data[: self._end] = old[: self._end]
            _owners[id(self.data)] = self
            weakref.finalize(self.data, _owners.pop, id(self.data), None)
        for key, table in new.items():
            self._starts[key] = self._end, table
            self.data[self._end : self._end + len(table)] = table
            self._end += -(-len(table) // 16) * 16
        starts = [self._starts[id(table)][0] for table in tables]
        self._origins |= {start: (each, volts) for start, (each, _) in zip(starts, requests, strict=True)}
        return starts

    def warmed(self, starts: Floats, temps: Floats) -> Floats:
        """For the tables at `starts[variant, MOSFET]`, those at each variant's temperature."""
        origins = [self._origins[int(start)] for start in starts.flat]
        pairs = zip(origins, temps.repeat(starts.shape[1]).tolist(), strict=True)
        found = self.place([(each, temp) for (each, _), temp in pairs], max(volts for _, volts in origins))
        return np.reshape(found, starts.shape)


_owners: weakref.WeakValueDictionary[int, TableStore] = weakref.WeakValueDictionary()
"""By the identity of any array that has been a store's data."""
_stores = [TableStore()]


def table_store() -> TableStore:
    """The store that circuits share, until it is full."""
    if len(_stores[0].data) > _STORE_LIMIT:
        _stores[0] = TableStore()
    return _stores[0]


def voltage_span(flats: Iterable[Flat], swept: Iterable[float] = ()) -> float:
    """How far apart the sources can drive two nodes, which tables must cover."""
    levels = [0.0, 1.0, *swept]
    for source in (each for flat in flats for each in flat.instances if each.kind == "V"):
        shape = source.waveform
        levels.append(source.params.get("value", 0))
        if shape and shape.shape == "sin":
            levels += shape.numbers[0] - shape.numbers[1], shape.numbers[0] + shape.numbers[1]
        elif shape:
            levels += shape.numbers[1::2] if shape.shape == "pwl" else shape.numbers[:2]
    return max(levels) - min(levels)


def _packed(numbers: Sequence[int]) -> Integers:
    """Three times as quick as `np.array`."""
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}I", *numbers)), np.uint32)


def stacked(builders: Sequence[Builder], temps: Floats, store: TableStore, volts: float) -> Floats:
    """The values [variant, value] of one builder for all `temps`, or of one for each, with their tables."""
    first = builders[0]
    if any(other.wiring != first.wiring for other in builders[1:]):
        raise Unsupported("corners that change which parts there are")
    values = np.empty((len(builders), len(first.values)))
    for row, builder in enumerate(builders):
        values[row] = builder.values
    if first.tabulated:
        pairs = zip(list(builders) * (len(temps) // len(builders)), temps.tolist(), strict=True)
        requests = [(each, temp) for builder, temp in pairs for _, each in builder.tabulated]
        starts = store.place(requests, volts, first.lacking)
        values = np.repeat(values, len(temps) // len(builders), axis=0)
        values[:, [column for column, _ in first.tabulated]] = np.reshape(starts, (len(temps), -1))
    return values


@dataclass(slots=True)
class Names:
    """What the names of a circuit stand for."""

    unknowns: Mapping[str, int]
    places: Mapping[str, tuple[int, Any]]
    """By instance, where its values start, and their fields."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    tabulated: bool = False
    ic: Mapping[str, float] = field(default_factory=dict)
    nodeset: Mapping[str, float] = field(default_factory=dict)

    def with_unknowns(self, unknowns: Mapping[str, int]) -> "Names":
        """Several times as quick as `replace`."""
        return Names(unknowns, self.places, self.lacking, self.tabulated, self.ic, self.nodeset)

    def node(self, name: str) -> int:
        number = self.unknowns.get(name)
        if number is None and (number := self.unknowns.get(node_name(name))) is None:
            raise ValueError(unknown("node", name, [known for known in self.unknowns if "#" not in known]))
        return number

    def source(self, name: str) -> int:
        """The unknown that is the current through a voltage source."""
        number = self.unknowns.get(f"{part_name(name).lower()}#branch")
        if number is None:
            known = [each[:-7] for each in self.unknowns if each.endswith("#branch")]
            raise ValueError(unknown("voltage source", name, known))
        return number

    def sources(self) -> dict[str, int]:
        """Where the values of each independent source start, in their order."""
        return {name: start for name, (start, names) in self.places.items() if names is sources.P}

    def swept(self, name: str) -> int:
        """The place of a source's DC value."""
        start, names = self.places.get(part_name(name).lower(), (0, None))
        if names is not sources.P:
            raise ValueError(unknown("source", name, self.sources()))
        return start + sources.P.dc

    def probes(self, probes: Iterable[Probe]) -> Integers:
        """For each probe, the two unknowns whose difference it reads."""
        pairs = [
            (self.source(probe.names[0]), 0) if probe.kind == "i" else (*map(self.node, probe.names), 0)[:2]
            for probe in probes
        ]
        return np.array(pairs, np.uint32).reshape(-1, 2)


@dataclass(slots=True)
class Equations:
    """`values` has a row for each of `temps`, in °C, or one for all."""

    size: int
    wiring: Integers
    plan: Integers
    values: Floats
    temps: Floats
    names: Names
    tables: NDArray[np.float32]

    @classmethod
    def planned(
        cls, size: int, wiring: Integers, values: Floats, temps: Floats, names: Names, tables: Any = NO_TABLES
    ) -> Self:
        if size > MAX_UNKNOWNS:
            raise Unsupported(f"more than {MAX_UNKNOWNS:,} nodes")
        return cls(size, wiring, analyse(size, wiring), values, temps, names, tables)

    @classmethod
    def of(cls, flats: Sequence[Flat], temps: Floats, swept: Iterable[float] = ()) -> Self:
        """The equations of one flat circuit at all `temps`, or of one for each. Raises `Unsupported`."""
        builders = [expand(flat, {GROUND: 0}, True) for flat in flats]
        first, store = builders[0], table_store()
        values = stacked(builders, temps, store, voltage_span(flats, swept) if first.tabulated else 0)
        names = Names(
            first.nodes, first.places, first.lacking, bool(first.tabulated), flats[0].ic, flats[0].nodeset
        )
        wiring = _packed(first.wiring).reshape(-1, COLUMNS)
        return cls.planned(len(first.nodes), wiring, values, temps, names, store.data)

    @property
    def linear(self) -> bool:
        return not self.plan[NONLINEAR]

    def varied(self, values: Floats, temps: Floats) -> "Equations":
        return Equations(self.size, self.wiring, self.plan, values, temps, self.names, self.tables)

    def at_temps(self, temps: Floats) -> "Equations":
        """Each variant at each of some temperatures in turn, with the tables for those."""
        if len(set(temps.tolist())) > MAX_TABULATED_TEMPS or (store := _owners.get(id(self.tables))) is None:
            raise Unsupported(
                f"a sweep of tabulated MOSFETs over more than {MAX_TABULATED_TEMPS} temperatures"
            )
        counts, all_temps = self.wiring[:, VALUES].astype(np.int64), np.tile(temps, len(self.temps))
        tabulated = (self.wiring[:, LAW] == LAW_NUMBERS[mosfet.TABLE.name]) & (counts > 0)
        columns = (counts.cumsum() - counts)[tabulated] + mosfet.T.table
        values = self.values.repeat(len(all_temps) // len(self.values), axis=0)
        if len(columns):
            values[:, columns] = store.warmed(values[:, columns], all_temps)
        return Equations(self.size, self.wiring, self.plan, values, all_temps, self.names, store.data)

    def chosen(self, variants: NDArray[np.int64]) -> "Equations":
        """Some of the variants, which may repeat."""
        values = self.values[variants] if len(self.values) > 1 else self.values
        return self.varied(values, self.temps[variants])

    def pinned(self, voltages: Mapping[str, float]) -> "Equations":
        """These equations with some nodes held at voltages, through next to no resistance."""
        held = Flat(
            tuple(
                Instance(f"{kind}{node}", kind, (GROUND, node), {"value": value})
                for node, volts in voltages.items()
                for kind, value in (("R", 1 / PINNING), ("I", volts * PINNING))
            )
        )
        builder = expand(held, {name: self.names.node(name) for name in (GROUND, *voltages)})
        wiring = np.vstack([self.wiring, np.array(builder.wiring, np.uint32).reshape(-1, COLUMNS)])
        values = np.hstack([self.values, np.tile(builder.values, (len(self.values), 1))])
        return Equations.planned(self.size, wiring, values, self.temps, self.names, self.tables)

    def signals(self, only: str | None = None) -> NDArray[np.complex128]:
        """The sources' small signals [variant, source], or a signal of 1 from `only` one of them."""
        starts, chosen = self.names.sources().values(), None if only is None else self.names.swept(only)
        signals = np.empty((len(self.temps), len(starts)), complex)
        for index, start in enumerate(starts):
            own: Any = self.values.T if len(self.values) > 1 else self.values[0]
            signal = own[start + sources.P.ac_real] + 1j * own[start + sources.P.ac_imaginary]
            signals[:, index] = own[start] * (signal if only is None else start + sources.P.dc == chosen)
        return signals
