"""Generation, mutation and crossover of tree genomes. Each result is again a valid tree."""

import random
from collections.abc import Sequence
from typing import TypeVar

from deap_cge._tree import new_id
from deap_cge.embryogeny._genome import Gene, Genome, parent_positions, subtree_end
from deap_cge.embryogeny._instructions import Instruction, InstructionSet

Individual = TypeVar("Individual", bound=list[Gene])


def _gene(instruction: Instruction, arity: int = 0) -> Gene:
    return Gene(
        new_id(), instruction.name, tuple(domain.sample() for domain in instruction.parameters), arity
    )


def _any_gene(iset: InstructionSet) -> Gene:
    return _gene(random.choice(list(iset.instructions.values())))


def _with_arity(gene: Gene, change: int) -> Gene:
    return gene._replace(arity=gene.arity + change)


def genTree(iset: InstructionSet, size: int = 1) -> Genome:
    """Random trees with `size` genes in all (one for each tree at least), or fewer if none can branch."""
    genome = Genome(_any_gene(iset) for _ in range(iset.trees))
    for _ in range(size - iset.trees):
        mutGrow(genome, iset)
    return genome


def mutGrow(
    individual: Individual, iset: InstructionSet, repeatpb: float = 0.0, at: int | None = None
) -> tuple[Individual]:
    """Give a gene (the one at position `at`, or any with room) a new last child: the paper's mutation.

    With probability `repeatpb`, again and again, the new gene gets a copy of itself as its child.
    """
    if not 0 <= repeatpb < 1:
        raise ValueError(f"repeatpb must be at least 0 and below 1, not {repeatpb}")

    def has_room(index: int) -> bool:
        return iset[individual[index].instruction].admits(individual[index].arity + 1)

    index = random.randrange(len(individual)) if at is None else at
    if not has_room(index):
        others = list(filter(has_room, range(len(individual)))) if at is None else []
        if not others:
            return (individual,)
        index = random.choice(others)
    chain = [_any_gene(iset)]
    while iset[chain[0].instruction].admits(1) and random.random() < repeatpb:
        chain.insert(0, chain[-1]._replace(id=new_id(), arity=1))
    end = subtree_end(individual, index)
    individual[end:end] = chain
    individual[index] = _with_arity(individual[index], 1)
    return (individual,)


def mutInsert(individual: Individual, iset: InstructionSet) -> tuple[Individual]:
    """Put a new gene between a gene and its parent."""
    if choices := [instruction for instruction in iset.instructions.values() if instruction.admits(1)]:
        individual.insert(random.randrange(len(individual)), _gene(random.choice(choices), 1))
    return (individual,)


def mutPrune(individual: Individual) -> tuple[Individual]:
    """Remove a subtree other than a whole tree."""
    parents = parent_positions(individual)
    if choices := [index for index, parent in enumerate(parents) if parent >= 0]:
        index = random.choice(choices)
        del individual[index : subtree_end(individual, index)]
        individual[parents[index]] = _with_arity(individual[parents[index]], -1)
    return (individual,)


def mutParameter(individual: Individual, iset: InstructionSet, at: int | None = None) -> tuple[Individual]:
    """Mutate, within its domain, one parameter of a gene (the one at position `at`, or any that has one)."""
    if choices := [
        index for index in (range(len(individual)) if at is None else [at]) if individual[index][2]
    ]:
        index = random.choice(choices)
        gene = individual[index]
        values, which = list(gene.parameters), random.randrange(len(gene.parameters))
        values[which] = iset[gene.instruction].parameters[which].mutate(values[which])
        individual[index] = gene._replace(parameters=tuple(values))
    return (individual,)


def mutInstruction(individual: Individual, iset: InstructionSet) -> tuple[Individual]:
    """Give a gene another instruction that admits its children. Parameters stay if their domains do."""
    index = random.randrange(len(individual))
    gene = individual[index]
    old = iset[gene.instruction]
    if choices := [new for new in iset.instructions.values() if new is not old and new.admits(gene.arity)]:
        new = random.choice(choices)
        kept = tuple(new.parameters) == tuple(old.parameters)
        individual[index] = (
            gene._replace(instruction=new.name) if kept else _gene(new, gene.arity)._replace(id=gene.id)
        )
    return (individual,)


def mutTree(
    individual: Individual,
    iset: InstructionSet,
    *,
    grow: float = 3.0,
    parameter: float = 4.0,
    instruction: float = 1.0,
    insert: float = 1.0,
    prune: float = 2.0,
) -> tuple[Individual]:
    """Apply one mutation, chosen with these relative weights."""
    mutations = mutGrow, mutParameter, mutInstruction, mutInsert, None
    (mutate,) = random.choices(mutations, (grow, parameter, instruction, insert, prune))
    return mutate(individual, iset) if mutate else mutPrune(individual)


def _families(genes: Sequence[Gene]) -> dict[int | None, list[Gene]]:
    """Each id's children; under None, the roots."""
    families: dict[int | None, list[Gene]] = {None: []}
    for gene, parent in zip(genes, parent_positions(genes), strict=True):
        families[gene.id] = []
        families[genes[parent].id if parent >= 0 else None].append(gene)
    return families


def _union(base: Sequence[Gene], donor: Sequence[Gene], iset: InstructionSet) -> list[Gene]:
    own, other = _families(base), _families(donor)
    partners = {a.id: b.id for a, b in zip(own[None], other[None], strict=True)}
    taken = {*own, *partners.values()}
    genes, pending = [], own[None][::-1]
    while pending:
        gene = pending.pop()
        children = list(own.get(gene.id, ()))
        for child in other.get(partners.get(gene.id, gene.id), ()):
            if child.id not in taken and iset[gene.instruction].admits(len(children) + 1):
                taken.add(child.id)
                children.append(child)
        genes.append(gene if gene.arity == len(children) else gene._replace(arity=len(children)))
        pending += reversed(children)
    return genes


def cxAligned(ind1: Individual, ind2: Individual, iset: InstructionSet) -> tuple[Individual, Individual]:
    """Align genes by id, and roots by order. The first child gains the other's genes, where there is room.

    Matched genes with the same instruction swap their parameters half the time.
    """
    positions = {gene.id: index for index, gene in enumerate(ind2)}
    for index, gene in enumerate(ind1):
        other = positions.get(gene.id)
        if other is not None and ind2[other].instruction == gene.instruction and random.random() < 0.5:
            ind1[index] = gene._replace(parameters=ind2[other].parameters)
            ind2[other] = ind2[other]._replace(parameters=gene.parameters)
    ind1[:] = _union(ind1, ind2, iset)
    return ind1, ind2


def cxSubtree(ind1: Individual, ind2: Individual) -> tuple[Individual, Individual]:
    """Swap two random subtrees, as genetic programming does. The moved genes get new ids."""
    starts = random.randrange(len(ind1)), random.randrange(len(ind2))
    span1, span2 = (
        slice(start, subtree_end(genes, start)) for genes, start in zip((ind1, ind2), starts, strict=True)
    )
    ind1[span1], ind2[span2] = (
        [gene._replace(id=new_id()) for gene in part] for part in (ind2[span2], ind1[span1])
    )
    return ind1, ind2
