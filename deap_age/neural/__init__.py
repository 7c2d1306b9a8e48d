"""Neural networks in the Analog Genetic Encoding."""

from ._network import Network, decode
from ._neurons import EXCITATORY, INHIBITORY, PAPER_WEIGHTS, Neuron, NeuronSet

__all__ = ["EXCITATORY", "INHIBITORY", "PAPER_WEIGHTS", "Network", "Neuron", "NeuronSet", "decode"]
