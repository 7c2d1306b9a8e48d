"""The strong circuit search as DEAP operators. They edit a genome in place, and leave its fitness alone."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deap_age._encoding import CannotEncode

from ..coding.write_back import write_back
from ..design.annealing import Annealing, improve, outcomes
from ..design.draft import Draft
from ..design.edits import remove_part, shake
from ..design.moves import MOVES, RESIZING, Move
from ..devices.kit import Design, in_range
from ..goals.objective import Prices
from ..goals.standing import standing
from ..problem.specification import Specification
from ..simulation.circuit import Circuit

Term = Callable[[Circuit], float]
"""A user's own term of the cost. A circuit's cost is multiplied by e to the power of what it returns."""

SIZING = Annealing(grows=False, reserve=0.3)
"""A given structure has few moves to try, so more of the evaluations go to the values that parts can have."""


@dataclass(frozen=True)
class _OnDesign:
    term: Term
    spec: Specification

    def __call__(self, design: Design) -> float:
        return self.term(self.spec.circuit(design))


def _prices(prices: Prices, spec: Specification, terms: Sequence[Term]) -> Prices:
    return (
        replace(prices, terms=(*prices.terms, *(_OnDesign(term, spec) for term in terms)))
        if terms
        else prices
    )


def cost(individual: Sequence[str], spec: Specification, terms: Sequence[Term] = ()) -> tuple[float]:
    """How far a genome's circuit is from the whole datasheet, raised by a price on its parts. Minimise it.

    It is the error in resolutions, over all corners and the spread of the parts. A solved circuit costs less
    than an unsolved one of its size, and with an `aim` far less.
    """
    design, prices = spec.built(individual), _prices(Prices(), spec, terms)
    with np.errstate(all="ignore"):
        loss = standing(spec.sheet, design, prices).loss
    return (math.exp(loss + prices.fault * (not buildable(spec, design))),)


def buildable(spec: Specification, design: Design) -> bool:
    """Whether all of a design's parts are within their ranges, and none is the leak of a floating node."""
    kit, rows = spec.dset.kit, zip(design.kinds.tolist(), design.values.tolist(), strict=True)
    return all(kind != kit.leak and in_range(kit.components[kind], values) for kind, values in rows)


def _draft(individual: Sequence[str], spec: Specification) -> Draft:
    """A genome's design, for editing. With a fixed topology, one that has lost it gets it back."""
    design, fixed = spec.built(individual), spec.dset.kit.topology
    if fixed is not None and not spec.dset.kit.labels(design):
        design = fixed._replace(labels=None)
    draft = Draft(spec.sheet, design)
    for part in draft.parts:
        part.values = [
            size.nearest(value) for size, value in zip(part.component.sizes, part.values, strict=True)
        ]
    return draft


def _written(individual: Any, spec: Specification, design: Design | None) -> tuple[Any]:
    if design is not None:
        with suppress(CannotEncode):  # It has outgrown the genome's limit, and so the parent stays.
            individual[:] = write_back(design, spec.dset, individual)
    return (individual,)


def _settings(spec: Specification, settings: Annealing, moves: Mapping[Move, float] | None) -> Annealing:
    if spec.dset.kit.topology is not None:
        settings = replace(settings, moves=RESIZING, grows=False)
    return settings if moves is None else replace(settings, moves=moves)


def mutDesign(
    individual: Any,
    spec: Specification,
    evaluations: int = 300,
    moves: Mapping[Move, float] | None = None,
    terms: Sequence[Term] = (),
    settings: Annealing = Annealing(),
) -> tuple[Any]:
    """Improve a genome's circuit for so many evaluations, and write the best back into the genome.

    It draws structural `moves` by their weights (by default `MOVES`), sizes each by least squares, and keeps
    those that pay. `terms` are those given to `cost`.
    """
    if evaluations < 1:
        raise ValueError(f"evaluations must be at least 1, not {evaluations}")
    settings = replace(_settings(spec, settings, moves), prices=_prices(settings.prices, spec, terms))
    start = _draft(individual, spec).design(by_force=True)
    return _written(individual, spec, start and improve(spec.sheet, start, spec.grids, evaluations, settings))


def mutSize(
    individual: Any, spec: Specification, evaluations: int = 100, terms: Sequence[Term] = ()
) -> tuple[Any]:
    """Size a genome's circuit by least squares, in at most so many evaluations, and keep its structure."""
    return mutDesign(individual, spec, evaluations, {}, terms, SIZING)


def mutStructure(individual: Any, spec: Specification, moves: Mapping[Move, float] = MOVES) -> tuple[Any]:
    """Make one structural move, which is neither simulated nor sized."""
    draft = _draft(individual, spec)
    draft.design(by_force=True)
    found = outcomes(draft, replace(_settings(spec, Annealing(moves), None), variants=1, second_move=0))[1]
    return _written(individual, spec, found[0] if found else None)


def mutRestart(individual: Any, spec: Specification, share: float | None = None) -> tuple[Any]:
    """Drop a `share` of the parts, by default up to a half, so that a stalled circuit can grow another way.

    With a fixed topology, it shakes the sizes instead.
    """
    draft = _draft(individual, spec)
    if spec.dset.kit.topology is not None:
        shake(draft)
        return _written(individual, spec, draft.design())
    kept = len(draft.parts) * (1 - (random.uniform(0.05, 0.5) if share is None else share))
    while len(draft.parts) > kept:
        remove_part(draft)
        draft.design(by_force=True)
    return _written(individual, spec, draft.design(by_force=True))
