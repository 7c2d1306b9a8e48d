"""Our search beside pycma and neat-python: python compare.py [--methods ...] [--tasks ...] [--seeds ...]

Each run adds a row to runs.csv, and runs that are already there are skipped. It ends with the means.
It needs the `dev` extra.
"""

import argparse
import csv
import importlib
import itertools
import statistics
from pathlib import Path

from problems import STEPS

from deap_common.search import seeded

TABLE = Path(__file__).with_name("runs.csv")
FIELDS = ["task", "method", "seed", "score", "evaluations", "hidden"]
TASKS = dict.fromkeys(STEPS, "gym") | {"diabetes": "table", "digits": "table"}
TASKS |= {"parity-4": "parity", "parity-6": "parity"}
METHODS = {"cge": "ours", "age": "ours", "pycma": "peers", "neat": "peers"}


def rows() -> list[dict[str, str]]:
    return list(csv.DictReader(TABLE.read_text().splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=[t for t in TASKS if "Bipedal" not in t])
    parser.add_argument("--seeds", nargs="*", type=int, default=range(201, 206))
    options = parser.parse_args()
    if not TABLE.exists():
        TABLE.write_text(",".join(FIELDS) + "\n")
    for task, method, seed in itertools.product(options.tasks, options.methods, options.seeds):
        if not any([row[name] for name in FIELDS[:3]] == [task, method, str(seed)] for row in rows()):
            run = getattr(importlib.import_module(METHODS[method]), f"{method}_{TASKS[task]}")
            with seeded(seed):
                score, evaluations, hidden = run(task, seed)
            with TABLE.open("a") as file:
                print(task, method, seed, f"{score:.4g}", evaluations, hidden, sep=",", file=file)
    for task, method in itertools.product(TASKS, METHODS):
        if own := [row for row in rows() if (row["task"], row["method"]) == (task, method)]:
            means = (f"{name} {statistics.mean(float(row[name]) for row in own):.6g}" for name in FIELDS[3:])
            print(f"{task:25} {method:6} {len(own)} runs:", ", ".join(means))


if __name__ == "__main__":
    main()
