"""Goals and part count as separate objectives, under DEAP's NSGA-II."""

import random
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

from deap_age._individual import Individual
from deap_common.genome import PENALTY
from deap_common.search import Engine, Map, portions

from ..design.annealing import Annealing
from ..goals.objective import Prices
from ..problem.specification import Specification
from .lineages import DesignSearch, Task, advance
from .operators import mutDesign

_LARGEST = 100
"""More parts than this stand for the penalty of a circuit that has failed."""


@dataclass(frozen=True)
class Front:
    """The constants of `ParetoSearch`."""

    lineages: int = 6
    """Those that pursue all goals together, since NSGA-II alone spreads its effort too thinly."""
    children: int = 12
    """For each generation. They fill in the front, on less than half of the evaluations."""
    evaluations: int = 200
    """What a child may spend. Its parent is already near the front, so it needs less than a lineage."""
    emphasis: float = 1.5
    """The decades by which a goal may count more or less for a child, to reach the ends of the front."""


def objectives(spec: Specification, genome: Any) -> tuple[float, ...]:
    """Koza's measure for each goal, then the number of parts. All are to be minimised."""
    circuit = spec.circuit(spec.built(genome))
    values = spec.observe(circuit)
    return (
        *(score.koza for score in spec.goal_scores(values)),
        PENALTY if values is None else circuit.part_count,
    )


def _compromise(individual: Any) -> tuple[float, float]:
    *errors, parts = individual.fitness.values
    return sum(errors), parts


class ParetoSearch(Engine):
    """NSGA-II on `objectives`, whose individuals need a weight of −1 for each goal and one for the parts.

    A child is what its parent becomes in a short `mutDesign`, under a random emphasis of the goals and a
    random limit on its parts. A few lineages of a `DesignSearch` run alongside, and offer their circuits too.
    """

    def __init__(
        self, population: list[Any], spec: Specification, map: Map = map, settings: Front = Front()
    ) -> None:
        super().__init__(population)
        self.require_costs(len(spec.goals) + 1)
        self.population, self.spec, self.map, self.settings = population, spec, map, settings
        self.size = len(population)
        founders = [Individual(each) for each in population[: settings.lineages]]
        self.lineages = DesignSearch(founders, spec, map)

    @property
    def front(self) -> list[Any]:
        """The individuals that no other beats in every objective, fewest parts first."""
        from deap import tools

        front = tools.sortNondominated(self.population, 1, first_front_only=True)[0]
        return sorted(front, key=lambda each: each.fitness.values[::-1])

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance by one generation, scoring at most `limit` circuits."""
        from deap import tools

        end = self.evaluations + limit
        genomes = [each for each in self.population if not each.fitness.valid] or self._breed(limit)
        genomes = genomes[: end - self.evaluations]
        pool = {each.fitness.values: each for each in self.population if each.fitness.valid}
        for genome, values in zip(genomes, self.map(partial(objectives, self.spec), genomes), strict=True):
            child = self.scored(genome, values)
            pool[child.fitness.values] = child
        self.evaluations += len(genomes)
        # Crowding cares nothing for the best compromise, which would otherwise be lost from a full front.
        best = min(pool.values(), key=_compromise)
        chosen = tools.selNSGA2(list(pool.values()), self.size)
        self.population[:] = chosen if any(each is best for each in chosen) else [*chosen[:-1], best]

    def _breed(self, limit: int) -> list[Any]:
        """New genomes. Evaluations are left for scoring them, unless there are too few for any mutation."""
        count = self.settings.lineages + self.settings.children
        if (room := limit - count) <= 0:
            return [random.choice(self.population) for _ in range(limit)]
        before = self.lineages.evaluations
        self.lineages.step(room)
        spent = self.lineages.evaluations - before
        tasks = self._tasks(portions(room - spent, [self.settings.evaluations] * self.settings.children))
        spent += sum(task.evaluations for task in tasks)
        self.evaluations += spent
        genomes = [*self.lineages.population, *(genome for genome, _ in self.map(advance, tasks))]
        # A step that its limit cuts short must use all of it.
        return genomes + random.choices(self.population, k=(count - len(genomes)) * (spent == room))

    def _tasks(self, budgets: list[int]) -> list[Task]:
        from deap import tools

        ranked, reach, tasks = (
            tools.selNSGA2(self.population, len(self.population)),
            self.settings.emphasis,
            [],
        )
        size = int(min(min(ranked, key=_compromise).fitness.values[-1], _LARGEST))
        for budget in budgets:
            most = random.randint(1, min(size + 2, self.spec.max_parts))
            # A binary tournament, on NSGA-II's rank, among those that are small enough, and not much smaller.
            fit = [each for each in ranked if most - 2 <= each.fitness.values[-1] <= most]
            parent = fit[min(random.choices(range(len(fit)), k=2))] if fit else []
            emphasis = [10 ** random.uniform(-reach, reach) for _ in self.spec.goals]
            settings = Annealing(prices=Prices(emphasis=emphasis, max_parts=most))
            mutate = partial(mutDesign, spec=self.spec, settings=settings)
            tasks.append(Task(mutate, tuple, list(parent), budget, random.getrandbits(64)))
        return tasks

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        return super().state() | {"lineages": self.lineages.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        super().restore(state)
        self.lineages.restore(state["lineages"])
