"""The eight problems from nothing: `python invention.py FOLDER SKY130_LIBRARY WORKERS [PROBLEM …]`.

Runs that FOLDER already holds are kept. Each winner goes to invented/, and each run's figures to
invention.csv.
"""

import csv
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
QUICK = ("reference", "preamp", "filter", "oscillator", "nand", "bandpass")
RUNS = dict.fromkeys(QUICK, (120, range(101, 106))) | {
    "ota": (300, range(101, 104)),
    "opamp": (600, range(101, 104)),
}
"""The limit in seconds, and the seeds, none of which served in tuning."""


def run(name: str, seed: int, out: Path, library: str, workers: str) -> None:
    command = [
        "deap-lab",
        "run",
        name,
        "--seed",
        str(seed),
        "--seconds",
        str(RUNS[name][0]),
        "--workers",
        workers,
    ]
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    data = ["--data", library] * (name not in QUICK)
    subprocess.run([*command, *data, "--out", str(out)], stdout=subprocess.DEVNULL, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spent = {"workers": workers, "wall_seconds": round(time.monotonic() - began)}
    spent["processor_seconds"] = round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    (out / "spent.json").write_text(json.dumps(spent))


def row(name: str, seed: int, out: Path) -> dict:
    result = json.loads((out / "result.json").read_text())
    shutil.copy(out / "design.lib", HERE / "invented" / f"{name}-{seed}.lib")
    figures = {key: result["metrics"].get(key) for key in ("parts", "yield")}
    spent = json.loads((out / "spent.json").read_text())
    return {
        "problem": name,
        "seed": seed,
        "solved": result["solved"],
        "evaluations": result["evaluations"],
        **figures,
        **spent,
    }


folder, library, workers, *names = sys.argv[1:]
(HERE / "invented").mkdir(exist_ok=True)
runs = [(name, seed, Path(folder) / f"{name}-{seed}") for name, (_, seeds) in RUNS.items() for seed in seeds]
for name, seed, out in runs:
    if (name in names or not names) and not out.exists():
        run(name, seed, out, library, workers)
rows = [row(*each) for each in runs if (each[2] / "spent.json").exists()]
with open(HERE / "invention.csv", "w", newline="") as file:
    writer = csv.DictWriter(file, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
