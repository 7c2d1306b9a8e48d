"""Analog circuits: netlists, test benches, decoding, simulation, goals and delivery."""

from ._analysis import Analysis
from ._bench import Testbench
from ._builtin import BC846B, BC856B
from ._circuit import Circuit
from ._decode import decode
from ._delivery import Verdict, choose, confirm, finish, finish_front
from ._encode import encode
from ._goal import Goal
from ._models import Unsupported
from ._netlist import Element, Model, Netlist, Subcircuit
from ._ngspice import Ngspice
from ._ngspice_process import NgspiceMissing, ngspice_available
from ._pareto import ParetoSearch, objectives
from ._parts import CircuitSet, Part, device_set
from ._plots import plot_front, plot_goal
from ._problem_file import ProblemFile
from ._pruning import prune
from ._result import Result
from ._search import DesignSearch, eaDesign
from ._series import snap
from ._specification import Score, Specification
from ._spread import Spread, spread

__all__ = [
    "BC846B",
    "BC856B",
    "Analysis",
    "Circuit",
    "CircuitSet",
    "DesignSearch",
    "Element",
    "Goal",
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
