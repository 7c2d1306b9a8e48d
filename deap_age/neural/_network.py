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
from numpy.typing import ArrayLike

from deap_common import network
from deap_common.drawing import Edge, Graph, Node
from deap_common.kernels import kernel
from deap_common.network import Code, Floats

from .._extraction import express
from ._neurons import ACTIVATIONS, Neuron, NeuronSet, Wiring

_SIGMOID, _TANH, _LINEAR, _RELU, _ABS = range(len(ACTIVATIONS))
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
            value = 1 / (1 + np.exp(-_SLOPE * potential))
        elif activation == _TANH:
            value = 2 / (1 + np.exp(-2 * potential)) - 1
        elif activation == _RELU and potential < 0:
            value = 0.0
        elif activation == _ABS:
            value = abs(potential)
        state[first + neuron] = value
        if neuron >= hidden:
            outputs[neuron - hidden] = value
            if activation == _SIGMOID:
                state[first + neuron] = 2 * value - 1


@kernel
def _pack(matrix: Floats, kinds: Any, time_constants: Floats, wiring: Wiring) -> Any:
    """The code and weights for a matrix [neuron, signal], given the hidden neurons' kinds."""
    neurons, hidden = len(matrix), len(kinds)
    code, weights = np.empty(1 + 2 * neurons + matrix.size, np.int32), np.empty(matrix.size + neurons)
    code[0], links = neurons, 0
    for neuron in range(neurons):
        earlier = links
        for source in range(matrix.shape[1]):
            if matrix[neuron, source]:
                code[1 + 2 * neurons + links], weights[links] = source, matrix[neuron, source]
                links += 1
        code[1 + neurons + neuron] = links
        if neuron < hidden:
            code[1 + neuron] = wiring.activation[kinds[neuron]]
        else:
            # An unlinked sigmoid's 0.5 is a fair guess, and evolution would settle for losing the output.
            code[1 + neuron] = wiring.output_activation if links > earlier else _LINEAR
    for neuron in range(neurons):
        lasting = neuron < hidden and time_constants[neuron] > 0
        weights[links + neuron] = math.exp(-wiring.time_step / time_constants[neuron]) if lasting else 0.0
    return code[: 1 + 2 * neurons + links], weights[: links + neurons]


@kernel
def _connect(
    genes: Any, first_terminal: Any, first_value: Any, values: Any, scores: Any, wiring: Wiring
) -> Any:
    """For an expressed genome: the code, the weights, and the hidden neurons' kinds and time constants."""
    first, hidden = wiring.inputs + 1, 0
    for kind in genes:
        hidden += kind >= wiring.ports
    kinds, time_constants = np.empty(hidden, np.int32), np.zeros(hidden)
    terminals = np.empty((len(scores), 3), np.int32)  # its signal; its sign as an input; as an output
    neuron = 0
    for gene, kind in enumerate(genes):
        if kind < wiring.ports:
            signal = wiring.signal[kind] + (hidden if wiring.signal[kind] >= first else 0)
        else:
            signal, kinds[neuron] = first + neuron, kind - wiring.ports
            if first_value[gene + 1] > first_value[gene]:
                time_constants[neuron] = values[first_value[gene]]
            neuron += 1
        for own, terminal in enumerate(range(first_terminal[gene], first_terminal[gene + 1])):
            terminals[terminal, 0] = signal
            terminals[terminal, 1] = wiring.listens[kind, own]
            terminals[terminal, 2] = wiring.speaks[kind, own]

    neurons, top = hidden + wiring.outputs, len(wiring.weights) - 1
    matrix = np.zeros((neurons, first + neurons))
    for listener in range(len(terminals)):
        target, sign = terminals[listener, 0], terminals[listener, 1]
        for speaker in range(len(terminals) if sign else 0):
            source = terminals[speaker, 0]
            if wiring.recurrent or source < target:
                weight = wiring.weights[min(scores[listener, speaker], top)]
                matrix[target - first, source] += sign * terminals[speaker, 2] * weight
    code, weights = _pack(matrix, kinds, time_constants, wiring)
    return code, weights, kinds, time_constants


class Network(network.Network):
    """A neural network, from `decode` or `Network.from_matrix`.

    One step updates the hidden neurons in genome order, and then the outputs. So a link from an earlier
    neuron carries this step's value, and any other the previous step's, which is 0 at rest.
    """

    def __init__(self, nset: NeuronSet, code: Code, weights: Floats, kinds: Any, time_constants: Floats):
        self.nset, self.hidden, self._kinds = nset, len(kinds), kinds
        self.time_constants = time_constants
        """For each hidden neuron; 0 where it has none."""
        size = len(nset.inputs) + 1 + 2 * (self.hidden + len(nset.outputs))
        super().__init__(_step, code, weights, size, nset.inputs, nset.outputs)

    @classmethod
    def from_matrix(
        cls,
        nset: NeuronSet,
        matrix: ArrayLike,
        neurons: Sequence[Neuron] = (),
        time_constants: ArrayLike | None = None,
    ) -> "Network":
        """A network with these hidden `neurons`, and with weights laid out as in `Network.matrix`."""
        table = np.array(matrix, np.float64, order="C")
        rows = len(neurons) + len(nset.outputs)
        if table.shape != (shape := (rows, len(nset.inputs) + 1 + rows)) or not np.isfinite(table).all():
            raise ValueError(
                f"the matrix must be finite and of shape {shape}: a row for each hidden neuron and output, "
                "and a column for each input, the bias, each hidden neuron and each output"
            )
        if strangers := [neuron for neuron in neurons if neuron not in nset.neurons]:
            raise ValueError(f"{strangers[0]} is not in the neuron set")
        times = np.array([0] * len(neurons) if time_constants is None else time_constants, np.float64)
        if (times > 0).tolist() != [neuron.time_constant is not None for neuron in neurons]:
            raise ValueError("time_constants needs a positive value for each continuous-time neuron, else 0")
        kinds = np.array([nset.neurons.index(neuron) for neuron in neurons], np.int32)
        code, weights = _pack(table, kinds, times, nset.wiring)
        return cls(nset, code, weights, kinds, times)

    @property
    def neurons(self) -> list[Neuron]:
        """The kind of each hidden neuron."""
        return [self.nset.neurons[kind] for kind in self._kinds]

    def matrix(self) -> Floats:
        """Weights [neuron, signal].

        The neurons are the hidden ones and then the outputs; the signals are the inputs, the bias and then
        the neurons. Links from twins and from copies of a port are summed.
        """
        first, (sources, targets) = len(self.inputs) + 1, self.links()
        matrix = np.zeros((self.code[0], first + self.code[0]))
        matrix[targets - first, sources] = self.weights[: len(sources)]
        return matrix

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
        """Its nodes are the signals, in the order of `matrix`."""
        activations = [ACTIVATIONS[code] for code in self.code[1 : 1 + self.code[0]]]
        nodes = [*(Node(name, "input") for name in self.inputs), Node("1", "bias")]
        nodes += [Node(f"h{number + 1}", "hidden", activations[number]) for number in range(self.hidden)]
        nodes += [Node(name, "output", activations[i]) for i, name in enumerate(self.outputs, self.hidden)]
        decays = self.weights[len(self.weights) - len(activations) :].tolist()
        for at, decay in enumerate(decays, len(self.inputs) + 1):
            sigmoid = nodes[at].activation == "sigmoid"
            centred = sigmoid and nodes[at].role == "output"
            nodes[at] = nodes[at]._replace(slope=_SLOPE if sigmoid else 1.0, decay=decay, centred=centred)
        links = zip(*(ends.tolist() for ends in self.links()), self.weights.tolist(), strict=False)
        return Graph(
            nodes, [Edge(source, target, weight, source >= target) for source, target, weight in links]
        )


def decode(genome: Sequence[str], nset: NeuronSet) -> Network:
    """The network that a genome encodes. An output that no link reaches is 0."""
    return Network(nset, *_connect(*express(genome, nset), nset.wiring))
