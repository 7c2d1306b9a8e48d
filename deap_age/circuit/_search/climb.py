"""One stint of a lineage: structural moves, each sized before it is judged, and the write-back."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._encoding import CannotEncode
from deap_common.search import seeded

from .._coding.decode import decode_design
from .._coding.encode import encode_design
from .._problem.specification import Specification
from . import moves
from .draft import Draft
from .rounding import round_off
from .stages import add_stages
from .trials import Judge, Spent, Trial
from .tuning import Model, tune

Move = Callable[[Draft], bool]

_WEIGHTS: dict[Move, float] = {
    add_stages: 12,
    moves.add_device: 3,
    moves.insert_device: 2,
    moves.duplicate_device: 1,
    moves.replace_device: 1,
    moves.remove_device: 1,
    moves.move_terminal: 1,
    moves.split_node: 1,
    moves.add_link: 1,
    moves.move_link: 1,
    moves.remove_link: 3,
    moves.shake: 0.5,
}
_SHRINKING = (moves.remove_device, moves.remove_link)
_VARIANTS, _FRUGAL_VARIANTS = 4, 40
"""Children that are simulated for each one that is sized."""
_HEAT = 0.5
"""The mean rise in loss that is accepted, in prices of a part."""


def _any_move() -> Move:
    return random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]


def _promise(parent: Trial, child: Trial, model: Model, left: NDArray[np.float64], shrunk: bool) -> float:
    """A guess at a child's loss once it is sized. `left` is what sizing leaves of the parent's residual."""
    remainder = model.remainder(child.residual)
    squares = abs(child.residual @ remainder) + 0.001 * child.squares
    if shrunk:
        return math.log(squares + 1e-12) / 2 + model.judge.price(parent.squares) * child.part_count
    if np.abs(child.response - parent.response).max() < 1e-3 * math.sqrt(parent.squares):
        return math.inf
    # A new part can usually be made to act more weakly or more strongly, so its direction counts most.
    shift = child.residual - parent.residual
    pull, inertia = -float(shift @ left), abs(float(shift @ (remainder - left))) + 1e-300
    amount = min(max(pull, 0), 10 * inertia) / inertia
    scaled = abs(parent.residual @ left - amount * (2 * pull - amount * inertia))
    return 0.45 * math.log(scaled + 1e-12) + 0.05 * math.log(squares + 1e-12)


def _linearised(judge: Judge, parent: Trial) -> Model | None:
    if parent.squares == math.inf:
        return None
    return Model(judge, judge.differentiate(parent), parent.response, 0.05 * parent.squares)


def _screen(
    parent: Trial, model: Model | None, children: Iterable[Trial], shrunk: bool = False
) -> tuple[Trial, Trial]:
    """The most promising child, and the best as it stands. The parent fills in for either."""
    if model:
        left = model.remainder(parent.residual)
    chosen, least, best = parent, math.inf, parent
    for child in children:
        if child.squares < math.inf:
            promise = _promise(parent, child, model, left, shrunk) if model else child.loss
            chosen, least = (child, promise) if promise < least else (chosen, least)
            best = child if child.loss < best.loss else best
    return chosen, best


def _children(judge: Judge, draft: Draft, chosen: Iterable[Move], second_move: float) -> Iterator[Trial]:
    for move in chosen:
        variant = draft.copy()
        if move(variant):
            if random.random() < second_move:
                _any_move()(variant)
            yield judge.score(variant.design())


def _offspring(judge: Judge, parent: Trial, rival: float) -> Trial:
    """Size the most promising of a few outcomes of one move."""
    draft, model = Draft(parent.design, judge.dset, parent.levels()), _linearised(judge, parent)
    move = _any_move()
    chosen, _ = _screen(parent, model, _children(judge, draft, [move] * _VARIANTS, 0.1), move in _SHRINKING)
    if chosen is parent or (move in _SHRINKING and chosen.loss < parent.loss):
        return chosen
    return tune(judge, chosen, rival)


def _frugal_offspring(judge: Judge, parent: Trial, rival: float) -> Trial:
    """Where each derivative costs a simulation: shed parts often, and screen many moves for each sizing."""
    if random.random() < 0.3:
        for _ in range(parent.part_count):
            draft = Draft(parent.design, judge.dset, parent.levels())
            for child in _children(judge, draft, [random.choice(_SHRINKING)], 0):
                parent = child if child.loss < parent.loss else parent
        return parent
    draft = Draft(parent.design, judge.dset, parent.levels(), frugal=True)
    children = _children(judge, draft, (_any_move() for _ in itertools.count()), 0.3)
    chosen, best = _screen(parent, _linearised(judge, parent), itertools.islice(children, _FRUGAL_VARIANTS))
    if best is not parent and random.random() < 0.5:
        chosen = best
    return parent if chosen is parent else tune(judge, chosen, rival)


def _climb(judge: Judge, start: Trial, kick: bool) -> list[Trial]:
    """Anneal until the allowance is spent. Returns the trials that set records, the best first."""
    records = [start]
    with suppress(Spent):
        if kick:
            draft = Draft(start.design, judge.dset, start.levels())
            for _ in range(random.randint(1, 1 + len(draft.devices) // 2)):
                moves.remove_device(draft)
            records = [judge.score(draft.design())]
        current = tune(judge, records[0])
        while True:
            if current.loss < records[-1].loss:
                records.append(current)
            rival = current.loss + _HEAT * judge.price(current.squares) * random.expovariate(1)
            child = (_frugal_offspring if judge.needs_ngspice else _offspring)(judge, current, rival)
            current = child if child.loss < rival else current
    return records[::-1]


def _best_rounding(judge: Judge, records: list[Trial]) -> Trial:
    """Round until the allowance is spent. It is partly luck, and a delicate record may lose to an earlier."""
    best = None
    with suppress(Spent):
        for turn in itertools.count():
            hopeful = [record for record in records if best is None or record.loss < best.loss] or records[:1]
            left = judge.left
            rounded = round_off(judge, hopeful[min(turn // 2, len(hopeful) - 1) if turn % 2 else 0])
            best = rounded if best is None or rounded.loss < best.loss else best
            if judge.left == left:
                judge.score(rounded.design)
    return best or records[0]


class Stint(NamedTuple):
    """A lineage's next stretch of work, which gives the same result in any process.

    With `kick`, it first drops some devices, and may end worse than it began.
    """

    spec: Specification
    genome: list[str]
    kick: bool
    allowance: int
    seed: int


def advance(stint: Stint) -> tuple[list[str], float]:
    """Spend exactly the allowance on a genome's circuit; return the genome reached and its loss."""
    judge, dset, genome = Judge(stint.spec, stint.allowance), stint.spec.dset, stint.genome
    start = judge.score(decode_design(genome, dset))
    if not judge.left:
        return genome, start.loss
    with seeded(stint.seed), np.errstate(all="ignore"):
        reserve = judge.left // 10
        judge.left -= reserve + 1
        records = _climb(judge, start, stint.kick)
        judge.left = reserve
        best = _best_rounding(judge, records)
        if stint.kick or best.loss < start.loss:
            with suppress(CannotEncode):
                genome = list(encode_design(best.design, dset))
        judge.left = 1
        loss = judge.score(decode_design(genome, dset)).loss
    return (genome, loss) if stint.kick or loss < start.loss else (stint.genome, start.loss)
