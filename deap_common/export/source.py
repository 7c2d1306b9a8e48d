"""A network as Python source that needs NumPy alone."""

import math
from collections.abc import Iterator, Sequence
from string import Template

from deap_common.drawing import Edge, Graph

from .steps import plan

_ACTIVATIONS = {
    "linear": "x",
    "sigmoid": "1 / (1 + np.exp(-x))",
    "tanh": "np.tanh(x)",
    "relu": "np.maximum(x, 0)",
    "unitstep": "np.heaviside(x, 0)",
    "sign": "np.sign(x)",
    "softsign": "x / (1 + np.abs(x))",
    "bentidentity": "(np.sqrt(x * x + 1) - 1) / 2 + x",
    "gaussian": "np.exp(-x * x)",
    "sine": "np.sin(x)",
    "abs": "np.abs(x)",
    "square": "x * x",
    "clamped": "np.clip(x, -1, 1)",
}
_AGGREGATIONS = {"product": "np.prod", "max": "np.max", "min": "np.min", "mean": "np.mean"}
_MOST_TERMS = 6
"""A longer sum is quicker as a product of two arrays."""

_MODULE = Template('''"""An evolved neural network. It needs NumPy alone.

`step(inputs)` takes one step and keeps the state, `reset()` forgets all steps, and `predict(rows)` treats
each row as a first step. Values come in the order of INPUTS and OUTPUTS.
"""

import numpy as np

INPUTS = $inputs
OUTPUTS = $outputs

_state = np.zeros($remembered)$arrays


def reset():
    """Forget all earlier steps."""
    _state[:] = 0


def step(inputs):
    """The outputs for one number for each input."""
    outputs, _state[:] = _advance(_checked(inputs, 1), _state)
    return outputs


def predict(rows):
    """Outputs [row, output] for inputs [row, input]. Each row starts at rest; the state is left alone."""
    rows = _checked(rows, 2)
    return _advance(rows.T, np.zeros((len(_state), len(rows))))[0].T


def _checked(values, dimensions):
    values = np.asarray(values, float)
    if values.ndim != dimensions or values.shape[-1] != len(INPUTS):
        raise ValueError(f"the network needs a number for each of {INPUTS}, but got shape {values.shape}")
    return values
$functions

@np.errstate(all="ignore")
def _advance(inputs, state):
    """The outputs and the next state. `v` holds the value of each node."""
    v, kept = np.ones(($nodes, *inputs.shape[1:])), np.empty_like(state)
$body
''')


def to_numpy(graph: Graph, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """The source of a module with `step(inputs)`, `reset()` and `predict(rows)`."""
    step = plan(graph, inputs, outputs)
    slots = {node: slot for slot, node in enumerate(step.remembered)}
    potentials = {node: slot for slot, node in enumerate(step.leaky, len(slots))}

    arrays: list[str] = []

    def terms(at: int, edges: list[Edge]) -> Iterator[str]:
        for values, recurrent in ("v", False), ("state", True):
            own = [edge for edge in edges if edge.recurrent == recurrent]
            places = [slots[edge.source] if recurrent else edge.source for edge in own]
            weights = [_number(edge.weight) for edge in own]
            if len(own) > _MOST_TERMS and graph.nodes[at].aggregation == "sum":
                name = f"{at}{'_late' * recurrent}"
                arrays.append(f"_sources{name} = np.array({places})")
                arrays.append(f"_weights{name} = np.array([{', '.join(weights)}])")
                yield f"_weights{name} @ {values}[_sources{name}]"
            else:
                yield from map(f"{{}} * {values}[{{}}]".format, weights, places)

    lines, results = [f"v[{_slice(step.inputs)}] = inputs"], {}
    for at, edges in step.neurons.items():
        node = graph.nodes[at]
        total = _aggregate(node.aggregation, list(terms(at, edges)))
        if node.decay:
            slot = potentials[at]
            lines.append(f"total = {total}")
            lines.append(f"kept[{slot}] = total + {_number(node.decay)} * (state[{slot}] - total)")
            total = f"kept[{slot}]"
        if node.slope != 1:
            total = f"{_number(node.slope)} * ({total})"
        value = total if node.activation == "linear" else f"_{node.activation}({total})"
        if node.centred:
            lines.append(f"out{at} = {value}")
            results[at], value = f"out{at}", f"2 * out{at} - 1"
        lines.append(f"v[{at}] = {value}")
    lines += [f"kept[{slot}] = v[{at}]" for at, slot in slots.items()]
    gains = {at: graph.nodes[at].gain for at in step.outputs}
    returned = [
        ("" if gain == 1 else f"{_number(gain)} * ") + results.get(at, f"v[{at}]")
        for at, gain in gains.items()
    ]
    lines.append(f"return np.array([{', '.join(returned)}]), kept")
    used = sorted({graph.nodes[at].activation for at in step.neurons} - {"linear"})
    return _MODULE.substitute(
        inputs=ascii(tuple(map(str, inputs))),
        outputs=ascii(tuple(map(str, outputs))),
        remembered=len(slots) + len(potentials),
        arrays="".join(f"\n{line}" for line in arrays),
        nodes=len(graph.nodes),
        functions="".join(f"\n\ndef _{name}(x):\n    return {_ACTIVATIONS[name]}\n" for name in used),
        body="\n".join("    " + line for line in lines),
    )


def _aggregate(aggregation: str, terms: list[str]) -> str:
    if aggregation == "sum":
        return " + ".join(terms).replace("+ -", "- ") or "np.zeros_like(v[0])"
    return f"{_AGGREGATIONS[aggregation]}([{', '.join(terms)}], axis=0)"


def _number(value: float) -> str:
    return repr(float(value)) if math.isfinite(value) else f'float("{value}")'


def _slice(positions: list[int]) -> str:
    return f":{len(positions)}" if positions == list(range(len(positions))) else str(positions)
