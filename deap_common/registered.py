"""What a function from a DEAP toolbox takes, and what `toolbox.register` has already given it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any


def keywords(function: Any) -> dict[str, Any]:
    """The keyword arguments that are bound to a function, however often it was registered."""
    return keywords(function.func) | function.keywords if isinstance(function, partial) else {}


def takes(function: Callable[..., Any], name: str) -> bool:
    """Whether a call may give it this keyword. One that was registered can be given again."""
    try:
        return name in inspect.signature(_bare(function)).parameters
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return False


def _bare(function: Any) -> Any:
    """`register` copies the function's attributes, and a decorator's would hide what is bound."""
    return partial(_bare(function.func), *function.args) if isinstance(function, partial) else function
