"""Pictures of how a circuit meets its goals."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..goals.goal import Goal
from ..simulation.system import Floats
from .verdict import Verdict
from .wording import PREFIXED, axis

_WANTED, _LIMIT = "#cfe8cf", "#3a7d3a"
_NAMED_CURVES, _NAMED_TICKS = 10, 32
"""The most corners that a legend, and an axis, can name."""
_STRETCHES = 1000
"""More than a plot has pixels across."""


class _Chart(NamedTuple):
    """A goal's figures [corner, point]. Its limits include its tolerance."""

    measured: Floats
    lower: Floats
    upper: Floats
    band: Floats | None
    """The least and the most of the builds: [2, corner, point]."""

    @property
    def missed(self) -> Any:
        return (self.measured < self.lower) | (self.measured > self.upper)


def _chart(goal: Goal, values: Floats, builds: Floats | None) -> _Chart:
    measured = np.reshape(values, (-1, goal.lower.shape[1]))
    lower, upper = (np.tile(side, (len(measured) // len(side), 1)) for side in (goal.lower, goal.upper))
    varied = None if builds is None or not len(builds) else np.reshape(builds, (-1, *measured.shape))
    if goal.measure.unit == "°" and measured.shape[1] > 1 and np.isfinite(measured).all():
        # Whole turns are added to make a phase continuous, and its limits and builds follow.
        turns = np.unwrap(measured, period=360) - measured
        turns -= turns[:, goal.columns[:1]]
        measured, lower, upper = measured + turns, lower + turns, upper + turns
        varied = None if varied is None else measured + (varied - measured + 180) % 360 - 180
    band = None if varied is None else np.array([varied.min(axis=0), varied.max(axis=0)])
    return _Chart(measured, lower - goal.tolerance, upper + goal.tolerance, band)


def _extent(goal: Goal, chart: _Chart) -> tuple[float, float]:
    shown = np.concatenate([np.ravel(each) for each in chart if each is not None])
    shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else np.zeros(1)
    limits = np.array([chart.lower, chart.upper])
    bottom, top = shown.min(), shown.max()
    if goal.measure.unit == "dB" and np.isfinite(limits).any():
        bottom = max(bottom, min(limits[np.isfinite(limits)].min() - 40, np.nanmax(chart.measured) - 10))
    margin = 0.15 * (top - bottom) or goal.resolution
    return bottom - margin, top + margin


def _by_corner(ax: Any, chart: _Chart, names: Sequence[str], extent: tuple[float, float]) -> None:
    """A measure that is one number, at each corner."""
    x = np.arange(len(chart.measured))
    measured, lower, upper = chart.measured[:, 0], chart.lower[:, 0], chart.upper[:, 0]
    if (limited := np.isfinite(lower) | np.isfinite(upper)).any():
        low, high = np.clip([lower[limited], upper[limited]], *extent)
        ax.bar(x[limited], high - low, 1, low, color=_WANTED, label="wanted")
    for side in (lower, upper):
        ax.hlines(
            side[np.isfinite(side)], *np.add.outer([-0.5, 0.5], x[np.isfinite(side)]), color=_LIMIT, lw=1
        )
    if chart.band is not None:
        ax.vlines(x, *chart.band[:, :, 0], color="0.4", alpha=0.35, linewidth=7, label="builds")
    ax.plot(x, measured, "o", color="C0", label="circuit")
    if chart.missed.any():
        ax.plot(x[chart.missed[:, 0]], measured[chart.missed[:, 0]], "x", color="C3", ms=10, label="miss")
    step, upright = 1 + (len(x) - 1) // _NAMED_TICKS, sum(map(len, names)) > 60
    style = {"rotation": 90, "fontsize": "x-small"} if upright else {}
    ax.set_xticks(x[::step], names[::step], parse_math=False, **style)
    ax.set_xlim(-0.5, len(x) - 0.5)


def _telling(chart: _Chart) -> Any:
    """The points to draw. Of a long sweep, they are the extremes of each stretch, and where limits end."""
    count = chart.measured.shape[1]
    if count <= 4 * _STRETCHES:
        return slice(None)
    # Short stretches come first, as a logarithmic axis spreads them out.
    edges = np.unique([0, *np.geomspace(1, count, _STRETCHES), *np.linspace(0, count, _STRETCHES)]).astype(
        int
    )
    lines = [chart.measured, np.maximum(chart.lower - chart.measured, chart.measured - chart.upper)]
    lines += [] if chart.band is None else [chart.band.reshape(-1, count)]
    peaks = np.nan_to_num(
        [sign * extreme(each, axis=0) for each in lines for sign, extreme in ((1, np.max), (-1, np.min))]
    )
    found = [
        start + peaks[:, start:end].argmax(axis=1) for start, end in itertools.pairwise(np.unique(edges))
    ]
    ends = np.flatnonzero(np.diff(np.isfinite([chart.lower, chart.upper])).any(axis=(0, 1)))
    return np.unique(np.concatenate([[0, count - 1], ends, ends + 1, *found]))


def _over_sweep(
    ax: Any, goal: Goal, chart: _Chart, names: Sequence[str], extent: tuple[float, float]
) -> None:
    """A curve for each corner."""
    from matplotlib import colormaps, ticker
    from matplotlib.collections import LineCollection

    shown, count = _telling(chart), len(chart.measured)
    x, chart = (
        goal.analysis.values[shown],
        _Chart._make(each if each is None else each[..., shown] for each in chart),
    )
    for at in {
        limits.tobytes(): at for at, limits in enumerate(np.hstack([chart.lower, chart.upper]))
    }.values():
        limited = np.isfinite(chart.lower[at]) | np.isfinite(chart.upper[at])
        low, high = np.clip([chart.lower[at], chart.upper[at]], *extent)
        if limited.any():
            ax.fill_between(x, low, high, where=limited, color=_WANTED, linewidth=0, label="wanted")
        # A limit at a single point has no width to fill.
        alone = limited & ~np.r_[False, limited[:-1]] & ~np.r_[limited[1:], False]
        if alone.any():
            ax.vlines(x[alone], low[alone], high[alone], color=_WANTED, linewidth=9, zorder=1)
        for side in (chart.lower[at], chart.upper[at]):
            ax.plot(x, np.where(np.isfinite(side), side, np.nan), color=_LIMIT, linewidth=0.8)
            ax.plot(x[alone], side[alone], "_", color=_LIMIT, markersize=12)
    if chart.band is not None:
        least, most = chart.band[0].min(axis=0), chart.band[1].max(axis=0)
        ax.fill_between(x, least, most, color="0.4", alpha=0.25, linewidth=0, label="builds")
    colours = colormaps["plasma"](np.linspace(0, 0.8, count)) if count > 1 else ["C0"]
    if count > _NAMED_CURVES:
        curves: Any = np.stack(np.broadcast_arrays(x, chart.measured), axis=-1)
        ax.add_collection(
            LineCollection(curves, colors=colours, linewidths=0.8, label=f"{count} corners", zorder=2)
        )
    else:
        for row, name, colour in zip(chart.measured, names, colours, strict=True):
            ax.plot(x, row, color=colour, label=name if count > 1 else "circuit", linewidth=1.5)
    if (missed := chart.missed).any():
        ax.plot(
            np.broadcast_to(x, missed.shape)[missed], chart.measured[missed], "x", color="C3", label="miss"
        )
    name, unit = axis(goal)
    ax.set_xscale("log" if unit == "Hz" and x[-1] >= 5 * x[0] else "linear")
    ax.set_xlabel(f"{name} ({unit})" if unit == "°C" else name, parse_math=False)
    if unit != "°C":
        ax.xaxis.set_major_formatter(ticker.EngFormatter(unit))


def plot_goal(
    goal: Goal,
    values: Floats,
    ax: Any = None,
    builds: Floats | None = None,
    corners: Sequence[str] | None = None,
) -> Any:
    """Plot what a goal measured against what it wants, and return the axes.

    `builds` [build, point] are those of a `Spread`, and are drawn as a band. `corners` name the rows of
    `values`, which by default are the goal's temperatures.
    """
    from matplotlib import ticker

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    chart, unit = _chart(goal, values, builds), goal.measure.unit
    names = corners or [f"{temp:g} °C" for temp in np.resize(goal.temps, len(chart.measured))]
    extent = _extent(goal, chart)
    if chart.measured.shape[1] == 1:
        _by_corner(ax, chart, names, extent)
    else:
        _over_sweep(ax, goal, chart, names, extent)
    if unit in PREFIXED:
        ax.yaxis.set_major_formatter(ticker.EngFormatter(unit))
    ax.set_ylabel(str(goal.measure) + f" ({unit})" * bool(unit and unit not in PREFIXED), parse_math=False)
    ax.set_ylim(*extent)
    ax.grid(alpha=0.3)
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    for text in ax.legend(handles.values(), handles.keys(), fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax


def plot_front(front: Sequence[Verdict], ax: Any = None, goal: int | None = None) -> Any:
    """Plot error against parts for the circuits of a front, for all goals together or for one."""
    from matplotlib import pyplot, ticker

    ax = ax or pyplot.figure(layout="constrained").add_subplot()
    spec = front[0].spec
    parts = np.array([len(verdict.design.kinds) for verdict in front])
    scores = [verdict.score if goal is None else spec.goal_scores(verdict.values)[goal] for verdict in front]
    errors = np.array([score.koza for score in scores])
    solved = np.array([verdict.solved for verdict in front])
    sizes = np.unique(parts)
    least = [errors[parts <= size].min() for size in sizes]
    ax.step(sizes, least, where="post", color="0.6", linewidth=1, label="least so far")
    ax.plot(parts[~solved], errors[~solved], "o", color="C0", alpha=0.7, label="not solved")
    if solved.any():
        ax.plot(parts[solved], errors[solved], "*", color="C2", markersize=13, label="solved")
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
