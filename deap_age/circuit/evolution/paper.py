"""The AGE paper's search for a circuit."""

import sys
from functools import partial
from typing import Any, Self, cast

from deap_age._elitist import ElitistSearch
from deap_age._individual import Individual
from deap_common.fitness import merit
from deap_common.search import Map

from ..coding.decode import decode_design
from ..coding.devices import CircuitSet
from ..problem.file import ProblemFile
from ..problem.specification import Specification

_PROGRESS, _CHAMPIONS = 0.05, 50
"""A champion is kept for each such share of progress, in case ngspice confirms none of the last ones."""
_USUAL_EFFORT = 5
"""That of a young circuit, whose evaluation counts as one."""


def _squared_error(spec: Specification, individual: Any) -> tuple[float, ...]:
    return spec.evaluate(individual)[:1]


class PaperSearch(ElitistSearch):
    """The paper's algorithm on its squared error, as `PaperSearch.of` sets it up."""

    archive: tuple[Any, ...] = ()
    """Earlier champions, the best first."""

    @classmethod
    def of(cls, spec: Specification, map: Map = map, **settings: Any) -> Self:
        """From a random population. The `settings` are those of `from_paper`."""
        return cls.from_paper(Individual, spec.dset, partial(_squared_error, spec), map, **settings)

    @staticmethod
    def check(problem: ProblemFile) -> None:
        """Refuse a problem that this search cannot take."""
        if problem.pareto or problem.spec.dset.kit.topology is not None:
            key = "pareto = true" if problem.pareto else 'topology = "fixed"'
            raise ValueError(f"the paper's search has one objective and no fixed topology; drop it, or {key}")

    def effort(self, individual: Any) -> float:
        """About how long a genome takes to score, which its devices decide more than its letters do."""
        dset = cast(CircuitSet, self.dset)
        devices = int((decode_design(individual, dset).kinds < dset.kit.devices).sum())
        return (1 + individual.length / 2000 + devices) / _USUAL_EFFORT

    def step(self, limit: int = sys.maxsize) -> None:
        super().step(limit)
        best = max(self.population, key=merit)
        if not self.archive or best.fitness.values[0] < (1 - _PROGRESS) * self.archive[0].fitness.values[0]:
            self.archive = (best, *self.archive[: _CHAMPIONS - 1])

    def state(self) -> dict[str, Any]:
        return super().state() | {"archive": self.dump(self.archive)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.archive = tuple(self.load(state["archive"]))
