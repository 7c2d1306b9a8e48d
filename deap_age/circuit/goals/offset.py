"""The part of the check `stability` that wants DC feedback round each op-amp that amplifies small signals.

A macromodel seldom has an offset or a bias current, so it can rest in the middle of its open-loop curve.
No real one would.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..devices.terms import D
from ..netlist.names import GROUND
from ..netlist.numbers import write_number
from ..netlist.parts import Element
from ..simulation import poles
from ..simulation.condensation import condensed
from .inspection import Finding, Inspection
from .roles import roles

_OFFSET, _BIAS = 1e-3, 1e-8
"""Volts in series with a pin, and amperes into it, which show a pin that has no DC path."""
_MOST = {"V": 3.0, "A": 0.1}
"""What they may add, to first order, to a node of the design and to the current in a pin. Without the
second, a short on the output would hide an open loop."""
_SHARE = 1e-3
"""The share of these errors that leaves an open loop in its linear range."""


def _amplifiers(inspection: Inspection) -> list[int]:
    """The parts that are op-amps, if this is the operating point of a small-signal goal."""
    sheet, kinds = inspection.sheet, inspection.design.kinds.tolist()
    if inspection.analysis.kind != "op" or all(sheet.kit.components[kind].kind for kind in kinds):
        return []
    small = any(
        goal.analysis.kind in ("ac", "noise") and sheet.benches[home] is inspection.bench
        for goal, home in zip(sheet.goals, sheet.homes, strict=True)
    )
    return [part for part, kind in enumerate(kinds) if small and kind in roles(sheet).amplifiers]


def _findings(inspection: Inspection, part: int, variant: int, *responses: Any) -> Iterator[Finding]:
    """The `responses` are the nodes' volts and the pins' amperes."""
    for (unit, most), response in zip(_MOST.items(), responses, strict=True):
        if (shift := np.abs(response).max(initial=0)) > most:
            name = inspection.sheet.kit.elements(inspection.design)[part].name
            cause = f"an error of {write_number(_OFFSET)}V or {write_number(_BIAS)}A at a pin"
            effect = f"{cause} grows to {write_number(shift, 2)}{unit}"
            yield Finding("stability", f"{name} lacks DC feedback: {effect}", variant)
            return


def embedded_findings(inspection: Inspection) -> Iterator[Finding]:
    for part in _amplifiers(inspection):
        mounted, sweep, design = inspection.mounted, inspection.sweep, inspection.design
        terms = slice(*mounted.starts[part : part + 2, 0])
        ends = mounted.equations.wiring[terms, : D + 1]
        # Ground, and then the unknowns of the design's nodes and of the part's own terms.
        unknowns = np.unique(np.r_[0, mounted.places, ends.ravel()]).astype(np.int64)
        terminals = len(inspection.sheet.kit.components[design.kinds[part]].terminals)
        pins = unknowns.searchsorted(mounted.places[design.pins[part, :terminals]])
        nodes = unknowns.searchsorted(mounted.places[mounted.places > 0]) - 1
        # A column for each pin's offset, and then one for each pin's bias.
        at_pins = np.eye(len(unknowns))[1:, pins]
        offsets, biases = np.kron([_OFFSET, 0], at_pins), np.kron([0, _BIAS], at_pins)
        for variant in np.flatnonzero(sweep.converged).tolist():
            conductances = poles.entries(sweep, variant, 0)[0, terms]
            own = poles.stamped(unknowns.searchsorted(ends), len(unknowns), conductances)[1:, 1:]
            matrices, places = condensed(sweep, variant, 0, unknowns[1:])
            drawn = own @ offsets
            currents = np.zeros((len(matrices.conductance), 2 * terminals))
            currents[places] = drawn + biases
            with suppress(np.linalg.LinAlgError):
                volts = np.linalg.solve(matrices.conductance, currents)[places]
                amperes = drawn - own @ volts
                yield from _findings(inspection, part, variant, volts[nodes], amperes[pins[pins > 0] - 1])


def netlist_findings(inspection: Inspection) -> Iterator[Finding]:
    """This tries the first corner, and all of a part's pins at once, each with another offset."""
    kit, design = inspection.sheet.kit, inspection.design
    for part in _amplifiers(inspection):
        parts, nodes = kit.elements(design), [node for node in kit.node_names(design) if node != GROUND]
        pins = {f"offset_{at}_": node for at, node in enumerate(parts[part].nodes)}
        parts[part] = replace(parts[part], nodes=tuple(pins))
        results = []
        for share in 0, _SHARE:
            errors = []
            for at, (pin, node) in enumerate(pins.items()):
                errors.append(Element(f"V{pin}", (pin, node), at * share * _OFFSET))
                errors.append(Element(f"I{pin}", (GROUND, pin), share * _BIAS))
            results.append(inspection.run(0, inspection.analysis, parts + errors))
        before, after = results
        if before.converged and after.converged:
            moves = [(after.voltage(node) - before.voltage(node)) / _SHARE for node in nodes]
            flows = [(after.current(f"V{pin}") - before.current(f"V{pin}")) / _SHARE for pin in pins]
            yield from _findings(inspection, part, 0, moves, flows)
