"""`--seconds`, on a clock that counts evaluations, so that no test depends on the machine's speed."""

import shlex
from pathlib import Path

import pytest

from deap_lab import cli, clock
from lab import toy
from lab.observe import essence, result, table

RUN = "run toy --seed 1 --workers 1 --no-report"


@pytest.fixture
def ticking(monkeypatch):
    """An evaluation takes a second. Return the list of those made."""
    made, ones = [], toy.ones
    monkeypatch.setattr(toy, "ones", lambda individual, sleep: made.append(1) or ones(individual))
    monkeypatch.setattr(clock, "now", lambda: float(len(made)))
    return made


def repeats(folder):
    assert (
        cli.main([*shlex.split(result(folder)["command"])[1:], "--workers=1", "--no-report", "--out=again"])
        == 0
    )
    (files, timed), (again, counted) = essence(folder), essence("again")
    return files == again and timed | {"budget": timed["evaluations"], "time_limit": None} == counted


@pytest.mark.parametrize(("seconds", "least"), [(1, 1), (12, 6), (50, 25), (1500, 1450)])
def test_a_time_limit_replaces_the_budget_is_kept_and_can_be_repeated(lab, ticking, seconds, least):
    assert lab(f"{RUN} --seconds {seconds} --out a")[0] == 0
    found = result("a")
    assert least <= found["evaluations"] <= len(ticking) == found["seconds"] <= seconds
    assert (found["finished"], found["budget"], found["time_limit"]) == (True, None, seconds)
    assert repeats("a")


def test_the_nearer_limit_ends_a_run_and_a_new_one_replaces_both(lab, ticking):
    lab(f"{RUN} --seconds 500 --evaluations 100 --out a")
    assert result("a")["evaluations"] == 100
    lab("resume a --workers 1 --no-report --seconds 300")
    assert 250 < result("a")["evaluations"] < 300
    assert "has finished" in lab("resume a --workers 1")[1] and Path("a/report.html").exists()
    assert "already spent" in lab("resume a --seconds 200")[1]
    lab("resume a --workers 1 --no-report --evaluations 900")
    lab(f"{RUN} --evaluations 900 --out b")
    assert essence("a") == essence("b")


def test_a_step_that_outlasts_the_limit_is_dropped(lab):
    assert lab(f"{RUN} --seconds 0.3 --set hang_after=100 --out a")[0] == 0
    assert result("a")["finished"] and result("a")["evaluations"] <= 100 and repeats("a")


def test_a_suite_takes_a_time_limit(lab):
    Path("s.toml").write_text('problems = "toy"\nseeds = 2\nseconds = 0.1\nkeep_going = true')
    assert lab("suite s.toml --no-report --out s")[0] == 0
    assert [row["status"] for row in table("s/runs.csv")] == ["finished"] * 2
    assert "0 of 2 runs to do" in lab("resume s")[1] and repeats("s/toy-default-seed2")
