"""All that a design must meet: goals on benches at corners, and the rules for building it from real parts."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from deap_common.mistakes import setting, unknown

from ..devices.kit import Kit
from ..devices.terms import Unsupported
from ..netlist.deck import Corner
from ..netlist.names import part_name
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.fixture import Fixture
from .goal import Corners, Goal, listed
from .series import SERIES
from .vetting import check_goal

CHECKS = ("between-points", "stability", "start-up", "reversed", "ratings")
PART_TOLERANCES = {"R": 0.01, "C": 0.05, "L": 0.05}
MAX_PARTS = 10_000
MAX_CORNERS = 2_000
RAMP, SETTLED = 1.0, 100.0
"""Seconds in which the sources rise in the `start-up` check, and after which the circuit must have started."""


@dataclass(frozen=True)
class Rules:
    """How a design is built and judged. The names are those of a problem file."""

    max_parts: int = MAX_PARTS
    corners: Corners = field(default_factory=dict)
    series: Mapping[str, str] = field(default_factory=dict)
    """The E series that values come from, by R, C and L."""
    part_tolerance: Mapping[str, float] = field(default_factory=PART_TOLERANCES.copy)
    min_yield: float = 0.9
    exact_parts: bool = False
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        for key, given, known in (("ignore", self.ignore, CHECKS), ("series", self.series.values(), SERIES)):
            for name in given:
                with setting(key):
                    if name not in known:
                        raise ValueError(unknown("check" if key == "ignore" else key, name, known))
        with setting("min_yield"):
            if not 0 < self.min_yield < 1:
                raise ValueError("give a share above 0 and below 1, such as 0.95 for 95%")

    def checks(self, name: str) -> bool:
        return name not in self.ignore


class Bench:
    """One bench, with every corner at which a goal uses it. A corner has its temperature, unless that is swept."""

    def __init__(self, kit: Kit, netlist: Netlist) -> None:
        self.kit, self.netlist = kit, netlist
        self.keys = {key.lower() for key in netlist.corner_keys()}
        self.corners: list[dict[str, Any]] = []
        self.levels: list[float] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def corner(self, values: Mapping[str, Any]) -> int:
        own = {key: value for key, value in sorted(values.items()) if part_name(key).lower() in self.keys}
        if self._numbers.setdefault(tuple(own.items()), len(self.corners)) == len(self.corners):
            self.corners.append(own)
        return self._numbers[tuple(own.items())]

    @cached_property
    def temps(self) -> np.ndarray:
        return np.array([corner.get("temp", self.netlist.temps[0]) for corner in self.corners])

    @cached_property
    def biases(self) -> list[int]:
        """For each corner, the first that differs from it only in the sources' small signals."""

        def parts(corner: Corner) -> list[Any]:
            return list(self.netlist.flatten(corner).instances)

        def quiet(instances: list[Any]) -> list[Any]:
            return [each._replace(params={**each.params, "ac": 0, "acphase": 0}) for each in instances]

        signals = set()
        for key in {key for corner in self.corners for key in corner} - {"temp", "lib"}:
            base = self.corners[0] | {key: next(corner[key] for corner in self.corners if key in corner)}
            one, other = parts(base), parts(base | {key: 2 * base[key] + 1})
            signals |= {key} if one != other and quiet(one) == quiet(other) else set()
        rests = [tuple(pair for pair in corner.items() if pair[0] not in signals) for corner in self.corners]
        first: dict[Any, int] = {}
        return [first.setdefault(rest, number) for number, rest in enumerate(rests)]

    def _fixture(self, cases: Sequence[tuple[Netlist, Corner]]) -> Fixture | Unsupported:
        try:
            return Fixture(self.kit, cases, self.temps, self.levels)
        except Unsupported as lack:
            return lack

    @cached_property
    def fixture(self) -> Fixture | Unsupported:
        return self._fixture([(self.netlist, corner) for corner in self.corners])

    @cached_property
    def rising(self) -> Fixture | Unsupported:
        return self._fixture([*map(self.ramped, range(len(self.corners)))])

    def ramped(self, corner: int) -> tuple[Netlist, Corner]:
        """The bench at a corner, with its own sources rising from zero."""
        values = {
            each.name: each.params.get("value")
            for each in self.netlist.flatten(self.corners[corner]).instances
        }

        def rising(part: Element) -> Element:
            level = values.get(part.name.lower())
            level = part.value or 0.0 if level is None else level
            return Element(part.name, part.nodes, 0.0, waveform=f"pwl(0 0 {RAMP} {level!r})")

        elements = tuple(rising(part) if part.kind in "VI" else part for part in self.netlist.elements)
        sources = {part.name.lower() for part in elements if part.kind in "VI"}
        rest = {key: value for key, value in self.corners[corner].items() if key not in sources}
        return replace(self.netlist, elements=elements), rest

    def __getstate__(self) -> dict[str, Any]:
        """Tables and templates are made again where they are needed."""
        return {key: value for key, value in vars(self).items() if key not in ("fixture", "rising")}


class Datasheet:
    """Goals, each completed with its temperatures and weight, and the corners that it is judged at.

    Goal g runs on `benches[homes[g]]`. Its *cases* are `cases[g]`, numbers of that bench's corners, in which
    the temperature changes fastest.
    """

    def __init__(self, kit: Kit, goals: Iterable[Goal], rules: Rules) -> None:
        self.kit, self.rules = kit, rules
        self.benches = [Bench(kit, kit.netlist)]
        self.goals: list[Goal] = []
        self.homes: list[int] = []
        self.cases: list[list[int]] = []
        with setting("corners"):
            self.corners = listed(rules.corners)
        known = [kit.bench]
        for number, goal in enumerate(goals):
            with setting("goal", number):
                if goal.bench is not None and goal.bench not in known:
                    with setting("bench"):
                        if goal.bench.ports != kit.ports:
                            raise ValueError(f"its ports must be the problem's: {', '.join(kit.ports)}")
                    known.append(goal.bench)
                    kit.reserve(goal.bench.netlist)
                    self.benches.append(Bench(kit, kit.on(goal.bench.netlist)))
                self._add(goal, known.index(goal.bench or kit.bench))
        if not self.goals:
            raise ValueError("a specification needs at least one goal")
        with setting("corners"):
            self._check_keys(self.corners, self.benches)
        self.memory: dict[Any, Any] = {}
        """What the layers above derive from a datasheet alone."""

    @staticmethod
    def _check_keys(corners: Mapping[str, Any], benches: Sequence[Bench]) -> None:
        keys = [key for bench in benches for key in bench.netlist.corner_keys()]
        for key in corners:
            if not any(part_name(key).lower() in bench.keys for bench in benches):
                raise ValueError(unknown("corner key", key, keys))

    def _add(self, goal: Goal, home: int) -> None:
        bench, corners, changes = self.benches[home], self.corners | goal.corners, {}
        temps = corners.pop("temp", None) or bench.netlist.temps
        sweeps = goal.analysis.source == "temp"
        if goal.given["temps"] is None and not sweeps and list(temps) != goal.temps.tolist():
            goal = goal.replace(temps=temps)
        with setting("corners"):
            self._check_keys(goal.corners, [bench])
            corners = {key: values for key, values in corners.items() if part_name(key).lower() in bench.keys}
            if (count := math.prod(map(len, corners.values())) * len(goal.temps)) > MAX_CORNERS:
                raise ValueError(f"they make {count:,} combinations; the limit is {MAX_CORNERS:,}")
            corners |= {} if sweeps else {"temp": goal.temps.tolist()}
            combined = (
                dict(zip(corners, each, strict=True)) for each in itertools.product(*corners.values())
            )
            cases = [bench.corner(corner) for corner in combined]
            flats = [bench.netlist.flatten(bench.corners[case]) for case in cases]
        check_goal(goal, flats)
        if goal.given["weight"] is None and self.goals and goal.points and self.goals[0].points:
            first = self.goals[0]
            share = (
                first.points
                * len(self.cases[0])
                / len(first.temps)
                / (goal.points * len(cases) / len(goal.temps))
            )
            changes["weight"] = first.weight * first.resolution * share / goal.resolution
        bench.levels += goal.analysis.levels
        self.goals.append(goal.replace(**changes) if changes else goal)
        self.homes.append(home)
        self.cases.append(cases)

    def corner_of(self, goal: int, case: int) -> dict[str, Any]:
        """What sets one of a goal's cases apart from its others."""
        corners = [self.benches[self.homes[goal]].corners[each] for each in self.cases[goal]]
        return {
            key: value for key, value in corners[case].items() if any(each[key] != value for each in corners)
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memory": {}}
