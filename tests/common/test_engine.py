import functools
import math
import time

import pytest
from deap import base

import deap_cge as cge
from cge.samples import High, Low
from deap_cge import embryogeny
from deap_common.registered import keywords, takes
from deap_common.search import drive, portions, rationed, room, within


def test_tasks_share_a_limit_as_if_they_took_turns():
    batches = []

    def run(batch):
        batches.append(batch)
        return [min(need, limit) for need, limit in batch]

    assert within(25, [4, 10, 10, 10, 10], run, most=lambda _: 10, spent=int) == [4, 10, 10, 1]
    assert batches == [[(4, 10), (10, 10)], [(10, 10)], [(10, 1)]]


def test_portions_are_whole_until_the_limit_cuts_one():
    assert [portions(limit, [4, 10, 3]) for limit in (0, 4, 5, 99)] == [[], [4], [4, 1], [4, 10, 3]]


def test_a_registered_function_shows_what_it_takes_and_has():
    def plain(first, second, seed=0, spec=None):
        pass

    toolbox = base.Toolbox()
    toolbox.register("once", functools.wraps(plain)(lambda *given, **named: None), 1, spec="a", seed=1)
    toolbox.register("twice", toolbox.once, spec="b")
    assert keywords(toolbox.twice) == {"spec": "b", "seed": 1} and keywords(plain) == {}
    taken = [name for name in ("first", "second", "seed", "other") if takes(toolbox.twice, name)]
    assert taken == ["second", "seed"]
    assert not takes(max, "seed"), "it has no signature"


def test_the_tightest_ration_holds_within_its_block():
    with rationed(lambda pace: 10 / pace), rationed(lambda _: 7):
        assert (room(1), room(2)) == (7, 5)
    assert room(1) == math.inf


def plus_search(evaluate, kind=Low):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("mutate", cge.mutWeights)
    return embryogeny.PlusSearch([kind(cge.genMinimal(cge.NodeSet(1, 1)))], toolbox, 4)


def test_time_alone_ends_a_search():
    search = plus_search(lambda _: (time.sleep(0.001) or 0.0,))
    assert 1 <= len(drive(search, None, max_seconds=0.02)[1]) <= 6
    with pytest.raises(ValueError, match="max_seconds"):
        drive(search, None, max_seconds=0)


@pytest.mark.parametrize("kind", [Low, High])
def test_nan_loses_to_any_real_fitness(kind):
    poor = -1e30 * kind([]).fitness.weights[0]
    values = iter([math.nan, math.nan, poor, *[math.nan] * 10])
    (best,), _ = drive(plus_search(lambda _: (next(values),), kind), 3)
    assert best.fitness.values == (poor,)
    crowd = [kind(best, value) for value in (math.nan, poor, math.nan)]
    assert cge.selSpecies(crowd, 1)[0] is crowd[1]
