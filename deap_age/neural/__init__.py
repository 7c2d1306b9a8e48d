"""Neural networks in the Analog Genetic Encoding."""

from ._encode import encode
from ._files import dumps, load, save
from ._network import Network, decode
from ._neurons import BIPOLAR, EXCITATORY, FINE_WEIGHTS, INHIBITORY, PAPER_WEIGHTS, Neuron, NeuronSet
from ._search import LamarckSearch, eaLamarck, mutNeurons

__all__ = [
    "BIPOLAR",
    "EXCITATORY",
    "FINE_WEIGHTS",
    "INHIBITORY",
    "PAPER_WEIGHTS",
    "LamarckSearch",
    "Network",
    "Neuron",
    "NeuronSet",
    "decode",
    "dumps",
    "eaLamarck",
    "encode",
    "load",
    "mutNeurons",
    "save",
]
