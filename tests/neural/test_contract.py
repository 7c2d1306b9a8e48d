"""What a network of either encoding must do."""

import copy
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import deap_age as age
import deap_cge as cge
from deap_lab.tasks import DoublePole, Parity

TRANSFERS = {"sigmoid": lambda s: 1 / (1 + np.exp(-5 * s)), "tanh": np.tanh}


def age_network(inputs, outputs):
    nset = age.neural.NeuronSet(inputs, outputs, initial_devices=3)
    return age.neural.decode(age.genRandom(nset), nset)


def cge_network(inputs, outputs):
    nset = cge.NodeSet(inputs, outputs, activation="tanh", recurrent=True)
    genome = cge.genGrow(nset, 2, inputpb=1.0)
    for _ in range(8):
        cge.mutAddRecurrent(genome, nset)
    return cge.compile(cge.mutWeights(genome, indpb=1.0)[0], nset)


@pytest.fixture(params=[age_network, cge_network])
def build(request):
    return request.param


@pytest.fixture
def network(build):
    return build(["a", "b", "c"], ["y", "z"])


@pytest.fixture
def rows():
    return np.random.uniform(-1, 1, (12, 3))


def test_activate_keeps_state_until_reset(network):
    first = network.activate([0.1, 0.2, 0.3])
    assert len(first) == 2
    assert network.activate([0.1, 0.2, 0.3]) != first
    network.reset()
    assert network.activate(np.array([0.1, 0.2, 0.3])) == first


def test_predict_starts_each_row_at_rest_and_leaves_the_state(network, rows):
    network.activate(rows[0])
    twin = copy.deepcopy(network)
    predicted = network.predict(rows)
    assert network.activate(rows[1]) == twin.activate(rows[1])
    for row, outputs in zip(rows, predicted, strict=True):
        network.reset()
        assert network.activate(row) == pytest.approx(outputs, abs=1e-12)
    assert network.predict([]).shape == (0, 2)


def test_sequence_is_activate_on_each_row(network, rows):
    twin = copy.deepcopy(network)
    assert network.sequence(rows).tolist() == [twin.activate(row) for row in rows]
    assert network.activate(rows[0]) == twin.activate(rows[0])


def test_a_pickle_carries_the_state(network, rows):
    network.sequence(rows)
    assert pickle.loads(pickle.dumps(network)).activate(rows[0]) == network.activate(rows[0])


@pytest.mark.parametrize("inputs", [[1, 2], [1, 2, 3, 4]])
def test_a_wrong_number_of_inputs_names_them(network, inputs):
    for call, argument in (network.activate, inputs), (network.predict, [inputs]):
        with pytest.raises(ValueError, match="a, b, c"):
            call(argument)


def test_the_graph_computes_what_the_network_does(network, rows):
    nodes, edges = network.graph()
    assert [node.label for node in nodes if node.role == "output"] == ["y", "z"]
    previous = dict.fromkeys(range(len(nodes)), 0.0)
    for row in rows:
        now = {i: row["abc".index(node.label)] for i, node in enumerate(nodes) if node.role == "input"}
        now |= {i: 1.0 for i, node in enumerate(nodes) if node.role == "bias"}

        def value(index, now=now, previous=previous):
            if index not in now:
                links = [edge for edge in edges if edge.target == index]
                total = sum(
                    e.weight * (previous[e.source] if e.recurrent else value(e.source)) for e in links
                )
                now[index] = TRANSFERS[nodes[index].activation](total)
            return now[index]

        previous = {index: value(index) for index in range(len(nodes))}
        expected = [node.gain * now[i] for i, node in enumerate(nodes) if node.role == "output"]
        assert network.activate(row) == pytest.approx(expected, abs=1e-9)


def test_it_draws(network):
    ax = Figure().subplots()
    assert network.draw(ax) is ax
    assert {"a", "y", "z"} <= {text.get_text() for text in ax.texts}
    assert "<svg" in network._repr_svg_()


def test_every_task_takes_it(build):
    parity = Parity(3)
    network = build(parity.inputs, parity.outputs)
    errors = network.predict(parity.rows)[:, 0] - parity.wanted
    assert parity.fitness(network) == pytest.approx(errors @ errors)
    poles = DoublePole()
    assert 0 < poles.fitness(build(poles.inputs, poles.outputs)) < 1000
