"""Gene regulatory networks, reverse-engineered from expression data."""

from .._individual import Individual
from ._data import Experiment, ExpressionData
from ._decode import decode, encode, genUnlinked
from ._devices import GeneSet, device_set
from ._files import read_expression
from ._fit import Fit, evaluate
from ._generator import Generated, generate
from ._lists import read_links, read_names
from ._mutation import mutSites
from ._network import GeneNetwork, Link
from ._search import EVALUATIONS, RUNS, Inference, VotingSearch, conclude, default_search, infer, paper_search
from ._settings import Voting
from ._votes import RankedEdge, Votes, aupr, precision_recall, vote

__all__ = [
    "EVALUATIONS",
    "RUNS",
    "Experiment",
    "ExpressionData",
    "Fit",
    "GeneNetwork",
    "GeneSet",
    "Generated",
    "Individual",
    "Inference",
    "Link",
    "RankedEdge",
    "Votes",
    "Voting",
    "VotingSearch",
    "aupr",
    "conclude",
    "decode",
    "default_search",
    "device_set",
    "encode",
    "evaluate",
    "genUnlinked",
    "generate",
    "infer",
    "mutSites",
    "paper_search",
    "precision_recall",
    "read_expression",
    "read_links",
    "read_names",
    "vote",
]
