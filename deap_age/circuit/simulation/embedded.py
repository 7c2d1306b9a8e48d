"""The embedded simulator's analyses. Each gives a solution, which can differentiate what it measured."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.terms import DYNAMIC, NOISY, STATIC, Unsupported
from . import ac, adjoint_steady, adjoint_transient, dc, newton, transient
from .adjoint import Indices, Request
from .analysis import Analysis
from .equations import Equations
from .pattern import PERTURBATION, Integers
from .system import AT_REST, FIELDS, NO_SWEEP, TEMPERATURE, Floats, Variants

NO_PROBES = np.empty((0, 2), np.uint32)
NO_GUESS, _ONE_STEP, _NO_SIGNALS = np.empty((0, 0)), np.zeros(1), np.empty((0, 0), complex)
_MOST_STATES = 2**20
"""Numbers. A sweep that is read through its probes keeps no more."""
_LONGEST_TRACE = 2**28
"""Numbers. Only those that are written take memory."""
DETAIL = {"ac": DYNAMIC, "noise": NOISY}
"""What an operating point must give for each kind of small-signal analysis."""


class Effort(NamedTuple):
    """How hard to try. A search gives up sooner than a user's analysis, as most failures are hopeless."""

    aids: int = newton.STEP_SOURCES
    tolerance: float = 2e-5
    """The error of one step of a transient, as a share of a node's swing."""
    steps: int = 2_000_000
    """The most that a transient may try."""


THOROUGH = Effort(tolerance=5e-6)


@functools.lru_cache(maxsize=256)
def every(size: int) -> Integers:
    """A probe for each unknown."""
    return np.column_stack([np.arange(size), np.zeros(size)]).astype(np.uint32)


def _variants(equations: Equations) -> Variants:
    return Variants(equations.plan, equations.values, equations.temps, equations.tables)


@dataclass(slots=True)
class Sweep:
    """Operating points. `states` are [variant, step, unknown], and `data` is [variant, probe, step].

    A long sweep with probes has only the states of its first step.
    """

    equations: Equations
    swept: int
    steps: Floats
    converged: NDArray[np.bool_]
    states: Floats
    data: Floats
    outputs: Floats
    """[variant, step, field, term], if any detail was asked for. The fields of noise come only with that."""

    def slopes(self, request: Request) -> Floats:
        """The derivatives [row, slope], for cases that are variants. `adjoint.Work` has their order."""
        cases, variants, states = np.arange(len(self.states)), _variants(self.equations), self.states
        if (count := len(self.steps)) > states.shape[1]:
            start, aids = states[:, 0].copy(), newton.STEP_SOURCES
            states = dc.solve(*variants, self.swept, self.steps, start, NO_PROBES, aids, STATIC, count)[1]
        return adjoint_steady.steady(
            variants, request, adjoint_steady.DC, self.swept, self.steps, states, cases, _NO_SIGNALS
        )

    def located(self, variant: int, step: int) -> tuple["Sweep", int, int]:
        """The sweep whose own equations hold a point, and its place there."""
        return self, variant, step


@dataclass(slots=True)
class _TabulatedSweep(Sweep):
    """A table holds for one temperature, so each point of a sweep of that is a variant of its own."""

    points: Sweep

    def slopes(self, request: Request) -> Floats:
        cases, entries = request.cases[request.rows] * len(self.steps) + request.points, len(request.rows)
        apart = request._replace(cases=cases, rows=np.arange(entries), points=np.zeros(entries, np.int64))
        return np.equal.outer(np.arange(len(request.cases)), request.rows) @ self.points.slopes(apart)

    def located(self, variant: int, step: int) -> tuple[Sweep, int, int]:
        return self.points, variant * len(self.steps) + step, 0


def _sweep_tables(
    e: Equations, temps: Floats, probes: Integers, detail: int, guess: Floats, aids: int
) -> Sweep:
    spread, first = e.at_temps(temps), sweep(e.at_temps(temps[:1]), guess=guess, aids=aids)
    found = sweep(
        spread, None, _ONE_STEP, probes, detail, first.states[:, 0].repeat(len(temps), axis=0), aids
    )
    shape = len(e.temps), len(temps)
    states, converged = found.states.reshape(*shape, e.size), found.converged.reshape(shape).all(axis=1)
    data = found.data.reshape(*shape, len(probes)).transpose(0, 2, 1).copy()
    outputs = found.outputs.reshape(shape[0] * bool(detail), shape[1], *found.outputs.shape[2:])
    return _TabulatedSweep(e, TEMPERATURE, temps, np.asarray(converged), states, data, outputs, found)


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
    e = equations
    if len(guess) and guess.shape[1] != e.size:
        raise ValueError(f"a guess needs {e.size} unknowns, not {guess.shape[1]}")
    if swept == TEMPERATURE and e.names.tabulated and len(e.tables):
        return _sweep_tables(e, steps, probes, detail, guess, aids)
    if e.names.nodeset and not len(guess):
        hinted = e.pinned(e.names.nodeset)
        first = dc.solve(
            hinted.plan, hinted.values, e.temps, e.tables, swept, steps[:1], guess, NO_PROBES, aids, STATIC, 1
        )
        guess = first[1][:, 0].copy()
    kept = 1 if len(probes) and len(e.temps) * len(steps) * e.size > _MOST_STATES else len(steps)
    found = dc.solve(e.plan, e.values, e.temps, e.tables, swept, steps, guess, probes, aids, detail, kept)
    return Sweep(e, swept, steps, *found)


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
        return adjoint_steady.steady(
            variants, request, self.mode, NO_SWEEP, self.hertz, states, self.variants, self.signals
        )


def respond(
    bias: Sweep, kind: str, hertz: Floats, probes: Integers, variants: Indices, signals: ac.Complexes
) -> Response:
    """Run an `ac` analysis, or a `noise` analysis of the first probe."""
    _check(bias.equations, kind)
    noisy = kind == "noise"
    if not len(bias.outputs) or (noisy and bias.outputs.shape[2] < FIELDS):
        raise ValueError(f"the operating point lacks the detail for {kind}")
    sound, data = ac.respond(bias.equations.plan, bias.outputs, variants, signals, hertz, probes, noisy)
    biased, mode = bias.converged[variants], adjoint_steady.NOISE if noisy else adjoint_steady.AC
    if not all(sound.tolist()) and (biased & ~sound).any():
        # A pivot was replaced. The answer stands if it does not depend on the replacement.
        plan = bias.equations.plan.copy()
        plan[PERTURBATION] = 9
        again = ac.respond(plan, bias.outputs, variants, signals, hertz, probes, noisy)[1]
        with np.errstate(invalid="ignore"):
            floor = 0 if noisy else 1e-6 * np.abs(data).max(axis=(1, 2), keepdims=True, initial=0)
            sound |= (np.abs(again - data) <= 1e-4 * np.abs(data) + floor).all(axis=(1, 2))
    return Response(bias, mode, hertz, variants, signals, sound & biased, data.real.copy() if noisy else data)


@dataclass(slots=True)
class Course:
    """A transient. `data` is [variant, probe, time]."""

    equations: Equations
    analysis: Analysis
    times: Floats
    converged: NDArray[np.bool_]
    data: Floats
    counts: Indices
    trace: Floats

    def slopes(self, request: Request) -> Floats:
        if not len(self.trace):
            raise ValueError("only a transient that was traced can be differentiated")
        e, step, uic = self.equations, self.analysis.step, self.analysis.uic
        pinned = np.array([*map(e.names.node, e.names.ic)], np.int64)
        return adjoint_transient.backwards(
            _variants(e), request, self.times, step, self.counts, self.trace, uic, pinned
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
        start, started = np.zeros((len(e.temps), e.size)), np.ones(len(e.temps), bool)
        given = {**names.nodeset, **names.ic}
        start[:, [*map(names.node, given)]] = [*given.values()]
        start[:, 0] = 0
    else:
        rest = sweep(e.pinned(names.ic) if names.ic else e, guess=guess, aids=effort.aids, swept=AT_REST)
        start, started = rest.states.reshape(len(e.temps), -1), rest.converged
    longest = analysis.max_step or times[-1] / 50
    budget = effort.steps + int(times[-1] / longest)
    if traced:
        budget = min(budget, _LONGEST_TRACE // (len(e.temps) * (e.size + transient.STATE)))
    settling = 0.0
    if analysis.uic or names.ic:
        settling = max(1e-6 * analysis.step, 1e-9 * times[-1])
        times = np.maximum(times, settling)
    limits = analysis.step, longest, settling, analysis.uic, effort.tolerance, budget
    found = transient.integrate(
        e.plan, e.values, e.temps, e.tables, start, started, times, *limits, probes, traced
    )
    return Course(e, analysis, times, *found)
