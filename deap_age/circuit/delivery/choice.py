"""From a search's best candidates to a circuit that ngspice confirms."""

import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..problem.specification import Score, Specification
from ..simulation.circuit import Circuit
from ..simulation.ngspice.process import ngspice_installed
from .pruning import prune
from .series import snap

_AGREEMENT = 0.05
"""The share of a goal's resolution by which the simulators may differ: 1 mV for a tolerance of 0.02 V."""
_MAX_CANDIDATES = 200
_COUNTED = {
    "transistors": "QMJ",
    "resistors": "R",
    "capacitors": "C",
    "inductors": "L",
    "diodes": "D",
    "subcircuits": "X",
}


@dataclass(frozen=True)
class Verdict:
    """A circuit with its figures, which are ngspice's wherever that is installed."""

    spec: Specification
    circuit: Circuit
    values: NDArray[np.float64] | None
    """What the goals measure, as `Specification.observe` gives it."""
    score: Score
    confirmed: bool | None
    """Whether ngspice agrees with the simulation that the search saw; None where it is not installed."""

    @property
    def solved(self) -> bool:
        return self.score.hits == self.spec.points

    def beats(self, other: "Verdict") -> bool:
        """Solved comes first, then confirmed, then the lower Koza measure."""
        return _rank(self) < _rank(other)

    def metrics(self) -> dict[str, float]:
        """The errors, the hits, and the number of parts of each kind, the bench's aside."""
        kinds = Counter(part.kind for part in self.spec.parts(self.circuit))
        counts = {name: sum(kinds[letter] for letter in letters) for name, letters in _COUNTED.items()}
        return {**self.score._asdict(), "points": self.spec.points, **counts, "parts": kinds.total()}


def _rank(verdict: Verdict) -> tuple[bool, bool, float]:
    return not verdict.solved, verdict.confirmed is False, verdict.score.koza


def confirm(circuit: Circuit, spec: Specification) -> Verdict:
    """Simulate a circuit as a search does, and again in ngspice at tight tolerances."""
    seen = spec.observe(circuit)
    if not ngspice_installed():
        return Verdict(spec, circuit, seen, spec.score(seen), None)
    values = spec.observe(circuit, "ngspice")
    score, agrees = spec.score(values), False
    if seen is not None and values is not None:
        # Far inside its bounds, such as deep in a stop band, a value may differ without harm.
        clipped = [np.clip(each, spec.lower, spec.upper) - each for each in (seen, values)]
        agrees = bool((np.abs(clipped[0] - clipped[1]) <= _AGREEMENT * spec.resolution).all())
    return Verdict(spec, circuit, values, score, agrees)


def choose(candidates: Iterable[Circuit], spec: Specification) -> tuple[int, Verdict]:
    """The place and verdict of the first candidate that ngspice confirms, without a hit lost.

    If there is none among the first 200, it is the one that does best in ngspice.
    """
    verdicts = []
    for circuit in itertools.islice(candidates, _MAX_CANDIDATES):
        verdicts.append(verdict := confirm(circuit, spec))
        if verdict.confirmed is not False and verdict.score.hits >= spec.hits(spec.observe(circuit)):
            break
    if not verdicts:
        raise ValueError("there is no candidate to choose from")
    return min(enumerate(verdicts), key=lambda each: _rank(each[1]))


def finish(
    winner: Verdict, series: str | Mapping[str, str] | None = None, allowance: float = 0.01
) -> Verdict:
    """Prune a winner within the `allowance`, snap it to a series if one is given, and confirm the result."""
    spec = winner.spec
    verdict = confirm(prune(winner.circuit, spec, allowance), spec)
    spoilt = verdict.confirmed is False or verdict.score.hits < winner.score.hits
    if spoilt and winner.confirmed is not None:
        verdict = confirm(prune(winner.circuit, spec, allowance, "ngspice"), spec)
    if series:
        snapped = confirm(snap(verdict.circuit, spec, series), spec)
        if snapped.confirmed is False:
            snapped = confirm(snap(verdict.circuit, spec, series, "ngspice"), spec)
        return snapped
    return verdict


def finish_front(
    circuits: Iterable[Circuit], spec: Specification, series: str | Mapping[str, str] | None = None
) -> list[Verdict]:
    """Finish the circuits that ngspice does not contradict, and keep those that no other then beats."""
    verdicts = (confirm(circuit, spec) for circuit in circuits)
    finished = (finish(each, series) for each in verdicts if each.confirmed is not False)
    found = {
        (each.metrics()["parts"], *(score.koza for score in spec.goal_scores(each.values))): each
        for each in finished
        if each.values is not None
    }
    return [
        found[point]
        for point in sorted(found)
        if not any(other != point and all(map(operator.le, other, point)) for other in found)
    ]
