"""Sizing beside scipy's differential evolution and CMA-ES, which drive libngspice directly; print a table.

    OMP_THREAD_LIMIT=1 python benchmarks/results/datasheets/peers.py OUT [PROBLEM ...] [--cap SECONDS]

All three start from a textbook circuit with every value 30% off, and end when `confirm` finds their best
circuit solved, which is charged to none of them. Ours is `mutSize`, and then `mutDesign` for as long as
that is needed.

The peers minimise the squared distance outside the limits, with values rounded to the problem's series,
within a factor of two of the start. A circuit that meets the limits is also simulated in 30 fixed builds.
They are charged only for the time inside libngspice, which runs at its default tolerances, and not for
writing decks, measuring or optimising. A result that OUT already holds is not repeated.
"""

import argparse
import contextlib
import math
import random
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution
from sizing import remembered
from starts import write_problem

from deap_age import circuit
from deap_age.circuit.delivery.limits import Limits
from deap_age.circuit.design.sizing import Space
from deap_age.circuit.design.snapping import grids, nearest
from deap_age.circuit.goals.variation import Variation

sys.path.append(str(Path(__file__).parents[2] / "speed"))
from libngspice import Library

BUILDS, MARGIN, FAILED = 30, 0.05, 1e6
LIBRARY = Library()


class Ended(Exception):
    pass


class Peer:
    """The cost that the peers minimise, over the logarithms of the sizes."""

    def __init__(self, spec: circuit.Specification, cap: float) -> None:
        self.spec, self.cap, self.library, self.start = spec, cap, LIBRARY, spec.dset.kit.topology
        self.space, self.grids = Space(spec.dset.kit, self.start), grids(spec.dset.kit, spec.rules.series)
        self.variation = Variation(spec.dset.kit, self.start, spec.rules)
        self.origin = self.space.point(self.start)
        self.low = np.maximum(self.origin - math.log(2), self.space.low)
        self.high = np.minimum(self.origin + math.log(2), self.space.high)
        self.decks = defaultdict(lambda: defaultdict(list))
        """By bench and corner, and then by temperature and command, the goals that read an analysis."""
        entries = Limits.of(spec.sheet).entries
        refined = {entry.number for entry in entries[len(spec.goals) :]}
        for at, (number, goal, cases, _) in enumerate(entries):
            if at >= len(spec.goals) or number not in refined:
                home = spec.sheet.homes[number]
                for case in cases:
                    corner = dict(spec.sheet.benches[home].corners[spec.sheet.cases[number][case]])
                    key = corner.pop("temp"), goal.analysis.key
                    self.decks[home, tuple(corner.items())][key].append((goal, case % len(goal.temps)))
        self.best, self.known = math.inf, {}
        self.record = {"cpu": 0.0, "evaluations": 0, "limits_met": None, "solved": False}
        if self.error(self.start) >= FAILED:
            raise RuntimeError("libngspice does not simulate the start, so the comparison would be void")

    @contextlib.contextmanager
    def charged(self):
        start = time.process_time()
        yield
        self.record["cpu"] += time.process_time() - start

    def probe(self, probe, analysis) -> np.ndarray:
        if analysis.kind == "noise":
            return self.library.vector(f"noise1.{probe.kind}_spectrum") ** 2
        names = [f"{probe.names[0]}#branch"] if probe.kind == "i" else [n for n in probe.names if n != "0"]
        first, *rest = map(self.library.vector, names)
        return first - sum(rest)

    def analysed(self, temp: float, goals: list) -> float:
        analysis, total = goals[0][0].analysis, 0.0
        commands = [analysis.command] if analysis.command else self.in_two(analysis)
        probes, parts = {probe for goal, _ in goals for probe in goal.measure.probes}, []
        for command in commands:
            with self.charged():
                self.library.do(f"option temp={temp}", command.lower())
                parts.append({probe: self.probe(probe, analysis) for probe in probes})
                times = self.library.vector("time") if analysis.kind == "tran" else None
                self.library.do("destroy all")
        for goal, row in goals:
            data = [np.concatenate([part[probe] for part in parts]) for probe in goal.measure.probes]
            if times is not None and len(times):
                data = [np.interp(analysis.values, times, each) for each in data]
            if any(len(each) != len(analysis.values) for each in data):
                return FAILED
            values, missing = goal.judge(np.array([data]), np.array([row]))
            lower, upper = goal.lower[row, goal.columns], goal.upper[row, goal.columns]
            outside = (np.maximum(lower - values, values - upper) - goal.tolerance) / goal.resolution
            total += FAILED if missing[0] else float(np.mean(np.maximum(outside + MARGIN, 0) ** 2))
        return total

    @staticmethod
    def in_two(analysis) -> list[str]:
        """A sweep whose last frequency is off its grid."""
        head, last = circuit.Analysis.ac(analysis.values[:-1]).command, analysis.values[-1]
        if head is None:
            return [f"ac lin 1 {each} {each}" for each in analysis.values]
        return [head, f"ac lin 1 {last} {last}"]

    def error(self, design, build=None) -> float:
        kit, total = self.spec.dset.kit, 0.0
        for (home, corner), analyses in self.decks.items():
            bench = self.spec.sheet.benches[home].netlist
            if build is None:
                netlist = bench.extended(kit.elements(design))
            else:
                netlist = self.variation.built(design, build, bench, dict(corner))
            passive = all(each.kind in "RCLVI" for each in netlist.elements)
            deck = netlist.to_spice([".options noopac"] * passive, dict(corner)).encode().splitlines()
            with self.charged():
                self.library.load(deck)
            total += sum(self.analysed(temp, goals) for (temp, _), goals in analyses.items())
            with self.charged():
                self.library.do("remcirc")
        return total

    def __call__(self, point: np.ndarray) -> float:
        inside = np.clip(point, self.low, self.high)
        design = nearest(self.space.design(self.start, inside), self.grids)
        self.record["evaluations"] += 1
        if design.key not in self.known:
            self.known[design.key] = self.cost(design)
        if self.record["cpu"] > self.cap or self.record["evaluations"] > 20 * len(self.known) + 1000:
            raise Ended
        return self.known[design.key] * (1 + float(np.sum((point - inside) ** 2)))

    def cost(self, design) -> float:
        if nominal := self.error(design):
            return 1 + math.log1p(nominal)
        self.record["limits_met"] = self.record["limits_met"] or self.record["cpu"]
        builds = [] if self.spec.rules.exact_parts else self.variation.draw(design, BUILDS, 0)
        spread = sum(self.error(design, build) for build in builds)
        if spread <= self.best:
            self.best = spread
            if circuit.confirm(self.spec.circuit(design), self.spec).solved:
                self.record["solved"] = True
                raise Ended
        return spread / (1 + spread)


def evolution(spec: circuit.Specification, seed: int, cap: float) -> dict:
    peer = Peer(spec, cap)
    with contextlib.suppress(Ended):
        bounds = np.column_stack([peer.low, peer.high])
        start = np.clip(peer.origin, peer.low + 1e-9, peer.high - 1e-9)
        differential_evolution(peer, bounds, x0=start, seed=seed, tol=0, maxiter=10**6, polish=False)
    return peer.record


def cma_es(spec: circuit.Specification, seed: int, cap: float) -> dict:
    import cma

    peer = Peer(spec, cap)
    with contextlib.suppress(Ended):
        cma.fmin2(peer, peer.origin, 0.25, {"seed": seed, "verbose": -9, "verb_log": 0}, restarts=9)
    return peer.record


def ours(spec: circuit.Specification, seed: int, cap: float) -> dict:
    random.seed(0)
    circuit.mutDesign(
        circuit.encode(spec.circuit(spec.dset.kit.topology), spec.dset), spec, 40
    )  # Loads kernels.
    spec.sheet.memory.pop("standings", None)
    random.seed(seed)
    genome = circuit.encode(spec.circuit(spec.dset.kit.topology), spec.dset)
    record = {"cpu": 0.0, "solved": False}
    while not record["solved"] and record["cpu"] < cap:
        start = time.process_time()
        (circuit.mutDesign if record["cpu"] else circuit.mutSize)(genome, spec, 100)
        record["cpu"] += time.process_time() - start
        record["solved"] = circuit.confirm(spec.circuit(spec.built(genome)), spec).solved
    return record


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("problems", nargs="*", default=["reference", "preamp", "filter"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cap", type=float, default=10)
    options = parser.parse_intermixed_args()
    print("| Problem | Seed | Ours (s) | Differential evolution (s) | CMA-ES (s) |\n" + "|---" * 5 + "|")
    for seed in options.seeds:
        for name in options.problems:
            folder, cells = options.out / f"{name}-{seed}", []
            spec = circuit.Specification.load(write_problem(name, seed, folder / "problem", None))
            for method in (ours, evolution, cma_es):
                found = remembered(folder / f"{method.__name__}.json", method, spec, seed, options.cap)
                cells.append(f"{found['cpu']:.3g}" if found["solved"] else f"over {found['cpu']:.3g}")
                cells[-1] += f" (limits met at {found['limits_met']:.2g})" if found.get("limits_met") else ""
            print(f"| {name} | {seed} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
