"""CGE as the neural search sees it, and the tuning of a genome's weights as a mutation."""

import functools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deap_cge._equivalence import equivalent
from deap_cge._genes import BIAS, INPUT, make
from deap_cge._genome import Genome
from deap_cge._mutation import (
    Individual,
    mutAddLink,
    mutAddSubgenome,
    mutRemoveLink,
    mutRemoveSubgenome,
    mutTransfer,
    mutWiden,
)
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_common.neuroevolution.encoding import DIRECT, INTO_HIDDEN, OUT_OF_HIDDEN, Size, Structure
from deap_common.neuroevolution.growth import tune
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.tuning import Floats

Mutation = Callable[[Any], tuple[Any]]

_OLDEST_STEP = 0.1
"""Tuning shrinks a gene's step, down to this, so that it moves less beside new genes."""


class _Space:
    def __init__(self, template: Any, ageing: float) -> None:
        self.template, self.ageing = template, ageing

    def __reduce__(self) -> Any:
        return _Space, (self.template, self.ageing)

    @functools.cached_property
    def _free(self) -> list[tuple[int, Any, Any, float]]:
        return [(at, type(gene), gene.locus, gene.step) for at, gene in enumerate(self.template) if gene.step]

    def points(self, vectors: Floats) -> list[list[float]]:
        return vectors.tolist()

    def subject(self, point: list[float]) -> Any:
        candidate, new = type(self.template)(self.template), tuple.__new__
        for (index, kind, locus, step), weight in zip(self._free, point, strict=True):
            candidate[index] = new(kind, (locus, weight, step))
        return candidate

    def genome(self, vector: Floats | None) -> Any:
        genome = type(self.template)(self.template)
        for (index, _, locus, step), weight in zip(
            self._free, [] if vector is None else vector.tolist(), strict=False
        ):
            genome[index] = make(locus, weight, max(step * self.ageing, min(step, _OLDEST_STEP)))
        return genome


class Encoding:
    """A layout is a genome's JSON, and the subject is an individual. A run scales its steps by `ageing`."""

    writes_slowly = False

    def __init__(self, individual_class: Any, activation: str = "tanh", ageing: float = 0.3) -> None:
        self.individual_class, self.activation, self.ageing = individual_class, activation, ageing

    def subject(self, individual: Any) -> Any:
        return individual

    def size(self, individual: Any) -> Size:
        structure = structure_of(individual)
        return len(structure.depths) - len(structure.roots), len(individual)

    def structure(self, individual: Any, turn: int = 0) -> Structure:
        tree = structure_of(individual)
        rows: list[tuple[float, ...]] = []
        for ((kind, key, _, _, _), weight, step), parent in zip(individual, tree.parents, strict=True):
            if step and parent < 0:
                rows.append(
                    (weight, step * max(1, abs(weight)), 1, 1, INTO_HIDDEN)
                )  # At 0 it would mute all.
            elif step:
                target = tree.loci[parent]
                gain = 0.5 if (target.activation or self.activation) == "sigmoid" else 1.0
                from_hidden = kind not in (INPUT, BIAS) and tree.depths[tree.positions[key]]
                role = INTO_HIDDEN if tree.depths[parent] else OUT_OF_HIDDEN if from_hidden else DIRECT
                # A large weight needs a large step, or its neuron would never leave saturation.
                rows.append((weight, step * max(1, abs(weight)), gain, target.arity, role))
        columns = np.array(rows, float).reshape(-1, 5).T
        return Structure(Genome(individual).to_json(), self.size(individual), *columns)

    def space(self, layout: Any) -> _Space:
        return _Space(self.individual_class(Genome.from_json(layout)), self.ageing)


class Breeder:
    """A parent tries the mutations in turn."""

    def __init__(self, encoding: Encoding, nset: NodeSet, mutations: Sequence[Mutation] | None) -> None:
        self.encoding, self.nset, self.widens, self.recurrent = encoding, nset, not mutations, nset.recurrent
        self.inputs = len(nset.inputs)
        link, subgenome, transfer = (
            functools.partial(mutate, nset=nset) for mutate in (mutAddLink, mutAddSubgenome, mutTransfer)
        )
        self.mutations = mutations or [link, subgenome, link, mutRemoveSubgenome, transfer, mutRemoveLink]

    def first(self, individual: Any, noisy: bool) -> Structure:
        return self.widened(individual, 0) if self.widens else self.encoding.structure(individual)

    def widened(self, parent: Any, neurons: int) -> Structure:
        return self.encoding.structure(*mutWiden(type(parent)(parent), self.nset, neurons))

    def mutated(self, parent: Any, count: int, turn: int) -> Structure:
        for attempt in range(len(self.mutations)):
            (child,) = self.mutations[(turn + attempt) % len(self.mutations)](type(parent)(parent))
            if not equivalent(child, parent):
                break
        for _ in range(count - 1 if len(child) > len(parent) else 0):
            child = max(child, *random.choice(self.mutations)(type(parent)(child)), key=len)
        return self.encoding.structure(child)


def mutTune(
    individual: Individual, evaluate: Callable[..., Any], evaluations: int = 300, **settings: Any
) -> tuple[Individual]:
    """Tune the weights as `eaEANT` does, in at most `evaluations` calls of `evaluate(individual)`.

    Unless the fitness is noisy, the individual never gets worse. Other keywords are `NeuroSettings`.
    """
    tune(individual, Encoding(type(individual)), evaluate, evaluations, NeuroSettings().replace(**settings))
    return (individual,)
