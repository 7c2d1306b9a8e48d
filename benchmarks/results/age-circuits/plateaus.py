"""Continue the runs that ended behind the paper under other rulings: `python plateaus.py SUITE_FOLDER`.

Each goes on from its last checkpoint. The squared errors go to `plateaus.csv`; rows that it has are kept.
"""

import csv
import math
import statistics
import sys
import tomllib
from dataclasses import replace
from multiprocessing import Pool
from pathlib import Path

import deap_lab
from deap_common.files import csv_text, write_atomic
from deap_lab.folder import Folder
from deap_lab.run import Run

TABLE = Path(__file__).with_name("plateaus.csv")
EVALUATIONS = 100_000
PUBLISHED = tomllib.loads((Path(deap_lab.__file__).parent / "data" / "published.toml").read_text("utf-8"))
PAPER_KOZA = {
    problem: record["koza"]
    for problem, records in PUBLISHED.items()
    for record in records
    if record["series"] == "AGE paper" and "koza" in record
}
RULINGS = {
    group["label"]: group.get("settings", {})
    for group in tomllib.loads(TABLE.with_name("rulings.toml").read_text("utf-8"))["group"]
    if "port_copies" not in group.get("settings", {})  # It shapes only the first generation.
}


def is_behind(run: Path) -> bool:
    result = Folder(run).result()
    return bool(result and result["finished"] and result["unpruned"]["koza"] > PAPER_KOZA[result["problem"]])


def continued(task: tuple[Path, str]) -> dict:
    folder, ruling = task
    plan, progress = Folder(folder).checkpoint()
    run = Run(replace(plan, settings=RULINGS[ruling], budget=progress["evaluations"] + EVALUATIONS), progress)
    before = run.best.fitness.values[0]
    run.advance(math.inf)
    return {"run": folder.name, "ruling": ruling, "before": before, "after": run.best.fitness.values[0]}


if __name__ == "__main__":
    rows = list(csv.DictReader(TABLE.read_text().splitlines())) if TABLE.exists() else []
    done = {(row["run"], row["ruling"]) for row in rows}
    runs = filter(is_behind, sorted(Path(sys.argv[1]).glob("*-seed*")))
    tasks = [(run, ruling) for run in runs for ruling in RULINGS if (run.name, ruling) not in done]
    with Pool() as pool:
        for row in pool.imap(continued, tasks):
            rows.append(row)
            write_atomic(TABLE, csv_text(rows))
    for ruling in RULINGS:
        cuts = [1 - float(row["after"]) / float(row["before"]) for row in rows if row["ruling"] == ruling]
        print(f"{ruling}: {len(cuts)} runs; median cut {statistics.median(cuts):.1%}, most {max(cuts):.1%}")
