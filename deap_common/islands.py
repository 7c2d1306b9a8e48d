"""Several searches side by side, which exchange individuals through DEAP's migration."""

import math
import pickle
import random
import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from deap_common.fitness import merit
from deap_common.foresight import Answers, Foreseeable
from deap_common.genome import dump_individual, load_individual
from deap_common.search import Map, Search, drive, seeded

Migration = Callable[[list[list[Any]]], object]
Effort = Callable[[Any], float]

_EPOCH = 2000
_EFFORT_SAMPLE = 3
_OUTGROWN = 1.25
"""A step this much longer than an epoch lengthens all epochs. Work that was begun early is then lost."""


class _Epoch(NamedTuple):
    """One island's task."""

    search: bytes
    state: dict[str, Any]
    arrival: dict[str, Any] | None
    seed: int
    limit: int
    surplus: float


class _Ending(NamedTuple):
    evaluations: int
    state: dict[str, Any]
    best: dict[str, Any]
    surplus: float = 0.0
    """The effort by which the last step overran the epoch, and which the next epoch is spared."""
    longest: float = 0.0
    """The effort of the longest step."""


def _live(length: float, effort: Effort | None, epoch: _Epoch) -> _Ending:
    from deap import tools

    search = pickle.loads(epoch.search)
    search.restore(pickle.loads(pickle.dumps(epoch.state)))  # The task stays as it is, so it can be repeated.
    effort = effort or getattr(search, "effort", None)
    start, done, longest = search.evaluations, epoch.surplus, 0.0
    with seeded(epoch.seed):
        if epoch.arrival is not None and len(search.population) > 1:  # None gives up its only individual.
            arrival = load_individual(type(search.population[0]), epoch.arrival)
            tools.migRing([[arrival], search.population], 1, tools.selBest, tools.selWorst)
        while done < length and (left := epoch.limit - (search.evaluations - start)) > 0:
            before = search.evaluations
            search.step(left)
            each = statistics.fmean(map(effort, search.population[:_EFFORT_SAMPLE])) if effort else 1
            taken = each * (search.evaluations - before)
            done, longest = done + taken, max(longest, taken)
    best = dump_individual(max(search.population, key=merit))
    surplus = min(max(done - length, 0), length - 1)
    return _Ending(search.evaluations - start, search.state(), best, surplus, longest)


def _following(seed: int) -> int:
    return random.Random(f"after {seed}").getrandbits(64)


class Islands:
    """A search made of searches. A step is one migration, then one epoch on each island as a task of `map`.

    An epoch is as many whole steps as it takes to spend `epoch` evaluations, less what the last one overran.
    Each counts for `effort(individual)`, so that islands of costly individuals take no longer than the
    others. That is by default the search's own `effort` if it has one, and otherwise 1. If one island's steps
    outgrow the epoch, all epochs grow to match.

    By default each island's best of the epoch before last replaces the next one's worst, and the delay
    lets `Workers` keep busy. `migrate` edits the list of all populations in place instead. The searches
    must pickle, so their own toolboxes keep the built-in map.
    """

    def __init__(
        self,
        searches: Sequence[Search],
        map: Map = map,
        epoch: int = _EPOCH,
        migrate: Migration | None = None,
        effort: Effort | None = None,
    ) -> None:
        if not searches or epoch < 1:
            raise ValueError("islands need at least one search, and an epoch of at least one evaluation")
        self.searches, self.map, self.epoch, self.migrate, self.effort = searches, map, epoch, migrate, effort
        self._blanks = [pickle.dumps(search) for search in searches]
        self._seeds = [random.getrandbits(64) for _ in searches]
        self._surpluses = [0.0] * len(searches)
        self._longest = 0.0
        """The effort of the last step that outgrew the epoch."""
        self._bests: list[list[dict[str, Any]]] = []
        """Each island's best after the last two epochs, the older first."""
        self._usual = float(epoch)
        """The evaluations that an epoch has lately taken. It decides only how tasks are sent."""
        self._gather()

    def _gather(self) -> None:
        self.evaluations = sum(search.evaluations for search in self.searches)
        self.population = [
            each for search in self.searches if search.evaluations for each in search.population
        ]

    def step(self, limit: int = sys.maxsize) -> None:
        """Advance every island by an epoch, scoring at most `limit` candidates in all."""
        if self.migrate is not None and all(search.evaluations for search in self.searches):
            self.migrate([search.population for search in self.searches])
        length = max(self.epoch, self._longest)
        live = partial(_live, length, self.effort)
        endings: list[_Ending] = []
        while limit > 0 and len(endings) < len(self.searches):
            places = range(len(self.searches))[len(endings) :][: math.ceil(limit / self._usual)]
            # A task that holds a distant limit could not be foreseen.
            distant = bool(self._bests) and limit > self._usual * len(self.searches)
            epochs = [self._task(place, sys.maxsize if distant else limit) for place in places]
            foreseeable = self.migrate is None and len(places) == len(self.searches)
            answers = list(self.map(Foreseeable(live, self._foresee) if foreseeable else live, epochs))
            for place, epoch, ending in zip(places, epochs, answers, strict=True):
                if ending.evaluations > limit > 0:  # The islands before it have left less than it took.
                    ending = live(epoch._replace(limit=limit))
                if limit > 0:
                    self.searches[place].restore(ending.state)
                    self._surpluses[place] = ending.surplus
                    endings.append(ending)
                    limit -= ending.evaluations
        self._seeds = list(map(_following, self._seeds))
        if len(endings) == len(self.searches):
            self._usual = statistics.fmean(ending.evaluations for ending in endings)
            self._bests = [*self._bests[-1:], [ending.best for ending in endings]]
            if (longest := max(ending.longest for ending in endings)) > _OUTGROWN * length:
                self._longest = longest
        self._gather()

    def _task(self, place: int, limit: int) -> _Epoch:
        state, arrival = self.searches[place].state(), self._arrival(place)
        return _Epoch(self._blanks[place], state, arrival, self._seeds[place], limit, self._surpluses[place])

    def _arrival(self, place: int) -> dict[str, Any] | None:
        return self._bests[0][place - 1] if self._bests and self.migrate is None else None

    def _foresee(self, place: int, epoch: _Epoch, answers: Answers) -> _Epoch | None:
        neighbour = (place - 1) % len(self.searches)
        if len(answers) == 1 and self._bests:
            arrival = self._bests[-1][neighbour]
        elif ending := answers[max(len(answers) - 2, 0)].get(neighbour):
            arrival = ending.best
        else:
            return None
        own = answers[-1][place]
        return _Epoch(epoch.search, own.state, arrival, _following(epoch.seed), sys.maxsize, own.surplus)

    def state(self) -> dict[str, Any]:
        """All that has changed since construction, as plain data that `json` can write."""
        islands = [search.state() for search in self.searches]
        return {
            "islands": islands,
            "seeds": self._seeds,
            "bests": self._bests,
            "surpluses": list(self._surpluses),
            "longest": self._longest,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state()` of a search that was built with the same arguments."""
        for search, own in zip(self.searches, state["islands"], strict=True):
            search.restore(own)
        # Version 1 has none of these.
        self._seeds, self._bests = state.get("seeds", self._seeds), state.get("bests", [])
        self._surpluses = list(state.get("surpluses", [0.0] * len(self.searches)))
        self._longest = state.get("longest", 0.0)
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
    migrate: Migration | None = None,
    effort: Effort | None = None,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    stop: Callable[[list[Any]], bool] | None = None,
) -> tuple[list[Any], Any]:
    """Run `Islands` through epochs 0 to `ngen`; return (all the islands' individuals, logbook)."""
    return drive(
        Islands(searches, map, epoch, migrate, effort),
        ngen,
        max_evaluations=max_evaluations,
        max_seconds=max_seconds,
        stop=stop,
        stats=stats,
        halloffame=halloffame,
        verbose=verbose,
    )
