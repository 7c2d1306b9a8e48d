"""Copy a suite's tables and winners here, and draw the figures: `python publish.py SUITE_FOLDER...`."""

import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt

import deap_lab
from deap_age import circuit
from deap_lab.problem import Options
from deap_lab.problems.circuit import build

HERE = Path(__file__).parent
PROBLEMS = ("voltage-reference", "temperature-sensor", "gaussian")


def panels():
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
    return figure, zip(PROBLEMS, axes, strict=True)


def draw_fitness(suite: Path) -> None:
    figure, pairs = panels()
    for problem, ax in pairs:
        for run in sorted(suite.glob(f"{problem}-*")):
            rows = deap_lab.read_history(run)
            ax.loglog([row["evaluations"] for row in rows], [row["best_fitness"] for row in rows], lw=1)
        ax.set(title=problem, xlabel="evaluations", ylabel="least squared error")
    figure.savefig(HERE / f"{suite.name}.png", dpi=80)


def draw_responses(winners: Path) -> None:
    figure, pairs = panels()
    for problem, ax in pairs:
        spec, deck = build(Options(problem)).spec, circuit.Circuit.load(min(winners.glob(f"{problem}-*")))
        circuit.plot_goal(spec.goals[0], spec.goals[0].observe(deck, "ngspice"), ax=ax)
        ax.set_title(f"{problem}: {len(spec.parts(deck))} parts")
    figure.savefig(HERE.parents[2] / "docs" / "responses.png", dpi=80)


for suite in map(Path, sys.argv[1:]):
    shutil.copy(suite / "runs.csv", HERE / f"{suite.name}.csv")
    if suite.name == "rulings":
        continue
    (HERE / suite.name).mkdir(exist_ok=True)
    for deck in suite.glob("*/best.cir"):
        shutil.copy(deck, HERE / suite.name / f"{deck.parent.name}.cir")
    if "paper" in suite.name:
        draw_fitness(suite)
    elif suite.name == "default":
        draw_responses(HERE / suite.name)
