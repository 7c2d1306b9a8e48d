"""A worker's part in a suite: a function from one checkpoint to the next, which is safe to repeat."""

import json
from dataclasses import replace
from typing import NamedTuple

from deap_lab.clock import noticing_compilation
from deap_lab.inputs import Inputs
from deap_lab.plan import Plan
from deap_lab.problem import Problem
from deap_lab.run import Run

_PROBLEMS_KEPT = 32

_problems: dict[str, Problem] = {}
"""Those that this process has built, the latest last. Reading a foundry's library takes seconds."""


class Request(NamedTuple):
    checkpoint: str
    inputs: Inputs | None
    seconds: float
    report: bool


class Slice(NamedTuple):
    checkpoint: str
    share: float
    files: dict[str, str | bytes]
    """The result, once the run has finished."""


def advance(request: Request) -> Slice | None:
    """Take a run further, or answer None if this worker must first be sent its inputs."""
    if (run := restored(request.checkpoint, request.inputs)) is None:
        return None
    with noticing_compilation():  # SCOOP's workers do not inherit it.
        checkpoint = run.advance(request.seconds) or request.checkpoint
    return Slice(checkpoint, run.share, run.deliver(request.report) if run.finished else {})


def restored(checkpoint: str, inputs: Inputs | None) -> Run | None:
    """The run of a checkpoint, unless its inputs are needed and not given."""
    document = json.loads(checkpoint)
    plan = Plan.from_json(document["plan"])
    key = repr(replace(plan, seed=0))
    if key not in _problems and plan.inputs and not inputs:
        return None
    problem = _problems.pop(key) if key in _problems else replace(plan, inputs=inputs).build()
    _problems[key] = problem
    if len(_problems) > _PROBLEMS_KEPT:
        del _problems[next(iter(_problems))]
    return Run(plan, document["progress"], problem=problem)
