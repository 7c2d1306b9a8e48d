import json
import pickle
import random

import numpy as np
import pytest
from deap import base, creator

import deap_age as age
from deap_age.neural import FINE_WEIGHTS, LamarckSearch, Neuron, NeuronSet, decode, eaLamarck
from deap_lab.problem import Options
from deap_lab.problems import control
from deap_lab.tasks import Parity

creator.create("NeuralError", base.Fitness, weights=(-1.0,))
creator.create("NeuralGain", base.Fitness, weights=(1.0,))
creator.create("NeuralMin", age.Genome, fitness=creator.NeuralError)
creator.create("NeuralMax", age.Genome, fitness=creator.NeuralGain)

PARITY = Parity(3)
NSET = NeuronSet.tunable(PARITY.inputs, PARITY.outputs)


def parity_error(network):
    return (PARITY.fitness(network),)


def setup(score=parity_error, nset=NSET, individual_class=creator.NeuralMin, seed=1, map=map):
    random.seed(seed)
    np.random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("score", score)
    toolbox.register("map", map)
    return [individual_class(age.genRandom(nset)) for _ in range(3)], toolbox, nset


def below(error):
    return lambda population: population[0].fitness.values[0] < error


def test_each_fitness_is_that_of_the_genome_and_the_best_never_drops():
    search, best = LamarckSearch(*setup()), []
    for _ in range(10):
        search.step()
        best.append(search.population[0].fitness.values)
        for individual in search.population + search.offspring:
            assert individual.fitness.values == parity_error(decode(individual, NSET))
    assert best == sorted(best, reverse=True)
    assert best[-1][0] < 1.5


@pytest.mark.parametrize("budget", [1, 2, 4, 5, 110, 333, 700])
def test_a_budget_is_spent_exactly_and_every_candidate_counts(budget):
    calls = []
    arguments = setup(lambda network: calls.append(1) or parity_error(network))
    population, logbook = eaLamarck(*arguments, max_evaluations=budget)
    assert len(calls) == sum(logbook.select("nevals")) == budget
    assert all(individual.fitness.valid for individual in population)


def test_a_resumed_search_and_one_on_another_map_are_the_same_search():
    def travelling_map(function, jobs):
        results = [function(pickle.loads(pickle.dumps(job))) for job in jobs[::-1] * 2]
        return results[: len(jobs)][::-1]

    whole = LamarckSearch(*setup())
    for _ in range(8):
        whole.step()
    first = LamarckSearch(*setup())
    for _ in range(4):
        first.step()
    stored, generators = json.dumps(first.state()), (random.getstate(), np.random.get_state())
    second = LamarckSearch(*setup(seed=9, map=travelling_map))
    second.restore(json.loads(stored))
    random.setstate(generators[0])
    np.random.set_state(generators[1])
    for _ in range(4):
        second.step(10**6)
    assert second.state() == whole.state()


def test_minimising_and_maximising_the_negative_are_one_run():
    low, _ = eaLamarck(*setup(), ngen=5)
    high, _ = eaLamarck(*setup(lambda network: (-PARITY.fitness(network),), NSET, creator.NeuralMax), ngen=5)
    assert low == high


def test_failed_candidates_never_win():
    population, _ = eaLamarck(*setup(lambda network: (float("nan"),)), max_evaluations=600)
    assert [individual.fitness.values for individual in population] == [(1e150,)]


def test_inputs_that_do_not_matter_are_left_out():
    rows = np.random.uniform(-1, 1, (200, 4))
    wanted = 2 * rows[:, 0] - rows[:, 2] + np.random.normal(0, 0.1, 200)
    nset = NeuronSet.tunable(list("abcd"), ["y"], neurons=[], output_activation="linear")
    arguments = setup(lambda network: (np.mean((network.predict(rows)[:, 0] - wanted) ** 2),), nset)
    population, _ = eaLamarck(*arguments, max_evaluations=8000)
    good = [individual for individual in population if individual.fitness.values[0] < 0.015]
    assert decode(good[-1], nset).selected_inputs == ["a", "c"]


def test_a_time_constant_is_tuned_and_inherited():
    leaky = Neuron("leaky", "LEAK", activation="linear", time_constant=(1, 100))
    nset = NeuronSet.tunable(
        ["u"], ["y"], neurons=[leaky], output_activation="linear", initial_devices=1, max_devices=1
    )
    wanted = 1 - np.exp(-np.arange(1, 61) / 12)
    arguments = setup(lambda net: (np.mean((net.sequence(np.ones((60, 1)))[:, 0] - wanted) ** 2),), nset)
    population, _ = eaLamarck(*arguments, max_evaluations=20_000, stop=below(5e-5))
    assert decode(population[0], nset).time_constants == pytest.approx([12], rel=0.1)


def test_the_papers_neurons_can_be_tuned():
    xor = Parity()
    nset = NeuronSet(xor.inputs, xor.outputs, weights=FINE_WEIGHTS, recurrent=False)
    arguments = setup(lambda network: (xor.fitness(network),), nset)
    population, _ = eaLamarck(*arguments, max_evaluations=30_000, stop=below(0.1))
    assert xor.solved(decode(population[0], nset))


def test_mistakes_are_named():
    population, toolbox, _ = setup()
    with pytest.raises(ValueError, match="FINE_WEIGHTS"):
        LamarckSearch(population, toolbox, NeuronSet(["a"], ["y"]))
    with pytest.raises(ValueError, match="score"):
        LamarckSearch(population, base.Toolbox(), NSET)
    with pytest.raises(ValueError, match="tuple"):
        eaLamarck(*setup(PARITY.fitness), ngen=1)


@pytest.mark.parametrize(
    ("name", "form"),
    [("xor-exact", "paper")]
    + [
        (name, "default") for name in ("xor", "xor-exact", "parity", "double-pole", "double-pole-no-velocity")
    ],
)
def test_the_runners_tasks_are_solved_by_the_stored_genome(name, form, tmp_path):
    problem = control.build(Options(name, "age", form))
    search = problem.search(map)
    search.step()
    while not problem.finished(search) and search.evaluations < 40_000:
        search.step()
    outcome = problem.deliver(search)
    (tmp_path / "best.age").write_text(outcome.files["best.age"])
    network = decode(*age.neural.load(tmp_path / "best.age"))
    assert outcome.solved
    assert problem.task.solved(network)
    assert outcome.details["selected_inputs"] == network.selected_inputs != []
