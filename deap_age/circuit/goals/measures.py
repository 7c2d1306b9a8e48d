"""A measure: an expression over what an analysis gives, with its gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..netlist.expression import Call, Expression, Name, Number, Probe, parse_expression, walk
from ..netlist.names import unknown
from . import measure_kernel
from .measure_functions import FUNCTIONS, KINDS, Sweep
from .measure_kernel import Floats, Integers
from .measure_terms import Term, assemble, term

_AXIS_UNITS = {"ac": "Hz", "noise": "Hz", "tran": "s"}
_MOST_TERMS = 200


class Measure:
    """`text`, compiled for an analysis of this `kind` whose axis has these `points`.

    `within` confines it to a stretch of the axis, and `sweep_unit` is that of a `dc` axis. The data
    that it takes are arrays [variant, probe, point] over the whole axis, complex in `ac`. A noise
    probe's data are a power density.
    """

    def __init__(
        self,
        text: str,
        kind: str,
        points: ArrayLike,
        within: Sequence[float] | None = None,
        sweep_unit: str = "V",
    ) -> None:
        if kind not in KINDS:
            raise ValueError(unknown("analysis", kind, KINDS))
        axis = np.zeros(1) if kind == "op" else np.array(points, float)
        self.text, self.kind = text, kind
        self._given = text, kind, axis, within, sweep_unit
        self._window = _window(axis, within)
        tree = parse_expression(text)
        if sum(1 for _ in walk(tree)) > _MOST_TERMS:
            raise ValueError(f"the measure {text!r:.60} has more than {_MOST_TERMS} terms")
        sweep = Sweep(kind, axis[self._window], _AXIS_UNITS.get(kind, sweep_unit))
        measure = _term(tree, sweep).size
        if not sweep.loads:
            raise ValueError(f"{text!r} reads nothing of the circuit; write v(node) or i(source)")
        self.probes: tuple[Probe, ...] = tuple(sweep.loads)
        self.points: Integers | None = self._window.copy() if measure.curve and kind != "op" else None
        """The indices of the axis at which a curve is judged, or None for one number."""
        self.unit = str(measure.unit)
        loads, count = list(sweep.loads.values()), len(self._window)
        self._program, self._memory = assemble(loads, measure, sweep.missing, count)
        self._shape = len(self.probes), len(axis)
        self._columns = count if measure.curve else 1
        self._entries_a_row = 1

    def read(self, data: NDArray[Any]) -> tuple[Floats, Floats]:
        """The values [variant, judged point], and how far each variant's measure is from existing.

        That distance is 0 where the measure exists, and about 1 where it is far off; the value is then
        a finite guess. Data that are not finite have a distance of 1.
        """
        values, missing = np.empty((len(data), self._columns)), np.empty(len(data))
        measure_kernel.read(self._program, self._memory, self._window, self._floats(data), values, missing)
        return values, missing

    def seeds(
        self, data: NDArray[Any], variants: ArrayLike, columns: ArrayLike
    ) -> tuple[Integers, Integers, Integers, NDArray[Any]]:
        """The sparse gradient of each row: rows, probes, points and weights, by row and then by point.

        Row r is `values[variants[r], columns[r]]`, or the variant's distance if that is positive. It
        changes by the sum of Re(weight × change of data[variant, probe, point]). The weights are complex
        in `ac` and otherwise real.
        """
        variants, columns = np.ascontiguousarray(variants, np.int64), np.ascontiguousarray(columns, np.int64)
        if variants.shape != columns.shape or variants.ndim != 1:
            raise ValueError("give one variant and one column for each row")
        floats, room = self._floats(data), len(variants) * self._entries_a_row
        places, weights = np.empty((3, room), np.int64), np.empty(room, complex)
        count = measure_kernel.seeds(
            self._program, self._memory, self._window, floats, variants, columns, places, weights
        )
        if count < 0:
            raise IndexError(f"the measure has {len(data)} variants and {self._columns} columns")
        if count > room:
            self._entries_a_row = count // len(variants) + 1
            return self.seeds(data, variants, columns)
        weights = weights[:count] if self.kind == "ac" else weights.real[:count].copy()
        return places[0, :count], places[1, :count], places[2, :count], weights

    def _floats(self, data: NDArray[Any]) -> Floats:
        if data.shape[1:] != self._shape:
            raise ValueError(f"{self.text} takes data [variant, *{self._shape}], not {data.shape}")
        if self.kind == "ac":
            return np.ascontiguousarray(data, complex).view(float)
        return np.ascontiguousarray(data, float)

    def __reduce__(self) -> tuple[Any, ...]:
        return Measure, self._given

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Measure {self.text} in {self.kind}>"


def _window(axis: Floats, within: Sequence[float] | None) -> Integers:
    if axis.ndim != 1 or not len(axis) or not np.isfinite(axis).all():
        raise ValueError("the analysis needs one or more finite points")
    if within is None:
        return np.arange(len(axis))
    if np.shape(within) != (2,):
        raise ValueError("give within as [from, to]")
    start, stop = sorted(within)
    # A sweep that adds up its steps misses its round values, zero included, by a little.
    slack = 1e-9 * np.maximum(np.abs(axis), np.abs(np.gradient(axis)) if len(axis) > 1 else 0)
    window = np.flatnonzero((axis >= start - slack) & (axis <= stop + slack))
    if not len(window):
        raise ValueError(f"the sweep has no point from {start:g} to {stop:g}")
    return window


def _term(tree: Expression, sweep: Sweep) -> Term:
    match tree:
        case Number(value):
            return term(value)
        case Probe(kind):
            if sweep.kind == "noise":
                raise ValueError(f"a noise analysis gives inoise and onoise, but no {kind}()")
            return sweep.load(tree, "V" if kind == "v" else "A")
        case Name(name):
            return _call(name, [], sweep)
        case Call(name, arguments):
            return _call(name, [_term(argument, sweep) for argument in arguments], sweep)


def _call(name: str, arguments: list[Term], sweep: Sweep) -> Term:
    if name not in FUNCTIONS:
        if name in ("v", "i"):
            raise ValueError("write v(node), v(node, node) or i(source)")
        if not name.isidentifier() or name == "if":
            raise ValueError(f"a measure has no operator {name!r}; state limits with lower, upper or target")
        hint = "" if arguments else f" (a node's voltage is v({name}))"
        raise ValueError(unknown("function", name, filter(str.isidentifier, FUNCTIONS)) + hint)
    formula, parameters, required, kinds, points, *_ = FUNCTIONS[name]
    usage = f"{name}({', '.join(parameters)})" if parameters and name.isidentifier() else name
    if not required <= len(arguments) <= len(parameters):
        wanted = " or ".join(map(str, range(required, len(parameters) + 1)))
        raise ValueError(f"{usage} takes {wanted} argument{'s' * (wanted != '1')}, not {len(arguments)}")
    if sweep.kind not in kinds:
        raise ValueError(f"{usage} needs an analysis of kind {' or '.join(kinds)}, not {sweep.kind}")
    if points and not arguments[0].curve:
        raise ValueError(f"{usage} needs a curve for {parameters[0]}, not one number")
    if len(sweep.points) < points:
        raise ValueError(f"{usage} needs {points} or more points, but has {len(sweep.points)}")
    try:
        return formula(sweep, *arguments)
    except ValueError as error:
        raise ValueError(f"{usage} {error}" if parameters == () else f"{usage}: {error}") from None
