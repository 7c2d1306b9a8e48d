"""DEAP's OneMax, as a whole toolbox: deap-lab run examples/problems/onemax.py --islands 4"""

import random

from deap import base, creator, tools

creator.create("OnesFitness", base.Fitness, weights=(1.0,))
creator.create("Bits", list, fitness=creator.OnesFitness)

toolbox = base.Toolbox()
toolbox.register("individual", tools.initRepeat, creator.Bits, lambda: random.randint(0, 1), 100)
toolbox.register("evaluate", lambda bits: (sum(bits),))
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutFlipBit, indpb=0.02)
toolbox.register("select", tools.selTournament, tournsize=3)

SETTINGS = {"size": 50, "cxpb": 0.5, "mutpb": 0.4}
SOLVED_AT = 100
