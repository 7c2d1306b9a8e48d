import random
from pathlib import Path

import pytest
from scipy import stats

from deap_lab import problems, suite, tables
from deap_lab.folder import Folder
from lab.observe import contents, essence, result, table

SUITE = "suite s.toml --no-report --out s"


def write(text):
    Path("s.toml").write_text(text)


def test_a_suites_runs_are_the_runs_that_the_command_gives(lab):
    write('problems = "toy"\nsearches = ["default", "paper"]\nseeds = "4-5"\nevaluations = 3e2')
    assert lab(SUITE)[0] == 0
    lab("run toy --search paper --seed 5 --evaluations 300 --no-report --out alone")
    assert essence("s/toy-paper-seed5") == essence("alone")
    assert len(table("s/runs.csv")) == 4


def test_finished_runs_are_skipped_and_budgets_and_seeds_extend(lab):
    write('problems = "toy"\nevaluations = 110')
    lab(SUITE)
    stamp = Path("s/toy-default-seed1/result.json").stat().st_mtime_ns
    assert "1 of 2 runs to do" in lab(f"{SUITE} --seeds 2")[1]
    assert Path("s/toy-default-seed1/result.json").stat().st_mtime_ns == stamp
    lab("resume s --evaluations 300 --no-report")
    lab("run toy --seed 2 --evaluations 300 --no-report --out alone")
    assert essence("s/toy-default-seed2") == essence("alone")


def test_a_changed_suite_never_mixes_with_or_replaces_earlier_runs(lab):
    write('problems = "toy"\nevaluations = 100')
    lab(SUITE)
    before = contents("s")
    for change, cause in (
        ("settings = {bits = 9}", "other settings"),
        ("evaluations = 50", "already spent"),
        ('data = "absent.txt"', "absent.txt"),
        ('[[group]]\ndata = "absent.txt"\n[[group]]\nlabel = "new"', "absent.txt"),
    ):
        write(f'problems = "toy"\n{change}')
        status, text = lab(SUITE)
        assert status == 1 and cause in text
        assert contents("s") == before
    assert lab("resume s --evaluations 50")[0] == 1 and contents("s") == before
    assert lab("resume s")[0] == 0
    Path("s.toml").rename("other.toml")
    assert "holds the suite s" in lab("suite other.toml --out s")[1]


def test_failures_are_visible_spare_the_rest_and_are_tried_again(lab, monkeypatch):
    write(
        'problems = "toy"\n[[group]]\n[[group]]\nlabel = "bad"\nsettings = {fault = true}\n'
        '[[group]]\nproblems = "absent.toml"'
    )
    status, text = lab(SUITE)
    assert status == 1 and "FAILED: 2 of 3" in text
    assert [row["status"] for row in table("s/runs.csv")] == ["finished", "failed", "failed"]
    assert "in finished" in Path("s/toy-bad-default-seed1/failure.txt").read_text()
    assert r"a fault \<b\>midway" in Path("s/summary.md").read_text()
    monkeypatch.setenv("TOY_MENDED", "1")
    assert "FAILED: 1 of 3" in lab(SUITE)[1]
    assert essence("s/toy-bad-default-seed1") == essence("s/toy-default-seed1")


def test_data_goes_to_the_problems_that_need_it_and_no_others(lab, monkeypatch):
    Path("bits.txt").write_text("33")
    write('problems = ["toy", "xor"]\nevaluations = 30')
    assert "no problem of s.toml needs --data" in lab(f"{SUITE} --data bits.txt")[1]
    monkeypatch.setitem(problems.PROBLEMS, "toy", problems.PROBLEMS["toy"]._replace(needs_data=True))
    assert "absent.txt: No such file" in lab(f"{SUITE} --data absent.txt")[1]
    assert not Path("s").exists()
    assert lab(f"{SUITE} --data bits.txt")[0] == 0
    assert len(Path("s/toy-default-seed1/best.txt").read_text()) == 33


def test_a_run_that_another_command_holds_is_left_alone(lab):
    write('problems = "toy"\nseeds = 2\nevaluations = 50')
    with Folder(Path("s/toy-default-seed1")):
        Path("s/suite.json").write_text(
            '{"format": "deap-lab suite", "version": 1, "title": "s", "series": []}'
        )
        assert "another deap-lab command" in lab(SUITE)[1]
    assert [row["status"] for row in table("s/runs.csv")] == ["failed", "finished"]


def test_tables_hold_rates_means_and_published_figures(lab, monkeypatch):
    Path("published.toml").write_text('[[toy]]\nseries = "Theirs"\nsource = "Somebody"\nones = 29.5')
    monkeypatch.setattr(tables, "_PUBLISHED", Path("published.toml"))
    write('problems = "toy"\nseeds = 6\nevaluations = 400\nsettings = {bits = 30}')
    lab(SUITE)
    results = [result(f"s/toy-default-seed{seed}") for seed in range(1, 7)]
    solved = sum(each["solved"] for each in results)
    ours, theirs = table("s/summary.csv")
    assert 0 < solved == int(ours["solved"]) < 6
    assert float(ours["ones"]) == pytest.approx(sum(each["metrics"]["ones"] for each in results) / 6)
    assert (theirs["source"], theirs["ones"]) == ("Somebody", "29.5")
    text = Path("s/summary.md").read_text()
    assert all(part in text for part in (f"| {solved}/6 (", "| *Theirs* |", "| 29.5 ", "*Theirs*: Somebody."))


def test_intervals_agree_with_scipy():
    for trials in (1, 5, 50):
        for successes in {0, trials // 3, trials}:
            expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
            assert tables.wilson(successes, trials) == pytest.approx(tuple(expected), abs=1e-12)
    values = [random.gauss(5, 2) for _ in range(7)]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert tables.half_width(values) == pytest.approx((high - low) / 2)


@pytest.mark.parametrize(
    ("given", "seeds"),
    [(3, [1, 2, 3]), ("7-9", [7, 8, 9]), ("3, 5,3", [3, 5]), ("7,", [7]), ([0, 4], [0, 4])],
)
def test_seeds(given, seeds):
    assert suite.parse_seeds(given) == seeds


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "problems: this key is missing"),
        ("problems = ", "not valid TOML"),
        ('\nproblem = "toy"', "line 2: problem: unknown key 'problem'; did you mean 'problems'?"),
        ("problems = []", "line 1: problems: must have at least 1"),
        ('problems = "toy"\nseeds = "9-3"', "line 2: seeds: must be"),
        ('problems = "toy"\nseeds = [1.5]', "seeds: must be"),
        ('problems = "toy"\nseeds = 1_000_000_000_000', "at most 100,000"),
        ('problems = "toy"\nevaluations = 0.5', "whole number"),
        ('problems = "toy"\nevaluations = true', "whole number"),
        (
            'problems = "toy"\n[[group]]\nsearches = "papers"',
            "line 3: searches: unknown choice 'papers'; did",
        ),
        ('[group]\nproblems = "toy"', "[[group]]"),
        ('problems = "toy"\n[[group]]\n[[group]]\nevaluations = 9', "line 3: group: two series"),
    ],
)
def test_a_mistake_in_a_suite_file_is_named(lab, text, cause):
    write(text)
    status, printed = lab(SUITE)
    assert status == 1 and cause in printed and "s.toml" in printed
    assert not Path("s").exists()


def test_a_suite_file_from_windows_finds_data_beside_itself(lab):
    Path("my").mkdir()
    Path("my/bits.txt").write_text("33")
    Path("my/s.toml").write_bytes(b'\xef\xbb\xbfproblems = "toy"\r\ndata = "bits.txt"\r\nlabel = "../up"\r\n')
    assert lab("suite my/s.toml --no-report")[0] == 0
    assert len(Path("runs/s/toy-.._up-default-seed1/best.txt").read_text()) == 33
