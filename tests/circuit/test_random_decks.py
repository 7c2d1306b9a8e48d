"""Random decks of nested subcircuits and parameters, against the ngspice program on the very same text."""

import random
import re
import shutil
import subprocess

import pytest

from deap_age.circuit import Circuit, Ngspice
from deap_age.circuit.simulation.ngspice.comparison import compare_readings

NAMES = ["a", "b", "c", "gain"]

pytestmark = [
    pytest.mark.skipif(not shutil.which("ngspice"), reason="needs the ngspice program"),
    pytest.mark.filterwarnings("ignore::deap_age.circuit.DeckWarning"),
]


def expression(rng, names, depth=2):
    """A positive value of moderate size."""
    if not depth or rng.random() < 0.25:
        return rng.choice([*names, *names, f"{rng.uniform(0.5, 3):.2f}", "1500m", "2e0"])
    x, y, z = (expression(rng, names, depth - 1) for _ in range(3))
    forms = [f"({x}+{y})", f"sqrt({x}*{y})", f"{x}/(1+{y})*2", f"max({x},{y})", f"mean({x}, {y})"]
    return rng.choice([*forms, f"({x} > {y} ? ({z}) : 1)", f"({x})^0.5^1.5", f"(1+abs({x}-{y})/4)"])


def enclosed(rng, text):
    return rng.choice(["{%s}", "'%s'"]) % text


def definitions(rng, names):
    """Each reads only names before it, and perhaps its caller's value of itself."""
    return [f"{name}={enclosed(rng, expression(rng, NAMES[: NAMES.index(name)]))}" for name in names]


def body(rng, pins, callable_, depth):
    """Cards that join all the pins, and may define and call subcircuits."""
    cards, nodes, callable_ = [], [*pins, "mid", "0"], list(callable_)
    if rng.random() < 0.5:
        cards.append(f".model dd d(is={{1p*{expression(rng, NAMES)}}} n=1.{rng.randrange(9)})")
    for _ in range(rng.randrange(1, 3) if depth else 0):
        name = f"s{rng.randrange(10**6)}"
        head, inner = ([n for n in NAMES if rng.random() < 0.35] for _ in range(2))
        keyword = rng.choice(["", "params:"]) if head else ""
        cards.append(f".subckt {name} p q {keyword} {' '.join(definitions(rng, head))}")
        cards += [f".param {text}" for text in definitions(rng, [n for n in inner if n not in head])]
        cards += [*body(rng, ["p", "q"], callable_, depth - 1), ".ends"]
        callable_.append((name, sorted({*head, *inner}, key=NAMES.index)))
    for number, node in enumerate(nodes[:-1]):
        cards.append(f"R{number} {node} {nodes[number + 1]} {enclosed(rng, '1k*' + expression(rng, NAMES))}")
    for number, (name, declared) in enumerate(rng.sample(callable_, min(2, len(callable_)))):
        given = [
            f"{n}={{{expression(rng, NAMES[: NAMES.index(n) + 1])}}}" for n in declared if rng.random() < 0.6
        ]
        cards.append(f"X{number} {' '.join(rng.sample(nodes, 2))} {name} {' '.join(given)}")
    one, other = rng.sample(nodes, 2)
    extras = [
        [f"D1 {one} {other} dd"],
        [f"Vs {one} tap 0", f"Rs tap {other} 3k", f"F1 {one} {other} Vs {{{expression(rng, NAMES)}/4}}"],
        [f"I1 {one} {other} {{0.1m*{expression(rng, NAMES)}}}"],
        [f"B1 {one} {other} I=0.1m*tanh(v({one},{other}))*{expression(rng, NAMES, 1)}"],
        [
            f".if ({rng.choice(NAMES)} > 1.5)",
            f"Rif {one} {other} 2k",
            ".else",
            f"Rif {one} {other} 5k",
            ".endif",
        ],
    ]
    return cards + rng.choice(extras)


def random_deck(seed):
    rng = random.Random(seed)
    params = [f".param {text}" for text in definitions(rng, NAMES)]
    rng.shuffle(params)
    cards = [".func mean(x, y) {(x+y)/2}", *params, "V1 in 0 {2+a}", *body(rng, ["in", "out"], [], 2)]
    cards += [] if cards[len(params) + 2].startswith(".model") else [".model dd d"]
    return "\n".join([f"deck {seed}", *cards, ".options reltol=1e-7", ".op", ".end", ""])


def program_volts(text, folder):
    (folder / "deck.cir").write_text(text)
    output = subprocess.run(
        ["ngspice", "-b", "-n", "deck.cir"], cwd=folder, capture_output=True, text=True
    ).stdout
    listed = re.findall(r"(?m)^\s+([a-z][\w.]*)\s+(-?\d\.\d+e[+-]\d+)$", output)
    return {node: float(volts) for node, volts in listed}


@pytest.mark.parametrize("seed", range(25))
def test_our_answer_is_the_programs(ngspice, tmp_path, seed):
    text = random_deck(seed)
    wanted = program_volts(text, tmp_path)
    circuit = Circuit.from_spice(text)
    nodes = circuit.netlist.flatten().nodes[1:]
    assert not circuit.netlist.flatten().lacking and compare_readings(circuit.netlist)
    for simulator in ("auto", Ngspice()):
        result = circuit.op(simulator=simulator)
        ours = {node: result.voltage(node)[0] for node in nodes}
        assert ours == pytest.approx({node: wanted[node] for node in nodes}, rel=1e-4, abs=1e-5)
