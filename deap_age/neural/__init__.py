"""Neural networks in the Analog Genetic Encoding."""

from deap_common.neuroevolution.scoring import Episode
from deap_common.neuroevolution.settings import NeuroSettings

from ._encode import encode
from ._files import dumps, load, save
from ._network import Network, decode
from ._neurons import BIPOLAR, EXCITATORY, FINE_WEIGHTS, INHIBITORY, PAPER_WEIGHTS, Neuron, NeuronSet
from ._search import LamarckSearch, eaLamarck, mutNeurons, mutTune

__all__ = [
    "BIPOLAR",
    "EXCITATORY",
    "FINE_WEIGHTS",
    "INHIBITORY",
    "PAPER_WEIGHTS",
    "Episode",
    "LamarckSearch",
    "Network",
    "NeuroSettings",
    "Neuron",
    "NeuronSet",
    "decode",
    "dumps",
    "eaLamarck",
    "encode",
    "load",
    "mutNeurons",
    "mutTune",
    "save",
]
