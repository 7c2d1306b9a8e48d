"""How the parts of a design vary from build to build.

A *source* of variation multiplies one parameter of some parts by one random factor. A build is the
logarithms of all those factors.
"""

import functools
import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..devices.catalogue import expand
from ..devices.components import Component
from ..devices.kit import Design, Kit
from ..devices.terms import Unsupported
from ..netlist.deck import Corner
from ..netlist.netlist import Netlist
from ..netlist.parts import Element, Model
from ..simulation.fixture import Fixture, Indices, Mounted
from ..simulation.system import Floats
from .datasheet import Rules

TOLERANCE, EXPONENT, NORMAL = range(3)
"""A factor is uniform about 1, or its logarithm is uniform, or normal."""
_IMPLIED = ("is", "bf", "br", "kp")
"""Parameters that matter even where a card leaves them out."""


class Source(NamedTuple):
    parameter: str
    parts: list[int]
    width: float
    shape: int
    shared: bool = False
    """Whether it stands for the lot that all parts of one model come from."""


class Knobs(NamedTuple):
    """The logarithms of a circuit's values at `columns` follow some variables: `matrix[column, variable]`."""

    columns: Indices
    matrix: Floats


def knobs(fixture: Fixture, mounted: Mounted, wanted: list[tuple[int, str, int]], count: int) -> Knobs:
    """The knobs for `count` variables, from each (part, parameter, variable)."""
    starts, templates = mounted.starts[:, 1].tolist(), mounted.templates.tolist()
    rules = [fixture.templates[number].rules for number in templates]
    places: dict[int, int] = {}
    cells, exponents = [], []
    for part, name, variable in wanted:
        for column, exponent in rules[part].get(name, ()):
            cells.append(places.setdefault(starts[part] + column, len(places)) * count + variable)
            exponents.append(exponent)
    matrix = np.bincount(np.array(cells, np.int64), exponents, len(places) * count).astype(float, copy=False)
    return Knobs(np.array([*places], np.int64), matrix.reshape(len(places), count))


@functools.lru_cache(maxsize=256)
def _widths(component: Component, tolerance: float) -> tuple[dict[str, float], dict[str, float]]:
    """By parameter, the widths for a lot and those for each part."""
    kind, given = component.kind, dict(component.spread or {})
    if component.passive:
        return {}, {"value": given.get("value", tolerance)}
    if not kind or component.letter == "X" or component.card.get("level", 1) != 1:
        return {}, given
    if "value" in given:
        given = dict.fromkeys(kind.lot, given.pop("value")) | given
    present = {*_IMPLIED, *component.settings([1.0] * len(component.sizes))}
    present |= {name for name, value in component.card.items() if value}
    lot = {name: width for name, width in kind.lot.items() if name in present and name not in given}
    return lot, {name: width for name, width in {**kind.own, **given}.items() if name in present}


def _mismatch(component: Component) -> tuple[str, float]:
    """The parameter that carries a threshold's mismatch, and its deviation for a gate of 1 µm²."""
    if component.tabulated or component.letter == "X" or not (volts := abs(component.card.get("vto", 0))):
        return "threshold", component.avt
    return "vto", component.avt / volts


class Variation:
    """The sources of a design, which hold for any sizes of its parts."""

    def __init__(self, kit: Kit, design: Design, rules: Rules) -> None:
        self.kit, self.sources = kit, list[Source]()
        members: dict[int, list[int]] = {}
        for part, kind in enumerate(design.kinds.tolist()):
            members.setdefault(kind, []).append(part)
        lots: dict[tuple[str, str], Source] = {}
        for kind, parts in members.items():
            component = kit.components[kind]
            lot, own = _widths(component, rules.part_tolerance.get(component.passive, 0))
            # Several components have one model where some parts of a given circuit are frozen.
            model = (component.prototype.model or "").lower()
            for name, width in lot.items():
                if (model, name) not in lots:
                    lots[model, name] = Source(name, [], width, EXPONENT, shared=True)
                    self.sources.append(lots[model, name])
                lots[model, name].parts.extend(parts)
            shape = TOLERANCE if component.passive else EXPONENT
            self.sources += [
                Source(name, [at], own[name], shape) for at in parts for name in own if own[name]
            ]
            if component.avt:
                name, width = _mismatch(component)
                self.sources += [Source(name, [part], width, NORMAL) for part in parts]
        self._widths = np.array([each.width for each in self.sources])
        self._shapes = np.array([each.shape for each in self.sources])
        self.mismatched = [(at, s.parts[0]) for at, s in enumerate(self.sources) if s.shape == NORMAL]
        """The sources that are a threshold's mismatch, each with its part."""
        self._to_deviation = np.where(self._shapes == NORMAL, 1, 3**-0.5)

    def widths(self, design: Design) -> Floats:
        """A threshold's mismatch falls with the root of its gate's area."""
        widths = self._widths.copy()
        for at, part in self.mismatched:
            component = self.kit.components[design.kinds[part]]
            sizes = component.settings(design.values[part].tolist())
            widths[at] /= math.sqrt(component.gate * math.prod(sizes.get(name, 1) for name in "wlm"))
        return widths

    def deviations(self, design: Design) -> Floats:
        """The standard deviation of each source's logarithm."""
        return self.widths(design) * self._to_deviation

    def draw(self, design: Design, count: int, seed: int) -> Floats:
        """Random builds [build, source]."""
        generator, shape = np.random.default_rng(seed), (count, len(self.sources))
        normal, uniform = generator.normal(size=shape), generator.uniform(-1, 1, shape)
        shifts = np.where(self._shapes == NORMAL, normal, uniform) * self.widths(design)
        return np.log1p(shifts, out=shifts, where=self._shapes == TOLERANCE)

    def knobs(self, fixture: Fixture, mounted: Mounted) -> Knobs:
        wanted = [(part, each.parameter, at) for at, each in enumerate(self.sources) for part in each.parts]
        return knobs(fixture, mounted, wanted, len(self.sources))

    def built(self, design: Design, build: Floats, bench: Netlist, corner: Corner) -> Netlist:
        """The bench with one build on it, whose semiconductors have models of their own."""
        parts, models = self.kit.elements(design), []
        factors: list[dict[str, float]] = [{} for _ in parts]
        for source, shift in zip(self.sources, build.tolist(), strict=True):
            for at in source.parts:
                factors[at][source.parameter] = factors[at].get(source.parameter, 1) * math.exp(shift)
        for at, (part, own) in enumerate(zip(parts[:], factors, strict=True)):
            if (threshold := own.pop("threshold", None)) is not None:
                gate = f"{part.name.lower()}_gate_"
                parts.append(Element(f"V{gate}", (part.nodes[1], gate), threshold - 1))
                part = replace(part, nodes=(part.nodes[0], gate, *part.nodes[2:]))
            if part.value is not None:
                part = replace(part, value=part.value * own.pop("value", 1))
            part = replace(part, params={key: value * own.pop(key, 1) for key, value in part.params.items()})
            if own and part.kind != "X":
                models.append(_varied(bench, part, corner, own))
                part = replace(part, model=models[-1].name)
            parts[at] = part
        return bench.extended(parts, models)


def _varied(bench: Netlist, part: Element, corner: Corner, factors: dict[str, float]) -> Model:
    """A part's model with some parameters multiplied, even those that its card leaves to their defaults."""
    flat = bench.flatten_part(part, corner)
    model = flat.instances[0].model
    assert model is not None
    params = dict(model.params)
    with suppress(Unsupported):
        builder = expand(flat, {"0": 0})
        start, fields = builder.places[flat.instances[0].name]
        implied = {name.rstrip("_"): builder.values[start + at] for at, name in enumerate(fields._fields)}
        params = {name: implied[name] for name in factors if name in implied} | params
    varied = {name: value * factors.get(name, 1) for name, value in params.items()}
    return replace(model, name=f"{part.name}_build", params=varied, origin="")
