"""The p-n junction and the square law, as SPICE 3 has them for all its semiconductors."""

import math

from deap_age._simd import absolute, lane_bits, maximum, minimum, rough_log2, where
from deap_common.kernels import inlined, inner

from .lanes import Real, exp, log, power
from .terms import BOLTZMANN, ELECTRON

VOLTS_PER_KELVIN = BOLTZMANN / ELECTRON
_REFERENCE = 300.15


@inlined
def junction(v: Real, saturation: Real, slope: Real) -> tuple[Real, Real]:
    """Current and conductance, for a slope of 1 / (n kT/q). In reverse, SPICE approaches −Is by a cubic."""
    x = v * slope
    forward = x >= -3.0
    grown = exp(x) if lane_bits(forward) else x
    gradient = grown
    if lane_bits(~forward):
        inverse = 1.0 / x
        cubic = inverse * inverse * inverse * (-((3 / math.e) ** 3))
        grown, gradient = where(forward, grown, cubic), where(forward, grown, -3.0 * cubic * inverse)
    return saturation * (grown - 1.0), saturation * gradient * slope


@inlined
def depletion(v: Real, potential: Real, grading: Real, knee: Real) -> tuple[Real, Real]:
    """Charge and capacitance for one farad at zero bias. Past `knee` × potential, capacitance is linear."""
    beyond = maximum(v - knee * potential, 0.0)
    gap = potential - (v - beyond)
    capacitance = power(gap / potential, -grading)
    rise = grading * capacitance / gap * beyond
    charge = (potential - gap * capacitance) / (1.0 - grading)
    return charge + beyond * (capacitance + 0.5 * rise), capacitance + rise


@inlined
def critical_voltage(thermal: Real, saturation: Real) -> Real:
    return thermal * log(thermal / (math.sqrt(2) * maximum(saturation, 1e-40)))


@inlined
def limit_junction(new: Real, old: Real, thermal: Real, critical: Real) -> Real:
    """Shorten a step up the exponential to the one that gives the predicted current."""
    new = maximum(new, minimum(2.0 * old, -old) - 1.0)
    steep = (new > critical) & (new - old > 2.0 * thermal)
    falling = (old > 8.0 * thermal) & (old - new > 0.6 * thermal)
    if lane_bits(steep | falling):
        # A junction that was off counts as having passed a fraction of a nanoampere, which saves a step.
        base = maximum(maximum(old, 0.0), where(steep, critical - 18.0 * thermal, 0.0))
        ratio = maximum(1.0 + (new - base) / thermal, 0.01)
        matched = base + thermal * math.log(2.0) * rough_log2(ratio)
        new = where(steep | falling, minimum(new, matched), new)
    return new


@inlined
def band_gap(kelvin: Real) -> Real:
    return 1.16 - 7.02e-4 * kelvin * kelvin / (kelvin + 1108.0)


@inner
def silicon(kelvin: Real) -> tuple[Real, Real]:
    """The band gap, and the shift of a junction's potential from that at the reference temperature."""
    gap, ratio = band_gap(kelvin), kelvin * (1 / _REFERENCE)
    return gap, gap - 1.1150877 * ratio - 3 * VOLTS_PER_KELVIN * kelvin * log(ratio)


@inner
def adjusted_junction(potential: Real, grading: Real, nominal: Real, kelvin: Real) -> tuple[Real, Real]:
    """A junction's potential at another temperature, and the factor on its capacitance."""
    base = (potential - silicon(nominal)[1]) * _REFERENCE / nominal
    shifted = base * kelvin * (1 / _REFERENCE) + silicon(kelvin)[1]
    before = 1.0 + grading * (4e-4 * (nominal - _REFERENCE) + 1.0 - potential / base)
    return shifted, (1.0 + grading * (4e-4 * (kelvin - _REFERENCE) + 1.0 - shifted / base)) / before


@inlined
def square_law(gate: Real, vds: Real, beta: Real, modulation: Real, body: Real) -> tuple[Real, Real, Real]:
    """The channel's current, gm and gds. `gate` is the overdrive over the lower of drain and source.

    `body` is gmb / gm, which counts towards gds where the drain is the lower.
    """
    span, overdrive = absolute(vds), maximum(gate, 0.0)
    pinch = minimum(span, overdrive)
    square, stretch = beta * pinch * (overdrive - 0.5 * pinch), 1.0 + modulation * span
    gm = beta * pinch * stretch
    gds = beta * (overdrive - pinch) * stretch + modulation * square
    reverse = vds < 0.0
    return (
        where(reverse, -square, square) * stretch,
        where(reverse, -gm, gm),
        where(reverse, gds + gm + gm * body, gds),
    )


@inlined
def limit_channel(vgs: Real, vds: Real, old_vgs: Real, old_vds: Real, threshold: Real) -> tuple[Real, Real]:
    """In the frame of the acting source, a channel opens and turns round only by small steps."""
    reverse, old_span = old_vds < 0.0, absolute(old_vds)
    old_gate = old_vgs - minimum(old_vds, 0.0) - threshold
    gate, span = where(reverse, vgs - vds, vgs) - threshold, where(reverse, -vds, vds)
    ceiling = where(old_gate > 0.0, 3.0 * old_gate + 2.0, 0.5)
    limited = maximum(minimum(gate, ceiling), where(old_gate > 0.0, -0.5, 3.0 * old_gate - 2.0))
    span = maximum(minimum(span + limited - gate, maximum(3.0 * old_span + 2.0, 4.0)), -0.5)
    return limited + threshold - where(reverse, span, 0.0), where(reverse, -span, span)
