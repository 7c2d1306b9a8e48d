"""SPICE's numbers and constant expressions."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from ..netlist.numbers import read_number, write_number

__all__ = ["evaluate", "names_in", "read_number", "write_number"]

_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\w*")
_NAME = re.compile(r"(?<![\w.])[a-z_]\w*\b(?!\s*\()")
_PROBE = re.compile(r"\b[vi]\s*\([^)]*\)")

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Any] = {"ln": math.log, "abs": abs, "min": min, "max": max} | {
    name: getattr(math, name)
    for name in ("sqrt", "exp", "log", "log10", "pow", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh")
}


def names_in(expression: str) -> list[str]:
    """The parameters that an expression reads."""
    return _NAME.findall(_LITERAL.sub("0", _PROBE.sub("0", expression.lower())))


def evaluate(expression: str, lookup: Callable[[str], float | None]) -> float | None:
    """The value of constant arithmetic, or None where the simulator must work it out.

    `lookup` gives a parameter's value, or None. Impossible arithmetic raises ValueError.
    """

    def visit(node: Any) -> float:
        match node:
            case ast.Constant(float(value)):
                return value
            case ast.Name(name) if (known := lookup(name[1:])) is not None:
                return known
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](visit(operand))
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](visit(left), visit(right))
            case ast.Call(ast.Name(name), arguments):
                return _FUNCTIONS[name](*map(visit, arguments))
        raise LookupError

    source = expression.lower().strip("'").translate({ord("{"): "(", ord("}"): ")", ord("^"): "**"})
    source = _LITERAL.sub(lambda match: repr(read_number(match[0])), source)
    source = _NAME.sub(r"_\g<0>", source)  # A parameter may be called `lambda` or `is`.
    try:
        value = visit(ast.parse(source.strip(), mode="eval").body)
    except (LookupError, SyntaxError, TypeError, RecursionError):
        return None
    except ArithmeticError as error:
        raise ValueError(f"{expression} has no value: {error}") from None
    if not math.isfinite(value):
        raise ValueError(f"{expression} has no finite value")
    return value
