import json
import multiprocessing
import random

import numpy as np
import pytest
from deap import base, tools

import deap_cge as cge
from cge.samples import High, Low
from deap_cge import Bias, Recurrent, Vertex
from deap_common.fitness import WORST
from deap_lab.tasks import Parity

NSET = cge.NodeSet(["a", "b"], ["y"], "sigmoid")
XOR = Parity()
FORMS = pytest.mark.parametrize("form", [cge.EANT, cge.PaperEANT])


def error(individual):
    return (XOR.fitness(cge.compile(individual, NSET)),)


def toolbox(evaluate=error, map=map):
    box = base.Toolbox()
    box.register("evaluate", evaluate)
    box.register("map", map)
    return box


def begin(form, box=None, kind=Low):
    random.seed(3)
    return form([kind(cge.genGrow(NSET, depth)) for depth in (0, 0, 1, 2)], box or toolbox(), NSET)


def advance(search, steps):
    for _ in range(steps):
        search.step()
    return search


def solved(population):
    return population[0].fitness.values[0] <= 0.1


@pytest.mark.parametrize("search", ["default", "paper"])
def test_xor_is_solved_and_every_evaluation_is_counted(search):
    calls = []
    box = toolbox(lambda individual: calls.append(1) or error(individual))
    population, fame = [Low(cge.genMinimal(NSET))], tools.HallOfFame(1)
    stats = tools.Statistics(lambda individual: individual.fitness.values[0])
    stats.register("min", min)
    returned, logbook = cge.eaEANT(
        population, box, NSET, 60, search=search, stop=solved, stats=stats, halloffame=fame
    )
    assert returned is population and solved(population) and fame[0] == population[0]
    assert sum(logbook.select("nevals")) == len(calls) < 5000
    assert logbook.select("min") == sorted(logbook.select("min"), reverse=True)
    assert all(each.fitness.values == error(each) for each in population)


@FORMS
def test_five_generations_and_five_more_are_ten(form):
    whole = advance(begin(form), 10).state()
    text = json.dumps(advance(begin(form), 5).state(), allow_nan=False)
    stream, resumed = random.getstate(), begin(form)
    resumed.restore(json.loads(text))
    random.setstate(stream)
    assert advance(resumed, 5).state() == whole


@FORMS
def test_the_map_changes_nothing(form):
    def twice_and_backwards(function, jobs):
        return [function(job) and function(job) for job in reversed(jobs)][::-1]

    alone = advance(begin(form), 4).state()
    assert advance(begin(form, toolbox(map=twice_and_backwards)), 4).state() == alone
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert advance(begin(form, toolbox(map=pool.map)), 4).state() == alone


@FORMS
def test_minimising_is_maximising_the_negative(form):
    low = advance(begin(form), 6)
    high = advance(begin(form, toolbox(lambda individual: (-error(individual)[0],)), High), 6)
    assert low.population == high.population and low.evaluations == high.evaluations


@FORMS
@pytest.mark.parametrize("budget", [1, 3, 5, 200, 777])
def test_a_budget_is_met_exactly(form, budget):
    search = begin(form)
    while search.evaluations < budget:
        search.step(budget - search.evaluations)
    assert search.evaluations == budget and all(each.fitness.valid for each in search.population)


@FORMS
def test_a_limit_that_is_just_enough_changes_nothing(form):
    free = advance(begin(form), 3)
    tight = advance(begin(form), 2)
    tight.step(free.evaluations - tight.evaluations)
    assert tight.state() == free.state()


@pytest.mark.parametrize("kind", [Low, High])
def test_overflow_never_wins(kind):
    nset = cge.NodeSet(0, 1, "linear", recurrent=True)
    population = [kind([Vertex(0, 2, step=0), Bias(), Recurrent(0, 2.0)])]
    box = toolbox(lambda genome: (abs(cge.compile(genome, nset).sequence(np.empty((2000, 0)))[-1, 0] - 1),))
    cge.eaEANT(population, box, nset, max_evaluations=1500)
    (value,) = population[0].fitness.values
    assert np.isfinite(value) and (value < 0.1 if kind is Low else value > 1e6)


def test_when_all_fail_each_gets_the_penalty():
    population, _ = cge.eaEANT([High(cge.genMinimal(NSET))], toolbox(lambda _: (np.nan,)), NSET, 6)
    assert {each.fitness.values for each in population} == {(-WORST,)}


@pytest.mark.parametrize("search", ["default", "paper"])
def test_a_genome_with_nothing_to_tune_grows(search):
    population = [Low([Vertex(0, 1, step=0), Bias(3.0, step=0)])]
    cge.eaEANT(population, toolbox(), NSET, 12, search=search)
    assert population[0].fitness.values[0] < 1.01 and Bias(3.0, step=0) in population[0]


def test_a_thousand_weights_are_tuned_together():
    nset = cge.NodeSet(999, 1)
    population = [Low(cge.genMinimal(nset))]
    cge.eaEANT(
        population,
        toolbox(lambda each: (np.mean((np.array(each.weights) - 1) ** 2),)),
        nset,
        max_evaluations=600,
    )
    assert population[0].fitness.values[0] < 0.85


@pytest.mark.parametrize("recurrent", [False, True])
def test_widening_keeps_the_behaviour_and_feeds_every_output(recurrent):
    nset = cge.NodeSet(3, 2, recurrent=recurrent)
    genome, rows = cge.genGrow(nset, 2), np.random.normal(size=(5, 3))
    (wide,) = cge.mutWiden(cge.Genome(genome), nset, 3)
    assert cge.compile(wide, nset).sequence(rows) == pytest.approx(cge.compile(genome, nset).sequence(rows))
    new = set(wide.hidden()) - set(genome.hidden())
    links = [(gene.locus.key, parent) for gene, parent in zip(wide, wide.parents(), strict=True)]
    assert len(new) == 3 and all((key, output) in links for key in new for output in wide.outputs())
    assert all(((key, key) in links) == recurrent for key in [*new, *wide.outputs()])


def test_four_bit_parity_takes_few_evaluations():
    parity, nset = Parity(4), cge.NodeSet(4, 1, "sigmoid")
    box = toolbox(lambda genome: (parity.fitness(cge.compile(genome, nset)),))
    assert solved(cge.eaEANT([Low(cge.genMinimal(nset))], box, nset, max_evaluations=8000, stop=solved)[0])


def test_the_papers_form_removes_nothing_and_keeps_one_of_each_structure():
    population, _ = cge.eaEANT(
        [Low(cge.genMinimal(NSET))], toolbox(), NSET, 12, search="paper", cxpb=0.3, effort=20
    )
    assert 3 < len(population) <= 10 and cge.unique(population, weights=False) == population
    assert min(map(len, population)) >= 4


def test_a_migrant_is_adopted():
    search = advance(begin(cge.EANT), 2)
    search.population[-1] = migrant = Low(cge.genGrow(NSET, 3), -1.0)
    assert advance(search, 1).population[0] == migrant


def test_mistakes_are_named():
    population = [Low(cge.genMinimal(NSET))]
    with pytest.raises(ValueError, match="tuple of length 1"):
        cge.eaEANT(population, toolbox(lambda _: 1.0), NSET, 1)
    with pytest.raises(ValueError, match="creator"):
        cge.eaEANT([cge.genMinimal(NSET)], toolbox(), NSET, 1)
    with pytest.raises(ValueError, match="never end"):
        cge.eaEANT(population, toolbox(), NSET)
    with pytest.raises(ZeroDivisionError):
        cge.eaEANT(population, toolbox(lambda _: (1 / 0,)), NSET, 1)
