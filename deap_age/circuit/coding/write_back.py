"""Writing a design into the genome that it came from, changing only the sequences that must change.

All terminals of a node carry one *word*, which aligns with itself well enough to merge them and with no other
word well enough to link. Each part is a gene, resistors included, so its sizes are exact. Matched sizes are
copies of one sequence. A gene that is no longer wanted loses its token, and stays for a while as non-coding
text.
"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from deap_age._alignment import score_matrix
from deap_age._encoding import CannotEncode, Writer
from deap_age._extraction import extract
from deap_age._genome import Genome
from deap_age._maps import Parameter

from ..devices.kit import Design
from .decode import spelt_design
from .devices import MIN_SCORE, CircuitSet
from .tags import LENGTH, family_of, new_tag, tag_of

_STRETCH, _KEPT = 10, 0.55
"""Of its parent's stretches of so many letters, which `cxHomologous` looks for, a child keeps this share."""
_SHORTEST_WORD = 14
_DRAWS = 1000
"""Of a word, or of the letters after a size."""
_TAG_DRAWS, _QUIET_DRAWS, _SPACER = 12, 100, 3
_ATTEMPTS, _UNTIDY_ATTEMPTS = 20, 10
_SAME = 3e-6
"""Sizes that differ by less than this share are the same, as far as their digits tell."""


class _Piece(NamedTuple):
    text: str
    codes: bool


def _stretches(text: str) -> set[str]:
    return {text[at : at + _STRETCH] for at in range(len(text) - _STRETCH + 1)}


class _Scribe:
    def __init__(self, design: Design, dset: CircuitSet, parent: Sequence[str]) -> None:
        self.design, self.dset, self.parent, self.writer = design, dset, parent, Writer(dset)
        self.genes, kinds = extract(parent, dset), design.kinds.tolist()
        self.devices = [dset.kinds[len(dset.ports) + k] if k < dset.kit.short else None for k in kinds]
        """By part. A short or a leak has no gene."""
        origins = [-1] * len(kinds) if design.origins is None else design.origins.tolist()
        self.origins = [
            origin if 0 <= origin < len(self.genes) and self.genes[origin].device is device else -1
            for origin, device in zip(origins, self.devices, strict=True)
        ]
        self.word_length = max(dset.conductance.max_score // dset.scoring.scores[0] + 1, _SHORTEST_WORD)
        self._start_tokens = re.compile("|".join(re.escape(kind.token) for kind in dset.kinds))

    def _fresh_words(self, node: int) -> Iterator[str]:
        """A port has the same word in all genomes where it can, so that unrelated ones can be crossed."""
        generator = random.Random(node) if node < len(self.dset.ports) else random
        return ("".join(generator.choices(self.dset.alphabet, k=self.word_length)) for _ in range(_DRAWS))

    def _old_words(self) -> list[tuple[int, str]]:
        """The words that several terminals of a node had, the commonest first."""
        votes, ports = Counter[tuple[int, str]](), self.dset.ports
        for pins, origin in zip(self.design.pins.tolist(), self.origins, strict=True):
            votes.update(zip(pins, self.genes[origin].terminals if origin >= 0 else (), strict=False))
        votes.update((ports.index(g.device), g.terminals[0]) for g in self.genes if g.device in ports)
        return [pair for pair, count in votes.most_common() if count > 1 or len(pair[1]) == self.word_length]

    def words(self) -> list[str]:
        """Each node's word: the one that most of its terminals had, if it can stay."""
        design, dset, words = self.design, self.dset, dict[int, str]()

        def fits(word: str) -> bool:
            if len(word) < self.word_length or not self.writer.is_clean(word, dset.terminal_token):
                return False
            return not words or score_matrix([word], [*words.values()], dset.scoring).max() < MIN_SCORE

        for node, word in self._old_words():
            if node not in words and fits(word):
                words[node] = word
        for node in range(design.nodes):
            words[node] = words.get(node) or next(filter(fits, self._fresh_words(node)), "")
            if not words[node]:
                raise CannotEncode(f"the alphabet has too few words for {design.nodes} nodes")
        for a, b in np.sort(design.pins[design.kinds == dset.kit.short, :2]).tolist():
            words = {node: words[a] if word == words[b] else word for node, word in words.items()}
        return [words[node] for node in range(design.nodes)]

    def sizes(self) -> list[list[str]]:
        """Each part's parameter sequences."""
        design, alphabet = self.design, self.dset.alphabet
        own = np.arange(design.values.size).reshape(design.values.shape)
        numbers: Any = (own if design.families is None else design.families).tolist()
        families = [
            [(device, at, row[at]) for at in range(len(device.parameters))] if device else []
            for device, row in zip(self.devices, numbers, strict=True)
        ]
        members = Counter(itertools.chain(*families))
        spelt: dict[tuple[object, ...], str] = {}
        used: set[tuple[object, ...]] = set()
        for part, row in enumerate(families):
            for family in row:
                if family not in spelt:
                    device, at, _ = family
                    texts = self._spellings(device.parameters[at], part, at, members[family] > 1)
                    spelt[family] = next(t for t in texts if (device, at, family_of(t, alphabet)) not in used)
                    used.add((device, at, family_of(spelt[family], alphabet)))
        return [[spelt[family] for family in row] for row in families]

    def _spellings(self, parameter: Parameter, part: int, at: int, matched: bool) -> Iterator[str]:
        """Sequences that give a size, those most like its old one first."""
        dset, value, old_tag = self.dset, float(self.design.values[part, at]), ""
        if self.origins[part] >= 0:
            gene = self.genes[self.origins[part]]
            old_tag = tag_of(gene.parameters[at], dset.alphabet)
            if abs(gene.values[at] / value - 1) < _SAME and (old_tag or not matched):
                yield gene.parameters[at]
        stem = self.writer.parameter(parameter, value)
        for ending in self._endings(parameter, old_tag):
            if self.writer.is_clean(stem + ending, dset.parameter_token):
                if parameter.reading == "alignment":
                    scores = score_matrix([stem, stem + ending], [dset.fixed_sequence], dset.scoring)
                    if np.ptp(scores.clip(*parameter.scores)):
                        continue
                yield stem + ending
        raise CannotEncode(f"the alphabet has too few spellings of {parameter.name} = {value:g}")

    def _endings(self, parameter: Parameter, old_tag: str) -> Iterator[str]:
        """What may follow a size's stem: its old tag, a new one, or at last any few letters."""
        dset, aligned = self.dset, parameter.reading == "alignment"
        for attempt in range(_TAG_DRAWS):
            tag = old_tag if old_tag and not attempt else self._new_tag(aligned)
            yield tag
            # A spacer stops an alignment that would run on into the tag.
            for _ in range(_TAG_DRAWS if aligned else 0):
                yield dset.random_sequence(random.randint(1, _SPACER)) + tag
        yield from (dset.random_sequence(random.randrange(LENGTH)) for _ in range(_DRAWS))

    def _new_tag(self, aligned: bool) -> str:
        """Where a size is read by alignment, its tag must align less than even the least size does."""
        dset = self.dset
        if not aligned:
            return new_tag(dset.alphabet)
        tags = [new_tag(dset.alphabet) for _ in range(_QUIET_DRAWS)]
        return tags[score_matrix(tags, [dset.fixed_sequence], dset.scoring).argmin()]

    def _silenced(self, text: str) -> _Piece:
        """Text in which no gene starts."""
        alphabet = self.dset.alphabet
        quiet = self._start_tokens.sub(lambda m: alphabet[alphabet.index(m[0][0]) - 1] + m[0][1:], text)
        return _Piece(quiet, False)

    def _successors(self) -> dict[int, list[str]]:
        """The new genes, by the old one whose place they take; by −1, those that come first."""
        dset, words, successors = self.dset, self.words(), dict[int, list[str]]()
        for port, word in zip(dset.ports, words, strict=False):
            copies = [at for at, gene in enumerate(self.genes) if gene.device is port]
            place = min(copies, key=lambda at: self.genes[at].terminals[0] != word, default=-1)
            successors.setdefault(place, []).append(dset.gene_text(port, [word]))
        last, rows = -1, zip(self.devices, self.design.pins.tolist(), self.origins, self.sizes(), strict=True)
        for device, pins, origin, sizes in rows:
            if device is not None:
                # Parts keep their order, so a block's genes lie together and a copy follows its original.
                last = max(last, origin)
                terminals = [words[pin] for pin in pins[: len(device.terminals)]]
                successors.setdefault(last, []).append(dset.gene_text(device, terminals, sizes))
        return successors

    def genome(self, tidy: bool) -> Genome:
        """If `tidy`, it has no non-coding text."""
        successors, done = self._successors(), [0] * len(self.parent)
        pieces: list[list[_Piece]] = [[] for _ in self.parent] or [[]]
        pieces[0] += [_Piece(text, True) for text in successors.get(-1, ())]
        for at, gene in enumerate(self.genes):
            number, new = gene.chromosome, successors.get(at, [])
            text = self.parent[number]
            stays = text[gene.start : gene.end] in new
            pieces[number].append(self._silenced(text[done[number] : gene.start if stays else gene.end]))
            pieces[number] += [_Piece(each, True) for each in new]
            done[number] = gene.end
        for row, text, start in zip(pieces, self.parent, done, strict=False):
            row.append(self._silenced(text[start:]))
        kept = self._worth_keeping(pieces, tidy)
        texts = ("".join(text if codes else kept.pop(text, "") for text, codes in row) for row in pieces)
        return Genome(filter(None, texts))

    def _worth_keeping(self, pieces: list[list[_Piece]], tidy: bool) -> dict[str, str]:
        """As little of each non-coding text as keeps the child homologous to its parent."""
        coding = ["".join(text for text, codes in row if codes) for row in pieces]
        needed, limit = sum(map(len, coding)), self.dset.max_length
        if needed > limit:
            raise CannotEncode(f"the genome needs {needed} letters, and max_length is {limit}")
        wanted = set().union(*map(_stretches, self.parent))
        lost = wanted.difference(*map(_stretches, coding))
        # A little chance, so that another attempt cuts elsewhere.
        bearable = (1 - _KEPT) * len(wanted) * random.uniform(0.95, 1)
        if tidy or len(lost) <= bearable:
            return {}
        spare = [text for row in pieces for text, codes in row if not codes]
        kept, room = {}, limit - needed
        for text in sorted(dict.fromkeys(spare), key=lambda text: -len(_stretches(text) & lost)):
            end = 0
            for at in range(min(len(text), room) - _STRETCH + 1):
                if len(lost) > bearable and (stretch := text[at : at + _STRETCH]) in lost:
                    lost.remove(stretch)
                    end = at + _STRETCH
            kept[text], room = text[:end], room - end
        return kept


def _parts(design: Design, dset: CircuitSet) -> list[int]:
    return [kind for kind in design.kinds.tolist() if kind < dset.kit.short]


def write_back(design: Design, dset: CircuitSet, parent: Sequence[str] = ()) -> Genome:
    """A genome that decodes to the design, and is as like the `parent` as it can be."""
    scribe = _Scribe(design, dset, parent)
    for attempt in range(_ATTEMPTS):
        # Where two pieces meet, a token can arise by chance.
        genome = scribe.genome(tidy=attempt >= _UNTIDY_ATTEMPTS)
        if _parts(spelt_design(genome, dset, leaks=False), dset) == _parts(design, dset):
            return genome
    raise CannotEncode(
        f"the device set allows at most {dset.max_devices} devices, and each only up to its limit"
    )
