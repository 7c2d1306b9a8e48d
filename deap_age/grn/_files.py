"""Reading expression data and known links."""

import os
import re

import numpy as np
from numpy.typing import NDArray

from deap_common.tables import Table, read_table

from ._data import Experiment, ExpressionData, Floats, checked_names, gene_index

FilePath = str | os.PathLike[str]

_TIME = "time", "times", "timepoint", "time point", "time_point"
_SERIES = "series", "experiment", "condition", "treatment", "replicate", "rep"
_KNOCKOUT = "knockout", "knockouts", "ko", "strain"
_LABELS = "sample", "id", "index", "unnamed: 0"
_GENE_LABELS = "gene", "genes", "gene_id", "symbol", "probe"
_WILD_TYPE = "", "wt", "wildtype", "wild-type", "wild type", "control"
_LEFT_BY_KNOCKDOWN = 0.5


def read_expression(*paths: FilePath, perturbed: float = 0.5) -> ExpressionData:
    """Read tables with a column for each gene and a row for each sample. Genes are sorted by name.

    A `time` column gives series, and a row without a time is a steady state. `knockout` names the genes
    that a row lacks. `perturbed` is the share of each series in which an unknown perturbation may act.
    """
    genes: list[str] = []
    experiments = []
    for path in paths:
        table = read_table(path)
        try:
            names, found = _experiments(table, perturbed)
        except ValueError as error:
            raise ValueError(
                error if str(error).startswith(str(table.path)) else f"{path}: {error}"
            ) from None
        genes = genes or sorted(names, key=_natural)
        if set(names) != set(genes):
            raise ValueError(f"only one of {paths[0]} and {path} has gene {min(set(names) ^ set(genes))!r}")
        order = [names.index(gene) for gene in genes]
        experiments += [one._replace(levels=np.asarray(one.levels)[..., order]) for one in found]
    return ExpressionData(genes, experiments)


def read_links(path: FilePath, genes: tuple[str, ...]) -> NDArray[np.bool_]:
    """Read a DREAM gold standard (regulator, target, then 1 or 0) as a matrix [regulator, target]."""
    table = read_table(path)
    if 2 not in table.numeric:
        raise ValueError(f"{path}: each line needs a regulator, a target, and 1 or 0")
    truth = np.zeros((len(genes), len(genes)), bool)
    for row, present in enumerate(table.numbers([2], missing=False)[:, 0]):
        try:
            truth[tuple(gene_index(name, genes) for name in table.rows[row][:2])] = present != 0
        except ValueError as error:
            raise ValueError(f"{table.where(row)}: {error}") from None
    if not truth[~np.eye(len(genes), dtype=bool)].any():
        raise ValueError(f"{path} has no link between two genes")
    return truth


def _natural(name: str) -> list[str]:
    """A key by which G2 comes before G10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), name), name]


def _experiments(table: Table, perturbed: float) -> tuple[tuple[str, ...], list[Experiment]]:
    if table.names is None:
        raise ValueError("the table needs a header that names the genes; if they are in rows, transpose it")
    if table.find(*_GENE_LABELS) == 0:
        raise ValueError("the genes seem to be in rows; transpose the table, so that each has a column")
    time, knockout = table.find(*_TIME), table.find(*_KNOCKOUT)
    series = [column for column in map(table.find, _SERIES) if column is not None]
    others = {time, knockout, *series, *map(table.find, _LABELS)}
    columns = [c for c in range(len(table.names)) if c not in others and _holds_levels(table, c)]
    genes, levels = checked_names(table.names[column] for column in columns), table.numbers(columns)
    if time is None and knockout is None:
        return genes, _unlabelled(table, genes, levels, perturbed)

    times = np.full(len(levels), np.nan) if time is None else table.numbers([time])[:, 0]
    cells = [""] * len(times) if knockout is None else table.text(knockout)
    lacking = [_knocked_out(cell, genes, table.where(row, knockout)) for row, cell in enumerate(cells)]
    labels = list(zip(lacking, *map(table.text, series), strict=True))
    experiments = []
    for rows in _series(table, times, labels, labelled=bool(series)):
        experiments.append(Experiment(levels[rows], times[rows], lacking[rows[0]], perturbed))
    for row in np.flatnonzero(np.isnan(times)).tolist():
        if knockout is None:
            raise ValueError(
                f"{table.where(row)}: the time is missing; steady states need a 'knockout' column"
            )
        experiments.append(Experiment(levels[row], knockouts=lacking[row]))
    return genes, experiments


def _holds_levels(table: Table, column: int) -> bool:
    """A column of cells such as "<0.1" or "2 nM" counts, so that it is reported and not passed over."""
    cells = [cell for cell in table.text(column) if cell]
    numberlike = 2 * sum(bool(re.match(r"[<>~+\-−]?[.,]?\d", cell)) for cell in cells) > len(cells)
    is_row_name = column == 0 and table.names is not None and not table.names[0]
    return not is_row_name and (column in table.numeric or numberlike)


def _knocked_out(cell: str, genes: tuple[str, ...], place: str) -> tuple[str, ...]:
    cell = cell.replace("(-/-)", "").strip()
    if cell in genes:
        return (cell,)
    if cell.lower() in _WILD_TYPE:
        return ()
    names = sorted(filter(None, re.split(r"[\s+,;]+", cell)))
    for name in names:
        if name not in genes:
            raise ValueError(f"{place}: {name!r} is not one of the genes, nor 'wt'")
    return tuple(names)


def _series(table: Table, times: Floats, labels: list[tuple[object, ...]], labelled: bool) -> list[list[int]]:
    """The rows of each series. Among rows with the same labels, a new one begins where time starts again."""
    groups: dict[object, list[int]] = {}
    for row in np.flatnonzero(~np.isnan(times)).tolist():
        groups.setdefault(labels[row], []).append(row)
    found: list[list[int]] = []
    for rows in groups.values():
        if labelled and len(set(times[rows])) == len(rows):
            rows.sort(key=times.__getitem__)
        found += [part.tolist() for part in np.split(rows, np.flatnonzero(np.diff(times[rows]) <= 0) + 1)]
    for rows in found:
        if len(rows) == 1:
            raise ValueError(
                f"{table.where(rows[0])}: this sample would be a series on its own; put each series in "
                "order of time, or tell them apart with a 'series' or 'replicate' column"
            )
    return found


def _unlabelled(table: Table, genes: tuple[str, ...], levels: Floats, perturbed: float) -> list[Experiment]:
    """DREAM's steady states, whose kind is in the file's name; row i is then the mutant of gene i."""
    name = re.sub("[^a-z]", "", table.path.stem.lower())
    if "knockout" in name or "knockdown" in name:
        if len(levels) != len(genes):
            raise ValueError(f"{len(levels)} rows are not one for each gene; add a 'knockout' column")
        left = _LEFT_BY_KNOCKDOWN if "knockdown" in name else 0.0
        return [Experiment(row, knockouts={gene: left}) for gene, row in zip(genes, levels, strict=True)]
    if "wildtype" in name or "multifactorial" in name:
        return [Experiment(row, perturbed=perturbed * ("multifactorial" in name)) for row in levels]
    raise ValueError(
        "there is no 'time' or 'knockout' column; without them, the file's name must hold 'knockouts', "
        "'knockdowns', 'wildtype' or 'multifactorial', as in DREAM"
    )
