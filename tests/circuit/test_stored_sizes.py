"""Genomes and runs of release 0.1.0 keep their sizes. `recorded/release-0.1.0/record.py` made them."""

import json
from pathlib import Path

import pytest

from deap_age import circuit
from deap_age.circuit.coding.write_back import write_back
from deap_age.circuit.simulation import foundry
from deap_lab.folder import Folder
from deap_lab.run import Run

RECORDED = Path(__file__).parent / "recorded" / "release-0.1.0"


def stored(name):
    """The problem, and its circuits with the run's best first."""
    rows = json.loads((RECORDED / name / "circuits.json").read_text())
    return circuit.Specification.load(RECORDED / f"{name}.toml"), rows


def devices(spec, found):
    return [{"model": part.model, **part.params} for part in spec.parts(found) if part.model]


@pytest.fixture(scope="module")
def lengths(tmp_path_factory, ngspice):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEAP_AGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(circuit.Specification, "check", lambda spec: None)  # It would fill 42 tables.
        yield stored("lengths")


def test_lengths_and_widths_above_level_1_stay_as_they_were_and_need_no_table(lengths, monkeypatch):
    spec, rows = lengths
    monkeypatch.setattr(foundry, "tables_for", None)
    for row in rows:
        decoded = circuit.decode(row["genome"], spec.dset)
        for found in (decoded, spec.circuit(spec.built(row["genome"]))):
            for new, old in zip(devices(spec, found), row["devices"], strict=True):
                assert new["model"] == old["model"]
                assert (new["w"], new["l"]) == pytest.approx((old["w"], old["l"]), rel=2e-4, abs=0)
        assert spec.evaluate(row["genome"]).koza == pytest.approx(row["koza"], rel=1e-3)
        assert decoded.op().simulator == "ngspice"


def test_a_length_with_a_table_is_written_back_exactly(lengths):
    kit = (dset := lengths[0].dset).kit
    for kind, (width, length) in enumerate(each.sizes for each in dset.components):
        values = [[width.steps[at % len(width.steps)], each] for at, each in enumerate(length.choices)]
        design = kit.pack([kind] * 7, [[0, 1, 2]] * 7, values, 3)
        built = lengths[0].built(write_back(design, dset))
        assert built.values.tolist() == values and not kit.lacks_tables(built)


def test_the_width_makes_up_for_a_fraction_of_a_device():
    spec, rows = stored("counts")
    for row in rows:
        for new, old in zip(
            devices(spec, circuit.decode(row["genome"], spec.dset)), row["devices"], strict=True
        ):
            if "w" in old:
                assert new["m"] % 1 == 0 and 2e-6 <= new["w"] <= 6e-6
                assert new["w"] * new["m"] == pytest.approx(old["w"] * old["m"], rel=0.017, abs=0)
            else:  # Its range holds no whole number.
                assert new == pytest.approx(old)
    assert spec.evaluate(rows[0]["genome"]).hits == spec.points


@pytest.mark.parametrize("name", ["lengths", "counts"])
def test_a_run_resumes_with_its_best(name, request):
    spec, (best, *_) = request.getfixturevalue(name) if name == "lengths" else stored(name)
    run = Run(*Folder(RECORDED / name).checkpoint())
    assert best["genome"] in run.search.population
    assert spec.score(spec.observe(spec.circuit(spec.built(run.best)))).hits == spec.points
