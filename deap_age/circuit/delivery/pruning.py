"""Cutting an evolved circuit down to the parts that matter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..devices.kit import Design
from ..devices.wiring import short_circuit
from ..goals.errors import is_centred
from ..goals.standing import Standing, standing
from ..netlist.parts import Element
from ..problem.specification import FAILED, Specification
from ..simulation.choice import Simulator
from ..simulation.circuit import Circuit
from .limits import by_hits
from .parts import misfits, rounded
from .reduction import Reducer

_NEGLIGIBLE = 1e-4
"""Errors that differ by less than this share of a goal's resolution are not told apart."""
_AIM_ALLOWANCE = 1e-3
"""The rise of a solved design's loss that is allowed where it has an aim: 1% of that aim."""


class _Standard:
    """What a circuit achieves, and so what its edits must keep."""

    def __init__(self, circuit: Circuit, spec: Specification, allowance: float, simulator: Simulator) -> None:
        self.spec, self.allowance, self.simulator = spec, allowance, simulator
        self.design = spec.design(circuit)
        self.score = spec.score(spec.observe(circuit, simulator))
        self.met = self.score.hits == spec.points and not by_hits(spec.sheet)

    def _standing(self, design: Design) -> Standing:
        with np.errstate(all="ignore"):
            return standing(self.spec.sheet, design)

    def kept_by(self, circuit: Circuit, share: float = 1.0) -> bool:
        """Whether an edit loses no hit, and takes at most a share of the allowance."""
        spec, before, limit = self.spec, self.score, 1 + share * self.allowance
        after, noise = (
            spec.score(spec.observe(circuit, self.simulator)),
            _NEGLIGIBLE * spec.weight * spec.resolution,
        )
        if after == FAILED or after.hits < before.hits:
            return False
        close = (
            after.koza <= before.koza * limit + noise.sum()
            and after.squared_error <= before.squared_error * limit**2 + noise @ noise
        )
        if not self.met or (is_centred(spec.sheet) and not close):
            return bool(close)
        old, new = self._standing(self.design), self._standing(spec.design(circuit))
        if not old.solved:
            return bool(new.solved or (close and new.loss <= old.loss + share * self.allowance))
        aims = any(goal.aim for goal in spec.goals)
        return new.solved and (not aims or new.loss <= old.loss + _AIM_ALLOWANCE)


def prune(
    circuit: Circuit, spec: Specification, allowance: float = 0.01, simulator: Simulator = "auto"
) -> Circuit:
    """A circuit of fewer parts that loses no hit, and whose errors grow by at most `allowance` in all.

    Parts are merged, removed or shorted, and values rounded; a fixed topology is only rounded. Every edit is
    simulated. A circuit that meets a whole datasheet must go on meeting it, but may use its margins.
    """
    standard = _Standard(circuit, spec, allowance, simulator)
    if standard.score == FAILED:
        return circuit
    if spec.dset.kit.topology is None:
        circuit = spec.with_parts(circuit, _fewer(circuit, standard))
    design = spec.design(circuit)
    for digits in (3, 4, 5, 6, 8):
        if (shorter := rounded(spec.sheet, design, digits)).key == design.key:
            break
        if standard.kept_by(spec.circuit(shorter)):
            return spec.circuit(shorter)
    return circuit


def _fewer(circuit: Circuit, standard: _Standard) -> list[Element]:
    spec = standard.spec
    reducer, parts = Reducer(spec.dset), spec.parts(circuit)
    tried: set[tuple[str, ...]] = set()

    kit = spec.dset.kit
    loops = [part for part in kit.netlist.flatten().instances if part.kind in "VL"]

    def flaws(trial: list[Element]) -> tuple[int, int]:
        design = spec.design(spec.with_parts(circuit, trial))
        counts = [len(kit.components[kind].terminals) for kind in design.kinds.tolist()]
        pins = [row[:count] for row, count in zip(design.pins.tolist(), counts, strict=True)]
        floating = kit.floating(zip(design.kinds.tolist(), pins, strict=True))
        own = [each for part in trial for each in circuit.netlist.flatten_part(part).instances]
        return len(floating) + bool(short_circuit([*loops, *own])), len([*misfits(spec.sheet, design)])

    present, original = flaws(parts), parts

    def adopt(trial: list[Element], share: float) -> bool:
        nonlocal parts, present
        if (key := (str(share), *map(Element.to_spice, trial))) in tried:
            return False
        tried.add(key)
        found = flaws(trial)
        if any(map(int.__gt__, found, present)) or not standard.kept_by(
            spec.with_parts(circuit, trial), share
        ):
            return False
        parts, present = trial, found
        return True

    # What costs nothing goes first, so that the allowance is left for the rest.
    for share in (1.0,) if standard.met and not is_centred(spec.sheet) else (0.01, 1.0):
        count = len(parts) + 1
        while len(parts) < count:
            count = len(parts)
            if len(fewer := reducer.merged(parts)) < count:
                adopt(fewer, share)
            for name in [part.name for part in sorted(parts, key=_likely_idle_first)]:
                any(adopt(trial, share) for trial in _without(name, parts, reducer))
    if parts is not original:
        adopt(reducer.renumbered(parts), 1.0)
    return parts


def _likely_idle_first(part: Element) -> tuple[bool, float]:
    return part.kind == "R", -(part.value or 0)


def _without(name: str, parts: list[Element], reducer: Reducer) -> Iterator[list[Element]]:
    """The ways to do without a part: an open circuit, or a wire between two of its nodes."""
    part = next((part for part in parts if part.name == name), None)
    if part is None:
        return
    yield reducer.without_strays(other for other in parts if other is not part)
    if part.kind in "RCLDMQJ":
        ends = part.nodes if len(part.nodes) == 2 else (part.nodes[0], part.nodes[2])
        if (wired := reducer.shorted(parts, replace(part, nodes=ends))) is not None:
            yield reducer.without_strays(wired)
