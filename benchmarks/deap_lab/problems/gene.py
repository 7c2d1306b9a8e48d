"""Inferring a gene regulatory network from a user's expression data, or from a generated network's."""

import dataclasses
import functools
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import deap_age as age
from deap_age import grn
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems.cge_setup import whole_settings

_GOOD_ENOUGH = 0.7
_RIDGE_PENALTY = 10.0


class GeneProblem:
    encoding = "age"
    budget = grn.EVALUATIONS
    stops_when_solved = False

    def __init__(
        self, data: grn.ExpressionData, truth: NDArray[Any] | None, inputs: list[Path], form: str, runs: int
    ) -> None:
        self.dset, self.truth, self.inputs = grn.device_set(data), truth, inputs
        self.form, self.runs = form, runs

    def search(self, map: Map, /) -> Search:
        from deap import base, tools

        if self.form == "default":
            population = [grn.Individual(grn.genUnlinked(self.dset)) for _ in range(self.runs)]
            return grn.VotingSearch(population, self.dset, map)
        toolbox = base.Toolbox()
        toolbox.register("map", map)
        toolbox.register("evaluate", grn.evaluate, dset=self.dset)
        toolbox.register("mate", age.cxHomologous, dset=self.dset)
        # Only one kind of device in many is a site, so at the paper's rate hardly a link would be tried.
        toolbox.register("mutate", age.mutGenome, dset=self.dset, device_insertion=0.5, sampled=1.0)
        toolbox.register("select", tools.selTournament, tournsize=5)
        population = [grn.Individual(grn.genUnlinked(self.dset)) for _ in range(100)]
        return age.ElitistSearch(population, toolbox, dset=self.dset)

    def finished(self, search: Search) -> bool:
        return False  # More votes always sharpen the ranking.

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": individual.length, "devices": len(age.extract(individual, self.dset))}

    def deliver(self, search: Search) -> Outcome:
        fit = grn.Fit(max(search.population, key=attrgetter("fitness")), self.dset)
        if isinstance(search, grn.VotingSearch):
            votes = search.votes
        else:
            votes = grn.vote(grn.Fit(individual, self.dset).network for individual in search.population)
        metrics: dict[str, Any] = {
            "genes": len(votes.genes),
            "confident_links": int((votes.confidence >= 0.5).sum()),
            "explained": fit.explained(),
        }
        plots: dict[str, Any] = {
            "The best network's fit": fit.plot,
            "Links with half of the votes": votes.draw,
        }
        if self.truth is not None:
            rankings = {"votes": votes.confidence}
            metrics["aupr"] = grn.aupr(votes.confidence, self.truth)
            if not np.isnan(self.dset.data.times).all():
                rankings["ridge regression"] = baseline = ridge(self.dset.data)
                metrics["ridge_aupr"] = grn.aupr(baseline, self.truth)
            plots["Recovery of the true links"] = functools.partial(_plot_recovery, rankings, self.truth)
        return Outcome(
            solved=metrics.get("aupr", metrics["explained"]) >= _GOOD_ENOUGH,
            metrics=metrics,
            files={"edges.tsv": votes.to_tsv(), "network.json": fit.network.to_json()},
            plots=plots,
        )


def ridge(data: grn.ExpressionData) -> NDArray[np.float64]:
    """The peer: the size of each coefficient, when standardised levels predict the next sample's."""
    spread = np.nanstd(data.levels, axis=0)
    levels = np.nan_to_num((data.levels - np.nanmean(data.levels, axis=0)) / np.where(spread, spread, 1))
    before = np.concatenate([levels[span][:-1] for span in data.spans])
    after = np.concatenate([levels[span][1:] for span in data.spans])
    before -= before.mean(axis=0)
    penalty = _RIDGE_PENALTY * np.eye(len(data.genes))
    return np.abs(np.linalg.solve(before.T @ before + penalty, before.T @ after))


def _plot_recovery(rankings: dict[str, NDArray[np.float64]], truth: NDArray[Any], ax: Any) -> None:
    for label, confidence in rankings.items():
        precision, recall = grn.precision_recall(confidence, truth)
        ax.step([0, *recall], [precision[0], *precision], label=label)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
    ax.legend()


def build(options: Options) -> GeneProblem:
    if options.encoding not in (None, "age"):
        raise ValueError(f"gene-network needs the age encoding, not {options.encoding!r}")
    runs = grn.RUNS, 1, 1000
    if options.data is None:
        ranges = {"genes": (10, 3, 200), "series": (5, 0, 100), "knockouts": (1, 0, 1)}
        chosen = whole_settings(options, runs=runs, network=(0, 0, 2**32), **ranges)
        data, known = grn.generate(
            chosen["genes"],
            series=chosen["series"],
            knockouts=bool(chosen["knockouts"]),
            seed=chosen["network"],
        )
        return GeneProblem(data, known, [], options.search, chosen["runs"])

    settings = dict(options.settings)
    more = settings.pop("more", [])
    tables = [options.data, *(Path(str(name)) for name in (more if isinstance(more, list) else [more]))]
    gold = [Path(str(settings.pop("truth")))] if "truth" in settings else []
    perturbed = settings.pop("perturbed", 0.5)
    if type(perturbed) not in (int, float):
        raise ValueError(f"perturbed must be a number from 0 to 1, not {perturbed!r}")
    if strangers := sorted(settings.keys() - {"runs"}):
        raise ValueError(
            f"with --data, the settings are more, truth, perturbed and runs, not {strangers[0]!r}"
        )
    chosen = whole_settings(dataclasses.replace(options, settings=settings), runs=runs)
    data = grn.read_expression(*tables, perturbed=perturbed)
    truth = grn.read_links(gold[0], data.genes) if gold else None
    return GeneProblem(data, truth, tables + gold, options.search, chosen["runs"])
