"""Local alignment scores (Smith-Waterman, linear gaps) of many short sequences at once.

Sequences are sorted by length and grouped in eights. One pass over two groups fills a tile of
8 × 8 pairs, a pair in each byte lane. The substitution score depends only on the circular distance
between two letters, so it is computed in the lanes and no profile is built.
"""

import string
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import helper, inlined, kernel

from ._simd import (
    aligned,
    filled,
    look_up,
    maximum,
    minimum,
    permute,
    permutes_quickly,
    saturating_add,
    spread,
    vectors,
    where,
    widened,
)

MAX_LETTERS = 127
SATURATED = 255
"""The highest score that a byte lane holds."""
SEPARATOR = MAX_LETTERS
"""The code that stands between two strings."""

_PAPER_SCORES = (5, 2, 1, 0, -1, -2, -5)
_GROUP = 8
_LANES = 64
_ROWS = 4
_PAD = 255  # further from every letter than any two letters are from each other
_FOREIGN = 254
_FURTHEST = 15  # the last entry of the table of scores by distance
_NO_DIFFERENCE = 31  # the entry for equal letters in the table of scores by difference


class Rules(NamedTuple):
    """A `Scoring` as kernels take it."""

    codes: NDArray[np.uint8]  # by code point; the last entry serves all higher ones
    by_distance: NDArray[np.int8]
    letters: int
    indel: int


class Scoring:
    """An alphabet and its alignment scores; by default, those of the paper's Figure 8.

    `scores[d]` is the score of two letters that lie `d` apart on the alphabet's circle, and the last
    entry serves all greater distances. For fewer than 26 letters, the default shrinks the paper's
    distances in proportion, so that unrelated sequences still score low.
    """

    def __init__(
        self, alphabet: str = string.ascii_uppercase, scores: Sequence[int] | None = None, indel: int = -3
    ) -> None:
        size = len(alphabet)
        if not 2 <= size <= MAX_LETTERS or len(set(alphabet)) < size or "\0" in alphabet:
            raise ValueError(f"an alphabet needs 2 to {MAX_LETTERS} distinct letters, not {alphabet!r}")
        if scores is None:
            scores = [_PAPER_SCORES[min(round(d * max(26 / size, 1)), 6)] for d in range(7)]
        if not 2 <= len(scores) <= _FURTHEST + 1 or any(
            s != int(s) or abs(s) > 127 for s in [*scores, indel]
        ):
            raise ValueError("scores must be 2 to 16 integers, and they and indel must lie within ±127")
        if scores[0] <= max(0, *scores[1:]) or scores[-1] > 0 or indel >= 0:
            raise ValueError(
                "a match must score highest and above 0, the last score 0 or less, and indel below 0"
            )
        self.alphabet, self.scores, self.indel = alphabet, tuple(map(int, scores)), int(indel)
        codes = np.full(max(map(ord, alphabet)) + 2, _FOREIGN, np.uint8)
        codes[[0, *map(ord, alphabet)]] = [SEPARATOR, *range(size)]
        by_distance = np.array([scores[min(d, len(scores) - 1)] for d in range(_FURTHEST + 1)], np.int8)
        self.rules = Rules(codes, by_distance, size, self.indel)

    def __repr__(self) -> str:
        return f"Scoring({self.alphabet!r}, {self.scores}, {self.indel})"

    def foreign_letter(self, strings: Iterable[str]) -> ValueError:
        """The error for strings in which a kernel has met a letter from outside the alphabet."""
        index, letter = next((i, c) for i, text in enumerate(strings) for c in text if c not in self.alphabet)
        return ValueError(f"string {index} has {letter!r}, which is not in the alphabet {self.alphabet}")


PAPER_SCORING = Scoring()


def code_points(strings: Sequence[str]) -> NDArray[np.uint32]:
    """The strings in one array, with 0 between them."""
    return np.frombuffer("\0".join(strings).encode("utf-32-le"), np.uint32)


@helper
def read_letters(points: Any, codes: Any, strings: int) -> Any:
    """Code points as letter numbers; and whether all are letters, but for the separators."""
    text = np.empty(len(points), np.uint8)
    last = np.uint32(len(codes) - 1)
    for at in range(len(points)):
        text[at] = codes[min(points[at], last)]
    others = 0
    for at in range(len(text)):
        others += text[at] >= SEPARATOR
    return text, others == max(strings - 1, 0)


@helper
def _interleave(text: Any, spans: Any) -> Any:
    """Sort sequences, longest first, and store each group of eight as one word for each position.

    Returns the order, the lengths in that order, the words, and each group's first word.
    """
    count = len(spans)
    order, lengths = np.empty(count, np.int64), np.zeros(count + _GROUP, np.int64)
    for index in range(count):
        length, at = spans[index, 1] - spans[index, 0], index
        while at and lengths[at - 1] < length:
            order[at], lengths[at] = order[at - 1], lengths[at - 1]
            at -= 1
        order[at], lengths[at] = index, length
    groups = (count + _GROUP - 1) // _GROUP
    first = np.zeros(groups + 1, np.int64)
    for group in range(groups):
        longest = lengths[(group - group % 2) * _GROUP]  # An odd group shares a tile with the one before.
        first[group + 1] = first[group] + (longest + _ROWS - 1) // _ROWS * _ROWS
    letters = np.empty(first[groups] * _GROUP, np.uint8)
    letters[:] = _PAD
    for rank in range(count):
        start, place = spans[order[rank], 0], first[rank // _GROUP] * _GROUP + rank % _GROUP
        for at in range(lengths[rank]):
            letters[np.uint64(place + at * _GROUP)] = text[np.uint64(start + at)]
    return order, lengths, letters.view(np.uint64), first


@inlined
def _by_difference(letters: int) -> bool:
    """Whether one lookup can go from two letters' difference to their score, without their distance."""
    return permutes_quickly() and letters <= _NO_DIFFERENCE + 1


@helper
def _score_table(rules: Rules) -> Any:
    table = aligned(1, _LANES, np.int8)
    for at in range(_LANES):
        distance = at % (_FURTHEST + 1)
        if _by_difference(rules.letters):
            apart = abs(at - _NO_DIFFERENCE)
            distance = min(apart, rules.letters - apart, _FURTHEST) if apart < rules.letters else _FURTHEST
        table[0, at] = rules.by_distance[distance]
    return vectors(table, _LANES)[0]


@inlined
def _matched(diagonal: Any, a: Any, b: Any, table: Any, letters: int) -> Any:
    if _by_difference(letters):
        score = permute(table, saturating_add(_NO_DIFFERENCE - a, b))  # Padding in b takes the last entry.
    else:
        apart = maximum(a, b) - minimum(a, b)
        score = look_up(table, minimum(minimum(apart, letters - apart), _FURTHEST))
    return saturating_add(diagonal, widened(score, diagonal))


@inlined
def _cell(left: Any, matched: Any, from_above: Any, indel: int) -> Any:
    """A row's next (score, score after a gap, best score so far), from those on its `left`."""
    score = maximum(maximum(matched, from_above), left[1])
    return score, saturating_add(score, indel), maximum(left[2], matched)


@inlined
def _letters(words: Any, starts: Any, at: int, side: int) -> Any:
    """A tile's letters at one position: of one group below its diagonal, and of another above it."""
    letters = spread(words[np.uint64(starts[0] + at)])[side]
    if starts[0] != starts[1]:
        i, j = spread(np.uint64(0x0706050403020100))
        letters = where(i > j, letters, spread(words[np.uint64(starts[1] + at)])[side])
    return letters


@helper
def align(text: Any, spans: Any, other_spans: Any, symmetric: Any, rules: Rules, floor: Any) -> Any:
    """The scores of each span of `text` (rows of start, end) against each of `other_spans`.

    `floor` is the least value of the lanes' integer type. It stands for a score of 0, so that
    saturation does the clamping of a local alignment and a byte reaches 255.
    """
    order, lengths, words, first = _interleave(text, spans)
    other_order, other_lengths, other_words, other_first = (
        (order, lengths, words, first) if symmetric else _interleave(text, other_spans)
    )
    scores = np.empty((len(spans), len(other_spans)), np.int32)
    cell_lanes = aligned(other_lengths[0] + 1, _LANES, type(floor))
    cells, table = vectors(cell_lanes, _LANES), _score_table(rules)
    zero, letters, indel = filled(cells[0], floor), rules.letters, rules.indel
    for group in range(len(first) - 1):
        # The pairs within a group fill half a tile, so an even group's tile also takes the next group's.
        for other in range(group + 1 - group % 2 if symmetric else len(other_first) - 1):
            own = symmetric and group == other
            twin = int(own and group + 2 < len(first))
            down, across = (
                (first[group], first[group + twin]),
                (other_first[other], other_first[other + twin]),
            )
            # Within one group, the longest sequence is needed only as a column.
            rows, columns = lengths[group * _GROUP + own], other_lengths[other * _GROUP]
            for column in range(columns):
                cells[column] = zero
            best = zero
            # Four rows go together, since a cell has to wait for its left neighbour.
            for row in range(0, rows, _ROWS):
                a0, a1 = _letters(words, down, row, 0), _letters(words, down, row + 1, 0)
                a2, a3 = _letters(words, down, row + 2, 0), _letters(words, down, row + 3, 0)
                corner = zero
                r0 = r1 = r2 = r3 = zero, zero, zero
                for column in range(columns):
                    b, above = _letters(other_words, across, column, 1), cells[column]
                    c0 = _cell(
                        r0, _matched(corner, a0, b, table, letters), saturating_add(above, indel), indel
                    )
                    c1 = _cell(r1, _matched(r0[0], a1, b, table, letters), c0[1], indel)
                    c2 = _cell(r2, _matched(r1[0], a2, b, table, letters), c1[1], indel)
                    r3 = _cell(r3, _matched(r2[0], a3, b, table, letters), c2[1], indel)
                    r0, r1, r2, corner, cells[column] = c0, c1, c2, above, r3[0]
                for a, ended in (a0, r0), (a1, r1), (a2, r2), (a3, r3):
                    best = where(a < _PAD, maximum(best, ended[2]), best)
            cells[0] = best
            for i in range(_GROUP):
                for j in range(_GROUP):
                    shift = twin * (i < j)
                    one, two = (group + shift) * _GROUP + i, (other + shift) * _GROUP + j
                    if one < len(spans) and two < len(other_spans) and (not own or i > j or shift):
                        one, two = order[one], other_order[two]
                        scores[one, two] = np.int64(cell_lanes[0, i * _GROUP + j]) - floor
                        if symmetric:
                            scores[two, one] = scores[one, two]
    if symmetric:
        for index in range(len(spans)):
            scores[index, index] = (spans[index, 1] - spans[index, 0]) * rules.by_distance[0]
    return scores


@kernel
def _score_strings(points: Any, strings: int, rows: int, rules: Rules, floor: Any) -> Any:
    """Score the first `rows` strings against the rest, or all against all if `rows` is -1.

    Returns the scores, whether every letter was known, and whether a byte lane would be full.
    """
    text, known = read_letters(points, rules.codes, strings)
    if not known:
        return np.empty((0, 0), np.int32), False, False
    spans = np.empty((strings, 2), np.int32)
    start = index = 0
    for at in range(len(text) + (strings > 0)):
        if at == len(text) or text[at] == SEPARATOR:
            spans[index, 0], spans[index, 1] = start, at
            start, index = at + 1, index + 1
    symmetric = rows < 0
    scores = align(
        text, spans[: strings if symmetric else rows], spans[max(rows, 0) :], symmetric, rules, floor
    )
    full = False
    for i in range(scores.shape[0]):
        for j in range(i if symmetric else scores.shape[1]):
            full |= scores[i, j] == SATURATED
    return scores, True, full


BYTE_FLOOR = np.int8(-128)
_WIDE_FLOOR = np.int32(-(2**31))


def score_matrix(
    sequences: Sequence[str], others: Sequence[str] | None = None, scoring: Scoring = PAPER_SCORING
) -> NDArray[np.int32]:
    """The exact local alignment score of each sequence against each of `others`, or of all pairs."""
    strings, rows = (sequences, -1) if others is None else ([*sequences, *others], len(sequences))
    if isinstance(sequences, str) or isinstance(others, str):
        raise TypeError("expected a list of strings, not one string")
    scores, known, full = _score_strings(code_points(strings), len(strings), rows, scoring.rules, BYTE_FLOOR)
    if not known:
        raise scoring.foreign_letter(strings)
    if full:
        again = scores == SATURATED
        down, across = np.flatnonzero(again.any(axis=1)), np.flatnonzero(again.any(axis=0))
        few = [strings[i] for i in down.tolist()]
        if others is not None:
            few, rows = [*few, *(others[j] for j in across.tolist())], len(down)
        scores[np.ix_(down, across)] = _score_strings(
            code_points(few), len(few), rows, scoring.rules, _WIDE_FLOOR
        )[0]
    return scores
