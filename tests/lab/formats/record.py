"""Record files in the current format, for every later release to open.

    python tests/lab/formats/record.py [script] [suite] [single]

Run it for a release whose runs have a new format version, and keep the folders of the earlier ones.
"""

import json
import os
import random
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

from deap import base, creator, tools

import deap_cge as cge
from deap_lab import Checkpoint, cli, stored
from deap_lab.folder import Folder
from deap_lab.run import Run

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from lab import saved  # noqa: E402
from lab.observe import checkpointed  # noqa: E402

GENES = "gene-network --data series.csv --set more=knockouts.csv --set truth=links.tsv"
FINISHED = {
    "regulator": "regulator.toml --set size=2 --evaluations 5000",
    "regulator-paper": "regulator.toml --search paper --set size=6 --set port_copies=1 --evaluations 60",
    "pareto": "filter.toml --set size=8 --evaluations 25000",
    "gaussian": "gaussian --set size=2 --evaluations 3000",
    "pole-cge": "double-pole --encoding cge",
    "pole-age": "double-pole --encoding age",
    "pole-age-paper": "double-pole-no-velocity --encoding age --search paper --set size=6 --evaluations 60",
    "pole-cge-paper": "double-pole-no-velocity --encoding cge --search paper --evaluations 500",
    "parity-islands": "parity --set bits=4 --islands 2 --evaluations 9000",
    "xor-exact-age-islands": "xor-exact --encoding age --islands 2 --keep-going --evaluations 9000",
    "arm-paper": "robot-arm --search paper --set degree=1 --evaluations 600",
    "picture-paper": "image --data picture.txt --search paper --evaluations 300",
    "genes-paper": f"{GENES} --search paper --evaluations 350",
}
INTERRUPTED = {
    "regulator-islands": "regulator.toml --set size=2 --islands 2",
    "no-velocity-cge": "double-pole-no-velocity --encoding cge",
    "no-velocity-age": "double-pole-no-velocity --encoding age",
    "picture": "image --data picture.txt",
    "genes": f"{GENES} --set runs=3",
}


def record_script(folder):
    random.seed(1)
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Individual", cge.Genome, fitness=creator.Fitness)
    population = [creator.Individual(cge.genMinimal(cge.NodeSet(2, 1))) for _ in range(3)]
    for rank, individual in enumerate(population):
        individual.fitness.values = (rank,)
    fame, log = tools.HallOfFame(2), tools.Logbook()
    fame.update(population)
    log.record(gen=0, size={"mean": 4.0})
    objects = {"population": population, "fame": fame, "log": log, "counters": {"gen": 7}}
    Checkpoint(folder / "script.json", creator.Individual, **objects).save()


def record_suite(folder):
    os.chdir(HERE)
    shutil.rmtree(folder / "suite", ignore_errors=True)
    assert cli.main(["suite", "formats.toml", "--no-report", "--out", str(folder / "suite")]) == 0
    for path in (folder / "suite").rglob("*"):
        if path.is_file() and path.suffix != ".json":
            path.unlink()


def interrupt(folder):
    while checkpointed(folder) < 1000:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGTERM)


def record_single(folder):
    """Single runs with all their files, and `expected.json`: what this release finds in them."""
    os.chdir(HERE / "inputs")
    shutil.rmtree(folder / "single", ignore_errors=True)
    stored.CHECKPOINT_SECONDS = 0.0
    for name, line in (FINISHED | INTERRUPTED).items():
        out = folder / "single" / name
        if name in INTERRUPTED:
            line += " --keep-going --evaluations 1e9"
            threading.Thread(target=interrupt, args=(out,)).start()
        status = cli.main(["run", *line.split(), "--seed=1", "--workers=1", "--no-report", f"--out={out}"])
        assert status == (130 if name in INTERRUPTED else 0)
        (out / ".lock").unlink(missing_ok=True)
        run = Run(*Folder(out).checkpoint())
        expected = {
            "evaluations": run.search.evaluations,
            "population": [saved.fingerprint(each) for each in run.search.population],
            "best": saved.fingerprint(run.best),
            "fitness": run.best.fitness.values,
            "answers": saved.answers(out),
        }
        (out / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    version = HERE / f"v{stored.RUN.version}"
    version.mkdir(exist_ok=True)
    for part in sys.argv[1:] or ("script", "suite", "single"):
        globals()[f"record_{part}"](version)
