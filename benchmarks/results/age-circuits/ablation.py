"""The default circuit search with one part taken out at a time: `python ablation.py`.

It prints the geometric mean of Koza's measure, before pruning, for each problem.
"""

import random
import statistics
from pathlib import Path
from unittest.mock import patch

from deap_age.circuit._search import climb, stages, trials, tuning

from deap_lab.problem import Options
from deap_lab.problems.circuit import build

SEEDS, EVALUATIONS = range(301, 306), 14_400
CUBE_ROOT = str(Path(__file__).parents[3] / "examples" / "circuits" / "cube-root.toml")
PROBLEMS = ["voltage-reference", "temperature-sensor", "gaussian", CUBE_ROOT]
CHANGES = {
    "nothing": patch.dict(climb._WEIGHTS),
    "sizing": patch.object(climb, "tune", lambda judge, trial, rival=None: trial),
    "links chosen by sensitivity": patch.object(tuning, "_grow_link", lambda judge, base, best, model: best),
    "biased stages": patch.dict(climb._WEIGHTS, {stages.add_stages: 0}),
    "screening": patch.object(climb, "_VARIANTS", 1),
    "the low early price of parts": patch.object(trials, "_EARLY_SHARE", 1),
}


def koza(name: str, seed: int) -> float:
    problem = build(Options(name))
    random.seed(seed)
    search = problem.search(map)
    while search.evaluations < EVALUATIONS:
        search.step(EVALUATIONS - search.evaluations)
    return problem.spec.evaluate(search.archive[0]).koza


print("| Without |", " | ".join(Path(name).stem for name in PROBLEMS), "|\n|---|" + "---|" * len(PROBLEMS))
for title, change in CHANGES.items():
    with change:
        means = [statistics.geometric_mean(koza(name, seed) for seed in SEEDS) for name in PROBLEMS]
    print(f"| {title} |", " | ".join(f"{mean:.2g}" for mean in means), "|", flush=True)
