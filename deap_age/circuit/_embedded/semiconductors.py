"""Diodes, Gummel-Poon transistors and level-1 MOSFETs for Newton's method, in vector lanes.

Each device keeps three voltages of its own, at which it is linearised. `load_…` adds its linearised
currents (out of each node, into the device) and its conductances to the equations. `follow_…` then
moves its voltages after the nodes', by limited steps, and returns the size of the unlimited step.
"""

import math
from typing import Any, NamedTuple

from deap_age._simd import absolute, lane_bits, maximum, minimum, power_of_two, rough_log2, sqrt, where
from deap_common.kernels import inlined

from . import models as m
from .sparse import Pattern

GMIN = 1e-12
OWN_VOLTAGES = 3
MEMORY = 6


class Equations(NamedTuple):
    """Newton's equations: arrays of vectors, but for `vertex` and `pattern`."""

    voltage: Any  # [node]
    current: Any  # [node]: what leaves it; zero at a solution
    matrix: Any
    vertex: Any  # [node]
    pattern: Pattern


@inlined
def couple(equations: Equations, node: int, other: int, conductance: Any) -> None:
    """Add d(current out of `node`) / d(voltage of `other`)."""
    vertex = equations.vertex
    equations.matrix[equations.pattern.slot[vertex[node], vertex[other]]] += conductance


@inlined
def load_branch(equations: Equations, a: int, b: int, current: Any, conductance: Any) -> None:
    """Add a current from node a to node b that depends on the voltage between them."""
    equations.current[a] += current
    equations.current[b] -= current
    couple(equations, a, b, -conductance)
    couple(equations, b, a, -conductance)


@inlined
def exp(x: Any) -> Any:
    """e**x to 11 digits, for x from −50 to 100; constant outside."""
    x = minimum(maximum(x, -50.0), 100.0)
    rounding = 1.5 * 2.0**52 + 1023  # Adding it leaves a whole number in the lowest bits.
    shifted = x * (1 / math.log(2.0)) + rounding
    r = x - (shifted - rounding) * math.log(2.0)
    r2 = r * r
    even = 1.0 + r2 * (1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320))))
    odd = 1.0 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880))))
    return (even + r * odd) * power_of_two(shifted)


@inlined
def _junction(v: Any, saturation: Any, slope: Any) -> tuple[Any, Any]:
    """The current and conductance of a p-n junction. In reverse, SPICE approaches −Is by a cubic."""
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
def _limit_junction(new: Any, old: Any, thermal: Any, critical: Any) -> Any:
    """Shorten a step up the exponential to the one that gives the predicted current."""
    new = maximum(new, minimum(2.0 * old, -old) - 1.0)
    steep = (new > critical) & (new - old > 2.0 * thermal)
    falling = (old > 8.0 * thermal) & (old - new > 0.6 * thermal)
    if lane_bits(steep | falling):
        base = maximum(old, 0.0)
        ratio = maximum(1.0 + (new - base) / thermal, 0.01)
        matched = base + thermal * math.log(2.0) * rough_log2(ratio)
        new = where(steep | falling, minimum(new, matched), new)
    return new


@inlined
def load_diode(equations: Equations, pins: Any, area: float, warm: Any, own: Any) -> None:
    anode, cathode, v = pins[0], pins[1], own[0]
    saturation = area * warm[m.SATURATION]
    current, conductance = _junction(v, saturation, warm[m.SLOPE])
    beyond = -v - warm[m.BREAKDOWN]
    broken = (beyond > 0.0) & (v * warm[m.SLOPE] < -3.0)
    if lane_bits(broken):
        avalanche = saturation * exp(beyond * warm[m.BREAKDOWN_SLOPE])
        current = where(broken, -avalanche, current)
        conductance = where(broken, avalanche * warm[m.BREAKDOWN_SLOPE], conductance)
    across = equations.voltage[anode] - equations.voltage[cathode]
    current += conductance * (across - v) + GMIN * across
    load_branch(equations, anode, cathode, current, conductance + GMIN)


@inlined
def follow_diode(voltage: Any, pins: Any, warm: Any, own: Any) -> Any:
    new, old, knee = voltage[pins[0]] - voltage[pins[1]], own[0], warm[m.BREAKDOWN]
    beyond = _limit_junction(-new - knee, -old - knee, 1.0 / warm[m.BREAKDOWN_SLOPE], warm[m.CRITICAL])
    own[0] = where(new < -knee, -beyond - knee, _limit_junction(new, old, warm[m.THERMAL], warm[m.CRITICAL]))
    return absolute(new - old)


@inlined
def _base_resistance(card: Any, ib: Any, per_qb: Any) -> Any:
    if not card[m.PER_IRB]:
        return card[m.RBM] + (card[m.RB] - card[m.RBM]) * per_qb
    # SPICE's 3 (tan z − z) / (z tan² z), with tan z = z p(z²) / q(z²) from Lambert's continued fraction.
    root = sqrt(1.0 + 14.59025 * card[m.PER_IRB] * maximum(ib, 0.0))
    z2 = (14.59025 / 2.4317**2) * (root - 1.0) / (root + 1.0)
    p = 135135.0 + z2 * (-17325.0 + z2 * (378.0 - z2))
    q = 135135.0 + z2 * (-62370.0 + z2 * (3150.0 - 28.0 * z2))
    crowding = 3.0 * q * (45045.0 + z2 * (-2772.0 + 27.0 * z2)) / (p * p)
    return card[m.RBM] + (card[m.RB] - card[m.RBM]) * crowding


@inlined
def load_bipolar(equations: Equations, pins: Any, card: Any, warm: Any, own: Any, memory: Any) -> None:
    """The three series resistances are folded in, so the device needs no nodes of its own."""
    c, b, e, substrate = pins[0], pins[1], pins[2], pins[3]
    polarity, re, rc, vbe, vbc = card[m.POLARITY], card[m.RE], card[m.RC], own[0], own[1]
    forward, g_forward = _junction(vbe, warm[m.SATURATION], warm[m.SLOPE])
    reverse, g_reverse = _junction(vbc, warm[m.SATURATION], warm[m.REVERSE_SLOPE])
    be_leak, g_be_leak = _junction(vbe, warm[m.BE_LEAK], warm[m.BE_SLOPE])
    bc_leak, g_bc_leak = _junction(vbc, warm[m.BC_LEAK], warm[m.BC_SLOPE])
    ibe, gpi = forward * warm[m.PER_BF] + be_leak + GMIN * vbe, g_forward * warm[m.PER_BF] + g_be_leak + GMIN
    ibc, gmu = reverse * warm[m.PER_BR] + bc_leak + GMIN * vbc, g_reverse * warm[m.PER_BR] + g_bc_leak + GMIN

    # The base charge qb = (1 + root) / (2 early) holds the Early effect and high injection.
    early = 1.0 - card[m.PER_VAF] * vbc - card[m.PER_VAR] * vbe
    root = sqrt(maximum(1.0 + 4.0 * (card[m.PER_IKF] * forward + card[m.PER_IKR] * reverse), 1e-12))
    shared = 1.0 / (root * (1.0 + root))
    injection = 2.0 * root * shared
    per_qb, rolloff, difference = early * injection, 2.0 * early * shared, forward - reverse
    ib, ic = ibe + ibc, difference * per_qb - ibc
    dic_be = g_forward * per_qb - difference * injection * (
        card[m.PER_VAR] + rolloff * card[m.PER_IKF] * g_forward
    )
    dic_bc = -g_reverse * per_qb - difference * injection * (
        card[m.PER_VAF] + rolloff * card[m.PER_IKR] * g_reverse
    )
    dic_bc -= gmu

    # The voltages at the pins, (u1, u2), as functions of (vbe, vbc); w is the inverse of their Jacobian.
    rb = _base_resistance(card, ib, per_qb)
    u1, u2 = vbe + (rb + re) * ib + re * ic, vbc + rb * ib - rc * ic
    j11, j12 = 1.0 + (rb + re) * gpi + re * dic_be, (rb + re) * gmu + re * dic_bc
    j21, j22 = rb * gpi - rc * dic_be, 1.0 + rb * gmu - rc * dic_bc
    per_determinant = 1.0 / (j11 * j22 - j12 * j21)
    w11, w12, w21, w22 = (
        j22 * per_determinant,
        -j12 * per_determinant,
        -j21 * per_determinant,
        j11 * per_determinant,
    )
    memory[0], memory[1], memory[2], memory[3], memory[4], memory[5] = u1, u2, w11, w12, w21, w22
    yb1, yb2 = gpi * w11 + gmu * w21, gpi * w12 + gmu * w22
    yc1, yc2 = dic_be * w11 + dic_bc * w21, dic_be * w12 + dic_bc * w22

    voltage, current = equations.voltage, equations.current
    d1, d2 = polarity * (voltage[b] - voltage[e]) - u1, polarity * (voltage[b] - voltage[c]) - u2
    ib, ic = polarity * (ib + yb1 * d1 + yb2 * d2), polarity * (ic + yc1 * d1 + yc2 * d2)
    current[b] += ib
    current[c] += ic
    current[e] -= ib + ic
    couple(equations, b, e, -yb1)
    couple(equations, b, c, -yb2)
    couple(equations, c, e, -yc1)
    couple(equations, c, b, yc1 + yc2)
    couple(equations, e, c, yb2 + yc2)
    couple(equations, e, b, -(yb1 + yb2 + yc1 + yc2))
    well = c if polarity > 0 else b  # ngspice takes an NPN as vertical, and a PNP as lateral.
    load_branch(equations, well, substrate, GMIN * (voltage[well] - voltage[substrate]), GMIN)


@inlined
def follow_bipolar(voltage: Any, pins: Any, card: Any, warm: Any, own: Any, memory: Any) -> Any:
    d1 = card[m.POLARITY] * (voltage[pins[1]] - voltage[pins[2]]) - memory[0]
    d2 = card[m.POLARITY] * (voltage[pins[1]] - voltage[pins[0]]) - memory[1]
    step_be, step_bc = memory[2] * d1 + memory[3] * d2, memory[4] * d1 + memory[5] * d2
    own[0] = _limit_junction(own[0] + step_be, own[0], warm[m.THERMAL], warm[m.CRITICAL])
    own[1] = _limit_junction(own[1] + step_bc, own[1], warm[m.THERMAL], warm[m.CRITICAL])
    return absolute(step_be) + absolute(step_bc)


@inlined
def threshold(card: Any, warm: Any, vbs: Any) -> tuple[Any, Any]:
    """A MOSFET's threshold voltage, and its fall with the bulk's voltage."""
    if not card[m.GAMMA]:
        return warm[m.BUILT_IN], vbs * 0.0
    root_phi = sqrt(warm[m.PHI])
    root = where(vbs > 0.0, maximum(root_phi - vbs / (2.0 * root_phi), 0.0), sqrt(warm[m.PHI] - vbs))
    fall = where(root > 0.0, card[m.GAMMA] / (2.0 * where(vbs > 0.0, root_phi, root)), 0.0)
    return warm[m.BUILT_IN] + card[m.GAMMA] * root, fall


@inlined
def _load_bulk(
    equations: Equations, bulk: int, node: int, polarity: float, v: Any, saturation: Any, slope: Any
) -> None:
    across = equations.voltage[bulk] - equations.voltage[node]
    current, conductance = GMIN * across - polarity * saturation, v * 0.0
    forward = v * slope > -3.0
    if lane_bits(forward):
        grown = where(forward, saturation * exp(v * slope), 0.0)
        conductance = grown * slope
        current += polarity * grown + conductance * (across - polarity * v)
    load_branch(equations, bulk, node, current, conductance + GMIN)


@inlined
def load_mosfet(
    equations: Equations, pins: Any, sizes: Any, card: Any, warm: Any, own: Any, memory: Any
) -> None:
    d, g, s, b = pins[0], pins[1], pins[2], pins[3]
    polarity, vgs, vds, vbs = card[m.POLARITY], own[0], own[1], own[2]
    beta = warm[m.GAIN] * (sizes[0] * sizes[2] / (sizes[1] - 2 * card[m.LD]))

    # Whichever of drain and source is lower acts as the source.
    low, span = minimum(vds, 0.0), absolute(vds)
    vth, fall = threshold(card, warm, vbs - low)
    overdrive = maximum(vgs - low - vth, 0.0)
    pinch = minimum(span, overdrive)
    square, modulation = beta * pinch * (overdrive - 0.5 * pinch), 1.0 + card[m.LAMBDA] * span
    gm = beta * pinch * modulation
    gds = beta * (overdrive - pinch) * modulation + card[m.LAMBDA] * square
    reverse = vds < 0.0
    gds = where(reverse, gds + gm + gm * fall, gds)
    gm = where(reverse, -gm, gm)
    gmb = gm * fall
    channel = polarity * where(reverse, -square, square) * modulation
    memory[0], memory[1] = channel, vth

    voltage = equations.voltage
    channel += gm * (voltage[g] - voltage[s] - polarity * vgs) + gds * (
        voltage[d] - voltage[s] - polarity * vds
    )
    channel += gmb * (voltage[b] - voltage[s] - polarity * vbs)
    load_branch(equations, d, s, channel, gds)
    couple(equations, d, g, gm)
    couple(equations, d, b, gmb)
    couple(equations, d, s, -(gm + gmb))
    couple(equations, s, g, -gm)
    couple(equations, s, b, -gmb)
    saturation = warm[m.SATURATION] * sizes[2]
    _load_bulk(equations, b, s, polarity, vbs, saturation, warm[m.SLOPE])
    _load_bulk(equations, b, d, polarity, vbs - vds, saturation, warm[m.SLOPE])


@inlined
def follow_mosfet(voltage: Any, pins: Any, card: Any, warm: Any, own: Any, memory: Any) -> Any:
    polarity, vth, source = card[m.POLARITY], memory[1], voltage[pins[2]]
    vds, vgs = polarity * (voltage[pins[0]] - source), polarity * (voltage[pins[1]] - source)
    vbs = polarity * (voltage[pins[3]] - source)
    step = absolute(vgs - own[0]) + absolute(vds - own[1]) + absolute(vbs - own[2])
    if lane_bits(step > 0.05):
        # Limit in the frame of the acting source: the channel opens and turns round only by small steps.
        reverse, old_span = own[1] < 0.0, absolute(own[1])
        old_gate = own[0] - minimum(own[1], 0.0) - vth
        gate, span = where(reverse, vgs - vds, vgs) - vth, where(reverse, -vds, vds)
        ceiling = where(old_gate > 0.0, 3.0 * old_gate + 2.0, 0.5)
        limited = maximum(minimum(gate, ceiling), where(old_gate > 0.0, -0.5, 3.0 * old_gate - 2.0))
        span = maximum(minimum(span + limited - gate, maximum(3.0 * old_span + 2.0, 4.0)), -0.5)
        limited_vds = where(reverse, -span, span)
        vgs = limited + vth - where(reverse, span, 0.0)
        now_reverse = limited_vds < 0.0
        bulk, old_bulk = where(now_reverse, vbs - vds, vbs), where(now_reverse, own[2] - own[1], own[2])
        vds = limited_vds
        vbs = _limit_junction(bulk, old_bulk, warm[m.THERMAL], warm[m.CRITICAL]) + minimum(vds, 0.0)
    own[0], own[1], own[2] = vgs, vds, vbs
    return step
