"""The user's own problem, in a Python file: a node set or device set and a function, or a toolbox."""

from functools import partial
from pathlib import Path

import deap_age as age
import deap_cge as cge
from deap_common.fitness import merit
from deap_common.mistakes import SettingError
from deap_common.search import Search
from deap_lab.problem import Options, Outcome
from deap_lab.problems.own.definitions import Definitions
from deap_lab.problems.own.evolvers import AgeNetworks, CgeNetworks, Devices, Evolver
from deap_lab.problems.own.toolbox import WholeToolbox
from deap_lab.script import Script

_NOTHING = (
    "it must define `nset` or `dset` with a function `cost` or `fitness`, or else a `toolbox` with `evaluate`"
)


def build(options: Options) -> "OwnProblem":
    name = options.problem
    if options.data is not None:
        raise ValueError(f"{name} takes no --data: read your data within it")
    try:
        defined = Definitions.of(Script.at(Path(name)))
        evolver = _kind(defined)(defined, defined.SETTINGS | options.settings, options.search == "paper")
    except SettingError as error:
        raise ValueError(f"{name}: {error}") from None
    if options.encoding not in (None, evolver.encoding):
        raise ValueError(f"{name} fixes its own encoding, which is not {options.encoding}")
    return OwnProblem(Path(name).name, defined, evolver)


def _kind(defined: Definitions) -> type[Evolver]:
    if hasattr(defined.toolbox, "evaluate"):
        return WholeToolbox
    if defined.parts is None or not (defined.cost or defined.fitness):
        raise SettingError(_NOTHING)
    if isinstance(defined.parts, cge.NodeSet):
        return CgeNetworks
    if not isinstance(defined.parts, age.DeviceSet):
        raise SettingError(
            f"`nset` or `dset` is a {type(defined.parts).__name__}, not a node set or device set"
        )
    return AgeNetworks if isinstance(defined.parts, age.neural.NeuronSet) else Devices


class OwnProblem:
    def __init__(self, name: str, defined: Definitions, evolver: Evolver) -> None:
        self._defined, self._evolver, self._goal = defined, evolver, defined.SOLVED_AT
        self.encoding, self.budget = evolver.encoding, defined.EVALUATIONS
        self.stops_when_solved = self._goal is not None
        self.inputs: list[Path] = []
        self.search, self.describe = evolver.search, evolver.describe
        self.reading = [f"{name}: {evolver.reading}."]
        if defined.validate_:
            self.reading.append("The winner is chosen by `validate`.")
        if self._goal is not None:
            self.reading.append(
                f"It is solved at {self._goal:g} or {'more' if evolver.sign > 0 else 'less'}."
            )

    def _meets(self, value: float) -> bool:
        return self._goal is not None and self._evolver.sign * (value - self._goal) >= 0

    def _is_solved(self, figures: dict[str, float]) -> bool:
        return self._meets(figures.get("validation", next(iter(figures.values()))))

    def finished(self, search: Search) -> bool:
        """The search's own figure may be lucky, or fitted to the training data, so it is checked."""
        best = max(search.population, key=merit)
        if not self._meets(best.fitness.values[0]):
            return False
        return self._is_solved(self._evolver.judge(search)[1])

    def deliver(self, search: Search) -> Outcome:
        winner, figures = self._evolver.judge(search)
        outcome = Outcome(
            self._is_solved(figures), figures, {}, {} if self.stops_when_solved else {"has_goal": False}
        )
        self._evolver.export(outcome, winner, search)
        subject = self._evolver.subject
        if self._defined.metrics:
            try:
                outcome.metrics |= {
                    str(key): float(value) for key, value in self._defined.metrics(subject(winner)).items()
                }
            except (ValueError, TypeError, AttributeError) as error:  # It must not cost the run its winner.
                outcome.remark = "`metrics` failed, as result.json tells"
                outcome.details["metrics_error"] = str(error)
        if self._defined.plot:
            outcome.plots["Your plot"] = partial(self._defined.plot, subject(winner))
        return outcome
