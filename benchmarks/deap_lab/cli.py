"""The `deap-lab` command. Whatever is slow to import is imported by the subcommand that needs it."""

import argparse
import errno
import io
import json
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from deap_lab import cluster
from deap_lab.messages import use_one_thread
from deap_lab.plan import Limits, Plan
from deap_lab.problem import Options
from deap_lab.problems import PROBLEMS
from deap_lab.workers import Workers


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 1 after a failure, 2 for bad usage, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks ± must not fail a finished run.
        sys.stdout.reconfigure(errors="replace")
    status = _status(argv)
    if cluster.launched():
        cluster.leave(status)
    return status


def _status(argv: Sequence[str] | None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        use_one_thread()
        return arguments.command(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        print("\nStopped. If the work had begun, `deap-lab resume` continues it.", file=sys.stderr)
        return 130
    except (ValueError, OSError) as error:
        if sys.flags.dev_mode:
            raise
        print(f"deap-lab: error: {_explain(error)}", file=sys.stderr)
        return 1


def _explain(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.filename):
        return str(error)
    message = f"{error.filename}: {error.strerror}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message += ". The last checkpoint is whole: make room, then use `deap-lab resume`"
    return message


def _list(_: argparse.Namespace) -> int:
    from deap_lab import suite

    print("Problems (encodings, the default first):")
    for name, entry in PROBLEMS.items():
        print(f"  {name:<25}{', '.join(entry.encodings):<10}{entry.summary}")
    print(f"  {'FILE.toml':<25}{'age':<10}a circuit problem of your own")
    print(f"  {'FILE.py':<25}{'any':<10}a fitness function or a toolbox of your own\n\nSuites:")
    for name in suite.NAMED:
        print(f"  {name:<12}{suite.description(name)}")
    print(f"  {'FILE.toml':<12}a suite of your own")
    return 0


@contextmanager
def _working(given: argparse.Namespace) -> Iterator[Workers]:
    from deap_lab.clock import noticing_compilation

    with noticing_compilation(), Workers(given.workers) as workers:
        yield workers


def _run(given: argparse.Namespace) -> int:
    from deap_lab import single

    with _working(given) as workers:
        options = Options(given.problem, given.encoding, given.search, given.data, dict(given.set))
        seed = secrets.randbelow(1_000_000) if given.seed is None else given.seed
        plan, problem = Plan.with_problem(options, seed, _limits(given), given.islands)
        return single.start(plan, problem, given.out, workers, given.report)


def _limits(given: argparse.Namespace) -> Limits:
    return Limits(given.evaluations, given.seconds, given.keep_going)


def _resume(given: argparse.Namespace) -> int:
    from deap_lab import campaign, folder, single

    path = given.folder.parent if given.folder.name in (folder.CHECKPOINT, folder.SUITE) else given.folder
    resume = campaign.resume if folder.Folder(path).has(folder.SUITE) else single.resume
    with _working(given) as workers:
        return resume(path, _limits(given), given.file, workers, given.report)


def _suite(given: argparse.Namespace) -> int:
    from deap_lab import campaign, suite

    overrides: dict[str, Any] = {} if given.seeds is None else {"seeds": given.seeds}
    with _working(given) as workers:
        series = suite.load(given.name, overrides, _limits(given), given.data)
        return campaign.start(given.name, series, given.out, workers, given.report)


def _whole(least: int) -> Callable[[str], int]:
    """A parser of whole numbers from `least` up, which may be written as 5e6 or 5_000_000."""

    def number(text: str) -> int:
        value = int(text) if text.isdecimal() else float(text)
        if not (least <= value < 2**63 and value % 1 == 0):
            raise argparse.ArgumentTypeError(f"{text} is not a whole number from {least} to 9e18")
        return int(value)

    return number


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1e9:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number of seconds above 0")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deap-lab", description="Evolve circuits, neural networks and gene networks with AGE and CGE."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Callable[[argparse.Namespace], int], summary: str) -> Callable[..., Any]:
        subparser = commands.add_parser(function.__name__.lstrip("_"), help=summary, description=summary)
        subparser.set_defaults(command=function)
        return subparser.add_argument

    command(_list, "name the built-in problems and suites")

    run = command(_run, "evolve a solution to one problem")
    run("problem", metavar="PROBLEM", help="a name from `deap-lab list`, a circuit problem file, or FILE.py")
    run("--encoding", choices=["age", "cge"], help="default: the problem's first")
    run("--search", choices=["default", "paper"], default="default", help="our best, or the paper's own")
    run("--seed", type=_whole(0), metavar="N", help="fixes the run exactly (default: drawn and recorded)")
    run("--data", type=Path, metavar="FILE", help="your picture, time series or model library")
    run("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a problem's setting")
    run("--islands", type=_whole(1), default=1, metavar="N", help="evolve N populations, with migration")
    run("--out", type=Path, metavar="DIR", help="a new or empty folder (default: one under runs/)")

    resume = command(_resume, "continue a run or a suite, or extend its budget")
    resume("folder", type=Path, metavar="DIR")
    resume("--file", type=Path, metavar="FILE.py", help="go on with your Python file, now moved or changed")

    many = command(_suite, "run problems × seeds × searches, and tabulate them")
    many("name", metavar="NAME", help="a name from `deap-lab list`, or a suite file")
    many("--seeds", metavar="SEEDS", help="instead of the suite's: a count, 101-120 or 3,5,8")
    many("--data", type=Path, metavar="FILE", help="for the problems that need it: the sky130 library")
    many("--out", type=Path, metavar="DIR", help="continued if it exists (default: runs/NAME)")

    for option in (run, resume, many):
        option("--evaluations", type=_whole(1), metavar="N", help="the total budget of a run")
        option("--seconds", type=_seconds, metavar="N", help="the total time of a run's search")
        option("--keep-going", action="store_true", help="use the whole budget, even once solved")
        option("--workers", type=_whole(1), metavar="N", help="default: every core; SCOOP has its own -n")
        option("--no-report", dest="report", action="store_false", help="save the time of report.html")
    return parser
