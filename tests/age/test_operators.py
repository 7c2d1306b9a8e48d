import random
from collections import Counter

import pytest

import deap_age as age

PAIR = age.Device("pair", "PAIR", terminals=("a", "b"))
TRIO = age.Device("trio", "TRIO", terminals=("a", "b", "c"))
DSET = age.DeviceSet([PAIR, TRIO], ports=["in", "out"])
QUIET = dict.fromkeys(
    [
        "substitution",
        "insertion",
        "deletion",
        "fragment_duplication",
        "fragment_deletion",
        "fragment_transposition",
        "chromosome_duplication",
        "chromosome_deletion",
        "genome_duplication",
        "device_insertion",
        "trimming",
    ],
    0.0,
)
ENDS = ["uniform", "short", "genes"]


def size(genome):
    return sum(map(len, genome))


def meaning(genome, dset=DSET):
    return [(gene.device.name, gene.terminals, gene.parameters) for gene in age.extract(genome, dset)]


def removals(long, short):
    """Every fragment whose removal turns `long` into `short`."""
    gap = len(long) - len(short)
    return [long[i : i + gap] for i in range(len(short) + 1) if long[:i] + long[i + gap :] == short]


def is_subsequence(short, long):
    letters = iter(long)
    return all(letter in letters for letter in short)


def test_initial_genome_is_the_papers():
    genome = age.genRandom(DSET)
    genes = age.extract(genome, DSET)
    counts = Counter(gene.device.name for gene in genes)
    assert len(genome) == 1
    assert (counts["in"], counts["out"], counts["pair"] + counts["trio"]) == (2, 2, 5)
    assert {len(text) for gene in genes for text in gene.terminals} == {20}
    ends, starts = [0, *(gene.end for gene in genes)], [*(gene.start for gene in genes), size(genome)]
    assert {start - end for start, end in zip(starts, ends, strict=True)} == {20}


def test_initial_genome_takes_its_counts():
    assert len(age.extract(age.genRandom(DSET, 3, port_copies=1), DSET)) == 5
    names = sorted(name for name, _, _ in meaning(age.genRandom(DSET, 0, port_copies={"out": 3})))
    assert names == ["in", "in", "out", "out", "out"]
    with pytest.raises(ValueError, match="'inn', which is not a port"):
        age.genRandom(DSET, port_copies={"inn": 1})
    with pytest.raises(ValueError, match="max_length"):
        age.genRandom(age.DeviceSet([PAIR], max_length=100))


@pytest.mark.parametrize("rate", [0.001, 0.1, 1.0])
def test_character_rates_are_for_each_letter(rate):
    parent = [DSET.random_sequence(n) for n in (4000, 1, 5999)]
    changed = added = lost = 0
    for _ in range(20):
        (child,) = age.mutCharSubstitute(list(parent), DSET, rate)
        changed += sum(a != b for a, b in zip("".join(parent), "".join(child), strict=True))
        (child,) = age.mutCharInsert(list(parent), DSET, rate)
        assert is_subsequence("".join(parent), "".join(child))
        added += size(child) - 10_000
        (child,) = age.mutCharDelete(list(parent), DSET, rate)
        assert is_subsequence("".join(child), "".join(parent))
        lost += 10_000 - size(child)
    deviation = (200_000 * rate * (1 - rate)) ** 0.5
    assert [changed, added, lost] == pytest.approx([200_000 * rate] * 3, abs=4 * deviation)


def test_substitution_reaches_every_place_and_letter_evenly():
    places, letters = Counter(), Counter()
    for _ in range(5000):
        (child,) = age.mutCharSubstitute(["CCC", "CC"], DSET, 0.3)
        places.update(i for i, letter in enumerate("".join(child)) if letter != "C")
        letters.update("".join(child).replace("C", ""))
    assert [places[i] for i in range(5)] == pytest.approx([1500] * 5, abs=130)
    assert list(letters.values()) == pytest.approx([300] * 25, abs=70)


@pytest.mark.parametrize("ends", ENDS)
def test_fragment_operators_move_one_stretch(ends):
    changes = Counter()
    for _ in range(40):
        (parent,) = age.genRandom(DSET, 1)
        ((child,),) = age.mutFragmentDelete([parent], DSET, ends)
        assert removals(parent, child)
        changes["delete"] += child != parent
        ((child,),) = age.mutFragmentDuplicate([parent], DSET, ends)
        assert any(fragment in parent for fragment in removals(child, parent))
        changes["duplicate"] += child != parent
        ((child,),) = age.mutFragmentTranspose([parent], DSET, ends)
        assert Counter(child) == Counter(parent)
        changes["transpose"] += child != parent
    assert min(changes.values()) > 20


@pytest.mark.parametrize(("ends", "mean"), [("uniform", 1000), ("short", 20)])
def test_fragment_lengths(ends, mean):
    lengths = [3000 - size(age.mutFragmentDelete(["A" * 3000], DSET, ends)[0]) for _ in range(2000)]
    assert sum(lengths) / 2000 == pytest.approx(mean, rel=0.1)


def test_fragments_between_genes_break_none():
    for _ in range(50):
        parent = age.genRandom(DSET)
        assert sorted(meaning(*age.mutFragmentTranspose(list(parent), DSET, "genes"))) == sorted(
            meaning(parent)
        )


def test_fragments_travel_between_chromosomes():
    children = [age.mutFragmentTranspose(["A" * 50, "B" * 50], DSET)[0] for _ in range(20)]
    assert any("A" in child[-1] and "B" in child[-1] for child in children)


def test_device_insertion_random_or_sampled():
    parent = age.genRandom(DSET, spacer=300)
    known = {text for gene in age.extract(parent, DSET) for text in gene.terminals}
    for sampled in 0.0, 1.0:
        whole = 0
        for _ in range(30):
            (child,) = age.mutDeviceInsert(list(parent), DSET, sampled)
            ((name, terminals, _),) = Counter(meaning(child)) - Counter(meaning(parent))
            assert name in ("pair", "trio")
            assert {text in known for text in terminals} == {bool(sampled)}
            whole += len(meaning(child)) == 10
        assert whole > 15


def test_ports_are_inserted_on_request():
    for ports, names in (False, {"pair", "trio"}), (True, {"pair", "trio", "in", "out"}):
        assert {meaning(*age.mutDeviceInsert([""], DSET, ports=ports))[0][0] for _ in range(60)} == names


def test_chromosome_and_genome_operators():
    assert age.mutGenomeDuplicate(["AB", "C"], DSET, append=True) == (["ABAB", "CC"],)
    assert age.mutGenomeDuplicate(["AB", "C"], DSET, append=False) == (["AB", "C", "AB", "C"],)
    assert {tuple(*age.mutChromosomeDuplicate(["AB", "C"], DSET)) for _ in range(50)} == {
        ("ABAB", "C"),
        ("AB", "CC"),
        ("AB", "C", "AB"),
        ("AB", "C", "C"),
    }
    assert {tuple(*age.mutChromosomeDelete(["AB", "C"])) for _ in range(20)} == {("AB",), ("C",)}
    assert age.mutChromosomeDelete(["AB"]) == (["AB"],)


def test_trimming_keeps_genes_and_short_padding():
    gene = DSET.gene_text(PAIR, ["AAA", "BBB"], [])
    genome = ["CDEFG" + gene + "H" + gene + "JKLMN", "QQQQQQ", gene]
    assert age.mutTrim(genome, DSET, spacer=2) == (["CD" + gene + "H" + gene + "JK", gene],)


def test_trimming_never_changes_the_network():
    dset = age.DeviceSet([PAIR, TRIO], ports=["in"], max_devices=4)
    pieces = ["PAIR", "TRIO", "TERM", "TERM", "TERM", "TE", "RM", "PAI", "TER", "IOPT", "IOPTA", "A", "QZ"]
    saved = 0
    for _ in range(1000):
        parent = ["".join(random.choices(pieces, k=30)) for _ in range(2)]
        (child,) = age.mutTrim(list(parent), dset, spacer=random.randrange(6))
        assert meaning(child, dset) == meaning(parent, dset)
        saved += size(child) < size(parent)
    assert saved > 990


@pytest.mark.parametrize("name", QUIET)
def test_each_rate_of_the_mix_acts_alone(name):
    parent = [*age.genRandom(DSET, spacer=30), *age.genRandom(DSET)]
    rate = 0.3 / size(parent) if name in ("substitution", "insertion", "deletion") else 0.26
    changed = sum(age.mutGenome(list(parent), DSET, **QUIET | {name: rate})[0] != parent for _ in range(600))
    assert changed == pytest.approx(0.26 * 600, abs=40)
    assert age.mutGenome(list(parent), DSET, **QUIET) == (parent,)


@pytest.mark.parametrize("ends", ENDS)
def test_growth_is_bounded(ends):
    dset = age.DeviceSet([PAIR, TRIO], ports=["in"], max_length=3000)
    rates = dict.fromkeys(QUIET, 0.5) | {"substitution": 0.01, "insertion": 0.1, "deletion": 0.001}
    pair, sizes = [age.genRandom(dset), age.genRandom(dset)], []
    for _ in range(200):
        pair = [age.mutGenome(list(max(pair, key=size)), dset, **rates, ends=ends)[0] for _ in range(2)]
        age.cxHomologous(*pair, dset, length=2)
        sizes += map(size, pair)
    assert 2900 < max(sizes) <= 3000


@pytest.mark.parametrize("genome", [[], [""], ["A"], ["", "", "TERM"]])
def test_degenerate_genomes_mutate_and_mate(genome):
    rates = dict.fromkeys(QUIET, 0.3)
    for ends in ENDS * 30:
        (child,) = age.mutGenome(list(genome), DSET, **rates, ends=ends, sampled=0.5)
        age.cxHomologous(child, list(genome), min_score=random.choice([None, 5]))
        assert set("".join(child)) <= set(DSET.alphabet)


@pytest.mark.parametrize(
    "mistake", [{"ends": "long"}, {"trimming": 2}, {"deletion": -0.1}, {"insertion": 1}, {"sampled": 3}]
)
def test_bad_settings_are_refused_at_once(mistake):
    with pytest.raises(ValueError, match="must be"):
        age.mutGenome(age.genRandom(DSET), DSET, **mistake)


def test_crossover_swaps_tails_inside_the_shared_stretch():
    core = DSET.random_sequence(60)
    first, second = "A" * 15 + core + "B" * 15, "C" * 40 + core + "D" * 5
    results = {tuple(map("".join, age.cxHomologous([first], [second]))) for _ in range(50)}
    assert results == {(first, second), ("A" * 15 + core + "D" * 5, "C" * 40 + core + "B" * 15)}


def test_crossover_of_twins_with_repeats_changes_nothing():
    text = DSET.random_sequence(50) * 4
    for min_score in [None, 30] * 10:
        assert age.cxHomologous([text], [text], min_score=min_score) == ([text], [text])


def test_crossover_by_alignment_tolerates_differences_and_keeps_register():
    first = DSET.random_sequence(200)
    second = "".join(chr((ord(c) - 52) % 26 + 65) if i % 8 == 0 else c for i, c in enumerate(first))
    crossed = 0
    for _ in range(30):
        assert age.cxHomologous([first], [second]) == ([first], [second])
        (one,), (two,) = age.cxHomologous([first], ["QQQ" + second], length=16, min_score=50)
        assert all(c in pair for c, *pair in zip(one, first, second, strict=True))
        assert len(two) == 203
        crossed += one != first
    assert crossed > 25


def test_crossover_pairs_homologous_chromosomes_in_any_order():
    x, y = DSET.random_sequence(2000), DSET.random_sequence(2000)
    children = age.cxHomologous([x + "A", y + "B"], [y + "C", "QQ", x + "D"])
    assert children == ([x + "D", y + "C"], [y + "B", "QQ", x + "A"])


def test_a_device_inserted_between_genes_or_deleted_leaves_the_others():
    for _ in range(30):
        parent = age.genRandom(DSET, spacer=0)
        (larger,) = age.mutDeviceInsert(list(parent), DSET, between_genes=True)
        (smaller,) = age.mutDeviceDelete(list(parent), DSET)
        for more, fewer in (larger, parent), (parent, smaller):
            assert is_subsequence(meaning(fewer), meaning(more))
            ((name, _, _),) = set(meaning(more)) - set(meaning(fewer))
            assert name in ("pair", "trio")
