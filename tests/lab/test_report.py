import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import deap_lab
from deap_common.genome import PENALTY
from deap_lab.problem import Outcome
from lab import toy
from lab.observe import result

HOSTILE = '<script>alert("$x")</script>'


def pictures(page):
    return [base64.b64decode(data) for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)]


def test_a_report_is_whole_in_itself_and_keeps_text_as_text(lab, monkeypatch):
    plots = {HOSTILE: lambda ax: ax.set_title("<b>&"), "Broken": lambda ax: 1 / 0}
    outcome = Outcome(True, {HOSTILE: float("nan")}, {"best.txt": HOSTILE}, {"note": {"a": HOSTILE}}, plots)
    monkeypatch.setattr(toy.Toy, "deliver", lambda self, search: outcome)
    assert lab("run toy --seed 1 --evaluations 100 --set <i>=<script> --out a")[0] == 0
    page = Path("a/report.html").read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "deap-lab run toy --encoding age --search default --seed 1 --evaluations 100" in page
    assert "could not be drawn: ZeroDivisionError" in page
    texts = [" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures(page)]
    assert all(
        word in text
        for word, text in zip(["<b>&", "fitness", "genome length", "devices"], texts, strict=True)
    )
    assert result("a")["metrics"] == {HOSTILE: None}


HISTORY = [
    {"evaluations": 10, "best_fitness": 50.0, "median_fitness": PENALTY, "genome_length": 7, "devices": 1},
    {"evaluations": 20, "best_fitness": 0.1, "median_fitness": 9.0, "genome_length": 8, "devices": 2},
]


@pytest.mark.parametrize(
    ("plot", "values"),
    [
        (deap_lab.plot_fitness, [50, 0.1]),
        (deap_lab.plot_genome_length, [7, 8]),
        (deap_lab.plot_devices, [1, 2]),
    ],
)
def test_each_plot_takes_and_returns_axes(plot, values):
    ax = Figure().add_subplot()
    assert plot(HISTORY, ax) is ax
    assert list(ax.lines[0].get_ydata()) == values


def test_penalties_do_not_flatten_the_fitness_plot():
    ax = deap_lab.plot_fitness(HISTORY, Figure().add_subplot())
    assert ax.get_yscale() == "log" and ax.get_ylim()[1] < 1000
