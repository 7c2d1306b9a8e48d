"""A circuit that halves its supply on little current: deap-lab run examples/problems/divider.py"""

import numpy as np

import deap_age as age

bench = age.circuit.Testbench("Vc vcc 0 5\nRL out 0 10k", ports=["vcc", "out", "0"])
dset = age.circuit.device_set(bench, [age.circuit.BC846B])
supplies = np.linspace(4, 6, 5)
EVALUATIONS = 20_000


def cost(circuit):
    sweep = circuit.dc("Vc", supplies)
    if not sweep.converged:
        return float("nan")  # It ranks last.
    return np.abs(sweep.voltage("out") - supplies / 2).max() + 100 * np.abs(sweep.current("Vc")).max()
