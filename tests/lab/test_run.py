import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest

from deap_lab import cli, clock, read_history, suite
from deap_lab.clock import noticing_compilation
from deap_lab.folder import Folder
from deap_lab.problems import PROBLEMS
from lab.observe import checkpointed, essence, result

RUN = "run toy --seed 1 --no-report"


def test_list_names_every_problem_and_suite(lab):
    status, text = lab("list")
    assert status == 0
    assert all(name in text for name in [*PROBLEMS, *suite.NAMED])


def test_help_imports_nothing_slow():
    code = "import sys; from deap_lab.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "matplotlib", "scipy", "scoop", "tqdm"} & set(loaded)


def test_a_run_spends_exactly_its_budget_and_describes_itself(lab):
    assert lab(f"{RUN} --evaluations 333 --out a")[0] == 0
    found = result("a")
    assert (found["version"], found["problem"], found["seed"], found["evaluations"]) == (1, "toy", 1, 333)
    assert found["finished"] and not found["solved"] and found["seconds"] > 0
    assert found["metrics"]["ones"] == Path("a/best.txt").read_text().count("1")
    history = read_history("a")
    assert (history[-1]["evaluations"], history[-1]["best_fitness"]) == (333, found["metrics"]["ones"])
    first = next(row for row in history if row["best_fitness"] == found["metrics"]["ones"])
    assert found["evaluations_to_best"] == first["evaluations"]


def test_the_recorded_command_repeats_a_run_whose_seed_was_drawn(lab):
    lab("run toy --set bits=50 --islands 2 --keep-going --evaluations 5e3 --no-report --out a")
    assert cli.main([*shlex.split(result("a")["command"])[1:], "--no-report", "--out", "b"]) == 0
    assert essence("a") == essence("b")


def test_a_solved_run_stops_unless_told_to_go_on(lab):
    lab(f"{RUN} --set bits=12 --out a")
    assert result("a")["solved"] and result("a")["evaluations"] < 1000
    lab("resume a --keep-going --no-report")
    lab(f"{RUN} --set bits=12 --keep-going --out b")
    assert result("a")["evaluations"] == 1000
    assert essence("a") == essence("b")


def test_history_grows_with_the_logarithm_of_the_budget(lab):
    lab(f"{RUN} --set bits=8 --keep-going --evaluations 20000 --out a")
    assert 100 < len(read_history("a")) < 200


def test_nothing_is_ever_overwritten(lab):
    lab(RUN)
    before = essence("runs/toy-seed1")
    lab(f"{RUN} --evaluations 50")
    assert result("runs/toy-seed1-2")["evaluations"] == 50
    status, text = lab(f"{RUN} --evaluations 50 --out runs/toy-seed1")
    assert status == 1 and "deap-lab resume runs/toy-seed1" in text
    assert essence("runs/toy-seed1") == before
    status, text = lab(f"{RUN} --out runs")
    assert status == 1 and "not empty" in text
    assert sorted(path.name for path in Path("runs").iterdir()) == ["toy-seed1", "toy-seed1-2"]


@pytest.mark.parametrize("islands", [1, 3])
def test_extending_a_budget_gives_the_run_that_had_it_from_the_start(lab, islands):
    lab(f"{RUN} --islands {islands} --evaluations 7 --out a")
    for budget in (20, 21, 333, 2500, 6500):
        assert lab(f"resume a --evaluations {budget} --no-report")[0] == 0
        assert result("a")["evaluations"] == budget
    lab(f"{RUN} --islands {islands} --evaluations 6500 --out b")
    assert essence("a") == essence("b")


def test_the_last_checkpoint_is_one_step_before_the_end(lab):
    lab(f"{RUN} --out a")
    assert 1000 - 20 <= checkpointed("a") < 1000


def test_resuming_a_finished_run_only_adds_a_missing_report(lab):
    lab(f"{RUN} --out a")
    before = essence("a")
    assert lab("resume a/checkpoint.json")[0] == 0
    assert Path("a/report.html").exists() and essence("a") == before
    assert "has finished" in lab("resume a")[1]
    status, text = lab("resume a --evaluations 500")
    assert status == 1 and "already spent 1,000" in text and essence("a") == before


def test_a_new_result_leaves_no_file_of_the_old_one_but_spares_the_users(lab):
    lab("run toy --seed 1 --evaluations 50 --out a")
    Path("a/notes.txt").touch()
    lab("resume a --evaluations 99 --no-report")
    assert not Path("a/report.html").exists() and Path("a/notes.txt").exists()


def test_a_run_outlives_its_input_files(lab):
    Path("bits.txt").write_text("300")
    lab(f"{RUN} --data bits.txt --evaluations 100 --out a")
    lab(f"{RUN} --data bits.txt --evaluations 200 --out b")
    Path("bits.txt").unlink()
    Path("a").rename("moved")
    lab("resume moved --evaluations 200 --no-report")
    assert essence("moved") == essence("b")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[1, 2]", "is not a deap-lab run"),
        (lambda text: text.replace("deap-lab run", "deap-lab suite"), "but a deap-lab suite"),
        (lambda text: text.replace('"version":2', '"version":99'), "version 99"),
        (lambda text: text.replace('"plan"', '"plot"'), "lacks 'plan'"),
        (lambda text: text.replace('"population"', '"people"'), "lacks 'population'"),
        (
            lambda text: text.replace('"inputs":null,"copies":{},"script":null', '"files":{"../x":""}'),
            "a file named '../x'",
        ),
    ],
)
def test_a_damaged_checkpoint_is_explained_and_the_result_kept(lab, damage, cause):
    lab(f"{RUN} --evaluations 100 --out a")
    before, path = essence("a"), Path("a/checkpoint.json")
    path.write_text(damage(path.read_text()))
    status, text = lab("resume a --evaluations 200")
    assert status == 1 and cause in text
    assert essence("a") == before


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("run voltage-refrence", 1, "did you mean voltage-reference?"),
        ("run toy --data absent.txt", 1, "absent.txt: No such file"),
        ("run toy --evaluations 0", 2, "not a whole number from 1"),
        ("run toy --evaluations 2.5", 2, "not a whole number"),
        ("run toy --evaluations inf", 2, "not a whole number"),
        ("run toy --seed -1", 2, "not a whole number from 0"),
        ("run toy --workers 100000", 1, "from 1 to 4096"),
        ("run toy --islands 100000", 1, "from 1 to 1024"),
        ("run toy --set bits", 2, "KEY=VALUE"),
        ("run voltage-reference --search paper --set size=1", 1, "size"),
        ("resume nowhere", 1, "nothing to resume"),
        ("suite nothing", 1, "neither a named suite"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(lab, line, status, cause):
    found, text = lab(line)
    assert found == status and cause in text
    assert not list(Path().iterdir())


def test_two_commands_cannot_write_to_one_folder(lab):
    lab(f"{RUN} --evaluations 100 --out a")
    with Folder(Path("a")):
        status, text = lab("resume a --evaluations 200")
    assert status == 1 and "another deap-lab command" in text
    assert json.loads(Path("a/checkpoint.json").read_text())["plan"]["budget"] == 100


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing compiles")
def test_the_command_says_once_that_kernels_are_compiling(capsys):
    with noticing_compilation():
        start, real = clock.now(), time.monotonic()
        numba.njit(lambda: 1)()
        numba.njit(lambda: 2)()
        assert clock.now() - start < time.monotonic() - real
    assert capsys.readouterr().err.count("Compiling") == 1
