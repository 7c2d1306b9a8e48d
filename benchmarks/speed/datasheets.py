"""Judging and delivering a circuit: small, on many corners and builds, on a large bench and a long sweep."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from timing import Row, best_times

from deap_age import circuit
from deap_age.circuit.goals.checks import faults
from deap_age.circuit.goals.schedule import Schedule, everything, in_builds
from deap_age.circuit.goals.trial import Builds, Trial
from deap_age.circuit.goals.variation import Variation

BENCH = ".param load=10k\nVcc vcc 0 9\nVin src 0 AC 1\nRs src tap 600\nCin tap in 1u\nRL out 0 {load}\n"
STAGE = "stage\nR1 vcc in 100k\nR2 in 0 22k\nQ1 out in e BC846B\nR3 vcc out 4.7k\nR4 e 0 1k\nC1 e 0 1u\n"
GOALS = [circuit.Goal("op", "v(out)", lower=1), circuit.Goal("ac dec 10 1k 100k", "vdb(out)", lower=10)]
MEASURES = {
    "dc": ["max(v(out))", "crossing(v(out), 0.5)"],
    "ac": [
        "vp(out)",
        "unity_frequency(v(out))",
        "phase_margin(v(out))",
        "gain_margin(v(out))",
        "bandwidth(v(out))",
    ],
    "tran": [
        "rms(v(out))",
        "overshoot(v(out))",
        "settling_time(v(out), 0.01)",
        "slew_rate(v(out))",
        "frequency(v(out))",
        "thd(v(out), 1k)",
    ],
    "noise": ["inoise"],
}
LONG = 100_000


def specification(bench: str, goals: list[circuit.Goal] = GOALS, **rules: Any) -> circuit.Specification:
    testbench = circuit.Testbench(bench, ["vcc", "in", "out", "0"])
    spec = circuit.Specification(testbench, circuit.device_set(testbench, ["BC846B", "C"]), goals, **rules)
    spec.check()
    return spec


def once(work: Callable[[], Any]) -> tuple[Any, float]:
    """For work whose second run would come from a cache."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def with_peak(work: Callable[[], Any]) -> tuple[Any, str]:
    """Also gives the most memory that Python and the kernels took for it. Tracing slows Python down."""
    tracemalloc.start()
    result, peak = work(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, f"{peak / 1e6:.3g} MB"


def beside_ngspice(work: str, run: Callable[[Any], object]) -> Row:
    (ours,) = best_times(lambda: run("builtin"))
    if not circuit.ngspice_available():
        return Row(work, ours)
    return Row(work, ours, "our own use of ngspice", *best_times(lambda: run("ngspice"), rounds=1))


def problem_rows(
    size: str, bench: str, goals: list[circuit.Goal] = GOALS, traced: bool = False, **rules: Any
) -> Iterator[Row]:
    spec, seconds = once(lambda: specification(bench, goals, **rules))
    yield Row(f"read and check a problem, {size}", seconds)
    design = spec.design(stage := circuit.Circuit.from_spice(STAGE))
    yield beside_ngspice(f"two goals, {size}", lambda by: Trial(spec.schedule, design, simulator=by))
    yield Row(f"the checks, {size}", *best_times(lambda: list(faults(spec.sheet, design)), rounds=1))
    deliver = partial(once, partial(circuit.deliver, stage, spec))
    (delivery, seconds), peak = with_peak(deliver) if traced else (deliver(), "")
    yield Row(
        f"deliver with 1,000 builds, {size}", seconds, note=f"{delivery.remark}{peak and ', in '}{peak}"
    )
    with tempfile.TemporaryDirectory() as folder:
        yield Row(f"save its schematic and plots, {size}", once(lambda: delivery.save(folder))[1])


def analysis_rows(points: int) -> Iterator[Row]:
    deck = circuit.Circuit.from_spice(STAGE + BENCH.replace("AC 1", "AC 1 SIN(0 10m 1k)"))
    hertz = np.linspace(10, 1e9, points)
    analyses = {
        "dc": circuit.Analysis.dc("Vcc", np.linspace(0, 9, points)),
        "ac": circuit.Analysis.ac(hertz),
        "tran": circuit.Analysis.tran(np.linspace(0, 5e-3, points)),
        "noise": circuit.Analysis.noise("out", "Vin", hertz),
    }
    for kind, analysis in analyses.items():
        goals = [circuit.Goal(analysis, measure, aim="min") for measure in MEASURES[kind]]

        def run(by: Any = "builtin", analysis: Any = analysis) -> circuit.Result:
            return deck.run(analysis, np.array([27.0]), by)

        row, (result, peak) = beside_ngspice(f"{kind}, {points:,} points", run), with_peak(run)
        yield row._replace(note=f"{peak} for a result of {result.table.nbytes / 1e6:.3g} MB")
        times = best_times(*(lambda goal=goal, result=result: goal.read(result) for goal in goals), rounds=1)
        slowest = int(np.argmax(times))
        yield Row(f"its slowest measure, {points:,} points", times[slowest], note=MEASURES[kind][slowest])


def rows() -> Iterator[Row]:
    for _ in problem_rows("", BENCH):  # Loads the kernels, ngspice and matplotlib.
        pass
    yield from problem_rows("one corner", BENCH)
    corners = {"temp": [0, 25, 50, 75], "Vcc": [8, 8.5, 9, 9.5, 10], "load": [5e3, 1e4, 2e4, 5e4, 1e5]}
    yield from problem_rows("100 corners", BENCH, corners=corners)

    spec = specification(BENCH)
    design = spec.design(circuit.Circuit.from_spice(STAGE))
    variation = Variation(spec.dset.kit, design, spec.rules)
    builds = Builds(variation, variation.draw(design, 1000, 1))
    schedule = Schedule(spec.sheet, in_builds(everything(spec.sheet), 1000))
    yield beside_ngspice("two goals, 1,000 builds", lambda by: Trial(schedule, design, builds, simulator=by))

    line = "".join(f"Rw{at} w{at} w{at + 1} 1\nCw{at} w{at + 1} 0 1p\n" for at in range(5000))
    yield from problem_rows("a bench of 10,000 parts", f"{BENCH}Rline out w0 10k\n{line}")

    for points in (1000, LONG):
        yield from analysis_rows(points)
    goals = [circuit.Goal(circuit.Analysis.dc("Vcc", np.linspace(8, 9, LONG)), "v(out)", lower=1), GOALS[1]]
    yield from problem_rows(f"a sweep of {LONG:,} points", BENCH, goals, traced=True)
