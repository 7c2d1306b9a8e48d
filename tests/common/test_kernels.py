"""The kernel cache, imports, and processors other than this one."""

import os
import subprocess
import sys

import pytest


def run(script, folder, **variables):
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_cached_kernel_follows_a_callee_in_another_file(tmp_path):
    (tmp_path / "deap_age_outer.py").write_text(
        "from deap_common.kernels import kernel\nfrom deap_age_inner import g\n@kernel\ndef f(): return g()"
    )
    script = "from deap_age_outer import f; print(f(), len(f.stats.cache_hits))"
    for value, expected in ((1, "1 0"), (1, "1 1"), (2, "2 0")):
        inner = f"from deap_common.kernels import helper\n@helper\ndef g(): return {value}"
        (tmp_path / "deap_age_inner.py").write_text(inner)
        assert run(script, tmp_path) == expected


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "module.py").write_text("from deap_common.kernels import kernel\n@kernel\ndef f(): return 7")
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file, so that no folder can be made here")
    variables = {name: str(blocked) for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    assert run("import module; print(module.f())", tmp_path, **variables) == "7"


def test_importing_prints_compiles_and_creates_nothing(tmp_path):
    script = """
import gc, sys, numba, deap.creator
before = set(vars(deap.creator))
import deap_age, deap_cge, deap_age.circuit, deap_age.neural, deap_age.grn
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
assert kernels and not any(each.signatures for each in kernels)
assert set(vars(deap.creator)) == before
assert not {"PySpice", "matplotlib", "scoop"} & sys.modules.keys()
"""
    assert run(script, tmp_path) == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("features", ["", "+ssse3", "+avx2"])
def test_alignment_is_the_same_on_narrower_vector_units(features, tmp_path):
    from llvmlite.binding import get_host_cpu_features

    if features and not get_host_cpu_features().get(features[1:]):
        pytest.skip(f"this processor lacks {features[1:]}")
    script = """
import random, deap_age
random.seed(1)
print(deap_age.score_matrix(["".join(random.choices("ABCDGNZ", k=n)) for n in range(0, 60, 3)]).tolist())
"""
    assert run(script, tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features) == run(
        script, tmp_path
    )


SEVEN = "from deap_common.kernels import kernel\n@kernel\ndef f(): return 7"
DAMAGE = """
import resource, sys
from pathlib import Path

def load():
    sys.modules.pop("module", None)
    from module import f
    print(f(), len(f.stats.cache_hits), end="; ")

def zeroed(data):
    middle = data.index(b"\\x7fELF") + 64 if b"\\x7fELF" in data else len(data) // 2
    return data[:middle] + bytes(200) + data[middle + 200 :]

limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
load()
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
load()
for kind, damage in ("nbi", lambda data: data[:40]), ("nbc", lambda data: b""), ("nbc", zeroed):
    (path,) = Path().rglob(f"*.{kind}")
    path.write_bytes(damage(path.read_bytes()))
    load()
load()
"""


def test_a_full_or_damaged_cache_is_a_miss_and_is_mended(tmp_path):
    (tmp_path / "module.py").write_text(SEVEN)
    assert run(DAMAGE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == "7 0; " * 5 + "7 1;"


INTERRUPTED = """
import math, signal, typing
from deap_common.kernels import kernel
import numpy as np

class Pair(typing.NamedTuple):
    values: typing.Any
    total: float

@kernel
def f(values):
    total = 0.0
    for value in values:
        total += math.sin(value)
    return Pair(values[1:], total), values[:1]

values = np.arange(5000.0)
f(values)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(50):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        while True:
            f(values)
    except KeyboardInterrupt:
        print(end="k")
"""


def test_ctrl_c_in_a_kernel_is_a_keyboard_interrupt(tmp_path):
    assert run(INTERRUPTED, tmp_path) == "k" * 50
