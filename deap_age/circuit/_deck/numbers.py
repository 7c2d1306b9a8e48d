"""SPICE's numbers and constant expressions."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

_EXPONENTS = {"t": 12, "g": 9, "meg": 6, "k": 3, "r": 0, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_SUFFIXES = {exponent: suffix.replace("meg", "Meg") for suffix, exponent in _EXPONENTS.items()} | {0: ""}
_SUFFIXES |= {9: "G", 12: "T"}
_PLAIN = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d+))?(meg|mil|[tgkmunpf]|)[a-zω]*")
_MARKED = re.compile(r"([+-]?\d+)(meg|[tgkrmunp])(\d+)[a-zω]*")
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


def read_number(text: str) -> float | None:
    """The value of `1MEG`, `1m`, `10uF`, `1kOhm` or `4k7`, or None if `text` is no finite number."""
    text = text.lower().replace("µ", "u").replace("μ", "u")
    if match := _PLAIN.fullmatch(text):
        digits, exponent, suffix = match.groups()
        value = float(f"{digits}e{int(exponent or 0) + _EXPONENTS.get(suffix, 0)}")
        value *= 25.4e-6 if suffix == "mil" else 1
    elif match := _MARKED.fullmatch(text):
        value = float(f"{match[1]}.{match[3]}e{_EXPONENTS[match[2]]}")
    else:
        return None
    return value if math.isfinite(value) else None


def write_number(value: float, digits: int = 12) -> str:
    """A value with its SPICE suffix, such as `4.7k`."""
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    exponent = int(power or 0) // 3 * 3
    if exponent not in _SUFFIXES or 0.1 <= abs(value) < 1:
        return f"{value:.{digits}g}"
    return f"{float(f'{mantissa}e{int(power or 0) - exponent}'):.{digits}g}{_SUFFIXES[exponent]}"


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
