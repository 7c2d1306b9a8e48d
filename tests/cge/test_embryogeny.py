import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deap_cge as cge
from deap_cge import embryogeny as emb
from deap_lab.problems.image import KI

NSET = cge.NodeSet(["a", "b"], 2, recurrent=True)


def tree(*genes):
    return emb.Genome(
        emb.Gene(key, name, tuple(rest[:-1]), rest[-1]) for key, (name, *rest) in enumerate(genes)
    )


def add(words, depth, *values):
    words.append((depth, *values))
    return depth + 1


OWN = emb.InstructionSet(
    [
        emb.Instruction("say", add, [emb.Choice("abc"), emb.Integer(-2, 2), emb.Real(0, 1)]),
        emb.Instruction("fork", lambda _, depth: (depth + 10, depth + 20), branches=2),
    ],
    start=lambda: ([], [0]),
)
SETS = pytest.mark.parametrize("iset", [emb.IMAGES, emb.edge_set(NSET), OWN], ids=["images", "edges", "own"])


def test_figure_5():
    names = {"R": "RIGHT", "D": "DOWN", "U": "UP"}
    words = ["R11", "D12", "D10", "R11", "R02", "U10", "D11", "R01", "R11", "U11", "U10"]
    genome = tree(*((names[move], int(pixel), int(children)) for move, pixel, children in words))
    image = emb.develop(genome, emb.IMAGES)
    assert image.shape == (128, 128) and image[:3, :7].tolist() == KI and image.sum() == 9
    assert emb.Picture(KI).evaluate(genome) == (0, 0, 11)


def test_the_cursor_wraps_and_only_it_is_restored():
    genome = tree(("LEFT", 1, 3), ("UP", 1, 0), ("RIGHT", 1, 0), ("DOWN", 1, 1), ("UP", 0, 0))
    assert np.argwhere(emb.develop(genome, emb.IMAGES)).tolist() == [[0, 0], [1, 127], [127, 127]]


def test_distance_to_a_missing_pixel_wraps():
    pixels = np.zeros((128, 128))
    pixels[125, 3] = 1
    assert emb.Picture(pixels).evaluate(tree(("RIGHT", 0, 0))) == (1, 5, 1)


def test_a_users_instructions_run_depth_first():
    genome = tree(("fork", 2), ("say", "a", 1, 0.5, 1), ("say", "b", 0, 0.0, 0), ("say", "c", 2, 1.0, 0))
    assert emb.develop(genome, OWN) == [(10, "a", 1, 0.5), (11, "b", 0, 0.0), (20, "c", 2, 1.0)]
    assert str(genome).splitlines()[2] == "    say('b', 0, 0.0)"


@SETS
def test_the_operators_are_closed(iset):
    pool = [emb.genTree(iset, 8) for _ in range(10)]
    for _ in range(400):
        a, b = (emb.Genome(each) for each in random.choices(pool, k=2))
        emb.cxAligned(a, b, iset) if random.random() < 0.5 else emb.cxSubtree(a, b)
        for child in (a, b):
            emb.mutTree(child, iset)
            child.validate(iset)
            emb.develop(child, iset)
            if len(child) < 40:
                pool[random.randrange(10)] = child


def test_aligned_crossover_unites():
    a = emb.genTree(emb.IMAGES, 5)
    b = emb.Genome(a)
    for genome in (a, b) * 5:
        emb.mutGrow(genome, emb.IMAGES, repeatpb=0.5)
    wanted = {gene.id for gene in a + b}
    assert {gene.id for gene in emb.cxAligned(a, b, emb.IMAGES)[0]} == wanted


def test_edge_encoding_grows_a_known_network():
    nset = cge.NodeSet(["a", "b"], 1, recurrent=True)
    genome = tree(
        ("SPLIT", 2.0, 2),
        *[("INPUT", "a", 0.5, 2), ("LOOP", 0.25, 0), ("WEIGHT", -1.0, 0)],
        *[("INPUT", "b", 3.0, 2), ("CUT", 0), ("REVERSE", 0.1, 0)],
    )
    network = cge.compile(emb.develop(genome, pickle.loads(pickle.dumps(emb.edge_set(nset)))), nset)
    hidden = output = 0.0
    for a in (1.0, -2.0, 0.5):
        hidden = np.tanh(0.5 * a - 1 + 0.25 * hidden + 0.1 * output)
        output = np.tanh(2 * hidden)
        assert_allclose(network.activate([a, 9.0]), [output])


def test_every_edge_tree_gives_a_network_that_runs():
    iset = emb.edge_set(NSET)
    for _ in range(100):
        assert np.isfinite(cge.compile(emb.develop(emb.genTree(iset, 40), iset), NSET).activate([1, 1])).all()


def test_a_tree_100000_deep():
    genome = tree(*[("RIGHT", 1, 1)] * 99_999, ("DOWN", 1, 0))
    assert emb.develop(genome, emb.IMAGES).sum() == 129


@pytest.mark.parametrize(
    ("genome", "cause"),
    [
        (tree(), "empty"),
        (tree(("UP", 1, 1)), "criterion 4"),
        (tree(("UP", 1, 0), ("UP", 1, 0)), "2 trees"),
        (tree(("NORTH", 1, 0)), "unknown instruction"),
        (tree(("UP", 0)), "parameters"),
    ],
)
def test_a_broken_tree_names_its_fault(genome, cause):
    with pytest.raises(ValueError, match=cause):
        emb.develop(genome, emb.IMAGES)


def test_trees_are_stored(tmp_path):
    genome, path = emb.genTree(OWN, 20), tmp_path / "tree.cge"
    emb.save(path, genome)
    assert emb.load(path) == genome
    with pytest.raises(ValueError, match=r"embryogeny\.load"):
        cge.load(path)
    path.write_text('{"version": "deap-cge-tree-1", "genome": [[1, "UP", [1], 0]]}')
    assert emb.load(path) == [emb.Gene(1, "UP", (1,))]
