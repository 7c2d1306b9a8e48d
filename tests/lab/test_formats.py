"""Files of every format version still open. `formats/record.py` made them."""

import random
import shutil
from pathlib import Path

import pytest
from deap import tools

from deap_lab import Checkpoint, stored
from deap_lab.folder import Folder
from deap_lab.run import Run
from lab import contract
from lab.observe import table

FORMATS = Path(__file__).parent / "formats"
VERSIONS = [FORMATS / f"v{number}" for number in range(1, stored.VERSION + 1)]
RUNS = [path.parent for version in VERSIONS for path in sorted(version.glob("suite/*/checkpoint.json"))]


@pytest.mark.parametrize("path", RUNS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_a_stored_run_goes_on_from_where_it_was(path):
    plan, progress = Folder(path).checkpoint()
    run = Run(plan.extended(progress["evaluations"] + 20, True), progress)
    assert run.search.evaluations == progress["evaluations"] > 0
    assert list(run.best.fitness.wvalues) == pytest.approx(progress["record"])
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
        list(random.getstate()[1])
        == stored.read(version / "script.json", "checkpoint")["random"]["python"][1]
    )
