"""Analog circuits: netlists, test benches, decoding, simulation, goals and delivery."""

from .._individual import Individual
from .coding.decode import decode
from .coding.devices import CircuitSet, device_set
from .coding.encode import encode
from .coding.topology import fixed_topology
from .delivery.choice import choose, finish, finish_front
from .delivery.plots import plot_front, plot_goal
from .delivery.policy import may_end
from .delivery.pruning import prune
from .delivery.results import Delivery, deliver
from .delivery.series import snap
from .delivery.spread import Spread, spread
from .delivery.verdict import Verdict, confirm
from .design.annealing import Annealing
from .design.draft import Draft
from .design.moves import MOVES
from .devices.components import Part
from .devices.terms import Unsupported
from .evolution.lineages import DesignSearch, Lineages, design_toolbox, eaDesign
from .evolution.operators import cost, mutDesign, mutRestart, mutSize, mutStructure
from .evolution.paper import PaperSearch
from .evolution.pareto import Front, ParetoSearch, objectives
from .evolution.searches import default_search, paper_search
from .goals.datasheet import Rules
from .goals.goal import Goal
from .goals.objective import Prices
from .netlist.bench import Testbench
from .netlist.builtin import BC846B, BC856B
from .netlist.cards import DeckWarning
from .netlist.netlist import Netlist, Subcircuit
from .netlist.parts import Element, Model
from .problem.file import ProblemFile
from .problem.specification import Score, Specification
from .simulation.analysis import Analysis
from .simulation.circuit import Circuit
from .simulation.ngspice.process import NgspiceMissing, ngspice_available
from .simulation.ngspice.simulator import Ngspice
from .simulation.result import Result

__all__ = [
    "BC846B",
    "BC856B",
    "MOVES",
    "Analysis",
    "Annealing",
    "Circuit",
    "CircuitSet",
    "DeckWarning",
    "Delivery",
    "DesignSearch",
    "Draft",
    "Element",
    "Front",
    "Goal",
    "Individual",
    "Lineages",
    "Model",
    "Netlist",
    "Ngspice",
    "NgspiceMissing",
    "PaperSearch",
    "ParetoSearch",
    "Part",
    "Prices",
    "ProblemFile",
    "Result",
    "Rules",
    "Score",
    "Specification",
    "Spread",
    "Subcircuit",
    "Testbench",
    "Unsupported",
    "Verdict",
    "choose",
    "confirm",
    "cost",
    "decode",
    "default_search",
    "deliver",
    "design_toolbox",
    "device_set",
    "eaDesign",
    "encode",
    "finish",
    "finish_front",
    "fixed_topology",
    "may_end",
    "mutDesign",
    "mutRestart",
    "mutSize",
    "mutStructure",
    "ngspice_available",
    "objectives",
    "paper_search",
    "plot_front",
    "plot_goal",
    "prune",
    "snap",
    "spread",
]
