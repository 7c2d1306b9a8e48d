"""Analog circuits: netlists, test benches, decoding, simulation, goals and delivery."""

from .._individual import Individual
from ._coding.decode import decode
from ._coding.encode import encode
from ._coding.parts import CircuitSet, Part, device_set
from ._delivery.choice import Verdict, choose, confirm, finish, finish_front
from ._delivery.plots import plot_front, plot_goal
from ._delivery.pruning import prune
from ._delivery.series import snap
from ._delivery.spread import Spread, spread
from ._problem.file import ProblemFile
from ._problem.goal import Goal
from ._problem.specification import Score, Specification
from ._search.lineages import DesignSearch, eaDesign
from ._search.pareto import ParetoSearch, objectives
from .devices.terms import Unsupported
from .netlist.bench import Testbench
from .netlist.builtin import BC846B, BC856B
from .netlist.cards import DeckWarning
from .netlist.netlist import Netlist, Subcircuit
from .netlist.parts import Element, Model
from .simulation.analysis import Analysis
from .simulation.circuit import Circuit
from .simulation.ngspice.process import NgspiceMissing, ngspice_available
from .simulation.ngspice.simulator import Ngspice
from .simulation.result import Result

__all__ = [
    "BC846B",
    "BC856B",
    "Analysis",
    "Circuit",
    "CircuitSet",
    "DeckWarning",
    "DesignSearch",
    "Element",
    "Goal",
    "Individual",
    "Model",
    "Netlist",
    "Ngspice",
    "NgspiceMissing",
    "ParetoSearch",
    "Part",
    "ProblemFile",
    "Result",
    "Score",
    "Specification",
    "Spread",
    "Subcircuit",
    "Testbench",
    "Unsupported",
    "Verdict",
    "choose",
    "confirm",
    "decode",
    "device_set",
    "eaDesign",
    "encode",
    "finish",
    "finish_front",
    "ngspice_available",
    "objectives",
    "plot_front",
    "plot_goal",
    "prune",
    "snap",
    "spread",
]
