"""The embedded solvers against ngspice, recorded and live."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import pytest

import deap_age as age
from deap_age.circuit import Circuit, Goal, Unsupported

EVOLVED = ("voltage-reference", "temperature-sensor", "gaussian")
with gzip.open(Path(__file__).parent / "recorded" / "ngspice.jsonl.gz") as file:
    RECORDED = [json.loads(line) for line in file]


def observe(case, measure, simulator="builtin"):
    goal = Goal(case["analysis"], measure, 0, temps=case["temps"])
    values = goal.observe(Circuit.from_spice(case["deck"]), simulator)
    return None if values is None else values.ravel()


def agrees(ours, theirs, measure):
    limit = np.maximum(1e-3 * np.abs(theirs), 1e-11) if measure.startswith("i") else 1e-3
    return ours is not None and bool((np.abs(ours - theirs) <= limit).all())


@pytest.mark.parametrize("case", [c for c in RECORDED if c["name"] not in EVOLVED], ids=lambda c: c["name"])
def test_each_model_and_source_as_recorded(case):
    for measure, answer in case["answers"].items():
        margins = {"rel": 5e-4, "abs": 1e-11} if measure.startswith("i") else {"rel": 1e-4, "abs": 5e-5}
        assert observe(case, measure) == pytest.approx(answer, **margins), measure


@pytest.mark.parametrize("name", EVOLVED)
def test_evolved_circuits_as_recorded(name):
    cases = [case for case in RECORDED if case["name"] == name]
    verdicts = [
        agrees(observe(case, m), answer, m) for case in cases for m, answer in case["answers"].items()
    ]
    assert len(verdicts) > 100
    assert np.mean(verdicts) >= 0.99


def test_the_record_is_what_ngspice_gives(ngspice):
    for case in RECORDED[:10] + RECORDED[10::20]:
        measure, answer = next(iter(case["answers"].items()))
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
            if (answer := observe(case, "v(out)", "ngspice")) is not None:
                verdicts.append(agrees(observe(case, "v(out)"), answer, "v"))
    assert np.mean(verdicts) >= 0.99


def test_a_sweep_in_any_order_equals_its_operating_points():
    deck = "t\nV1 a 0 {}\nR1 a b 1k\nD1 b 0 d\n.model d d"
    values, temps = [random.choice([-3, 0, 0.6, 0.61, 5, 40]) for _ in range(30)], np.linspace(-20, 100, 11)
    swept = Circuit.from_spice(deck.format(0)).dc("V1", values, temps, "builtin").voltage("b")
    alone = [Circuit.from_spice(deck.format(value)).op(temps, "builtin").voltage("b") for value in values]
    assert swept == pytest.approx(np.transpose(alone), abs=1e-6)


def test_a_picosiemens_stays_exact_beside_a_kilosiemens():
    result = Circuit.from_spice("t\nV1 a 0 3\nR1 a b 1T\nR2 b c 1m\nR3 c 0 2T").op(simulator="builtin")
    assert result.voltage("b") == pytest.approx(2, rel=1e-12)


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
