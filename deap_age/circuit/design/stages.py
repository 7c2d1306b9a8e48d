"""Moves that add transistors with their bias, as nearly all wired at random are off or saturated.

A transistor's first three terminals are its output, its control and its common pin, whatever its kind.
"""

import random

from .draft import Draft, Placed, scatter
from .move import move

OUTPUT, CONTROL, COMMON = range(3)


def gap(draft: Draft) -> tuple[int, int]:
    """A source and a sink for a signal: two nodes of the circuit, or the two sides of a cut."""
    roles = draft.roles
    if draft.parts and random.random() < 0.4:
        node = draft.any_signal(random.choice((roles.outputs, roles.signals)))
        ends = [draft.cut(node), node]
        forward = 0.5 if node >= draft.ports else 0.8 if node in roles.outputs else 0.0
        return (ends[0], ends[1]) if random.random() < forward else (ends[1], ends[0])
    sink = draft.any_signal(roles.outputs)
    source = draft.any_signal(other_than=sink)
    if random.random() < 0.7:
        draft.parts = [
            part
            for part in draft.parts
            if not (part.kind == draft.kit.resistor and {source, sink} == set(part.nodes))
        ]
    return source, sink


def _transistors(draft: Draft, polarity: int = 0) -> list[Placed]:
    return [part for part in draft.parts if part.component.polarity in ((polarity,) if polarity else (1, -1))]


def _kind(draft: Draft, polarity: int = 0) -> int | None:
    wanted = (polarity,) if polarity else (1, -1)
    kinds = [kind for kind in draft.kinds() if draft.kit.components[kind].polarity in wanted]
    return random.choice(kinds) if kinds else None


def _turn_on(draft: Draft, kind: int) -> float:
    """The signed voltage from control to common."""
    component = draft.kit.components[kind]
    return component.polarity * (component.kind.turn_on if component.kind else 0)


def _rail(draft: Draft, polarity: int) -> int:
    """The rail that the common pin of such a transistor returns to."""
    return draft.roles.rails[polarity < 0]


def _any_current(draft: Draft) -> float:
    low, high = draft.roles.rails
    return (draft.levels[high] - draft.levels[low] + 1) / draft.any_ohms() / 4


def _feed(draft: Draft, node: int, rail: int, current: float) -> Placed:
    return draft.resistor(node, rail, max(abs(draft.level(node) - draft.level(rail)), 0.1) / current)


def _reference(draft: Draft, polarity: int, current: float) -> Placed | None:
    """A diode-connected transistor whose current others can copy: one that is there, or a new one."""
    rail, diodes = _rail(draft, polarity), _transistors(draft, polarity)
    diodes = [
        part for part in diodes if part.nodes[OUTPUT] == part.nodes[CONTROL] and part.nodes[COMMON] == rail
    ]
    if diodes and random.random() < 0.9:
        return random.choices(diodes, [4 if part.nodes[OUTPUT] in draft.roles.fed else 1 for part in diodes])[
            0
        ]
    if (kind := _kind(draft, polarity)) is None:
        return None
    if fed := [port for port, amperes in draft.roles.fed.items() if amperes * polarity > 0]:
        node = random.choice(fed)
        draft.parts = [part for part in draft.parts if node not in part.nodes or random.random() < 0.2]
        return draft.add(kind, (node, node, rail))
    node = draft.new_node(draft.level(rail) + _turn_on(draft, kind))
    if draft.roles.fed:
        _bias(draft, node, -polarity, current, active=1)
    else:
        _feed(draft, node, _rail(draft, -polarity), current)
    return draft.add(kind, (node, node, rail))


def _bias(draft: Draft, node: int, polarity: int, current: float, active: float | None = None) -> None:
    """Lead a current from a node to the rail of a polarity, through a resistor or a current source."""
    share = (0.85 if draft.roles.fed else 0.15) if active is None else active
    if random.random() < share and (diode := _reference(draft, polarity, current)):
        draft.add_twin(diode, [node], 2 * scatter(1.2))
    else:
        _feed(draft, node, _rail(draft, polarity), current)


def _stage(draft: Draft, source: int, sink: int, polarity: int = 0, common: str = "") -> bool:
    """A transistor from one node to another, with what carries its own current to the rails."""
    if (kind := _kind(draft, polarity)) is None:
        return False
    polarity, turn_on, current = (
        draft.kit.components[kind].polarity,
        _turn_on(draft, kind),
        _any_current(draft),
    )
    rail, supply = _rail(draft, polarity), _rail(draft, -polarity)
    common = common or random.choices(("emitter", "collector", "base"), (5, 3, 2))[0]
    base = draft.any_node() if common == "base" else source
    level = draft.levels.setdefault(base, draft.level(base))
    emitter = {"collector": sink, "base": source}.get(common, rail)
    biased = polarity * (level - draft.level(rail) - turn_on) < 0.3
    if common == "emitter" and random.random() < (0.2 if draft.roles.fed else 0.5 if biased else 0.85):
        emitter = draft.new_node()
    collector = supply if common == "collector" else sink
    draft.levels.setdefault(emitter, level - turn_on)
    draft.levels.setdefault(collector, level + (draft.level(supply) - level) * random.uniform(0.1, 0.9))
    if emitter != rail:
        _bias(draft, emitter, polarity, current, 0 if common == "emitter" else None)
    if collector != supply and random.random() < 0.9:
        _bias(draft, collector, -polarity, current)
    if polarity * (level - draft.level(rail) - turn_on) < -0.15 and not draft.roles.fed:
        ohms = (abs(draft.level(supply) - draft.level(rail)) + 1) / current * 10 ** random.uniform(1, 2.5)
        draft.resistor(base, random.choice((collector, supply)), ohms)
        if emitter != rail and random.random() < 0.4:
            draft.resistor(base, rail, ohms * scatter(1))
    elif common == "emitter" and emitter != rail and random.random() < 0.3:
        draft.passive(random.choice(draft.passives("RC")), emitter, random.randrange(draft.ports))
    draft.add(kind, (collector, base, emitter))
    return True


@move(10)
def add_stages(draft: Draft) -> bool:
    """Add a biased transistor stage, or two in cascade, perhaps with feedback around both."""
    if _kind(draft) is None:
        return False
    source, sink = gap(draft)
    if random.random() < 0.5:
        exchange_inputs(draft)
    if random.random() < 0.6:
        return _stage(draft, source, sink)
    between = draft.new_node()
    if not _stage(draft, source, between):
        return False
    first = draft.parts[-1]
    if first.nodes[COMMON] >= draft.ports and random.random() < 0.4:
        draft.resistor(sink, first.nodes[COMMON])
    return _stage(draft, between, sink)


@move(2)
def add_pair(draft: Draft) -> bool:
    """Add a differential pair with its tail and its load, which a stage of the other polarity may follow."""
    if (kind := _kind(draft)) is None:
        return False
    polarity, current = draft.kit.components[kind].polarity, _any_current(draft)
    source, sink = gap(draft)
    other, supply = draft.any_signal(other_than=source), _rail(draft, -polarity)
    tail = draft.new_node(draft.level(source) - _turn_on(draft, kind))
    _bias(draft, tail, polarity, 2 * current)
    load = _kind(draft, -polarity)
    under = draft.level(supply) + (-0.7 * polarity if load is None else _turn_on(draft, load))
    idle, output = (
        draft.new_node(under),
        sink if load is None or random.random() < 0.55 else draft.new_node(under),
    )
    if load is not None and random.random() < 0.65:
        draft.add_twin(draft.add(load, (idle, idle, supply)), [output])
    elif random.random() < 0.5:
        draft.add_twin(_feed(draft, output, supply, current), [idle])
    else:
        idle = _feed(draft, output, supply, current).nodes[1]
    controls = random.sample((source, other), 2)
    draft.add_twin(draft.add(kind, (output, controls[0], tail)), (idle, controls[1]))
    return output == sink or _stage(draft, output, sink, -polarity, "emitter")


@move(2)
def add_mirror(draft: Draft) -> bool:
    """Copy a current into a node. A resistor under the copy makes it logarithmic, as in Widlar's source."""
    if (kind := _kind(draft)) is None:
        return False
    polarity, current = draft.kit.components[kind].polarity, _any_current(draft)
    rail, supply = _rail(draft, polarity), draft.any_signal([*draft.roles.outputs, _rail(draft, -polarity)])
    peers = _transistors(draft, polarity)
    if peers and random.random() < 0.4:
        model = random.choice(peers)
    else:
        node = (
            draft.new_node(draft.level(rail) + _turn_on(draft, kind))
            if random.random() < 0.7
            else draft.any_signal()
        )
        _feed(draft, node, supply, current)
        model = draft.add(kind, (node, node, rail))
    twin = draft.add_twin(model, [draft.any_signal(draft.roles.outputs)], scatter(1))
    if random.random() < 0.5:
        twin.nodes[COMMON] = draft.new_node()
        current *= 10 ** random.uniform(-2, 0)
        draft.resistor(twin.nodes[COMMON], model.nodes[COMMON], 0.08 * scatter(0.5) / current)
    if random.random() < 0.4:
        twin.nodes[OUTPUT] = draft.new_node(draft.level(rail) + _turn_on(draft, kind))
        _feed(draft, twin.nodes[OUTPUT], supply, current)
        return _stage(draft, twin.nodes[OUTPUT], draft.any_signal(draft.roles.outputs))
    return True


@move(1)
def add_cascode(draft: Draft) -> bool:
    """Stack a transistor on the output of one, and of those matched to it, with one control for all."""
    if not (parts := _transistors(draft)):
        return False
    part = random.choice(parts)
    group = [
        other
        for other in parts
        if other is part or (other.kind == part.kind and other.families and other.families == part.families)
    ]
    wanted = draft.level(part.nodes[CONTROL]) + 0.3 * part.component.polarity
    control = min((draft.any_node() for _ in range(3)), key=lambda node: abs(draft.level(node) - wanted))
    upper, own = None, random.random() < 0.3
    for member in group:
        middle = draft.new_node()
        nodes = member.nodes[OUTPUT], member.nodes[CONTROL] if own else control, middle
        upper = draft.add_twin(upper, nodes) if upper else draft.add(member.kind, nodes)
        member.nodes[OUTPUT] = middle
    return True


@move(1)
def add_switch(draft: Draft) -> bool:
    """Give a new control a transistor in series or in parallel with one, and the dual in the other polarity.

    Where there is none yet, that is an inverter.
    """
    control, sink, polarity = (
        draft.any_signal(),
        draft.any_signal(draft.roles.outputs),
        random.choice((1, -1)),
    )
    series = random.random() < 0.5
    for sign in (polarity, -polarity)[: 1 + (random.random() < 0.7)]:
        if (kind := _kind(draft, sign)) is None:
            return sign != polarity
        if (peers := _transistors(draft, sign)) and random.random() < 0.8:
            part = random.choice(peers)
            twin = draft.add_twin(part, (part.nodes[OUTPUT], control))
            if series == (sign == polarity):
                part.nodes[COMMON] = twin.nodes[OUTPUT] = draft.new_node()
        else:
            draft.add(kind, (sink, control, _rail(draft, sign)))
    return True


@move(0.2)
def exchange_inputs(draft: Draft) -> bool:
    """Exchange the controls of two like transistors on one common pin, which turns a gain's sign."""
    parts = _transistors(draft)
    pairs = [
        (one.nodes, other.nodes)
        for at, one in enumerate(parts)
        for other in parts[:at]
        if one.kind == other.kind
        and one.nodes[COMMON] == other.nodes[COMMON] not in draft.roles.rails
        and one.nodes[CONTROL] != other.nodes[CONTROL]
    ]
    if pairs:
        one, other = random.choice(pairs)
        one[CONTROL], other[CONTROL] = other[CONTROL], one[CONTROL]
    return bool(pairs)
