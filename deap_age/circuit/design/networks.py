"""Moves that add a small network as one: a ladder's section, a resonator, or an amplifier with feedback."""

import math
import random

from .draft import Draft, scatter
from .move import move
from .stages import gap


def _section(
    draft: Draft, source: int, sink: int, returns: list[int], ohms: float, hertz: float | None
) -> None:
    """One passive in series, and one of another kind from its far end to one of `returns`."""
    kinds = draft.passives()
    series, shunt = (
        random.sample(kinds, 2) if len(kinds) > 1 and random.random() < 0.9 else random.choices(kinds, k=2)
    )
    draft.passive(series, source, sink, ohms * scatter(0.4), hertz)
    draft.passive(shunt, sink, random.choice(returns), ohms * scatter(0.4), hertz)


def _any_hertz(draft: Draft) -> float | None:
    return random.choice(draft.roles.hertz) if draft.roles.hertz else None


@move(3)
def add_section(draft: Draft) -> bool:
    """Lengthen a ladder by one section."""
    if len(draft.passives()) < 2:
        return False
    returns = [draft.roles.ground if random.random() < 0.8 else draft.any_node()]
    _section(draft, *gap(draft), returns, draft.any_ohms(), _any_hertz(draft))
    return True


@move(6)
def add_resonator(draft: Draft) -> bool:
    """Add tuned circuits: one in the signal's path, one across it, or both, or one behind a coupling part."""
    coils, capacitors = draft.passives("L"), draft.passives("C")
    if not (coils and capacitors and draft.roles.hertz):
        return False
    coil, capacitor = random.choice(coils), random.choice(capacitors)
    wanted = random.random() < 0.75
    hertz = random.choice(draft.roles.passing if wanted else draft.roles.hertz)
    matched = random.choice(draft.roles.ohms or [draft.any_ohms()])
    quality, shape = 10 ** random.uniform(0, 1.6), random.choice(("series", "shunt", "both", "coupled"))

    def tuned(a: int, b: int, in_series: bool) -> None:
        ohms, omega = matched * (quality if in_series else 1 / quality), 2 * math.pi * hertz
        middle = draft.new_node() if in_series else b
        henries = draft.passive(coil, a, middle, ohms, hertz).values or [ohms / omega]
        draft.passive(capacitor, middle if in_series else a, b, henries[0] * omega, hertz)

    source, sink = gap(draft) if shape != "shunt" else [draft.any_signal()] * 2
    if shape == "coupled":
        draft.passive(random.choice((coil, capacitor)), source, sink, matched * scatter(1), hertz)
    elif shape != "shunt":
        tuned(source, sink, wanted)
    if shape != "series":
        tuned(random.choice((source, sink)), draft.roles.ground, not wanted)
    return True


@move(10)
def add_amplifier(draft: Draft) -> bool:
    """Add an op-amp with feedback, after up to two sections that return to ground or to its output."""
    if not (kinds := [kind for kind in draft.kinds() if kind in draft.roles.amplifiers]):
        return False
    (source, sink), ground = gap(draft), draft.roles.ground
    ohms, hertz = draft.any_ohms(), _any_hertz(draft)

    def divider(end: int) -> int:
        node = draft.new_node()
        for far in (sink, end):
            draft.passive(random.choice(draft.passives()), far, node, ohms * scatter(0.7), hertz)
        return node

    for _ in range(random.choice((0, 0, 1, 2, 2))):
        source, before = draft.new_node(), source
        _section(draft, before, source, [ground, ground, sink], ohms, hertz)
    shape = random.choices(("follower", "non-inverting", "inverting", "regenerative"), (4, 2, 2, 2))[0]
    plus = divider(ground) if shape == "regenerative" else ground if shape == "inverting" else source
    far = {"non-inverting": ground, "inverting": source}.get(shape, random.choice((ground, source)))
    minus, kind = sink if shape == "follower" else divider(far), random.choice(kinds)
    places = dict(zip(draft.roles.amplifiers[kind], (plus, minus, sink), strict=True))
    draft.add(kind, [places[terminal] for terminal in range(3)])
    return True


@move(1)
def repeat(draft: Draft) -> bool:
    """Follow the whole circuit with a copy of itself, as filters and amplifiers are cascaded."""
    sink = random.choice(draft.roles.outputs)
    sources = [port for port in draft.roles.signals if port != sink]
    if not (sources and 0 < 2 * len(draft.parts) <= draft.sheet.rules.max_parts + 2):
        return False
    source, between, spread = random.choice(sources), draft.cut(sink), random.choice((0.03, 0.3))
    twins = {node: draft.new_node(draft.level(node)) for node in draft.inner_nodes()} | {
        source: between,
        between: sink,
    }
    for part in draft.parts[:]:
        draft.add_twin(part, [twins.get(node, node) for node in part.nodes], scatter(spread))
    return True
