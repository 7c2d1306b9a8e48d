"""Sizing a design by damped least squares, within its ranges, on the logarithms of its sizes."""

import math
from typing import Any

import numpy as np

from ..devices.kit import Design, Kit
from ..goals.objective import Candidate, Objective, Variables
from ..simulation.system import Floats
from .draft import new_family
from .least_squares import best_step

_LONGEST_STEP = 2.0
_SLOW, _STALLED = 0.1, 0.005
"""Falls of the loss in one round: below the first a new link is tried, and below the second sizing ends."""
_HOPE = 5
"""Sizing ends if this many more rounds like the last would not beat the rival."""


class Space:
    """The variables of a design: one for each family of sizes that has a derivative."""

    def __init__(self, kit: Kit, design: Design) -> None:
        numbers, known = np.full(design.values.shape, -1, np.int32), dict[tuple[int, int, int], int]()
        families = None if design.families is None else design.families.tolist()
        self.places: list[tuple[int, int]] = []
        """For each variable, the part and the size that stand for it."""
        limits: list[tuple[float, float]] = []
        for part, kind in enumerate(design.kinds.tolist()):
            for at, size in enumerate(kit.components[kind].sizes):
                if not size.choices:
                    numbers[part, at] = known.setdefault(
                        (kind, at, families[part][at] if families else part), len(known)
                    )
                    if len(known) > len(limits):
                        limits.append((size.low, size.high))
                        self.places.append((part, at))
        self.variables, self._sized = Variables(numbers, len(known)), numbers >= 0
        self.low, self.high = np.log(np.array(limits, float).reshape(-1, 2)).T.copy()
        self._first = np.array([part * design.values.shape[1] + at for part, at in self.places], np.int64)

    def point(self, design: Design) -> Floats:
        return np.log(design.values.take(self._first))

    def design(self, like: Design, point: Floats) -> Design:
        return self.exactly(like, np.exp(point))

    def exactly(self, like: Design, sizes: Floats) -> Design:
        return like._replace(values=np.where(self._sized, sizes[self.variables.numbers], like.values))


class Model:
    """A candidate's linearised response, and the room that its variables have."""

    def __init__(
        self, objective: Objective, candidate: Candidate, links: bool = False, held: Any = None
    ) -> None:
        self.objective, self.candidate = objective, candidate
        self.space: Space = space_of(objective, candidate)
        self.jacobian = objective.differentiate(candidate, self.space.variables, links)
        self.point = self.space.point(candidate.design)
        self.low = np.minimum(
            np.maximum(self.space.low - self.point, -_LONGEST_STEP), self.space.high - self.point
        )
        self.high = np.maximum(np.minimum(self.space.high - self.point, _LONGEST_STEP), self.low)
        if held is not None:
            self.low[held] = self.high[held] = 0
        self.damping = 0.05 * candidate.squares

    def step(self, response: Floats, taken: Floats | float = 0.0) -> tuple[Floats, float]:
        """What best cancels the errors that a step has `taken` us to, and the squares that it leaves."""
        objective, weights = self.objective, self.candidate.weights
        return best_step(
            self.jacobian,
            response,
            objective.lower,
            objective.upper,
            weights,
            self.damping,
            self.low - taken,
            self.high - taken,
        )

    def with_lever(self, shift: Floats, most: float) -> float:
        """The squares that are left if a further variable can add from none to `most` of a shift."""
        jacobian, objective, own = (
            np.column_stack([self.jacobian, shift * most]),
            self.objective,
            self.candidate,
        )
        low, high = np.append(self.low, 0.0), np.append(self.high, 1.0)
        return best_step(
            jacobian, own.response, objective.lower, objective.upper, own.weights, self.damping, low, high
        )[1]


def space_of(objective: Objective, candidate: Candidate) -> Space:
    memory = candidate.trial.memory
    if "space" not in memory:
        memory["space"] = Space(objective.sheet.kit, candidate.design)
    return memory["space"]


def _attempt(model: Model, step: Floats, gain: float) -> Candidate:
    """Take a step that should save `gain` squares.

    The valleys are narrow and curved, so a step that falls short is steered back with the same derivatives.
    """
    base, objective, space = model.candidate, model.objective, model.space
    moved = objective.score(space.design(base.design, model.point + step), base)
    for _ in range(2):
        if moved.squares == math.inf or base.squares - moved.squares > 0.6 * gain:
            break
        correction, left = model.step(moved.response, step)
        if left > min(base.squares, 0.8 * moved.squares):
            break
        step = step + correction
        again = objective.score(space.design(base.design, model.point + step), moved)
        if again.squares >= moved.squares:
            break
        moved = again
    return moved


def size(
    objective: Objective,
    candidate: Candidate,
    rival: float = math.inf,
    rounds: int = 15,
    held: Any = None,
    grow: bool = False,
) -> Candidate:
    """Levenberg-Marquardt steps, for as long as they pay and the candidate may yet beat the loss `rival`.

    The variables that are `held` stay. With `grow`, absent links are added where they help most.
    """
    stiffness = 0.1
    for done in range(rounds):
        if not 0 < candidate.squares < math.inf or not space_of(objective, candidate).variables.size:
            break
        before, model = candidate, Model(objective, candidate, grow, held)
        for _ in range(3):
            model.damping = stiffness * before.squares
            step, left = model.step(before.response)
            if (gain := before.squares - left) < _STALLED * before.squares:
                if stiffness < 0.01:
                    break
                stiffness /= 10
                continue
            moved = _attempt(model, step, gain)
            if moved.squares < before.squares:
                candidate = moved
                stiffness *= 0.3 if before.squares - moved.squares > 0.5 * gain else 1.5
                break
            stiffness *= 8
        if grow and before.links is not None and before.loss - candidate.loss < _SLOW:
            candidate = _grow_link(model, candidate)
        progress = before.loss - candidate.loss
        if progress < _STALLED or (done and candidate.loss - _HOPE * progress > rival):
            break
    return candidate


def _linkable(kit: Kit, design: Design) -> list[tuple[int, int]]:
    """The kinds that may be added as a link, each with 0 for a conductance or 1 for a capacitance."""
    counts = np.bincount(design.kinds, minlength=kit.devices)
    room = counts[: kit.devices].sum() < kit.max_devices
    capacitors = [
        (kind, 1)
        for kind, each in enumerate(kit.components[: kit.devices])
        if room and each.passive == "C" and each.sizes and counts[kind] < (each.limit or math.inf)
    ]
    return [(kit.resistor, 0), *capacitors[:1]]


def _grow_link(model: Model, best: Candidate) -> Candidate:
    """Try the absent resistors and capacitors that the adjoints favour most."""
    objective, base, kit = model.objective, model.candidate, model.objective.sheet.kit
    design, errors = base.design, objective.residual(base.response)
    if (
        len(design.kinds) >= (objective.prices.max_parts or objective.sheet.rules.max_parts)
        or base.links is None
    ):
        return best
    ends = np.column_stack(np.tril_indices(design.nodes, -1))
    after = base.response + model.jacobian @ model.step(base.response)[0]
    weights = base.weights * ((errors != 0) | (objective.residual(after) != 0))
    slopes = model.jacobian * weights[:, None]
    normal = slopes.T @ slopes
    normal.flat[:: len(normal) + 1] += model.damping + 1e-9 + 1e-13 * normal.trace()
    options = []
    for kind, which in _linkable(kit, design):
        weighted, limits = base.links[:, :, which] * weights[:, None], kit.components[kind].sizes[0]
        left = weighted - slopes @ np.linalg.solve(normal, slopes.T @ weighted)
        pull, curvature = -((errors * weights) @ left), np.abs(np.einsum("ij,ij->j", left, weighted)) + 1e-300
        least, most = (limits.low, limits.high) if which else (1 / limits.high, 1 / limits.low)
        amounts = np.minimum(np.maximum(pull / curvature, least), most)
        savings = np.nan_to_num(amounts * (2 * pull - amounts * curvature))
        taken = np.sort(design.pins[design.kinds == kind, :2], axis=1)
        savings[taken[:, 1] * (taken[:, 1] - 1) // 2 + taken[:, 0]] = 0
        options += [(savings[at], kind, which, at, amounts[at]) for at in np.argsort(-savings)[:2].tolist()]
    for saving, kind, which, at, amount in sorted(options, reverse=True)[:2]:
        if saving < 3 * objective.price(base.squares) * base.squares:
            break
        step = model.step(base.response + base.links[:, at, which] * amount)[0]
        for _ in range(2):
            sized = model.space.design(design, model.point + step)
            grown = objective.score(_with_link(sized, kind, ends[at], amount if which else 1 / amount))
            if grown.loss < best.loss:
                return grown
            if grown.squares == math.inf:
                break
            correction, left = model.step(grown.response, step)
            if left > best.squares:
                break
            step = step + correction
    return best


def _with_link(design: Design, kind: int, ends: Any, value: float) -> Design:
    """The design with one more part of two terminals and one size."""

    def longer(rows: Any, filler: float) -> Any:
        return (
            None
            if rows is None
            else np.concatenate([rows, np.full((1, *rows.shape[1:]), filler, rows.dtype)])
        )

    pins, values = longer(design.pins, 0), longer(design.values, value)
    pins[-1, :2] = ends
    families, origins = longer(design.families, new_family()), longer(design.origins, -1)
    return Design(longer(design.kinds, kind), pins, values, design.nodes, families, origins)
