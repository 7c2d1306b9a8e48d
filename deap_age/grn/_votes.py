"""Networks' votes on each link, and the ranking that they give."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deap_common.drawing import Graph
from deap_common.files import table_text

from ._data import Floats
from ._evidence import LINKS_PER_GENE
from ._network import GeneNetwork, signed_graph


class RankedEdge(NamedTuple):
    regulator: str
    target: str
    confidence: float
    """An estimate of the probability that the link exists."""
    sign: str
    """"+" for activation and "-" for repression, by majority."""


class Votes:
    """A tally: `counts[activation or repression, regulator, target]`, out of `turnout`."""

    def __init__(self, genes: Iterable[str], allowed: NDArray[np.bool_] | None = None) -> None:
        self.genes = tuple(genes)
        self.allowed = ~np.eye(len(self.genes), dtype=bool) if allowed is None else allowed
        self.trust = np.ones(len(self.genes))
        self.counts = np.zeros((2, len(self.genes), len(self.genes)))
        self.turnout = 0.0

    @property
    def confidence(self) -> Floats:
        """Each link's share of the votes [regulator, target], or if `widened` a value nearer to chance."""
        share = np.minimum(self.counts.sum(axis=0) / (self.turnout or 1), 1)
        chance = LINKS_PER_GENE / max(len(self.genes) - 1, 4 * LINKS_PER_GENE)
        return self.allowed * (self.trust * share + (1 - self.trust) * chance)

    def widened(self, trust: ArrayLike) -> Self:
        """A copy in which the votes on each target's links count only as far as its `Fit.trust`."""
        votes = copy.deepcopy(self)
        votes.trust[:] = trust
        return votes

    def edges(self) -> list[RankedEdge]:
        """Every allowed link, the most confident first."""
        confidence, repressing = self.confidence.tolist(), self.counts[1] > self.counts[0]
        edges = [
            RankedEdge(regulator, target, confidence[i][j], "-" if repressing[i, j] else "+")
            for i, regulator in enumerate(self.genes)
            for j, target in enumerate(self.genes)
            if self.allowed[i, j]
        ]
        return sorted(edges, key=lambda edge: -edge.confidence)

    def to_tsv(self) -> str:
        """The text of `edges.tsv`: regulator, target, confidence and sign, without a header."""
        return table_text(
            ((e.regulator, e.target, f"{e.confidence:.6f}", e.sign) for e in self.edges()), "\t"
        )

    def graph(self, least: float = 0.5) -> Graph:
        """The links with at least this confidence, which is their weight; it is negative for repression."""
        signs = np.where(self.counts[1] > self.counts[0], -1, 1)
        return signed_graph(self.genes, signs * self.confidence * (self.confidence >= least))

    def draw(self, ax: Any = None, least: float = 0.5) -> Any:
        """Draw `graph(least)` on matplotlib axes (new ones by default) and return them."""
        return self.graph(least).draw(ax)


def vote(networks: Iterable[GeneNetwork], allowed: NDArray[np.bool_] | None = None) -> Votes:
    """Give each network one vote on each link, or on each `allowed` one."""
    voters = list(networks)
    if not voters or any(network.genes != voters[0].genes for network in voters):
        raise ValueError("a vote needs one or more networks, all with the same genes")
    votes = Votes(voters[0].genes, allowed)
    strengths = np.array([network.strengths for network in voters])
    votes.counts += [(strengths > 0).sum(axis=0), (strengths < 0).sum(axis=0)]
    votes.turnout = len(voters)
    return votes


def precision_recall(confidence: ArrayLike, truth: ArrayLike) -> tuple[Floats, Floats]:
    """Precision and recall at each distinct confidence, for matrices [regulator, target].

    `truth` is non-zero where there is a link. The diagonal is left out.
    """
    scores, real = np.asarray(confidence, np.float64), np.asarray(truth) != 0
    if scores.shape != real.shape or scores.ndim != 2 or len(scores) != scores.shape[1]:
        raise ValueError(f"confidence {scores.shape} and truth {real.shape} must be square and of one size")
    pairs = ~np.eye(len(scores), dtype=bool)
    if not real[pairs].any() or np.isnan(scores).any():
        raise ValueError("truth needs a link between different genes, and no confidence may be NaN")
    order = np.argsort(-scores[pairs])
    last_of_tie = np.flatnonzero(np.diff(scores[pairs][order], append=-np.inf))
    found = np.cumsum(real[pairs][order])[last_of_tie]
    return found / (last_of_tie + 1), found / found[-1]


def aupr(confidence: ArrayLike, truth: ArrayLike) -> float:
    """The area under the precision-recall curve, as average precision. Tied links enter together."""
    precision, recall = precision_recall(confidence, truth)
    return float(precision @ np.diff(recall, prepend=0))
