"""How a goal's measure changes with every conductance, present or not, by the adjoint method.

One more solution of the transposed equations gives each node an adjoint λ. A conductance between
nodes a and b then moves the measure by −(λa − λb)(Va − Vb) for each siemens.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age._simd import filled, lane
from deap_common.kernels import kernel

from .._problem.goal import Goal
from ..simulation.result import Result
from . import ac
from .dc import dc_ties, plan, set_conditions, swept_source
from .layout import CAPACITOR, CURRENT, INDUCTOR, KIND, PIN, RESISTOR, VOLTAGE, Layout
from .models import MOSFET
from .newton import build, load
from .semiconductors import MEMORY, OWN_VOLTAGES
from .sparse import LANES, factorise, solve_transposed

_AMMETER = 1e6
"""Siemens. A source's current is read as the voltage across this conductance in its place."""


class Sensitivity(NamedTuple):
    """One row for each point of a goal. The first two are complex for an AC goal."""

    adjoint: NDArray[Any]  # [point, node]
    voltage: NDArray[Any]  # [point, node]
    sizes: NDArray[np.float64]  # [point, part]: d measure / d ln(capacitance, inductance or width)


@kernel
def _dc_adjoint(
    size: int,
    wiring: Any,
    values: Any,
    cards: Any,
    swept: int,
    steps: Any,
    temps: Any,
    states: Any,
    a: int,
    b: int,
) -> Any:
    """The adjoints and size derivatives of v(a, b), in rows of (temperature, step)."""
    sweep = plan(cards, swept, steps, temps)
    system, _ = build(size, wiring, values, cards, dc_ties(wiring))
    equations, rhs, total = system.equations, system.step, sweep.curves * len(steps)
    adjoint, sizes, points = (
        np.empty((total, size)),
        np.zeros((total, len(wiring))),
        np.empty(LANES, np.int64),
    )
    zero, vertex = filled(rhs[0], 0.0), equations.vertex
    for first in range(0, total, LANES):
        for at in range(LANES):
            curve, step = divmod(min(first + at, total - 1), len(steps))
            points[at] = step * sweep.curves + curve
            for row in range(size + OWN_VOLTAGES * len(system.semiconductors)):
                system.state_lanes[row, at] = states[step, curve, row]
        set_conditions(system, sweep, points)
        load(system, 1.0)
        factorise(equations.pattern, equations.matrix, system.inverse_pivots, rhs)
        for row in range(len(rhs)):
            rhs[row] = zero
        rhs[vertex[a]] += 1.0
        rhs[vertex[b]] -= 1.0
        solve_transposed(equations.pattern, equations.matrix, system.inverse_pivots, rhs, zero)
        for at in range(min(LANES, total - first)):
            for node in range(size):
                adjoint[first + at, node] = lane(rhs[vertex[node]], at)
            for index, part in enumerate(system.semiconductors):
                if wiring[part, KIND] == MOSFET:
                    across = (
                        adjoint[first + at, wiring[part, PIN]] - adjoint[first + at, wiring[part, PIN + 2]]
                    )
                    sizes[first + at, part] = -across * lane(system.memory[MEMORY * index], at)
    return adjoint, sizes


def sensitivity(layout: Layout, goal: Goal, result: Result) -> Sensitivity:
    """The sensitivity of a goal's measure, given the embedded solver's converged result for it."""
    kind, names = goal.measure
    wiring, values, gain, analysis = layout.wiring, layout.values, 1.0, goal.analysis
    if kind == "i":
        sources = np.flatnonzero((wiring[:, KIND] == VOLTAGE) | (wiring[:, KIND] == CURRENT))
        part = sources[layout.source(names[0])]
        wiring, values, gain = wiring.copy(), values.copy(), _AMMETER
        wiring[part, KIND], values[part, 0] = RESISTOR, _AMMETER
        a, b = wiring[part, PIN : PIN + 2].tolist()
    else:
        a, b = layout.node(names[0]), layout.node(names[1]) if names[1:] else 0
    states = result.table
    voltage = states[:, :, : layout.size].reshape(-1, layout.size)
    if analysis.kind != "ac":
        conditions = swept_source(layout, analysis.source), analysis.values, goal.temps
        by_step = states.swapaxes(0, 1)  # Contiguous for any number of temperatures, so it compiles once.
        adjoint, sizes = _dc_adjoint(layout.size, wiring, values, layout.cards, *conditions, by_step, a, b)
        return (
            Sensitivity(adjoint * gain, voltage, sizes * gain)
            if kind == "i"
            else Sensitivity(adjoint, voltage, sizes)
        )

    # A passive network is its own transpose: silence its sources, and drive its output.
    wiring = np.vstack([wiring, np.array([CURRENT, 0, b, a, 0, 0], np.uint32)])
    values = np.vstack([values * (1, 0, 0), (0, gain, 0)])
    adjoint = np.tile(ac.solve(layout.size, wiring, values, analysis.values)[1][0], (len(goal.temps), 1))
    signal = (result.current(names[0]) if kind == "i" else result.voltage(*names)).ravel() + 1e-30
    factor = {"vdb": 20 / math.log(10), "vp": -1j * 180 / math.pi}.get(kind) or np.abs(signal)
    adjoint *= (factor / signal)[:, None]
    omega = np.tile(2 * math.pi * analysis.values, len(goal.temps))[:, None]
    kinds, ends, other_ends, amounts = *layout.wiring[:, [KIND, PIN, PIN + 1]].T, layout.values[:, 0]
    growth = omega * np.where(kinds == CAPACITOR, amounts, 0) + (kinds == INDUCTOR) / (
        omega * (amounts + 1e-300)
    )
    products = (adjoint[:, ends] - adjoint[:, other_ends]) * (voltage[:, ends] - voltage[:, other_ends])
    return Sensitivity(adjoint, voltage, products.imag * growth)
