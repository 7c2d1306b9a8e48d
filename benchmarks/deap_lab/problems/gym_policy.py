"""`policy.py`: a controller that needs NumPy alone."""

from deap_common.network import Floats, Network
from deap_lab.problems.gym_environment import Environment, is_discrete


def policy_source(network: Network, environment: Environment) -> str:
    """The network's own source, which has `reset`, and `act`, which does as `Environment.play` does."""
    observations, actions = environment.observations, environment.actions
    constants: dict[str, Floats] = {}
    if is_discrete(observations):
        inputs = f"np.arange({environment.inputs}) == observation - {int(observations.start)}"
    else:
        constants |= {"CENTRE": environment.centre, "SCALE": environment.scale}
        inputs = "(np.ravel(observation) - CENTRE) / SCALE"
    if is_discrete(actions):
        action = "int(np.argmax(outputs))" + (f" + {int(actions.start)}" if actions.start else "")
    else:
        constants |= {"LOW": environment.low, "HIGH": environment.high}
        action = (
            "LOW + (HIGH - LOW) * (outputs + 1) / 2" if environment.bounded else "outputs.clip(LOW, HIGH)"
        )
        action = f'({action}).astype("{actions.dtype.name}").reshape({actions.shape})'
    lines = [
        network.to_numpy(),
        "",
        f"ENVIRONMENT = {environment.name!a}",
        *(f"{name} = np.array({_listed(values)})" for name, values in constants.items()),
        "",
        "",
        "def act(observation):",
        '    """The action for an observation. Call `reset()` before each episode."""',
        f"    outputs = step({inputs})",
        f"    return {action}",
    ]
    return "\n".join(lines) + "\n"


def _listed(values: Floats) -> str:
    return repr(values.tolist()).replace("inf", "np.inf")
