import random

import pytest

from deap_age.circuit import Circuit, Netlist, Testbench
from deap_age.circuit.netlist.numbers import read_number, write_number

DIVIDER = "divider\nV1 in 0 6\nR1 in out 2k\nR2 out 0 1k\n.end\n"


def parse(text):
    return Circuit.from_spice(text).netlist


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1MEG": 1e6, "1m": 1e-3, "1M": 1e-3, "10uF": 1e-5, "1kOhm": 1e3, "1F": 1e-15, "4k7": 4700,
        "4R7": 4.7, "2.2µ": 2.2e-6, "1e3k": 1e6, ".5": 0.5, "-5V": -5, "10mil": 254e-6, "2A": 2, "1kΩ": 1e3,
    }.items(),
)  # fmt: skip
def test_numbers(text, value):
    assert read_number(text) == pytest.approx(value, rel=1e-15, abs=0)


@pytest.mark.parametrize("text", ["", "k", "nan", "inf", "1e999", "1,5", "1.2.3", "2N3904x.1"])
def test_what_is_not_a_number(text):
    assert read_number(text) is None


def test_written_numbers_read_back():
    for _ in range(500):
        value = random.choice((-1, 1)) * 10 ** random.uniform(-20, 16)
        assert read_number(write_number(value)) == pytest.approx(value, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    "deck",
    [
        DIVIDER.upper(),
        DIVIDER.replace("\n", "\r\n"),
        "\ufeff" + DIVIDER.replace(" ", "\t"),
        "t\n\n* note\nV1 in GND\n* between\n+ DC 6V ; six\n  R1 in out 2kOhm $ top\nR2 out 0 r=1000 // low\n",
        "t\n.param low = 1k, high={2 * low}\nV1 in 0 {sqrt(36)}\nR1 in out high\nR2 out 0 'high^2/4k'\n",
        "t\nV1 in 0 PULSE(6 0 1m)\nR1 in out 2k\nR2 out 0 1k\n.tran 1m\n.print dc v(out)\n.end\nR3 out 0 1\n",
        "t\nV1 in 0 6 Rser=2k\nVwire in out 0\nR2 out 0 1k tol=1 pwr=0.1\n.backanno\n",
        "t\nV1 in 0 6\nX1 in out HALF\n.SUBCKT half a b\nR1 a b 2k\nR2 b 0 1k\n.ENDS half\n",
        ".title KiCad schematic\n.save all\n.probe alli\nV1 /in GND DC 6\nR1 /in Net-(R1-Pad2) 1k\n"
        "R3 Net-(R1-Pad2) out 1k\nR2 out GND 1k\n.end\n",
    ],
)
def test_dialects_give_one_answer(deck):
    circuit = Circuit.from_spice(deck)
    assert circuit.op(simulator="builtin").voltage("OUT") == pytest.approx([2])
    assert parse(circuit.to_spice()).elements == circuit.netlist.elements


def test_an_ltspice_export(tmp_path):
    lines = [
        r"* C:\Users\me\Draft1.asc",
        "V1 N001 0 SINE(1 0.5 1k) AC 1",
        "R§load N001 out 4k7",
        "C1 out 0 10µ V=16 Irms=1 Rser=0.1",
        "Q1 N001 out 0 0 2N9999",
        ".model NPN NPN",
        ".model 2N9999 NPN(IS=1E-14 Bf=300 Vceo=40 Icrating=200m mfg=Acme)",
        r".lib C:\Users\me\Documents\LTspiceXVII\lib\cmp\standard.bjt",
        ";tran 10m",
        ".backanno",
        ".end",
    ]
    (tmp_path / "a.net").write_bytes("\r\n".join(lines).encode("cp1252"))
    netlist = Circuit.load(tmp_path / "a.net").netlist
    assert [part.value for part in netlist.elements] == [1, 4700, 1e-5, 0.1, None]
    assert netlist.element("v1").waveform == "sin(1 0.5 1k)"
    assert netlist.model("2n9999").params == {"is": 1e-14, "bf": 300}
    (tmp_path / "a.net").write_bytes("\n".join(lines[:6] + lines[7:]).encode("cp1252"))
    with pytest.raises(ValueError, match=r"line 5: unknown model '2N9999'.*standard\.bjt"):
        Circuit.load(tmp_path / "a.net")


def test_vendor_cards():
    netlist = parse(
        "t\nQ1 c b 0 fast\n.MODEL base NPN\n+ IS = 1.8E-14\n+ BF = 300 DEV 10%, VAF=80\n*$\n"
        ".model fast AKO:base NPN (BF=500)\n"
    )
    assert netlist.model("fast").params == {"is": 1.8e-14, "bf": 500, "vaf": 80}
    assert ".model base" not in netlist.to_spice()


def test_includes_are_relative_to_their_own_file(tmp_path):
    (tmp_path / "My Models").mkdir()
    (tmp_path / "My Models" / "all.lib").write_text(".include corners.LIB\n.lib corners.lib slow\n.end\n")
    (tmp_path / "My Models" / "corners.lib").write_text(
        ".param r=1k\n.lib fast\n.model dd d(is=1p)\n.endl\n.lib slow\n.model dd d(is=2p)\n.endl slow\n"
    )
    (tmp_path / "deck.cir").write_text('t\n.lib "my models\\All.lib"\nD1 a 0 dd\nR1 a 0 {r}\n')
    netlist = Circuit.load(tmp_path / "deck.cir").netlist
    assert netlist.model("dd").params == {"is": 2e-12}
    assert netlist.element("R1").value == 1000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("R3 out 0", "needs 2 nodes and a value"),
        ("R3 out 0 1,5k", "two values"),
        ("R3 out 0 1 k", "no gap"),
        ("V3 x 0 1,5", "two values"),
        ("R3 out 0 1k the load", "'the' is not a model"),
        ("R3 out 0 big", "not a number"),
        ("R3 out 0 {big}", "'big' is not defined"),
        ("R3 out 0 {1/0}", "no value"),
        ("r1 out 0 1", "already defined at line 3"),
        ("Q1 in out 0 BC846", "did you mean 'BC846B'"),
        ("D1 in out BC846B", "cannot use BC846B"),
        ("X1 in out amp", "unknown subcircuit"),
        ("F1 in out Vx 2", "unknown element 'vx'"),
        (".include absent.lib", "cannot find absent.lib"),
        (".param a={a}\nR3 out 0 {a}", "defined by itself"),
        (".subckt open a", "no .ends"),
        (".control", "no .endc"),
        (".frobnicate", "not supported"),
        (".model m d_process(process_file=x)\nA1 out m", "would run a program"),
        ("1 2 3", "not a SPICE element"),
    ],
)
def test_mistakes_name_their_line(line, message):
    with pytest.raises(ValueError, match=f"line 5: .*{message}"):
        parse(DIVIDER.replace(".end", line))


def test_a_fault_in_a_library_counts_only_where_it_is_used():
    library = DIVIDER.replace(".end", ".subckt odd a\n.machine\n.ends")
    assert "odd" not in parse(library).to_spice()
    with pytest.raises(ValueError, match=r"line 6: \.machine is not supported"):
        parse(library + "X1 out odd")


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "a.cir"
    path.write_text("t\n.include a.cir\n".replace("t\n", "* t\n", 1))
    with pytest.raises(ValueError, match="includes itself"):
        Circuit.load(path)
    path.write_text(DIVIDER, encoding="utf-16")
    with pytest.raises(ValueError, match="UTF-16"):
        Circuit.from_spice(path.read_text("latin-1"))


@pytest.mark.parametrize("first", ["R9 out 0 1k", "V9 x out DC 1", "Q1 in x out BC846B"])
def test_a_part_is_not_lost_as_the_title(first):
    with pytest.raises(ValueError, match="line 1: the first line is the title"):
        parse(DIVIDER.replace("divider", first))


def test_a_title_out_of_place_is_named():
    with pytest.raises(ValueError, match=r"line 2: .* is a title, start it with"):
        parse("\n" + DIVIDER)
    with pytest.raises(ValueError, match=r"line 1: .* is a title, start it with"):
        Testbench(DIVIDER, ["out"])


@pytest.mark.parametrize(
    "title", ["Voltage in and out", "Input 0 to 5", "Divider in a box", "RC in 2 stages", ""]
)
def test_prose_is_a_title(title):
    assert parse(DIVIDER.replace("divider", title)).title == title


def test_no_command_is_passed_on(tmp_path):
    (tmp_path / "vendor.lib").write_text(".CONTROL\necho one\n.ENDC\n*# echo two\n")
    (tmp_path / "a.cir").write_text(DIVIDER.replace(".end", ".include vendor.lib\n.control\necho\n.endc"))
    assert "echo" not in Circuit.load(tmp_path / "a.cir").to_spice()
    assert Netlist("*# echo\n.control").to_spice() == "echo .control\n.end\n"


def test_options_are_sorted_by_what_they_change():
    netlist = parse(DIVIDER.replace(".end", ".options reltol=1e-4 noacct gmin=1e-9 temp=50"))
    assert (netlist.numerics, netlist.directives, netlist.temps) == (
        {"reltol": "1e-4"},
        (".options gmin=1e-9",),
        (50,),
    )


def test_ports_are_nodes_of_the_bench():
    assert Testbench("V1 IN 0 1", ["In", "GND"]).ports == ("in", "0")
    with pytest.raises(ValueError, match="unknown port 'inn'; did you mean 'in'"):
        Testbench("V1 in 0 1", ["inn"])


@pytest.mark.filterwarnings("ignore::deap_age.circuit.DeckWarning")
def test_damaged_decks_are_read_or_refused_clearly():
    words = (
        "t\n.param a=1k\nV1 in 0 DC 1 AC 1 SIN( 0 1 1k )\nR1 in out {a} tc=1m,0\nQ1 in out 0 BC846B\n"
        "E1 x 0 poly(1) in 0 0 1\nX1 in out s params: g=2\n.subckt s a b g=1\nM1 a b 0 0 m w=1u\n"
        ".model m nmos ( level = 1 )\n.ends\n.temp 30\n.options reltol=1m\n"
    ).replace("\n", " \n ").split(" ")  # fmt: skip
    outcomes = set()
    for _ in range(1000):
        damaged = list(words)
        for _ in range(2):
            damaged[random.randrange(len(words))] = random.choice([*words, "", ",", "=", "{", "'", "+"])
        try:
            outcomes.add(parse(" ".join(damaged)).to_spice()[-5:])
        except ValueError as error:
            outcomes.add(str(error)[:5])
    assert outcomes == {".end\n", "line "}
