"""Every export computes what the evaluator does."""

import random
import subprocess
import sys

import numpy as np
import pytest

import deap_cge as cge
from deap_age import neural
from deap_cge._genes import ACTIVATIONS, AGGREGATIONS

STEPS = 12


def cge_network(activation, aggregation="sum", recurrent=True, inputs=3, hidden=4, seed=0):
    """A dense network whose every other hidden node has this activation and aggregation."""
    rng = random.Random(seed)
    nodes = [*(cge.Node(f"in {at}", "input") for at in range(inputs)), cge.Node("bias", "bias")]
    first = len(nodes)
    nodes += [
        cge.Node("h", "hidden", *(("tanh", "sum"), (activation, aggregation))[at % 2]) for at in range(hidden)
    ]
    nodes += [cge.Node("z", "output", activation, gain=-1.5), cge.Node("y", "output", "tanh")]
    edges = [
        cge.Edge(
            source, target, rng.uniform(-1, 1) * (3 / first if source < first else 0.3), source >= target
        )
        for target in range(first, len(nodes))
        for source in range(len(nodes) if recurrent else target)
        if not (len(nodes) - 2 <= source < target)
    ]
    return cge.compile(*cge.encode(cge.Graph(nodes, edges)))


def age_network(output_activation, linked=True):
    kinds = [
        neural.Neuron(name, name.upper()[:4], activation=name)
        for name in ("sigmoid", "tanh", "linear", "relu")
    ]
    kinds += [
        neural.Neuron(f"slow {name}", "C" + name.upper()[:3], activation=name, time_constant=(0.5, 5))
        for name in ("sigmoid", "tanh")
    ]
    nset = neural.NeuronSet(["a", "b"], ["y", "z"], kinds, output_activation=output_activation)
    matrix = np.random.default_rng(1).uniform(-0.6, 0.6, (8, 11))
    matrix[[0, 7]] *= linked
    return neural.Network.from_matrix(nset, matrix, kinds, [0, 0, 0, 0, 0.7, 3])


def mutated():
    random.seed(4)
    nset = cge.NodeSet(["a", "b"], ["y", "z", "x"], "tanh")
    genome = cge.genMinimal(nset)
    for _ in range(300):
        cge.mutGenome(genome, nset)
    return cge.compile(genome, nset)


NETWORKS = {
    **{name: (cge_network, name) for name in ACTIVATIONS},
    **{name: (cge_network, "tanh", name) for name in AGGREGATIONS},
    **{f"age {name}": (age_network, name) for name in ("sigmoid", "tanh", "linear", "relu")},
    "age unlinked": (age_network, "sigmoid", False),
    "feed-forward": (cge_network, "relu", "sum", False),
    "no inputs": (cge_network, "sine", "sum", True, 0),
    "wide": (cge_network, "sigmoid", "sum", True, 3100, 1),
    "mutated": (mutated,),
}


@pytest.fixture(params=NETWORKS, scope="module")
def case(request):
    build, *arguments = NETWORKS[request.param]
    network = build(*arguments)
    rows = np.random.default_rng(0).uniform(-1, 1, (STEPS, len(network.inputs)))
    wanted = network.sequence(rows)
    assert np.isfinite(wanted).all() and wanted.any()
    return network, rows, wanted


def test_numpy_source(case):
    network, rows, wanted = case
    module = {}
    exec(network.to_numpy(), module)
    assert (module["INPUTS"], module["OUTPUTS"]) == (tuple(network.inputs), tuple(network.outputs))
    for _ in range(2):
        np.testing.assert_allclose([module["step"](row) for row in rows], wanted, atol=1e-10)
        np.testing.assert_allclose(module["predict"](rows), network.predict(rows), atol=1e-10)
        module["reset"]()
    with pytest.raises(ValueError, match="a number for each"):
        module["step"]([*rows[0], 1])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-10)])
def test_onnx(case, dtype, tolerance):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    network, rows, wanted = case
    model = network.to_onnx(dtype)
    onnx.checker.check_model(model, full_check=True)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    remembers = [port.shape[1] for port in session.get_inputs()[1:]]
    assert bool(remembers) == any(edge.recurrent for edge in network.graph().edges)

    def run(batch, state):
        return session.run(None, dict(zip(("inputs", "state"), [batch.astype(dtype), *state], strict=False)))

    state = [np.zeros((1, size), dtype) for size in remembers]
    for row, expected in zip(rows, wanted, strict=True):
        outputs, *state = run(row[None], state)
        np.testing.assert_allclose(outputs[0], expected, atol=tolerance)
    outputs, *_ = run(rows, [np.zeros((STEPS, size), dtype) for size in remembers])
    np.testing.assert_allclose(outputs, network.predict(rows), atol=tolerance)


def test_networkx_holds_all_that_the_evaluator_needs(case):
    """An evaluator written from the documented attributes alone."""
    networkx = pytest.importorskip("networkx")
    from scipy.special import expit

    functions = {"sigmoid": expit, "relu": lambda x: max(x, 0), "unitstep": lambda x: float(x > 0)}
    functions |= {
        "softsign": lambda x: x / (1 + abs(x)),
        "bentidentity": lambda x: (np.hypot(x, 1) - 1) / 2 + x,
    }
    functions |= {"gaussian": lambda x: np.exp(-(x**2)), "clamped": lambda x: np.clip(x, -1, 1)}
    functions |= {"linear": float, "sine": np.sin, "product": np.prod}
    network, rows, wanted = case
    graph = network.to_networkx()
    forward = networkx.subgraph_view(graph, filter_edge=lambda *link: not graph.edges[link]["recurrent"])
    order = list(networkx.topological_sort(forward))
    now, potential = dict.fromkeys(graph, 0.0), dict.fromkeys(graph, 0.0)
    for row, expected in zip(rows[:4], wanted, strict=False):
        before, given, returned = now.copy(), dict(zip(network.inputs, row, strict=True)), {}
        for at in order:
            node = graph.nodes[at]
            if node["role"] in ("input", "bias"):
                now[at] = given[node["label"]] if node["role"] == "input" else 1
                continue
            links = graph.in_edges(at, data=True)
            terms = [
                link["weight"] * (before if link["recurrent"] else now)[source] for source, _, link in links
            ]
            aggregate, activate = (
                functions.get(node[key]) or getattr(np, node[key]) for key in ("aggregation", "activation")
            )
            potential[at] = (1 - node["decay"]) * aggregate(terms) + node["decay"] * potential[at]
            value = activate(node["slope"] * potential[at])
            now[at], returned[node["label"]] = (
                2 * value - 1 if node["centred"] else value,
                node["gain"] * value,
            )
        np.testing.assert_allclose([returned[name] for name in network.outputs], expected, atol=1e-10)


def test_the_source_stands_alone_and_names_stay_text(tmp_path):
    names = ['"""\nraise SystemExit(3)', "µ $nodes \\"]
    nset = cge.NodeSet(names, ["y'"])
    network = cge.compile(cge.genMinimal(nset), nset)
    (tmp_path / "net.py").write_text(network.to_numpy(), "ascii")
    script = "import net, sys; print(net.step([1, 2])[0], ascii(net.INPUTS), 'deap_cge' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split(" ", 1)
    assert float(output[0]) == pytest.approx(network.activate([1, 2])[0])
    assert output[1] == f"{tuple(names)!a} False\n"
