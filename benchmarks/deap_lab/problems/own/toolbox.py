"""A user's whole DEAP toolbox, over any individuals that can be stored."""

import json
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools
from pydantic import Field

import deap_age as age
import deap_cge as cge
from deap_cge.embryogeny import PlusSearch
from deap_common.files import csv_text
from deap_common.fitness import merit
from deap_common.genome import load_individual
from deap_common.mistakes import SettingError
from deap_common.registered import keywords
from deap_common.search import Search, seeded
from deap_common.settings import Settings, Share, Whole
from deap_lab.problem import Map, Outcome
from deap_lab.problems.own.definitions import Definitions, score
from deap_lab.problems.own.evolvers import Evolver, individuals_text
from deap_lab.script import Member


class _ToolboxSettings(Settings):
    size: Whole = Field(100, ge=2, le=100_000)
    cxpb: Share = 0.1
    mutpb: Share = 1.0
    elite: Whole = Field(1, ge=1)


class WholeToolbox(Evolver):
    """One objective gets a generational search with elitism, and several get a (μ + λ) search."""

    def __init__(self, defined: Definitions, settings: dict[str, Any], paper: bool) -> None:
        super().__init__(defined, settings, paper)
        if paper:
            raise SettingError("a toolbox is its own search, so --search paper does not apply")
        self._tools = {name: Member(defined.script, f"toolbox.{name}") for name in vars(defined.toolbox)}
        if "mutate" not in self._tools or self._tools.keys().isdisjoint(("individual", "population")):
            raise SettingError("its toolbox needs `mutate`, and `individual()` or `population(n)`")
        self._settings = _ToolboxSettings.read(settings if "mate" in self._tools else {"cxpb": 0} | settings)
        if self._settings.cxpb and "mate" not in self._tools:
            raise SettingError("its toolbox has no `mate`", ("cxpb",))
        with seeded(0):
            (sample,) = self._population(1)
        _check_storable(sample)
        self.evaluate = score(self._tools["evaluate"])
        self._evaluate = self.repeatable(sample)
        weights = sample.fitness.weights
        self.sign = 1.0 if weights[0] > 0 else -1.0
        self.names = [f"fitness_{at + 1}" for at in range(len(weights))] if weights[1:] else ["fitness"]
        self.encoding = (
            "age" if isinstance(sample, age.Genome) else "cge" if isinstance(sample, cge.Genome) else "own"
        )
        self.reading = f"a toolbox, with {self._settings.size} individuals and the fitness weights {weights}"
        if weights[1:] and (unused := {"mutpb", "elite"} & settings.keys()):
            raise SettingError(
                "this is for one objective; with several, each child is either crossed or mutated",
                (min(unused),),
            )

    def _population(self, size: int) -> list[Any]:
        if "population" in self._tools:
            return list(self._tools["population"](n=size))
        return [self._tools["individual"]() for _ in range(size)]

    def search(self, map: Map, /) -> Search:
        toolbox, settings, several = base.Toolbox(), self._settings, len(self.names) > 1
        toolbox.select = tools.selNSGA2 if several else partial(tools.selTournament, tournsize=3)
        vars(toolbox).update(self._tools, map=map, evaluate=self._evaluate)
        population = self._population(settings.size)
        if several:
            toolbox.survive = toolbox.select
            return PlusSearch(population, toolbox, settings.size, settings.cxpb)
        dset = keywords(self._tools["mutate"].function).get("dset")
        return age.ElitistSearch(
            population, toolbox, settings.cxpb, settings.mutpb, elite=settings.elite, dset=dset
        )

    def describe(self, individual: Any) -> dict[str, float]:
        if self.encoding == "age" and isinstance(self.parts, age.DeviceSet):
            return super().describe(individual)
        return {"genome_length": getattr(individual, "length", len(individual))}

    def export(self, outcome: Outcome, winner: Any, search: Search) -> None:
        outcome.files["best.json"] = individuals_text([winner])
        if self.encoding == "cge" and isinstance(self.parts, cge.NodeSet):
            outcome.files["best.cge"] = cge.dumps(winner, self.parts)
            outcome.plots["The network"] = cge.compile(winner, self.parts).draw
        elif self.encoding == "age" and isinstance(self.parts, age.DeviceSet):
            outcome.files["genome.txt"] = age.annotate(winner, self.parts) + "\n"
        if len(self.names) > 1:
            best = tools.sortNondominated(search.population, len(search.population), first_front_only=True)[0]
            front = sorted({merit(each): each for each in best}.values(), key=merit, reverse=True)
            rows = [dict(zip(self.names, each.fitness.values, strict=True)) for each in front]
            outcome.files |= {"front.json": individuals_text(front), "front.csv": csv_text(rows)}
            outcome.plots["Pareto front"] = partial(_plot_front, rows)


def _plot_front(rows: list[dict[str, float]], ax: Any) -> None:
    across, up, *_ = rows[0]
    ax.plot([row[across] for row in rows], [row[up] for row in rows], "o")
    ax.set(xlabel=across, ylabel=up)


def _check_storable(individual: Any) -> None:
    """Refuse now what a checkpoint would later lose."""
    if not hasattr(individual, "fitness"):
        raise SettingError("its individuals have no fitness: make their class with creator.create")
    try:
        (data,) = json.loads(individuals_text([individual]))["individuals"]
        twin = load_individual(type(individual), data)
        same = np.array_equal(twin, individual) if isinstance(twin, np.ndarray) else twin == individual
        whole = same and all(
            np.array_equal(getattr(twin, name), value)
            for name, value in vars(individual).items()
            if name != "fitness"
        )
    except (TypeError, ValueError, AttributeError):
        whole = False
    if not whole:
        raise SettingError(
            "its individuals cannot be stored: they must hold numbers, text or lists of them, and nothing "
            "beside their fitness, unless their class has `to_json` and a class method `from_json`"
        )
