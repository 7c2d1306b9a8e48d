"""The CGE paper's robot arm: each joint's angle is a polynomial in t, with a network for each coefficient.

The coefficients of t⁰, t¹, … are large and cancel, so small independent errors in them ruin their sum.
The modules therefore learn the coefficients of orthonormal polynomials, whose squared errors simply add.
The subgenome of tᵏ then takes its own module and, through frozen jumpers, those of higher degree.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np

import deap_cge as cge
from deap_common.genome import PENALTY
from deap_common.network import Floats
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems import cge_setup
from deap_lab.problems.arm_dynamics import CONDITIONS, LIMITS, TIMES, sample, simulate

MODULE_NODES = cge.NodeSet(CONDITIONS, ["coefficient"], "tanh", output_activation="linear")
MODEL_NODES = cge.NodeSet([*CONDITIONS, "t"], ["angle1", "angle2", "velocity1", "velocity2"], "tanh")
SOLVED_RATIO = 1.3
_SETTINGS = cge.NeuroSettings(width=2, neurons=4)
"""The modules share the budget, and most need few neurons."""
_TRAINING, _UNSEEN = (500, 1), (1000, 2)  # How many trajectories, and their seed.
_FIGURE_4 = np.array([[0.05, 0.05, 0, 0, 0, 0], [0.05, 0, 0, 0, 0, 0]])

_sample = functools.cache(sample)


class _Coefficient:
    """One module's regression. The module sees inputs and a target of order 1."""

    def __init__(self, conditions: Floats, values: Floats) -> None:
        self.mean, self.spread = float(values.mean()), float(values.std())
        self.rows, self.wanted = conditions / LIMITS, (values - self.mean) / self.spread

    def __call__(self, individual: Any) -> tuple[float]:
        """Its share of the mean squared error of the angle, in rad²."""
        errors = cge.compile(individual, MODULE_NODES).predict(self.rows)[:, 0] - self.wanted
        return (self.spread**2 * float(errors @ errors) / len(errors),)

    def unscaled(self, genome: cge.Genome) -> cge.Genome:
        """The module for inputs and an output in their own units."""
        limits = dict(zip(CONDITIONS, LIMITS, strict=True))
        genes = [g.replace(g.weight / limits[g.label]) if isinstance(g, cge.Input) else g for g in genome]
        genes[0] = genes[0].replace(self.spread)
        return cge.compose(genes, cge.Bias(self.mean, step=0))


class ArmProblem:
    encoding = "cge"
    budget = 300_000
    stops_when_solved = False

    def __init__(self, degree: int, form: str) -> None:
        self.form = form
        self.inputs: list[Path] = []
        basis, triangle = np.linalg.qr(np.vander(TIMES, degree + 1, increasing=True))
        self._basis = basis * np.sqrt(len(TIMES))
        self._to_powers = np.linalg.inv(triangle) * np.sqrt(len(TIMES))
        conditions, motion = _sample(*_TRAINING)
        self.training_floor = self._floor(motion)
        self.coefficients = [
            _Coefficient(conditions, values)
            for joint in range(2)
            for values in (motion[:, :, joint] @ self._basis / len(TIMES)).T
        ]

    def _floor(self, motion: Floats) -> float:
        """The RMS error of the best polynomial for each trajectory."""
        angles = motion[:, :, :2]
        return _rms(self._basis @ (self._basis.T @ angles) / len(TIMES) - angles)

    def model(self, modules: list[cge.Genome]) -> cge.Genome:
        """One genome for `MODEL_NODES`: Table 2 for each angle, then for each angle's derivative."""
        parts = [own.unscaled(module) for own, module in zip(self.coefficients, modules, strict=True)]
        terms = len(self._to_powers)
        joints = parts[:terms], parts[terms:]
        derivative = (np.arange(terms)[:, None] * self._to_powers)[1:, 1:]
        return cge.join(
            *(_polynomial(joint, self._to_powers) for joint in joints),
            *(_polynomial(joint[1:], derivative) for joint in joints),
        )

    def _assemble(self, modules: list[Any]) -> Any:
        """The model, with its RMS error on the training trajectories."""
        model = cge_setup.Minimiser(self.model(modules))
        excess = sum(module.fitness.values[0] if module.fitness.valid else PENALTY for module in modules)
        model.fitness.values = (min(float(np.sqrt(self.training_floor**2 + excess / 2)), PENALTY),)
        return model

    def search(self, map: Map, /) -> cge.ModularSearch:
        searches = [
            cge_setup.eant(
                self.form, MODULE_NODES, -1.0, cge_setup.toolbox(coefficient, map), settings=_SETTINGS
            )
            for coefficient in self.coefficients
        ]
        return cge.ModularSearch(searches, self._assemble)

    def finished(self, search: Any) -> bool:
        return False

    describe = staticmethod(cge_setup.describe)

    def deliver(self, search: Any) -> Outcome:
        (model,) = search.population
        network = cge.compile(model, MODEL_NODES)
        conditions, motion = _sample(*_UNSEEN)
        errors = predict(network, conditions) - motion
        error, floor = _rms(errors[:, :, :2]), self._floor(motion)
        largest = max(search.modules, key=len)
        return Outcome(
            solved=error <= SOLVED_RATIO * floor,
            metrics={
                "rms_error": error,
                "floor": floor,
                "ratio": error / floor,
                "velocity_rms_error": _rms(errors[:, :, 2:]),
                "hidden_neurons": sum(len(module.hidden()) for module in search.modules),
            },
            files={"best.cge": cge.dumps(model, MODEL_NODES)},
            plots={
                "The first joint from rest (Figure 4)": functools.partial(plot, network, 0),
                "The second joint from rest": functools.partial(plot, network, 1),
                "The largest module": cge.compile(largest, MODULE_NODES).draw,
            },
        )


def _polynomial(modules: list[cge.Genome], mixture: Floats) -> cge.Genome:
    """Σ tᵏ Σⱼ mixture[k, j] modules[j], for an upper triangular mixture."""
    terms = [cge.compose([own[0].replace(mixture[k, k]), *own[1:]]) for k, own in enumerate(modules)]
    genome = cge.polynomial(terms, "t")
    starts, start = [], 0
    for k, term in enumerate(terms):  # Table 2 has V+ Mk V* t before the next V+, and Mn last.
        starts.append(start + (k < len(terms) - 1 or k == 0))
        start += len(term) + 3
    sources = [genome[start + 1].locus.key for start in starts]
    for k, start in reversed(list(enumerate(starts))):
        jumpers = [cge.Forward(sources[j], mixture[k, j], step=0) for j in range(k + 1, len(terms))]
        vertex = cge.Vertex(genome[start].locus.key, 1 + len(jumpers), step=0, activation="linear")
        genome[start : start + 1] = vertex, *jumpers
    return genome


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def predict(network: cge.Network, conditions: Floats) -> Floats:
    """A model's answer to `simulate(conditions)`."""
    rows = np.column_stack([np.repeat(conditions, len(TIMES), axis=0), np.tile(TIMES, len(conditions))])
    return network.predict(rows).reshape(len(conditions), len(TIMES), -1)


def plot(network: cge.Network, joint: int, ax: Any) -> Any:
    """Draw a joint's actual and predicted angle for the two pairs of torques of the paper's Figure 4."""
    for conditions, actual, predicted in zip(
        _FIGURE_4, simulate(_FIGURE_4), predict(network, _FIGURE_4), strict=True
    ):
        torques = f"τ = ({conditions[0]:g}, {conditions[1]:g})"
        (line,) = ax.plot(TIMES, actual[:, joint], label=f"actual, {torques}")
        ax.plot(TIMES, predicted[:, joint], "--", color=line.get_color(), label=f"predicted, {torques}")
    ax.set(xlabel="time (s)", ylabel=f"q{joint + 1} (rad)")
    ax.legend()
    return ax


def build(options: Options) -> ArmProblem:
    if options.encoding not in (None, "cge") or options.data is not None:
        raise ValueError("robot-arm runs with the cge encoding, and takes no data file")
    return ArmProblem(cge_setup.whole_settings(options, degree=(4, 1, 12))["degree"], options.search)
