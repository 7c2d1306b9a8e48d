import json

import numpy as np
import pytest

from deap_common.tuning import Tuner


def climb(tuner, score, generations):
    for _ in range(generations):
        tuner.tell([score(row) for row in tuner.ask()])
        if tuner.stalled(30, 0.0):
            break
    return tuner


@pytest.mark.parametrize("size", [1, 2, 8])
def test_an_ill_conditioned_bowl(size):
    scales = np.logspace(0, 2, size)
    tuner = climb(Tuner(np.zeros(size), 1), lambda row: -np.sum((scales * (row - 3)) ** 2), 300)
    assert tuner.history[-1] > -1e-10


def test_a_stored_tuner_continues_exactly():
    tuner = climb(Tuner([1, 2, 3], [1, 0.1, 5]), lambda row: -row @ row, 7)
    twin = Tuner.from_state(json.loads(json.dumps(tuner.state())))
    for each in (tuner, twin):
        np.random.seed(1)
        climb(each, lambda row: -row @ row, 7)
    assert twin.state() == tuner.state()


@pytest.mark.parametrize("score", [lambda row: np.nan, lambda row: 1.0, lambda row: row[0]])
def test_hopeless_and_endless_climbs_stall(score):
    tuner = climb(Tuner([0, 0], 1), score, 2000)
    assert len(tuner.history) < 2000 and json.dumps(tuner.state(), allow_nan=False)
