"""Several searches side by side, which exchange individuals through DEAP's migration."""

import pickle
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from deap_common.search import Search, drive, seeded

Map = Callable[..., Iterable[Any]]
Migration = Callable[[list[list[Any]]], object]

_EPOCH = 2000


def _best_for_worst(populations: list[list[Any]]) -> None:
    from deap import tools

    if all(len(population) > 1 for population in populations):  # No island gives up its only individual.
        tools.migRing(populations, 1, tools.selBest, tools.selWorst)


class _Epoch(NamedTuple):
    """One island's task. It holds only bytes and numbers, so it is safe to repeat, here or elsewhere."""

    search: bytes
    state: bytes
    seed: int
    length: int
    limit: int


def _live(epoch: _Epoch) -> tuple[int, dict[str, Any]]:
    """Return the evaluations spent and the island's new state."""
    search = pickle.loads(epoch.search)
    search.restore(pickle.loads(epoch.state))
    start = search.evaluations
    with seeded(epoch.seed):
        while (spent := search.evaluations - start) < min(epoch.length, epoch.limit):
            search.step(epoch.limit - spent)
    return spent, search.state()


class Islands:
    """A search made of searches. A step is one migration, then one epoch on each island as a task of `map`.

    An epoch is as many whole steps as it takes to spend `epoch` evaluations. `migrate` edits the list of
    populations in place; by default each island's best replaces the next one's worst. The searches must
    pickle, so their own toolboxes keep the built-in map.
    """

    def __init__(
        self,
        searches: Sequence[Search],
        map: Map = map,
        epoch: int = _EPOCH,
        migrate: Migration = _best_for_worst,
    ) -> None:
        if not searches or epoch < 1:
            raise ValueError("islands need at least one search, and an epoch of at least one evaluation")
        self.searches, self.map, self.epoch, self.migrate = searches, map, epoch, migrate
        self._blanks = [pickle.dumps(search) for search in searches]
        self._gather()

    def _gather(self) -> None:
        self.evaluations = sum(search.evaluations for search in self.searches)
        self.population = [
            each for search in self.searches if search.evaluations for each in search.population
        ]

    def step(self, limit: int = sys.maxsize) -> None:
        if all(search.evaluations for search in self.searches):
            self.migrate([search.population for search in self.searches])
        epochs = [
            _Epoch(blank, pickle.dumps(search.state()), random.getrandbits(64), self.epoch, limit)
            for blank, search in zip(self._blanks, self.searches, strict=True)
        ]
        for search, epoch, (spent, state) in zip(
            self.searches, epochs, list(self.map(_live, epochs)), strict=True
        ):
            if spent > limit:  # The islands before it have left less than it took.
                spent, state = _live(epoch._replace(limit=limit))
            search.restore(state)
            limit -= spent
            if not limit:
                break
        self._gather()

    def state(self) -> dict[str, Any]:
        return {"islands": [search.state() for search in self.searches]}

    def restore(self, state: dict[str, Any]) -> None:
        for search, own in zip(self.searches, state["islands"], strict=True):
            search.restore(own)
        self._gather()


def eaIslands(
    searches: Sequence[Search],
    ngen: int | None = None,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    map: Map = map,
    epoch: int = _EPOCH,
    migrate: Migration = _best_for_worst,
    max_evaluations: int | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
) -> tuple[list[Any], Any]:
    """Run `Islands` through epochs 0 to `ngen`; return (all the islands' individuals, logbook)."""
    return drive(
        Islands(searches, map, epoch, migrate),
        ngen,
        max_evaluations=max_evaluations,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
