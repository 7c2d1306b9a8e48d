"""Looking at a run from outside."""

import csv
import json
import time
from pathlib import Path


def result(folder):
    return json.loads(Path(folder, "result.json").read_text())


def essence(folder):
    """All of a run's outcome that a seed must fix."""
    volatile = ("result.json", "checkpoint.json", "report.html", ".lock")
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name not in volatile}
    return files, result(folder) | {"seconds": None, "settings": None, "command": None, "files": None}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def checkpointed(folder):
    """The evaluations in a run's checkpoint; -1 if there is none."""
    path = Path(folder, "checkpoint.json")
    return (json.loads(path.read_text())["progress"] or {}).get("evaluations", 0) if path.exists() else -1


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def evaluators():
    """The ids of the processes that have evaluated the toy problem."""
    return {int(path.name) for path in Path("trace").iterdir()}


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
