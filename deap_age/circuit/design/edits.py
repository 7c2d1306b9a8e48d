"""Moves that change one part of a design."""

import random

from .draft import Draft, Placed, new_family, scatter
from .move import move


def _devices(draft: Draft) -> list[Placed]:
    return [part for part in draft.parts if part.kind != draft.kit.resistor]


def _any_terminal(draft: Draft) -> tuple[list[int], int]:
    nodes = random.choice(_devices(draft) or draft.parts).nodes
    return nodes, random.randrange(len(nodes))


def _new_device(draft: Draft, nodes: list[int]) -> bool:
    """Add a device of any kind on some nodes, in any order, and attach its other terminals."""
    if not (kinds := draft.kinds()):
        return False
    component = draft.kit.components[kind := random.choice(kinds)]
    nodes = nodes + [draft.attachment() for _ in component.terminals[len(nodes) :]]
    while len(set(nodes)) < len(nodes) and random.random() < 0.8:
        nodes[-1] = draft.attachment()
    nodes = random.sample(nodes, len(component.terminals))
    return bool(draft.passive(kind, *nodes) if component.passive else draft.add(kind, nodes))


@move(3)
def add_device(draft: Draft) -> bool:
    return _new_device(draft, [])


@move(2)
def add_passive(draft: Draft) -> bool:
    """Join two nodes by a resistor, a capacitor or an inductor, or by two of them in series."""
    a, b, kinds = draft.any_node(), draft.any_node(), draft.passives()
    if len(kinds) > 1 and random.random() < 0.25:
        middle, ohms = draft.new_node(), draft.any_ohms()
        for kind, end in zip(random.sample(kinds, 2), (a, b), strict=True):
            draft.passive(kind, end, middle, ohms)
    else:
        draft.passive(random.choice(kinds), a, b)
    return a != b


@move(2)
def insert_device(draft: Draft) -> bool:
    """Put a new device in series with a terminal."""
    if not draft.parts:
        return False
    nodes = random.choice(draft.parts).nodes
    at = random.randrange(len(nodes))
    near, nodes[at] = nodes[at], draft.new_node(draft.level(nodes[at]))
    third = [random.choice((near, nodes[at], *nodes))] * (random.random() < 0.3)
    return _new_device(draft, [near, nodes[at], *third])


@move(1)
def duplicate(draft: Draft) -> bool:
    """Copy a device, or two that share a node, with the nodes that are theirs alone, and vary the copy."""
    if not (devices := _devices(draft)):
        return False
    chosen = [random.choice(devices)]
    inner = {node for node in chosen[0].nodes if node >= draft.ports}
    partners = [part for part in devices if part is not chosen[0] and inner.intersection(part.nodes)]
    chosen += [random.choice(partners)] if partners and random.random() < 0.5 else []
    shared = {node for part in devices if part not in chosen for node in part.nodes}
    private = sorted({node for part in chosen for node in part.nodes if node >= draft.ports} - shared)
    twins, spread = (
        {node: draft.new_node(draft.level(node)) for node in private},
        random.choice((0.03, 0.3, 1)),
    )
    for part in [part for part in draft.parts if part in chosen or twins.keys() & set(part.nodes)]:
        copy = draft.add_twin(part, [twins.get(node, node) for node in part.nodes], scatter(spread))
    if random.random() < 0.5:
        copy.nodes[random.randrange(len(copy.nodes))] = draft.attachment()
    return True


@move(1.5)
def replace_part(draft: Draft) -> bool:
    """Put another device, or the same one turned round, on a part's nodes."""
    if not draft.parts:
        return False
    nodes = draft.parts.pop(random.randrange(len(draft.parts))).nodes
    if len(nodes) > 1 and random.random() < 0.25:
        return bool(draft.resistor(nodes[0], nodes[:3][-1]))
    return _new_device(draft, nodes)


@move(5, shrinks=True)
def remove_part(draft: Draft) -> bool:
    """Take a part out, leaving its place open or shorted."""
    if not draft.parts:
        return False
    nodes = draft.parts.pop(random.randrange(len(draft.parts))).nodes
    if len(nodes) > 1 and random.random() < 0.45:
        draft.merge(*(random.sample(nodes, 2) if random.random() < 0.3 else (nodes[0], nodes[:3][-1])))
    return True


@move(2.5)
def move_terminal(draft: Draft) -> bool:
    if not draft.parts:
        return False
    nodes = random.choice(draft.parts).nodes
    nodes[random.randrange(len(nodes))] = draft.attachment() if len(nodes) > 2 else draft.any_node()
    return True


@move(1.5)
def split_node(draft: Draft) -> bool:
    """Put a resistor in series with a terminal, which may take some of its node's resistors along."""
    if not draft.parts:
        return False
    nodes, at = _any_terminal(draft)
    old, nodes[at] = nodes[at], draft.new_node(draft.level(nodes[at]))
    for part in draft.parts if old >= draft.ports else ():
        if part.kind == draft.kit.resistor and random.random() < 0.3:
            part.nodes = [nodes[at] if node == old else node for node in part.nodes]
    draft.resistor(old, nodes[at], draft.any_ohms() / 10)
    if random.random() < 0.4:
        draft.passive(random.choice(draft.passives()), draft.any_node(), nodes[at])
    return True


@move(0.5, resizing=1)
def shake(draft: Draft) -> bool:
    """Change some sizes by large factors."""
    for part in draft.parts:
        for at, value in enumerate(part.values):
            if random.random() < 0.3:
                draft.resize(part, at, value * scatter(1.5))
    return any(part.values for part in draft.parts)


@move(8, resizing=4)
def choose_again(draft: Draft) -> bool:
    """Give a size that has choices, and so no derivative, another one. A width may keep its ratio to it."""
    options = [
        (part, at) for part in draft.parts for at, size in enumerate(part.component.sizes) if size.choices
    ]
    if not options:
        return False
    part, at = random.choice(options)
    old, choices = part.values[at], part.component.sizes[at].choices
    new = random.choices(
        choices, [0 if choice == old else min(choice / old, old / choice) for choice in choices]
    )[0]
    draft.resize(part, at, new)
    if random.random() < 0.5:
        relatives = [
            other
            for other in draft.parts
            if other.kind == part.kind and other.families[at] == part.families[at]
        ]
        wanted = [
            (other, n, other.values[n] * new / old)
            for other in relatives
            for n, size in enumerate(other.component.sizes)
            if not size.choices
        ]
        for other, n, value in wanted:
            draft.resize(other, n, value)
    return True


@move(0.5)
def unmatch(draft: Draft) -> bool:
    """Let a matched size go its own way."""
    sizes = [(part, at) for part in draft.parts for at in range(len(part.values))]
    families = [part.families[at] for part, at in sizes]
    if not (
        matched := [size for size, family in zip(sizes, families, strict=True) if families.count(family) > 1]
    ):
        return False
    part, at = random.choice(matched)
    part.families[at] = new_family()
    draft.resize(part, at, part.values[at] * scatter(0.2))
    return True
