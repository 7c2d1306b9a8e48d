import json
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

import deap_cge as cge
from cge.samples import EVERYTHING, TABLE_1, XYZ, Low, evolved, random_rows
from deap_cge import Bias, Forward, Input, Vertex

# Two outputs, written as the crate writes them. It returns the second tree's value first.
FOREIGN = """{"version": "1", "network": {"metadata": {"description": "two"}, "activation": "linear",
"genome": [
{"kind": "neuron", "id": 5, "num_inputs": 2, "weight": 2.0}, {"kind": "input", "id": 1, "weight": 3.0},
{"kind": "recurrentjumper", "source_id": 8, "weight": 1.0},
{"kind": "neuron", "id": 8, "num_inputs": 2, "weight": 1.0}, {"kind": "bias", "value": 0.5},
{"kind": "recurrentjumper", "source_id": 5, "weight": 1.0}],
"recurrent_state": [10.0, 100.0], "extra": [1]}}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "network.cge"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_foreign_file(path, encoding):
    path.write_text(FOREIGN, encoding)
    assert cge.compile(*cge.load(path)).activate([0, 1]) == [0.5, 6]
    document = cge.read(path)
    assert (document.description, document.extra) == ("two", [1])
    assert document.network().activate([0, 1]) == [100.5, 26]


def test_a_foreign_file_is_written_back_as_it_was(path):
    path.write_text(FOREIGN)
    genome, nset, description, _, memory = cge.read(path)
    written, original = (
        json.loads(cge.dumps(genome, nset, description=description, memory=memory)),
        json.loads(FOREIGN),
    )
    del written["network"]["extra"], original["network"]["extra"]
    assert written == original


@pytest.mark.parametrize(
    ("name", "rows", "outputs"),
    [
        ("test_network_v1", [(1, 1), (0, 0)], [[1.014], [0.40056]]),
        (
            "test_network_multi_output",
            [(2, 3)],
            [[3.541362029170628, 3.2752704637145316, 1.1087918551621792]],
        ),
        ("test_network_recurrent", [(), ()], [[1], [4]]),
    ],
)
def test_the_crates_own_networks(shared_data, name, rows, outputs):
    network = cge.compile(*cge.load(shared_data / "cge" / f"{name}.cge"))
    assert_allclose([network.activate(row) for row in rows], outputs, rtol=1e-14)


@pytest.mark.parametrize(
    "nset", [XYZ, EVERYTHING, cge.NodeSet(["θ", "unused"], ["<b>"], output_activation="linear")]
)
def test_a_large_champion_is_saved_without_loss(path, nset):
    (genome,) = cge.mutSelfAdaptive(evolved(nset, 200))
    network, rows = cge.compile(genome, nset), random_rows(3, len(nset.inputs))
    network.sequence(rows)
    cge.save(path, genome, nset, description="é", extra={"a": 1}, memory=network.memory)
    assert cge.read(path) == (genome, nset, "é", {"a": 1}, network.memory)
    assert_allclose(cge.read(path).network().sequence(rows), network.sequence(rows), rtol=0)


@pytest.mark.parametrize(
    ("genes", "version", "activation"),
    [
        ([Vertex(0, 1), Vertex(1, 1), Bias()], "1", "tanh"),
        ([Vertex(0, 1, activation="relu"), Bias()], "1", "relu"),
        ([Vertex(0, 1, activation="relu"), Vertex(1, 1), Bias()], "deap-cge-1", "tanh"),
        ([Vertex(0, 1, activation="sine"), Bias()], "deap-cge-1", "tanh"),
        ([Vertex(0, 2, aggregation="product"), Input("x0"), Bias()], "deap-cge-1", "tanh"),
        ([Vertex(0, 2), Vertex(1, 1), Bias(), Vertex(2, 1), Forward(1)], "deap-cge-1", "tanh"),
    ],
)
def test_the_crate_is_offered_only_what_it_computes(genes, version, activation):
    data = json.loads(cge.dumps(genes, cge.NodeSet(1, 1)))
    assert (data["version"], data["network"]["activation"]) == (version, activation)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (FOREIGN, FOREIGN[:200], "line"),
        (FOREIGN, "[]", "must hold an object"),
        ('"version": "1"', '"version": "2"', "unknown version '2'"),
        ('"linear"', '"swish"', "unknown activation"),
        ('"bias"', '"drift"', "unknown kind"),
        ('"value"', '"weight"', "lacks the field 'value'"),
        ('"source_id": 8', '"source_id": 9', "does not exist"),
        ('"id": 1,', '"id": -1,', "input id -1"),
        ('"id": 1,', '"id": 99999999999,', "input id"),
        ("3.0", "NaN", "finite"),
        ("10.0, ", "", "1 values for 2"),
    ],
)
def test_a_broken_file_names_the_cause(path, old, new, cause):
    path.write_text(FOREIGN.replace(old, new))
    with pytest.raises(ValueError, match=f"network.cge.*{cause}"):
        cge.load(path)


def test_a_failed_save_leaves_the_old_file(path):
    cge.save(path, TABLE_1, XYZ)
    with pytest.raises(ValueError, match="criterion 4"):
        cge.save(path, TABLE_1[:-1], XYZ)
    assert cge.load(path) == (TABLE_1, XYZ)


def test_a_winner_loads_without_creator(path):
    cge.save(path, Low(TABLE_1, 1.0), XYZ)
    code = "import sys, deap_cge; print(len(deap_cge.load(sys.argv[1])[0]))"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "16\n"
