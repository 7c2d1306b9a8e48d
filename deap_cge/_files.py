"""The `.cge` format of the Rust `cge` crate.

Names, step sizes and the node set travel in the format's `extra` field. A network that the crate cannot
compute gets a version that the crate does not know, so that it refuses the file and never misreads it.
"""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from deap_cge._genes import (
    ACTIVATIONS,
    BIAS,
    FORWARD,
    INPUT,
    RECURRENT,
    STEP,
    VERTEX,
    Bias,
    Forward,
    Gene,
    Input,
    Recurrent,
    Vertex,
    known,
)
from deap_cge._genome import Genome
from deap_cge._network import Network
from deap_cge._nodeset import NodeSet
from deap_cge._structure import structure_of
from deap_common.files import write_atomic
from deap_common.stored import Format

_PLAIN, _EXTENDED, _OURS = "1", "deap-cge-1", "deap_cge"
TREE = Format("deap-cge tree", first_heading={"version": "deap-cge-tree-1"})
_CRATE_ACTIVATIONS = ACTIVATIONS[:8]
_KINDS = {
    VERTEX: "neuron",
    INPUT: "input",
    BIAS: "bias",
    FORWARD: "forwardjumper",
    RECURRENT: "recurrentjumper",
}
_MOST_UNNAMED_INPUTS = 1_000_000


class Document(NamedTuple):
    """All that a `.cge` file holds."""

    genome: Genome
    nset: NodeSet
    description: str | None = None
    extra: Any = None
    """The user's own data: anything that `json` can write."""
    memory: dict[int, float] | None = None
    """The recurrent state, as `Network.memory` has it."""

    def network(self) -> Network:
        """The network, in the saved state if there is one."""
        network = Network(self.genome, self.nset)
        if self.memory is not None:
            network.memory = self.memory
        return network


def _mirrored(genome: Sequence[Gene]) -> Genome:
    """The output trees in reverse: the crate returns the last tree's value first."""
    roots = structure_of(genome).roots
    spans = list(zip(roots, [*roots[1:], len(genome)], strict=True))
    return Genome(gene for start, end in reversed(spans) for gene in genome[start:end])


def _remembered(genome: Sequence[Gene]) -> list[int]:
    return list(dict.fromkeys(gene.locus.key for gene in genome if gene.kind == RECURRENT))


def dumps(
    genome: Sequence[Gene],
    nset: NodeSet,
    *,
    description: str | None = None,
    extra: Any = None,
    memory: dict[int, float] | None = None,
) -> str:
    """The text that `save` writes."""
    Document(Genome(genome), nset, memory=memory).network()  # Refuses what would not load.
    genes = _mirrored(genome)
    structure = structure_of(genes)
    vertices = [structure.loci[index] for index in structure.depths]
    activations = {locus.activation or nset.activation for locus in vertices}
    plain = (
        len(activations) == 1
        and activations <= set(_CRATE_ACTIVATIONS)
        and all(locus.aggregation == "sum" for locus in vertices)
        and all(
            structure.depths[structure.positions[locus.key]] > structure.depths[parent]
            for locus, parent in zip(structure.loci, structure.parents, strict=True)
            if locus.kind == FORWARD
        )
    )
    numbers = {label: number for number, label in enumerate(nset.inputs)}
    records, details = [], {}
    for index, ((kind, key, arity, activation, aggregation), weight, step) in enumerate(genes):
        fields: dict[str, Any] = {"source_id": key, "weight": weight}
        if kind == VERTEX:
            fields = {"id": key, "num_inputs": arity, "weight": weight}
        elif kind == INPUT:
            fields = {"id": numbers[key], "weight": weight}
        elif kind == BIAS:
            fields = {"value": weight}
        records.append({"kind": _KINDS[kind], **fields})
        own = ("step", step, STEP), ("activation", activation, None), ("aggregation", aggregation, "sum")
        if unusual := {name: value for name, value, usual in own if value != usual}:
            details[index] = unusual
    network = {
        "metadata": {"description": description},
        "activation": activations.pop() if plain else nset.activation,
        "genome": records,
        "recurrent_state": None if memory is None else [memory[key] for key in _remembered(genes)],
        "extra": {_OURS: {"nset": dataclasses.asdict(nset), "genes": details, "extra": extra}},
    }
    text = json.dumps({"version": _PLAIN if plain else _EXTENDED, "network": network}, allow_nan=False)
    for mark in ('{"kind"', '"recurrent_state":'):  # A gene to a line. Within a string, quotes are escaped.
        text = text.replace(mark, "\n" + mark)
    return text + "\n"


def save(
    path: str | os.PathLike[str],
    genome: Sequence[Gene],
    nset: NodeSet,
    *,
    description: str | None = None,
    extra: Any = None,
    memory: dict[int, float] | None = None,
) -> None:
    """Write a `.cge` file atomically. `memory=network.memory` stores the recurrent state too."""
    write_atomic(path, dumps(genome, nset, description=description, extra=extra, memory=memory))


def read(path: str | os.PathLike[str]) -> Document:
    """All of a `.cge` file. Raises ValueError, naming the file and the cause, if it is not a valid one."""
    content = Path(path).read_bytes()
    try:
        return _parse(json.loads(content))
    except KeyError as error:
        raise ValueError(f"{path} is not a valid .cge file: it lacks the field {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid .cge file: {error}") from None


def load(path: str | os.PathLike[str]) -> tuple[Genome, NodeSet]:
    """A `.cge` file's genome and node set. Outputs come in the order in which the Rust crate returns them."""
    return read(path)[:2]


def _parse(data: Any) -> Document:
    if not isinstance(data, dict):
        raise ValueError('it must hold an object with "version" and "network"')
    if TREE.names(data):
        raise ValueError("it holds a tree of instructions, which deap_cge.embryogeny.load reads")
    known(data["version"], (_PLAIN, _EXTENDED), "version")
    network = data["network"]
    records, extra = network["genome"], network.get("extra")
    ours = extra.get(_OURS) if isinstance(extra, dict) else None
    if ours is None and data["version"] == _EXTENDED:
        raise KeyError(f"extra.{_OURS}")
    used = [record["id"] for record in records if record["kind"] == "input"]
    if ours:
        labels, extra = ours["nset"]["inputs"], ours["extra"]
    else:
        labels = [f"x{number}" for number in range(min(max(used, default=-1) + 1, _MOST_UNNAMED_INPUTS))]
    if strangers := [number for number in used if number not in range(len(labels))]:
        raise ValueError(f"input id {strangers[0]!r} is not from 0 to {len(labels) - 1}")

    details = ours["genes"] if ours else {}
    genes = [_gene(record, labels, details.get(str(index), {})) for index, record in enumerate(records)]
    genome, remembered = _mirrored(genes), _remembered(genes)
    if ours:
        nset = NodeSet(**ours["nset"])
    else:
        outputs = len(genome.outputs())
        nset = NodeSet(labels, outputs, network["activation"], recurrent=bool(remembered), scale_outputs=True)
    nset.check(structure_of(genome))
    if (
        ours
        and data["version"] == _PLAIN
        and (genome[0].locus.activation or nset.activation) != network["activation"]
    ):
        raise ValueError(f'its "activation" disagrees with the one under extra.{_OURS}')

    state = network.get("recurrent_state")
    if state is not None and len(state) != len(remembered):
        raise ValueError(f"recurrent_state has {len(state)} values for {len(remembered)} recurrent sources")
    memory = None if state is None else dict(zip(remembered, map(float, state), strict=True))
    return Document(genome, nset, (network.get("metadata") or {}).get("description"), extra, memory)


def _gene(record: dict[str, Any], labels: Sequence[str], details: dict[str, Any]) -> Gene:
    kind = known(record["kind"], tuple(_KINDS.values()), "kind of gene")
    if kind == "neuron":
        return Vertex(record["id"], record["num_inputs"], record["weight"], **details)
    if kind == "input":
        return Input(labels[record["id"]], record["weight"], **details)
    if kind == "bias":
        return Bias(record["value"], **details)
    return (Forward if kind == "forwardjumper" else Recurrent)(
        record["source_id"], record["weight"], **details
    )
