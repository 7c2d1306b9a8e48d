import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import deap_cge as cge
from deap_cge import Bias, Input, Recurrent, Vertex
from deap_common.genome import PENALTY
from deap_lab.tasks import DoublePole, Parity


def neuron(task, *genes, activation="tanh"):
    return cge.compile([Vertex(0, len(genes)), *genes], cge.NodeSet(task.inputs, 1, activation))


def test_parity_errors():
    assert Parity(3).fitness(neuron(Parity(3), Bias(0.5), activation="linear")) == 2
    assert Parity().fitness(neuron(Parity(), Input("a"), Input("b"), activation="linear")) == 4
    assert Parity().fitness(neuron(Parity(), Bias(1e300), activation="square")) == PENALTY
    with pytest.raises(ValueError, match="3 inputs"):
        Parity(3).fitness(neuron(Parity(), Bias()))


@pytest.mark.parametrize(("offset", "solved"), [(0.0009, True), (0.0011, False)])
def test_exact_xor_has_a_dead_band(offset, solved):
    genes = [Vertex(0, 2), Bias(offset), Vertex(1, 2, activation="abs"), Input("a"), Input("b", -1)]
    network = cge.compile(genes, cge.NodeSet(["a", "b"], 1, "linear"))
    assert Parity().solved(network) and Parity(2, 0.001).solved(network) == solved


def test_with_no_force_a_pole_falls_at_action_28():
    task = DoublePole()
    assert task.fitness(neuron(task, Bias(0))) == 28
    assert DoublePole(unipolar=True).fitness(neuron(task, Bias(0), activation="sigmoid")) == 28


def test_the_cart_follows_wielands_equations():
    m, length = np.array([0.1, 0.01]), np.array([0.5, 0.05])

    def rates(_, s):
        angle, turn = s[2::2], s[3::2]
        pull = 2e-6 * turn / (m * length) - 9.8 * np.sin(angle)
        forces = m * length * turn**2 * np.sin(angle) + 0.75 * m * np.cos(angle) * pull
        ax = (0.5 - 5e-4 * np.sign(s[1]) + forces.sum()) / (1 + (m * (1 - 0.75 * np.cos(angle) ** 2)).sum())
        turning = -0.75 * (ax * np.cos(angle) + pull) / length
        return [s[1], ax, turn[0], turning[0], turn[1], turning[1]]

    task = DoublePole()
    trace = task.trajectory(neuron(task, Bias(0.05), activation="linear"))
    times = 0.02 * np.arange(1, len(trace) + 1)
    wanted = solve_ivp(
        rates, (0, times[-1]), [0, 0, math.radians(1), 0, 0, 0], t_eval=times, rtol=1e-9, atol=1e-11
    )
    assert len(trace) > 5
    assert_allclose(trace, wanted.y.T, rtol=1e-3, atol=1e-5)


def test_the_damping_fitness_and_generalisation():
    task = DoublePole(velocities=False)
    network = neuron(
        task, Recurrent(0, -1.45), Input("x", -0.63), Input("angle1", -7.53), Input("angle2", 7.1)
    )
    calm = 0.75 / np.abs(task.trajectory(network)[-100:, :4]).sum()
    assert task.fitness(network) == pytest.approx(0.1 + 0.9 * calm)
    assert 200 <= task.generalisation(network) < 625 and not network.state.any()
    idle = neuron(task, Bias(0))
    assert task.fitness(idle) == pytest.approx(1e-4 * task.actions(idle)) and not task.solved(idle)
