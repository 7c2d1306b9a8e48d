"""All-pairs alignment beside pyopal, with nothing cached."""

import random
from collections.abc import Callable, Iterator

import numpy as np
import pyopal
from scoring_matrices import ScoringMatrix
from timing import Row, best_times

import deap_age as age

SCORING = age.Scoring()


def pyopal_scorer() -> Callable[[list[str]], np.ndarray]:
    """`score_matrix` made of pyopal, aligning each pair once."""
    size, last = len(SCORING.alphabet), len(SCORING.scores) - 1
    rows = [
        [SCORING.scores[min(abs(a - b), size - abs(a - b), last)] for b in range(size)] for a in range(size)
    ]
    aligner = pyopal.Aligner(ScoringMatrix(rows, alphabet=SCORING.alphabet), gap_open=3, gap_extend=3)

    def score(sequences: list[str]) -> np.ndarray:
        database = pyopal.Database(sequences, alphabet=SCORING.alphabet)
        scores = np.zeros((len(sequences), len(sequences)), np.int32)
        for i in range(1, len(sequences)):
            scores[i, :i] = [
                hit.score for hit in aligner.align(sequences[i], database, algorithm="sw", end=i)
            ]
        return scores + scores.T

    return score


def rows() -> Iterator[Row]:
    peer, rng = pyopal_scorer(), random.Random(1)
    for count, shortest, longest in [(21, 20, 20), (36, 10, 60), (200, 10, 60), (36, 100, 600)]:
        sequences = [
            "".join(rng.choices(SCORING.alphabet, k=rng.randint(shortest, longest))) for _ in range(count)
        ]
        assert np.array_equal(np.tril(age.score_matrix(sequences), -1), np.tril(peer(sequences), -1))
        ours, theirs = best_times(lambda s=sequences: age.score_matrix(s), lambda s=sequences: peer(s))
        letters = shortest if shortest == longest else f"{shortest} to {longest}"
        yield Row(f"`score_matrix`, {count} sequences of {letters} letters", ours, "pyopal", theirs, 15)
