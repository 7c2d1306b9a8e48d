"""What a stored run holds, as figures that every release must find again."""

import hashlib
import json

import numpy as np

import deap_age as age
import deap_cge as cge
from deap_cge import embryogeny


def fingerprint(individual):
    return hashlib.sha256(json.dumps(individual.to_json()).encode()).hexdigest()[:12]


def _steps(network, nset):
    rows = np.sin(np.arange(3 * len(nset.inputs))).reshape(3, -1)
    return np.ravel([np.array(network.activate(row)) for row in rows]).tolist()


def answers(folder):
    """What the saved winner computes, as a flat list."""
    if (folder / "best.png").exists():
        grown = embryogeny.develop(embryogeny.load(folder / "best.cge"), embryogeny.IMAGES)
        return np.argwhere(grown).ravel().tolist()
    if (folder / "best.cge").exists():
        genome, nset = cge.load(folder / "best.cge")
        return _steps(cge.compile(genome, nset), nset)
    if (folder / "best.age").exists():
        genome, nset = age.neural.load(folder / "best.age")
        return _steps(age.neural.decode(genome, nset), nset)
    if (folder / "network.json").exists():
        network = age.grn.GeneNetwork.from_json((folder / "network.json").read_text())
        return network.simulate([0, 100], np.full(len(network.genes), 0.5))[-1].tolist()
    deck = age.circuit.Circuit.load(folder / "best.cir")
    return deck.op().voltage("out").ravel().tolist()
