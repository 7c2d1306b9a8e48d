"""From a genome to a gene network, and back."""

import random
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import kernel

from .._extraction import express
from .._genome import Genome
from .._maps import Parameter
from ._data import Floats
from ._devices import MATCH, MAX_SITES, PRODUCT_LENGTH, SHORTEST_SITE, GeneSet
from ._network import GeneNetwork, Link

DIGITS = 3
"""The letters with which a parameter is written."""

HALF_LIFE, BASAL = range(2)
THRESHOLD, STEEPNESS, DELAY, STRENGTH = range(4)

_LOWEST_THRESHOLD = 0.05
_THRESHOLD_PER_LETTER = (1 - _LOWEST_THRESHOLD) / (PRODUCT_LENGTH - SHORTEST_SITE)


class Wiring(NamedTuple):
    """A decoded genome as kernels take it, with levels in units of `dset.scale`."""

    genes: Floats  # [gene, HALF_LIFE or BASAL]
    counts: NDArray[np.int64]  # [gene]: its bound sites
    regulators: NDArray[np.int64]  # [gene, site]
    sites: Floats  # [gene, site, THRESHOLD to STRENGTH]


@kernel
def _wire(
    kinds: Any, first_value: Any, values: Any, scores: Any, ranges: Any, allowed: Any, half_life: float
) -> Any:
    """Every device has one terminal, so `scores` is indexed by device."""
    size = len(ranges)
    genes, counts = np.zeros((size, 2)), np.zeros(size, np.int64)
    regulators, sites = np.zeros((size, MAX_SITES), np.int64), np.zeros((size, MAX_SITES, 4))
    for gene in range(size):
        genes[gene, HALF_LIFE] = half_life
    target = -1
    for device in range(len(kinds)):
        own = first_value[device]
        if kinds[device] < size:
            target = kinds[device]
            genes[target, HALF_LIFE], genes[target, BASAL] = values[own], values[own + 1]
        elif target >= 0 and counts[target] < MAX_SITES:
            best, regulator = MATCH * SHORTEST_SITE - 1, -1
            for other in range(len(kinds)):
                if scores[device, other] > best and kinds[other] < size and allowed[kinds[other], target]:
                    best, regulator = scores[device, other], kinds[other]
            if regulator >= 0:
                site = counts[target]
                share = max(1 - _THRESHOLD_PER_LETTER * (best / MATCH - SHORTEST_SITE), _LOWEST_THRESHOLD)
                low, high = ranges[regulator, 0], ranges[regulator, 1]
                sites[target, site, THRESHOLD] = low + share * (high - low)
                for index in range(3):
                    sites[target, site, STEEPNESS + index] = values[own + index]
                regulators[target, site], counts[target] = regulator, site + 1
    return genes, counts, regulators, sites


def wire(genome: Sequence[str], dset: GeneSet) -> Wiring:
    if not isinstance(dset, GeneSet):
        raise TypeError("a gene network needs the device set that grn.device_set(data) makes")
    kinds, _, first_value, values, scores = express(genome, dset)
    return Wiring(
        *_wire(kinds, first_value, values, scores, dset.ranges, dset.allowed, dset.kinds[0].parameters[0].low)
    )


def network_of(wiring: Wiring, dset: GeneSet) -> GeneNetwork:
    names, scale = dset.genes, dset.scale.tolist()
    links = []
    for target, count in enumerate(wiring.counts.tolist()):
        sites = zip(wiring.regulators[target].tolist(), wiring.sites[target, :count].tolist(), strict=False)
        for regulator, (threshold, steepness, delay, strength) in sites:
            kinetics = strength * scale[target], threshold * scale[regulator], steepness, delay
            links.append(Link(names[regulator], names[target], *kinetics))
    basal = np.where(dset.data.is_inducer, 0, wiring.genes[:, BASAL] * dset.scale)
    return GeneNetwork(names, basal, wiring.genes[:, HALF_LIFE], links)


def decode(genome: Sequence[str], dset: GeneSet) -> GeneNetwork:
    """The network that a genome encodes.

    A site regulates the gene that precedes it, and binds the candidate whose product aligns best with
    its motif. The better they align, the lower the threshold. A gene that the genome lacks is silent.
    """
    return network_of(wire(genome, dset), dset)


def encode(network: GeneNetwork, dset: GeneSet) -> Genome:
    """A genome with one chromosome for each gene, as near to `network` as the ranges allow."""
    if network.genes != dset.genes:
        raise ValueError("the network and the device set must have the same genes, in the same order")
    own = zip(dset.kinds, dset.products, network.half_lives, network.basal / dset.scale, strict=False)
    genome = Genome(
        dset.gene_text(kind, [product], _spelt(kind.parameters, values, dset))
        for kind, product, *values in own
    )
    targets = [link.target for link in network.links]
    for link in network.links:
        if link.regulator == link.target or targets.count(link.target) > MAX_SITES:
            raise ValueError(f"gene {link.target!r} can have {MAX_SITES} links at most, and none from itself")
        regulator, target = dset.genes.index(link.regulator), dset.genes.index(link.target)
        if not dset.allowed[regulator, target]:
            raise ValueError(f"{link.regulator!r} is not among the candidate regulators of {link.target!r}")
        low, high = dset.ranges[regulator]
        share = min((link.threshold / dset.scale[regulator] - low) / (high - low), 1)
        motif = dset.products[regulator][: SHORTEST_SITE + round((1 - share) / _THRESHOLD_PER_LETTER)]
        values = [link.steepness, link.delay, link.strength / dset.scale[target]]
        genome[target] += dset.gene_text(dset.site, [motif], _spelt(dset.site.parameters, values, dset))
    return genome


def _spelt(parameters: Iterable[Parameter], values: Iterable[float], dset: GeneSet) -> list[str]:
    steps = len(dset.alphabet) ** DIGITS
    fractions = (parameter.fraction(value) for parameter, value in zip(parameters, values, strict=True))
    return [dset.digits(min(round(fraction * steps), steps - 1), DIGITS) for fraction in fractions]


def genUnlinked(dset: GeneSet) -> Genome:
    """A genome with every gene at its median level, a random half-life, and no links."""
    parameter = dset.kinds[0].parameters[0]
    half_lives = [parameter.low * (parameter.high / parameter.low) ** random.random() for _ in dset.genes]
    return encode(GeneNetwork(dset.genes, np.nanmedian(dset.data.levels, axis=0), half_lives), dset)
