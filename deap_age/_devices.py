"""Devices, and the set of them that gives a genome its meaning (sections II-B and II-E)."""

import itertools
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._alignment import PAPER_SCORING, SEPARATOR, Scoring
from ._maps import Parameter

MAX_LENGTH = 20_000
MAX_DEVICES = 100
MAX_PORT_COPIES = 32


@dataclass(frozen=True)
class Device:
    """A kind of device. Only the first `limit` genes of the kind are expressed."""

    name: str
    token: str
    terminals: tuple[str, ...]
    parameters: tuple[Parameter, ...] = ()
    limit: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.terminals, str):
            raise ValueError(f"device {self.name}: terminals must be a list of names")
        if self.limit is not None and self.limit < 1:
            raise ValueError(f"device {self.name}: limit must be at least 1")
        object.__setattr__(self, "terminals", tuple(self.terminals))
        object.__setattr__(self, "parameters", tuple(self.parameters))


class Grammar(NamedTuple):
    """A `DeviceSet` as kernels take it. Tokens are numbered: the kinds, then terminal, then parameter."""

    automaton: NDArray[np.int32]  # [state + letter]: the next state, or -1 - token where one ends
    kinds: NDArray[np.int32]  # [token]: its length; then terminals, parameters, first parameter row, limit
    parameters: NDArray[np.float64]  # [row]: low, high, is logarithmic, is digits, the two scores
    fixed_sequence: NDArray[np.uint8]
    ports: int
    first_written: int
    max_devices: int


class DeviceSet:
    """The devices and I/O ports that a genome can encode, and how it spells them.

    - `ports`: the names of the external terminals. Their tokens are `port_tokens`, or else
      `port_prefix` and as many letters as the number of ports needs: IOPTA, IOPTB...
    - `alphabet`: 2 to 127 letters. `scoring` sets the alphabet together with other alignment scores.
    - `fixed_sequence`: what parameter sequences are aligned with.
    - `max_length`: the operators grow no genome past this many letters.
    - `max_devices`: later device genes are not expressed. Nor are a port's copies after the 32nd.
    - `initial_devices`: the number of devices in an initial genome.
    - `written`: further devices, which decode but are never drawn at random, and do not count as devices.
    """

    def __init__(
        self,
        devices: Iterable[Device],
        ports: Iterable[str] = (),
        *,
        alphabet: str | None = None,
        scoring: Scoring | None = None,
        terminal_token: str = "TERM",
        parameter_token: str = "PARM",
        port_prefix: str = "IOPT",
        port_tokens: Sequence[str] | None = None,
        fixed_sequence: str | None = None,
        max_length: int = MAX_LENGTH,
        max_devices: int = MAX_DEVICES,
        initial_devices: int = 5,
        written: Iterable[Device] = (),
    ) -> None:
        if scoring is not None and alphabet not in (None, scoring.alphabet):
            raise ValueError("alphabet and scoring.alphabet differ: give one of them")
        if max_length < 1 or max_devices < 1 or initial_devices < 0:
            raise ValueError("max_length and max_devices must be at least 1, and initial_devices at least 0")
        self.scoring = scoring or (PAPER_SCORING if alphabet is None else Scoring(alphabet))
        self.alphabet = self.scoring.alphabet
        self.terminal_token, self.parameter_token = terminal_token, parameter_token
        self.max_length, self.max_devices, self.initial_devices = max_length, max_devices, initial_devices
        self.devices = tuple(devices)
        self.ports = self._ports(list(ports), port_prefix, port_tokens)
        self.kinds = self.ports + self.devices + tuple(written)
        self.tokens = (*(kind.token for kind in self.kinds), terminal_token, parameter_token)
        self._check()
        self.fixed_sequence = self._fixed_sequence(fixed_sequence)
        self.grammar = self._grammar()

    def gene_text(self, kind: Device, terminals: Iterable[str], parameters: Iterable[str] = ()) -> str:
        """The stretch of genome that encodes a device or port with these sequences."""
        ended = [sequence + self.terminal_token for sequence in terminals]
        return "".join([kind.token, *ended, *(sequence + self.parameter_token for sequence in parameters)])

    def random_sequence(self, length: int) -> str:
        return "".join(random.choices(self.alphabet, k=length))

    def digits(self, number: int, places: int) -> str:
        """A whole number in the alphabet's base, as a parameter with `reading="digits"` is written."""
        base = len(self.alphabet)
        return "".join(self.alphabet[number // base**place % base] for place in reversed(range(places)))

    def _ports(self, names: list[str], prefix: str, tokens: Sequence[str] | None) -> tuple[Device, ...]:
        if tokens is None:
            taken = [*(device.token for device in self.devices), self.terminal_token, self.parameter_token]
            for width in itertools.count(1):
                spelt = (prefix + "".join(tail) for tail in itertools.product(self.alphabet, repeat=width))
                free = (token for token in spelt if not any(t in token and t not in prefix for t in taken))
                tokens = list(itertools.islice(free, len(names)))
                if len(tokens) == len(names) or width > 16:
                    break
        if tokens is None or len(tokens) != len(names):
            raise ValueError(f"{len(names)} ports need as many port_tokens")
        pairs = zip(names, tokens, strict=True)
        return tuple(Device(name, token, (name,), limit=MAX_PORT_COPIES) for name, token in pairs)

    def _check(self) -> None:
        if not self.kinds:
            raise ValueError("a device set needs a device or a port")
        for group in (self.ports, self.devices):
            names = [kind.name for kind in group]
            if len(set(names)) < len(names):
                raise ValueError(f"{max(names, key=names.count)!r} is named twice")
        for token in self.tokens:
            if not token or not set(token) <= set(self.alphabet):
                raise ValueError(
                    f"token {token!r} must be spelt with letters of the alphabet {self.alphabet}"
                )
        for token, other in itertools.permutations(self.tokens, 2):
            if token in other:
                raise ValueError(
                    f"token {other!r} contains token {token!r}, so a genome could decode two ways"
                )

    def _fixed_sequence(self, given: str | None) -> str:
        aligned = [p for device in self.devices for p in device.parameters if p.reading == "alignment"]
        needed = -(-max((p.scores[1] for p in aligned), default=0) // self.scoring.scores[0])
        if given is None:
            # A stored genome's values depend on this text, so it comes from a recurrence of our own.
            given, state = "", 1
            while len(given) < max(20, needed + 2):
                state = state * 48271 % (2**31 - 1)
                longer = given + self.alphabet[state % len(self.alphabet)]
                given = given[:-1] if longer.endswith(self.tokens) else longer
        elif len(given) < needed or not set(given) <= set(self.alphabet):
            raise ValueError(f"fixed_sequence needs at least {needed} letters, all from the alphabet")
        return given

    def _grammar(self) -> Grammar:
        kinds = np.zeros((len(self.tokens), 5), np.int32)
        kinds[:, 0] = [len(token) for token in self.tokens]
        rows: list[tuple[float, ...]] = []
        for index, kind in enumerate(self.kinds):
            limit = kind.limit or (self.max_devices if kind in self.devices else self.max_length)
            kinds[index, 1:] = len(kind.terminals), len(kind.parameters), len(rows), limit
            rows += [(p.low, p.high, p.log, p.reading == "digits", *p.scores) for p in kind.parameters]
        return Grammar(
            _automaton(self.tokens, self.alphabet),
            kinds,
            np.array(rows, np.float64).reshape(-1, 6),
            np.array([self.alphabet.index(letter) for letter in self.fixed_sequence], np.uint8),
            len(self.ports),
            len(self.ports) + len(self.devices),
            self.max_devices,
        )


def _automaton(tokens: Sequence[str], alphabet: str) -> NDArray[np.int32]:
    """The table that finds tokens in one pass. A state is the longest start of a token just read."""
    starts = sorted(
        {token[:length] for token in tokens for length in range(len(token))}, key=lambda s: (len(s), s)
    )
    states = {start: row * (SEPARATOR + 1) for row, start in enumerate(starts)}
    reached = states | {token: -1 - index for index, token in enumerate(tokens)}
    table = np.zeros(len(starts) * (SEPARATOR + 1), np.int32)
    for start, state in states.items():
        for code, letter in enumerate(alphabet):
            text = start + letter
            while text not in reached:
                text = text[1:]
            table[state + code] = reached[text]
    table[SEPARATOR :: SEPARATOR + 1] = -1 - len(tokens)
    return table
