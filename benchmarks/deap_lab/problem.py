"""What the runner needs from a problem."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from deap_common.search import Search

Map = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class Options:
    """The choices that define a problem. `problem` is a built-in name or a problem file's path."""

    problem: str
    encoding: str | None = None
    search: str = "default"
    data: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Further choices, from `--set KEY=VALUE` or a suite file. A problem refuses keys that it lacks."""


@dataclass
class Outcome:
    """The winner of a run, ready to store and to show."""

    solved: bool
    metrics: dict[str, Any]
    """Figures of the delivered winner, without timings."""
    files: dict[str, str | bytes]
    """Contents by file name, such as `best.cir`."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further entries of `result.json`."""
    plots: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    """By title, functions that draw on the matplotlib axes given to them."""


class Problem(Protocol):
    """Built by a problem module's `build(options)`, which raises ValueError or OSError on a user's mistake.

    Building reads every input at once, and is repeated for each resume and each slice of a suite. So
    the answers of `finished` and `deliver` depend on the search alone.
    """

    encoding: str
    budget: int
    """Evaluations, where the user names no number."""
    stops_when_solved: bool
    inputs: list[Path]
    """The user's files that define the problem."""

    def search(self, map: Map, /) -> Search:
        """A new search whose toolbox uses `map`. The random generators are already seeded."""

    def finished(self, search: Search) -> bool:
        """Asked after each step: is it solved or, if not `stops_when_solved`, at zero error?"""

    def describe(self, individual: Any) -> dict[str, float]:
        """`genome_length` and `devices` of an individual, for the run's history."""

    def deliver(self, search: Search) -> Outcome:
        """Choose, check and export the winner, leaving the search as it is."""
