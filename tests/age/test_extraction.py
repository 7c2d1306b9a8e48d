import random
import re

import numpy as np
import pytest

import deap_age as age

WIDTH = age.Parameter("w", 1, 100, scores=(10, 50))
OFFSET = age.Parameter("offset", -1, 1, reading="digits", log=False)
DEVICES = [age.Device("npn", "NBJT", ("c", "b", "e")), age.Device("fet", "FET", ("d",), (WIDTH, OFFSET))]
DSET = age.DeviceSet(DEVICES, ["in", "out"])


def naive_genes(genome, dset):
    kinds, genes = {kind.token: kind for kind in dset.kinds}, []
    for chromosome in genome:
        kind, done = None, 0
        for match in re.finditer("|".join(dset.tokens), chromosome):
            if match[0] in kinds:
                kind, read = kinds[match[0]], {dset.terminal_token: [], dset.parameter_token: []}
            elif kind:
                read[match[0]].append(chromosome[done : match.start()])
                terminals, parameters = read.values()
                wanted = len(kind.terminals), len(kind.parameters)
                if len(terminals) >= wanted[0] and len(parameters) >= wanted[1]:
                    genes.append((kind, tuple(terminals[: wanted[0]]), tuple(parameters[: wanted[1]])))
                    kind = None
            done = match.end()
    return genes


BINARY = age.DeviceSet(
    [age.Device("x", "0110", ("a", "b"))], alphabet="01", terminal_token="111", parameter_token="0000"
)


@pytest.mark.parametrize("dset", [DSET, BINARY])
def test_any_string_decodes_as_a_plain_scan_does(dset):
    pieces = [
        *dset.tokens,
        *[dset.terminal_token] * 5,
        *(token[:-1] for token in dset.tokens),
        *dset.alphabet[:6],
    ]
    found = 0
    for _ in range(300):
        genome = ["".join(random.choices(pieces, k=random.randrange(60))) for _ in range(random.randrange(4))]
        genes = age.extract(genome, dset)
        assert [(g.device, g.terminals, g.parameters) for g in genes] == naive_genes(genome, dset)
        assert all(genome[g.chromosome].startswith(g.device.token, g.start) for g in genes)
        expression = age.express(genome, dset)
        sequences = [sequence for gene in genes for sequence in gene.terminals]
        assert (expression.scores == age.score_matrix(sequences, scoring=dset.scoring)).all()
        assert expression.owners.tolist() == [i for i, gene in enumerate(genes) for _ in gene.terminals]
        found += len(genes)
    assert found > 300


def test_a_gene_ends_with_its_chromosome_or_at_the_next_device():
    assert age.extract(["NBJTATERMBTERM", "CTERM"], DSET) == []
    (gene,) = age.extract(["NBJTATERMBTERMIOPTBCCTERM"], DSET)
    assert (gene.device.name, gene.terminals, gene.start, gene.end) == ("out", ("CC",), 14, 25)


def test_both_parameter_maps():
    def values(width, offset):
        return age.extract([DSET.gene_text(DEVICES[1], ["A"], [width, offset])], DSET)[0].values

    assert values(DSET.fixed_sequence[:6], "N") == pytest.approx((10, 0))
    assert values("", "") == (1, -1)
    assert values(DSET.fixed_sequence, "BC") == pytest.approx((100, -1 + 2 * 28 / 26**2))


def test_the_fixed_sequence_of_stored_genomes_stays():
    assert DSET.fixed_sequence == "PUCLHHNTTFBHFRVXHOJX"


def test_the_papers_conductance_map():
    conductance = age.LogMap(20, 68, 1e-6, 1, above=np.inf)
    assert conductance([0, 19, 20, 28, 68, 69, 500]) == pytest.approx([0, 0, 1e-6, 1e-5, 1, np.inf, np.inf])
    scores = [0, *range(20, 70)]
    assert conductance.scores(conductance(scores)).tolist() == scores


def test_limits_silence_later_genes():
    dset = age.DeviceSet(
        [age.Device("a", "AAA", ("t",), limit=2), age.Device("b", "BBB", ("t",))], ["p"], max_devices=5
    )
    names = [gene.device.name for gene in age.extract(["AAATERMBBBTERMIOPTATERM" * 1000], dset)]
    assert [names.count(name) for name in "abp"] == [2, 3, 32]


def test_many_ports_get_distinct_tokens():
    dset = age.DeviceSet(DEVICES, [f"p{i}" for i in range(700)])
    genome = ["".join(dset.gene_text(port, ["AB"]) for port in dset.ports)]
    assert tuple(gene.device for gene in age.extract(genome, dset)) == dset.ports


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"terminal_token": "BJT"}, "two ways"),
        ({"parameter_token": "TERM"}, "two ways"),
        ({"terminal_token": "term"}, "letters of the alphabet"),
        ({"alphabet": "AAB"}, "distinct letters"),
        ({"ports": ["a", "a"]}, "named twice"),
        ({"ports": ["a", "b"], "port_tokens": ["XYZ"]}, "port_tokens"),
    ],
)
def test_a_bad_device_set_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        age.DeviceSet(DEVICES, **arguments)


def test_annotation_names_every_stretch():
    assert age.annotate(["XXIOPTAABTERMFETCTERMPARMNPARMY"], DSET).split("\n") == [
        "chromosome 0: 31 letters",
        "     0  non-coding  xx",
        "     2  IOPTA  port in",
        "          in: AB",
        "    13  FET  fet",
        "          d: C",
        "          w = 1: ",
        "          offset = 0: N",
        "    30  non-coding  y",
    ]
