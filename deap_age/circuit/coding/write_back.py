"""Writing a design into the genome that it came from, changing only the sequences that must change.

All terminals of a node carry one *word*, which aligns with itself well enough to merge them and with no other
word well enough to link. Each part is a gene, resistors included, so its sizes are exact. Matched sizes are
copies of one sequence. A gene that is no longer wanted loses its token and stays for a while as non-coding text.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from deap_age._alignment import score_matrix
from deap_age._encoding import CannotEncode, Writer
from deap_age._extraction import Gene, extract
from deap_age._genome import Genome
from deap_age._maps import Parameter

from ..devices.kit import Design
from .decode import decode_design
from .devices import MIN_SCORE, CircuitSet

_WORD, _KEPT = 10, 0.6
"""A child keeps this share of its parent's stretches of so many letters, which is what `cxHomologous` looks for."""
_SHORTEST = 14
_TAG = 4
"""Letters after a size's digits, which tell equal sizes from matched ones."""
_ATTEMPTS = 20


def _stretches(text: str) -> set[str]:
    return {text[at : at + _WORD] for at in range(len(text) - _WORD + 1)}


class _Scribe:
    def __init__(self, design: Design, dset: CircuitSet, parent: Sequence[str]) -> None:
        self.design, self.dset, self.parent, self.writer = design, dset, parent, Writer(dset)
        self.genes = extract(parent, dset)
        self.kinds = [
            dset.kinds[len(dset.ports) + kind] if kind < dset.kit.short else None
            for kind in design.kinds.tolist()
        ]
        origins = [-1] * len(self.kinds) if design.origins is None else design.origins.tolist()
        self.origins = [
            o if 0 <= o < len(self.genes) and self.genes[o].device is kind else -1
            for o, kind in zip(origins, self.kinds, strict=True)
        ]
        self.length = max(dset.conductance.max_score // dset.scoring.scores[0] + 1, _SHORTEST)

    def _fresh(self, node: int) -> Iterator[str]:
        """A port has the same word in all genomes where it can, so that unrelated ones can still be crossed."""
        generator = random.Random(node) if node < len(self.dset.ports) else random
        while True:
            yield "".join(generator.choices(self.dset.alphabet, k=self.length))

    def words(self) -> list[str]:
        """Each node's word: the one that most of its terminals had, if it can stay."""
        design, dset, votes = self.design, self.dset, Counter[tuple[int, str]]()
        for pins, origin in zip(design.pins.tolist(), self.origins, strict=True):
            votes.update(zip(pins, self.genes[origin].terminals if origin >= 0 else (), strict=False))
        votes.update(
            (dset.ports.index(gene.device), gene.terminals[0])
            for gene in self.genes
            if gene.device in dset.ports
        )
        words: dict[int, str] = {}

        def take(node: int, word: str) -> bool:
            fits = (
                node not in words
                and len(word) >= self.length
                and self.writer.is_clean(word, dset.terminal_token)
            )
            if fits and (
                not words or score_matrix([word], [*words.values()], dset.scoring).max() < MIN_SCORE
            ):
                words[node] = word
            return node in words

        for (node, word), count in votes.most_common():
            if count > 1:
                take(node, word)
        for node in range(design.nodes):
            if not any(take(node, word) for word, _ in zip(self._fresh(node), range(1000), strict=False)):
                raise CannotEncode(f"the alphabet has too few words for {design.nodes} nodes")
        for a, b in np.sort(design.pins[design.kinds == dset.kit.short, :2]).tolist():
            words = {node: words[a] if word == words[b] else word for node, word in words.items()}
        return [words[node] for node in range(design.nodes)]

    def sizes(self) -> list[list[str]]:
        """Each part's parameter sequences."""
        design, dset = self.design, self.dset
        families = (
            np.arange(design.values.size).reshape(design.values.shape)
            if design.families is None
            else design.families
        )
        spelt: dict[tuple[object, ...], str] = {}
        used: set[tuple[object, ...]] = set()
        found: list[list[str]] = []
        for part, (kind, origin) in enumerate(zip(self.kinds, self.origins, strict=True)):
            found.append([])
            for at, parameter in enumerate(kind.parameters if kind else ()):
                family, value = (kind, at, int(families[part, at])), float(design.values[part, at])
                if family not in spelt:
                    old = self.genes[origin].parameters[at] if origin >= 0 else ""
                    same = origin >= 0 and abs(self.genes[origin].values[at] / value - 1) < 3e-6
                    texts = self._spellings(parameter, value, old, same)
                    spelt[family] = next(text for text in texts if (kind, at, text) not in used)
                    used.add((kind, at, spelt[family]))
                found[-1].append(spelt[family])
        return found

    def _spellings(self, parameter: Parameter, value: float, old: str, same: bool) -> Iterator[str]:
        dset = self.dset
        if same:
            yield old
        stem = self.writer.parameter(parameter, value)
        for attempt in range(10_000):
            tag = (
                old[-_TAG:]
                if not attempt and len(old) > _TAG
                else dset.random_sequence(random.randint(1, _TAG) if attempt > 20 else _TAG)
            )
            scores = (
                score_matrix([stem, stem + tag], [dset.fixed_sequence], dset.scoring)
                if parameter.reading == "alignment"
                else np.zeros((2, 1))
            )
            least = parameter.scores[0]
            if self.writer.is_clean(stem + tag, dset.parameter_token) and max(scores[0, 0], least) == max(
                scores[1, 0], least
            ):
                yield stem + tag
        yield stem

    def _silenced(self, text: str) -> str:
        """Text in which no gene starts."""
        alphabet, tokens = self.dset.alphabet, "|".join(re.escape(kind.token) for kind in self.dset.kinds)
        return re.sub(tokens, lambda match: alphabet[alphabet.index(match[0][0]) - 1] + match[0][1:], text)

    def genome(self, tidy: bool) -> Genome:
        """If `tidy`, it has no non-coding text."""
        dset, words = self.dset, self.words()
        successors: dict[int, list[str]] = {}
        for port, word in zip(dset.ports, words, strict=False):
            copies = [at for at, gene in enumerate(self.genes) if gene.device is port]
            kept = next(
                (at for at in copies if self.genes[at].terminals[0] == word), copies[0] if copies else -1
            )
            successors.setdefault(kept, []).append(dset.gene_text(port, [word]))
        last = -1
        for kind, pins, origin, sizes in zip(
            self.kinds, self.design.pins.tolist(), self.origins, self.sizes(), strict=True
        ):
            if kind is not None:
                # Parts keep their order, so the genes of a block lie together and a copy follows its original.
                last = max(last, origin)
                text = dset.gene_text(kind, [words[pin] for pin in pins[: len(kind.terminals)]], sizes)
                successors.setdefault(last, []).append(text)
        pieces: list[list[tuple[str, bool]]] = [[] for _ in self.parent] or [[]]
        pieces[0] += [(text, True) for text in successors.get(-1, ())]
        for number, text in enumerate(self.parent):
            done = 0
            for at, gene in ((at, gene) for at, gene in enumerate(self.genes) if gene.chromosome == number):
                pieces[number] += self._replaced(text, done, gene, successors.get(at, []))
                done = gene.end
            pieces[number].append((self._silenced(text[done:]), False))
        return self._joined(pieces, tidy)

    def _replaced(self, text: str, done: int, gene: Gene, successors: list[str]) -> list[tuple[str, bool]]:
        stays = text[gene.start : gene.end] in successors
        return [
            (self._silenced(text[done : gene.start if stays else gene.end]), False),
            *((each, True) for each in successors),
        ]

    def _joined(self, pieces: list[list[tuple[str, bool]]], tidy: bool) -> Genome:
        """The genes, and as little non-coding text as keeps the child homologous to its parent."""
        wanted = set().union(*map(_stretches, self.parent))
        coding = ["".join(text for text, codes in row if codes) for row in pieces]
        have = wanted & set().union(*map(_stretches, coding))
        spare = {text: _stretches(text) & wanted for row in pieces for text, codes in row if not codes}
        kept, room = set(), self.dset.max_length - sum(map(len, coding))
        for text in sorted(spare, key=lambda text: -len(spare[text] - have)):
            if not tidy and len(have) < _KEPT * len(wanted) and len(text) <= room:
                kept.add(text)
                have, room = have | spare[text], room - len(text)
        if room < 0:
            raise CannotEncode(
                f"the genome needs {sum(map(len, coding))} letters, and max_length is {self.dset.max_length}"
            )
        return Genome(
            filter(None, ("".join(text for text, codes in row if codes or text in kept) for row in pieces))
        )


def write_back(design: Design, dset: CircuitSet, parent: Sequence[str] = ()) -> Genome:
    """A genome that decodes to the design, and is as like the `parent` as it can be."""
    scribe, wanted = _Scribe(design, dset, parent), np.sort(design.kinds[design.kinds < dset.kit.short])
    for attempt in range(_ATTEMPTS):
        # Where two pieces meet, a token can arise by chance.
        genome = scribe.genome(tidy=attempt > 2)
        kinds = decode_design(genome, dset, leaks=False).kinds
        if np.array_equal(np.sort(kinds[kinds < dset.kit.short]), wanted):
            return genome
    raise CannotEncode(
        f"the device set allows at most {dset.max_devices} devices, and each only up to its limit"
    )
