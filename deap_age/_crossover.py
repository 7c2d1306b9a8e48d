"""Homologous crossover (section II-F)."""

from operator import eq
from random import randrange

import numpy as np

from ._alignment import PAPER_SCORING, score_matrix
from ._devices import MAX_LENGTH, DeviceSet
from ._mutation import Individual


def _nearest(points: list[int], origin: int) -> int | None:
    return min(points, key=lambda point: abs(point - origin), default=None)


def _exact_match(template: str, text: str, origin: int) -> int | None:
    found = text.rfind(template, 0, origin + len(template)), text.find(template, origin)
    return _nearest([point for point in found if point >= 0], origin)


def _aligned_match(template: str, text: str, origin: int, least: int, dset: DeviceSet | None) -> int | None:
    windows = [text[start : start + len(template)] for start in range(len(text) - len(template) + 1)]
    if not windows:
        return None
    scores = score_matrix([template], windows, PAPER_SCORING if dset is None else dset.scoring)[0]
    if scores.max() < least:
        return None
    # A partial match scores the same in neighbouring windows: take one that is in register.
    agreement = {
        start: sum(map(eq, template, windows[start]))
        for start in np.flatnonzero(scores == scores.max()).tolist()
    }
    most = max(agreement.values())
    return _nearest([start for start, count in agreement.items() if count == most], origin)


def cxHomologous(
    ind1: Individual,
    ind2: Individual,
    dset: DeviceSet | None = None,
    length: int = 10,
    min_score: int | None = None,
) -> tuple[Individual, Individual]:
    """Swap the tails of chromosomes at a place where they are alike.

    Each chromosome of `ind1` offers `length` letters from a random point. The first chromosome of `ind2`
    that has them, starting with the one in the same position, recombines with it; none does so twice. The
    match is exact or, given `min_score`, the best local alignment of at least that score. Of equal
    matches, the nearest to the same offset is taken. `dset` gives the scoring and the limit on length,
    where they are not the default ones.
    """
    if length < 1:
        raise ValueError(f"length must be at least 1, not {length}")
    limit = MAX_LENGTH if dset is None else dset.max_length
    room1, room2 = limit - sum(map(len, ind1)), limit - sum(map(len, ind2))
    free = list(range(len(ind2)))
    for index, first in enumerate(ind1):
        if len(first) < length:
            continue
        cut1 = randrange(len(first) - length + 1)
        template = first[cut1 : cut1 + length]
        for other in sorted(free, key=index.__ne__):
            second = ind2[other]
            if min_score is None:
                cut2 = _exact_match(template, second, cut1)
            else:
                cut2 = _aligned_match(template, second, cut1, min_score, dset)
            if cut2 is None:
                continue
            gain = (len(second) - cut2) - (len(first) - cut1)
            if -max(room2, 0) <= gain <= max(room1, 0):
                ind1[index], ind2[other] = first[:cut1] + second[cut2:], second[:cut2] + first[cut1:]
                room1, room2 = room1 - gain, room2 + gain
                free.remove(other)
            break
    return ind1, ind2
