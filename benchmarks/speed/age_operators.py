"""AGE's operators and loop beside DEAP's own, on a list of letters."""

import copy
import random
from collections.abc import Iterator
from functools import partial

from deap import algorithms, base, creator, tools
from timing import Row, best_times

import deap_age as age

DSET = age.DeviceSet([age.Device("npn", "NBJT", ("c", "b", "e"))], ports=["vcc", "out", "0"])

creator.create("OperatorFitness", base.Fitness, weights=(-1.0,))
creator.create("OperatorGenome", age.Genome, fitness=creator.OperatorFitness)
creator.create("OperatorLetters", list, fitness=creator.OperatorFitness)


def _copy_letters(individual: list[int]) -> list[int]:
    twin = copy.copy(individual)
    twin.fitness = creator.OperatorFitness()
    return twin


def _toolbox(**functions: object) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("evaluate", lambda individual: (0.0,))
    for name, function in functions.items():
        toolbox.register(name, function)
    return toolbox


def rows() -> Iterator[Row]:
    random.seed(1)
    substitute = partial(tools.mutUniformInt, low=0, up=25, indpb=0.003)
    ours = _toolbox(mate=age.cxHomologous, mutate=partial(age.mutGenome, dset=DSET))
    theirs = _toolbox(mate=tools.cxOnePoint, mutate=substitute, clone=_copy_letters)
    for devices in 12, 153:
        genome = age.genRandom(DSET, devices)
        letters = [DSET.alphabet.index(letter) for letter in genome[0]]
        size = f"{round(genome.length, -2):,} letters"

        def evolve(genome: age.Genome = genome) -> None:
            age.eaElitist([creator.OperatorGenome(genome) for _ in range(100)], ours, ngen=5, dset=DSET)

        def evolve_letters(letters: list[int] = letters) -> None:
            population = [creator.OperatorLetters(letters) for _ in range(100)]
            algorithms.eaSimple(population, theirs, 0.1, 1.0, 5, verbose=False)

        times = best_times(lambda g=genome: age.mutGenome(list(g), DSET), partial(substitute, letters))
        yield Row(
            f"`mutGenome`, {size}", times[0], "`mutUniformInt`", times[1], note="the peer only substitutes"
        )
        times = best_times(
            lambda g=genome: age.cxHomologous(list(g), list(g)),
            partial(tools.cxOnePoint, letters[:], letters[:]),
        )
        yield Row(
            f"`cxHomologous`, {size}", times[0], "`cxOnePoint`", times[1], note="the peer seeks no match"
        )
        times = best_times(evolve, evolve_letters, rounds=3)
        yield Row(
            f"`eaElitist`, one offspring of {size}, without evaluation",
            times[0] / 495,
            "`eaSimple` on lists",
            times[1] / 500,
            note="the peer has a shallow clone",
        )
