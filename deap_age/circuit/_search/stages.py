"""The move that adds working transistors. Nearly all that are wired at random are off or saturated."""

import math
import random

from .draft import Draft

_TURN_ON = 0.65
"""Volts from base to emitter, or roughly from gate to source."""


def _gap(draft: Draft) -> tuple[int, int]:
    """Two nodes for a signal to pass between: two of the circuit's own, or the sides of a cut at a port."""
    signals = [port for port in range(draft.ports) if port not in draft.rails()] or [*draft.rails()]
    inner = [node for _, nodes, _ in draft.devices for node in nodes if node >= draft.ports]
    ends = [random.choice(inner if inner and random.random() < 0.5 else signals)]
    if ends[0] >= draft.ports or random.random() < 0.6:
        ends.append(
            random.choice([node for node in signals + inner if node != ends[0]] or [draft.any_node()])
        )
        draft.links.pop((min(ends), max(ends)), None)
    else:
        port, node = ends[0], draft.new_node()
        for _, nodes, _ in draft.devices:
            nodes[:] = [node if old == port else old for old in nodes]
        for pair in [pair for pair, value in draft.links.items() if port in pair and value < math.inf]:
            draft.link(node, sum(pair) - port, draft.links.pop(pair))
        draft.levels[node] = draft.levels[port]
        ends.append(node)
    random.shuffle(ends)
    return ends[0], ends[1]


def _stage(draft: Draft, source: int, sink: int) -> bool:
    """A transistor from one node to another, with resistors to the rails that carry its own current."""
    device = draft.any_device()
    polarity = draft.dset.components[device[0]].polarity if device else 0
    if not device or not polarity:
        return False
    levels, (return_rail, supply) = draft.levels, draft.rails()[::polarity]
    span = abs(levels[supply] - levels[return_rail]) + 1
    current = span * draft.any_conductance() / 4

    def feed(node: int, rail: int) -> None:
        draft.link(node, rail, current / max(abs(levels.get(node, level) - levels[rail]), 0.1))

    common = random.choices(("emitter", "collector", "base"), (5, 3, 2))[0]
    base = draft.any_node() if common == "base" else source
    level = levels.setdefault(base, (levels[supply] + levels[return_rail]) / 2)
    emitter = {"collector": sink, "base": source}.get(common, return_rail)
    if common == "emitter" and random.random() < 0.8:
        emitter = draft.new_node()
    collector = supply if common == "collector" else sink
    levels.setdefault(emitter, level - polarity * _TURN_ON)
    levels.setdefault(collector, level + (levels[supply] - level) * random.uniform(0.1, 0.9))
    feed(emitter, return_rail)
    feed(collector, supply)
    if polarity * (level - levels[return_rail]) < _TURN_ON:
        draft.link(base, random.choice((collector, supply)), current / span * 10 ** random.uniform(-2.5, -1))
    elif common == "emitter" and emitter != return_rail and random.random() < 0.3:
        draft.link(emitter, random.randrange(draft.ports), current * random.random())
    device[1][:] = [collector, base, emitter, *(draft.any_node() for _ in device[1][3:])]
    draft.devices.append(device)
    return True


def add_stages(draft: Draft) -> bool:
    """Add a biased transistor stage, or two in cascade."""
    source, sink = _gap(draft)
    if random.random() < 0.4:
        between = draft.new_node()
        return _stage(draft, source, between) and _stage(draft, between, sink)
    return _stage(draft, source, sink)
