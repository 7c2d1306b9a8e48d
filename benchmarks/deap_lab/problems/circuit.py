"""Circuit problems: the three of the AGE paper, and any problem file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deap_age import circuit
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems.circuit_searches import PAPER_SETTINGS, paper_search

_SHIPPED = ("voltage-reference", "temperature-sensor", "gaussian")
_BUDGET = 150_000


def build(options: Options) -> "CircuitProblem":
    if options.encoding not in (None, "age"):
        raise ValueError("circuits are evolved with --encoding age only")
    if options.data is not None:
        raise ValueError("a circuit problem takes no --data; name curves in its problem file")
    if options.search not in ("default", "paper"):
        raise ValueError(f"unknown search {options.search!r}; choose default or paper")
    shipped = options.problem in _SHIPPED
    path = Path(__file__).parent / "data" / f"{options.problem}.toml" if shipped else Path(options.problem)
    file = circuit.ProblemFile.load(path)
    return CircuitProblem(replace(file, inputs=[]) if shipped else file, options)


class CircuitProblem:
    encoding = "age"
    stops_when_solved = False

    def __init__(self, file: circuit.ProblemFile, options: Options) -> None:
        self.file, self.spec, self.inputs = file, file.spec, file.inputs
        self.budget = file.evaluations or _BUDGET
        self.paper, self.settings = options.search == "paper", options.settings
        known = PAPER_SETTINGS if self.paper else ()
        for key in self.settings.keys() - known:
            raise ValueError(f"unknown setting {key!r}; this search has {', '.join(known) or 'none'}")
        if self.paper and file.pareto:
            raise ValueError("the paper's search has one objective; drop --search paper, or pareto = true")

    def search(self, map: Map) -> Search:
        return paper_search(self.spec, map, None, self.settings)

    def finished(self, search: Search) -> bool:
        return min(individual.fitness.values[0] for individual in search.population) == 0

    def describe(self, individual: Any) -> dict[str, float]:
        devices = len(circuit.decode(individual, self.spec.dset).design.kinds)
        return {"genome_length": sum(map(len, individual)), "devices": devices}

    def _candidates(self, search: Any) -> list[Any]:
        """The search's good individuals, best first, one for each circuit."""
        ranked = sorted([*search.population, *search.archive], key=lambda each: each.fitness.values)
        return list({circuit.decode(each, self.spec.dset).key: each for each in reversed(ranked)}.values())[
            ::-1
        ]

    def deliver(self, search: Search) -> Outcome:
        spec, file = self.spec, self.file
        candidates = self._candidates(search)
        place, evolved = circuit.choose((circuit.decode(each, spec.dset) for each in candidates), spec)
        final = circuit.finish(evolved, file.series)
        spread = circuit.spread(final.circuit, spec, file.part_tolerance)
        metrics = final.metrics()
        metrics |= {
            f"unpruned_{key}": evolved.metrics()[key] for key in ("transistors", "resistors", "parts")
        }
        outcome = Outcome(final.solved, metrics, {"best.cir": spec.to_spice(final.circuit)})
        outcome.files["unpruned.cir"] = spec.to_spice(evolved.circuit)
        outcome.details = {
            "ngspice": {
                "checked": final.confirmed is not None,
                "confirmed": bool(final.confirmed),
                "rejected": place,
            },
            "unpruned": evolved.metrics(),
            "search_best": spec.evaluate(candidates[0])._asdict(),
            "spread": spread.summary(),
        }
        return outcome
