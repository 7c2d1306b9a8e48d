"""Real processes, really killed."""

import os
import resource
import signal
import sys
from pathlib import Path

import pytest

from lab.observe import alive, checkpointed, essence, evaluators, result, table, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are watched through /proc")

RUN = "run toy --seed 1 --no-report"
SLOW = f"{RUN} --set sleep=0.002 --workers 2 --out a"


@pytest.fixture
def unbroken(lab):
    lab(f"{RUN} --out unbroken")
    return essence("unbroken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_the_best_so_far_and_no_process(lab, launch, unbroken, number):
    process = launch(SLOW)
    wait_for(lambda: checkpointed("a") > 0)
    os.killpg(process.pid, number)
    text = process.communicate()[0]
    assert process.returncode == 130 and "deap-lab resume a" in text and "Traceback" not in text
    assert len(evaluators()) >= 3 and not any(map(alive, evaluators()))
    assert not result("a")["finished"] and result("a")["evaluations"] == checkpointed("a")
    assert Path("a/best.txt").read_text().count("1") == result("a")["metrics"]["ones"]
    lab("resume a --workers 8 --no-report")
    assert essence("a") == unbroken


def test_kill_9_at_the_start_and_midway_loses_nothing(lab, launch, unbroken):
    for line, reached in (SLOW, 0), ("resume a --workers 2", 200):
        process = launch(line)
        wait_for(lambda reached=reached: checkpointed("a") >= reached)
        process.kill()
        process.wait()
        wait_for(lambda: not any(map(alive, evaluators())))
    Path("a/.checkpoint.json.0badf00d.part").write_text('{"format"')
    lab("resume a --workers 8 --no-report")
    assert essence("a") == unbroken


def test_a_killed_worker_costs_time_only(launch, unbroken):
    process = launch(SLOW)
    wait_for(lambda: len(evaluators()) == 3)
    for pid in evaluators() - {process.pid}:
        os.kill(pid, signal.SIGKILL)
    assert process.wait() == 0
    assert len(evaluators()) > 3 and essence("a") == unbroken


def test_a_full_disk_stops_the_run_and_spares_its_checkpoint(lab, launch, unbroken):
    lab(f"{RUN} --evaluations 100 --out a")
    room = Path("a/checkpoint.json").stat().st_size + 1000
    process = launch("resume a --evaluations 1000", preexec_fn=lambda: _limit_files(room))
    text = process.communicate()[0]
    assert process.returncode == 1 and "checkpoint.json" in text and "make room" in text
    assert 0 < checkpointed("a") < 900 and not list(Path("a").glob(".*.part"))
    lab("resume a --no-report")
    assert essence("a") == unbroken


def _limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_suite_continues_exactly(lab, launch, unbroken, number):
    Path("slow.toml").write_text('problems = "toy"\nseeds = 2\nsettings = {sleep = 0.0005}')
    first = "s/toy-default-seed1"
    process = launch("suite slow.toml --workers 2 --no-report --out s")
    wait_for(lambda: checkpointed(first) > 0)
    process.send_signal(number)
    process.wait()
    wait_for(lambda: not any(map(alive, evaluators())))
    if number == signal.SIGINT:
        assert process.returncode == 130 and not result(first)["finished"]
        assert table("s/runs.csv")[0]["status"] == "unfinished"
    Path("slow.toml").unlink()
    assert lab("resume s --no-report")[0] == 0
    assert essence(first) == unbroken


@pytest.mark.parametrize("setting", ["hang_after=200", "hang_delivering=true"])
def test_sigterm_waits_for_neither_a_step_nor_a_delivery(lab, launch, unbroken, monkeypatch, setting):
    process = launch(f"{RUN} --set {setting} --workers 1 --out a")
    wait_for(Path("hanging").exists)
    process.terminate()
    text = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "deap-lab resume a" in text and "Traceback" not in text
    monkeypatch.setenv("TOY_MENDED", "1")
    lab("resume a --no-report")
    assert essence("a") == unbroken
