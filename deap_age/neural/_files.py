"""A genome and its neuron set as one JSON file."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from deap_common.files import write_atomic
from deap_common.stored import Format, unpacking

from .._alignment import Scoring
from .._extraction import extract
from .._genome import Genome
from .._maps import LogMap
from ._neurons import Neuron, NeuronSet

_FORMAT = Format("deap-age neural network")
_PLAIN_SETTINGS = (
    "inputs",
    "outputs",
    "bias",
    "feedback",
    "recurrent",
    "output_activation",
    "time_step",
    "terminal_token",
    "parameter_token",
    "fixed_sequence",
    "max_length",
    "max_devices",
    "initial_devices",
)


def dumps(genome: Sequence[str], nset: NeuronSet) -> str:
    """The text that `save` writes."""
    extract(genome, nset)  # Refuses what `load` would.
    settings = {name: getattr(nset, name) for name in _PLAIN_SETTINGS}
    document = {
        "genome": list(genome),
        "neurons": [asdict(neuron) for neuron in nset.neurons],
        "weights": asdict(nset.weights),
        "scoring": {name: getattr(nset.scoring, name) for name in ("alphabet", "scores", "indel")},
        "settings": settings | {"port_tokens": [port.token for port in nset.ports]},
    }
    return _FORMAT.dumps(document, indent=2)


def save(path: str | os.PathLike[str], genome: Sequence[str], nset: NeuronSet) -> None:
    """Store a genome with all that gives it its meaning. An existing file is replaced atomically."""
    write_atomic(path, dumps(genome, nset))


def load(path: str | os.PathLike[str]) -> tuple[Genome, NeuronSet]:
    """Reverse `save`. Raises ValueError, naming the cause, for any other file."""
    document = _FORMAT.read(path)
    with unpacking(path):
        return _parse(document)


def _parse(document: Any) -> tuple[Genome, NeuronSet]:
    nset = NeuronSet(
        neurons=[Neuron(**fields) for fields in document["neurons"]],
        weights=LogMap(**document["weights"]),
        scoring=Scoring(**document["scoring"]),
        **document["settings"],
    )
    genome = Genome(document["genome"])
    extract(genome, nset)
    return genome, nset
