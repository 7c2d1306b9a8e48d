"""Record ngspice's answers, against which the embedded solver is tested where ngspice is absent.

Run `python tests/circuit/recorded/record.py`. Each line holds a deck, an analysis and the answers.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

from deap_age import circuit

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[2] / "benchmarks" / "speed"))
from evolved import PROBLEMS, evolved_genomes  # noqa: E402

BIPOLARS = f"{circuit.BC846B.to_spice()}\n{circuit.BC856B.to_spice()}"
MOSFETS = """
.model n nmos(vto=0.7 kp=110u gamma=0.4 phi=0.7 lambda=0.04 ld=0.1u rd=20 rs=10 tnom=25)
.model pch pmos(vto=-0.8 uo=200 tox=20n gamma=0.57 phi=0.8 lambda=0.05 is=1e-15)"""
WRITTEN = {
    "diode": (
        "V1 a 0 0\nR1 a b 100\nD1 b 0 d area=3\n.model d d(is=2n n=1.8 rs=4 xti=2 eg=0.69 cjo=1p)",
        "dc V1 -5 5 0.25",
    ),
    "zener": (
        "V1 a 0 0\nR1 a b 470\nD1 0 b z\n.model z d(is=1n n=1.3 rs=2 bv=5.1 ibv=5m)",
        "dc V1 -3 12 0.25",
    ),
    "saturation": (
        f"V1 a 0 0\nV2 p 0 5\nR1 a b 100\nR2 p c 22\nQ1 c b 0 BC846B\n{BIPOLARS}",
        "dc V1 -2 5 0.1",
    ),
    "reversed pnp": (f"V1 e 0 0\nI1 b 0 50u\nQ1 0 b e BC856B\n{BIPOLARS}", "dc V1 -0.8 3 0.1"),
    "base charge": (
        "I1 0 b 0\nV2 c 0 3\nQ1 c b 0 q\n"
        ".model q npn(is=1f bf=80 rb=300 rbm=20 ikf=5m vaf=40 xtb=1.5 ise=10f tnom=50)",
        "dc I1 1u 1m 20u",
    ),
    "schmitt trigger": (
        "V1 i 0 0\nV2 p 0 9\nR1 i b 1k\nQ1 c b e BC846B\nR2 p c 3.3k\nR3 c d 10k\nR4 d 0 10k\n"
        "Q2 o d e BC846B\n"
        f"R5 p o 2.2k\nR6 e 0 1k\n{BIPOLARS}",
        "dc V1 6 0 -0.05",
    ),
    "inverter": (
        f"V1 g 0 0\nV2 p 0 5\nM1 o g 0 0 n w=10u l=2u\nM2 o g p p pch w=20u l=2u m=2{MOSFETS}",
        "dc V1 0 5 0.05",
    ),
    "pass gate": (
        f"V1 s 0 0\nV2 g 0 3\nV3 b 0 -0.2\nM1 o g s b n w=5u l=1u\nR1 o g 20k{MOSFETS}",
        "dc V1 -0.8 5 0.1",
    ),
    "floating sources": (
        "V1 a b 2\nV2 c b 1\nL1 c d 1m\nR1 a 0 1k\nR2 d 0 3k\nC1 a d 1u\nI1 b 0 1m\nX1 d a half\n"
        ".subckt half x y\nR1 x m 2k\nD1 m y di\n.model di d\n.ends",
        "dc V1 -3 3 0.5",
    ),
    "filter": (
        "V1 i 0 AC 1 30\nR1 i a 50\nL1 a b 1m\nV2 b c AC 0.2\nC1 c 0 1u\nL2 c o 2m\n"
        "C3 a o 10n\nI1 o a AC 1m\nRL o 0 1k",
        "ac dec 5 1 1meg",
    ),
}


def cases():
    for name, (cards, analysis) in WRITTEN.items():
        deck = circuit.Circuit.from_spice(f"{name}\n{cards}")
        measures = [f"v({node})" for node in deck.netlist.nodes[1:]]
        measures += [f"i({part.name})" for part in deck.netlist.elements if part.kind == "V"]
        measures += ["vp(o)"] * analysis.startswith("ac")
        yield name, deck, analysis, [-40, 27, 125], measures
    for name in PROBLEMS:
        spec, genomes = evolved_genomes(name, range(11, 14))
        goal = spec.goals[0].given
        for genome in genomes:
            yield name, circuit.decode(genome, spec.dset), goal["analysis"], goal["temps"], [goal["measure"]]


lines = []
for name, deck, analysis, temps, measures in cases():
    answers = {m: circuit.Goal(analysis, m, 0, temps=temps).observe(deck, "ngspice") for m in measures}
    if all(answer is not None for answer in answers.values()):
        rounded = {m: [float(f"{x:.8g}") for x in np.ravel(answer)] for m, answer in answers.items()}
        lines.append(
            json.dumps(
                {
                    "name": name,
                    "deck": deck.to_spice(),
                    "analysis": analysis,
                    "temps": temps,
                    "answers": rounded,
                }
            )
        )
    else:
        print(f"ngspice does not solve a circuit of {name}")
(HERE / "ngspice.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
