"""Small signals and noise: (G + sC) x = b, with G = df/dx and C = dq/dx at an operating point.

Noise takes one solution of the transpose, which gives the gain from every term to the output at once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import lane, lane_bits, maximum
from deap_common.kernels import inlined, inner, kernel

from ..devices.lanes import (
    ALL_LANES,
    LANES,
    Complex,
    Real,
    Row,
    after,
    broadcast,
    complexes,
    im,
    items,
    joined,
    lifted,
    power,
    re,
    scalars,
    signed,
    split,
)
from ..devices.terms import CONDUCTS, LEAK, STORES, A, B, Outputs
from .pattern import SIZE, SLOTS, SOURCES, TERMS, Integers, Plan, record
from .sparse import solve, solve_transposed
from .system import Floats, System, allocate, along, assemble, gather

Complexes = NDArray[np.complex128]


class Phasors(NamedTuple):
    """Rows of complex vectors."""

    matrix: Row
    inverses: Row
    rhs: Row
    x: Row
    adjoint: Row


@inlined
def phasor_count(packed: Integers) -> int:
    """The vectors that `phasors_at` takes."""
    return 2 * (signed(packed[SLOTS]) + 4 * signed(packed[SIZE])) + 2


@inlined
def phasors_at(plan: Plan, spare: Row) -> Phasors:
    matrix = complexes(spare)
    return Phasors(matrix, *split(after(matrix, plan.header[SLOTS]), plan.size, 4))


@inlined
def assemble_both(system: System) -> None:
    """Put G into the system's matrix, and C into its base."""
    assemble(system.plan, system.matrix, system.out.conductance, CONDUCTS, LEAK)
    assemble(system.plan, system.base, system.out.capacitance, STORES, 0)


@inner
def excite(plan: Plan, rhs: Row, signals: Complexes, cases: Row) -> None:
    """Make a right-hand side from each lane's case of `signals[case, source]`."""
    numbers = scalars(rhs)
    for at in range(2 * LANES * plan.size):
        numbers[at] = 0.0
    for index in range(min(plan.header[SOURCES], signals.shape[1])):
        term = record(plan, plan.sources[index])
        for at in range(LANES):
            signal = signals[cases[at], index]
            for row, sign in ((term[A], -1.0), (term[B], 1.0)):
                numbers[2 * LANES * row + at] += sign * signal.real
                numbers[2 * LANES * row + LANES + at] += sign * signal.imag


@inlined
def solve_at(system: System, phasors: Phasors, omega: Real) -> int:
    """Solve for the phasors' right-hand side, after `assemble_both`. Returns the lanes whose pivots held."""
    for slot in range(system.plan.header[SLOTS]):
        phasors.matrix[slot] = joined(system.matrix[slot], omega * system.base[slot])
    return solve(system.plan, phasors.matrix, phasors.inverses, phasors.rhs, phasors.x)


@inlined
def gains_to(plan: Plan, phasors: Phasors, probe: Row) -> None:
    """Put into `adjoint` the gain from a current into each row to the difference that a probe reads."""
    zero = broadcast(0.0)
    for unknown in range(plan.size):
        phasors.rhs[unknown] = joined(broadcast((unknown == probe[0]) - (unknown == probe[1])), zero)
    solve_transposed(plan, phasors.matrix, phasors.inverses, phasors.rhs, phasors.adjoint)


@inlined
def squared(z: Complex) -> Real:
    return re(z) * re(z) + im(z) * im(z)


@inlined
def power_gain(gain: Complex) -> Real:
    """By which noise is referred to the input. Its least value is ngspice's."""
    return maximum(squared(gain), 1e-20)


@inlined
def flicker_share(out: Outputs, term: int, hertz: Real) -> Real:
    return power(hertz, -out.exponent[term]) if lane_bits(out.flicker[term] > 0.0) else broadcast(0.0)


@inner
def output_noise(plan: Plan, out: Outputs, adjoint: Row, hertz: Real) -> Real:
    total = broadcast(0.0)
    for term in range(plan.terms):
        density = out.white[term] + out.flicker[term] * flicker_share(out, term, hertz)
        total += density * squared(along(adjoint, record(plan, term)))
    return total


@kernel
def respond(
    plan: Integers,
    outputs: Floats,
    variants: NDArray[np.int64],
    signals: Complexes,
    hertz: Floats,
    probes: Integers,
    noisy: bool,
) -> tuple[NDArray[np.bool_], Complexes]:
    """Solve each case, which is a variant of the `outputs` that `dc.solve` gave, with a row of `signals`.

    Returns whether each case's pivots held, and the probes' phasors [case, probe, frequency]. If `noisy`, the
    two rows are instead the first probe's noise, in V²/Hz, and that over the squared gain from the signals.
    """
    system = allocate(plan, 0, np.empty(0, np.float32), phasor_count(plan) + 2 * signed(plan[SIZE]))
    phasors, count = phasors_at(system.plan, system.spare), outputs.shape[2] * signed(plan[TERMS])
    excited, rows = after(phasors.adjoint, system.plan.size), 2 if noisy else len(probes)
    data = np.empty((len(variants), rows, len(hertz)), np.complex128)
    sound, lanes = np.empty(len(variants), np.bool_), np.empty(3 * LANES, np.int64)
    cases, targets, places = split(items(lanes), LANES, 3)
    for case in range(len(variants)):
        sound[case] = True
    case = step = 0
    while case < len(variants):
        new_case = new_variant = case == step == 0
        # While there are eight cases left they go abreast, and so their matrices are assembled only once.
        abreast = case + LANES <= len(variants)
        for at in range(LANES):
            if abreast:
                own, point = case + at, step
            else:  # Lanes that are left over repeat the last point.
                own, point = (case, step) if case < len(variants) else (case - 1, len(hertz) - 1)
                case, step = (own, point + 1) if point + 1 < len(hertz) else (own + 1, 0)
            new_case, new_variant = (
                new_case | (cases[at] != own),
                new_variant | (places[at] != variants[own] * count),
            )
            cases[at], places[at], targets[at] = own, variants[own] * count, own * rows * len(hertz) + point
            scalars(system.kelvin)[at] = hertz[point]
        if abreast:
            case, step = (case, step + 1) if step + 1 < len(hertz) else (case + LANES, 0)
        if new_variant:
            gather(system.out.current, scalars(outputs), places, count)
            assemble_both(system)
        if new_case:
            excite(system.plan, excited, signals, cases)
        for unknown in range(system.plan.size):
            phasors.rhs[unknown] = excited[unknown]
        frequency = noise = system.kelvin[0]
        held = solve_at(system, phasors, 2 * math.pi * frequency)
        if noisy:
            gains_to(system.plan, phasors, items(probes))
            noise = output_noise(system.plan, system.out, phasors.adjoint, frequency)
        for row in range(rows):
            probe = after(items(probes), 0 if noisy else 2 * row)
            found, out = phasors.x[probe[0]] - phasors.x[probe[1]], after(items(data), row * len(hertz))
            if noisy:
                found = lifted(found, noise / power_gain(found) if row else noise)
            for at in range(LANES):
                out[targets[at]] = complex(lane(found, at), lane(found, LANES + at))
        for at in range(LANES if held != ALL_LANES else 0):
            sound[cases[at]] &= held >> at & 1 == 1
    lanes[0] = system.memory[0, 0]  # A row does not keep its array alive.
    return sound, data
