"""The tree and the links that a sequence of genes spells, and whether it is valid (section 3)."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from deap_cge._genes import FORWARD, INPUT, RECURRENT, VERTEX, Gene, Locus

Place = tuple[Any, str, Any, int]
"""What aligns a gene: (parent's id, kind, key, how many such genes precede it under that parent)."""


class Structure:
    """Everything about a valid genome that its weights leave unchanged. Genes go by position.

    Attributes:
        parents: Each gene's parent, or −1 for an output vertex (equation 5).
        children, depths: Those of each vertex (equation 6), in genome order.
        positions: Each vertex id's position.
        roots: The output vertices.
        order: The vertices, each after all that feed it forward.
        compiled: The node set that `compile` last used with it, and what it made.
        lacking: What a link mutation was last asked for, and the links that it found each vertex to lack.
    """

    def __init__(self, loci: tuple[Locus, ...]) -> None:
        if not loci:
            raise ValueError("the genome is empty")
        self.loci = loci
        self.parents: list[int] = []
        self.children: dict[int, list[int]] = {}
        self.depths: dict[int, int] = {}
        self.positions: dict[int, int] = {}
        self.roots: list[int] = []
        self.compiled: Any = None
        self.lacking: Any = None
        self._places: dict[Place, int] | None = None
        jumpers = self._read_tree()
        self.has_jumpers = bool(jumpers)
        self.order = (
            self._sorted(jumpers)
            if jumpers
            else sorted(self.depths, key=self.depths.__getitem__, reverse=True)
        )

    def _read_tree(self) -> list[int]:
        """Fill in the tree, and return the jumpers."""
        parents, children, depths, positions = self.parents, self.children, self.depths, self.positions
        vacancies: list[int] = []  # A vertex for each input that it still expects.
        jumpers = []
        for index, (kind, key, arity, _, _) in enumerate(self.loci):
            if vacancies:
                parent = vacancies.pop()
                children[parent].append(index)
            elif kind == VERTEX:
                parent = -1
                self.roots.append(index)
            else:
                raise ValueError(
                    f"criterion 5: gene {index} ({kind}) has no parent, and only a vertex may lack one"
                )
            parents.append(parent)
            if kind == VERTEX:
                if arity < 1:
                    raise ValueError(f"criterion 1: vertex {key} has no input")
                if key in positions:
                    raise ValueError(f"vertex ids must be unique, but {key} occurs twice")
                if arity >= len(self.loci) - index - len(vacancies):
                    raise ValueError(
                        f"criterion 4: the genome ends while vertex {key} or one above expects inputs"
                    )
                positions[key], children[index] = index, []
                depths[index] = depths[parent] + 1 if parent >= 0 else 0
                vacancies += [index] * arity
            elif kind in (FORWARD, RECURRENT):
                jumpers.append(index)
        return jumpers

    def _sorted(self, jumpers: list[int]) -> list[int]:
        """Deepest first suffices, except along forward jumpers between vertices of equal depth."""
        depths = self.depths
        readers: dict[int, list[int]] = {}
        waiting: dict[int, int] = {}
        for index in jumpers:
            kind, key = self.loci[index][:2]
            source, target = self.positions.get(key), self.parents[index]
            if source is None:
                raise ValueError(
                    f"the source of the {kind} jumper at gene {index}, vertex {key}, does not exist"
                )
            if kind == FORWARD and depths[source] < depths[target]:
                raise ValueError(
                    f"criterion 3: the forward jumper at gene {index} comes from depth {depths[source]}, "
                    f"above its target at depth {depths[target]}"
                )
            if kind == FORWARD and depths[source] == depths[target]:
                readers.setdefault(source, []).append(target)
                waiting[target] = waiting.get(target, 0) + 1
        ready = [vertex for vertex in depths if vertex not in waiting] if waiting else list(depths)
        for vertex in ready if waiting else ():
            for target in readers.get(vertex, ()):
                waiting[target] -= 1
                if not waiting[target]:
                    ready.append(target)
        if len(ready) < len(depths):
            stuck = [self.loci[vertex].key for vertex, count in waiting.items() if count]
            raise ValueError(f"criterion 2: forward jumpers form a closed loop among vertices {stuck[:10]}")
        return sorted(ready, key=depths.__getitem__, reverse=True)

    def end(self, index: int) -> int:
        """The position after the subtree that starts at `index`."""
        while index in self.children:
            index = self.children[index][-1]
        return index + 1

    @property
    def places(self) -> dict[Place, int]:
        """Each gene's position by its place. Output vertices go by their order, whatever their ids."""
        if self._places is None:
            names = {self.loci[root].key: -1 - rank for rank, root in enumerate(self.roots)}
            owners = {index: names.get(key, key) for key, index in self.positions.items()}
            places: dict[Place, int] = {}
            repeats: dict[Place, int] = {}
            for index, (parent, locus) in enumerate(zip(self.parents, self.loci, strict=True)):
                kind, key = locus[0], locus[1]
                place = (owners.get(parent), kind, key if kind == INPUT else names.get(key, key), 0)
                if place in places:
                    repeats[place] = repeats.get(place, 0) + 1
                    place = (*place[:3], repeats[place])
                places[place] = index
            self._places = places
        return self._places


# A population has few structures and many weight variants. The size classes bound the memory held.
_small, _medium, _large = (functools.lru_cache(size)(Structure) for size in (512, 64, 2))


_locus, _weight = operator.itemgetter(0), operator.itemgetter(1)


def structure_of(genome: Sequence[Gene]) -> Structure:
    """A genome's structure. Raises ValueError, naming the criterion, if it is not valid."""
    try:
        loci = tuple(map(_locus, genome))
        return (_small if len(loci) <= 100 else _medium if len(loci) <= 2000 else _large)(loci)
    except (TypeError, ValueError, LookupError):
        for index, gene in enumerate(genome):
            if not isinstance(gene, Gene):
                raise ValueError(f"item {index} of the genome is not a gene: {gene!r:.80}") from None
        raise


def split(genome: Sequence[Gene]) -> tuple[Structure, tuple[float, ...]]:
    """The structure and the weights of a genome, which must be valid."""
    return structure_of(genome), tuple(map(_weight, genome))
