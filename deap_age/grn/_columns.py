"""Which column of an expression table is what."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from deap_common.tables import Table
from deap_common.tables.units import read_unit

Column = int | str

_TIME = re.compile(
    r"(?:(?:sampling|elapsed|sample) )?(?:times?|time ?points?|zeit|temps|tiempo)(?: (?:in )?(.+))?"
    r"|(hours?|hrs?|minutes?|mins|seconds?|days?)(?: .+)?|t (?:in )?(s|sec|min|h|hrs?|hours?|d|days?)"
    r"|[hd]p[it]|elapsed"
)
_PERHAPS_TIME = re.compile(r"[thd]|tp|min|sec|age|weeks?|.*time(?!less).*")
_SERIES = "series", "experiment", "condition", "treatment", "replicate", "rep"
_KNOCKOUT = "knockout", "knockouts", "ko", "strain"
_LABELS = "sample", "sample id", "id", "index", "unnamed 0"
_GENE_LABELS = "gene", "genes", "gene id", "symbol", "probe"


class Named(NamedTuple):
    """The columns that the user named. A `time` of "" says that there is none."""

    time: Column | None
    knockout: Column | None
    series: Sequence[Column]
    ignore: Sequence[Column]


class Roles(NamedTuple):
    time: int | None
    knockout: int | None
    series: list[int]
    genes: list[int]
    ignored: list[int]
    seconds: float | None
    """The length of the time column's unit, if it states one."""


def has_column(table: Table, key: Column) -> bool:
    if isinstance(key, str):
        return key.casefold() in map(str.casefold, table.names or ()) or table.find(key) is not None
    return True


def assign(table: Table, named: Named) -> Roles:
    """Each column's role: as named where the table has such a column, and otherwise by its heading."""
    if table.names is None:
        raise ValueError("the table needs a header that names the genes; if they are in rows, transpose it")
    words = [" ".join(re.findall(r"[^\W_]+", name.casefold())) for name in table.names]

    def present(keys: Sequence[Column | None]) -> list[int]:
        return [table.column(key) for key in keys if key not in (None, "") and has_column(table, key)]

    ignored = present(named.ignore)
    taken = {*ignored, *present([named.time, named.knockout, *named.series])}
    free = [column for column in range(len(words)) if column not in taken]
    if free[:1] == [0] and words[0] in _GENE_LABELS:
        raise ValueError("the genes seem to be in rows; transpose the table, so that each has a column")
    timed = [] if named.time == "" else [at for at in free if _TIME.fullmatch(words[at])]
    time = table.only(present([named.time]) or timed)
    knockout = table.only(present([named.knockout]) or [at for at in free if words[at] in _KNOCKOUT])
    series = present(named.series)
    series += [at for at in free if re.sub(r" (id|no|number)$", "", words[at]) in _SERIES]
    others = [at for at in free if at not in (time, knockout, *series)]
    # A first column without a name numbers the rows, as pandas and R write it.
    genes = [
        at for at in others if words[at] not in _LABELS and table.holds_numbers(at) and (at or table.names[0])
    ]

    if time is None and named.time is None:
        for column in genes:
            if _PERHAPS_TIME.fullmatch(words[column]) and (table.names[column] != "T" or column == genes[0]):
                raise ValueError(
                    f"{table.label(column)} could be the time or a gene; "
                    f'give time = "{table.names[column]}", or time = "" if the table has no times'
                )
    ignored += [at for at in others if at not in genes and (table.names[at] or any(table.text(at)))]
    return Roles(time, knockout, series, genes, sorted(ignored), _seconds(table, time, words))


def _seconds(table: Table, time: int | None, words: list[str]) -> float | None:
    if time is None:
        return None
    units = (read_unit(word) for word in (table.units[time], *words[time].split()))
    return next((unit.scale for unit in units if unit and unit.base == "s"), None)
