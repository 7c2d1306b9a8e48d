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
