"""Tree genomes and their depth-first development (section 6)."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from deap_cge._files import TREE
from deap_cge.embryogeny._instructions import InstructionSet
from deap_common.files import write_atomic
from deap_common.genome import ListGenome
from deap_common.stored import unpacking


class Gene(NamedTuple):
    """A vertex gene with an instruction in place of a weight. `arity` children follow it."""

    id: int
    instruction: str
    parameters: tuple[Any, ...] = ()
    arity: int = 0


def subtree_end(genes: Sequence[Gene], index: int) -> int:
    """The position after the subtree that starts at `index`."""
    expected = 1
    while expected:
        if index >= len(genes):
            raise ValueError("criterion 4: the genome ends while a gene still expects children")
        expected += genes[index][3] - 1
        index += 1
    return index


def parent_positions(genes: Sequence[Gene]) -> list[int]:
    """Each gene's parent, or −1 for a root."""
    parents: list[int] = []
    vacancies: list[int] = []
    for index, gene in enumerate(genes):
        parents.append(vacancies.pop() if vacancies else -1)
        vacancies += [index] * gene[3]
    return parents


class Genome(ListGenome[Gene]):
    """One or more trees of instructions, as a list of immutable genes in prefix order."""

    def validate(self, iset: InstructionSet | None = None) -> None:
        """Raise ValueError, naming the cause, unless this spells whole trees (that fit `iset`, if given)."""
        if not self:
            raise ValueError("the genome is empty")
        for gene in self:
            if not isinstance(gene, Gene) or not isinstance(gene.arity, int) or gene.arity < 0:
                raise ValueError(f"{gene!r:.80} is not a tree's gene with an arity of 0 or more")
        if len({gene.id for gene in self}) < len(self):
            raise ValueError("the genes' ids must be unique")
        end = trees = 0
        while end < len(self):
            end, trees = subtree_end(self, end), trees + 1
        if iset is None:
            return
        if trees != iset.trees:
            raise ValueError(f"the genome has {trees} trees, but the instruction set needs {iset.trees}")
        for gene in self:
            instruction = iset[gene.instruction]
            if not instruction.admits(gene.arity):
                raise ValueError(f"{gene} has more than its instruction's {instruction.branches} children")
            domains = instruction.parameters
            if len(domains) != len(gene.parameters) or any(
                value not in domain for value, domain in zip(gene.parameters, domains, strict=True)
            ):
                raise ValueError(f"the parameters of {gene} are not from {list(domains)}")

    def __str__(self) -> str:
        """The trees, indented."""
        depths: list[int] = []
        for parent in parent_positions(self):
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        return "\n".join(
            f"{'  ' * min(depth, 40)}{gene.instruction}({', '.join(map(repr, gene.parameters))})"
            for depth, gene in zip(depths, self, strict=True)
        )

    def to_json(self) -> Any:
        """Each gene as [id, instruction, parameters, arity]."""
        return [[key, name, list(parameters), arity] for key, name, parameters, arity in self]

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Reverse `to_json`."""
        return cls(Gene(key, name, tuple(parameters), arity) for key, name, parameters, arity in data)


def develop(genome: Sequence[Gene], iset: InstructionSet) -> Any:
    """Grow the phenotype, running the instructions depth first."""
    phenotype, roots = iset.start()
    cursors = list(reversed(roots))  # One waits for each gene that is still expected.
    instructions = iset.instructions
    try:
        for _, name, parameters, arity in genome:
            instruction = instructions[name]
            onward = instruction.action(phenotype, cursors.pop(), *parameters)
            if arity:
                cursors += [onward] * arity if instruction.branches is None else onward[arity - 1 :: -1]
    except (LookupError, TypeError, ValueError):
        Genome(genome).validate(iset)  # Names the cause, if it lies in the genome.
        raise
    if cursors:
        Genome(genome).validate(iset)
    return phenotype if iset.finish is None else iset.finish(phenotype)


def dumps(genome: Sequence[Gene]) -> str:
    """The text that `save` writes."""
    trees = Genome(genome)
    trees.validate()
    return TREE.dumps({"genome": trees.to_json()})


def save(path: str | os.PathLike[str], genome: Sequence[Gene]) -> None:
    """Write a tree genome atomically, as versioned JSON."""
    write_atomic(path, dumps(genome))


def load(path: str | os.PathLike[str]) -> Genome:
    """Read what `save` wrote. Raises ValueError, naming the file and the cause, on anything else."""
    document = TREE.read(path)
    with unpacking(path):
        genome = Genome.from_json(document["genome"])
        genome.validate()
    return genome
