"""Imports, and the first run with a cold kernel cache."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from commands import LAB, QUIET
from timing import Row, best_times


def cold_rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            LAB,
            "run",
            "voltage-reference",
            "--seed",
            "1",
            "--evaluations",
            "100000",
            "--out",
            f"{scratch}/run",
        ]
        environment, start = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/cache"}, time.perf_counter()
        with subprocess.Popen(
            words, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as run:
            notice = next(time.perf_counter() - start for line in run.stderr if b"Compiling" in line)
            run.communicate()
        assert run.returncode == 0
        yield Row("Cold cache: until the command says that it is compiling", notice)
        yield Row(
            "Cold cache: `voltage-reference` for 100,000 evaluations, report included",
            time.perf_counter() - start,
        )


def rows() -> Iterator[Row]:
    commands = {
        f"import {name}": [sys.executable, "-c", f"import {name}"]
        for name in ("numba", "deap_age", "deap_cge")
    }
    commands["deap-lab --help"] = [LAB, "--help"]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    works = [
        partial(subprocess.run, words, check=True, env=environment, **QUIET) for words in commands.values()
    ]
    numba, *ours = best_times(*works, rounds=10)
    for name, seconds in zip(list(commands)[1:], ours, strict=True):
        yield Row(f"`{name}`", seconds, "`import numba`", numba, 1 / 1.3)
    yield from cold_rows()
