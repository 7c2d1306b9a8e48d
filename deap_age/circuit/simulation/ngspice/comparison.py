"""Our reading of a deck against ngspice's.

ngspice simulates both the user's text and our flat circuit, so any difference lies in the reading alone.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ...netlist.cards import Card
from ...netlist.deck import Corner
from ...netlist.dialects import write_expression
from ...netlist.expression import Call, Expression, Number, Probe
from ...netlist.flat import Flat, Instance
from ...netlist.lines import Line
from ...netlist.names import GROUND, node_name
from ...netlist.netlist import NOMINAL, Netlist
from ...netlist.parts import Element, Model
from ..analysis import Analysis
from ..result import Result
from .process import consult, ngspice_installed
from .simulator import Ngspice
from .vectors import ngspice_name, result_of

_ANALYSES = (Analysis.op(), Analysis.ac(np.logspace(0, 10, 11)))
_TOLERANCE = 2e-3
_FLOOR = 1e-5
"""Differences below this share of the largest voltage, or below as many volts, are rounding errors."""


def compare_readings(netlist: Netlist, ports: Iterable[str] = (), corner: Corner = NOMINAL) -> bool:
    """Raise ValueError if ngspice refuses a deck, or reads it otherwise than we do.

    Each port gets a load and a signal, which show what lies behind it. Returns whether there was a
    comparison: without ngspice, or without an operating point, there is none.
    """
    if not ngspice_installed():
        return False
    nodes = [node for node in map(node_name, ports) if node != GROUND]
    loads = [Element(f"Rload_{at}_", (node, GROUND), 1e3) for at, node in enumerate(nodes)]
    signals = [
        Element(f"Iload_{at}_", (GROUND, node), 0, params={"ac": 1e-3}) for at, node in enumerate(nodes)
    ]
    netlist = netlist.extended([*loads, *signals])
    temps = np.array(netlist.temps_at(corner)[:1])
    corner = {**corner, "temp": float(temps[0])}
    flat, simulator = netlist.flatten(corner), Ngspice()
    theirs = simulator.run_all(netlist, _ANALYSES, temps, corner)
    if not theirs[0].converged:
        return False
    if flat.lacking:  # What remains to compare is the translation that `best.cir` holds.
        ours = Ngspice(native=False).run_all(netlist, _ANALYSES, temps, corner)
    else:
        # A circuit with several operating points must be led to the same one.
        guess = {node: float(theirs[0].voltage(node)[0]) for node in flat.nodes[1:]}
        deck = "\n".join(["flat", *_cards(flat._replace(nodeset=guess)), ".options reltol=1e-6", ".end"])
        ours = []
        for analysis in _ANALYSES:
            commands = [f"option temp={temps[0]}", str(analysis.command)]
            ours.append(result_of(analysis, temps, flat, consult(deck, commands, simulator.timeout).data))
    for mine, other in zip(ours, theirs, strict=True):
        if mine.converged and other.converged:
            _compare(mine, other, flat)
    return ours[0].converged


def _compare(ours: Result, theirs: Result, flat: Flat) -> None:
    floor = _FLOOR * np.maximum(np.abs(theirs.table).max(axis=2), 1).ravel()
    for node in flat.nodes:
        try:
            here, there = ours.voltage(node).ravel(), theirs.voltage(node).ravel()
        except ValueError:  # A digital node has no voltage.
            continue
        for point in np.flatnonzero(np.abs(here - there) > _TOLERANCE * np.abs(there) + floor):
            where = f"{ours.points[point]:g} Hz" if ours.analysis.kind == "ac" else "the operating point"
            origin = next((part.origin for part in flat.instances if node in part.nodes and part.origin), "")
            raise Card("", origin).error(
                f"ngspice reads this deck otherwise than we do: at {where}, v({node}) is {there[point]:.6g} "
                f"there and {here[point]:.6g} here. Check `dialect`, and the parts on that node"
            )


def _cards(flat: Flat) -> Iterator[str]:
    names = {id(part.model): part.model for part in flat.instances if part.model}
    for key, model in names.items():
        yield Model(f"m{key}", model.kind, model.params, model.extra).to_spice()
    yield from (_line(part).written() for part in flat.instances)
    yield from (f".options {name}={value!r}" for name, value in flat.options.items())
    yield from (f".nodeset v({node})={volts!r}" for node, volts in flat.nodeset.items())


def _line(part: Instance) -> Line:
    name = ngspice_name(part.name)
    if part.law:
        law = Call("*", (Number(part.params.get("m", 1.0)), _renamed(part.law)))
        return Line(f"b.{part.name}", part.nodes, write_expression(law), form=part.law_gives)
    flags = tuple(flag for flag in ("on", "off") if flag in part.params)
    settings = {
        key: repr(value) for key, value in part.params.items() if key not in flags and key[:2] != "ic"
    }
    model, controls = f"m{id(part.model)}" if part.model else "", tuple(map(ngspice_name, part.controls))
    line = Line(name, part.nodes, settings.pop("value", ""), model, settings, controls, flags=flags)
    if waveform := part.waveform:
        settings |= {"td": repr(waveform.delay)} if waveform.delay else {}
        line = line._replace(form=waveform.shape, numbers=tuple(map(repr, waveform.numbers)))
    return line


def _renamed(tree: Expression) -> Expression:
    if isinstance(tree, Call):
        return Call(tree.function, tuple(map(_renamed, tree.arguments)))
    return (
        Probe("i", (ngspice_name(tree.names[0]),)) if isinstance(tree, Probe) and tree.kind == "i" else tree
    )
