"""Write api.md from the packages' public names and docstrings: `python docs/make_api.py`."""

import importlib
import inspect
from pathlib import Path
from typing import Any

PAGES = {
    "deap_age": "age.md",
    "deap_age.circuit": "circuits.md",
    "deap_age.neural": "age.md#neural-networks",
    "deap_age.grn": "gene-networks.md",
    "deap_cge": "cge.md",
    "deap_cge.embryogeny": "cge.md#embryogeny",
    "deap_lab": "running.md",
}
HEAD = """# API

Every public name, with its required arguments; `…` stands for optional ones. `help(name)` has the rest.
As in DEAP, `gen…` makes a genome, `mut…` and `cx…` edit in place and return tuples, `sel…` selects, and `ea…`
returns `(population, logbook)`. All draw from the global random generators. `make_api.py` writes this page.
"""


def row(name: str, value: Any) -> str:
    if name.isupper() and not isinstance(value, type):
        return f"| `{name}` | A constant: `{type(value).__name__}`. |"
    summary = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split()).replace("|", "\\|")
    if summary.startswith(f"{name}("):  # A named tuple without a docstring.
        summary = "A record of these fields."
    if isinstance(value, type) and issubclass(value, Exception):
        return f"| `{name}` | {summary} |"
    parameters = inspect.signature(value).parameters.values()
    words = [
        "*" * (p.kind == p.VAR_POSITIONAL) + p.name
        for p in parameters
        if p.default is p.empty and p.kind != p.VAR_KEYWORD
    ]
    return f"| `{name}({', '.join(words + ['…'] * (len(words) < len(parameters)))})` | {summary} |"


def page() -> str:
    lines = [HEAD]
    for package, guide in PAGES.items():
        module = importlib.import_module(package)
        lines += [f"## {package}\n", f"See [the guide]({guide}).\n", "| Name | What it is |", "|---|---|"]
        lines += [*(row(name, getattr(module, name)) for name in sorted(module.__all__, key=str.lower)), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
