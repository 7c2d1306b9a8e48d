"""What the runner needs from a problem."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from deap_common.search import Map as Map
from deap_common.search import Search


@dataclass(frozen=True)
class Options:
    """The choices that define a problem. `problem` is a built-in name or a problem file's path."""

    problem: str
    encoding: str | None = None
    search: str = "default"
    data: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Further choices, from `--set KEY=VALUE` or a suite file. A problem refuses keys that it lacks."""

    def __post_init__(self) -> None:
        if self.search not in ("default", "paper"):
            raise ValueError(f"the search must be default or paper, not {self.search!r}")


class Table(NamedTuple):
    """A problem's own account of its winner, such as a datasheet. A cell is text, a number or None."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    missed: Collection[int] = ()
    """The numbers, from 0, of the rows that fall short. They are marked."""


@dataclass
class Outcome:
    """The winner of a run, ready to store and to show."""

    solved: bool
    metrics: dict[str, Any]
    """Figures of the delivered winner, without timings."""
    files: dict[str, str | bytes]
    """Contents by file name, such as `best.cir`."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further entries of `result.json`. A circuit's "ngspice" has "checked" and "confirmed"."""
    plots: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    """By title, functions that draw on the matplotlib axes given to them."""
    tables: list[Table] = field(default_factory=list)
    """They lead the summary and the report."""
    remark: str = ""
    """What the headline must add to its verdict, such as "meets the goals with exact parts only"."""


class Problem(Protocol):
    """Built by a problem module's `build(options)`, which raises ValueError or OSError on a user's mistake.

    Building reads every input at once, and is repeated for each resume and on each worker of a suite. One
    problem may serve several runs, so the answers of `finished` and `deliver` depend on the search alone.

    A problem may also have `reading`, lines of text that tell the user what it took their files to say.
    They are printed before the search starts. And it may have `no_islands`, the reason why it cannot run on
    islands. If its search has a `share` of a limit of its own, its `budget` is that limit, in its `unit`.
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
        """`genome_length` and, if it has any, `devices` of an individual, for the run's history."""

    def deliver(self, search: Search) -> Outcome:
        """Choose, check and export the winner, leaving the search as it is."""
