"""The runner's promises, held against every built-in problem and search."""

import copy
import json
import pickle
from itertools import pairwise
from pathlib import Path

import pytest
from deap import tools

from deap_lab import suite
from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.problems import PROBLEMS
from deap_lab.run import Run
from lab.observe import result, table

CASES = [
    ("voltage-reference", "age", "default"),
    ("voltage-reference", "age", "paper"),
    ("xor-exact", "age", "default"),
    ("xor-exact", "age", "paper"),
    ("xor-exact", "cge", "default"),
    ("xor-exact", "cge", "paper"),
    ("robot-arm", "cge", "default"),
    ("image", "cge", "default"),
    ("gene-network", "age", "default"),
]


def elsewhere(function, *iterables):
    """What any engine does to work: copy it there, and its answers back."""
    there, rows = pickle.loads(pickle.dumps((function, list(zip(*iterables, strict=True)))))
    return pickle.loads(pickle.dumps([there(*row) for row in reversed(rows)][::-1]))


def plan_of(case, islands=1):
    return Plan.of(Options(*case), 1, 10**9, islands, keep_going=True)


def progress(checkpoint):
    return json.loads(checkpoint)["progress"] | {"seconds": 0.0}


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_resuming_after_each_step_on_other_workers_changes_nothing(case):
    plan = plan_of(case)
    unbroken = Run(plan)
    expected = [progress(unbroken.advance(0)) for _ in range(3)]
    for before, after in pairwise([None, *expected]):
        assert progress(Run(plan, copy.deepcopy(before), elsewhere).advance(0)) == after


@pytest.mark.parametrize("case", [case for case in CASES if case[0] != "robot-arm"], ids="-".join)
def test_migrants_settle_on_the_next_island(case):
    run = Run(plan_of(case, islands=2), map=elsewhere)
    islands = run.search
    islands.epoch = 1
    run.advance(0)
    migrant = max(islands.searches[0].population, key=lambda each: each.fitness).to_json()
    tools.migRing([each.population for each in islands.searches], 1, tools.selBest, tools.selWorst)
    state = copy.deepcopy(islands.state())
    islands.restore(islands.state())
    assert islands.state() == state, "or else no epoch that a worker has begun early would be used"
    assert migrant in [each.to_json() for each in islands.searches[1].population]
    islands.searches[1].step(50)


def test_the_smoke_suite_runs_every_problem(lab):
    assert lab("suite smoke --no-report --out s")[0] == 0
    results = [result(Path("s", row["run"])) for row in table("s/runs.csv")]
    runnable = {name: entry for name, entry in PROBLEMS.items() if name != "toy" and not entry.needs_data}
    wanted = {(name, each) for name, entry in runnable.items() for each in entry.encodings}
    assert {(each["problem"], each["encoding"]) for each in results} == wanted
    assert all(each["evaluations"] == each["budget"] or each["solved"] for each in results)


@pytest.mark.parametrize("name", suite.NAMED)
def test_named_suites_are_valid(name):
    failed = {series.name: series.error for series in suite.load(name, {}) if series.error}
    assert set(failed) == ({"ota-default", "opamp-default"} if name == "datasheets" else set())
    assert all("--data" in error for error in failed.values())
