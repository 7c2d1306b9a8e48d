import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import multivariate_t

from deap_age import grn
from deap_age.grn._decode import wire
from deap_age.grn._evidence import misfits


def log_evidence(observed, design, variances, covariance):
    """The textbook marginal likelihood of a regression with an unknown noise level."""
    shape = 0.008 * covariance + design @ np.diag(variances) @ design.T
    return multivariate_t(np.zeros(len(observed)), shape, df=2).logpdf(observed)


def misfit(network, dset, gene):
    genome = grn.encode(network, dset)
    return misfits(wire(genome, dset), dset.samples)[0][gene], grn.decode(genome, dset)


def test_evidence_of_steady_states():
    levels = np.random.uniform(0.1, 1, (12, 2))
    levels[3, 1] = np.nan
    experiments = [grn.Experiment(row) for row in levels]
    experiments[5] = grn.Experiment(levels[5], knockouts=["b"])
    dset = grn.device_set(grn.ExpressionData("ab", experiments))
    used = np.delete(np.arange(12), [3, 5])
    observed, noise = dset.samples.observed[1, used], np.diag(dset.samples.noise[1, used])

    alone, _ = misfit(grn.GeneNetwork("ab", 1, 1), dset, 1)
    linked, network = misfit(grn.GeneNetwork("ab", 1, 1, [grn.Link("a", "b", 1, 0.5, 3, 1)]), dset, 1)
    odds = (levels[used, 0] / network.links[0].threshold) ** network.links[0].steepness
    design = np.column_stack([np.ones(10), odds / (1 + odds)])
    wanted = log_evidence(observed, design, [1, 0.5], noise) - log_evidence(
        observed, design[:, :1], [1], noise
    )
    assert 1.4 * (alone - linked) == pytest.approx(wanted)


def test_evidence_of_a_series_with_a_gap_and_a_perturbation():
    times, levels = np.array([0, 1, 2, 4, 5, 6.5, 8]), np.random.uniform(0.5, 1, (7, 2))
    levels[4, 0] = np.nan
    dset = grn.device_set(grn.ExpressionData("ab", [grn.Experiment(levels, times, perturbed=0.5)]))
    observed, noise, used = dset.samples.observed[0], dset.samples.noise[0], [1, 2, 3, 5, 6]
    found, wanted = [], []
    for half_life in 0.5, 2.5:
        cost, network = misfit(grn.GeneNetwork("ab", 1, half_life), dset, 0)
        left = np.tril(0.5 ** (np.subtract.outer(times, times) / network.half_lives[0]))
        kicks = np.r_[noise[0], (1 - np.diag(left, -1) ** 2) * (noise[1:] + noise[:-1]) / 2] / 2
        covariance = (left @ np.diag(kicks) @ left.T + np.diag(noise / 2))[np.ix_(used, used)]
        rise = 1 - left[:, 0]
        design = np.column_stack([rise, np.where(times <= 4, rise, rise[3] * left[:, 3])])[used]
        rest = (observed - observed[0] * left[:, 0])[used]
        missed = np.log(0.7) + log_evidence(rest, design[:, :1], [1], covariance)
        wanted.append(np.logaddexp(missed, np.log(0.3) + log_evidence(rest, design, [1, 0.3], covariance)))
        found.append(-1.4 * cost)
    assert np.diff(found) == pytest.approx(np.diff(wanted))


def test_the_fit_recovers_strengths_and_perturbations():
    links = [grn.Link("a", "b", 60, 0.5, 3, 12), grn.Link("b", "c", -0.7, 50, 2, 12)]
    truth, times = grn.GeneNetwork("abc", [1, 10, 1], [20, 30, 15], links), np.linspace(0, 400, 41)
    shifts = np.array([[-0.9, 0, 0], [0, 30, 0], [-0.5, 0, -0.3]])
    experiments = [
        grn.Experiment(truth.simulate(times, shifts=row, until=200), times, perturbed=0.5) for row in shifts
    ]
    experiments.append(grn.Experiment(truth.steady_state(knockouts=["a"]), knockouts=["a"]))
    dset = grn.device_set(grn.ExpressionData("abc", experiments))
    unsigned = grn.GeneNetwork("abc", 0, truth.half_lives, [link._replace(strength=1) for link in links])
    fit = grn.Fit(grn.encode(unsigned, dset), dset)
    np.testing.assert_allclose(fit.network.strengths, truth.strengths, rtol=0.08)
    np.testing.assert_allclose(fit.shifts[:3], shifts, rtol=0.08)
    assert fit.explained() > 0.995
    assert [label.get_text() for label in fit.plot(Figure().subplots()).get_yticklabels()] == list("abc")


def test_units_do_not_matter():
    data = grn.generate(4, series=2).data
    other = [
        e._replace(levels=e.levels * [1, 1e4, 1e-3, 7], times=5 + e.times / 60) for e in data.experiments
    ]
    first, second = grn.device_set(data), grn.device_set(grn.ExpressionData(data.genes, other))
    genome = grn.genUnlinked(first)
    for _ in range(10):
        grn.mutSites(genome, first, 1)
        assert grn.evaluate(genome, first) == pytest.approx(grn.evaluate(genome, second))
