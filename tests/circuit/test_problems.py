"""Circuit problems as the runner uses them."""

import csv
import io
import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from deap_age.circuit import Circuit, ProblemFile, confirm, deliver
from deap_age.circuit.delivery import verdict
from deap_common.search import drive
from deap_lab.problem import Options
from deap_lab.problems import build

EXAMPLES = Path(__file__).parents[2] / "examples" / "circuits"
TEXTBOOK = Path(__file__).parents[2] / "benchmarks" / "results" / "datasheets" / "textbook"
SIZING = """
bench = "bench.cir"
ports = ["in", "out", "0"]
devices = ["BC846B", { name = "NM", w = ["2u", "40u"], l = "1u", tied = { b = "sub" } }]
start = "start.cir"
topology = "fixed"
matched = [["Rupper", "Rlower"]]
frozen = ["Rbleed"]
series = "E24"
[corners]
load = ["10k", "1meg"]
[[goal]]
analysis = "op"
measure = "v(out)"
lower = 2.8
upper = 3.6
"""
FILTER = """
bench = "bench.cir"
ports = ["in", "out", "0"]
devices = ["C", "L"]
[[goal]]
analysis = "ac dec 3 10 1k"
measure = "vdb(out)"
lower = -1
[[goal]]
analysis = "ac dec 3 10k 100k"
measure = "vdb(out)"
upper = -30
"""


@pytest.fixture
def filter_problem(tmp_path):
    def make(head="", **options):
        (tmp_path / "bench.cir").write_text("t\nV1 s 0 AC 2\nRs s in 1k\nRL out 0 1k\n")
        (tmp_path / "known.cir").write_text("t\nL9 in out 0.1\nC9 out 0 47n\n")
        (tmp_path / "foreign.cir").write_text("t\nL9 in out 0.1\nQ7 in out 0 BC846B\nR7 s out 1k\n")
        (tmp_path / "p.toml").write_text(head + FILTER)
        return build(Options(str(tmp_path / "p.toml"), **options))

    return make


def run(problem, evaluations):
    search = problem.search(map)
    drive(search, None, max_evaluations=evaluations, stop=lambda _: problem.finished(search))
    return search


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_examples_load_and_none_is_solved_already(ngspice, path):
    file = ProblemFile.load(path)
    assert file.spec.evaluate([""]).hits < file.spec.points
    assert file.start is None or not confirm(file.start, file.spec).solved


def test_a_paper_run_reports_what_its_deck_gives(ngspice):
    problem = build(Options("voltage-reference", search="paper", settings={"sampled": 0.5, "size": 50}))
    outcome = problem.deliver(run(problem, 1500))
    spec, metrics = problem.spec, outcome.metrics
    circuit = Circuit.from_spice(outcome.files["best.cir"])
    assert spec.koza(spec.observe(circuit, "ngspice")) == pytest.approx(metrics["koza"])
    assert metrics["resistors"] == sum(part.kind == "R" for part in circuit.netlist.elements) - 2
    assert metrics["unpruned_parts"] > metrics["parts"]
    assert outcome.details["ngspice"]["confirmed"]


def test_a_filter_is_solved_without_ngspice(filter_problem, monkeypatch):
    monkeypatch.setattr(verdict, "ngspice_installed", lambda: False)
    problem = filter_problem('series = "E12"')
    outcome = problem.deliver(run(problem, 20_000))
    assert outcome.solved and outcome.metrics["parts"] <= 3
    assert outcome.details["ngspice"] == {"checked": False, "confirmed": False, "rejected": 0}
    for draw in outcome.plots.values():
        assert draw(Figure().add_subplot()).has_data()
    json.dumps([outcome.metrics, outcome.details], allow_nan=False)


def test_a_known_design_is_improved_and_never_lost(filter_problem):
    problem = filter_problem('start = "known.cir"')
    for evaluations, solved in ((1, False), (20_000, True)):
        outcome = problem.deliver(run(problem, evaluations))
        assert outcome.solved == solved
        assert outcome.metrics["koza"] <= outcome.details["start"]["koza"]


def test_what_cannot_be_encoded_is_named(filter_problem):
    with pytest.raises(ValueError, match=r"line 1: start: .*Q7.*R7 touches s"):
        filter_problem('start = "foreign.cir"')


def test_the_front_holds_no_dominated_circuit(filter_problem):
    problem = filter_problem("pareto = true", settings={"size": 12})
    search = run(problem, 6100)
    outcome = problem.deliver(search)
    rows = list(csv.DictReader(io.StringIO(outcome.files["front.csv"])))
    points = [[float(row[key]) for key in ("koza_goal_1", "koza_goal_2", "parts")] for row in rows]
    assert search.evaluations == 6100 and len(points) > 1 and outcome.solved
    assert not any(a != b and all(x <= y for x, y in zip(a, b, strict=True)) for a in points for b in points)
    for row, point in zip(rows, points, strict=True):
        values = problem.spec.observe(Circuit.from_spice(outcome.files[row["file"]]))
        assert [score.koza for score in problem.spec.goal_scores(values)] == pytest.approx(
            point[:2], abs=1e-5
        )
    assert outcome.plots["Pareto front"](Figure().add_subplot()).lines


@pytest.mark.parametrize(("head", "kind"), [("pareto = true", "default"), ("", "paper")])
def test_a_restored_search_goes_on_alike(filter_problem, head, kind):
    problem = filter_problem(head, search=kind, settings={"size": 2})
    first, second = problem.search(map), problem.search(map)
    first.step()
    first.step(700)
    second.restore(json.loads(json.dumps(first.state())))
    for search in (first, second):
        random.seed(1)
        search.step()
        for limit in (1, 19, 50):
            before = search.evaluations
            search.step(limit)
            assert search.evaluations - before == limit or kind == "paper"
    assert first.state() == second.state()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "cge"}, "age only"),
        ({"data": Path(__file__)}, "no --data"),
        ({"data": Path("absent.lib")}, "cannot find the library"),
        ({"settings": {"ends": "short"}}, "unknown key 'ends'"),
        ({"settings": {"size": 0.5}}, "whole number"),
        ({"search": "paper", "settings": {"substitution": "often"}}, "substitution"),
    ],
)
def test_options_that_do_not_apply(options, message):
    with pytest.raises(ValueError, match=message):
        build(Options("gaussian", **options))


@pytest.fixture
def sizing(tmp_path):
    (tmp_path / "models.lib").write_text(".lib typical\n.model NM nmos vto=0.7\n.endl\n")
    (tmp_path / "bench.cir").write_text(
        "t\n.lib elsewhere.lib typical\n.param load=10k\nV1 in 0 6\nVsub sub 0 -1\nRL out 0 {load}\n"
    )
    (tmp_path / "start.cir").write_text(
        "t\nRupper in tap 1k\nRlower tap foot 1k\nRfoot foot 0 12345\nQpass in tap out BC846B\n"
        "Rbleed out 0 54321\nMidle out 0 0 sub NM w=5u l=1u\n"
    )
    (tmp_path / "p.toml").write_text(SIZING)
    return build(Options(str(tmp_path / "p.toml"), data=tmp_path / "models.lib"))


def test_a_fixed_topology_keeps_its_parts_and_ends_when_solved(sizing, tmp_path):
    search = run(sizing, 20_000)
    found = deliver(search, sizing.file)
    assert found.solved and search.evaluations < 2000 and found.metrics["yield"] >= 0.9
    parts = {part.name: part for part in sizing.spec.parts(found.verdict.circuit)}
    assert list(parts) == ["Rupper", "Rlower", "Rfoot", "Qpass", "Rbleed", "Midle"]
    assert parts["Rupper"].value == parts["Rlower"].value and parts["Rbleed"].value == 54321
    assert parts["Qpass"].nodes == ("in", "tap", "out") and tmp_path / "models.lib" in sizing.inputs
    assert sizing.deliver(search).files == found.files and "embedded simulator" in sizing.reading[-1]

    text = found.files["design.lib"]
    assert text.index(".model BC846B") < text.index(".subckt design in out sub\n") and ".model NM" not in text
    names = {path.name for path in found.save(tmp_path / "out")}
    assert {"design.lib", "best.cir", "datasheet.csv", "circuit.svg"} <= names
    if shutil.which("ngspice"):
        bench = (tmp_path / "bench.cir").read_text().replace("elsewhere", "models")
        (tmp_path / "use.cir").write_text(
            f"{bench}.include out/design.lib\nX1 in out sub design\n.op\n.end\n"
        )
        for deck in ("use.cir", "out/best.cir"):
            said = subprocess.run(
                ["ngspice", "-b", deck], cwd=tmp_path, capture_output=True, text=True
            ).stdout
            assert f"{found.verdict.values[0]:.3f}"[:4] in said


@pytest.mark.parametrize("name", ["reference", "preamp", "filter", "nand", "bandpass"])
def test_a_textbook_circuit_solves_a_shipped_problem(name):
    spec = build(Options(name)).spec
    parts = (TEXTBOOK / f"{name}.cir").read_text().partition("\n")[2]
    bench = spec.dset.netlist.to_spice().removesuffix(".end\n")
    models = "".join(
        f"{each.to_spice()}\n" for each in (*spec.bench.netlist.models, *spec.bench.netlist.subcircuits)
    )
    found = confirm(Circuit.from_spice(bench + models + parts), spec)
    assert found.solved, found.remark


def test_a_foundrys_problem_says_where_its_models_are():
    with pytest.raises(ValueError, match=r"--data PATH/sky130.lib.spice.*PyPI"):
        build(Options("ota"))
