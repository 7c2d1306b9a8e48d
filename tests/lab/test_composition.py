"""One contract: each individual type works with each part of DEAP."""

import copy
import json
import math
import multiprocessing
import os
import pickle
import random
from operator import attrgetter

import numpy as np
import pytest
from deap import algorithms, creator, gp, tools

import deap_lab
from lab import contract
from lab.contract import setup

pytestmark = pytest.mark.parametrize("encoding", ["age", "cge"])

LOOPS = {
    "eaSimple": lambda pop, box, **books: algorithms.eaSimple(pop, box, 0.4, 0.9, 12, **books),
    "eaMuPlusLambda": lambda pop, box, **books: algorithms.eaMuPlusLambda(
        pop, box, 20, 30, 0.3, 0.7, 12, **books
    ),
    "eaMuCommaLambda": lambda pop, box, **books: algorithms.eaMuCommaLambda(
        pop, box, 20, 40, 0.3, 0.7, 12, **books
    ),
}


def evolve(population, toolbox, loop="eaMuPlusLambda", **books):
    """Run a stock loop, and check that no fitness is stale and every genome is sound."""
    logbook = LOOPS[loop](population, toolbox, verbose=False, **books)[1]
    assert len(population) == 20
    for individual in population:
        assert individual.fitness.values == toolbox.evaluate(individual)
        getattr(individual, "validate", list)()
    return logbook


def mean_error(population):
    return np.mean([contract.error(each) for each in population])


@pytest.mark.parametrize("loop", LOOPS)
def test_stock_loops_improve_and_a_seed_fixes_them(encoding, loop):
    runs = []
    for _ in range(2):
        population, toolbox = setup(encoding)
        before = mean_error(population)
        evolve(population, toolbox, loop)
        assert mean_error(population) < before
        runs.append(population)
    assert runs[0] == runs[1]


@pytest.mark.parametrize(
    "select",
    [tools.selNSGA2, tools.selSPEA2, tools.selNSGA3WithMemory(tools.uniform_reference_points(2, 8))],
    ids=["selNSGA2", "selSPEA2", "selNSGA3"],
)
def test_multi_objective_selection_fills_a_pareto_front(encoding, select):
    population, toolbox = setup(encoding, objectives=2)
    toolbox.select = copy.deepcopy(select)
    smallest, front = min(map(contract.size, population)), tools.ParetoFront()
    evolve(population, toolbox, halloffame=front)
    assert len(front) > 1 and min(map(contract.size, front)) <= smallest
    assert not any(a.fitness.dominates(b.fitness) for a in [*front, *population] for b in front)
    size = len(front)
    front.update(pickle.loads(pickle.dumps(list(front))))
    assert len(front) == size


def test_lexicase(encoding):
    population, toolbox = setup(encoding, objectives=4)
    toolbox.register("select", tools.selLexicase)
    before = np.min([contract.errors(each) for each in population], axis=0).sum()
    evolve(population, toolbox)
    assert np.min([each.fitness.values for each in population], axis=0).sum() < before


def test_double_tournament_reads_len_as_size(encoding):
    population, toolbox = setup(encoding)
    toolbox.register(
        "select", tools.selDoubleTournament, fitness_size=2, parsimony_size=2, fitness_first=True
    )
    if encoding == "age":
        for individual in population[::2]:
            individual.append(individual[0])
    before = np.mean(list(map(len, population)))
    evolve(population, toolbox)
    assert np.mean(list(map(len, population))) < before


def test_hall_of_fame_keeps_the_best_and_no_twins(encoding):
    population, toolbox = setup(encoding)
    fame, stats = tools.HallOfFame(5), tools.Statistics(attrgetter("fitness.values"))
    stats.register("min", min)
    logbook = evolve(population, toolbox, "eaSimple", halloffame=fame, stats=stats)
    assert fame[0].fitness.values == min(logbook.select("min")) == toolbox.evaluate(fame[0])
    before = list(fame)
    fame.update(pickle.loads(pickle.dumps(before)))
    assert list(fame) == before and all(before.count(each) == 1 for each in before)


def test_history_traces_a_winner_to_the_first_generation(encoding):
    population, toolbox = setup(encoding)
    history = tools.History()
    toolbox.decorate("mate", history.decorator)
    toolbox.decorate("mutate", history.decorator)
    history.update(population)
    evolve(population, toolbox, "eaSimple")
    tree = history.getGenealogy(population[0])
    assert len(tree) > 5 and min(tree) <= 20
    assert history.genealogy_history[population[0].history_index] == population[0]


def test_multi_statistics(encoding):
    population, toolbox = setup(encoding)
    stats = tools.MultiStatistics(
        fitness=tools.Statistics(attrgetter("fitness.values")), size=tools.Statistics(contract.size)
    )
    stats.register("max", np.max)
    logbook = evolve(population, toolbox, stats=stats)
    assert logbook.chapters["size"][-1]["max"] == max(map(contract.size, population))
    assert all(map(math.isfinite, logbook.chapters["fitness"].select("max")))


def test_migrants_breed_with_their_hosts(encoding):
    everyone, toolbox = setup(encoding, count=40)
    demes = [everyone[:20], everyone[20:]]
    for _ in range(2):
        for deme in demes:
            evolve(deme, toolbox)
        best = [tools.selBest(deme, 1)[0] for deme in demes]
        tools.migRing(demes, 3, tools.selBest, random.sample)
        assert best[0] in demes[1] and best[1] in demes[0]


def test_static_limit_holds(encoding):
    population, toolbox = setup(encoding)
    limit = max(map(contract.size, population))
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(contract.size, limit))
    for _ in range(40):
        population = algorithms.varAnd(population, toolbox, 0.5, 1.0)
        assert max(map(contract.size, population)) <= limit
    evolve(population, toolbox)


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_equal_keeps_attributes_and_is_independent(encoding, twin_of):
    (individual, *_), toolbox = setup(encoding)
    individual.fitness.values, individual.note = toolbox.evaluate(individual), ["kept"]
    genes, twin = list(individual), twin_of(individual)
    assert (twin, twin.fitness, twin.note) == (individual, individual.fitness, ["kept"])
    assert type(twin).__name__ == f"Contract_{encoding}1" and hasattr(creator, type(twin).__name__)
    while twin == individual:
        toolbox.mutate(twin)
    del twin.fitness.values
    assert list(individual) == genes and individual.fitness.valid


def test_local_maps_give_the_serial_run(encoding):
    expected = contract.evolve_through(map, encoding)[0]
    with multiprocessing.get_context("fork").Pool(2) as pool, deap_lab.Workers(2) as workers:
        for spread in (pool.map, deap_lab.chunked(pool.map, 2), workers.map):
            found, processes = contract.evolve_through(spread, encoding)
            assert found == expected and processes - {os.getpid()}


def test_scoops_map_gives_the_serial_run(encoding, scoop):
    assert json.dumps({"plain": True, "chunked": True}) in scoop(2, contract.__file__, encoding)
