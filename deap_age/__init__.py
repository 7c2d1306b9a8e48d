"""Analog Genetic Encoding (Mattiussi and Floreano, 2007) for DEAP.

The subpackages `circuit`, `neural` and `grn` are imported on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._alignment import Scoring, score_matrix
from ._crossover import cxHomologous
from ._devices import Device, DeviceSet
from ._elitist import ElitistSearch, eaElitist
from ._encoding import CannotEncode, encode
from ._extraction import Expression, Gene, annotate, express, extract
from ._generation import genRandom
from ._genome import Genome
from ._maps import LogMap, Parameter
from ._mutation import (
    mutCharDelete,
    mutCharInsert,
    mutCharSubstitute,
    mutChromosomeDelete,
    mutChromosomeDuplicate,
    mutDeviceDelete,
    mutDeviceInsert,
    mutFragmentDelete,
    mutFragmentDuplicate,
    mutFragmentTranspose,
    mutGenome,
    mutGenomeDuplicate,
    mutTrim,
)

if TYPE_CHECKING:
    from . import circuit as circuit
    from . import grn as grn
    from . import neural as neural

__all__ = [
    "CannotEncode",
    "Device",
    "DeviceSet",
    "ElitistSearch",
    "Expression",
    "Gene",
    "Genome",
    "LogMap",
    "Parameter",
    "Scoring",
    "annotate",
    "cxHomologous",
    "eaElitist",
    "encode",
    "express",
    "extract",
    "genRandom",
    "mutCharDelete",
    "mutCharInsert",
    "mutCharSubstitute",
    "mutChromosomeDelete",
    "mutChromosomeDuplicate",
    "mutDeviceDelete",
    "mutDeviceInsert",
    "mutFragmentDelete",
    "mutFragmentDuplicate",
    "mutFragmentTranspose",
    "mutGenome",
    "mutGenomeDuplicate",
    "mutTrim",
    "score_matrix",
]


def __getattr__(name: str) -> Any:
    if name in ("circuit", "grn", "neural"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
