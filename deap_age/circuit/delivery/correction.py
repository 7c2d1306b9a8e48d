"""Sizing a design again for what only the verdict has seen."""

import math
from collections.abc import Iterator

import numpy as np

from deap_common.search import seeded

from ..design.sizing import size
from ..design.snapping import grids, snap
from ..devices.kit import Design
from ..goals.objective import Objective
from ..goals.standing import standing
from .limits import Limits, measured
from .parts import rounded
from .verdict import Verdict

_NARROW = 2.0
"""Resolutions by which a design may miss a limit, and still be worth correcting."""
_NARROW_YIELD = 3.0
"""Likewise, the failed builds as a multiple of those that are allowed."""
_CAUTION = 1.2
"""A factor on the deviations that each goal must hold for, where the yield fell short."""
_ROUNDINGS = 5


def is_narrow(verdict: Verdict) -> bool:
    """Whether the search's simulation meets the limits, and the verdict only just fails."""
    limits, rules = Limits.of(verdict.spec.sheet), verdict.spec.rules
    if verdict.solved or not verdict.seen.mounted:
        return False
    if (
        limits.slack(measured(verdict.seen)).min() < 0
        or limits.slack(measured(verdict.judged)).min() < -_NARROW
    ):
        return False
    if not verdict.meets_limits:
        return not verdict.faults.keys() - {"between-points"}
    if verdict.faults:
        return False
    return verdict.builds is not None and 1 - verdict.builds.share <= _NARROW_YIELD * (1 - rules.min_yield)


def with_families(verdict: Verdict) -> Design:
    """Its design, with the matched sizes of a fixed topology."""
    design, fixed = verdict.design, verdict.spec.dset.kit.topology
    same = fixed is not None and np.array_equal(design.kinds, fixed.kinds)
    return design._replace(families=fixed.families) if fixed is not None and same else design


def corrected(verdict: Verdict) -> Design | None:
    """Sizes that should meet the limits in ngspice, given how it differs from the embedded simulator here."""
    sheet, design = verdict.spec.sheet, with_families(verdict)
    with np.errstate(all="ignore"), seeded(0):
        sigmas = standing(sheet, design).sigmas
        if sigmas is not None and verdict.meets_limits:
            sigmas = [_CAUTION * sigma for sigma in sigmas]
        objective = Objective(sheet, Limits.of(sheet).entries, sigmas=sigmas)
        objective.offsets = verdict.offsets
        before = objective.score(design)
        sized, allowed = size(objective, before), grids(sheet.kit, sheet.rules.series)
        best = before
        for turn in range(_ROUNDINGS if sized.squares < math.inf else 0):
            snapped = snap(objective, sized, allowed, 0.2 * turn)
            best = min(best, snapped, key=lambda each: each.loss)
            if best is not before and best.met:
                break
        if best is before:
            return None
        shorter: Iterator[Design] = (rounded(sheet, best.design, digits) for digits in (3, 4, 5, 6))
        return next((each for each in shorter if objective.score(each).loss < best.loss + 0.1), best.design)
