"""What a command does to the files that it finds."""

import errno
import json
import os
import random
import shutil
from pathlib import Path

import pytest

from deap_lab import slices
from deap_lab.problem import Outcome, Table
from lab import toy
from lab.observe import contents, essence, result, table

RUN = "run toy --seed 1 --evaluations 100 --no-report --out a"
MORE = "resume a --evaluations 300 --no-report"


def test_resuming_a_finished_run_writes_only_what_is_missing(lab):
    lab(RUN)
    history = Path("a/history.csv").read_text()
    Path("a/history.csv").unlink()
    Path("a/best.txt").write_text("mine")
    before = contents("a")
    assert lab("resume a")[0] == 0
    assert contents("a").items() > before.items()
    assert Path("a/history.csv").read_text() == history and Path("a/report.html").exists()


def test_a_report_that_would_describe_another_winner_is_refused(lab, monkeypatch):
    lab(RUN)
    before = contents("a")
    monkeypatch.setattr(toy.Toy, "deliver", lambda self, search: Outcome(False, {"ones": 0}, {}))
    status, text = lab("resume a")
    assert status == 1 and "cannot be made again" in text and contents("a") == before


def test_a_new_result_keeps_an_edited_winner_and_only_that(lab):
    lab(RUN)
    lab("resume a --evaluations 200 --no-report")
    Path("a/best.txt").write_text("mine")
    assert "kept as best.kept1.txt" in lab(MORE)[1]
    assert [path.read_text() for path in Path("a").glob("*kept*")] == ["mine"]
    assert Path("a/best.txt").read_text().count("1") == result("a")["metrics"]["ones"]


def test_an_edit_stays_in_place_if_the_winner_is_the_same(lab):
    lab(f"{RUN} --set bits=4")
    Path("a/best.txt").write_text("mine")
    assert lab(MORE)[0] == 0 and Path("a/best.txt").read_text() == "mine"


def test_a_full_disk_leaves_the_old_result_whole(lab, monkeypatch):
    lab(RUN)
    before, sync = essence("a"), os.fsync

    def full(descriptor):
        if list(Path("a").glob(".result.json.*")):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "make room" in lab(MORE)[1]
    assert essence("a") == before
    assert lab("resume a --no-report")[0] == 0 and result("a")["evaluations"] == 300


@pytest.mark.parametrize("name", [".video.mp4.part", ".video.mp4.20270104.part", ".lock"])
def test_only_our_own_drafts_are_removed(lab, name):
    Path("a").mkdir()
    Path("a", name).write_text("mine")
    assert "not empty" in lab(RUN)[1] and Path("a", name).read_text() == "mine"
    if name != ".lock":
        lab(RUN.replace("out a", "out b"))
        Path("a", name).rename(Path("b", name))
        Path("b/.best.txt.deap-0badf00d.part").touch()
        lab("resume b --no-report")
        assert [path.name for path in Path("b").glob(".*.part")] == [name]


@pytest.mark.parametrize(
    "text", ["", '{"format": "deap-lab re', '{"format": "deap-lab result", "version": 1}']
)
def test_a_damaged_result_is_made_again(lab, text):
    Path("s.toml").write_text('problems = "toy"\nevaluations = 100')
    lab("suite s.toml --no-report --out s")
    run = Path("s/toy-default-seed1")
    before = essence(run)
    for folder in run, "s":
        (run / "result.json").write_text(text)
        assert lab(f"resume {folder} --no-report")[0] == 0 and essence(run) == before


def test_inputs_are_stored_once_and_sent_only_to_a_worker_that_lacks_them(lab, monkeypatch):
    Path("bits.txt").write_text("30" + "".join(random.choices(" \t\n", k=500_000)))
    Path("s.toml").write_text('problems = "toy"\ndata = "bits.txt"\nseeds = 3\nevaluations = 50')
    assert lab("suite s.toml --no-report --workers 1 --out s")[0] == 0
    copies = list(Path("s").rglob("inputs-*.json"))
    assert len(copies) == 4 and len({path.stat().st_ino for path in copies}) == 1
    checkpoint = Path("s/toy-default-seed1/checkpoint.json").read_text()
    assert len(checkpoint) < 50_000 > Path("s/suite.json").stat().st_size
    assert slices.advance(slices.Request(checkpoint, None, 1, False)) is None

    Path("bits.txt").unlink()
    shutil.copytree("s/toy-default-seed1", "a")
    assert lab(MORE)[0] == 0 and len(Path("a/best.txt").read_text()) == 30
    (copy,) = Path("a").glob("inputs-*.json")
    copy.write_text(json.dumps(json.loads(copy.read_text()) | {"files": {}}))
    assert "not those of the run" in lab("resume a --evaluations 400")[1]
    copy.unlink()
    assert f"{copy.name} is missing" in lab("resume a --evaluations 400")[1]


def test_a_run_says_what_it_read_and_leads_with_its_own_table(lab, monkeypatch):
    sheet = Table("Datasheet", ["goal", "worst"], [["gain <dB>", 19.25], ["noise", None]], missed={1})
    outcome = Outcome(False, {"=ones": 1}, {}, tables=[sheet], remark="yield 3%")
    monkeypatch.setattr(toy.Toy, "deliver", lambda self, search: outcome)
    text = lab(RUN.replace("--no-report", ""))[1]
    assert "It has 400 bits." in text and " s; yield 3%.\n" in text
    assert "Datasheet\n  goal       worst\n  gain <dB>  19.25\n  noise      –      MISSED\n" in text
    page = Path("a/report.html").read_text("utf-8")
    assert (
        page.index("<td>gain &lt;dB&gt;</td>")
        < page.index('<tr class="missed"><td>noise')
        < page.index("=ones")
    )


@pytest.mark.parametrize(
    ("checked", "confirmed", "word", "words"),
    [
        (True, True, "confirmed", "ngspice confirms"),
        (True, False, "contradicted", "ngspice does NOT confirm"),
        (False, False, "unchecked", "ngspice has NOT checked"),
    ],
)
def test_the_headline_and_the_tables_say_whether_ngspice_confirmed(
    lab, monkeypatch, checked, confirmed, word, words
):
    outcome = Outcome(True, {"=x": 1}, {}, {"ngspice": {"checked": checked, "confirmed": confirmed}})
    monkeypatch.setattr(toy.Toy, "deliver", lambda self, search: outcome)
    assert words in lab(RUN)[1].splitlines()[0]
    Path("=s.toml").write_text('problems = "toy"\nevaluations = 20')
    assert f"| confirmed by ngspice | {int(confirmed)}/1" in lab("suite =s.toml --no-report --out s")[1]
    (row,) = table("s/runs.csv")
    assert (row["ngspice"], row["'=x"]) == (word, "1")
