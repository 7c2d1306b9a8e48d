"""Reading decks, ngspice behind its isolation, and pruning."""

import logging
import os
import random
import time
from collections.abc import Iterator
from ctypes.util import find_library

import numpy as np
from timing import Row, best_times

from deap_age import circuit

BENCH = "V1 n0 0 DC 1 AC 1\nRL out 0 1k\n"


def ladder(sections: int) -> str:
    nodes = [*(f"n{at}" for at in range(sections)), "out"]
    parts = [
        f"R{at} {nodes[at]} {nodes[at + 1]} {random.uniform(50, 200):.1f}\nC{at} {nodes[at + 1]} 0 10n\n"
        for at in range(sections)
    ]
    return f"ladder\n{BENCH}{''.join(parts)}.end\n"


def _deck_rows(sections: int) -> Iterator[Row]:
    from PySpice.Spice.Parser import SpiceParser

    text, size = ladder(sections), f"{2 * sections} parts"
    deck, bench = circuit.Circuit.from_spice(text), circuit.Testbench(BENCH, ["n0", "out", "0"])
    goal = circuit.Goal("ac dec 5 10 10k", "vdb(out)", lower=-60)
    spec = circuit.Specification(bench, circuit.device_set(bench, ["C"]), [goal])
    yield Row(f"prune, {size}", *best_times(lambda: circuit.prune(deck, spec), rounds=1))

    if circuit.ngspice_available():
        peer, times = SpiceParser(source=text).build_circuit(), np.linspace(0, 1e-4, 101)

        def in_process() -> None:
            simulator = peer.simulator()
            simulator.transient(1e-6, 1e-4)["out"]
            simulator.ngspice.remove_circuit()

        ours, theirs = best_times(lambda: deck.tran(times, simulator="ngspice").voltage("out"), in_process)
        yield Row(f"transient in isolated ngspice, {size}", ours, "PySpice, not isolated", theirs)


def _foundry_rows() -> Iterator[Row]:
    """SKY130 names the PDK's `sky130.lib.spice`."""
    if library := os.environ.get("SKY130"):
        text = f'pdk\n.lib "{library}" tt\nV1 d 0 1\nX1 d d 0 0 sky130_fd_pr__nfet_01v8 w=8 l=0.5\n'
        start = time.perf_counter()  # Only the first reading in a process parses the files.
        deck = circuit.Circuit.from_spice(text)
        yield Row("read sky130's tt, and size a transistor", time.perf_counter() - start)
        yield Row("load and solve that deck in ngspice", *best_times(lambda: deck.op(simulator="ngspice")))


def rows() -> Iterator[Row]:
    os.environ.setdefault("NGSPICE_LIBRARY_PATH", find_library("ngspice") or "libngspice.so")
    logging.getLogger("PySpice").setLevel(logging.CRITICAL)
    random.seed(0)
    for sections in (5, 50):
        yield from _deck_rows(sections)
    yield from _foundry_rows()
