"""The checks catch what would fail on the bench, in either simulator, and pass what would not."""

import numpy as np
import pytest

from circuit.small_problems import FOREIGN, circuit, problem
from deap_age.circuit import Goal, Part
from deap_age.circuit.goals.checks import faults
from deap_age.circuit.goals.schedule import Schedule, between_points
from deap_age.circuit.goals.trial import Trial

SUPPLY = "Vcc vcc 0 9\nVin in 0 DC 2 AC 1 SIN(2 1 1k)\nRL out 0 100k"
BIPOLAR, MOS = (
    ["BC846B", "BC856B", "C"],
    [Part(name, {"w": (1e-6, 1e-3)}, {"l": 1e-6}) for name in ("nm", "pm")],
)
FOLLOWER = "Q1 vcc in out BC846B\nR1 out 0 1k"
SELF_BIASED = """\
M1 a a 0 0 nm w=10u l=1u\nM2 b a s 0 nm w=40u l=1u\nR1 s 0 10k
M3 a b vcc vcc pm w=20u l=1u\nM4 b b vcc vcc pm w=20u l=1u\nM5 out b vcc vcc pm w=20u l=1u"""
HOLDING = "Q1 a out 0 BC846B\nR1 a b 10k\nR2 b vcc 10k\nQ2 c b vcc BC856B\nR3 c out 47k\nR4 out 0 10k"
"""It stays on once it is on, and nothing turns it on."""


@pytest.fixture(params=["embedded", "ngspice"])
def broken(request):
    """The faults of a design."""
    extra = request.param == "ngspice" and not request.getfixturevalue("ngspice")

    def broken(parts, devices=BIPOLAR, analysis="op", bench=SUPPLY, measure="v(out)", **rules):
        goal = Goal(analysis, measure, lower=-100)
        spec = problem(bench + FOREIGN * extra, "vcc in out 0", devices, [goal], **rules)
        assert bool(spec.obstacle) == extra
        return {fault.check: fault.cause for fault in faults(spec.sheet, spec.design(circuit(parts)))}

    return broken


@pytest.mark.parametrize(
    ("parts", "devices", "analysis"),
    [
        (FOLLOWER, BIPOLAR, "dc Vin 0 5 1"),
        (FOLLOWER, BIPOLAR, "tran 20u 2m"),
        ("Q1 out b 0 BC846B\nR1 in b 1k\nR2 vcc out 10k", BIPOLAR, "op"),
        ("X1 in n out amp\nR1 out n 10k\nR2 n m 1k\nC1 m 0 10u", ["amp", "C"], "ac dec 2 1 1k"),
        ("M1 out vcc s 0 nm w=10u l=1u\nM2 s 0 0 0 nm w=10u l=1u\nM3 out 0 vcc vcc pm w=10u l=1u", MOS, "op"),
        (SELF_BIASED + "\nR2 b 0 3meg", MOS, "dc temp 0 50 50"),
    ],
    ids=["follower", "transient", "saturated", "op-amp", "floating stack", "start-up resistor"],
)
def test_a_sound_circuit_passes(broken, parts, devices, analysis):
    assert broken(parts, devices, analysis) == {}


def test_a_bench_may_open_its_loop_with_huge_parts(broken):
    bench = "Vcc vcc 0 2\nL1 out in 1e9\nC1 in 0 1e9\nRL out 0 100k"
    assert (
        broken(
            "X1 vcc in drive amp\nQ1 vcc drive out BC846B\nR1 drive out 1k", ["amp", "BC846B"], bench=bench
        )
        == {}
    )


@pytest.mark.parametrize(
    ("parts", "sound"),
    [
        ("X1 0 n out amp\nC2 in n 1u\nR1 n 0 1k\nC1 n out 1p", False),
        ("X1 0 n o amp\nC2 in n 1u\nR1 n 0 1k\nC1 o out 1u", False),
        ("X1 0 n out amp\nC2 in n 1u\nR1 n 0 1k\nR2 out 0 1", False),
        ("X1 0 n out amp\nC2 in n 1u\nR1 n out 1g", False),
        ("X1 0 n out amp\nC2 in n 1u\nR1 n 0 10\nR2 n out 1meg", False),
        ("X1 0 n out amp\nC2 in n 1u\nR1 n 0 1k\nR2 n out 1meg", True),
        ("X1 p n out amp\nC2 in p 1u\nR1 p m 1\nR2 m 0 1meg\nR3 n out 1", True),
    ],
    ids=[
        "open loop",
        "behind a capacitor",
        "shorted",
        "no path for the bias",
        "too little feedback",
        "a gain of 1,000",
        "follower",
    ],
)
def test_an_op_amp_needs_dc_feedback(broken, parts, sound):
    causes = broken(parts, ["amp", "C"], "ac dec 2 1 1k")
    assert causes == {} if sound else causes["stability"].startswith("X1 lacks DC feedback")


def test_a_comparator_needs_no_feedback(broken):
    assert "stability" not in broken("X1 in n out amp\nR1 n vcc 7\nR2 n 0 2", ["amp"], "dc Vin 0 4 1")


def test_a_transistor_upside_down(broken):
    assert broken("Q1 out in vcc BC846B\nR1 out 0 1k") == {
        "reversed": "Q1 runs with collector and emitter exchanged",
        "ratings": "Q1 has 7V in reverse on its emitter, and is rated for 5V",
    }
    assert list(
        broken("Q7 vcc in out BC856B\nR1 out 0 1k\nR2 in vcc 1k", ignore=["ratings", "stability"])
    ) == ["reversed"]


@pytest.mark.parametrize("analysis", ["op", "dc Vin 1 3 1", "tran 20u 2m"])
def test_a_built_in_transistor_takes_a_quarter_of_a_watt(broken, analysis):
    cause = broken("Q1 vcc in out BC846B\nR1 out 0 20", analysis=analysis)["ratings"]
    assert cause.endswith("W in it, and is rated for 0.25W")


@pytest.mark.parametrize(
    ("device", "parts", "analysis", "cause"),
    [
        (Part("R", ratings={"power": 0.25}), "R1 vcc 0 270", "op", "R1 has 0.3W in it"),
        (Part("C", ratings={"voltage": 6.3}), "C1 vcc out 1u", "op", "C1 has 9V across it"),
        (Part("L", ratings={"current": 0.05}), "L1 vcc a 1m\nR1 a 0 100", "op", "L1 has 90mA in it"),
        (Part("C", ratings={"current": 1e-3}), "C1 in 0 1u", "tran 10u 2m", "C1 has 6.2"),
        (
            Part("zener", ratings={"power": 0.1}, tied={"a": "0"}),
            "D1 0 a zener\nR1 vcc a 100",
            "op",
            "D1 has 0.19",
        ),
    ],
)
def test_a_part_over_its_own_rating(broken, device, parts, analysis, cause):
    assert broken(parts, [device], analysis)["ratings"].startswith(cause)


def test_an_amplifier_that_oscillates(broken):
    ladder = "R1 out a 1k\nC1 a 0 100n\nR2 a b 1k\nC2 b 0 100n"
    assert "stability" in broken(f"X1 in b out amp\n{ladder}", ["amp", "C"], "ac dec 2 1 1k")


def test_an_amplifier_with_its_inputs_exchanged(broken):
    parts = "X1 n in out amp\nR1 out n 1k\nR2 n 0 1k"
    assert "stability" in broken(parts, ["amp"], "ac dec 2 1 1k")
    assert "stability" not in broken(parts, ["amp"], "ac dec 2 1 1k", ignore="stability")


def test_a_circuit_that_does_not_start(broken):
    bench = SUPPLY + "\n.nodeset v(out)=0.7"
    assert broken(HOLDING, bench=bench)["start-up"].startswith(
        "when the sources rise from zero, v(out) settles at"
    )


def test_a_sweep_must_start_at_its_first_point(broken):
    """The input turns it on at 2 V. Only a solver's guess does at 0.3 V."""
    bench, parts = SUPPLY + "\n.nodeset v(out)=0.7", HOLDING + "\nR5 in out 10k"
    assert broken(parts, analysis="dc Vin 2 3 0.5", bench=bench) == {}
    assert list(broken(parts, analysis="dc Vin 0.3 3 0.9", bench=bench)) == ["start-up"]


def test_a_current_that_does_not_start_though_the_bench_holds_every_port(broken):
    bench = "Vcc vcc 0 9\nVout out 0 1\nRin in 0 1k\n.nodeset v(in)=0.7"
    parts = HOLDING.replace("out", "in").replace("47k", "4.7k").replace("R4 in 0 10k", "Q3 out b vcc BC856B")
    assert "start-up" in broken(parts, bench=bench, measure="i(Vout)")


def test_a_peak_between_the_points():
    goal = Goal("ac dec 2 100 10k", "vdb(out)", upper=3)
    spec = problem("Vin in 0 AC 1\nRL out 0 10k", "in out 0", ["L", "C"], [goal])
    design = spec.design(circuit("L1 in out 80m\nC1 out 0 1u"))
    finer = Trial(Schedule(spec.sheet, between_points(spec.sheet)), design)
    assert np.max(spec.observe(spec.circuit(design))[2:]) < 3 and finer.values.max() > 25


@pytest.mark.parametrize(
    ("analysis", "points"),
    [
        ("dc V1 0 1 0.4", np.linspace(0, 1, 11)),
        ("dc V1 1 0 -1", np.linspace(1, 0, 5)),
        ("ac lin 2 1 5", [1, 2, 3, 4, 5]),
        ("ac oct 1 1 3", [*2 ** (np.arange(7) / 4), 3]),
    ],
)
def test_a_finer_sweep_goes_on_to_the_stated_stop(analysis, points):
    assert Goal(analysis, "v(out)", upper=1).finer.analysis.values == pytest.approx(points)
