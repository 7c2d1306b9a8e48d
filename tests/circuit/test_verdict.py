"""What "solved" means: circuits that meet their goals on paper, and fail on a bench."""

import numpy as np
import pytest

from deap_age.circuit import (
    Circuit,
    Goal,
    Part,
    Specification,
    Testbench,
    choose,
    confirm,
    device_set,
    finish,
)
from deap_age.circuit.delivery import builds, tables, verdict
from deap_age.circuit.goals.datasheet import CHECKS
from deap_age.circuit.simulation.ngspice.simulator import Ngspice

BENCH = "V1 in 0 DC 6 AC 1\nRL out 0 1G\n.subckt AMP p n o\nG1 0 o p n 1\nR1 o 0 1k\nC1 o 0 1u\n.ends\n"
HALF = "R1 in out 1k\nR2 out 0 1k"


def problem(*goals, devices=("BC846B", "C", "L", "AMP"), **rules):
    bench = Testbench(BENCH, ["in", "out", "0"])
    return Specification(bench, device_set(bench, devices, resistance=(10, 1e6)), goals, **rules)


def judged(parts, spec):
    return confirm(Circuit.from_spice(f"t\n{BENCH}{parts}"), spec)


@pytest.fixture
def misreading(monkeypatch, ngspice):
    """Makes ngspice's voltages differ from the embedded ones, by a function of the deck."""

    def install(error):
        run_all = Ngspice.run_all

        def misread(self, netlist, *arguments):
            results = run_all(self, netlist, *arguments)
            for result in results:
                result.voltage("out")[...] += error(netlist)
            return results

        monkeypatch.setattr(Ngspice, "run_all", misread)

    return install


@pytest.mark.parametrize(("tolerance", "share", "solved"), [(0.015, 0.75, False), (0.025, 35 / 36, True)])
def test_the_yield_of_a_divider(tolerance, share, solved):
    """Its error is 15 mV times the difference of two uniform deviations, and so is triangular."""
    found = judged(HALF, problem(Goal("op", "v(out)", 3, tolerance=tolerance)))
    assert found.meets_limits and found.solved == solved and found.builds.builds == 1000
    assert found.metrics()["yield"] == pytest.approx(share, abs=3 * (share * (1 - share) / 1000) ** 0.5)
    assert ("meets the goals with exact parts only; yield 7" in found.remark) != solved


@pytest.mark.parametrize(
    ("check", "parts", "goal"),
    [
        ("stability", "X1 out in out AMP", Goal("op", "v(out)", 6, tolerance=0.1)),
        ("reversed", "R1 in out 1k\nR2 in b 100k\nQ1 0 b out BC846B", Goal("op", "v(out)", upper=5.9)),
        ("ratings", "R1 in out 1k\nQ1 out 0 out BC846B", Goal("op", "v(out)", lower=5)),
        (
            "between-points",
            "L1 in out 1\nC1 out 0 1u\nR1 out 0 100k",
            Goal("ac dec 1 10 10k", "v(out)", upper=2),
        ),
        ("parts", "R1 in out 1\nR2 out 0 1", Goal("op", "v(out)", 3, tolerance=0.1)),
        ("parts", f"{HALF}\nE1 x 0 out 0 1\nR3 x 0 1k", Goal("op", "v(out)", 3, tolerance=0.1)),
    ],
)
def test_a_circuit_that_hits_every_point_and_fails_a_check(check, parts, goal):
    spec = problem(goal)
    found = judged(parts, spec)
    assert found.score.hits == spec.points and not found.solved and check in found.faults
    assert found.faults[check] in found.remark
    table = tables.checks(found)
    assert check in [table.rows[row][0] for row in table.missed]
    lenient = judged(parts, problem(goal, exact_parts=True, ignore=CHECKS))
    assert lenient.solved and "hits alone" in lenient.remark and lenient.metrics()["yield"] is None


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"series": {"R": "E6"}}, "R1 is not of the series E6"),
        ({"max_parts": 3}, "max_parts is 3"),
        ({"devices": [Part("C", limit=1)]}, "2 of C, whose limit is 1"),
    ],
)
def test_the_rules_on_parts(rules, cause):
    parts = "R1 in out 2k\nR2 out 0 2k\nC1 out 0 1n\nC2 in out 1n"
    found = judged(parts, problem(Goal("op", "v(out)", 3, tolerance=0.1), **rules))
    assert not found.solved and cause in found.faults["parts"]


def test_the_datasheet_names_the_worst_corner():
    goal = Goal("dc V1 4 6 1", "v(out)", upper=2.5, name="level")
    found = judged(HALF, problem(goal, corners={"RL": ["1k", "2k"]}))
    assert tables.datasheet(found).rows == [["level", "≤ 2.5 V", "2.4 V", "0.1 V", "V1=6 V, rl=2k", "100%"]]


def test_goals_that_conflict_are_named():
    low, high = Goal("op", "v(out)", upper=2.5, name="low"), Goal("op", "v(out)", lower=3.5, name="high")
    hopeless = Goal("op", "v(in)", lower=7, name="supply")
    found = judged(HALF, problem(low, Goal("op", "-i(V1)", upper=1), high, hopeless))
    rows = tables.obstacles(found).rows
    assert rows[:2] == [
        ["low", "0.5 V", "it conflicts with high"],
        ["high", "0.5 V", "it conflicts with low"],
    ]
    assert rows[2][:2] == ["supply", "1 V"] and "even alone" in rows[2][2]


def test_the_part_that_matters_most_comes_first():
    spec = problem(Goal("op", "v(out)", 1.5, tolerance=0.1))
    rows = tables.sensitive_parts(judged("R1 in a 2k\nR3 a out 1k\nR2 out 0 1k", spec)).rows
    # 1.125 V for each unit of the lower resistor's logarithm, whose deviation is 1% / √3.
    assert [row[0] for row in rows] == ["R2", "R1", "R3"] and rows[0][3] == "6.5 mV"


def test_a_candidate_that_ngspice_contradicts_is_passed_over(misreading):
    misreading(lambda netlist: netlist.element("R9") is not None)
    spec = problem(Goal("op", "v(out)", 3, tolerance=0.1))
    flattered, sound = (judged(parts, spec) for parts in ("R9 in out 1k\nR2 out 0 1k", HALF))
    assert (flattered.confirmed, flattered.solved) == (False, False)
    assert choose([flattered.circuit, sound.circuit], spec) == (1, sound) and sound.solved


def test_a_narrow_miss_in_ngspice_is_corrected(misreading):
    misreading(lambda _: -0.012)
    spec = problem(Goal("op", "v(out)", lower=2.995, upper=3.3), exact_parts=True)
    before = judged(HALF, spec)
    after = finish(before)
    assert not before.solved and after.solved and 2.995 <= after.values[0] < 3.1


def test_the_yield_is_ngspices_where_it_misreads_some_builds(misreading):
    def chaotic(netlist):
        return round(netlist.element("R1").value * 1e6) % 3 == 2

    misreading(chaotic)
    found = judged(HALF, problem(Goal("op", "v(out)", 3, tolerance=0.1)))
    assert found.meets_limits and not found.solved
    assert found.builds.in_ngspice == found.builds.builds and 0.4 < found.builds.share < 0.85


def test_batches_do_not_change_the_yield(monkeypatch):
    monkeypatch.setattr(verdict, "ngspice_installed", lambda: False)
    goal = Goal("dc V1 5 7 1", "v(out) / v(in)", 0.5, tolerance=0.003, temps=[0, 50])
    whole = judged(HALF, problem(goal)).builds
    monkeypatch.setattr(builds, "_BATCH_POINTS", 24 * 37)
    np.testing.assert_array_equal(judged(HALF, problem(goal)).builds.passed, whole.passed)
    assert 0.7 < whole.share < 0.95


def test_pruning_never_costs_the_verdict():
    """Two resistors in series vary less than one, so merging them would keep the hit and lose the yield."""
    chain = "".join(f"R{n} {a} {b} 1k\n" for n, (a, b) in enumerate(zip("iabocd", "abocd0", strict=True)))
    parts = chain.replace(" i ", " in ").replace(" o ", " out ")
    spec = problem(Goal("op", "v(out)", 3, tolerance=0.017))
    assert judged(parts, spec).solved and not judged(HALF, spec).solved
    assert finish(judged(parts, spec)).solved


@pytest.mark.parametrize(("farads", "solved"), [("1n", False), ("1u", True)])
def test_a_spike_between_the_steps_of_a_transient(ngspice, farads, solved):
    bench = Testbench("V1 in 0 PULSE(0 5 23u 0.1u 0.1u 3u 1)\nRL out 0 1meg", ["in", "out", "0"])
    goal = Goal("tran 10u 1m", "max(v(out))", upper=1)
    spec = Specification(bench, device_set(bench, ["C"]), [goal], exact_parts=True)
    deck = bench.netlist.to_spice().replace(".end", f"R1 in out 100\nC1 out 0 {farads}")
    found = confirm(Circuit.from_spice(deck), spec)
    assert found.meets_limits and found.solved == solved
    assert ("between the steps" in found.remark) != solved
