"""Two workers against one, for a circuit run, a suite and a gym run, under the pool and under SCOOP.

    python benchmarks/speed/scaling.py [SECONDS] [circuit] [gym]

Run it on an idle machine. Budgets are sized so that one worker takes about SECONDS (default 20), and
each of the two parts takes about five times that. The gym part needs Box2D.
The ceiling is what two independent one-worker commands reach.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import LAB, QUIET, outcomes, result, under_scoop


def wall(*commands: list[str]) -> float:
    """Seconds until all the commands, started together, have ended."""
    start = time.perf_counter()
    for process in [subprocess.Popen(command, **QUIET) for command in commands]:
        if process.wait():
            raise RuntimeError(f"failed: {process.args}")
    return time.perf_counter() - start


def sized(words: list[str], trial: int, seconds: float, scratch: Path) -> int:
    """The budget on which a run's search takes about `seconds`. It also fills the kernel cache."""
    for attempt in "ab":
        out = scratch / f"trial-{trial}{attempt}"
        wall([LAB, *words, "--evaluations", str(trial), "--workers", "1", "--no-report", "--out", str(out)])
    return round(trial * seconds / result(out)["seconds"])


def compare(title: str, words: list[str], home: Path) -> None:
    def lab(name: str, *more: str) -> list[str]:
        return [LAB, *words, "--no-report", "--out", str(home / name), *more]

    one = wall(lab("one", "--workers", "1"))
    ceiling = 2 * one / wall(lab("left", "--workers", "1"), lab("right", "--workers", "1"))
    print(f"{title}: {one:.1f} s on one worker; two independent commands reach {ceiling:.2f}×", flush=True)
    for engine, command in ("pool", lab("pool", "--workers", "2")), ("SCOOP", under_scoop(2) + lab("SCOOP")):
        line = f"  {engine:<6}{one / wall(command):.2f}× for the whole command"
        if words[0] == "run":
            line += (
                f", {result(home / 'one')['seconds'] / result(home / engine)['seconds']:.2f}× for its search"
            )
        same = outcomes(home / engine) == outcomes(home / "one")
        print(f"{line}; {'the same result' if same else 'A DIFFERENT RESULT'}", flush=True)


def gym(seconds: float, scratch: Path) -> None:
    run = ["run", "gym", "--set", "env=LunarLander-v3", "--seed", "1"]
    wall([LAB, *run, "--evaluations", "20", "--no-report", "--out", str(scratch / "warm")])
    steps = round(seconds * 35_000)
    compare(f"A LunarLander run of {steps:,} steps", [*run, "--set", f"steps={steps}"], scratch / "gym")


def circuit(seconds: float, scratch: Path) -> None:
    run = ["run", "voltage-reference", "--seed", "1"]
    budget = sized(run, 10_000, seconds, scratch)
    compare(f"A circuit run of {budget:,} evaluations", [*run, "--evaluations", str(budget)], scratch / "run")

    budget = sized([*run, "--search", "paper"], 8_000, seconds / 24, scratch)
    suite = scratch / "scaling.toml"
    suite.write_text(
        f'problems = "voltage-reference"\nsearches = "paper"\nseeds = 16\nevaluations = {budget}'
    )
    compare(f"A suite of 16 runs of {budget:,} evaluations", ["suite", str(suite)], scratch / "suite")


if __name__ == "__main__":
    parts = {"circuit": circuit, "gym": gym}
    numbers = [float(word) for word in sys.argv[1:] if word not in parts]
    with tempfile.TemporaryDirectory() as folder:
        for name in [word for word in sys.argv[1:] if word in parts] or parts:
            parts[name](numbers[0] if numbers else 20, Path(folder))
