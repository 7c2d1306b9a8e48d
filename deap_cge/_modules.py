"""Subgenomes as modules (section 5.2)."""

from collections.abc import Sequence

from deap_cge._genes import JUMPERS, VERTEX, Gene, Input, Vertex, relocated
from deap_cge._genome import Genome
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_cge._tree import renamed

Part = Sequence[Gene] | Gene | str


def module(genome: Sequence[Gene], vertex: int | None = None, nset: NodeSet | None = None) -> Genome:
    """The subgenome of a vertex id (by default the whole genome) as a genome of its own.

    Given `nset`, each vertex names its activation, so that the module acts alike under any node set.
    Raises ValueError if a jumper reaches outside it.
    """
    structure = structure_of(genome)
    genes = list(genome)
    if vertex is not None:
        if vertex not in structure.positions:
            raise ValueError(f"the genome has no vertex {vertex}")
        genes = genes[structure.positions[vertex] : structure.end(structure.positions[vertex])]
        inside = {gene.locus.key for gene in genes if gene.kind == VERTEX}
        if outside := {gene.locus.key for gene in genes if gene.kind in JUMPERS} - inside:
            raise ValueError(f"the subgenome of vertex {vertex} reads vertices outside it: {sorted(outside)}")
    if nset is not None:
        genes = [
            relocated(gene, activation=gene.locus.activation or nset.activation)
            if gene.kind == VERTEX
            else gene
            for gene in genes
        ]
    return Genome(genes)


def _numbered(parts: Sequence[Sequence[Gene]], first: int) -> list[Gene]:
    """The parts end to end, their vertices numbered from `first`, so that one module can serve twice."""
    genes: list[Gene] = []
    for part in parts:
        keys = [gene.locus.key for gene in part if gene.kind == VERTEX]
        genes += renamed(part, {key: number for number, key in enumerate(keys, first)})
        first += len(keys)
    return genes


def compose(*parts: Part, aggregation: str = "sum", activation: str = "linear") -> Genome:
    """A new output vertex over modules, input names, or input and bias genes.

    By default it is the paper's V+, and with `aggregation="product"` its V*. Its own weight, and that of
    an input given by name, is 1 and frozen. A module with several outputs gives it all of them.
    """
    pieces: list[Sequence[Gene]] = []
    arity = 0
    for part in parts:
        if isinstance(part, str):
            part = Input(part, 1.0, 0.0)
        if isinstance(part, Gene) and part.kind in (VERTEX, *JUMPERS):
            raise ValueError(f"{part!r} is no module: give a whole genome, an input or a bias")
        pieces.append([part] if isinstance(part, Gene) else part)
        arity += 1 if isinstance(part, Gene) else len(structure_of(part).roots)
    genome = Genome([Vertex(0, arity, 1.0, 0.0, activation, aggregation), *_numbered(pieces, 1)])
    genome.validate()
    return genome


def join(*genomes: Sequence[Gene]) -> Genome:
    """One genome with the outputs of all, in order."""
    for genome in genomes:
        structure_of(genome)
    joined = Genome(_numbered(genomes, 0))
    joined.validate()
    return joined


def polynomial(coefficients: Sequence[Part], variable: str) -> Genome:
    """M0 + t (M1 + t (M2 + …)) as in equation 8 and Table 2, from modules Mi and the input t's name."""
    if not coefficients:
        raise ValueError("a polynomial needs a coefficient")
    *lower, result = coefficients
    for coefficient in reversed(lower):
        result = compose(coefficient, compose(variable, result, aggregation="product"))
    return result if lower and isinstance(result, Genome) else compose(result)
