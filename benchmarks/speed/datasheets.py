"""Judging a circuit on many corners, in many builds and on a large bench, beside ngspice."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from timing import Row, best_times

from deap_age import circuit
from deap_age.circuit.goals.checks import faults
from deap_age.circuit.goals.schedule import Schedule, everything, in_builds
from deap_age.circuit.goals.trial import Builds, Trial
from deap_age.circuit.goals.variation import Variation

BENCH = ".param load=10k\nVcc vcc 0 9\nVin src 0 AC 1\nRs src tap 600\nCin tap in 1u\nRL out 0 {load}\n"
STAGE = "stage\nR1 vcc in 100k\nR2 in 0 22k\nQ1 out in e BC846B\nR3 vcc out 4.7k\nR4 e 0 1k\nC1 e 0 1u\n"
GOALS = [circuit.Goal("op", "v(out)", lower=1), circuit.Goal("ac dec 5 10 1meg", "vdb(out)", upper=50)]


def specification(bench: str, **rules: Any) -> circuit.Specification:
    testbench = circuit.Testbench(bench, ["vcc", "in", "out", "0"])
    spec = circuit.Specification(testbench, circuit.device_set(testbench, ["BC846B", "C"]), GOALS, **rules)
    spec.check()
    return spec


def beside_ngspice(work: str, run: Callable[[Any], object]) -> Row:
    (ours,) = best_times(lambda: run("builtin"))
    if not circuit.ngspice_available():
        return Row(work, ours)
    return Row(work, ours, "our own use of ngspice", *best_times(lambda: run("ngspice"), rounds=1))


def problem_rows(size: str, bench: str, **rules: Any) -> Iterator[Row]:
    start = time.perf_counter()
    spec = specification(bench, **rules)
    yield Row(f"read and check a problem, {size}", time.perf_counter() - start)
    design = spec.design(circuit.Circuit.from_spice(STAGE))
    yield beside_ngspice(f"two goals, {size}", lambda by: Trial(spec.schedule, design, simulator=by))
    yield Row(f"the checks, {size}", *best_times(lambda: list(faults(spec.sheet, design)), rounds=1))


def rows() -> Iterator[Row]:
    corners = {"temp": [0, 25, 50, 75], "Vcc": [8, 8.5, 9, 9.5, 10], "load": [5e3, 1e4, 2e4, 5e4, 1e5]}
    yield from problem_rows("100 corners", BENCH, corners=corners)

    spec = specification(BENCH)
    design = spec.design(circuit.Circuit.from_spice(STAGE))
    variation = Variation(spec.dset.kit, design, spec.rules)
    builds = Builds(variation, variation.draw(design, 1000, 1))
    schedule = Schedule(spec.sheet, in_builds(everything(spec.sheet), 1000))
    yield beside_ngspice("two goals, 1,000 builds", lambda by: Trial(schedule, design, builds, simulator=by))

    line = "".join(f"Rw{at} w{at} w{at + 1} 1\nCw{at} w{at + 1} 0 1p\n" for at in range(5000))
    yield from problem_rows("a bench of 10,000 parts", f"{BENCH}Rline out w0 1k\n{line}")
