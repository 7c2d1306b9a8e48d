"""What the search knows beside the levels, and when it doubts itself."""

import csv
import random

import numpy as np
import pytest

from deap_age import grn
from deap_age.grn import _lineage
from deap_lab import problems
from deap_lab.plan import Plan
from deap_lab.problem import Options
from deap_lab.problems.gene import zscore


def deliver(problem, evaluations):
    search = problem.search(map)
    search.step(evaluations)
    return problem.deliver(search)


def test_knockouts_beat_the_z_score():
    data, truth = grn.generate(30, series=0, knockouts=True, seed=11)
    support = grn.device_set(data).support
    assert np.median(support[truth != 0]) > 1 and np.median(support[truth == 0]) < -1
    votes = grn.infer(data, 2500, runs=1).votes
    assert grn.aupr(votes.confidence, truth) > 1.1 * grn.aupr(zscore(data), truth)
    assert (truth[votes.confidence > 0.9] != 0).mean() > 0.75


def test_favouring_supported_regulators_does_not_bias_the_votes(monkeypatch):
    """With no evidence at all, every link is as likely, however often mutation tries it."""
    dset = grn.device_set(grn.generate(6, series=0, knockouts=True, seed=1).data)
    often = np.transpose(dset.copies) > 5
    monkeypatch.setattr(_lineage, "_costs", lambda wiring, _: np.zeros(6))
    search = grn.VotingSearch([grn.Individual(grn.genUnlinked(dset))], dset)
    for _ in range(25):
        search.step()
    confidence = search.votes.confidence
    assert confidence[often].mean() == pytest.approx(confidence[dset.allowed & ~often].mean(), abs=0.04)


@pytest.mark.parametrize("form", ["default", "paper"])
def test_links_come_only_from_candidates(tmp_path, form):
    data = grn.generate(5, seed=2).data
    rows = np.column_stack([data.times, data.levels])
    np.savetxt(tmp_path / "data.csv", rows, delimiter=",", header="time,G1,G2,G3,G4,G5")
    (tmp_path / "tfs.txt").write_text("G2\nG4\nG9\n")
    settings = {"regulators": str(tmp_path / "tfs.txt"), "runs": 2}
    plan = Plan.of(
        Options("gene-network", search=form, data=tmp_path / "data.csv", settings=settings), 1, None
    )
    (tmp_path / "tfs.txt").unlink()
    problem = plan.build()
    assert problem.reading[-2:] == [
        "1 listed regulators are not in the data: G9",
        "2 candidate regulators: G2, G4",
    ]
    files = deliver(problem, 400).files
    assert sorted(line[:2] for line in files["edges.tsv"].splitlines()) == ["G2"] * 4 + ["G4"] * 4
    assert {link.regulator for link in grn.GeneNetwork.from_json(files["network.json"]).links} <= {"G2", "G4"}
    with pytest.raises(ValueError, match="no gene 'G9'"):
        grn.device_set(data, ["G9"])


def induced(rng):
    """IPTG induces a, which represses b; c is not regulated. Solved here by Euler's method."""
    experiments = []
    for dose, start, stop in (1, 2, 10), (0.3, 0, 6), (2, 8, 14), (0, 0, 0):
        given = dose * ((np.arange(20) >= start) & (np.arange(20) < stop))
        state, rows = np.array([0.1, 1.1, 0.5]), []
        for level in given:
            rows.append([level, *state * rng.lognormal(0, 0.04, 3)])
            for _ in range(20):
                made = [0.1 + level**2 / (level**2 + 0.16), 0.1 + 1 / (1 + (state[0] / 0.5) ** 3), 0.5]
                state = state + 0.03 * (made - state)
        experiments.append(grn.Experiment(rows, np.arange(20)))
    return experiments


def test_an_inducer_regulates_and_is_not_regulated():
    experiments, names = induced(np.random.default_rng(0)), ["IPTG", "a", "b", "c"]
    votes, _, fit = grn.infer(grn.ExpressionData(names, experiments, ["IPTG"]), 3000, runs=2)
    sure = {(edge.regulator, edge.sign, edge.target) for edge in votes.edges() if edge.confidence > 0.9}
    assert sure == {("IPTG", "+", "a"), ("a", "-", "b")}
    assert not votes.confidence[:, 0].any() and fit.explained() > 0.9
    assert fit.network.steady_state(inducers={"IPTG": 2})[1] == pytest.approx(1.06, abs=0.1)
    known = grn.device_set(grn.ExpressionData(names, experiments, {"IPTG": ["a"]}), regulators=["b"])
    assert np.argwhere(known.allowed).tolist() == [[0, 1], [2, 1], [2, 3]]


def test_the_command_takes_inducers_and_lists_with_commas(tmp_path):
    rows = np.vstack([np.c_[one.times, one.levels] for one in induced(np.random.default_rng(0))])
    np.savetxt(tmp_path / "data.csv", rows, delimiter=",", header="time,IPTG,a,b,c")
    settings = {"inducers": {"IPTG": "a"}, "regulators": "a, b", "ignore": 5}
    problem = problems.build(Options("gene-network", data=tmp_path / "data.csv", settings=settings))
    assert problem.reading[1:3] == ["2 genes: a, b", "inducers: IPTG"]
    assert np.argwhere(problem.dset.allowed).tolist() == [[0, 1], [1, 2], [2, 1]]
    assert not problem.dset.data.perturbed.any()


def test_confidence_is_low_where_an_unmeasured_cause_moves_every_gene():
    rng, times, experiments = np.random.default_rng(0), np.arange(50.0), []
    for dose in 1, 3, 9:
        pulse = dose * (times * np.exp(-times / 6) + 0.3 * np.exp(-(((times - 30) / 5) ** 2)))[:, None]
        levels = 0.2 + pulse / (pulse + np.array([0.5, 1, 2, 4, 8]))
        experiments.append(
            grn.Experiment(levels * rng.lognormal(0, 0.02, levels.shape), times, perturbed=0.5)
        )
    votes, _, fit = grn.infer(grn.ExpressionData("abcde", experiments), 2000, runs=2)
    assert votes.widened(1).confidence.max() > 0.9 and votes.confidence.max() < 0.75
    assert grn.infer(grn.generate(6, seed=2).data, 2000, runs=2).fit.trust().min() > 0.9 > fit.trust().max()


@pytest.mark.parametrize(("genes", "series", "samples"), [(3, 1, 3), (3, 1, 4), (5, 6, 2), (10, 5, 3)])
def test_noise_is_never_solved(tmp_path, genes, series, samples):
    levels = np.random.default_rng(genes).random((series * samples, genes))
    rows = np.column_stack([np.tile(np.arange(samples), series), levels])
    np.savetxt(tmp_path / "noise.csv", rows, delimiter=",", header=",".join(["time", *"abcdefghij"[:genes]]))
    outcome = deliver(problems.build(Options("gene-network", data=tmp_path / "noise.csv")), 1600)
    assert not outcome.solved and "too little evidence" in outcome.remark


def test_a_real_network_is_solved_without_its_truth():
    random.seed(1)
    problem = problems.build(Options("gene-network", settings={"genes": 5, "runs": 2}))
    problem.truth = None
    assert deliver(problem, 2000).solved


def test_names_stay_text():
    names = ["=1+1", "@a", '"b', "-c"]
    rows = list(csv.reader(grn.Votes(names).to_tsv().splitlines(), delimiter="\t"))
    assert {row[0] for row in rows} == {"'=1+1", "'@a", '"b', "'-c"} and {row[3] for row in rows} == {"+"}
