"""The table of what a measure may call. Each entry is a formula of terms, so its gradient comes free.

To add a function, write it here under `@function`. Its first parameter is the `Sweep`, and the
others are its arguments.
"""

import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..netlist.expression import Probe
from . import measure_kernel as op
from .measure_terms import NO_UNIT, UNITS, Operand, Term, apply, reduce, term

KINDS = ("op", "dc", "ac", "tran", "noise")
_RISING, _FALLING = 1, -1
_DECIBELS = 20 / math.log(10)
_FAR = {"dB": 20.0, "°": 90.0, "A": 1e-3, "W": 1e-3}
"""How far from a level counts as half way to hopeless, where the level itself does not tell."""
_THD_SAMPLES, _THD_HARMONICS = 1024, 9
_GAIN, _BODE, _WAVE = ("db({})",), ("db({})", "phase({})"), ("{}",)


class Sweep:
    """The window of an analysis. It collects the probes that a measure reads, and what it needs to exist."""

    def __init__(self, kind: str, points: NDArray[np.float64], unit: str) -> None:
        self.kind, self.points, self.unit = kind, points, unit
        self.logarithmic = kind in ("ac", "noise") and points.min() > 0
        self.axis = np.log(points) if self.logarithmic else points
        """The scale on which curves are straight between points."""
        self.loads: dict[Probe, Term] = {}
        self.missing = term(0.0)

    def load(self, probe: Probe, unit: str = "") -> Term:
        fresh = Term(op.LOAD, curve=True, real=self.kind != "ac", option=len(self.loads))
        return self.loads.setdefault(probe, fresh.to(unit))

    def lacks(self, distance: Term) -> None:
        """The measure does not exist where `distance` is positive."""
        self.missing = distance if self.missing.number == 0 else self.missing + distance

    def needs(self, amount: Term, least: Operand) -> None:
        """The measure does not exist where `amount` is less than `least`."""
        self.lacks(apply(op.LARGER, 1 - amount / least, 0.0))

    def needs_zero(self, y: Term, far: float, direction: int = 0) -> None:
        gap = reduce(op.GAP, y, option=direction)
        self.lacks(gap / (gap + far))

    def zero(self, y: Term, which: int = op.FIRST, direction: int = 0) -> Term:
        """Where a curve crosses zero."""
        place = reduce(which, y, self.axis, option=direction)
        return (apply(op.EXP, place) if self.logarithmic else place).to(self.unit)

    def weighted(self, y: Term, weights: NDArray[np.float64] | NDArray[np.complex128]) -> Term:
        used = np.flatnonzero(weights)
        return reduce(op.DOT, y, weights, span=(int(used[0]), int(used[-1]) + 1)).to(y.unit)

    def point(self, y: Term, index: int) -> Term:
        return self.weighted(y, 1.0 * (np.arange(len(self.axis)) == index % len(self.axis)))

    def shares(self, places: NDArray[np.float64], amounts: NDArray) -> NDArray:
        """Weights for the points, which sum a curve's values at `places` times `amounts`."""
        order = np.argsort(self.axis)
        rank = np.interp(places, self.axis[order], np.arange(len(order)))
        left = np.floor(rank).astype(int)
        weights = np.zeros(len(order), amounts.dtype)
        np.add.at(weights, order[left], amounts * (1 - (rank - left)))
        np.add.at(weights, order[np.minimum(left + 1, len(order) - 1)], amounts * (rank - left))
        return weights

    def change(self, y: Term) -> Term:
        """Each point less the one before. The first point has none, and must not be read."""
        return y - apply(op.PREVIOUS, y)


class Function(NamedTuple):
    formula: Callable[..., Term]
    parameters: tuple[str, ...]
    required: int
    kinds: tuple[str, ...]
    points: int
    """The fewest points of the curve that is its first argument; 0 if a number will do."""
    behind: tuple[str, ...]
    """The curves that a report plots for it, with `{}` for its first argument."""
    oscillation: bool
    """Whether it reads an oscillator, on which adjoints and ngspice's integrator are less to be trusted."""


FUNCTIONS: dict[str, Function] = {}
"""By name. One without parameters is written without brackets."""
Formula = Callable[..., Term]


def function(
    *names: str,
    kinds: tuple[str, ...] = KINDS,
    points: int = 0,
    behind: tuple[str, ...] = (),
    oscillation: bool = False,
) -> Callable[[Formula], Formula]:
    def enter(formula: Formula) -> Formula:
        parameters = list(inspect.signature(formula).parameters.values())[1:]
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        for name in names or [formula.__name__]:
            FUNCTIONS[name] = Function(
                formula, tuple(p.name for p in parameters), required, kinds, points, behind, oscillation
            )
        return formula

    return enter


def _constant(given: Term, what: str) -> float:
    if given.number is None:
        raise ValueError(f"{what} must be a plain number")
    return given.number


def _complex(z: Term) -> Term:
    if z.real:
        raise ValueError("needs a complex argument, such as a voltage in an ac analysis; this one is real")
    return z


# Arithmetic

function("+")(lambda sweep, a, b: a + b)
function("-")(lambda sweep, a, b: a - b)
function("*")(lambda sweep, a, b: a * b)
function("/")(lambda sweep, a, b: a / b)
function("neg")(lambda sweep, y: -y)
function("pi")(lambda sweep: term(math.pi))
function("time", kinds=("tran",))(lambda sweep: term(sweep.points).to("s"))
function("hertz", kinds=("ac", "noise"))(lambda sweep: term(sweep.points).to("Hz"))
function("abs", "mag", "vm")(lambda sweep, y: abs(y))
function("real", "vr")(lambda sweep, z: apply(op.REAL, z))
function("imag", "vi", kinds=("ac",))(lambda sweep, z: apply(op.REAL, _complex(z) * -1j))
function("exp")(lambda sweep, y: apply(op.EXP, y.size).to(""))
function("log10")(lambda sweep, y: ln(sweep, y) * (1 / math.log(10)))


def _not_negative(sweep: Sweep, y: Term) -> Term:
    if y.number is not None and y.number < 0:
        raise ValueError(f"has no real value for {y.number:g}")
    if y.real and y.number is None:
        depth = apply(op.LARGER, -(minimum(sweep, y) if y.curve else y), 0.0)
        sweep.lacks(depth / (depth + _FAR.get(str(y.unit), 1.0)))
    return y.size


@function()
def ln(sweep: Sweep, y: Term) -> Term:
    return apply(op.LOG, _not_negative(sweep, y)).to("")


@function()
def sqrt(sweep: Sweep, y: Term) -> Term:
    return apply(op.SQRT, _not_negative(sweep, y)).to(y.unit**0.5)


@function("pow")
def power(sweep: Sweep, y: Term, exponent: Term) -> Term:
    times = exponent.number
    if times is None or times % 1 or not 0 < abs(times) <= 16:
        return apply(op.EXP, ln(sweep, y) * exponent.size).to(y.unit ** (times or 0))
    product = math.prod([y] * (int(abs(times)) - 1), start=y)
    return product if times > 0 else term(1.0) / product


@function("db", "vdb")
def db(sweep: Sweep, y: Term) -> Term:
    return (apply(op.LOG, y) * _DECIBELS).to("dB")


@function("phase", "vp", kinds=("ac",))
def phase(sweep: Sweep, z: Term) -> Term:
    """In degrees, unwrapped from the window's first point."""
    return (apply(op.PHASE, _complex(z)) * math.degrees(1)).to("°")


# One number from any curve


def _extreme(y: Term, sign: int) -> Term:
    if not y.curve:
        raise ValueError("needs a curve, or two arguments")
    return reduce(op.EXTREME, y.size, option=sign)


@function("max")
def maximum(sweep: Sweep, y: Term, other: Term | None = None) -> Term:
    return _extreme(y, 1) if other is None else apply(op.LARGER, y.size, other.size)


@function("min")
def minimum(sweep: Sweep, y: Term, other: Term | None = None) -> Term:
    return _extreme(y, -1) if other is None else -apply(op.LARGER, -y.size, -other.size)


@function(points=2, behind=_WAVE)
def pp(sweep: Sweep, y: Term) -> Term:
    return maximum(sweep, y) - minimum(sweep, y)


@function(points=1)
def mean(sweep: Sweep, y: Term) -> Term:
    """By the trapezoidal rule, so that whole periods average exactly."""
    widths = np.convolve(np.abs(np.diff(sweep.axis)), [1, 1]) if np.ptp(sweep.axis) else 1 + 0 * sweep.axis
    return sweep.weighted(y.size, widths / widths.sum())


@function(points=1)
def rms(sweep: Sweep, y: Term) -> Term:
    return apply(op.SQRT, mean(sweep, y.size * y.size)).to(y.unit)


@function(kinds=KINDS[1:], points=1)
def at(sweep: Sweep, y: Term, x: Term) -> Term:
    if x.curve:
        raise ValueError("x must be one number, not a curve")
    if x.number is None:
        offset = term(sweep.axis) - (apply(op.LOG, x) if sweep.logarithmic else x.size)
        sweep.needs_zero(offset, float(np.ptp(sweep.axis)) or 1.0)
        return reduce(op.FIRST, offset, y)
    low, high = sweep.points.min(), sweep.points.max()
    slack = 1e-9 * (abs(x.number) if sweep.logarithmic else max(abs(low), abs(high)))
    if not low - slack <= x.number <= high + slack:
        raise ValueError(f"{x.number:g} is outside the points, which run from {low:g} to {high:g}")
    place = math.log(x.number) if sweep.logarithmic else x.number
    weights = sweep.shares(np.array([place]), np.ones(1)).round(12)
    return sweep.weighted(y, weights)


@function(points=2, behind=_WAVE)
def crossing(sweep: Sweep, y: Term, level: Term) -> Term:
    """Where a curve first crosses a level, or another curve, in either direction."""
    unit, offset = str(y.unit), y.size - level.size
    far = _FAR[unit] if unit in ("dB", "°") else abs(level.number or _FAR.get(unit, 1.0))
    sweep.needs_zero(offset, far)
    return sweep.zero(offset)


# Loop gains and responses


def _log_gain(sweep: Sweep, h: Term) -> Term:
    if h.unit in (UNITS["dB"], UNITS["°"]):
        raise ValueError(f"takes the response itself, such as v(out) / v(in), not its value in {h.unit}")
    return apply(op.LOG, h)


@function(kinds=("ac",), points=2, behind=_GAIN)
def unity_frequency(sweep: Sweep, h: Term) -> Term:
    sweep.needs_zero(gain := _log_gain(sweep, h), _FAR["dB"] / _DECIBELS)
    return sweep.zero(gain)


@function(kinds=("ac",), points=2, behind=_BODE)
def phase_margin(sweep: Sweep, h: Term) -> Term:
    sweep.needs_zero(gain := _log_gain(sweep, h), _FAR["dB"] / _DECIBELS)
    return (reduce(op.LEAST_PHASE, gain, _complex(h)) * math.degrees(1) + 180).to("°")


@function(kinds=("ac",), points=2, behind=_BODE)
def gain_margin(sweep: Sweep, h: Term) -> Term:
    """The least loss where the phase is 180° or whole turns from it.

    A loop whose phase never gets there has at least the loss at the end of the sweep. To call that
    a miss would send a search towards loops with more lag.
    """
    loss = (_log_gain(sweep, h) * -_DECIBELS).to("dB")
    offset = apply(op.FOLD, phase(sweep, h) * (1 / 360) - 0.5)
    reached = apply(op.POSITIVE, reduce(op.COUNT, offset)).to("")
    return reached * reduce(op.LEAST, offset, loss) + (1 - reached) * sweep.point(loss, -1)


@function(kinds=("ac",), points=2, behind=_GAIN)
def bandwidth(sweep: Sweep, h: Term) -> Term:
    """The width of the first band in which a response has more than half of its full power.

    Full is the first point's, however high a low-pass then peaks. For a response that starts by
    rising, at more than 5 dB a decade, it is the peak's.
    """
    gain, start = _log_gain(sweep, h).to(""), sweep.points[:2]
    first = sweep.point(gain, 0)
    steep = 0.25 * math.log(start[1] / start[0]) if sweep.logarithmic else math.log(2)
    rises = apply(op.POSITIVE, sweep.point(gain, 1) - first - steep)
    excess = gain - (first + rises * (maximum(sweep, gain) - first) - math.log(2) / 2)
    sweep.needs_zero(excess, _FAR["dB"] / _DECIBELS, _FALLING)
    lower = apply(op.POSITIVE, -sweep.point(excess, 0)) * sweep.zero(excess, direction=_RISING)
    return sweep.zero(excess, direction=_FALLING) - lower


# Transients


def _round_off(y: Term) -> Term:
    """A change of `y` that is too small to be a signal."""
    return abs(y) * 1e-10 + 1e-18


def _step(sweep: Sweep, y: Term) -> tuple[Term, Term]:
    """The final value, and how far it is from the first."""
    final = sweep.point(y, -1)
    step = final - sweep.point(y, 0)
    sweep.needs(abs(step), _round_off(final))
    return final, step


@function(kinds=("tran",), points=2, behind=_WAVE)
def overshoot(sweep: Sweep, y: Term) -> Term:
    final, step = _step(sweep, y)
    return apply(op.LARGER, (maximum(sweep, y) - final) / step, (minimum(sweep, y) - final) / step)


@function(kinds=("tran",), points=2, behind=_WAVE)
def settling_time(sweep: Sweep, y: Term, band: Term) -> Term:
    """From the window's start until `y` stays within `band`, a share of its step, of its final value."""
    if not 0 < _constant(band, "band") < 1:
        raise ValueError("band is a share of the step, between 0 and 1, such as 0.01 for 1%")
    final, step = _step(sweep, y)
    return sweep.zero(abs(y - final) - band * abs(step), op.LAST) - sweep.points[0]


@function(kinds=("tran",), points=2, behind=_WAVE)
def slew_rate(sweep: Sweep, y: Term) -> Term:
    """The steepest slope, up or down."""
    slopes = abs(sweep.change(y)) * term(np.r_[0, 1 / np.diff(sweep.points)]).to("Hz")
    return reduce(op.EXTREME, slopes, option=1, span=(1, len(sweep.points)))


@function(kinds=("tran",), points=6, behind=_WAVE, oscillation=True)
def frequency(sweep: Sweep, y: Term) -> Term:
    """From the first and last of three or more rises through the middle of the swing."""
    top, bottom = maximum(sweep, y), minimum(sweep, y)
    swing, offset = top - bottom, y - (top + bottom) * 0.5
    rises = reduce(op.COUNT, offset, option=_RISING).to("")
    first, last = (sweep.zero(offset, which, _RISING) for which in (op.FIRST, op.LAST))
    # The distance travelled counts periods without jumps, and so leads a search to more of them.
    travel = sweep.weighted(abs(sweep.change(y)), np.r_[0.0, np.ones(len(sweep.points) - 1)])
    periods = travel * 0.5 / (swing + _round_off(top))
    found = apply(op.POSITIVE, rises - 2) * apply(op.POSITIVE, swing - _round_off(top)).to("")
    sweep.lacks((1 - found) * apply(op.LARGER, 1 - periods * (1 / 3), term(0.01) / (periods + 1)))
    guess = periods * (1 / np.ptp(sweep.points))
    return (found * (rises - 1) / (last - first) + (1 - found) * guess).to("Hz")


@function(kinds=("tran",), points=2, behind=_WAVE)
def thd(sweep: Sweep, y: Term, hertz: Term) -> Term:
    """Harmonics 2 to 9 of the last period, as a share of the fundamental."""
    if _constant(hertz, "hertz") <= 0:
        raise ValueError("hertz must be above 0")
    period, length = 1 / _constant(hertz, "hertz"), float(np.ptp(sweep.points))
    if period > length * (1 + 1e-9):
        raise ValueError(f"a period lasts {period:g} s, but the points span only {length:g} s")
    if period < 2 * _THD_HARMONICS * (step := sweep.points[-1] - sweep.points[-2]):
        raise ValueError(f"a time step of {step:g} s is too long for the ninth harmonic of {1 / period:g} Hz")
    turns = np.arange(_THD_SAMPLES) / _THD_SAMPLES
    times = sweep.points[-1] + (turns - 1) * period
    level, fundamental, *others = (
        abs(sweep.weighted(y, sweep.shares(times, np.exp(-2j * np.pi * order * turns) / _THD_SAMPLES)))
        for order in range(_THD_HARMONICS + 1)
    )
    sweep.needs(fundamental, _round_off(level))
    squares = [harmonic * harmonic for harmonic in others]
    return (apply(op.SQRT, sum(squares[1:], squares[0])) / fundamental).to(NO_UNIT)


# Noise


def _density(sweep: Sweep, name: str) -> Term:
    return sweep.load(Probe(name, ()))


def _total(sweep: Sweep, referred: Operand) -> Term:
    """As in ngspice, the output's density is a power of frequency between two points.

    What it adds up to there is `referred` to the input by the gain at the second point.
    """
    if len(sweep.points) < 2 or not sweep.logarithmic:
        raise ValueError("needs a band of two or more frequencies above 0")
    per_neper = _density(sweep, "onoise") * sweep.points
    stretches = apply(op.LOG_MEAN, per_neper, apply(op.PREVIOUS, per_neper)) * referred
    return apply(op.SQRT, sweep.weighted(stretches, np.r_[0, np.abs(np.diff(sweep.axis))])).to("V")


@function(kinds=("noise",))
def onoise(sweep: Sweep) -> Term:
    return _total(sweep, 1.0)


@function(kinds=("noise",))
def inoise(sweep: Sweep) -> Term:
    return _total(sweep, _density(sweep, "inoise") / _density(sweep, "onoise"))


@function(kinds=("noise",))
def onoise_spectrum(sweep: Sweep) -> Term:
    return apply(op.SQRT, _density(sweep, "onoise")).to("V/√Hz")


@function(kinds=("noise",))
def inoise_spectrum(sweep: Sweep) -> Term:
    return apply(op.SQRT, _density(sweep, "inoise")).to("V/√Hz")
