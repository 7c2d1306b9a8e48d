"""Decoding a genome into a neural network, and running it.

A network's signals are its inputs, the bias, its hidden neurons in genome order, and its outputs.

    code     neurons; their activations; where each one's links end; the links' source signals
    weights  the links' weights; then, for each neuron, the share of its potential that outlasts a step
    state    the signals; the neurons' potentials
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from deap_common import network
from deap_common.drawing import Edge, Graph, Node
from deap_common.kernels import kernel
from deap_common.network import Code, Floats

from .._extraction import express
from ._neurons import ACTIVATIONS, NeuronSet, Wiring

_SIGMOID, _TANH, _LINEAR, _RELU = map(ACTIVATIONS.index, ("sigmoid", "tanh", "linear", "relu"))
_SLOPE = 5.0


@kernel
def _step(code: Code, weights: Floats, state: Floats, inputs: Floats, outputs: Floats) -> None:
    neurons, first = code[0], len(inputs) + 1
    hidden, links = neurons - len(outputs), len(weights) - neurons
    for index in range(len(inputs)):
        state[index] = inputs[index]
    state[len(inputs)] = 1.0
    link = 0
    for neuron in range(neurons):
        potential = 0.0
        while link < code[1 + neurons + neuron]:
            potential += weights[link] * state[np.uint32(code[1 + 2 * neurons + link])]
            link += 1
        if weights[links + neuron]:
            potential += weights[links + neuron] * (state[first + neurons + neuron] - potential)
            state[first + neurons + neuron] = potential
        activation, value = code[1 + neuron], potential
        if activation == _SIGMOID:
            value = 1 / (1 + math.exp(-_SLOPE * potential))
        elif activation == _TANH:
            value = 2 / (1 + math.exp(-2 * potential)) - 1
        elif activation == _RELU and potential < 0:
            value = 0.0
        state[first + neuron] = value
        if neuron >= hidden:
            outputs[neuron - hidden] = value
            if activation == _SIGMOID:
                state[first + neuron] = 2 * value - 1


@kernel
def _connect(
    kinds: Any, first_terminal: Any, first_value: Any, values: Any, scores: Any, wiring: Wiring
) -> Any:
    """The code and weights of an expressed genome."""
    first, hidden = wiring.inputs + 1, 0
    for kind in kinds:
        hidden += kind >= wiring.ports
    neurons = hidden + wiring.outputs
    activations, retention = np.empty(neurons, np.int32), np.zeros(neurons)
    for neuron in range(hidden, neurons):
        activations[neuron] = wiring.output_activation
    terminals = np.empty((len(scores), 3), np.int32)  # its signal; its sign as an input; as an output
    neuron = 0
    for gene, kind in enumerate(kinds):
        if kind < wiring.ports:
            signal = wiring.signal[kind] + (hidden if wiring.signal[kind] >= first else 0)
        else:
            signal, activations[neuron] = first + neuron, wiring.activation[kind]
            if first_value[gene + 1] > first_value[gene]:
                retention[neuron] = math.exp(-wiring.time_step / values[first_value[gene]])
            neuron += 1
        for own, terminal in enumerate(range(first_terminal[gene], first_terminal[gene + 1])):
            terminals[terminal, 0] = signal
            terminals[terminal, 1] = wiring.listens[kind, own]
            terminals[terminal, 2] = wiring.speaks[kind, own]

    matrix, top = np.zeros((neurons, first + neurons)), len(wiring.weights) - 1
    for listener in range(len(terminals)):
        target, sign = terminals[listener, 0], terminals[listener, 1]
        for speaker in range(len(terminals) if sign else 0):
            source = terminals[speaker, 0]
            if wiring.recurrent or source < target:
                weight = wiring.weights[min(scores[listener, speaker], top)]
                matrix[target - first, source] += sign * terminals[speaker, 2] * weight

    code, weights = np.empty(1 + 2 * neurons + matrix.size, np.int32), np.empty(matrix.size + neurons)
    code[0], links = neurons, 0
    for neuron in range(neurons):
        earlier = links
        for source in range(first + neurons):
            if matrix[neuron, source]:
                code[1 + 2 * neurons + links], weights[links] = source, matrix[neuron, source]
                links += 1
        # A sigmoid's 0.5 would be a fair guess, and evolution would settle for losing its output.
        silent = neuron >= hidden and links == earlier
        code[1 + neuron], code[1 + neurons + neuron] = _LINEAR if silent else activations[neuron], links
    for neuron in range(neurons):
        weights[links + neuron] = retention[neuron]
    return code[: 1 + 2 * neurons + links], weights[: links + neurons]


class Network(network.Network):
    """A decoded neural network.

    One step updates the hidden neurons in genome order, and then the outputs. So a link from an earlier
    neuron carries this step's value, and any other the previous step's, which is 0 at rest.
    """

    def __init__(self, code: Code, weights: Floats, nset: NeuronSet) -> None:
        self.hidden = int(code[0]) - len(nset.outputs)
        size = len(nset.inputs) + 1 + 2 * (self.hidden + len(nset.outputs))
        super().__init__(_step, code, weights, size, nset.inputs, nset.outputs)

    def links(self) -> tuple[Any, Any]:
        """The source and target signal of each link. Its weight has the same position in `weights`."""
        neurons = self.code[0]
        counts = np.diff(self.code[1 + neurons : 1 + 2 * neurons], prepend=0)
        return self.code[1 + 2 * neurons :], np.repeat(len(self.inputs) + 1 + np.arange(neurons), counts)

    def live_signals(self) -> set[int]:
        """The outputs, and the signals from which a chain of links leads to one."""
        sources, targets = self.links()
        live = np.arange(len(self.inputs) + 1 + self.code[0]) > len(self.inputs) + self.hidden
        while not live[reached := sources[live[targets]]].all():
            live[reached] = True
        return set(np.flatnonzero(live).tolist())

    @property
    def selected_inputs(self) -> list[str]:
        """The inputs that can affect an output."""
        live = self.live_signals()
        return [name for signal, name in enumerate(self.inputs) if signal in live]

    def graph(self) -> Graph:
        """Its nodes are the signals. Links from twins and from copies of a port are summed."""
        activations = [ACTIVATIONS[code] for code in self.code[1 : 1 + self.code[0]]]
        nodes = [*(Node(name, "input") for name in self.inputs), Node("1", "bias")]
        nodes += [Node(f"h{number + 1}", "hidden", activations[number]) for number in range(self.hidden)]
        nodes += [Node(name, "output", activations[i]) for i, name in enumerate(self.outputs, self.hidden)]
        links = zip(*(ends.tolist() for ends in self.links()), self.weights.tolist(), strict=False)
        return Graph(
            nodes, [Edge(source, target, weight, source >= target) for source, target, weight in links]
        )


def decode(genome: Sequence[str], nset: NeuronSet) -> Network:
    """The network that a genome encodes. An output that no link reaches is 0."""
    code, weights = _connect(*express(genome, nset), nset.wiring)
    return Network(code, weights, nset)
