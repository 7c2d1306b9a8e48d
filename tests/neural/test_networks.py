import math
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import deap_age as age
from deap_age.neural import (
    BIPOLAR,
    EXCITATORY,
    FINE_WEIGHTS,
    INHIBITORY,
    PAPER_WEIGHTS,
    Network,
    Neuron,
    NeuronSet,
    decode,
    encode,
)

LEAKY = Neuron("leaky", "LEAK", outputs=(1, -1), activation="linear", time_constant=(0.1, 10))
WIDE = Neuron("wide", "WIDE", inputs=(1, 1, -1), activation="relu")
TRANSFERS = {
    "sigmoid": lambda s: 0.5 + 0.5 * math.tanh(2.5 * s),
    "tanh": math.tanh,
    "linear": lambda s: s,
    "relu": lambda s: max(s, 0.0),
}


def naive(genome, nset, rows):
    """The documented rules, one link at a time."""
    listeners, speakers, hidden = defaultdict(list), [], []
    for gene in age.extract(genome, nset):
        name = gene.device.name
        if gene.device in nset.devices:
            neuron = nset.neurons[nset.devices.index(gene.device)]
            split = len(neuron.inputs)
            listeners[len(hidden)] += zip(neuron.inputs, gene.terminals[:split], strict=True)
            speakers += [(len(hidden), *p) for p in zip(neuron.outputs, gene.terminals[split:], strict=True)]
            hidden.append((len(hidden), neuron.activation, gene.values))
        elif name in nset.outputs:
            listeners[name].append((1, gene.terminals[0]))
        else:
            signal = "bias" if name.endswith("bias") else name[1:]
            speakers.append((signal, -1 if name[0] in "-i" else 1, gene.terminals[0]))
    neurons = [*hidden, *((name, "sigmoid", ()) for name in nset.outputs)]
    signals, potentials, results = defaultdict(float), defaultdict(float), []
    for row in rows:
        if not nset.recurrent:
            signals.clear()
        signals.update(zip(nset.inputs, row, strict=True), bias=1.0)
        for name, activation, tau in neurons:
            total = sum(
                a * b * nset.weights(age.score_matrix([heard], [said])[0, 0]) * signals[source]
                for a, heard in listeners[name]
                for source, b, said in speakers
            )
            rate = 1 - math.exp(-nset.time_step / tau[0]) if tau else 1.0
            potentials[name] = (1 - rate) * potentials[name] + rate * total
            signals[name] = TRANSFERS[activation](potentials[name])
            if name in nset.outputs:
                results.append(signals[name] if listeners[name] else 0.0)
                signals[name] = 2 * signals[name] - 1 if listeners[name] else 0.0
    return results


@pytest.mark.parametrize("recurrent", [True, False])
def test_mutated_genomes_compute_what_a_naive_evaluator_does(recurrent):
    neurons = [EXCITATORY, INHIBITORY, BIPOLAR, LEAKY, WIDE]
    weights = age.LogMap(1, 60, 0.01, 1)
    nset = NeuronSet(
        ["a", "b"], ["y", "z"], neurons, weights=weights, feedback=True, recurrent=recurrent, time_step=0.5
    )
    for _ in range(20):
        genome, rows = age.genRandom(nset, 5), np.random.uniform(-1, 1, (4, 2))
        for _ in range(25):
            age.mutGenome(genome, nset, fragment_duplication=0.05, fragment_deletion=0, sampled=0.5)
        assert decode(genome, nset).sequence(rows).ravel() == pytest.approx(naive(genome, nset, rows))


def test_the_papers_weight_map_and_sigmoid():
    assert PAPER_WEIGHTS([0, 1, 7, 19, 37, 200]) == pytest.approx([0, 0.001, 0.01, 1, 1000, 1000])
    nset = NeuronSet(["a", "b"], ["y"])
    port = {kind.name: kind for kind in nset.ports}
    genes = [("-a", "AAAA"), ("-a", "AAA"), ("+b", "NNNN"), ("y", "AAAA")]
    network = decode(["".join(nset.gene_text(port[name], [text]) for name, text in genes)], nset)
    weight = -(10 ** (1 / 6) + 10 ** (-4 / 6))  # scores 20 and 15
    assert network.activate([0.3, 9]) == pytest.approx([1 / (1 + math.exp(-5 * weight * 0.3))])
    assert network.selected_inputs == ["a"]


@pytest.mark.parametrize("genome", [[], [""], ["EXCNATERMATERM"]])
def test_an_unlinked_output_is_zero(genome):
    assert decode(genome, NeuronSet(["a"], ["y"])).activate([1]) == [0]


def test_an_initial_genome_has_one_neuron_and_one_gene_for_each_output():
    nset = NeuronSet(["a"], ["y"], bias=False)
    names = sorted(gene.device.name for gene in age.extract(age.genRandom(nset), nset))
    assert names in [["+a", "+a", "-a", "-a", neuron, "y"] for neuron in ("excitatory", "inhibitory")]


def test_a_continuous_time_neuron_follows_the_exact_step_response():
    nset = NeuronSet(["a"], ["y"], [LEAKY], output_activation="linear", time_step=0.1)
    network = Network.from_matrix(nset, [[2, 0, 0, 0], [0, 0, 1, 0]], [LEAKY], [0.7])
    times = 0.1 * np.arange(1, 31)
    assert network.sequence(np.ones((30, 1)))[:, 0] == pytest.approx(2 * (1 - np.exp(-times / 0.7)))


def test_an_input_is_selected_only_if_it_reaches_an_output():
    nset = NeuronSet(["a", "b", "c"], ["y"], [BIPOLAR])
    matrix = np.zeros((4, 8))
    matrix[0, 5] = matrix[1, 2] = matrix[2, 0] = matrix[3, 4] = 1  # c → h2 → h1 → y, and a → h3
    assert Network.from_matrix(nset, matrix, [BIPOLAR] * 3).selected_inputs == ["c"]


def test_encoding_a_network_and_decoding_it_again():
    nset = NeuronSet(["a", "b"], ["y", "z"], [BIPOLAR, LEAKY], weights=FINE_WEIGHTS, feedback=True)
    for _ in range(5):
        matrix = np.random.choice([-1, 0, 0, 1], (4, 7)) * np.random.uniform(0.2, 20, (4, 7))
        matrix[:, 1] = 0
        genome = encode(Network.from_matrix(nset, matrix, [LEAKY, BIPOLAR], [2.0, 0]))
        network = decode(genome, nset)
        assert network.neurons == [LEAKY, BIPOLAR]
        assert network.matrix() == pytest.approx(matrix, rel=0.01)
        assert network.time_constants == pytest.approx([2, 0], rel=0.04)
        assert not {"+b", "-b"} & {gene.device.name for gene in age.extract(genome, nset)}


def test_the_papers_neurons_are_encoded_with_their_own_sign_only():
    nset = NeuronSet(["a"], ["y"], weights=FINE_WEIGHTS)
    matrix = np.array([[1.3, -0.4, 0, 0], [0, 0, -2.2, 0]])
    genome = encode(Network.from_matrix(nset, matrix, [INHIBITORY]))
    assert decode(genome, nset).matrix() == pytest.approx(matrix, rel=0.05)
    with pytest.raises(age.CannotEncode, match=r"-2\.2 from h1 to y"):
        encode(Network.from_matrix(nset, matrix, [EXCITATORY]))


def test_a_network_may_have_hundreds_of_inputs():
    nset = NeuronSet([f"x{i}" for i in range(200)], ["y"])
    assert len(decode(age.genRandom(nset), nset).selected_inputs) > 180


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: NeuronSet(["a", "a"], ["y"]), "twice"),
        (lambda: NeuronSet(["a"], []), "output"),
        (lambda: NeuronSet(["a"], ["y"], time_step=0), "time_step"),
        (lambda: NeuronSet(["a"], ["y"], output_activation="step"), "sigmoid, tanh"),
        (lambda: Neuron("n", "NEUR", inputs=2), "signs"),
        (lambda: Network.from_matrix(NeuronSet(["a"], ["y"]), [[1, 2]]), r"\(1, 3\)"),
        (lambda: Network.from_matrix(NeuronSet(["a"], ["y"]), np.ones((2, 4)), [BIPOLAR]), "bipolar"),
        (lambda: Network.from_matrix(NeuronSet(["a"], ["y"], [LEAKY]), np.ones((2, 4)), [LEAKY]), "time_c"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_the_springs_example_rings_at_its_chord():
    script = Path(__file__).parents[2] / "examples" / "springs.py"
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    assert [float(word) for word in printed.split()[-3:]] == pytest.approx([4, 5, 6], rel=0.03)


def test_an_output_stays_linked_when_its_weights_are_too_small_to_write():
    nset = NeuronSet.tunable(["a"], ["y"])
    genome = encode(Network.from_matrix(nset, [[1e-9, -1e-9, 0]]))
    assert decode(genome, nset).activate([1]) == pytest.approx([0.5], abs=0.002)


def test_a_file_holds_everything_that_decoding_needs(tmp_path):
    scoring = age.Scoring("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123", [4, 1, -4], -2)
    settings = {"scoring": scoring, "port_prefix": "P0", "terminal_token": "T12", "max_devices": 3}
    nset = NeuronSet(["ä", "b"], ["y"], [LEAKY, WIDE], feedback=True, time_step=0.2, **settings)
    genome, rows = age.genRandom(nset, 6), np.random.random((5, 2))
    age.neural.save(tmp_path / "best.age", genome, nset)
    loaded = decode(*age.neural.load(tmp_path / "best.age"))
    assert loaded.sequence(rows).tolist() == decode(genome, nset).sequence(rows).tolist()
    assert loaded.nset.neurons == nset.neurons


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "best.age is truncated"),
        (lambda text: "[]", "not a deap-age neural network"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace('"genome"', '"gnome"'), "lacks 'genome'"),
        (lambda text: text.replace("IOPTA", "IOPT?", 1), r"'\?'"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, damage, cause):
    nset = NeuronSet(["a"], ["y"])
    (tmp_path / "best.age").write_text(damage(age.neural.dumps(age.genRandom(nset), nset)))
    with pytest.raises(ValueError, match=cause):
        age.neural.load(tmp_path / "best.age")
