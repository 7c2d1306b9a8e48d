"""Record files in the current format, for every later release to open.

    python tests/lab/formats/record.py

Run it when `stored.VERSION` goes up, and keep the folders of the versions that have been released.
"""

import os
import random
import shutil
import sys
from pathlib import Path

from deap import base, creator, tools

import deap_cge as cge
from deap_lab import Checkpoint, cli, stored

HERE = Path(__file__).resolve().parent


def record_script(path):
    random.seed(1)
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Individual", cge.Genome, fitness=creator.Fitness)
    population = [creator.Individual(cge.genMinimal(cge.NodeSet(2, 1))) for _ in range(3)]
    for rank, individual in enumerate(population):
        individual.fitness.values = (rank,)
    fame, log = tools.HallOfFame(2), tools.Logbook()
    fame.update(population)
    log.record(gen=0, size={"mean": 4.0})
    Checkpoint(
        path, creator.Individual, population=population, fame=fame, log=log, counters={"gen": 7}
    ).save()


if __name__ == "__main__":
    folder = HERE / f"v{stored.VERSION}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    record_script(folder / "script.json")
    os.chdir(HERE)
    status = cli.main(["suite", "formats.toml", "--no-report", "--out", str(folder / "suite")])
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".json":
            path.unlink()
    sys.exit(status)
