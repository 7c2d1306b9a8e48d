"""Sizing a design by damped least squares."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

from .trials import Judge, Trial, link_slopes

Array = NDArray[np.float64]

_LONGEST_STEP = 2.0
_SLOW, _STALLED = 0.1, 0.005
"""Falls of the loss in one round: below the first a new link is tried, and below the second sizing ends."""
_HOPE = 5
"""Sizing ends if this many more rounds like the last would not beat the rival."""


class Model:
    """A trial's linearised response, with a price of `damping` on the squared length of a step."""

    def __init__(self, judge: Judge, jacobian: Array, response: Array, damping: float) -> None:
        self.judge, self.jacobian, self.damping = judge, jacobian, damping + 1e-9
        self._factor(judge.residual(response) != 0 if judge.has_ranges else None)

    def _factor(self, active: Any) -> None:
        self.weights = self.judge.emphasis if active is None else self.judge.emphasis * active
        self.slopes = self.jacobian * self.weights[:, None]
        self.normal = self.slopes.T @ self.slopes
        self.normal.flat[:: len(self.normal) + 1] += self.damping + 1e-14 * self.normal.trace()

    def solve(self, rhs: Array) -> Array:
        if not len(rhs):
            return rhs
        _, solution, failed = dposv(self.normal, rhs)
        return np.zeros_like(rhs) if failed else solution

    def step(self, response: Array) -> Array:
        """The change of the variables that best cancels the residual of a response."""
        judge = self.judge
        step = self.solve(-(judge.residual(response) @ self.slopes))
        for _ in range(4 if judge.has_ranges else 0):
            # Points that the step pushes out of their bounds join in.
            change = self.jacobian @ step
            residual = judge.residual(response + change)
            if not (residual[self.weights == 0]).any():
                break
            was = judge.residual(response)
            self._factor((residual != 0) | (self.weights != 0))
            step = self.solve(-(np.where(residual != 0, residual - change * self.weights, was) @ self.slopes))
        return step

    def remainder(self, residuals: Array) -> Array:
        """What sizing would leave of residuals [point, …]."""
        return residuals - self.slopes @ self.solve(self.slopes.T @ residuals)


def _attempt(judge: Judge, base: Trial, model: Model, step: Array, gain: float) -> Trial:
    """Take a step that should save `gain` squares.

    The valleys are narrow and curved, so a step that falls short is steered back with the same derivatives.
    """
    low, high = base.limits
    variables = np.minimum(np.maximum(base.variables + step, low), high)
    moved = judge.score(base.with_variables(variables))
    for _ in range(2):
        if moved.squares == math.inf or base.squares - moved.squares > 0.6 * gain:
            break
        if moved.residual @ model.remainder(moved.residual) > min(base.squares, 0.8 * moved.squares):
            break
        variables = np.minimum(np.maximum(variables + model.step(moved.response), low), high)
        again = judge.score(base.with_variables(variables))
        if again.squares >= moved.squares:
            break
        moved = again
    return moved


def tune(judge: Judge, trial: Trial, rival: float = math.inf, frozen: Any = None) -> Trial:
    """Levenberg-Marquardt steps, for as long as they pay and the trial may yet beat the loss `rival`.

    Given a mask of `frozen` variables, it only touches up the others.
    """
    stiffness = 0.1
    for done in range(15 if frozen is None else 3):
        if not 0 < trial.squares < math.inf or not len(trial.variables):
            break
        before, jacobian, (low, high) = trial, judge.differentiate(trial), trial.limits
        slope = (trial.residual * judge.emphasis) @ jacobian
        held = np.where(slope > 0, trial.variables <= low + 1e-9, trial.variables >= high - 1e-9)
        jacobian = jacobian * ~(held if frozen is None else held | frozen)
        for _ in range(3):
            model = Model(judge, jacobian, before.response, stiffness * before.squares)
            step = model.step(before.response)
            step *= min(1, _LONGEST_STEP / (np.abs(step).max() + 1e-300))
            expected = judge.residual(before.response + jacobian @ step)
            gain = before.squares - float(expected @ expected)
            if gain < _STALLED * before.squares:
                break
            moved = _attempt(judge, before, model, step, gain)
            if moved.squares < before.squares:
                trial = moved
                stiffness *= 0.3 if before.squares - moved.squares > 0.5 * gain else 1.5
                break
            stiffness *= 8
        if frozen is not None:
            trial.borrow_derivatives(before)
        elif before.adjoint is not None and before.loss - trial.loss < _SLOW:
            trial = _grow_link(judge, before, trial, model)
        progress = before.loss - trial.loss
        if progress < _STALLED or (done and trial.loss - _HOPE * progress > rival):
            break
    return trial


@functools.cache
def _pairs(nodes: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    a, b = np.triu_indices(nodes, 1)
    return a, b


def _absent_links(judge: Judge, trial: Trial, model: Model) -> tuple[Any, Any, Array, Array, Array]:
    """For each absent link: its nodes, its best conductance, the squares that it saves, and its slopes."""
    a, b = _pairs(len(trial.design.conductance))
    absent = trial.design.conductance[a, b] == 0
    a, b, grid = a[absent], b[absent], judge.dset.conductance
    slopes = link_slopes(trial, a, b)
    weighted = slopes * model.weights[:, None]
    left = model.remainder(weighted)
    pull, inertia = -(trial.residual @ left), np.abs(np.einsum("ij,ij->j", left, weighted)) + 1e-300
    best = np.minimum(np.maximum(pull / inertia, grid.low), grid.high)
    return a, b, best, np.nan_to_num(best * (2 * pull - best * inertia)), slopes


def _grow_link(judge: Judge, base: Trial, best: Trial, model: Model) -> Trial:
    """Try the absent link that the sensitivities of `base` favour most."""
    a, b, conductances, savings, slopes = _absent_links(judge, base, model)
    if not len(a):
        return best
    low, high = base.limits
    for index in np.argsort(-savings)[:2]:
        if savings[index] < 3 * judge.price(base.squares) * base.squares:
            break
        variables = base.variables + model.step(base.response + slopes[:, index] * conductances[index])
        for _ in range(2):
            variables = np.minimum(np.maximum(variables, low), high)
            design = base.with_variables(variables)
            design.conductance[a[index], b[index]] = design.conductance[b[index], a[index]] = conductances[
                index
            ]
            grown = judge.score(design)
            if grown.loss < best.loss:
                return grown
            if grown.squares == math.inf or grown.residual @ model.remainder(grown.residual) > best.squares:
                break
            variables = variables + model.step(grown.response)
    return best
