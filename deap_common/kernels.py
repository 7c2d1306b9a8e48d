"""Lazily compiled numba kernels whose disk cache cannot go stale."""

import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES = ("deap_age", "deap_cge", "deap_common", "deap_lab")


@functools.cache
def _digest(module_name: str) -> str:
    """Hash a module's source with that of every project module from which it draws a name."""
    reached, pending = set(), [module_name]
    while pending:
        name = pending.pop()
        if name in reached:
            continue
        reached.add(name)
        for value in list(vars(sys.modules[name]).values()):
            home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
            if isinstance(home, str) and home.startswith(_PACKAGES):
                pending.append(home)
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(reached))
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _CallGraphCache(FunctionCache):
    """numba watches a kernel's own file only, and so keeps old copies of callees from other files."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _digest(self._py_func.__module__))


def kernel(function: Function) -> Function:
    """Compile `function` on first call, and keep the machine code on disk.

    Division by zero gives inf or NaN, as in numpy. A kernel may call kernels and helpers of other
    modules. It may use another module's constant if it also imports that module, or a function or
    class from it.
    """
    dispatcher = numba.njit(error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
            dispatcher._cache = _CallGraphCache(function)
    return dispatcher


_internal = functools.partial(numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def helper(function: Function) -> Function:
    """Mark a function that only kernels call. It compiles faster, having no entry from Python."""
    return _internal()(function)


def inner(function: Function) -> Function:
    """Mark a helper that neither makes nor returns an array, and so need not count references."""
    return _internal(_nrt=False)(function)


def inlined(function: Function) -> Function:
    """Mark a small `inner` helper, which LLVM copies into each caller."""
    return _internal(_nrt=False, forceinline=True)(function)
