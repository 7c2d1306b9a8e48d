"""Selection that lets a new structure compete with its own kind first."""

import random
from collections.abc import Sequence
from typing import Any

from deap_cge._genes import Gene
from deap_cge._structure import Place, split
from deap_common.fitness import merit


def _profile(genome: Sequence[Gene]) -> dict[Place, float]:
    structure, weights = split(genome)
    return dict(zip(structure.places, weights, strict=True))


def _distance(a: dict[Place, float], b: dict[Place, float], structure: float, weights: float) -> float:
    gaps = [abs(weight - b[place]) for place, weight in a.items() if place in b]
    unmatched = len(a) + len(b) - 2 * len(gaps)
    return structure * unmatched / max(len(a), len(b)) + weights * sum(gaps) / len(gaps)


def distance(
    genome1: Sequence[Gene], genome2: Sequence[Gene], structure: float = 1.0, weights: float = 0.1
) -> float:
    """NEAT's compatibility distance, on the alignment that `cxAligned` uses.

    It is `structure` times the unmatched genes as a share of the longer genome, plus `weights` times the
    mean difference of matched weights.
    """
    return _distance(_profile(genome1), _profile(genome2), structure, weights)


def speciate(
    individuals: Sequence[Any], threshold: float = 0.7, structure: float = 1.0, weights: float = 0.1
) -> list[list[Any]]:
    """Group individuals: each joins the first species whose founder is within `threshold`, or founds one."""
    species: list[tuple[dict[Place, float], list[Any]]] = []
    for individual in individuals:
        profile = _profile(individual)
        for founder, members in species:
            if _distance(profile, founder, structure, weights) <= threshold:
                members.append(individual)
                break
        else:
            species.append((profile, [individual]))
    return [members for _, members in species]


def selSpecies(
    individuals: Sequence[Any],
    k: int,
    threshold: float = 0.7,
    tournsize: int = 3,
    structure: float = 1.0,
    weights: float = 0.1,
) -> list[Any]:
    """Select `k` individuals, sharing the places among species by their champions' ranks, not their sizes.

    A species' first place goes to its champion and the others to tournaments among its members. The best
    individual is always chosen. A species comes out together, so that `varAnd` mates within it. Only the
    order of fitnesses matters, so either sign of weight serves, and one that is not finite ranks last.
    """
    if not individuals or k <= 0:
        return []
    ranked = sorted(individuals, key=merit, reverse=True)
    species = speciate(ranked, threshold, structure, weights)
    shares = [1 / rank for rank in range(1, len(species) + 1)]
    # Systematic sampling, from 0: the places sum to k, and the first is the best species'.
    total, reached = sum(shares), 0.0
    chosen: list[Any] = []
    for members, share in zip(species, shares, strict=True):
        reached += share
        for place in range(min(k, int(k * reached / total) + 1) - len(chosen)):
            chosen.append(members[min(random.choices(range(len(members)), k=tournsize)) if place else 0])
    return chosen
