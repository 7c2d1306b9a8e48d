"""What the problems that use CGE share: their individuals, settings and form of EANT."""

from collections.abc import Callable, Iterable
from typing import Any

from deap import base
from pydantic import Field, create_model

import deap_cge as cge
from deap_common.settings import Settings, Whole
from deap_lab.problem import Map, Options


class Scored(list[Any]):
    """Gives a genome a fitness, as `creator.create` would, in a class that pickles by name."""

    Fitness: Any

    def __init__(self, genes: Iterable[Any] = ()) -> None:
        super().__init__(genes)
        self.fitness = self.Fitness()


class Minimiser(Scored, cge.Genome):
    class Fitness(base.Fitness):
        weights = (-1.0,)


class Maximiser(Scored, cge.Genome):
    class Fitness(base.Fitness):
        weights = (1.0,)


def whole_settings(options: Options, **ranges: tuple[int, int, int]) -> dict[str, int]:
    """The settings, each given as (default, least, most). Any other setting is refused."""
    fields: dict[str, Any] = {
        name: (Whole, Field(default, ge=least, le=most)) for name, (default, least, most) in ranges.items()
    }
    return dict(create_model("Ranges", __base__=Settings, **fields).read(options.settings))


def toolbox(evaluate: Callable[[Any], tuple[float, ...]], map: Map) -> Any:
    box = base.Toolbox()
    box.register("evaluate", evaluate)
    box.register("map", map)
    return box


def eant(form: str, nset: cge.NodeSet, weight: float, box: Any, **settings: Any) -> cge.EANT | cge.PaperEANT:
    """The default or the paper's search, from one minimal genome with random weights."""
    population = [(Maximiser if weight > 0 else Minimiser)(cge.genMinimal(nset))]
    if form == "paper":
        return cge.PaperEANT(population, box, nset)
    return cge.EANT(population, box, nset, **settings)


def describe(genome: cge.Genome) -> dict[str, float]:
    return {"genome_length": len(genome), "devices": len(genome.subgenomes())}


class Networks:
    """How CGE's individuals run, and how they are described and stored."""

    def __init__(self, nset: cge.NodeSet) -> None:
        self.nset = nset

    def network(self, individual: Any) -> cge.Network:
        return cge.compile(individual, self.nset)

    describe = staticmethod(describe)

    def files(self, individual: Any) -> dict[str, str | bytes]:
        return {"best.cge": cge.dumps(individual, self.nset)}

    def details(self, individual: Any) -> dict[str, Any]:
        return {"hidden_neurons": len(individual.hidden())}
