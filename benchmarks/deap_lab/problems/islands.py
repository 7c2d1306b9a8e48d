"""Any problem, with its search on islands."""

from typing import Any

from deap_common.fitness import merit
from deap_common.islands import Islands
from deap_common.search import Search
from deap_lab.problem import Map, Outcome, Problem


class IslandProblem:
    """A problem whose search runs on `count` islands."""

    def __init__(self, problem: Problem, count: int) -> None:
        if reason := getattr(problem, "no_islands", ""):
            raise ValueError(reason)
        self._problem, self._count = problem, count
        self.encoding, self.budget, self.inputs = problem.encoding, problem.budget, problem.inputs
        self.stops_when_solved = problem.stops_when_solved
        self.reading = getattr(problem, "reading", ())

    def search(self, outer: Map, /) -> Islands:
        return Islands([self._problem.search(map) for _ in range(self._count)], outer)

    def finished(self, search: Any) -> bool:
        return any(self._problem.finished(island) for island in search.searches if island.evaluations)

    def describe(self, individual: Any) -> dict[str, float]:
        return self._problem.describe(individual)

    def deliver(self, search: Any) -> Outcome:
        def rank(island: Search) -> tuple[bool, Any]:
            return self._problem.finished(island), max(map(merit, island.population))

        return self._problem.deliver(max((each for each in search.searches if each.evaluations), key=rank))
