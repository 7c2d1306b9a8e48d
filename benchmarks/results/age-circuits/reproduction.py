"""The runs of the paper's algorithm, measured as the paper does: `python reproduction.py SUITE_FOLDER`.

It writes a row for each run's best circuit, unpruned, to `SUITE-unpruned.csv`, and prints each series.
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path

from scipy.stats import mannwhitneyu

import deap_age as age
from deap_common.files import csv_text
from deap_lab.folder import Folder

HERE = Path(__file__).parent


def measure(run: Path) -> dict:
    """A port is lost if no genome of the last checkpoint has a gene for it."""
    folder = Folder(run)
    result = folder.result()
    plan, progress = folder.checkpoint()
    dset, circuit = plan.build().spec.dset, result["unpruned"]
    genomes = [individual["genome"] for individual in progress["search"]["population"]]
    present = {gene.device for genome in genomes for gene in age.extract(genome, dset)}
    return {
        "series": run.name.rpartition("-seed")[0],
        **{key: result[key] for key in ("problem", "seed", "evaluations", "evaluations_to_best")},
        "hit_share": circuit["hits"] / circuit["points"],
        **{key: circuit[key] for key in ("koza", "squared_error", "transistors", "resistors")},
        "confirmed": result["ngspice"]["confirmed"],
        "rejected": result["ngspice"]["rejected"],
        "lost_ports": " ".join(port.name for port in dset.ports if port not in present),
    }


def summarise(runs: list[dict], as_ruled: list[dict] | None) -> str:
    def mean(key: str) -> float:
        return statistics.mean(run[key] for run in runs)

    koza = [run["koza"] for run in runs]
    line = (
        f"{len(runs)} runs, best at {mean('evaluations_to_best'):.3g}; hits {mean('hit_share'):.1%}; "
        f"Koza mean {mean('koza'):.3g}, median {statistics.median(koza):.3g}, "
        f"geometric mean {statistics.geometric_mean(koza):.3g}; "
        f"{mean('transistors'):.1f} transistors, {mean('resistors'):.1f} resistors; "
        f"{sum(bool(run['lost_ports']) for run in runs)} lost a port"
    )
    if as_ruled and as_ruled is not runs:
        errors = ([run["squared_error"] for run in each] for each in (runs, as_ruled))
        line += f"; p = {mannwhitneyu(*errors).pvalue:.2g} on the squared error"
    return line


suite = Path(sys.argv[1])
rows = [measure(result.parent) for result in sorted(suite.glob("*/result.json"))]
(HERE / f"{suite.name}-unpruned.csv").write_text(csv_text(rows))
series = defaultdict(list)
for row in rows:
    series[row["series"]].append(row)
for name, runs in series.items():
    print(f"{name}: {summarise(runs, series.get(runs[0]['problem'] + '-as-ruled-paper'))}")
