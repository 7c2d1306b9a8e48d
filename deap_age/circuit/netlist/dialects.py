"""The dialects of SPICE, and their expressions in the words of plain ngspice."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from .expression import PROBED, Call, Expression, Name, Number, Probe, parse_expression, walk
from .names import node_name, part_name, unknown
from .numbers import read_number
from .words import ENCLOSED

MODES = {"ngspice": "", "ltspice": "lta", "pspice": "psa", "hspice": "hsa"}
"""Each dialect's value of ngspice's `ngbehavior`."""
RANDOM = {("agauss", 3), ("gauss", 3), ("aunif", 2), ("unif", 2), ("limit", 2), ("mc", 2)}
"""Functions, with their numbers of arguments, that draw at random around the first."""
MAX_TERMS = 200_000

_SIGNED = "sgn(a)*pow(abs(a),b)"
_STEP = "(sgn(a)+1)/2"
_OF_SOURCES = {("u", 1): _STEP, ("uramp", 1): "max(a,0)"}
"""ngspice has these in a B source, but not in a parameter."""
_FOREIGN = {
    ("limit", 3): "min(max(a,min(b,c)),max(b,c))",
    ("pwrs", 2): _SIGNED,
    ("stp", 1): _STEP,
    ("%", 2): "a-b*sgn(a/b)*floor(abs(a/b))",
    ("atan2", 2): f"b==0 ? sgn(a)*{math.pi / 2!r} : atan(a/b)+(b<0)*(a<0 ? -1 : 1)*{math.pi!r}",
    ("sqr", 1): "a*a",
    ("int", 1): "sgn(a)*floor(abs(a))",
    ("round", 1): "sgn(a)*floor(abs(a)+0.5)",
    ("sign", 1): "sgn(a)",
    ("sign", 2): "sgn(b)*abs(a)",
    ("buf", 1): "a>0.5",
    ("inv", 1): "a<=0.5",
    ("hypot", 2): "sqrt(a*a+b*b)",
    ("arctan", 1): "atan(a)",
    ("uplim", 3): "min(a,b-c)+(1-pow(abs(min(max(0,a-b+c),2*c)/2/c-1),2))*c",
    ("dnlim", 3): "max(a,b+c)-(1-pow(abs(min(max(0,b+c-a),2*c)/2/c-1),2))*c",
}
_PARITY = f"cos({math.pi!r}*nint(b))"
_NEGATIVE_BASE = {
    "ltspice": f"pow(abs(a),b)*(a>=0 ? 1 : b==nint(b) ? {_PARITY} : 0)",
    "hspice": f"a<0 ? pow(abs(a),nint(b))*{_PARITY} : pow(abs(a),b)",
}
_CONSTANTS = {"pi": repr(math.pi), "e": repr(math.e), "temp": "temper"}
_PSPICE_CONSTANTS = _CONSTANTS | {"vt": "(temper+273.15)*8.6173303e-5", "gmin": "1e-12"}
_READ_IN_MODE = {"pspice": ("limit",), "ltspice": ("uplim", "dnlim", "**", "pow"), "hspice": ("**",)}
_LOGIC = ("<", "<=", ">", ">=", "==", "!=", "&&", "||", "!")

# ngspice reads `4k7` as 4k and `1mil` as 1m, and `2A` as 2 or as 2e-18, by its version.
_ODD_NUMBER = re.compile(
    r"(?<![\w.])[\d.]+(?:e[+-]?\d+)?(?:a|mil|meg\d|[tgkrmunpf]\d)|[^\0-~]", re.IGNORECASE
)
_HSPICE_MEGA = re.compile(r"(?<![\w.])([\d.]+)x\b", re.IGNORECASE)
# It fails on, or misreads, a sign after an operator, a choice that holds a choice or a call, and single `=`.
_ODD_SYNTAX = re.compile(
    r"""[-+*/^<>=?:&|]\s*(?:\+|-(?![\d.]\w*+(?!\s*(?:\^|\*\*))))|\?.*\?|[?:]\s*\w+\s*\(|<>|(?<![<>=!])=(?!=)|\""""
)
_PSPICE_SYNTAX = re.compile(r"(?<![&|])[&|](?![&|])|~|\bif\s*\(", re.IGNORECASE)
_PROBE = re.compile(rf"(?<![\w.])([vi]){PROBED.pattern}", re.IGNORECASE)


def checked_dialect(dialect: str | None) -> str | None:
    if dialect is not None and str(dialect).lower() not in MODES:
        raise ValueError(unknown("dialect", str(dialect), MODES))
    return dialect and dialect.lower()


def ambiguous(what: str) -> ValueError:
    return ValueError(f"{what}; say whose deck this is with `dialect`: {', '.join(MODES)}")


def tree_of(text: str) -> Expression:
    return parse_expression(text, "ngspice")


def write_expression(tree: Expression) -> str:
    """Text that ngspice reads alike as a parameter and as a B source, wherever the two agree."""
    match tree:
        case Number(value):
            return f"({value!r})" if value < 0 else repr(value).removesuffix(".0")
        case Name(name):
            return name
        case Probe(kind, names):
            return f"{kind}({','.join(map(part_name, names))})"
    words = [write_expression(argument) for argument in tree.arguments]
    if tree.function in ("neg", "!"):
        return f"(-{words[0]})" if tree.function == "neg" else f"({words[0]}==0)"
    if not tree.function[0].isalpha() and tree.function[0] != "_":
        return f"({tree.function.join(words)})"
    return f"{'ternary_fcn' if tree.function == 'if' else tree.function}({','.join(words)})"


def checked_size(tree: Expression) -> Expression:
    """A few functions that each use their argument twice make a tree that would never be written."""
    if next(islice(walk(tree), MAX_TERMS, None), None):
        raise ValueError(f"an expression grows too large, past {MAX_TERMS:,} terms")
    return tree


def substituted(tree: Expression, values: dict[str, Expression]) -> Expression:
    if isinstance(tree, Call):
        return Call(tree.function, tuple(substituted(argument, values) for argument in tree.arguments))
    return values.get(tree.name, tree) if isinstance(tree, Name) else tree


def formula(text: str, *arguments: Expression) -> Expression:
    """The tree of `text`, with the arguments in the places of `a`, `b`, `c` and `d`."""
    return substituted(tree_of(text), dict(zip("abcd", arguments, strict=False)))


def never_negative(tree: Expression) -> bool:
    match tree:
        case Number(value):
            return value >= 0
        case Call("+" | "*" | "/" | "min", arguments):
            return all(map(never_negative, arguments))
        case Call("max", arguments):
            return any(map(never_negative, arguments))
    return isinstance(tree, Call) and tree.function in ("abs", "exp", "sqrt", "u", "uramp")


class Spelling(NamedTuple):
    """Rewrites the expressions that ngspice cannot read, or would misread, and leaves the rest alone."""

    dialect: str | None
    native: bool
    """Whether ngspice is in the dialect's compatibility mode."""
    nominal: bool
    """Whether random functions give way to their nominal values."""
    is_param: Callable[[str], bool]
    is_function: Callable[[str], bool]

    def mended(self, text: str, bare: bool = False) -> str:
        """A number, or an expression in braces. That of a B source may be `bare`."""
        if self.dialect == "hspice":
            text = _HSPICE_MEGA.sub(r"\1meg", text)
        if (value := read_number(text)) is not None:
            return repr(value) if _ODD_NUMBER.search(text) else text
        if self.dialect == "ltspice" and re.search(r"\^(?![\s({]*-?[\d.]+\s*(?![\w<>=]))", text):
            raise ValueError("^ is XOR in LTspice, but a power in ngspice; write != or ** in its place")
        tree = tree_of(text)
        changed = checked_size(self._respelt(tree))
        if changed != tree or self._odd(text):
            return f"{{{write_expression(changed)}}}"
        enclosed = ENCLOSED.fullmatch(text)
        inner = text[1:-1] if enclosed else text
        if not bare and "{" in inner:
            return "{" + inner.replace("{", "(").replace("}", ")") + "}"
        return text if enclosed or bare else f"{{{text}}}"

    def _odd(self, text: str) -> bool:
        for kind, *names in _PROBE.findall(text):
            rename = node_name if kind in "vV" else part_name
            if any(rename(name.lower()) != name.lower() for name in names if name):
                return True
        text = _PROBE.sub("x", text)
        foreign = not (self.native and self.dialect == "pspice") and _PSPICE_SYNTAX.search(text)
        return bool(foreign or _ODD_NUMBER.search(text) or _ODD_SYNTAX.search(text) or "'" in text[1:-1])

    def _respelt(self, tree: Expression) -> Expression:
        dialect = self.dialect
        if isinstance(tree, Name):
            constants = _PSPICE_CONSTANTS if dialect in ("pspice", None) else _CONSTANTS
            return (
                tree_of(constants[tree.name])
                if tree.name in constants and not self.is_param(tree.name)
                else tree
            )
        if not isinstance(tree, Call):
            return tree
        function, arguments = tree.function, tuple(map(self._respelt, tree.arguments))
        key, same = (function, len(arguments)), Call(function, arguments)
        if function != "if" and self.is_function(function):
            return same
        if key in RANDOM:
            return arguments[0] if self.nominal else same
        if self.native and function in _READ_IN_MODE.get(dialect or "", ()):
            return same
        if key in _FOREIGN:
            return formula(_FOREIGN[key], *arguments)
        if key in _OF_SOURCES and not any(isinstance(n, Probe) or n == Name("time") for n in walk(same)):
            return formula(_OF_SOURCES[key], *arguments)
        if function in ("table", "tbl") and len(arguments) >= 5 and len(arguments) % 2:
            held = formula(_FOREIGN["limit", 3], arguments[0], arguments[1], arguments[-2])
            return Call("pwl", (held, *arguments[1:]))
        if key == ("pwr", 2) and dialect in ("pspice", "ltspice"):
            return formula("pow(abs(a),b)", *arguments)
        if key == ("exp", 1) and self.native and dialect == "pspice":  # That mode goes straight on from e^14.
            return Call("pow", (Number(math.e), *arguments))
        if (key == ("**", 2) and dialect in _NEGATIVE_BASE) or (key == ("pow", 2) and dialect == "ltspice"):
            return _signed_power(arguments[0], arguments[1], str(dialect))
        if dialect == "ltspice" and function in ("if", "&&", "||", "!"):
            count = 1 if function == "if" else len(arguments)
            return Call(function, (*map(_ltspice_truth, arguments[:count]), *arguments[count:]))
        return same


def _signed_power(base: Expression, exponent: Expression, dialect: str) -> Expression:
    """ngspice drops the sign of a power's base, and LTspice and HSPICE keep it."""
    whole = isinstance(exponent, Number) and exponent.value.is_integer()
    if never_negative(base) or (isinstance(exponent, Number) and exponent.value % 2 == 0):
        return Call("**", (base, exponent))
    return formula(_SIGNED if whole else _NEGATIVE_BASE[dialect], base, exponent)


def _ltspice_truth(tree: Expression) -> Expression:
    return tree if isinstance(tree, Call) and tree.function in _LOGIC else formula("a>0.5", tree)


@lru_cache(maxsize=8192)
def names_in(text: str) -> frozenset[str]:
    """The parameters and functions that an expression uses."""
    if read_number(text) is not None:
        return frozenset()
    found = [node for node in walk(tree_of(text)) if isinstance(node, Name | Call)]
    return frozenset(node.name if isinstance(node, Name) else node.function for node in found)
