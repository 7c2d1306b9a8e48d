"""The default search of each encoding on the tasks of the comparison, with no setting changed.

Each function returns (score, evaluations, hidden neurons).
"""

import functools
from typing import Any

from deap import base
from problems import STEPS, Table, mean_reward

import deap_age as age
import deap_cge as cge
from deap_common.search import drive
from deap_lab.problem import Options
from deap_lab.problems import age_control, build, cge_setup


def _solve(options: Options) -> tuple[Any, Any]:
    problem = build(options)
    search = problem.search(map)
    drive(search, None, max_evaluations=problem.budget, stop=lambda _: problem.finished(search))
    return problem, search


def _gym(encoding: str, name: str, seed: int) -> tuple[float, int, int]:
    problem, search = _solve(Options("gym", encoding, settings={"env": name, "steps": STEPS[name]}))
    winner = search.population[0]
    reward = mean_reward(search.environment, problem.networks.network(winner).activate)
    return reward, search.evaluations, problem.networks.details(winner)["hidden_neurons"]


def _parity(encoding: str, name: str, seed: int) -> tuple[float, int, int]:
    problem, search = _solve(Options("parity", encoding, settings={"bits": int(name[-1])}))
    outcome = problem.deliver(search)
    return float(outcome.solved), search.evaluations, outcome.details["hidden_neurons"]


def cge_table(name: str, seed: int) -> tuple[float, int, int]:
    table, toolbox = Table(name, seed), base.Toolbox()
    nset = cge.NodeSet(table.inputs, table.outputs, output_activation="linear")
    for role, part in ("evaluate", "training"), ("validate", "validation"):
        toolbox.register(
            role, lambda genome, part=part: (table.loss(cge.compile(genome, nset).predict, part),)
        )
    population = [cge_setup.Minimiser(cge.genMinimal(nset))]
    (winner, *_), _ = cge.eaEANT(population, toolbox, nset, max_evaluations=table.budget)
    return table.score(cge.compile(winner, nset).predict), table.budget, len(winner.hidden())


def age_table(name: str, seed: int) -> tuple[float, int, int]:
    table, toolbox = Table(name, seed), base.Toolbox()
    names = [f"x{index}" for index in range(table.inputs)], [f"y{index}" for index in range(table.outputs)]
    nset = age.neural.NeuronSet.tunable(*names, output_activation="linear")
    for role, part in ("score", "training"), ("validate", "validation"):
        toolbox.register(role, lambda network, part=part: (table.loss(network.predict, part),))
    population = [age_control.Minimiser(age.genRandom(nset))]
    (winner, *_), _ = age.neural.eaLamarck(population, toolbox, nset, max_evaluations=table.budget)
    network = age.neural.decode(winner, nset)
    return table.score(network.predict), table.budget, network.hidden


cge_gym, age_gym = (functools.partial(_gym, encoding) for encoding in ("cge", "age"))
cge_parity, age_parity = (functools.partial(_parity, encoding) for encoding in ("cge", "age"))
