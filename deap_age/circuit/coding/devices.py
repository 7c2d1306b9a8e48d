"""The device set of an evolving circuit: how a genome spells the parts of a kit."""

import itertools
import math
import string
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deap_age._devices import Device, DeviceSet
from deap_age._maps import LogMap, Parameter

from ..devices.components import Component, Part, component
from ..devices.kit import Kit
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


def _parameters(each: Component, exact: bool) -> tuple[Parameter, ...]:
    # Random letters align weakly, and so would start every capacitor at the bottom of its eight decades.
    return tuple(
        Parameter(
            size.name,
            size.low,
            size.high,
            "alignment" if each.letter == "M" and not (size.choices or exact) else "digits",
        )
        for size in each.sizes
    )


def _genes(components: Sequence[Component], exact: bool) -> list[Device]:
    taken, genes = ["TERM", "PARM", "IOPT"], []
    for each in components:
        token = each.kind.token if each.kind and (each.letter != "X" or each.passive) else ""
        token = token or "SUBC"
        others = (
            token[:2] + "".join(tail) for tail in itertools.product(string.ascii_uppercase[::-1], repeat=2)
        )
        taken.append(next(spelt for spelt in itertools.chain([token], others) if spelt not in taken))
        genes.append(Device(each.name, taken[-1], each.terminals, _parameters(each, exact), each.limit))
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
        resistance: tuple[float, float],
        exact: bool = False,
        **options: Any,
    ) -> None:
        least, most = self.resistance = resistance
        resistor = Device("R", RESISTOR_TOKEN, ("p", "n"), (Parameter("value", least, most, "digits"),))
        super().__init__(_genes(components, exact), bench.ports, written=[resistor], **options)
        self.bench, self.components, self.options = bench, tuple(components), options
        self.kit = Kit(bench, components, resistance, self.max_devices)
        self.netlist = self.kit.netlist
        steps = max(round(STEPS_PER_DECADE * math.log10(most / least)), 1)
        self.conductance = LogMap(MIN_SCORE, MIN_SCORE + steps, 1 / most, 1 / least, above=math.inf)
        paths = [(*each, *[-1] * (self.kit.width - len(each))) for each in self.kit.paths]
        self.paths, self.islands = np.array(paths, np.int64), np.array(self.kit.islands, np.int64)
        self.stepped = any(size.choices or size.whole for each in components for size in each.sizes)
        """Whether decoding must round some sizes."""
        self._fixtures: dict[Any, Fixture | Unsupported] = {}

    def fixture(self, temps: Floats, corner: Corner, levels: tuple[float, ...]) -> Fixture:
        """The bench for decoded circuits. Raises `Unsupported`."""
        key = temps.tobytes(), tuple(corner.items()), levels
        if (found := self._fixtures.get(key)) is None:
            if len(self._fixtures) > 16:
                del self._fixtures[next(iter(self._fixtures))]
            try:
                found = Fixture(self.kit, [(self.netlist, corner)] * len(temps), temps, levels)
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
    decade. A higher score merges two nodes. `options` go to `DeviceSet`.
    """
    if isinstance(devices, str):
        raise ValueError(f"devices must be a list, such as [{devices!r}]")
    least, most = resistance
    if not 0 < least < most <= 1e24 * least:
        raise ValueError(f"resistance must be a rising pair above 0, within 24 decades, not {resistance}")
    components = [
        component(each if isinstance(each, Part) else Part(each), bench.netlist) for each in devices
    ]
    limit = MAX_DEVICES if max_devices is None else max_devices
    return CircuitSet(bench, components, (least, most), max_devices=limit, **options)
