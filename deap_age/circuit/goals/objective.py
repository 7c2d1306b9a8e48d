"""The one objective between goals and search: a sum of squared errors, with its derivatives.

Where parts vary, a value first moves towards each limit by some standard deviations, which the adjoints give
to first order.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ..devices.kit import Design, Integers
from ..simulation import newton
from ..simulation.analysis import Analysis
from ..simulation.embedded import Effort
from ..simulation.fixture import Fixture, Indices, Mounted
from ..simulation.system import Floats
from .checks import Fault, faults
from .datasheet import Datasheet
from .errors import GOAL, LOWER, SIDE, SOURCE, UPPER, assess, error_table, is_centred
from .schedule import Entry, Schedule
from .trial import Builds, Trial
from .variation import Knobs, Variation, knobs

FAILED_LOSS = 500.0
BRISK = Effort(newton.STEP_GMIN, 1e-4, 20_000)
"""What a search spends on a candidate."""

_NEAR = 12.0
"""Resolutions from a limit, beyond which a row is given no derivative if that is costly."""
_DIFFERENCE = 0.02
"""The relative change from which a derivative is estimated, where there are no adjoints."""


class Spent(Exception):
    """The budget is used up."""


@dataclass
class Budget:
    """Each simulation of a design costs one evaluation, and so does each sensitivity analysis."""

    left: float = math.inf

    def pay(self) -> None:
        if self.left <= 0:
            raise Spent
        self.left -= 1


@dataclass(frozen=True)
class Prices:
    """What a loss adds to the logarithm of the error."""

    part: float = 0.04
    """Once the error is small, a part must lower it by this share."""
    early: float = 0.1
    """The share of that price that is charged however large the error, so that small gains can add up."""
    steady: float = 0.04
    """The price of a part where limits are all that count. A lower one lets clutter hide the blocks that
    work."""
    floor: float = 0.05
    """In resolutions: an error so small that fewer parts matter more."""
    unmet: float = 0.5
    excess: float = 3.0
    """For each part over the limit."""
    fault: float = 1.5
    """For breaking a check."""
    emphasis: Sequence[float] | None = None
    """A factor on each goal's weight."""
    max_parts: int | None = None
    terms: Sequence[Callable[[Design], float]] = ()


class Variables(NamedTuple):
    """`numbers[part, size]` is the variable whose logarithm a size follows, or −1."""

    numbers: Integers
    size: int


@dataclass
class Candidate:
    """A scored design. The arrays run over the objective's rows, and exist only if `squares` is finite."""

    design: Design
    trial: Trial
    squares: float = math.inf
    loss: float = FAILED_LOSS
    met: bool = False
    response: Floats = field(init=False)
    weights: Floats = field(init=False)
    """Such that the weighted squares of the errors change as `squares` does."""
    scales: Floats = field(init=False)
    """The derivative of each response by its value."""
    guards: Floats | None = None
    """[row of the schedule]: the standard deviation over builds."""
    pulls: Floats | None = None
    """[row of the schedule, source]: each source's share of that."""
    jacobian: Floats | None = None
    links: Floats | None = None
    fault: Fault | None = None


class Objective:
    """Scores designs on some entries of a datasheet.

    With `sigmas`, each goal must hold for so many standard deviations of its builds. `aims` has, for the
    goals whose aim is pursued, the worst response so far. `duties` are where the checks are made.
    """

    def __init__(
        self,
        sheet: Datasheet,
        entries: Iterable[Entry],
        prices: Prices = Prices(),
        sigmas: Sequence[float] | None = None,
        aims: dict[int, float] | None = None,
        duties: Sequence[tuple[int, Analysis, list[int]]] | None = None,
        quick: bool = False,
    ) -> None:
        self.sheet, self.prices, self.sigmas, self.aims = sheet, prices, sigmas, aims or {}
        self.schedule, self.duties, self.quick = Schedule(sheet, entries), duties, quick
        self.table = error_table(self.schedule, sigmas, self.aims, prices.emphasis)
        self.lower, self.upper = self.table[:, LOWER].copy(), self.table[:, UPPER].copy()
        self.sources, self.sides = self.table[:, SOURCE].astype(np.int64), self.table[:, SIDE].copy()
        self.goals = self.table[:, GOAL].astype(np.int64)
        self.centred = is_centred(sheet)
        self.budget, self.effort = Budget(), BRISK
        self.offsets = np.zeros(self.schedule.size)
        """What ngspice finds more than the embedded simulator, in each of the schedule's rows."""
        self._steady = np.zeros(self.schedule.size)
        self._transient = self.schedule.by_row(
            [e.goal.analysis.kind == "tran" for e in self.schedule.entries]
        )[self.sources]
        self._alone: dict[int, Schedule] = {}

    def residual(self, response: Floats) -> Floats:
        return response - np.minimum(np.maximum(response, self.lower), self.upper)

    def slack(self, candidate: Candidate) -> Floats:
        """How far inside its limits each of the schedule's rows lies, in resolutions."""
        slack = np.full(self.schedule.size, np.inf)
        np.minimum.at(
            slack, self.sources, np.minimum(candidate.response - self.lower, self.upper - candidate.response)
        )
        return slack

    def score(
        self, design: Design, near: Candidate | None = None, rival: float = math.inf, patient: bool = False
    ) -> Candidate:
        """`near` has the same parts. A design whose loss with exact parts is over `rival` is not varied."""
        self.budget.pay()
        trial = Trial(
            self.schedule,
            design,
            near=near.trial if near else None,
            effort=self.effort,
            patient=patient,
            traced=True,
        )
        candidate = Candidate(design, trial)
        if trial.converged or patient:
            self._assess(candidate)
            if self.sigmas is not None and trial.converged and candidate.loss < rival:
                self._vary(candidate)
        return candidate

    def _assess(self, candidate: Candidate) -> None:
        trial, prices, guards = (
            candidate.trial,
            self.prices,
            self._steady if candidate.guards is None else candidate.guards,
        )
        rows, squares, candidate.met = assess(
            trial.values + self.offsets, trial.missing, guards, self.table, len(self.sheet.goals) + 1
        )
        if squares < 1e60:
            candidate.response, candidate.weights, candidate.scales = rows
            parts = len(candidate.design.kinds)
            excess = max(parts - (prices.max_parts or self.sheet.rules.max_parts), 0)
            loss = (
                math.log(math.sqrt(squares) + prices.floor)
                + self.price(squares) * parts
                + prices.excess * excess
            )
            loss += prices.unmet * (not candidate.met) + sum(term(candidate.design) for term in prices.terms)
            candidate.squares, candidate.met = squares, candidate.met and not excess
            candidate.loss = loss if loss < FAILED_LOSS else FAILED_LOSS - 1

    def price(self, squares: float) -> float:
        """What a part adds to the loss of a design with such an error."""
        prices = self.prices
        if not self.centred or self.aims:
            return prices.steady
        return prices.part * (prices.early + (1 - prices.early) / (1 + math.sqrt(squares)))

    def check(self, candidate: Candidate, quick: bool = False) -> Candidate:
        """Charge a candidate for the first check that it breaks."""
        if candidate.fault is None and candidate.squares < math.inf:
            candidate.fault = next(
                faults(self.sheet, candidate.design, self.duties, quick or self.quick), None
            )
            if candidate.fault:
                candidate.loss, candidate.met = candidate.loss + self.prices.fault, False
        return candidate

    def _close(self, candidate: Candidate, only: bool) -> Indices:
        """The schedule's rows that are near a limit or past it and, if not `only`, those that are cheap."""
        slack = np.minimum(candidate.response - self.lower, self.upper - candidate.response)
        wanted = slack < _NEAR
        if not only and len(slack) <= 300:
            wanted |= ~self._transient
        return np.unique(self.sources[wanted])

    def variation(self, candidate: Candidate) -> Variation:
        memory = candidate.trial.memory
        if "sources" not in memory:
            memory["sources"] = Variation(self.sheet.kit, candidate.design, self.sheet.rules)
        return memory["sources"]

    def _vary(self, candidate: Candidate) -> None:
        variation, trial = self.variation(candidate), candidate.trial
        rows, deviations = self._close(candidate, True), variation.deviations(candidate.design)
        rows = rows[trial.missing[rows] == 0]
        if not (len(rows) and len(deviations)):
            return
        pulls = np.zeros((self.schedule.size, len(deviations)))
        if trial.mounted:
            self.budget.pay()
            pulls[rows] = trial.slopes(rows, "variation", variation.knobs)[0] * deviations
        else:
            entries = [entry._replace(builds=[0] * len(entry.cases)) for entry in self.schedule.entries]
            schedule = Schedule(self.sheet, entries)
            for source, build in enumerate(np.diag(deviations)):
                self.budget.pay()
                if (varied := Trial(schedule, candidate.design, Builds(variation, build[None]))).converged:
                    pulls[rows, source] = (varied.values - trial.values)[rows]
        guards = np.sqrt(np.einsum("ij,ij->i", pulls, pulls))
        if math.isfinite(guards.sum()):
            candidate.pulls, candidate.guards = pulls, guards
            self._assess(candidate)

    def differentiate(self, candidate: Candidate, variables: Variables, links: bool = False) -> Floats:
        """The responses' derivatives [row, variable]. With `links`, the candidate gets those by links too."""
        if candidate.jacobian is None or (links and candidate.links is None and candidate.trial.mounted):
            if candidate.trial.mounted:
                jacobian = self._by_adjoints(candidate, variables, links)
            else:
                jacobian = self._by_differences(candidate, variables)
            candidate.jacobian = jacobian if math.isfinite(jacobian.sum()) else np.zeros_like(jacobian)
        return candidate.jacobian

    def _by_adjoints(self, candidate: Candidate, variables: Variables, links: bool) -> Floats:
        self.budget.pay()
        rows, make = self._close(candidate, False), partial(_size_knobs, variables)
        found, by_link = candidate.trial.slopes(rows, "sizes", make, links)
        slopes, places = np.zeros((self.schedule.size, variables.size)), np.full(self.schedule.size, -1)
        slopes[rows], places[rows] = found, np.arange(len(rows))
        jacobian, scales = slopes[self.sources], candidate.scales
        if links:
            near = np.flatnonzero(places[self.sources] >= 0)
            candidate.links = np.zeros((len(scales), *by_link.shape[1:])) if len(rows) else None
            if candidate.links is not None:  # The other rows are never written, and so take no memory.
                candidate.links[near] = by_link[places[self.sources[near]]] * scales[near, None, None]
        if candidate.guards is not None:
            jacobian += self.sides[:, None] * self._guard_slopes(candidate, variables, slopes)[self.sources]
        return jacobian * scales[:, None]

    def _guard_slopes(self, candidate: Candidate, variables: Variables, slopes: Floats) -> Floats:
        """A deviation changes with the sizes as the slopes do along the build that pulls its row furthest.

        The rows of one case share the build of the one that is nearest to its limit.
        """
        assert candidate.guards is not None and candidate.pulls is not None
        variation, guards, found = self.variation(candidate), candidate.guards, np.zeros_like(slopes)
        slack = self.slack(candidate)
        slack[guards == 0] = np.inf
        deviations, step = variation.deviations(candidate.design), 0.2
        directions = candidate.pulls / (guards[:, None] + 1e-300)
        for number, (entry, rows) in enumerate(zip(self.schedule.entries, self.schedule.rows, strict=True)):
            if slack[rows].min() > 1:
                continue
            if number not in self._alone:
                self._alone[number] = Schedule(self.sheet, [entry._replace(builds=range(len(entry.cases)))])
            width = len(entry.goal.columns)
            leading = directions[
                rows.start + width * np.arange(len(entry.cases)) + slack[rows].reshape(-1, width).argmin(1)
            ]
            self.budget.pay()
            builds = Builds(variation, step * leading * deviations)
            varied = Trial(
                self._alone[number],
                candidate.design,
                builds,
                near=candidate.trial,
                effort=self.effort,
                traced=True,
            )
            if varied.converged and varied.mounted and not varied.missing.any():
                own = np.flatnonzero(slack[rows] < _NEAR)
                shifted = varied.slopes(own, "sizes", partial(_size_knobs, variables))[0]
                alike = np.einsum("ij,ij->i", directions[rows.start + own], leading[own // width])
                found[rows.start + own] = (shifted - slopes[rows.start + own]) * (alike / step)[:, None]
        for source, part in variation.mismatched:
            component = self.sheet.kit.components[candidate.design.kinds[part]]
            for size, variable in zip(component.sizes, variables.numbers[part].tolist(), strict=False):
                if variable >= 0 and size.name in ("w", "l", "m"):
                    found[:, variable] -= 0.5 * candidate.pulls[:, source] * directions[:, source]
        return found

    def _by_differences(self, candidate: Candidate, variables: Variables) -> Floats:
        jacobian, design = np.zeros((len(self.table), variables.size)), candidate.design
        guards = self._steady if candidate.guards is None else candidate.guards
        for variable in range(variables.size):
            self.budget.pay()
            values = design.values * np.where(variables.numbers == variable, math.exp(_DIFFERENCE), 1)
            with_step = design._replace(values=values)
            try:
                trial = Trial(self.schedule, with_step)
            except ValueError:  # ngspice may refuse a size past the end of its range.
                continue
            if trial.converged:
                response = assess(
                    trial.values + self.offsets, trial.missing, guards, self.table, len(self.sheet.goals) + 1
                )[0][0]
                jacobian[:, variable] = (response - candidate.response) / _DIFFERENCE
        return jacobian


def _size_knobs(variables: Variables, fixture: Fixture, mounted: Mounted) -> Knobs:
    wanted = [
        (part, size.name, variable)
        for part, (template, numbers) in enumerate(
            zip(mounted.templates.tolist(), variables.numbers.tolist(), strict=True)
        )
        for size, variable in zip(fixture.templates[template].component.sizes, numbers, strict=False)
        if variable >= 0
    ]
    return knobs(fixture, mounted, wanted, variables.size)
