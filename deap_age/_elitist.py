"""The paper's evolutionary algorithm (section III-A3)."""

import random
import sys
from collections.abc import Callable, Mapping
from typing import Any, Self

from deap_common.registered import keywords
from deap_common.search import Engine, Map, drive

from ._crossover import cxHomologous
from ._devices import DeviceSet
from ._generation import genRandom
from ._mutation import mutGenome, mutTrim


class ElitistSearch(Engine):
    """A generational algorithm with elitism and population trimming, one generation a step.

    The first step scores the population. Each later one keeps the `elite` best and fills the other places
    with `toolbox.select` and DEAP's `varAnd`. Given `dset`, it trims all of a generation's offspring with
    probability `trimpb`. A fitness that is not finite ranks last.
    """

    def __init__(
        self,
        population: list[Any],
        toolbox: Any,
        cxpb: float = 0.1,
        mutpb: float = 1.0,
        *,
        elite: int = 1,
        dset: DeviceSet | None = None,
        trimpb: float = 0.01,
        spacer: int = 20,
    ) -> None:
        if not 0 <= elite < len(population):
            raise ValueError(f"elite must be 0 or more and below the population's size, {len(population)}")
        for name, value in ("cxpb", cxpb), ("mutpb", mutpb), ("trimpb", trimpb):
            if not 0 <= value <= 1:
                raise ValueError(f"{name} is a probability, from 0 to 1, not {value}")
        if not cxpb and not mutpb:
            raise ValueError("cxpb and mutpb are both 0, so nothing would evolve")
        super().__init__(population, toolbox)
        self.population = population  # DEAP's loops update the caller's list.
        self.cxpb, self.mutpb, self.elite = cxpb, mutpb, elite
        self.dset, self.trimpb, self.spacer = dset, trimpb, spacer
        self.size = len(population)
        self.steps = 0

    @classmethod
    def from_paper(
        cls,
        individual_class: Any,
        dset: DeviceSet,
        evaluate: Callable[[Any], tuple[float, ...]],
        map: Map = map,
        *,
        size: int = 100,
        port_copies: int | Mapping[str, int] | None = None,
        **mutation: Any,
    ) -> Self:
        """The paper's whole set-up, from a random population. Further keywords go to `mutGenome`."""
        from deap import base, tools

        toolbox = base.Toolbox()
        toolbox.register("map", map)
        toolbox.register("mate", cxHomologous, dset=dset)
        toolbox.register("mutate", mutGenome, dset=dset, **mutation)
        toolbox.register("select", tools.selTournament, tournsize=5)
        toolbox.evaluate = evaluate  # Unwrapped, so that a map can recognise it.
        population = [individual_class(genRandom(dset, port_copies=port_copies)) for _ in range(size)]
        return cls(population, toolbox, dset=dset, spacer=mutation.get("spacer", 20))

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` individuals."""
        from deap import algorithms, tools

        if not self.steps:
            scored = self._score(self.population, limit)
            if len(scored) < self.size:
                self.population = scored
        else:
            parents = self.toolbox.select(self.population, self.size - self.elite)
            offspring = algorithms.varAnd(parents, self.toolbox, self.cxpb, self.mutpb)
            if self.dset is not None and random.random() < self.trimpb:
                for child in offspring:
                    mutTrim(child, self.dset, self.spacer)
                    del child.fitness.values
            offspring = self._score(offspring, limit)
            # The elite comes last, so that a child as fit takes its place and neutral changes can spread.
            self.population[:] = offspring + tools.selBest(self.population, self.size - len(offspring))
        self.steps += 1

    def _score(self, individuals: list[Any], limit: int) -> list[Any]:
        """Score up to `limit` of those without a fitness; return those that then have one."""
        unscored = [individual for individual in individuals if not individual.fitness.valid]
        if len(self.score(unscored, limit)) == len(unscored):
            return individuals
        return [individual for individual in individuals if individual.fitness.valid]

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return super().state() | {"steps": self.steps}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        super().restore(state)
        self.steps = state["steps"]


def eaElitist(
    population: list[Any],
    toolbox: Any,
    cxpb: float = 0.1,
    mutpb: float = 1.0,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    elite: int = 1,
    dset: DeviceSet | None = None,
    trimpb: float = 0.01,
    spacer: int = 20,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
) -> tuple[list[Any], Any]:
    """Run an `ElitistSearch`, with the arguments of DEAP's `eaSimple`; return (population, logbook).

    It ends after `ngen` generations, `max_evaluations` or `max_seconds`, or once `stop(population)` is true.
    Population trimming uses `dset`, by default the one that `toolbox.mutate` was registered with.
    """
    if dset is None:
        dset = keywords(toolbox.mutate).get("dset")
    search = ElitistSearch(
        population, toolbox, cxpb, mutpb, elite=elite, dset=dset, trimpb=trimpb, spacer=spacer
    )
    return drive(
        search,
        ngen,
        max_evaluations=max_evaluations,
        max_seconds=max_seconds,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
