"""Record runs of release 0.1.0, whose sizes were free of tables and of whole numbers.

Run it in this folder, with that release on the path.
"""

import json
import os
import random
import signal
import tempfile
import threading
import time
from pathlib import Path

import deap_age as age
from deap_lab import cli, stored
from deap_lab.folder import Folder
from deap_lab.run import Run


def interrupt(folder):
    """A finished run keeps no population."""
    path = folder / "checkpoint.json"
    while not (path.exists() and json.loads(path.read_text())["progress"]):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGTERM)


stored.CHECKPOINT_SECONDS = 0.0
for name in ("lengths", "counts"):
    out, spec = Path(tempfile.mkdtemp()) / name, age.circuit.Specification.load(f"{name}.toml")
    threading.Thread(target=interrupt, args=(out,)).start()
    options = "--set size=2 --evaluations 1e9 --seed 1 --workers 1 --no-report"
    cli.main(["run", f"{name}.toml", *options.split(), f"--out={out}"])
    Path(name).mkdir(exist_ok=True)
    Path(name, "checkpoint.json").write_bytes((out / "checkpoint.json").read_bytes())
    random.seed(1)
    genomes = [Run(*Folder(out).checkpoint()).best, *(age.genRandom(spec.dset) for _ in range(4))]
    rows = [
        {
            "genome": list(genome),
            "koza": spec.evaluate(genome).koza,
            "devices": [
                {"model": part.model, **part.params}
                for part in spec.parts(age.circuit.decode(genome, spec.dset))
                if part.model
            ],
        }
        for genome in genomes
    ]
    Path(name, "circuits.json").write_text(json.dumps(rows) + "\n")
