"""`report.html`: one page that needs no other file, no script and no network."""

import base64
import io
import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from deap_lab import plots
from deap_lab.console import figure
from deap_lab.problem import Outcome, Table
from deap_lab.summary import headline

_PAGE = Path(__file__).parent / "data" / "report.html"
# Text stays text, which is smaller, quicker and never read as a formula; ids are the same in every run.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "deap-lab", "font.size": 10}
_HISTORY = {
    "Fitness": plots.plot_fitness,
    "Genome length": plots.plot_genome_length,
    "Devices": plots.plot_devices,
}
_CHOICES = ("problem", "encoding", "search", "seed", "budget", "time_limit", "data", "islands", "keep_going")
_LINES_SHOWN_OPEN = 150
_PIXELS_AN_INCH = 96
_PAGE_PIXELS = 1140
_SMALLEST_SCALE = 0.75


def render(result: dict[str, Any], outcome: Outcome, history: plots.History) -> str:
    """The page for a run."""
    settings = {key: result[key] for key in _CHOICES if result.get(key) is not None} | result["settings"]
    verdict, rest = headline(result)
    return Template(_PAGE.read_text("utf-8")).substitute(
        title=escape(Path(result["problem"]).stem),
        verdict=verdict,
        verdict_class="solved" if result["solved"] else "unsolved",
        effort=escape(rest),
        tables="".join(map(_table, outcome.tables)),
        metrics=_entries(outcome.metrics),
        winner="".join(_picture(title, draw, (5.8, 4.0)) for title, draw in outcome.plots.items()),
        history="".join(
            _picture(title, partial(plot, history), (3.7, 2.9))
            for title, plot in _HISTORY.items()
            if title != "Devices" or "devices" in history[0]
        ),
        files="".join(_file(name, content) for name, content in outcome.files.items()),
        details=_entries(outcome.details),
        settings=_entries(settings | {"seed": str(result["seed"]), "release": result["release"]}),
        command=escape(result["command"]),
    )


def _table(table: Table) -> str:
    def row(cells: Iterable[Any], tag: str, missed: bool = False) -> str:
        joined = "".join(f"<{tag}>{escape(figure(cell))}</{tag}>" for cell in cells)
        return f'<tr class="missed">{joined}<td>missed</td></tr>' if missed else f"<tr>{joined}</tr>"

    rows = "".join(row(cells, "td", number in table.missed) for number, cells in enumerate(table.rows))
    return f"<h2>{escape(table.title)}</h2><table>{row(table.columns, 'th')}{rows}</table>"


def _entries(entries: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"<dl>{_entries(value)}</dl>"
        return escape(json.dumps(value, default=str) if isinstance(value, list | tuple) else figure(value))

    return "".join(
        f"<div><dt>{escape(str(key).replace('_', ' '))}</dt><dd>{shown(value)}</dd></div>"
        for key, value in entries.items()
    )


def _picture(title: str, draw: Callable[[Any], Any], inches: tuple[float, float]) -> str:
    """A plot as an image, in which a user's names can do nothing. A large one scrolls, to stay legible."""
    svg = io.BytesIO()
    try:
        with matplotlib.rc_context(_STYLE):
            canvas = Figure(figsize=inches, layout="constrained")
            draw(canvas.add_subplot())
            canvas.savefig(svg, format="svg", metadata={"Date": None})
    except Exception as error:  # A drawing must not cost the run its result.
        body = f"<p>This could not be drawn: {escape(repr(error))}</p>"
    else:
        width = canvas.get_figwidth() * _PIXELS_AN_INCH
        if width * _SMALLEST_SCALE > _PAGE_PIXELS:
            title += " (scroll sideways for the rest)"
        style = f"width:{width:.0f}px;min-width:{width * _SMALLEST_SCALE:.0f}px"
        body = (
            f'<img alt="{escape(title)}" style="{style}" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}">'
        )
    return f"<figure><figcaption>{escape(title)}</figcaption><div>{body}</div></figure>"


def _file(name: str, content: str | bytes) -> str:
    if isinstance(content, bytes):
        return ""
    state = (
        " open" if content.count("\n") <= _LINES_SHOWN_OPEN and not name.endswith((".json", ".cge")) else ""
    )
    return f"<details{state}><summary>{escape(name)}</summary><pre>{escape(content)}</pre></details>"
