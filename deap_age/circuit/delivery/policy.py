"""When a search for a circuit may end, and which of its circuits it delivers."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..coding.decode import decode
from ..evolution.lineages import DesignSearch
from ..evolution.paper import PaperSearch
from ..goals.errors import is_centred
from ..goals.standing import standing
from ..problem.specification import Specification
from ..simulation.circuit import Circuit
from .builds import Yield
from .choice import choose, finish
from .limits import by_hits
from .verdict import Verdict, confirm

_SETTLED = 2
"""Generations without a gain, after which a solved circuit is taken to have shed the parts that it can."""
_ATTEMPTS = 6
"""Circuits that the search takes for solved, and that are finished and verified in turn."""
_LOOKED_AT = 16
"""The best candidates, among which those are sought."""


class Winner(NamedTuple):
    rejected: int
    """How many better candidates were passed over."""
    evolved: Verdict
    final: Verdict


def _merit(individual: Any) -> tuple[float, ...]:
    """Lower is better. A member of a front counts by the sum of its errors, and then by its parts."""
    *errors, last = [-value for value in individual.fitness.wvalues]
    return (sum(errors), last) if errors else (last,)


def candidates(found: Any, spec: Specification) -> list[Circuit]:
    """The distinct circuits of a search, or of some individuals, the best first."""
    individuals = (
        [*found.population, *getattr(found, "archive", ())] if hasattr(found, "population") else [*found]
    )
    scored = [each for each in individuals if hasattr(each, "fitness") and each.fitness.valid]
    circuits: dict[bytes, Circuit] = {}
    for genome in sorted(scored, key=_merit) or individuals:
        # The paper's search scores its values as they are, and not as the series has them.
        circuit = (
            decode(genome, spec.dset) if isinstance(found, PaperSearch) else spec.circuit(spec.built(genome))
        )
        if spec.dset.kit.topology is None or spec.dset.kit.labels(circuit.design):
            circuits.setdefault(circuit.key, circuit)
    ranked = list(circuits.values())
    if by_hits(spec.sheet) and not isinstance(found, PaperSearch):
        ranked.sort(key=lambda circuit: spec.hits(spec.observe(circuit)) < spec.points)
    return ranked


class _Prospect(NamedTuple):
    """The search's own judgement of a circuit."""

    solved: bool = False
    near: bool = False
    """Whether it lacks at most a little of the yield that a search asks for, which is more than is needed."""


def _prospect(circuit: Circuit, spec: Specification) -> _Prospect:
    design = spec.design(circuit)
    known = spec.sheet.memory.setdefault("prospects", {})
    if design.key not in known:
        if len(known) > 4096:
            known.clear()
        with np.errstate(all="ignore"):
            found = standing(spec.sheet, design) if spec.hits(spec.observe(circuit)) == spec.points else None
        near = found is not None and found.candidate.squares < 1 and not found.candidate.fault
        known[design.key] = _Prospect(found.solved, near) if found else _Prospect()
    return known[design.key]


def _is_beyond_doubt(verdict: Verdict) -> bool:
    """Solved by two standard errors of the yield, so that asking at every step cannot pass it by luck."""
    builds, wanted = verdict.solved and verdict.builds, verdict.spec.rules.min_yield
    if not isinstance(builds, Yield):
        return verdict.solved
    return builds.share >= wanted + 2 * math.sqrt(wanted * (1 - wanted) / builds.builds)


def _finished(place: int, evolved: Verdict) -> Winner:
    """A search asks at each step whether it may end, so the answers for its best circuits are kept."""
    known = evolved.spec.sheet.memory.setdefault("finished", {})
    if (key := (evolved.design.key, evolved.confirmed)) not in known:
        if len(known) > 4 * _ATTEMPTS:
            del known[next(iter(known))]
        known[key] = finish(evolved)
    return Winner(place, evolved, known[key])


def _attempts(circuits: Iterable[Circuit], spec: Specification) -> Iterator[Winner]:
    best = enumerate(itertools.islice(circuits, _LOOKED_AT))
    hopeful = (each for each in best if _prospect(each[1], spec).solved)
    return (
        _finished(place, confirm(circuit, spec)) for place, circuit in itertools.islice(hopeful, _ATTEMPTS)
    )


def winner(circuits: list[Circuit], spec: Specification) -> Winner:
    """The first circuit that is solved once it is finished, or else the one that comes nearest."""
    tried = []
    for attempt in () if by_hits(spec.sheet) else _attempts(circuits, spec):
        if attempt.final.solved:
            return attempt
        tried.append(attempt)
    tried.append(_finished(*choose(circuits, spec)))
    return min(tried, key=lambda each: each.final.rank)


def may_end(search: Any, spec: Specification) -> bool:
    """Whether a search has found what its problem asks for, so that more evaluations would gain little.

    That is a solved circuit that has stopped shrinking; with a fixed topology, any solved circuit, or one
    whose aim has stopped gaining. Pure targets for exact parts, and the paper's search, end only at zero
    error. An invention with an aim, and a front, can always gain.
    """
    best = min(search.population, key=_merit)
    if isinstance(search, PaperSearch):
        return best.fitness.values[0] == 0
    fixed, aims = spec.dset.kit.topology is not None, any(goal.aim for goal in spec.goals)
    if not isinstance(search, DesignSearch) or (aims and not fixed):
        return False
    if (aims or not fixed) and search.stalled[search.population.index(best)] < _SETTLED:
        return False
    circuit = spec.circuit(spec.built(best))
    if is_centred(spec.sheet) and not fixed and spec.koza(spec.observe(circuit)) > 0:
        return False
    if (prospect := _prospect(circuit, spec)).solved:
        return any(attempt.final.solved for attempt in _attempts(candidates(search, spec), spec))
    return prospect.near and _is_beyond_doubt(confirm(circuit, spec))
