"""The table of generated networks in README.md. None of them was used to choose the method."""

import random
import statistics

from deap_common.search import drive
from deap_lab import problems
from deap_lab.problem import Options

CASES = [
    ("10 genes, 5 series", 20, 40_000, "default", {"knockouts": 0}),
    ("10 genes, 5 series, the paper's search", 20, 40_000, "paper", {"knockouts": 0}),
    ("10 genes, knockouts", 20, 16_000, "default", {"series": 0}),
    ("10 genes, 5 series and knockouts", 20, 16_000, "default", {}),
    ("30 genes, 10 series", 3, 48_000, "default", {"genes": 30, "series": 10, "knockouts": 0}),
    ("100 genes, knockouts", 3, 32_000, "default", {"genes": 100, "series": 0}),
]


def measure(network: int, evaluations: int, form: str, settings: dict[str, int]) -> dict[str, float]:
    random.seed(network)
    problem = problems.build(Options("gene-network", search=form, settings=settings | {"network": network}))
    search = problem.search(map)
    drive(search, None, max_evaluations=evaluations)
    return problem.deliver(search).metrics


if __name__ == "__main__":
    print(
        "| Data | Networks | Evaluations | AUPR: mean (range) | Ridge regression | z-score |\n"
        + "|---" * 6
        + "|"
    )
    for label, count, *case in CASES:
        runs = [measure(network, *case) for network in range(101, 101 + count)]
        areas = [run["aupr"] for run in runs]
        ours = f"{statistics.mean(areas):.2f} ({min(areas):.2f} to {max(areas):.2f})"
        peers = " | ".join(
            f"{statistics.mean(run[key] for run in runs):.2f}" if key in runs[0] else ""
            for key in ("ridge_aupr", "zscore_aupr")
        )
        print(f"| {label} | {count} | {case[0]:,} | {ours} | {peers} |", flush=True)
