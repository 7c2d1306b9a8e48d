"""The checks that a design must pass beside its goals, and the states at which they are made."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple

from ..devices.kit import Design
from ..devices.terms import Unsupported
from ..simulation.analysis import Analysis
from ..simulation.fixture import Refused
from . import offset, stability, start_up, stress
from .datasheet import Datasheet
from .inspection import Finding, Inspection
from .vetting import excuse

_ORDER = "op", "dc", "tran"


class Fault(NamedTuple):
    check: str
    cause: str
    bench: int
    corner: int


Duty = tuple[int, Analysis, list[int]]
"""A bench, an analysis whose states are checked, and the corners."""


def duties(sheet: Datasheet) -> list[Duty]:
    """All of a datasheet's, with the operating points first."""
    if "duties" not in sheet.memory:
        found: dict[tuple[int, object], Duty] = {}
        for goal, home, cases in zip(sheet.goals, sheet.homes, sheet.cases, strict=True):
            analyses = [goal.analysis] if goal.analysis.kind in ("dc", "tran") else []
            analyses += [] if goal.analysis.kind == "tran" else [Analysis.op()]
            for analysis in analyses:
                corners = found.setdefault((home, analysis.key), (home, analysis, []))[2]
                corners[:] = dict.fromkeys([*corners, *(sheet.benches[home].biases[case] for case in cases)])
        sheet.memory["duties"] = sorted(found.values(), key=lambda duty: _ORDER.index(duty[1].kind))
    return sheet.memory["duties"]


def _either_way(check: ModuleType, inspection: Inspection, or_not: bool = False) -> Iterator[Finding]:
    """Make a check in the embedded simulator. If that cannot, make it deck by deck, `or_not`."""
    try:
        yield from check.embedded_findings(inspection)
    except Unsupported:
        yield from () if or_not else check.netlist_findings(inspection)


def _findings(inspection: Inspection, quick: bool) -> Iterator[Finding]:
    rules = inspection.sheet.rules
    active = inspection.analysis.kind != "tran" and not inspection.passive
    if active and rules.checks("start-up"):
        with suppress(Unsupported):
            if not (inspection.sweep.equations.linear or inspection.sweep.converged.all()):
                variant = int(inspection.sweep.converged.argmin())
                yield Finding("start-up", "it has no operating point", variant)
    if rules.checks("reversed") or rules.checks("ratings"):
        yield from _either_way(stress, inspection)
    if active and rules.checks("stability"):
        yield from _either_way(stability, inspection, or_not=quick)
        yield from _either_way(offset, inspection, or_not=quick)
    if active and rules.checks("start-up") and not quick:
        yield from _either_way(start_up, inspection)


def faults(
    sheet: Datasheet, design: Design, at: Sequence[Duty] | None = None, quick: bool = False
) -> Iterator[Fault]:
    """What breaks the checks, `at` some of the `duties` or all. If `quick`, no check adds a transient."""
    for bench, analysis, corners in duties(sheet) if at is None else at:
        inspection = Inspection(sheet, design, sheet.benches[bench], analysis, corners)
        try:
            for check, cause, variant in _findings(inspection, quick):
                yield Fault(check, cause, bench, corners[variant])
        except Refused as refusal:
            excuse(sheet, design, refusal)
            yield Fault("start-up", f"it cannot be simulated: {refusal}", bench, corners[0])
