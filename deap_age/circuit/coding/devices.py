"""The device set of an evolving circuit: how a genome spells the parts of a kit."""

import itertools
import math
import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from deap_age._devices import Device, DeviceSet
from deap_age._maps import LogMap, Parameter

from ..devices.components import Component, Part
from ..devices.kit import Kit
from ..devices.selection import component
from ..devices.terms import Unsupported
from ..netlist.bench import Testbench
from ..netlist.deck import Corner
from ..netlist.netlist import Subcircuit
from ..netlist.parts import Model
from ..simulation.fixture import Fixture
from ..simulation.system import Floats

MIN_SCORE, STEPS_PER_DECADE = 20, 8
MAX_DEVICES = 40
RESISTOR_TOKEN = "RESISTOR"
"""Too long to arise by chance, so only `encode` and write-back make such genes."""


def _parameters(each: Component, exact: bool) -> Iterator[Parameter]:
    for size in each.sizes:
        # Random letters align weakly, and so would start every capacitor at the bottom of its eight decades.
        aligned = each.letter == "M" and not (size.listed or exact)
        reading: Literal["alignment", "digits"] = "alignment" if aligned else "digits"
        yield Parameter(size.name, size.low, size.high, reading)


def _tokens(each: Component) -> Iterator[str]:
    """Its kind's own token, and then others for when that is taken."""
    own = each.kind.token if each.kind and (each.letter != "X" or each.passive) else ""
    yield (first := own or "SUBC")
    for kept in (2, 1):
        tails = itertools.product(string.ascii_uppercase[::-1], repeat=4 - kept)
        yield from (first[:kept] + "".join(tail) for tail in tails)


def _genes(components: Sequence[Component], exact: bool) -> list[Device]:
    taken, genes = ["TERM", "PARM", "IOPT"], []
    for each in components:
        taken.append(next(token for token in _tokens(each) if token not in taken))
        genes.append(
            Device(each.name, taken[-1], each.terminals, tuple(_parameters(each, exact)), each.limit)
        )
    return genes


class CircuitSet(DeviceSet):
    """A `DeviceSet` for circuits, as `device_set` makes it.

    `conductance` is its interaction map, and `components` describes its `devices` as SPICE parts.
    If `exact`, a MOSFET's sizes are spelt in digits too, and not by alignment.
    """

    def __init__(
        self,
        bench: Testbench,
        components: Sequence[Component],
        resistor: Component,
        exact: bool = False,
        **options: Any,
    ) -> None:
        least, most = self.resistance = resistor.sizes[0].low, resistor.sizes[0].high
        gene = Device("R", RESISTOR_TOKEN, ("p", "n"), (Parameter("value", least, most, "digits"),))
        super().__init__(_genes(components, exact), bench.ports, written=[gene], **options)
        self.bench, self.components, self.options = bench, tuple(components), options
        self.kit = Kit(bench, components, resistor, self.max_devices)
        self.netlist = self.kit.netlist
        steps = max(round(STEPS_PER_DECADE * math.log10(most / least)), 1)
        self.conductance = LogMap(MIN_SCORE, MIN_SCORE + steps, 1 / most, 1 / least, above=math.inf)
        paths = [(*each, *[-1] * (self.kit.width - len(each))) for each in self.kit.paths]
        self.paths, self.islands = np.array(paths, np.int64), np.array(self.kit.islands, np.int64)
        self.stepped = any(s.choices or s.steps or s.whole for each in components for s in each.sizes)
        """Whether decoding must round some sizes."""
        self._fixtures: dict[Any, Fixture | Unsupported] = {}

    def fixture(self, temps: Floats, corner: Corner, levels: tuple[float, ...]) -> Fixture:
        """The bench for decoded circuits. Raises `Unsupported`."""
        key = temps.tobytes(), tuple(corner.items()), levels
        if (found := self._fixtures.get(key)) is None:
            if len(self._fixtures) > 16:
                del self._fixtures[next(iter(self._fixtures))]
            try:
                found = Fixture(self.kit, self.netlist, [corner] * len(temps), temps, levels)
            except Unsupported as lack:
                found = lack
            self._fixtures[key] = found
        if isinstance(found, Unsupported):
            raise Unsupported(*found.args)
        return found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fixtures": {}}


def device_set(
    bench: Testbench,
    devices: Iterable[Part | Model | Subcircuit | str],
    resistance: tuple[float, float] = (1, 1e6),
    max_devices: int | None = None,
    **options: Any,
) -> CircuitSet:
    """The device set for circuits of these devices, joined by resistors, on this bench.

    Scores from 20 upwards give the `resistance` range, in ohms, from the top down in eight steps a
    decade. A higher score merges two nodes. A `Part("R")` gives the resistors options. `options` go to
    `DeviceSet`.
    """
    if isinstance(devices, str):
        raise ValueError(f"devices must be a list, such as [{devices!r}]")
    parts = [each if isinstance(each, Part) else Part(each) for each in devices]
    resistors = [part for part in parts if part.device in ("R", "r")]
    resistor = _resistor(resistors[-1] if resistors else Part("R"), resistance, bench)
    components = [component(part, bench.netlist) for part in parts if part.device not in ("R", "r")]
    limit = MAX_DEVICES if max_devices is None else max_devices
    return CircuitSet(bench, components, resistor, max_devices=limit, **options)


def _resistor(part: Part, resistance: tuple[float, float], bench: Testbench) -> Component:
    if part.fixed or part.choices or part.tied or part.limit:
        raise ValueError("R takes only a range of value, spread and ratings; `series` sets the values to buy")
    least, most = part.ranges.get("value", resistance)
    if not 0 < least < most <= 1e24 * least:
        raise ValueError(f"resistance must be a rising pair above 0, within 24 decades, not {least, most}")
    return component(replace(part, ranges={**part.ranges, "value": (least, most)}), bench.netlist)
