import copy
import itertools
import json
import pickle
import random
import subprocess
import sys

import pytest

import deap_cge as cge
from cge.samples import EVERYTHING, TABLE_1, XYZ, Low, evolved, tangled
from deap_cge import Bias, Forward, Genome, Input, Recurrent, Vertex

X = Input("x")


def test_table_1():
    genome, _ = Genome(TABLE_1), None
    assert genome.v() == [-1, -1, -1, 1, 1, 1, -3, 1, 1, 1, 1, -1, 1, -1, 1, 1]
    assert genome.s() == [0, -1, -2, -3, -2, -1, 0, -3, -2, -1, 0, 1, 0, 1, 0, 1, 2]
    assert genome.parents() == [_, 0, 1, 3, 3, 1, 0, 2, 2, 2, 2, _, 4, 4, 5, 5]
    assert genome.depths() == [0, 1, 2, _, _, _, 1, _, _, _, _, 0, _, 1, _, _]
    assert (genome.outputs(), genome.hidden()) == ([0, 4], [1, 3, 2, 5])
    spans = {key: (span.start, span.stop) for key, span in genome.subgenomes().items()}
    assert spans == {0: (0, 11), 1: (1, 6), 3: (2, 5), 2: (6, 11), 4: (11, 16), 5: (13, 16)}


def test_table_2():
    genome = cge.polynomial([Genome([Vertex(0, 1), Input(f"m{k}")]) for k in range(5)], "t")
    shown = [i for i, gene in enumerate(genome) if gene.kind == "vertex" or gene.label == "t"]
    is_module = [genome[i].kind == "vertex" and not genome[i].frozen for i in shown]
    alleles = [
        "M"
        if module
        else "I"
        if genome[i].kind == "input"
        else {"sum": "V+", "product": "V*"}[genome[i].aggregation]
        for i, module in zip(shown, is_module, strict=True)
    ]
    assert alleles == ["V+", "M", "V*", "I"] * 4 + ["M"]
    assert [genome.s()[i] for i in shown] == [0, -1] * 8 + [0]
    assert [genome.depths()[i] for i in shown] == [
        0,
        1,
        1,
        None,
        2,
        3,
        3,
        None,
        4,
        5,
        5,
        None,
        6,
        7,
        7,
        None,
        8,
    ]
    assert all(genome[i].weight == 1 for i in shown)
    network = cge.compile(genome, cge.NodeSet(["t", "m0", "m1", "m2", "m3", "m4"], 1, "linear"))
    assert network.activate([2, 1, 2, 3, 4, 5]) == [1 + 2 * 2 + 3 * 4 + 4 * 8 + 5 * 16]


@pytest.mark.parametrize(
    ("genes", "cause"),
    [
        ([], "empty"),
        ([Vertex(0, 1), Vertex(1, 0)], "criterion 1"),
        ([Vertex(0, 1), Forward(0)], "criterion 2"),
        ([Vertex(0, 1), Forward(1), Vertex(1, 1), Forward(0)], "criterion 2"),
        ([Vertex(0, 1), Vertex(1, 1), Forward(0)], "criterion 3"),
        ([Vertex(0, 2), X], "criterion 4"),
        ([Vertex(0, 2), Vertex(1, 1), X], "criterion 4"),
        ([Vertex(0, 10**15), X], "criterion 4"),
        ([Vertex(0, 1), X, X], "criterion 5"),
        ([Vertex(0, 1), Vertex(0, 1), X], "unique"),
        ([Vertex(0, 1), Recurrent(7)], "does not exist"),
        ([Vertex(0, 1), 0.5], "not a gene"),
        ([Vertex(0, 1), (1, 2, 3)], "not a gene"),
    ],
)
def test_an_invalid_genome_names_its_fault(genes, cause):
    with pytest.raises(ValueError, match=cause):
        Genome(genes).validate()
    with pytest.raises(ValueError, match=cause):
        cge.compile(genes, XYZ)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Vertex(-1, 1), "whole number"),
        (lambda: Vertex(0, 1.5), "whole number"),
        (lambda: Vertex(0, 1, activation="sigmod"), "unknown activation"),
        (lambda: Input(0), "name"),
        (lambda: Bias(float("nan")), "finite"),
        (lambda: cge.NodeSet("ab", 1), "list of names"),
        (lambda: cge.NodeSet(["a", "a"], 1), "2 times"),
        (lambda: cge.NodeSet(2, 0), "output"),
        (lambda: cge.NodeSet(0, 1, bias=False), "input or a bias"),
        (lambda: cge.compile(TABLE_1, cge.NodeSet(["x", "y"], 2)), "'z'"),
        (lambda: cge.compile(TABLE_1, cge.NodeSet(["x", "y", "z"], 1)), "2 outputs"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_propositions_1_and_2():
    for _ in range(30):
        genome = evolved(EVERYTHING)
        assert sum(gene.arity for gene in genome if gene.kind == "vertex") == len(genome) - 2
        assert genome.s()[-1] == len(genome.outputs()) == 2
        assert all(sum(genome.v()[span]) == 1 for span in genome.subgenomes().values())


def test_genes_are_immutable_and_kinds_differ():
    assert Forward(1, 0.5) != Recurrent(1, 0.5)
    with pytest.raises(AttributeError):
        X.weight = 2


def test_copies_are_equal_and_keep_their_kinds():
    genome = Low(evolved(EVERYTHING), 3.0)
    stored = Low.from_json(json.loads(json.dumps(genome.to_json())))
    for twin in (
        copy.deepcopy(genome),
        pickle.loads(pickle.dumps(genome)),
        stored,
        eval(repr(genome), vars(cge)),
    ):
        assert twin == genome and list(map(type, twin)) == list(map(type, genome))


def test_the_weight_vector_leaves_out_frozen_genes():
    genome = Genome([Vertex(0, 2, 3.0, step=0), X, Bias(2.0)])
    genome.weights = [5, 6]
    assert [gene.weight for gene in genome] == [3, 5, 6] and genome.weights == [5, 6]
    with pytest.raises(ValueError, match="2 finite weights"):
        genome.weights = [1]


def test_display_renumbers_vertices():
    genome = Genome([Vertex(0, 1), Vertex(2**40, 2, -0.5, activation="relu"), X, Recurrent(2**40, 2)])
    assert str(genome) == "+1 vertex 0\n  -0.5 vertex 1 relu\n    +1 input x\n    +2 recurrent 1"


def disguised(genome):
    """The same network with other ids, and each vertex's inputs in another order."""
    spans = genome.subgenomes()
    names = dict(zip(spans, random.sample(range(1000), len(spans)), strict=True))

    def spell(start):
        gene = genome[start]
        if gene.kind != "vertex":
            return [type(gene)(names[gene.source], gene.weight) if hasattr(gene, "source") else gene]
        parts = []
        for _ in range(gene.arity):
            parts.append(spell(start + 1 + sum(map(len, parts))))
        random.shuffle(parts)
        head = Vertex(names[gene.id], gene.arity, gene.weight, gene.step, gene.activation, gene.aggregation)
        return [head, *itertools.chain(*parts)]

    return Genome(gene for key in genome.outputs() for gene in spell(spans[key].start))


def test_equivalence_ignores_names_order_and_weights():
    for _ in range(20):
        genome = evolved(EVERYTHING)
        twin = disguised(genome)
        assert cge.equivalent(genome, twin, weights=True)
        cge.mutWeights(twin, indpb=1)
        assert cge.equivalent(genome, twin) and not cge.equivalent(genome, twin, weights=True)


def test_equivalence_agrees_with_trying_every_renaming():
    def forms(genome):
        for order in itertools.permutations(genome.hidden()):
            names = {key: number for number, key in enumerate([*genome.outputs(), *order])}
            pairs = list(zip(genome.parents(), genome, strict=True))[1:]
            yield sorted((names[parent], gene.kind, names.get(gene.locus.key, -1)) for parent, gene in pairs)

    genomes = [tangled(2) for _ in range(400)]
    assert (
        len(cge.unique(genomes, weights=False)) == len({str(min(forms(genome))) for genome in genomes}) < 400
    )


def test_equivalence_tells_one_ring_from_two():
    def rings(*sources):
        return Genome(
            [Vertex(9, 6), *(g for key, s in enumerate(sources) for g in (Vertex(key, 1), Recurrent(s)))]
        )

    assert not cge.equivalent(rings(1, 2, 3, 4, 5, 0), rings(1, 2, 0, 4, 5, 3))
    assert cge.equivalent(rings(1, 2, 3, 4, 5, 0), rings(3, 5, 1, 2, 0, 4))


def test_outputs_are_not_interchangeable():
    a, b = [Vertex(0, 1), X], [Vertex(1, 1), Bias()]
    assert not cge.equivalent(a + b, b + a)


def test_the_duplicate_filter_keeps_weight_variants():
    genome = evolved(XYZ)
    (variant,) = cge.mutWeights(Genome(genome))
    assert cge.unique([genome, disguised(genome), variant]) == [genome, variant]
    assert cge.unique([genome, variant], weights=False) == [genome]


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, deap_cge; print([m for m in ('deap', 'matplotlib', 'scipy.linalg') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
