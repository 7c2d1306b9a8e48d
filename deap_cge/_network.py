"""A genome made ready to run (section 5)."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import deap_common.network
from deap_cge import _kernels
from deap_cge._development import graph
from deap_cge._genes import AGGREGATIONS, BIAS, INPUT, RECURRENT, Gene, make
from deap_cge._nodeset import NodeSet
from deap_cge._structure import Structure, structure_of
from deap_common.drawing import Graph
from deap_common.network import Code, Floats


class _Program(NamedTuple):
    code: Code
    arrange: Callable[[Sequence[Any]], Any]
    """Puts the genome's genes in the kernel's order."""
    slots: int
    remembered: dict[int, int]
    """The slot of each vertex that a recurrent jumper reads, by id."""


def _program(structure: Structure, nset: NodeSet) -> _Program:
    """The arrays that `_kernels` describes."""
    loci, first = structure.loci, len(nset.inputs) + 1
    inputs = {label: slot for slot, label in enumerate(nset.inputs)}
    if len(structure.roots) != len(nset.outputs):
        nset.check(structure)
    slots = {loci[vertex][1]: slot for slot, vertex in enumerate(structure.order, first)}
    earlier: dict[int, int] = {}
    genes: list[int] = []
    sources: list[int] = []
    table: list[int] = []
    for vertex in structure.order:
        for child in structure.children[vertex]:
            kind, key, _, _, _ = loci[child]
            if kind == INPUT:
                if key not in inputs:
                    nset.check(structure)
                sources.append(inputs[key])
            elif kind == BIAS:
                sources.append(first - 1)
            elif kind == RECURRENT:
                sources.append(earlier.setdefault(key, first + len(slots) + len(earlier)))
            else:
                sources.append(slots[key])
        genes += structure.children[vertex]
        _, _, _, activation, aggregation = loci[vertex]
        table += (
            len(genes),
            _kernels.activation_code(activation or nset.activation),
            AGGREGATIONS.index(aggregation),
        )
    sources += [slots[loci[root][1]] for root in structure.roots]
    remembered = {key: slots[key] for key in earlier}
    code = np.array([*sources, *table, *remembered.values(), len(slots)], np.int32)
    return _Program(
        code, operator.itemgetter(*genes, *structure.roots), first + len(slots) + len(earlier), remembered
    )


class Network(deap_common.network.Network):
    """What `compile` returns. Later changes to the genome do not reach it."""

    def __init__(self, genome: Sequence[Gene], nset: NodeSet) -> None:
        structure = structure_of(genome)
        compiled = structure.compiled
        if compiled is None or compiled[0] is not nset:
            compiled = structure.compiled = nset, _program(structure, nset)
        code, arrange, slots, self._remembered = compiled[1]
        self._genes, self._nset = tuple(genome), nset
        weights: Any = [gene[1] for gene in arrange(genome)]
        super().__init__(_kernels.step, code, weights, slots, nset.inputs, nset.outputs)

    def _predict(self, rows: Floats, results: Floats) -> None:
        _kernels.predict(self._code, self._weights, len(self._state), rows, results)

    @property
    def memory(self) -> dict[int, float]:
        """By id, the last value of each vertex that a recurrent jumper reads. It can be assigned."""
        return {key: float(self._state[slot]) for key, slot in self._remembered.items()}

    @memory.setter
    def memory(self, values: Mapping[int, float]) -> None:
        if values.keys() != self._remembered.keys():
            raise ValueError(
                f"the network remembers vertices {sorted(self._remembered)}, not {sorted(values)}"
            )
        for key, slot in self._remembered.items():
            self._state[slot] = values[key]

    def graph(self) -> Graph:
        """The network with its present weights."""
        genes = list(self._genes)
        order = _program(structure_of(genes), self._nset).arrange(range(len(genes)))
        for index, weight in zip(order, self._weights.tolist(), strict=True):
            genes[index] = make(genes[index].locus, weight, genes[index].step)
        return graph(genes, self._nset)


def compile(genome: Sequence[Gene], nset: NodeSet) -> Network:
    """The genome's network, at rest. Raises ValueError if the genome is invalid or does not fit `nset`."""
    return Network(genome, nset)
