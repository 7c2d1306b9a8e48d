"""A user's own problem, in a Python file."""

import base64
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import deap_age as age
import deap_cge as cge
from lab import toy
from lab.observe import essence, result, table

EXAMPLES = Path(__file__).parents[2] / "examples" / "problems"
QUICK = "--seed 1 --no-report --workers 1"
HALF = """
import deap_cge as cge
nset = cge.NodeSet(["x"], ["y"])
cost = lambda network: abs(network.activate([1])[0] - 0.25)
"""
BITS = """
import os, random, time
from deap import base, creator, tools
class Fitness(base.Fitness):
    weights = (1.0,)
class Bits(list):
    def __init__(self, bits):
        super().__init__(bits)
        self.fitness = Fitness()
WORTH = [random.random() for _ in range(30)]
def evaluate(bits):
    time.sleep(float(os.environ.get("SLEEP", 0)))
    return (sum(a * b for a, b in zip(bits, WORTH)) + random.gauss(0, 0.01),)
toolbox = base.Toolbox()
toolbox.register("individual", lambda: Bits(random.choices([0, 1], k=30)))
toolbox.register("evaluate", evaluate)
toolbox.decorate("evaluate", tools.DeltaPenalty(any, 0))
toolbox.register("mutate", lambda bits: tools.mutFlipBit(bits, 0.1))
SETTINGS = {"size": 20}
"""


def write(text, name="mine.py"):
    Path(name).write_text(text)


def test_a_fitted_network_is_chosen_by_validation_and_runs_without_the_library(lab):
    status, text = lab(f"run {EXAMPLES}/projectile.py --seed 1 --workers 1 --out a")
    assert status == 0 and "for the least `cost`" in text and result("a")["solved"]
    example = runpy.run_path(str(EXAMPLES / "projectile.py"))
    network = cge.compile(*cge.load("a/best.cge"))
    assert example["validate"](network) == pytest.approx(result("a")["metrics"]["validation"])
    assert example["cost"](network) == pytest.approx(result("a")["metrics"]["cost"])
    exported = runpy.run_path("a/network.py")
    np.testing.assert_allclose(exported["step"]([1, 0.5]), network.activate([1, 0.5]))
    page = Path("a/report.html").read_text("utf-8")
    assert "Your plot" in page and "could not be drawn" not in page


def test_a_noisy_winner_holds_on_new_seeds(lab):
    assert (
        lab(f"run {EXAMPLES}/docking.py {QUICK} --evaluations 10000 --out a")[0] == 0
        and result("a")["solved"]
    )
    example = runpy.run_path(str(EXAMPLES / "docking.py"))
    network = age.neural.decode(*age.neural.load("a/best.age"))
    assert np.mean([example["fitness"](network, seed) for seed in range(100)]) > 1.3 * example["SOLVED_AT"]


def test_a_device_set_gives_a_circuit(lab):
    status, text = lab(f"run {EXAMPLES}/divider.py {QUICK} --evaluations 1500 --set size=30 --out a")
    assert status == 0 and text.startswith("Finished after 1,500")
    cost = runpy.run_path(str(EXAMPLES / "divider.py"))["cost"]
    assert cost(age.circuit.Circuit.load("a/best.cir")) == pytest.approx(
        result("a")["metrics"]["cost"], rel=1e-3
    )


def test_a_stock_toolbox_runs_on_islands(lab):
    assert lab(f"run {EXAMPLES}/onemax.py --seed 1 --islands 2 --workers 2 --out a")[0] == 0
    (best,) = json.loads(Path("a/best.json").read_text())["individuals"]
    assert result("a")["solved"] and best["genome"] == [1] * 100


def test_several_objectives_give_a_front(lab):
    text = BITS.replace("(1.0,)", "(1.0, -1.0)").replace(" + random.gauss(0, 0.01),", ", sum(bits)")
    write(text.replace("(any, 0)", "(any, (0, 99))"))
    assert lab(f"run mine.py {QUICK} --evaluations 1000 --out a")[0] == 0
    worth, counts = zip(
        *([float(cell) for cell in row.values()] for row in table("a/front.csv")), strict=True
    )
    assert len(worth) > 5 and all(list(each) == sorted(set(each), reverse=True) for each in (worth, counts))


@pytest.mark.parametrize("text", [BITS, HALF], ids=["toolbox", "network"])
def test_a_resumed_run_on_other_workers_and_a_suites_run_are_the_same(lab, launch, monkeypatch, text):
    write(text)
    lab(f"run mine.py {QUICK} --evaluations 200 --out whole")
    write('problems = "mine.py"\nevaluations = 200', "s.toml")
    assert lab("suite s.toml --no-report --out s")[0] == 0
    lab(f"run mine.py {QUICK} --evaluations 70 --out a")
    monkeypatch.setenv("SLEEP", "0.002")
    assert launch("resume a --evaluations 200 --workers 2 --no-report").wait() == 0
    assert essence("a") == essence("whole") == essence("s/mine-default-seed1")


def test_scoops_workers_import_the_file(lab, scoop, monkeypatch):
    write(BITS.replace("    time.sleep(", "    open(f'trace/{os.getpid()}', 'w').close()\n    time.sleep("))
    line = "run mine.py --seed 1 --no-report --evaluations 400"
    with monkeypatch.context() as patch:
        patch.setenv("SLEEP", "0.005")
        assert "Traceback" not in scoop(2, toy.__file__, *f"{line} --out a".split())
    assert len(list(Path("trace").iterdir())) == 3
    lab(f"{line} --workers 1 --out b")
    assert essence("a") == essence("b")


def test_resume_runs_only_the_users_own_file(lab):
    write(HALF)
    lab(f"run mine.py {QUICK} --evaluations 50 --out a")
    assert not any("NodeSet(" in path.read_text() for path in Path("a").iterdir())
    more, marker = "resume a --no-report --evaluations 99", "\nopen('ran', 'w').close()"
    write(HALF + marker)
    assert "has changed since the run began" in lab(more)[1]
    Path("mine.py").rename("moved.py")
    assert "is not there" in lab(more)[1]

    checkpoint = json.loads(Path("a/checkpoint.json").read_text())
    plan = {key: value for key, value in checkpoint["plan"].items() if key not in ("inputs", "script")}
    copy = {"files": {"x.py": base64.b64encode(marker.encode()).decode()}, "copies": {"problem": "x.py"}}
    shutil.copy("moved.py", "a/x.py")
    within = checkpoint["plan"] | {"script": {"path": "a/x.py", "sha256": ""}}
    for foreign, cause in (plan | copy, "never from a copy"), (within, "lies within"):
        write(json.dumps(checkpoint | {"plan": foreign}), "a/checkpoint.json")
        assert cause in lab(more)[1]
    assert not Path("ran").exists()

    write(json.dumps(checkpoint), "a/checkpoint.json")
    assert lab(f"{more} --file moved.py")[0] == 0 and result("a")["evaluations"] == 99


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("x = 1", "", "it must define `nset` or `dset`"),
        ("def f(:", "", "SyntaxError"),
        ("import sys\nsys.exit(0)", "", "SystemExit"),
        (HALF + "fitness = cost", "", "but not both"),
        (HALF + "nset = 3", "", "is a int, not a node set"),
        (HALF + "EVALUATIONS = 'many'", "", "mine.py: EVALUATIONS: must be a whole number"),
        (HALF, "--set sise=3", "did you mean 'size'"),
        (HALF, "--encoding age", "fixes its own encoding"),
        (HALF + "cost = lambda network: None", "", "`cost` must return a number, not None"),
        (HALF + "cost = lambda network: int('x')", "", 'mine.py", line 5, in <lambda>'),
        (BITS + "toolbox.unregister('individual')", "", "`individual()` or `population(n)`"),
        (BITS + "toolbox.individual = lambda: Bits([(0, 1)])", "", "cannot be stored"),
        (
            BITS.replace("self.fitness =", "self.sigma = random.random(); self.fitness ="),
            "",
            "cannot be stored",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named(lab, text, options, cause):
    write(text)
    status, printed = lab(f"run mine.py {QUICK} {options}")
    assert status == 1 and cause in printed


def test_faulty_metrics_do_not_cost_the_winner(lab):
    write(HALF + "def metrics(network): return {'x': 1 / 0}")
    assert "`metrics` failed" in lab(f"run mine.py {QUICK} --evaluations 20 --out a")[1]
    assert "ZeroDivisionError" in result("a")["metrics_error"] and Path("a/best.cge").exists()
