"""A bench at some corners, on which designs are mounted without a netlist.

Each component is expanded once, into a template of terms and values. Its sizes act through *rules*, each of
which makes one value a power of one size. The rules are found by expanding the component at three sizes.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import kernel

from ..devices import sources
from ..devices.catalogue import DRIVING, LAW_NUMBERS, expand
from ..devices.components import Component, Size, with_definitions
from ..devices.kit import Design, Kit
from ..devices.terms import COLUMNS, LAW, VALUES, Builder, Unsupported
from ..netlist.deck import Corner
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from .equations import Equations, Names, stacked, table_store, voltage_span
from .pattern import Integers
from .system import Floats

Indices = NDArray[np.int64]
Rule = tuple[int, float]
"""A value's place, and the exponent with which it follows."""

_WIDTH_STEP = 3.0
"""A tabulated MOSFET whose width evolves is scaled from the nearest table of a series with this ratio."""
_FIRST_TERM, _END_TERM, _FIRST_VALUE, _END_VALUE, _FIRST_RULE, _END_RULE, _TERMINALS, _INNER = range(8)


class Template(NamedTuple):
    """Its wiring numbers the bench's unknowns, then its terminals, then its own unknowns."""

    component: Component
    sizes: tuple[float, ...]
    wiring: Integers
    values: Floats
    """[corner, value]"""
    inner: int
    rules: Mapping[str, list[Rule]]
    """By the name of a size, or of a parameter that varies from build to build."""


class Mounted(NamedTuple):
    """A design's equations. Its own nodes follow the bench's unknowns."""

    equations: Equations
    templates: NDArray[np.int32]
    """[part]"""
    starts: Indices
    """[part + 1, 2]: where each part's terms and values start."""
    places: Indices
    """[node]: its unknown."""


@kernel
def _mount(
    table: Indices,
    wiring: Integers,
    values: Floats,
    rules: Floats,
    ports: Indices,
    corners: Indices,
    templates: NDArray[np.int32],
    pins: NDArray[np.int32],
    sizes: Floats,
    nodes: int,
) -> tuple[int, Integers, Floats, Indices, Indices]:
    """Template 0 is the bench, with only inner unknowns. A rule is a size, value, exponent and reference."""
    bench, starts, places = (
        table[0, _INNER],
        np.empty((len(templates) + 1, 2), np.int64),
        np.empty(nodes, np.int64),
    )
    for node in range(nodes):
        places[node] = ports[node] if node < len(ports) else bench + node - len(ports)
    starts[0, 0], starts[0, 1] = table[0, _END_TERM], table[0, _END_VALUE]
    for part in range(len(templates)):
        own = table[templates[part]]
        starts[part + 1, 0] = starts[part, 0] + own[_END_TERM] - own[_FIRST_TERM]
        starts[part + 1, 1] = starts[part, 1] + own[_END_VALUE] - own[_FIRST_VALUE]
    terms, numbers = np.empty((starts[-1, 0], COLUMNS), np.uint32), np.empty((len(corners), starts[-1, 1]))
    size = bench + nodes - len(ports)
    for part in range(-1, len(templates)):
        own, row, first = (
            (table[templates[part]], starts[part, 0], starts[part, 1]) if part >= 0 else (table[0], 0, 0)
        )
        for term in range(own[_FIRST_TERM], own[_END_TERM]):
            for column in range(COLUMNS):
                terms[row, column] = wiring[term, column]
            for column in range(4):
                local = np.int64(wiring[term, column]) - bench
                if local >= 0:
                    inner = local - own[_TERMINALS]
                    terms[row, column] = places[pins[part, local]] if inner < 0 else size + inner
            row += 1
        size += own[_INNER] * (part >= 0)
        for corner in range(len(corners)):
            for value in range(own[_END_VALUE] - own[_FIRST_VALUE]):
                numbers[corner, first + value] = values[corners[corner], own[_FIRST_VALUE] + value]
        for rule in range(own[_FIRST_RULE], own[_END_RULE]):
            ratio, exponent = sizes[part, int(rules[rule, 0])] / rules[rule, 3], rules[rule, 2]
            factor = ratio if exponent == 1 else 1 / ratio if exponent == -1 else math.pow(ratio, exponent)
            for corner in range(len(corners)):
                numbers[corner, first + int(rules[rule, 1])] *= factor
    return size, terms, numbers, starts, places


def _anchor(component: Component, size: Size, value: float) -> float:
    """The size of the template that stands for this one."""
    if size.choices:
        return value
    if component.tabulated and size.name == "w":
        return min(size.low * _WIDTH_STEP ** round(math.log(value / size.low, _WIDTH_STEP)), size.high)
    return 1.0 if size.whole else size.low


class Fixture:
    """`cases` are a bench with a corner, one for each of `temps`. Raises `Unsupported`, as `mount` may."""

    def __init__(
        self, kit: Kit, cases: Sequence[tuple[Netlist, Corner]], temps: Floats, swept: Iterable[float] = ()
    ) -> None:
        self.kit, self.cases, self.temps, self.store = kit, cases, temps, table_store()
        flats = [netlist.flatten(corner) for netlist, corner in cases]
        self._options, self._volts = flats[0].options, voltage_span(flats, swept)
        builders = [expand(flat, {GROUND: 0}) for flat in flats]
        bench = builders[0]
        self.ports = np.array([bench.node(port) for port in kit.ports], np.int64)
        self.names = Names(
            bench.nodes, bench.places, bench.lacking, bool(bench.tabulated), flats[0].ic, flats[0].nodeset
        )
        self.size, self.everywhere = len(bench.nodes), np.arange(len(cases))
        self._alike = all(netlist is cases[0][0] and corner == cases[0][1] for netlist, corner in cases)
        values = stacked(builders, temps, self.store, self._volts)
        self.templates = [Template(kit.components[kit.short], (), _wiring(bench), values, self.size, {})]
        self._numbers: dict[tuple[float, ...], int] = {}
        self._plain = np.zeros(0, np.int32)
        """By kind, the one template of a component that needs no more, or 0."""
        self._stack()

    def _expanded(self, component: Component, sizes: Sequence[float], case: int, **changes: float) -> Builder:
        netlist, corner = self.cases[case]
        if component not in self.kit.components[: self.kit.leak + 1]:
            netlist = with_definitions(netlist, [component.definition])
        nodes = [f"{pin}__" for pin in component.terminals]
        flat = netlist.flatten_part(
            component.element(f"{component.letter}__", nodes, sizes, **changes), corner
        )
        known = {**self.names.unknowns, **{node: self.size + at for at, node in enumerate(nodes)}}
        if flat.ic or flat.nodeset or component.prototype.controls:
            raise Unsupported(f"{component.name}, which has initial conditions or refers to other parts")
        builder = expand(flat._replace(options=self._options), known)
        own = {node for each in flat.instances for node in each.nodes}
        if any("__" not in name and name not in own for name in list(known)[self.size :]):
            raise Unsupported(f"{component.name}, which refers to other parts")
        return builder

    def _rules(self, component: Component, sizes: Sequence[float], base: Builder, name: str) -> list[Rule]:
        given = component.settings(sizes)[name]
        doubled, other = (self._expanded(component, sizes, 0, **{name: given * factor}) for factor in (2, 3))
        counts = _wiring(base)[:, VALUES]
        starts, laws = (np.cumsum(counts) - counts).tolist(), _wiring(base)[:, LAW].tolist()
        if base.tabulated and name == "w":
            return [
                (at, 1.0)
                for at, law, count in zip(starts, laws, counts, strict=True)
                if count and law == LAW_NUMBERS["table"]
            ]
        tables = [[{**each.params, "m": 1} for _, each in builder.tabulated] for builder in (base, doubled)]
        rules = [
            (at, round(math.log2(twice / value), 9) if value and twice / value > 0 else math.nan)
            for at, (value, twice) in enumerate(zip(base.values, doubled.values, strict=False))
            if twice != value
        ]
        # A source's value has a derivative, but its waveform has none.
        waveforms = {
            at + n
            for at, law, count in zip(starts, laws, counts.tolist(), strict=True)
            if law == DRIVING
            for n in range(sources.P.at_rest + 1, count)
        }
        if (
            base.wiring != doubled.wiring
            or tables[0] != tables[1]
            or not all(
                math.isclose(other.values[at], base.values[at] * 3**power, rel_tol=1e-7)
                for at, power in rules
            )
            or waveforms.intersection(at for at, _ in rules)
        ):
            raise Unsupported(f"the way that {component.name} depends on its parameter {name}")
        return rules

    def _add(self, component: Component, sizes: tuple[float, ...]) -> int:
        builders = [self._expanded(component, sizes, case) for case in range(len(self.cases))]
        base, given = builders[0], component.settings(sizes)
        varying = {size.name for size in component.sizes if not size.choices} | given.keys() & {
            *(component.spread or ())
        }
        varying |= {"value"} & given.keys() if component.passive else set()
        rules = {name: self._rules(component, sizes, base, name) for name in sorted(varying)}
        # The parameters of its transistor or diode vary from build to build.
        for start, fields in base.places.values() if component.kind and not component.passive else ():
            for place, name in enumerate(fields._fields[1:], start + 1):
                if component.letter != "X" or name == "threshold":
                    rules.setdefault(name.rstrip("_"), [(place, 1.0)])
        values = stacked(builders, self.temps, self.store, self._volts)
        inner = len(base.nodes) - self.size - len(component.terminals)
        self.templates.append(Template(component, sizes, _wiring(base), values, inner, rules))
        lacking, tabulated = (
            {**self.names.lacking, **base.lacking},
            self.names.tabulated or bool(base.tabulated),
        )
        self.names = replace(self.names, lacking=lacking, tabulated=tabulated)
        self._stack()
        return len(self.templates) - 1

    def _stack(self) -> None:
        rules: list[tuple[float, ...]] = []
        table, terms, values = [], 0, 0
        for each in self.templates:
            first, sized = len(rules), enumerate(zip(each.component.sizes, each.sizes, strict=False))
            rules += [
                (at, *rule, value)
                for at, (size, value) in sized
                if not size.choices
                for rule in each.rules[size.name]
            ]
            ends = terms + len(each.wiring), values + each.values.shape[1]
            table.append(
                (
                    terms,
                    ends[0],
                    values,
                    ends[1],
                    first,
                    len(rules),
                    len(each.component.terminals),
                    each.inner,
                )
            )
            terms, values = ends
        wiring, numbers = (
            np.vstack([t.wiring for t in self.templates]),
            np.hstack([t.values for t in self.templates]),
        )
        self._library = (
            np.array(table, np.int64),
            wiring,
            numbers,
            np.array(rules, float).reshape(-1, 4),
            self.ports,
        )

    def template(self, kind: int, values: Sequence[float]) -> int:
        component = self.kit.components[kind]
        sizes = tuple(
            [_anchor(component, size, value) for size, value in zip(component.sizes, values, strict=False)]
        )
        if (number := self._numbers.get((kind, *sizes))) is None:
            number = self._numbers[(kind, *sizes)] = self._add(component, sizes)
            self._plain = np.pad(self._plain, (0, len(self.kit.components) - len(self._plain)))
            if not any(
                size.choices or (component.tabulated and size.name == "w") for size in component.sizes
            ):
                self._plain[kind] = number
        return number

    def prepare(self, wanted: Iterable[tuple[int, Sequence[float]]]) -> None:
        """Make the templates for some kinds and sizes. Their tables are filled together, on all cores."""
        components, parts = self.kit.components, list(wanted)
        tables = [
            (instance, temp)
            for kind, sizes in parts
            for case, temp in enumerate(self.temps.tolist() if components[kind].tabulated else ())
            for _, instance in self._expanded(components[kind], sizes, case).tabulated
        ]
        if tables:
            self.store.place(tables, self._volts)
        for kind, sizes in parts:
            self.template(kind, sizes)

    def templates_of(self, design: Design) -> NDArray[np.int32]:
        if len(self._plain) == len(self.kit.components) and (numbers := self._plain[design.kinds]).all():
            return numbers
        return np.array([*map(self.template, design.kinds.tolist(), design.values.tolist())], np.int32)

    def mount(self, design: Design, corners: Indices | None = None) -> Mounted:
        """The design at some of the corners, which may repeat."""
        corners, templates = self.everywhere if corners is None else corners, self.templates_of(design)
        size, wiring, values, starts, places = _mount(*self._library, corners, templates, *design[1:4])
        if self._alike and corners is self.everywhere and not self.names.tabulated:
            values = values[:1]  # The kernels are quicker on one row for all temperatures.
        temps = self.temps if corners is self.everywhere else self.temps[corners]
        return Mounted(
            Equations.planned(size, wiring, values, temps, self.names, self.store.data),
            templates,
            starts,
            places,
        )


def _wiring(builder: Builder) -> Integers:
    return np.array(builder.wiring, np.uint32).reshape(-1, COLUMNS)
