"""Mutations that gain, lose and alter binding sites."""

import math
from random import random
from typing import TypeVar

from ._decode import DIGITS
from ._devices import MAX_SITES, PRODUCT_LENGTH, SHORTEST_SITE, SITE_TOKEN, GeneSet

Individual = TypeVar("Individual", bound=list[str])

_LENGTHS = PRODUCT_LENGTH - SHORTEST_SITE + 1


def _motif(product: str) -> str:
    return product[: SHORTEST_SITE + int(random() * _LENGTHS)]


def _substituted(text: str, at: int, letters: str) -> str:
    return text[:at] + letters[int(random() * len(letters))] + text[at + 1 :]


def mutate_gene(chromosome: str, gene: int, dset: GeneSet) -> tuple[str, float]:
    """Make one change to a gene's chromosome, as `encode` lays it out.

    Also returns the log ratio of the chances of undoing and of making the change.
    """
    pieces = chromosome.split(SITE_TOKEN)
    sites, donors, copies = len(pieces) - 1, dset.donors[gene], dset.copies[gene]
    letters, terminal, parameter = dset.alphabet, dset.terminal_token, dset.parameter_token
    choice, log_ratio = random(), 0.0
    if choice < 0.25:  # Gain a site, by copying part of a product.
        if sites < MAX_SITES and donors:
            values = [letters[int(random() * len(letters))] * DIGITS + parameter for _ in range(3)]
            donor = donors[int(random() * len(donors))]
            pieces.append("".join([_motif(dset.products[donor]), terminal, *values]))
            log_ratio = math.log(len(donors) / copies[donor] / (sites + 1))
    elif choice < 0.35 or not sites:  # Change the half-life.
        pieces[0] = _substituted(pieces[0], pieces[0].find(terminal) + len(terminal), letters)
    else:
        site = 1 + int(random() * sites)
        motif, _, values_text = pieces[site].partition(terminal)
        bound = dset.gene_of.get(motif[:SHORTEST_SITE])
        chances = 1 if bound is None else copies[bound] or 1
        if choice < 0.6 or not donors:  # Lose a site.
            del pieces[site]
            log_ratio = math.log(sites * chances / (len(donors) or 1))
        elif choice < 0.78:  # Bind another regulator.
            donor = donors[int(random() * len(donors))]
            pieces[site] = _motif(dset.products[donor]) + terminal + values_text
            log_ratio = math.log(chances / copies[donor])
        else:  # Bind the same one more or less tightly, or with another steepness or delay.
            if choice < 0.92:
                motif = _motif(motif if bound is None else dset.products[bound])
            if choice > 0.86:
                values_text = _substituted(values_text, (random() < 0.5) * (DIGITS + len(parameter)), letters)
            pieces[site] = motif + terminal + values_text
    return SITE_TOKEN.join(pieces), log_ratio


def mutSites(individual: Individual, dset: GeneSet, indpb: float = 0.2) -> tuple[Individual]:
    """With probability `indpb` for each chromosome: gain, lose or alter a site, or change the half-life."""
    if not 0 <= indpb <= 1:
        raise ValueError(f"indpb is a probability, from 0 to 1, not {indpb}")
    for index, chromosome in enumerate(individual):
        if random() < indpb:
            mutant = mutate_gene(chromosome, index, dset)[0]
            if sum(map(len, individual)) + len(mutant) - len(chromosome) <= dset.max_length:
                individual[index] = mutant
    return (individual,)
