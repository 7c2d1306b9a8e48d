"""Inferring a gene regulatory network from a user's expression data, or from a generated network's."""

import functools
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

import deap_age as age
from deap_age import grn
from deap_common.search import Search
from deap_common.settings import Settings, Several, Share, Whole
from deap_lab.problem import Map, Options, Outcome, Table

_GOOD_ENOUGH = 0.7
_RIDGE_PENALTY = 10.0
_LEAST_EVIDENCE, _EVIDENCE_A_GENE = 10.0, 3.0  # log odds


class GeneProblem:
    encoding = "age"
    budget = grn.EVALUATIONS
    stops_when_solved = False

    def __init__(
        self, dset: grn.GeneSet, truth: NDArray[Any] | None, inputs: list[Path], form: str, runs: int
    ) -> None:
        self.dset, self.truth, self.inputs = dset, truth, inputs
        self.form, self.runs = form, runs
        self.reading = dset.data.describe()

    def search(self, map: Map, /) -> Search:
        if self.form == "paper":
            return grn.paper_search(self.dset, map)
        return grn.default_search(self.dset, map, self.runs)

    def finished(self, search: Search) -> bool:
        return False  # More votes always sharpen the ranking.

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": individual.length, "devices": len(age.extract(individual, self.dset))}

    def deliver(self, search: Search) -> Outcome:
        data, (votes, _, fit) = self.dset.data, grn.conclude(search, self.dset)
        metrics: dict[str, Any] = {
            "genes": len(data.genes) - len(data.inducers),
            "confident_links": int((votes.confidence >= 0.5).sum()),
            "explained": fit.explained(),
            "evidence": fit.evidence(),
            "trust": float(np.median(votes.trust[~data.is_inducer])),
        }
        plots: dict[str, Any] = {
            "The best network's fit": fit.plot,
            "Links with a confidence of one half or more": votes.draw,
        }
        if self.truth is not None:
            # Known links that leave out the inducers say nothing of them.
            scored = ~data.is_inducer | self.truth.any(axis=1)
            among = np.ix_(scored, scored)
            rankings = {"votes": votes.confidence[among]}
            metrics["aupr"] = grn.aupr(rankings["votes"], self.truth[among])
            for key, label, peer in ("ridge", "ridge regression", ridge), ("zscore", "z-score", zscore):
                if (ranking := peer(data)).any():
                    rankings[label] = (ranking * self.dset.allowed)[among]
                    metrics[f"{key}_aupr"] = grn.aupr(rankings[label], self.truth[among])
            plots["Recovery of the true links"] = functools.partial(
                _plot_recovery, rankings, self.truth[among]
            )
        solved, remark = _verdict(metrics)
        leading = [(*edge[:2], round(edge.confidence, 3), edge.sign) for edge in votes.edges()[:10]]
        return Outcome(
            solved=solved,
            metrics=metrics,
            files={"edges.tsv": votes.to_tsv(), "network.json": fit.network.to_json()},
            plots=plots,
            tables=[Table("The most confident links", grn.RankedEdge._fields, leading)],
            remark=remark,
        )


def _verdict(metrics: dict[str, Any]) -> tuple[bool, str]:
    """A short table of noise can be fitted closely, so the links must also have evidence."""
    needed = (
        _LEAST_EVIDENCE if "aupr" in metrics else _LEAST_EVIDENCE * 2 + _EVIDENCE_A_GENE * metrics["genes"]
    )
    if metrics["evidence"] < needed:
        return False, "the data shows too little evidence of links"
    remark = "the model fits badly, so the confidences are lowered" if metrics["trust"] < _GOOD_ENOUGH else ""
    return metrics.get("aupr", metrics["explained"]) >= _GOOD_ENOUGH, remark


def zscore(data: grn.ExpressionData) -> NDArray[np.float64]:
    """The peer for knockouts: how many standard deviations a mutant's level lies from the gene's mean."""
    steady = np.isnan(data.times[[span.start for span in data.spans]])
    mutated = data.transcribed[steady] != 1
    levels = np.ma.masked_invalid(np.where(mutated, np.nan, data.levels[np.isnan(data.times)]))
    scores = np.zeros((len(data.genes),) * 2)
    if (single := mutated.sum(axis=1) == 1).any():
        distances = (np.abs(levels - levels.mean(axis=0)) / levels.std(axis=0)).filled(0)
        np.maximum.at(scores, mutated[single].argmax(axis=1), distances[single])
    return scores


def ridge(data: grn.ExpressionData) -> NDArray[np.float64]:
    """The peer for series: the size of each coefficient when standardised levels predict the next ones."""
    spread = np.nanstd(data.levels, axis=0)
    levels = np.nan_to_num((data.levels - np.nanmean(data.levels, axis=0)) / np.where(spread, spread, 1))
    before = np.concatenate([levels[span][:-1] for span in data.spans])
    after = np.concatenate([levels[span][1:] for span in data.spans])
    before -= before.sum(axis=0) / max(len(before), 1)
    penalty = _RIDGE_PENALTY * np.eye(len(data.genes))
    return np.abs(np.linalg.solve(before.T @ before + penalty, before.T @ after))


def _plot_recovery(rankings: dict[str, NDArray[np.float64]], truth: NDArray[Any], ax: Any) -> None:
    for label, confidence in rankings.items():
        precision, recall = grn.precision_recall(confidence, truth)
        ax.step([0, *recall], [precision[0], *precision], label=label)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
    ax.legend()


def _split(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


_Names = Annotated[list[str], BeforeValidator(_split)]
_Columns = Annotated[Several[int | str], BeforeValidator(_split)]


class _Search(Settings):
    runs: Whole = Field(grn.RUNS, ge=1, le=1000)


class _Generated(_Search):
    genes: Whole = Field(10, ge=3, le=200)
    series: Whole = Field(5, ge=0, le=100)
    knockouts: Whole = Field(1, ge=0, le=1)
    network: Whole = Field(0, ge=0, le=2**32)


class _Measured(_Search):
    hints: ClassVar = dict.fromkeys(
        ("genes", "network"), "this is a setting of generated networks, and not for use with --data"
    )

    more: Several[str] = Field(default_factory=list)
    truth: str | None = None
    regulators: _Names | None = None
    perturbed: Share | None = None
    inducers: dict[str, _Names] | _Names = Field(default_factory=list)
    time: int | str | None = None
    knockout: int | str | None = None
    series: _Columns = Field(default_factory=list)
    ignore: _Columns = Field(default_factory=list)
    sheet: int | str | None = None
    decimal: Literal[".", ","] | None = None


def build(options: Options) -> GeneProblem:
    if options.encoding not in (None, "age"):
        raise ValueError(f"gene-network needs the age encoding, not {options.encoding!r}")
    if options.data is None:
        made = _Generated.read(options.settings)
        data, known = grn.generate(
            made.genes, series=made.series, knockouts=bool(made.knockouts), seed=made.network
        )
        return GeneProblem(grn.device_set(data), known, [], options.search, made.runs)

    chosen = _Measured.read(options.settings)
    inputs = [options.data, *map(Path, chosen.more)]
    data = grn.read_expression(*inputs, **chosen.model_dump(exclude={"runs", "more", "truth", "regulators"}))
    reading, regulators, truth = data.describe(), chosen.regulators, None
    if regulators is not None:
        if len(regulators) == 1 and regulators[0] not in data.genes and Path(regulators[0]).suffix:
            inputs.append(Path(regulators[0]))
            regulators, absent = grn.read_names(inputs[-1], data.genes)
            if absent:
                reading.append(
                    f"{len(absent)} listed regulators are not in the data: {', '.join(absent):.200}"
                )
        reading.append(f"{len(regulators)} candidate regulators: {', '.join(regulators):.200}")
    if chosen.truth is not None:
        inputs.append(Path(chosen.truth))
        truth = grn.read_links(inputs[-1], data.genes)
        reading.append(f"{inputs[-1].name}: {truth.sum()} known links, to score against")
    problem = GeneProblem(grn.device_set(data, regulators), truth, inputs, options.search, chosen.runs)
    problem.reading = reading
    return problem
