"""Corners, benches and devices' options, against ngspice on decks that are written out here."""

import itertools
import pickle
import random

import numpy as np
import pytest

import deap_age as age
from circuit.small_problems import FOREIGN, MODELS, circuit, problem
from deap_age.circuit import (
    Circuit,
    Goal,
    Part,
    Specification,
    Testbench,
    cost,
    decode,
    device_set,
    encode,
    fixed_topology,
    mutDesign,
    mutSize,
)
from deap_age.circuit.goals.objective import Variables, _size_knobs
from deap_age.circuit.goals.trial import Trial

BENCH = """.param load=10k drive=1
Vcc vcc 0 9\nVin src 0 DC 0 AC {drive} SIN(0 10m 1k)\nRs src tap 600\nCin tap in 1u\nRL out 0 {load}"""
STAGE = "R1 vcc in 100k\nR2 in 0 22k\nQ1 out in e BC846B\nR3 vcc out 4.7k\nR4 e 0 1k\nC1 e 0 1u"
GOALS = [
    Goal("op", "v(out)", lower=1),
    Goal("op", "-v(vcc) * i(Vcc)", aim="min"),
    Goal("dc Vcc 7 9 1", "v(vcc, out)", lower=1, corners={"Rs": [50, 600]}),
    Goal("dc temp 0 50 25", "v(out)", lower=1),
    Goal("ac dec 3 10 1meg", "vdb(out)", lower=0, within=[100, 1e5], corners={"drive": [1, 2]}),
    Goal("ac dec 3 10 1meg", "at(phase(v(out) / v(in)), 1k)", upper=200),
    Goal("noise v(out) Vin dec 5 20 20k", "inoise", upper="5u"),
    Goal("noise v(out) Vin dec 5 20 20k", "onoise", upper="1m"),
    Goal("tran 20u 2m", "pp(v(out))", lower=0.01, corners={"temp": 27}),
]
CORNERS = {"temp": [0, 60], "load": ["5k", "1meg"]}


@pytest.fixture(scope="module")
def stage():
    return problem(BENCH, "vcc in out 0", ["BC846B", "C"], GOALS, corners=CORNERS)


def test_every_kind_of_goal_and_corner_agrees_with_ngspice(stage, ngspice):
    ours, theirs = (stage.observe(circuit(STAGE), simulator) for simulator in ("builtin", "ngspice"))
    assert [len(cases) for cases in stage.sheet.cases] == [4, 4, 8, 2, 8, 4, 4, 4, 2]
    for goal, points in zip(stage.goals, stage.slices, strict=True):
        assert ours[points] == pytest.approx(theirs[points], rel=3e-3 if goal is stage.goals[-1] else 1e-4)


def test_a_corner_is_the_deck_with_those_values_written_in(tmp_path):
    (library := tmp_path / "process.lib").write_text(
        "".join(
            f".lib {name}\n.model nx nmos vto={vto} kp=1m\n.endl\n"
            for name, vto in (("ss", 0.9), ("ff", 0.5))
        )
    )
    deck = '.lib "{path}" {lib}\n.param gate={gate}\nVcc vcc 0 {vcc}\nVin in 0 {{gate}}'
    deck += "\nRL out 0 {rl}\nIb 0 out {ib}"
    corners = {
        "lib": ["ss", "FF"],
        "gate": [2, 3],
        "Vcc": [4, 5],
        "RL": ["1k", "2k"],
        "Ib": "1u",
        "temp": [0, 80],
    }
    bench = deck.format(path=library, lib="ss", gate=1, vcc=1, rl=1, ib=0)
    spec = problem(bench, "vcc in out 0", ["nx"], [("op", "v(out)", 1)], corners=corners)
    genome = encode(circuit("M1 vcc in out out nx\n.model nx nmos"), spec.dset)
    wanted = []
    for lib, gate, vcc, rl in itertools.product(*list(corners.values())[:4]):
        text = deck.format(path=library, lib=lib, gate=gate, vcc=vcc, rl=rl, ib="1u")
        wanted += [*Circuit.from_spice(f"t\n{text}\nM1 vcc in out out nx").op([0, 80]).voltage("out")]
    assert spec.observe(decode(genome, spec.dset)) == pytest.approx(wanted)
    assert spec.sheet.corner_of(0, 31) == {"lib": "ff", "gate": 3, "vcc": 5, "rl": 2e3, "temp": 80}
    with pytest.raises(ValueError, match=r"corners: .*'?fs"):
        problem(bench, "vcc in out 0", ["nx"], [("op", "v(out)", 1)], corners={"lib": "fs"})


def test_corners_that_differ_only_in_signals_share_an_operating_point(stage):
    assert len(set(stage.sheet.benches[0].biases)) < len(stage.sheet.benches[0].corners)


def test_a_second_bench_has_its_own_corners_and_names():
    other = Testbench(".param volts=1\nV1 in 0 {volts}\nR1 out n1 1k\nR2 n1 0 2k", ["0", "out", "in"])
    goals = [("op", "v(out)", 1), Goal("op", "v(n1)", 1, bench=other)]
    spec = problem("V1 in 0 2\nRL out 0 1k", "in out 0", [], goals, corners={"volts": [4, 8], "RL": "3k"})
    genome = encode(circuit("Ra in m 400\nRb m out 600"), spec.dset)
    assert spec.observe(decode(genome, spec.dset)) == pytest.approx([1.5, 2, 4], rel=1e-5)
    assert decode(genome, spec.dset).netlist.elements[-1].to_spice().startswith("R4 n2 out")


DEVICES = [
    Part("nm", {"w": (1e-6, 1e-4), "m": (1, 8)}, choices={"l": [1e-6, 2e-6]}, tied={"b": "0"}, avt=5e-3),
    Part("amp", {"gain": (10, 1e4)}, spread={"ohms": 0.2, "gain": 0.3}),
    Part("zener", {"area": (1, 10)}, spread={"rs": 0.2}),
    Part("L", q=(20, 1e4)),
    Part("C", choices={"value": [1e-9, 1e-8]}, spread=0.2),
]
MIXED = """X1 in n a amp gain=300\nR1 a n 10k\nR2 n 0 1k\nM1 vcc a out 0 nm w=20u l=2u m=3
R3 vcc z 300\nD1 0 z zener 2\nX2 z out lossy_L value=1\nC1 out 0 10n
.subckt lossy_L p n params: value=1\nR1 p m {value*2*3.14159265*1e4/20}\nL1 m n {value}\n.ends"""
MIXED_GOALS = [
    ("op", "v(out)", 1),
    ("dc Vin 0.4 0.6 0.1", "i(Vcc)", -1),
    ("ac dec 1 1k 1meg", "vdb(out)", 1),
    ("noise v(out) Vin dec 2 100 10k", "inoise", 1),
    ("tran 10u 1m", "rms(v(out))", 1),
]


@pytest.fixture(scope="module")
def mixed():
    bench = "Vcc vcc 0 9\nVin in 0 DC 0.5 AC 1 SIN(0.5 0.1 2k)\nRL out 0 1k"
    return problem(bench, "vcc in out 0", DEVICES, MIXED_GOALS, corners={"temp": [0, 70]})


def test_sizes_of_every_kind_run_embedded_and_agree_with_ngspice(mixed, ngspice):
    evolved = decode(encode(circuit(MIXED), mixed.dset), mixed.dset)
    assert mixed.obstacle == "" and evolved.design.kinds.max() == mixed.dset.kit.resistor
    assert mixed.observe(evolved) == pytest.approx(mixed.observe(evolved, "ngspice"), rel=2e-3)
    plain = Circuit.from_spice(f"t\nVcc vcc 0 9\nVin in 0 0.5 AC 1\nRL out 0 1k\n{MIXED}{MODELS}")
    wanted = mixed.goals[2].observe(plain, "ngspice").ravel()
    assert mixed.observe(circuit(MIXED))[mixed.slices[2]] == pytest.approx(wanted, abs=1e-3)


def test_choices_and_counts_are_never_between_their_values(mixed):
    seen = set()
    for _ in range(60):
        for part in decode(age.genRandom(mixed.dset), mixed.dset).netlist.elements:
            seen |= {(name, part.params[name]) for name in "lm" if part.kind == "M"}
            seen |= {("c", part.value)} if part.kind == "C" else set()
    assert {value for name, value in seen if name != "m"} == {1e-6, 2e-6, 1e-9, 1e-8}
    assert {1, 2} <= {value for name, value in seen if name == "m"} <= set(range(1, 9))


@pytest.mark.parametrize(("name", "parts"), [("stage", STAGE), ("mixed", MIXED)], ids=["stage", "mixed"])
def test_slopes_are_those_of_finite_differences(request, name, parts):
    spec = request.getfixturevalue(name)
    design, kit = spec.design(circuit(parts)), spec.dset.kit
    sizes = [
        (p, at, size) for p, k in enumerate(design.kinds) for at, size in enumerate(kit.components[k].sizes)
    ]
    places = [(part, at) for part, at, size in sizes if not size.choices]
    numbers = np.full(design.values.shape, -1, np.int32)
    numbers[tuple(np.transpose(places))] = range(len(places))
    trial, variables = Trial(spec.schedule, design, traced=True), Variables(numbers, len(places))
    rows = np.arange(spec.schedule.size)
    slopes, _ = trial.slopes(rows, "sizes", lambda *mounted: _size_knobs(variables, *mounted))
    step, differences = 3e-3, np.empty_like(slopes)
    for variable in range(len(places)):
        factors = np.exp(step * (numbers == variable))
        up, down = (
            Trial(spec.schedule, design._replace(values=design.values * f)) for f in (factors, 1 / factors)
        )
        differences[:, variable] = (up.values - down.values) / (2 * step)
    assert (np.abs(slopes - differences).max(axis=1) <= 0.02 * np.abs(differences).max(axis=1)).all()


ODD = """.subckt odd a b params: k=2
R1 a b {1k*min(k,5)}
.ends
.subckt picky a b params: k=2
R1 a b {1k*sqrt(abs(k-5)-1)}
.ends
"""


def test_a_parameter_that_is_no_power_law_is_simulated_deck_by_deck():
    spec = problem(
        ODD + "V1 in 0 2\nRL out 0 1k", "in out 0", [Part("odd", {"k": (1, 9)})], [("op", "v(out)", 0.5)]
    )
    assert "parameter k" in spec.obstacle
    genome = encode(circuit(ODD + "X1 in out odd k=8"), spec.dset)
    assert spec.observe(decode(genome, spec.dset)) == pytest.approx([1 / 3])
    assert decode(genome, spec.dset).op(simulator="builtin").voltage("out") == pytest.approx(1 / 3)


def test_a_size_that_cannot_be_simulated_is_a_penalty_but_a_broken_device_is_an_error(ngspice):
    bench, goals = ODD + "V1 in 0 2\nRL out 0 1k", [("op", "v(out)", 0.5)]
    spec = problem(bench, "in out 0", [Part("picky", {"k": (1, 9)})], goals)
    design = spec.built(encode(circuit(ODD + "X1 in out picky k=2"), spec.dset))
    genome = age.circuit.coding.write_back.write_back(design._replace(values=np.array([[5.0]])), spec.dset)
    assert spec.evaluate(genome).koza == 1e12 and cost(genome, spec) > cost([], spec)
    mutDesign(genome, spec, 30)
    spec = problem(
        ".subckt bad a b\nQ1 a b 0 qx\n.model qx npn level=77\n.ends\nV1 in 0 2\nRL out 0 1k",
        "in out 0",
        ["bad"],
        goals,
    )
    with pytest.raises(ValueError, match="devices: bad"):
        spec.evaluate([spec.dset.gene_text(spec.dset.devices[0], ["", ""])])


def test_a_search_runs_in_ngspice(ngspice):
    goals = [Goal("op", "v(out)", 2, tolerance=0.2), Goal("ac lin 1 1k 1k", "vdb(out)", upper=-6)]
    spec = problem("V1 in 0 DC 5 AC 1\nRL out 0 1k" + FOREIGN, "in out 0", ["BC846B", "C"], goals)
    for _ in range(2):
        assert cost(age.genRandom(spec.dset), spec)[0] > 0
    genome = encode(circuit("R1 in out 200"), spec.dset)
    mutSize(genome, spec, 40)
    assert spec.evaluate(genome).hits == spec.points


def test_models_without_charges_run_embedded_at_dc_unless_the_deck_has_options(ngspice):
    bench = "V1 in 0 1.2 AC 1\nRL out 0 10k\n.model old nmos level=3 vto=0.4 tox=20n delta=2"
    device = Part("old", {}, {"w": 1.7e-6, "l": 2e-6}, {"b": "0"})
    parts = circuit("M1 in in out 0 old w=1.7u l=2u\n.model old nmos")
    spec = problem(bench, "in out 0", [device], [("op", "v(out)", 1)])
    assert spec.obstacle == "" and cost(encode(parts, spec.dset), spec) < cost([], spec)
    assert spec.observe(parts) == pytest.approx(spec.observe(parts, "ngspice"), rel=2e-3)
    assert "capacitances" in problem(bench, "in out 0", [device], [("ac lin 1 1 1", "v(out)", 1)]).obstacle
    for option in ("gmin=1n", "tnom=80"):
        assert option[:4] in problem(f"{bench}\n.options {option}", "in out 0", [device], spec.goals).obstacle


def test_a_built_transistor_is_never_scaled_from_the_table_of_another_width(ngspice):
    bench = "V1 in 0 1.2\nRL out 0 10k\n.model narrow nmos level=3 vto=0.4 tox=20n delta=2"
    device = Part("narrow", {"w": (1e-6, 1.7e-6)}, {"l": 2e-6}, {"b": "0"})
    spec = problem(bench, "in out 0", [device], [("op", "v(out)", 1)])
    genome = encode(circuit("M1 in in out 0 narrow w=1.4u l=2u\n.model narrow nmos"), spec.dset)
    built = spec.circuit(spec.built(genome))
    assert spec.parts(built)[0].params["w"] == pytest.approx(1.4e-6, rel=0.005)
    assert spec.observe(built) == spec.observe(built, "ngspice")
    mutSize(genome, spec, 20)
    built = spec.circuit(spec.built(genome))
    assert spec.parts(built)[0].params["w"] in (1e-6, 1.7e-6) and built.op().simulator == "builtin"
    assert spec.observe(built) == pytest.approx(spec.observe(built, "ngspice"), rel=2e-3)


def test_a_worker_gets_all_that_it_needs(mixed, tmp_path):
    (curve := tmp_path / "curve.csv").write_text("0,0\n1,1\n")
    spec = Specification(mixed.bench, mixed.dset, [Goal("dc Vin 0 1 0.5", "v(out)", curve), *mixed.goals])
    curve.unlink()
    genome = encode(circuit(MIXED), spec.dset)
    shorted = [spec.dset.gene_text(port, [20 * "A"]) for port in spec.dset.ports[1:3]]
    wanted, copy = cost(genome, spec), pickle.loads(pickled := pickle.dumps(spec))
    assert cost(genome, copy) == wanted and len(pickled) < 60_000
    assert decode(shorted, copy.dset).to_spice() == decode(shorted, spec.dset).to_spice()


PAIR = """Qleft a in tail BC846B\nQright out ref tail BC846B\nRleft vcc a 3k\nRright vcc out 3.3k
Rtail tail 0 2k\nRtop vcc ref 10k\nRbottom ref 0 5k\nDclamp 0 out zener\nCa a f 1n\nCb f 0 1n
Rf f 0 1meg"""


@pytest.fixture(scope="module")
def sizing():
    bench = Testbench("Vcc vcc 0 9\nVin in 0 3\nRL out 0 100k" + MODELS, ["vcc", "in", "out", "0"])
    free = device_set(bench, ["BC846B", Part("C", limit=1)])
    dset = fixed_topology(free, circuit(PAIR), [["Rleft", "rright"]], ["Rtop", "Dclamp", "Qleft"])
    return Specification(bench, dset, [Goal("op", "v(out)", 4, tolerance=1)], series="E24")


def test_sizing_keeps_names_frozen_parts_and_matches_whatever_the_operators(sizing):
    given = {part.name: part for part in circuit(PAIR).netlist.elements}
    population = [encode(circuit(PAIR), sizing.dset) for _ in range(2)]
    for _ in range(8):
        mutDesign(population[0], sizing, 30)
        age.mutGenome(population[1], sizing.dset, substitution=0.003)
        age.cxHomologous(*population)
        random.shuffle(population)
        for genome in population:
            parts = {part.name: part for part in sizing.parts(decode(genome, sizing.dset))}
            assert [(p.name, p.nodes) for p in parts.values()] == [(p.name, p.nodes) for p in given.values()]
            assert parts["Rleft"].value == parts["Rright"].value
            assert [parts[name] for name in ("Rtop", "Dclamp")] == [
                given[name] for name in ("Rtop", "Dclamp")
            ]
    mutSize(population[0], sizing)
    assert sizing.evaluate(population[0]).hits == 1


def test_a_given_circuit_with_a_floating_node_is_refused(sizing):
    dset = fixed_topology(device_set(sizing.bench, ["C"]), circuit("C1 in f 1n\nC2 f out 1n"))
    with pytest.raises(ValueError, match="start: the node 'f' has no DC path"):
        Specification(sizing.bench, dset, sizing.goals).check()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frozen": ["Dclam"]}, "frozen: unknown part 'Dclam'; did you mean 'Dclamp'"),
        ({}, "Dclamp 0 out zener is not among the devices"),
        ({"frozen": ["Dclamp"], "matched": [["Rtop", "Ca"]]}, "matched: Rtop and Ca are not one kind"),
        ({"frozen": ["Dclamp"], "matched": ["Rtop", "Rtail"]}, "matched: give a list"),
    ],
)
def test_mistakes_in_sizing(sizing, options, cause):
    with pytest.raises(ValueError, match=cause):
        fixed_topology(device_set(sizing.bench, ["BC846B", "C"]), circuit(PAIR), **options)


@pytest.mark.parametrize(
    ("devices", "rules", "cause"),
    [
        ([], {"corners": {"laod": [1]}}, "corners: unknown corner key 'laod'; did you mean 'load'"),
        ([], {"corners": {"lib": "tt"}}, "unknown corner key 'lib'"),
        ([], {"corners": {"load": []}}, "one or more values"),
        ([], {"corners": {"temp": -300}}, "corners: temperatures are in °C"),
        ([], {"corners": dict.fromkeys(["load", "Rs", "Vcc"], range(1, 101))}, "1,000,000 combinations"),
        ([], {"ignore": ["startup"]}, "did you mean 'start-up'"),
        ([], {"min_yield": 95}, "such as 0.95"),
        ([], {"part_tolerance": {"R": 5}}, "a fraction"),
        ([Part("C", avt=1e-3)], {}, "mismatch of a MOSFET"),
        ([Part("zener", q=(50, 1e6))], {}, "quality of an inductor"),
        ([Part("zener", ratings={"powr": 1})], {}, "did you mean 'power'"),
        ([Part("zener", spread={"bvv": 0.1})], {}, "did you mean 'bv'"),
        ([Part("amp", spread=0.1)], {}, "as a table, by parameter"),
        ([Part("nm", choices={"m": [1, 1.5]})], {}, "whole numbers"),
        ([Part("nm", choices={"l": []})], {}, "one or more choices"),
        ([Part("R", fixed={"value": 1e3})], {}, "R takes only"),
    ],
)
def test_mistakes_name_their_cause(devices, rules, cause):
    with pytest.raises(ValueError, match=cause):
        problem(BENCH, "vcc in out 0", devices, [("op", "v(out)", 1)], **rules)
