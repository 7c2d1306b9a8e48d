"""The default circuit search."""

import json
import random

import numpy as np
import pytest
from deap import base
from threadpoolctl import threadpool_limits

import deap_age as age
from deap_age import circuit
from deap_age.circuit._coding.decode import decode_design
from deap_age.circuit._embedded.sensitivity import _dc_adjoint
from deap_age.circuit._search.trials import Judge, link_slopes


class Cost(base.Fitness):
    weights = (-1.0,)


class Individual(age.Genome):
    def __init__(self, chromosomes=()):
        super().__init__(chromosomes)
        self.fitness = Cost()


BENCH = circuit.Testbench(
    "Vin src 0 2 AC 1\nRs src in 1k\nVp p 0 9\nRL out m 5k\nVm m 0 0\n.model n nmos(vto=0.5)",
    ["in", "p", "out", "0"],
)
NMOS = circuit.Part("n", {"w": (1e-5, 1e-3), "l": (1e-6, 1e-4)}, tied={"b": "0"})
ACTIVE = "R1 in b 10k\nR2 p out 3.3k\nQ1 out b e BC846B\nR3 e 0 2.2k\nM1 out e 0 0 n w=30u l=10u"
PASSIVE = "L1 in a 10m\nC1 a 0 100n\nR1 a out 1k\nC2 out in 10n"


def specification(devices, *goal, **options):
    return circuit.Specification(BENCH, circuit.device_set(BENCH, devices), [circuit.Goal(*goal, **options)])


def population(spec, size=3):
    return [Individual(age.genRandom(spec.dset)) for _ in range(size)]


@pytest.mark.parametrize(
    ("cards", "analysis", "measure"),
    [
        (ACTIVE, "dc Vin 1 3 0.2", "v(out)"),
        (ACTIVE, "dc temp 0 90 10", "v(out, in)"),
        (ACTIVE, "op", "i(Vp)"),
        (ACTIVE, "dc Vin 1 3 0.2", "i(Vm)"),
        *((PASSIVE, "ac dec 3 100 100k", measure) for measure in ("v(out)", "vdb(out)", "vp(out)", "i(Vin)")),
    ],
)
def test_adjoint_derivatives_equal_differences(cards, analysis, measure):
    temps = None if "temp" in analysis else [0, 70]
    spec = specification(["BC846B", NMOS, "C", "L"], analysis, measure, 0, tolerance=1e-3, temps=temps)
    known = circuit.Circuit.from_spice(f"t\n{cards}\n.model n nmos\n{circuit.BC846B.to_spice()}")
    judge = Judge(spec, 1000)
    trial = judge.score(decode_design(circuit.encode(known, spec.dset), spec.dset))
    jacobian = judge.differentiate(trial)
    assert judge.left == 998
    for column, step in enumerate(1e-3 * np.eye(len(trial.variables))):
        up, down = (judge.score(trial.with_variables(trial.variables + s)).response for s in (step, -step))
        assert jacobian[:, column] == pytest.approx((up - down) / 2e-3, abs=2e-3 * np.abs(jacobian).max())

    design = trial.with_variables(trial.variables)
    design.conductance[0, 2] = design.conductance[2, 0] = 1e-7
    predicted = link_slopes(trial, np.array([0]), np.array([2]))[:, 0] * 1e-7
    assert judge.score(design).response - trial.response == pytest.approx(
        predicted, abs=0.02 * np.abs(predicted).max()
    )


def test_one_adjoint_kernel_serves_any_number_of_temperatures():
    for temps in ([27], [0, 70]):
        spec = specification(["BC846B"], "dc Vin 1 3 1", "v(out)", 1, temps=temps)
        judge = Judge(spec, 10)
        judge.differentiate(judge.score(decode_design([""], spec.dset)))
    assert len(_dc_adjoint.signatures) == 1


def test_it_designs_an_inverting_amplifier_whose_genome_decodes_to_it():
    spec = specification(
        ["BC846B", "BC856B"], "dc Vin 1.8 2.2 0.05", "v(out)", [[1.8, 5], [2.2, 2]], tolerance=0.03
    )
    final, logbook = circuit.eaDesign(
        population(spec),
        spec,
        max_evaluations=30_000,
        stop=lambda pop: max(spec.evaluate(i).hits for i in pop) == 9,
    )
    assert max(spec.evaluate(individual).hits for individual in final) == 9
    assert sum(logbook.select("nevals")) < 30_000


@pytest.mark.parametrize("budget", [1, 2, 7, 101, 650])
def test_every_simulation_and_sensitivity_analysis_is_counted(budget, monkeypatch):
    spec, calls = specification(["BC846B", NMOS], "dc Vin 1 3 0.5", "v(out)", 3), []
    for owner, name in ((circuit.Specification, "observe"), (circuit._search.trials, "sensitivity")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, real=real: calls.append(1) or real(*arguments))
    search = circuit.DesignSearch(population(spec), spec, stint=100)
    while search.evaluations < budget:
        search.step(budget - search.evaluations)
    assert len(calls) == search.evaluations == budget


def test_the_best_never_worsens_and_a_restored_search_goes_on_alike():
    spec = specification(["C", "L"], "ac dec 4 100 100k", "vdb(out)", [[100, -2], [3e3, -2], [1e5, -60]])
    search, twin = (circuit.DesignSearch(population(spec), spec, stint=100) for _ in range(2))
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


def test_no_trial_depends_on_the_number_of_blas_threads(monkeypatch):
    spec = specification(["BC846B", "BC856B"], "dc Vin 1 3 0.1", "v(out)", [[1, 1], [2, 4], [3, 2]])
    real, traces = Judge.score, []

    def recorded(judge, design):
        trial = real(judge, design)
        traces[-1].append(trial.squares)
        return trial

    monkeypatch.setattr(Judge, "score", recorded)
    for threads in (1, 2):
        random.seed(3)
        traces.append([])
        with threadpool_limits(threads):
            circuit.eaDesign(population(spec, 1), spec, max_evaluations=6000)
    assert traces[0] == traces[1]


def test_it_sizes_by_differences_where_ngspice_simulates(ngspice):
    spec = specification(["C"], "tran 1m 4m", "v(out)", 0.7, tolerance=0.01)
    final, _ = circuit.eaDesign(population(spec, 1), spec, max_evaluations=400)
    assert spec.evaluate(final[0]).hits == spec.points
