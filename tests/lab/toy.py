"""`deap-lab` with one more problem, `toy`, whose evaluations can be made slow, faulty or traceable.

It is OneMax. A --data file holds the number of bits. Run this file as you would the command.
"""

import math
import operator
import os
import random
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from deap import base, tools

import deap_age as age
from deap_lab import cli, console, problems, stored
from deap_lab.problem import Outcome


class Fitness(base.Fitness):
    weights = (1.0,)


class Individual(age.Genome):
    def __init__(self, bits=()):
        super().__init__(bits)
        self.fitness = Fitness()


def ones(individual, sleep=0.0):
    if trace := os.environ.get("TOY_TRACE"):
        Path(trace, str(os.getpid())).touch()
    if sleep:
        time.sleep(sleep)
    return (individual.count("1"),)


def hang():
    if not os.environ.get("TOY_MENDED"):
        Path("hanging").touch()
        time.sleep(600)


def flip(individual):
    individual[random.randrange(len(individual))] = random.choice("01")
    return (individual,)


def search(bits=400, map=map, sleep=0.0):
    toolbox = base.Toolbox()
    toolbox.register("map", map)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", flip)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("evaluate", ones, sleep=sleep)
    return age.ElitistSearch([Individual(random.choices("01", k=bits)) for _ in range(20)], toolbox, cxpb=0.5)


class Toy:
    encoding, budget, stops_when_solved = "age", 1000, True

    def __init__(self, options):
        self.inputs = [options.data] if options.data else []
        self.bits = int(options.data.read_text()) if options.data else options.settings.get("bits", 400)
        self.settings = options.settings
        self.search = partial(search, self.bits, sleep=options.settings.get("sleep", 0.0))
        self.reading = [f"It has {self.bits} bits."]

    def finished(self, search):
        if search.evaluations > self.settings.get("hang_after", math.inf):
            hang()
        if self.settings.get("fault") and not os.environ.get("TOY_MENDED"):
            raise ZeroDivisionError("a fault <b>midway</b>")
        return any("0" not in each for each in search.population)

    def describe(self, individual):
        return {"genome_length": len(individual), "devices": individual.count("1")}

    def deliver(self, search):
        if self.settings.get("hang_delivering"):
            hang()
        best = tools.selBest(search.population, 1)[0]
        return Outcome(self.finished(search), {"ones": best.count("1")}, {"best.txt": "".join(best)})


def register(setitem=operator.setitem):
    setitem(problems.PROBLEMS, "toy", problems.Entry("toy", ("age",), "OneMax"))
    setitem(sys.modules, "deap_lab.problems.toy", SimpleNamespace(build=Toy))


if __name__ in ("__main__", "SCOOP_WORKER"):
    register()
    stored.CHECKPOINT_SECONDS = 0.1
    console._STEP_GRACE = console._DELIVERY_GRACE = 0.5
if __name__ == "__main__":
    sys.exit(cli.main())
