"""The structural moves, and how often each is drawn. To add one, write it and name it here."""

from collections.abc import Callable, Mapping

from . import edits, networks, stages
from .draft import Draft

Move = Callable[[Draft], bool]

MOVES: Mapping[Move, float] = {
    stages.add_stages: 10,
    stages.add_pair: 2,
    stages.add_mirror: 2,
    stages.add_cascode: 1,
    stages.add_switch: 1,
    stages.exchange_inputs: 0.2,
    networks.add_section: 3,
    networks.add_resonator: 6,
    networks.add_amplifier: 10,
    networks.repeat: 1,
    edits.add_device: 3,
    edits.add_passive: 2,
    edits.insert_device: 2,
    edits.duplicate: 1,
    edits.replace_part: 1.5,
    edits.remove_part: 5,
    edits.move_terminal: 2.5,
    edits.split_node: 1.5,
    edits.shake: 0.5,
    edits.choose_again: 8,
    edits.unmatch: 0.5,
}
"""Each move's weight. One that has no device to work with is drawn again."""

RESIZING: Mapping[Move, float] = {edits.shake: 1, edits.choose_again: 4}
"""The moves that keep a topology."""

SHRINKING = (edits.remove_part,)
