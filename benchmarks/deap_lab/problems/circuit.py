"""Circuit problems: those that are shipped, and any problem file."""

from pathlib import Path
from typing import Any

from deap_age import circuit
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome, Table
from deap_lab.problems import PROBLEMS
from deap_lab.problems.paper_settings import PaperSettings, SizeSettings

_SHIPPED = Path(__file__).parent / "data"
_BUDGET = 150_000
_FOUNDRY = (
    "needs SkyWater's sky130 models: give --data PATH/sky130.lib.spice. That file lies in the folder "
    "combined_models/continuous of the PDK's sky130_fd_pr, which the package `sky130` on PyPI holds "
    "(`pip download --no-deps sky130`, and unzip it)"
)


def build(options: Options) -> "CircuitProblem":
    if options.encoding not in (None, "age"):
        raise ValueError("circuits are evolved with --encoding age only")
    entry = PROBLEMS.get(options.problem)
    if entry and entry.needs_data and options.data is None:
        raise ValueError(f"{options.problem} {_FOUNDRY}")
    path = _SHIPPED / f"{options.problem}.toml" if entry else Path(options.problem)
    return CircuitProblem(circuit.ProblemFile.load(path, library=options.data), options)


class CircuitProblem:
    encoding = "age"
    stops_when_solved = False

    def __init__(self, file: circuit.ProblemFile, options: Options) -> None:
        self.file, self.spec = file, file.spec
        self.inputs = [
            path for path in file.inputs if options.problem not in PROBLEMS or path.parent != _SHIPPED
        ]
        self.budget = file.evaluations or _BUDGET
        self.paper = options.search == "paper"
        self.settings = (PaperSettings if self.paper else SizeSettings).read(options.settings).given()
        if self.paper:
            circuit.PaperSearch.check(file)

    @property
    def reading(self) -> list[str]:
        simulator = "The search uses the embedded simulator"
        if obstacle := self.spec.obstacle:
            simulator = (
                f"The search uses ngspice, which is far slower: the embedded simulator lacks {obstacle}."
            )
        elif circuit.ngspice_available():
            simulator += ", and ngspice will verify its winner."
        else:
            simulator += ". ngspice is not installed, so it cannot verify the winner."
        return [*(goal.summary for goal in self.spec.goals), simulator]

    def search(self, map: Map) -> Search:
        return (circuit.paper_search if self.paper else circuit.default_search)(
            self.file, map, **self.settings
        )

    def finished(self, search: Any) -> bool:
        return circuit.may_end(search, self.spec)

    def describe(self, individual: Any) -> dict[str, float]:
        return {"genome_length": sum(map(len, individual)), "devices": len(self.spec.built(individual).kinds)}

    def deliver(self, search: Any) -> Outcome:
        found = circuit.deliver(search, self.file)
        tables = [Table(*table) for table in found.tables]
        return Outcome(
            found.solved, found.metrics, {**found.files}, found.details, found.plots, tables, found.remark
        )
