"""Lazily compiled numba kernels whose disk cache cannot go stale or stop a run, and which heed Ctrl-C."""

import functools
import gc
import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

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


class _CheckedFiles(IndexDataCacheFile):
    """A damaged cache is a miss, and a full one is not written. numba would fail, or run broken code."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # Unpickling damaged bytes can raise anything.
            return {}

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            content, checksum = super().load(key)
            if zlib.crc32(content) == checksum:
                # Two processes that compile at once can give one file name to two keys.
                stored_key, data = pickle.loads(content)
                return data if stored_key == key else None
        return None

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        super().save(key, (content, zlib.crc32(content)))


class _CallGraphCache(FunctionCache):
    """numba watches a kernel's own file only, and so keeps old copies of callees from other files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _digest(self._py_func.__module__))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


# A kernel looks up the types of its results with this Python function, where a pending Ctrl-C is then
# raised. numba does not check, and crashes on a named tuple. The memo answers without running Python.
serialize._numba_unpickle = functools.cache(serialize._numba_unpickle)


class _Kernel(CPUDispatcher):
    """It has no `__call__` in Python, which only a kernel that returns several objects must pay for."""

    def compile(self, signature: Any) -> Any:
        """The compiler makes so many lasting objects that looking for garbage among them takes seconds."""
        enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if enabled:
                gc.enable()

    def add_overload(self, compiled: Any) -> None:
        super().add_overload(compiled)
        result, types = compiled.signature.return_type, numba.types
        if isinstance(result, types.BaseTuple) and not all(
            isinstance(each, types.Number | types.Boolean) for each in result
        ):
            self.__class__ = _TupleKernel


class _TupleKernel(_Kernel):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return _call(self, *arguments, **keywords)
        except SystemError as error:  # What Ctrl-C becomes while numba is building the tuple.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise cause or error from None


_call = CPUDispatcher.__call__


def kernel(function: Function) -> Function:
    """Compile `function` on first call, and keep the machine code on disk.

    Division by zero gives inf or NaN, as in numpy. A kernel may call kernels and helpers of other
    modules. It may use another module's constant if it also imports that module, or a function or
    class from it.
    """
    dispatcher = numba.njit(error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        dispatcher.__class__ = _Kernel
        with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
            dispatcher._cache = _CallGraphCache(function)
    return dispatcher


_internal = functools.partial(numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def helper(function: Function) -> Function:
    """Mark a function that only kernels call. It compiles faster, having no entry from Python."""
    return _internal()(function)


class _Ingredient(JITCodeLibrary):
    """Code that is only ever linked into kernels, and so is optimised and made into machine code there alone.

    numba would do both again for every function on the way from a kernel down to it.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _IngredientCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Ingredient(target.codegen(), "ingredient"), *rest)


def inner(function: Function) -> Function:
    """Mark a helper that neither makes nor returns an array, and so need not count references."""
    return _internal(_nrt=False, pipeline_class=_IngredientCompiler)(function)


def inlined(function: Function) -> Function:
    """Mark a small `inner` helper, which LLVM copies into each caller."""
    return _internal(_nrt=False, forceinline=True, pipeline_class=_IngredientCompiler)(function)
