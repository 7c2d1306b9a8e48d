import json
import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from deap_age import grn
from deap_age.grn import _lineage
from deap_lab import problems
from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.problems.gene import ridge


@pytest.fixture(scope="module")
def generated():
    return grn.generate(6, seed=1)


def new_search(data, map=map):
    random.seed(3)
    dset = grn.device_set(data)
    return grn.VotingSearch([grn.Individual(grn.genUnlinked(dset)) for _ in range(2)], dset, map)


def test_without_evidence_the_votes_give_the_prior(generated, monkeypatch):
    """So mutation and selection are in balance, and votes are probabilities."""
    monkeypatch.setattr(_lineage, "misfits", lambda wiring, _: (np.zeros(len(wiring.genes)), None))
    confidence = grn.infer(generated.data, 16_000, runs=2).votes.confidence
    rate = 0.8 * 5 / 1.2
    assert confidence.sum() / 30 == pytest.approx(1 - (rate / (rate + 1)) ** 0.8, abs=0.015)


@pytest.mark.parametrize("design", [{}, {"series": 0, "knockouts": True}, {"knockouts": True}])
def test_links_and_signs_are_recovered(design):
    areas, signs = [], []
    for seed in range(3):
        data, truth = grn.generate(6, seed=seed, **design)
        votes = grn.infer(data, 2000, runs=2).votes
        areas.append(grn.aupr(votes.confidence, truth))
        signs += [edge.weight * truth[edge.source, edge.target] for edge in votes.graph().edges]
    assert np.mean(areas) > 0.6  # Chance gives 0.28.
    assert np.sum(np.greater(signs, 0)) > 4 * np.sum(np.less(signs, 0))


def test_missing_values_and_dead_genes(generated):
    experiments = []
    for experiment in generated.data.experiments:
        levels = np.where(np.random.random((21, 6)) < 0.15, np.nan, experiment.levels)
        experiments.append(experiment._replace(levels=np.c_[levels, np.zeros(21), np.ones(21)]))
    experiments[0].levels[:, 2] = np.nan
    result = grn.infer(grn.ExpressionData([*generated.data.genes, "off", "on"], experiments), 3000, runs=2)
    complete = grn.infer(generated.data, 3000, runs=2).votes.confidence
    assert np.corrcoef(result.votes.confidence[:6, :6].ravel(), complete.ravel())[0, 1] > 0.8
    assert result.votes.confidence[:, 6:].max() < 0.2
    assert result.fit.explained() > 0.6


def test_the_population_holds_genomes_with_their_own_fitness_and_strengths(generated):
    search = new_search(generated.data)
    search.step()
    for individual in search.population:
        assert individual.fitness.values == pytest.approx(grn.evaluate(individual, search.dset))
        fitted = grn.Fit(individual, search.dset).network
        np.testing.assert_allclose(grn.decode(individual, search.dset).strengths, fitted.strengths, atol=1e-3)


def test_resuming_and_workers_change_nothing(generated):
    whole = new_search(generated.data)
    whole.step()
    stored, stream = json.dumps(whole.state()), random.getstate()
    whole.step(301)
    with ProcessPoolExecutor(2) as pool:
        resumed = new_search(generated.data, pool.map)
        resumed.restore(json.loads(stored))
        random.setstate(stream)
        resumed.step(301)
    assert resumed.state() == whole.state() and whole.evaluations == 2301


def test_a_budget_below_the_number_of_runs(generated):
    assert len(grn.infer(generated.data, 3).votes.edges()) == 30


def test_votes():
    def network(*links):
        return grn.GeneNetwork("abc", 1, 1, [grn.Link(*ends, strength, 1, 1, 1) for ends, strength in links])

    votes = grn.vote([network(("ab", 1), ("cb", -1)), network(("cb", -2)), network(("cb", 1)), network()])
    lines = votes.to_tsv().splitlines()
    assert lines[:3] == ["c\tb\t0.750000\t-", "a\tb\t0.250000\t+", "a\tc\t0.000000\t+"] and len(lines) == 6
    assert [edge[:3] for edge in votes.graph().edges] == [(2, 1, -0.75)]


def test_aupr():
    truth = [[0, 1, 0], [0, 0, -1], [0, 0, 0]]
    assert grn.aupr([[9, 5, 4], [0, 9, 3], [2, 1, 9]], truth) == pytest.approx((1 + 2 / 3) / 2)
    assert grn.aupr(np.ones((3, 3)), truth) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="needs a link"):
        grn.aupr(truth, np.eye(3))


def test_the_generator_tells_the_truth():
    """Without noise, a knockout moves a gene with a single regulator against the link's sign."""
    data, truth = grn.generate(30, series=0, knockouts=True, noise=0, seed=2)
    change = data.levels[1:] - data.levels[0]
    only = (truth != 0) & ((truth != 0).sum(axis=0) == 1)
    assert only.sum() > 5 and (np.sign(change[only]) == -truth[only]).all()
    assert np.abs(np.diag(data.levels[1:])).max() < 1e-6 and not np.diag(truth).any()


@pytest.mark.parametrize("form", ["default", "paper"])
def test_the_problem(form):
    problem = problems.build(Options("gene-network", search=form, settings={"genes": 4, "runs": 2}))
    search = problem.search(map)
    search.step(300)
    outcome = problem.deliver(search)
    assert len(outcome.files["edges.tsv"].splitlines()) == 12
    assert grn.GeneNetwork.from_json(outcome.files["network.json"]).genes == ("G1", "G2", "G3", "G4")
    assert outcome.solved == (outcome.metrics["aupr"] >= 0.7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "cge"}, "needs the age encoding"),
        ({"settings": {"gens": 3}}, "did you mean 'genes'"),
        ({"settings": {"series": 0, "knockouts": 0}}, "series or knockouts"),
        ({"data": "a.csv", "settings": {"genes": 3}}, "genes: this is a setting of generated"),
        ({"data": "a.csv", "settings": {"perturbed": "yes"}}, "must be a number"),
    ],
)
def test_the_problem_refuses_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        problems.build(Options("gene-network", **options))


def test_a_run_keeps_copies_of_the_files_that_its_settings_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{time},{time % 3},{time % 5 + 1}\n" for time in range(12))
    files = {"one.csv": f"time,a,b\n{rows}", "two.csv": f"time,b,a\n{rows}", "gold.tsv": "a\tb\t1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    settings = {"more": ["two.csv"], "truth": "gold.tsv"}
    plan = Plan.of(Options("gene-network", data=tmp_path / "one.csv", settings=settings), 1, None)
    for name in files:
        (tmp_path / name).unlink()
    problem = plan.build()
    assert (len(problem.dset.data.levels), problem.truth.sum()) == (24, 1)


def test_dream4(shared_data):
    data = grn.read_expression(shared_data / "dream4" / "net1-timeseries.tsv")
    truth = grn.read_links(shared_data / "dream4" / "net1-gold.tsv", data.genes)
    assert (
        grn.aupr(grn.infer(data, 8000, runs=2).votes.confidence, truth) > grn.aupr(ridge(data), truth) > 0.6
    )


def test_the_settings_decide_the_length_of_a_step_and_which_votes_count():
    dset = grn.device_set(grn.generate(4)[0])
    settings = grn.Voting(work=1, early_vote=0.5)
    search = grn.VotingSearch([grn.Individual(grn.genUnlinked(dset))], dset, settings=settings)
    search.step()
    assert (search.evaluations, search.votes.turnout) == (10, 5)
    with pytest.raises(ValueError, match="cooling must be above 0"):
        grn.Voting(cooling=0)
