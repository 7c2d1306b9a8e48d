"""A design problem: a bench, the devices to build from, and goals."""

import functools
import itertools
import math
import os
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deap_common.genome import PENALTY
from deap_common.kernels import kernel
from deap_common.mistakes import setting

from ..coding.decode import DecodedCircuit, decode_design, with_families
from ..coding.devices import CircuitSet
from ..design.snapping import Grids, grids, nearest
from ..devices.components import Component
from ..devices.kit import Design
from ..devices.terms import Unsupported
from ..goals.datasheet import MAX_PARTS, Datasheet, Rules
from ..goals.goal import Goal
from ..goals.roles import roles
from ..goals.schedule import Schedule, everything
from ..goals.trial import Trial
from ..goals.vetting import check_bench, check_devices, check_topology
from ..netlist.bench import Testbench
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.choice import Simulator
from ..simulation.circuit import Circuit
from ..simulation.fixture import anchors
from ..simulation.ngspice.simulator import Ngspice
from ..simulation.system import Floats

_MEMO_SIZE = 1024
"""Circuits in each half of the memo. A repeat is nearly always of a recent circuit."""
_EARLY_TABLES = 4000
"""Up to so many tables of MOSFETs are filled before a search, on all cores. More wait until needed."""
_WANTS = "lower", "upper", "tolerance", "weight", "dead_band", "squared_scale"
"""What `_score` takes for each point."""


class Score(NamedTuple):
    squared_error: float
    koza: float
    hits: int


FAILED = Score(PENALTY, PENALTY, 0)
_NONE_MISSING = np.empty(0)


@kernel
def _score(values: Floats, wants: Floats, missing: Floats) -> tuple[float, float, int]:
    squared, koza, hits = 0.0, 0.0, 0
    for point in range(len(values)):
        lower, upper, tolerance, weight, dead_band, scale = wants[point]
        if lower == -math.inf and upper == math.inf:
            continue
        if not math.isfinite(values[point]) or (len(missing) and missing[point] > 0):
            squared = koza = PENALTY
            continue
        error = max(lower - values[point], values[point] - upper, 0.0)
        if error >= dead_band:
            squared += scale * error**2
        hits += error <= tolerance
        koza += weight * error * (1 if error <= tolerance else 10)
    return min(squared, PENALTY), min(koza, PENALTY), hits


def _wants(goal: Goal, cases: int) -> Floats:
    """[case, point, want]"""
    by_temp = np.stack([np.broadcast_to(getattr(goal, name), goal.lower.shape) for name in _WANTS], axis=-1)
    return np.tile(by_temp, (cases // len(goal.temps), 1, 1))


def _text(bench: Testbench) -> tuple[object, str]:
    return bench.ports, bench.netlist.to_spice()


class Specification:
    """Scores circuits against goals. `rules` are the other keys of a problem file, as `Rules` has them.

    `lower`, `upper`, `tolerance` and `weight` run over all goals' points: goal by goal, corner by corner. A
    goal that states no weight, unless it is the first, gets that which makes it count as much as the first.
    """

    def __init__(
        self,
        bench: Testbench,
        dset: CircuitSet,
        goals: Iterable[Goal],
        max_parts: int = MAX_PARTS,
        **rules: Any,
    ) -> None:
        if bench is not dset.bench and _text(bench) != _text(dset.bench):
            raise ValueError("the device set was made for another bench; call device_set with this one")
        self.bench, self.dset, self.max_parts = bench, dset, max_parts
        self.rules = Rules(max_parts, **rules)
        self.sheet = Datasheet(dset.kit, goals, self.rules)
        self.goals = self.sheet.goals
        tables = [_wants(goal, len(cases)) for goal, cases in zip(self.goals, self.sheet.cases, strict=True)]
        self._wants = np.vstack([table.reshape(-1, len(_WANTS)) for table in tables])
        judged = (table[:, goal.columns] for table, goal in zip(tables, self.goals, strict=True))
        self._judged = np.vstack([table.reshape(-1, len(_WANTS)) for table in judged])
        self.lower, self.upper, self.tolerance, self.weight = self._wants.T[:4].copy()
        counts = [table.size // len(_WANTS) for table in tables]
        self.resolution = np.repeat([goal.resolution for goal in self.goals], counts)
        self.points = int((np.isfinite(self.lower) | np.isfinite(self.upper)).sum())
        """The number of hits that meets the goals."""
        self.slices = [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(counts)])]
        """Where each goal's points lie among all."""
        self._recent: dict[bytes, Score] = {}
        self._older: dict[bytes, Score] = {}
        self._pickled = b""

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Specification":
        """Read and check a problem file."""
        from .file import ProblemFile

        return ProblemFile.load(path).spec

    @cached_property
    def schedule(self) -> Schedule:
        """Each goal at all its corners."""
        return Schedule(self.sheet, everything(self.sheet))

    @cached_property
    def grids(self) -> Grids:
        """The values that sizes can have, in a series and in a genome."""
        found = grids(self.dset.kit, self.rules.series)
        for kind, (device, component) in enumerate(zip(self.dset.devices, self.dset.components, strict=True)):
            for at, (parameter, size) in enumerate(zip(device.parameters, component.sizes, strict=True)):
                if size.steps:
                    found[kind, at] = np.array(size.steps)
                elif parameter.reading == "alignment":
                    steps = np.geomspace(size.low, size.high, parameter.scores[1] - parameter.scores[0] + 1)
                    found[kind, at] = np.unique([size.nearest(step) for step in steps])
        return found

    @cached_property
    def _binding(self) -> Grids:
        """The `grids` that a genome is held to.

        A transistor that is all ranges keeps its sizes between the tables', until a mutation sizes it.
        """
        kit = self.dset.kit
        free = [not (kit.topology or any(size.listed for size in each.sizes)) for each in kit.components]
        return {
            (kind, at): grid
            for (kind, at), grid in self.grids.items()
            if not (free[kind] and ((size := kit.components[kind].sizes[at]).steps or size.sampled))
        }

    def check(self) -> None:
        """Raise ValueError if a bench cannot simulate, or a device cannot be read. This also fills tables."""
        for bench in dict.fromkeys(self.sheet.homes):
            with setting("bench"):
                check_bench(self.sheet, bench)
            with setting("devices"):
                if self._obstacle(bench):
                    check_devices(self.sheet, bench, self.dset.components)
            if (fixed := self.dset.kit.topology) is not None and roles(self.sheet).needs_paths:
                with setting("start"):
                    check_topology(self.sheet, bench, fixed)

    def _obstacle(self, bench: int) -> str:
        wanted = [
            (kind, sizes)
            for kind, each in enumerate(self.dset.components)
            for sizes in self._first_sizes(kind, each)
        ]
        try:
            fixture = self.sheet.benches[bench].fixture
            few = len(wanted) * len(fixture.corners) <= _EARLY_TABLES
            fixture.prepare(wanted if few else dict(wanted).items())
        except Unsupported as lack:
            return str(lack)
        kinds = {
            goal.analysis.kind
            for goal, home in zip(self.goals, self.sheet.homes, strict=True)
            if home == bench
        }
        return next((lack for kind, lack in fixture.lacking.items() if kind in kinds), "")

    def _first_sizes(self, kind: int, component: Component) -> Iterable[tuple[float, ...]]:
        """The sizes of a component whose templates a search is sure to need."""
        if (fixed := self.dset.kit.topology) is not None and kind not in fixed.kinds:
            return []
        return itertools.product(*map(anchors, component.sizes))

    @property
    def obstacle(self) -> str:
        """What forces the search to simulate deck by deck, mostly in ngspice, or "" if nothing does."""
        lacks = map(self._obstacle, dict.fromkeys(self.sheet.homes))
        return next(filter(None, lacks), "") or Trial(self.schedule, self.dset.kit.empty).obstacle

    def design(self, circuit: Circuit) -> Design:
        """The parts of a circuit that are not the bench's."""
        if isinstance(circuit, DecodedCircuit) and circuit.dset.kit is self.dset.kit:
            return circuit.design
        return self.dset.kit.read(circuit.netlist)

    def circuit(self, design: Design) -> DecodedCircuit:
        return DecodedCircuit(design, self.dset)

    def built(self, genome: Sequence[str]) -> Design:
        """A genome's design as it is built: sizes matched and from their series, and no needless leak."""
        design = decode_design(genome, self.dset, roles(self.sheet).needs_paths)
        design = nearest(with_families(design, genome, self.dset), self._binding)
        free = len(self._binding) < len(self.grids)
        return (
            design._replace(unscaled=True)
            if free and nearest(design, self.grids).key != design.key
            else design
        )

    def shown(self, trial: Trial) -> Floats:
        """What a trial on `schedule` measured, laid out like `lower`."""
        by_start = {rows.start: values for rows, values in trial.shown()}
        return np.concatenate([by_start[rows.start].ravel() for rows in self.schedule.rows])

    def observe(self, circuit: Circuit, simulator: Simulator = "auto") -> Floats | None:
        """All goals' measures in one flat array, or None if an analysis does not converge.

        A measure that does not exist is NaN.
        """
        trial = Trial(self.schedule, self.design(circuit), simulator=simulator)
        return self.shown(trial) if trial.converged else None

    def score(self, values: Floats | None) -> Score:
        """The figures of what `observe` gave."""
        if values is None:
            return FAILED
        if values.shape != self.lower.shape:
            raise ValueError(f"expected {len(self.lower)} values in a flat array, not shape {values.shape}")
        return Score(*_score(values, self._wants, _NONE_MISSING))

    def goal_scores(self, values: Floats | None) -> list[Score]:
        """The figures of each goal."""
        if values is None:
            return [FAILED] * len(self.goals)
        return [Score(*_score(values[points], self._wants[points], _NONE_MISSING)) for points in self.slices]

    def squared_error(self, values: Floats | None) -> float:
        return self.score(values).squared_error

    def koza(self, values: Floats | None) -> float:
        return self.score(values).koza

    def hits(self, values: Floats | None) -> int:
        return self.score(values).hits

    def evaluate(self, genome: Sequence[str]) -> Score:
        """Decode, simulate and score a genome. A circuit that was scored lately is not simulated again."""
        design = decode_design(genome, self.dset)
        key = design.key
        score = self._recent.get(key)
        if score is None:
            score = self._older.get(key) or self._simulated(design)
            if len(self._recent) >= _MEMO_SIZE:
                self._older, self._recent = self._recent, {}
            self._recent[key] = score
        return score

    def _simulated(self, design: Design) -> Score:
        trial = Trial(self.schedule, design)
        if not trial.converged:
            return FAILED
        return Score(*_score(trial.values, self._judged, trial.missing))

    def parts(self, circuit: Circuit) -> list[Element]:
        """The elements of a circuit that are not the bench's."""
        return self.dset.kit.own_parts(circuit.netlist)

    def with_parts(self, circuit: Circuit, parts: Iterable[Element]) -> Circuit:
        """A circuit like the given one, with other parts on the bench."""
        return Circuit(replace(circuit.netlist, elements=(*self.bench.netlist.elements, *parts)))

    def mount(self, design: Netlist) -> Circuit:
        """Put a known design on the bench. Its deck may repeat the bench's elements."""
        return Circuit(mounted(design, self.dset.netlist))

    def to_spice(self, circuit: Circuit) -> str:
        """A deck that runs the first bench's analyses in ngspice as it stands, at their first corner."""
        own = [number for number, home in enumerate(self.sheet.homes) if home == 0]
        goals, cards = [self.goals[number] for number in own], [".save all"]
        for goal in goals:
            written = goal.given["analysis"]
            if command := written.strip().lstrip(".") if isinstance(written, str) else goal.analysis.command:
                cards += [f".{command}", f".print {goal.analysis.kind} {goal.printed}"]
        on_bench = self.circuit(self.design(circuit)).netlist  # Its own deck may lack the bench.
        netlist = Ngspice().configured(on_bench, [goal.analysis.kind for goal in goals])
        corner = dict(self.sheet.benches[0].corners[self.sheet.cases[own[0]][0]]) if own else {}
        if len({float(temp) for goal in goals for temp in goal.temps}) > 1:
            corner.pop("temp", None)
        return netlist.to_spice(dict.fromkeys(cards), corner)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._pickled:
            kept = {key: value for key, value in vars(self).items() if key != "schedule"}
            self._pickled = pickle.dumps(kept | {"_recent": {}, "_older": {}})
        return _unpickled, (self._pickled,)


def mounted(design: Netlist, bench: Netlist) -> Netlist:
    parts, own_parts = [], {part.name.lower(): part for part in bench.elements}
    for part in design.elements:
        fixed = own_parts.get(part.name.lower())
        if fixed is None:
            parts.append(part)
        elif set(fixed.nodes) != set(part.nodes) or (part.kind not in "VI" and part.value != fixed.value):
            raise ValueError(f"{part.origin}: the bench has another {part.name}; rename one")
    for model in design.models:
        if (own := bench.model(model.name)) and (own.kind, own.params) != (model.kind, model.params):
            raise ValueError(f"{model.origin}: the model {model.name} differs from the bench's; keep one")
    return bench.extended(parts, design.models, design.subcircuits)


@functools.lru_cache(maxsize=4)
def _unpickled(pickled: bytes) -> Specification:
    """A worker gets the specification with every task, and keeps one copy with a warm memo."""
    spec = Specification.__new__(Specification)
    vars(spec).update(pickle.loads(pickled), _pickled=pickled)
    return spec
