"""Reading a genome: its genes, their parameter values and their terminals' scores (sections II-C, II-D)."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deap_common.kernels import helper, kernel

from ._alignment import BYTE_FLOOR, Rules, align, code_points, read_letters
from ._devices import Device, DeviceSet, Grammar

DIGITS = 32
"""The letters of a parameter sequence that count when it is read as a number."""

Span = tuple[int, int]


class Expression(NamedTuple):
    """A genome's expressed genes, in genome order, as arrays.

    Gene g has the terminals from `first_terminal[g]` up to `first_terminal[g + 1]`, and its
    parameter values likewise.
    """

    kinds: NDArray[np.int32]
    """For each gene, its index in `dset.kinds`."""
    first_terminal: NDArray[np.int32]
    first_value: NDArray[np.int32]
    values: NDArray[np.float64]
    scores: NDArray[np.int32]
    """The alignment score of each pair of distinct terminals. Scores above 255 read 255."""

    @property
    def owners(self) -> NDArray[np.intp]:
        """For each terminal, its gene."""
        return np.repeat(np.arange(len(self.kinds)), np.diff(self.first_terminal))


class Gene(NamedTuple):
    """An expressed device or port. Positions count letters within its chromosome."""

    device: Device
    chromosome: int
    start: int
    end: int
    terminals: tuple[str, ...]
    parameters: tuple[str, ...]
    terminal_spans: tuple[Span, ...]
    parameter_spans: tuple[Span, ...]
    values: tuple[float, ...]


@helper
def _scan(text: Any, grammar: Grammar) -> Any:
    """Find the complete genes.

    Returns their table (columns, as rows: kind, start, end, first terminal, first parameter), their
    number, and the spans of their terminal and parameter sequences.
    """
    automaton, kinds = grammar.automaton, grammar.kinds
    terminal_token, parameter_token, chromosome_end = len(kinds) - 2, len(kinds) - 1, len(kinds)
    found = np.empty((len(text), 2), np.int32)
    tokens = state = 0
    for at in range(len(text)):
        state = automaton[np.uint64(state + text[at])]
        if state < 0:
            found[tokens, 0], found[tokens, 1] = -1 - state, at + 1
            tokens, state = tokens + 1, 0

    genes = np.zeros((5, tokens + 1), np.int32)
    terminal_spans, parameter_spans = np.empty((tokens, 2), np.int32), np.empty((tokens, 2), np.int32)
    expressed = np.zeros(len(kinds), np.int32)
    count = devices = terminals = parameters = begun = 0
    kind = -1
    for index in range(tokens):
        token, end = found[index, 0], found[index, 1]
        if token == chromosome_end:
            kind = -1
        elif token < terminal_token:
            counts = grammar.ports <= token < grammar.first_written
            room = expressed[token] < kinds[token, 4] and (not counts or devices < grammar.max_devices)
            kind, begun, terminals, parameters = token if room else -1, end - kinds[token, 0], 0, 0
        elif kind >= 0:
            start, stop = found[index - 1, 1], end - kinds[token, 0]
            if token == terminal_token and terminals < kinds[kind, 1]:
                row = genes[3, count] + terminals
                terminal_spans[row, 0], terminal_spans[row, 1] = start, stop
                terminals += 1
            elif token == parameter_token and parameters < kinds[kind, 2]:
                row = genes[4, count] + parameters
                parameter_spans[row, 0], parameter_spans[row, 1] = start, stop
                parameters += 1
            if terminals == kinds[kind, 1] and parameters == kinds[kind, 2]:
                genes[0, count], genes[1, count], genes[2, count] = kind, begun, end
                genes[3, count + 1] = genes[3, count] + terminals
                genes[4, count + 1] = genes[4, count] + parameters
                expressed[kind] += 1
                count, devices, kind = (
                    count + 1,
                    devices + (grammar.ports <= kind < grammar.first_written),
                    -1,
                )
    return genes, count, terminal_spans[: genes[3, count]], parameter_spans[: genes[4, count]]


@helper
def _parameter_values(text: Any, genes: Any, count: int, spans: Any, grammar: Grammar, rules: Rules) -> Any:
    values = np.empty(len(spans))
    if not len(spans):
        return values
    both = np.empty(len(text) + len(grammar.fixed_sequence), np.uint8)
    for at in range(len(both)):
        both[at] = text[at] if at < len(text) else grammar.fixed_sequence[at - len(text)]
    fixed = np.empty((1, 2), np.int32)
    fixed[0, 0], fixed[0, 1] = len(text), len(both)
    scores = align(both, spans, fixed, np.bool_(False), rules, BYTE_FLOOR)
    for gene in range(count):
        for index in range(genes[4, gene], genes[4, gene + 1]):
            row = grammar.parameters[grammar.kinds[genes[0, gene], 3] + index - genes[4, gene]]
            low, high, logarithmic, digits, least, most = row[0], row[1], row[2], row[3], row[4], row[5]
            fraction = 0.0
            if digits:
                start = spans[index, 0]
                for at in range(min(spans[index, 1], start + DIGITS) - 1, start - 1, -1):
                    fraction = (fraction + text[at]) / rules.letters
            else:
                fraction = min(max((scores[index, 0] - least) / (most - least), 0.0), 1.0)
            values[index] = low * (high / low) ** fraction if logarithmic else low + (high - low) * fraction
    return values


@kernel
def _read(points: Any, chromosomes: int, grammar: Grammar, rules: Rules, scored: bool) -> Any:
    text, known = read_letters(points, rules.codes, chromosomes)
    if not known:
        return None
    genes, count, terminal_spans, parameter_spans = _scan(text, grammar)
    values = _parameter_values(text, genes, count, parameter_spans, grammar, rules)
    wanted = terminal_spans[: len(terminal_spans) if scored else 0]
    scores = align(text, wanted, wanted, np.bool_(True), rules, BYTE_FLOOR)
    expression = genes[0, :count], genes[3, : count + 1], genes[4, : count + 1], values, scores
    return expression, genes, terminal_spans, parameter_spans


def _checked_read(genome: Sequence[str], dset: DeviceSet, scored: bool) -> Any:
    if isinstance(genome, str):
        raise TypeError("a genome is a list of chromosome strings, not one string")
    result = _read(code_points(genome), len(genome), dset.grammar, dset.scoring.rules, scored)
    if result is None:
        raise dset.scoring.foreign_letter(genome)
    return result


def express(genome: Sequence[str], dset: DeviceSet) -> Expression:
    """Extract a genome's genes and align their terminals: all of decoding that networks have in common."""
    return Expression(*_checked_read(genome, dset, True)[0])


def extract(genome: Sequence[str], dset: DeviceSet) -> list[Gene]:
    """The expressed devices and ports, in genome order."""
    expression, table, terminal_spans, parameter_spans = _checked_read(genome, dset, False)
    kinds, first_terminal, first_value, values = (array.tolist() for array in expression[:4])
    terminal_spans, parameter_spans = terminal_spans.tolist(), parameter_spans.tolist()
    offsets = [0, *itertools.accumulate(len(chromosome) + 1 for chromosome in genome)]
    genes = []
    for index, (kind, start, end) in enumerate(zip(kinds, *table[1:3].tolist(), strict=False)):
        chromosome = bisect.bisect(offsets, start) - 1
        text, offset = genome[chromosome], offsets[chromosome]
        own = slice(first_value[index], first_value[index + 1])
        ends = terminal_spans[first_terminal[index] : first_terminal[index + 1]]
        terminals = tuple([(a - offset, b - offset) for a, b in ends])
        parameters = tuple([(a - offset, b - offset) for a, b in parameter_spans[own]])
        genes.append(
            Gene(
                dset.kinds[kind],
                chromosome,
                start - offset,
                end - offset,
                tuple([text[a:b] for a, b in terminals]),
                tuple([text[a:b] for a, b in parameters]),
                terminals,
                parameters,
                tuple(values[own]),
            )
        )
    return genes


def annotate(genome: Sequence[str], dset: DeviceSet) -> str:
    """A printout of a genome: each gene with its named sequences, and the non-coding stretches between."""
    genes = extract(genome, dset)
    lines = []
    for number, text in enumerate(genome):
        lines.append(f"chromosome {number}: {len(text)} letters")
        done = 0
        for gene in (gene for gene in genes if gene.chromosome == number):
            if gene.start > done:
                lines.append(f"{done:6}  non-coding  {text[done : gene.start].lower()}")
            device = gene.device
            lines.append(f"{gene.start:6}  {device.token}  {'port ' * (device in dset.ports)}{device.name}")
            lines += [f"{'':10}{name}: {s}" for name, s in zip(device.terminals, gene.terminals, strict=True)]
            for parameter, sequence, value in zip(
                device.parameters, gene.parameters, gene.values, strict=True
            ):
                lines.append(f"{'':10}{parameter.name} = {value:.4g}: {sequence}")
            done = gene.end
        if done < len(text):
            lines.append(f"{done:6}  non-coding  {text[done:].lower()}")
    return "\n".join(lines)
