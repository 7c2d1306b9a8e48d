"""All that a design must meet: goals on benches at corners, and the rules for building it from real parts."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from deap_common.mistakes import setting, unknown

from ..devices.kit import Kit
from ..devices.terms import Unsupported
from ..netlist.expression import Probe
from ..netlist.flat import Instance
from ..netlist.names import part_name
from ..netlist.netlist import Netlist
from ..simulation.fixture import Fixture
from ..simulation.system import Floats
from .fitting import check_goal
from .goal import Corners, Goal, listed
from .series import SERIES

CHECKS = ("between-points", "stability", "start-up", "reversed", "ratings")
PART_TOLERANCES = {"R": 0.01, "C": 0.05, "L": 0.05}
MAX_PARTS = 10_000
MAX_CORNERS = 2_000
"""For one goal, temperatures included."""
MAX_JUDGED = 1_000_000
"""The points of one goal's analysis, over all its corners."""


@dataclass(frozen=True)
class Rules:
    """How a design is built and judged. The names are those of a problem file."""

    max_parts: int = MAX_PARTS
    corners: Corners = field(default_factory=dict)
    series: Mapping[str, str] = field(default_factory=dict)
    """The E series that values come from, by R, C and L. One name serves all three."""
    part_tolerance: Mapping[str, float] = field(default_factory=PART_TOLERANCES.copy)
    """Likewise. A kind that is left out keeps its default."""
    min_yield: float = 0.9
    exact_parts: bool = False
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        with setting("ignore"):
            ignore = [self.ignore] if isinstance(self.ignore, str) else self.ignore
            for name in ignore:
                if name not in CHECKS:
                    raise ValueError(unknown("check", name, CHECKS))
        with setting("series"):
            series = {kind: name.upper() for kind, name in _by_kind(self.series).items()}
            for name in series.values():
                if name not in SERIES:
                    raise ValueError(unknown("series", name, SERIES))
        with setting("part_tolerance"):
            tolerances = PART_TOLERANCES | _by_kind(self.part_tolerance)
            if not all(0 <= share < 1 for share in tolerances.values()):
                raise ValueError("give a fraction from 0 to below 1, such as 0.05 for 5%")
        with setting("min_yield"):
            if not 0 < self.min_yield < 1:
                raise ValueError("give a share above 0 and below 1, such as 0.95 for 95%")
        vars(self).update(ignore=ignore, series=series, part_tolerance=tolerances)

    def checks(self, name: str) -> bool:
        return name not in self.ignore


def _by_kind(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(PART_TOLERANCES, given)
    for kind in given:
        if kind.upper() not in PART_TOLERANCES:
            raise ValueError(unknown("kind of part", kind, PART_TOLERANCES))
    return {kind.upper(): each for kind, each in given.items()}


class Bench:
    """One bench, with every corner that a goal uses. A corner has its temperature, unless that is swept."""

    def __init__(self, kit: Kit, netlist: Netlist) -> None:
        self.kit, self.netlist = kit, netlist
        self.keys = {key.lower() for key in netlist.corner_keys()}
        self.corners: list[dict[str, Any]] = []
        self.levels: list[float] = []
        """The ends of the goals' sweeps of voltages."""
        self.currents: list[Probe] = []
        """Those that the goals read at operating points."""
        self._numbers: dict[tuple[Any, ...], int] = {}

    def has(self, key: str) -> bool:
        return part_name(key).lower() in self.keys

    def corner(self, values: Mapping[str, Any]) -> int:
        """The number of a corner, which is added if it is new."""
        own = dict(sorted(values.items()))
        if self._numbers.setdefault(tuple(own.items()), len(self.corners)) == len(self.corners):
            self.corners.append(own)
        return self._numbers[tuple(own.items())]

    @cached_property
    def temps(self) -> Floats:
        return np.array([corner.get("temp", self.netlist.temps[0]) for corner in self.corners])

    @cached_property
    def biases(self) -> list[int]:
        """For each corner, the first that differs from it only in the sources' small signals."""
        keys = {key for corner in self.corners for key in corner} - {"temp", "lib"}
        signals = {key for key in keys if self._is_signal(key)}
        rests = [tuple(pair for pair in corner.items() if pair[0] not in signals) for corner in self.corners]
        first: dict[Any, int] = {}
        return [first.setdefault(rest, number) for number, rest in enumerate(rests)]

    def _is_signal(self, key: str) -> bool:
        """Whether the values that a key takes, the bench's own among them, change just small signals."""
        rest = {other: value for other, value in self.corners[0].items() if other != key}
        values = dict.fromkeys(corner.get(key) for corner in self.corners)
        corners = [rest if value is None else rest | {key: value} for value in values]
        first, changed = self.netlist.flatten(corners[0]).instances, False
        for corner in corners[1:]:
            instances = self.netlist.flatten(corner).instances
            if len(instances) != len(first):
                return False
            pairs = [(one, other) for one, other in zip(first, instances, strict=True) if one != other]
            if any(_silent(one) != _silent(other) for one, other in pairs):
                return False
            changed |= bool(pairs)
        return changed

    @cached_property
    def passive(self) -> bool:
        """Whether it has only sources and passive parts."""
        flat = self.netlist.flatten(self.corners[0])
        return not flat.lacking and all(
            part.kind in "KVI" or (part.kind in "RCL" and part.params.get("value", 0) >= 0)
            for part in flat.instances
        )

    @cached_property
    def _fixture(self) -> Fixture | Unsupported:
        try:
            return Fixture(self.kit, self.netlist, self.corners, self.temps, self.levels)
        except Unsupported as lack:
            return lack

    @property
    def fixture(self) -> Fixture:
        """Raises `Unsupported`."""
        if isinstance(fixture := self._fixture, Unsupported):
            raise Unsupported(*fixture.args)
        return fixture

    def __getstate__(self) -> dict[str, Any]:
        """Tables and templates are made again where they are needed."""
        return {key: value for key, value in vars(self).items() if key != "_fixture"}


def _silent(instance: Instance) -> Instance:
    return instance._replace(params={**instance.params, "ac": 0, "acphase": 0})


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
        self.memory: dict[Any, Any] = {}
        """What the layers above derive from a datasheet alone."""
        with setting("corners"):
            self.corners = listed(rules.corners)
        goals, known = list(goals), [kit.bench]
        if not goals:
            raise ValueError("a specification needs at least one goal")
        for number, goal in enumerate(goals):
            if goal.bench is not None and goal.bench not in known:
                with setting("goal", number), setting("bench"):
                    if set(goal.bench.ports) != set(kit.ports):
                        raise ValueError(f"its ports must be the problem's: {', '.join(kit.ports)}")
                    kit.reserve(goal.bench.netlist)
                    self.benches.append(Bench(kit, kit.on(goal.bench.netlist)))
                known.append(goal.bench)
        with setting("corners"):
            self._check_corners(self.corners, self.benches)
        for number, goal in enumerate(goals):
            with setting("goal", number):
                self._add(goal, known.index(goal.bench or kit.bench))

    @staticmethod
    def _check_corners(corners: Mapping[str, list[Any]], benches: Sequence[Bench]) -> None:
        for key, values in corners.items():
            if not (owners := [bench for bench in benches if bench.has(key)]):
                keys = [each for bench in benches for each in bench.netlist.corner_keys()]
                raise ValueError(unknown("corner key", key, keys))
            for bench, section in itertools.product(owners, values if key == "lib" else ()):
                bench.netlist.flatten({key: section})

    def _add(self, goal: Goal, home: int) -> None:
        bench, corners = self.benches[home], self.corners | goal.corners
        temps = corners.pop("temp", None) or bench.netlist.temps
        sweeps_temp = goal.analysis.source == "temp"
        if goal.given["temps"] is None and not sweeps_temp and list(temps) != goal.temps.tolist():
            goal = goal.replace(temps=temps)
        with setting("corners"):
            self._check_corners(goal.corners, [bench])
            corners = {key: values for key, values in corners.items() if bench.has(key)}
            corners |= {} if sweeps_temp else {"temp": goal.temps.tolist()}
            count = math.prod(map(len, corners.values()))
            if count > MAX_CORNERS:
                raise ValueError(f"they make {count:,} combinations; the limit is {MAX_CORNERS:,}")
            if (points := count * len(goal.analysis.values)) > MAX_JUDGED:
                raise ValueError(f"they give the analysis {points:,} points; the limit is {MAX_JUDGED:,}")
            combinations = itertools.product(*corners.values())
            cases = [bench.corner(dict(zip(corners, each, strict=True))) for each in combinations]
            flats = [bench.netlist.flatten(bench.corners[case]) for case in cases]
        check_goal(goal, flats)
        if goal.given["weight"] is None and self.goals and goal.points and self.goals[0].points:
            first = self.goals[0]
            share = _judged(first, self.cases[0]) / _judged(goal, cases)
            goal = goal.replace(weight=first.weight * first.resolution * share / goal.resolution)
        if self.rules.checks("between-points") and goal.points:
            _ = goal.finer  # It reads the goal's files, which a worker on another machine may lack.
        bench.levels += goal.analysis.levels
        if goal.analysis.kind in ("op", "dc"):
            bench.currents += [p for p in goal.measure.probes if p.kind == "i" and p not in bench.currents]
        self.goals.append(goal)
        self.homes.append(home)
        self.cases.append(cases)

    def corner_of(self, goal: int, case: int) -> dict[str, Any]:
        """What sets one of a goal's cases apart from its others."""
        corners, cases = self.benches[self.homes[goal]].corners, self.cases[goal]
        # The cases are every combination, so the first and the last differ in each key that varies.
        first, last = corners[cases[0]], corners[cases[-1]]
        return {key: value for key, value in corners[cases[case]].items() if first[key] != last[key]}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memory": {}}


def _judged(goal: Goal, cases: Sequence[int]) -> float:
    """A goal's points over all its cases."""
    return goal.points * len(cases) / len(goal.temps)
