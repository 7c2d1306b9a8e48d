"""Reading expression data."""

import os
import re
from collections.abc import Sequence

import numpy as np

from deap_common.tables import Table, read_table
from deap_common.tables.cells import is_missing

from ._columns import Column, Named, Roles, assign, has_column
from ._data import Experiment, ExpressionData, Floats, Inducers, checked_names, spelt

_WILD_TYPE = "", "wt", "wildtype", "wild-type", "wild type", "wild_type", "control"
_LEFT_BY_KNOCKDOWN = 0.5
_ALLELES = {"(-/-)": 0.0, "(+/-)": _LEFT_BY_KNOCKDOWN, "(-/+)": _LEFT_BY_KNOCKDOWN}
_MUTANT = re.compile(r"(.*?)\s*(\([+-]/[+-]\))?")
_UNKNOWN_PERTURBATION = 0.5

_Mutations = tuple[tuple[str, float], ...]


def read_expression(
    *paths: str | os.PathLike[str],
    perturbed: float | None = None,
    inducers: Inducers = (),
    time: Column | None = None,
    knockout: Column | None = None,
    series: Sequence[Column] | None = None,
    ignore: Sequence[Column] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> ExpressionData:
    """Read tables with a column for each gene and a row for each sample. Genes are sorted by name.

    A time column gives series, and a row without a time is a steady state. A knockout column names the genes
    that a row lacks. `time`, `knockout`, `series` and `ignore` name columns whose headings do not say so.
    `inducers` names columns that the experimenter set. `perturbed` is the share of each series in which an
    unknown perturbation may act: by default a half, or none if there are inducers.
    """
    if perturbed is None:
        perturbed = 0.0 if inducers else _UNKNOWN_PERTURBATION
    named = Named(time, knockout, _several(series or ()), _several(ignore))
    tables = [read_table(path, sheet=sheet, decimal=decimal) for path in paths]
    for key in (time, knockout, *named.series, *named.ignore):
        if key not in (None, "") and not any(has_column(table, key) for table in tables):
            tables[0].column(key)  # It raises the error.

    genes: list[str] = []
    experiments, notes, seconds = [], [], None
    for table in tables:
        try:
            roles = assign(table, named)
            seconds = seconds or roles.seconds
            names, found = _experiments(
                table, roles, perturbed, (roles.seconds or seconds or 1) / (seconds or 1)
            )
        except ValueError as error:
            place = "" if str(error).startswith(str(table.path)) else f"{table.path}: "
            raise ValueError(f"{place}{error}") from None
        genes = genes or sorted(names, key=_natural)
        if set(names) != set(genes):
            raise ValueError(
                f"only one of {paths[0]} and {table.path} has gene {min(set(names) ^ set(genes))!r}"
            )
        order = [names.index(gene) for gene in genes]
        experiments += [one._replace(levels=np.asarray(one.levels)[..., order]) for one in found]
        notes.append(_note(table, roles))
    data = ExpressionData(genes, experiments, inducers)
    data.notes = notes
    return data


def _several(keys: Column | Sequence[Column]) -> list[Column]:
    return [keys] if isinstance(keys, int | str) else list(keys)


def _natural(name: str) -> list[str]:
    """A key by which G2 comes before G10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), name), name]


def _note(table: Table, roles: Roles) -> str:
    uses: dict[str, Sequence[int | None]] = {
        "time from": [roles.time],
        "knockouts from": [roles.knockout],
        "series told apart by": roles.series,
        "ignored": roles.ignored,
    }
    parts = [f"{len(table.rows)} rows"]
    if roles.time is None and roles.knockout is None:
        parts.append(f"{_kind(table)}, by the file's name")
    for use, columns in uses.items():
        if labels := [table.label(column) for column in columns if column is not None]:
            parts.append(f"{use} {', '.join(labels):.300}")
    return f"{table.path.name}: {'; '.join(parts)}"


def _kind(table: Table) -> str | None:
    """What the files of DREAM and GeneNetWeaver hold, which only their names say."""
    name = re.sub("[^a-z]", "", re.sub(r"(?<![a-z])kos?(?![a-z])", "knockout", table.path.stem.lower()))
    kinds = {
        "perturbations": "(timeseries|multifactorial|knockouts?)perturbations|knockoutsindexes",
        "double knockouts": "(dual|double)knockout",
        "knockdowns": "knockdown|heterozygous",
        "knockouts": "knockout|nullmutant",
        "multifactorial": "multifactorial",
        "wild type": "wildtype",
    }
    return next((kind for kind, pattern in kinds.items() if re.search(pattern, name)), None)


def _experiments(
    table: Table, roles: Roles, perturbed: float, time_scale: float
) -> tuple[tuple[str, ...], list[Experiment]]:
    time, knockout, kind = roles.time, roles.knockout, _kind(table)
    genes = checked_names((table.names or ())[column] for column in roles.genes)
    levels = table.numbers(roles.genes)
    if knockout is None:
        if kind == "perturbations":
            raise ValueError("by its name this file lists perturbations, and holds no expression levels")
        if kind == "double knockouts" or (kind in ("knockouts", "knockdowns") and time is not None):
            raise ValueError(
                f"by its name this file holds {kind}, but it does not say of which genes; add a 'knockout' "
                "column with cells such as G1, G1+G2 or wt"
            )
        if time is None:
            return genes, _unlabelled(kind, genes, levels, perturbed)

    times = np.full(len(levels), np.nan) if time is None else table.numbers([time])[:, 0] * time_scale
    lacking = [
        () if knockout is None else _mutations(table, row, knockout, genes) for row in range(len(times))
    ]
    labels = list(zip(lacking, *map(table.text, roles.series), strict=True))
    experiments = []
    for rows in _series(table, times, labels, labelled=bool(roles.series)):
        experiments.append(Experiment(levels[rows], times[rows], dict(lacking[rows[0]]), perturbed))
    for row in np.flatnonzero(np.isnan(times)).tolist():
        if knockout is None:
            raise ValueError(
                f"{table.where(row)}: the time is missing; steady states need a 'knockout' column"
            )
        experiments.append(Experiment(levels[row], knockouts=dict(lacking[row])))
    return genes, experiments


def _mutations(table: Table, row: int, column: int, genes: tuple[str, ...]) -> _Mutations:
    """The genes that a cell such as `a+b` or `a(+/-)` names, each with the share of transcription left."""
    cell = table.rows[row][column]
    if cell not in genes and (cell.lower() in _WILD_TYPE or is_missing(cell)):
        return ()
    whole = _MUTANT.fullmatch(cell)
    found = (
        [whole.groups()]
        if whole and spelt(whole[1], genes) in genes
        else re.findall(r"([^\s+,;(]+)\s*(\([^)]*\))?", cell)
    )
    for name, alleles in found or [(cell, "")]:
        if spelt(name, genes) not in genes or (alleles and alleles not in _ALLELES):
            raise ValueError(
                f"{table.where(row, column)}: {name + (alleles or '')!r} is not one of the genes, nor 'wt'"
            )
    return tuple(sorted((spelt(name, genes), _ALLELES.get(alleles or "", 0.0)) for name, alleles in found))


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


def _unlabelled(
    kind: str | None, genes: tuple[str, ...], levels: Floats, perturbed: float
) -> list[Experiment]:
    """DREAM's steady states, whose kind is in the file's name; row i is then the mutant of gene i."""
    if kind in ("knockouts", "knockdowns"):
        if len(levels) != len(genes):
            raise ValueError(f"{len(levels)} rows are not one for each gene; add a 'knockout' column")
        left = _LEFT_BY_KNOCKDOWN if kind == "knockdowns" else 0.0
        return [Experiment(row, knockouts={gene: left}) for gene, row in zip(genes, levels, strict=True)]
    if kind is not None:
        return [Experiment(row, perturbed=perturbed * (kind == "multifactorial")) for row in levels]
    raise ValueError(
        "there is no 'time' or 'knockout' column; name one, as in time = \"minute\", or else the file's name "
        "must hold 'knockouts', 'knockdowns', 'wildtype' or 'multifactorial', as in DREAM"
    )
