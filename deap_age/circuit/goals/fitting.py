"""Whether a goal fits its bench."""

from collections.abc import Mapping, Sequence

import numpy as np

from deap_common.mistakes import setting

from ..netlist.flat import Flat, Instance
from ..netlist.names import GROUND, part_name, unknown
from .goal import Goal


def check_goal(goal: Goal, flats: Sequence[Flat]) -> None:
    """Check that the bench, which is one of `flats` at each corner, has what a goal sweeps and measures."""
    analysis, nodes = goal.analysis, flats[0].nodes
    sources = {part.name: part for part in flats[0].instances if part.kind in "VI"}
    with setting("analysis"):
        if analysis.source not in (None, "temp"):
            _named(str(analysis.source), "source", sources)
        for node in set(analysis.output) - set(nodes):
            raise ValueError(unknown("node", node, nodes))
        driven = any(part.params.get("ac") for flat in flats for part in flat.instances)
        if analysis.kind == "ac" and not driven and not flats[0].lacking:
            raise ValueError("no source of the bench has a signal; add `AC 1` to the input's line")
    with setting("measure"):
        for probe in goal.measure.probes:
            if probe.kind == "i":
                meters = {name: part for name, part in sources.items() if part.kind == "V"}
                source = _named(probe.names[0], "voltage source", meters)
                if goal.measure.text.lower().replace(" ", "") == f"i({probe.names[0]})":
                    _check_sign(goal, source, list(sources.values()))
            elif missing := [name for name in probe.names if name not in nodes]:
                raise ValueError(unknown("node", missing[0], nodes))


def _named(name: str, what: str, choices: Mapping[str, Instance]) -> Instance:
    if (found := choices.get(part_name(name).lower())) is None:
        raise ValueError(unknown(what, name, map(str.capitalize, choices)))
    return found


def _check_sign(goal: Goal, source: Instance, sources: list[Instance]) -> None:
    """The highest supply can only give current, so a positive limit on it would hold for any circuit."""
    volts = source.params.get("value", 0)
    highest = volts > 0 and all(part.kind == "V" and part.params.get("value", 0) <= volts for part in sources)
    steady = goal.analysis.kind == "op" or goal.analysis.source == "temp"
    negative = (goal.upper <= 0) | (np.isfinite(goal.lower) & (goal.lower < 0))
    if highest and steady and source.nodes[1] == GROUND and goal.points and not negative.any():
        limit = goal.upper[np.isfinite(goal.upper)].max(initial=0) or goal.lower.max()
        raise ValueError(
            f"in SPICE a supply's current is negative; to draw at most {limit:g} A from "
            f"{source.name.capitalize()}, write lower = {-limit:g}"
        )
