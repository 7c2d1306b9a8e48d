"""A verdict as a designer reads it: the datasheet, the checks, and what matters most."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..goals.datasheet import CHECKS
from .diagnosis import conflicts, influences
from .limits import by_hits
from .verdict import Verdict
from .wording import amount, limit, percent, place


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    missed: Collection[int] = ()
    """The numbers, from 0, of the rows that fall short."""


def datasheet(verdict: Verdict) -> Table:
    """Each goal's limit, its worst value and where that occurs, and the share of builds that meet it."""
    builds, rows = verdict.builds, []
    for number, worst in enumerate(verdict.goals):
        unit, limited = worst.goal.measure.unit, bool(worst.goal.points)
        margin = amount(worst.margin, unit, 3) if math.isfinite(worst.margin) else None
        rows.append([worst.goal.name, limit(worst), amount(worst.value, unit), margin, place(worst) or None])
        rows[-1] += [percent(builds.shares[number]) if limited else None] if builds else []
    columns = ["goal", "limit", "worst", "margin", "where", *["builds"] * bool(builds)]
    return Table("Datasheet", columns, rows, [n for n, worst in enumerate(verdict.goals) if worst.margin < 0])


def checks(verdict: Verdict) -> Table:
    """The yield, the five checks, and the rules on parts."""
    rules, builds, faults = verdict.spec.rules, verdict.builds, verdict.faults
    share = "none: the parts are exact"
    if builds:
        share = f"{percent(builds.share)} of {builds.builds:,} builds"
        share += f" ({builds.in_ngspice:,} in ngspice)" * bool(builds.in_ngspice)
        share += f"; {percent(rules.min_yield)} must pass"
    rows = [["yield", share]]
    rows += [[name, faults.get(name, "passed" if rules.checks(name) else "ignored")] for name in CHECKS]
    rows.append(["parts", faults.get("parts", f"{len(verdict.design.kinds)}, all of them allowed")])
    missed = [number for number, (name, _) in enumerate(rows) if name in faults]
    return Table(
        "Checks", ["check", "result"], rows, [0] * bool(builds and builds.share < rules.min_yield) + missed
    )


def obstacles(verdict: Verdict) -> Table:
    """For each goal that is missed, by how much, and what stands in its way."""
    goals, rows = verdict.goals, []
    for number, others in conflicts(verdict).items():
        cause = "no small change of the values mends it, even alone"
        if others is not None:
            names = ", ".join(goals[other].goal.name for other in others)
            cause = f"it conflicts with {names}" if others else "no single goal; other values may meet it"
        worst = goals[number]
        rows.append([worst.goal.name, amount(-worst.margin, worst.goal.measure.unit, 3), cause])
    return Table("What falls short", ["goal", "misses by", "what stands in its way"], rows)


def sensitive_parts(verdict: Verdict) -> Table:
    """The parts whose variation takes most of some goal's margin."""
    goals = verdict.spec.goals
    rows = [
        [source, varies, goals[goal].name, amount(change, goals[goal].measure.unit, 2), f"{share:.0%}"]
        for source, varies, goal, change, share in influences(verdict)
    ]
    return Table(
        "The parts that matter most", ["part", "varies", "moves", "by, at 1 σ", "of its variance"], rows
    )


def tables(verdict: Verdict) -> list[Table]:
    """Those that have something to say, the datasheet first."""
    found = [datasheet(verdict)]
    if not by_hits(verdict.spec.sheet):
        found += [checks(verdict), obstacles(verdict), sensitive_parts(verdict)]
    return [table for table in found if table.rows]
