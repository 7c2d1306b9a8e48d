"""Scoring designs against a specification, within an allowance of evaluations."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_age._maps import Parameter

from .._coding.decode import DecodedCircuit
from .._coding.design import Design
from .._embedded.sensitivity import sensitivity
from .._problem.specification import Specification
from ..simulation.analysis import Analysis
from ..simulation.circuit import Simulator
from ..simulation.result import Result

_PART_PRICE = 0.04
"""Once the error is small, a part must lower it by this fraction."""
_EARLY_SHARE, _EARLY_SHARE_IN_NGSPICE = 0.1, 0.4
"""The share of that price which is charged however large the error. In ngspice, parts cost evaluations."""
_FLOOR = 0.05
"""In tolerances: an error so small that fewer parts matter more."""
_UNSOLVED = 0.5
_EXCESS_PART = 3.0
FAILED_LOSS = 500.0
_DIFFERENCE = 0.02
"""The relative change from which a derivative is estimated, where ngspice simulates."""


class Spent(Exception):
    """The allowance is used up."""


class Trial(DecodedCircuit):
    """A scored design. Its variables are the logarithms of its conductances, then of its parameters."""

    response: NDArray[np.float64]  # the goals' measures, each in units of its resolution
    residual: NDArray[np.float64]
    squares = math.inf
    loss = FAILED_LOSS
    """The logarithm of the error in tolerances, plus a price for each part and for any missed point."""
    jacobian: NDArray[np.float64] | None = None  # [point, variable]
    adjoint: NDArray[Any] | None = None  # [point, node]
    voltage: NDArray[Any]

    def __init__(self, design: Design, dset: Any) -> None:
        super().__init__(design, dset)
        self.results: dict[Any, Result] = {}

    def run(
        self, analysis: Analysis, temps: NDArray[np.float64], simulator: Simulator = "auto", corner: Any = ()
    ) -> Result:
        key = analysis.key, temps.tobytes()
        if key not in self.results:
            self.results[key] = super().run(analysis, temps, simulator, dict(corner))
        return self.results[key]

    def levels(self) -> list[float]:
        """The mean voltage of each of the design's nodes, if any goal's analysis tells."""
        names, ports = self.dset.node_names(len(self.design.conductance)), self.dset.port_levels
        for result in self.results.values():
            if result.converged and result.analysis.kind != "ac":
                means = result.table.mean(axis=(0, 1)).tolist()
                return [means[result._index.node(name)] for name in names]
        return ports + [sum(ports) / len(ports)] * (len(names) - len(ports))

    @cached_property
    def links(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        a, b = self.design.conductance.nonzero()
        chosen = (a < b) & (self.design.conductance[a, b] < math.inf)
        return a[chosen], b[chosen]

    @cached_property
    def variables(self) -> NDArray[np.float64]:
        return np.log(np.concatenate([self.design.conductance[self.links], self.design.values]))

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [p for kind in self.design.kinds.tolist() for p in self.dset.devices[kind].parameters]

    @cached_property
    def limits(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The least and the greatest value of each variable."""
        ranges: list[Any] = [self.dset.conductance] * len(self.links[0]) + self.parameters
        return np.log([each.low for each in ranges]), np.log([each.high for each in ranges])

    def borrow_derivatives(self, near: "Trial") -> None:
        """Make do with those of a trial with nearly the same values, if they take a simulation each."""
        if near.adjoint is None:
            self.jacobian = near.jacobian

    def with_variables(self, variables: NDArray[np.float64]) -> Design:
        (a, b), amounts = self.links, np.exp(variables)
        conductance = self.design.conductance.copy()
        conductance[a, b] = conductance[b, a] = amounts[: len(a)]
        return Design(self.design.kinds, self.design.pins, amounts[len(a) :], conductance)


class Judge:
    """Each simulation of all goals costs one evaluation, and so does each sensitivity analysis."""

    def __init__(self, spec: Specification, allowance: int) -> None:
        self.spec, self.dset, self.left = spec, spec.dset, allowance
        analyses = {goal.analysis.kind for goal in spec.goals}
        nonlinear = len(self.dset.layout.cards) > 0
        self.needs_ngspice = (
            bool(self.dset.obstacles) or "tran" in analyses or ("ac" in analyses and nonlinear)
        )
        self.scale = 1 / spec.resolution
        lower, upper = spec.lower * self.scale, spec.upper * self.scale
        # Aim a little inside a pair of bounds, or the error would only ever approach zero.
        margin = np.minimum((upper - lower) / 8, 0.25)
        self.lower, self.upper = lower + margin, upper - margin
        self.has_ranges = bool((lower < upper).any())
        importance = spec.weight * spec.resolution
        self.emphasis = np.sqrt(importance / importance[np.isfinite(lower) | np.isfinite(upper)].sum())
        """Makes the sum of squared residuals a weighted mean."""

    def pay(self) -> None:
        if self.left <= 0:
            raise Spent
        self.left -= 1

    def residual(self, response: NDArray[np.float64]) -> NDArray[np.float64]:
        aim = np.minimum(np.maximum(response, self.lower), self.upper) if self.has_ranges else self.lower
        return (response - aim) * self.emphasis

    def price(self, squares: float) -> float:
        """Parts are cheap while the error is large, so that small gains can add up to a new function."""
        early = _EARLY_SHARE_IN_NGSPICE if self.needs_ngspice else _EARLY_SHARE
        return _PART_PRICE * (early + (1 - early) / (1 + math.sqrt(squares)))

    def score(self, design: Design) -> Trial:
        self.pay()
        trial = Trial(design, self.dset)
        values = self.spec.observe(trial)
        if values is not None and np.abs(values).max() < 1e30:
            trial.response = values * self.scale
            trial.residual = self.residual(trial.response)
            trial.squares = float(trial.residual @ trial.residual)
            loss = math.log(math.sqrt(trial.squares) + _FLOOR) + self.price(trial.squares) * trial.part_count
            loss += _UNSOLVED * (self.spec.hits(values) < self.spec.points)
            loss += _EXCESS_PART * max(trial.part_count - self.spec.max_parts, 0)
            trial.loss = min(loss, FAILED_LOSS - 1)
        return trial

    def differentiate(self, trial: Trial) -> NDArray[np.float64]:
        """The derivatives of a converged trial's response by its variables."""
        if trial.jacobian is None:
            embedded = all(result.simulator == "builtin" for result in trial.results.values())
            jacobian = self._by_adjoint(trial) if embedded else self._by_differences(trial)
            trial.jacobian = jacobian if math.isfinite(jacobian.sum()) else np.zeros_like(jacobian)
        return trial.jacobian

    def _by_adjoint(self, trial: Trial) -> NDArray[np.float64]:
        self.pay()
        layout, design = trial.layout, trial.design
        found = [sensitivity(layout, goal, trial.run(goal.analysis, goal.temps)) for goal in self.spec.goals]
        adjoint, voltage, sizes = (
            found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        )
        places = [layout.node(name) for name in self.dset.node_names(len(design.conductance))]
        trial.adjoint, trial.voltage = adjoint[:, places] * self.scale[:, None], voltage[:, places]
        by_link = link_slopes(trial, *trial.links) * design.conductance[trial.links]
        if not len(design.values):
            return by_link
        rows, signs = zip(*self._parameter_rows(design), strict=True)
        return np.hstack([by_link, sizes[:, rows] * signs * self.scale[:, None]])

    def _parameter_rows(self, design: Design) -> Iterator[tuple[int, int]]:
        """For each parameter, its part in the layout, and -1 if it is a length, which divides the width."""
        devices = self.dset.tables.devices.tolist()
        row = devices[0][0]
        for kind in design.kinds.tolist():
            yield from ((row, -1 if p.name == "l" else 1) for p in self.dset.devices[kind].parameters)
            row += devices[kind][1] - devices[kind][0]

    def _by_differences(self, trial: Trial) -> NDArray[np.float64]:
        jacobian = np.zeros((len(trial.response), len(trial.variables)))
        for column, step in enumerate(_DIFFERENCE * np.eye(len(trial.variables))):
            nearby = self.score(trial.with_variables(trial.variables + step))
            if nearby.squares < math.inf:
                jacobian[:, column] = (nearby.response - trial.response) / _DIFFERENCE
        return jacobian


def link_slopes(trial: Trial, a: NDArray[np.intp], b: NDArray[np.intp]) -> NDArray[np.float64]:
    """d response / d conductance [point, pair], for any pairs of nodes of a trial that has adjoints."""
    adjoint: Any = trial.adjoint
    return ((adjoint[:, b] - adjoint[:, a]) * (trial.voltage[:, a] - trial.voltage[:, b])).real
