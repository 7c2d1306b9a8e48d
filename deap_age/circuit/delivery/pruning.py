"""Cutting an evolved circuit down to the parts that matter."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..netlist.parts import Element
from ..netlist.wiring import floating, short_circuit
from ..problem.specification import FAILED, Specification
from ..simulation.circuit import Circuit, Simulator
from .reduction import Reducer, is_passive

_NEGLIGIBLE = 1e-4
"""Errors that differ by less than this share of a goal's resolution are not told apart."""


def prune(
    circuit: Circuit, spec: Specification, allowance: float = 0.01, simulator: Simulator = "auto"
) -> Circuit:
    """A circuit of fewer parts that loses no hit, and whose errors grow by at most `allowance` in all.

    Parts are merged, removed or shorted, and values rounded. Every edit is simulated, at a cost of
    a few simulations a part.
    """
    before = spec.score(spec.observe(circuit, simulator))
    if before == FAILED:
        return circuit
    reducer, parts = Reducer(spec.dset), spec.parts(circuit)
    noise = _NEGLIGIBLE * spec.weight * spec.resolution
    koza_noise, squared_noise = float(noise.sum()), float(noise @ noise)

    def faults(trial: list[Element]) -> int:
        elements = [*spec.bench.netlist.elements, *trial]
        return len(floating(elements)) + bool(short_circuit(elements))

    def adopt(trial: list[Element], share: float = 1.0) -> bool:
        nonlocal parts
        if faults(trial) > faults(parts):
            return False
        after = spec.score(spec.observe(spec.with_parts(circuit, trial), simulator))
        limit = 1 + share * allowance
        if (
            after.hits < before.hits
            or after.koza > before.koza * limit + koza_noise
            or after.squared_error > before.squared_error * limit**2 + squared_noise
        ):
            return False
        parts = trial
        return True

    # What costs nothing goes first, so that the allowance is left for the rest.
    for share in (0.01, 1.0):
        count = len(parts) + 1
        while len(parts) < count:
            count = len(parts)
            if len(fewer := reducer.merged(parts)) < count:
                adopt(fewer, share)
            for name in [part.name for part in sorted(parts, key=_likely_idle_first)]:
                any(adopt(trial, share) for trial in _without(name, parts, reducer))
    any(adopt([_rounded(part, digits, reducer.allows) for part in parts]) for digits in (3, 4, 5, 6, 8))
    adopt(reducer.renumbered(parts))
    return spec.with_parts(circuit, parts)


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


def _rounded(part: Element, digits: int, allows: Callable[[Element], bool]) -> Element:
    params = {key: float(f"{value:.{digits}g}") for key, value in part.params.items()}
    if not is_passive(part):
        return replace(part, params=params)
    rounded = replace(part, value=float(f"{part.value:.{digits}g}"))
    return rounded if allows(rounded) or not allows(part) else part
