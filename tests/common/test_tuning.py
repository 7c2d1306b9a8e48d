import json

import numpy as np
import pytest

from deap_common.tuning import CovarianceTuner, GradientTuner, restored


def gradient(centre, steps, noisy=False):
    return GradientTuner(centre, steps, None, noisy, 100.0)


TUNERS = pytest.mark.parametrize("make", [CovarianceTuner, gradient])


def climb(tuner, score, generations):
    """The best score."""
    generator, best = np.random.default_rng(1), -np.inf
    for _ in range(generations):
        tuner.tell(scores := np.array([score(row) for row in tuner.ask(generator)]))
        best = max(best, scores.max())
        if tuner.degenerate:
            break
    return best


@pytest.mark.parametrize("size", [1, 2, 8])
def test_an_ill_conditioned_bowl(size):
    scales = np.logspace(0, 2, size)
    assert (
        climb(CovarianceTuner(np.zeros(size), 1), lambda row: -np.sum((scales * (row - 3)) ** 2), 300)
        > -1e-10
    )


def test_a_bowl_of_many_dimensions_from_a_poor_step_size():
    assert climb(gradient(np.zeros(300), 0.01), lambda row: -np.mean((row - 3) ** 2), 400) > -1e-3


def test_the_average_finds_a_bowl_under_noise():
    tuner = gradient(np.zeros(5), 1, noisy=True)
    climb(tuner, lambda row: np.random.normal(0, 3) - np.sum((row - 3) ** 2), 100)
    assert tuner.average == pytest.approx([3] * 5, abs=0.5)


@TUNERS
def test_a_stored_tuner_continues_exactly(make):
    climb(tuner := make([1, 2, 3], [1, 0.1, 5]), lambda row: -row @ row, 7)
    twin = restored(json.loads(json.dumps(tuner.state())))
    for each in (tuner, twin):
        climb(each, lambda row: -row @ row, 7)
    assert twin.state() == tuner.state()


@TUNERS
@pytest.mark.parametrize("score", [lambda row: -np.inf, lambda row: 1.0, lambda row: row[0]])
def test_hopeless_and_endless_climbs_stay_finite(make, score):
    climb(tuner := make([0, 0], 1), score, 200)
    assert json.dumps(tuner.state(), allow_nan=False)
