"""The paper's Figure 22, from the runs of growth.toml: python growth.py SUITE_FOLDER PICTURE"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from deap_lab import read_history

COLUMNS = {"best_fitness": "squared error", "devices": "hidden neurons", "genome_length": "genome length"}
GENERATIONS = np.arange(601)

folder, picture = sys.argv[1:]
runs = [read_history(path.parent) for path in sorted(Path(folder).glob("*/history.csv"))]
figure = Figure(figsize=(7, 7), layout="constrained")
for ax, (column, label) in zip(figure.subplots(3, sharex=True), COLUMNS.items(), strict=True):
    curves = np.array(
        [
            np.interp(
                100 + 99 * GENERATIONS, [row["evaluations"] for row in run], [row[column] for row in run]
            )
            for run in runs
        ]
    )
    ax.plot(GENERATIONS, curves.T, color="0.75", linewidth=0.5)
    median = np.median(curves, axis=0)
    ax.plot(GENERATIONS, median, color="#2166ac", label=f"median of {len(runs)} runs")
    ax.set(ylabel=label, xlim=(0, GENERATIONS[-1]), ylim=(0, None))
    print(
        f"{label}: median {median[0]:g} at first, {median.max():g} in generation {median.argmax()}, "
        f"{median[-1]:g} at last; largest {curves.max():g}; last values {np.sort(curves[:, -1]).tolist()}"
    )
figure.axes[0].legend(frameon=False)
figure.axes[0].set_title("The best individual on xor-exact, with the paper's algorithm")
figure.axes[-1].set_xlabel("generation")
figure.savefig(picture, dpi=110)
