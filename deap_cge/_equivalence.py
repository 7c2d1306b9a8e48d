"""Whether two genomes are one network under other names and in another order (section 3)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from deap_cge._genes import JUMPERS, VERTEX, Gene
from deap_cge._structure import split

Individual = TypeVar("Individual", bound=Sequence[Gene])
Colours = dict[int, int]


class _Form:
    """A genome's vertices, coloured so that vertices that could correspond have the same colour."""

    def __init__(self, genome: Sequence[Gene], weights: bool) -> None:
        structure, values = split(genome)
        self.roots = structure.roots
        self.labels: dict[int, Any] = {}
        self.links: dict[int, list[tuple[Any, int]]] = {vertex: [] for vertex in structure.children}
        self.readers: dict[int, list[tuple[Any, int]]] = {vertex: [] for vertex in structure.children}
        ranks = {root: rank for rank, root in enumerate(structure.roots)}
        for vertex, children in structure.children.items():
            leaves: Counter[Any] = Counter()
            for child in children:
                kind, key = structure.loci[child][:2]
                tag = (kind, values[child] if weights else None)
                if kind == VERTEX or kind in JUMPERS:
                    self.links[vertex].append((tag, structure.positions[key]))
                    self.readers[structure.positions[key]].append((tag, vertex))
                else:
                    leaves[tag, key] += 1
            own = ranks.get(vertex), structure.loci[vertex][3:], values[vertex] if weights else None
            self.labels[vertex] = (own, frozenset(leaves.items()))
        self.colours = self.refined({vertex: hash(label) for vertex, label in self.labels.items()})
        self.fingerprint = hash(tuple(sorted(self.colours.values())))

    def refined(self, colours: Colours) -> Colours:
        """Colour refinement. Sweeping up and then down the tree settles even a deep one in a few rounds."""
        colours, count = dict(colours), 0
        while count < (count := len(set(colours.values()))):
            for links, order in ((self.links, reversed(self.links)), (self.readers, iter(self.links))):
                before = dict(colours)
                for vertex in order:
                    # Only a tree neighbour is sure to have had its turn, whatever the genome's order.
                    seen = (
                        hash((tag, (colours if tag[0] == VERTEX else before)[at]))
                        for tag, at in links[vertex]
                    )
                    colours[vertex] = hash((before[vertex], *sorted(seen)))
        return colours

    def spelled(self, colours: Colours) -> list[Any]:
        """The whole network, with vertices numbered by a walk that takes children in order of colour."""
        numbers: dict[int, int] = {}
        pending = list(self.roots)
        while pending:
            vertex = pending.pop()
            numbers[vertex] = len(numbers)
            pending += sorted(
                (at for tag, at in self.links[vertex] if tag[0] == VERTEX), key=colours.__getitem__
            )
        return [(self.labels[v], Counter((tag, numbers[at]) for tag, at in self.links[v])) for v in numbers]

    def matches(self, other: "_Form") -> bool:
        """Exact: where colours leave a choice, pair two vertices off and refine again."""
        pending: list[tuple[Colours, Colours, tuple[int, int] | None]] = [(self.colours, other.colours, None)]
        while pending:
            ours, theirs, pair = pending.pop()
            if pair is not None:
                mark = hash((ours[pair[0]], "paired"))
                ours, theirs = self.refined(ours | {pair[0]: mark}), other.refined(theirs | {pair[1]: mark})
            counts = Counter(ours.values())
            if counts != Counter(theirs.values()):
                continue
            if self.spelled(ours) == other.spelled(theirs):
                return True
            vertex = next((vertex for vertex, colour in ours.items() if counts[colour] > 1), None)
            if vertex is not None:
                pending += [(ours, theirs, (vertex, twin)) for twin in theirs if theirs[twin] == ours[vertex]]
        return False


def equivalent(genome1: Sequence[Gene], genome2: Sequence[Gene], weights: bool = False) -> bool:
    """Whether the structures are the same up to ids and the order of each vertex's inputs.

    With `weights`, the weights must agree too.
    """
    return len(genome1) == len(genome2) and _Form(genome1, weights).matches(_Form(genome2, weights))


def unique(individuals: Iterable[Individual], weights: bool = True) -> list[Individual]:
    """The duplicate filter: each individual that is `equivalent` to none before it.

    Weight variants all stay, unless `weights` is false: then the first of each structure does.
    """
    seen: dict[int, list[_Form]] = defaultdict(list)
    kept = []
    for individual in individuals:
        form = _Form(individual, weights)
        if not any(map(form.matches, seen[form.fingerprint])):
            seen[form.fingerprint].append(form)
            kept.append(individual)
    return kept
