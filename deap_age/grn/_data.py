"""Expression data: time series and steady states."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Knockouts = Mapping[str, float] | Iterable[str]
"""Genes that are not transcribed, or a mapping from genes to the share of transcription that is left."""
Inducers = Mapping[str, Iterable[str] | None] | Iterable[str]
"""Names of inducers, or a mapping from them to the genes on which they may act (None for any)."""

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
    - `inducers`: those of `genes` that the experimenter sets, such as IPTG, each with a mask of the genes on
      which it may act. A level holds from its sample until the next. `is_inducer[gene]` marks them.
    - `notes`: what `read_expression` made of the files' other columns.
    """

    def __init__(
        self, genes: Iterable[str], experiments: Iterable[Experiment], inducers: Inducers = ()
    ) -> None:
        self.genes = checked_names(genes)
        if not 2 <= len(self.genes) <= MAX_GENES:
            raise ValueError(f"a network needs 2 to {MAX_GENES} genes, but the data has {len(self.genes)}")
        self.experiments = tuple(experiments)
        self.is_inducer = marked(inducers, self.genes)
        regulated = tuple(gene for gene, given in zip(self.genes, self.is_inducer, strict=True) if not given)
        if not regulated:
            raise ValueError("every column is an inducer, so no gene is left")
        known = inducers if isinstance(inducers, Mapping) else {}
        self.inducers = {
            name: marked(known.get(name) or regulated, self.genes)
            for name in self.genes
            if name not in regulated
        }
        self.notes: list[str] = []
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
        genes = len(self.genes) - len(self.inducers)
        return f"<{genes} genes: {len(self.spans) - steady} time series, {steady} steady states>"

    def describe(self) -> list[str]:
        """Lines that say what the data is, for a user to check."""
        genes = [gene for gene in self.genes if gene not in self.inducers]
        lines = [*self.notes, f"{len(genes)} genes: {listed(genes)}"]
        if self.inducers:
            lines.append(f"inducers: {listed(list(self.inducers))}")
        lengths = np.array([span.stop - span.start for span in self.spans])
        mutant = (self.transcribed != 1).any(axis=1)
        if (series := lengths > 1).any():
            sizes = " to ".join(map(str, sorted({lengths[series].min(), lengths.max()})))
            lines.append(
                f"{series.sum()} time series of {sizes} samples, from time {np.nanmin(self.times):g} to "
                f"{np.nanmax(self.times):g}; {mutant[series].sum()} of mutants"
            )
        if not series.all():
            lines.append(f"{(~series).sum()} steady states; {mutant[~series].sum()} of mutants")
        if missing := np.isnan(self.levels).sum():
            lines.append(f"{missing} of {self.levels.size} values are missing")
        return lines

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
            if gene in self.inducers and np.isnan(levels).any():
                raise ValueError(f"inducer {gene!r} needs a level in every sample; write 0 for none")
        lowest = np.nanmin(self.levels, axis=0)
        if (lowest == np.nanmax(self.levels, axis=0)).all():
            raise ValueError("no gene's level ever changes, so there is nothing to infer links from")
        # Background subtraction leaves small negative levels, which are only noise.
        if lowest.min() < -0.2 * np.nanmax(self.levels):
            raise ValueError(
                f"gene {self.genes[lowest.argmin()]!r} falls to {lowest.min():g}, but levels are amounts; "
                "if these are logarithms, give 2**x or the like"
            )


def listed(names: Sequence[str]) -> str:
    """The names, or of a long list its ends, where a column that is no gene would stand out."""
    return ", ".join(names if len(names) <= 30 else [*names[:15], "…", *names[-10:]])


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


def spelt(name: str, genes: Sequence[str]) -> str:
    """A name as the genes have it, if only one of them differs from it by case alone."""
    if name in genes:
        return name
    alike = [gene for gene in genes if gene.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def gene_index(name: str, genes: Sequence[str]) -> int:
    if name not in genes:
        raise ValueError(f"there is no gene {name!r}; the genes are {', '.join(genes):.200}")
    return genes.index(name)


def marked(names: Iterable[str], genes: Sequence[str]) -> NDArray[np.bool_]:
    """Which of the genes are named."""
    chosen = [gene_index(name, genes) for name in ([names] if isinstance(names, str) else names)]
    return np.isin(np.arange(len(genes)), chosen)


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
