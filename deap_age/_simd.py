"""A vector type for numba kernels, with arithmetic that LLVM fits to any processor.

`vectors(array)` views a numpy array as an array of vectors. Its items take Python's operators,
with each other and with scalars; a comparison gives a mask for `where`, `&`, `|`, `~` and `lane_bits`.
Integer addition and subtraction wrap.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from deap_common.kernels import helper

_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _shuffle(builder: Any, first: Any, lanes: Any, second: Any = None) -> Any:
    order = ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, order)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    return _shuffle(builder, builder.insert_element(empty, scalar, _I32(0)), [0] * wanted.count)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _llvm(builder: Any, name: str, *arguments: Any) -> Any:
    kind = arguments[0].type
    return _call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *arguments)


def _lanewise(function: Any, arity: int, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Teach numba `function` for vectors; `emit(builder, lane type, *operands)` writes its instruction."""

    def operand_type(arguments: Any) -> Vector | None:
        return next((argument for argument in arguments if isinstance(argument, Vector)), None)

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            vector = operand_type(arguments)
            if vector is None or any(a != vector and not isinstance(a, types.Number) for a in arguments):
                return None
            return signature(Vector(types.boolean, vector.count) if gives_mask else vector, *arguments)

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        vector: Any = operand_type(sig.args)
        pairs = zip(values, sig.args, strict=True)
        return emit(builder, vector.dtype, *(_as_vector(context, builder, *pair, vector) for pair in pairs))

    infer_global(function)(Template)
    mixes = [(Vector,)] if arity == 1 else [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
    for mix in mixes:
        lower_builtin(function, *mix)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, lane: Any, a: Any, b: Any) -> Any:
        if isinstance(lane, types.Float):
            return getattr(builder, f"f{name}")(a, b, flags=["contract"])
        return getattr(builder, name)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, lane: Any, a: Any, b: Any) -> Any:
        if isinstance(lane, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if lane.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    """`max` or `min`, which give their second operand where either is NaN."""
    return lambda builder, lane, a, b: builder.select(_comparison(symbol)(builder, lane, a, b), a, b)


for _name, _functions in {
    "add": (operator.add, operator.iadd),
    "sub": (operator.sub, operator.isub),
    "mul": (operator.mul, operator.imul),
    "div": (operator.truediv, operator.itruediv),
    "and_": (operator.and_, operator.iand),
    "or_": (operator.or_, operator.ior),
}.items():
    for _function in _functions:
        _lanewise(_function, 2, _arithmetic(_name))
for _symbol, _function in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    _lanewise(_function, 2, _comparison(_symbol), gives_mask=True)
_lanewise(operator.neg, 1, lambda builder, lane, a: builder.fneg(a))
_lanewise(operator.invert, 1, lambda builder, lane, a: builder.not_(a))


def _lanewise_intrinsic(emit: Callable[..., Any]) -> Any:
    """A function of a vector and of a like vector or a scalar."""

    @intrinsic
    def function(typing: Any, a: Any, b: Any) -> Any:
        def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            return emit(builder, a.dtype, values[0], _as_vector(context, builder, values[1], b, a))

        return a(a, b), lower

    return function


maximum = _lanewise_intrinsic(_extreme(">"))
minimum = _lanewise_intrinsic(_extreme("<"))
saturating_add = _lanewise_intrinsic(
    lambda builder, lane, a, b: _llvm(builder, "sadd.sat" if lane.signed else "uadd.sat", a, b)
)
filled = _lanewise_intrinsic(lambda builder, lane, like, value: value)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, sig, values: _llvm(builder, "fabs", *values)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, sig, values: _llvm(builder, "sqrt", *values)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    result = next(
        (a for a in (chosen, otherwise) if isinstance(a, Vector)), Vector(types.float64, mask.count)
    )

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        pairs = zip(values[1:], sig.args[1:], strict=True)
        return builder.select(values[0], *(_as_vector(context, builder, *pair, result) for pair in pairs))

    return result(mask, chosen, otherwise), lower


@intrinsic
def lane_bits(typing: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def lane(typing: Any, a: Any, index: Any) -> Any:
    return a.dtype(a, index), lambda context, builder, sig, values: builder.extract_element(*values)


@intrinsic
def power_of_two(typing: Any, shifted: Any) -> Any:
    """2**n, from floats that hold n + 1023 in their lowest bits."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), shifted.count)
        bits = builder.shl(builder.bitcast(values[0], words), ir.Constant(words, [52] * shifted.count))
        return builder.bitcast(bits, values[0].type)

    return shifted(shifted), lower


@intrinsic
def rough_log2(typing: Any, a: Any) -> Any:
    """The base-2 logarithm of positive floats, exact at powers of two and linear between them."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        kind = values[0].type
        bits = builder.sitofp(builder.bitcast(values[0], ir.VectorType(ir.IntType(64), a.count)), kind)
        exponent = builder.fmul(bits, ir.Constant(kind, [2.0**-52] * a.count))
        return builder.fsub(exponent, ir.Constant(kind, [1023.0] * a.count))

    return a(a), lower


@intrinsic
def widened(typing: Any, a: Any, like: Any) -> Any:
    """Signed bytes as lanes of the integer type of `like`."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        wanted = values[1].type
        return values[0] if values[0].type == wanted else builder.sext(values[0], wanted)

    return like(a, like), lower


@intrinsic
def spread(typing: Any, word: Any) -> Any:
    """The eight bytes of a word over 8 × 8 lanes: (one byte to a row, one byte to a column)."""
    tile = Vector(types.uint8, 64)

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        eight = builder.bitcast(values[0], ir.VectorType(ir.IntType(8), 8))
        words = _as_vector(context, builder, values[0], word, Vector(word, 8))
        rows = _shuffle(builder, eight, [i // 8 for i in range(64)])
        return context.make_tuple(builder, sig.return_type, [rows, builder.bitcast(words, rows.type)])

    return types.UniTuple(tile, 2)(word), lower


@intrinsic
def look_up(typing: Any, table: Any, index: Any) -> Any:
    """`table[index]` in each of 64 byte lanes, for a table of 16 bytes repeated four times."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        entries, indices = values
        triple, _, features = context.codegen().magic_tuple()
        shuffles = [
            ("+avx512bw" in features, 64, "llvm.x86.avx512.pshuf.b.512"),
            ("+avx2" in features, 32, "llvm.x86.avx2.pshuf.b"),
            ("+ssse3" in features, 16, "llvm.x86.ssse3.pshuf.b.128"),
            (triple.startswith(("aarch64", "arm64")), 16, "llvm.aarch64.neon.tbl1.v16i8"),
        ]
        for available, width, name in shuffles:
            if available:
                narrow = _shuffle(builder, entries, range(width))
                parts = [
                    _call(
                        builder, name, narrow.type, narrow, _shuffle(builder, indices, range(at, at + width))
                    )
                    for at in range(0, 64, width)
                ]
                while len(parts) > 1:
                    both = range(2 * parts[0].type.count)
                    parts = [
                        _shuffle(builder, a, both, b) for a, b in zip(parts[::2], parts[1::2], strict=True)
                    ]
                return parts[0]
        result = _shuffle(builder, entries, [15] * 64)
        for entry in range(15):
            found = builder.icmp_unsigned("==", indices, ir.Constant(indices.type, [entry] * 64))
            result = builder.select(found, _shuffle(builder, entries, [entry] * 64), result)
        return result

    return table(table, index), lower


def _has_byte_permute(context: Any) -> bool:
    return "+avx512vbmi" in context.codegen().magic_tuple()[2].split(",")


@intrinsic
def permutes_quickly(typing: Any) -> Any:
    """Whether `permute` is one instruction on the processor that the kernel is compiled for."""
    return types.boolean(), lambda context, builder, sig, values: ir.IntType(1)(_has_byte_permute(context))


@intrinsic
def permute(typing: Any, table: Any, index: Any) -> Any:
    """`table[index % 64]` in each of 64 byte lanes."""

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        entries, indices = values
        if _has_byte_permute(context):
            return _call(builder, "llvm.x86.avx512.permvar.qi.512", entries.type, entries, indices)
        result, indices = entries, builder.and_(indices, ir.Constant(indices.type, [63] * 64))
        for at in map(_I32, range(64)):
            entry = builder.extract_element(entries, builder.extract_element(indices, at))
            result = builder.insert_element(result, entry, at)
        return result

    return table(table, index), lower


@intrinsic(prefer_literal=True)
def vectors(typing: Any, array: Any, lanes: Any) -> Any:
    """View an array from `aligned` as one with a vector in place of its last axis, of `lanes` items."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = types.Array(Vector(array.dtype, lanes.literal_value), array.ndim - 1, "C")

    def lower(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        strides = cgutils.unpack_tuple(builder, source.strides)[:-1]
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=strides,
            itemsize=strides[-1],
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, result, view._getvalue())
        return view._getvalue()

    return result(array, lanes), lower


@helper
def aligned(rows: int, lanes: int, dtype: Any) -> Any:
    """An uninitialised array of rows × lanes in which each row lies on a multiple of its own size."""
    spare = np.empty((rows + 1) * lanes, dtype)
    size = lanes * spare.itemsize
    skipped = (size - np.int64(spare.ctypes.data) % size) // spare.itemsize
    return spare[skipped : skipped + rows * lanes].reshape((rows, lanes))
