"""The words of a statement, and the parameters that they may read."""

import math
import re
from collections.abc import Iterable

from .numbers import evaluate, names_in, read_number, write_number

_NESTED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
EXPRESSION = re.compile(rf"{_NESTED}|'[^']*'")
WORD = re.compile(rf"""(?:{_NESTED}|'[^']*'|"[^"]*"|[^\s,()])+""")
_ASSIGNED = re.compile(r"(?<![^\s,])([a-z_]\w*)\s*=(?!=)", re.IGNORECASE)
_SIMULATED = {"time", "temper", "hertz", "pi", "e"}


def tight(text: str) -> str:
    """Close the gaps around `=`, so that a setting is one word."""
    return "=".join(piece.strip() for piece in text.split("="))


def assignments(text: str) -> dict[str, str]:
    """Read `a=1 b = {2*a}`, or LTspice's `a 1`."""
    _, *pieces = _ASSIGNED.split(text)
    pieces = pieces or text.split(maxsplit=1)
    if len(pieces) % 2:
        raise ValueError(f"{text} is given no value")
    return {name.lower(): value.strip(" ,") for name, value in zip(pieces[::2], pieces[1::2], strict=True)}


class Scope:
    """The parameters of a deck or subcircuit. Those of a subcircuit's head vary from use to use."""

    def __init__(self, parent: "Scope | None" = None, variable: Iterable[str] = ()) -> None:
        self.parent = parent
        self.expressions: dict[str, str] = {}
        self._values: dict[str, float | None] = dict.fromkeys(variable)
        self._open: set[str] = set()

    def lookup(self, name: str) -> float | None:
        if name not in self._values:
            if name not in self.expressions:
                return self.parent.lookup(name) if self.parent else {"pi": math.pi}.get(name)
            if name in self._open:
                raise ValueError(f"the parameter {name} is defined by itself")
            self._open.add(name)
            self._values[name] = evaluate(self.expressions[name], self.lookup)
        return self._values[name]

    def defines(self, name: str) -> bool:
        return (
            name in self.expressions
            or name in self._values
            or bool(self.parent and self.parent.defines(name))
        )

    def number(self, word: str) -> float | None:
        """The value of a number, a parameter's name or a constant expression."""
        if (value := read_number(word)) is not None:
            return value
        if EXPRESSION.fullmatch(word):
            return evaluate(word, self.lookup)
        return self.lookup(word.lower())

    def _expression(self, match: re.Match[str]) -> str:
        """An expression with PSpice's `&`, `|` and `temp` spelt as ngspice needs them."""
        text = re.sub(r"([&|])\1?", r"\1\1", match[0])
        if not self.defines("temp"):
            text = re.sub(r"(?i)\b[vi]\([^)]*\)|\b(temp)\b", lambda m: "temper" if m[1] else m[0], text)
        # A library may hold many subcircuits that go unused, so those are left for ngspice to check.
        for name in names_in(text) if self.parent is None else ():
            if name not in _SIMULATED and not self.defines(name):
                raise ValueError(f"the parameter {name!r} is not defined by any .param")
        return text

    def verbatim(self, text: str) -> str:
        """Text that is left to ngspice, with its expressions checked."""
        return EXPRESSION.sub(self._expression, text)

    def written(self, expression: str) -> str:
        """A parameter's definition, as ngspice should get it."""
        if (value := evaluate(expression, self.lookup)) is not None:
            return write_number(value)
        return self.verbatim(expression if EXPRESSION.fullmatch(expression) else f"{{{expression}}}")

    def settings(self, words: Iterable[str], ignored: Iterable[str] = ()) -> tuple[dict[str, float], str]:
        """Split words into numeric `key=value` settings and the rest."""
        params, rest = {}, []
        for word in words:
            key, _, text = word.partition("=")
            if text and key.lower() in ignored:
                continue
            if text and (value := self.number(text)) is not None:
                params[key.lower()] = value
            else:
                rest.append(word)
        return params, self.verbatim(" ".join(rest))
