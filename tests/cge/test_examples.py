import subprocess
import sys
from pathlib import Path

import pytest

import deap_cge as cge

EXAMPLES = Path(__file__).parents[2] / "examples"


def last_number(name, folder, *arguments):
    text = subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], cwd=folder, text=True)
    return float(text.split()[-1])


@pytest.mark.parametrize("name", ["xor_species.py", "edge_encoding.py"])
def test_xor(name, tmp_path):
    assert last_number(name, tmp_path) < 0.1


def test_cart_pole(tmp_path):
    pytest.importorskip("gymnasium")
    assert last_number("cart_pole.py", tmp_path) >= 475


def test_a_table_is_fitted_in_its_own_units(tmp_path):
    rows = (f"{w};{h};{w * h}\n" for w in range(100, 200, 10) for h in range(1, 9))
    (tmp_path / "areas.csv").write_text("width;height;area\n" + "".join(rows))
    assert last_number("fit_table.py", tmp_path, "areas.csv") > 0.99
    network = cge.compile(*cge.load(tmp_path / "fit.cge"))
    assert network.inputs == ("width", "height") and network.activate([155, 4.5]) == pytest.approx(
        [697.5], rel=0.03
    )
