"""The two searches for a picture, each with its first population."""

from collections.abc import Iterable

from deap import base

from deap_cge.embryogeny._genome import Gene, Genome
from deap_cge.embryogeny._images import IMAGES, Picture
from deap_cge.embryogeny._operators import cxAligned, genTree, mutTree
from deap_cge.embryogeny._search import PlusSearch


class _BlindTree(Genome):
    class Fitness(base.Fitness):
        weights: tuple[float, ...] = (-1.0,)

    def __init__(self, genes: Iterable[Gene] = ()) -> None:
        super().__init__(genes)
        self.fitness = self.Fitness()


class _GuidedTree(_BlindTree):
    class Fitness(_BlindTree.Fitness):
        weights = (-1.0, -1.0, -1.0)


def default_search(picture: Picture) -> PlusSearch:
    """A (1 + 4) search that mutates a tree where it is nearest to a wrong pixel of a `Picture`."""
    toolbox = base.Toolbox()
    toolbox.register("evaluate", picture.evaluate)
    toolbox.register("mutate", picture.mutate)
    return PlusSearch([_GuidedTree(genTree(IMAGES))], toolbox, lambda_=4)


def paper_search(picture: Picture) -> PlusSearch:
    """A (20 + 40) search with the paper's blind operators, on the wrong pixels of a `Picture` alone."""
    toolbox = base.Toolbox()
    toolbox.register("evaluate", picture.wrong_pixels)
    toolbox.register("mutate", mutTree, iset=IMAGES, instruction=0, insert=0, prune=0)
    toolbox.register("mate", cxAligned, iset=IMAGES)
    return PlusSearch([_BlindTree(genTree(IMAGES)) for _ in range(20)], toolbox, lambda_=40, cxpb=0.05)
