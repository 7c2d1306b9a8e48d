"""Tags: the letters after a size, which say which other sizes it is matched to.

A tag ends in check letters, so that the sequences of other operators seldom pass for tagged ones.
"""

import random
import zlib

_RANDOM, _CHECK = 4, 3
LENGTH = _RANDOM + _CHECK


def _completed(start: str, alphabet: str) -> str:
    number, base = zlib.crc32(start.encode()), len(alphabet)
    return start + "".join(alphabet[number // base**place % base] for place in range(_CHECK))


def new_tag(alphabet: str) -> str:
    return _completed("".join(random.choices(alphabet, k=_RANDOM)), alphabet)


def tag_of(sequence: str, alphabet: str) -> str:
    """A sequence's tag, or nothing."""
    tag = sequence[-LENGTH:]
    return tag if len(tag) == LENGTH and tag == _completed(tag[:_RANDOM], alphabet) else ""


def family_of(sequence: str, alphabet: str) -> str:
    """Equal for matched sizes: their tag, or without one their whole sequence."""
    return tag_of(sequence, alphabet) or sequence
