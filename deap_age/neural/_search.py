"""The default neural search: mutations change the neurons, and tuned weights are inherited."""

import functools
import random
from collections.abc import Callable
from typing import Any

from deap_common.neuroevolution.encoding import Structure
from deap_common.neuroevolution.growth import GrowingSearch, tune
from deap_common.neuroevolution.settings import NeuroSettings
from deap_common.search import drive

from .._mutation import Individual, mutDeviceDelete, mutDeviceInsert
from ._network import Network, decode
from ._neurons import NeuronSet
from ._tuning import Encoding


def mutNeurons(
    individual: Individual, nset: NeuronSet, insertpb: float = 0.7, deletepb: float = 0.1
) -> tuple[Individual]:
    """Insert a neuron with random sequences, or delete one, or neither. No other gene is broken."""
    if not (insertpb >= 0 and deletepb >= 0 and insertpb + deletepb <= 1):
        raise ValueError(
            f"insertpb and deletepb must be 0 or more and sum to at most 1: {insertpb}, {deletepb}"
        )
    event = random.random()
    if event < insertpb:
        mutDeviceInsert(individual, nset, between_genes=True)
    elif event < insertpb + deletepb:
        mutDeviceDelete(individual, nset)
    return (individual,)


def mutTune(
    individual: Individual,
    nset: NeuronSet,
    score: Callable[..., Any],
    evaluations: int = 300,
    **settings: Any,
) -> tuple[Individual]:
    """Tune the network in at most `evaluations` calls of `score(network)`, and write it back into the genome.

    Unless the score is noisy, the individual never gets worse. Other keywords are `NeuroSettings`.
    """
    tune(
        individual, Encoding(type(individual), nset), score, evaluations, NeuroSettings().replace(**settings)
    )
    return (individual,)


class _Breeder:
    def __init__(self, encoding: Encoding, toolbox: Any) -> None:
        self.encoding, self.nset = encoding, encoding.nset
        self.inputs, self.widens = len(self.nset.inputs), not hasattr(toolbox, "mutate")
        self.recurrent = self.nset.recurrent
        self._mutate = getattr(toolbox, "mutate", None) or functools.partial(mutNeurons, nset=self.nset)

    def first(self, individual: Any, noisy: bool) -> Structure:
        """Without a bias, unless it has one or a second try would be costly."""
        biased = noisy or self.inputs in decode(individual, self.nset).live_signals()
        return self.encoding.without(individual, [] if biased else [self.inputs])

    def widened(self, parent: Any, neurons: int) -> Structure:
        child = type(parent)(parent)
        for _ in range(min(neurons, self.encoding.room_for_neurons(parent))):
            mutDeviceInsert(child, self.nset, between_genes=True)
        return self.encoding.structure(child)

    def mutated(self, parent: Any, count: int, turn: int) -> Structure:
        child = type(parent)(parent)
        for _ in range(count):
            (child,) = self._mutate(child)
        return self.encoding.without(child, _unused_signals(decode(parent, self.nset)))


def _unused_signals(parent: Network) -> list[int]:
    """The inputs, and perhaps the bias, that a child does without.

    It may take up those that its parent lacks. Often it gives one up, most likely one with weak links.
    """
    signals, live = range(len(parent.inputs) + 1), parent.live_signals()
    unused = [signal for signal in signals if signal not in live and random.random() < 0.75]
    if random.random() < 0.5 and (used := [signal for signal in signals if signal in live]):
        unused += random.choices(used, 1 / abs(parent.matrix()[:, used]).sum(axis=0))
    return unused


class LamarckSearch(GrowingSearch):
    """Evolves AGE genomes whose networks are tuned and then written back. It can be stepped.

    `toolbox.score(network)` returns fitness values, and may take a `seed`. `toolbox.validate(network)`, if
    registered, picks the winner, and `toolbox.mutate` replaces the structural mutations. Other keywords
    change the `settings`.
    """

    def __init__(
        self,
        population: list[Any],
        toolbox: Any,
        nset: NeuronSet,
        *,
        settings: NeuroSettings | None = None,
        **changes: Any,
    ) -> None:
        if not hasattr(toolbox, "score"):
            raise ValueError("register `score` in the toolbox: a function from a network to fitness values")
        encoding = Encoding(type(population[0]) if population else None, nset)
        settings = (settings or NeuroSettings()).replace(**changes)
        super().__init__(population, toolbox, encoding, _Breeder(encoding, toolbox), toolbox.score, settings)
        self.population = population


def eaLamarck(
    population: list[Any],
    toolbox: Any,
    nset: NeuronSet,
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
    **settings: Any,
) -> tuple[list[Any], Any]:
    """Run a `LamarckSearch`, which takes the other `settings`; return (population, logbook), fittest first.

    It ends after `ngen` generations, `max_evaluations` or `max_seconds`, or once `stop(population)` is true.
    """
    return drive(
        LamarckSearch(population, toolbox, nset, **settings),
        ngen,
        max_evaluations=max_evaluations,
        max_seconds=max_seconds,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
