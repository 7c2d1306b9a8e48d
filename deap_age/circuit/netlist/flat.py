"""A circuit with its subcircuits expanded and every parameter a number: what a simulator is given."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .expression import Expression
from .names import GROUND
from .parts import Model

NOTHING: Mapping[str, float] = {}

PRIMITIVES: Mapping[str, int | None] = {
    **dict.fromkeys(("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&&", "||"), 2),
    **dict.fromkeys(("pow", "pwr", "min", "max"), 2),
    **dict.fromkeys(("neg", "!", "abs", "sgn", "u", "floor", "ceil", "nint", "sqrt", "exp", "ln"), 1),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 1),
    **dict.fromkeys(("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"), 1),
    "if": 3,
    "pwl": None,
}
"""The only functions in a law, with their numbers of arguments. They mean what they do in ngspice's B source.

| Function | Value |
|---|---|
| comparisons, `&&`, `\\|\\|`, `!` | 1 or 0; anything but 0 is true |
| `if(c, a, b)` | `a` unless `c` is 0. The other branch may have no value |
| `a / b` | `b` is first moved 1e-32 away from 0 |
| `pow(x, y)`, `pwr(x, y)` | abs(x)^y, and that with the sign of x |
| `u(x)` | 0 below 0, 0.5 at 0, 1 above |
| `nint(x)` | the nearest integer; a half goes to the even one |
| `exp(x)` | at most 1e99 |
| `ln(x)`, `sqrt(x)` | no value below 0; ln(0) is -1e99 |
| `pwl(x, x0, y0, x1, y1, …)` | lines through two or more points, which are Numbers with x rising, continued past the ends |
"""  # noqa: E501


class Waveform(NamedTuple):
    """A source's course in time."""

    shape: str
    """`sin`, `pulse`, `pwl` or `exp`. A pulse has all seven numbers, and a rise or fall of 0 is one step."""
    numbers: tuple[float, ...]
    """In SPICE's order. Those left out take SPICE's defaults, which may depend on the analysis."""
    repeat: float | None = None
    """For `pwl`: after its last point, it goes on from this time, again and again."""
    delay: float = 0.0
    """For `pwl`: added to all its times."""


class Instance(NamedTuple):
    """One primitive device. Instances are shared, so `params` must not be edited: use `_replace`."""

    name: str
    """In lower case, after the subcircuits that hold it: `x1.x2.r3`."""
    kind: str
    """Its SPICE letter, in upper case."""
    nodes: tuple[str, ...]
    """As written, so a Q has three or more. A subcircuit's inner node is `x1.x2.mid`, and ground is `0`."""
    params: Mapping[str, float] = NOTHING
    """By lower-case name, and only those that are given.

    `value` is ohms, farads, henries, a gain, a coupling, a source's DC value, or the area of a diode or
    transistor. A source's small signal is `ac` and `acphase`. `m` is the product of its own multiplier and
    those of the subcircuits around it; a V, E, H, K or a B that gives a voltage has none. Lengths are in
    metres, with `.option scale` applied.
    """
    model: Model | None = None
    """With numbers only, under ngspice's main name for each. Equal cards give the same object."""
    controls: tuple[str, ...] = ()
    """The flat names of the source that an F, H or W reads, or of the two inductors of a K."""
    waveform: Waveform | None = None
    law: Expression | None = None
    """A B source's value: `PRIMITIVES` of numbers, probes, and the names `time` and `temper` (°C)."""
    law_gives: str = ""
    """`v`: the voltage of the first node over the second. `i`: the current through it, first to second."""
    origin: str = ""
    """The file and line that it was read from."""


class Flat(NamedTuple):
    instances: tuple[Instance, ...] = ()
    ic: Mapping[str, float] = NOTHING
    """Volts, by node."""
    nodeset: Mapping[str, float] = NOTHING
    options: Mapping[str, float] = NOTHING
    """Those that the deck sets and that change an answer, such as `gmin`, `tnom` and `rshunt`."""
    lacking: tuple[str, ...] = ()
    """Phrases for whatever has no place in this form. If there are any, only ngspice can simulate it."""

    @property
    def nodes(self) -> list[str]:
        """Ground, then the other nodes in order of appearance."""
        return list(dict.fromkeys([GROUND, *(node for part in self.instances for node in part.nodes)]))


def initial_value(shape: str, numbers: Sequence[float]) -> float | None:
    """A waveform's value at time 0, which ngspice takes for the DC value that was left out."""
    if shape == "sin" and len(numbers) > 5:
        return numbers[0] + numbers[1] * math.sin(math.radians(numbers[5]))
    if shape == "pwl":
        return numbers[1] if numbers[0] >= 0 else None
    return numbers[0] if shape in ("sin", "pulse", "exp") else None if shape else 0.0
