"""A design written into a genome: exact, still matched, still like its parent, and no larger than need be."""

import random

import numpy as np
import pytest

import deap_age as age
from circuit.small_problems import circuit, problem
from deap_age.circuit import Draft, Goal, Part, encode, mutDesign, mutStructure
from deap_age.circuit.coding.decode import decode_design
from deap_age.circuit.coding.write_back import write_back

DEVICES = ["BC846B", "C", Part("nm", {"w": (1e-6, 1e-4)}, choices={"l": [1e-6, 3e-6]}, tied={"b": "0"})]


@pytest.fixture(scope="module")
def spec():
    goal = Goal("dc Vc 4 6 0.5", "v(out)", 2, tolerance=0.01)
    return problem("Vc in 0 5\nRc in vcc 1k\nRL out 0 10k", "vcc out 0", DEVICES, [goal], exact_parts=True)


def words(genome):
    return {text[at : at + 10] for text in genome for at in range(len(text) - 9)}


def partition(numbers):
    """Equal for two numberings that group alike."""
    seen = {}
    return [seen.setdefault(number, len(seen)) for number in numbers]


def matches(spec, design):
    kinds, components = design.kinds.tolist(), spec.dset.kit.components
    sizes = [(kind, part, at) for part, kind in enumerate(kinds) for at in range(len(components[kind].sizes))]
    return partition((kind, at, design.families[part, at]) for kind, part, at in sizes)


def edited(spec, genome):
    """A genome's design, after a few random edits."""
    draft = Draft(spec.sheet, spec.built(genome))
    for _ in range(random.randint(1, 6)):
        part, edit = random.choice(draft.parts or [None]), random.random()
        if part is None or (edit < 0.35 and draft.kinds()):
            draft.add(random.choice([*draft.kinds(), draft.kit.resistor]), [draft.attachment()])
        elif edit < 0.55:
            draft.add_twin(part, [draft.any_node() for _ in part.nodes], random.choice([None, 2.0]))
        elif edit < 0.8 and part.values:
            draft.resize(part, 0, part.values[0] * random.choice([1e-9, 0.5, 3, 1e9]))
        else:
            draft.parts.remove(part)
    design = draft.design(by_force=True)
    return design and age.circuit.design.snapping.nearest(design, spec.grids)


def test_a_genome_decodes_to_the_design_that_was_written(spec):
    for _ in range(6):
        genome = age.genRandom(spec.dset)
        for _ in range(15):
            if (design := edited(spec, genome)) is not None:
                genome = write_back(design, spec.dset, genome)
                read = decode_design(genome, spec.dset, leaks=False)
                assert (
                    read.kinds.tolist() == design.kinds.tolist()
                    and read.pins.tolist() == design.pins.tolist()
                )
                assert read.values == pytest.approx(design.values, rel=4e-6)
                assert matches(spec, spec.built(genome)) == matches(spec, design)


def test_an_unchanged_design_changes_no_gene(spec):
    genome = age.genRandom(spec.dset)
    for _ in range(10):
        mutStructure(genome, spec)
    genes = [gene[4:6] for gene in age.extract(genome, spec.dset)]
    again = write_back(spec.built(genome), spec.dset, genome)
    assert [gene[4:6] for gene in age.extract(again, spec.dset)] == genes


def test_matched_sizes_stay_matched_through_sizing_and_crossover(spec):
    parts = "M1 vcc vcc out 0 nm w=10u l=1u\nR1 out m 5k\nC1 m 0 1n\nM2 m m 0 0 nm w=10u l=1u\nR2 vcc m 5k"
    design = spec.built(encode(circuit(parts), spec.dset))
    design.families[3:] = design.families[:2]
    parent, wanted = write_back(design, spec.dset), matches(spec, design)
    other = write_back(spec.built(parent)._replace(values=design.values * [3, 1]), spec.dset, parent)
    mixed = 0
    for _ in range(40):
        for child in age.cxHomologous(age.Genome(parent), age.Genome(other)):
            if spec.built(child).pins.tolist() == design.pins.tolist():
                mixed += len(set(decode_design(child, spec.dset).values[[0, 3], 0])) > 1
                mutDesign(child, spec, 5, moves={}, settings=age.circuit.Annealing(grows=False))
                if len((built := spec.built(child)).kinds) == 5:
                    assert matches(spec, built) == wanted and (built.values[3:] == built.values[:2]).all()
    assert mixed > 5


def test_children_stay_like_their_parents_and_do_not_bloat(spec):
    population, shares, lengths = [age.genRandom(spec.dset) for _ in range(4)], [], []
    for generation in range(25):
        for genome in population:
            parent = words(genome)
            mutDesign(genome, spec, 20)
            shares.append(len(parent & words(genome)) / len(parent))
            lengths.append(sum(map(len, genome)))
        if generation % 2:
            age.cxHomologous(*random.sample(population, 2))
    needed = np.mean([len(write_back(spec.built(genome), spec.dset)[0]) for genome in population])
    assert min(shares) >= 0.5
    assert np.mean(lengths[-4:]) < 2 * needed
