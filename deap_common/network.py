"""What a neural network of either encoding offers, built on its jitted step function.

A step function is a `kernel` with the arguments

    step(code: int32[:], weights: float64[:], state: float64[:], inputs: float64[:], outputs: float64[:])

It advances `state`, fills `outputs` and returns nothing. The layout of `code`, `weights` and `state`
is the encoding's own affair, except that a state of zeros is the network at rest.
"""

import functools
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import ArrayLike, DTypeLike, NDArray

from deap_common import export
from deap_common.drawing import Graph
from deap_common.kernels import kernel

Floats = NDArray[np.float64]
Code = NDArray[np.int32]
Step = Callable[[Code, Floats, Floats, Floats, Floats], None]

_VECTOR = types.Array(types.float64, 1, "C")
_STEP_TYPES = (types.Array(types.int32, 1, "C"), _VECTOR, _VECTOR, _VECTOR, _VECTOR)
_PLAIN = list, tuple
_BOUND = "_address", "_entry", "_pack", "_spare"


def run_step(step: Any, code: Code, weights: Floats, state: Floats, inputs: Floats, outputs: Floats) -> None:
    """Take one step, inside a kernel whose first four arguments are a network's `program`.

    The step function travels as an address. So a task compiles once for every encoding, and a call
    from Python avoids the microseconds that numba needs to unbox a function object.
    """
    step(code, weights, state, inputs, outputs)


@intrinsic
def _call_address(_: Any, address: Any, arrays: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function = builder.inttoptr(
            values[0], convention.get_function_type(types.none, _STEP_TYPES).as_pointer()
        )
        arguments = [builder.extract_value(values[1], index) for index in range(len(_STEP_TYPES))]
        convention.call_function(builder, function, types.none, _STEP_TYPES, arguments)
        return context.get_dummy_value()

    return types.none(types.int64, types.Tuple(_STEP_TYPES)), generate


@overload(run_step, jit_options={"forceinline": True})
def _run_step_jitted(step, code, weights, state, inputs, outputs):  # type: ignore[no-untyped-def]
    return lambda step, code, weights, state, inputs, outputs: _call_address(
        step, (code, weights, state, inputs, outputs)
    )


@functools.cache
def _entries(step: Any) -> tuple[Any, Step]:
    """A step function's address for kernels, and its entry from Python that skips type dispatch."""
    if numba.config.DISABLE_JIT:
        return step, step
    entry = step.compile(_STEP_TYPES)
    compiled = step.overloads[_STEP_TYPES]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name), entry


@kernel
def _run_rows(
    step: Any, code: Code, weights: Floats, state: Floats, rows: Floats, results: Floats, independent: bool
) -> None:
    inputs, outputs = np.empty(rows.shape[1]), np.empty(results.shape[1])
    for row in range(len(rows)):
        if independent:
            for index in range(len(state)):
                state[index] = 0.0
        for index in range(len(inputs)):
            inputs[index] = rows[row, index]
        run_step(step, code, weights, state, inputs, outputs)
        for index in range(len(outputs)):
            results[row, index] = outputs[index]


class Network:
    """A network that runs. A subclass gives the step function and its arrays, and implements `graph`."""

    def __init__(
        self,
        step: Step,
        code: Code,
        weights: Floats,
        state_size: int,
        inputs: Sequence[str],
        outputs: Sequence[str],
    ) -> None:
        self.inputs, self.outputs = inputs, outputs
        self._code = np.ascontiguousarray(code, np.int32)
        self._weights = np.ascontiguousarray(weights, np.float64)
        self._state = np.zeros(state_size)
        self._step = step
        self._bind()

    def _bind(self) -> None:
        self._address, self._entry, self._pack, self._spare = _binding(
            self._step, len(self.inputs), len(self.outputs)
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in _BOUND}
        step = getattr(self._step, "py_func", self._step)
        return state | {"_step": f"{step.__module__}:{step.__name__}"}  # By name, to meet its disk cache.

    def __setstate__(self, state: dict[str, Any]) -> None:
        from pkgutil import resolve_name

        vars(self).update(state, _step=resolve_name(state["_step"]))
        self._bind()

    @property
    def code(self) -> Code:
        """The structure, as the step function reads it."""
        return self._code

    @property
    def weights(self) -> Floats:
        """The numbers that the step function reads. Assigning copies into them."""
        return self._weights

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self._weights[:] = values

    @property
    def state(self) -> Floats:
        """What the network remembers. Assigning copies into it."""
        return self._state

    @state.setter
    def state(self, values: ArrayLike) -> None:
        self._state[:] = values

    @property
    def program(self) -> tuple[Any, Code, Floats, Floats]:
        """(step, code, weights, a new state at rest): what a jitted task needs for `run_step`."""
        return self._address, self._code, self._weights, np.zeros(len(self._state))

    def activate(self, inputs: Iterable[float] = ()) -> list[float]:
        """Take one step and keep the state. Returns a value for each output.

        A dict or a pandas Series is read by name. Threads take their steps one at a time, on one state.
        """
        if type(inputs) not in _PLAIN and hasattr(inputs, "keys"):
            inputs = self._by_name(inputs, inputs.keys())
        try:
            given, returned = arrays = self._spare.pop()
        except IndexError:
            given, returned = arrays = np.empty(len(self.inputs)), np.empty(len(self.outputs))
        try:
            self._pack(given, 0, *inputs)
        except (struct.error, TypeError):
            raise ValueError(f"activate needs {self._wanted()}, but got {inputs!r:.200}") from None
        self._entry(self._code, self._weights, self._state, given, returned)
        outputs = returned.tolist()
        self._spare.append(arrays)
        return outputs

    def predict(self, rows: ArrayLike) -> Floats:
        """Outputs [row, output] for inputs [row, input]. Each row starts at rest; the state is left alone.

        The columns of a DataFrame, a dict or a structured array are taken by name.
        """
        table = self._table(rows)
        results = np.empty((len(table), len(self.outputs)))
        self._predict(table, results)
        return results

    def _predict(self, rows: Floats, results: Floats) -> None:
        _run_rows(*self.program, rows, results, True)

    def sequence(self, rows: ArrayLike) -> Floats:
        """Outputs [step, output] for inputs [step, input]: `activate` on each row in turn."""
        table = self._table(rows)
        results = np.empty((len(table), len(self.outputs)))
        _run_rows(self._address, self._code, self._weights, self._state, table, results, False)
        return results

    def reset(self) -> None:
        """Forget all earlier steps."""
        self._state.fill(0.0)

    def graph(self) -> Graph:
        """The nodes and weighted links."""
        raise NotImplementedError

    def draw(self, ax: Any = None) -> Any:
        """Draw on matplotlib axes (new ones by default) and return them."""
        return self.graph().draw(ax)

    def to_numpy(self) -> str:
        """Source for a module that needs NumPy alone: `step(inputs)`, `reset()` and `predict(rows)`."""
        return export.to_numpy(self.graph(), self.inputs, self.outputs)

    def to_onnx(self, dtype: DTypeLike = np.float32) -> Any:
        """One step as an ONNX model: `inputs` to `outputs` and, if it remembers, `state` to `next_state`."""
        return export.to_onnx(self.graph(), self.inputs, self.outputs, dtype)

    def to_networkx(self) -> Any:
        """The nodes and links as a networkx `MultiDiGraph`."""
        return export.to_networkx(self.graph())

    def _repr_svg_(self) -> str:
        return self.graph()._repr_svg_()

    def _wanted(self) -> str:
        return f"one number for each of the {len(self.inputs)} inputs ({', '.join(self.inputs):.200})"

    def _by_name(self, labelled: Any, labels: Iterable[Any]) -> list[Any]:
        """Each input's entry. Labels that count from 0, as pandas' do by default, stand for positions."""
        known = {str(label): label for label in labels}
        if all(name in known for name in self.inputs):
            return [labelled[known[name]] for name in self.inputs]
        if list(known.values()) == list(range(len(self.inputs))):
            return [labelled[label] for label in known.values()]
        raise ValueError(
            f"nothing is named {next(name for name in self.inputs if name not in known)!r} among "
            f"{', '.join(known):.200}; give {self._wanted()} by name, or an array to go by position"
        )

    def _table(self, rows: Any) -> Floats:
        labels = rows.dtype.names if isinstance(rows, np.ndarray) else _labels(rows)
        if labels is not None and self.inputs:
            rows = np.column_stack(self._by_name(rows, labels))
        table = np.ascontiguousarray(rows, np.float64)
        if table.shape == (0,):
            table = table.reshape(0, len(self.inputs))
        if table.ndim != 2 or table.shape[1] != len(self.inputs):
            raise ValueError(f"each row needs {self._wanted()}, but the rows have shape {table.shape}")
        # A read-only array is another type to numba, and would be compiled for again.
        return table if table.flags.writeable else table.copy()


def _labels(rows: Any) -> Any:
    """The column names of a dict, or of a table of pandas, polars or Arrow."""
    return (
        rows if isinstance(rows, Mapping) else getattr(rows, "column_names", getattr(rows, "columns", None))
    )


@functools.cache
def _binding(
    step: Any, inputs: int, outputs: int
) -> tuple[Any, Step, Callable[..., None], list[tuple[Floats, Floats]]]:
    """What networks of one shape share: the step function's entries, and two aids to `activate`.

    One checks and copies the inputs into an array, in a third of the time that numpy takes. From the other
    a thread borrows its arrays, which is cheaper than a lock. The step holds the GIL.
    """
    return *_entries(step), struct.Struct(f"{inputs}d").pack_into, []
