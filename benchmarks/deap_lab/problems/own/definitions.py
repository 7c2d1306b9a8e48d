"""The names that the runner looks for in a user's Python file, and its functions as a search calls them."""

import pickle
import random
import zlib
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import Field

from deap_common.mistakes import SettingError
from deap_common.neuroevolution.scoring import takes_seed
from deap_common.search import seeded
from deap_common.settings import Settings, Whole
from deap_lab.script import Member, Script

_SCORES = ("cost", "fitness", "validate")
_EXTRAS = ("metrics", "plot")


class Definitions(Settings):
    script: Script
    parts: Any = None
    """The file's `nset` or `dset`."""
    toolbox: Any = None
    cost: Member | None = None
    fitness: Member | None = None
    validate_: Member | None = Field(None, alias="validate")
    metrics: Member | None = None
    plot: Member | None = None
    SOLVED_AT: float | None = Field(None, allow_inf_nan=False)
    EVALUATIONS: Whole = Field(100_000, ge=1)
    SETTINGS: dict[str, Any] = Field({})

    @classmethod
    def of(cls, script: Script) -> Self:
        module = script.module()
        names = vars(module)
        functions = [name for name in _SCORES if callable(names.get(name))]
        # A file may well import these two, from scikit-learn or matplotlib.
        functions += [
            name for name in _EXTRAS if getattr(names.get(name), "__module__", "") == module.__name__
        ]
        if {"cost", "fitness"} <= set(functions):
            raise SettingError(
                "define `cost`, which is minimised, or `fitness`, which is maximised, but not both"
            )
        return cls.read(
            {"script": script, "parts": names.get("nset", names.get("dset")), "toolbox": names.get("toolbox")}
            | {name: Member(script, name) for name in functions}
            | {name: names[name] for name in cls.model_fields if name.isupper() and name in names}
        )


class Score:
    """A user's function as a DEAP evaluation. `make` decodes an individual into what the function takes."""

    def __init__(self, member: Member, make: Callable[[Any], Any] | None = None) -> None:
        self.member, self.make = member, make
        self.__qualname__ = member.__qualname__

    def __call__(self, item: Any) -> tuple[float, ...]:
        return self._values(item)

    def _values(self, item: Any, **keywords: Any) -> tuple[float, ...]:
        values = self.member(self.make(item) if self.make else item, **keywords)
        if isinstance(values, float):
            return (values,)
        if isinstance(values, tuple):  # An `Episode` must stay one.
            return values
        if np.asarray(values).dtype.kind not in "biuf":
            raise ValueError(f"`{self.__qualname__}` must return a number, not {values!r:.80}")
        return tuple(np.ravel(values).astype(float).tolist())


class SeededScore(Score):
    def __call__(self, item: Any, seed: int = 0) -> tuple[float, ...]:
        return self._values(item, seed=seed)


def score(member: Member, make: Callable[[Any], Any] | None = None) -> Score:
    """It takes a seed if the user's function does."""
    return (SeededScore if takes_seed(member.function) else Score)(member, make)


def with_seed(function: Score, item: Any, seed: int) -> tuple[float, ...]:
    """Call a score so that all its noise follows from `seed`."""
    with seeded(seed):
        return function(item, seed) if isinstance(function, SeededScore) else function(item)


def by_genome(function: Score, individual: Any) -> tuple[float, ...]:
    """For searches that give no seeds: a genome then has one score, on whichever worker."""
    return with_seed(
        function, individual, zlib.crc32(repr(np.array(individual, object).tolist()).encode()) // 2
    )


def draws_randomly(function: Score, individual: Any) -> bool:
    """Try a score once, and say whether it takes a seed or uses the global generators."""

    def states() -> Any:
        return random.getstate(), pickle.dumps(np.random.get_state())

    before = states()
    function(individual)
    return isinstance(function, SeededScore) or states() != before
