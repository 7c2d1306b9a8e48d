"""Scoring a genome against the data, and the network that fits it best."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._data import Floats
from ._decode import network_of, wire
from ._devices import GeneSet
from ._evidence import misfits, total_cost

_MOST_GENES_PLOTTED = 20


def evaluate(individual: Sequence[str], dset: GeneSet) -> tuple[float]:
    """A fitness to minimise: the negative log posterior of the genome's wiring, but for a constant."""
    wiring = wire(individual, dset)
    return (total_cost(misfits(wiring, dset.samples)[0], wiring.counts, wiring.regulators)[0],)


class Fit:
    """A genome's network, with the basal levels and strengths that suit the data best.

    `shifts[experiment, gene]` are the perturbations that it infers.
    """

    def __init__(self, genome: Sequence[str], dset: GeneSet) -> None:
        wiring = wire(genome, dset)
        self.shifts: Floats = misfits(wiring, dset.samples)[1] * dset.scale
        self.network = network_of(wiring, dset)
        self._dset = dset

    def predict(self) -> Floats:
        """Levels [sample, gene] of the network running freely from each experiment's first sample."""
        data, network = self._dset.data, self.network
        levels = np.empty_like(data.levels)
        for index, span in enumerate(data.spans):
            times, shifts = data.times[span], self.shifts[index]
            initial = self._dset.samples.filled[:, span.start] * self._dset.scale
            kept = dict(zip(data.genes, data.transcribed[index], strict=True))
            if len(times) == 1:
                levels[span] = network.steady_state(initial, knockouts=kept, shifts=shifts)
            else:
                until = times[0] + data.perturbed[index] * np.ptp(times)
                levels[span] = network.simulate(times, initial, knockouts=kept, shifts=shifts, until=until)
        return levels

    def explained(self) -> float:
        """The share of the data's variance that `predict` explains, with each gene on its own scale."""
        observed = self._dset.samples.observed.T
        error = np.nansum((self.predict() / self._dset.scale - observed) ** 2)
        return float(1 - error / max(np.nansum((observed - np.nanmean(observed, axis=0)) ** 2), 1e-12))

    def plot(self, ax: Any = None) -> Any:
        """Draw the data as dots and `predict` as lines, a band for each of the 20 genes that vary most."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=(9, 7), layout="constrained")[1]
        data, observed = self._dset.data, self._dset.samples.observed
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
