import math

import numpy as np
import pytest

import deap_age as age
from deap_age import grn


def flat_set(genes):
    """Every gene rises from 0 to 1, sampled every 10."""
    levels = np.tile(np.minimum(np.arange(31) / 20, 1)[:, None], genes)
    names = [f"g{index}" for index in range(genes)]
    return grn.device_set(grn.ExpressionData(names, [grn.Experiment(levels, 10 * np.arange(31))]))


def gene(dset, index):
    return dset.gene_text(dset.kinds[index], [dset.products[index]], ["A", "Q"])


def site(dset, motif, strength="T"):
    return dset.gene_text(dset.site, [motif], ["A", "A", strength])


def test_sites_bind_by_alignment_and_regulate_the_gene_before_them():
    dset = flat_set(3)
    a, b, _ = dset.products
    genome = [
        site(dset, a) + gene(dset, 0) + site(dset, a) + site(dset, b[:5]),  # No gene yet; itself; too weak.
        gene(dset, 1) + "JUNK" + site(dset, a[3:9]) + gene(dset, 2) + site(dset, b, "G"),
    ]
    weak, tight = grn.decode(genome, dset).links
    assert weak[:2] == ("g0", "g1") and weak[2:] == pytest.approx((8 * 19 / 26 - 4, 1, 1, 2.5))
    assert tight[:2] == ("g1", "g2") and tight[2:] == pytest.approx((8 * 6 / 26 - 4, 0.05, 1, 2.5))


def test_a_lost_gene_is_silent():
    dset = flat_set(3)
    network = grn.decode([gene(dset, 0) + site(dset, dset.products[1])], dset)
    assert not network.links
    assert network.steady_state().tolist() == pytest.approx([8 * 16 / 26 - 4, 0, 0])


@pytest.mark.parametrize("genes", [2, 10, 200])
def test_encoding_round_trip(genes):
    dset, rng = flat_set(genes), np.random.default_rng(genes)
    links = [
        grn.Link(dset.genes[target - 1], name, *rng.uniform([-2, 0.05, 1, 3], [2, 1, 6, 15]))
        for target, name in enumerate(dset.genes)
        for _ in range(3)
    ]
    network = grn.GeneNetwork(dset.genes, rng.uniform(0, 1, genes), rng.uniform(2, 50, genes), links)
    genome = grn.encode(network, dset)
    decoded = grn.decode(genome, dset)
    assert [link[:2] for link in decoded.links] == [link[:2] for link in links]
    errors = np.abs(np.subtract([x[2:] for x in decoded.links], [x[2:] for x in links])).max(axis=0)
    assert (errors < [1e-3, 0.044, 1e-3, 1e-2]).all()
    np.testing.assert_allclose(decoded.half_lives, network.half_lives, rtol=1e-3)
    np.testing.assert_allclose(decoded.basal, network.basal, atol=1e-3)
    assert grn.encode(decoded, dset) == genome


def test_what_cannot_be_encoded():
    dset = flat_set(2)
    for links in [grn.Link("g0", "g0", 1, 1, 1, 1)], [grn.Link("g0", "g1", 1, 1, 1, 1)] * 9:
        with pytest.raises(ValueError, match="8 links at most, and none from itself"):
            grn.encode(grn.GeneNetwork(dset.genes, 1, 1, links), dset)


def test_any_genome_that_the_operators_make_is_scored():
    dset = flat_set(4)
    pair, links = [grn.genUnlinked(dset), age.genRandom(dset, 6)], 0
    for _ in range(400):
        age.cxHomologous(*pair, dset=dset)
        for genome in pair:
            grn.mutSites(genome, dset, 0.5)
            age.mutGenome(genome, dset, device_insertion=0.2, sampled=0.5)
            assert math.isfinite(*grn.evaluate(genome, dset)) and genome.length <= dset.max_length
            links += len(grn.decode(genome, dset).links)
    assert links > 100
