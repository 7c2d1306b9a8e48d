"""Every analysis' derivatives against finite differences."""

import numpy as np
import pytest

from deap_age.circuit import Analysis, Circuit
from deap_age.circuit.devices.terms import DYNAMIC, NOISY
from deap_age.circuit.netlist.expression import Probe
from deap_age.circuit.simulation import embedded, poles
from deap_age.circuit.simulation.adjoint import Request

AMPLIFIER = """amplifier
Vcc vcc 0 12
Vin src 0 DC 0 AC 1 SIN(0 0.3 100k)
Rs src tap 600
Cin tap in 10n
R1 vcc in 100k
R2 in 0 15k tc1=2m
Q1 c in e q
Rc vcc c 4.7k
Re e 0 470
I1 0 e 0.1m
I2 0 z 0.1m
J1 vcc c o j
D1 o x d
L1 x z 10m
R3 z 0 5k
C2 z 0 100p
G1 e 0 z 0 10u
M1 y z 0 0 m w=2u l=1u
R4 vcc y 300
.model q npn(is=10f bf=200 vaf=60 ikf=30m rb=50 re=1 cje=20p cjc=10p tf=1n kf=1e-14)
.model j njf(vto=-1 beta=1m cgs=5p)
.model d d(rs=10 cjo=5p tt=10n)
.model m nmos(vto=0.7 kp=110u gamma=0.4 lambda=0.04 tox=14n cgso=220p cbd=20f)
"""
# Meyer's capacitances are the only load of the first two stages.
CHAIN = """chain
Vcc vcc 0 5
Vin src 0 DC 2 AC 1 PULSE(0 5 0.1n 0.3n 0.3n 5n 20n)
Rs src in 5k
M1 c in 0 0 n w=4u l=2u
M2 c in vcc vcc p w=8u l=2u
M3 z c 0 0 n w=20u l=2u
M4 z c vcc vcc p w=40u l=2u
C2 z 0 200f
R3 z vcc 50k
.model n nmos(vto=0.7 kp=110u gamma=0.4 lambda=0.04 tox=14n cgso=100p cgdo=100p cbd=5f)
.model p pmos(vto=-0.7 kp=50u gamma=0.5 lambda=0.05 tox=14n cgso=100p cgdo=100p cbd=5f)
"""
TABULATED = """tabulated
Vcc vcc 0 1.8
Vin src 0 DC 0.8 AC 1 SIN(0.8 0.1 300meg)
Rs src in 5k
M1 c in e 0 n w=10u l=0.5u
Re e 0 500
Rc vcc c 3k
M2 vcc c z 0 n w=10u l=0.5u
R3 z 0 10k
C2 z 0 20f
.model n nmos(level=8 vth0=0.5 kf=1e-27)
"""
VALUES = {
    AMPLIFIER: "vcc.dc rs cin r1 r2 q1 q1.bf q1.is_ q1.cjc i2.dc j1 j1.vto d1 d1.n l1 c2 m1.w m1.vto",
    CHAIN: "rs m1 m1.w m1.vto m2.l m3.w m4.l c2",
    TABULATED: "rs m1 m1.threshold re m2 m2.threshold c2",
}
TEMPS, HERTZ = np.array([27.0, 85.0, 27.0]), np.geomspace(10, 1e9, 17)
PROBES = [Probe("v", ("z",)), Probe("i", ("vcc",)), Probe("v", ("c", "in"))]
CASES = np.array([2, 0, 1, 1])
"""The variants of the small-signal cases."""
LINKED = ("0", "c", "in")


def equations_of(deck):
    """Three variants, which differ in their temperatures or their values."""
    equations = Circuit.from_spice(deck).equations(np.full(3, 27.0) if "level" in deck else TEMPS)
    values = equations.values.repeat(3 // len(equations.values), axis=0)
    values[2, equations.names.places["r3"][0]] *= 1.3
    return equations.varied(values, equations.temps)


def columns_of(equations, deck):
    names = (f"{name}.scale".split(".")[:2] for name in VALUES[deck].split())
    places = equations.names.places
    return np.array([places[name][0] + getattr(places[name][1], field) for name, field in names])


def solved(equations, text):
    analysis, probes = Analysis.parse(text), equations.names.probes(PROBES)
    if analysis.kind == "dc":
        return embedded.sweep(equations, analysis.source, analysis.values, probes)
    if analysis.kind == "tran":
        return embedded.integrate(equations, analysis, probes, embedded.Effort(tolerance=1e-7), traced=True)
    signals = equations.signals(analysis.source)[CASES] * np.array([[1], [2j], [1], [0.5]])
    return embedded.respond(
        embedded.bias(equations, NOISY), analysis.kind, analysis.values, probes, CASES, signals
    )


def differences(measure, equations, deck, columns, links, step):
    """By the logarithm of each column, and by the conductance and capacitance of each link."""
    slopes, plain = [], measure(equations)
    for column in columns:
        values = [equations.values.copy() for _ in range(2)]
        moved = (
            [column, column + 1] if column - 1 in equations.names.sources().values() else column
        )  # at rest too
        values[0][:, moved] *= 1 + step
        values[1][:, moved] *= 1 - step
        up, down = (measure(equations.varied(each, equations.temps)) for each in values)
        slopes.append((up - down) / (2 * step))
    for one, a in enumerate(LINKED):
        for b in LINKED[:one]:
            for letter, size in zip("RC", links, strict=True):
                sizes = (1 / size, 0.5 / size) if letter == "R" else (size, 2 * size)
                once, twice = (measure(equations_of(f"{deck}{letter}x {a} {b} {each}")) for each in sizes)
                slopes.append((4 * once - twice - 3 * plain) / (2 * size))
    return np.transpose(slopes)


def assert_close(found, wanted, count, share):
    """Each kind of slope is judged against the greatest of its kind."""
    for part in (slice(count), slice(count, None, 2), slice(count + 1, None, 2)):
        scale = np.abs(wanted[:, part]).max(axis=1, keepdims=True) + 1e-300
        np.testing.assert_allclose(found[:, part] / scale, wanted[:, part] / scale, atol=share)


def check(deck, analysis, cards=""):
    equations = equations_of(deck + cards)
    solution, columns = solved(equations, analysis), columns_of(equations, deck)
    assert solution.converged.all()
    cases, probes, points = solution.data.shape
    rng, lengths = np.random.default_rng(0), [1, 2, 30, 1, 5, 3, 1, 9, 4, 2]
    rows = np.repeat(np.arange(len(lengths)), lengths)
    which, at = rng.integers(probes, size=len(rows)), rng.integers(points // 4, points, size=len(rows))
    at, chosen = at[np.lexsort((at, rows))], rng.integers(cases, size=len(lengths))
    weights = np.exp(2j * np.pi * rng.random(len(rows))) / np.abs(solution.data[chosen[rows], which]).max(
        axis=1
    )
    nodes = np.array([*map(equations.names.node, LINKED)])
    found = solution.slopes(
        Request(chosen, rows, which, at, weights, equations.names.probes(PROBES), columns, nodes)
    )

    def measure(varied):
        return np.bincount(rows, (weights * solved(varied, analysis).data[chosen[rows], which, at]).real)

    rough = analysis.startswith("tran")
    links = ((1e-8, 1e-13) if deck is AMPLIFIER else (3e-7, 2e-16)) if rough else (1e-9, 1e-17)
    wanted = differences(measure, equations, deck + cards, columns, links, 2e-3 if rough else 1e-5)
    if analysis.startswith("dc"):
        wanted[:, len(columns) + 1 :: 2] = 0
    # The adjoint allows for the changes of Meyer's capacitances only to first order.
    assert_close(found, wanted, len(columns), (0.15 if deck is CHAIN else 0.03) if rough else 0.002)


AC, NOISE = "ac dec 2 10 1g", "noise v(z) Vin dec 2 10 1g"


@pytest.mark.parametrize("analysis", ["dc I1 0 0.5m 0.05m", "dc temp 0 100 10", AC, NOISE, "tran 0.2u 20u"])
def test_an_amplifier_of_every_kind_of_device(analysis):
    check(AMPLIFIER, analysis)


@pytest.mark.parametrize(
    ("analysis", "cards"),
    [("tran 0.1u 5u", ".ic v(in)=1.2\n"), ("tran 0.1u 5u uic", "C3 c 0 1n ic=4\n.ic v(in)=1.2 v(vcc)=12\n")],
)
def test_initial_conditions(analysis, cards):
    check(AMPLIFIER, analysis, cards)


@pytest.mark.parametrize("analysis", ["dc Vin 1.8 2.6 0.1", AC, "tran 10p 1n"])
def test_meyers_capacitances(analysis):
    check(CHAIN, analysis)


@pytest.mark.parametrize("analysis", ["dc Vin 0.6 1 0.05", "dc temp 27 85 58", AC, NOISE, "tran 0.1n 5n"])
def test_tables(ngspice, analysis):
    check(TABULATED, analysis)


@pytest.mark.parametrize(("source", "steps"), [(None, [0.0]), ("i1", [0, 3e-4]), ("temp", [0.0, 90.0])])
def test_poles(source, steps):
    def biased(equations):
        return embedded.sweep(equations, source, np.array(steps), detail=DYNAMIC)

    equations, step = equations_of(AMPLIFIER), len(steps) - 1
    columns, nodes = columns_of(equations, AMPLIFIER), np.array([*map(equations.names.node, LINKED)])
    chosen, weight = poles.poles(poles.pencil(biased(equations), 2, step))[:4], 1 + 0.5j

    def measure(varied):
        found = poles.poles(poles.pencil(biased(varied), 2, step))
        return (weight * found[np.abs(found - chosen[:, None]).argmin(axis=1)]).real

    found = np.array(
        [poles.slopes(biased(equations), 2, pole, weight, columns, nodes, step) for pole in chosen]
    )
    assert_close(
        found, differences(measure, equations, AMPLIFIER, columns, (1e-10, 1e-16), 1e-5), len(columns), 0.002
    )
