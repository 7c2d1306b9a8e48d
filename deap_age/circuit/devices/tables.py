"""A MOSFET as a smooth table of its currents, charges and noise.

A table is made of cubic splines, in the voltages of an n-channel device. It has two halves: one for
vds > 0, and one with source and drain exchanged, which in a symmetric device is the same one. The axes
of a half are the overdrive vgs − threshold(vbs), vds and vbs. Measuring the gate from the threshold keeps
the bend between weak and strong inversion in one place, where the knots are dense. What bends sharply
along some other voltage has a fine curve of its own: each junction's current, and the charge between the gate
and the bulk of a device that is off.

In the flat array there follow each other a header, the three axes, the threshold, the curves and the halves.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import inlined

TABLE_TYPE = np.float32

Floats = NDArray[np.float64]
Table = NDArray[TABLE_TYPE]

CHANNEL, GATE, BULK, DRAIN_CHARGE, GATE_CHARGE, BULK_CHARGE, WHITE, FLICKER = range(8)
"""The quantities of a half. The channel current is `onset` × exp(CHANNEL), the white noise is exp(WHITE), and
the flicker noise is `onset` ** flicker_power × exp(FLICKER). GATE and BULK are the currents into those pins,
and they and the charges leave out the curves."""
SOURCE_JUNCTION, DRAIN_JUNCTION, BODY_CHARGE = range(3)
"""The curves: the currents from the bulk by vbs and by vbd, and the gate's charge by vgb."""
MOST_KNOTS = 64
MARGIN = 1.25
"""The knots reach this many times as far as the table is true, to take the voltages that lie beyond."""
CURVE_STEP = 1 / 128

_KNEE = 1 / 8
BLEND = 1e-4
"""Within this many volts of vds = 0, one half fades into the other."""

# The header.
POLARITY, VOLTS, FLICKER_POWER, FLICKER_EXPONENT = range(4)
CURVES_LOWEST, CURVE_LENGTH, ROW, PLANE, FORWARD, REVERSE, CHARGE_ERROR = range(4, 11)
# An axis. It is true from low to high, and squeezes the voltages beyond into the room below and above. Then
# come its outer knots, the quantities' slopes far below and above, and its intervals' edges and cubics.
LOW, HIGH, ROOM_BELOW, ROOM_ABOVE, FIRST, LAST = range(6)
FAR_BELOW, FAR_ABOVE = 16, 24
EDGES = 32
POLYNOMIALS = EDGES + MOST_KNOTS
AXIS = POLYNOMIALS + 32 * MOST_KNOTS
OVERDRIVE, VDS, VBS, THRESHOLD = range(16, 17 + 3 * AXIS, AXIS)
CURVES = THRESHOLD + MOST_KNOTS


@inlined
def onset_and_slope(vds: Any, volts: float) -> tuple[Any, Any]:
    """`onset` and its derivative."""
    inverse = 1 / np.sqrt(vds * vds + _KNEE**2)
    growth = 0.1 / volts
    rise = 1 + growth * vds
    return vds * inverse * rise, inverse * ((_KNEE * inverse) ** 2 * rise + growth * vds)


def onset(vds: Floats, volts: float) -> Floats:
    """The factor that takes the channel current through zero, and keeps it rising far outside the grid."""
    return onset_and_slope.py_func(vds, volts)[0]  # type: ignore[attr-defined]


def charge_error(table: Table) -> float:
    """By what share the slopes of the table's charges typically miss the device's capacitances."""
    return float(table[CHARGE_ERROR])
