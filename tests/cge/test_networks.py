import pickle
import random
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deap_cge as cge
from cge.samples import EVERYTHING, TABLE_1, TRANSFER, XYZ, evolved, naive, random_rows, tangled
from deap_cge import Bias, Edge, Forward, Genome, Graph, Input, Node, Recurrent, Vertex


@pytest.mark.parametrize(
    ("activation", "unweighted"),
    [
        ("linear", [[1.09, 1.63], [1.1336, 1.6736], [1.135344, 1.675344]]),
        (
            "tanh",
            [
                [0.643790183644, 0.826036479852],
                [0.645664872531, 0.827052942072],
                [0.645669686914, 0.82705555092],
            ],
        ),
    ],
)
def test_table_1_runs(activation, unweighted):
    network = cge.compile(TABLE_1, cge.NodeSet(["x", "y", "z"], 2, activation))
    wanted = np.multiply(unweighted, [0.6, 0.9])
    assert_allclose([network.activate([1, 1, 1]) for _ in range(3)], wanted, atol=1e-12)
    assert_allclose(network.predict(np.ones((2, 3))), wanted[[0, 0]], atol=1e-12)
    network.reset()
    assert_allclose(network.sequence(np.ones((3, 3))), wanted, atol=1e-12)


@pytest.mark.parametrize("activation", cge.ACTIVATIONS)
def test_each_transfer_function(activation):
    network = cge.compile([Vertex(0, 1), Input("x0")], cge.NodeSet(1, 1, activation))
    xs = [-800, -2, -0.011, -1e-9, 0, 1e-20, 0.009, 0.5, 3, 800]
    assert_allclose(network.predict(np.c_[xs])[:, 0], list(map(TRANSFER[activation], xs)), rtol=1e-12)
    assert np.isnan(network.activate([np.nan])[0])


@pytest.mark.parametrize("nset", [XYZ, EVERYTHING, cge.NodeSet(0, 1, recurrent=True)])
def test_500_mutations_agree_with_a_naive_evaluator(nset):
    genome = cge.genMinimal(nset)
    for count in range(1, 501):
        cge.mutGenome(genome, nset, sigma=0.03, remove_link=0.2, transfer=0.2)
        if count % 20 == 0:
            rows, network = random_rows(3, len(nset.inputs)), cge.compile(genome, nset)
            assert_allclose(network.sequence(rows), naive(genome, nset, rows), rtol=1e-8, atol=1e-10)
            alone = [naive(genome, nset, [row])[0] for row in rows]
            assert_allclose(network.predict(rows * 50), alone * 50, rtol=1e-8, atol=1e-10)


def test_jumpers_of_equal_depth_are_ordered():
    nset = cge.NodeSet(["x"], 1)
    for _ in range(200):
        genome, rows = tangled(), random_rows(3, 1)
        assert_allclose(cge.compile(genome, nset).sequence(rows), naive(genome, nset, rows), atol=1e-12)


def test_networks_are_independent_of_their_genome_and_each_other():
    genome = Genome(TABLE_1)
    first, second = cge.compile(genome, XYZ), cge.compile(genome, XYZ)
    cge.mutWeights(genome)
    assert first.activate([1, 1, 1]) == second.activate([1, 1, 1])
    twin = pickle.loads(pickle.dumps(first))
    assert twin.activate([1, 0, 1]) == first.activate([1, 0, 1])


def test_the_graph_shows_assigned_weights():
    network = cge.compile([Vertex(0, 2), Input("x0", 1.0), Bias(2.0)], cge.NodeSet(1, 1, "linear"))
    network.weights = 3 * network.weights
    assert [edge.weight for edge in network.graph().edges] == [3, 6]


def test_overflow_is_not_hidden():
    network = cge.compile([Vertex(0, 2), Bias(), Recurrent(0, 2.0)], cge.NodeSet(0, 1, "linear"))
    assert network.sequence(np.empty((2000, 0)))[-1, 0] == np.inf


def links(graph):
    return Counter((graph.nodes[s].role, graph.nodes[t].role, w, late) for s, t, w, late in graph.edges)


def test_development_of_figure_1():
    graph = cge.graph(TABLE_1, XYZ)
    assert [node.label for node in graph.nodes] == ["x", "y", "z", "o0", "1", "2", "3", "o4", "5"]
    assert len(graph.edges) == 14 and [edge for edge in graph.edges if edge.recurrent] == [
        Edge(3, 6, 0.2, True)
    ]


def test_propositions_3_and_4_on_evolved_genomes():
    for _ in range(30):
        genome, rows = evolved(EVERYTHING), random_rows(3, 3)
        graph = cge.graph(genome, EVERYTHING)
        again, nset = cge.encode(graph)
        assert links(cge.graph(again, nset)) == links(graph)
        assert_allclose(cge.compile(again, nset).sequence(rows), naive(genome, EVERYTHING, rows), 1e-8, 1e-10)


def test_proposition_3_on_random_graphs():
    nodes = [Node("x", "input"), *(Node(f"h{i}") for i in range(6)), Node("a", "output"), Node("b", "output")]
    for _ in range(50):
        pairs = [(random.randrange(t), t) for t in range(1, 9)] + [
            (s, random.randint(s + 1, 8)) for s in range(8)
        ]
        edges = [Edge(s, t, random.gauss(0, 1)) for s, t in pairs]
        values = [0.7]
        for node in range(1, 9):
            values.append(np.tanh(sum(e.weight * values[e.source] for e in edges if e.target == node)))
        assert_allclose(cge.compile(*cge.encode(Graph(nodes, edges))).activate([0.7]), values[7:], atol=1e-12)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([(0, 2), (2, 1), (1, 3)], "criterion 3"),
        ([(0, 1), (1, 2), (2, 3), (3, 2)], "criterion 2"),
        ([(0, 1), (0, 2), (0, 3)], "no forward path"),
        ([(1, 2), (0, 3)], "criterion 1"),
        ([(1, 0)], "hidden or output"),
    ],
)
def test_encoding_says_when_it_cannot(pairs, cause):
    nodes = [Node("x", "input"), Node("h"), Node("a", "output"), Node("b", "output")]
    with pytest.raises(ValueError, match=cause):
        cge.encode(Graph(nodes, [Edge(s, t, 1.0) for s, t in pairs]))


def test_modules_compose():
    own = cge.NodeSet(["x", "y"], 1, "sigmoid", recurrent=True)
    genome, rows = evolved(own), np.array(random_rows(4, 2))
    part = cge.module(genome, nset=own)
    whole = cge.join(cge.compose(part, part, "x", aggregation="product"), cge.compose(part, Bias(2.0)))
    alone = cge.compile(genome, own).sequence(rows)[:, 0]
    together = cge.compile(whole, cge.NodeSet(["x", "y"], 2, "relu")).sequence(rows)
    assert_allclose(together, np.c_[alone * alone * rows[:, 0], alone + 2])


def test_a_module_must_be_self_contained():
    assert cge.module(TABLE_1, 1) == TABLE_1[1:6]
    with pytest.raises(ValueError, match=r"outside it: \[0, 3\]"):
        cge.module(TABLE_1, 2)


def test_a_genome_5000_deep(tmp_path):
    nset = cge.NodeSet(["x"], 1, "linear", recurrent=True)
    genome = Genome([*(gene for key in range(5000) for gene in (Vertex(key, 2), Bias())), Input("x")])
    cge.save(tmp_path / "deep.cge", genome, nset)
    again, _ = cge.encode(cge.graph(*cge.load(tmp_path / "deep.cge")), "linear")
    assert cge.compile(again, nset).activate([0.5]) == [5000.5]
    assert cge.equivalent(cge.join(genome), genome) and len(genome.subgenomes()) == 5000
    assert max(filter(None, cge.genGrow(nset, 5000).depths())) == 5000


def test_a_genome_of_100000_genes():
    nset = cge.NodeSet(["x"], 1, "linear", recurrent=True)
    parts = (
        (Vertex(key, 3), Input("x"), Bias(), Forward(key - 1) if key > 1 else Bias(0))
        for key in range(1, 25001)
    )
    genome = Genome([Vertex(0, 25000), *(gene for part in parts for gene in part)])
    assert cge.compile(genome, nset).predict([[1.0]]) == 25000 * 25001
    (other,) = cge.mutGenome(Genome(genome), nset, add_link=1, add_subgenome=1, remove_link=1)
    child, _ = cge.cxAligned(Genome(genome), other)
    assert len(child) > len(genome) and child.s()[-1] == 1
