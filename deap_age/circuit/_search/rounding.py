"""Rounding a sized design to values that a genome can hold."""

import math
import random

import numpy as np

from .._coding.encode import capacity, nearest_links
from .trials import Judge, Trial
from .tuning import Model, tune


def round_off(judge: Judge, trial: Trial) -> Trial:
    """Round every variable to a value that a genome can hold, letting the others make up for each.

    Variables are grouped by how many parallel links can share them, and the coarsest go first.
    Between groups, and after them, the rest are sized afresh.
    """
    dset, (a, b) = judge.dset, trial.links
    parameters = trial.parameters
    room = capacity(trial.design, len(dset.ports))[a, b].tolist()
    room += [2 if p.reading == "alignment" else 3 for p in parameters]
    frozen = np.zeros(len(room), bool)

    def rounded(index: int, variable: float, slack: float) -> float:
        if index < len(a):
            return math.log(nearest_links(dset.conductance, math.exp(variable), room[index], slack)[0])
        return math.log(parameters[index - len(a)].nearest(math.exp(variable)))

    best, (low, high) = None, trial.limits
    for group in (1, 2, 3, 3):
        members = [index for index, links in enumerate(room) if links == group]
        if not members:
            continue
        if trial.squares == math.inf:
            break
        frozen[members] = False
        jacobian = judge.differentiate(trial)
        model = Model(judge, jacobian * ~frozen, trial.response, 0.02 * trial.squares + 1e-5)
        variables = trial.variables + (model.step(trial.response) if best else 0)
        influence = np.sqrt((jacobian**2).T @ judge.emphasis**2) + 1e-30
        freedom = model.solve(np.eye(len(room)))
        for index in sorted(members, key=lambda index: -influence[index] * random.uniform(0.3, 1)):
            # With the others free to follow, moving this variable by 1 adds `cost` to the squares.
            cost = 1 / max(freedom[index, index], 1e-300)
            target = rounded(
                index,
                min(max(variables[index], low[index]), high[index] + 1),
                math.sqrt((0.002 * trial.squares + 1e-6) / cost),
            )
            follow = freedom[:, index] * cost * ~frozen
            variables += follow * (target - variables[index])
            variables[index], frozen[index] = target, True
            freedom -= np.outer(follow, freedom[index])
        if not frozen.all():
            variables = np.where(frozen, variables, np.clip(variables, low, high))
        before, trial = trial, judge.score(trial.with_variables(variables))
        trial.borrow_derivatives(before)
        if not frozen.all():
            trial = tune(judge, trial, frozen=frozen)
        elif best is None or trial.loss < best.loss:
            best = trial
    return best or trial
