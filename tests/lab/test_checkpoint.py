import random
from operator import attrgetter

import numpy as np
import pytest
from deap import algorithms, tools

from deap_lab import Checkpoint
from lab import contract, toy


def nsga2(encoding, path, generations):
    """A user's own loop, which takes up its checkpoint if there is one."""
    population, toolbox = contract.setup(encoding, objectives=2)
    np.random.seed(1)
    front, fame, logbook, counters = tools.ParetoFront(), tools.HallOfFame(6), tools.Logbook(), {"gen": 0}
    stats = tools.MultiStatistics(size=tools.Statistics(contract.size))
    stats.register("mean", np.mean)
    checkpoint = Checkpoint(
        path,
        type(population[0]),
        population=population,
        front=front,
        fame=fame,
        log=logbook,
        counters=counters,
    )
    checkpoint.restore()
    while counters["gen"] < generations:
        parents = tools.selTournamentDCD(population, 20) if counters["gen"] else population
        offspring = algorithms.varAnd(parents, toolbox, 0.5, 1.0)
        for child in offspring:
            child.fitness.values = toolbox.evaluate(child)
        population[:] = tools.selNSGA2(offspring + (population if counters["gen"] else []), 20)
        front.update(population)
        fame.update(population)
        counters["gen"] += 1
        logbook.record(gen=counters["gen"], noise=np.random.normal(), **stats.compile(population))
        checkpoint.save()
    return population, list(front), list(fame), list(logbook), list(logbook.chapters["size"]), random.random()


@pytest.mark.parametrize("encoding", ["age", "cge"])
def test_five_generations_and_five_more_are_ten(encoding, tmp_path):
    nsga2(encoding, tmp_path / "broken.json", 5)
    assert nsga2(encoding, tmp_path / "broken.json", 10) == nsga2(encoding, tmp_path / "whole.json", 10)


def test_a_search_resumes_with_its_evaluation_count(tmp_path):
    first, second = toy.search(), toy.search()
    first.step()
    Checkpoint(tmp_path / "c.json", search=first).save()
    first.step()
    assert Checkpoint(tmp_path / "c.json", search=second).restore()
    second.step()
    assert second.state() == first.state()
    assert list(map(attrgetter("fitness"), second.population)) == [each.fitness for each in first.population]


def test_tick_saves_at_once_and_then_by_the_clock(tmp_path):
    counters, path = {"n": 1}, tmp_path / "c.json"
    checkpoint = Checkpoint(path, counters=counters)
    assert not checkpoint.restore()
    checkpoint.tick()
    counters["n"] = 2
    checkpoint.tick(seconds=1e6)
    assert '{"n":1}' in path.read_text()
    checkpoint.tick(seconds=0)
    assert '{"n":2}' in path.read_text()


def test_a_list_individual_of_plain_deap_is_stored_too(tmp_path):
    class Bits(list):
        def __init__(self, bits):
            super().__init__(bits)
            self.fitness = toy.Fitness()

    population, restored = [Bits([0, 1, 1])], []
    population[0].fitness.values = (2,)
    Checkpoint(tmp_path / "c.json", Bits, population=population).save()
    Checkpoint(tmp_path / "c.json", Bits, population=restored).restore()
    assert restored == population and restored[0].fitness.values == (2,)


def test_mistakes_are_named(tmp_path):
    path = tmp_path / "c.json"
    with pytest.raises(TypeError, match="put it in a dict"):
        Checkpoint(path, generation=3)
    with pytest.raises(TypeError, match="individual_class"):
        Checkpoint(path, population=[])
    Checkpoint(path, counters={}).save()
    with pytest.raises(ValueError, match=r"it holds .'counters'"):
        Checkpoint(path, other={}).restore()
    with pytest.raises(TypeError, match="set cannot be stored"):
        Checkpoint(path, counters={"seen": {1}}).save()
    with pytest.raises(TypeError, match="keys must be strings"):
        Checkpoint(path, counters={"by generation": {1: 2}}).save()
    assert Checkpoint(path, counters={}).restore()
