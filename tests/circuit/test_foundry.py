"""Tables of MOSFETs against ngspice, and the cache that keeps them."""

import multiprocessing
import os
import time

import numpy as np
import pytest

from deap_age.circuit import Circuit, NgspiceMissing
from deap_age.circuit.devices.table_reading import ROWS, look_up
from deap_age.circuit.devices.tables import TABLE_TYPE
from deap_age.circuit.netlist.flat import Instance
from deap_age.circuit.netlist.parts import Model, written_settings
from deap_age.circuit.simulation import foundry
from deap_age.circuit.simulation.foundry import Unsupported, tables_for
from deap_age.circuit.simulation.ngspice.process import ask
from deap_common.kernels import kernel

CURRENTS, CHARGES = np.array([0, 8, 16]), np.array([4, 12, 20])
CAPACITANCES = (CHARGES[:, None] + [1, 2, 3]).ravel()
WHITE, FLICKER, EXPONENT = 24, 25, 26


def mosfet(kind, card, **params):
    params = {"w": 10e-6, "l": 0.5e-6} | params
    return Instance("m1", "M", ("d", "g", "s", "b"), params, Model("card", kind, card))


# Its source and drain differ.
BSIM3 = mosfet("nmos", {"level": 8, "vth0": 0.6, "kf": 1e-27}, ad=5e-12, pd=11e-6, ps=20e-6, **{"as": 9e-12})
BSIM4 = mosfet("pmos", {"level": 14, "vth0": -0.5, "rbodymod": 1, "rsh": 10})
LEVEL3 = mosfet(
    "nmos", {"level": 3, "vto": 0.7, "tox": 2e-8, "nsub": 1e17, "nfs": 5e11, "theta": 0.1}, l=2e-6
)


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory, ngspice):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEAP_AGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", params=["bsim3", "bsim4"])
def device(request):
    """An instance, a temperature, and their table."""
    instance, temp = {"bsim3": (BSIM3, 85.0), "bsim4": (BSIM4, -40.0)}[request.param]
    return instance, temp, tables_for([(instance, temp)], 2)[0]


@kernel
def look_up_all(data, start, points):
    found, out = np.empty((len(points), ROWS)), np.empty((ROWS, 8))
    for at in range(len(points)):
        look_up(data, start, points[at, 0], points[at, 1], points[at, 2], out, at % 8)
        for row in range(ROWS):
            found[at, row] = out[row, at % 8]
    return found


def tabulated(table, points):
    data = np.concatenate([np.full(3, np.nan, TABLE_TYPE), table])
    return look_up_all(data, 3, np.ascontiguousarray(points, float))


def simulated(instance, temp, points):
    """ngspice's values in `look_up`'s rows, with all the noise at 10 kHz as white, and 1 Hz as flicker."""
    lines = ["oracle", instance.model.to_spice(), f".options reltol=1e-7 temp={temp}", "h out 0 vd 1"]
    lines += ["vin in 0 0 ac 1", *(f"v{pin} {pin} 0 0 ac 0" for pin in "gdb")]
    settings = " ".join(written_settings(instance.params))
    for k, point in enumerate(points):
        lines += [f"v{pin}{k} {pin}{k} {pin} {volts}" for pin, volts in zip("gdb", point, strict=True)]
        lines.append(f"m{k} d{k} g{k} 0 b{k} {instance.model.name} {settings}")
    commands = ["op"]
    for pin in "gdb":
        commands += [f"alter @v{pin}[acmag]=1", "ac lin 1 1k 1k", f"alter @v{pin}[acmag]=0"]
    status, plots = ask("\n".join([*lines, ".end"]), [*commands, "noise v(out) vin dec 1 1 10k 1"], 60)
    assert status == "solved", plots
    found = np.zeros((len(points), ROWS))
    for k, values in enumerate(found):
        for row, pin in zip(CURRENTS, "dgb", strict=True):
            currents = -np.array([np.frombuffer(*plot[f"v{pin}{k}#branch"])[0] for plot in plots[:4]])
            values[row : row + 4], values[row + 5 : row + 8] = (
                currents.real,
                currents[1:].imag / (2e3 * np.pi),
            )
        noise = np.frombuffer(*(plots[4].get(f"onoise.m{k}") or plots[4][f"onoise_m{k}"])) ** 2
        values[[WHITE, FLICKER]] = noise[[-1, 0]]
    return found


def sign(instance):
    return 1 if instance.model.kind == "nmos" else -1


def working_points(instance, count=120):
    """Every pin between the rails, either way round; the bulk on the lower rail, or with the source."""
    gate, drain, source = np.random.default_rng(1).uniform(0, 1.9, (3, count))
    source[::2] *= 0.2
    source[::4] = 0
    return sign(instance) * np.c_[gate - source, drain - source, -source]


def assert_agrees(instance, temp, table):
    points = working_points(instance)
    found, wanted = tabulated(table, points), simulated(instance, temp, points)
    white, flicker, exponent = found[:, WHITE:].T.copy()
    found[:, WHITE], found[:, FLICKER] = white + flicker / 1e4**exponent, white + flicker
    on = abs(wanted[:, 0]) > 1e-9
    assert (abs(wanted[on, 0]) < 1e-7).any() and (abs(wanted[on, 0]) > 1e-4).any() and not on.all()
    for row, tolerance in {0: 0.005, 1: 0.005, 2: 0.01, 3: 0.04, FLICKER: 0.02}.items():
        np.testing.assert_allclose(found[on, row], wanted[on, row], rtol=tolerance, err_msg=f"row {row}")
    # In a device that passes nanoamperes, 10 kHz is so high that noise also arrives through capacitances.
    fast = abs(wanted[:, 0]) > 1e-8
    np.testing.assert_allclose(found[fast, WHITE], wanted[fast, WHITE], rtol=0.02)
    np.testing.assert_allclose(found[~on][:, CURRENTS], wanted[~on][:, CURRENTS], rtol=0.01, atol=1e-12)
    errors = abs(found - wanted)[:, CAPACITANCES].max(1) / abs(wanted[:, CAPACITANCES]).max(1)
    assert np.median(errors) < 0.01 and errors.max() < 0.07


def test_a_table_agrees_with_ngspice_between_its_knots(device):
    assert_agrees(*device)


def test_a_foundrys_binned_transistor_agrees_with_ngspice(shared_data):
    deck = f".lib {shared_data}/sky130/sky130.lib.spice ss\nX1 d g 0 0 sky130_fd_pr__nfet_01v8 w=8 l=0.3 m=4"
    (instance,) = Circuit.from_spice(f"sky130\n{deck}\n").netlist.flatten().instances
    (table,) = tables_for([(instance, 125)], 2)
    assert_agrees(instance._replace(params={**instance.params, "m": 1}), 125, table)


def test_junctions_conduct_and_leak(device):
    instance, temp, table = device
    points = sign(instance) * np.array([[-1, 1, 0.45], [-1, -0.55, 0], [-1, 0, 0.9], [-1, 1.01, -0.7]])
    rows = [0, 16, 19]
    found, wanted = tabulated(table, points), simulated(instance, temp, points)
    np.testing.assert_allclose(found[:, rows], wanted[:, rows], rtol=0.01, atol=2e-13)


def test_derivatives_are_those_of_the_values(device):
    random = np.random.default_rng(2)
    points = np.concatenate([random.uniform(-span, span, (500, 3)) for span in (0.5, 2, 20)])
    points[::5, 1] = random.uniform(-2e-4, 2e-4, 300)
    rows = np.r_[CURRENTS, CHARGES]
    here = tabulated(device[2], points)
    for voltage, step in enumerate(1e-7 * np.eye(3)):
        slopes = (tabulated(device[2], points + step) - tabulated(device[2], points - step))[:, rows] / 2e-7
        scale = sum(abs(here[:, rows + n]) for n in range(4))
        scale = np.c_[scale[:, :3].max(1), scale[:, 3:].max(1)].repeat(3, 1)
        assert (abs(slopes - here[:, rows + 1 + voltage]) < 1e-4 * scale).all()


@pytest.mark.parametrize("voltage", range(3))
def test_nothing_jumps_at_a_knot_or_where_the_drain_becomes_the_source(device, voltage):
    points = np.random.default_rng(3).uniform(-1.5, 1.5, (2000, 3))
    points[:, voltage] = np.resize(np.r_[np.arange(-384, 385) / 128, [-1e-4, 0, 1e-4] * 77], 2000)
    step = 1e-12 * np.eye(3)[voltage]
    below, above = (tabulated(device[2], points + side * step) for side in (-1, 1))
    for rows in (CURRENTS, CHARGES):
        block = (rows[:, None] + np.arange(4)).ravel()
        assert (abs(above - below)[:, block].max(1) < 1e-6 * abs(above[:, block]).max(1)).all()


def test_far_outside_its_grid_a_table_is_tame(device):
    instance, _, table = device
    points = np.random.default_rng(4).uniform(-1, 1, (3000, 3)) * np.geomspace(3, 1e6, 3000)[:, None]
    found, inside = tabulated(table, points), tabulated(table, working_points(instance))
    assert np.isfinite(found).all()
    assert (abs(found[:, CURRENTS]).max(1) < 100 * abs(points).max(1)).all()
    assert abs(found[:, CAPACITANCES]).max() < 3 * abs(inside[:, CAPACITANCES]).max()
    assert found[:, WHITE].max() < 100 * inside[:, WHITE].max()
    rising = tabulated(
        table, sign(instance) * np.outer(np.geomspace(1, 1e4, 50), [0, 1, 0]) + [sign(instance), 0, 0]
    )
    assert (rising[:, 2] > 0).all()
    assert np.isnan(tabulated(table, np.where(np.eye(3), np.nan, 0.5))[:, 0]).all()
    tabulated(table, [[np.inf, -np.inf, np.inf], [-np.inf, np.inf, -np.inf]])


def test_meyers_capacitances_are_refused_but_the_currents_serve():
    with pytest.raises(Unsupported, match=r"capacitances of m1 \(model card\)"):
        tables_for([(LEVEL3, 27)], 2)
    points = working_points(LEVEL3, 40)
    (table,) = tables_for([(LEVEL3, 27)], 2, charges=False)
    found, wanted = tabulated(table, points), simulated(LEVEL3, 27, points)
    np.testing.assert_allclose(found[:, 0], wanted[:, 0], rtol=0.02, atol=1e-12)


@pytest.mark.parametrize(
    ("instance", "volts", "error", "words"),
    [
        (BSIM4._replace(nodes=("d", "g", "s", "b", "t")), 2, Unsupported, "four pins"),
        (mosfet("nmos", {"level": 58}), 2, Unsupported, "floating body"),
        (mosfet("nmos", {"level": 73, "coselfheat": 1}), 2, Unsupported, "self-heating"),
        (mosfet("nmos", {"level": 14}, trnqsmod=1), 2, Unsupported, "quasi-static"),
        (mosfet("nmos", {"level": 3, "vto": 30}), 2, Unsupported, "turns it on"),
        (BSIM4, 400, Unsupported, "400 V"),
        (mosfet("nmos", {"level": 44}), 2, ValueError, "ngspice refuses m1"),
        (mosfet("nmos", {"level": 14}, l=-1e-6), 2, ValueError, "ngspice refuses m1.*channel length"),
    ],
)
def test_what_cannot_be_tabulated_says_why(instance, volts, error, words):
    with pytest.raises(error, match=words) as caught:
        tables_for([(instance, 27)], volts)
    assert caught.type is error


def test_filling_needs_ngspice(monkeypatch):
    monkeypatch.setenv("NGSPICE_LIBRARY_PATH", "/nowhere/libngspice.so")
    with pytest.raises(NgspiceMissing, match="install"):
        tables_for([(BSIM4, 1)], 2)


@pytest.fixture
def fills(monkeypatch, tmp_path):
    """An empty cache, and small tables that hold their temperature. Gives a counter of the fills."""
    log = tmp_path / "fills"
    log.touch()

    def characterise(tracer, volts):
        with log.open("a") as file:
            file.write("x")
        time.sleep(0.02)
        return tracer.temp

    monkeypatch.setenv("DEAP_AGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(foundry, "_method", lambda: b"")
    monkeypatch.setattr(foundry, "characterise", characterise)
    monkeypatch.setattr(foundry, "pack", lambda temp: np.r_[temp, np.zeros(255)].astype(TABLE_TYPE))
    monkeypatch.setattr(foundry, "_remembered", type(foundry._remembered)())
    return lambda: len(log.read_text())


def afresh(*temps):
    """The temperatures in the tables that a new process would get."""
    foundry._remembered.clear()
    return [table[0] for table in tables_for([(BSIM4, temp) for temp in temps], 2)]


def test_tables_are_shared_by_content(fills):
    model = Model("other", BSIM4.model.kind, BSIM4.model.params)
    twin = Instance("m2", "M", ("1", "2", "3", "4"), {"m": 8, **BSIM4.params}, model)
    first, second = tables_for([(BSIM4, 27), (twin, 27.0)], 1.62)
    assert first is second is tables_for([(twin, 27)], 1.98)[0] and not first.flags.writeable
    assert afresh(27) == [27] and fills() == 1
    wider, slower = mosfet("pmos", model.params, w=11e-6), mosfet("pmos", {**model.params, "vth0": -0.6})
    tables_for([(wider, 27), (slower, 27), (BSIM4, 28)], 2)
    tables_for([(BSIM4, 27)], 3.3)
    assert fills() == 5


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:501], lambda old: b"\1" + old[1:]])
def test_a_damaged_table_is_filled_again(fills, damage):
    afresh(27)
    (path,) = foundry.cache_folder().glob("*.table")
    path.write_bytes(damage(path.read_bytes()))
    assert afresh(27) == afresh(27) == [27] and fills() == 2


def test_a_cache_that_cannot_be_written_is_done_without(fills, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert afresh(27, 50) == [27, 50]
    tables_for([(BSIM4, 27)], 2)
    assert fills() == 2


def test_the_tables_used_longest_ago_make_room(fills, monkeypatch):
    monkeypatch.setattr(foundry, "DISK_BYTES", 3500)
    monkeypatch.setattr(foundry, "MEMORY_BYTES", 2500)
    assert afresh(1, 2, 3) == [1, 2, 3] and len(foundry._remembered) == 2
    for path in foundry.cache_folder().iterdir():
        os.utime(path, (0, 0))
    afresh(1, 3, 4)
    assert len(list(foundry.cache_folder().glob("*.table"))) == 3
    assert afresh(1, 3, 4) == [1, 3, 4] and fills() == 4


def test_processes_that_want_the_same_tables_fill_each_once(fills):
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.starmap(afresh, [range(6)] * 3, 1) == [list(range(6))] * 3
    assert fills() == 6
