"""The Common Genetic Encoding (Kassahun and others, 2007) for DEAP: neural networks as linear genomes."""

import importlib
from typing import Any

from deap_cge._crossover import cxAligned
from deap_cge._development import encode, graph
from deap_cge._eant import EANT, PaperEANT, eaEANT
from deap_cge._equivalence import equivalent, unique
from deap_cge._files import Document, dumps, load, read, save
from deap_cge._generation import genGrow, genMinimal
from deap_cge._genes import ACTIVATIONS, AGGREGATIONS, Bias, Forward, Gene, Input, Recurrent, Vertex
from deap_cge._genome import Genome
from deap_cge._modular import ModularSearch
from deap_cge._modules import compose, join, module, polynomial
from deap_cge._mutation import (
    mutAddBias,
    mutAddForward,
    mutAddInput,
    mutAddLink,
    mutAddRecurrent,
    mutAddSubgenome,
    mutGenome,
    mutRemoveLink,
    mutRemoveSubgenome,
    mutSelfAdaptive,
    mutTransfer,
    mutWeights,
    mutWiden,
)
from deap_cge._network import Network, compile
from deap_cge._nodeset import NodeSet
from deap_cge._speciation import distance, selSpecies, speciate
from deap_cge._tuning import mutTune
from deap_common.drawing import Edge, Graph, Node
from deap_common.neuroevolution.scoring import Episode
from deap_common.neuroevolution.settings import NeuroSettings

__all__ = [
    "ACTIVATIONS",
    "AGGREGATIONS",
    "EANT",
    "Bias",
    "Document",
    "Edge",
    "Episode",
    "Forward",
    "Gene",
    "Genome",
    "Graph",
    "Input",
    "ModularSearch",
    "Network",
    "NeuroSettings",
    "Node",
    "NodeSet",
    "PaperEANT",
    "Recurrent",
    "Vertex",
    "compile",
    "compose",
    "cxAligned",
    "distance",
    "dumps",
    "eaEANT",
    "encode",
    "equivalent",
    "genGrow",
    "genMinimal",
    "graph",
    "join",
    "load",
    "module",
    "mutAddBias",
    "mutAddForward",
    "mutAddInput",
    "mutAddLink",
    "mutAddRecurrent",
    "mutAddSubgenome",
    "mutGenome",
    "mutRemoveLink",
    "mutRemoveSubgenome",
    "mutSelfAdaptive",
    "mutTransfer",
    "mutTune",
    "mutWeights",
    "mutWiden",
    "polynomial",
    "read",
    "save",
    "selSpecies",
    "speciate",
    "unique",
]


def __getattr__(name: str) -> Any:
    if name == "embryogeny":
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
