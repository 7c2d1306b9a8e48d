"""Tables of foundry transistors: filling those of an op-amp's 27 corners, loading them, and a look-up.

Set SKY130 to the PDK's `sky130.lib.spice`. Without it, default BSIM4 cards stand in.
"""

import os
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from timing import Row, best_times

from deap_age.circuit import Circuit
from deap_age.circuit.devices.table_reading import ROWS, look_up
from deap_age.circuit.simulation import foundry
from deap_common.kernels import kernel

LENGTHS = (0.15, 0.3, 0.5, 1, 3)


def deck(library: str | None, corner: str, shift: float) -> str:
    if library:
        head = f".lib {library} {corner}"
        parts = [
            f"X{k}{n} d g 0 0 sky130_fd_pr__{k}fet_01v8 w=8 l={length}"
            for k in "np"
            for n, length in enumerate(LENGTHS)
        ]
    else:
        head = f".model n nmos level=14 vth0={0.5 + shift}\n.model p pmos level=14 vth0={-0.5 - shift}"
        parts = [f"M{k}{n} d g 0 0 {k} w=8u l={length}u" for k in "np" for n, length in enumerate(LENGTHS)]
    return "\n".join(["transistors", head, *parts, ""])


@kernel
def look_up_all(table: np.ndarray, points: np.ndarray) -> float:
    out = np.empty((ROWS, 8))
    for at in range(len(points)):
        look_up(table, 0, points[at, 0], points[at, 1], points[at, 2], out, at % 8)
    return out[0, 0]


def rows() -> Iterator[Row]:
    library = os.environ.get("SKY130")
    requests = [
        (instance, temp)
        for corner, shift in (("tt", 0), ("ss", 0.05), ("ff", -0.05))
        for instance in Circuit.from_spice(deck(library, corner, shift)).netlist.flatten().instances
        for temp in (-40, 27, 125)
    ]
    note = "sky130" if library else "default BSIM4 cards"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DEAP_AGE_CACHE"] = folder
        for work in ("Filling 90 tables of transistors, on all cores", "Loading them from the cache"):
            foundry._remembered.clear()
            start = time.perf_counter()
            tables = foundry.tables_for(requests, 2)
            yield Row(work, time.perf_counter() - start, note=note)
    points = np.random.default_rng(0).uniform([0, 0, -1], [1.8, 1.8, 0], (1000, 3))
    (seconds,) = best_times(lambda: look_up_all(tables[0], points))
    yield Row(
        "One transistor's currents, charges, their derivatives and its noise",
        seconds / len(points),
        note=note,
    )
