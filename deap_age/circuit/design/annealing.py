"""Improving a design within a budget: structural moves, each sized before it is judged, by annealing."""

import itertools
import math
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ..devices.kit import Design
from ..goals.datasheet import Datasheet
from ..goals.focus import Focus
from ..goals.objective import Budget, Candidate, Objective, Prices, Spent
from ..goals.standing import standing
from .draft import Draft
from .edits import remove_part
from .moves import MOVES, SHRINKING, Move
from .sizing import Model, size
from .snapping import Grids, nearest, snap


@dataclass(frozen=True)
class Annealing:
    """The constants of `mutDesign`."""

    moves: Mapping[Move, float] = field(default_factory=lambda: MOVES)
    prices: Prices = field(default_factory=Prices)
    variants: int = 5
    """Outcomes of a move that are simulated for the one that is sized, since sizing costs several times
    more."""
    second_move: float = 0.12
    """The share of outcomes that get another move too, as some changes only pay together."""
    shedding: float = 0.2
    """The share of moves that only look for a part to spare, where limits are all that count."""
    making_room: float = 0.4
    """Near a limit on the parts, the share of moves that first remove some."""
    heat: float = 0.5
    """The mean rise in loss that is accepted, in prices of a part."""
    reserve: float = 0.1
    """The share of the budget that is kept for snapping."""
    grows: bool = True
    """Whether sizing adds the absent links that the adjoints favour."""
    sizes: bool = True
    """Whether a move's outcome is sized."""


def levels(candidate: Candidate) -> list[float]:
    """The mean voltage of each of a design's nodes, if an embedded analysis tells."""
    trial = candidate.trial
    for outcome in trial.outcomes if trial.converged and trial.mounted else ():
        found = getattr(outcome.solution, "bias", outcome.solution)
        if hasattr(found, "states"):
            return found.states.mean(axis=(0, 1))[trial.mounted[outcome.bench].places].tolist()
    return []


def any_move(moves: Mapping[Move, float]) -> Move:
    return random.choices(list(moves), list(moves.values()))[0]


def outcomes(draft: Draft, settings: Annealing) -> tuple[Move, list[Design]]:
    """A random move, and some different designs that it gives."""
    room = max(settings.prices.max_parts or draft.sheet.rules.max_parts + 1, len(draft.parts))
    full = remove_part in settings.moves and (
        len(draft.parts) + 3 >= room or len(draft.kinds()) < draft.kit.devices
    )
    for _ in range(200):
        move, found = any_move(settings.moves), dict[bytes, Design]()
        crowded = full and random.random() < settings.making_room
        for turn in range(4 * settings.variants):
            variant = draft.copy()
            for _ in range(random.randint(1, 3) if crowded and move not in SHRINKING else 0):
                remove_part(variant)
            if not move(variant):
                if turn > 1 and not found:
                    break
                continue
            if random.random() < settings.second_move:
                any_move(settings.moves)(variant)
            if (design := variant.design()) is not None and len(design.kinds) <= room:
                found[design.key] = design
            if len(found) == settings.variants:
                break
        if found:
            break
    return move, list(found.values())


def _promise(model: Model, child: Candidate, shrunk: bool) -> float:
    """A guess at a child's loss once it is sized, by the derivatives of its parent."""
    parent, squares = model.candidate, model.step(child.response)[1] + 0.001 * child.squares
    if shrunk:
        return math.log(squares + 1e-12) / 2 + model.objective.price(parent.squares) * len(child.design.kinds)
    shift = child.response - parent.response
    if np.abs(shift).max(initial=0) < 1e-3 * math.sqrt(parent.squares):
        return math.inf
    # A new part can usually be made to act more weakly or more strongly, so its direction counts most.
    return 0.45 * math.log(min(model.with_lever(shift, 10.0), squares) + 1e-12) + 0.05 * math.log(
        squares + 1e-12
    )


class _Annealer:
    def __init__(self, sheet: Datasheet, grids: Grids, budget: Budget, settings: Annealing) -> None:
        self.sheet, self.grids, self.budget, self.settings = sheet, grids, budget, settings
        self.focus = Focus(sheet, budget, settings.prices)
        self.records: list[Candidate] = []
        """The candidates that set records on the present objective, the best last."""
        self.best: Candidate | None = None
        """The best whose sizes are on their grids."""

    @property
    def objective(self) -> Objective:
        return self.focus.objective

    def _sized(self, candidate: Candidate, rival: float = math.inf) -> Candidate:
        """A sized candidate that has been checked, if it is worth that."""
        if self.settings.sizes:
            candidate = size(self.objective, candidate, rival, grow=self.settings.grows)
        return self.objective.check(candidate) if candidate.loss < rival else candidate

    def offspring(self, parent: Candidate, draft: Draft, rival: float) -> Candidate:
        """Size the most promising of a few outcomes of one move."""
        objective, settings = self.objective, self.settings
        if not objective.centred and SHRINKING[0] in settings.moves and random.random() < settings.shedding:
            settings = replace(settings, moves=dict.fromkeys(SHRINKING, 1), variants=2 * settings.variants)
        move, designs = outcomes(draft, settings)
        if not designs:
            self.budget.pay()
        children = [objective.score(design, rival=rival + 2) for design in designs]
        children = [child for child in children if child.squares < math.inf]
        if parent.squares < math.inf and len(children) > 1 and self.settings.sizes and random.random() < 0.7:
            model = Model(objective, parent)
            children.sort(key=lambda child: min(_promise(model, child, move in SHRINKING), child.loss))
        else:
            children.sort(key=lambda child: child.loss)
        for child in children[:3]:
            if not objective.check(child, quick=True).fault:
                if objective.sigmas is not None and child.guards is None:
                    child = objective.score(child.design, child)
                return (
                    objective.check(child)
                    if move in SHRINKING and child.loss < parent.loss
                    else self._sized(child, rival)
                )
        return parent

    def offer(self, candidate: Candidate, daring: float = 0.0) -> None:
        snapped = snap(self.objective, candidate, self.grids, daring)
        if self.best is None or snapped.loss < self.best.loss:
            snapped = self.objective.check(snapped)
            self.best = snapped if self.best is None or snapped.loss < self.best.loss else self.best

    def _widened(self, candidate: Candidate, at_once: bool = False) -> Candidate:
        while at_once or self.focus.due(candidate):
            before, at_once = self.objective, False
            try:
                candidate = self.focus.widen(candidate)
                kept = self.best and self.objective.check(self.objective.score(self.best.design))
            except Spent:
                self.focus.objective = before  # The records are still those of the old one.
                raise
            self.best, self.records = kept, [candidate]
            if candidate.squares < math.inf and (sized := self._sized(candidate)).loss < candidate.loss:
                self.records.append(candidate := sized)
            if kept is not None and kept.loss < candidate.loss:
                self.records.append(candidate := kept)
        return candidate

    def climb(self, start: Design) -> None:
        """Anneal until the budget is spent."""
        self.best = current = self.objective.check(self.objective.score(start))
        self.records = [current]
        if not self.focus.due(current) and (sized := self._sized(current)).loss < current.loss:
            self.records.append(current := sized)
        drafted, draft, offered = None, None, self.best
        while True:
            if current.loss < self.records[-1].loss:
                self.records.append(current)
            current = self._widened(current)
            if (
                current.met
                and current is self.records[-1]
                and current is not offered
                and not self.focus.rough
            ):
                if not self.focus.holds(current):
                    current = self._widened(current, at_once=True)
                offered = current
                for turn in range(1 if self.objective.aims else 4):
                    self.offer(current, 0.4 * turn)
                    if self.best is not None and self.best.loss < current.loss + 0.1:
                        break
            if not self.settings.moves:
                return
            if draft is None or drafted is not current:
                drafted, draft = current, Draft(self.sheet, current.design, levels(current))
            rival = current.loss + self.settings.heat * self.objective.price(
                current.squares
            ) * random.expovariate(1)
            child = self.offspring(current, draft, rival)
            current = child if child.loss < rival else current

    def finish(self) -> None:
        """Snap until the budget is spent. It is partly luck, and a delicate record may lose to another."""
        for turn in itertools.count():
            hopeful = [
                each for each in self.records[::-1] if self.best is None or each.loss < self.best.loss - 0.003
            ]
            if not hopeful or hopeful[0].squares == math.inf or (turn > 1 and not self.grids):
                return
            self.budget.pay()
            self.offer(hopeful[min(turn // 2, len(hopeful) - 1) if turn % 2 else 0], min(0.2 * turn, 1))


def improve(sheet: Datasheet, start: Design, grids: Grids, evaluations: int, settings: Annealing) -> Design:
    """The best design on the `grids` that so many evaluations reach from a start."""
    reserve = int(settings.reserve * evaluations)
    annealer = _Annealer(sheet, grids, budget := Budget(evaluations - reserve), settings)
    with np.errstate(all="ignore"):
        with suppress(Spent):
            annealer.climb(start)
        budget.left += reserve
        with suppress(Spent):
            annealer.finish()
    found = nearest(annealer.best.design, grids) if annealer.best else start
    if annealer.focus.rough or found.key == start.key:
        return found
    # The objective may have left out what a change spoils, and a solution is not given up.
    before = standing(sheet, start, settings.prices)
    return start if before.solved and before.loss < standing(sheet, found, settings.prices).loss else found
