"""The memory of a run and its workers over a million evaluations.

python benchmarks/speed/memory.py [--evaluations N] [PROBLEM [OPTION ...]]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import LAB, QUIET

from deap_lab.folder import CHECKPOINT, Folder


def megabytes(pid: int) -> float:
    """Of a process and its descendants, with shared pages counted once."""
    own = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(own) / 1024 + sum(megabytes(int(child)) for child in children)


def main(words: list[str], evaluations: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--seed", "1", "--evaluations", str(evaluations), "--keep-going", "--out", scratch]
        process = subprocess.Popen([LAB, "run", *words, *options], **QUIET)
        folder, due = Folder(Path(scratch)), 1
        print("evaluations  memory (MB)  checkpoint (kB)")
        while process.poll() is None:
            time.sleep(1)
            done = folder.spent(folder.checkpoint()[1]) if folder.has(CHECKPOINT) else 0
            if due <= done < 0.99 * evaluations:
                size = (folder.path / CHECKPOINT).stat().st_size / 1000
                print(f"{done:>11,}  {megabytes(process.pid):>11.1f}  {size:>15.0f}", flush=True)
                due = done + evaluations // 20
        sys.exit(process.returncode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--evaluations", type=int, default=1_000_000)
    given, words = parser.parse_known_args()
    main(words or ["voltage-reference", "--search", "paper"], given.evaluations)
