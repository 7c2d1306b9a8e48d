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
CURVES = {
    "best_fitness": "least squared error",
    "genome_length": "letters of the best",
    "devices": "its devices",
}


def panels(rows: int):
    figure, axes = plt.subplots(rows, 3, figsize=(12, 1 + 2.4 * rows), sharex="col", layout="constrained")
    return figure, zip(PROBLEMS, axes.T, strict=True)


def draw_fitness(suite: Path) -> None:
    figure, pairs = panels(len(CURVES))
    for problem, axes in pairs:
        for run in sorted(suite.glob(f"{problem}-*")):
            rows = deap_lab.read_history(run)
            evaluations, seed = [row["evaluations"] for row in rows], run.name.rpartition("seed")[2]
            for ax, (key, label) in zip(axes, CURVES.items(), strict=True):
                ax.plot(evaluations, [row[key] for row in rows], lw=1, label=f"seed {seed}")
                ax.set(xscale="log", yscale="linear" if key == "devices" else "log", ylabel=label)
        axes[0].set_title(problem)
        axes[0].legend(fontsize="small")
        axes[-1].set_xlabel("evaluations")
    figure.savefig(HERE / f"{suite.name}.png", dpi=80)


def draw_responses(winners: Path) -> None:
    figure, pairs = panels(1)
    for problem, ax in pairs:
        spec, deck = build(Options(problem)).spec, circuit.Circuit.load(min(winners.glob(f"{problem}-*")))
        circuit.plot_goal(spec.goals[0], spec.goals[0].observe(deck, "ngspice"), ax=ax)
        ax.set_title(f"{problem}: {len(spec.parts(deck))} parts")
    figure.savefig(HERE / "responses.png", dpi=80)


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
