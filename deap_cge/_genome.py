"""The linear genome."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, Self

from deap_cge._genes import CLASSES, INPUT, STEP, VERTEX, Gene, Locus
from deap_cge._structure import structure_of
from deap_common.genome import ListGenome


class Genome(ListGenome[Gene]):
    """A network as a list of immutable genes in prefix order: one tree for each output, in their order."""

    def validate(self) -> None:
        """Raise ValueError, naming the broken criterion, unless the genome is valid."""
        structure_of(self)

    def v(self) -> list[int]:
        """Each gene's outputs less its expected inputs (equation 2)."""
        return [gene.v for gene in self]

    def s(self) -> list[int]:
        """The sum of `v` before each gene and, last, over all: the number of outputs (equation 3)."""
        return list(itertools.accumulate(self.v(), initial=0))

    def parents(self) -> list[int | None]:
        """The id of each gene's parent, or None for an output vertex (equation 5)."""
        return [None if parent < 0 else self[parent].locus.key for parent in structure_of(self).parents]

    def depths(self) -> list[int | None]:
        """Each vertex gene's depth, and None for other genes (equation 6)."""
        return list(map(structure_of(self).depths.get, range(len(self))))

    def outputs(self) -> list[int]:
        """The ids of the output vertices (equation 4)."""
        return [self[root].locus.key for root in structure_of(self).roots]

    def hidden(self) -> list[int]:
        """The ids of the other vertices."""
        return [self[index].locus.key for index, depth in structure_of(self).depths.items() if depth]

    def subgenomes(self) -> dict[int, slice]:
        """By vertex id, the shortest span from that vertex whose `v` sums to 1."""
        structure = structure_of(self)
        ends: dict[int, int] = {}
        for index in reversed(structure.children):
            last = structure.children[index][-1]
            ends[index] = ends.get(last, last + 1)
        return {key: slice(index, ends[index]) for key, index in structure.positions.items()}

    @property
    def weights(self) -> list[float]:
        """The weights that are not frozen, in order: the vector for an optimiser. It can be assigned."""
        return [weight for _, weight, step in self if step]

    @weights.setter
    def weights(self, values: Iterable[float]) -> None:
        free = [index for index, gene in enumerate(self) if gene.step]
        numbers = [float(value) for value in values]
        if len(numbers) != len(free) or not all(map(math.isfinite, numbers)):
            raise ValueError(
                f"the genome needs {len(free)} finite weights, but got {len(numbers)}: {numbers!r:.80}"
            )
        for index, number in zip(free, numbers, strict=True):
            gene = self[index]
            self[index] = tuple.__new__(type(gene), (gene.locus, number, gene.step))

    def __str__(self) -> str:
        """The tree, indented, with vertices numbered from 0 in genome order."""
        try:
            structure = structure_of(self)
        except ValueError:
            return repr(self)
        numbers = {key: number for number, key in enumerate(structure.positions)}
        lines = []
        for parent, ((kind, key, _, activation, aggregation), weight, _) in zip(
            structure.parents, self, strict=True
        ):
            words = [kind, key if kind == INPUT else numbers.get(key), activation]
            words.append(aggregation if aggregation != "sum" else None)
            indent = "  " * min(structure.depths.get(parent, -1) + 1, 40)
            lines.append(f"{indent}{weight:+.4g} {' '.join(str(word) for word in words if word is not None)}")
        return "\n".join(lines)

    def __reduce__(self) -> Any:
        """Plain tuples pickle several times as fast as genes."""
        rows = [(*locus, weight, step) for locus, weight, step in self]
        return _unpickled, (type(self), rows), vars(self)

    def to_json(self) -> Any:
        """Each gene as [kind, the arguments of its class]."""
        rows = []
        for (kind, key, arity, activation, aggregation), weight, step in self:
            if kind == VERTEX:
                rows.append([kind, key, arity, weight, step, activation, aggregation])
            else:
                rows.append([kind, *[key] * (key is not None), weight, *[step] * (step != STEP)])
        return rows

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Reverse `to_json`."""
        return cls(CLASSES[kind](*arguments) for kind, *arguments in data)


def _unpickled(cls: type[Genome], rows: list[tuple[Any, ...]]) -> Genome:
    genome, new = list.__new__(cls), tuple.__new__
    genome += [new(CLASSES[row[0]], (new(Locus, row[:5]), row[5], row[6])) for row in rows]
    return genome
