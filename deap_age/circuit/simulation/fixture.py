"""A bench at some corners, on which designs are mounted without a netlist.

Each component is expanded once, into a template of terms and values. Its sizes act through *rules*, each of
which makes one value a power of one size. The rules are found by expanding the component at three sizes.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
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
from ..netlist.flat import Flat
from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from .equations import Equations, Names, stacked, table_store, voltage_span
from .pattern import Integers
from .system import Floats

Indices = NDArray[np.int64]
Rule = tuple[int, float]
"""A value's place, and the exponent with which it follows."""

_FIRST = np.zeros(1, np.int64)
_FIRST_TERM, _END_TERM, _FIRST_VALUE, _END_VALUE, _FIRST_RULE, _END_RULE, _TERMINALS, _INNER = range(8)


class Refused(ValueError):
    """A simulator cannot read a circuit, as when no model covers a transistor's sizes."""


@contextmanager
def reading() -> Iterator[None]:
    """Tell a refusal of the circuit from any other error."""
    try:
        yield
    except Unsupported:
        raise
    except ValueError as error:
        raise Refused(str(error)) from None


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
    lacking: Mapping[str, str]


class Mounted(NamedTuple):
    """A design's equations. Its own nodes follow the bench's unknowns."""

    equations: Equations
    templates: NDArray[np.int32]
    """[part]"""
    starts: Indices
    """[part + 1, 2]: where each part's terms and values start."""
    places: Indices
    """[node]: its unknown."""
    layout: bytes
    """Equal for two sizings of one design if their terms and values lie alike."""

    def alone(self, unknowns: Indices) -> Equations:
        """The design's terms without the bench's, on just some rising `unknowns`. They have no solution."""
        whole, (term, value) = self.equations, self.starts[0]
        wiring, values = whole.wiring[term:].copy(), whole.values[:, value:].copy()
        wiring[:, :LAW] = unknowns.searchsorted(wiring[:, :LAW])
        return Equations.planned(len(unknowns), wiring, values, whole.temps, Names({}, {}), whole.tables)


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
    bench = table[0, _INNER]
    starts, places = np.empty((len(templates) + 1, 2), np.int64), np.empty(nodes, np.int64)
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
        own, row, first = table[0], 0, 0
        if part >= 0:
            own, row, first = table[templates[part]], starts[part, 0], starts[part, 1]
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


def _anchor(size: Size, value: float) -> float:
    """The size of the template that stands for this one."""
    if size.choices:
        return value
    if size.steps:
        return min(size.steps, key=lambda step: abs(math.log(step / value)))
    return 1.0 if size.whole else size.low


def anchors(size: Size) -> Sequence[float]:
    """The sizes of all the templates that stand for one."""
    return size.choices or size.steps or [_anchor(size, size.low)]


def _probes(component: Component, sizes: Sequence[float], name: str) -> tuple[float, float]:
    """Two factors on a parameter, of which the first finds its rules and the second tests them."""
    for size, value in zip(component.sizes, sizes, strict=True):
        if size.name == name and not (size.choices or size.whole or component.tabulated):
            return math.sqrt(size.high / value), size.high / value
    return (2.0, 3.0) if name == "m" else (1.1, 1.25)


class Fixture:
    """A bench at `corners`, one for each of `temps`. Raises `Unsupported`, as `mount` may.

    `swept` are voltages that tables of MOSFETs must cover, beside those of the sources.
    """

    def __init__(
        self,
        kit: Kit,
        netlist: Netlist,
        corners: Sequence[Corner],
        temps: Floats,
        swept: Iterable[float] = (),
    ) -> None:
        self.kit, self.netlist, self.corners, self.temps = kit, netlist, corners, temps
        self.store, self.everywhere = table_store(), np.arange(len(corners))
        flats = [netlist.flatten(corner) for corner in corners]
        self._options, self._volts = flats[0].options, voltage_span(flats, swept)
        if any(flat._replace(instances=()) != flats[0]._replace(instances=()) for flat in flats):
            raise Unsupported("corners that change options or initial conditions")
        builders = [expand(flat, {GROUND: 0}) for flat in flats]
        bench, values = builders[0], stacked(builders, temps, self.store, self._volts)
        self.ports, self.size = np.array([bench.node(port) for port in kit.ports], np.int64), len(bench.nodes)
        tables = bool(bench.tabulated) or any(each.tabulated for each in kit.components)
        self.names = Names(bench.nodes, bench.places, bench.lacking, tables, flats[0].ic, flats[0].nodeset)
        self.templates = [Template(kit.components[kit.short], (), _wiring(bench), values, self.size, {}, {})]
        self.lacking = dict(bench.lacking)
        """By kind of analysis, what the bench or any template so far lacks for it."""
        self._numbers: dict[tuple[float, ...], int | ValueError] = {}
        """By kind and sizes, the template, or why there is none."""
        self._plain = np.zeros(0, np.int32)
        """By kind, the one template of a component that needs no more, or 0."""
        self._layouts: dict[object, int] = {}
        self._stale = True

    def _flat(self, component: Component, sizes: Sequence[float], case: int, **factors: float) -> Flat:
        """An instance with `factors` on some of its parameters, or of its model's."""
        netlist, given = self.netlist, component.settings(sizes)
        if component not in self.kit.components[: self.kit.leak + 1]:
            netlist = with_definitions(netlist, [component.definition])
        own = {name: given[name] * factors.pop(name) for name in given.keys() & factors.keys()}
        nodes = [f"{pin}__" for pin in component.terminals]
        element = component.element(f"{component.letter}__", nodes, sizes, **own)
        flat = netlist.flatten_part(element, self.corners[case])._replace(options=self._options)
        if factors and (model := flat.instances[0].model):
            params = {name: value * factors.get(name, 1) for name, value in model.params.items()}
            return flat._replace(instances=(flat.instances[0]._replace(model=replace(model, params=params)),))
        return flat

    def _expanded(self, component: Component, sizes: Sequence[float], case: int, **factors: float) -> Builder:
        if component.prototype.controls:
            raise Unsupported(f"{component.name}, which refers to other parts")
        flat = self._flat(component, sizes, case, **factors)
        if flat.ic or flat.nodeset:
            raise Unsupported(f"{component.name}, which has initial conditions")
        pins = {f"{pin}__": self.size + at for at, pin in enumerate(component.terminals)}
        builder = expand(flat, {**self.names.unknowns, **pins})
        if any("__" not in name for name in itertools.islice(builder.nodes, self.size, None)):
            raise Unsupported(f"{component.name}, which refers to other parts")
        return builder

    def _rules(
        self, component: Component, sizes: Sequence[float], bases: list[Builder], name: str
    ) -> list[Rule]:
        """How the values follow a parameter. Raises `Unsupported` unless each is a power of it."""
        base, wiring = bases[0], _wiring(bases[0])
        ends = wiring[:, VALUES].cumsum().tolist()
        spans = [range(end - count, end) for end, count in zip(ends, wiring[:, VALUES].tolist(), strict=True)]
        laws = [(law, span) for law, span in zip(wiring[:, LAW].tolist(), spans, strict=True) if span]
        if base.tabulated and name == "w":
            return [(span[0], 1.0) for law, span in laws if law == LAW_NUMBERS["table"]]

        first, second = _probes(component, sizes, name)
        moved = self._expanded(component, sizes, 0, **{name: first})
        rules = [
            (at, round(math.log(new / old, first), 9) if new * old > 0 else math.nan)
            for at, (old, new) in enumerate(zip(base.values, moved.values, strict=False))
            if new != old
        ]
        # A source's value has a derivative, but its waveform has none.
        waveforms = {at for law, span in laws if law == DRIVING for at in span[sources.P.at_rest + 1 :]}
        follows = waveforms.isdisjoint(at for at, _ in rules)
        # Only a subcircuit can mix a parameter with those that a corner sets.
        for case in range(len(bases) if component.letter == "X" and not base.tabulated else 1):
            old, new = bases[case], self._expanded(component, sizes, case, **{name: second})
            wanted = np.array(old.values)
            for at, exponent in rules:
                wanted[at] *= second**exponent
            follows &= (old.wiring, _tables(old)) == (new.wiring, _tables(new))
            follows = follows and np.allclose(new.values, wanted, rtol=1e-7, atol=0)
        if not follows:
            raise Unsupported(f"the way that {component.name} depends on its parameter {name}")
        return rules

    def _add(self, component: Component, sizes: tuple[float, ...]) -> int:
        builders = [self._expanded(component, sizes, case) for case in range(len(self.corners))]
        base, given = builders[0], component.settings(sizes)
        varying = {size.name for size in component.sizes if not size.choices}
        varying |= {*(component.spread or ())} & {*given, *component.card}
        varying |= {"value"} & given.keys() if component.passive else set()
        rules = {name: self._rules(component, sizes, builders, name) for name in sorted(varying)}
        # The parameters of its transistor or diode vary from build to build.
        for start, fields in base.places.values() if component.kind and not component.passive else ():
            for place, name in enumerate(fields._fields[1:], start + 1):
                if component.letter != "X" or name == "threshold":
                    rules.setdefault(name.rstrip("_"), [(place, 1.0)])
        if component.avt and not ("threshold" in rules or ("vto" in rules and component.card.get("vto"))):
            raise Unsupported(f"the mismatch of {component.name}")
        values = stacked(builders, self.temps, self.store, self._volts)
        inner = len(base.nodes) - self.size - len(component.terminals)
        self.templates.append(Template(component, sizes, _wiring(base), values, inner, rules, base.lacking))
        self.lacking |= base.lacking
        if base.tabulated:
            self.names = replace(self.names, tabulated=True)
        self._stale = True
        return len(self.templates) - 1

    def _stack(self) -> None:
        """Put the templates into the arrays that `_mount` takes."""
        table = np.zeros((len(self.templates), _INNER + 1), np.int64)
        rules, layouts = list[tuple[float, ...]](), []
        terms = values = 0
        for row, each in zip(table, self.templates, strict=True):
            row[[_FIRST_TERM, _FIRST_VALUE, _FIRST_RULE]] = terms, values, len(rules)
            terms, values = terms + len(each.wiring), values + each.values.shape[1]
            for at, (size, value) in enumerate(zip(each.component.sizes, each.sizes, strict=False)):
                rules += [(at, *rule, value) for rule in ([] if size.choices else each.rules[size.name])]
            row[[_END_TERM, _END_VALUE, _END_RULE]] = terms, values, len(rules)
            row[[_TERMINALS, _INNER]] = len(each.component.terminals), each.inner
            layout = each.wiring.tobytes(), repr(each.rules)
            layouts.append(self._layouts.setdefault(layout, len(self._layouts)))
        wiring = np.vstack([each.wiring for each in self.templates])
        numbers = np.hstack([each.values for each in self.templates])
        self._library = table, wiring, numbers, np.array(rules, float).reshape(-1, 4), self.ports
        self._layout_of, self._uniform = np.array(layouts, np.int32), bool((numbers == numbers[0]).all())
        self._stale = False

    def template(self, kind: int, values: Sequence[float]) -> int:
        component = self.kit.components[kind]
        sizes = [_anchor(size, value) for size, value in zip(component.sizes, values, strict=False)]
        if (found := self._numbers.get(key := (kind, *sizes))) is None:
            try:
                with reading():
                    found = self._add(component, tuple(sizes))
            except (Refused, Unsupported) as refusal:
                found = refusal
            self._numbers[key] = found
            self._plain = np.pad(self._plain, (0, len(self.kit.components) - len(self._plain)))
            several = any(size.choices or size.steps for size in component.sizes)
            self._plain[kind] = 0 if several or isinstance(found, ValueError) else found
        if isinstance(found, ValueError):
            raise type(found)(*found.args)
        return found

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
        if len(self._plain) == len(self.kit.components):
            numbers = self._plain.take(design.kinds)
            if all(numbers.tolist()):
                return numbers
        if self.kit.lacks_tables(design):
            raise Unsupported("a table for each size of a range")
        return np.array([*map(self.template, design.kinds.tolist(), design.values.tolist())], np.int32)

    @cached_property
    def bare(self) -> Equations:
        """The bench alone, at all the corners."""
        return self.mount(self.kit.empty).equations

    def mount(
        self,
        design: Design,
        corners: Indices | None = None,
        like: Mounted | None = None,
        compact: bool = False,
    ) -> Mounted:
        """The design at some of the corners, which may repeat.

        One that is `like` it, but for its sizes, lends its plan. If `compact`, corners that differ only in
        temperature share one row of values, on which the kernels are quicker.
        """
        templates = self.templates_of(design)
        if self._stale:
            self._stack()
        temps = self.temps if corners is None else self.temps.take(corners)
        rows = _FIRST if compact and self._uniform else self.everywhere if corners is None else corners
        pins, sizes, nodes = design.pins, design.values, design.nodes
        size, wiring, values, starts, places = _mount(*self._library, rows, templates, pins, sizes, nodes)
        names, layout = self.names, self._layout_of.take(templates).tobytes()
        if len(self.lacking) > len(names.lacking):
            lacks = [item for number in templates.tolist() for item in self.templates[number].lacking.items()]
            names = replace(names, lacking={**names.lacking, **dict(lacks)})
        if like is not None and like.layout == layout and like.equations.wiring.tobytes() == wiring.tobytes():
            equations = Equations(size, wiring, like.equations.plan, values, temps, names, self.store.data)
        else:
            equations = Equations.planned(size, wiring, values, temps, names, self.store.data)
        return Mounted(equations, templates, starts, places, layout)


def _wiring(builder: Builder) -> Integers:
    return np.array(builder.wiring, np.uint32).reshape(-1, COLUMNS)


def _tables(builder: Builder) -> list[object]:
    """What its tables depend on."""
    return [(each.model, {**each.params, "m": 1}) for _, each in builder.tabulated]
