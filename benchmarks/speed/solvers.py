"""The embedded simulator beside libngspice: speed at its default tolerances, answers at tight ones.

Each side starts from what a search has. Ours mounts a design on its bench and plans the elimination, and
ngspice loads a deck. Set SKY130 to the PDK's `sky130.lib.spice` for the row on foundry transistors.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from evolved import SWEEPS, evolved_genomes
from libngspice import Library
from timing import Row, best_times

from deap_age import circuit
from deap_age.circuit import Analysis, Circuit, Ngspice
from deap_age.circuit.devices import catalogue
from deap_age.circuit.devices.catalogue import DRIVING, RESISTIVE
from deap_age.circuit.devices.terms import LAW, VALUES
from deap_age.circuit.netlist.expression import Probe
from deap_age.circuit.simulation import embedded
from deap_age.circuit.simulation.adjoint import Request
from deap_age.circuit.simulation.equations import Equations
from deap_age.circuit.simulation.fixture import Fixture

SEEDS = range(21, 26)
COMMANDS = {
    "voltage-reference": ("dc vc 4 6.001 0.1 temp 0 100 25", "out"),
    "temperature-sensor": ("dc temp 0 100 5", "out"),
    "gaussian": ("dc vc 2 3.0001 0.01", "vl#branch"),
}
TARGETS = {"voltage-reference": 22, "temperature-sensor": 11, "gaussian": 10}
AC, NOISE, TRANSIENT = "ac dec 10 10 100meg", "noise v(out) vc dec 10 10 100meg", "tran 0.1u 30u"
VECTORS = {AC: "out", NOISE: "noise1.onoise_spectrum", TRANSIENT: "out"}
ROOM, FIRST, OUT = np.array([27.0]), np.zeros(1, np.int64), [Probe("v", ("out",))]
TEXTBOOK = Path(__file__).parents[1] / "results" / "datasheets" / "textbook"


def lines(each: Circuit) -> list[bytes]:
    return each.to_spice().encode().splitlines()


def beside(
    work: str, ours: Callable, theirs: Callable, count: int, target: float | None, note: str = ""
) -> Row:
    mine, peers = best_times(ours, theirs, rounds=3)
    return Row(work, mine / count, "libngspice", peers / count, target, note)


def tally(verdicts: Sequence[bool | None]) -> str:
    """None stands for a circuit that ngspice cannot solve."""
    unsolved = sum(verdict is None for verdict in verdicts)
    agreed = f"{sum(map(bool, verdicts))} of {len(verdicts) - unsolved} agree"
    return f"{agreed}; ngspice cannot solve {unsolved} more" if unsolved else agreed


def ladder(stages: int) -> Circuit:
    cards = ["ladder", "Vc n0 0 5", f"Rout n{stages} out 1k", "RL out 0 10k"]
    for at in range(stages):
        cards += [f"R{at} n{at} n{at + 1} 100", f"Q{at} n{at + 1} n{at + 1} e{at} BC846B"]
        cards.append(f"Re{at} e{at} 0 1meg")
    return Circuit.from_spice("\n".join(cards))


def lc_filter(sections: int) -> Circuit:
    cards = ["filter", "V1 in 0 AC 1", "Rs in n0 50", f"Rout n{sections} out 1", "RL out 0 50"]
    for at in range(sections):
        cards += [f"L{at} n{at} n{at + 1} 5m", f"C{at} n{at + 1} 0 2u"]
    return Circuit.from_spice("\n".join(cards))


def repeated(
    library: Library, work: str, each: Circuit, text: str, temps: Any, command: tuple[str, str]
) -> Row:
    """One more analysis of a circuit that has had one."""
    analysis, degrees, deck = Analysis.parse(text), np.array(temps, float), lines(each)
    return beside(
        work, lambda: each.run(analysis, degrees, "builtin"), lambda: library.run(deck, *command), 1, None
    )


def sweeps(library: Library, name: str, circuits: list[Circuit]) -> Iterator[Row]:
    text, temps, measure = SWEEPS[name]
    analysis, degrees, decks = Analysis.parse(text), np.array(temps or ROOM, float), [*map(lines, circuits)]

    def measured(each: Circuit, simulator: Any = "builtin") -> np.ndarray:
        result = each.run(analysis, degrees, simulator)
        return (result.current if measure[0] == "i" else result.voltage)(measure[2:-1])

    def verdict(each: Circuit) -> bool | None:
        theirs = measured(each, "ngspice")
        limit = np.maximum(1e-3 * np.abs(theirs), 1e-11) if measure[0] == "i" else 1e-3
        return bool((np.abs(measured(each) - theirs) <= limit).all()) if np.isfinite(theirs).all() else None

    row = beside(
        f"Sweep of an evolved `{name}` circuit",
        lambda: [*map(measured, circuits)],
        lambda: [library.run(deck, *COMMANDS[name]) for deck in decks],
        len(circuits),
        TARGETS[name],
        tally([*map(verdict, circuits)]),
    )
    yield row
    texts, reading, first = [each.to_spice() for each in circuits], [], []
    for attempt in range(3):
        catalogue._stamps.clear()
        start = time.perf_counter()
        fresh = [Circuit.from_spice(f"{attempt} {text}") for text in texts]
        reading.append((middle := time.perf_counter()) - start)
        for each in fresh:
            measured(each)
        first.append(time.perf_counter() - middle)
    note = f"reading it took {min(reading) / len(texts) * 1e6:.0f} µs"
    yield row._replace(
        work="The same, just after `from_spice`", seconds=min(first) / len(texts), target=5, note=note
    )


class Driven:
    """An evolved circuit whose supply also carries a small signal and a sine of 1 V."""

    def __init__(self, fixture: Fixture, design: Any) -> None:
        self.fixture, self.design, kit = fixture, design, fixture.kit
        self.circuit = Circuit(kit.under(fixture.netlist, design).extended(kit.elements(design)))
        self.deck, mounted = lines(self.circuit), fixture.mount(design)
        self.equations, self.nodes = mounted.equations, mounted.places
        self.probes, self.signals = fixture.names.probes(OUT), self.equations.signals("vc")
        counts = self.equations.wiring[:, VALUES].astype(np.int64)
        starts, laws = (counts.cumsum() - counts)[counts > 0], self.equations.wiring[counts > 0, LAW]
        self.scales, self.sizes = starts[laws == RESISTIVE], starts[(laws == RESISTIVE) | (laws > DRIVING)]
        self.builds = np.ones((8, self.equations.values.shape[1]))
        self.builds[:, self.scales] = np.random.default_rng(0).uniform(0.99, 1.01, (8, len(self.scales)))

    def solved(self, analysis: Analysis, factors: Any = None, traced: bool = False) -> Any:
        equations = self.fixture.mount(self.design).equations
        if factors is not None:
            equations = equations.varied(equations.values * factors, ROOM.repeat(len(factors)))
        if analysis.kind == "tran":
            return embedded.integrate(equations, analysis, self.probes, embedded.Effort(steps=20_000), traced)
        if analysis.kind == "dc":
            return embedded.sweep(equations, analysis.source, analysis.values, self.probes)
        bias = embedded.bias(equations, embedded.DETAIL[analysis.kind])
        return embedded.respond(bias, analysis.kind, analysis.values, self.probes, FIRST, self.signals)

    def verdict(self, analysis: Analysis) -> bool | None:
        fine = replace(analysis, max_step=analysis.step / 10) if analysis.kind == "tran" else analysis
        result, found = self.circuit.run(fine, ROOM, Ngspice(tran_reltol=1e-6)), self.solved(analysis)
        if not (result.converged and found.converged[0]):
            return False if result.converged else None
        ours, theirs = found.data[0, 0], result.voltage("out")[0]
        if analysis.kind == "tran":
            return bool(np.abs(ours - theirs).max() <= max(0.01 * np.ptp(theirs), 1e-6))
        if analysis.kind == "noise":
            return bool((np.abs(np.sqrt(ours) - theirs) <= 0.01 * theirs + 1e-18).all())
        heard = np.abs(theirs) > 1e-12
        error = np.log(ours[heard] / theirs[heard])
        close = (np.abs(error.real) <= 0.05 * np.log(10) / 20) & (np.abs(error.imag) <= np.radians(0.5))
        return bool(close.all() and (np.abs(ours[~heard]) < 2e-12).all())

    def request(self, points: int) -> Request:
        """The mean over all points, by every part's size and every pair of nodes."""
        zeros, weights = np.zeros(points, np.int64), np.full(points, 1 / points, complex)
        return Request(FIRST, zeros, zeros, np.arange(points), weights, self.probes, self.sizes, self.nodes)

    def slopes_hold(self, analysis: Analysis, slopes: np.ndarray) -> bool:
        """Whether they give the change along a random direction, to 2% of its terms' sum."""
        direction, means = np.random.default_rng(1).choice([-2e-3, 2e-3], len(self.sizes)), []
        for sign in (0.5, -0.5):
            factors = np.ones_like(self.equations.values)
            factors[:, self.sizes] = np.exp(sign * direction)
            means.append(self.solved(analysis, factors).data[0, 0].real.mean())
        terms, floor = slopes[: len(direction)] * direction, 1e-6 * abs(means[0])
        floor += 1e-30 if analysis.kind == "noise" else 1e-15  # Some outputs are grounded.
        return bool(abs(means[0] - means[1] - terms.sum()) <= 0.02 * np.abs(terms).sum() + floor)


def driven(spec: circuit.Specification, circuits: list[Any]) -> list[Driven]:
    bench = re.sub(r"(?m)^(Vc .* (\S+))$", r"\1 AC 1 SIN(\2 1 100k)", spec.bench.netlist.to_spice())
    fixture = Fixture(spec.dset.kit, spec.dset.kit.on(Circuit.from_spice(bench).netlist), [{}], ROOM)
    return [Driven(fixture, each.design) for each in circuits]


def signals(
    library: Library, work: str, text: str, circuits: list[Driven], target: float, builds: int = 1
) -> Row:
    analysis = Analysis.parse(text)
    row = beside(
        work,
        lambda: [each.solved(analysis, each.builds if builds > 1 else None) for each in circuits],
        lambda: [library.run(each.deck, text, VECTORS[text]) for each in circuits],
        len(circuits),
        target,
        tally([each.verdict(analysis) for each in circuits])
        if builds == 1
        else "ngspice's time for one, times 8",
    )
    return row._replace(peer_seconds=builds * (row.peer_seconds or 0))


def derivatives(text: str, circuits: list[Driven]) -> Row:
    analysis = Analysis.parse(text)
    solutions = [(each, each.solved(analysis, traced=True)) for each in circuits]
    solved = [
        (each, found, each.request(len(analysis.values))) for each, found in solutions if found.converged[0]
    ]
    ours, simulation = best_times(
        lambda: [found.slopes(request) for _, found, request in solved],
        lambda: [each.solved(analysis) for each, _, _ in solved],
        rounds=3,
    )
    note = tally([each.slopes_hold(analysis, found.slopes(request)[0]) for each, found, request in solved])
    work = f"Derivatives of a mean over `{analysis.kind}`, by every size and absent link"
    return Row(work, ours / len(solved), "our simulation", simulation / len(solved), 1 / 3, note)


def amplifiers(path: str) -> Iterator[Circuit]:
    """The textbook OTA and op-amp as followers, from one size of unit device, with random multipliers."""
    bench = f"follower\n.lib {path} tt\nVdd vdd 0 1.8\nVin inp 0 0.9\nIb vdd bias 20u\nCL out 0 1p\n"
    bench += "Eloop fed 0 out 0 1\nVloop inn fed DC 0 AC 1\n"
    rng = np.random.default_rng(SEEDS[0])
    for name in ("ota", "opamp") * 4:
        cards = re.sub(r"w=\S+ l=\S+", "w=8 l=1", (TEXTBOOK / f"{name}.cir").read_text().split("\n", 1)[1])
        resized = re.sub(r"m=(\d+)", lambda m: f"m={np.ceil(int(m[1]) * rng.uniform(0.5, 1.5)):.0f}", cards)
        yield Circuit.from_spice(bench + resized)


def loop_figures(gain: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """Decibels at the lowest frequency, the logarithm of the unity-gain frequency, and the phase there."""
    decibels, degrees = 20 * np.log10(np.abs(gain)), np.degrees(np.unwrap(np.angle(gain)))
    last = max(int(np.argmax(decibels < 0)), 1)
    crossing = (
        np.interp(0, -decibels[last - 1 : last + 1], y[last - 1 : last + 1]) for y in (np.log(hertz), degrees)
    )
    return np.array([decibels[0], *crossing])


def corners(library: Library, each: Circuit) -> tuple[float, float, list[bool | None]]:
    """Our time and ngspice's for 27 corners, and the verdicts. ngspice's loading is not counted."""
    text, sections = "ac dec 5 1k 10g", ("tt", "ss", "ff")
    conditions = [(volts, temp) for volts in (1.62, 1.8, 1.98) for temp in (-40, 27, 125)]
    flats = [
        each.netlist.flatten({"lib": s, "Vdd": v, "Vin": v / 2}) for s in sections for v, _ in conditions
    ]
    e = Equations.of(flats, np.array([temp for _, temp in conditions] * 3, float))
    hertz, probes = Analysis.parse(text).values, e.names.probes([*OUT, Probe("v", ("inn",))])
    drive, variants = e.signals(), np.arange(len(flats))

    def ours() -> np.ndarray:
        bias = embedded.bias(Equations.planned(e.size, e.wiring, e.values, e.temps, e.names, e.tables), 1)
        found = embedded.respond(bias, "ac", hertz, probes, variants, drive).data
        return -found[:, 0] / found[:, 1]

    def theirs() -> list[np.ndarray]:
        gains = []
        for volts, temp in conditions:
            library.do(f"alter vdd dc={volts}", f"alter vin dc={volts / 2}", f"option temp={temp}", text)
            gains.append(-library.vector("out") / library.vector("inn"))
            library.do("destroy all")
        return gains

    seconds, tight = 0.0, []
    for section in sections:
        library.load(each.netlist.to_spice(corner={"lib": section}).encode().splitlines())
        seconds += best_times(theirs, rounds=2, seconds=0)[0]
        library.do("option reltol=1e-6 vntol=1e-9")
        tight += theirs()
        library.do("remcirc")
    verdicts = [
        bool((np.abs(loop_figures(a, hertz) - loop_figures(b, hertz)) <= [0.5, 0.03, 2]).all())
        if len(b)
        else None
        for a, b in zip(ours(), tight, strict=True)
    ]
    return best_times(ours, rounds=3)[0], seconds, verdicts


def foundry(library: Library, path: str) -> Row:
    ours, theirs, verdicts = zip(*(corners(library, each) for each in amplifiers(path)), strict=True)
    note = tally([verdict for own in verdicts for verdict in own]) + "; textbook circuits, resized at random"
    work = "Operating point and AC of a sky130 op-amp at 27 corners"
    return Row(work, float(np.mean(ours)), "libngspice, models loaded", float(np.mean(theirs)), 20, note)


def rows() -> Iterator[Row]:
    os.environ["OMP_THREAD_LIMIT"] = "1"
    library, bipolar = Library(), []
    for name in SWEEPS:
        spec, genomes = evolved_genomes(name, SEEDS)
        circuits = [circuit.decode(genome, spec.dset) for genome in genomes]
        yield from sweeps(library, name, [*circuits])
        bipolar += driven(spec, circuits) if name != "gaussian" else []
    yield signals(library, "Operating point and AC at 71 frequencies, evolved circuits", AC, bipolar, 20)
    yield signals(library, "Operating point and noise at 71 frequencies", NOISE, bipolar, 20)
    yield signals(library, "Transient of three periods", TRANSIENT, bipolar, 3)
    yield signals(library, "The same for eight builds", TRANSIENT, bipolar, 15, builds=8)
    for text in ("dc Vc 4 6 0.1", AC, NOISE, TRANSIENT):
        yield derivatives(text, bipolar[::4])
    if path := os.environ.get("SKY130"):
        yield foundry(library, path)
    for sections in (4, 40):
        work, text = f"AC at 101 frequencies, a filter of {2 * sections} parts", "ac dec 25 10 100k"
        yield repeated(library, work, lc_filter(sections), text, ROOM, (text, "out"))
    for stages in (100, 900):
        work, (text, temps, _) = (
            f"The reference's sweep of a ladder of {stages} transistors",
            SWEEPS["voltage-reference"],
        )
        yield repeated(library, work, ladder(stages), text, temps, COMMANDS["voltage-reference"])
