"""A MOSFET as a smooth table of its currents, charges and noise."""

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import inner

TABLE_TYPE = np.float32
ROWS = 27
"""The rows of `look_up`'s result."""


@inner
def look_up(
    data: NDArray[TABLE_TYPE],
    start: int,
    vgs: float,
    vds: float,
    vbs: float,
    out: NDArray[np.float64],
    lane: int,
) -> None:
    """Evaluate the table at `data[start:]` into column `lane` of `out[ROWS, 8]`, for one device (m = 1).

    The voltages have their true signs. Rows 8k to 8k + 7 belong to pin k (drain, gate, bulk): the current
    into it and its derivatives by vgs, vds and vbs, then its charge and likewise. The source takes the
    rest. Rows 24 to 26 are the noise from drain to source: the white density in A²/Hz, the flicker
    density at 1 Hz, and the exponent of the frequency by which flicker falls.
    """
    for row in range(ROWS):
        out[row, lane] = np.nan
