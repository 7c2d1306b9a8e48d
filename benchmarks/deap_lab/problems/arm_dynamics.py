"""The two-link arm of the CGE paper's section 5.2: point masses at the link ends, and no friction.

q1 is measured from the horizontal and q2 from the first link. These choices reproduce its Figure 4.
"""

import numpy as np

from deap_common.network import Floats

CONDITIONS = ("torque1", "torque2", "q1", "q2", "speed1", "speed2")
"""What sets a trajectory: two constant torques (N m), and the angles (rad) and speeds (rad/s) at t = 0."""
LIMITS = np.array([0.05, 0.05, 0.1, 0.1, 0.1, 0.1])
TIMES = np.linspace(0, 1, 51)

_MASS, _LENGTH, _GRAVITY = 0.05, 0.25, 9.81
_SUBSTEPS = 4


def _rates(state: Floats, torques: Floats) -> Floats:
    q1, q2, speed1, speed2 = state
    sine, cosine = np.sin(q2), np.cos(q2)
    # The mass matrix and the net torques, both over m l².
    m11, m12 = 3 + 2 * cosine, 1 + cosine
    outer_weight = _GRAVITY / _LENGTH * np.cos(q1 + q2)
    drive1, drive2 = torques / (_MASS * _LENGTH**2)
    net1 = drive1 + sine * speed2 * (2 * speed1 + speed2) - 2 * _GRAVITY / _LENGTH * np.cos(q1) - outer_weight
    net2 = drive2 - sine * speed1**2 - outer_weight
    determinant = m11 - m12**2
    return np.array(
        [speed1, speed2, (net1 - m12 * net2) / determinant, (m11 * net2 - m12 * net1) / determinant]
    )


def simulate(conditions: Floats) -> Floats:
    """[trajectory, time, (q1, q2, q1′, q2′)] at `TIMES`, by RK4, for rows of `CONDITIONS`."""
    torques, state = conditions.T[:2], conditions.T[2:]
    h = TIMES[1] / _SUBSTEPS
    states = [state]
    for _ in range(_SUBSTEPS * (len(TIMES) - 1)):
        k1 = _rates(state, torques)
        k2 = _rates(state + h / 2 * k1, torques)
        k3 = _rates(state + h / 2 * k2, torques)
        k4 = _rates(state + h * k3, torques)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        states.append(state)
    return np.array(states[::_SUBSTEPS]).transpose(2, 0, 1)


def sample(count: int, seed: int) -> tuple[Floats, Floats]:
    """Conditions drawn uniformly within `LIMITS`, and their trajectories."""
    conditions = LIMITS * np.random.default_rng(seed).uniform(-1, 1, (count, len(LIMITS)))
    return conditions, simulate(conditions)
