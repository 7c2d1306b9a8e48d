import copy
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from deap_common.kernels import kernel
from deap_common.network import Network


@kernel
def running_total(code, weights, state, inputs, outputs):
    state[0] += weights[0] * inputs[0] + weights[1] * inputs[1]
    outputs[0] = state[0]


@pytest.fixture
def network():
    return Network(running_total, [], [1, 10], 1, ["a", "b"], ["total"])


def test_only_steps_and_sequences_keep_state(network):
    assert network.activate([1, 0]) == [1]
    assert network.predict([[1, 1], [2, 0]]).tolist() == [[11], [2]]
    assert network.sequence([[1, 1], [2, 0]]).tolist() == [[12], [14]]
    assert network.activate(np.float32([1, 0])) == [15]
    network.reset()
    assert network.activate((True, 0)) == [1]


def test_any_array_layout_serves(network):
    rows = np.arange(12).reshape(2, 6).T[::2]
    frozen = np.broadcast_to(rows.astype(float, order="C"), rows.shape)
    assert network.predict(rows).tolist() == network.predict(frozen).tolist() == [[60], [82], [104]]
    assert network.predict([]).shape == (0, 1)


@pytest.mark.parametrize("inputs", [[1], [1, 2, 3], 5, ["a", "b"], [[1, 2]]])
def test_wrong_inputs_are_named(network, inputs):
    with pytest.raises(ValueError, match=r"2 inputs \(a, b\)"):
        network.activate(inputs)


@pytest.mark.parametrize("rows", [[1, 2], [[1]], [[[1, 2]]]])
def test_wrong_rows_are_named(network, rows):
    with pytest.raises(ValueError, match="shape"):
        network.predict(rows)


def test_the_arrays_keep_their_size(network):
    with pytest.raises(ValueError, match="broadcast"):
        network.state = [1, 2]


def test_labelled_inputs_go_by_name(network):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"note": ["x", "y"], "b": [1, 2], "a": [3, 4]})
    for rows in (frame, frame.to_dict("list"), frame.to_records(), pandas.DataFrame([[3, 1], [4, 2]])):
        assert network.predict(rows).tolist() == [[13], [24]]
    assert network.sequence(frame).tolist() == [[13], [37]]
    assert network.activate(frame.iloc[0]) == [50] and network.activate({"b": 1, "a": 0}) == [60]
    with pytest.raises(ValueError, match="nothing is named 'a' among b, A"):
        network.predict(pandas.DataFrame({"b": [1], "A": [2]}))


def test_threads_do_not_see_each_others_inputs(network):
    class Yielding:
        """A number at which Python switches threads."""

        def __init__(self, value):
            self.value = value

        def __float__(self):
            time.sleep(1e-4)
            return self.value

    def run(value):
        return [network.activate([value, Yielding(-value / 10)])[0] for _ in range(20)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, [10.0, 20.0, 30.0, 40.0])) == [[0] * 20] * 4
    assert copy.deepcopy(network).activate([1, 0]) == [1] and network.state.tolist() == [0]
