"""Tuning a decoded network's weights by CMA-ES, and writing the result back into a genome."""

import copy
import dataclasses
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from deap_common.network import Floats
from deap_common.search import seeded
from deap_common.tuning import Tuner

from .._encoding import CannotEncode
from ._encode import encode, writable_signs
from ._network import Network, decode
from ._neurons import NeuronSet

Score = Callable[[Network], Sequence[float]]

TOLERANCE = 0.01
"""Scores within this share of each other count as equal."""

_MOST_LINKS = 100  # tuned at once, since CMA-ES takes cubic time
_FIRST_STEPS = {"sigmoid": 0.4, "tanh": 1.5, "linear": 1.0, "relu": 1.0}  # Larger ones saturate a neuron.


@dataclasses.dataclass
class Run:
    """A CMA-ES run on some links of a genome's network, and on its neurons' time constants."""

    genome: list[str]
    places: list[int]
    """The tuned links, as positions in the flattened weight matrix."""
    dropped: list[int]
    """The links whose inherited weights are discarded."""
    tuner: Tuner | None
    """None once it has stalled."""
    restart: bool = False
    """Whether it starts a small network afresh. Its result is written back however it scores."""
    best: list[float] = dataclasses.field(default_factory=list)
    """The best vector, unless it is already written back."""
    merit: float = -sys.float_info.max
    """The best weighted score so far."""

    @classmethod
    def start(cls, genome: list[str], nset: NeuronSet, unused: list[int], fresh: bool) -> Self:
        """Tune all the links that a genome can hold, except those from the `unused` signals, which go.

        They start from zero if `fresh`, and otherwise from the genome's weights.
        """
        network = decode(genome, nset)
        weights = network.matrix()
        allowed = np.logical_or(*writable_signs(network))
        allowed[:, unused] = False
        places = np.sort(np.random.permutation(np.flatnonzero(allowed))[:_MOST_LINKS])
        inherited = weights * (allowed & (not fresh))
        activations = [neuron.activation for neuron in network.neurons]
        activations += [nset.output_activation] * len(nset.outputs)
        new_steps = np.array([[_FIRST_STEPS[activation]] for activation in activations])
        steps = np.where(inherited, 0.3 * np.abs(inherited) + 0.05, new_steps)
        times = np.log(network.time_constants[network.time_constants > 0])
        centre, spread = [*inherited.flat[places], *times], [*steps.flat[places], *np.ones_like(times)]
        dropped = np.flatnonzero(weights != inherited).tolist()
        return cls(list(genome), places.tolist(), dropped, Tuner(centre, spread) if len(places) else None)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"tuner": self.tuner and self.tuner.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return dataclasses.replace(cls(**state), tuner=state["tuner"] and Tuner.from_state(state["tuner"]))


class _Bench:
    """A run's network, whose weights can be set from CMA-ES's vectors without decoding anything."""

    def __init__(self, run: Run, nset: NeuronSet) -> None:
        decoded = decode(run.genome, nset)
        positive, negative = (signs.ravel()[run.places] for signs in writable_signs(decoded))
        self.signs = positive.astype(float) - negative  # 0 where either will do
        matrix = decoded.matrix()
        matrix.flat[run.dropped] = 0
        matrix.flat[run.places] = 1
        self.network = Network.from_matrix(nset, matrix, decoded.neurons, decoded.time_constants)
        self.timed = np.flatnonzero(decoded.time_constants)
        self.ranges = np.log([n.time_constant for n in decoded.neurons if n.time_constant]).reshape(-1, 2).T
        links = np.flatnonzero(matrix)
        self.slots = np.concatenate([np.searchsorted(links, run.places), len(links) + self.timed])

    def weights(self, vectors: Floats) -> Floats:
        """The network's `weights` for each vector, within the signs and sizes that a genome can hold."""
        nset, links = self.network.nset, vectors[:, : len(self.signs)]
        links = np.where(self.signs, self.signs * np.abs(links), links)
        retention = np.exp(-nset.time_step / self._time_constants(vectors))
        weights = np.tile(self.network.weights, (len(vectors), 1))
        weights[:, self.slots] = np.hstack([links.clip(-nset.weights.high, nset.weights.high), retention])
        return weights

    def genome(self, vector: list[float]) -> list[str]:
        vectors = np.array([vector])
        self.network.weights[:] = self.weights(vectors)[0]
        self.network.time_constants[self.timed] = self._time_constants(vectors)[0]
        return encode(self.network)

    def _time_constants(self, vectors: Floats) -> Floats:
        return np.exp(vectors[:, len(self.signs) :].clip(*self.ranges))


class Job(NamedTuple):
    """A slice of a run. It gives the same result in any process, however often it is done."""

    run: Run
    nset: NeuronSet
    score: Score
    weight: float
    """The first fitness weight."""
    evaluations: int
    bar: float
    """The merit above which a network is worth writing back."""
    seed: int


class Result(NamedTuple):
    run: Run
    genome: list[str]
    """The tuned network if it was written back, and otherwise the run's own genome."""
    values: Sequence[float]
    """The score of what `genome` decodes to."""
    evaluations: int


def advance(job: Job) -> Result:
    """Tune until the run stalls or one evaluation is left, and spend that one on a genome."""
    run = dataclasses.replace(job.run, tuner=copy.deepcopy(job.run.tuner))
    genome, spent = run.genome, 0
    with seeded(job.seed):
        if run.tuner is not None:
            bench = _Bench(run, job.nset)
            spent = _tune(run, bench, job)
            if run.best and (run.merit > job.bar or (run.restart and run.tuner is None)):
                with suppress(CannotEncode):  # Too large for a genome: the candidate is lost.
                    genome = bench.genome(run.best)
                run.best = []
        return Result(run, genome, job.score(decode(genome, job.nset)), spent + 1)


def _tune(run: Run, bench: _Bench, job: Job) -> int:
    network, spent = bench.network, 0
    while run.tuner is not None and spent < job.evaluations - 1:
        vectors, merits = run.tuner.ask()[: job.evaluations - 1 - spent], []
        for vector, weights in zip(vectors, bench.weights(vectors), strict=True):
            network.weights[:] = weights
            network.reset()
            merits.append(merit := float(job.weight * job.score(network)[0]))
            if math.isfinite(merit) and merit > run.merit:
                run.best, run.merit = vector.tolist(), merit
        spent += len(merits)
        if len(merits) == run.tuner.size:
            run.tuner.tell(merits)
            if run.tuner.stalled(10 + vectors.shape[1], TOLERANCE):
                run.tuner = None
            # A tie at a new record may be the highest score there is, so let the search look at it.
            if run.best and run.merit > job.bar and merits.count(run.merit) > 1:
                break
    return spent
