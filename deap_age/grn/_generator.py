"""Test networks with known links, and noisy data from them.

The kinetics and their ranges follow the published design of GeneNetWeaver (Schaffter, Marbach and Floreano,
2011). They are richer than the model that is fitted: regulators act jointly, and the dynamics are stochastic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._data import MAX_GENES, Experiment, ExpressionData, Floats
from ._hill import LN2

_INTERVAL, _POINTS, _STEPS_PER_INTERVAL = 50.0, 21, 10
_SETTLING_INTERVALS = 15
_SILENT = 0.1
_REDRAWS = 40


class Generated(NamedTuple):
    data: ExpressionData
    truth: NDArray[np.int64]
    """[regulator, target]: 1 for activation, −1 for repression, 0 for no link."""


class _Module(NamedTuple):
    """Regulators that act together: it is active when all its openers are bound and none of the others."""

    regulators: NDArray[np.int64]
    openers: NDArray[np.bool_]
    thresholds: Floats
    steepness: Floats
    is_complex: bool
    effect: float

    def activity(self, proteins: Floats) -> Floats:
        odds = (proteins[:, self.regulators] / self.thresholds) ** self.steepness
        opened = odds[:, self.openers].prod(axis=1)
        if self.is_complex:
            return opened / (1 + opened + (0 if self.openers.all() else odds.prod(axis=1)))
        return opened / (1 + odds).prod(axis=1)


class _Promoter(NamedTuple):
    basal: float
    modules: list[_Module]


def generate(
    genes: int = 10, *, series: int = 5, knockouts: bool = False, noise: float = 1.0, seed: int = 0
) -> Generated:
    """A random network, and data from it in the manner of the DREAM4 challenge.

    Each series has 21 samples, with about a third of the genes perturbed in its first half. `knockouts`
    adds the steady states of the wild type and of each gene's knockout. `noise` scales all noise.
    """
    if not 3 <= genes <= MAX_GENES or series < 0 or not (series or knockouts) or not 0 <= noise <= 10:
        raise ValueError(
            f"generate needs 3 to {MAX_GENES} genes, series or knockouts, and noise from 0 to 10"
        )
    rng = np.random.default_rng(seed)
    promoters = _live_promoters(_topology(genes, rng), rng)
    rates = LN2 / np.clip(rng.normal(27.5, 7.5, (2, 1, genes)), 5, 50)
    names = [f"G{number}" for number in range(1, genes + 1)]

    basal = np.array([promoter.basal for promoter in promoters])
    room = np.where(basal > 0.5, -basal, 1 - basal)
    shifts = (rng.random((series, genes)) < 1 / 3) * rng.uniform(0.25, 1, (series, genes)) * room
    courses = _simulate(promoters, rates, shifts, np.ones_like(shifts), noise, rng)
    times = _INTERVAL * np.arange(_POINTS)
    experiments = [Experiment(levels, times, perturbed=0.5) for levels in courses]
    if knockouts:
        kept = 1 - np.eye(genes + 1, genes, -1)
        states = _simulate(promoters, rates, np.zeros_like(kept), kept, noise, rng)[:, -1]
        experiments += [Experiment(levels, knockouts=names[:row][-1:]) for row, levels in enumerate(states)]

    truth = np.zeros((genes, genes), np.int64)
    for target, promoter in enumerate(promoters):
        for module in promoter.modules:
            truth[module.regulators, target] = np.where(module.openers == (module.effect > 0), 1, -1)
    return Generated(ExpressionData(names, experiments), truth)


def _topology(genes: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A connected digraph [regulator, target] with hubs, feed-forward loops and some mutual pairs."""
    linked = np.zeros((genes, genes), bool)
    for new in range(1, genes):
        degrees = (linked | linked.T).sum(axis=1)[:new] + 0.5
        old = rng.choice(new, p=degrees / degrees.sum())
        pull = linked[old].sum() + 0.7
        linked[(old, new) if rng.random() < pull / (pull + 0.7) else (new, old)] = True
    for _ in range(round(genes * rng.uniform(1.2, 1.6)) - (genes - 1)):
        near = (linked | linked.T).astype(float)
        odds = (near @ near + near + 1 / genes) * np.outer(linked.sum(axis=1) + 0.7, linked.sum(axis=0) + 0.5)
        odds[linked | np.eye(genes, dtype=bool)] = 0
        linked.flat[rng.choice(genes**2, p=odds.ravel() / odds.sum())] = True
    order = rng.permutation(genes)
    return linked[np.ix_(order, order)]


def _promoter(regulators: NDArray[np.int64], rng: np.random.Generator) -> _Promoter:
    """Random modules, which can raise transcription to 1 and lower it to a small leak."""
    groups: list[list[int]] = []
    for regulator in rng.permutation(regulators):
        if (choice := rng.integers(len(groups) + 1)) == len(groups):
            groups.append([])
        groups[choice].append(regulator)
    effects = np.clip(rng.normal(0.62, 0.125, len(groups)), 0.25, 1) * rng.choice([-1, 1], len(groups))
    up, leak = effects > 0, abs(rng.normal(0, 0.05))
    basal = 1.0 if not up.any() else leak if up.all() else rng.normal(0.5, 0.08)
    for side, reach in (up, 1 - basal), (~up, basal - leak):
        if side.any():
            effects[side] *= max(1, reach / abs(effects[side].sum()))
    modules = []
    for group, effect in zip(groups, effects, strict=True):
        size = len(group)
        openers = np.arange(size) < size - rng.integers(size // 2 + 1)
        kinetics = rng.uniform(0.1, 1, size), np.minimum(1 + np.abs(rng.normal(1, 2, size)), 10)
        modules.append(_Module(np.array(group), openers, *kinetics, rng.random() < 0.5, effect))
    return _Promoter(basal, modules)


def _live_promoters(linked: NDArray[np.bool_], rng: np.random.Generator) -> list[_Promoter]:
    """Promoters, drawn again for genes that are silent in the wild type: no data could show their links."""
    promoters = [_promoter(np.flatnonzero(column), rng) for column in linked.T]
    levels = np.full((1, len(linked)), 0.5)
    for _ in range(_REDRAWS):
        for _ in range(20):
            levels += 0.4 * (_transcription(promoters, levels, np.zeros_like(levels)) - levels)
        if levels.min() >= _SILENT:
            break
        for gene in np.flatnonzero(levels < _SILENT):
            promoters[gene] = _promoter(np.flatnonzero(linked[:, gene]), rng)
    return promoters


def _transcription(promoters: list[_Promoter], proteins: Floats, shifts: Floats) -> Floats:
    rates = shifts + [promoter.basal for promoter in promoters]
    for gene, promoter in enumerate(promoters):
        for module in promoter.modules:
            rates[:, gene] += module.effect * module.activity(proteins)
    return np.clip(rates, 0, 1)


def _simulate(
    promoters: list[_Promoter],
    rates: Floats,
    shifts: Floats,
    kept: Floats,
    noise: float,
    rng: np.random.Generator,
) -> Floats:
    """Measured mRNA [experiment, time, gene], from a chemical Langevin equation for mRNA and protein."""
    state = np.full((2, *shifts.shape), 0.5)
    turnover = rates * _INTERVAL / _STEPS_PER_INTERVAL
    samples = []
    for interval in range(-_SETTLING_INTERVALS, _POINTS):
        samples.append(state[0])
        acting = shifts * (0 <= interval < _POINTS // 2)
        for _ in range(_STEPS_PER_INTERVAL):
            made = np.stack([kept * _transcription(promoters, state[1], acting), state[0]])
            jitter = 0.05 * noise * np.sqrt(turnover * (made + state)) * rng.normal(size=state.shape)
            state = np.maximum(state + turnover * (made - state) + jitter, 0)
    levels = np.stack(samples[_SETTLING_INTERVALS:], axis=1)
    # As on a microarray, the relative error is larger for faint signals.
    log_variance = 0.005 + 0.05 / (1 + levels / 0.01) + 0.02 / (1 + levels / 0.1)
    return levels * np.exp(noise * np.sqrt(log_variance) * rng.normal(size=levels.shape))
