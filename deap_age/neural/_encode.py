"""Writing a neural network into a genome."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _encoding
from .._genome import Genome
from .._maps import LogMap
from ._network import Network


class _Terminal(NamedTuple):
    gene: int
    """A port's kind, or the number of ports plus a hidden neuron's number."""
    place: int
    sign: int


def _terminals(network: Network) -> tuple[list[list[_Terminal]], list[list[_Terminal]]]:
    """For each signal, the input terminals and the output terminals that a genome can give it."""
    nset, wiring, first = network.nset, network.nset.wiring, len(network.inputs) + 1
    genes = [(kind, s + network.hidden * (s >= first)) for kind, s in enumerate(wiring.signal.tolist())]
    genes += [(wiring.ports + nset.neurons.index(n), first + i) for i, n in enumerate(network.neurons)]
    sides = []
    for signs in wiring.listens.tolist(), wiring.speaks.tolist():
        side: list[list[_Terminal]] = [[] for _ in range(first + network.code[0])]
        for gene, (kind, signal) in enumerate(genes):
            side[signal] += [_Terminal(gene, place, sign) for place, sign in enumerate(signs[kind]) if sign]
        sides.append(side)
    return sides[0], sides[1]


def writable_signs(network: Network) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Where in `network.matrix()` a genome can put a positive weight, and where a negative one."""
    first = len(network.inputs) + 1
    listens, speaks = (
        np.array([[any(t.sign == sign for t in own) for sign in (1, -1)] for own in side])
        for side in _terminals(network)
    )
    ordered = network.nset.recurrent | np.tri(len(listens), k=-1, dtype=bool)
    return (listens @ speaks.T & ordered)[first:], (listens @ speaks[:, ::-1].T & ordered)[first:]


def _scores(size: float, weights: LogMap, twinned: bool) -> tuple[int, int]:
    """The scores of a link and of an opposing one, whose weights differ by nearly `size`."""
    nearest, table = int(weights.scores(size)), weights.table
    larger = nearest + (table[nearest] < size)
    if not twinned or not weights.min_score <= larger <= weights.max_score:
        return nearest, 0
    opposing = int(weights.scores(table[larger] - size))
    closer = abs(table[larger] - table[opposing] - size) < abs(table[nearest] - size)
    return (larger, opposing) if closer else (nearest, 0)


def encode(network: Network) -> Genome:
    """A genome that decodes to the network, as nearly as its set's weight map allows.

    Where terminals of both signs exist, a second, opposing link takes up the rounding of the first. Only
    ports that carry a link are written. The map must leave random sequences unlinked, as `FINE_WEIGHTS`
    does. Raises `CannotEncode` if no genome is found.
    """
    nset, (listens, speaks) = network.nset, _terminals(network)
    links: list[tuple[_Terminal, _Terminal, int]] = []
    nodes, edges = network.graph()
    linked = {edge.target for edge in edges if abs(edge.weight) >= nset.weights.low}
    for source, target, weight, _ in edges:
        pairs = {a.sign * b.sign * weight > 0: (a, b) for a in listens[target] for b in speaks[source]}
        if weight and (True not in pairs or not (nset.recurrent or source < target)):
            raise _encoding.CannotEncode(
                f"the neuron set has no terminals for a weight of {weight:.3g} "
                f"from {nodes[source].label} to {nodes[target].label}"
            )
        scores = _scores(abs(weight), nset.weights, False in pairs)
        if weight and nodes[target].role == "output" and target not in linked:
            scores = nset.weights.min_score, 0  # Left without a link, the output would be 0.
            linked.add(target)
        links += [
            (*pairs[agrees], score) for agrees, score in zip((True, False), scores, strict=True) if score
        ]

    ports = sorted({end.gene for link in links for end in link[:2] if end.gene < len(nset.ports)})
    genes: dict[int, Any] = {kind: (nset.ports[kind], ()) for kind in ports}
    for gene, (neuron, time) in enumerate(zip(network.neurons, network.time_constants, strict=True)):
        genes[len(nset.ports) + gene] = nset.devices[nset.neurons.index(neuron)], (time,) if time else ()
    places = [(gene, place) for gene, (kind, _) in genes.items() for place in range(len(kind.terminals))]
    number = {place: index for index, place in enumerate(places)}
    inputs = {terminal[:2] for own in listens for terminal in own}
    is_input = np.array([place in inputs for place in places], bool)
    return _encoding.encode(
        list(genes.values()),
        [((number[a[:2]], number[b[:2]]), score) for a, b, score in links],
        nset,
        silent=nset.weights.min_score - 1,
        free=is_input[:, None] == is_input,
    )
