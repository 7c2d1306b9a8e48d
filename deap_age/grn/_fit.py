"""Scoring a genome against the data, and the network that fits it best."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._data import Floats
from ._decode import HALF_LIFE, network_of, wire
from ._devices import GeneSet
from ._evidence import credit_knockouts, misfits, total_cost

_MOST_GENES_PLOTTED = 20
# The share of the residual that is noise, above which a network's or one gene's fit counts as good. Noise
# that arises in the cell lingers, so even the true network's share is well below 1.
_GOOD_NETWORK, _GOOD_GENE = 0.55, 0.3
_HARMLESS_MISFIT = 0.03  # of a gene's scale
_FEWEST_INTERVALS = 8


def evaluate(individual: Sequence[str], dset: GeneSet) -> tuple[float]:
    """A fitness to minimise: the negative log posterior of the genome's wiring, but for a constant."""
    wiring = wire(individual, dset)
    costs = credit_knockouts(misfits(wiring, dset.samples)[0], wiring.counts, wiring.regulators, dset.support)
    return (total_cost(costs, wiring.counts, wiring.regulators)[0],)


class Fit:
    """A genome's network, with the basal levels and strengths that suit the data best.

    `shifts[experiment, gene]` are the perturbations that it infers.
    """

    def __init__(self, genome: Sequence[str], dset: GeneSet) -> None:
        wiring = wire(genome, dset)
        self.shifts: Floats = misfits(wiring, dset.samples)[1] * dset.scale
        self.network = network_of(wiring, dset)
        self._genome, self._dset = list(genome), dset

    def predict(self) -> Floats:
        """Levels [sample, gene] of the network running freely from each experiment's first sample."""
        data, network = self._dset.data, self.network
        levels = np.empty_like(data.levels)
        for index, span in enumerate(data.spans):
            times, shifts = data.times[span], self.shifts[index]
            initial = self._dset.samples.filled[:, span.start] * self._dset.scale
            kept = dict(zip(data.genes, data.transcribed[index], strict=True))
            given = dict(zip(data.inducers, data.levels[span, data.is_inducer].T, strict=True))
            if len(times) == 1:
                held = {name: level[0] for name, level in given.items()}
                levels[span] = network.steady_state(initial, knockouts=kept, shifts=shifts, inducers=held)
            else:
                until = times[0] + data.perturbed[index] * np.ptp(times)
                levels[span] = network.simulate(
                    times, initial, knockouts=kept, shifts=shifts, until=until, inducers=given
                )
        levels[:, data.is_inducer] = data.levels[:, data.is_inducer]
        return levels

    @functools.cached_property
    def _residuals(self) -> Floats:
        """[sample, gene], on each gene's scale; NaN where nothing was measured."""
        return self.predict() / self._dset.scale - self._dset.samples.observed.T

    def explained(self) -> float:
        """The share of the data's variance that `predict` explains, with each gene on its own scale."""
        observed = self._dset.samples.observed.T[:, ~self._dset.data.is_inducer]
        error = np.nansum(self._residuals**2)
        return float(1 - error / max(np.nansum((observed - np.nanmean(observed, axis=0)) ** 2), 1e-12))

    def evidence(self) -> float:
        """The log odds of this wiring against no links at all. For a table of noise it is near 0."""
        dset = self._dset
        unlinked, half_life = wire(self._genome, dset), dset.kinds[0].parameters[0]
        unlinked.counts[:] = 0
        costs = []
        for value in np.geomspace(half_life.low, half_life.high, 12):
            unlinked.genes[:, HALF_LIFE] = value
            costs.append(misfits(unlinked, dset.samples)[0])
        return float(np.min(costs, axis=0).sum() - evaluate(self._genome, dset)[0])

    def trust(self) -> Floats:
        """For each gene, from 0 to 1: how far the model's verdict on its regulators can be believed.

        Where the model is right, what `predict` leaves of a series is noise, which differs from one sample to
        the next. Where the residual is smooth instead, the data holds something that the model lacks.
        """
        data = self._dset.data
        residuals = [self._residuals[span][1:] for span in data.spans if span.stop - span.start > 2]
        if sum(len(series) - 1 for series in residuals) < _FEWEST_INTERVALS:
            return np.ones(len(data.genes))
        steps = np.concatenate([np.diff(series, axis=0) for series in residuals])
        noise, whole = (
            np.ma.masked_invalid(squares).mean(axis=0)
            for squares in (steps**2 / 2, np.concatenate(residuals) ** 2)
        )
        share = (noise / np.ma.maximum(whole - _HARMLESS_MISFIT**2, noise)).filled(1)
        typical = np.median(share[~data.is_inducer])
        return np.sqrt(np.minimum(share / _GOOD_GENE, min(typical / _GOOD_NETWORK, 1)))

    def plot(self, ax: Any = None) -> Any:
        """Draw the data as dots and `predict` as lines, a band for each of the 20 genes that vary most."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=(9, 7), layout="constrained")[1]
        data = self._dset.data
        observed = (data.levels / self._dset.scale).T
        predicted = self.predict().T / self._dset.scale[:, None]
        shown = np.sort(np.argsort(-np.nanstd(observed, axis=1))[:_MOST_GENES_PLOTTED])
        floors = -1.3 * np.arange(len(shown))
        places, left = np.empty(len(data.times)), 0.0
        for span in data.spans:
            times = data.times[span]
            if len(times) == 1:
                places[span] = left
                ax.plot([left - 0.4, left + 0.4], [predicted[shown, span.start] + floors] * 2, "C0")
            else:
                places[span] = left + (times - times[0]) / np.ptp(times) * (len(times) - 1)
                ax.plot(places[span], predicted[shown, span].T + floors, "C0", linewidth=1.2)
                ax.axvline(places[span][-1] + 0.5, color="0.85", linewidth=0.8)
            left += len(times)
        ax.plot(places, observed[shown].T + floors, ".", color="0.25", markersize=2.5)
        ax.hlines(floors, -0.5, left - 0.5, color="0.85", linewidth=0.8)
        ax.set_yticks(floors + 0.5, [data.genes[gene] for gene in shown], parse_math=False)
        ax.set(
            xticks=[], xlim=(-0.5, left - 0.5), xlabel="experiments, in order (dots: data; lines: network)"
        )
        return ax
