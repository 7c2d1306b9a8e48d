"""Small problems, stated in a few lines."""

from deap_age.circuit import Circuit, Goal, Specification, Testbench, device_set

MODELS = """
.model nm nmos level=1 vto=0.7 kp=110u lambda=0.04 tox=14n cgso=220p cgdo=220p cbd=20f cbs=20f
.model pm pmos level=1 vto=-0.7 kp=50u lambda=0.05 tox=14n cgso=220p cgdo=220p cbd=20f cbs=20f
.model zener d is=1e-14 bv=5.1 rs=4
.subckt amp plus minus out params: gain=1e5 ohms=50
G1 0 mid plus minus {gain*1e-6}
R1 mid 0 1meg
C1 mid 0 10n
E1 drive 0 mid 0 1
R2 drive out {ohms}
.ends
"""
FOREIGN = "\n.model far npn level=4\nQfar far far 0 far\nRfar far 0 1k"
"""A part that only ngspice has."""


def problem(bench, ports, devices, goals, **rules):
    bench = Testbench(bench + MODELS, ports.split())
    goals = [each if isinstance(each, Goal) else Goal(*each) for each in goals]
    return Specification(bench, device_set(bench, devices), goals, **rules)


def circuit(parts):
    """Some lines of SPICE, which may use the `MODELS`."""
    return Circuit.from_spice(f"design\n{parts}{MODELS}")
