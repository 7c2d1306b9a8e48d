"""Parameters, with ngspice's scoping, and the folding of expressions to numbers or laws."""

import math
import operator
from collections.abc import Callable, Mapping

from .block import Block, Definition, Guard
from .cards import Card
from .dialects import MAX_TERMS, RANDOM, ambiguous, checked_size, never_negative, substituted, tree_of
from .expression import Call, Expression, Name, Number, Probe, walk
from .flat import PRIMITIVES
from .names import unknown
from .numbers import read_number
from .parts import Model
from .translation import Translation

_SIMULATED = ("time", "temper", "hertz")


def _power(base: float, exponent: float) -> float:
    return math.pow(abs(base), exponent)


_VALUES: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "!": operator.not_,
    "neg": operator.neg,
    "pow": _power,
    "pwr": lambda a, b: math.copysign(_power(a, b), a),
    "min": min,
    "max": max,
    "abs": abs,
    "sgn": lambda a: (a > 0) - (a < 0),
    "u": lambda a: (a > 0) + 0.5 * (a == 0),
    "nint": round,
    "ln": math.log,
    **{name: getattr(math, name) for name in PRIMITIVES if name != "pow" and hasattr(math, name)},
}
_OF_PARAMETERS: dict[str, Callable[..., float]] = {
    "pow": math.pow,
    "pwr": _power,
    "log10": math.log10,
}
"""Where ngspice's parameters differ from its B sources."""
_DERIVED = {
    ("**", 2): "pow(a,b)",
    ("log", 1): "ln(a)",
    ("log10", 1): f"ln(a)/{math.log(10)!r}",
    ("uramp", 1): "max(a,0)",
    ("u2", 1): "min(max(a,0),1)",
    ("\\", 2): "floor(abs(a/b))",
    ("eq0", 1): "a==0",
    ("ne0", 1): "a!=0",
    ("gt0", 1): "a>0",
    ("lt0", 1): "a<0",
    ("ge0", 1): "a>=0",
    ("le0", 1): "a<=0",
}


class Lacking(Exception):
    """Something that has no place in a flat circuit, but that ngspice may know."""


class Scope:
    """The parameters of a deck, or of one use of a subcircuit.

    As in ngspice, a name that a subcircuit lacks is looked up in its caller, whereas models and functions
    belong to the place where they are written. What the caller gives is worked out among the subcircuit's
    own parameters.
    """

    def __init__(
        self,
        translation: Translation,
        caller: "Scope | None" = None,
        given: Mapping[str, Definition] = {},
        temper: float | None = None,
    ) -> None:
        self.translation, self.caller, self.given = translation, caller, given
        self.block: Block = translation.block
        self.temper: float | None = caller.temper if caller else temper
        self.values: dict[str, Expression] = {}
        self.models: dict[str, Model] = {}
        self.plain_models: dict[str, Model] = {}
        self._open: list[str] = []
        self._steps = 0

    def around(self, block: Block) -> "Scope":
        """The scope of a block that this one is written within."""
        scope = self
        while scope.block is not block and scope.caller:
            scope = scope.caller
        return scope

    def defines(self, name: str) -> bool:
        own = name in self.values or name in self.given or name in self.block.params
        return own or bool(self.caller and self.caller.defines(name))

    def _is_set_later(self, name: str, reader: str) -> bool:
        """Whether ngspice has yet to set one of a subcircuit's parameters when it works out another.

        It sets plain numbers first, and then the rest in the order in which their defaults need each other.
        """
        if name == reader or reader not in self.given or not {name, reader} <= self.block.params.keys():
            return name == reader
        text = (self.given.get(name) or self.block.params[name]).text
        order = self.translation.parameter_order
        return read_number(text.strip("{}' ")) is None and order.index(name) > order.index(reader)

    def lookup(self, name: str) -> Expression:
        if (
            self._open
            and self.caller
            and self._is_set_later(name, self._open[-1])
            and self.caller.defines(name)
        ):
            return self.caller.lookup(name)
        if name in self.values:
            return self.values[name]
        definition = self.given.get(name) or self.block.params.get(name)
        if definition is None:
            if self.caller and self.caller.defines(name):
                return self.caller.lookup(name)
            if name in _SIMULATED:
                return Name(name)
            close = unknown("", name, (each for block in self.block.lineage for each in block.params))
            hint = "; " + close.partition("; ")[2] if "did you mean" in close else ""
            raise ValueError(f"the parameter {name!r} is not defined by any .param{hint}")
        if name in self._open:
            raise definition.card.error(f"the parameter {name} is defined by itself")
        self._open.append(name)
        try:
            with definition.card.blamed():
                text = definition.text if name in self.given else self.translation.expression(definition.text)
                self.values[name] = self._fold(tree_of(text), False, {})
        finally:
            self._open.pop()
        return self.values[name]

    def fold(self, text: str, behavioural: bool = False) -> Expression:
        """A translated expression, with all that is known worked out. It is `behavioural` in a B source."""
        if (value := read_number(text)) is not None:
            return Number(value)
        self._steps = 0
        return checked_size(self._fold(tree_of(text), behavioural, {}))

    def settled(self, text: str, card: Card, behavioural: bool = False) -> Expression:
        """As `fold`, with the nominal value for anything random."""
        tree = self.fold(text, behavioural)
        if not isinstance(tree, Number) and any(map(_is_random, walk(tree))):
            card.warn("random values, such as those of agauss(), are taken at their nominal values")
            return self._fold(_nominal(tree), True, {})
        return tree

    def number(self, text: str, card: Card) -> float:
        """The value of a translated expression, at the corner's temperature."""
        if (value := read_number(text)) is not None:
            return value
        tree = self.settled(text, card)
        if self.temper is not None and not isinstance(tree, Number):
            tree = self._fold(substituted(tree, {"temper": Number(self.temper)}), True, {})
        if isinstance(tree, Number):
            return tree.value
        raise Lacking(f"the varying value {text:.60}")

    def holds(self, guard: Guard) -> bool:
        for card, wanted in guard:
            with card.blamed():
                condition = self.settled(self.translation.expression(card.rest), card)
                if not isinstance(condition, Number):
                    raise ValueError("the condition must be made of parameters and numbers")
            if bool(condition.value) != wanted:
                return False
        return True

    def _fold(self, tree: Expression, behavioural: bool, arguments: Mapping[str, Expression]) -> Expression:
        if isinstance(tree, Name):
            return arguments.get(tree.name) or self.lookup(tree.name)
        if isinstance(tree, Probe) and arguments:  # A function's arguments may name nodes.
            if not arguments.keys().isdisjoint(tree.names):
                raise Lacking("a function of a node's name")
            return tree
        if not isinstance(tree, Call):
            return tree
        self._steps += 1
        if self._steps > MAX_TERMS:
            raise ValueError("its functions call each other without end")
        function = tree.function
        if function in ("if", "ternary_fcn") and len(tree.arguments) == 3:
            condition = self._fold(tree.arguments[0], behavioural, arguments)
            if isinstance(condition, Number):
                return self._fold(tree.arguments[1 if condition.value else 2], behavioural, arguments)
            return Call(
                "if", (condition, *(self._fold(a, behavioural, arguments) for a in tree.arguments[1:]))
            )
        values = tuple([self._fold(argument, behavioural, arguments) for argument in tree.arguments])
        for block in self.block.lineage if function.isidentifier() else ():
            if definition := block.functions.get(function):
                if len(values) != len(names := definition.arguments):
                    raise ValueError(f"{function}() takes {len(names)} arguments, not {len(values)}")
                with definition.card.blamed():
                    body = self.around(block).translation.expression(definition.text, names)
                    return self._fold(tree_of(body), behavioural, dict(zip(names, values, strict=True)))
        if (
            function == "pwr"
            and behavioural
            and not self.translation.dialect
            and not never_negative(values[0])
        ):
            raise ambiguous("pwr(x, y) keeps the sign of x in ngspice, and drops it in PSpice and LTspice")
        return _applied(function, values, behavioural)


def _applied(function: str, arguments: tuple[Expression, ...], behavioural: bool) -> Expression:
    numbers = [argument.value for argument in arguments if isinstance(argument, Number)]
    constant = len(numbers) == len(arguments)
    special = _OF_PARAMETERS.get(function) if constant and not behavioural else None
    if not special and (derived := _DERIVED.get((function, len(arguments)))):
        return _lowered(
            tree_of(derived), dict(zip("ab", arguments, strict=False)), constant and not behavioural
        )
    if (function, len(arguments)) in RANDOM:
        return Call(function, arguments)
    if function in ("min", "max") and len(arguments) > 2:
        raise ValueError(f"{function}() takes 2 arguments in ngspice, not {len(arguments)}")
    if function == "pwl":
        return _piecewise(arguments)
    if not special and function not in PRIMITIVES:
        raise Lacking(f"the function {function}()")
    if len(arguments) != (count := PRIMITIVES.get(function) or 1):
        raise ValueError(f"{function}() takes {count} arguments, not {len(arguments)}")
    if constant:
        return _evaluated(function, special or _VALUES[function], numbers, strict=not behavioural)
    if (function == "*" and 0 in numbers) or (function == "/" and arguments[0] == Number(0)):
        return Number(0.0)
    return Call(function, arguments)


def _lowered(tree: Expression, arguments: Mapping[str, Expression], strict: bool) -> Expression:
    """A formula of primitives, applied to arguments that are folded already."""
    if not isinstance(tree, Call):
        return arguments[tree.name] if isinstance(tree, Name) else tree
    values = tuple(_lowered(argument, arguments, strict) for argument in tree.arguments)
    numbers = [value.value for value in values if isinstance(value, Number)]
    if len(numbers) < len(values):
        return Call(tree.function, values)
    return _evaluated(tree.function, _VALUES[tree.function], numbers, strict)


def _evaluated(name: str, function: Callable[..., float], numbers: list[float], strict: bool) -> Expression:
    try:
        if math.isfinite(value := float(function(*numbers))):
            return Number(value)
    except (ArithmeticError, ValueError):
        pass
    call = Call(name, tuple(map(Number, numbers)))
    if strict:
        words = [f"{number:g}" for number in numbers]
        written = f"{name}({', '.join(words)})" if name.isalnum() else name.join(words)
        raise ValueError(f"{written} has no value")
    return call


def _piecewise(arguments: tuple[Expression, ...]) -> Expression:
    points = [point.value for point in arguments[1:] if isinstance(point, Number)]
    if len(points) != len(arguments) - 1 or len(points) < 4 or len(points) % 2:
        raise ValueError("a table needs two or more pairs of numbers")
    xs, ys = points[::2], points[1::2]
    if any(map(operator.ge, xs, xs[1:])):
        raise Lacking("a table whose inputs do not rise")
    if not isinstance(x := arguments[0], Number):
        return Call("pwl", arguments)
    at = sum(x.value >= inner for inner in xs[1:-1])
    return Number(ys[at] + (ys[at + 1] - ys[at]) * (x.value - xs[at]) / (xs[at + 1] - xs[at]))


def _is_random(tree: Expression) -> bool:
    return isinstance(tree, Call) and (tree.function, len(tree.arguments)) in RANDOM


def _nominal(tree: Expression) -> Expression:
    if not isinstance(tree, Call):
        return tree
    if _is_random(tree):
        return _nominal(tree.arguments[0])
    return Call(tree.function, tuple(map(_nominal, tree.arguments)))
