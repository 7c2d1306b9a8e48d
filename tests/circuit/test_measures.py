import pickle
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy import integrate, optimize

from deap_age.circuit.goals.measure_functions import FUNCTIONS
from deap_age.circuit.goals.measures import Measure
from deap_age.circuit.netlist.expression import Probe

HERTZ = np.geomspace(1, 1e8, 801)
TIMES = np.linspace(0, 10e-3, 2001)
VOLTS = np.linspace(5, 0, 51)
AXES = {"ac": HERTZ, "tran": TIMES, "dc": VOLTS, "op": np.zeros(1), "noise": HERTZ}
S = 1j * HERTZ
OMEGA, DAMPING = 2e4, 0.3
RING = OMEGA * np.sqrt(1 - DAMPING**2)
STEP = 1 - np.exp(-DAMPING * OMEGA * TIMES) * (
    np.cos(RING * TIMES) + DAMPING * OMEGA / RING * np.sin(RING * TIMES)
)


def tone(hertz, lag=0.3):
    return np.sin(2 * np.pi * hertz * TIMES - lag)


def three_poles(s, gain=4):
    return gain / (1 + s / 1e3) ** 3


def read(text, kind, *curves, within=None):
    values, missing = Measure(text, kind, AXES[kind], within).read(np.array([curves]))
    return values[0].squeeze(), missing[0]


UNITY = np.sqrt(4 ** (2 / 3) - 1)
CLOSED_FORMS = [
    ("-v(a) * i(V1)", "op", [[2.0], [-3e-3]], 6e-3, "W"),
    ("v(a) - (5 - v(b)^2 / 5)", "op", [[2.0], [-5.0]], 2, "V"),
    ("max(v(a), v(b)) + min(v(a), 1k)", "op", [[2.0], [3.0]], 5, "V"),
    ("sqrt(v(a)) * exp(1) / ln(v(a)) + log10(v(a)) + v(a)^-0.5", "op", [[100.0]], 8.00267, ""),
    ("crossing(v(a), 4)", "dc", [VOLTS**2], 2, "V"),
    ("crossing(v(a), v(b))", "dc", [VOLTS, 2.5 - VOLTS], 1.25, "V"),
    ("at(v(a), 1.234)", "dc", [3 * VOLTS], 3.702, "V"),
    ("v(a) / i(V1)", "ac", [3 + 4j + 0 * S, 1e-3 + 0 * S], 5e3, "Ω"),
    ("real(v(a)) - imag(v(a)) + vm(a) + vr(a) * vi(a)", "ac", [3 + 4j + 0 * S], 16, "V"),
    ("imag(i(V1) / v(a)) / (2 * pi * hertz)", "ac", [2 * np.pi * S * 1e-9, 1 + 0 * S], 1e-9, "F"),
    ("vp(a)", "ac", [three_poles(S)], -3 * np.degrees(np.arctan(HERTZ / 1e3)), "°"),
    ("phase(1 / v(a)^2)", "ac", [three_poles(S)], 6 * np.degrees(np.arctan(HERTZ / 1e3)), "°"),
    ("at(vdb(a), 1234)", "ac", [1 / S], -20 * np.log10(1234), "dB"),
    ("at(vp(a), 1meg)", "ac", [three_poles(S)], -269.83, "°"),
    ("unity_frequency(v(a))", "ac", [three_poles(S)], 1e3 * UNITY, "Hz"),
    ("phase_margin(v(a))", "ac", [three_poles(S)], 180 - 3 * np.degrees(np.arctan(UNITY)), "°"),
    ("phase_margin(v(a))", "ac", [three_poles(S, 27)], 180 - 3 * np.degrees(np.arctan(8**0.5)), "°"),
    ("at(vp(a), unity_frequency(v(a)))", "ac", [three_poles(S)], -3 * np.degrees(np.arctan(UNITY)), "°"),
    ("gain_margin(v(a))", "ac", [three_poles(S)], 20 * np.log10(2), "dB"),
    ("gain_margin(v(a))", "ac", [1e6 / S], 40, "dB"),
    ("bandwidth(v(a))", "ac", [7 / (1 + S / 5e3)], 5e3, "Hz"),
    ("bandwidth(v(a))", "ac", [1 / (1 + S / 3e3 + (S / 1e3) ** 2)], 1522.93, "Hz"),
    ("bandwidth(v(a))", "ac", [1 / (1 + 2 * (S / 1e4 + 1e4 / S))], 5e3, "Hz"),
    ("max(v(a))", "ac", [-1 / (1 + 2 * (S / 1e4 + 1e4 / S))], 1, "V"),
    ("mean(v(a))", "tran", [2 + tone(1e3)], 2, "V"),
    ("rms(v(a) - mean(v(a)))", "tran", [2 + tone(1e3)], 0.5**0.5, "V"),
    ("pp(i(V1))", "tran", [2 + tone(1e3)], 2, "A"),
    ("min(v(a) / (time + 1))", "tran", [-3 - 3 * TIMES], -3, "V/s"),
    ("overshoot(v(a))", "tran", [STEP], np.exp(-np.pi * DAMPING * OMEGA / RING), ""),
    ("overshoot(v(a))", "tran", [1 - 3 * STEP], np.exp(-np.pi * DAMPING * OMEGA / RING), ""),
    ("settling_time(v(a), 0.01)", "tran", [3 * np.exp(-TIMES / 2e-4)], 2e-4 * np.log(100), "s"),
    ("slew_rate(v(a))", "tran", [tone(1e3)], 2e3 * np.pi, "V/s"),
    ("frequency(v(a))", "tran", [5 + tone(1234)], 1234, "Hz"),
    ("thd(v(a), 100)", "tran", [1 + tone(100) + 0.03 * tone(200) + 0.04 * tone(900) + tone(1e3)], 0.05, ""),
    ("onoise", "noise", [1e-12 / HERTZ], 1e-6 * np.log(1e8) ** 0.5, "V"),
    ("inoise", "noise", [4e-18 + 0 * HERTZ, 1e-16 + 0 * HERTZ], 2e-5, "V"),
    ("at(inoise_spectrum / 2 + onoise_spectrum, 1k)", "noise", [4e-18 + 0 * HERTZ] * 2, 3e-9, "V/√Hz"),
]


@pytest.mark.parametrize(("text", "kind", "curves", "wanted", "unit"), CLOSED_FORMS)
def test_a_measure_has_its_closed_form_and_unit(text, kind, curves, wanted, unit):
    value, missing = read(text, kind, *curves)
    assert missing == 0
    np.testing.assert_allclose(value, wanted, rtol=5e-4)
    assert Measure(text, kind, AXES[kind]).unit == unit


def test_every_function_has_a_closed_form_above():
    called = {word for text, *_ in CLOSED_FORMS for word in re.findall(r"\w+|\S", text)} | {"neg", "pow"}
    tested = {FUNCTIONS[name].formula for name in called & FUNCTIONS.keys()}
    assert [name for name, entry in FUNCTIONS.items() if entry.formula not in tested] == []


ABSENT = [
    ("crossing(v(a), 2)", "tran", lambda size: size * STEP, [0.1, 0.8, 1.4]),
    ("crossing(v(a), 0)", "dc", lambda size: VOLTS + size, [9, 1, 0.01]),
    ("unity_frequency(v(a))", "ac", lambda size: three_poles(S, size), [1e-6, 0.1, 0.99]),
    ("phase_margin(v(a))", "ac", lambda size: size / S, [1e14, 1e9, 1.01e8]),
    ("bandwidth(v(a))", "ac", lambda size: 1 / (1 + S / size), [1e10, 2e8, 1.01e8]),
    ("frequency(v(a))", "tran", lambda size: tone(size, -0.1), [20, 150, 298]),
    ("sqrt(v(a))", "dc", lambda size: VOLTS - size, [9, 1, 0.01]),
    ("at(v(a), max(v(a)))", "dc", lambda size: VOLTS + size, [20, 1, 0.01]),
]


@pytest.mark.parametrize(("text", "kind", "curve", "sizes"), ABSENT)
def test_an_absent_measure_says_how_far_off_it_is(text, kind, curve, sizes):
    values, missing = Measure(text, kind, AXES[kind]).read(np.array([[curve(size)] for size in sizes]))
    assert np.isfinite(values).all()
    assert 1 >= missing[0] > missing[1] > missing[2] > 0
    assert missing[2] < 0.05


@pytest.mark.parametrize("level", [0.0, 1.0, np.nan, np.inf])
def test_a_dead_or_broken_output_gives_finite_numbers_and_leaves_no_trace(level):
    for text, kind, curves, *_ in CLOSED_FORMS:
        measure, data = Measure(text, kind, AXES[kind]), np.full((1, *np.shape(curves)), level)
        values, missing = measure.read(data)
        assert np.isfinite([*values[0], *missing, *measure.seeds(data, [0], [0])[3]]).all(), text
        needs_signal = text.startswith(("overshoot", "settling", "frequency", "thd", "unity", "bandwidth"))
        assert missing[0] > 0 or (np.isfinite(level) and not needs_signal), text
        sound, fresh = np.array([curves]), Measure(text, kind, AXES[kind])
        assert np.array_equal(measure.seeds(sound, [0], [0]), fresh.seeds(sound, [0], [0])), text


GRADIENTS = [case[:3] for case in CLOSED_FORMS]
GRADIENTS += [(text, kind, [curve(sizes[1])]) for text, kind, curve, sizes in ABSENT]
GRADIENTS += [
    ("vdb(a) - max(vdb(a)) + abs(at(v(b), 77) * v(a))", "ac", [three_poles(S), 1 / (1 + S)]),
    ("phase(at(v(a), unity_frequency(v(b))))", "ac", [three_poles(S), 500 / S]),
    ("inoise + onoise", "noise", [1e-12 / HERTZ**0.5, 1e-16 * (1 + 1e3 / HERTZ)]),
]


@pytest.mark.parametrize(("text", "kind", "curves"), GRADIENTS)
def test_seeds_are_the_gradient(text, kind, curves):
    rng = np.random.default_rng(0)
    within = {"ac": (3, 9e7), "tran": None if "thd" in text else (2e-5, 9e-3)}.get(kind)
    measure = Measure(text, kind, AXES[kind], within)
    # The ripple breaks ties between points, where a gradient has no one value.
    data = np.array([curves] * 3) * (1 + 1e-3 * rng.normal(size=(3, *np.shape(curves))))
    change = rng.normal(size=data.shape) + (1j * rng.normal(size=data.shape) if kind == "ac" else 0)
    change *= 1e-8 * abs(data)
    variants = np.array([2, 2, 0, 1])
    columns = rng.integers(1 if measure.points is None else len(measure.points), size=4)

    def rows_of(data):
        values, missing = measure.read(data)
        return np.where(missing[variants] > 0, missing[variants], values[variants, columns])

    rows, probes, points, weights = measure.seeds(data, variants, columns)
    predicted = np.bincount(rows, (weights * change[variants[rows], probes, points]).real, 4)
    found = (rows_of(data + change) - rows_of(data - change)) / 2
    np.testing.assert_allclose(predicted, found, rtol=1e-4, atol=1e-14 * abs(rows_of(data)).max())
    assert weights.all() and weights.dtype == data.dtype
    assert (np.diff(rows * len(AXES[kind]) + points) >= 0).all()


def test_the_phase_margin_is_the_least_of_all_crossings():
    def loop(hertz):
        s = 1j * hertz
        return 2e3 / s / (1 + s / 2e5 + (s / 1e4) ** 2)

    last = optimize.brentq(lambda hertz: abs(loop(hertz)) - 1, 1e4, 1e5)
    margin, _ = read("phase_margin(v(a))", "ac", loop(HERTZ))
    assert margin == pytest.approx(np.angle(-loop(last), deg=True), abs=0.5)
    assert margin < 0
    assert read("unity_frequency(v(a))", "ac", loop(HERTZ))[0] == pytest.approx(2.09e3, rel=0.01)


def test_a_window_confines_curves_and_numbers():
    measure = Measure("v(a, b) * I(Vx) + v(a,b)", "dc", np.arange(-0.3, 1, 0.1), (0.2, 0))
    assert measure.probes == (Probe("v", ("a", "b")), Probe("i", ("vx",)))
    assert measure.points.tolist() == [3, 4, 5]
    assert pickle.loads(pickle.dumps(measure)).points.tolist() == [3, 4, 5]
    assert Measure("max(v(a))", "dc", VOLTS).points is None
    assert read("crossing(v(a), 0)", "tran", tone(1e3, 0), within=(2.1e-3, 9))[0] == pytest.approx(2.5e-3)
    late = np.exp(-np.maximum(TIMES - 2e-3, 0) / 1e-4)
    settled, _ = read("settling_time(v(a), 0.1)", "tran", late, within=(2e-3, 9))
    assert settled == pytest.approx(1e-4 * np.log(10), rel=1e-3)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("phase_margn(v(a))", "ac", "did you mean 'phase_margin'"),
        ("out", "dc", r"v\(out\)"),
        ("crossing(v(a))", "dc", r"crossing\(y, level\) takes 2 arguments, not 1"),
        ("phase(abs(v(a)))", "ac", "this one is real"),
        ("vp(a)", "tran", "kind ac, not tran"),
        ("thd(v(a), 1k)", "ac", "kind tran, not ac"),
        ("thd(v(a), 50)", "tran", "a period lasts 0.02 s"),
        ("thd(v(a), 50k)", "tran", "too long for the ninth harmonic"),
        ("thd(v(a), max(v(a)))", "tran", "plain number"),
        ("settling_time(v(a), 2)", "tran", "share of the step"),
        ("at(v(a), 6)", "dc", "outside the points"),
        ("pp(max(v(a)))", "dc", "needs a curve"),
        ("crossing(v(a), 1)", "op", "2 or more points"),
        ("bandwidth(vdb(a))", "ac", "the response itself"),
        ("inoise", "ac", "kind noise"),
        ("v(a)", "noise", "inoise and onoise"),
        ("v(a) > 1", "dc", "no operator '>'"),
        ("v(a) / (1 - 1)", "dc", "divides by zero"),
        ("1 + 2", "dc", "reads nothing"),
        ("+".join(["v(a)"] * 3000), "dc", "more than 200 terms"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named_at_once(text, kind, message):
    with pytest.raises(ValueError, match=message):
        Measure(text, kind, AXES[kind])


def test_data_and_rows_that_do_not_fit_are_refused():
    measure = Measure("v(a)", "dc", VOLTS)
    with pytest.raises(ValueError, match="takes data"):
        measure.read(np.zeros((1, 1, 50)))
    for variant, column in (1, 0), (0, 51), (-1, 0):
        with pytest.raises(IndexError):
            measure.seeds(np.zeros((1, 1, 51)), [variant], [column])


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs the ngspice program")
def test_noise_totals_are_those_of_ngspice(tmp_path):
    (tmp_path / "deck.cir").write_text(
        "noise\nV1 in 0 0 ac 1\nR1 in out 10k\nC1 out 0 10n\n.control\nset numdgt=12\n"
        "noise v(out) V1 dec 3 10 1meg\nprint inoise_total onoise_total\nsetplot noise1\n"
        "wrdata spectra inoise_spectrum onoise_spectrum\n.endc\n.end\n"
    )
    log = subprocess.run(["ngspice", "-n", "-b", "deck.cir"], cwd=tmp_path, capture_output=True, text=True)
    hertz, at_input, _, at_output = np.loadtxt(tmp_path / "spectra").T
    densities = {"inoise": at_input**2, "onoise": at_output**2}
    for name in densities:
        measure = Measure(name, "noise", hertz)
        values, _ = measure.read(np.array([[densities[probe.kind] for probe in measure.probes]]))
        total = float(re.search(rf"{name}_total = (\S+)", log.stdout)[1])
        assert values[0, 0] == pytest.approx(total, rel=1e-6)
    exact = integrate.quad(lambda f: 1.6576e-16 / (1 + (f / 1591.55) ** 2), 10, 1e6, points=[1e4], epsabs=0)
    assert values[0, 0] == pytest.approx(exact[0] ** 0.5, rel=0.02)
