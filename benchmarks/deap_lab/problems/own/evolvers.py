"""The search, the verdict and the files for each kind of set that a user's file may define."""

import dataclasses
import statistics
from functools import partial
from typing import Any

from deap import base
from pydantic import create_model

import deap_age as age
import deap_cge as cge
from deap_common.fitness import merit, ranked
from deap_common.genome import dump_individual
from deap_common.mistakes import setting
from deap_common.neuroevolution.scoring import SEEDS
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.search import Search, seeded
from deap_common.settings import Settings, Whole
from deap_lab import stored
from deap_lab.problem import Map, Outcome
from deap_lab.problems import age_control, cge_setup
from deap_lab.problems.own.definitions import (
    Definitions,
    Score,
    SeededScore,
    by_genome,
    draws_randomly,
    score,
    with_seed,
)
from deap_lab.problems.paper_settings import PaperSettings

_NEW_SEEDS = range(SEEDS - 32, SEEDS)
"""A noisy winner is judged on these. A search is all but sure never to have drawn one."""
_MOST_VALIDATED = 10

_FIELDS: dict[str, Any] = {
    field.name: (float if field.type is float else Whole, None) for field in dataclasses.fields(NeuroSettings)
}
_NeuralSettings = create_model("Neural", __base__=Settings, **_FIELDS)


class Evolver:
    """What all kinds share. A subclass sets the attributes below; `evaluate` scores an individual."""

    encoding = "age"
    reading: str
    sign: float
    """Of the first fitness weight."""
    names: list[str]
    """What the metrics call the fitness values."""
    evaluate: Score

    def __init__(self, defined: Definitions, settings: dict[str, Any], paper: bool) -> None:
        self.defined, self.parts, self.paper = defined, defined.parts, paper
        self.validate = defined.validate_ and score(defined.validate_, self.maker())
        self._verdict: tuple[Any, dict[str, float]] = (None, {})

    def _use_function(self, subjects: str) -> None:
        member = self.defined.cost or self.defined.fitness
        assert member is not None
        self.evaluate = score(member, self.maker())
        self.sign, self.names = -1.0 if self.defined.cost else 1.0, [member.__qualname__]
        self.reading = f"{subjects}, for the {'least' if self.sign < 0 else 'most'} `{self.names[0]}`"

    def maker(self) -> Any:
        """A function that pickles, from an individual to what the user's functions are given; or None."""

    def subject(self, individual: Any) -> Any:
        return make(individual) if (make := self.maker()) else individual

    def search(self, map: Map, /) -> Search:
        raise NotImplementedError

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": individual.length, "devices": len(age.extract(individual, self.parts))}

    def export(self, outcome: Outcome, winner: Any, search: Search) -> None:
        """Add the winner's files and drawings."""

    def repeatable(self, individual: Any) -> Any:
        """`evaluate`, for a search that knows nothing of noise."""
        with seeded(0):
            return (
                partial(by_genome, self.evaluate)
                if draws_randomly(self.evaluate, individual)
                else self.evaluate
            )

    def _candidates(self, search: Search) -> list[Any]:
        """Those of which `validate` picks the winner, the fittest first."""
        return sorted(search.population, key=merit, reverse=True)[: _MOST_VALIDATED if self.validate else 1]

    def judge(self, search: Search) -> tuple[Any, dict[str, float]]:
        """The winner, and its figures from new calls of the user's functions."""
        candidates = self._candidates(search)
        winner = candidates[0]
        if self.validate and len(candidates) > 1:
            winner = max(
                candidates, key=lambda each: self.sign * self._mean(self.validate, each, [self.sign])[0]
            )
        if self._verdict[0] != list(winner):
            weights = winner.fitness.weights
            figures = dict(zip(self.names, self._mean(self.evaluate, winner, weights), strict=True))
            if self.validate:
                figures["validation"] = self._mean(self.validate, winner, [self.sign])[0]
            self._verdict = list(winner), figures
        return winner, dict(self._verdict[1])

    @staticmethod
    def _mean(function: Any, individual: Any, weights: Any) -> list[float]:
        """The mean over new seeds, unless the first few agree."""
        rows: list[tuple[float, ...]] = []
        for seed in _NEW_SEEDS:
            rows.append(ranked(with_seed(function, individual, seed), weights))
            if len(rows) == 2 and rows[0] == rows[1] and not isinstance(function, SeededScore):
                break
        return [statistics.fmean(column) for column in zip(*rows, strict=True)]


class Devices(Evolver):
    """Circuits or any other devices, by the AGE paper's algorithm."""

    def __init__(self, defined: Definitions, settings: dict[str, Any], paper: bool) -> None:
        self._circuits = isinstance(defined.parts, age.circuit.CircuitSet)
        super().__init__(defined, settings, paper)
        self._use_function("circuits" if self._circuits else "networks of your devices")
        self._settings = PaperSettings.read(settings).given()

    def maker(self) -> Any:
        return partial(age.circuit.decode if self._circuits else age.express, dset=self.parts)

    def search(self, map: Map, /) -> Search:
        return _paper_search(self, map, self._settings)

    def export(self, outcome: Outcome, winner: Any, search: Search) -> None:
        outcome.files["best.json"] = individuals_text([winner])
        outcome.files["genome.txt"] = age.annotate(winner, self.parts) + "\n"
        if self._circuits:
            circuit = self.subject(winner)
            outcome.files["best.cir"], outcome.plots["Circuit"] = circuit.to_spice(), circuit.draw


def _paper_search(evolver: Evolver, map: Map, settings: dict[str, Any]) -> Search:
    individual = age_control.Maximiser if evolver.sign > 0 else age_control.Minimiser
    with seeded(0):
        evaluate = evolver.repeatable(individual(age.genRandom(evolver.parts)))
    return age.ElitistSearch.from_paper(individual, evolver.parts, evaluate, map, **settings)


def individuals_text(individuals: list[Any]) -> str:
    return stored.INDIVIDUALS.dumps({"individuals": list(map(dump_individual, individuals))}, indent=1)


class _Networks(Evolver):
    kind: type[cge_setup.Networks | age_control.Networks]

    def __init__(self, defined: Definitions, settings: dict[str, Any], paper: bool) -> None:
        super().__init__(defined, settings, paper)
        self._networks = self.kind(self.parts)
        counts = f"{len(self.parts.inputs)} → {len(self.parts.outputs)}"
        self._use_function(f"{self.encoding.upper()} networks ({counts})")
        self._generational = paper and self.encoding == "age"
        self._settings = (PaperSettings if self._generational else _NeuralSettings).read(settings).given()
        if not self._generational:
            with setting("SETTINGS"):
                NeuroSettings(**self._settings)

    def _candidates(self, search: Search) -> list[Any]:
        """The neural search has already ranked its population by `validate`."""
        return super()._candidates(search)[: None if self._generational else 1]

    def _toolbox(self, map: Map, **functions: Any) -> Any:
        toolbox = base.Toolbox()
        vars(toolbox).update({name: each for name, each in functions.items() if each}, map=map)
        return toolbox

    def describe(self, individual: Any) -> dict[str, float]:
        return self._networks.describe(individual)

    def export(self, outcome: Outcome, winner: Any, search: Search) -> None:
        network = self.subject(winner)
        outcome.metrics["hidden_neurons"] = self._networks.details(winner)["hidden_neurons"]
        outcome.files |= self._networks.files(winner) | {"network.py": network.to_numpy()}
        outcome.plots["The network"] = network.draw


class CgeNetworks(_Networks):
    encoding, kind = "cge", cge_setup.Networks

    def maker(self) -> Any:
        return partial(cge.compile, nset=self.parts)

    def search(self, map: Map, /) -> Search:
        individual = cge_setup.Maximiser if self.sign > 0 else cge_setup.Minimiser
        toolbox = self._toolbox(map, evaluate=self.evaluate, validate=self.validate)
        form = cge.PaperEANT if self.paper else cge.EANT
        return form([individual(cge.genMinimal(self.parts))], toolbox, self.parts, **self._settings)


class AgeNetworks(_Networks):
    kind = age_control.Networks

    def maker(self) -> Any:
        return partial(age.neural.decode, nset=self.parts)

    def search(self, map: Map, /) -> Search:
        if self.paper:
            return _paper_search(self, map, self._settings)
        individual = age_control.Maximiser if self.sign > 0 else age_control.Minimiser
        validate = self.validate and score(self.validate.member)
        toolbox = self._toolbox(map, score=score(self.evaluate.member), validate=validate)
        population = [individual(age.genRandom(self.parts))]
        return age.neural.LamarckSearch(population, toolbox, self.parts, **self._settings)
