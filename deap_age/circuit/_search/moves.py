"""Random changes to a design's structure. Each edits a draft, and returns whether it could."""

import math
import random

from .draft import Draft, scatter


def _any_terminal(draft: Draft) -> tuple[list[int], int]:
    nodes = random.choice(draft.devices)[1]
    return nodes, random.randrange(len(nodes))


def add_device(draft: Draft) -> bool:
    if device := draft.any_device():
        device[1][:] = [draft.attachment() for _ in device[1]]
        while len(set(device[1])) < len(device[1]) and random.random() < 0.8:
            device[1][random.randrange(len(device[1]))] = draft.attachment()
        draft.devices.append(device)
    return bool(device)


def insert_device(draft: Draft) -> bool:
    """Put a new device in series with a link or a terminal."""
    device = draft.any_device()
    if not device or not draft.devices or len(device[1]) < 2:
        return False
    node = draft.new_node()
    if draft.links and random.random() < 0.5:
        pair = random.choice(list(draft.links))
        near, far = random.sample(pair, 2)
        around = [far]
        draft.link(node, far, min(draft.links.pop(pair), draft.dset.conductance.high))
    else:
        nodes, at = _any_terminal(draft)
        around = nodes[:at] + nodes[at + 1 :] or nodes[:]
        near, nodes[at] = nodes[at], node
    rest = [
        random.choice((near, node)) if random.random() < 0.2 else draft.attachment() for _ in device[1][2:]
    ]
    if draft.frugal and random.random() < 0.5:  # Close a loop around what the device drives.
        rest = [random.choice(around) for _ in rest]
    device[1][:] = random.sample([near, node, *rest], len(device[1]))
    draft.devices.append(device)
    return True


def duplicate_device(draft: Draft) -> bool:
    """Copy a device, or two that share a node, with the nodes that are theirs alone, and vary the copy."""
    if not draft.devices:
        return False
    chosen = [random.choice(draft.devices)]
    inner = {node for node in chosen[0][1] if node >= draft.ports}
    partners = [d for d in draft.devices if d is not chosen[0] and inner.intersection(d[1])]
    if partners and random.random() < 0.5:
        chosen.append(random.choice(partners))
    kinds = [kind for kind, _, _ in draft.devices + chosen]
    if len(kinds) > draft.dset.max_devices or any(
        kinds.count(kind) > (draft.dset.devices[kind].limit or math.inf) for kind, _, _ in chosen
    ):
        return False
    shared = {node for d in draft.devices if not any(d is c for c in chosen) for node in d[1]}
    private = sorted({node for d in chosen for node in d[1] if node >= draft.ports} - shared)
    twin, spread = {node: draft.new_node() for node in private}, random.choice((0.03, 0.3, 1))
    for (a, b), value in list(draft.links.items()):
        if a in twin or b in twin:
            draft.link(twin.get(a, a), twin.get(b, b), value * scatter(spread))
    for kind, nodes, values in chosen:
        draft.devices.append((kind, [twin.get(node, node) for node in nodes], values[:]))
    if random.random() < 0.5:
        nodes = draft.devices[-1][1]
        nodes[random.randrange(len(nodes))] = draft.attachment()
    return True


def remove_device(draft: Draft) -> bool:
    """Take a device out, leaving its place open, bridged or shorted."""
    if not draft.devices:
        return False
    _, nodes, _ = draft.devices.pop(random.randrange(len(draft.devices)))
    if len(nodes) > 1 and random.random() < 0.5:
        draft.merge(*random.sample(nodes, 2))
    return True


def replace_device(draft: Draft) -> bool:
    """Put another device, or the same one turned round, on a device's nodes."""
    if not draft.devices:
        return False
    _, nodes, _ = draft.devices.pop(random.randrange(len(draft.devices)))
    if device := draft.any_device():
        spare = [draft.attachment() for _ in device[1][len(nodes) :]]
        device[1][:] = random.sample(nodes + spare, len(device[1]))
        draft.devices.append(device)
    return bool(device)


def move_terminal(draft: Draft) -> bool:
    if draft.devices:
        nodes, at = _any_terminal(draft)
        nodes[at] = draft.attachment()
    return bool(draft.devices)


def split_node(draft: Draft) -> bool:
    """Put a resistor in series with a terminal, which may take some of its node's links along."""
    if not draft.devices:
        return False
    nodes, at = _any_terminal(draft)
    old, nodes[at] = nodes[at], draft.new_node()
    for pair in [
        pair for pair in draft.links if old in pair and old >= draft.ports and random.random() < 0.3
    ]:
        draft.link(sum(pair) - old, nodes[at], draft.links.pop(pair))
    draft.link(old, nodes[at], draft.any_conductance() * 10)
    if random.random() < 0.4:
        draft.link(draft.any_node(), nodes[at], draft.any_conductance())
    return True


def add_link(draft: Draft) -> bool:
    a, b = draft.any_node(), draft.any_node()
    draft.link(a, b, draft.any_conductance())
    return a != b


def move_link(draft: Draft) -> bool:
    if not draft.links:
        return False
    pair = random.choice(list(draft.links))
    draft.link(
        random.choice(pair),
        draft.any_node(),
        min(draft.links.pop(pair), draft.dset.conductance.high) * scatter(0.5),
    )
    return True


def remove_link(draft: Draft) -> bool:
    """Open a link, or short it."""
    if not draft.links:
        return False
    pair = random.choice(list(draft.links))
    del draft.links[pair]
    return random.random() < 0.6 or draft.merge(*pair)


def shake(draft: Draft) -> bool:
    """Change some values by large factors."""
    for pair in draft.links:
        draft.links[pair] *= scatter(1.5) if random.random() < 0.3 else 1
    for kind, _, values in draft.devices:
        for at, parameter in enumerate(draft.dset.devices[kind].parameters):
            if random.random() < 0.3:
                values[at] = min(max(values[at] * scatter(1.5), parameter.low), parameter.high)
    return True
