import json
import random

import pytest
from deap import base, creator, tools

import deap_age as age

DSET = age.DeviceSet([age.Device("pair", "PAIR", terminals=("a", "b"))], ports=["in"], initial_devices=2)
creator.create("ElitistMin", base.Fitness, weights=(-1.0,))
creator.create("ElitistMax", base.Fitness, weights=(1.0,))
creator.create("Minimiser", age.Genome, fitness=creator.ElitistMin)
creator.create("Maximiser", age.Genome, fitness=creator.ElitistMax)


def error(individual):
    return (abs(sum(chromosome.count("A") for chromosome in individual) - 60),)


def start(evaluate=error, individual_class=creator.Minimiser, seed=1):
    random.seed(seed)
    return age.ElitistSearch.from_paper(individual_class, DSET, evaluate, size=20, substitution=0.01)


def run(search, **arguments):
    return age.eaElitist(search.population, search.toolbox, **arguments)


def test_the_best_never_drops_and_every_offspring_is_counted():
    calls = []
    search = start(lambda individual: calls.append(1) or error(individual))
    stats, fame = tools.Statistics(lambda individual: individual.fitness.values[0]), tools.HallOfFame(1)
    stats.register("min", min)
    population, logbook = run(search, ngen=40, stats=stats, halloffame=fame)
    best = logbook.select("min")
    assert best == sorted(best, reverse=True)
    assert best[-1] == fame[0].fitness.values[0] < best[0] / 2
    assert logbook.select("nevals") == [20] + [19] * 40
    assert len(calls) == 20 + 19 * 40
    assert population is search.population
    assert all(individual.fitness.values == error(individual) for individual in population)


def test_minimising_and_maximising_the_negative_are_one_run():
    low, _ = run(start(), ngen=15)
    high, _ = run(start(lambda individual: (-error(individual)[0],), creator.Maximiser), ngen=15)
    assert low == high


@pytest.mark.parametrize("budget", [7, 20, 21, 100])
def test_a_budget_is_spent_exactly(budget):
    population, logbook = run(start(), max_evaluations=budget)
    assert sum(logbook.select("nevals")) == budget
    assert len(population) == min(budget, 20)
    assert all(individual.fitness.valid for individual in population)


def test_the_stopping_rule():
    population, logbook = run(start(), ngen=999, stop=lambda group: min(map(error, group)) <= (20,))
    assert min(map(error, population)) <= (20,)
    assert 1 < len(logbook) < 200


def test_five_steps_and_five_more_are_ten():
    whole = start()
    for _ in range(10):
        whole.step()
    first = start()
    for _ in range(5):
        first.step()
    stored, generator = json.dumps(first.state()), random.getstate()
    second = start(seed=99)
    second.restore(json.loads(stored))
    random.setstate(generator)
    for _ in range(5):
        second.step()
    assert second.state() == whole.state()


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), -float("inf")])
@pytest.mark.parametrize(("individual_class", "penalty"), [("Minimiser", 1e150), ("Maximiser", -1e150)])
def test_a_failed_candidate_gets_the_penalty(bad, individual_class, penalty):
    search = start(lambda genome: (bad if genome[0] < "M" else 1.0,), getattr(creator, individual_class))
    search.step()
    assert {individual.fitness.values[0] for individual in search.population} == {1.0, penalty}


@pytest.mark.parametrize("trimpb", [0, 1])
def test_population_trimming_uses_the_set_of_the_mutation(trimpb):
    search = start()
    for individual in search.population:
        individual[0] += "Q" * 1000
    population, _ = run(search, ngen=1, trimpb=trimpb)
    short = sum(len("".join(individual)) < 600 for individual in population)
    assert short == 19 if trimpb else short < 4


@pytest.mark.parametrize("mistake", [{"elite": 20}, {"cxpb": 2}, {"cxpb": 0, "mutpb": 0}, {"ngen": None}])
def test_bad_settings_are_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        run(start(), **{"ngen": 1} | mistake)
