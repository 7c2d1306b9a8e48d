import random
import string

import numpy as np
import pyopal
import pytest
from scoring_matrices import ScoringMatrix

import deap_age as age

LETTERS = string.ascii_uppercase


def substitution(a, b, scoring):
    apart = abs(scoring.alphabet.index(a) - scoring.alphabet.index(b))
    return scoring.scores[min(apart, len(scoring.alphabet) - apart, len(scoring.scores) - 1)]


def naive_score(first, second, scoring):
    best, above = 0, [0] * (len(second) + 1)
    for a in first:
        row = [0]
        for j, b in enumerate(second):
            gapped = max(above[j + 1], row[j]) + scoring.indel
            row.append(max(0, above[j] + substitution(a, b, scoring), gapped))
        best, above = max(best, *row), row
    return best


def related(count, longest, alphabet=LETTERS):
    """Sequences that share stretches, as those of an evolved genome do."""
    stock = random.choices(alphabet, k=2 * longest)
    starts = [random.randrange(longest) for _ in range(count)]
    pieces = [stock[start : start + random.randint(1, longest)] for start in starts]
    return [
        "".join(c if random.random() < 0.85 else random.choice(alphabet) * random.randint(1, 2) for c in p)
        for p in pieces
    ]


@pytest.mark.parametrize(("count", "longest"), [(1, 20), (8, 20), (21, 30), (65, 60), (19, 400)])
def test_scores_equal_pyopal(count, longest):
    by_distance = [5, 2, 1, 0, -1, -2] + [-5] * 8
    rows = [[by_distance[min(abs(a - b), 26 - abs(a - b))] for b in range(26)] for a in range(26)]
    aligner = pyopal.Aligner(ScoringMatrix(rows, alphabet=LETTERS), gap_open=3, gap_extend=3)
    sequences = related(count, longest)
    database = pyopal.Database(sequences, alphabet=LETTERS)
    expected = np.array(
        [[hit.score for hit in aligner.align(s, database, algorithm="sw")] for s in sequences]
    )
    assert (age.score_matrix(sequences) == expected).all()
    assert (age.score_matrix(sequences[:5], sequences[3:]) == expected[:5, 3:]).all()


@pytest.mark.parametrize(
    "scoring",
    [
        age.Scoring("01"),
        age.Scoring("ACGT", (1, -1), -1),
        age.Scoring("αβγδεζηθικλμ"),
        age.Scoring(string.ascii_letters[:32], (16, *range(14, -1, -1)), -2),
        age.Scoring(string.ascii_letters[:33], (16, *range(14, -1, -1)), -2),
        age.Scoring("".join(map(chr, range(300, 427))), (127, *range(7, -7, -1), -127), -9),
    ],
)
def test_any_alphabet_scores_as_the_textbook_does(scoring):
    sequences = [*related(10, 30, scoring.alphabet), ""]
    expected = [[naive_score(a, b, scoring) for b in sequences] for a in sequences]
    assert age.score_matrix(sequences, scoring=scoring).tolist() == expected


@pytest.mark.parametrize("length", [25, 26, 51, 52, 14_000])
def test_exact_past_each_lane_width(length):
    text = "".join(random.choices(LETTERS, k=length))
    assert age.score_matrix([text, "", text])[0].tolist() == [5 * length, 0, 5 * length]


def test_random_pairs_score_about_eleven():
    scores = age.score_matrix(["".join(random.choices(LETTERS, k=20)) for _ in range(300)])
    pairs = scores[np.triu_indices(300, 1)]
    assert pairs.mean() == pytest.approx(10.8, abs=0.15)
    assert (pairs >= 20).mean() == pytest.approx(0.013, abs=0.003)


def test_no_sequences():
    assert age.score_matrix([]).shape == (0, 0)
    assert age.score_matrix([""], []).shape == (1, 0)


@pytest.mark.parametrize("letter", ["a", "\0", "é", "𝒜", " "])
def test_a_foreign_letter_is_named(letter):
    with pytest.raises(ValueError, match=r"string 1 has .*not in the alphabet"):
        age.score_matrix(["ABC", f"AB{letter}"])


def test_one_string_is_not_taken_for_its_letters():
    with pytest.raises(TypeError, match="list of strings"):
        age.score_matrix("ABC")
