"""The circuit search: its operators, its loop, and the parts that make it strong."""

import itertools
import json
import math
import random
import statistics
from pathlib import Path

import numpy as np
import pytest
from deap import algorithms, base, tools
from threadpoolctl import threadpool_limits

import deap_age as age
from deap_age import circuit
from deap_age.circuit import Individual
from deap_age.circuit.design import annealing
from deap_age.circuit.design.draft import Draft
from deap_age.circuit.design.least_squares import best_step
from deap_age.circuit.design.sizing import space_of
from deap_age.circuit.goals import objective as objectives
from deap_age.circuit.goals.standing import kept, standing

BENCH = circuit.Testbench(
    "Vin src 0 2 AC 1\nRs src in 1k\nVp p 0 9\nRL out m 5k\nVm m 0 0\n.model n nmos(vto=0.5)",
    ["in", "p", "out", "0"],
)
NMOS = circuit.Part("n", {"w": (1e-5, 1e-3), "l": (1e-6, 1e-4)}, tied={"b": "0"})
ACTIVE = "R1 in b 10k\nR2 p out 3.3k\nQ1 out b e BC846B\nR3 e 0 2.2k\nM1 out e 0 0 n w=30u l=10u"
EXACT = {"exact_parts": True}
SHORT = circuit.Lineages(evaluations=100)


def specification(devices, *goal, rules=EXACT, **options):
    return circuit.Specification(
        BENCH, circuit.device_set(BENCH, devices), [circuit.Goal(*goal, **options)], **rules
    )


def genome_of(cards, spec):
    known = circuit.Circuit.from_spice(f"t\n{cards}\n.model n nmos(vto=0.5)")
    return Individual(circuit.encode(known, spec.dset))


def population(spec, size=3):
    return [Individual(age.genRandom(spec.dset)) for _ in range(size)]


def amplifier(**rules):
    wanted = [[1.8, 5], [2.2, 2]]
    return specification(
        ["BC846B", "BC856B"], "dc Vin 1.8 2.2 0.05", "v(out)", wanted, tolerance=0.03, rules=EXACT | rules
    )


def test_a_step_is_the_least_of_its_problem():
    from scipy.optimize import minimize

    for _ in range(30):
        jacobian, response, weights = np.random.randn(12, 4), 3 * np.random.randn(12), np.random.rand(12)
        lower, upper, low, high = -np.random.rand(12), np.random.rand(12), np.full(4, -0.7), np.full(4, 1.0)

        def total(step, jacobian=jacobian, response=response, weights=weights, lower=lower, upper=upper):
            moved = response + jacobian @ step
            return np.sum((weights * (moved - np.clip(moved, lower, upper))) ** 2) + 0.1 * step @ step

        step, _ = best_step(jacobian, response, lower, upper, weights, 0.1, low, high)
        assert total(step) <= 1.02 * minimize(total, np.zeros(4), bounds=[(-0.7, 1)] * 4).fun


@pytest.mark.parametrize("rules", [EXACT, {}], ids=["exact", "real parts"])
def test_the_objective_has_the_derivatives_of_its_responses(rules):
    spec = specification(["BC846B", NMOS], "op", "v(out)", 1.0, tolerance=0.01, temps=[0, 70], rules=rules)
    objective = kept(spec.sheet, "whole", circuit.Prices(), objectives.Budget())
    candidate = objective.score(spec.built(genome_of(ACTIVE, spec)))
    space = space_of(objective, candidate)
    jacobian, point = objective.differentiate(candidate, space.variables), space.point(candidate.design)
    for column, step in enumerate(1e-3 * np.eye(len(point))):
        up, down = (
            objective.score(space.design(candidate.design, point + s)).response for s in (step, -step)
        )
        assert jacobian[:, column] == pytest.approx((up - down) / 2e-3, abs=0.01 * np.abs(jacobian).max())


@pytest.mark.parametrize("move", circuit.MOVES, ids=lambda move: move.__name__)
def test_a_move_gives_designs_within_all_limits(move):
    opamp = ".subckt OA a b o\nRi a b 1G\nE1 x 0 a b 1e4\nRo x o 50\n.ends"
    bench = circuit.Testbench(
        f"Vin in 0 2 AC 1\nVp p 0 9\nRL out 0 5k\n.model n nmos\n{opamp}", ["in", "p", "out", "0"]
    )
    nmos = circuit.Part("n", {"w": (1e-5, 1e-3)}, choices={"l": [1e-6, 3e-6]}, tied={"b": "0"})
    devices = ["BC846B", "BC856B", nmos, circuit.Part("OA", limit=2), circuit.Part("C", limit=4), "L"]
    spec = circuit.Specification(
        bench, circuit.device_set(bench, devices), [circuit.Goal("ac dec 2 10 1k", "vdb(out)", lower=3)]
    )
    genome, changes = Individual(), 0
    for turn in range(40):
        if turn % 10 == 0:
            genome = circuit.mutStructure(Individual(), spec, {circuit.design.stages.add_pair: 1})[0]
            genome = circuit.mutStructure(genome, spec, {circuit.design.stages.add_cascode: 1})[0]
        draft = Draft(spec.sheet, spec.built(genome))
        if move(draft) and (design := draft.design()) is not None:
            changes += 1
            assert circuit.evolution.operators.buildable(spec, design)
            assert (design.kinds == 3).sum() <= 2 and (design.kinds == 4).sum() <= 4
    assert changes or move.__name__ in ("choose_again", "unmatch")


# Each of the next five fails if its part of the search is taken out.


def test_sizing_finds_exact_values_at_once():
    spec = specification([], "op", "v(out)", 1.2345, tolerance=1e-3)
    (genome,) = circuit.mutDesign(genome_of("R1 p out 1k", spec), spec, 30, moves={})
    assert spec.evaluate(genome).hits == 1


def test_sizing_adds_the_link_that_is_missing():
    spec = specification([], "dc Vin 0 2 1", "v(out)", [[0, 2], [2, 2.6]], tolerance=1e-2)
    (genome,) = circuit.mutDesign(genome_of("R1 p out 10k", spec), spec, 100, moves={})
    assert spec.evaluate(genome).hits == 3


def test_biased_stages_give_gain_from_nothing():
    spec = amplifier()
    found = [circuit.mutDesign(Individual(), spec, 200)[0] for _ in range(50)]
    assert sum(spec.evaluate(genome).koza < 5 for genome in found) >= 8  # About 17, and 3 without them.


def test_screening_sizes_the_best_of_several_outcomes(monkeypatch):
    spec, sized = specification([], "op", "v(out)", 4.5, tolerance=0.01), []
    ports = itertools.cycle((0, 0, 3, 3, 1))  # Only the supply, port 1, can raise the output.

    def guess(draft):
        return bool(draft.resistor(next(ports), 2, random.uniform(5e3, 2e4)))

    monkeypatch.setattr(
        annealing, "size", lambda _, child, *a, **k: sized.append(child.design.pins[:, 0].tolist()) or child
    )
    for _ in range(20):
        circuit.mutDesign(Individual(), spec, 9, {guess: 1}, settings=circuit.Annealing(second_move=0))
    assert sized.count([1]) >= 15 and [0] not in sized


def test_a_part_is_cheap_while_the_error_is_large():
    def gains(tolerance):
        spec = specification([], "op", "v(out)", 4.6, tolerance=tolerance)
        spare = circuit.cost(genome_of("R1 p out 4.9945k\nR2 p 0 1meg", spec), spec)
        return spare < circuit.cost(genome_of("R1 p out 5k", spec), spec)

    assert gains(1e-4) and not gains(0.5)  # The second part comes with an error that is 2.5% smaller.


def test_the_search_is_as_strong_as_it_was():
    data = Path(__file__).parents[2] / "benchmarks" / "deap_lab" / "problems" / "data"
    spec = circuit.Specification.load(data / "temperature-sensor.toml")
    runs = [circuit.eaDesign(population(spec, 2), spec, max_evaluations=3600)[0] for _ in range(4)]
    assert statistics.geometric_mean(min(spec.evaluate(each).koza for each in run) for run in runs) < 1


def test_a_stock_loop_designs_an_amplifier():
    spec, toolbox = amplifier(), base.Toolbox()
    toolbox.register("evaluate", circuit.cost, spec=spec)
    toolbox.register("mutate", circuit.mutDesign, spec=spec, evaluations=200)
    toolbox.register("mate", age.cxHomologous)
    toolbox.register("select", tools.selTournament, tournsize=3)
    final, _ = algorithms.eaMuPlusLambda(population(spec, 4), toolbox, 4, 8, 0.2, 0.8, 4, verbose=False)
    assert spec.evaluate(tools.selBest(final, 1)[0]).hits == spec.points


def test_real_parts_change_the_answer():
    """A base resistor sets a current as well as a divider does, but only for one gain of the transistor."""
    spec = specification(["BC846B"], "op", "v(out)", 2.0, tolerance=0.3, rules={"min_yield": 0.95})
    fragile = circuit.mutSize(genome_of("R1 p b 900k\nQ1 out b 0 BC846B\nR2 p out 2k", spec), spec)[0]
    assert spec.evaluate(fragile).hits == 1
    assert not standing(spec.sheet, spec.built(fragile)).solved
    assert standing(spec.sheet, spec.built(circuit.mutDesign(fragile, spec, 600)[0])).solved


def test_an_aim_is_pursued_up_to_the_limits():
    goals = [circuit.Goal("op", "v(out)", lower=2), circuit.Goal("op", "-i(Vp)", aim="min")]
    spec = circuit.Specification(BENCH, circuit.device_set(BENCH, []), goals, **EXACT)
    genome = genome_of("R1 p out 1k\nR2 out 0 2k", spec)
    for _ in range(4):
        circuit.mutDesign(genome, spec, 100)
    volts, amperes = spec.observe(circuit.decode(genome, spec.dset))
    assert volts >= 2 and amperes < 1.05 * 2 / 5e3


def test_values_come_from_the_series():
    spec = specification([], "op", "v(out)", 1.2345, tolerance=0.02, rules=EXACT | {"series": {"R": "E6"}})
    (genome,) = circuit.mutDesign(Individual(), spec, 600)
    values = [part.value for part in spec.parts(circuit.decode(genome, spec.dset))]
    assert spec.evaluate(genome).hits == 1
    assert {round(value / 10 ** math.floor(math.log10(value * 1.001)), 3) for value in values} <= {
        1,
        1.5,
        2.2,
        3.3,
        4.7,
        6.8,
    }


def test_a_user_adds_a_move_and_a_term():
    spec, calls = amplifier(), []

    def no_npn(found):
        return 20.0 * sum(part.model == "BC846B" for part in spec.parts(found))

    def nothing(draft):
        return calls.append(draft)

    toolbox = circuit.design_toolbox(spec, {**circuit.MOVES, nothing: 10}, [no_npn])
    final, _ = circuit.eaDesign(population(spec, 2), toolbox, max_evaluations=1200)
    assert calls
    assert no_npn(circuit.decode(tools.selBest(final, 1)[0], spec.dset)) == 0


def test_the_loop_calls_the_toolbox():
    spec, calls = amplifier(), set()
    toolbox = circuit.design_toolbox(spec)
    for name in ("mate", "select", "restart"):
        real = getattr(toolbox, name)
        toolbox.register(name, lambda *a, name=name, real=real, **k: calls.add(name) or real(*a, **k))
    settings = circuit.Lineages(evaluations=20, patience=1)
    circuit.eaDesign(population(spec, 4), spec, 40, toolbox=toolbox, settings=settings)
    assert calls == {"mate", "select", "restart"}


def test_the_loop_budgets_any_mutation_that_takes_a_budget():
    spec, toolbox, given = amplifier(), base.Toolbox(), []
    toolbox.register(
        "mutate", lambda genome, evaluations: given.append(evaluations) or (genome,), evaluations=500
    )
    circuit.eaDesign(population(spec, 2), spec, toolbox=toolbox, max_evaluations=130, settings=SHORT)
    assert given == [99, 29]
    toolbox.register("mutate", zip)  # It has no signature, and returns a genome of its one chromosome.
    assert circuit.eaDesign([Individual(["A"])], spec, 0, toolbox=toolbox, settings=SHORT)[0] == [["A"]]


def test_a_cost_that_is_not_a_number_never_leads():
    spec, toolbox, costs = amplifier(), base.Toolbox(), iter([math.nan, 5.0, 7.0, 9.0])
    toolbox.register("evaluate", lambda _: (next(costs),))
    toolbox.register("mutate", lambda genome: (genome,))
    final, _ = circuit.eaDesign(population(spec, 2), spec, 1, toolbox=toolbox)
    assert [each.fitness.values for each in final] == [(7.0,), (5.0,)]


def test_a_wide_search_gives_each_lineage_the_time_of_the_best():
    spec, toolbox, given = amplifier(), base.Toolbox(), []
    toolbox.register("mutate", lambda genome, evaluations: given.append(evaluations + 1) or (genome,))
    ladders = [
        "\n".join(f"R{at} p n{at} 1k\nR1{at} n{at} out 1k" for at in range(size)) for size in (1, 2, 4)
    ]
    genomes = [genome_of(cards, spec) for cards in ladders]
    for genome, cost in zip(genomes, (2, 1, 3), strict=True):
        genome.fitness.values = (cost,)
    settings = circuit.Lineages(evaluations=100, doubling_parts=4)
    circuit.DesignSearch(genomes, spec, settings=settings, toolbox=toolbox).step()
    assert given == [160, 100, 40]


@pytest.mark.parametrize("budget", [1, 2, 7, 101, 650])
def test_no_more_is_simulated_than_is_counted(budget, monkeypatch):
    spec, calls = specification(["BC846B", NMOS], "dc Vin 1 3 0.5", "v(out)", 3), []
    for name in ("score", "_by_adjoints"):
        real = getattr(objectives.Objective, name)
        monkeypatch.setattr(
            objectives.Objective, name, lambda *a, real=real, **k: (real(*a, **k), calls.append(1))[0]
        )
    search = circuit.DesignSearch(population(spec), spec, settings=SHORT)
    while search.evaluations < budget:
        search.step(budget - search.evaluations)
    assert 0 < len(calls) <= search.evaluations == budget


def test_the_best_never_worsens_and_a_restored_search_goes_on_alike():
    spec = specification(["C", "L"], "ac dec 4 100 100k", "vdb(out)", [[100, -2], [3e3, -2], [1e5, -60]])
    search, twin = (circuit.DesignSearch(population(spec), spec, settings=SHORT) for _ in range(2))
    costs = []
    for _ in range(15):
        search.step()
        costs.append(min(individual.fitness.values for individual in search.population))
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] == search.archive[0].fitness.values < costs[0]
    twin.restore(json.loads(json.dumps(search.state())))
    for each in (search, twin):
        random.seed(5)
        each.step()
    assert twin.state() == search.state()


def test_no_result_depends_on_the_number_of_blas_threads():
    spec, found = amplifier(), []
    for threads in (1, 2):
        random.seed(3)
        with threadpool_limits(threads):
            found.append(circuit.eaDesign(population(spec, 1), spec, max_evaluations=1200)[0])
    assert found[0] == found[1]


def test_it_sizes_by_differences_where_ngspice_simulates(ngspice):
    bench = circuit.Testbench("Vin in 0 1\nT1 in 0 far 0 z0=50 td=1n\nRL out 0 1k", ["far", "out", "0"])
    spec = circuit.Specification(
        bench, circuit.device_set(bench, []), [circuit.Goal("op", "v(out)", 0.7, tolerance=1e-3)], **EXACT
    )
    assert "t1" in spec.obstacle.lower()
    (genome,) = circuit.mutDesign(Individual(), spec, 80)
    assert spec.evaluate(genome).hits == 1
    assert circuit.confirm(spec.circuit(spec.built(genome)), spec).solved, "the checks get past a short line"
