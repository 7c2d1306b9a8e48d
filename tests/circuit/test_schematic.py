import random
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import DisjointSet

from deap_age.circuit import Circuit, Testbench
from deap_age.circuit.delivery.schematic import Symbol, draw_schematic, placement, symbol_of
from deap_age.circuit.delivery.schematic.sheet import lay_out
from deap_age.circuit.netlist.parts import Element

RESULTS = Path(__file__).parents[2] / "benchmarks" / "results"
MODELS = """
.model BC846B npn
.model BC856B pnp
.model NM nmos
.model PM pmos
.model JN njf
.model JP pjf
.model DD d
.subckt OA plus minus output
.ends
.subckt OA5 out vee inn vcc inp
.ends
.subckt box a b c
.ends
.subckt sky130_fd_pr__nfet_01v8 d g s b w=1 l=1
.ends
.subckt sky130_fd_pr__pfet_01v8 d g s b w=1 l=1
.ends
"""


def netlist_of(text):
    return Circuit.from_spice(text.replace(".end\n", "") + MODELS).netlist


def sheet_of(netlist, ports=(), volts=None):
    return lay_out(netlist.elements, ports, partial(symbol_of, netlist=netlist), volts or {})


@cache
def textbook(name):
    netlist = netlist_of((RESULTS / "datasheets" / "textbook" / f"{name}.cir").read_text())
    return netlist, sheet_of(netlist, ["in", "inp", "inn", "a", "b", "bias", "out", "vdd", "vcc", "0"])


@pytest.fixture
def hasty(monkeypatch):
    """A poor placement is quick, and harder to wire."""
    monkeypatch.setattr(placement, "_MOVES", 6000)
    monkeypatch.setattr(placement, "_MOST_AT_ONCE", 3000)


def points_of(start, end):
    assert start.real == end.real or start.imag == end.imag
    return set(np.linspace(start, end, round(abs(end - start)) + 1).round())


def assert_reads_as(sheet, netlist):
    """Follow the lines as a reader does: they join where one ends or has a dot, and flags join by name."""
    pieces = [(points_of(*wire), set(wire)) for wire in sheet.wires]
    pieces += [({flag.point, flag.node},) * 2 for flag in sheet.flags]
    nodes = {}
    for part, pose in sheet.parts:
        if element := netlist.element(part.name) if part.shape != "port" else None:
            on = dict(zip(symbol_of(element, netlist).pins, element.nodes, strict=True))
        for role, pin in zip(part.pins, pose.pins, strict=True):
            nodes[len(pieces)] = on[role] if element else part.name
            pieces.append(({pin}, {pin}))
            assert any(abs(stroke - pin).min() < 1e-9 for stroke in pose.strokes)
        inside = pose.body.points(0) - {*pose.thread, *pose.pins}
        assert all(inside.isdisjoint(points_of(*wire)) for wire in sheet.wires)
    nets = DisjointSet(range(len(pieces)))
    for a, (points, ends) in enumerate(pieces):
        for b, (others, _) in enumerate(pieces):
            if (ends | (points & set(sheet.dots))) & others:
                nets.merge(a, b)
    pairs = {(nets[piece], node) for piece, node in nodes.items()}
    assert len(pairs) == len({net for net, _ in pairs}) == len(set(nodes.values()))
    assert {(nets[len(sheet.wires) + at], flag.node) for at, flag in enumerate(sheet.flags)} <= pairs
    assert {part.name for part, _ in sheet.parts} >= {element.name for element in netlist.elements}


@pytest.mark.parametrize("name", ["ota", "filter", "nand"])
def test_a_textbook_circuit_is_wired_as_its_netlist(name):
    netlist, sheet = textbook(name)
    assert_reads_as(sheet, netlist)


@pytest.mark.parametrize("seed", range(8))
def test_any_circuit_is_wired_as_its_netlist(seed, hasty):
    rng = random.Random(seed)
    kinds = [("R", 2, "1k"), ("C", 2, "1n"), ("L", 2, "1m"), ("D", 2, "DD"), ("V", 2, "5"), ("I", 2, "1m")]
    kinds += [("Q", 3, "BC846B"), ("Q", 3, "BC856B"), ("M", 4, "NM"), ("M", 4, "PM"), ("J", 3, "JN")]
    kinds += [("J", 3, "JP"), ("X", 3, "OA"), ("X", 5, "OA5"), ("X", 3, "box"), ("E", 4, "2")]
    count = 1 + 3 * seed
    nodes = ["0", "vdd", "vee", "in", "out", *(f"n{at}" for at in range(count // 2))][seed % 3 :]
    lines = [
        f"{letter}{at} {' '.join(rng.choices(nodes, k=pins))} {rest}"
        for at, (letter, pins, rest) in enumerate(rng.choices(kinds, k=count))
    ]
    netlist = netlist_of("\n".join(["random", *lines]))
    volts = {node: rng.uniform(-5, 5) for node in nodes if seed % 2}
    assert_reads_as(sheet_of(netlist, ["in", "out"], volts), netlist)


def test_a_mirror_with_several_outputs_is_wired_as_its_netlist(hasty):
    lines = [f"Q{at} c{at} c0 0 BC846B\nR{at} vcc c{at} 1k" for at in range(4)]
    netlist = netlist_of("\n".join(["mirror", *lines]))
    assert_reads_as(sheet_of(netlist), netlist)


def test_an_amplifier_is_arranged_as_in_a_textbook():
    _, sheet = textbook("ota")
    at = {part.name: (pose.pins[0] + pose.pins[-1]) / 2 for part, pose in sheet.parts}
    for left, right in ("Xinp", "Xinn"), ("Xdiode", "Xload"), ("Xbias", "Xtail"):
        assert at[left].imag == at[right].imag and at[left].real < at[right].real
    assert at["Xinp"].real == at["Xdiode"].real < at["Xtail"].real < at["Xinn"].real == at["Xload"].real
    supply, ground = (next(flag.point for flag in sheet.flags if flag.node == node) for node in ("vdd", "0"))
    assert supply.imag > at["Xload"].imag > at["Xinn"].imag > at["Xtail"].imag > ground.imag
    assert at["out"].real == max(place.real for place in at.values())
    assert {part.shape for part, _ in sheet.parts if part.name[0] == "X"} == {"nmos", "pmos"}


def test_a_filter_reads_from_left_to_right():
    across = {part.name: pose.body.left for part, pose in textbook("filter")[1].parts}
    chain = ["in", "R1", "X1", "R3", "X2", "out"]
    assert sorted(chain, key=across.get) == chain


def test_a_subcircuit_is_known_by_its_pins():
    netlist = netlist_of("pins\nX1 a b c d e OA5\nX2 a b c box\nX3 a b c d sky130_fd_pr__pfet_01v8")
    assert [symbol_of(element, netlist) for element in netlist.elements] == [
        Symbol("opamp", ("out", "v-", "-", "v+", "+")),
        Symbol("block", ("a", "b", "c")),
        Symbol("pmos", ("d", "g", "s", "b")),
    ]


@pytest.mark.parametrize("subplots", [1, 2])
def test_a_drawing_shows_names_values_and_the_operating_point_without_overlap(subplots, hasty):
    bench = "Vs vcc 0 9\nRL out 0 1meg\n"
    parts = "Rtop vcc gate 20k\nRlow gate 0 10k\nM1 vcc gate out out NM w=10u l=1u m=2\nC1 out 0 4.7u\n"
    circuit = Circuit.from_spice(f"follower\n{bench}{parts}{MODELS}")
    ax = Figure(layout="constrained").subplots(1, subplots, squeeze=False)[0, 0]
    assert circuit.draw(ax, Testbench(bench, ["vcc", "out", "0"])) is ax
    ax.figure.draw_without_rendering()
    texts = {" ".join(text.get_text().split()): text.get_color() for text in ax.texts}
    assert {"Rtop 20 kΩ", "C1 4.7 µF", "M1 NM 10µ/1µ ×2 bulk out", "gate 3 V", "vcc 9 V"} <= texts.keys()
    assert texts["RL 1 MΩ"] != texts["Rtop 20 kΩ"]
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_names_stay_text_and_too_many_parts_are_refused():
    def symbol(element):
        return Symbol("resistor", ("+", "-"))

    assert not draw_schematic([], [], symbol, {}, Figure().add_subplot()).texts
    ax = draw_schematic([Element("R$^$", ("$_$", "0"), 1)], [], symbol, {}, Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert {text.get_text() for text in ax.texts} == {"R$^$\n1 Ω", "$_$"}
    with pytest.raises(ValueError, match="at most 300 parts"):
        draw_schematic([Element(f"R{at}", ("a", "b"), 1) for at in range(301)], [], symbol, {})
