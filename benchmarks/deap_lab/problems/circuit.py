"""Circuit problems: the three of the AGE paper, and any problem file."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from deap_age import circuit
from deap_common.files import csv_text
from deap_common.search import Search
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems.circuit_searches import check_settings, default_search, paper_search

_SHIPPED = ("voltage-reference", "temperature-sensor", "gaussian")
_BUDGET = 150_000
_SETTLED = 2

_fitness = attrgetter("fitness.wvalues")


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


def _effort(genome: Any) -> float:
    """What the paper's search pays to score a genome. Islands use it to make their epochs equally long."""
    return (2000 + sum(map(len, genome))) / 6000


class CircuitProblem:
    encoding = "age"
    stops_when_solved = False

    def __init__(self, file: circuit.ProblemFile, options: Options) -> None:
        self.file, self.spec, self.inputs = file, file.spec, file.inputs
        self.reading = [goal.summary for goal in self.spec.goals]
        self.budget = file.evaluations or _BUDGET
        self.paper = options.search == "paper"
        self.effort = _effort if self.paper else None
        self.settings = check_settings(options.settings, self.paper)
        if self.paper and file.pareto:
            raise ValueError("the paper's search has one objective; drop --search paper, or pareto = true")

    def search(self, map: Map) -> Search:
        return (paper_search if self.paper else default_search)(self.file, map, self.settings)

    def finished(self, search: Any) -> bool:
        if self.file.pareto:  # A front can still gain at its other sizes.
            return False
        best = max(search.population, key=_fitness)
        if self.paper:
            return best.fitness.values[0] == 0
        # The first circuit inside its bounds has parts to spare, so its lineage gets time to shed them.
        if search.stalled[search.population.index(best)] < _SETTLED:
            return False
        return self.spec.evaluate(best).koza == 0 and circuit.confirm(self._decode(best), self.spec).solved

    def describe(self, individual: Any) -> dict[str, float]:
        return {
            "genome_length": sum(map(len, individual)),
            "devices": len(self._decode(individual).design.kinds),
        }

    def _decode(self, individual: Any) -> Any:
        return self.spec.circuit(self.spec.built(individual))

    def _candidates(self, search: Any) -> list[Any]:
        """The search's good individuals, best first, one for each circuit."""
        found = sorted([*search.population, *getattr(search, "archive", ())], key=_fitness, reverse=True)
        distinct: dict[bytes, Any] = {}
        for individual in found:
            distinct.setdefault(self._decode(individual).key, individual)
        found = list(distinct.values())
        if self.file.pareto:
            found.sort(key=lambda each: (sum(each.fitness.values[:-1]), each.fitness.values[-1]))
        if not self.paper:
            found.sort(key=lambda each: self.spec.evaluate(each).hits < self.spec.points)
        return found

    def deliver(self, search: Any) -> Outcome:
        spec, file = self.spec, self.file
        candidates = self._candidates(search)
        rejected, evolved = circuit.choose(map(self._decode, candidates), spec)
        final = circuit.finish(evolved, file.series)
        start = circuit.confirm(file.start, spec) if file.start else None
        if start is not None and (kept := circuit.finish(start, file.series)).beats(final):
            final = kept
        spread = circuit.spread(final.circuit, spec, file.part_tolerance)
        unpruned = evolved.metrics()
        outcome = Outcome(
            final.solved,
            final.metrics()
            | {f"unpruned_{key}": unpruned[key] for key in ("transistors", "resistors", "parts")},
            {"best.cir": spec.to_spice(final.circuit), "unpruned.cir": spec.to_spice(evolved.circuit)},
            {
                "ngspice": {
                    "checked": final.confirmed is not None,
                    "confirmed": bool(final.confirmed),
                    "rejected": rejected,
                },
                "goals": {
                    title: {**score._asdict(), "points": goal.points}
                    for title, goal, score in zip(
                        self._titles, spec.goals, spec.goal_scores(final.values), strict=True
                    )
                },
                "spread": spread.summary(),
                "unpruned": unpruned,
                "search_best": spec.evaluate(candidates[0])._asdict(),
                **({"start": start.metrics()} if start else {}),
            },
        )
        if final.values is not None:
            for title, goal, at in zip(self._titles, spec.goals, spec.slices, strict=True):
                outcome.plots[title] = partial(
                    circuit.plot_goal, goal, final.values[at], builds=spread.values[:, at]
                )
        outcome.plots["Circuit"] = partial(final.circuit.draw, bench=spec.bench)
        if final.solved:
            self._add_smallest(outcome, candidates)
        if file.pareto:
            self._add_front(outcome, circuit.finish_front(map(self._decode, search.front), spec, file.series))
        return outcome

    @property
    def _titles(self) -> list[str]:
        return [f"Goal {number}: {goal.name}" for number, goal in enumerate(self.spec.goals, 1)]

    def _add_smallest(self, outcome: Outcome, candidates: list[Any]) -> None:
        """The winner spends parts on accuracy that the goals may not ask for."""
        spec = self.spec
        solved = [self._decode(each) for each in candidates if spec.evaluate(each).hits == spec.points]
        if solved:
            _, verdict = circuit.choose(sorted(solved, key=attrgetter("part_count")), spec)
            verdict = circuit.finish(verdict, self.file.series, allowance=1e9)
            if verdict.solved and verdict.metrics()["parts"] < outcome.metrics["parts"]:
                outcome.files["smallest.cir"] = spec.to_spice(verdict.circuit)
                outcome.details["smallest"] = verdict.metrics()

    def _add_front(self, outcome: Outcome, front: list[circuit.Verdict]) -> None:
        if not front:
            return
        rows = []
        for number, verdict in enumerate(front, 1):
            name, scores = f"front-{number:02}.cir", self.spec.goal_scores(verdict.values)
            outcome.files[name] = self.spec.to_spice(verdict.circuit)
            goals = {f"koza_goal_{at}": score.koza for at, score in enumerate(scores, 1)}
            rows.append({"file": name, "solved": verdict.solved, **goals, **verdict.metrics()})
        outcome.files["front.csv"] = csv_text(rows)
        outcome.plots["Pareto front"] = partial(circuit.plot_front, front)
        for at, title in enumerate(self._titles if len(self._titles) > 1 else ()):
            outcome.plots[f"Pareto front, {title}"] = partial(circuit.plot_front, front, goal=at)
