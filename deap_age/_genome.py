"""The AGE individual."""

from collections.abc import Iterable

from deap_common.genome import ListGenome


class Genome(ListGenome[str]):
    """A list of chromosomes, each a string. Give it to `creator.create` as the base of your individual.

    `len(genome)` counts chromosomes; `genome.length` counts letters.
    """

    def __init__(self, chromosomes: Iterable[str] = ()) -> None:
        super().__init__([chromosomes] if isinstance(chromosomes, str) else chromosomes)

    @property
    def length(self) -> int:
        return sum(map(len, self))
