"""From ngspice's vectors to a `Result`."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...netlist.flat import Flat
from ...netlist.names import GROUND
from ..analysis import Analysis
from ..result import Columns, Noise, Result

Plot = Mapping[str, tuple[bytes, type]]

_WRAPPED = re.compile(r"[vV]\((.*)\)")
# ngspice puts a `v` before the path of an inner source, and again for each nested definition.
_LETTER = re.compile(r"(?<![^.])v\.(?=x.*#branch)")


def ngspice_name(name: str) -> str:
    """ngspice puts the letter of a subcircuit's element first: `v.x1.vsense`."""
    return f"{name.rpartition('.')[2][0]}.{name}" if name[0] == "x" and "." in name else name


def by_flat_name(plots: list[Plot]) -> dict[str, NDArray[Any]]:
    """Each vector, joined over the plots."""
    found: dict[str, NDArray[Any]] = {}
    for name, (_, kind) in plots[0].items():
        raw = b"".join(plot.get(name, (b"", kind))[0] for plot in plots)
        found[match[1] if (match := _WRAPPED.fullmatch(name)) else _LETTER.sub("", name)] = np.frombuffer(
            raw, kind
        )
    return found


def result_of(analysis: Analysis, temps: NDArray[np.float64], flat: Flat, answer: list[Plot] | str) -> Result:
    """`answer` has the same number of plots for each temperature, or says why there are none."""
    rows = []
    if not isinstance(answer, str):
        each = len(answer) // len(temps)
        rows = [by_flat_name(answer[start : start + each]) for start in range(0, len(answer), each)]
    nodes = flat.nodes
    if rows and flat.lacking:  # XSPICE's digital nodes have no voltages.
        nodes = [node for node in nodes if node == GROUND or node in rows[0]]
    columns = Columns(nodes, (part.name for part in flat.instances if part.kind == "V"))
    names = [*columns.nodes, *(f"{name}#branch" for name in columns.sources)]
    if analysis.kind == "noise":
        columns, names = Columns([], []), ["onoise_spectrum", "inoise_spectrum"]
    shape = (len(temps), len(analysis.values), len(names))
    table = np.full(shape, np.nan, complex if analysis.kind == "ac" else float)
    for row, vectors in zip(table, rows, strict=False):
        _fill(row, vectors, names, analysis)
    converged = bool(np.isfinite(table).all())
    reason = answer if isinstance(answer, str) else "ngspice's answer is incomplete"
    noise = _noise(table, rows, analysis.values) if analysis.kind == "noise" else None
    split = len(columns.nodes)
    return Result(
        analysis, temps, "ngspice", columns, converged, table[..., :split], table[..., split:], reason, noise
    )


def _fill(
    table: NDArray[Any], vectors: Mapping[str, NDArray[Any]], names: list[str], analysis: Analysis
) -> None:
    """Copy one temperature's vectors into `table[point, name]`, leaving out any that fall short."""
    times = vectors.get("time", np.empty(0))
    if analysis.kind == "tran" and (not times.size or times[-1] < analysis.values[-1] * (1 - 1e-9)):
        return
    for column, name in enumerate(names):
        data = vectors.get(name, np.empty(0))
        if name == GROUND:
            table[:, column] = 0
        elif analysis.kind == "tran" and data.size == times.size:
            table[:, column] = np.interp(analysis.values, times, data)
        elif data.size == len(table):
            table[:, column] = data


def _noise(
    spectra: NDArray[Any], rows: list[dict[str, NDArray[Any]]], frequencies: NDArray[np.float64]
) -> Noise:
    """ngspice's own totals. It has none for frequencies that it was given one by one."""
    noise = Noise.of(spectra**2, frequencies)
    for at, vectors in enumerate(rows):
        if len(vectors.get("onoise_total", ())) == 1 < len(frequencies):
            noise.onoise_total[at], noise.inoise_total[at] = (
                vectors["onoise_total"][0],
                vectors["inoise_total"][0],
            )
    return noise
