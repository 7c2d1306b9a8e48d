"""EANT (section 5.1): structures are explored on a slow time scale, and weights tuned on a fast one."""

import functools
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from deap_cge._crossover import cxAligned
from deap_cge._equivalence import equivalent, unique
from deap_cge._genes import known
from deap_cge._mutation import mutAddLink, mutAddSubgenome
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_cge._tuning import Breeder, Encoding, Mutation
from deap_common.neuroevolution.growth import GrowingSearch
from deap_common.neuroevolution.ranking import ranked
from deap_common.neuroevolution.search import StructureSearch
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.neuroevolution.trial import Trial
from deap_common.search import drive


def _encoding(population: Sequence[Any], nset: NodeSet, **choices: float) -> Encoding:
    for individual in population:
        nset.check(structure_of(individual))
    return Encoding(type(population[0]) if population else None, nset.activation, **choices)


class EANT(GrowingSearch):
    """The default search, which spends its evaluations on few structures. It can be stepped.

    `mutations` replaces the structural mutations. Other keywords change the `settings`.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        nset: NodeSet,
        *,
        mutations: Sequence[Mutation] | None = None,
        settings: NeuroSettings | None = None,
        **changes: Any,
    ) -> None:
        encoding, settings = _encoding(population, nset), (settings or NeuroSettings()).replace(**changes)
        breeder = Breeder(encoding, nset, mutations)
        super().__init__(population, toolbox, encoding, breeder, toolbox.evaluate, settings)


class PaperEANT(StructureSearch):
    """EANT as published, as a search that can be stepped.

    In each generation every structure gets `effort` evaluations of CMA-ES. The better half of `size`
    survives, and so does any structure younger than `protection` generations. Each free place is offered
    to a survivor's child, made by `cxAligned` with probability `cxpb` and by one of `mutations` with
    probability `mutpb`, and taken if its structure is new. By default nothing is ever removed.
    """

    def __init__(
        self,
        population: Sequence[Any],
        toolbox: Any,
        nset: NodeSet,
        *,
        cxpb: float = 0.0,
        mutpb: float = 0.3,
        protection: int = 3,
        mutations: Sequence[Mutation] | None = None,
        settings: NeuroSettings | None = None,
        **changes: Any,
    ) -> None:
        settings = (settings or NeuroSettings(effort=100)).replace(**changes)
        encoding = _encoding(population, nset, ageing=0.9)  # Its parents have had only an epoch or two.
        super().__init__(population, toolbox, encoding, toolbox.evaluate, settings)
        self.cxpb, self.mutpb, self.protection = cxpb, mutpb, protection
        self.mutations = mutations or [
            functools.partial(grow, nset=nset) for grow in (mutAddLink, mutAddSubgenome)
        ]

    def _plan(self) -> None:
        unscored = [trial for trial in self._trials if trial.individual is not None and not trial.scored]
        self._trials = _distinct(ranked(self._trials))
        if self._counts["generations"]:
            parents = _diverse(self._trials)[: self.settings.size // 2]
            chosen = set(map(id, parents))
            self._trials = [t for t in self._trials if id(t) in chosen or t.age < self.protection]
            present = [trial.individual for trial in self._trials]
            for _ in range(self.settings.size - len(present)):
                child = self._child(parents)
                if not any(equivalent(child, other) for other in present):
                    present.append(child)
                    # Untuned, it would tie with its parent, and such copies would crowd out all else.
                    self._trials.append(trial := Trial())
                    self._start(trial, self.encoding.structure(child))
        self._trials += unscored
        for trial in self._trials:
            trial.age += 1
            if trial.run is None:
                self._start(trial, self.encoding.structure(trial.individual))

    def _child(self, parents: list[Trial]) -> Any:
        child = self.individual_class(random.choice(parents).individual)
        if random.random() < self.cxpb:
            cxAligned(child, self.individual_class(random.choice(parents).individual))
        if random.random() < self.mutpb:
            (child,) = random.choice(self.mutations)(child)
        return child


def _distinct(trials: list[Trial]) -> list[Trial]:
    """The first trial of each structure."""
    kept = set(map(id, unique((trial.individual for trial in trials), weights=False)))
    return [trial for trial in trials if id(trial.individual) in kept]


def _diverse(trials: list[Trial]) -> list[Trial]:
    """The first of each structure and up to two near-copies, which have as many vertices at each depth."""
    seen: Counter[tuple[int, ...]] = Counter()
    kept = []
    for trial in _distinct(trials):
        outline = tuple(sorted(structure_of(trial.individual).depths.values()))
        seen[outline] += 1
        if seen[outline] <= 3:
            kept.append(trial)
    return kept


def eaEANT(
    population: list[Any],
    toolbox: Any,
    nset: NodeSet,
    ngen: int | None = None,
    *,
    search: str = "default",
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> tuple[list[Any], Any]:
    """Evolve structures and weights; return (population, logbook). The population is updated in place.

    One `genMinimal` individual is enough to start from. The result has the winner first.

    Args:
        toolbox: Needs `evaluate`, which may take a `seed`, and may have `validate`, which picks the winner.
        ngen, max_evaluations, max_seconds, stop: It ends at the first that is met. `stop` is given the
            population after each generation.
        search: "default" for `EANT`, or "paper" for `PaperEANT`, which receives the other `settings`.
    """
    form = EANT if known(search, ("default", "paper"), "search") == "default" else PaperEANT
    population[:], logbook = drive(
        form(population, toolbox, nset, **settings),
        ngen,
        max_evaluations=max_evaluations,
        max_seconds=max_seconds,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
    return population, logbook
