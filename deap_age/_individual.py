"""A ready-made individual, for searches that make their own populations."""

from collections.abc import Iterable

from deap import base

from ._genome import Genome


class Individual(Genome):
    """A genome with a fitness to minimise, for callers who have no class of their own from `creator`."""

    class Fitness(base.Fitness):
        weights = (-1.0,)

    def __init__(self, chromosomes: Iterable[str] = ()) -> None:
        super().__init__(chromosomes)
        self.fitness = self.Fitness()
