"""Size each textbook circuit, with every value 30% off, through the command; print a table.

    python benchmarks/results/datasheets/sizing.py OUT [PROBLEM ...] [--library sky130.lib.spice]

A run that OUT already holds is not repeated. Without a library, `ota` and `opamp` are left out. Times are
those of the whole command, from its start to its last file. `--judge SCRIPT` names an independent judge:
`SCRIPT PROBLEM.toml design.lib BUILDS` prints each goal's name with its least and its greatest value.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from starts import FOUNDRY, MATCHED, write_problem


def run(name: str, seed: int, folder: Path, options: argparse.Namespace) -> dict:
    shutil.rmtree(folder, ignore_errors=True)
    problem = write_problem(name, seed, folder / "problem", options.library)
    command = ["deap-lab", "run", problem, "--seed", str(seed), "--out", folder / "run"]
    command += ["--workers", str(options.workers), "--evaluations", str(options.evaluations)]
    before, start = os.times(), time.monotonic()
    with (folder / "console.txt").open("w") as console:
        subprocess.run(command, stdout=console, stderr=console, check=True)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return {"wall": time.monotonic() - start, "cpu": processor}


def judged(name: str, folder: Path, options: argparse.Namespace) -> dict:
    files = folder / "problem" / f"{name}.toml", folder / "run" / "design.lib"
    said = subprocess.run(
        [sys.executable, options.judge, *files, str(options.builds)], capture_output=True, text=True
    )
    return {"accepted": not said.returncode, "said": said.stdout}


def difference(said: str, result: dict) -> float:
    """The largest difference in a goal's figure at its worse end, as a share of that or of its margin."""
    found = []
    for title, figures in result["goals"].items():
        least, most = re.search(rf"(?m)^{re.escape(title.partition(': ')[2])} +(\S+) +(\S+)", said).groups()
        pairs = (figures["least"], float(least)), (figures["most"], float(most))
        ours, theirs = min(pairs, key=lambda pair: abs(pair[0] - figures["worst"]))
        found.append(abs(ours - theirs) / max(abs(ours), abs(figures["margin"] or 0)))
    return max(found)


def remembered(path: Path, make, *arguments) -> dict:
    if not path.exists():
        path.write_text(json.dumps(make(*arguments), indent=1))
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--library", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--evaluations", type=int, default=150_000)
    parser.add_argument("--judge")
    parser.add_argument("--builds", type=int, default=30)
    options = parser.parse_intermixed_args()
    print(
        "| Problem | Seed | Solved | Evaluations | Yield | Wall time (s) | CPU time (s) | Judge |\n"
        + "|---" * 8
        + "|"
    )
    for name in options.problems or [name for name in MATCHED if options.library or name not in FOUNDRY]:
        for seed in options.seeds:
            folder = options.out / f"{name}-{seed}"
            times = remembered(folder / "times.json", run, name, seed, folder, options)
            result, opinion = json.loads((folder / "run" / "result.json").read_text()), ""
            if options.judge:
                found = remembered(folder / "judge.json", judged, name, folder, options)
                opinion = f"{'accepts' if found['accepted'] else 'REJECTS'}; {found['said'].splitlines()[-1]}"
                opinion += f"; figures within {difference(found['said'], result):.2%}"
            share = result["metrics"]["yield"]
            cells = [name, seed, "yes" if result["solved"] else "no", f"{result['evaluations']:,}"]
            cells += [
                "–" if share is None else f"{share:.1%}",
                f"{times['wall']:.1f}",
                f"{times['cpu']:.1f}",
                opinion,
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
