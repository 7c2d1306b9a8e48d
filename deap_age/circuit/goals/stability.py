"""The check `stability`: by poles in the embedded simulator, and else by nudging every node."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..devices.terms import DYNAMIC
from ..netlist.names import GROUND
from ..netlist.numbers import write_number
from ..netlist.parts import Element
from ..simulation import embedded, poles
from ..simulation.analysis import Analysis
from ..simulation.condensation import condensed
from .inspection import Finding, Inspection

_LEAK, _UPSET = 1e-11, 0.004
"""A board leaks so many amperes into every node. They must not move a port by these volts."""
_GROWTH, _SLOW = 1e-6, 100.0
"""A pole grows if its real part is this share of its size, and of so many radians a second."""
_NUDGED = [Analysis.tran(np.linspace(0, span, 401)) for span in (1e-7, 1e-5, 1e-3, 1e-1)]
"""An integrator damps what is far quicker than its steps, so each time scale has its own transient."""


def embedded_findings(inspection: Inspection) -> Iterator[Finding]:
    mounted, sweep = inspection.mounted, inspection.sweep
    equations = mounted.equations
    if equations.linear and inspection.analysis.source != "temp":
        sweep = embedded.bias(equations, DYNAMIC)  # Its poles are the same at any operating point.
    unknowns = mounted.places[mounted.places > 0]
    ports = np.count_nonzero(mounted.places[: len(inspection.sheet.kit.ports)])
    for variant in np.flatnonzero(sweep.converged).tolist():
        for step in poles.doubtful_steps(sweep, variant):
            matrices, nodes = condensed(sweep, variant, step, unknowns)
            with suppress(np.linalg.LinAlgError):
                if cause := _growing(matrices):
                    yield Finding("stability", cause, variant)
                elif inspection.analysis.kind == "op" and not equations.linear and ports:
                    # Row p of the inverse has the volts at port p for an ampere into each node.
                    units = np.eye(len(matrices.conductance))[:, nodes[:ports]]
                    ohms = np.linalg.solve(matrices.conductance.T, units)[nodes]
                    if (upset := _LEAK * np.abs(ohms).sum(axis=0).max()) > _UPSET:
                        cause = f"leaks of {write_number(_LEAK)}A move a port by {write_number(upset, 2)}V"
                        yield Finding("stability", cause, variant)


def _growing(matrices: poles.Pencil) -> str:
    for pole in poles.poles(matrices).tolist() if len(matrices.stored) else ():
        if pole.real > _GROWTH * max(abs(pole), _SLOW):
            hertz = write_number(abs(pole) / (2 * np.pi), 3)
            return f"it {'oscillates' if pole.imag else 'latches'}, by a pole at {hertz}Hz"
    return ""


def netlist_findings(inspection: Inspection) -> Iterator[Finding]:
    """Of a sweep, this tries only the first point."""
    kit, design = inspection.sheet.kit, inspection.design
    nodes = [node for node in kit.node_names(design) if node != GROUND]
    parts = kit.elements(design) + [
        Element(f"I_{at}_", (GROUND, node), 0.0, waveform=f"pwl(0 0 1n {_LEAK * (-1) ** at})")
        for at, node in enumerate(nodes)
    ]
    for variant in range(len(inspection.corners)):
        for analysis in _NUDGED:
            course = inspection.run(variant, analysis, parts, inspection.driven(variant))
            if not all(np.ptp(course.voltage(port)) <= _UPSET for port in kit.ports):
                span = write_number(analysis.values[-1])
                yield Finding("stability", f"a nudge of {write_number(_LEAK)}A grows within {span}s", variant)
                break
