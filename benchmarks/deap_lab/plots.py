"""A run's history as plots. Each call takes matplotlib axes, or makes some, and returns them."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deap_common.genome import PENALTY

History = Sequence[Mapping[str, float]]


def read_history(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """The rows of the `history.csv` in a run's folder."""
    with Path(folder, "history.csv").open(newline="") as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


def plot_fitness(history: History, ax: Any = None) -> Any:
    """The best and the median fitness. Penalties are left out, and a wide range gets a log scale."""
    ax = _axes(ax, "fitness")
    shown = _line(ax, history, "best_fitness", label="best", zorder=3)
    shown += _line(ax, history, "median_fitness", label="median", color="0.65", linewidth=1)
    positive = [value for value in shown if value > 0]
    if positive and min(shown) >= 0 and max(positive) > 20 * min(positive):
        ax.set_yscale("log")
        settled = [
            row["best_fitness"] for row in history if row["evaluations"] >= history[-1]["evaluations"] / 100
        ]
        if 0 < 1000 * max(settled) < max(shown):  # The first guesses would flatten the rest.
            ax.set_ylim(min(positive) / 1.5, 30 * max(settled))
    ax.legend(frameon=False)
    return ax


def plot_genome_length(history: History, ax: Any = None) -> Any:
    """The length of the best individual's genome."""
    return _plot_count(history, "genome_length", ax)


def plot_devices(history: History, ax: Any = None) -> Any:
    """The number of the best individual's devices or neurons."""
    return _plot_count(history, "devices", ax)


def _plot_count(history: History, column: str, ax: Any) -> Any:
    ax = _axes(ax, column.replace("_", " "))
    ax.set_ylim(0, 1.08 * max([1, *_line(ax, history, column)]))
    ax.locator_params(axis="y", integer=True)
    return ax


def _axes(ax: Any, label: str) -> Any:
    from matplotlib.ticker import EngFormatter

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    ax.set(xlabel="evaluations", ylabel=label)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=5, integer=True)
    ax.grid(alpha=0.25)
    return ax


def _line(ax: Any, history: History, column: str, **style: Any) -> list[float]:
    rows = [row for row in history if abs(row[column]) < PENALTY]
    values = [row[column] for row in rows]
    marker = "o" if len(rows) == 1 else None
    ax.plot([row["evaluations"] for row in rows], values, drawstyle="steps-post", marker=marker, **style)
    return values
