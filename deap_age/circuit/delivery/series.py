"""Moving a circuit's values onto those that can be bought (IEC 60063)."""

import itertools
import math
import random
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..goals.series import SERIES
from ..netlist.names import unknown
from ..netlist.parts import Element
from ..problem.specification import Specification
from ..simulation.choice import Simulator
from ..simulation.circuit import Circuit
from .parts import excess, frozen
from .reduction import Reducer, is_passive


def _near(part: Element, series: str, reducer: Reducer, decades: int = 1) -> list[float]:
    """The series' values around a part's, nearest first, within its range if any is."""
    value = part.value or 1
    power = math.floor(math.log10(value)) - 2
    values = [
        float(f"{digits}e{power + shift}")
        for shift in range(-decades, decades + 1)
        for digits in SERIES[series]
    ]
    values.sort(key=lambda each: abs(math.log(each / value)))
    return [each for each in values if reducer.allows(replace(part, value=each))] or values[:1]


def _pair(part: Element, series: str, reducer: Reducer) -> list[Element]:
    """The two standard parts, in parallel or in series, that come closest to a part."""
    values, wanted = _near(part, series, reducer, decades=2), part.value or 1
    # Capacitors in series would leave a node with no DC path.
    powers = (1,) if part.kind == "C" else (1, -1)
    power, first, second = min(
        itertools.product(powers, values[: len(SERIES[series])], values),
        key=lambda each: abs((each[1] ** each[0] + each[2] ** each[0]) ** each[0] - wanted),
    )
    one, other = replace(part, value=first), replace(part, name=f"{part.name}_b", value=second)
    if power < 0 or part.kind == "C":
        return [one, other]
    (start, end), middle = part.nodes, f"{part.name.lower()}_middle"
    return [replace(one, nodes=(start, middle)), replace(other, nodes=(middle, end))]


def snap(
    circuit: Circuit,
    spec: Specification,
    series: str | Mapping[str, str] = "E24",
    simulator: Simulator = "auto",
    simulations: int = 1500,
) -> Circuit:
    """A circuit whose values are those of a series, or of one for each of R, C and L.

    It searches the neighbouring values, in at most about `simulations`, for the most hits and the least
    error. If hits are still lost, the parts that are to blame become two each, within the limits.
    """
    chosen = dict.fromkeys("RCL", series) if isinstance(series, str) else series
    for name in set(chosen.values()) - SERIES.keys():
        raise ValueError(unknown("series", name, SERIES))
    reducer, exact, still = Reducer(spec.dset), spec.parts(circuit), frozen(spec.dset.kit)
    choices = {
        at: [replace(part, value=value) for value in _near(part, chosen[part.kind], reducer)[:6]]
        for at, part in enumerate(exact)
        if is_passive(part) and part.kind in chosen and part.name.lower() not in still
    }
    if all(math.isclose(own[0].value or 0, exact[at].value or 0) for at, own in choices.items()):
        return circuit

    def breaches(parts: Iterable[Element]) -> list[str]:
        return [*excess(spec.sheet, spec.design(spec.with_parts(circuit, parts)))]

    def cost(parts: list[Element]) -> tuple[int, float]:
        score = spec.score(spec.observe(spec.with_parts(circuit, parts), simulator))
        return spec.points - score.hits, score.koza

    aim, generator = cost(exact), random.Random(0)
    best = [choices[at][0] if at in choices else part for at, part in enumerate(exact)]
    least = cost(best)
    # Two or three values move at once, since it is mostly their ratios that matter.
    for _ in range(min(simulations, 3 * 6 ** min(len(choices), 9)) if choices else 0):
        if least <= aim:
            break
        trial = list(best)
        for at in generator.sample(list(choices), min(generator.randint(1, 3), len(choices))):
            trial[at] = generator.choice(choices[at][: generator.choice((2, 6))])
        if trial != best and (price := cost(trial)) < least:
            best, least = trial, price

    if least[0] > aim[0] and spec.dset.kit.topology is None:
        groups = [_pair(p, chosen[p.kind], reducer) if at in choices else [p] for at, p in enumerate(exact)]
        floor = max(aim[0], cost([*itertools.chain(*groups)])[0])
        for at, singles in choices.items():
            trials = [[*groups[:at], [single], *groups[at + 1 :]] for single in singles[:2]]
            price, number = min((cost([*itertools.chain(*trial)]), n) for n, trial in enumerate(trials))
            groups = trials[number] if price[0] <= floor else groups
        for at in choices:
            single = [*groups[:at], [best[at]], *groups[at + 1 :]]
            if (found := breaches(itertools.chain(*groups))) and breaches(itertools.chain(*single)) != found:
                groups = single
        if cost(paired := reducer.renumbered(itertools.chain(*groups)))[0] < least[0]:
            best = paired
    return spec.with_parts(circuit, best)
