import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from deap_age.circuit import Analysis, Circuit, Ngspice, NgspiceMissing, Unsupported
from deap_age.circuit.simulation.ngspice.comparison import compare_readings
from deap_age.circuit.simulation.ngspice.process import _keeper

RC = Circuit.from_spice("t\nV1 in 0 DC 1 AC 1 PULSE(0 1 0 1n)\nR1 in out 1k\nC1 out 0 1u\n")
DIODE = Circuit.from_spice("t\nI1 0 a 1m\nD1 a 0 dd\n.model dd d\n")
LINE = Circuit.from_spice("t\nV1 a 0 1\nT1 a 0 b 0 z0=50 td=1m\nR1 b 0 50\n")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def halved(volts):
    circuit = Circuit.from_spice(f"t\nV1 1 0 {volts}\nR1 1 /out 1k\nR2 /out 0 1k\n")
    return float(circuit.op(simulator="ngspice").voltage("/out")[0])


def script(code, **options):
    deck = f"from deap_age.circuit import *\ncircuit = Circuit.from_spice({DIODE.to_spice()!r})\n"
    return subprocess.Popen([sys.executable, "-c", deck + code], stdout=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("simulator", ["builtin", "ngspice"])
@pytest.mark.parametrize(
    "frequencies",
    [[159.0], [5, 1e3, 20], np.linspace(10, 1e3, 7), np.logspace(1, 4, 13), np.geomspace(10, 5e3, 9)]
    + [Analysis.parse(text).values for text in ("ac dec 3 7 5k", "ac oct 2 10 900", "ac dec 10 100 200")],
)
def test_frequency_response(request, simulator, frequencies):
    if simulator == "ngspice":
        request.getfixturevalue("ngspice")
    exact = 1 / (1 + 2j * np.pi * np.array(frequencies) * 1e-3)
    np.testing.assert_allclose(RC.ac(frequencies, [0, 50], simulator).voltage("out"), [exact] * 2, rtol=1e-8)


@pytest.mark.parametrize(
    ("source", "values", "temps"),
    [
        ("I1", np.linspace(1e-6, 1e-3, 11), [0, 80]),
        ("i1", np.linspace(1e-3, 1e-4, 4), None),
        ("I1", [1e-3, 1e-6, 1e-4], [0, 80]),
        ("I1", [1e-4], [10]),
        ("temp", [0, 50, 100], None),
        ("TEMP", [100, 0, 7], None),
    ],
)
def test_sweeps_agree_with_the_embedded_solver(ngspice, source, values, temps):
    ours, theirs = (DIODE.dc(source, values, temps, simulator) for simulator in ("builtin", "ngspice"))
    assert theirs.voltage("a").shape == ours.voltage("a").shape == (len(temps or [27]), len(values))
    np.testing.assert_allclose(ours.voltage("a"), theirs.voltage("a"), atol=1e-5)


@pytest.mark.parametrize(
    "parts", ["D1 a 0 dd area=2 m=3", "X1 a pair m=3\n.subckt pair p\nD1 p 0 dd 2\n.ends"]
)
@pytest.mark.parametrize("values", [[1e-3, 2e-3], [1e-3, 1e-6, 1e-4]])
def test_a_multiplied_diode_keeps_its_area(ngspice, parts, values):
    multiplied, plain = (
        Circuit.from_spice(f"t\nI1 0 a 1m\n{lines}\n.model dd d\n") for lines in (parts, "D1 a 0 dd 6")
    )
    np.testing.assert_allclose(
        multiplied.dc("I1", values, [0, 27, 80], "ngspice").voltage("a"),
        plain.dc("I1", values, [0, 27, 80], "builtin").voltage("a"),
        atol=1e-5,
    )


def test_an_area_reaches_ngspice(ngspice):
    tripled = Circuit.from_spice("t\nI1 0 a 3m\nD1 a 0 d 3\n.model d d\n").op(simulator="ngspice")
    assert tripled.voltage("a") == pytest.approx(DIODE.op().voltage("a"), abs=1e-5)


def test_transient(ngspice):
    times = np.linspace(0, 5e-3, 51)
    result = RC.tran(times, simulator="ngspice")
    np.testing.assert_allclose(result.voltage("out")[0], 1 - np.exp(-times / 1e-3), atol=2e-3)
    np.testing.assert_allclose(result.current("V1"), -result.voltage("in", "out") / 1e3, atol=1e-9)
    held = Circuit.from_spice("t\nR1 out 0 1k\nC1 out 0 1u ic=2\n").tran([1e-3], uic=True)
    assert held.voltage("out")[0, 0] == pytest.approx(2 / np.e, rel=1e-3)


@pytest.mark.parametrize(
    ("cards", "volts"),
    [
        ("B1 out 0 V=limit(v(in) * 3, 0, 2.5)", 2.5),
        ("E1 out 0 VALUE { IF(v(in) > 0.5, 4, 0) }", 4),
        ("E1 out 0 VALUE = { IF(v(in) > 0 & v(in) < 2 | v(in) < -5, TEMP, 0) }", 27),
        ("E1 out 0 POLY(1) (in,0) 1 2", 3),
        ("E1 out 0 TABLE {v(in)} = (0,0) (2,6)", 3),
        ("R1 in out 1k tc=0.01\nR2 out 0 1k\n.temp 127", 1 / 3),
        ("R1 in out 1k\n.options rshunt=1k", 0.5),
        ("X1 in out gain params: g=5\n.subckt gain a b params: g=2\nE1 b 0 a 0 {g}\n.ends", 5),
        ("S1 in out in 0 sw\nR1 out 0 1\n.model sw VSWITCH (ron=1 roff=1meg von=0.6 voff=0.4)", 0.5),
    ],
)
def test_auto_passes_on_what_the_embedded_solver_lacks(ngspice, cards, volts):
    circuit = Circuit.from_spice(f"t\nV1 in 0 1\n{cards}\n")
    assert circuit.op().voltage("out") == pytest.approx([volts], rel=1e-3)


def test_builtin_says_what_it_lacks():
    assert RC.op().simulator == "builtin"
    with pytest.raises(Unsupported, match="T element"):
        LINE.tran([1e-3], simulator="builtin")


@pytest.mark.parametrize("simulator", ["builtin", "ngspice"])
def test_mistakes_are_errors_and_not_failures_to_converge(request, simulator):
    if simulator == "ngspice":
        request.getfixturevalue("ngspice")
    for mistake, message in [
        (lambda: RC.dc("V9", [1, 2], simulator=simulator), "unknown source 'V9'"),
        (lambda: RC.op(simulator=simulator).voltage("outt"), "did you mean 'out'"),
        (lambda: RC.op(simulator=simulator).current("R1"), "source 'R1'"),
        (lambda: RC.dc("V1", [1, np.nan], simulator=simulator), "finite"),
        (lambda: RC.op([-300], simulator), "273.15"),
        (lambda: RC.dc("V1", np.arange(60_000), [0, 1], simulator), "limit is 100,000"),
        (lambda: RC.op(simulator="spectre"), "unknown simulator"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()


def test_no_operating_point_is_invented(ngspice):
    result = Circuit.from_spice("t\nI1 0 a 1m\nC1 a 0 1u\n").op(simulator="ngspice")
    assert not result.converged and "singular" in result.reason
    assert np.isnan(result.voltage("a")).all()


def test_a_refused_deck_leaves_no_stale_answer(ngspice):
    assert halved(4) == pytest.approx(2)
    with pytest.raises(ValueError, match=r"line 2: .*no such function 'nonsense'"):
        Circuit.from_spice("t\nB1 /out 0 V=nonsense(1)\n").op()
    assert halved(6) == pytest.approx(3)


def test_nodes_with_reserved_names(ngspice):
    circuit = Circuit.from_spice("t\nV1 temper 0 2\nR1 temper time 1\nR2 time 0 1\n")
    assert circuit.tran([1e-3], simulator="ngspice").voltage("time")[0] == pytest.approx([1])


def test_a_hang_ends_and_a_dead_child_is_replaced(ngspice):
    endless = Circuit.from_spice("t\nV1 a 0 PULSE(0 1 0 1n 1n 1n 4n)\nR1 a b 1\nC1 b 0 1n\n")
    result = endless.tran([1.0], simulator=Ngspice(timeout=0.1))
    assert not result.converged and "more than 0.1 s" in result.reason
    assert halved(2) == pytest.approx(1)
    _keeper.child.process.kill()
    assert halved(8) == pytest.approx(4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_pool_workers_get_their_own_answers(ngspice):
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(halved, range(0, 80, 2))) == pytest.approx(list(range(40)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(halved, range(0, 20, 2)) == pytest.approx(list(range(10)))
    assert halved(2) == pytest.approx(1)


@linux
def test_memory_stays_flat(ngspice):
    def megabytes(runs):
        for _ in range(runs):
            DIODE.op(simulator="ngspice")
        return int(Path(f"/proc/{_keeper.child.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    before = megabytes(50)
    assert megabytes(5000) - before < 10


@linux
def test_the_child_ignores_spiceinit_and_dies_with_its_parent(ngspice, tmp_path):
    (tmp_path / ".spiceinit").write_text("option gmin=1\n")
    code = """
from deap_age.circuit.simulation.ngspice.process import _keeper
print(circuit.op(simulator="ngspice").voltage("a")[0], _keeper.child.process.pid, flush=True)
Circuit.from_spice("t\\nV1 a 0 PULSE(0 1 0 1n 1n 1n 4n)\\nR1 a 0 1").tran([1.0], simulator="ngspice")
"""
    with script(code, cwd=tmp_path) as parent:
        volts, child = parent.stdout.readline().split()
        time.sleep(0.1)
        parent.send_signal(signal.SIGKILL)
    assert float(volts) == pytest.approx(DIODE.op().voltage("a")[0], abs=1e-5)

    def alive():
        try:
            return " Z " not in Path(f"/proc/{child}/stat").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 5
    while alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive()


def test_a_missing_library_is_an_error_with_the_remedy(tmp_path):
    code = (
        "try:\n    circuit.op(simulator='ngspice')\n"
        "except NgspiceMissing as error:\n    print(ngspice_available(), error)"
    )
    with script(code, env=os.environ | {"NGSPICE_LIBRARY_PATH": str(tmp_path / "absent.so")}) as process:
        output = process.stdout.read()
    assert output.startswith("False") and "apt install libngspice0" in output


def test_several_analyses_on_one_deck_fail_one_by_one(ngspice):
    netlist = Circuit.from_spice("t\nV1 a 0 1 AC 1\nB1 b 0 V=sqrt(v(a))\n").netlist
    analyses = [
        Analysis.dc("V1", [9, 4, 16]),
        Analysis.tran([1e-3]),
        Analysis.dc("V1", [1, -1]),
        Analysis.ac([1]),
    ]
    results = Ngspice().run_all(netlist, [*analyses, Analysis.op()])
    assert [result.converged for result in results] == [True, True, False, True, True]
    volts = [result.voltage("b").ravel()[0] for result in results if result.converged]
    assert volts == pytest.approx([3, 1, 0.5, 1], rel=1e-4)


@pytest.mark.parametrize("sweep", ["dec 5 10 1k", "lin 2 10 1k"])
def test_noise_is_johnsons(ngspice, sweep):
    netlist = Circuit.from_spice("t\nV1 in 0 1\nR1 in out 2k\nR2 out 0 2k\n").netlist
    noise = Ngspice().run(netlist, Analysis.parse(f"noise v(out) V1 {sweep}"), [27, 127]).noise
    density = np.sqrt(4 * 1.380649e-23 * np.array([300.15, 400.15]) * 1e3)
    np.testing.assert_allclose(noise.onoise[:, -1], density, rtol=1e-4)
    np.testing.assert_allclose(noise.inoise, 2 * noise.onoise, rtol=1e-6)
    np.testing.assert_allclose(noise.inoise_total, 2 * density * np.sqrt(990), rtol=1e-4)


def test_a_macromodel_gets_looser_tolerances_where_ours_fail(ngspice):
    circuit = Circuit.from_spice(
        "t\nV1 in 0 0.1\nR1 m 0 1k\nR2 m out 9k\nX1 in m out amp\n"
        ".subckt amp p n o\nB1 x 0 V=1e6*v(p,n)\nR1 x o 1k\nD1 o c dd\nV1 c 0 5\n.model dd d\n.ends\n"
    )
    assert circuit.op(simulator=Ngspice(reltol=1e-30, vntol=1e-30)).voltage("out") == pytest.approx(
        [1], rel=1e-3
    )


@linux
def test_a_child_that_is_killed_at_its_start_is_started_again(ngspice, monkeypatch):
    started = []

    def start(*arguments, popen=subprocess.Popen, **options):
        started.append(popen(*arguments, **options))
        if len(started) == 1:
            started[0].kill()
        return started[-1]

    _keeper.dismiss()
    monkeypatch.setattr(subprocess, "Popen", start)
    assert halved(4) == pytest.approx(2) and len(started) == 2
    assert b"OMP_THREAD_LIMIT=1" in Path(f"/proc/{started[1].pid}/environ").read_bytes()


def test_a_wrong_library_path_stops_a_run_before_it_starts(monkeypatch, tmp_path):
    monkeypatch.setenv("NGSPICE_LIBRARY_PATH", str(tmp_path / "absent.so"))
    with pytest.raises(NgspiceMissing, match=r"absent\.so"):
        compare_readings(RC.netlist)


def test_the_embedded_path_imports_where_there_is_no_fork():
    code = "import os, numba, deap_common; del os.register_at_fork; import deap_age.circuit"
    subprocess.run([sys.executable, "-c", code], check=True)
