import random
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deap_cge as cge
from cge.samples import EVERYTHING, TABLE_1, XYZ, High, Low, evolved, random_rows, tangled
from deap_cge import Bias, Forward, Genome, Input, Vertex

GROWING = [
    cge.mutAddInput,
    cge.mutAddBias,
    cge.mutAddForward,
    cge.mutAddRecurrent,
    cge.mutAddLink,
    cge.mutAddSubgenome,
]


def places(genome):
    return Counter(
        (parent, gene.kind, gene.locus.key) for parent, gene in zip(genome.parents(), genome, strict=True)
    )


def test_minimal_genomes():
    genome = cge.genMinimal(XYZ)
    assert [gene.kind for gene in genome] == ["vertex", "input", "input", "input", "bias"] * 2
    assert genome.outputs() == [0, 1] and genome[0].frozen and not cge.genMinimal(EVERYTHING)[0].frozen


@pytest.mark.parametrize("depth", [0, 1, 4])
def test_grown_genomes_reach_their_depth(depth):
    for _ in range(20):
        assert max(d for d in cge.genGrow(XYZ, depth, branches=3).depths() if d is not None) == depth


@pytest.mark.parametrize("mutate", GROWING)
def test_growth_keeps_behaviour_and_repeats_no_link(mutate):
    grown = 0
    for _ in range(15):
        genome, rows = evolved(EVERYTHING, 20), random_rows(3, 3)
        before, size = cge.compile(genome, EVERYTHING).sequence(rows), len(genome)
        assert mutate(genome, EVERYTHING)[0] is genome
        assert_allclose(cge.compile(genome, EVERYTHING).sequence(rows), before)
        assert max(places(genome).values()) == 1
        grown += len(genome) > size
    assert grown or mutate is cge.mutAddBias


def test_a_bias_is_added_once():
    genome = Genome([Vertex(0, 1), Input("x0")])
    for _ in range(2):
        cge.mutAddBias(genome, cge.NodeSet(1, 1))
    assert genome == [Vertex(0, 2), Bias(0), Input("x0")]


def test_recurrence_and_bias_switch_off():
    assert {gene.kind for gene in evolved(cge.NodeSet(2, 2, bias=False), 200)} == {
        "vertex",
        "input",
        "forward",
    }


def test_proposition_5_for_mutation():
    for _ in range(100):
        genome = tangled()
        for _ in range(20):
            cge.mutGenome(
                genome, EVERYTHING, remove_subgenome=0.4, remove_link=0.5, add_link=0.5, transfer=0.3
            )
            assert len(genome.outputs()) == 1


def test_removal_takes_what_depended_on_it():
    start = [Vertex(0, 3), Bias(), Vertex(1, 1), Input("x"), Vertex(2, 1), Forward(1)]
    results = {tuple(cge.mutRemoveSubgenome(Genome(start))[0]) for _ in range(30)}
    assert results == {(Vertex(0, 1), Bias()), (Vertex(0, 2), *start[1:4])}
    only = [Vertex(0, 1), Vertex(1, 1), Bias()]
    assert cge.mutRemoveSubgenome(Genome(only)) == cge.mutRemoveLink(Genome(only)) == (only,)


def test_frozen_genes_survive_everything():
    nset = cge.NodeSet(["x", "t"], 1)
    genome = cge.polynomial(
        [cge.genMinimal(cge.NodeSet(["x"], 1, scale_outputs=True)) for _ in range(3)], "t"
    )
    frozen = [(gene.locus.key, gene.weight) for gene in genome if gene.frozen]
    for count in range(300):
        cge.mutGenome(genome, nset, remove_subgenome=0.3, remove_link=0.3, self_adaptive=count % 2)
    assert [(gene.locus.key, gene.weight) for gene in genome if gene.frozen] == frozen


def test_weights_move_by_sigma_times_step():
    (genome,) = cge.mutWeights(Genome([Vertex(0, 8000, 0, 2), *[Bias(0, 2)] * 8000]), sigma=0.25, indpb=0.5)
    moves = np.array([weight for weight in genome.weights if weight])
    assert len(moves) == pytest.approx(4000, rel=0.05)
    assert moves.std() == pytest.approx(0.5, rel=0.05) and abs(moves.mean()) < 0.03


def test_self_adaptation_closes_in():
    parent = Genome([Vertex(0, 2, 5), Bias(5), Bias(5)])
    for _ in range(150):
        children = (cge.mutSelfAdaptive(Genome(parent), least=1e-9)[0] for _ in range(10))
        parent = min(children, key=lambda child: sum(w * w for w in child.weights))
    assert max(map(abs, parent.weights)) < 1e-3


def test_crossover_unites_structures_and_deals_weights():
    a, b = Genome(TABLE_1), Genome(TABLE_1)
    for genome in (a, b):
        for _ in range(6):
            cge.mutGenome(genome, XYZ, add_subgenome=1, add_link=1, remove_link=0, remove_subgenome=0)
    first, second = cge.cxAligned(Genome(a), Genome(b))
    assert places(first) == places(a) | places(b) and places(second) == places(b)
    assert set(first.weights + second.weights) == set(a.weights + b.weights)
    assert set(second.weights) & set(a.weights)


def test_the_same_input_under_another_parent_is_another_gene():
    a, b = ([Vertex(0, 1), Vertex(key, 1), Input("y", weight)] for key, weight in ((1, 5.0), (2, 7.0)))
    assert cge.cxAligned(a, b)[0] == [Vertex(0, 2), Vertex(1, 1), Input("y", 5), Vertex(2, 1), Input("y", 7)]


def test_crossover_repairs_a_cycle():
    a = Genome([Vertex(0, 2), Bias(), Forward(1), Vertex(1, 1), Bias()])
    b = Genome([Vertex(0, 1), Bias(), Vertex(1, 2), Bias(), Forward(0)])
    assert cge.cxAligned(Genome(a), b)[0] == a


@pytest.mark.parametrize("make", [lambda genes, merit: Low(genes, -merit), High])
def test_neats_rule_keeps_the_fitter_structure(make):
    weak, strong = evolved(XYZ), evolved(XYZ)
    for parents in ([make(weak, 1), make(strong, 2)], [make(strong, 2), make(weak, 1)]):
        assert all(places(child) == places(strong) for child in cge.cxAligned(*parents, unmatched="fitter"))


def test_100000_crossovers_between_diverged_genomes_are_valid():
    nset = cge.NodeSet(["x"], 1, recurrent=True)
    pool = [tangled(random.randint(1, 3)) for _ in range(300)] + [evolved(nset, 6) for _ in range(100)]
    for _ in range(100_000):
        first, second = random.choices(pool, k=2)
        child = Genome(first)
        cge.cxAligned(child, second[:])
        child.validate()
        assert len(child) >= len(first)


def test_ids_stay_unique_when_a_seed_repeats():
    populations = []
    for _ in range(2):
        random.seed(5)
        populations.append([evolved(XYZ, 10) for _ in range(5)])
    random.seed(5)
    for a, b in zip(populations[0], reversed(populations[1]), strict=True):
        for _ in range(10):
            cge.mutAddSubgenome(a, XYZ)
        child, _ = cge.cxAligned(a, b)
        assert len(set(child.hidden())) == len(child.hidden())


def test_distance():
    a = Genome([Vertex(0, 2), Input("x", 1), Bias(1)])
    b = Genome([Vertex(7, 3), Input("x", 3), Input("y"), Input("z")])
    assert cge.distance(a, a) == 0
    assert cge.distance(a, b) == cge.distance(b, a) == pytest.approx(3 / 4 + 0.1 * 2 / 2)


@pytest.mark.parametrize("k", [0, 1, 7, 30, 100])
@pytest.mark.parametrize("threshold", [0, 0.7, 100])
def test_selection_keeps_the_size_and_the_best(k, threshold):
    population = [Low(evolved(XYZ, 5), random.random()) for _ in range(30)]
    chosen = cge.selSpecies(population, k, threshold)
    assert len(chosen) == k and (not k or chosen[0] is max(population, key=lambda each: each.fitness))


def test_selection_protects_a_new_species_whatever_the_sign():
    common, novel = cge.genMinimal(XYZ), cge.genGrow(XYZ, 4)
    picks = []
    for make in (Low, lambda genes, error: High(genes, -error)):
        population = [make(deepcopy(common), error) for error in range(50)] + [make(novel, 99)]
        random.seed(1)
        picks.append([abs(each.fitness.values[0]) for each in cge.selSpecies(population, 30)])
    assert picks[0] == picks[1] and 5 < picks[0].count(99) < 15
