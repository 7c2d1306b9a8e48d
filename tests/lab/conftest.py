import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from deap_lab import cli
from lab import toy

# SCOOP listens on every interface, so it gets a network of its own with nothing but loopback.
ISOLATE = [
    *("unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"),
    *(["--map-root-user"] if os.geteuid() else []),
    *("sh", "-c", 'ip link set lo up && "$@"', "isolated"),
]


@pytest.fixture
def lab(monkeypatch, tmp_path, capsys):
    """Run a `deap-lab` command line in this process and an empty folder; return (status, what it printed)."""
    toy.register(monkeypatch.setitem)
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = cli.main(line.split())
        return status, "".join(capsys.readouterr())

    return command


@pytest.fixture
def launch(tmp_path):
    """Start a command line as a process group of its own, as a shell would."""
    started = []

    def start(line, **keywords):
        (tmp_path / "trace").mkdir(exist_ok=True)
        process = subprocess.Popen(
            [sys.executable, toy.__file__, *line.split()],
            cwd=tmp_path,
            env=os.environ | {"TOY_TRACE": str(tmp_path / "trace")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **keywords,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


@pytest.fixture(scope="session")
def isolation():
    if not shutil.which("unshare") or subprocess.run([*ISOLATE, "true"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "SCOOP is tested only in a network namespace, and `unshare` and `ip` cannot make one here"
        )
    return ISOLATE


@pytest.fixture
def scoop(isolation, tmp_path):
    """Run a script under SCOOP's launcher; return what it printed."""

    def run(workers, script, *arguments):
        (tmp_path / "trace").mkdir(exist_ok=True)
        launcher = [sys.executable, "-m", "scoop", "--quiet", "-n", str(workers)]
        return subprocess.run(
            [*isolation, *launcher, str(script), *arguments],
            cwd=tmp_path,
            env=os.environ | {"TOY_TRACE": str(tmp_path / "trace")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        ).stdout

    return run
