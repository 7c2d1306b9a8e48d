"""The answer of either simulator."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..netlist.names import node_name, part_name, unknown
from .analysis import Analysis


class Index(Protocol):
    def node(self, name: str) -> int: ...

    def source(self, name: str) -> int: ...


class Columns:
    """Where each node's voltage and each voltage source's current stands."""

    def __init__(self, nodes: Iterable[str], sources: Iterable[str]) -> None:
        self.nodes = {name: at for at, name in enumerate(nodes)}
        self.sources = {name.lower(): at for at, name in enumerate(sources)}

    def node(self, name: str) -> int:
        if name not in self.nodes:
            raise ValueError(unknown("node", name, self.nodes))
        return self.nodes[name]

    def source(self, name: str) -> int:
        if part_name(name).lower() not in self.sources:
            raise ValueError(unknown("voltage source", name, self.sources))
        return self.sources[part_name(name).lower()]


class Noise(NamedTuple):
    """Densities [temperature, frequency] in V/√Hz, and RMS values [temperature] over the band."""

    onoise: NDArray[np.float64]
    inoise: NDArray[np.float64]
    """At the input, so in amperes if that is a current source."""
    onoise_total: NDArray[np.float64]
    inoise_total: NDArray[np.float64]

    @classmethod
    def of(cls, powers: NDArray[np.float64], frequencies: NDArray[np.float64]) -> "Noise":
        """From the two power densities [temperature, frequency, 2], taken as power laws between points."""
        order = np.argsort(frequencies)
        per_decade = np.log(powers[:, order] * frequencies[order, None] + 1e-300)
        rise = np.diff(per_decade, axis=1) + 1e-12
        bands = (
            np.exp(per_decade[:, :-1]) * np.expm1(rise) / rise * np.diff(np.log(frequencies[order]))[:, None]
        )
        totals = np.sqrt(bands.sum(axis=1))
        return cls(np.sqrt(powers[..., 0]), np.sqrt(powers[..., 1]), totals[:, 0], totals[:, 1])


class Result:
    """Voltages and currents as arrays [temperature, point], or [temperature] for an operating point.

    They are complex for `ac`. Unless `converged`, all are NaN and `reason` says why.
    """

    __slots__ = (
        "_currents",
        "_index",
        "analysis",
        "converged",
        "noise",
        "reason",
        "simulator",
        "table",
        "temps",
    )

    def __init__(
        self,
        analysis: Analysis,
        temps: NDArray[np.float64],
        simulator: str,
        index: Index,
        converged: bool,
        voltages: NDArray[Any],
        currents: NDArray[Any],
        reason: str = "",
        noise: Noise | None = None,
    ) -> None:
        self.noise = noise
        self.analysis = analysis
        self.temps = temps
        self.simulator = simulator
        self.converged = converged
        self.reason = "" if converged else reason or "no solution was found"
        self.table = voltages
        """The simulator's own array of voltages, [temperature, point, node]."""
        self._index, self._currents = index, currents

    @property
    def points(self) -> NDArray[np.float64]:
        """The swept values, frequencies or times."""
        return self.analysis.values

    def voltage(self, node: str, reference: str | None = None) -> NDArray[Any]:
        """A node's voltage against ground, or against another node. Of noise, it is the output's density."""
        if self.noise is not None:
            if tuple(node_name(name) for name in (node, reference) if name) != self.analysis.output:
                raise ValueError(f"this noise analysis has only v({','.join(self.analysis.output)})")
            return self.noise.onoise
        voltage = self._column(self.table, self._index.node(node_name(node)))
        return voltage if reference is None else voltage - self.voltage(reference)

    def current(self, source: str) -> NDArray[Any]:
        """The current into a voltage source's first node. As in SPICE, that of a supply is negative."""
        if self.noise is not None:
            raise ValueError("a noise analysis has no currents")
        return self._column(self._currents, self._index.source(source))

    def _column(self, table: NDArray[Any], column: int) -> NDArray[Any]:
        values = table[:, 0, column] if self.analysis.kind == "op" else table[:, :, column]
        return values if self.converged else np.full_like(values, np.nan)

    def __repr__(self) -> str:
        state = "converged" if self.converged else self.reason
        return f"<{self.analysis.kind} result from {self.simulator}: {state}>"
