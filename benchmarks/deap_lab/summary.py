"""A result in words, for the terminal, the report and a suite's tables."""

from typing import Any

from deap_lab.console import figure
from deap_lab.problem import Table

_CONFIRMATIONS = {
    "confirmed": "ngspice confirms these figures",
    "contradicted": "ngspice does NOT confirm these figures",
    "unchecked": "ngspice has NOT checked these figures",
}


def confirmation(result: dict[str, Any]) -> str:
    """What ngspice said of a circuit, in one word."""
    said = result["ngspice"]
    return "confirmed" if said["confirmed"] else "contradicted" if said["checked"] else "unchecked"


def headline(result: dict[str, Any]) -> tuple[str, str]:
    """The verdict, and the rest of its sentence."""
    verdict = "Solved" if result["solved"] else "Not solved" if result["finished"] else "Not solved so far"
    if result["finished"] and not result.get("has_goal", True):
        verdict = "Finished"
    clauses = [f"after {result['evaluations']:,} evaluations and {result['seconds']:,.1f} s"]
    if result.get("remark"):
        clauses.append(result["remark"].rstrip("."))
    if "ngspice" in result:
        clauses.append(_CONFIRMATIONS[confirmation(result)])
    if not result["finished"]:
        clauses.append("the run was interrupted")
    return verdict, "; ".join(clauses) + "."


def summary(result: dict[str, Any]) -> str:
    """The headline, the problem's own tables and the metrics."""
    lines = [" ".join(headline(result))]
    for table in result.get("tables", ()):
        lines += ["", *_aligned(Table(**table))]
    lines += [""] * bool(result.get("tables"))
    lines += [f"  {name}: {figure(value)}" for name, value in result["metrics"].items()]
    return "\n".join(lines)


def _aligned(table: Table) -> list[str]:
    rows = [[" ".join(figure(cell).split()) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(["", *map(str.ljust, row, widths), "MISSED" * (number in table.missed)]).rstrip()
        for number, row in enumerate(rows, -1)
    ]
    return [table.title, *lines]
