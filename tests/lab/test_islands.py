import json
import random
from concurrent.futures import ProcessPoolExecutor

import pytest
from deap import tools

from deap_lab import Islands, Workers, eaIslands
from lab import toy


def islands(**keywords):
    random.seed(1)
    return Islands([toy.search(60) for _ in range(3)], epoch=50, **keywords)


def twice(function, tasks):
    """SCOOP may run a healthy task twice."""
    return [(function(task), function(task))[1] for task in tasks]


def test_any_map_gives_the_same_islands():
    states = []
    with ProcessPoolExecutor(2) as executor:
        for spread in (map, twice, executor.map):
            search = islands(map=spread)
            for _ in range(3):
                search.step()
            states.append(search.state())
    assert states[0] == states[1] == states[2]


def test_each_islands_best_moves_to_the_next():
    search = islands()
    search.step()
    assert len(search.population) == 60
    search.searches[0].population[0][:] = "1" * 60
    search.searches[0].population[0].fitness.values = (60,)
    perfect = []
    for _ in range(5):
        search.step()
        perfect.append(sum(["1"] * 60 in each.population for each in search.searches))
    assert perfect == [1, 1, 2, 2, 3]


def test_costly_islands_get_fewer_evaluations():
    search = Islands([toy.search(10), toy.search(40)], epoch=4000, migrate=len, effort=len)
    search.step()
    assert [each.evaluations for each in search.searches] == pytest.approx([400, 100], abs=20)


def test_an_epoch_makes_up_for_the_last_ones_overrun():
    search, twin = islands(), islands()
    for _ in range(10):
        search.step()
    assert all(500 <= each.evaluations < 519 for each in search.searches)  # A step is 19, and an epoch 50.
    twin.restore(json.loads(json.dumps(search.state())))
    for each in (search, twin):
        each.step()
    assert twin.state() == search.state()


def test_short_steps_keep_up_with_those_that_outgrow_the_epoch():
    searches = [toy.search(10), toy.search(10)]
    searches[1].effort = len  # Its step of 19 evaluations counts for 190.
    search, twin = (Islands(searches, epoch=50) for _ in range(2))
    search.step()
    twin.restore(search.state())
    before = [each.evaluations for each in searches]
    for _ in range(10):
        twin.step()
    spent = [each.evaluations - start for each, start in zip(searches, before, strict=True)]
    assert spent == pytest.approx([2000, 200], abs=20)


def test_a_search_may_know_its_own_effort():
    searches = [toy.search(10), toy.search(10)]
    searches[1].effort = len
    Islands(searches, epoch=400).step()
    assert [each.evaluations for each in searches] == pytest.approx([400, 40], abs=20)


def test_idle_workers_work_ahead_and_change_nothing(monkeypatch):
    def evolve(spread, sleep):
        random.seed(1)
        search = Islands([toy.search(60, sleep=sleep * (1 + n)) for n in range(3)], spread, epoch=20)
        for step in range(7):
            search.step(10**6 - search.evaluations)
            if step == 4:  # What nobody could foresee.
                search.searches[0].population.reverse()
        return search.state()

    with Workers(3) as workers:
        submit, sent = workers.submit, []
        monkeypatch.setattr(workers, "submit", lambda *job: sent.append(job[1]) or submit(*job))
        assert evolve(workers.map, 0.0005) == evolve(map, 0)
    epochs = [task for task in sent if hasattr(task, "seed")]
    order = [(each.search == epochs[0].search) for each in epochs]
    assert order[3], "the quickest island starts its next epoch before the others"
    assert len(epochs) > len({each.seed for each in epochs}) >= 18


def test_migration_spreads_good_genes():
    def worst_champion(**keywords):
        search = islands(**keywords)
        search.searches[0].population[0][:] = "1" * 60
        for _ in range(4):
            search.step()
        return min(max(each.count("1") for each in island.population) for island in search.searches)

    assert worst_champion() == 60 > worst_champion(migrate=len)


@pytest.mark.parametrize("limit", [1, 19, 58, 59, 120, 173])
def test_a_limit_is_used_in_full(limit):
    search = islands()
    search.step(limit)
    assert search.evaluations == limit
    assert all(each.fitness.valid for each in search.population)


def test_a_limit_that_is_not_reached_changes_nothing():
    free = islands()
    free.step()
    bound = islands()
    bound.step(free.evaluations + 1)
    assert json.dumps(bound.state()) == json.dumps(free.state())


def test_ea_islands_keeps_deaps_books():
    fame = tools.HallOfFame(1)
    population, logbook = eaIslands([toy.search(30) for _ in range(2)], 4, halloffame=fame, epoch=40)
    assert len(population) == 40 and logbook.select("gen") == [0, 1, 2, 3, 4]
    assert fame[0].fitness == max(each.fitness for each in population)
