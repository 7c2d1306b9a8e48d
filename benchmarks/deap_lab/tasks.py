"""XOR, parity and pole balancing, for a network of either encoding."""

import itertools
import math
from typing import Any, Protocol

import numpy as np

from deap_common.genome import PENALTY
from deap_common.kernels import helper, inlined, kernel
from deap_common.network import Code, Floats, Network, run_step


class Task(Protocol):
    """Scores a network from rest, and leaves the network's own state alone."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    weight: float
    """DEAP's fitness weight: −1 where `fitness` is an error, +1 where it is a score."""
    recurrent: bool
    """Whether a solution needs memory."""

    def fitness(self, network: Network) -> float:
        """One evaluation. The result is finite."""

    def solved(self, network: Network) -> bool:
        """The test that a generation's champion takes."""

    def metrics(self, network: Network) -> dict[str, Any]:
        """The figures of a winner."""

    def plot(self, network: Network, ax: Any) -> Any:
        """Draw what the network does on matplotlib axes, and return them."""


def _check(task: Task, network: Network) -> None:
    if len(network.inputs) != len(task.inputs) or len(network.outputs) != 1:
        raise ValueError(
            f"the task needs {len(task.inputs)} inputs and 1 output, "
            f"but the network has {len(network.inputs)} and {len(network.outputs)}"
        )


@kernel
def _squared_error(
    step: Any, code: Code, weights: Floats, state: Floats, rows: Floats, wanted: Floats, tolerance: float
) -> float:
    output = np.empty(1)
    total = 0.0
    for row in range(len(rows)):
        for index in range(len(state)):
            state[index] = 0.0
        run_step(step, code, weights, state, rows[row], output)
        error = output[0] - wanted[row]
        total += 0.0 if abs(error) < tolerance else error * error
    return total if total < PENALTY else PENALTY


class Parity:
    """Output 1 for an odd number of ones among the inputs, and 0 otherwise. With two bits it is XOR.

    The fitness is the summed squared error. It is solved at 0.1. Given a `tolerance`, as in the AGE
    paper, an output that close adds nothing, and it is solved at 0.
    """

    outputs: tuple[str, ...] = ("y",)
    weight = -1.0
    recurrent = False

    def __init__(self, bits: int = 2, tolerance: float | None = None) -> None:
        if not isinstance(bits, int) or not 1 <= bits <= 16:
            raise ValueError(f"parity takes from 1 to 16 bits, not {bits!r}")
        self.inputs = tuple("abcdefghijklmnop"[:bits])
        self.tolerance = tolerance
        self.rows = np.array(list(itertools.product((0.0, 1.0), repeat=bits)))
        self.wanted = self.rows.sum(axis=1) % 2

    def fitness(self, network: Network) -> float:
        _check(self, network)
        return _squared_error(*network.program, self.rows, self.wanted, self.tolerance or 0.0)

    def solved(self, network: Network) -> bool:
        return self.fitness(network) <= (0.0 if self.tolerance else 0.1)

    def metrics(self, network: Network) -> dict[str, Any]:
        errors = np.fmin(np.abs(network.predict(self.rows)[:, 0] - self.wanted), PENALTY)
        return {"squared_error": float(errors @ errors), "worst_error": float(errors.max())}

    def plot(self, network: Network, ax: Any) -> Any:
        patterns = ["".join(str(int(bit)) for bit in row) for row in self.rows]
        ax.bar(patterns, network.predict(self.rows)[:, 0], label="output")
        ax.plot(patterns, self.wanted, "k_", markersize=20, label="wanted")
        ax.set(xlabel="inputs", ylabel="output")
        ax.legend()
        return ax


# The cart and its two poles, in SI units. Gravity is negative in Wieland's equations.
_GRAVITY = -9.8
_CART_MASS, _CART_FRICTION, _HINGE_FRICTION = 1.0, 5e-4, 2e-6
_LONG_MASS, _LONG_HALF_LENGTH = 0.1, 0.5
_SHORT_MASS, _SHORT_HALF_LENGTH = 0.01, 0.05
_FORCE, _TIME_STEP = 10.0, 0.01
_TRACK_LIMIT, _ANGLE_LIMIT = 2.4, math.radians(36)
_SOLVED_ACTIONS, _TRIAL_ACTIONS, _CALM_ACTIONS = 100_000, 1_000, 100

Cart = tuple[float, float, float, float, float, float]
"""x, x′, θ1, θ1′, θ2, θ2′."""


@inlined
def _pole(mass: float, half_length: float, angle: float, speed: float) -> tuple[float, float, float, float]:
    """A pole's effective force and mass on the cart, its cosine, and its pull from gravity and friction."""
    sine, cosine = math.sin(angle), math.cos(angle)
    pull = _HINGE_FRICTION / (mass * half_length) * speed + _GRAVITY * sine
    force = mass * half_length * speed * speed * sine + 0.75 * mass * cosine * pull
    return force, mass * (1 - 0.75 * cosine * cosine), cosine, pull


@helper
def _rates(cart: Cart, force: float) -> Cart:
    _, speed, angle1, speed1, angle2, speed2 = cart
    force1, mass1, cosine1, pull1 = _pole(_LONG_MASS, _LONG_HALF_LENGTH, angle1, speed1)
    force2, mass2, cosine2, pull2 = _pole(_SHORT_MASS, _SHORT_HALF_LENGTH, angle2, speed2)
    acceleration = (force - _CART_FRICTION * np.sign(speed) + force1 + force2) / (_CART_MASS + mass1 + mass2)
    turn1 = -0.75 / _LONG_HALF_LENGTH * (acceleration * cosine1 + pull1)
    turn2 = -0.75 / _SHORT_HALF_LENGTH * (acceleration * cosine2 + pull2)
    return speed, acceleration, speed1, turn1, speed2, turn2


@inlined
def _moved(a: Cart, b: Cart, h: float) -> Cart:
    return (
        a[0] + h * b[0],
        a[1] + h * b[1],
        a[2] + h * b[2],
        a[3] + h * b[3],
        a[4] + h * b[4],
        a[5] + h * b[5],
    )


@helper
def _runge_kutta(cart: Cart, force: float) -> Cart:
    k1 = _rates(cart, force)
    k2 = _rates(_moved(cart, k1, _TIME_STEP / 2), force)
    k3 = _rates(_moved(cart, k2, _TIME_STEP / 2), force)
    k4 = _rates(_moved(cart, k3, _TIME_STEP), force)
    return _moved(cart, _moved(_moved(k1, k4, 1.0), _moved(k2, k3, 1.0), 2.0), _TIME_STEP / 6)


@kernel
def _balance(
    step: Any,
    code: Code,
    weights: Floats,
    state: Floats,
    cart: Cart,
    actions: int,
    velocities: bool,
    unipolar: bool,
    trace: Floats,
) -> int:
    """The number of actions survived. The cart after action n goes to `trace[n % len(trace)]`."""
    inputs, output = np.empty(6 if velocities else 3), np.empty(1)
    scales = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)
    stride = 1 if velocities else 2
    for action in range(actions):
        for index in range(len(inputs)):
            inputs[index] = cart[stride * index] / scales[stride * index]
        run_step(step, code, weights, state, inputs, output)
        push = 2 * output[0] - 1 if unipolar else output[0]
        if not math.isfinite(push):
            return action
        force = _FORCE * min(max(push, -1.0), 1.0)
        cart = _runge_kutta(_runge_kutta(cart, force), force)
        if abs(cart[0]) > _TRACK_LIMIT or abs(cart[2]) > _ANGLE_LIMIT or abs(cart[4]) > _ANGLE_LIMIT:
            return action
        for index in range(6):
            trace[action % len(trace), index] = cart[index]
    return actions


class DoublePole:
    """Balance two poles on one cart for 100,000 actions.

    With velocities, the fitness is the number of actions survived. Without, it is Gruau's damping
    fitness over 1,000 actions, and a winner must also last 1,000 actions from 200 of 625 other starts.
    The output pushes from −1 to 1 or, if `unipolar`, from 0 to 1.
    """

    outputs: tuple[str, ...] = ("force",)
    weight = 1.0

    def __init__(self, velocities: bool = True, unipolar: bool = False) -> None:
        self.velocities, self.unipolar, self.recurrent = velocities, unipolar, not velocities
        names: tuple[str, ...] = ("x", "speed", "angle1", "turn1", "angle2", "turn2")
        self.inputs = names if velocities else names[::2]
        self.start: Cart = (0.0, 0.0, math.radians(1.0 if velocities else 4.5), 0.0, 0.0, 0.0)

    def _run(self, network: Network, start: Cart, actions: int, kept: int = 1) -> tuple[int, Floats]:
        _check(self, network)
        trace = np.empty((kept, 6))
        return _balance(*network.program, start, actions, self.velocities, self.unipolar, trace), trace

    def fitness(self, network: Network) -> float:
        if self.velocities:
            return float(self.actions(network))
        survived, last = self._run(network, self.start, _TRIAL_ACTIONS, _CALM_ACTIONS)
        calm = 0.75 / max(float(np.abs(last[:, :4]).sum()), 1 / PENALTY) if survived >= _CALM_ACTIONS else 0.0
        return 0.1 * survived / _TRIAL_ACTIONS + 0.9 * calm

    def actions(self, network: Network) -> int:
        """How many actions the poles stay up, to a limit of 100,000."""
        return self._run(network, self.start, _SOLVED_ACTIONS)[0]

    def generalisation(self, network: Network) -> int:
        """From how many of the 625 standard starts the poles stay up for 1,000 actions."""
        levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
        ranges = [(2 * reach * levels - reach).tolist() for reach in (2.16, 1.35, 0.06283152, 0.15009752)]
        starts = ((x, dx, angle, turn, 0.0, 0.0) for x, dx, angle, turn in itertools.product(*ranges))
        return sum(self._run(network, start, _TRIAL_ACTIONS)[0] == _TRIAL_ACTIONS for start in starts)

    def solved(self, network: Network) -> bool:
        balances = self.actions(network) == _SOLVED_ACTIONS
        return balances and (self.velocities or self.generalisation(network) >= 200)

    def metrics(self, network: Network) -> dict[str, Any]:
        return {"actions": self.actions(network), "generalisation": self.generalisation(network)}

    def trajectory(self, network: Network, actions: int = _TRIAL_ACTIONS) -> Floats:
        """[action, (x, x′, θ1, θ1′, θ2, θ2′)] after each action survived, 0.02 s apart."""
        survived, trace = self._run(network, self.start, actions, actions)
        return trace[:survived]

    def plot(self, network: Network, ax: Any) -> Any:
        trace = self.trajectory(network)
        seconds = 2 * _TIME_STEP * np.arange(1, len(trace) + 1)
        for column, label in ((0, "cart (m)"), (2, "long pole (rad)"), (4, "short pole (rad)")):
            ax.plot(seconds, trace[:, column], label=label)
        ax.set(xlabel="time (s)", ylabel="position")
        ax.legend()
        return ax
