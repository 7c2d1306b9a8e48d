"""Whether a circuit is solved: its limits, checks, parts and yield, with ngspice as the authority."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..devices.kit import Design
from ..goals.checks import faults
from ..goals.errors import is_centred
from ..goals.standing import standing
from ..goals.trial import Trial
from ..problem.specification import Score, Specification
from ..simulation.circuit import Circuit
from ..simulation.ngspice.process import ngspice_installed
from ..simulation.system import Floats
from .builds import BUILDS, Yield, estimate, from_ngspice
from .glitches import glitches
from .limits import Limits, Worst, by_hits, curves, measured
from .parts import excess, misfits
from .wording import at_corner, miss, percent

_AGREEMENT = 0.05
"""Where only hits count, the share of a resolution by which the simulators may differ: 1 mV of 0.02 V."""
_LEEWAY, _RELATIVE = 0.5, 0.1
"""Elsewhere, their misses of a limit may differ by so many resolutions, and by this share of the lesser."""
_GLANCE = 100
"""The builds of a circuit that fails already."""
_REMEMBERED = 32
_COUNTED = {
    "transistors": "QMJ",
    "resistors": "R",
    "capacitors": "C",
    "inductors": "L",
    "diodes": "D",
    "subcircuits": "X",
}


@dataclass(frozen=True, eq=False)
class Verdict:
    """A circuit with its figures, which are ngspice's wherever that is installed. `confirm` makes it.

    Its checks and its builds are simulated when they are first asked for.
    """

    spec: Specification
    circuit: Circuit
    values: Floats | None
    """What the goals measure, as `Specification.observe` gives it."""
    score: Score
    confirmed: bool | None
    """Whether ngspice agrees with the simulation that the search saw; None where it is not installed."""
    seen: Trial = field(repr=False)
    judged: Trial = field(repr=False)
    """The trials of all `Limits`: as a search simulates, and in ngspice if it is installed."""

    @property
    def design(self) -> Design:
        return self.seen.design

    @cached_property
    def goals(self) -> list[Worst]:
        """The worst value of each goal, over its corners and its finer sweep."""
        return Limits.of(self.spec.sheet).worst(measured(self.judged))

    @property
    def meets_limits(self) -> bool:
        """Whether it meets every limit at every corner, with exact parts."""
        return all(each.margin >= 0 for each in self.goals)

    @cached_property
    def faults(self) -> dict[str, str]:
        """The checks that it breaks, each with its first cause. `parts` stands for the rules on those."""
        sheet, found = self.spec.sheet, dict[str, str]()
        limits = Limits.of(sheet)
        slack = limits.slack(measured(self.judged))[: limits.stated]
        for number, worst in enumerate(self.goals):
            if worst.margin < 0 <= slack[limits.goals[: limits.stated] == number].min():
                found.setdefault("between-points", miss(worst))
        if self.meets_limits and self.confirmed is not None and sheet.rules.checks("between-points"):
            for cause in glitches(sheet, self.design):
                found.setdefault("between-points", cause)
        if by_hits(sheet):
            wrong = [*excess(sheet, self.design)][: len(self.design.kinds) > sheet.rules.max_parts]
        else:
            wrong = [*excess(sheet, self.design), *misfits(sheet, self.design)]
        with np.errstate(all="ignore"):
            for fault in faults(sheet, self.design):
                corners = sheet.benches[fault.bench].corners
                own = {k: v for k, v in corners[fault.corner].items() if any(c.get(k) != v for c in corners)}
                found.setdefault(fault.check, fault.cause + at_corner(own))
        return found | ({"parts": "; ".join(wrong[:3])} if wrong else {})

    @property
    def offsets(self) -> Floats:
        """What ngspice finds more than the search's simulation, in each row of the `Limits`."""
        return np.nan_to_num(measured(self.judged) - measured(self.seen), posinf=0, neginf=0)

    @cached_property
    def builds(self) -> Yield | None:
        """The yield, on builds that no search sees; None for exact parts."""
        if self.spec.rules.exact_parts:
            return None
        limits, hopeful = Limits.of(self.spec.sheet), self.meets_limits
        with np.errstate(all="ignore"):
            if self.seen.obstacle or (self.confirmed is False and not hopeful):
                return from_ngspice(limits, self.design, BUILDS if hopeful else _GLANCE)
            offsets = self.offsets if hopeful and self.confirmed is not None else None
            return estimate(limits, self.design, offsets, BUILDS if hopeful else _GLANCE)

    @property
    def solved(self) -> bool:
        """Every limit at every corner, every check, and the yield."""
        if not self.meets_limits or (self.confirmed is False and not by_hits(self.spec.sheet)) or self.faults:
            return False
        return self.builds is None or self.builds.share >= self.spec.rules.min_yield

    @property
    def remark(self) -> str:
        """What falls short, in plain words; or what "solved" leaves out in this problem."""
        rules, missed = self.spec.rules, [each for each in self.goals if each.margin < 0]
        missed.sort(key=lambda each: each.margin / each.goal.resolution)
        clauses = [miss(each) for each in missed[:3]]
        clauses += [f"{len(missed)} goals are missed in all"] * (len(missed) > 3)
        if self.values is None:
            clauses = ["its simulation does not converge"]
        broken = [
            f"{name} ({cause})"
            for name, cause in self.faults.items()
            if name != "between-points" or not missed
        ]
        if broken:
            clauses.append(f"{'it' if missed else 'meets the limits, but'} fails on {' and '.join(broken)}")
        if not missed and self.builds is not None:
            if self.builds.share < rules.min_yield:
                clauses += ["meets the goals with exact parts only"] * (not broken)
            clauses.append(f"yield {percent(self.builds.share)}")
        if by_hits(self.spec.sheet):
            clauses.append("judged by hits alone, with exact parts and no checks")
        elif not missed:
            clauses += ["the two simulators disagree"] * (self.confirmed is False)
            clauses += ["judged with exact parts"] * rules.exact_parts
            clauses += [f"not checked for {', '.join(rules.ignore)}"] * bool(rules.ignore)
        return "; ".join(clauses)

    def beats(self, other: "Verdict") -> bool:
        """Solved comes first, then confirmed, then the limits, the checks and the yield."""
        return self.rank < other.rank

    @cached_property
    def rank(self) -> tuple[float, ...]:
        """Of two verdicts on one problem, the better has the lower rank."""
        sheet, first = self.spec.sheet, (not self.solved, self.confirmed is False, not self.meets_limits)
        if by_hits(sheet) or not self.meets_limits or (self.solved and is_centred(sheet)):
            return *first, self.score.koza
        if self.solved:
            with np.errstate(all="ignore"):
                return *first, standing(sheet, self.design).loss
        return *first, len(self.faults), -self.builds.share if self.builds and not self.faults else 0

    def nominal_metrics(self) -> dict[str, Any]:
        """The errors, the hits, and the number of parts of each kind, the bench's aside."""
        components = [self.spec.dset.kit.components[kind] for kind in self.design.kinds.tolist()]
        kinds = Counter((each.kind or each).letter for each in components)
        counts = {name: sum(kinds[letter] for letter in letters) for name, letters in _COUNTED.items()}
        return {**self.score._asdict(), "points": self.spec.points, **counts, "parts": kinds.total()}

    def metrics(self) -> dict[str, Any]:
        """The `nominal_metrics` and the `yield`, which is None for exact parts."""
        return self.nominal_metrics() | {"yield": self.builds and self.builds.share}


def _agree(limits: Limits, seen: Floats, judged: Floats) -> bool:
    """Far inside its limits, such as deep in a stop band, a value may differ without harm."""
    if by_hits(limits.sheet):
        errors = [each - np.clip(each, limits.lower, limits.upper) for each in (seen, judged)]
        close = np.abs(errors[0] - errors[1]) <= _AGREEMENT * limits.resolution
    else:
        errors = [np.maximum(-limits.slack(each), 0) for each in (seen, judged)]
        close = np.abs(errors[0] - errors[1]) <= _LEEWAY + _RELATIVE * np.minimum(*errors)
    return bool((close | (np.isnan(seen) & np.isnan(judged))).all())


def confirm(circuit: Circuit, spec: Specification) -> Verdict:
    """Simulate a circuit as a search does, and again in ngspice on the user's own cards."""
    design, limits, installed = spec.design(circuit), Limits.of(spec.sheet), ngspice_installed()
    known = spec.sheet.memory.setdefault("verdicts", {})
    key = (
        design.key,
        *map(tuple, (spec.dset.kit.part_names(design), spec.dset.kit.node_names(design))),
        installed,
    )
    if key in known:
        return known[key]
    with np.errstate(all="ignore"):
        seen = limits.trial(design)
        judged = limits.trial(design, "ngspice") if installed else seen
        agrees = seen.converged and judged.converged and _agree(limits, measured(seen), measured(judged))
        stated = [each.ravel() for each in curves(judged)[: len(spec.goals)]]
    values = np.concatenate(stated) if judged.converged else None
    if len(known) >= _REMEMBERED:
        del known[next(iter(known))]
    known[key] = Verdict(
        spec, circuit, values, spec.score(values), agrees if installed else None, seen, judged
    )
    return known[key]
