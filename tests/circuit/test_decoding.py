"""Genomes to circuits and back."""

import random

import numpy as np
import pytest

import deap_age as age
from deap_age.circuit import Circuit, Part, Testbench, decode, device_set, encode

BENCH = Testbench(
    "Vc in 0 5\nRc in vcc 1k\nRL out 0 10k\nRn n1 0 1\n.model nch nmos(rd=5)\n.model sig d(rs=2)\n"
    ".subckt clamp x y\nD1 x m sig\nR1 m y 100\n.ends\n.subckt line x y\nT1 x 0 y 0 z0=50 td=1n\n.ends",
    ["vcc", "out", "0"],
)
BIPOLAR = device_set(BENCH, ["BC846B", "BC856B"])
NMOS = Part("nch", {"w": (1e-5, 2e-4)}, {"l": 1e-5}, {"b": "0"})
MIXED = device_set(BENCH, ["BC846B", NMOS, "sig", "clamp", "C", "L"])
MOTIF = "ACEGIKMOQSUWYB"


def parts(circuit):
    return [(part.kind, part.nodes, part.value) for part in circuit.netlist.elements[4:]]


def linked(dset, motifs=12):
    """A random genome whose terminals are made of a few motifs, so that many link and some merge."""
    stock = [dset.random_sequence(random.randint(4, 15)) for _ in range(motifs)]
    kinds = [*dset.ports, *random.choices(dset.kinds, k=7)]
    return [
        "".join(
            dset.gene_text(
                kind,
                ["".join(random.sample(stock, random.randint(0, 2))) for _ in kind.terminals],
                [
                    dset.fixed_sequence[: random.randrange(12)][:: random.choice((1, -1))]
                    for _ in kind.parameters
                ],
            )
            for kind in kinds
        )
    ]


@pytest.mark.parametrize(("letters", "ohms"), [(4, 1e6), (8, 10**3.5), (12, 10), (13, 10**0.375)])
def test_a_score_gives_its_resistor(letters, ohms):
    genome = [f"IOPTA{MOTIF[:letters]}TERM", f"IOPTB{MOTIF[:letters]}TERM"]
    assert parts(decode(genome, BIPOLAR)) == [("R", ("vcc", "out"), pytest.approx(ohms))]


def test_a_weak_score_gives_nothing_and_copies_of_a_port_add():
    assert parts(decode(["IOPTAACETERMIOPTBACETERM"], BIPOLAR)) == []
    twice = decode(["IOPTAACEGTERMIOPTBACEGTERMIOPTBACEGTERM"], BIPOLAR)
    assert parts(twice) == [("R", ("vcc", "out"), pytest.approx(5e5))]


def test_merged_ports_keep_their_names():
    result = decode([f"IOPTA{MOTIF}TERMIOPTB{MOTIF}TERM"], BIPOLAR).op()
    assert result.voltage("vcc") == result.voltage("out") == pytest.approx(50 / 11)


def test_merged_and_dangling_terminals_avoid_the_benchs_names():
    circuit = decode([f"IOPTB{MOTIF}TERMNBJT{MOTIF}TERM{MOTIF}TERMTERM"], BIPOLAR)
    assert parts(circuit) == [("Q", ("out", "out", "n2"), None), ("R", ("n2", "0"), pytest.approx(1e9))]


def test_gates_that_touch_only_each_other_get_a_path_to_ground():
    gene = MIXED.gene_text(MIXED.devices[1], ["", MOTIF[:8], ""], [""])
    assert decode([gene, gene], MIXED).op().converged


def test_an_empty_genome_is_the_bench():
    assert decode([], BIPOLAR).op().voltage("vcc") == pytest.approx(5)


def test_the_written_deck_is_the_circuit_that_was_simulated():
    solved = 0
    for _ in range(150):
        circuit = decode(linked(MIXED), MIXED)
        ours, read = (
            each.op([0, 80], "builtin") for each in (circuit, Circuit.from_spice(circuit.to_spice()))
        )
        assert ours.converged == read.converged
        if ours.converged:
            solved += 1
            assert ours.voltage("out") == pytest.approx(read.voltage("out"), abs=1e-5)
    assert solved > 100


def test_only_circuits_with_a_foreign_device_go_to_ngspice(ngspice):
    dset = device_set(BENCH, ["BC846B", "line"])
    genes = [dset.gene_text(device, [""] * len(device.terminals)) for device in dset.devices]
    assert [decode([gene], dset).op().simulator for gene in genes] == ["builtin", "ngspice"]


def test_encoding_reverses_decoding():
    for _ in range(40):
        circuit = decode(linked(MIXED, motifs=25), MIXED)
        again = decode(encode(circuit, MIXED), MIXED)
        devices = [[part[0] for part in parts(each) if part[0] != "R"] for each in (circuit, again)]
        assert devices[0] == devices[1]
        before, after = circuit.op(), again.op()
        if before.converged and after.converged:
            assert after.voltage("out") == pytest.approx(before.voltage("out"), abs=1e-3)


def test_a_known_design_keeps_its_behaviour():
    deck = "t\nVc in 0 5\nRc in vcc 1k\nRL out 0 10k\n"
    deck += "R1 vcc m 2.2k\nR2 m b 4.7k\nR3 b 0 10k\nQ1 vcc b out BC846B\n"
    known = Circuit.from_spice(deck + age.circuit.BC846B.to_spice())
    again = decode(encode(known, BIPOLAR), BIPOLAR)
    assert again.op().voltage("out") == pytest.approx(known.op().voltage("out"), rel=0.005)


def test_each_part_that_cannot_be_encoded_is_named():
    known = Circuit.from_spice("t\nR1 vcc out 1G\nC1 out 0 1u\nR2 in out 1k")
    with pytest.raises(age.CannotEncode, match=r"R1 has 1e\+09.*C1 .* not among .*R2 touches in"):
        encode(known, BIPOLAR)


@pytest.mark.parametrize(
    "dset",
    [
        BIPOLAR,
        age.DeviceSet(
            [age.Device("x", "aab", ("p", "q"))],
            alphabet="abcdefghijklmnopqrstuvwxyz012345",
            terminal_token="00",
            parameter_token="11",
        ),
    ],
)
def test_encoded_links_have_their_scores_and_no_others_arise(dset):
    genes = [(dset.devices[0], [])] * 10
    count = 10 * len(dset.devices[0].terminals)
    links = {tuple(sorted(random.sample(range(count), 2))): random.randint(20, 68) for _ in range(40)}
    scores = np.triu(age.express(age.encode(genes, links.items(), dset), dset).scores, 1)
    assert {(a, b): scores[a, b] for a, b in np.argwhere(scores >= 20)} == links


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        ("BC846", "did you mean 'BC846B'"),
        (Part("nch", {"width": (1, 2)}), "parameter of nch 'width'"),
        (Part("nch", tied={"bulk": "0"}), "pin of nch 'bulk'"),
        (Part("nch", tied={"b": "vss"}), "node 'vss'"),
        (Part("C", {"value": (1e-6, 1e-9)}), "must be below"),
        (Part("C", fixed={"value": -1e-9}), "value of C must be above 0"),
    ],
)
def test_a_mistaken_device_is_named(device, cause):
    with pytest.raises(ValueError, match=cause):
        device_set(BENCH, [device])


def test_one_name_is_not_a_list_of_devices():
    with pytest.raises(ValueError, match="must be a list"):
        device_set(BENCH, "CL")


def test_arguments_of_the_wrong_kind_are_named():
    with pytest.raises(TypeError, match="device_set"):
        decode(["A"], age.DeviceSet([], ["p"]))
    with pytest.raises(ValueError, match=r"Circuit\.load"):
        Circuit.from_spice("amplifier.cir")
