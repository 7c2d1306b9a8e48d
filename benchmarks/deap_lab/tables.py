"""A suite's tables: success rates and means with 95% confidence intervals, beside published figures."""

import math
import re
import statistics
import tomllib
from pathlib import Path
from typing import Any

from deap_common.files import csv_text
from deap_lab.console import figure
from deap_lab.folder import Folder
from deap_lab.suite import Series
from deap_lab.summary import confirmation

Row = dict[str, Any]

_PUBLISHED = Path(__file__).parent / "data" / "published.toml"
_COSTS = ("evaluations", "evaluations_to_best", "seconds")
_NOTE = (
    "Figures are means over the finished runs, solved or not, ± the half-width of a 95% confidence interval "
    "(Student's t). Success rates have Wilson's 95% interval. Columns in italics are published figures."
)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a proportion."""
    z = statistics.NormalDist().inv_cdf(0.975)
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0.0, (centre - spread) / (trials + z * z)), min(1.0, (centre + spread) / (trials + z * z))


def half_width(values: list[float]) -> float | None:
    """Half the width of the 95% confidence interval of the mean; None for a single value."""
    if len(values) < 2:
        return None
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975)) * statistics.stdev(values) / math.sqrt(len(values))


def render(title: str, suite: list[Series], home: Path, failures: dict[str, str]) -> dict[str, str]:
    """`runs.csv`, `summary.csv` and `summary.md`, from the results in the suite's folder."""
    published = tomllib.loads(_PUBLISHED.read_text("utf-8"))
    runs: list[Row] = []
    by_problem: dict[str, list[Row]] = {}
    standard = set()
    for series in suite:
        rows = [_run_row(series, Folder(home / name), seed, failures) for name, seed in series.runs().items()]
        runs += rows
        if plan := series.plan:
            by_problem.setdefault(plan.problem, []).append(_summary_row(series.name, plan.problem, rows))
            if plan.data is None:
                standard.add(plan.problem)
    for problem in standard:
        by_problem[problem] += [{"problem": problem, **record} for record in published.get(problem, [])]
    lines = [f"# Suite {_text(title)}", ""]
    if failures:
        lines += [f"**{len(failures)} of {len(runs)} runs failed.**", ""]
        lines += [*(f"- {_text(name)}: {_text(message)}" for name, message in failures.items()), ""]
    if unfinished := sum(run["status"] == "unfinished" for run in runs):
        lines += [f"**{unfinished} of {len(runs)} runs are unfinished**, and are left out below.", ""]
    for problem, rows in by_problem.items():
        lines += [f"## {_text(problem)}", "", *_markdown(rows), ""]
    return {
        "runs.csv": csv_text(runs),
        "summary.csv": csv_text([row for rows in by_problem.values() for row in rows]),
        "summary.md": "\n".join([*lines, _NOTE, ""]),
    }


def _run_row(series: Series, folder: Folder, seed: int, failures: dict[str, str]) -> Row:
    row: Row = {"run": folder.path.name, "series": series.name, "seed": seed}
    if series.plan is None or folder.path.name in failures:
        return row | {"status": "failed", "error": failures[folder.path.name]}
    row["status"] = "finished" if folder.has_finished(series.plan) else "unfinished"
    if result := folder.result():
        row |= {key: result[key] for key in ("solved", *_COSTS)}
        if "ngspice" in result:
            row["ngspice"] = confirmation(result)
        figures = result["metrics"].items()
        row |= {key: value for key, value in figures if isinstance(value, int | float) and key not in row}
    return row


def _summary_row(name: str, problem: str, runs: list[Row]) -> Row:
    finished = [run for run in runs if run["status"] == "finished"]
    row: Row = {
        "problem": problem,
        "series": name,
        "source": None,
        "runs": len(runs),
        "finished": len(finished),
    }
    row["failed"] = sum(run["status"] == "failed" for run in runs)
    if not finished:
        return row
    row["solved"] = solved = sum(run["solved"] for run in finished)
    row["success_rate"] = solved / len(finished)
    row["success_low"], row["success_high"] = wilson(solved, len(finished))
    if any("ngspice" in run for run in finished):
        row["confirmed"] = sum(run.get("ngspice") == "confirmed" for run in finished)
    for key in {key: None for run in finished for key in run}:
        if key not in ("run", "series", "seed", "status", "solved", "ngspice"):
            values = [float(run[key]) for run in finished if key in run]
            row |= {key: statistics.fmean(values), f"{key}_ci95": half_width(values)}
    return row


def _markdown(rows: list[Row]) -> list[str]:
    """A column for each series or source, aligned so that it reads well on a terminal too."""
    measured = dict.fromkeys(key for row in rows for key in row if f"{key}_ci95" in row)
    table = [
        ["", *(f"*{row['series']}*" if row["source"] else _text(row["series"]) for row in rows)],
        ["solved", *map(_success, rows)],
        *([_text(key.replace("_", " ")), *(_mean(row, key) for row in rows)] for key in measured),
    ]
    if any("confirmed" in row for row in rows):
        counts = (f"{row['confirmed']}/{row['finished']}" if "confirmed" in row else "" for row in rows)
        table.insert(2, ["confirmed by ngspice", *counts])
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in table]
    sources = [f"*{row['series']}*: {row['source']}." for row in rows if row["source"]]
    return [*lines, "", " ".join(sources)] if sources else lines


def _success(row: Row) -> str:
    failed = f", {row['failed']} failed" if row.get("failed") else ""
    if "solved" not in row:
        return "" if row["source"] else f"none finished{failed}"
    interval = f"{row['success_low']:.0%} to {row['success_high']:.0%}"
    return f"{row['solved']}/{row['finished']} ({interval}){failed}"


def _mean(row: Row, key: str) -> str:
    spread = row.get(f"{key}_ci95")
    return (
        ""
        if key not in row
        else figure(row[key]) + (f" ± {figure(float(f'{spread:.2g}'))}" if spread else "")
    )


def _text(text: str) -> str:
    """A user's words on one line, with nothing that Markdown would act on."""
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(text.split()))
