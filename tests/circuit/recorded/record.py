"""Record ngspice's answers, against which the embedded simulator is tested where ngspice is absent.

Run `python tests/circuit/recorded/record.py devices`, or `evolved`. Each line of a record holds a deck, an
analysis and the answers, with a complex number as two.
"""

import gzip
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from decks import DECKS

from deap_age import circuit

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[2] / "benchmarks" / "speed"))


def devices():
    for name, (cards, analyses) in DECKS.items():
        deck = circuit.Circuit.from_spice(f"{name}\n{cards}")
        measures = [f"v({node})" for node in deck.netlist.nodes[1:]]
        measures += [f"i({part.name})" for part in deck.netlist.elements if part.kind == "V"]
        for text in analyses:
            temps = None if "temp" in text else [-40, 125] if "tran" in text else [-40, 27, 125]
            yield name, f"{name}\n{cards}", text, temps, ["onoise", "inoise"] if "noise" in text else measures


def evolved():
    from evolved import SWEEPS, evolved_decks

    for name, (text, temps, measure) in SWEEPS.items():
        for deck in evolved_decks(name, range(11, 14)):
            yield name, deck, text, temps, [measure]


def answer(result, measure):
    if measure.endswith("noise"):
        values = getattr(result.noise, measure)
    else:
        values = (result.current if measure[0] == "i" else result.voltage)(measure[2:-1])
    digits = 5 if result.analysis.kind == "tran" else 8
    return [float(f"{x:.{digits}g}") for x in values.ravel().view(float)]


def record(name, deck, text, temps, measures):
    analysis = circuit.Analysis.parse(text)
    if analysis.kind == "tran":
        analysis = replace(analysis, max_step=analysis.step / 30)
    tight = circuit.Ngspice(tran_reltol=1e-5)
    result = circuit.Circuit.from_spice(deck).run(analysis, np.array(temps or [27], float), tight)
    if not result.converged:
        print(f"ngspice does not solve a circuit of {name}")
        return ""
    answers = {measure: answer(result, measure) for measure in measures}
    return (
        json.dumps({"name": name, "deck": deck, "analysis": text, "temps": temps, "answers": answers}) + "\n"
    )


if __name__ == "__main__":
    lines = "".join(record(*case) for case in {"devices": devices, "evolved": evolved}[sys.argv[1]]())
    (HERE / f"{sys.argv[1]}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
