"""The default loop for circuits: lineages of genomes that learn, and that start again when they stall."""

import math
import random
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from deap import base

from deap_age._crossover import cxHomologous
from deap_age._genome import Genome
from deap_common.registered import keywords, takes
from deap_common.search import Engine, Map, drive, portions, room, seeded

from ..coding.decode import decode_design
from ..design.moves import Move
from ..goals.objective import Prices
from ..problem.specification import Specification
from .operators import Term, cost, mutDesign, mutRestart

_AIMING = Prices().floor
"""No error costs less than its floor, so only a solved circuit that pursues an aim does."""


@dataclass(frozen=True)
class Lineages:
    """The constants of `DesignSearch`."""

    evaluations: int = 600
    """What one mutation may spend. Writing back and judging on the whole datasheet are paid once for it."""
    transient_evaluations: int = 200
    """Likewise where every goal needs a transient, so that a generation still takes seconds."""
    patience: int = 4
    """Generations without a gain, after which a lineage starts again."""
    behind: float = 10.0
    """A lineage that costs so many times more than the best has half the patience."""
    gain: float = 0.05
    """The fall in cost that counts as a gain."""
    afresh: float = 0.45
    """The share of restarts that begin from nothing."""
    crossed: float = 0.15
    """The share that begin from the child of two selected genomes. The rest drop parts from one."""
    following: float = 0.5
    """Before those, the share that simply follow a selected genome that is solved and pursues an aim."""
    archive: int = 50
    """The best individuals that are kept, for delivery to fall back on if ngspice rejects the winner."""
    matings: int = 8
    """Tries at a crossover, which does nothing unless it meets a stretch that the parents share."""
    aim_gain: float = 0.05
    """The share of `gain` that counts once a circuit pursues its aim, as such costs lie closer together."""
    doubling_parts: float | None = None
    """If given, a circuit of so many parts is taken to be twice as slow as a tiny one, and each lineage gets
    the evaluations that take as long as those of the best. Workers then wait less for a bloated circuit."""

    def __post_init__(self) -> None:
        if min(self.evaluations, self.transient_evaluations) < 2:
            raise ValueError("a lineage needs at least 2 evaluations: one to mutate, and one to be scored")


def design_toolbox(
    spec: Specification,
    moves: Mapping[Move, float] | None = None,
    terms: Sequence[Term] = (),
    map: Map = map,
) -> base.Toolbox:
    """The toolbox that `eaDesign` uses by default: `evaluate`, `mutate`, `mate`, `select` and `restart`."""
    from deap import tools

    toolbox = base.Toolbox()
    toolbox.register("map", map)
    toolbox.register("evaluate", cost, spec=spec, terms=tuple(terms))
    toolbox.register("mutate", mutDesign, spec=spec, moves=moves, terms=tuple(terms))
    toolbox.register("mate", cxHomologous, dset=spec.dset)
    toolbox.register("select", tools.selTournament, tournsize=4)
    toolbox.register("restart", mutRestart, spec=spec)
    return toolbox


class Task(NamedTuple):
    """One lineage's next generation, which gives the same result in any process."""

    mutate: Callable[..., Any]
    evaluate: Callable[..., Any]
    genome: list[str]
    evaluations: int
    seed: int


def advance(task: Task) -> tuple[list[str], tuple[float, ...]]:
    genome = Genome(task.genome)
    with seeded(task.seed):
        if task.evaluations > 1:
            # The loop counts the evaluations, so its budget replaces one that was registered.
            budget = {"evaluations": task.evaluations - 1} if takes(task.mutate, "evaluations") else {}
            (genome,) = task.mutate(genome, **budget)
        return list(genome), tuple(task.evaluate(genome))


def _cost(individual: Any) -> float:
    return individual.fitness.values[0] if individual.fitness.valid else math.inf


class DesignSearch(Engine):
    """Each individual heads a lineage, and in each step is replaced by its own mutant.

    A lineage that stalls, unless it is the best, starts again: from nothing, from a selected genome that has
    lost some parts, or from the child of two. `toolbox` overrides any of the `design_toolbox`.
    """

    def __init__(
        self,
        population: list[Any],
        spec: Specification,
        map: Map | None = None,
        settings: Lineages = Lineages(),
        toolbox: base.Toolbox | None = None,
    ) -> None:
        tools = design_toolbox(spec)
        vars(tools).update(vars(toolbox) if toolbox else {}, **({"map": map} if map else {}))
        super().__init__(population, tools)
        self.require_costs()
        self.population, self.spec, self.settings = population, spec, settings
        self.archive: list[Any] = []
        """The best individuals met, best first."""
        self.stalled = [0] * len(population)
        """For each lineage, the generations since it last gained."""
        self.records = [math.inf] * len(population)
        """For each lineage, its cost when it last gained."""
        self._pace = 0.0

    def _exhausted(self, index: int, best: Any) -> bool:
        behind = _cost(self.population[index]) > self.settings.behind * max(_cost(best), 1)
        patience = self.settings.patience // 2 if behind else self.settings.patience
        return self.stalled[index] >= patience and self.population[index] is not best

    def _restarted(self, old: Any) -> Any:
        toolbox, draw = self.toolbox, random.random()
        parents = [
            toolbox.clone(each)
            for each in toolbox.select([each for each in self.population if each.fitness.valid] or [old], 2)
        ]
        if (
            any(goal.aim for goal in self.spec.goals)
            and _cost(parents[0]) < _AIMING
            and random.random() < self.settings.following
        ):
            return parents[0]
        if draw < self.settings.afresh:
            return toolbox.restart(parents[0], share=1.0)[0] if self.spec.dset.kit.topology else []
        if draw < self.settings.afresh + self.settings.crossed:
            for _ in range(self.settings.matings):
                before = list(parents[0])
                if toolbox.mate(*parents)[0] != before:
                    return parents[0]
        return toolbox.restart(parents[0])[0]

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance each lineage by one generation, scoring at most `limit` circuits."""
        began, best = time.monotonic(), min(self.population, key=_cost)
        budgets = self._budgets(max(int(min(limit, room(self._pace))), 1), best)
        tasks = [self._task(index, budget, best) for index, budget in enumerate(budgets)]
        for index, (genome, values) in enumerate(self.toolbox.map(advance, tasks)):
            child = self.scored(genome, values)
            self._note_gain(index, child)
            self._place(index, child, best)
        self.evaluations += sum(budgets)
        self._pace = (time.monotonic() - began) / sum(budgets)
        # A first step that is cut short leaves some unscored.
        self.population[:] = [individual for individual in self.population if individual.fitness.valid]
        distinct = {tuple(individual): individual for individual in [*self.archive, *self.population]}
        self.archive = sorted(distinct.values(), key=_cost)[: self.settings.archive]

    def _budgets(self, limit: int, best: Any) -> list[int]:
        slow = all(goal.analysis.kind == "tran" for goal in self.spec.goals)
        each = self.settings.transient_evaluations if slow else self.settings.evaluations
        if self.settings.doubling_parts is None or not best.fitness.valid:
            return portions(limit, [each] * len(self.population))
        work = each * self._effort(best, self.settings.doubling_parts)
        efforts = (self._effort(individual, self.settings.doubling_parts) for individual in self.population)
        return portions(limit, (max(round(work / effort), 2) for effort in efforts))

    def _effort(self, individual: Any, doubling_parts: float) -> float:
        return 1 + (len(decode_design(individual, self.spec.dset).kinds) / doubling_parts) ** 2

    def _task(self, index: int, budget: int, best: Any) -> Task:
        """A lineage's next mutation, which may begin from a restart."""
        parent = self.population[index]
        if self._exhausted(index, best):
            parent, self.records[index] = self._restarted(parent), math.inf
        return Task(self.toolbox.mutate, self.toolbox.evaluate, list(parent), budget, random.getrandbits(64))

    def _note_gain(self, index: int, child: Any) -> None:
        gain = self.settings.gain * (self.settings.aim_gain if _cost(child) < _AIMING else 1)
        if _cost(child) < (1 - gain) * self.records[index]:
            self.stalled[index], self.records[index] = 0, _cost(child)
        else:
            self.stalled[index] += 1

    def _place(self, index: int, child: Any, best: Any) -> None:
        """The best only gives way to a better one, though a mutation judges by a part of the datasheet."""
        if self.population[index] is not best or _cost(child) <= _cost(best):
            self.population[index] = child
        elif (heir := self._heir(index)) is not None:
            self.population[heir], self.stalled[heir], self.records[heir] = child, 0, _cost(child)

    def _heir(self, before: int) -> int | None:
        """A lineage that has had its turn and would start again, and so can take up the best one's child."""
        return next((index for index in range(before) if self.stalled[index] >= self.settings.patience), None)

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        records = [record if record < math.inf else None for record in self.records]
        archive = self.dump(self.archive)
        return super().state() | {"stalled": list(self.stalled), "records": records, "archive": archive}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        super().restore(state)
        self.archive = self.load(state["archive"])
        self.stalled = list(state["stalled"])
        if "records" in state:
            self.records = [math.inf if record is None else record for record in state["records"]]
            return
        for individual in (*self.population, *self.archive):  # Format 1 had another cost.
            individual.fitness.values = self.toolbox.evaluate(individual)
        self.archive.sort(key=_cost)


def _registered_spec(toolbox: base.Toolbox) -> Specification:
    for name in ("evaluate", "mutate"):
        if isinstance(spec := keywords(getattr(toolbox, name, None)).get("spec"), Specification):
            return spec
    raise ValueError("register the toolbox's evaluate or mutate with spec=…, or give eaDesign both")


def eaDesign(
    population: list[Any],
    spec: Specification | base.Toolbox,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    toolbox: base.Toolbox | None = None,
    map: Map | None = None,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    settings: Lineages = Lineages(),
) -> tuple[list[Any], Any]:
    """Run a `DesignSearch`; return (population, logbook). Eight individuals are enough.

    A `toolbox` overrides any of the `design_toolbox`. It may stand in the place of `spec`, if its `evaluate`
    or `mutate` was registered with one. The search ends after `ngen` generations, `max_evaluations` or
    `max_seconds`, or once `stop(population)` is true.
    """
    if isinstance(spec, base.Toolbox):
        toolbox, spec = spec, _registered_spec(spec)
    search = DesignSearch(population, spec, map, settings, toolbox)
    limits: dict[str, Any] = {"max_evaluations": max_evaluations, "max_seconds": max_seconds, "stop": stop}
    return drive(search, ngen, stats=stats, halloffame=halloffame, verbose=verbose, **limits)
