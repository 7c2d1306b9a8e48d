"""A genome opened for edits that reach further than one gene."""

import random
from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Self

from deap_cge._genes import JUMPERS, VERTEX, Gene, relocated, with_arity
from deap_cge._structure import structure_of


def new_id(taken: Container[int] = ()) -> int:
    """A hidden vertex's id. It is random, so that islands, workers and resumed runs need no counter."""
    while True:
        key = 2**32 + random.getrandbits(52)  # Exact in any JSON reader, and clear of numbered ids.
        if key not in taken:
            return key


def renamed(genes: Sequence[Gene], names: dict[int, int]) -> list[Gene]:
    """The genes with some vertex ids replaced, in jumpers too."""
    return [relocated(gene, key=names[gene.locus.key]) if gene.locus.key in names else gene for gene in genes]


class Tree:
    """The output vertices' genes, and by vertex id the genes that feed it. Arities are set by `genes`."""

    def __init__(self, roots: list[Gene], feeds: dict[int, list[Gene]]) -> None:
        self.roots, self.feeds = roots, feeds

    @classmethod
    def of(cls, genome: Sequence[Gene]) -> Self:
        structure = structure_of(genome)
        feeds = {key: [genome[i] for i in structure.children[at]] for key, at in structure.positions.items()}
        return cls([genome[root] for root in structure.roots], feeds)

    def genes(self) -> list[Gene]:
        """The linear genome."""
        genes, pending = [], self.roots[::-1]
        while pending:
            gene = pending.pop()
            locus = gene[0]
            if locus[0] == VERTEX:
                feeds = self.feeds[locus[1]]
                pending += feeds[::-1]
                gene = with_arity(gene, len(feeds))
            genes.append(gene)
        return genes

    def remove(self, keys: Sequence[int] = ()) -> bool:
        """Remove these vertices, every link from them, and then each vertex that is left without inputs.

        Returns whether every output survives. Vertices below a removed one must be among `keys`.
        """
        readers = defaultdict(list)
        for key, feeds in self.feeds.items():
            for (kind, source, _, _, _), _, _ in feeds:
                if kind == VERTEX or kind in JUMPERS:
                    readers[source].append(key)
        left = {key: len(feeds) for key, feeds in self.feeds.items()}
        gone = {*keys, *(key for key, count in left.items() if not count)}
        pending = list(gone)
        while pending:
            for reader in readers[pending.pop()]:
                left[reader] -= 1
                if not left[reader] and reader not in gone:
                    gone.add(reader)
                    pending.append(reader)
        self.feeds = {
            key: [gene for gene in feeds if gene.locus.key not in gone]
            for key, feeds in self.feeds.items()
            if key not in gone
        }
        return not any(root.locus.key in gone for root in self.roots)
