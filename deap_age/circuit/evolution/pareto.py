"""Goals and part count as separate objectives, under DEAP's NSGA-II."""

import random
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from deap_age._individual import Individual
from deap_common.genome import PENALTY, dump_individual, load_individual

from ..design.annealing import Annealing
from ..goals.objective import Prices
from ..problem.specification import Specification
from .lineages import DesignSearch, Task, advance
from .operators import mutDesign

_LINEAGES = 6
_CHILDREN = 12
_EVALUATIONS = 200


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


class ParetoSearch:
    """NSGA-II on `objectives`, whose individuals need a weight of −1 for each goal and one for the parts.

    A child is what its parent becomes in a short `mutDesign`, under a random emphasis of
    the goals and a random limit on its parts. A few lineages of that search run alongside on all goals
    together, and offer their circuits too: NSGA-II alone spreads its effort too thinly to meet them all.
    """

    def __init__(
        self, population: list[Any], spec: Specification, map: Callable[..., Iterable[Any]] = map
    ) -> None:
        count = len(spec.goals) + 1
        if not population or [weight < 0 for weight in population[0].fitness.weights] != [True] * count:
            raise ValueError(f"the search needs individuals whose fitness weights are {(-1.0,) * count}")
        self.population, self.spec, self.map, self.size = population, spec, map, len(population)
        self.evaluations = 0
        self.lineages = DesignSearch([Individual(each) for each in population[:_LINEAGES]], spec, map)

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
        genomes = [each for each in self.population if not each.fitness.valid]
        if not genomes:
            genomes = self._offspring(end)
        genomes = genomes[: end - self.evaluations]
        pool = {each.fitness.values: each for each in self.population if each.fitness.valid}
        for genome, values in zip(genomes, self.map(partial(objectives, self.spec), genomes), strict=True):
            child = type(self.population[0])(genome)
            child.fitness.values = values
            pool[child.fitness.values] = child
        self.evaluations += len(genomes)
        # Crowding cares nothing for the best compromise, which would otherwise be lost from a full front.
        best = min(pool.values(), key=_compromise)
        chosen = tools.selNSGA2(list(pool.values()), self.size)
        self.population[:] = chosen if any(each is best for each in chosen) else [*chosen[:-1], best]

    def _offspring(self, end: int) -> list[Any]:
        """New genomes. Evaluations are left for scoring them, unless there are too few for any mutation."""
        from deap import tools

        room = end - self.evaluations - _LINEAGES - _CHILDREN
        if room <= 0:
            return [random.choice(self.population) for _ in range(end - self.evaluations)]
        before = self.lineages.evaluations
        self.lineages.step(room)
        spent, tasks = self.lineages.evaluations - before, []
        ranked = tools.selNSGA2(self.population, len(self.population))
        size = int(min(min(ranked, key=_compromise).fitness.values[-1], 100))
        for _ in range(_CHILDREN):
            most = random.randint(1, min(size + 2, self.spec.max_parts))
            # A binary tournament, on NSGA-II's rank, among those that are small enough, and not much smaller.
            fit = [each for each in ranked if most - 2 <= each.fitness.values[-1] <= most]
            parent = fit[min(random.choices(range(len(fit)), k=2))] if fit else []
            prices = Prices(
                emphasis=[10 ** random.uniform(-1.5, 1.5) for _ in self.spec.goals], max_parts=most
            )
            mutate = partial(mutDesign, spec=self.spec, settings=Annealing(prices=prices))
            if (budget := min(_EVALUATIONS, room - spent)) > 0:
                tasks.append(Task(mutate, tuple, list(parent), budget, random.getrandbits(64)))
                spent += budget
        self.evaluations += spent
        genomes = [*self.lineages.population, *(genome for genome, _ in self.map(advance, tasks))]
        return genomes + random.choices(
            self.population, k=(_LINEAGES + _CHILDREN - len(genomes)) * (spent == room)
        )

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data."""
        population = [dump_individual(individual) for individual in self.population]
        return {"evaluations": self.evaluations, "population": population, "lineages": self.lineages.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        individual_class = type(self.population[0])
        self.population[:] = [load_individual(individual_class, data) for data in state["population"]]
        self.evaluations = state["evaluations"]
        self.lineages.restore(state["lineages"])
