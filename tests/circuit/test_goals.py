import pickle
from pathlib import Path

import numpy as np
import pytest

import deap_age as age
import deap_lab.problems
from deap_age.circuit import (
    Analysis,
    Circuit,
    Goal,
    ProblemFile,
    Specification,
    Testbench,
    decode,
    device_set,
)

SHIPPED = Path(deap_lab.problems.__file__).parent / "data"
PROBLEM = """\
bench = "bench.cir"
ports = ["in", "out", "0"]
devices = ["BC846B", "C"]

[[goal]]
analysis = "op"
measure = "i(V1)"
lower = "-1m"

[[goal]]
analysis = "dc V1 0 2 0.5"
measure = "v(out)"
target = "curve.csv"
tolerance = 0.1
"""
BENCH = "bench\nV1 in 0 2\nRL out 0 1k\n"


@pytest.fixture
def load(tmp_path):
    def load(problem=PROBLEM, bench=BENCH, curve="0,0\n2,1\n", **more):
        for name, text in {"p.toml": problem, "bench.cir": bench, "curve.csv": curve, **more}.items():
            (tmp_path / name).write_bytes(text.encode())
        return ProblemFile.load(tmp_path / "p.toml")

    return load


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("dc Vc 4 6 0.1", np.linspace(4, 6, 21)),
        (".DC TEMP 100 0 -50", [100, 50, 0]),
        ("dc I1 0 1m 0.3m", [0, 3e-4, 6e-4, 9e-4]),
        ("ac dec 2 1 10Hz", [1, 10**0.5, 10]),
        ("ac oct 1 1k 5k", [1e3, 2e3, 4e3]),
        ("ac lin 3 1 3", [1, 2, 3]),
        ("tran 1m 4m 2m uic", [2e-3, 3e-3, 4e-3]),
    ],
)
def test_analyses_are_read_as_in_spice(text, values):
    np.testing.assert_allclose(Analysis.parse(text).values, values)


def test_a_dead_gaussian_circuit_has_the_known_figures():
    spec = Specification.load(SHIPPED / "gaussian.toml")
    score = spec.evaluate([""])
    target = 80e-9 * np.exp(-((np.linspace(2, 3, 101) - 2.5) ** 2) / 0.02)
    assert (score.hits, spec.points, score.koza) == (54, 101, pytest.approx(19.715, abs=1e-3))
    assert score.squared_error == pytest.approx(1e14 * np.sum(target**2))


def test_the_papers_measures():
    reference = Specification.load(SHIPPED / "voltage-reference.toml")
    values = np.full(105, 2.0)
    values[:3] = 2.005, 1.985, 2.1
    assert reference.score(values) == pytest.approx((0.015**2 + 0.1**2, 0.005 + 0.015 + 1.0, 104))
    values[0] = np.nan
    assert reference.score(values) == (1e12, 1e12, 103) and reference.score(None) == (1e12, 1e12, 0)
    sensor = Specification.load(SHIPPED / "temperature-sensor.toml")
    assert sensor.score(np.linspace(0, 10, 21) + 0.05) == pytest.approx((21 * 0.05**2, 21 * 0.05, 21))


def test_the_memo_changes_no_score_and_a_copy_scores_alike():
    spec = Specification.load(SHIPPED / "voltage-reference.toml")
    copy = pickle.loads(pickle.dumps(spec))
    assert pickle.loads(pickle.dumps(spec)) is copy
    genome = age.genRandom(spec.dset)
    for _ in range(100):
        age.mutGenome(genome, spec.dset, substitution=0.005)
        assert (
            spec.evaluate(genome)
            == copy.evaluate(genome)
            == spec.score(spec.observe(decode(genome, spec.dset)))
        )


def test_masks():
    steps = Goal(
        "ac dec 1 1 10k", "vdb(out)", upper=[[1, 0], [100, 0], [100, -20], ["10k", -60]], within=[10, 1e4]
    )
    assert steps.upper.tolist() == [pytest.approx([np.inf, 0, -20, -40, -60])]
    assert steps.points == 4 and np.isneginf(steps.lower).all()


def test_measures_and_shared_analyses():
    bench = Testbench("V1 in 0 AC 1\nR1 in out 1k\nC1 out 0 1u\n.temp 40", ["out"])
    corner = Analysis.ac([1e3 / (2 * np.pi)])
    wanted = {
        "v(out)": 0.5**0.5,
        "VDB( out )": -3.0103,
        "vp(out)": 315,
        "vp(in, out)": 45,
        "i(v1)": 0.5**0.5 / 1e3,
    }
    spec = Specification(bench, device_set(bench, []), [Goal(corner, *each) for each in wanted.items()])
    assert spec.observe(Circuit(bench.netlist)) == pytest.approx(list(wanted.values()), rel=1e-5)
    assert spec.sheet.benches[0].corners == [{"temp": 40}]
    assert [len(group.runs) for group in spec.schedule.groups.values()] == [1]


def test_goals_in_different_units_count_alike(load):
    spec = load().spec
    first, second = spec.goal_scores(spec.lower - 2 * spec.resolution)
    assert first.koza == pytest.approx(second.koza)


@pytest.mark.parametrize(
    "curve",
    [
        "\ufeffVin;Vout\r\n0;0\r\n\r\n1;0,5\r\n2;1\r\n",
        "Wanted\n\nx,y\n2,1\n0,0\n",
        "Vout,Vin\n0,0\n1,2\n",
        "y,V1\n0,0\n1,2\n",
        "input (mV),output [mV]\n0,0\n2000,1000\n",
        "x,min,target\n0,-1,0\n2,0,1\n",
        ",x,target\n0,0,0\n1,0.5,0.25\n2,2,1\n",
        '"","x","y"\n"1",0,0\n"2",2,1\n',
        "Index\tv-sweep\tv(out)\n0\t0\t0\n1\t2\t1\n",
    ],
)
def test_curves_as_saved(load, curve):
    file = load("\ufeff" + PROBLEM.replace("\n", "\r\n"), curve=curve)
    assert file.spec.goals[1].lower.tolist() == [[0, 0.25, 0.5, 0.75, 1]]
    assert [path.name for path in file.inputs] == ["p.toml", "bench.cir", "curve.csv"]


@pytest.mark.parametrize(
    ("heading", "wanted"),
    [
        ("Vin,cold,hot", [[0, 2], [1, 3]]),
        (",x,y", [[1, 2], [1, 2]]),
        ("Vin,Vout,Iout", None),
        ("x,lower,upper", None),
    ],
)
def test_only_columns_of_one_kind_stand_for_temperatures(tmp_path, heading, wanted):
    (curve := tmp_path / "curve.csv").write_text(f"{heading}\n0,0,1\n1,2,3\n")
    if wanted is None:
        with pytest.raises(ValueError, match="head a column 'target'"):
            Goal("dc V1 0 1 1", "v(out)", curve, temps=[0, 50])
    else:
        assert Goal("dc V1 0 1 1", "v(out)", curve, temps=[0, 50]).lower.tolist() == wanted


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('"out", "0"', '"outt", "0"', 2, "unknown port 'outt'"),
        ("BC846B", "BC999", 3, "unknown device 'BC999'"),
        ('"C"', '{ name = "C", value = [2, 1] }', 3, "a range is"),
        ('"C"', '{ name = "C", valu = [1, 2] }', 3, "did you mean 'value'"),
        ("devices", "device", 3, "did you mean 'devices'"),
        ("bench.cir", "absent.cir", 1, "cannot find"),
        ("i(V1)", "i(RL)", 7, "unknown voltage source 'rl'"),
        ('lower = "-1m"', 'upper = "1m"', 7, "write lower = -0.001"),
        ('lower = "-1m"', "max = 1", 8, "did you mean 'upper'"),
        ('lower = "-1m"', "", 5, "either a target"),
        ('lower = "-1m"', "lower = -1\nupper = -2", 8, "above upper"),
        ("dc V1", "dc V2", 11, "unknown source 'V2'"),
        ("0 2 0.5", "0 2 1p", 11, "the limit is 100,000"),
        ("0 2 0.5", "0 2 -1", 11, "the step"),
        ("0 2 0.5", "0 2", 11, "write dc SOURCE"),
        ("0 2 0.5", "0 3 0.5", 13, r"curve\.csv, line 2: the curve covers 0 to 2"),
        ("dc V1 0 2 0.5", "ac lin 2 1 2", 11, "add `AC 1`"),
        ("v(out)", "v(ouy)", 12, "unknown node 'ouy'"),
        ("v(out)", "vp(out)", 12, "needs an analysis of kind ac"),
        ("0.1", "-0.1", 14, "negative"),
        ("0.1", "nan", 14, "not a finite number"),
        ("0.1", "true", 14, "must be"),
        ("tolerance = 0.1", "temps = [{ from = 0, to = 50 }]", 14, "flat sequence"),
        ("tolerance = 0.1", 'series = "E24"', 14, "belongs above the first"),
        ("devices =", 'series = "E25"\ndevices =', 3, "unknown series"),
        ("devices =", "part_tolerance = 5\ndevices =", 3, "a fraction"),
    ],
)
def test_mistakes_in_the_problem_file(load, old, new, line, message):
    with pytest.raises(ValueError, match=rf"p\.toml, line {line}: .*{message}"):
        load(PROBLEM.replace(old, new))


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ("V2 in 0 3", "V2 closes a loop"),
        ("C1 out x 1u", "'x' has no DC path"),
        ("D1 in 0 dx", "unknown model"),
    ],
)
def test_a_bench_that_cannot_simulate(load, cards, message):
    with pytest.raises(ValueError, match=rf"bench\.cir, line 4: .*{message}"):
        load(bench=BENCH + cards)


@pytest.mark.parametrize("card", ["D1 a b absent", "B1 a b V=nonsense(1)"])
def test_a_broken_device_is_caught_before_the_run(load, ngspice, card):
    with pytest.raises(ValueError, match=r"line 3: devices: .*bench\.cir, line [45].*(absent|nonsense)"):
        load(PROBLEM.replace('"C"', '"amp"'), BENCH + f".subckt amp a b\n{card}\n.ends")


@pytest.mark.parametrize("bench", ["", "V1 in 0 2\nRL out 0 1k\n"])
def test_a_known_design_is_put_on_the_bench(load, bench):
    file = load(
        'start = "d.cir"\n' + PROBLEM.replace('"C"', '"dd"'),
        BENCH + ".model dd d",
        **{"d.cir": f"t\n{bench}R1 in out 1.1k\nD1 0 in dd"},
    )
    assert [part.name for part in file.spec.parts(file.start)] == ["R1", "D1"]
    assert file.spec.hits(file.spec.observe(file.start)) == 6
