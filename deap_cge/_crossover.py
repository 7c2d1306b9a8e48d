"""Crossover of two genomes aligned gene by gene, after NEAT's."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from deap_cge._genes import FORWARD, VERTEX, Gene, Locus, known, make
from deap_cge._structure import Structure, structure_of
from deap_cge._tree import Tree, new_id, renamed


def cxAligned(ind1: Any, ind2: Any, unmatched: str = "union") -> tuple[Any, Any]:
    """Align two genomes by (parent, kind, source or label), and deal each matched pair of weights at random.

    The first child has the union of the structures, less any jumper that would make it invalid; the second
    keeps its own. A union only grows, so `unmatched="fitter"` offers NEAT's rule: both children have the
    fitter parent's structure (each its own, if neither is fitter).
    """
    known(unmatched, ("union", "fitter"), "rule for unmatched genes")
    first, second = structure_of(ind1), structure_of(ind2)
    if first is second:
        chance = random.random
        for index, gene in enumerate(ind1):
            if chance() < 0.5 and gene[2] and (other := ind2[index])[2]:
                ind1[index], ind2[index] = other, gene
    elif len(first.roots) != len(second.roots):
        raise ValueError(f"the parents have {len(first.roots)} and {len(second.roots)} outputs")
    elif unmatched == "union":
        pairs = _matches(first, second)
        _deal(ind1, ind2, pairs)
        if len(pairs) < len(ind2):
            ind1[:] = _union(ind1, first, ind2, second)
    else:
        fitness1, fitness2 = ind1.fitness.wvalues, ind2.fitness.wvalues
        if not fitness1 or not fitness2 or fitness1 == fitness2:
            _deal(ind1, ind2, _matches(first, second))
        elif fitness1 > fitness2:
            _inherit(ind1, ind2, _matches(first, second))
        else:
            _inherit(ind2, ind1, _matches(second, first))
    return ind1, ind2


def _matches(first: Structure, second: Structure) -> list[tuple[int, int]]:
    places = second.places
    return [(index, places[place]) for place, index in first.places.items() if place in places]


def _weighted_as(gene: Gene, donor: Gene) -> Gene:
    """`gene` with the donor's weight and step, unless either is frozen."""
    if not (gene[2] and donor[2]):
        return gene
    return donor if gene[0] == donor[0] else make(gene[0], donor[1], donor[2])


def _deal(ind1: list[Gene], ind2: list[Gene], pairs: Iterable[tuple[int, int]]) -> None:
    chance = random.random
    for index, other in pairs:
        if chance() < 0.5:
            a, b = ind1[index], ind2[other]
            ind1[index], ind2[other] = _weighted_as(a, b), _weighted_as(b, a)


def _inherit(fitter: list[Gene], weaker: list[Gene], pairs: Iterable[tuple[int, int]]) -> None:
    """Give both the fitter's structure. For each pair, one of them takes the weaker's weight."""
    chance, donor = random.random, weaker[:]
    weaker[:] = fitter
    for index, other in pairs:
        child = fitter if chance() < 0.5 else weaker
        child[index] = _weighted_as(child[index], donor[other])


def _union(base: Sequence[Gene], own: Structure, donor: Sequence[Gene], other: Structure) -> list[Gene]:
    """`base` with the donor's unmatched genes. A vertex that both have stays where `base` has it."""
    ours, theirs = [own.loci[root][1] for root in own.roots], [other.loci[root][1] for root in other.roots]
    if ours != theirs:
        names = {key: new_id(own.positions | other.positions) for key in ours if key in other.positions}
        donor = renamed(donor, names | dict(zip(theirs, ours, strict=True)))
        other = structure_of(donor)

    tree = Tree.of(base)
    feeds, places = tree.feeds, own.places
    depths = {key: own.depths[index] for key, index in own.positions.items()}
    jumpers = []
    for place, index in other.places.items():
        if place in places:
            continue
        gene, target = donor[index], other.loci[other.parents[index]][1]
        kind, key, _, _, _ = gene[0]
        if kind == VERTEX and key not in depths:
            depths[key], feeds[key] = depths[target] + 1, []
            feeds[target].append(gene)
        elif kind in (VERTEX, FORWARD):
            jumpers.append((target, make(Locus(FORWARD, key), gene[1], gene[2])))
        else:
            feeds[target].append(gene)
    if jumpers and not _add_forward(tree, jumpers, depths):
        tree.remove()
    return tree.genes()


def _add_forward(tree: Tree, jumpers: list[tuple[int, Gene]], depths: dict[int, int]) -> bool:
    """Add the jumpers that are legal and new, and return whether every vertex then has an input."""
    links = {
        (target, locus[1])
        for target, feeds in tree.feeds.items()
        for locus, _, _ in feeds
        if locus[0] in (VERTEX, FORWARD)
    }
    level = defaultdict(list)  # Only links between equal depths can close a loop.
    if any(depths[gene[0][1]] == depths[target] for target, gene in jumpers):
        for target, source in links:
            if depths[source] == depths[target]:
                level[target].append(source)
    for target, gene in jumpers:
        source = gene[0][1]
        if (target, source) in links or depths[source] < depths[target]:
            continue
        if depths[source] == depths[target]:
            if _reads(level, source, target):
                continue
            level[target].append(source)
        tree.feeds[target].append(gene)
    return all(tree.feeds.values())


def _reads(sources: dict[int, list[int]], reader: int, wanted: int) -> bool:
    seen, pending = {reader}, [reader]
    while pending and wanted not in seen:
        fresh = set(sources[pending.pop()]) - seen
        seen |= fresh
        pending += fresh
    return wanted in seen
