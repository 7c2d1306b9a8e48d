"""The promises of the neural search, held against both encodings."""

import functools
import json
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, base, creator, tools

import deap_age as age
import deap_cge as cge
from deap_common.search import drive, rationed

creator.create("NeuroError", base.Fitness, weights=(-1.0,))
creator.create("NeuroCge", cge.Genome, fitness=creator.NeuroError)
creator.create("NeuroAge", age.Genome, fitness=creator.NeuroError)

NODES = cge.NodeSet(["a", "b"], ["y"], output_activation="linear")
NEURONS = age.neural.NeuronSet.tunable(["a", "b"], ["y"], output_activation="linear", max_devices=2)
ROWS = np.random.default_rng(0).uniform(-1, 1, (30, 2))
WANTED = ROWS @ [2, -1]

pytestmark = pytest.mark.parametrize("encoding", ["cge", "age"])


def network(subject):
    if isinstance(subject, cge.Genome):
        return cge.compile(subject, NODES)
    return age.neural.decode(subject, NEURONS) if isinstance(subject, age.Genome) else subject


def error(subject, wanted=WANTED):
    return (float(np.mean((network(subject).predict(ROWS)[:, 0] - wanted) ** 2)),)


def seeded_error(subject, seed):
    return error(subject, WANTED + np.random.default_rng(seed).normal(0, 1, len(ROWS)))


def shaky_error(subject):
    return (error(subject)[0] + random.gauss(0, 1),)


def individual(encoding):
    if encoding == "cge":
        return creator.NeuroCge(cge.genMinimal(NODES))
    return creator.NeuroAge(age.genRandom(NEURONS))


def begin(encoding, function, map=map, validate=None, **settings):
    random.seed(2)
    toolbox = base.Toolbox()
    toolbox.register("evaluate" if encoding == "cge" else "score", function)
    toolbox.register("map", map)
    if validate:
        toolbox.register("validate", validate)
    form, nset = (cge.EANT, NODES) if encoding == "cge" else (age.neural.LamarckSearch, NEURONS)
    return form([individual(encoding)], toolbox, nset, **settings)


def test_a_generation_shares_new_seeds_and_the_winner_is_good(encoding):
    seeds = []
    search = begin(encoding, lambda subject, seed: seeds.append(seed) or seeded_error(subject, seed))
    (winner, *_), logbook = drive(search, None, max_evaluations=1500)
    assert len(seeds) == sum(logbook.select("nevals")) == 1500
    assert 50 < len(set(seeds)) < 200 and error(winner)[0] < 0.05
    assert winner.fitness.values[0] == pytest.approx(1, abs=0.3)


def test_a_registered_seed_is_left_alone(encoding):
    search = begin(encoding, functools.partial(seeded_error, seed=5))
    (winner, *_), _ = drive(search, 2)
    assert not search.noisy and winner.fitness.values == seeded_error(winner, 5)


@pytest.mark.parametrize("quiet_calls", [0, 50])
def test_noise_without_a_seed_is_noticed_and_luck_does_not_win(encoding, quiet_calls):
    own, calls = np.random.default_rng(1), iter(range(10**6))
    search = begin(
        encoding, lambda subject: (error(subject)[0] + (next(calls) >= quiet_calls) * own.normal(),)
    )
    (winner, *_), _ = drive(search, None, max_evaluations=2000, halloffame=(fame := tools.HallOfFame(1)))
    assert search.noisy and error(winner)[0] < 0.3 and fame[0] == winner
    assert fame[0].fitness.values[0] > -0.8  # The luckiest single score is near −3.


def test_smaller_differences_get_more_episodes(encoding):
    def episodes(noise):
        own = np.random.default_rng(1)
        search = begin(encoding, lambda each, seed: (error(each)[0] + own.normal(0, noise),))
        return max(drive(search, 3)[1].select("nevals"))

    assert episodes(100) > 1.2 * episodes(0.001)


def test_other_step_sizes_are_tried_while_tuning_loses_to_doing_nothing(encoding):
    def brittle(subject, seed):
        outputs = network(subject).predict(ROWS)[:, 0]
        cost = np.mean((10 * outputs - WANTED) ** 2) if abs(outputs).max() < 0.4 else 5 - np.tanh(outputs[0])
        return (cost + np.random.default_rng(seed).normal(0, 0.01),)

    (winner, *_), _ = drive(
        begin(encoding, brittle, patience=0.3, noisy_neurons=1), None, max_evaluations=4000
    )
    assert brittle(winner, 0)[0] < 0.1 * np.mean(WANTED**2)


def test_validation_picks_the_winner(encoding):
    """Validation wants 0, so training leads away from it."""
    validate = functools.partial(error, wanted=0 * WANTED)
    search = begin(encoding, error, validate=validate)
    population, _ = drive(search, 3, halloffame=(fame := tools.HallOfFame(1)))
    assert fame[0] == population[0] and all(each.fitness.values == validate(each) for each in population)
    assert min(error(each)[0] for each in search.offspring) < 0.01 < error(population[0])[0]


def elsewhere(function, tasks):
    there, copies = pickle.loads(pickle.dumps((function, tasks)))
    return pickle.loads(pickle.dumps([there(task) for task in copies[::-1]][::-1]))


@pytest.mark.parametrize("function", [error, seeded_error, shaky_error])
def test_candidates_as_tasks_and_a_resume_give_the_run_of_whole_epochs(encoding, function):
    batches = []

    def counted(function, tasks):
        batches.append(len(tasks))
        return elsewhere(function, tasks)

    choices = {"validate": error, "effort": 40, "lambda_": 8}
    drive(whole := begin(encoding, function, costly_seconds=1e9, **choices), 3)
    drive(first := begin(encoding, function, **choices), 1)
    stored, stream = json.dumps(first.state(), allow_nan=False), random.getstate()
    second = begin(encoding, function, counted, costly_seconds=1e-12, **choices)
    second.restore(json.loads(stored))
    random.setstate(stream)
    drive(second, 1)
    assert second.state() == whole.state() and max(batches) >= 8


@pytest.mark.parametrize("function", [error, seeded_error])
@pytest.mark.parametrize("allowed", [1, 2, 30, 150])
def test_a_ration_ends_the_run_just_as_a_limit_does(encoding, function, allowed):
    calls = []

    @functools.wraps(function)
    def counted(*arguments, **seed):
        return calls.append(1) or function(*arguments, **seed)

    timed = begin(encoding, counted)
    with rationed(lambda _: allowed - len(calls)):
        drive(timed, 100)
    assert allowed <= timed.evaluations <= allowed + 2
    drive(limited := begin(encoding, function), None, max_evaluations=timed.evaluations)
    assert limited.population == timed.population and limited.evaluations == timed.evaluations


def test_threads_give_the_same_run(encoding):
    drive(alone := begin(encoding, seeded_error, effort=32), 1)
    with ThreadPoolExecutor(3) as threads:
        drive(shared := begin(encoding, seeded_error, threads.map, effort=32, costly_seconds=1e-12), 1)
    assert shared.state() == alone.state()


def test_a_time_limit_cuts_a_generation_short(encoding):
    error(individual(encoding))
    search = begin(encoding, lambda subject: time.sleep(0.005) or error(subject), first_effort=1000)
    drive(search, None, max_seconds=0.1)
    assert search.evaluations <= 25


def test_weights_stay_in_bounds(encoding):
    search = begin(encoding, lambda subject: (-network(subject).activate([1, 1])[0],), bound=5)
    (winner, *_), _ = drive(search, 2)
    assert max(abs(edge.weight) for edge in network(winner).graph().edges) == pytest.approx(5, rel=0.02)


def tuning(encoding, function, evaluations):
    if encoding == "cge":
        return functools.partial(cge.mutTune, evaluate=function, evaluations=evaluations)
    return functools.partial(age.neural.mutTune, nset=NEURONS, score=function, evaluations=evaluations)


def test_tuning_is_a_mutation_for_a_stock_loop(encoding):
    toolbox = base.Toolbox()
    toolbox.register("evaluate", error)
    toolbox.register("mutate", tuning(encoding, error, 80))
    toolbox.register("select", tools.selBest)
    population, _ = algorithms.eaMuPlusLambda([individual(encoding)], toolbox, 1, 1, 0, 1, 4, verbose=False)
    assert population[0].fitness.values[0] < 1e-3


@pytest.mark.parametrize("evaluations", [1, 4, 40])
def test_tuning_keeps_to_its_evaluations_and_never_worsens(encoding, evaluations):
    calls, own = [], individual(encoding)
    own.fitness.values, before = (7.0,), error(own)
    assert tuning(encoding, lambda each: calls.append(1) or error(each), evaluations)(own)[0] is own
    assert len(calls) == evaluations and error(own) <= before and own.fitness.values == (7.0,)


def test_tuning_under_noise(encoding):
    assert error(*tuning(encoding, seeded_error, 700)(individual(encoding)))[0] < 0.1


def test_wrong_settings_are_named(encoding):
    with pytest.raises(TypeError, match="did you mean 'effort'"):
        begin(encoding, error, efort=5)
    with pytest.raises(ValueError, match="bound must be a number above 0"):
        begin(encoding, error, bound=float("nan"))
