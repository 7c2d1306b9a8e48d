"""XOR, parity and the double pole, with either encoding."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import deap_cge as cge
from deap_common.fitness import merit
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems import cge_setup
from deap_lab.tasks import DoublePole, Parity, Task


class CgeEvolver(cge_setup.Networks):
    """EANT on a task. The search's settings are the same for every task; only the node set differs."""

    budget = 100_000

    def __init__(self, task: Task, options: Options) -> None:
        cge_setup.whole_settings(options)
        self.task, self.form = task, options.search
        signed = isinstance(task, DoublePole)  # Its force is odd in its inputs.
        activation = "tanh" if signed else "sigmoid"
        super().__init__(
            cge.NodeSet(task.inputs, task.outputs, activation, bias=not signed, recurrent=task.recurrent)
        )

    def evaluate(self, individual: Any) -> tuple[float]:
        return (self.task.fitness(self.network(individual)),)

    def search(self, map: Map) -> Search:
        return cge_setup.eant(self.form, self.nset, self.task.weight, cge_setup.toolbox(self.evaluate, map))


class ControlProblem:
    stops_when_solved = True

    def __init__(self, task: Task, evolver: Any, encoding: str) -> None:
        self.task, self.evolver, self.encoding, self.budget = task, evolver, encoding, evolver.budget
        self.inputs: list[Path] = []
        self._tested: tuple[list[Any], bool] = ([], False)

    def search(self, map: Map, /) -> Search:
        return self.evolver.search(map)

    def _passes(self, individual: Any) -> bool:
        if self._tested[0] != individual:  # A champion often stays, and the pole's tests are long.
            self._tested = list(individual), self.task.solved(self.evolver.network(individual))
        return self._tested[1]

    def finished(self, search: Any) -> bool:
        return self._passes(search.champion)

    def describe(self, individual: Any) -> dict[str, float]:
        return self.evolver.describe(individual)

    def deliver(self, search: Any) -> Outcome:
        winner, fittest = search.champion, max(search.population, key=merit)
        if self._passes(fittest) or not self._passes(winner):
            winner = fittest
        network = self.evolver.network(winner)
        return Outcome(
            solved=self._passes(winner),
            metrics=self.task.metrics(network),
            files=self.evolver.files(winner),
            details=self.evolver.details(winner),
            plots={"The network": network.draw, "What it does": functools.partial(self.task.plot, network)},
        )


def build(options: Options) -> ControlProblem:
    encoding = options.encoding or "cge"
    if encoding not in ("cge", "age"):
        raise ValueError(f"the encoding must be cge or age, not {encoding!r}")
    if options.data is not None:
        raise ValueError(f"{options.problem} takes no data file")
    settings = dict(options.settings)
    task: Task
    if options.problem.startswith("double-pole"):
        task = DoublePole(velocities=options.problem == "double-pole", unipolar=encoding == "age")
    elif options.problem == "parity":
        task = Parity(settings.pop("bits", 3))
    else:
        task = Parity(2, 0.001 if options.problem == "xor-exact" else None)
    options = dataclasses.replace(options, settings=settings)
    if encoding == "cge":
        return ControlProblem(task, CgeEvolver(task, options), encoding)
    from deap_lab.problems.age_control import Evolver

    return ControlProblem(task, Evolver(task, options), encoding)
