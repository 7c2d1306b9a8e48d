"""One step of a network as an ONNX model."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from deap_common.drawing import Edge, Graph

from .steps import extra, plan

_OPSET, _IR_VERSION = 13, 7
"""Old enough for most runtimes."""
_OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "sign": "Sign", "sine": "Sin", "abs": "Abs"}
_REDUCTIONS = {"product": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin", "mean": "ReduceMean"}


class _Builder:
    """Collects a model's nodes and constants. A tensor is its name, and holds columns [batch, n]."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.onnx, self.dtype = extra("onnx"), dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.array(values, dtype or self.dtype), name))
        return name

    def apply(self, operator: str, *operands: str | float, result: str = "", **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        result = result or f"t{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def columns(self, tensor: str, positions: list[int]) -> str:
        return self.apply("Gather", tensor, self.constant(positions, np.int64), axis=1)

    def scaled(self, tensor: str, factor: float) -> str:
        return tensor if factor == 1 else self.apply("Mul", tensor, factor)

    def aggregate(self, aggregation: str, signals: str, weights: list[float]) -> str:
        if aggregation == "sum":
            return self.apply("MatMul", signals, self.constant(np.array(weights)[:, None]))
        return self.apply(
            _REDUCTIONS[aggregation], self.apply("Mul", signals, self.constant(weights)), axes=[1]
        )

    def activate(self, activation: str, x: str) -> str:
        apply = self.apply
        match activation:
            case "linear":
                return x
            case "relu":
                return apply("Max", x, 0.0)
            case "unitstep":
                return apply("Max", apply("Sign", x), 0.0)
            case "softsign":
                return apply("Div", x, apply("Add", apply("Abs", x), 1.0))
            case "bentidentity":
                root = apply("Sqrt", apply("Add", apply("Mul", x, x), 1.0))
                return apply("Add", apply("Mul", apply("Sub", root, 1.0), 0.5), x)
            case "gaussian":
                return apply("Exp", apply("Neg", apply("Mul", x, x)))
            case "square":
                return apply("Mul", x, x)
            case "clamped":
                return apply("Min", apply("Max", x, -1.0), 1.0)
        return apply(_OPERATORS[activation], x)

    def port(self, name: str, width: int) -> Any:
        helper = self.onnx.helper
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(self.dtype), ["batch", width]
        )


def to_onnx(
    graph: Graph, inputs: Sequence[str], outputs: Sequence[str], dtype: DTypeLike = np.float32
) -> Any:
    """A `ModelProto` from `inputs` [batch, input] to `outputs` [batch, output].

    A network that remembers also takes `state` [batch, n], which is zeros at rest, and gives `next_state`.
    """
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype is float32 or float64, not {dtype!r}")
    build, step = _Builder(np.dtype(dtype)), plan(graph, inputs, outputs)
    apply = build.apply
    # A last column of ones is the bias, and gives the batch's size to a neuron that no input reaches.
    given = apply("Pad", "inputs", build.constant([0, 0, 0, 1], np.int64), 1.0)
    columns = {node: column for column, node in enumerate(step.inputs)}
    slots = {node: slot for slot, node in enumerate(step.remembered)}
    values: dict[int, str] = {}

    def total(aggregation: str, edges: list[Edge]) -> str:
        late = [edge for edge in edges if edge.recurrent]
        inner = [edge for edge in edges if not edge.recurrent and edge.source in values]
        outer = [edge for edge in edges if not edge.recurrent and edge.source not in values]
        signals = [values[edge.source] for edge in inner]
        if late:
            signals.append(build.columns("state", [slots[edge.source] for edge in late]))
        if outer:
            signals.append(build.columns(given, [columns.get(edge.source, len(inputs)) for edge in outer]))
        weights = [edge.weight for edge in (*inner, *late, *outer)]
        return build.aggregate(aggregation, apply("Concat", *signals, axis=1), weights)

    potentials, returned = {}, {}
    for at, edges in step.neurons.items():
        node = graph.nodes[at]
        x = total(node.aggregation, edges or [Edge(-1, at, 0.0)])
        if node.decay:
            before = build.columns("state", [len(slots) + step.leaky.index(at)])
            x = potentials[at] = apply("Add", x, apply("Mul", apply("Sub", before, x), node.decay))
        value = build.activate(node.activation, build.scaled(x, node.slope))
        values[at] = apply("Sub", apply("Mul", value, 2.0), 1.0) if node.centred else value
        returned[at] = build.scaled(value, node.gain)

    apply("Concat", *(returned[at] for at in step.outputs), axis=1, result="outputs")
    takes, gives = [build.port("inputs", len(inputs))], [build.port("outputs", len(outputs))]
    if state := [*(values[at] for at in step.remembered), *(potentials[at] for at in step.leaky)]:
        apply("Concat", *state, axis=1, result="next_state")
        takes.append(build.port("state", len(state)))
        gives.append(build.port("next_state", len(state)))
    helper = build.onnx.helper
    model = helper.make_model(
        helper.make_graph(build.nodes, "network", takes, gives, build.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="deap-age-cge",
    )
    helper.set_model_props(model, {"inputs": json.dumps(list(inputs)), "outputs": json.dumps(list(outputs))})
    return model
