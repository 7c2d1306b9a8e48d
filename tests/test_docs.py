"""The Python blocks of each page run, in order, in an empty folder."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = {
    page.name: "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))
    for page in PAGES
}


@pytest.mark.parametrize("page", [page for page, script in SCRIPTS.items() if script])
def test_code_blocks_run(page, tmp_path):
    (tmp_path / "page.py").write_text(SCRIPTS[page])
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=280
    )
    assert done.returncode == 0, done.stderr


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *sorted((ROOT / "benchmarks").rglob("*.md"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_api_page_lists_every_public_name():
    def names(text):
        return re.findall(r"`(\w+)", text)

    current = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["page"]()
    assert names((ROOT / "docs" / "api.md").read_text(encoding="utf-8")) == names(current)


def test_the_tutorial_solves_its_problem(tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M))
    (tmp_path / "bench.cir").write_text(blocks["spice"])
    (tmp_path / "problem.toml").write_text(blocks["toml"])
    command = [sys.executable, "-c", "from deap_lab.cli import main; main()", *blocks["sh"].split()[1:]]
    done = subprocess.run(
        [*command, "--workers", "1"], cwd=tmp_path, capture_output=True, text=True, timeout=280
    )
    assert done.stdout.startswith("Solved"), done.stdout + done.stderr
    assert all((tmp_path / name).exists() for name in re.findall(r"source/\w+\.\w+", page))
