"""Expression data: time series and steady states."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Knockouts = Mapping[str, float] | Iterable[str]
"""Genes that are not transcribed, or a mapping from genes to the share of transcription that is left."""

MAX_GENES = 200
MAX_SAMPLES = 20_000


class Experiment(NamedTuple):
    """One time series, or one steady state."""

    levels: ArrayLike
    """Expression [time, gene] of a series, or [gene] of a steady state. NaN is a missing value."""
    times: ArrayLike | None = None
    """Rising times; None for a steady state."""
    knockouts: Knockouts = ()
    perturbed: float = 0.0
    """The share of a series, from its start, in which an unknown perturbation may shift some genes'
    transcription. For a steady state, any share above 0 allows one."""


class ExpressionData:
    """Experiments on one set of genes, laid end to end as samples.

    - `levels[sample, gene]`: NaN where missing. `times[sample]`: NaN for a steady state.
    - `spans[experiment]`: the slice of its samples.
    - `transcribed[experiment, gene]`: 1, or the share that a knockout leaves.
    - `perturbed[experiment]`: as in `Experiment`.
    """

    def __init__(self, genes: Iterable[str], experiments: Iterable[Experiment]) -> None:
        self.genes = checked_names(genes)
        if not 2 <= len(self.genes) <= MAX_GENES:
            raise ValueError(f"a network needs 2 to {MAX_GENES} genes, but the data has {len(self.genes)}")
        self.experiments = tuple(experiments)
        samples = [self._samples(number, one) for number, one in enumerate(self.experiments, 1)]
        ends = np.cumsum([0, *(len(times) for times, _ in samples)]).tolist()
        if not 3 <= ends[-1] <= MAX_SAMPLES:
            raise ValueError(f"the data needs 3 to {MAX_SAMPLES} samples, but has {ends[-1]}")
        self.spans = tuple(map(slice, ends, ends[1:]))
        self.times: Floats = np.concatenate([times for times, _ in samples])
        self.levels: Floats = np.concatenate([levels for _, levels in samples])
        self.transcribed = np.array([shares(one.knockouts, self.genes) for one in self.experiments])
        self.perturbed = np.array([one.perturbed for one in self.experiments], np.float64)
        self._check_levels()

    def __repr__(self) -> str:
        steady = int(np.isnan(self.times).sum())
        return f"<{len(self.genes)} genes: {len(self.spans) - steady} time series, {steady} steady states>"

    def _samples(self, number: int, experiment: Experiment) -> tuple[Floats, Floats]:
        levels = np.asarray(experiment.levels, np.float64)
        if experiment.times is None:
            times, shape = np.full(1, np.nan), [len(self.genes)]
        else:
            times = checked_times(experiment.times, least=2)
            shape = [len(times), len(self.genes)]
        if list(levels.shape) != shape:
            raise ValueError(f"experiment {number}: levels need shape {shape}, not {list(levels.shape)}")
        if not 0 <= experiment.perturbed <= 1:
            raise ValueError(f"perturbed is a share of a series, from 0 to 1, not {experiment.perturbed}")
        return times, np.atleast_2d(levels)

    def _check_levels(self) -> None:
        for gene, levels in zip(self.genes, self.levels.T, strict=True):
            if np.isinf(levels).any() or np.isnan(levels).all():
                raise ValueError(f"gene {gene!r} has an infinite level, or none at all")
        lowest = np.nanmin(self.levels, axis=0)
        if (lowest == np.nanmax(self.levels, axis=0)).all():
            raise ValueError("no gene's level ever changes, so there is nothing to infer links from")
        # Background subtraction leaves small negative levels, which are only noise.
        if lowest.min() < -0.2 * np.nanmax(self.levels):
            raise ValueError(
                f"gene {self.genes[lowest.argmin()]!r} falls to {lowest.min():g}, but levels are amounts; "
                "if these are logarithms, give 2**x or the like"
            )


def checked_names(genes: Iterable[str]) -> tuple[str, ...]:
    names = tuple(genes)
    if len(set(names)) < len(names):
        raise ValueError(f"gene {next(g for g in names if names.count(g) > 1)!r} is named twice")
    for name in names:
        if not isinstance(name, str) or not name or any(mark in name for mark in "\t\r\n"):
            raise ValueError(f"a gene's name must be text without tabs or line breaks, not {name!r}")
    return names


def checked_times(times: ArrayLike, least: int) -> Floats:
    values = np.array(times, np.float64)
    if values.ndim != 1 or len(values) < least or not np.isfinite(values).all() or any(np.diff(values) <= 0):
        raise ValueError(f"times must be {least} or more finite, rising numbers, not {times!r:.200}")
    return values


def gene_index(name: str, genes: Sequence[str]) -> int:
    if name not in genes:
        raise ValueError(f"there is no gene {name!r}; the genes are {', '.join(genes):.200}")
    return genes.index(name)


def shares(knockouts: Knockouts, genes: Sequence[str]) -> Floats:
    """The share of its transcription that each gene keeps."""
    if not isinstance(knockouts, Mapping):
        knockouts = dict.fromkeys([knockouts] if isinstance(knockouts, str) else knockouts, 0.0)
    kept = np.ones(len(genes))
    for name, share in knockouts.items():
        if not 0 <= share < np.inf:
            raise ValueError(f"the share of transcription left to {name!r} must be 0 or more, not {share}")
        kept[gene_index(name, genes)] = share
    return kept
