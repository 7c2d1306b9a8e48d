"""Decks in forms that real tools and vendors write, each with its right v(out)."""

import cmath
import json
import math
from pathlib import Path

import pytest

from deap_age.circuit import Circuit

DATA = Path(__file__).parent / "data"
CASES = {case["case"]: case for case in json.loads((DATA / "decks.json").read_text())}
REFUSED = {"lt-laplace": "Laplace", "lt-ota-device": "OTA"}
AMBIGUOUS = ("pspice-pwr", "pspice-level-7")

pytestmark = pytest.mark.filterwarnings("ignore::deap_age.circuit.DeckWarning")


def load(name, dialect):
    return Circuit.load(DATA / "decks" / name / "deck.cir", dialect=dialect)


def assert_right(circuit, case, simulator):
    result = (
        circuit.ac([case["hertz"]], simulator=simulator)
        if "hertz" in case
        else circuit.op(simulator=simulator)
    )
    wanted = cmath.rect(case["volts"], math.radians(case.get("degrees", 0)))
    assert result.voltage("out").item() == pytest.approx(wanted, rel=3e-4)


@pytest.mark.parametrize("name", [n for n in CASES if n not in REFUSED])
def test_each_reading_gives_the_right_value(ngspice, name):
    case = CASES[name]
    circuit = load(name, case["dialect"])
    assert_right(circuit, case, "auto")
    assert_right(circuit, case, "ngspice")
    assert_right(Circuit.from_spice(circuit.to_spice(), "ngspice"), case, "ngspice")
    if name in AMBIGUOUS:
        with pytest.raises(ValueError, match=r"line \d: .*`dialect`"):
            load(name, None)
    else:
        assert_right(load(name, None), case, "auto")


@pytest.mark.parametrize(("name", "construct"), REFUSED.items())
def test_what_ngspice_lacks_is_named(name, construct):
    with pytest.raises(ValueError, match=f"line 3: .*{construct}"):
        load(name, CASES[name]["dialect"])
