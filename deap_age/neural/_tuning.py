"""AGE as the neural search sees it: a decoded network is tuned, and then written back into a genome."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from deap_common.network import Floats
from deap_common.neuroevolution.encoding import DIRECT, INTO_HIDDEN, OUT_OF_HIDDEN, Size, Structure

from .._encoding import CannotEncode
from ._encode import encode, writable_signs
from ._network import Network, decode
from ._neurons import NeuronSet

_LEAST_SCORE = 20  # for a link, or else random sequences are linked and `encode` cannot part them
_MOST_LINKS = 200  # Beyond this, writing a genome takes many seconds and often fails.
_GAINS = {"sigmoid": 2.5}  # 1 / (1 + exp(−5 x)) is half of 1 + tanh(2.5 x).


class _Space:
    """A genome's network, whose weights can be set from a tuner's vectors without decoding anything.

    A vector holds the links at `places` of the flattened weight matrix, and then the logarithms of the time
    constants. There are no other links.
    """

    def __init__(self, template: Any, places: list[int], nset: NeuronSet) -> None:
        self.template, self.nset = template, nset
        decoded = decode(template, nset)
        positive, negative = (signs.ravel()[places] for signs in writable_signs(decoded))
        self.signs = positive.astype(float) - negative  # 0 where either will do
        matrix = np.zeros_like(decoded.matrix())
        matrix.flat[places] = 1
        network = Network.from_matrix(nset, matrix, decoded.neurons, decoded.time_constants)
        self.code, self.size, self.times = network.code, len(network.weights), decoded.time_constants
        self.kinds = np.array([nset.neurons.index(neuron) for neuron in decoded.neurons], np.int32)
        self.timed = np.flatnonzero(self.times)
        self.ranges = np.log([n.time_constant for n in decoded.neurons if n.time_constant]).reshape(-1, 2).T

    def points(self, vectors: Floats) -> list[tuple[Floats, Floats]]:
        """A network's weights and time constants, within the signs and sizes that a genome can hold."""
        count, high = len(self.signs), self.nset.weights.high
        links = np.where(self.signs, self.signs * np.abs(vectors[:, :count]), vectors[:, :count])
        weights, times = np.zeros((len(vectors), self.size)), np.zeros((len(vectors), len(self.times)))
        weights[:, :count] = links.clip(-high, high)
        times[:, self.timed] = np.exp(vectors[:, count:].clip(*self.ranges))
        weights[:, count + self.timed] = np.exp(-self.nset.time_step / times[:, self.timed])
        return list(zip(weights, times, strict=True))

    def subject(self, point: tuple[Floats, Floats]) -> Network:
        return Network(self.nset, self.code, point[0], self.kinds, point[1])

    def genome(self, vector: Floats | None) -> Any:
        chromosomes = self.template
        if vector is not None:
            with suppress(CannotEncode):  # Too large for a genome: the candidate is lost.
                chromosomes = encode(self.subject(self.points(vector[None])[0]))
        return type(self.template)(chromosomes)


class Encoding:
    """A layout is a genome and the places of its links, and the fitness function is given networks."""

    writes_slowly = True

    def __init__(self, individual_class: Any, nset: NeuronSet) -> None:
        if nset.weights.min_score < _LEAST_SCORE:
            raise ValueError(
                f"writing weights back needs a map whose min_score is at least {_LEAST_SCORE}: "
                "use NeuronSet.tunable, or weights=FINE_WEIGHTS"
            )
        self.individual_class, self.nset = individual_class, nset

    def subject(self, individual: Any) -> Network:
        return decode(individual, self.nset)

    def size(self, individual: Any) -> Size:
        network = self.subject(individual)
        return network.hidden, len(network.selected_inputs)

    def room_for_neurons(self, individual: Any) -> int:
        """How many more could each be linked to every input and output."""
        each = len(self.nset.inputs) + 1 + len(self.nset.outputs)
        return (_MOST_LINKS - len(self.nset.outputs) * (len(self.nset.inputs) + 1)) // each - self.size(
            individual
        )[0]

    def structure(self, individual: Any, turn: int = 0) -> Structure:
        """Every other restart does without the bias: where none is needed, it makes tuning far harder."""
        return self.without(individual, [len(self.nset.inputs)] if turn and turn % 2 == 0 else [])

    def without(self, individual: Any, unused: Sequence[int]) -> Structure:
        """All the links that a genome can hold, except those from the `unused` signals."""
        network, nset = self.subject(individual), self.nset
        matrix, first = network.matrix(), len(nset.inputs) + 1
        allowed = np.logical_or(*writable_signs(network))
        allowed[:, list(unused)] = False
        if not nset.recurrent:  # Links among hidden neurons grow with their square, and few are of use.
            allowed[: network.hidden, first:] &= (matrix[: network.hidden, first:] != 0) | (
                network.hidden <= 2
            )
        places = np.flatnonzero(allowed).tolist()
        if len(places) > _MOST_LINKS:  # The strongest three quarters stay, and the rest are drawn anew.
            random.shuffle(places)
            places.sort(key=lambda place: -abs(matrix.flat[place]))
            kept = _MOST_LINKS * 3 // 4
            places = sorted(places[:kept] + random.sample(places[kept:], _MOST_LINKS - kept))
        targets, sources = np.unravel_index(np.array(places, int), matrix.shape)
        activations = [neuron.activation for neuron in network.neurons]
        activations += [nset.output_activation] * len(nset.outputs)
        gains = np.array([_GAINS.get(activation, 1.0) for activation in activations])[targets]
        weights, hidden = matrix[targets, sources], targets < network.hidden
        steps = np.where(weights, 0.3 * np.abs(weights) + 0.05, 1 / gains)
        # A new neuron has no links. Random ones into it change nothing yet, and give tuning a slope.
        linked = np.abs(matrix).sum(axis=1) + np.abs(matrix[:, first:]).sum(axis=0) > 0
        for index in np.flatnonzero(hidden & ~linked[targets]):
            weights[index] = random.gauss(0, 1 / gains[index])
        times = np.log(network.time_constants[network.time_constants > 0])
        ones = np.ones_like(times)
        from_hidden = (first <= sources) & (sources < first + network.hidden)
        roles = np.select([hidden, from_hidden], [INTO_HIDDEN, OUT_OF_HIDDEN], DIRECT)
        fan_in = np.bincount(targets)[targets]
        columns = (weights, times), (steps, ones), (gains, ones), (fan_in, ones), (roles, DIRECT * ones)
        size = network.hidden, len(set(sources[sources < first - 1].tolist()))
        return Structure([list(individual), places], size, *map(np.concatenate, columns))

    def space(self, layout: Any) -> _Space:
        return _Space(self.individual_class(layout[0]), layout[1], self.nset)
