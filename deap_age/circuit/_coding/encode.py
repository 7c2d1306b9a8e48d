"""From a circuit to a genome: the reverse of decoding."""

import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_age import _encoding
from deap_age._encoding import CannotEncode
from deap_age._genome import Genome
from deap_age._maps import LogMap

from ..netlist.names import GROUND
from ..netlist.netlist import Netlist
from ..netlist.parts import Element
from ..simulation.circuit import Circuit
from .design import LEAK, Design
from .parts import CircuitSet, Component

MAX_PARALLEL = 3
"""The most links that are put in parallel to come nearer to a conductance."""


class Sums(NamedTuple):
    values: NDArray[np.float64]  # rising
    scores: list[tuple[int, ...]]

    def nearest(self, conductance: float) -> int:
        above = min(max(int(self.values.searchsorted(conductance)), 1), len(self.values) - 1)
        return above - (conductance**2 < self.values[above - 1] * self.values[above])


@functools.lru_cache(maxsize=16)
def sums(conductance: LogMap, links: int) -> Sums:
    """The conductances that exactly so many parallel links give, and their scores."""
    scores = range(conductance.min_score, conductance.max_score + 1)
    reach = math.ceil(math.log(1e3) / conductance.step)  # A weaker link would add next to nothing.
    chosen = [
        (top, *rest)
        for top in scores
        for rest in itertools.combinations_with_replacement(
            range(max(top - reach, scores[0]), top + 1), links - 1
        )
    ]
    values = conductance.table[np.array(chosen)].sum(axis=1)
    order = np.argsort(values, kind="stable")
    return Sums(values[order], [chosen[index] for index in order])


def capacity(design: Design, ports: int) -> NDArray[np.int64]:
    """How many links can run between each two nodes. A port has as many copies as it needs."""
    terminals = np.bincount(design.pins, minlength=len(design.conductance))
    terminals[:ports] = MAX_PARALLEL
    return np.minimum(np.outer(terminals, terminals), MAX_PARALLEL)


def nearest_links(
    conductance: LogMap, wanted: float, most: int, slack: float
) -> tuple[float, tuple[int, ...]]:
    """The fewest links that come within the fraction `slack` of a conductance, or else the nearest."""
    found = []
    for links in range(1, most + 1):
        table = sums(conductance, links)
        index = table.nearest(wanted)
        found.append(
            (abs(table.values[index] / wanted - 1), links, float(table.values[index]), table.scores[index])
        )
        if found[-1][0] <= slack:
            break
    return min(found)[2:]


def encode_design(design: Design, dset: CircuitSet, slack: float = 1e-9) -> Genome:
    """A genome that decodes to the design, but for the rounding of its values."""
    ports, conductance = len(dset.ports), dset.conductance
    genes = [(dset.devices[kind], values) for kind, _, values in design.devices(dset)]
    node_of = design.pins.tolist()
    members = [
        [t for t, place in enumerate(node_of) if place == node] for node in range(len(design.conductance))
    ]
    letters = [0] * len(node_of)
    links: list[tuple[list[int], int]] = []

    def add_copy(port: int) -> int:
        genes.append((dset.ports[port], []))
        members[port].append(len(node_of))
        node_of.append(port)
        letters.append(0)
        return len(node_of) - 1

    def join(ends: list[int], score: int) -> None:
        links.append((ends, score))
        for end in ends:
            letters[end] += score // dset.scoring.scores[0]

    match = dset.scoring.scores[0]
    merging = (conductance.max_score // match + 1) * match
    shorts = np.argwhere(np.triu(np.isinf(design.conductance))).tolist()
    for node, terminals in enumerate(members):
        ends = [*terminals, add_copy(node)] if node < ports and terminals else terminals[:]
        if len(ends) > 1:
            join(ends, merging)
    for a, b in shorts:
        join([add_copy(a), add_copy(b)], merging)

    room, used = capacity(design, ports), set()
    for a, b in np.argwhere(np.triu((design.conductance > 0) & np.isfinite(design.conductance))).tolist():
        for score in nearest_links(conductance, design.conductance[a, b], room[a, b], slack)[1]:
            while True:
                pairs = [
                    (letters[s] + letters[t], s, t)
                    for s in members[a]
                    for t in members[b]
                    if (s, t) not in used
                ]
                _, one, other = min(pairs, default=(0, -1, -1))
                # Long sequences are slow to align, so a port spreads its links over copies.
                if pairs and (a >= ports or letters[one] < 24 or len(members[a]) >= 16):
                    break
                add_copy(b if b < ports and not members[b] else a)
            used.add((one, other))
            join([one, other], score)
    same_node = np.equal.outer(node_of, node_of)
    return _encoding.encode(genes, links, dset, silent=conductance.min_score - 1, free=same_node)


def _instance(element: Element, component: Component) -> tuple[list[str], list[float]] | None:
    """The nodes of an element's terminals and its parameter values, if it is such a component."""
    name = component.definition and component.definition.name.lower()
    if (
        element.kind != component.letter
        or (element.model and element.model.lower()) != name
        or element.opaque
    ):
        return None
    places = dict(zip(component.pins, element.nodes, strict=False))
    params = {**element.params, **({} if element.value is None else {"value": element.value})}
    values = [params.pop(parameter.name, math.nan) for parameter in component.parameters]
    fits = (
        len(places) == len(component.pins)
        and set(element.nodes[len(places) :]) <= {GROUND}
        and all(places[pin] == node for pin, node in component.tied.items())
        and params.keys() == component.fixed.keys()
        and all(math.isclose(params[key], value) for key, value in component.fixed.items())
        and all(
            p.low * (1 - 1e-9) <= v <= p.high * (1 + 1e-9)
            for p, v in zip(component.parameters, values, strict=True)
        )
    )
    return ([places[pin] for pin in component.terminals], values) if fits else None


def design_of(netlist: Netlist, dset: CircuitSet) -> Design:
    """The parts of a netlist that are not the bench's. Raises `CannotEncode`, naming each misfit."""
    nodes = {port: number for number, port in enumerate(dset.bench.ports)}
    kinds, pins, values, misfits = [], [], [], []
    resistors: defaultdict[tuple[str, ...], float] = defaultdict(float)
    names: dict[tuple[str, ...], str] = {}
    for element in netlist.elements:
        own = dset.netlist.element(element.name)
        if own is not None and own.nodes == element.nodes:
            continue
        fits = [(kind, found) for kind, c in enumerate(dset.components) if (found := _instance(element, c))]
        reached = fits[0][1][0] if fits else element.nodes
        short = element.kind == "V" and not (element.value or element.params or element.waveform)
        if closed := [node for node in reached if node in dset.layout.nodes and node not in dset.bench.ports]:
            if not (closed == [GROUND] and element.kind == "R" and (element.value or 0) * LEAK > 0.999):
                misfits.append(f"{element.name} touches {closed[0]}, a node of the bench that is not a port")
        elif fits:
            kinds.append(fits[0][0])
            pins += [nodes.setdefault(node, len(nodes)) for node in reached]
            values += fits[0][1][1]
        elif (
            element.kind == "R" and (element.value or 0) > 0 and not (element.params or element.opaque)
        ) or (short and set(element.nodes) <= set(dset.bench.ports)):
            ends = tuple(sorted(element.nodes))
            resistors[ends] += math.inf if short else 1 / (element.value or 0)
            names[ends] = element.name
        else:
            misfits.append(f"{element.to_spice()} is not among the devices, with their ranges and tied pins")

    # A node that only resistors touch has no terminal to stand for it; the star-mesh transform removes it.
    kept = len(nodes)
    for node in itertools.chain(*resistors):
        nodes.setdefault(node, len(nodes))
    matrix = np.zeros((len(nodes), len(nodes)))
    grid = dset.conductance
    for (one, other), conductance in resistors.items():
        if not (GROUND in (one, other) and conductance < 1.001 * LEAK < grid.low):
            matrix[nodes[one], nodes[other]] = matrix[nodes[other], nodes[one]] = conductance
    while len(matrix) > kept:
        star = matrix[-1, :-1]
        matrix = matrix[:-1, :-1] + np.outer(star, star) / (star.sum() or 1)
    np.fill_diagonal(matrix, 0)
    labels, half_step = list(nodes), math.exp(grid.step / 2)
    for a, b in np.argwhere(np.triu((matrix > 0) & np.isfinite(matrix))).tolist():
        if not grid.low / half_step <= matrix[a, b] <= MAX_PARALLEL * grid.high * half_step:
            name = names.get(
                tuple(sorted((labels[a], labels[b]))), f"the path from {labels[a]} to {labels[b]}"
            )
            misfits.append(
                f"{name} has {1 / matrix[a, b]:g} Ω, outside {1 / grid.high:g} to {1 / grid.low:g} Ω"
            )
    if misfits:
        raise CannotEncode("cannot encode the circuit: " + "; ".join(misfits))
    return Design(np.array(kinds, np.int32), np.array(pins, np.int32), np.array(values, float), matrix)


def encode(circuit: Circuit | Netlist, dset: CircuitSet) -> Genome:
    """A genome that decodes to a known circuit, within the resolution of the maps.

    The bench's own elements are passed over. A node that only resistors touch is replaced by the
    equivalent resistors. `CannotEncode`, a ValueError, names every part that the device set cannot hold.
    """
    netlist = circuit.netlist if isinstance(circuit, Circuit) else circuit
    return encode_design(design_of(netlist, dset), dset, slack=0.005)
