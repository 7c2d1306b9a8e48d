"""Work and its answers as bytes, so that nothing a task does can break the process that carries it."""

import functools
import os
import pickle
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(eq=False)
class Job:
    """A call for a worker to make. It may be made more than once, and the first answer counts."""

    function: bytes
    argument: bytes
    patience: float
    """Seconds after which a worker on another host is presumed lost."""
    crashes: int = 0


class Answer(NamedTuple):
    value: Any
    error: BaseException | None = None
    seconds: float = 0.0


def use_one_thread() -> None:
    """Workers own the cores. This takes effect if numpy has yet to be imported."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def pack(function: Callable[..., Any]) -> bytes:
    """Pickle a function, or say why it cannot go to another process."""
    try:
        return pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(
            f"the function cannot be sent to a worker ({error}). Define it at the top level of a module: "
            "lambdas, closures and decorated functions such as DeltaPenalty's do not pickle"
        ) from error


@functools.lru_cache(maxsize=4)
def _unpack(function: bytes) -> Callable[[Any], Any]:
    use_one_thread()
    return pickle.loads(function)


def perform(function: bytes, argument: bytes) -> bytes:
    """Make a job's call, and return its pickled `Answer`."""
    try:
        call, given = _unpack(function), pickle.loads(argument)
        start = time.perf_counter()
        value = call(given)
        return pickle.dumps(Answer(value, None, time.perf_counter() - start))
    except Exception as error:
        return pickle.dumps(Answer(None, _portable(error)))


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note. One that takes two arguments would not unpickle."""
    trace = "In a worker:\n" + "".join(traceback.format_exception(error)).rstrip()
    try:
        twin = pickle.loads(pickle.dumps(error))
    except Exception:
        twin = RuntimeError(f"{type(error).__name__}: {error}")
    twin.add_note(trace)
    return twin
