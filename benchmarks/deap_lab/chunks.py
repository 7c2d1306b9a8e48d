"""Many evaluations in one message, since a message costs more than an evaluation."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, pairwise, starmap
from typing import Any

from deap_lab.problem import Map

# With one chunk each, SCOOP often runs them all in one process.
_CHUNKS_FOR_EACH_WORKER = 4


def split(rows: Sequence[Any], count: int) -> list[Sequence[Any]]:
    """At most `count` consecutive pieces, none empty, whose lengths differ by one at most."""
    count = min(count, len(rows))
    edges = [len(rows) * index // max(count, 1) for index in range(count + 1)]
    return [rows[start:end] for start, end in pairwise(edges)]


def apply(function: Callable[..., Any], rows: Iterable[tuple[Any, ...]]) -> list[Any]:
    return list(starmap(function, rows))


def chunked(map: Map, workers: int) -> Map:
    """Adapt any executor's `map` so that it sends a few large tasks to each of its `workers`.

    `toolbox.register("map", chunked(scoop.futures.map, scoop.SIZE))` serves every stock DEAP loop.
    """
    if workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    return partial(_map_in_chunks, map, workers * _CHUNKS_FOR_EACH_WORKER)


def _map_in_chunks(
    map: Map, count: int, function: Callable[..., Any], *iterables: Iterable[Any]
) -> list[Any]:
    chunks = split(list(zip(*iterables, strict=False)), count)
    return list(chain.from_iterable(map(partial(apply, function), chunks)))
