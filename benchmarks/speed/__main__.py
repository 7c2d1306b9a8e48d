"""Print the speed table: `python benchmarks/speed [AREA...]`. Run it on an idle machine."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

from timing import Row

HERE = Path(__file__).parent
AREAS = [path.stem for path in sorted(HERE.glob("*.py")) if "\ndef rows(" in path.read_text()]


def duration(seconds: float) -> str:
    unit, scale = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3)) if seconds >= s), ("µs", 1e-6))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def line(row: Row) -> str:
    peer = ratio = target = ""
    if row.peer_seconds is not None:
        times = row.peer_seconds / row.seconds
        peer, ratio = f"{row.peer}, {duration(row.peer_seconds)}", f"{float(f'{times:.3g}'):g}×"
        if row.target is not None:
            target = f"{row.target:.3g}×" + (" **missed**" if times < row.target else "")
    return "| " + " | ".join([row.work, duration(row.seconds), peer, ratio, target, row.note]) + " |"


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--rows-of"]:
        for row in importlib.import_module(arguments[1]).rows():
            print(line(row), flush=True)
        return 0
    if unknown := set(arguments) - set(AREAS):
        sys.exit(f"unknown area {unknown.pop()!r}; choose from {', '.join(AREAS)}")
    print("| Work | Time | Peer | Ratio | Target | Note |\n|---|---|---|---|---|---|", flush=True)
    # Each area gets its own process, since ngspice's library can be set up only once in each.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    commands = ([sys.executable, str(HERE), "--rows-of", area] for area in arguments or AREAS)
    return int(any([subprocess.run(command, env=environment).returncode for command in commands]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
