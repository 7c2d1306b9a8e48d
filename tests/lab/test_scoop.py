import subprocess
import sys
from pathlib import Path

from lab import toy
from lab.observe import checkpointed, essence, evaluators, result, table

KILLER = """
import os, signal, time
import scoop
import deap_lab

def square(number):
    time.sleep(0.01)
    if not scoop.IS_ORIGIN and not os.path.exists("killed"):
        open("killed", "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number

if __name__ == "__main__":
    with deap_lab.Workers() as workers:
        while not os.path.exists("killed"):
            assert workers.map(square, range(20)) == [n * n for n in range(20)]
        print("total", sum(workers.map(square, range(20))))
"""

IDLE_KILLER = """
import os, signal, time
import scoop
import deap_lab

def remote_pid(_):
    time.sleep(0.02)
    return None if scoop.IS_ORIGIN else os.getpid()

if __name__ == "__main__":
    with deap_lab.Workers() as workers:
        def remote_workers():
            return set(workers.map(remote_pid, range(9))) - {None}

        while len(pids := remote_workers()) < 2:
            pass
        time.sleep(0.1)
        os.kill(pids.pop(), signal.SIGKILL)
        time.sleep(0.1)
        print("survivor works:", [remote_workers() for _ in range(5)][-1] == pids)
"""


def test_a_run_under_scoop_uses_its_workers_and_equals_a_local_one(lab, scoop):
    line = "run toy --seed 1 --evaluations 600 --no-report"
    text = scoop(3, toy.__file__, *f"{line} --set sleep=0.004 --out a".split())
    lab(f"{line} --workers 1 --out b")
    assert essence("a") == essence("b")
    assert len(evaluators()) >= 3  # The first process, its child and at least one of SCOOP's workers.
    assert "Traceback" not in text


def test_a_suite_under_scoop_shows_its_failure_and_keeps_the_rest(lab, scoop):
    Path("bits.txt").write_text("300")
    Path("mixed.toml").write_text(
        'problems = "toy"\n[[group]]\nseeds = 3\ndata = "bits.txt"\n'
        '[[group]]\nlabel = "bad"\nsettings = {fault = true}'
    )
    text = scoop(2, toy.__file__, "suite", "mixed.toml", "--no-report", "--out", "a")
    assert "FAILED: 1 of 4 runs" in text and "1 of 4 runs failed" in Path("a/summary.md").read_text()
    assert [row["status"] for row in table("a/runs.csv")] == ["finished"] * 3 + ["failed"]
    assert len(evaluators()) == 2
    lab("suite mixed.toml --no-report --workers 1 --out b")
    assert all(essence(f"a/toy-default-seed{n}") == essence(f"b/toy-default-seed{n}") for n in (1, 2, 3))


def test_a_killed_scoop_worker_costs_time_only(scoop, tmp_path):
    (tmp_path / "killer.py").write_text(KILLER)
    assert "total 2470" in scoop(2, "killer.py")


def test_the_other_workers_go_on_when_an_idle_ones_death_stops_the_broker(scoop, tmp_path):
    (tmp_path / "killer.py").write_text(IDLE_KILLER)
    assert "survivor works: True" in scoop(3, "killer.py")


SIMULATOR = """
import os, random
from scoop import futures
import deap_age as age
import deap_lab

bench = age.circuit.Testbench("Vc in 0 5\\nRc in vcc 1k\\nRL out 0 10k", ports=["vcc", "out", "0"])
dset = age.circuit.device_set(bench, [age.circuit.BC846B, age.circuit.BC856B])

def simulate(genome):
    point = age.circuit.decode(genome, dset).op(simulator="ngspice")
    return point.voltage("vcc").item() if point.converged else None, os.getpid()

if __name__ == "__main__":
    random.seed(1)
    genomes = [age.genRandom(dset, port_copies=4) for _ in range(200)]
    expected = [simulate(genome)[0] for genome in genomes]
    assert len(set(expected)) > 3
    with deap_lab.Workers() as workers:
        for spread in (deap_lab.chunked(futures.map, 2), workers.map):
            processes = set()
            while len(processes - {os.getpid()}) < (2 if spread == workers.map else 1):
                voltages, pids = zip(*spread(simulate, genomes))
                assert list(voltages) == expected
                processes.update(pids)
    print("all agree")
"""


def test_ngspice_gives_the_same_answers_in_every_kind_of_worker(scoop, ngspice, tmp_path):
    (tmp_path / "simulator.py").write_text(SIMULATOR)
    assert "all agree" in scoop(2, "simulator.py")


INTERRUPTER = """
import os, signal, subprocess, sys, time
pipe = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
launch = subprocess.Popen(sys.argv[1:], start_new_session=True, **pipe)
while len(os.listdir("trace")) < 3 and launch.poll() is None:
    time.sleep(0.01)
os.killpg(launch.pid, signal.SIGINT)
sys.stdout.buffer.write(launch.communicate(timeout=60)[0])  # It returns once no process holds the pipe.
"""


def test_ctrl_c_under_scoop_leaves_the_best_so_far_and_no_process(lab, isolation, monkeypatch):
    Path("trace").mkdir()
    monkeypatch.setenv("TOY_TRACE", "trace")
    launcher = [sys.executable, "-m", "scoop", "-n", "2", toy.__file__]
    line = "run toy --seed 1 --evaluations 1e6 --keep-going --set sleep=0.002 --no-report --out a"
    text = subprocess.check_output([*isolation, sys.executable, "-c", INTERRUPTER, *launcher, *line.split()])
    assert b"deap-lab resume a" in text
    assert not result("a")["finished"] and result("a")["evaluations"] == checkpointed("a")
