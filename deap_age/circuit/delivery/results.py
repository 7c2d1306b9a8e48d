"""All that a run delivers: the verdict, the files, the tables and the figures."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from deap_common.files import csv_text, table_text, write_atomic

from ..evolution.pareto import ParetoSearch
from ..goals.errors import is_centred
from ..problem.file import ProblemFile
from ..problem.specification import Specification
from ..simulation.circuit import Circuit
from .builds import kept_builds
from .choice import choose, finish, finish_front
from .decks import library
from .drawing import draw_design
from .limits import Limits, by_hits
from .plots import plot_front, plot_goal
from .policy import candidates, winner
from .responses import responses
from .spread import Spread, spread
from .tables import Table, tables
from .verdict import Verdict, confirm
from .wording import corner_name


@dataclass
class Delivery:
    """What `deliver` gives, and `deap-lab run` writes."""

    verdict: Verdict
    metrics: dict[str, Any]
    files: dict[str, str]
    """Their text by name, such as `design.lib`."""
    tables: list[Table]
    """The datasheet, the checks, what falls short, and the parts that matter most."""
    details: dict[str, Any] = field(default_factory=dict)
    """The further entries of `result.json`."""
    plots: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    """By title, functions that draw on the matplotlib axes given to them."""

    @property
    def solved(self) -> bool:
        return self.verdict.solved

    @property
    def remark(self) -> str:
        return self.verdict.remark

    def save(self, folder: str | os.PathLike[str], pictures: str | None = "svg") -> list[Path]:
        """Write the files, and each plot in the format `pictures`, into a folder. Return their paths."""
        (home := Path(folder)).mkdir(parents=True, exist_ok=True)
        paths = [home / name for name in self.files]
        for path, text in zip(paths, self.files.values(), strict=True):
            write_atomic(path, text)
        for title, draw in self.plots.items() if pictures else ():
            from matplotlib.figure import Figure

            name = re.sub(r"\W+", "-", title.lower())[:60].strip("-")
            paths.append(home / f"{name}.{pictures}")
            draw(Figure((5.8, 4.0), layout="constrained").add_subplot()).figure.savefig(paths[-1])
        return paths


def deliver(found: Any, problem: ProblemFile | Specification) -> Delivery:
    """Choose, finish and verify the best circuit of a search, of some individuals, or one given `Circuit`.

    Nothing worse than a problem file's `start` is delivered. What was `found` is left as it is.
    """
    spec, start = (problem.spec, problem.start) if isinstance(problem, ProblemFile) else (problem, None)
    circuits = [found] if isinstance(found, Circuit) else candidates(found, spec)
    rejected, evolved, final = winner(circuits or ([start] if start else []), spec)
    known = confirm(start, spec) if start else None
    if known is not None and spec.dset.kit.topology is None and (kept := finish(known)).beats(final):
        final = kept
    found_tables, unpruned = tables(final), evolved.nominal_metrics()
    files = {
        "design.lib": library(spec.sheet, final.design),
        "best.cir": spec.to_spice(final.circuit),
        "unpruned.cir": spec.to_spice(evolved.circuit),
        "datasheet.csv": table_text([found_tables[0].columns, *found_tables[0].rows]),
    }
    counts = {f"unpruned_{key}": unpruned[key] for key in ("transistors", "resistors", "parts")}
    delivery = Delivery(final, final.metrics() | counts, files, found_tables)
    builds = _spread(final)
    delivery.details = {
        "ngspice": {
            "checked": final.confirmed is not None,
            "confirmed": bool(final.confirmed),
            "rejected": rejected,
        },
        "goals": _goal_figures(final),
        "faults": final.faults,
        **(
            {"builds": {"count": final.builds.builds, "in_ngspice": final.builds.in_ngspice}}
            if final.builds
            else {}
        ),
        **({"spread": builds.summary()} if builds else {}),
        "unpruned": unpruned,
        "search_best": spec.score(spec.observe((circuits or [evolved.circuit])[0]))._asdict(),
        **({"start": known.nominal_metrics()} if known else {}),
    }
    delivery.plots = _plots(final, builds)
    if final.solved and is_centred(spec.sheet) and spec.dset.kit.topology is None:
        _add_smallest(delivery, circuits)
    if isinstance(found, ParetoSearch):
        _add_front(delivery, finish_front((spec.circuit(spec.built(each)) for each in found.front), spec))
    return delivery


def _titles(spec: Specification) -> list[str]:
    return [f"Goal {number}: {goal.name}" for number, goal in enumerate(spec.goals, 1)]


def _spread(verdict: Verdict) -> Spread | None:
    """The first builds of the yield. A problem that is judged by hits gets them for its passive parts."""
    spec = verdict.spec
    if verdict.builds is not None:
        return Spread.of(spec, spec.rules.part_tolerance, verdict.builds.values)
    if not by_hits(spec.sheet):
        return None
    return spread(verdict.circuit, spec, spec.rules.part_tolerance, kept_builds(Limits.of(spec.sheet)))


def _goal_figures(verdict: Verdict) -> dict[str, Any]:
    spec, figures = verdict.spec, {}
    rows = zip(_titles(spec), verdict.goals, spec.goal_scores(verdict.values), spec.slices, strict=True)
    for number, (title, worst, score, at) in enumerate(rows):
        values = {"worst": worst.value, "margin": worst.margin, "least": worst.least, "most": worst.most}
        figures[title] = {
            **score._asdict(),
            "points": int((np.isfinite(spec.lower[at]) | np.isfinite(spec.upper[at])).sum()),
            **{key: value if np.isfinite(value) else None for key, value in values.items()},
            "corner": worst.corner,
            "yield": verdict.builds and verdict.builds.shares[number],
        }
    return figures


def _plots(verdict: Verdict, builds: Spread | None) -> dict[str, Callable[[Any], Any]]:
    spec, sheet = verdict.spec, verdict.spec.sheet
    plots: dict[str, Callable[[Any], Any]] = {"Circuit": partial(draw_design, sheet, verdict.design)}
    if verdict.values is None:
        return plots
    for number, (title, goal, at) in enumerate(zip(_titles(spec), spec.goals, spec.slices, strict=True)):
        corners = [corner_name(sheet.corner_of(number, case)) for case in range(len(sheet.cases[number]))]
        band = builds.values[:, at] if builds else None
        plots[title] = partial(plot_goal, goal, verdict.values[at], builds=band, corners=corners)
    return plots | responses(sheet, verdict.design)


def _add_smallest(delivery: Delivery, circuits: list[Circuit]) -> None:
    """The winner spends parts on accuracy that the goals may not ask for."""
    spec = delivery.verdict.spec
    if solved := [each for each in circuits if spec.hits(spec.observe(each)) == spec.points]:
        _, verdict = choose(sorted(solved, key=lambda each: len(spec.design(each).kinds)), spec)
        verdict = finish(verdict, allowance=1e9)
        if verdict.solved and len(verdict.design.kinds) < delivery.metrics["parts"]:
            delivery.files["smallest.cir"] = spec.to_spice(verdict.circuit)
            delivery.details["smallest"] = verdict.metrics()


def _add_front(delivery: Delivery, front: list[Verdict]) -> None:
    spec, rows = delivery.verdict.spec, []
    for number, verdict in enumerate(front, 1):
        name, scores = f"front-{number:02}.cir", spec.goal_scores(verdict.values)
        delivery.files[name] = spec.to_spice(verdict.circuit)
        goals = {f"koza_goal_{at}": score.koza for at, score in enumerate(scores, 1)}
        rows.append({"file": name, "solved": verdict.solved, **goals, **verdict.metrics()})
    if front:
        delivery.files["front.csv"] = csv_text(rows)
        delivery.plots["Pareto front"] = partial(plot_front, front)
        for at, title in enumerate(_titles(spec) if len(spec.goals) > 1 else ()):
            delivery.plots[f"Pareto front, {title}"] = partial(plot_front, front, goal=at)
