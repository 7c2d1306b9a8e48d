"""The mutations of the paper's section II-F.

Each edits a genome in place and returns it in a tuple. A character operator takes a probability for each
letter; the others act once. An edit that would take the genome past `dset.max_length` letters is not made.
A chromosome that loses its last letter goes, unless it is the only one.
"""

from math import log, log1p
from random import choice, expovariate, random, randrange
from typing import Literal, TypeVar

from ._devices import DeviceSet
from ._extraction import Gene, extract
from ._generation import random_gene

Individual = TypeVar("Individual", bound=list[str])
Ends = Literal["uniform", "short", "genes"]

_ENDS = ("uniform", "short", "genes")
_SHORT_FRAGMENT = 20  # mean letters, as many as an initial sequence has


def _room(genome: list[str], dset: DeviceSet) -> int:
    return dset.max_length - sum(map(len, genome))


def _drop_empty(genome: list[str]) -> None:
    if "" in genome:
        genome[:] = [chromosome for chromosome in genome if chromosome] or [""]


def _mutate_letters(
    genome: list[str], dset: DeviceSet, substitution: float, insertion: float, deletion: float
) -> None:
    """Let at most one event befall each letter, drawing the geometric gaps between the events."""
    growth = substitution + insertion
    rate = growth + deletion
    if not (substitution >= 0 and insertion >= 0 and deletion >= 0 and rate <= 1):
        raise ValueError(
            "the character rates must be 0 or more and sum to at most 1, not "
            f"substitution={substitution}, insertion={insertion}, deletion={deletion}"
        )
    if rate < 1e-300:
        return
    scale = 1 / log1p(-rate) if rate < 1 else 0.0
    alphabet = dset.alphabet
    letters = len(alphabet)
    room = _room(genome, dset)
    at = int(log(1 - random()) * scale)
    for index, text in enumerate(genome):
        size = len(text)
        if at < size:
            pieces: list[str] = []
            done = 0
            while at < size:
                event = random() * rate
                if event < substitution:
                    letter = alphabet[int(random() * (letters - 1))]
                    pieces += text[done:at], alphabet[-1] if letter == text[at] else letter
                    done = at + 1
                elif event >= growth:
                    pieces.append(text[done:at])
                    done = at + 1
                elif room > 0:
                    pieces += text[done:at], alphabet[int(random() * letters)]
                    done = at
                    room -= 1
                at += 1 + int(log(1 - random()) * scale)
            pieces.append(text[done:])
            genome[index] = "".join(pieces)
        at -= size
    _drop_empty(genome)


def mutCharSubstitute(individual: Individual, dset: DeviceSet, indpb: float = 0.001) -> tuple[Individual]:
    """Replace each letter by a different one with probability `indpb`."""
    _mutate_letters(individual, dset, indpb, 0.0, 0.0)
    return (individual,)


def mutCharInsert(individual: Individual, dset: DeviceSet, indpb: float = 0.001) -> tuple[Individual]:
    """Insert a random letter before each letter with probability `indpb`."""
    _mutate_letters(individual, dset, 0.0, indpb, 0.0)
    return (individual,)


def mutCharDelete(individual: Individual, dset: DeviceSet, indpb: float = 0.001) -> tuple[Individual]:
    """Remove each letter with probability `indpb`."""
    _mutate_letters(individual, dset, 0.0, 0.0, indpb)
    return (individual,)


def _check_ends(ends: str) -> None:
    if ends not in _ENDS:
        raise ValueError(f"fragment ends must be one of {', '.join(map(repr, _ENDS))}, not {ends!r}")


def _point(genome: list[str]) -> tuple[int, int]:
    """A chromosome and an offset in it, every point of the genome being as likely."""
    if not genome:
        genome.append("")
    index, at = 0, randrange(sum(map(len, genome)) + len(genome))
    while at > len(genome[index]):
        at -= len(genome[index]) + 1
        index += 1
    return index, at


def _boundary(chromosome: str, dset: DeviceSet) -> int:
    """A random one of a chromosome's ends and its genes' ends."""
    points = {0, len(chromosome)}
    for gene in extract([chromosome], dset):
        points.update((gene.start, gene.end))
    return choice(sorted(points))


def _fragment(genome: list[str], dset: DeviceSet, ends: Ends) -> tuple[int, int, int]:
    """A chromosome, and the start and end of a fragment of it."""
    _check_ends(ends)
    index, first = _point(genome)
    size = len(genome[index])
    if ends == "uniform":
        second = randrange(size + 1)
    elif ends == "short":
        second = min(size, first + 1 + int(expovariate(1 / _SHORT_FRAGMENT)))
    else:
        first, second = _boundary(genome[index], dset), _boundary(genome[index], dset)
    return index, min(first, second), max(first, second)


def _cut(genome: list[str], dset: DeviceSet, ends: Ends) -> str:
    index, start, end = _fragment(genome, dset, ends)
    text = genome[index]
    genome[index] = text[:start] + text[end:]
    return text[start:end]


def _paste(genome: list[str], dset: DeviceSet, ends: Ends, piece: str) -> None:
    index, at = _point(genome)
    text = genome[index]
    if ends == "genes":
        at = _boundary(text, dset)
    genome[index] = text[:at] + piece + text[at:]


def mutFragmentDelete(individual: Individual, dset: DeviceSet, ends: Ends = "uniform") -> tuple[Individual]:
    """Remove a fragment of a chromosome.

    Its `ends` are two "uniform" points of the chromosome; or one such point and another a "short" way on
    (about 20 letters, geometrically distributed); or two points where "genes" start or end.
    """
    _cut(individual, dset, ends)
    _drop_empty(individual)
    return (individual,)


def mutFragmentTranspose(
    individual: Individual, dset: DeviceSet, ends: Ends = "uniform"
) -> tuple[Individual]:
    """Move a fragment to a random point of the genome. See `mutFragmentDelete` for `ends`."""
    _paste(individual, dset, ends, _cut(individual, dset, ends))
    _drop_empty(individual)
    return (individual,)


def mutFragmentDuplicate(
    individual: Individual, dset: DeviceSet, ends: Ends = "uniform"
) -> tuple[Individual]:
    """Copy a fragment to a random point of the genome. See `mutFragmentDelete` for `ends`."""
    index, start, end = _fragment(individual, dset, ends)
    if end - start <= _room(individual, dset):
        _paste(individual, dset, ends, individual[index][start:end])
    return (individual,)


def mutDeviceInsert(
    individual: Individual,
    dset: DeviceSet,
    sampled: float = 0.0,
    ports: bool = False,
    length: int = 20,
    between_genes: bool = False,
) -> tuple[Individual]:
    """Insert the gene of a random device at a random point; with `ports`, it may be a port's gene too.

    Each of its sequences is, with probability `sampled`, a copy of a terminal sequence of the genome, and
    otherwise `length` random letters. With `between_genes`, the point is one where no gene is broken.
    """
    if not 0 <= sampled <= 1:
        raise ValueError(f"sampled is a probability, from 0 to 1, not {sampled}")
    kinds = dset.ports + dset.devices if ports else dset.devices
    if kinds:
        pool = [text for gene in extract(individual, dset) for text in gene.terminals] if sampled else []
        text = random_gene(dset, choice(kinds), length, pool, sampled)
        if len(text) <= _room(individual, dset):
            _paste(individual, dset, "genes" if between_genes else "uniform", text)
    return (individual,)


def mutDeviceDelete(individual: Individual, dset: DeviceSet) -> tuple[Individual]:
    """Remove the gene of a random device. This is not among the paper's operators."""
    if genes := [gene for gene in extract(individual, dset) if gene.device in dset.devices]:
        gene = choice(genes)
        text = individual[gene.chromosome]
        individual[gene.chromosome] = text[: gene.start] + text[gene.end :]
        _drop_empty(individual)
    return (individual,)


def mutChromosomeDelete(individual: Individual) -> tuple[Individual]:
    """Remove a random chromosome, unless it is the only one."""
    if len(individual) > 1:
        del individual[randrange(len(individual))]
    return (individual,)


def _duplicate(genome: list[str], dset: DeviceSet, indices: list[int], append: bool | None) -> None:
    if not 0 < sum(len(genome[index]) for index in indices) <= _room(genome, dset):
        return
    if random() < 0.5 if append is None else append:
        for index in indices:
            genome[index] *= 2
    else:
        genome.extend([genome[index] for index in indices])


def mutChromosomeDuplicate(
    individual: Individual, dset: DeviceSet, append: bool | None = None
) -> tuple[Individual]:
    """Copy a random chromosome: to its own end if `append`, else as a new one. None tosses a coin."""
    if individual:
        _duplicate(individual, dset, [randrange(len(individual))], append)
    return (individual,)


def mutGenomeDuplicate(
    individual: Individual, dset: DeviceSet, append: bool | None = None
) -> tuple[Individual]:
    """Copy every chromosome: to its own end if `append`, else as a new one. None tosses a coin."""
    _duplicate(individual, dset, list(range(len(individual))), append)
    return (individual,)


def _trimmed(genome: list[str], genes: list[Gene], spacer: int) -> list[str]:
    pieces: dict[int, list[str]] = {}
    done: dict[int, int] = {}
    for gene in genes:
        text, start = genome[gene.chromosome], done.get(gene.chromosome, 0)
        padding = text[start : min(start + spacer, gene.start)]
        pieces.setdefault(gene.chromosome, []).append(padding + text[gene.start : gene.end])
        done[gene.chromosome] = gene.end
    chromosomes = ["".join(pieces[index]) + genome[index][end : end + spacer] for index, end in done.items()]
    return chromosomes or ["".join(genome[:1])[:spacer]]


def _meaning(genes: list[Gene]) -> list[object]:
    return [(gene.device, gene.terminals, gene.parameters) for gene in genes]


def mutTrim(individual: Individual, dset: DeviceSet, spacer: int = 20) -> tuple[Individual]:
    """Cut each non-coding stretch to its first `spacer` letters, and drop chromosomes without a gene.

    The decoded network stays the same.
    """
    if spacer < 0:
        raise ValueError(f"spacer cannot be negative, but is {spacer}")
    genes = extract(individual, dset)
    for padding in (spacer, 0):
        trimmed = _trimmed(individual, genes, padding)
        # Letters that trimming brings together can spell a token.
        if trimmed == individual or _meaning(extract(trimmed, dset)) == _meaning(genes):
            individual[:] = trimmed
            break
    return (individual,)


def mutGenome(
    individual: Individual,
    dset: DeviceSet,
    substitution: float = 0.001,
    insertion: float = 0.001,
    deletion: float = 0.001,
    fragment_duplication: float = 0.01,
    fragment_deletion: float = 0.01,
    fragment_transposition: float = 0.01,
    chromosome_duplication: float = 0.001,
    chromosome_deletion: float = 0.001,
    genome_duplication: float = 0.001,
    device_insertion: float = 0.01,
    trimming: float = 0.01,
    ends: Ends = "uniform",
    sampled: float = 0.0,
    ports: bool = False,
    append: bool | None = None,
    spacer: int = 20,
) -> tuple[Individual]:
    """Every mutation, by default at the paper's rates. Use it with `mutpb=1`.

    The first three rates are for each letter, the next eight for each call. `ends` goes to the fragment
    operators, `sampled` and `ports` to `mutDeviceInsert`, `append` to the chromosome and genome
    duplications, and `spacer` to `mutTrim`.
    """
    if not (
        0.0 <= fragment_duplication <= 1.0
        and 0.0 <= fragment_deletion <= 1.0
        and 0.0 <= fragment_transposition <= 1.0
        and 0.0 <= chromosome_duplication <= 1.0
        and 0.0 <= chromosome_deletion <= 1.0
        and 0.0 <= genome_duplication <= 1.0
        and 0.0 <= device_insertion <= 1.0
        and 0.0 <= trimming <= 1.0
        and 0.0 <= sampled <= 1.0
    ):
        raise ValueError("the rates of mutGenome, and sampled, are probabilities: each must be from 0 to 1")
    _check_ends(ends)
    _mutate_letters(individual, dset, substitution, insertion, deletion)
    if random() < fragment_duplication:
        mutFragmentDuplicate(individual, dset, ends)
    if random() < fragment_deletion:
        mutFragmentDelete(individual, dset, ends)
    if random() < fragment_transposition:
        mutFragmentTranspose(individual, dset, ends)
    if random() < chromosome_duplication:
        mutChromosomeDuplicate(individual, dset, append)
    if random() < chromosome_deletion:
        mutChromosomeDelete(individual)
    if random() < genome_duplication:
        mutGenomeDuplicate(individual, dset, append)
    if random() < device_insertion:
        mutDeviceInsert(individual, dset, sampled, ports)
    if random() < trimming:
        mutTrim(individual, dset, spacer)
    return (individual,)
