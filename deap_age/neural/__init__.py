"""Neural networks in the Analog Genetic Encoding."""

from ._encode import encode
from ._network import Network, decode
from ._neurons import BIPOLAR, EXCITATORY, FINE_WEIGHTS, INHIBITORY, PAPER_WEIGHTS, Neuron, NeuronSet

__all__ = [
    "BIPOLAR",
    "EXCITATORY",
    "FINE_WEIGHTS",
    "INHIBITORY",
    "PAPER_WEIGHTS",
    "Network",
    "Neuron",
    "NeuronSet",
    "decode",
    "encode",
]
