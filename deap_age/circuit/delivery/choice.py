"""From a search's best candidates to a circuit that ngspice confirms."""

import itertools
import operator
from collections.abc import Iterable, Mapping

from ..problem.specification import Specification
from ..simulation.circuit import Circuit
from .correction import corrected, is_narrow
from .limits import by_hits
from .pruning import prune
from .series import snap
from .verdict import Verdict, confirm

_MAX_CANDIDATES = 200
_MAX_VERDICTS = 6
"""Candidates that meet the limits, and so cost the checks and the builds."""
_CORRECTIONS = 2


def choose(candidates: Iterable[Circuit], spec: Specification) -> tuple[int, Verdict]:
    """The place and verdict of the first candidate that ngspice confirms, without a hit lost.

    One that meets the limits but fails a check or the yield gives way to one of the next few that is solved.
    If there is none among the first 200, it is the one that does best in ngspice.
    """
    verdicts: list[Verdict] = []
    for circuit in itertools.islice(candidates, _MAX_CANDIDATES):
        verdicts.append(verdict := confirm(circuit, spec))
        if verdict.meets_limits and not (verdict.solved or by_hits(spec.sheet)):
            if sum(each.meets_limits for each in verdicts) >= _MAX_VERDICTS:
                break
        elif verdict.confirmed is not False and verdict.score.hits >= spec.hits(spec.observe(circuit)):
            break
    if not verdicts:
        raise ValueError("there is no candidate to choose from")
    return (0, verdicts[0]) if len(verdicts) == 1 else min(enumerate(verdicts), key=lambda each: each[1].rank)


def _mended(verdict: Verdict) -> Verdict:
    """A solved circuit near one that narrowly fails, or else that one."""
    latest = verdict
    for _ in range(_CORRECTIONS):
        if not is_narrow(latest) or (design := corrected(latest)) is None:
            break
        latest = confirm(verdict.spec.circuit(design), verdict.spec)
    return latest if latest.solved else verdict


def finish(
    winner: Verdict, series: str | Mapping[str, str] | None = None, allowance: float = 0.01
) -> Verdict:
    """Prune a winner within the `allowance`, snap it to the `series` or the problem's, and confirm it.

    If that narrowly fails in ngspice, it is sized again. Pruning never costs a solved winner its verdict.
    """
    spec = winner.spec
    verdict = confirm(prune(winner.circuit, spec, allowance), spec)
    spoilt = verdict.confirmed is False or verdict.score.hits < winner.score.hits
    if spoilt and winner.confirmed is not None and by_hits(spec.sheet):
        verdict = confirm(prune(winner.circuit, spec, allowance, "ngspice"), spec)
    if not verdict.solved and winner.solved:
        verdict = winner
    if chosen := series or spec.rules.series:
        snapped = confirm(snap(verdict.circuit, spec, chosen), spec)
        if snapped.confirmed is False:
            snapped = confirm(snap(verdict.circuit, spec, chosen, "ngspice"), spec)
        verdict = snapped
    # Sizing knows only the problem's own series.
    return _mended(verdict) if chosen == spec.rules.series else verdict


def finish_front(
    circuits: Iterable[Circuit], spec: Specification, series: str | Mapping[str, str] | None = None
) -> list[Verdict]:
    """Finish the circuits that ngspice does not contradict, and keep those that no other then beats."""
    verdicts = (confirm(circuit, spec) for circuit in circuits)
    finished = (finish(each, series) for each in verdicts if each.confirmed is not False)
    found = {
        (len(each.design.kinds), *(score.koza for score in spec.goal_scores(each.values))): each
        for each in sorted(finished, key=lambda each: each.solved)
        if each.values is not None
    }
    return [
        found[point]
        for point in sorted(found)
        if not any(
            other != point
            and all(map(operator.le, other, point))
            and found[other].solved >= found[point].solved
            for other in found
        )
    ]
