import math
import pickle
import subprocess
import sys
from types import SimpleNamespace
from typing import Literal

import pytest
from pydantic import Field

from deap_common.fitness import merit, ranked
from deap_common.mistakes import SettingError, setting
from deap_common.settings import Settings, Several, Share, Whole, toml_file


class Part(Settings):
    name: str
    limit: Whole = Field(1, ge=1, le=100_000)


class Sheet(Settings):
    title: str = ""
    parts: list[str | Part] = Field([])
    rate: Share = 0.5
    value: float | str | list[float] = 0.0
    modes: Several[Literal["fast", "exact"]] = Field([])
    corners: dict[str, float] = Field({})


def test_values_are_read_and_the_stated_ones_told_apart():
    sheet = Sheet.read({"parts": ["R", {"name": "C", "limit": 5e3}], "modes": "fast", "rate": 1})
    assert (sheet.parts[1].limit, type(sheet.parts[1].limit), sheet.modes) == (5000, int, ["fast"])
    assert sheet.given().keys() == {"parts", "modes", "rate"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nrates = 1", "line 3: rates: unknown key 'rates'; did you mean 'rate'?"),
        ("# rate = 2\nrate = 2", "line 2: rate: must be at most 1, not 2"),
        ('title = """\nrate = 0\n"""\nrate = nan\n', "line 4: rate: must be"),
        ('rate = "0.5"', "line 1: rate: must be a number, not '0.5'"),
        ("value = true", "line 1: value: must be a number or text in quotes or a list, not True"),
        ('value = [\n1,\n"x",\n3]', "line 3: value: must be a number, not 'x'"),
        ('modes = "fats"', "line 1: modes: unknown choice 'fats'; did you mean 'fast'?"),
        (
            'parts = [\n"R",\n{name = "C", limt = 1},\n"L",\n]',
            "line 3: limt: unknown key 'limt'; did you mean",
        ),
        ('[[parts]]\nname = "a"\n[[parts]]\nlimit = 2\n', "line 3: name: this key is missing"),
        ('[[parts]]\nname = "a"\nlimit = 1e6\n', "line 3: limit: must be at most 100,000, not 1000000"),
        ("[corners]\ntemp = 1\n'v dd' = []", "line 3: v dd: must be a number, not []"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, text, message):
    (path := tmp_path / "sheet.toml").write_text(text.replace("\n", "\r\n"), "utf-16")
    with pytest.raises(ValueError) as caught, toml_file(path) as table:
        Sheet.read(table)
    assert str(caught.value).startswith(f"{path}, {message}")


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("value = 10k", "suffix"),
        ("title = “a”", "straight"),
        ("rate =\xa00.5", "invisible"),
        ("rate = 0,5", "decimal point"),
        ("rate = True", "lower case"),
        (r'title = "C:\Users"', "write /"),
        ("```toml", "'```toml'"),
    ],
)
def test_a_slip_in_the_syntax_is_shown_with_its_cure(tmp_path, line, cure):
    (path := tmp_path / "sheet.toml").write_text(f"# first\n{line}\n", "utf-8")
    with pytest.raises(ValueError, match=f"not valid TOML.*line 2.*{cure}"), toml_file(path):
        pass


def test_a_mistake_keeps_its_place_within_a_table_and_across_processes():
    with pytest.raises(SettingError) as caught, setting("goal"), setting("goal", 2), setting("measure"):
        raise ValueError("no")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.place, str(error)) == (("goal", 2, "measure"), "measure: no")


def test_the_encodings_import_without_pydantic():
    code = "import sys, deap_age, deap_cge; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("weight", [-1.0, 1.0])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_fitness_that_is_not_finite_ranks_below_every_real_one(weight, bad):
    failed = ranked((bad,), (weight,))
    for real in (0, 1e13, -1e13, 1e300, -1e300):
        assert weight * failed[0] < weight * ranked((real,), (weight,))[0]
        raw = [SimpleNamespace(fitness=SimpleNamespace(wvalues=(value,))) for value in (bad, real)]
        assert max(raw, key=merit) is raw[1]
    assert ranked((1e13, bad), (weight, -weight)) == (failed[0], -failed[0])
