"""The embedded simulator against ngspice, recorded and live, and against closed forms."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pytest

import deap_age as age
from deap_age.circuit import Analysis, Circuit, Unsupported
from deap_age.circuit.netlist.cards import DeckWarning


def recorded(name):
    with gzip.open(Path(__file__).parent / "recorded" / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


DEVICES, EVOLVED = recorded("devices"), recorded("evolved")


def observe(case, measure, simulator="builtin"):
    temps = np.array(case["temps"] or [27], float)
    result = Circuit.from_spice(case["deck"]).run(Analysis.parse(case["analysis"]), temps, simulator)
    if measure.endswith("noise"):
        return getattr(result.noise, measure).ravel()
    return (result.current if measure[0] == "i" else result.voltage)(measure[2:-1]).ravel()


def agrees(ours, theirs, measure):
    limit = np.maximum(1e-3 * np.abs(theirs), 1e-11) if measure.startswith("i") else 1e-3
    return bool((np.abs(ours - theirs) <= limit).all())


@pytest.mark.parametrize("case", DEVICES, ids=lambda case: f"{case['name']}, {case['analysis']}")
def test_each_device_and_option_as_recorded(case):
    kind = case["analysis"].split()[0]
    for measure, answer in case["answers"].items():
        ours, theirs, current = observe(case, measure), np.array(answer), measure.startswith("i(")
        if kind == "tran":
            # A current jumps where a switch or a channel does, and ngspice steps over those moments.
            error = np.quantile(np.abs(ours - theirs), 0.97 if current else 1)
            assert error <= 0.015 * np.ptp(theirs) + 1e-5 * np.abs(theirs).max() + 1e-9, measure
            assert np.median(np.abs(ours - theirs)) <= 0.002 * np.abs(theirs).max() + 1e-9, measure
        elif kind == "ac":
            floor = 1e-7 if case["name"] == "gyrator" else 1e-14  # One of its pivots is replaced.
            assert ours == pytest.approx(theirs.view(complex), rel=1e-3, abs=floor), measure
        elif kind == "noise":
            assert ours == pytest.approx(theirs, rel=1e-3, abs=0), measure
        else:
            assert ours == pytest.approx(theirs, rel=2e-4, abs=1e-12 if current else 2e-5), measure


@pytest.mark.parametrize("name", sorted({case["name"] for case in EVOLVED}))
def test_evolved_circuits_as_recorded(name):
    cases = [case for case in EVOLVED if case["name"] == name]
    verdicts = [
        agrees(observe(case, m), answer, m) for case in cases for m, answer in case["answers"].items()
    ]
    assert len(verdicts) > 100
    assert np.mean(verdicts) >= 0.99


def test_the_record_is_what_ngspice_gives(ngspice):
    for case in [case for case in DEVICES if case["analysis"].startswith("dc")][::3] + EVOLVED[::20]:
        measure, answer = [*case["answers"].items()][-1]
        assert agrees(observe(case, measure, "ngspice"), answer, measure)


def test_circuits_of_another_implementation(ngspice, shared_data):
    models, verdicts = (shared_data / "transistors.lib").read_text(), []
    with gzip.open(shared_data / "evolved-circuits.jsonl.gz") as file:
        for row in map(json.loads, file):
            sensor = row["problem"] == "temperature-sensor"
            case = {
                "deck": row["netlist"] + models,
                "analysis": "dc temp 0 100 5" if sensor else "dc Vc 4 6 0.1",
                "temps": None if sensor else [0, 50, 100],
            }
            if np.isfinite(answer := observe(case, "v(out)", "ngspice")).all():
                verdicts.append(agrees(observe(case, "v(out)"), answer, "v"))
    assert np.mean(verdicts) >= 0.99


def test_a_sweep_in_any_order_equals_its_operating_points():
    deck = "t\nV1 a 0 {}\nR1 a b 1k\nD1 b 0 d\n.model d d"
    values, temps = [random.choice([-3, 0, 0.6, 0.61, 5, 40]) for _ in range(30)], np.linspace(-20, 100, 11)
    swept = Circuit.from_spice(deck.format(0)).dc("V1", values, temps, "builtin").voltage("b")
    alone = [Circuit.from_spice(deck.format(value)).op(temps, "builtin").voltage("b") for value in values]
    assert swept == pytest.approx(np.transpose(alone), abs=1e-6)


@pytest.mark.parametrize("middle", ["R2 b c 1m", "V2 b c 0", "L2 b c 1m", "R2 b m 1m\nH2 m c V1 0"])
def test_a_picosiemens_stays_exact_beside_a_kilosiemens(middle):
    result = Circuit.from_spice(f"t\nV1 a 0 3\nR1 a b 1T\n{middle}\nR3 c 0 2T").op(simulator="builtin")
    assert result.voltage("b") == pytest.approx(2, rel=1e-10)
    assert result.current("V1") == pytest.approx(-1e-12, rel=1e-9, abs=0)


def test_the_gain_of_a_channel_at_its_threshold():
    deck = "t\nI1 0 a 1p AC 1\nM1 a a 0 0 n\n.model n nmos(vto=1 kp=2m is=1e-25)\n.options gmin=1e-20"
    result = Circuit.from_spice(deck).ac([1], simulator="builtin")
    assert result.voltage("a") == pytest.approx(1 / np.sqrt(2 * 2e-3 * 1e-12), rel=0.01)


def test_a_small_current_through_an_inductor():
    result = Circuit.from_spice("t\nV1 a 0 0.1\nL1 a b 1m\nR1 b 0 3meg").op(simulator="builtin")
    assert result.current("V1") == pytest.approx(-0.1 / 3e6, rel=1e-9, abs=0)


@pytest.mark.parametrize("ohms", [1, 1e3, 1e6])
def test_a_lossless_resonance_passes_the_signal(ohms):
    deck = f"t\nV1 i 0 AC 1\nR1 i a {ohms}\nL1 a m {ohms}\nC1 m o {1 / ohms}\nR2 o 0 {ohms}"
    result = Circuit.from_spice(deck).ac([1 / (2 * np.pi)], simulator="builtin")
    assert result.voltage("o") == pytest.approx(0.5, rel=1e-3)


@pytest.mark.parametrize("cards", ["C1 b c 1u", "I1 0 b AC 1", "G1 b 0 a 0 1m", "V2 a 0 AC 2"])
def test_small_signals_without_a_solution_do_not_converge(cards):
    assert (
        not Circuit.from_spice(f"t\nV1 a 0 AC 1\nR1 a 0 1k\n{cards}").ac([1e3], simulator="builtin").converged
    )


def test_distortion_of_a_thousandth():
    deck = "t\nV1 i 0 SIN(0 1 1k)\nB1 a 0 V=v(i)+0.002*v(i)*v(i)\nR1 a o 1k\nC1 o 0 50n"
    course = Circuit.from_spice(deck).tran(np.linspace(0, 3e-3, 751), simulator="builtin").voltage("o")[0]
    harmonics, lag = np.abs(np.fft.rfft(course[-250:])), 2 * np.pi * 1e3 * 50e-6
    exact = 1e-3 * np.hypot(1, lag) / np.hypot(1, 2 * lag)
    assert np.linalg.norm(harmonics[2:10]) / harmonics[1] == pytest.approx(exact, rel=0.01)


def test_a_tank_keeps_its_frequency_and_its_swing():
    times = np.linspace(0, 20 * np.pi * 1e-6, 201)
    result = Circuit.from_spice("t\nC1 o 0 1n ic=1\nL1 o 0 1m").tran(times, simulator="builtin", uic=True)
    assert result.voltage("o")[0] == pytest.approx(np.cos(1e6 * times), abs=0.015)


def test_a_variant_does_not_depend_on_its_companions():
    deck = Circuit.from_spice("t\nV1 i 0 SIN(0 3 1meg)\nR1 i b 1k tc1=0.01\nQ1 o b 0 BC846B\nR2 i o 1k")
    times, temps = np.linspace(0, 2e-6, 50), np.linspace(-20, 100, 11)
    alone = [deck.tran(times, [temp], "builtin").voltage("o")[0] for temp in temps]
    assert deck.tran(times, temps, "builtin").voltage("o") == pytest.approx(np.array(alone), abs=1e-3)


def test_a_sweep_of_the_temperature_with_tables(ngspice):
    deck = Circuit.from_spice(
        "t\nV1 p 0 1.8\nR1 p d 10k\nM1 d d 0 0 n w=10u l=0.5u\n.model n nmos(level=8 vth0=0.5 kf=1e-27)"
    )
    ours, theirs = (deck.dc("temp", [85, 27], simulator=simulator) for simulator in ("builtin", "ngspice"))
    assert ours.voltage("d") == pytest.approx(theirs.voltage("d"), abs=1e-3)
    with pytest.raises(Unsupported, match="temperatures"):
        deck.dc("temp", np.arange(100), simulator="builtin")


def test_a_vendors_jfet_card_warns_of_what_ngspice_lacks_too():
    deck = "t\nV1 d 0 5\nJ1 d 0 0 j\n.model j njf(beta=1m vto=-3 n=1 vk=243)"
    with pytest.warns(DeckWarning, match="no parameter 'vk'"):
        assert Circuit.from_spice(deck).op(simulator="builtin").current("V1") == pytest.approx(-9e-3)


@pytest.mark.parametrize(
    "cards", ["V2 a 0 2", "L1 a 0 1m", "C1 a b 1u\nR2 b c 1k", "I1 0 b 1m\nC1 b 0 1u", "V2 b b 1\nR2 b 0 1"]
)
def test_a_circuit_without_a_solution_does_not_converge(cards):
    result = Circuit.from_spice(f"t\nV1 a 0 1\nR1 a 0 1k\n{cards}").op(simulator="builtin")
    assert not result.converged
    assert np.isnan(result.voltage("a")).all()


@pytest.mark.parametrize(
    ("cards", "lack"),
    [
        ("T1 a 0 b 0 z0=50 td=1n", "T element"),
        ("D1 a 0 d\n.model d d(jtun=1p)", "jtun"),
        ("Q1 a a 0 q\n.model q npn(level=4)", "level 4"),
        ("Q1 a a 0 q areab=2\n.model q npn", "areab"),
        ("M1 a a 0 0 m\n.model m nmos(js=1m)", "js"),
        ("D1 a 0 d\n.model d d(isr=1n)", "isr without nr"),
        ("J1 a a 0 j\n.model j njf(b=0.5)", "parameter b"),
        ("R2 a 0 1k temp=50", "temp"),
        ("Q1 a a 0 q off\n.model q npn", "off"),
        ("V2 b 0 PULSE(0 1 -1u)", "waveform"),
        ("M1 a a 0 0 m\n.model m nmos(level=8)\n.options gmin=1n", "gmin"),
        (".options cshunt=1p", "cshunt"),
    ],
)
def test_nothing_that_affects_the_answer_is_ignored(cards, lack):
    with pytest.raises(Unsupported, match=lack):
        Circuit.from_spice(f"t\nV1 a 0 1\nR1 a 0 1k\n{cards}").op(simulator="builtin")


def test_memory_stays_flat_over_100_000_evaluations():
    resource = pytest.importorskip("resource")
    bench = age.circuit.Testbench("V1 a 0 5\nR1 a b 1k", ["b", "0"])
    dset = age.circuit.device_set(bench, ["BC846B"], initial_devices=1)
    genomes, statm = [age.genRandom(dset) for _ in range(1000)], Path("/proc/self/statm")
    if not statm.exists():
        pytest.skip("needs /proc")
    pages = []
    for _ in range(101):
        for genome in genomes:
            age.circuit.decode(genome, dset).op()
        pages.append(int(statm.read_text().split()[1]))
    assert (pages[-1] - pages[0]) * resource.getpagesize() < 10e6
