"""Scoping, dialects, corners and limits, each checked by its right value."""

import math
import pickle
import shutil
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from deap_age.circuit import (
    Analysis,
    Circuit,
    DeckWarning,
    Element,
    Model,
    Netlist,
    Ngspice,
    Part,
    ProblemFile,
    Subcircuit,
    Testbench,
    device_set,
)
from deap_age.circuit.netlist import elaboration
from deap_age.circuit.simulation.ngspice.comparison import compare_readings
from deap_lab.plan import Plan
from deap_lab.problem import Options

SKY130 = Path(__file__).parents[3] / "shared" / "data" / "sky130" / "sky130.lib.spice"
sky130 = pytest.mark.skipif(not SKY130.exists(), reason="needs the sky130 models")
PROBLEM = (
    'bench = "bench.cir"\nports = ["in", "out"]\ndevices = ["C"]\n'
    '[[goal]]\nanalysis = "op"\nmeasure = "v(out)"\ntarget = 1\n'
)
BINS = (
    ".model n.1 nmos level=54 lmin=0 lmax=1 wmin=0 wmax=3u vth0=0.3;"
    ".model n.2 nmos level=54 lmin=0 lmax=1 wmin=3u wmax=1 vth0=0.6"
)


def deck(cards, dialect=None):
    return Circuit.from_spice("t\n" + cards.replace(";", "\n") + "\n", dialect)


def assert_everywhere(circuit, volts):
    """In the dialect's own mode, in plain ngspice, and as a flat circuit."""
    for simulator in ("auto", Ngspice(), Ngspice(native=False)):
        assert circuit.op(simulator=simulator).voltage("out") == pytest.approx([volts], rel=1e-4)
    assert compare_readings(circuit.netlist)


@pytest.mark.parametrize(
    ("dialect", "cards", "volts"),
    [
        (None, "V1 out 0 2A", 2),
        (None, "B1 out 0 V=2A*1k5/1k", 3),
        (None, "I1 0 out 1m;R1 out 0 4k7", 4.7),
        (None, ".param x=3;V1 out 0 {2*-x}", -6),
        (None, ".param x=3;V1 out 0 {x>1 ? x>5 ? 1 : 2 : 3}", 2),
        (None, ".param x = 1 + 2 y={x}*{x};V1 out 0 y", 9),
        (None, ".param half(x)='x/2' pi=8;V1 out 0 {half(pi)}", 4),
        (None, "V1 out 0 {pow(-2,3)+(-2)**2+7%4+int(-1.5)}", -2),
        (None, "V1 a 0 -2;B1 out 0 V=pow(v(a),3)+log10(100)+uramp(v(a))", 10),
        (None, "V1 a 0 1.95;E1 out 0 TABLE {v(a)} = (0,0) (2,6)", 5.765625),
        (None, "V1 a 0 9;E1 out 0 VALUE={table(v(a),0,0,4,8)}", 8),
        (None, "V1 a 0 2;V2 b 0 3;E1 out 0 POLY(2) (a,0) (b,0) 1 0 0 1 10 100", 965),
        (None, "V1 a 0 2;R1 a 0 1;H1 out 0 POLY(1) V1 0 1 1", 2),
        (None, "I1 0 out 1;R1 out 0 {2+0*v(out)+temper/27} m=2", 1.5),
        (None, "I1 0 out 1;R1 out 0 0", 1e-3),
        (None, "I1 0 out 1;R1 out 0 rm 2;.model rm RES(R=3)", 6),
        (None, "I1 0 out 1;X1 out s m=2;.subckt q a;B1 a 0 i=v(a)/6;.ends;.subckt s a;X1 a q;.ends", 3),
        (None, "I1 0 out 1;X1 out s m=2;.subckt s a;G1 a 0 poly(1) a 0 0 1;.ends", 0.5),
        (
            None,
            "X1 out s;.subckt s o k=2;.if (k==1);V1 o 0 1;"
            ".elseif (k==2);V1 o 0 5;.else;V1 o 0 9;.endif;.ends",
            5,
        ),
        (None, "V1 vdd 0 3;.global vdd;X1 out s;.subckt s o;E1 o 0 vdd 0 1;.ends", 3),
        (None, "V1 a 0 7;B1 out 0 V=v(a)%4+atan2(v(a),-7)", 3 + 0.75 * math.pi),
        (None, "V1 out 0 {u(1)+uramp(2)}", 3),
        (None, "I1 0 out 1m;M1 out out 0 0 n 1u 2u;.model n nmos kp=1m", 1),
        (None, "I1 0 out 1;R1 out 0 {2} rm m=2;.model rm r tc1=0", 1),
        (
            None,
            "X1 out a;.subckt a o;X1 o s k=2;.subckt s o k=1;X1 o b;.ends;.ends;.subckt b o;X1 o s;"
            ".subckt s o i=1 j=4;V1 o 0 {j*k};.ends;.ends",
            8,
        ),
        ("ngspice", "V1 a 0 -3;B1 out 0 V=pwr(v(a),2)", -9),
        ("ngspice", "V1 a 0 3;E1 out 0 poly(1) a 0 2", 2),
        ("pspice", "V1 a 0 3;E1 out 0 poly(1) a 0 2", 6),
        ("pspice", "V1 a 0 20;E1 out 0 VALUE={exp(v(a))/1g}", math.exp(20) / 1e9),
        ("pspice", "V1 out 0 {pwrs(-2,3)+pwr(-2,3)+limit(9,0,1)}", 1),
        ("pspice", ".param vt=2;X1 out s;.subckt s o;V1 o 0 {vt};.ends", 2),
        ("pspice", "I1 0 out 1;V1 c 0 0.5;S1 out 0 c 0 sw;.model sw VSWITCH(ron=1 roff=100)", 10),
        (
            "pspice",
            ".param a=3 b=4;X1 out s a={b} b={a};.subckt s o params: a=1, b=2;V1 o 0 {10*a+b};.ends",
            43,
        ),
        ("ltspice", "V1 a 0 -2;B1 out 0 V=v(a)**3+v(a)**2.5+if(0.4,1,0)+buf(0.6)", -7),
        ("ltspice", "V1 a 0 1;E1 out 0 a 0 table=(0,0,2,8)", 4),
        ("ltspice", ".param k=1;X1 out s k=5;.subckt s o;V1 o 0 {k};.ends", 5),
        ("hspice", "I1 0 out 1u;R1 out 0 2x", 2),
        ("hspice", "V1 out 0 '(-2)**3'", -8),
        ("hspice", "I1 0 out 1;X1 out s m=2;.subckt s a;R1 a 0 6 m=3;.ends", 1),
    ],
)
def test_one_meaning_in_every_reading(ngspice, dialect, cards, volts):
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeckWarning)
        assert_everywhere(deck(cards, dialect), volts)


@pytest.mark.parametrize(
    "cards",
    [
        "V1 a 0 -3;B1 out 0 V=pwr(v(a),2)",
        "V1 a 0 3;E1 out 0 poly(1) a 0 2",
        "I1 0 out 1;X1 out s m=2;.subckt s a;R1 a 0 6 m=3;.ends",
        ".param k=1;X1 out s k=5;.subckt s o;V1 o 0 {k};.ends",
    ],
)
def test_where_dialects_disagree_the_key_is_named(cards):
    with pytest.raises(ValueError, match=r"line \d: .*`dialect`"):
        deck(cards)


@pytest.mark.parametrize(
    "node",
    ["entrée", "Вход", "$G_VDD", "$N_0001", "~{EN}", "Net-(C1-Pad1)", "all", "time", "d[0]", "a<1>", "value"],
)
def test_any_node_name_works_everywhere(ngspice, node):
    circuit = deck(
        f"V1 in 0 2;R1 in {node} 1k;C1 {node} 0 1;.ic v({node})=1.5;.global {node};X1 out s;"
        f".subckt s o;B1 o 0 V=2*v({node});R1 {node} 0 1k;.ends"
    )
    assert_everywhere(circuit, 2)
    for each in (circuit, Circuit.from_spice(circuit.to_spice())):
        assert each.tran([1e-6], simulator="ngspice").voltage(node)[0] == pytest.approx([1.5], rel=1e-4)


def test_ltspice_global_nodes(ngspice):
    assert_everywhere(deck("V1 $G_VDD 0 3;X1 out s;.subckt s o;E1 o 0 $G_VDD 0 1;.ends"), 3)


@pytest.mark.parametrize(
    ("source", "volts"),
    [
        ("PULSE(0 1 0 1u 1u)", [1, 1]),
        ("PULSE(0 1 0 1u 1u 2u)", [1, 0]),
        ("PULSE(0 1 0 1u 1u 0 10u)", [0.5, 0]),
        ("PWL(0 0 +3u 1 +7u 0)", [0.5, 0.5]),
    ],
)
def test_a_waveform_means_the_same_in_every_version(ngspice, source, volts):
    result = deck(f"V1 out 0 {source}").tran([1.5e-6, 6.5e-6], simulator="ngspice")
    assert result.voltage("out")[0] == pytest.approx(volts, abs=1e-3)


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ("R1 out 0 1;.ic v(otu)=1", "line 3: unknown node 'otu'; did you mean 'out'"),
        ("V1 out 0 1;B1 a 0 V=v(otu)", "line 3: unknown node 'otu'"),
        ("X1 a s gian=2;.subckt s a gain=1;R1 a 0 {gain};.ends", "line 2: .*did you mean 'gain'"),
        ("I1 0 a 1m;D1 a 0 dd;.model dd d(iss=2.5n)", "line 3: .*'iss'; did you mean 'is'"),
        ("I1 0 a 1m;D1 a 0 dd;.model dd d(is=2,5n)", "line 4: .*decimal point"),
        ("X1 a s m=2;.subckt s a;V1 a 0 1;F1 a 0 V1 1;.ends", "line 5: ngspice cannot multiply F1"),
        ("R1 a 0 {r};.if (1);.param r=1;.endif", "line 4: .*whatever the .if"),
        ("V1 a 0 1;B1 b 0 V=(v(a)>3)^(v(a)>0);.backanno", "line 3: . is XOR in LTspice"),
        ("V1 a 0 1;E1 b 0 a 0 10 max=3", "line 3: .*no max"),
        ("V1 a 0 PULSE(0 1 0 1u 1u 1u 4u 3)", "line 2: .*count of cycles"),
        (f"M1 a a 0 0 n w=1u l=2;{BINS}", "line 2: no bin of the model n covers l=2"),
    ],
)
def test_what_would_be_simulated_as_something_else_is_refused(ngspice, cards, message):
    with pytest.raises(ValueError, match=message):
        deck(cards).op()


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ("I1 0 a 1m;D1 a 0 dd;.model dd d(is=1n colour=3)", "line 3: .*no parameter 'colour'"),
        ("V1 a 0 1;.options frobnicate=1", "line 3: the option 'frobnicate'"),
        ("V1 a 0 {agauss(1,0.1,3)}", "line 2: .*nominal"),
        ("V1 a 0 1;X1 a s colour=1;.subckt s a;R1 a 0 1;.ends", "line 3: s has no parameter colour"),
        ("I1 0 a 1m;D1 a 0 dd;.model dd d;.model dd d(n=2)", "line 5: .*namesake at line 4"),
        ("I1 0 a 1;X1 a s;.subckt s a;R1 a 0 1;.ends;.subckt s a;.ends", "line 7: .*namesake at line 4"),
        ("V1 a 0 1;.end;R1 a 0 1", "line 4: all that follows .end"),
        (".param a=3 b=4;X1 o s a={b};.subckt s o a=1 b=2;V1 o 0 {a};.ends", "line 3: as in ngspice, a={b}"),
    ],
)
def test_what_is_passed_over_is_said(ngspice, cards, message):
    with pytest.warns(DeckWarning, match=message):
        assert deck(cards).op().converged


def test_a_ground_that_only_hspice_knows_is_refused():
    with pytest.raises(ValueError, match="line 3: 'gnd!' is ground in HSPICE"):
        deck("V1 a 0 1;R1 a gnd! 1k", "hspice")


def test_a_misreading_is_caught_before_the_search(ngspice, monkeypatch):
    monkeypatch.setattr(elaboration.Elaboration, "_size", lambda _, kind, params: params.update(value=5e-9))
    netlist = Testbench(".param c=1n\nC1 out 0 {c}", ["out"]).netlist
    with pytest.raises(ValueError, match=r"line 2: ngspice reads this deck otherwise.* Hz, v\(out\)"):
        compare_readings(netlist, ["out"])


def test_a_mistyped_include_does_not_find_a_namesake(tmp_path):
    (tmp_path / "a.lib").write_text("R1 out 0 1\n")
    (tmp_path / "deck.cir").write_text("t\nI1 0 out 1\n.include modles/a.lib\n")
    with pytest.raises(ValueError, match=r"line 3: cannot find modles/a\.lib"):
        Circuit.load(tmp_path / "deck.cir")
    (tmp_path / "deck.cir").write_text("t\nI1 0 out 1\n.include C:\\Users\\me\\a.lib\n")
    with pytest.warns(DeckWarning, match="is read in its place"):
        assert Circuit.load(tmp_path / "deck.cir").netlist.element("R1").value == 1


def test_a_run_copies_the_file_that_a_linked_folder_leads_to(tmp_path):
    for name, text in {
        "pdk/models/a.lib": ".include ../common.lib",
        "pdk/common.lib": ".param r=1k",
        "work/common.lib": ".param r=9k",
        "work/bench.cir": "t\n.include link/a.lib\nV1 in 0 2\nRL out 0 {r}",
        "work/a.toml": PROBLEM,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "work" / "link").symlink_to(tmp_path / "pdk" / "models")
    plan = Plan.of(Options(str(tmp_path / "work" / "a.toml"), None, "default", None, {}), 1, 100)
    assert plan.build().spec.bench.netlist.element("RL").value == 1000


def test_only_what_is_used_must_be_sound(ngspice, tmp_path):
    (tmp_path / "a.lib").write_text(
        "Parts, by the maker\n.param bad={nowhere}\n.model odd d(is={nowhere})\n.model\n.machine\n"
        ".subckt far a\n.include gone.lib\n.ends\n.subckt open a\nR1 a 0 1\n"
        ".subckt good a\n.param unused={nowhere}\nR1 a 0 2\n.ends\n"
    )
    (tmp_path / "deck.cir").write_text("t\n.include a.lib\nI1 0 out 1\nX1 out good\n")
    with pytest.warns(DeckWarning) as said:
        assert_everywhere(Circuit.load(tmp_path / "deck.cir"), 2)
    assert len(said) == 3


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        (
            ";".join(
                f".subckt s{n} a;" + "".join(f"X{k} a s{n + 1};" for k in range(9)) + ".ends"
                for n in range(12)
            )
            + ";.subckt s12 a;R1 a 0 1;.ends",
            "limit of 100,000 parts",
        ),
        (";".join(f".subckt s{n} a;X1 a s{n + 1};.ends" for n in range(2000)), "nested over 20 deep"),
        (".subckt s0 a;" * 2000, "nested over 20 deep"),
        (".subckt s0 a;X1 a s0;.ends", "contains itself"),
        (".subckt s0 a;R1 a 0 {f(1)};.ends;.func f(x) {f(x)}", "nested too deeply"),
        (
            ".subckt s0 a;B1 a 0 v=" + "f(" * 40 + "v(a)" + ")" * 41 + ";.ends;.func f(x) {x+x}",
            "cannot read|too large",
        ),
        (".subckt s0 a;B1 a 0 v=" + "limit(0," * 40 + "v(a)" + ",1)" * 40 + ";.ends", "too large"),
        (".subckt s0 a;R1 a 0 {" + "(" * 2000 + "1" + ")" * 2000 + "};.ends", "nested too deeply"),
    ],
    ids=["wide", "deep", "unended", "itself", "recursive", "doubling", "doubling in translation", "brackets"],
)
def test_what_would_never_end_is_refused(cards, message):
    with pytest.raises(ValueError, match=message):
        deck(f"X1 a s0;{cards}")


@pytest.fixture
def cornered(tmp_path):
    """A bench whose files are gone once it is loaded, as are a resumed run's copies."""
    folder = tmp_path / "bench"
    folder.mkdir()
    (folder / "pdk.lib").write_text(".lib tt\n.param k=1\n.endl\n.lib ss\n.include ss.inc\n.endl\n")
    (folder / "ss.inc").write_text(".param k=3\n")
    (folder / "deck.cir").write_text(
        "t\n.lib pdk.lib tt\n.param supply=2\nV1 in 0 {supply}\nRL out 0 1k\n.model dd d(is={k*1p})\n"
        ".subckt unit a b r=1k\nR1 a mid {k*r/2}\nVs mid c 0\nR2 c b {k*r/2}\n.ends\n"
    )
    netlist = Circuit.load(folder / "deck.cir").netlist
    shutil.rmtree(folder)
    return netlist.extended([Element("X1", ("in", "out"), model="unit")], netlist.models, netlist.subcircuits)


@pytest.mark.parametrize(
    ("corner", "volts"),
    [({}, 1), ({"lib": "SS"}, 0.5), ({"Supply": "4"}, 2), ({"v1": 6, "RL": 2e3}, 4), ({"k": 9}, 0.2)],
)
def test_corners(ngspice, cornered, corner, volts):
    for netlist in (cornered, pickle.loads(pickle.dumps(cornered)), replace(cornered, title="other")):
        result = Ngspice().run(netlist, Analysis.op(), corner=corner)
        assert result.voltage("out") == pytest.approx([volts])
        assert result.voltage("x1.mid") == pytest.approx((result.voltage("in") + volts) / 2)
        assert result.current("x1.Vs") == pytest.approx(-result.current("V1"))
        assert Circuit.from_spice(netlist.to_spice(corner=corner)).op().voltage("out") == pytest.approx(
            [volts]
        )
    assert compare_readings(cornered, corner=corner)


def test_a_corner_names_what_the_deck_has(cornered):
    assert cornered.corner_keys() == ["temp", "lib", "k", "supply", "V1", "RL"]
    for corner, message in [
        ({"suply": 1}, "did you mean 'supply'"),
        ({"lib": "ff"}, "choose from tt, ss"),
        ({"k": "x"}, "a number"),
    ]:
        with pytest.raises(ValueError, match=message):
            cornered.flatten(corner)


def test_a_part_follows_the_corner_and_shares_its_model(cornered):
    one, other = (
        cornered.flatten_part(Element(name, ("a", "0"), model="dd"), {"lib": "ss"}) for name in ("D1", "D2")
    )
    assert one.instances[0].model is other.instances[0].model
    assert one.instances[0].model.params == {"is": pytest.approx(3e-12)}


def test_a_model_that_follows_the_temperature_needs_one():
    netlist = deck("D1 a 0 dd;.model dd d(js={1p*temper})").netlist
    assert netlist.flatten().lacking
    assert netlist.flatten({"temp": 50}).instances[0].model.params == {"is": pytest.approx(50e-12)}


def test_netlists_that_a_program_makes_or_edits():
    half = Subcircuit(
        "half", ("a", "b"), Netlist(elements=(Element("R1", ("a", "b"), extra="{r}"),)), {"r": "1k"}
    )
    parts = (
        Element("V1", ("in", "0"), 2),
        Element("X1", ("in", "out"), model="half"),
        Element("R1", ("out", "0"), 1e3),
    )
    netlist = Circuit.from_spice(Netlist("t", parts, subcircuits=(half,)).to_spice()).netlist
    edited = replace(netlist, elements=(*netlist.elements[:2], replace(netlist.elements[2], value=3e3)))
    assert [Circuit(each).op().voltage("out")[0] for each in (netlist, edited)] == pytest.approx([1, 1.5])
    diode = deck("D1 a 0 dd;.model dd d(is=1p)").netlist.extended((), [Model("DD", "d", {"is": 2e-12})])
    assert diode.flatten().instances[0].model.params == {"is": 2e-12}


def test_sizes_are_scaled_and_choose_their_bin(ngspice):
    netlist = deck(
        f".option scale=1u;V1 a 0 1;R1 a d 1k;M1 d a 0 0 n w=8 l=1 nf=4 ad=2;M2 d a 0 0 n w=8 l=1;{BINS}"
    ).netlist
    first, second = netlist.flatten().instances[2:]
    assert first.params == pytest.approx({"w": 8e-6, "l": 1e-6, "nf": 4, "ad": 2e-12}, abs=0)
    assert (first.model.name, second.model.name) == ("n.1", "n.2") and compare_readings(netlist)
    plain = Ngspice(native=False).run(netlist, Analysis.op()).voltage("d")
    assert plain == pytest.approx(Ngspice().run(netlist, Analysis.op()).voltage("d"))
    assert compare_readings(deck("V1 a 0 2;R1 a d 1k;M1 d a 0 0 n w=8u l=1u;.model n nmos").netlist)


def test_binned_models_and_wholly_tied_subcircuits_are_devices():
    bench = Testbench(
        f"V1 a 0 1;{BINS};.subckt load p q r=1;R1 p q {{r}};.ends".replace(";", "\n"), ["a", "0"]
    )
    parts = [
        Part("n", {"w": (1e-6, 9e-6)}, {"l": 1e-6}),
        Part("load", {"r": (1, 9)}, tied={"p": "a", "q": "0"}),
    ]
    assert [component.terminals for component in device_set(bench, parts).components] == [
        ("d", "g", "s", "b"),
        (),
    ]


def test_a_problem_file_states_its_dialect(ngspice, tmp_path):
    (tmp_path / "bench.cir").write_text("t\nV1 a 0 -3\nE1 in 0 VALUE={PWR(V(a),2)}\nR1 out 0 1k\n")
    (tmp_path / "a.toml").write_text(PROBLEM)
    with pytest.raises(ValueError, match="`dialect`"):
        ProblemFile.load(tmp_path / "a.toml")
    (tmp_path / "a.toml").write_text(f'dialect = "pspice"\n{PROBLEM}')
    assert Circuit(ProblemFile.load(tmp_path / "a.toml").spec.bench.netlist).op().voltage(
        "in"
    ) == pytest.approx([9])


@sky130
@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs the ngspice program")
@pytest.mark.parametrize("lib", ["tt", "ss"])
def test_sky130_gives_what_the_program_gives_from_the_users_files(ngspice, tmp_path, lib):
    bench = f"t\n.lib {SKY130} %s\nV1 vdd 0 1.8\nR1 vdd out 2k\n"
    part = Element(
        "X1", ("out", "out", "0", "0"), model="sky130_fd_pr__nfet_01v8", params={"w": 8, "l": 0.5, "m": 4}
    )
    netlist = Circuit.from_spice(bench % "tt").netlist.extended([part])
    assert compare_readings(netlist, corner={"lib": lib})
    volts = Ngspice().run(netlist, Analysis.op(), corner={"lib": lib}).voltage("out")[0]
    users = f"{bench % lib}{part.to_spice()}\n.op\n.end\n"
    for text, start in ((users, "set ngbehavior=hsa"), (netlist.to_spice([".op"], {"lib": lib}), "*")):
        (tmp_path / ".spiceinit").write_text(f"{start}\nset num_threads=1\n")
        (tmp_path / "a.cir").write_text(text)
        output = subprocess.run(
            ["ngspice", "-b", "a.cir"], cwd=tmp_path, capture_output=True, text=True
        ).stdout
        np.testing.assert_allclose(float(output.split("\tout ")[1].split()[0]), volts, rtol=1e-3)
