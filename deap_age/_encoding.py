"""Writing a genome that decodes to a given network (section II-F, on initial populations).

A link is a short motif that its terminals share, with near misses that trim its score. Motifs are
added one by one, each redrawn until it disturbs no other pair of terminals.
"""

import random
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ._alignment import Scoring, score_matrix
from ._devices import Device, DeviceSet
from ._genome import Genome
from ._maps import Parameter

_DRAFTS = 8
_ROUNDS = 200
_RESTARTS = 5
_PRECISION = 1e-7
"""Of a parameter's range, when it is written in digits."""


class CannotEncode(ValueError):
    """No genome was found for the network."""


def encode(
    genes: Sequence[tuple[Device, Sequence[float]]],
    links: Iterable[tuple[Sequence[int], int]],
    dset: DeviceSet,
    *,
    silent: int = 19,
    free: NDArray[np.bool_] | None = None,
) -> Genome:
    """A genome with these genes, each a device or port with its parameter values.

    Terminals are numbered through the genes, in order. A link is two or more terminals and the
    alignment score that each pair of them gets. All other pairs score at most `silent`, except that a
    pair marked in the symmetric matrix `free` may score any amount more.
    """
    count = sum(len(device.terminals) for device, _ in genes)
    wanted = sorted(
        ((list(ends), int(score)) for ends, score in links), key=lambda link: (-len(link[0]), link[1])
    )
    ceiling = np.full((count, count), silent)
    for ends, score in wanted:
        if score < 1 or len(set(ends)) < max(len(ends), 2) or not 0 <= min(ends) <= max(ends) < count:
            raise ValueError(
                f"a link needs a positive score and distinct terminals below {count}: {ends}, {score}"
            )
        for end in ends:
            ceiling[end, ends] = score
    ceiling[np.eye(count, dtype=bool) if free is None else free | np.eye(count, dtype=bool)] = 2**30
    for kind in dict.fromkeys(device for device, _ in genes):
        if sum(device is kind for device, _ in genes) > (kind.limit or dset.max_devices):
            raise CannotEncode(
                f"the device set allows at most {kind.limit or dset.max_devices} of {kind.name}"
            )
    if sum(device not in dset.ports for device, _ in genes) > dset.max_devices:
        raise CannotEncode(f"the device set allows at most {dset.max_devices} devices")

    writer = Writer(dset)
    for _ in range(_RESTARTS):
        sequences = [""] * count
        if all(writer.add_link(sequences, ends, score, ceiling) for ends, score in wanted):
            break
    else:
        raise CannotEncode(f"found no sequences that give these {len(wanted)} links and no others")
    remaining = iter(sequences)
    text = "".join(
        dset.gene_text(
            device,
            [next(remaining) for _ in device.terminals],
            [writer.parameter(*pair) for pair in zip(device.parameters, values, strict=True)],
        )
        for device, values in genes
    )
    if len(text) > dset.max_length:
        raise CannotEncode(f"the genome needs {len(text)} letters, and max_length is {dset.max_length}")
    return Genome([text])


def _distances(score: int, scoring: Scoring) -> list[int]:
    """For each letter of a motif, how far apart its two copies lie so that they score `score` in all."""
    distances = []
    for distance in sorted(range(len(scoring.scores)), key=lambda d: -scoring.scores[d]):
        if scoring.scores[distance] > 0 and 2 * distance <= len(scoring.alphabet):
            letters, score = divmod(score, scoring.scores[distance])
            distances += [distance] * letters
    if score:
        raise CannotEncode(f"the letter scores {scoring.scores} cannot add up to every link's score")
    return distances


class Writer:
    def __init__(self, dset: DeviceSet) -> None:
        self.dset, self.scoring, self.alphabet = dset, dset.scoring, dset.alphabet
        self.codes = {letter: code for code, letter in enumerate(dset.alphabet)}
        self.find_token = re.compile("|".join(map(re.escape, dset.tokens))).search

    def is_clean(self, sequence: str, token: str) -> bool:
        """Whether the first token in the sequence, once it is closed, is the one that closes it."""
        match = self.find_token(sequence + token)
        return match is not None and match.start() == len(sequence)

    def shifted(self, motif: str, distances: list[int]) -> str:
        """A copy of the motif with near misses; `distances` ends with them."""
        letters = list(motif)
        for at in range(distances.count(0), len(distances)):
            letters[at] = self.alphabet[(self.codes[motif[at]] + distances[at]) % len(self.alphabet)]
        return "".join(letters)

    def add_link(self, sequences: list[str], ends: list[int], score: int, ceiling: NDArray[np.int64]) -> bool:
        """Append a motif to the sequences of `ends`, by a climb that removes its unwanted matches."""
        distances = _distances(score, self.scoring)
        if len(ends) > 2 and any(distances):
            raise CannotEncode(
                f"a link of three or more terminals needs a multiple of {self.scoring.scores[0]}"
            )
        width, length, limits = len(ends), len(distances), ceiling[ends]
        among = limits[:, ends]
        limits[:, ends] = 2**30
        # A draft is the motif, and then a spacer for each end, which stops alignments that would run into it.
        size = length + width
        best, least = "", 2**30
        for attempt in range(_ROUNDS):
            fresh = self.dset.random_sequence(_DRAFTS * size)
            drafts = [fresh[at : at + size] for at in range(0, len(fresh), size)]
            if attempt % 8:
                places = random.choices(range(size), k=_DRAFTS)
                drafts = [
                    best[:at] + draft[at : at + 2] + best[at + 2 :]
                    for draft, at in zip(drafts, places, strict=True)
                ]
            else:
                least = 2**30
            grown = []
            for draft in drafts:
                for index, end in enumerate(ends):
                    motif = self.shifted(draft[:length], distances) if index == 1 else draft[:length]
                    old = sequences[end]
                    spacer = draft[length + index] * (1 + attempt // 16 % 3) if old else ""
                    grown.append(motif[::-1] + spacer + old if attempt // 8 % 2 else old + spacer + motif)
            scores = score_matrix(grown, sequences, self.scoring).reshape(_DRAFTS, width, -1)
            excess = np.maximum(scores - limits, 0).sum(axis=(1, 2)).tolist()
            for index in sorted(range(_DRAFTS), key=excess.__getitem__):
                if excess[index] > least:
                    break
                own = grown[index * width : (index + 1) * width]
                faults = excess[index] + int(
                    np.maximum(score_matrix(own, scoring=self.scoring) - among, 0).sum()
                )
                faults += sum(not self.is_clean(sequence, self.dset.terminal_token) for sequence in own)
                if faults <= least:
                    best, least = drafts[index], faults
                if not faults:
                    for end, sequence in zip(ends, own, strict=True):
                        sequences[end] = sequence
                    return True
        return False

    def parameter(self, parameter: Parameter, value: float) -> str:
        """The sequence whose value is nearest."""
        fraction, base = parameter.fraction(value), len(self.alphabet)
        if parameter.reading == "digits":
            places = next(n for n in range(1, 64) if base**-n < _PRECISION)
            exact = min(round(fraction * base**places), base**places - 1)
            numbers = (
                n
                for offset in range(base**places)
                for n in (exact - offset, exact + offset)
                if 0 <= n < base**places
            )
            spelt = (self.dset.digits(number, places) for number in numbers)
            return next(digits for digits in spelt if self.is_clean(digits, self.dset.parameter_token))
        least, most = parameter.scores
        score, fixed = round(least + fraction * (most - least)), self.dset.fixed_sequence
        distances = _distances(score, self.scoring)
        drafts = [
            "",
            *(
                self.shifted(fixed[at : at + len(distances)], distances)
                for at in range(len(fixed) - len(distances) + 1)
            ),
        ]
        drafts = [draft for draft in drafts if self.is_clean(draft, self.dset.parameter_token)]
        return drafts[int(np.abs(score_matrix(drafts, [fixed], self.scoring) - score).argmin())]
