"""Builds from real parts: what varies, and that both simulators build the same."""

import numpy as np
import pytest

from circuit.small_problems import circuit, problem
from deap_age.circuit import Part, Specification, fixed_topology
from deap_age.circuit.goals.schedule import Schedule, everything, in_builds
from deap_age.circuit.goals.trial import Builds, Trial
from deap_age.circuit.goals.variation import Variation

BENCH = "Vcc vcc 0 9\nVin in 0 DC 2 AC 1\nRL out 0 10k"
GOALS = [("op", "v(out)", 1), ("dc Vin 2 3 1", "i(Vcc)", -1), ("ac lin 1 10k 10k", "vdb(out)", 1)]
CASES = {
    "bipolar": (
        ["BC846B", "BC856B", "C"],
        "Q1 a in e BC846B\nR1 e 0 1k\nC1 e 0 10n\nQ2 a a vcc BC856B\nQ3 out a vcc BC856B\nR2 out 0 2k",
    ),
    "mosfet": (
        [Part("nm", {"w": (1e-6, 1e-4), "m": (1, 4)}, {"l": 1e-6}, avt=0.05)],
        "M1 vcc in out 0 nm w=4u l=1u m=2\nM2 out in 0 0 nm w=1u l=1u",
    ),
    "spread": (
        [
            Part("amp", spread={"gain": 0.3, "ohms": 0.1}),
            Part("zener", spread={"rs": 0.3}),
            Part("L", spread=0.2),
        ],
        "X1 in a a amp\nL1 a out 10m\nD1 0 b zener\nR1 vcc b 100\nR2 b out 200",
    ),
}


def builds(spec, design, count, simulator="auto"):
    variation = Variation(spec.dset.kit, design, spec.rules)
    schedule = Schedule(spec.sheet, in_builds(everything(spec.sheet), count))
    trial = Trial(schedule, design, Builds(variation, variation.draw(design, count, 1)), simulator=simulator)
    assert bool(trial.mounted) == (simulator == "auto")
    return np.hstack([trial.values[rows].reshape(count, -1) for rows in schedule.rows])


@pytest.fixture(params=CASES)
def case(request):
    devices, parts = CASES[request.param]
    spec = problem(BENCH, "vcc in out 0", devices, GOALS, corners={"temp": [0, 70]})
    return spec, spec.design(circuit(parts))


def test_ngspice_makes_the_same_builds(case, ngspice):
    ours, theirs = builds(*case, 4), builds(*case, 4, "ngspice")
    assert (np.abs(ours - theirs) < 0.005 * ours.std(axis=0)).all()


def test_first_order_deviations_are_the_sampled_ones(case):
    spec, design = case
    variation, trial = Variation(spec.dset.kit, design, spec.rules), Trial(spec.schedule, design)
    slopes, _ = trial.slopes(np.arange(spec.schedule.size), "variation", variation.knobs)
    deviations = np.linalg.norm(slopes * variation.deviations(design), axis=1)
    assert deviations == pytest.approx(builds(spec, design, 2000).std(axis=0), rel=0.1)


def test_an_oscillator_that_snaps_over_has_true_slopes():
    bench = "RL out 0 2k\n.model clamp d\n.ic v(out)=1"
    parts = """G1 0 pole plus ramp 100u\nRp pole 0 1g\nCp pole 0 5p\nE1 drive 0 pole 0 1\nRo drive out 50
Dh pole high clamp\nDl low pole clamp\nVh high 0 4.4\nVl low 0 -4.4\nRa out plus 30k\nRb plus 0 15k"""
    goals = [("tran 2u 6m", "frequency(v(out))", 1e3), ("tran 2u 6m", "max(v(out))", 5)]
    spec = problem(f"{bench}\n{parts}\nRin ramp 0 1g", "out ramp 0", ["C"], goals)
    design = spec.design(circuit("R1 out ramp 75k\nC1 ramp 0 10n"))
    trial = Trial(spec.schedule, design, traced=True)
    slopes, _ = trial.slopes(np.arange(2), "variation", Variation(spec.dset.kit, design, spec.rules).knobs)
    assert slopes / trial.values[:, None] == pytest.approx(np.array([[-1, -1], [0, 0]]), abs=0.05)


def sources(spec, design):
    found = Variation(spec.dset.kit, design, spec.rules).sources
    return {(each.parameter, *each.parts): each.width for each in found}


def test_what_varies_by_default():
    spec = problem(
        BENCH, "vcc in out 0", ["zener", "nm", "C", Part("L", spread=0)], GOALS, part_tolerance={"C": 0.1}
    )
    parts = "D1 a 0 zener\nD2 a in zener\nM1 a in 0 0 nm\nR1 a out 1k\nC1 a 0 1n\nL1 a vcc 1m"
    assert sources(spec, spec.design(circuit(parts))) == {
        ("is", 0, 1): 0.3,
        ("bv", 0, 1): 0.02,
        ("is", 0): 0.05,
        ("is", 1): 0.05,
        ("vto", 2): 0.1,
        ("kp", 2): 0.1,
        ("value", 3): 0.01,
        ("value", 4): 0.1,
    }


def test_a_frozen_part_comes_from_the_same_lot_as_the_others():
    free = problem(BENCH, "vcc in out 0", CASES["bipolar"][0], GOALS)
    dset = fixed_topology(free.dset, given := circuit(CASES["bipolar"][1]), frozen=["Q2", "R1"])
    spec = Specification(free.bench, dset, free.goals)
    assert sources(spec, dset.kit.topology) == sources(free, free.design(given))


def test_mismatch_falls_with_the_root_of_the_gates_area():
    devices, parts = CASES["mosfet"]
    spec = problem(BENCH, "vcc in out 0", devices, GOALS)
    variation = Variation(spec.dset.kit, design := spec.design(circuit(parts)), spec.rules)
    assert 0.7 * variation.deviations(design)[-2:] == pytest.approx([0.05 / 8**0.5, 0.05])
