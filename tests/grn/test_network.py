import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit

from deap_age import grn
from deap_age.grn._hill import hill
from deap_common.kernels import kernel

CHAIN = grn.GeneNetwork("ab", [1.0, 0.1], [10, 20], [grn.Link("a", "b", 0.8, 0.5, 2, 15)])


def random_network(rng, genes=5, links=9):
    names = [f"g{index}" for index in range(genes)]
    drawn = [
        grn.Link(*map(str, rng.choice(names, 2)), *rng.uniform([-1, 0.1, 1, 10], [1, 1, 5, 50]))
        for _ in range(links)
    ]
    return grn.GeneNetwork(names, rng.uniform(0, 1, genes), rng.uniform(10, 100, genes), drawn)


@pytest.mark.parametrize("seed", range(5))
def test_simulation_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    network, start, shifts = random_network(rng), rng.uniform(0, 1, 5), rng.normal(0, 0.3, 5)
    times, kept, index = np.sort(rng.uniform(0, 500, 12)), np.array([1, 0.5, 1, 1, 1]), network.genes.index

    def slope(time, state):
        made, following = network.basal + shifts * (time < 210), []
        for link, p in zip(network.links, state[5:], strict=True):
            odds = (max(p, 0) / link.threshold) ** link.steepness
            made[index(link.target)] += link.strength * odds / (1 + odds)
            following.append((state[index(link.regulator)] - p) / link.delay)
        return np.log(2) * np.r_[(kept * np.maximum(made, 0) - state[:5]) / network.half_lives, following]

    state = np.r_[start, [start[index(link.regulator)] for link in network.links]]
    wanted = solve_ivp(slope, times[[0, -1]], state, t_eval=times, rtol=1e-8, atol=1e-10).y[:5].T
    found = network.simulate(times, start, knockouts={"g1": 0.5}, shifts=shifts, until=210)
    np.testing.assert_allclose(found, wanted, atol=5e-4)


@kernel
def hills(ratios, steepness):
    return [hill(ratio, steepness) for ratio in ratios]


@pytest.mark.parametrize("steepness", [0.3, 1.0, 6.0, 50.0])
def test_the_hill_function(steepness):
    ratios = np.r_[np.geomspace(1e-200, 1e200, 999), np.linspace(0.01, 5, 999)]
    np.testing.assert_allclose(hills(ratios, steepness), expit(steepness * np.log(ratios)), rtol=0, atol=1e-8)
    assert max(hills(np.array([0.0, -1.0]), steepness)) < 1e-20


def test_steady_states():
    np.testing.assert_allclose(CHAIN.steady_state(), [1, 0.1 + 0.8 * 0.8])
    np.testing.assert_allclose(CHAIN.steady_state(knockouts=["a"]), [0, 0.1], atol=1e-9)
    np.testing.assert_allclose(CHAIN.steady_state(shifts=[-0.5, 0.2]), [0.5, 0.7])
    np.testing.assert_allclose(CHAIN.simulate([0, 100]), [[1, 0.74]] * 2)


def test_an_oscillator_gives_its_mean():
    ring = grn.GeneNetwork("abc", 1, 10, [grn.Link(a, b, -1, 0.3, 4, 10) for a, b in ("ab", "bc", "ca")])
    course = ring.simulate(np.arange(0, 20_000, 7), [1, 0, 0])
    assert np.ptp(course[-100:, 0]) > 0.5
    np.testing.assert_allclose(ring.steady_state([1, 0, 0]), course.mean(axis=0), atol=0.02)


def test_stored_text():
    text = """{"format": "gene network", "version": 1, "genes": ["a", "b"], "basal": [1, 0.1],
        "half_lives": [10, 20], "links": [{"regulator": "a", "target": "b", "strength": 0.8,
        "threshold": 0.5, "steepness": 2, "delay": 15}]}"""
    for stored in text, CHAIN.to_json():
        network = grn.GeneNetwork.from_json(stored)
        assert network.links == CHAIN.links
        np.testing.assert_array_equal(network.simulate([0, 9], [0, 1]), CHAIN.simulate([0, 9], [0, 1]))
    for damaged in text[:50], "[]", text.replace('"version": 1', '"version": 2'):
        with pytest.raises(ValueError, match=r"not a gene network|version 2"):
            grn.GeneNetwork.from_json(damaged)


def test_graph():
    assert [edge[:3] for edge in CHAIN.graph().edges] == [(0, 1, 0.8)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CHAIN.simulate([1, 0]), "rising"),
        (lambda: CHAIN.simulate([0, 1], [1, 2, 3]), "initial needs"),
        (lambda: CHAIN.simulate([0, 1e15]), "steps"),
        (lambda: CHAIN.steady_state(knockouts=["c"]), "no gene 'c'"),
        (lambda: grn.GeneNetwork("ab", 1, [1, 0]), "above 0"),
        (lambda: grn.GeneNetwork("aa", 1, 1), "named twice"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
