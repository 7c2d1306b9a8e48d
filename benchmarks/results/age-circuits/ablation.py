"""The default circuit search with one part taken out at a time: `python ablation.py`.

For each problem it prints the geometric mean of the best cost, which is always judged at the default prices.
"""

import random
import statistics
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import deap_age as age
from deap_age import circuit
from deap_age.circuit.coding.write_back import write_back
from deap_age.circuit.design import stages
from deap_age.circuit.evolution import operators

SEEDS, EVALUATIONS = range(301, 305), 20_000
DATA = Path(__file__).parents[2] / "deap_lab" / "problems" / "data"
PROBLEMS = ["temperature-sensor", "gaussian", "reference"]
SHORT = {"evaluations": 300, "patience": 2}  # so that lineages restart, and are crossed, within the budget


def afresh(design, dset, parent):
    """A write-back that keeps nothing of the parent, and no matched sizes."""
    return write_back(design._replace(origins=None, families=None), dset)


UNBIASED = {move: weight for move, weight in circuit.MOVES.items() if move.__module__ != stages.__name__}
CHANGES = {
    "nothing": {},
    "sizing": {"annealing": {"sizes": False}},
    "links chosen by sensitivity": {"annealing": {"grows": False}},
    "transistors with their bias": {"annealing": {"moves": UNBIASED}},
    "screening": {"annealing": {"variants": 1}},
    "crossover": {"lineages": {"crossed": 0}},
    "a genome that is inherited": {"patch": patch.object(operators, "write_back", afresh)},
}


def best_cost(spec: circuit.Specification, change: dict, seed: int) -> float:
    random.seed(seed)
    toolbox = circuit.design_toolbox(spec)
    toolbox.register(
        "mutate", circuit.mutDesign, spec=spec, settings=circuit.Annealing(**change.get("annealing", {}))
    )
    population = [circuit.Individual(age.genRandom(spec.dset)) for _ in range(4)]
    settings = circuit.Lineages(**SHORT, **change.get("lineages", {}))
    with change.get("patch", nullcontext()):
        circuit.eaDesign(population, toolbox, max_evaluations=EVALUATIONS, settings=settings)
    return min(individual.fitness.values[0] for individual in population)


specs = [circuit.Specification.load(DATA / f"{name}.toml") for name in PROBLEMS]
print("| Without |", " | ".join(f"`{name}`" for name in PROBLEMS), "|\n|---|" + "---|" * len(PROBLEMS))
for title, change in CHANGES.items():
    means = [statistics.geometric_mean(best_cost(spec, change, seed) for seed in SEEDS) for spec in specs]
    print(f"| {title} |", " | ".join(f"{mean:.2g}" for mean in means), "|", flush=True)
