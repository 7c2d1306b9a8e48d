"""Pictures of how a circuit meets its goals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..goals.goal import Goal
from .choice import Verdict


def plot_goal(
    goal: Goal, values: NDArray[np.float64], ax: Any = None, builds: NDArray[np.float64] | None = None
) -> Any:
    """Plot what a goal measured against what it wants, and return the axes.

    `builds` [build, point] are those of a `Spread`, and are drawn as a band.
    """
    from matplotlib import pyplot, ticker

    ax = ax or pyplot.figure(layout="constrained").add_subplot()
    kind, source = goal.analysis.kind, goal.analysis.source or ""
    # With a single point, the temperatures make the horizontal axis.
    turned = len(goal.analysis.values) == 1

    def rows(flat: NDArray[Any]) -> NDArray[Any]:
        table = np.reshape(flat, goal.lower.shape)
        return table.T if turned else table

    x = goal.temps if turned else goal.analysis.values
    measured, lower, upper = rows(values), rows(goal.lower), rows(goal.upper)
    band = [] if builds is None or not len(builds) else [rows(builds.min(axis=0)), rows(builds.max(axis=0))]
    shown = np.concatenate([measured, lower - goal.tolerance, upper + goal.tolerance, *band])
    bottom, top = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    if goal.measure.kind == "vdb":
        limits = np.concatenate([lower, upper])
        bottom = max(bottom, limits[np.isfinite(limits)].min() - 40)
    margin = 0.15 * (top - bottom) or goal.resolution
    bottom, top = bottom - margin, top + margin

    span = x if len(x) > 1 else x[0] + np.array([-1.0, 1.0])
    for at in np.unique(np.hstack([lower, upper]), axis=0, return_index=True)[1]:
        low, high = np.resize(lower[at], len(span)), np.resize(upper[at], len(span))
        edges = np.maximum(low - goal.tolerance, bottom), np.minimum(high + goal.tolerance, top)
        where = np.isfinite(low) | np.isfinite(high)
        ax.fill_between(span, *edges, where=where, color="#cfe8cf", linewidth=0, label="wanted")
        ax.plot(span, np.where(low == high, low, np.nan), color="#3a7d3a", linestyle="--", linewidth=1)
    if band:
        least, most = band[0].min(axis=0), band[1].max(axis=0)
        draw = ax.fill_between if len(x) > 1 else ax.vlines
        draw(
            x, least, most, color="0.4", alpha=0.25, linewidth=0 if len(x) > 1 else 9, label="part tolerances"
        )
    several = len(measured) > 1
    colours = pyplot.get_cmap("plasma")(np.linspace(0, 0.8, len(measured))) if several else ["C0"]
    for row, temp, colour in zip(measured, goal.temps, colours, strict=False):
        label = f"{temp:g} °C" if several and len(measured) <= 10 else "circuit"
        ax.plot(x, row, color=colour, marker="o" if turned else "", label=label)
    missed = (measured < lower - goal.tolerance) | (measured > upper + goal.tolerance)
    if missed.any():
        ax.plot(np.broadcast_to(x, missed.shape)[missed], measured[missed], "x", color="C3", label="miss")

    if turned or source == "temp":
        ax.set_xlabel("temperature (°C)")
        if turned:
            ax.set_xticks(x[:: 1 + len(x) // 12])
    else:
        ax.set_xscale("log" if kind == "ac" else "linear")
        name, unit = {"ac": ("frequency", "Hz"), "tran": ("time", "s")}.get(kind) or (
            source,
            "A" if source[0] in "Ii" else "V",
        )
        ax.set_xlabel(name)
        ax.xaxis.set_major_formatter(ticker.EngFormatter(unit))
    if goal.measure.kind == "i":
        ax.yaxis.set_major_formatter(ticker.EngFormatter("A"))
    ax.set_ylabel(
        str(goal.measure) + ("" if goal.measure.kind == "i" else f" ({goal.measure.unit})"), parse_math=False
    )
    ax.set_ylim(bottom, top)
    ax.grid(alpha=0.3)
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    ax.legend(handles.values(), handles.keys(), fontsize="small")
    return ax


def plot_front(front: Sequence[Verdict], ax: Any = None, goal: int | None = None) -> Any:
    """Plot error against parts for the circuits of a front, for all goals together or for one."""
    from matplotlib import pyplot, ticker

    ax = ax or pyplot.figure(layout="constrained").add_subplot()
    spec = front[0].spec
    parts = np.array([verdict.metrics()["parts"] for verdict in front])
    scores = [verdict.score if goal is None else spec.goal_scores(verdict.values)[goal] for verdict in front]
    errors = np.array([score.koza for score in scores])
    solved = np.array([verdict.solved for verdict in front])
    sizes = np.unique(parts)
    least = [errors[parts <= size].min() for size in sizes]
    ax.step(sizes, least, where="post", color="0.6", linewidth=1, label="least so far")
    ax.plot(parts[~solved], errors[~solved], "o", color="C0", alpha=0.7, label="misses a goal")
    if solved.any():
        ax.plot(parts[solved], errors[solved], "*", color="C2", markersize=13, label="meets every goal")
    # Logarithmic, but with room for an error of 0.
    ax.set_yscale(
        "symlog", linthresh=10 ** np.floor(np.log10(errors[errors > 0].min(initial=1e3))), linscale=0.5
    )
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set_xlabel("parts")
    ax.set_ylabel(
        f"Koza's measure, {'all goals' if goal is None else spec.goals[goal].name}", parse_math=False
    )
    ax.grid(alpha=0.3)
    ax.legend(fontsize="small")
    return ax
