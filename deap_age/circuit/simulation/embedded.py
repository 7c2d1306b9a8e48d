"""The embedded simulator's analyses. Each gives a solution, which can differentiate what it measured."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.terms import DYNAMIC, NOISY, STATIC, Unsupported
from . import ac, adjoint, dc, newton, transient
from .adjoint import Indices, Request
from .analysis import Analysis
from .equations import Equations
from .pattern import Integers
from .system import AT_REST, NO_SWEEP, TEMPERATURE, Floats, Variants

NO_PROBES = np.empty((0, 2), np.uint32)
NO_GUESS, _ONE_STEP, _NO_SIGNALS = np.empty((0, 0)), np.zeros(1), np.empty((0, 0), complex)
DETAIL = {"ac": DYNAMIC, "noise": NOISY}
"""What an operating point must give for each kind of small-signal analysis."""


class Effort(NamedTuple):
    """How hard to try. A search gives up sooner than a user's analysis, as most failures are hopeless."""

    aids: int = newton.STEP_SOURCES
    tolerance: float = 2e-5
    """The error of one step of a transient, as a share of a node's swing."""
    steps: int = 2_000_000
    """The most that a transient may try."""


THOROUGH = Effort()


@functools.lru_cache(maxsize=256)
def every(size: int) -> Integers:
    """A probe for each unknown."""
    return np.column_stack([np.arange(size), np.zeros(size)]).astype(np.uint32)


def _variants(equations: Equations) -> Variants:
    return Variants(equations.plan, equations.values, equations.temps, equations.tables)


@dataclass(slots=True)
class Sweep:
    """Operating points. `states` are [variant, step, unknown], and `data` is [variant, probe, step]."""

    equations: Equations
    swept: int
    steps: Floats
    converged: NDArray[np.bool_]
    states: Floats
    data: Floats
    outputs: Floats
    """[variant, step, field, term], if any detail was asked for."""

    def slopes(self, request: Request) -> Floats:
        """The derivatives [row, slope], for cases that are variants. `adjoint.Work` has their order."""
        cases = np.arange(len(self.states))
        variants = _variants(self.equations)
        return adjoint.steady(
            variants, request, adjoint.DC, self.swept, self.steps, self.states, cases, _NO_SIGNALS
        )


def sweep(
    equations: Equations,
    source: str | None = None,
    steps: Floats = _ONE_STEP,
    probes: Integers = NO_PROBES,
    detail: int = STATIC,
    guess: Floats = NO_GUESS,
    aids: int = newton.STEP_SOURCES,
    swept: int = NO_SWEEP,
) -> Sweep:
    """Sweep a source, `"temp"` or nothing. `guess[variant, unknown]` is where the first point starts."""
    if source is not None:
        swept = TEMPERATURE if source == "temp" else equations.names.swept(source)
        if swept == TEMPERATURE and equations.names.tabulated:
            raise Unsupported(
                "a sweep of the temperature with tabulated MOSFETs (corners of it run embedded)"
            )
    e = equations
    if e.names.nodeset and not len(guess):
        hinted = e.pinned(e.names.nodeset)
        first = dc.solve(
            hinted.plan, hinted.values, e.temps, e.tables, swept, steps[:1], guess, NO_PROBES, aids, STATIC
        )
        guess = first[1][:, 0].copy()
    return Sweep(
        e,
        swept,
        steps,
        *dc.solve(e.plan, e.values, e.temps, e.tables, swept, steps, guess, probes, aids, detail),
    )


def bias(equations: Equations, detail: int) -> Sweep:
    """The operating point for small signals. A linear circuit has a frequency response even without one."""
    return sweep(equations, detail=detail, aids=dc.NO_SOLUTION if equations.linear else newton.STEP_SOURCES)


def _check(equations: Equations, kind: str) -> None:
    if kind in equations.names.lacking:
        raise Unsupported(equations.names.lacking[kind])


@dataclass(slots=True)
class Response:
    """Small signals or noise. A case is a variant of the `bias` with a row of `signals`."""

    bias: Sweep
    mode: int
    hertz: Floats
    variants: Indices
    signals: ac.Complexes
    converged: NDArray[np.bool_]
    data: Any
    """[case, probe, frequency]; for noise, the power densities at the output and referred to the input."""

    def slopes(self, request: Request) -> Floats:
        variants, states = _variants(self.bias.equations), self.bias.states
        return adjoint.steady(
            variants, request, self.mode, NO_SWEEP, self.hertz, states, self.variants, self.signals
        )


def respond(
    bias: Sweep, kind: str, hertz: Floats, probes: Integers, variants: Indices, signals: ac.Complexes
) -> Response:
    """Run an `ac` analysis, or a `noise` analysis of the first probe."""
    _check(bias.equations, kind)
    noisy = kind == "noise"
    sound, data = ac.respond(bias.equations.plan, bias.outputs, variants, signals, hertz, probes, noisy)
    converged, mode = sound & bias.converged[variants], adjoint.NOISE if noisy else adjoint.AC
    return Response(bias, mode, hertz, variants, signals, converged, data.real.copy() if noisy else data)


@dataclass(slots=True)
class Course:
    """A transient. `data` is [variant, probe, time]."""

    equations: Equations
    analysis: Analysis
    converged: NDArray[np.bool_]
    data: Floats
    counts: Indices
    trace: Floats

    def slopes(self, request: Request) -> Floats:
        times, step, uic = self.analysis.values, self.analysis.step, self.analysis.uic
        return adjoint.backwards(
            _variants(self.equations), request, times, step, self.counts, self.trace, uic
        )


def integrate(
    equations: Equations,
    analysis: Analysis,
    probes: Integers,
    effort: Effort = THOROUGH,
    traced: bool = False,
    guess: Floats = NO_GUESS,
) -> Course:
    """Run a transient. It can be differentiated only if it is `traced`."""
    e, names, times = equations, equations.names, analysis.values
    _check(e, "tran")
    if analysis.uic:
        _check(e, "uic")
        start, started = np.zeros((len(e.temps), e.size)), np.ones(len(e.temps), bool)
        start[:, [*map(names.node, names.ic)]] = [*names.ic.values()]
    else:
        rest = sweep(e.pinned(names.ic) if names.ic else e, guess=guess, aids=effort.aids, swept=AT_REST)
        start, started = rest.states.reshape(len(e.temps), -1), rest.converged
    longest = analysis.max_step or times[-1] / 50
    budget = effort.steps + int(times[-1] / longest)
    limits = analysis.step, longest, effort.tolerance, budget
    found = transient.integrate(
        e.plan, e.values, e.temps, e.tables, start, started, times, *limits, probes, traced
    )
    return Course(e, analysis, *found)
