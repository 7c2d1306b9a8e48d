import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(name):
    return subprocess.check_output([sys.executable, EXAMPLES / name], text=True)


def numbers(text, after):
    return [float(word) for word in re.findall(rf"{after} ([\d.]+)", text)]


def test_the_converted_onemax_script_solves_xor():
    assert numbers(printed("from_onemax.py"), "fitness")[0] > 3.9


def test_nsga2_trades_parts_for_error():
    text = printed("nsga2.py")
    parts, errors = [int(word) for word in re.findall(r"(\d+) parts", text)], numbers(text, "error")
    assert len(parts) > 1 and parts == sorted(set(parts), reverse=True) and errors == sorted(errors)


def test_cma_tunes_the_weights():
    assert numbers(printed("tune_with_cma.py"), "error")[0] < 0.1  # The best line has 0.44.


def test_islands_give_one_result_on_the_pool_and_on_scoop(scoop):
    local = printed("islands.py")
    assert numbers(local, "error")[0] < 5
    assert local in scoop(2, EXAMPLES / "islands.py")
