"""The paper's algorithm under other readings of its text.

    python readings.py FOLDER READING... [--seeds FIRST LAST] [--generations N] [--problems NAME...]

A reading is a key of `READINGS`, or several joined by `+`. Without `--generations`, runs go on to the paper's
evaluation counts. All advance together and keep checkpoints in FOLDER, so the same command resumes them and a
longer one extends them. FOLDER.csv gets a row for each run and mark. readings.md has the results so far.
"""

import argparse
import itertools
import json
import random
import statistics
from collections import defaultdict
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

import deap_age as age
from deap_age._individual import Individual
from deap_age.circuit.simulation.pattern import join, root
from deap_common.files import csv_text, write_atomic
from deap_common.genome import PENALTY
from deap_common.kernels import kernel
from deap_lab.problem import Options
from deap_lab.problems.circuit import build

PAPER_EVALUATIONS = {"voltage-reference": 5_600_000, "temperature-sensor": 6_500_000, "gaussian": 4_300_000}
MARKS = (0, 5, 10, 20, 30, 50, 100, 200, 500, *range(1000, 70_000, 1000))
"""The generations at which runs are measured, and from 200 on saved."""

READINGS = {
    "as-ruled": "today's rulings",
    "strongest-link": "of parallel links only the strongest counts, so copies of a gene add no conductance",
    "first-port-copy": "only the first copy of a port makes links",
    "floating-fails": "a group of terminals with no DC path to ground gets the penalty, and not 1 GΩ",
    "unsolvable-is-dead": "a circuit that cannot be solved scores as an empty one, and not the penalty",
    "three-digits": "selection sees three digits of the error, about what SPICE's default tolerance leaves",
    "elite-wins-ties": "a child as fit as the elite does not take its place",
    "shorter-wins-ties": "of two genomes as fit, the shorter wins",
    "short-fragments": "a fragment has about 20 letters",
    "sampled-insertion": "an inserted device's sequences are copies of the genome's",
    "port-insertion": "ports are inserted too",
}
MUTATION = {
    "short-fragments": {"ends": "short"},
    "sampled-insertion": {"sampled": 1.0},
    "port-insertion": {"ports": True},
}


@kernel
def keep_strongest(kinds, first_terminal, scores, ports, merging):
    """Zero each score but the highest between two nodes."""
    size = ports + len(scores)
    parent = np.arange(size)
    for gene in range(len(kinds)):
        if kinds[gene] < ports:
            parent[ports + first_terminal[gene]] = kinds[gene]
    for a in range(len(scores)):
        for b in range(a):
            if scores[a, b] >= merging:
                join(parent, ports + a, ports + b)
    nodes = np.empty(len(scores), np.int64)
    for a in range(len(scores)):
        nodes[a] = root(parent, ports + a)
    best = np.zeros((size, size, 3), np.int32)
    for a in range(len(scores)):
        for b in range(a):
            score, one, other = scores[a, b], min(nodes[a], nodes[b]), max(nodes[a], nodes[b])
            if score < merging:
                scores[a, b] = 0
                if score > best[one, other, 0]:
                    scores[best[one, other, 1], best[one, other, 2]] = 0
                    scores[a, b] = best[one, other, 0] = score
                    best[one, other, 1], best[one, other, 2] = a, b


def express_strongest(genome, dset):
    found = age.express(genome, dset)
    keep_strongest(
        found.kinds, found.first_terminal, found.scores, len(dset.ports), dset.conductance.max_score + 1
    )
    return found


def floats(design, kit) -> bool:
    """Whether decoding had to ground a node that is more than one dangling terminal."""
    leaks = design.kinds == kit.leak
    ends = design.pins[design.kinds == kit.resistor, :2]
    terminals = design.pins[design.kinds < kit.resistor]
    uses = np.bincount(terminals.ravel(), minlength=design.nodes)
    uses += 2 * np.bincount(ends.ravel(), minlength=design.nodes)
    return bool((uses[design.pins[leaks, 0]] > 1).any())


@cache
def specification(problem: str, reading: str):
    """One for each reading, since it remembers the scores of circuits."""
    names = reading.split("+")
    with patch("deap_age._devices.MAX_PORT_COPIES", 1 if "first-port-copy" in names else 32):
        spec = build(Options(problem)).spec
    if "floating-fails" in names:
        simulated = spec._simulated
        spec._simulated = lambda design: (
            spec.score(None) if floats(design, spec.dset.kit) else simulated(design)
        )
    return spec


def new_search(spec, names: list[str]):
    dead = spec.evaluate([""]).squared_error

    def evaluate(genome):
        error = spec.evaluate(genome).squared_error
        if "unsolvable-is-dead" in names and error >= PENALTY:
            error = dead
        if "three-digits" in names:
            error = float(f"{error:.3g}")
        if "shorter-wins-ties" in names:
            error *= 1 + 1e-15 * genome.length
        return (error,)

    mutation = {key: value for name in names for key, value in MUTATION.get(name, {}).items()}
    return age.ElitistSearch.from_paper(Individual, spec.dset, evaluate, **mutation)


def measure(search, spec) -> dict:
    """The best genome, unpruned, and the population's mean number of devices."""
    best, dset = max(search.population, key=lambda each: each.fitness), spec.dset
    kinds = [age.express(each, dset).kinds for each in (best, *search.population)]
    devices = [int((each >= len(dset.ports)).sum()) for each in kinds]
    score = spec.evaluate(best)
    row = {
        "generation": search.steps - 1,
        "evaluations": search.evaluations,
        "devices": devices[0],
        "mean_devices": round(statistics.mean(devices[1:]), 2),
        "letters": best.length,
        "lost_ports": len(set(range(len(dset.ports))) - set(kinds[0].tolist())),
        "squared_error": float(f"{score.squared_error:.4g}"),
        "koza": float(f"{score.koza:.4g}"),
    }
    if search.steps > 1000:
        checked = spec.koza(spec.observe(age.circuit.decode(best, dset), "ngspice"))
        row["ngspice_koza"] = float(f"{checked:.4g}")
    return row


def advance(folder: Path, problem: str, reading: str, seed: int, generations: int) -> None:
    file, names = folder / f"{problem}-{reading}-seed{seed}.json", reading.split("+")
    saved = json.loads(file.read_text()) if file.exists() else {"rows": []}
    rows, budget = saved["rows"], PAPER_EVALUATIONS[problem]
    if rows and (rows[-1]["generation"] >= generations or rows[-1]["evaluations"] >= budget):
        return
    spec = specification(problem, reading)
    random.seed(seed)
    search = new_search(spec, names)
    if rows:
        search.restore(saved["search"])
        version, words, gauss = saved["random"]
        random.setstate((version, tuple(words), gauss))
    express = express_strongest if "strongest-link" in names else age.express
    with patch("deap_age.circuit.coding.decode.express", express):
        while search.steps <= generations and search.evaluations < budget:
            search.step(budget - search.evaluations)
            if "elite-wins-ties" in names:
                search.population.insert(0, search.population.pop())
            if search.steps - 1 in (*MARKS, generations) or search.evaluations >= budget:
                rows.append({"problem": problem, "reading": reading, "seed": seed} | measure(search, spec))
    write_atomic(file, json.dumps({"rows": rows, "search": search.state(), "random": random.getstate()}))


def falls_first(run: list[dict]) -> bool:
    """The paper's course: fewer devices than at first, at each mark up to generation 20."""
    start, *later = (row["mean_devices"] for row in run if row["generation"] <= 20)
    return bool(later) and max(later) < start


def report(folder: Path) -> None:
    runs = [json.loads(file.read_text())["rows"] for file in sorted(folder.glob("*.json"))]
    write_atomic(folder.with_suffix(".csv"), csv_text([row for run in runs for row in run]))
    series = defaultdict(list)
    for run in runs:
        series[run[0]["problem"], run[0]["reading"]].append(run)
    for (problem, reading), own in series.items():
        marks = list(zip(*own, strict=False))
        course = (statistics.median(row["mean_devices"] for row in mark) for mark in marks[:10])
        print(
            f"{problem} {reading}: {sum(map(falls_first, own))} of {len(own)} fall first; "
            f"median devices {' '.join(f'{count:.1f}' for count in course)}; "
            f"at generation {marks[-1][0]['generation']}, "
            f"median squared error {statistics.median(row['squared_error'] for row in marks[-1]):.3g}, "
            f"mean Koza {statistics.mean(row['koza'] for row in marks[-1]):.3g}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name}: {meaning}" for name, meaning in READINGS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("readings", nargs="+")
    parser.add_argument("--seeds", type=int, nargs=2, default=(101, 105))
    parser.add_argument("--generations", type=int, default=MARKS[-1])
    parser.add_argument("--problems", nargs="+", choices=PAPER_EVALUATIONS, default=PAPER_EVALUATIONS)
    given = parser.parse_args()
    if unknown := set("+".join(given.readings).split("+")) - READINGS.keys():
        parser.error(f"unknown reading {min(unknown)!r}")
    given.folder.mkdir(parents=True, exist_ok=True)
    seeds = range(given.seeds[0], given.seeds[1] + 1)
    for stage in [*(mark for mark in MARKS if 200 <= mark < given.generations), given.generations]:
        for seed, problem, reading in itertools.product(seeds, given.problems, given.readings):
            advance(given.folder, problem, reading, seed, stage)
    report(given.folder)
