"""Starting `deap-lab` as a user would, for the scripts that measure it from outside."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

LAB = str(Path(sys.executable).with_name("deap-lab"))
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

# New namespaces, in which all that the command starts ends with it. SCOOP listens on every interface,
# so it gets a network with nothing but loopback.
ISOLATE = [
    *("unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"),
    *(["--map-root-user"] if os.geteuid() else []),
    *("sh", "-c", 'ip link set lo up && "$@"', "isolated"),
]


def under_scoop(workers: int) -> list[str]:
    """The words that go before a script's path."""
    return [*ISOLATE, sys.executable, "-m", "scoop", "--quiet", "-n", str(workers)]


def result(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "result.json").read_text())


def outcomes(folder: Path) -> dict[Path, Any]:
    """All that a seed must fix, of a run or of every run of a suite."""
    found: dict[Path, Any] = {}
    for run in (path.parent for path in folder.rglob("result.json")):
        found[run.relative_to(folder)] = result(run) | {"seconds": None}
        found |= {
            path.relative_to(folder): path.read_bytes() for path in [*run.glob("best.*"), run / "history.csv"]
        }
    if not found:
        raise RuntimeError(f"{folder} holds no result")
    return found
