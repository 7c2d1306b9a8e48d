"""Letting idle workers start on a search's next steps, without changing its result.

A step ends with its slowest task. But the next task at one place in the batch, such as an island or a
lineage, often follows from a few answers alone. A search that says how lets a `map` work ahead.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

Answers = Sequence[Mapping[int, Any]]
"""For this step and those after it, the answers that have come so far, by their place in the batch."""


@dataclass(frozen=True)
class Foreseeable:
    """A function for `map`, of one task, which gives equal answers to equal tasks.

    `foresee(place, task, answers)` is told of the `task` at `place` in the last step of `answers`, which
    holds its answer. It returns the task that the next step will have there, or None if it cannot yet say.
    An answer that was worked out ahead is used only if its task then really comes, so a wrong guess costs
    time alone. Any other `map` simply calls the function.
    """

    function: Callable[[Any], Any]
    foresee: Callable[[int, Any, Answers], Any]

    def __call__(self, task: Any) -> Any:
        return self.function(task)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self.function,)
