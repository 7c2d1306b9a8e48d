"""Large benches and long sweeps take shorter ways, which must give the same answers."""

import itertools
import random
import tracemalloc

import numpy as np
import pytest

from circuit.small_problems import circuit, problem
from deap_age.circuit import Circuit, Element, Goal, Model, deliver
from deap_age.circuit.devices.terms import DYNAMIC
from deap_age.circuit.goals.checks import faults
from deap_age.circuit.goals.objective import Objective, Variables
from deap_age.circuit.goals.schedule import everything
from deap_age.circuit.simulation import embedded, poles
from deap_age.circuit.simulation.condensation import condensed

STAGE = "R1 vcc in 100k\nR2 in 0 22k\nQ1 out in e BC846B\nR3 vcc out 4.7k\nR4 e 0 1k"


def line(sections, start="w0", end="end"):
    nodes = [start, *(f"w{at}" for at in range(1, sections)), end]
    return "".join(
        f"Rw{at} {a} {b} {10 ** random.uniform(0, 3):.3g}\nCw{at} {b} 0 {10 ** random.uniform(-12, -9):.3g}\n"
        for at, (a, b) in enumerate(itertools.pairwise(nodes))
    )


@pytest.mark.parametrize("gain", [-3, -11, -13, -100, -1e4, 0.99, 1.01, 50])
def test_a_condensed_network_keeps_the_poles_on_the_right(gain):
    deck = Circuit.from_spice(f"loop\nE1 w0 0 end 0 {gain}\n{line(220)}")
    bias = embedded.bias(deck.equations(np.array([27.0])), DYNAMIC)
    small, _ = condensed(bias, 0, 0, np.array([1]))
    assert len(small.conductance) < 70
    found, wanted = poles.poles(small), deck.poles()
    assert found[found.real > 0] == pytest.approx(wanted[wanted.real > 0], rel=1e-5)
    assert found[0] == pytest.approx(wanted[0], rel=1e-3)


def test_a_loop_through_a_bench_too_large_for_all_its_poles_is_checked():
    spec = problem(line(3200, "out", "in"), "in out 0", ["amp"], [Goal("op", "v(out)", lower=-1)])
    for gain, wanted in ((2, []), (100, ["stability"])):
        design = spec.design(circuit(f"X1 0 in out amp gain={gain}"))
        found = list(faults(spec.sheet, design))
        assert [each.check for each in found] == wanted
        assert all("oscillates, by a pole" in each.cause for each in found)


def test_a_long_sweep_is_checked_where_it_changes_however_briefly():
    """The transistor conducts for a few of the 50,001 points, and only then passes its rating."""
    bench = "Vcc vcc 0 20\nVs s 0 0\nB1 in 0 V=5*exp(-((v(s)-0.33333)/5e-5)^2)\nRL out 0 50"
    spec = problem(bench, "vcc in out 0", ["BC846B"], [Goal("dc Vs 0 1 2e-5", "v(out)", lower=-1)])
    design = spec.design(circuit("Q1 vcc in out BC846B"))
    assert [each.check for each in faults(spec.sheet, design)] == ["ratings"]


def test_a_long_sweep_keeps_few_states_and_still_has_slopes(monkeypatch):
    spec = problem(
        "Vcc vcc 0 9\nRL out 0 10k\nRi in 0 1g", "vcc in out 0", ["BC846B"], [("dc Vcc 5 9 0.5", "v(out)", 3)]
    )
    design, found = spec.design(circuit(STAGE)), []
    variables = Variables(np.array([[0], [1], [-1], [2], [3]], np.int32), 4)
    for most, steps in ((2**20, 9), (1, 1)):
        monkeypatch.setattr(embedded, "_MOST_STATES", most)
        candidate = (objective := Objective(spec.sheet, everything(spec.sheet))).score(design)
        assert candidate.trial.outcomes[0].solution.states.shape[1] == steps
        found.append(objective.differentiate(candidate, variables))
    assert found[0].any() and found[1] == pytest.approx(found[0], rel=1e-5)


def test_a_long_sweep_of_a_large_bench_takes_little_memory():
    goal = Goal("dc Vcc 8 9 1e-4", "v(out)", lower=1)
    spec = problem(f"Vcc vcc 0 9\nRi in 0 1g\n{line(500, 'out')}", "vcc in out 0", ["BC846B"], [goal])
    stage = circuit(STAGE)
    spec.observe(stage), list(faults(spec.sheet, spec.design(stage)))
    tracemalloc.start()
    spec.observe(stage)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * 10_000 * 500


def test_a_design_on_a_bench_too_large_to_draw_is_saved_with_its_schematic(tmp_path):
    goal = Goal("op", "v(out)", lower=4, upper=5)
    spec = problem(f"Vcc vcc 0 9\n{line(200, 'out')}", "vcc out 0", [], [goal], exact_parts=True)
    delivery = deliver(circuit("R1 vcc out 1k\nR2 out 0 1k"), spec)
    del delivery.plots["Goal 1: op v(out)"]
    delivery.save(tmp_path)
    assert "Rw0" in (picture := (tmp_path / "circuit.svg").read_text()) and "Rw1" not in picture


def test_each_corner_reaches_ngspice_though_the_deck_was_written_before():
    netlist = Circuit.from_spice("divider\nV1 a 0 1\nR1 a b 1k\nR2 b 0 1k\n").netlist
    nominal = netlist.to_spice()
    assert "R2 b 0 5000" in netlist.to_spice(corner={"R2": 5e3})
    assert netlist.to_spice() == nominal


def test_a_model_that_is_added_to_a_deck_is_used_whether_or_not_it_is_new():
    netlist = Circuit.from_spice("diode\nI1 0 a 1m\nD1 a 0 old\n.model old d is=1e-14\n").netlist
    volts = Circuit(netlist).op().voltage("a")
    replaced = netlist.extended((), [Model("old", "d", {"is": 2e-14})])
    added = netlist.extended([Element("D2", ("a", "0"), model="new")], [Model("new", "d", {"is": 1e-14})])
    for each in (replaced, added):
        assert Circuit(each).op().voltage("a") == pytest.approx(volts - 0.025865 * np.log(2), abs=1e-5)
