"""Arithmetic on eight variants of a circuit at once, and the raw views that the kernels work on.

A `Real` holds one number for each lane. A `Complex` holds the eight real parts and then the eight imaginary
ones, so that sums need nothing new. A `Row` points at consecutive vectors: it has no length and keeps
nothing alive, which makes kernels quicker to compile and to run.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from deap_age._simd import Vector, absolute, maximum, minimum, power_of_two, rough_log2
from deap_common.kernels import inlined

Real: TypeAlias = Any
Complex: TypeAlias = Any
Mask: TypeAlias = Any
Row: TypeAlias = Any

LANES = 8
ALL_LANES = 2**LANES - 1
_REAL, _COMPLEX = Vector(types.float64, LANES), Vector(types.float64, 2 * LANES)
_MASK = Vector(types.boolean, LANES)
_I32 = ir.IntType(32)

signed: Any = np.int64
"""Makes an index of a plan's unsigned number, which numba would turn into a float beside a signed one."""


def _picked(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def _view(item: Any) -> Any:
    """A function that sees an array's or a row's memory as a row of `item`, or of its own items."""

    @intrinsic
    def view(typing: Any, memory: Any) -> Any:
        result = types.CPointer(item or memory.dtype)

        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            data = values[0]
            if isinstance(memory, types.Array):
                data = context.make_array(memory)(context, builder, data).data
            return builder.bitcast(data, context.get_value_type(result))

        return result(memory), lower

    return view


items, scalars, reals, complexes = map(_view, (None, types.float64, _REAL, _COMPLEX))


@intrinsic
def after(typing: Any, row: Any, count: Any) -> Any:
    """A row without its first items."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        return builder.gep(values[0], [context.cast(builder, values[1], count, types.int64)])

    return row(row, count), lower


@intrinsic(prefer_literal=True)
def split(typing: Any, row: Any, length: Any, count: Any) -> Any:
    """`count` rows that follow each other, all but the last of one `length`. The count is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        step, rows = context.cast(builder, values[1], length, types.int64), [values[0]]
        while len(rows) < count.literal_value:
            rows.append(builder.gep(rows[-1], [step]))
        return context.make_tuple(builder, sig.return_type, rows)

    return types.UniTuple(row, count.literal_value)(row, length, count), lower


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(_REAL), ir.Undefined)
        one = builder.insert_element(empty, context.cast(builder, values[0], number, types.float64), _I32(0))
        return _picked(builder, one, one, [0] * LANES)

    return _REAL(number), lower


@intrinsic
def lane_numbers(typing: Any) -> Any:
    return _REAL(), lambda context, *_: ir.Constant(
        context.get_value_type(_REAL), [*map(float, range(LANES))]
    )


@intrinsic
def mask_of(typing: Any, bits: Any) -> Any:
    """The reverse of `lane_bits`."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        return builder.bitcast(builder.trunc(values[0], ir.IntType(LANES)), context.get_value_type(_MASK))

    return _MASK(types.int64), lower


@intrinsic
def permuted(typing: Any, a: Any, order: Any) -> Any:
    """`a[order]`, for whole numbers from 0 to 7."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        result, indices = values[0], builder.fptosi(values[1], ir.VectorType(ir.IntType(64), LANES))
        if "+avx512f" in context.codegen().magic_tuple()[2].split(","):  # LLVM does not find it by itself.
            kind, name = (
                ir.FunctionType(result.type, [result.type, indices.type]),
                "llvm.x86.avx512.permvar.df.512",
            )
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [result, indices])
        for at in map(_I32, range(LANES)):
            chosen = builder.extract_element(values[0], builder.extract_element(indices, at))
            result = builder.insert_element(result, chosen, at)
        return result

    return a(a, order), lower


@intrinsic
def floor(typing: Any, a: Any) -> Any:
    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.floor.v8f64"), values)

    return a(a), lower


@intrinsic
def joined(typing: Any, real: Any, imaginary: Any) -> Any:
    return _COMPLEX(_REAL, _REAL), lambda context, builder, sig, v: _picked(builder, v[0], v[1], range(16))


def _half(first: int) -> Any:
    @intrinsic
    def half(typing: Any, z: Any) -> Any:
        return _REAL(z), lambda _, builder, sig, v: _picked(builder, v[0], v[0], range(first, first + LANES))

    return half


re, im = _half(0), _half(LANES)


def _for_both(on_reals: Callable[..., Any], on_complexes: Callable[..., Any]) -> Any:
    """One function for real and complex vectors, so that the linear algebra is written once."""

    def function(*operands: Any) -> Any:
        raise NotImplementedError("only kernels call this")

    @overload(function, strict=False, jit_options={"_nrt": False, "forceinline": True})
    def choose(*operands: Any) -> Any:
        return on_reals if operands[0] == _REAL else on_complexes

    return function


def _complex_reciprocal(z: Complex) -> Complex:
    scale = 1.0 / (re(z) * re(z) + im(z) * im(z))
    return joined(re(z) * scale, -im(z) * scale)


product = _for_both(
    lambda a, b: a * b, lambda a, b: joined(re(a) * re(b) - im(a) * im(b), re(a) * im(b) + im(a) * re(b))
)
reciprocal = _for_both(lambda a: 1.0 / a, _complex_reciprocal)
magnitude = _for_both(lambda a: absolute(a), lambda z: absolute(re(z)) + absolute(im(z)))
"""Within a factor of √2."""
lifted = _for_both(lambda like, a: a, lambda like, a: joined(a, broadcast(0.0)))
"""A real vector in the form of another."""

_ROUNDING = 1.5 * 2.0**52 + 1023  # Adding it leaves a whole number in the lowest bits.


@inlined
def exp(x: Real) -> Real:
    """e**x to 11 digits, for x from −200 to 100; constant outside."""
    x = minimum(maximum(x, -200.0), 100.0)
    shifted = x * (1 / math.log(2.0)) + _ROUNDING
    r = x - (shifted - _ROUNDING) * math.log(2.0)
    r2 = r * r
    even = 1.0 + r2 * (1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320))))
    odd = 1.0 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880))))
    return (even + r * odd) * power_of_two(shifted)


@inlined
def log(x: Real) -> Real:
    """The natural logarithm to 11 digits; what lies below 1e-300 counts as that."""
    x = maximum(x, 1e-300)
    shifted = rough_log2(x) + _ROUNDING
    whole = power_of_two(shifted)
    z = (x - whole) / (x + whole)
    z2 = z * z
    series = 2.0 + z2 * (2 / 3 + z2 * (2 / 5 + z2 * (2 / 7 + z2 * (2 / 9 + z2 * (2 / 11 + z2 * (2 / 13))))))
    return (shifted - _ROUNDING) * math.log(2.0) + z * series


@inlined
def power(x: Real, y: Real) -> Real:
    return exp(y * log(x))


def switch(functions: Sequence[Any]) -> Any:
    """`call(n, arguments)` calls function n with a tuple of arguments, unless that function is None."""

    @intrinsic
    def call(typing: Any, number: Any, arguments: Any) -> Any:
        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            end = builder.append_basic_block()
            unpacked, cases = cgutils.unpack_tuple(builder, values[1]), builder.switch(values[0], end)
            for case, function in enumerate(functions):
                if function is not None:
                    callee = typing.resolve_value_type(function)
                    signature = typing.resolve_function_type(callee, arguments.types, {})
                    cases.add_case(values[0].type(case), block := builder.append_basic_block())
                    builder.position_at_end(block)
                    context.get_function(callee, signature)(builder, unpacked)
                    builder.branch(end)
            builder.position_at_end(end)
            return context.get_dummy_value()

        return types.none(number, arguments), lower

    return call
