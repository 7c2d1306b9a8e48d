"""How the parts of a design vary from build to build.

A *source* of variation multiplies one parameter of some parts by one random factor. A build is the
logarithms of all those factors.
"""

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
    """The logarithms of a circuit's values at `columns` follow some variables by `matrix[column, variable]`."""

    columns: Indices
    matrix: Floats


def knobs(fixture: Fixture, mounted: Mounted, wanted: list[tuple[int, str, int]], count: int) -> Knobs:
    """The knobs for `count` variables, from each (part, parameter, variable)."""
    starts, templates = mounted.starts[:, 1].tolist(), mounted.templates.tolist()
    places: dict[int, int] = {}
    entries = [
        (places.setdefault(starts[part] + column, len(places)), variable, exponent)
        for part, name, variable in wanted
        for column, exponent in fixture.templates[templates[part]].rules.get(name, ())
    ]
    matrix = np.zeros((len(places), count))
    for place, variable, exponent in entries:
        matrix[place, variable] += exponent
    return Knobs(np.array([*places], np.int64), matrix)


def _widths(component: Component, rules: Rules) -> tuple[dict[str, float], dict[str, float]]:
    """The widths for a lot, and for each part."""
    kind, model, given = component.kind, component.definition, dict(component.spread or {})
    if component.passive:
        return {}, {"value": given.get("value", rules.part_tolerance.get(component.passive, 0))}
    if not (kind and isinstance(model, Model)) or model.params.get("level", 1) != 1:
        return {}, given
    if "value" in given:
        given = dict.fromkeys(kind.lot, given.pop("value")) | given
    lot = {name: width for name, width in kind.lot.items() if name not in given}
    lot, own = (
        {k: w for k, w in each.items() if model.params.get(k) or k in _IMPLIED}
        for each in (lot, {**kind.own, **given})
    )
    return lot, own


class Variation:
    """The sources of a design, which hold for any sizes of its parts."""

    def __init__(self, kit: Kit, design: Design, rules: Rules) -> None:
        self.kit, self.sources = kit, list[Source]()
        members: dict[int, list[int]] = {}
        for part, kind in enumerate(design.kinds.tolist()):
            members.setdefault(kind, []).append(part)
        for kind, parts in members.items():
            component = kit.components[kind]
            lot, own = _widths(component, rules)
            shape = TOLERANCE if component.passive else EXPONENT
            self.sources += [
                Source(name, parts, width, EXPONENT, True) for name, width in lot.items() if width
            ]
            self.sources += [Source(name, [part], w, shape) for part in parts for name, w in own.items() if w]
            if component.avt:
                threshold = (
                    abs(getattr(component.definition, "params", {}).get("vto", 0))
                    if component.letter == "M"
                    else 0
                )
                name, volts = ("threshold", 1) if component.tabulated or not threshold else ("vto", threshold)
                self.sources += [Source(name, [part], component.avt / volts, NORMAL) for part in parts]
        self.mismatched = [
            (at, each.parts[0]) for at, each in enumerate(self.sources) if each.shape == NORMAL
        ]
        self._widths = np.array([each.width for each in self.sources])
        self._shapes = np.array([each.shape for each in self.sources])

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
        return self.widths(design) * np.where(self._shapes == NORMAL, 1, 3**-0.5)

    def draw(self, design: Design, count: int, seed: int) -> Floats:
        """Random builds [build, source]."""
        generator, shape = np.random.default_rng(seed), (count, len(self.sources))
        draws = np.where(
            self._shapes == NORMAL, generator.normal(size=shape), generator.uniform(-1, 1, shape)
        )
        shifts = draws * self.widths(design)
        return np.log1p(shifts, out=shifts, where=self._shapes == TOLERANCE)

    def knobs(self, fixture: Fixture, mounted: Mounted) -> Knobs:
        wanted = [(part, each.parameter, at) for at, each in enumerate(self.sources) for part in each.parts]
        return knobs(fixture, mounted, wanted, len(self.sources))

    def built(self, design: Design, build: Floats, bench: Netlist, corner: Corner) -> Netlist:
        """The bench with one build on it, whose semiconductors have models of their own."""
        parts, models = self.kit.elements(design), []
        factors: list[dict[str, float]] = [{} for _ in parts]
        for source, shift in zip(self.sources, build.tolist(), strict=True):
            for part in source.parts:
                factors[part][source.parameter] = factors[part].get(source.parameter, 1) * math.exp(shift)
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
    flat = bench.flatten_part(part, corner)
    model = flat.instances[0].model
    assert model is not None
    params = dict(model.params)
    with suppress(Unsupported):
        builder = expand(flat, {"0": 0})
        start, fields = builder.places[flat.instances[0].name]
        implied = {name.rstrip("_"): builder.values[start + at] for at, name in enumerate(fields._fields)}
        params = {name: implied[name] for name in factors if name in implied} | params
    return Model(
        f"{part.name}_build",
        model.kind,
        {name: value * factors.get(name, 1) for name, value in params.items()},
    )
