import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure

import deap_age as age
from circuit import small_problems
from deap_age.circuit import (
    Circuit,
    Goal,
    Model,
    Part,
    Specification,
    Testbench,
    confirm,
    decode,
    deliver,
    device_set,
    finish,
    plot_goal,
    prune,
    snap,
    spread,
)
from deap_age.circuit.delivery.reduction import Reducer
from deap_age.circuit.goals.datasheet import CHECKS
from deap_age.circuit.goals.series import SERIES

BENCH = "V1 in 0 DC 6 AC 1\nRL out 0 1Meg\n"


def problem(*goals, devices=("BC846B", "BC856B", "C", "L"), **options):
    """One that is judged by hits alone."""
    bench = Testbench(BENCH, ["in", "out", "0"])
    return Specification(bench, device_set(bench, devices, **options), goals, exact_parts=True, ignore=CHECKS)


def on_bench(parts):
    return Circuit.from_spice(f"t\n{BENCH}{parts}")


def test_pruning_leaves_the_parts_that_matter():
    spec = problem(Goal("dc V1 5 7 1", "v(out)", [[5, 5 / 3], [7, 7 / 3]], tolerance=0.01))
    cluttered = on_bench(
        "R1 in a 3k\nR2 a in 3k\nR3 a b 500\nR4 b out 1m\nR5 out 0 1k\nR6 in 0 10\nR7 out loose 1k\n"
        "Q1 c d 0 BC846B\nR8 c 0 1G\nR9 d 0 1G\nQ2 out 0 0 BC846B\nC1 out 0 1u\n"
    )
    parts = spec.parts(prune(cluttered, spec))
    assert {tuple(sorted(part.nodes)): part.value for part in parts} == {
        ("in", "out"): 2000,
        ("0", "out"): 1000,
    }
    assert [part.name for part in parts] == ["R1", "R2"]


def test_merging_keeps_values_in_their_range():
    spec = problem(Goal("op", "v(out)", 3), resistance=(100, 1e4))
    parts = spec.parts(on_bench("R1 in out 100\nR2 in out 100\nR3 out a 10k\nR4 a 0 10k"))
    assert Reducer(spec.dset).merged(parts) == parts


def test_parallel_mosfets_become_a_wider_one():
    nmos = Part(Model("nm", "nmos"), ranges={"w": (1e-5, 5e-5)}, fixed={"l": 1e-5})
    spec = problem(Goal("op", "v(out)", 3), devices=[nmos])
    fets = "".join(f"M{n} in in out 0 nm w=20u l=10u\n" for n in range(3))
    merged = Reducer(spec.dset).merged(spec.parts(on_bench(fets + ".model nm nmos")))
    assert [part.params["w"] for part in merged] == [4e-5, 2e-5]


def test_merging_is_exact():
    spec = problem(Goal("ac dec 2 10 100k", "v(out)", 1))
    generator, saved = np.random.default_rng(0), 0
    for _ in range(40):
        lines = [f"Rleak{node} {node} 0 1k" for node in "ab"]
        for number in range(9):
            kind, scale = [("R", 1e3), ("R", 1e3), ("C", 1e-7), ("L", 0.1)][generator.integers(4)]
            ends = generator.choice(["in", "out", "0", "a", "b", "c", "d"], 2, replace=False)
            lines.append(f"{kind}{number} {' '.join(ends)} {scale * generator.uniform(0.5, 2)}")
        circuit = on_bench("\n".join(lines))
        if (before := spec.observe(circuit)) is not None:
            merged = Reducer(spec.dset).merged(spec.parts(circuit))
            np.testing.assert_allclose(spec.observe(spec.with_parts(circuit, merged)), before, atol=1e-8)
            saved += len(lines) - len(merged)
    assert saved > 40


def test_pruning_random_circuits_keeps_their_figures():
    spec = problem(Goal("dc V1 4 6 1", "v(out)", 2, temps=[0, 60]), devices=["BC846B", "BC856B"])
    for _ in range(8):
        genome = age.genRandom(spec.dset)
        for _ in range(30):
            age.mutGenome(genome, spec.dset, device_insertion=0.2, fragment_duplication=0.2, sampled=1.0)
        circuit = decode(genome, spec.dset)
        pruned = Circuit.from_spice(spec.to_spice(prune(circuit, spec)))
        before, after = (spec.score(spec.observe(each)) for each in (circuit, pruned))
        assert after.hits >= before.hits and after.koza <= 1.011 * before.koza
        assert len(spec.parts(pruned)) < len(spec.parts(circuit)) or spec.observe(circuit) is None


def test_the_series_are_the_standard_ones():
    assert SERIES["E6"] == (100, 150, 220, 330, 470, 680)
    assert SERIES["E96"][:4] + SERIES["E96"][-3:] == (100, 102, 105, 107, 931, 953, 976)
    assert {499, 604, 750, 909} <= set(SERIES["E96"])


@pytest.mark.parametrize(
    ("series", "tolerance", "parts"), [("E24", 0.02, 2), ("E96", 0.005, 2), ("E6", 0.02, 4)]
)
def test_snapping_keeps_the_hits(series, tolerance, parts):
    exact = on_bench("R1 in out 1.73k\nR2 out 0 1.045k")
    spec = problem(Goal("op", "v(out)", exact.op().voltage("out")[0], tolerance=tolerance))
    snapped = snap(exact, spec, series)
    assert spec.hits(spec.observe(snapped)) == 1 and len(spec.parts(snapped)) <= parts
    assert all(
        int(f"{part.value:.5e}".replace(".", "")[:6]) / 1000 in SERIES[series] for part in spec.parts(snapped)
    )


def test_the_spread_of_a_divider():
    spec = problem(Goal("op", "v(out)", 3, tolerance=0.075))
    result = spread(on_bench("R1 in out 10\nR2 out 0 10"), spec, 0.05, builds=600)
    # The error is 1.5 V times the difference of two uniform deviations, and so is triangular.
    assert result.values.std() == pytest.approx(1.5 * 0.05 * (2 / 3) ** 0.5, rel=0.1)
    assert result.summary()["solved_share"] == pytest.approx(0.75, abs=0.06)


def test_the_figures_are_those_of_the_delivered_deck(ngspice, tmp_path):
    goals = Goal("dc V1 5 7 1", "v(out)", 2, tolerance=0.5), Goal("ac dec 2 1k 100k", "vdb(out)", upper=-20)
    spec = problem(*goals, Goal("tran 1m 3m", "i(V1)", lower=-0.01))
    final = finish(
        confirm(on_bench("R1 in out 2.04k\nR2 out 0 1.03k\nC1 out 0 1.234u\nR3 in 0 1Meg"), spec), "E24"
    )
    deck = spec.to_spice(final.circuit)
    assert final.confirmed and final.solved and final.metrics()["parts"] == 3
    assert spec.score(spec.observe(Circuit.from_spice(deck), "ngspice")) == pytest.approx(final.score)
    if shutil.which("ngspice"):
        (tmp_path / "best.cir").write_text(deck)
        run = subprocess.run(["ngspice", "-b", "best.cir"], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0 and "rror" not in run.stderr
        assert f"{final.values[0]:e}" in run.stdout and "vdb(out)" in run.stdout


def test_a_plot_shows_each_temperature_and_each_miss():
    goal = Goal("dc V1 4 6 1", "v(out)", 2.5, temps=[0, 50])
    ax = plot_goal(goal, goal.observe(on_bench("R1 in out 1\nR2 out 0 1")), Figure().add_subplot())
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert lines["50 °C"] == pytest.approx([2, 2.5, 3], rel=1e-5) and len(lines["miss"]) == 4


def test_a_plot_unwraps_the_phase_and_shows_a_limit_at_one_point():
    goal = Goal("ac dec 10 10 100k", "vp(out)", lower=-100, within=[100, 100])
    ladder = on_bench("R1 in a 1k\nC1 a 0 1u\nR2 a b 1k\nC2 b 0 1u\nR3 b out 1k\nC3 out 0 1u")
    wrapped = (goal.observe(ladder) + 180) % 360 - 180
    ax = plot_goal(goal, wrapped, Figure().add_subplot())
    (phase,) = (line.get_ydata() for line in ax.lines if line.get_label() == "circuit")
    assert (np.diff(phase) < 0).all() and phase[-1] == pytest.approx(-270, abs=1)
    assert any(line.get_marker() == "_" and list(line.get_ydata()) == [-100] for line in ax.lines)


@pytest.mark.parametrize("limit", [2, 3, 4])
def test_snapping_keeps_the_limits_of_devices(limit):
    exact = on_bench("C1 in out 1.23u\nC2 out 0 2.71u")
    goal = Goal("ac lin 1 1k 1k", "v(out)", 1.23 / 3.94, tolerance=0.001)
    spec = problem(goal, devices=[Part("C", limit=limit)])
    snapped = snap(exact, spec, "E6")
    assert len(spec.parts(snapped)) <= limit and (limit < 4 or spec.hits(spec.observe(snapped)) == 1)


def test_a_circuit_that_is_given_without_its_bench_is_delivered_on_it():
    bench, goal = ".param load=1meg\nVcc vcc 0 9\nRL out 0 {load}", ("op", "v(out)", 4.5)
    spec = small_problems.problem(
        bench, "vcc out 0", [], [goal], corners={"load": [2e6, 3e6]}, exact_parts=True
    )
    files = deliver(small_problems.circuit("R1 vcc out 1k\nR2 out 0 1k"), spec).files
    for name in ("best.cir", "unpruned.cir"):
        assert Circuit.from_spice(files[name]).op().voltage("out") == pytest.approx(9 / (2 + 1e3 / 2e6))
