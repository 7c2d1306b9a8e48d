"""Kill a run 20 times at random moments, and compare what `resume` makes of it with an unbroken run.

    python benchmarks/speed/kills.py [--kills N] [PROBLEM [OPTION ...]]

Each kill is a SIGKILL of the first process alone or of its whole group. When the run ends, it is compared
and begun again, until there have been enough. A run should last 15 s or more, to have checkpoints.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import LAB, QUIET, outcomes

from deap_lab.folder import CHECKPOINT, Folder

LONGEST_LIFE = 9.0


def main(words: list[str], wanted: int) -> bool:
    run = [LAB, "run", *words, "--seed", "1", "--no-report", "--out"]
    kills, verdicts = 0, []
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*run, f"{scratch}/unbroken"], check=True, **QUIET)
        while kills < wanted:
            folder, kept = Folder(Path(scratch, str(len(verdicts)))), []
            while True:
                command = [LAB, "resume", "--no-report"] if folder.has(CHECKPOINT) else run
                process = subprocess.Popen([*command, folder.path], start_new_session=True, **QUIET)
                try:
                    if process.wait(random.uniform(0, LONGEST_LIFE) if kills < wanted else None):
                        raise RuntimeError(f"failed: {process.args}")
                    break
                except subprocess.TimeoutExpired:
                    random.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
                    process.wait()
                    kills += 1
                    kept.append(folder.spent(folder.checkpoint()[1]) if folder.has(CHECKPOINT) else 0)
            verdicts.append(outcomes(folder.path) == outcomes(Path(scratch, "unbroken")))
            print(f"{'Exact' if verdicts[-1] else 'DIFFERENT'} after kills that left {kept} evaluations")
    print(f"{kills} kills; {sum(verdicts)} of {len(verdicts)} runs equal the unbroken one")
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=20)
    given, words = parser.parse_known_args()
    sys.exit(not main(words or ["voltage-reference"], given.kills))
