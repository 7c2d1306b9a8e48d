"""Files of every format version still open. `formats/record.py` made them."""

import json
import random
import shutil
from pathlib import Path

import pytest
from deap import tools

from deap_age.circuit import DesignSearch
from deap_lab import Checkpoint, stored
from deap_lab.folder import Folder
from deap_lab.run import Run
from lab import contract, saved
from lab.observe import result, table

FORMATS = Path(__file__).parent / "formats"
VERSIONS = sorted(FORMATS.glob("v*"))
RUNS = [path.parent for version in VERSIONS for path in sorted(version.glob("suite/*/checkpoint.json"))]
SINGLES = [path.parent for version in VERSIONS for path in sorted(version.glob("single/*/checkpoint.json"))]


def named(path):
    return f"{path.parents[1].name}-{path.name}"


def rescored(run):
    """Version 1 stored another cost for the default circuit search."""
    return isinstance(getattr(run.search, "searches", [run.search])[0], DesignSearch)


def expected(path):
    return json.loads((path / "expected.json").read_text())


@pytest.mark.parametrize("path", SINGLES, ids=named)
def test_a_stored_run_resumes_with_its_population_and_its_best(path):
    plan, progress = Folder(path).checkpoint()
    wanted = expected(path)
    run = Run(plan.extended(wanted["evaluations"] + 20, True), progress)
    assert run.search.evaluations == wanted["evaluations"] > 0
    assert sorted(map(saved.fingerprint, run.search.population)) == sorted(wanted["population"])
    assert wanted["best"] in map(saved.fingerprint, run.search.population if rescored(run) else [run.best])
    assert rescored(run) or list(run.best.fitness.values) == pytest.approx(wanted["fitness"])
    before = run.best.fitness.wvalues
    run.advance(1e9)
    assert run.search.evaluations == wanted["evaluations"] + 20
    assert run.best.fitness.wvalues >= before


@pytest.mark.parametrize("path", SINGLES, ids=named)
def test_a_stored_winner_computes_what_it_did(path):
    assert saved.answers(path) == pytest.approx(expected(path)["answers"], rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("path", SINGLES, ids=named)
def test_the_command_shows_a_finished_run_and_continues_an_interrupted_one(lab, path):
    shutil.copytree(path, "r")
    before = result("r")
    if before["finished"]:
        status, text = lab("resume r --no-report")
        assert status == 0 and f"{before['evaluations']:,} evaluations" in text and result("r") == before
    else:
        total = before["evaluations"] + 20
        assert lab(f"resume r --no-report --workers 1 --evaluations {total}")[0] == 0
        assert result("r")["finished"] and result("r")["evaluations"] == total


@pytest.mark.parametrize("path", RUNS, ids=named)
def test_a_stored_run_goes_on_from_where_it_was(path):
    plan, progress = Folder(path).checkpoint()
    run = Run(plan.extended(progress["evaluations"] + 20, True), progress)
    assert run.search.evaluations == progress["evaluations"] > 0
    assert rescored(run) or list(run.best.fitness.wvalues) == pytest.approx(progress["record"])
    run.advance(1e9)
    assert run.search.evaluations == progress["evaluations"] + 20


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_stored_suite_is_tabulated_without_running_again(lab, version):
    shutil.copytree(version / "suite", "s")
    status, text = lab("resume s")
    assert status == 0 and text.count("0 of 8 runs to do") == 1
    assert [row["status"] for row in table("s/runs.csv")] == ["finished"] * 8


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_scripts_checkpoint_opens(version):
    individual_class = type(contract.setup("cge", count=1)[0][0])
    population, fame, log, counters = [], tools.HallOfFame(2), tools.Logbook(), {}
    Checkpoint(
        version / "script.json",
        individual_class,
        population=population,
        fame=fame,
        log=log,
        counters=counters,
    ).restore()
    assert [each.fitness.values for each in population] == [(0,), (1,), (2,)]
    assert all(each in population for each in fame) and len(fame) == 2
    assert log.chapters["size"].select("mean") == [4.0] and counters == {"gen": 7}
    assert (
        list(random.getstate()[1]) == stored.CHECKPOINT.read(version / "script.json")["random"]["python"][1]
    )
