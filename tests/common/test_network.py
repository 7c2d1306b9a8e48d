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
