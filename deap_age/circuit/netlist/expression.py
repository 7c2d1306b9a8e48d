"""Expression trees, and how they are read from text. An expression is data: it is never run as Python.

Operators are calls of `+ - * / % < <= > >= == != && || !`, of `neg` for the sign, and of `if` for
`a ? b : c`. A power is `pow`, but `**` in a deck, where the operator and the function differ.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from .names import node_name
from .numbers import read_number, write_number

__all__ = [
    "Call",
    "Expression",
    "Name",
    "Number",
    "Probe",
    "parse_expression",
    "read_number",
    "walk",
    "write_number",
]


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Probe:
    """The voltage (`kind` is `"v"`) of one node or between two, or the current (`"i"`) of a source."""

    kind: str
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple["Expression", ...]


Expression = Number | Name | Probe | Call

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\w*)|(?P<name>[^\W\d][\w.]*)"
    r"|(?P<sign>\*\*|&&|\|\||[<>=!]=|<>|\S)|$)"
)
_NODE = r"(?:[^\s,()]|\([^\s()]*\))+"
PROBED = re.compile(rf"\s*\(\s*({_NODE})(?:\s*[,\s]\s*({_NODE}))?\s*\)")
"""The bracket after `v` or `i`, whose names follow the rules of nodes and not those of arithmetic."""
_PROBES = ("v", "i", "vdb", "vp", "vm", "vr", "vi")
_SPELLINGS = {"&": "&&", "|": "||", "<>": "!=", "=": "==", "^": "**", "~": "!"}
_LEVELS = (("?",), ("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%", "\\"))
_POWER = len(_LEVELS) + 1
_BINDING = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs} | {"**": _POWER}
_CLOSING = {"(": ")", "{": "}", "'": "'", '"': '"'}


class _Parser:
    """Precedence climbing. Powers group from the left, as in ngspice: 2^3^2 is 64."""

    def __init__(self, text: str, power: str) -> None:
        self.text, self.power, self.end = text, power, 0
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.text, self.end)
        assert match
        self.kind, self.end = match.lastgroup, match.end()
        self.token = _SPELLINGS.get(token := match[0].lstrip(), token)

    def expect(self, token: str) -> None:
        if self.token != token:
            found = repr(self.token) if self.token else "the end"
            raise ValueError(f"expected {repr(token) if token else 'an operator'}, but found {found}")
        self.advance()

    def expression(self, least: int = 1) -> Expression:
        left = self.operand(max(least, _POWER))
        while (level := _BINDING.get(sign := self.token, 0)) >= least:
            self.advance()
            if sign == "?":
                chosen = self.expression()
                self.expect(":")
                left = Call("if", (left, chosen, self.expression()))
            else:
                left = Call(self.power if sign == "**" else sign, (left, self.expression(level + 1)))
        return left

    def operand(self, least: int) -> Expression:
        kind, token = self.kind, self.token
        if token in _PROBES and (probed := PROBED.match(self.text, self.end)):
            return self.probe(token, probed)
        self.advance()
        if kind == "number":
            if (value := read_number(token)) is None:
                raise ValueError(f"{token!r} is not a number")
            return Number(value)
        if kind == "name":
            return Call(token, self.arguments()) if self.token == "(" else Name(token)
        if token in _CLOSING:
            inner = self.expression()
            self.expect(_CLOSING[token])
            return inner
        if token not in ("-", "+", "!"):
            raise ValueError(f"expected a value, but found {repr(token) if token else 'the end'}")
        inner = self.expression(least)
        return inner if token == "+" else Call("neg" if token == "-" else "!", (inner,))

    def probe(self, function: str, probed: re.Match[str]) -> Expression:
        self.end = probed.end()
        self.advance()
        names = tuple(filter(None, probed.groups()))
        if function == "i":
            if len(names) > 1:
                raise ValueError("i() takes the name of one source")
            return Probe("i", names)
        probe = Probe("v", tuple(map(node_name, names)))
        return probe if function == "v" else Call(function, (probe,))

    def arguments(self) -> tuple[Expression, ...]:
        self.advance()
        found = [] if self.token == ")" else [self.expression()]
        while self.token == ",":
            self.advance()
            found.append(self.expression())
        self.expect(")")
        return tuple(found)


@lru_cache(maxsize=8192)
def parse_expression(text: str, dialect: str | None = None) -> Expression:
    """The tree of `text`, with names in lower case. Any name may be called.

    `dialect` is that of the deck which holds the expression; a goal's measure has none.
    """
    try:
        parser = _Parser(text.lower(), "**" if dialect else "pow")
        tree = parser.expression()
        parser.expect("")
    except ValueError as error:
        raise ValueError(f"cannot read the expression {text!r:.200}: {error}") from None
    except RecursionError:
        raise ValueError(f"the expression {text!r:.60} is nested too deeply") from None
    return tree


def walk(tree: Expression) -> Iterator[Expression]:
    """The tree and all that is in it, from left to right."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += reversed(node.arguments)
