"""Independent sources, and their waveforms."""

import cmath
import math

from deap_common.kernels import inlined, inner

from ..netlist.flat import Instance, Waveform, initial_value
from .lanes import LANES, Row
from .linear import add_branch
from .terms import SOURCE, Builder, Kind, Unsupported, fields, in_order

P = fields(["dc", "at_rest", "ac_real", "ac_imaginary", "shape", "count", "delay", "repeat", "numbers"])
CONSTANT, _SIN, _PULSE, _EXP, _PWL, _CLOCK = range(6)
_SHAPES = {"sin": (_SIN, 6), "pulse": (_PULSE, 7), "exp": (_EXP, 6), "pwl": (_PWL, 0)}
"""Each shape's code, and how many numbers it takes."""


@inlined
def _piecewise(p: Row, time: float, margin: float) -> tuple[float, float]:
    first, last = P.numbers, P.numbers + 2 * (int(p[LANES * P.count]) // 2 - 1)
    local, end, again = time - p[LANES * P.delay], p[LANES * last], p[LANES * P.repeat]
    if again < end < local + margin:
        local -= (end - again) * math.ceil((local + margin - end) / (end - again))
    if local + margin < p[LANES * first]:
        return p[LANES * (first + 1)], time + p[LANES * first] - local
    if local + margin >= end:
        return p[LANES * (last + 1)], math.inf
    while last - first > 2:
        middle = first + (last - first) // 4 * 2
        first, last = (middle, last) if p[LANES * middle] <= local + margin else (first, middle)
    start, end, low, high = p[LANES * first], p[LANES * last], p[LANES * (first + 1)], p[LANES * (last + 1)]
    return low + (high - low) * max(local - start, 0.0) / (end - start), time + end - local


@inner
def waveform(p: Row, time: float, step: float, stop: float) -> tuple[float, float, float]:
    """A source's value, the time of its next corner, and the longest step that follows its course.

    `p` points at one lane of the source's values. SPICE takes missing times from `step` and `stop`.
    """
    shape, margin, n = p[LANES * P.shape], 1e-13 * stop, LANES * P.numbers
    if shape == _CLOCK:
        return 0.0, math.inf, step
    if shape == _PWL:
        value, corner = _piecewise(p, time, margin)
        return value, corner, math.inf
    low, high = p[n], p[n + LANES]
    if shape == _SIN:
        hertz, delay, decay = p[n + 2 * LANES] or 1 / stop, p[n + 3 * LANES], p[n + 4 * LANES]
        since = max(time - delay, 0.0)
        swing = math.sin(2 * math.pi * hertz * since + math.radians(p[n + 5 * LANES]))
        value = low + high * swing * (math.exp(-decay * since) if decay else 1.0)
        return (value, delay, math.inf) if time + margin < delay else (value, math.inf, 0.05 / abs(hertz))
    delay, rise = p[n + 2 * LANES], p[n + 3 * LANES] or step
    if shape == _EXP:
        delay = delay or step
        back, fall = p[n + 4 * LANES] or delay + step, p[n + 5 * LANES] or step
        share = math.exp(-max(time - back, 0.0) / fall) - math.exp(-max(time - delay, 0.0) / rise)
        corner = delay if time + margin < delay else back if time + margin < back else math.inf
        return low + (high - low) * share, corner, math.inf
    fall, width, period = p[n + 4 * LANES] or step, p[n + 5 * LANES] or stop, p[n + 6 * LANES] or 2 * stop
    local = time - delay
    local -= period * max(math.floor((local + margin) / period), 0)
    share = min(max(local / rise, 0.0), 1.0) - min(max((local - rise - width) / fall, 0.0), 1.0)
    corner = period
    for candidate in (rise + width + fall, rise + width, rise, 0.0):
        corner = candidate if local + margin < candidate < corner else corner
    return low + (high - low) * share, time + corner - local, math.inf


def _delay(shape: Waveform) -> float:
    place = 3 if shape.shape == "sin" else 2
    return shape.numbers[place] if shape.shape != "pwl" and len(shape.numbers) > place else 0.0


def add_clock(instance: Instance, builder: Builder) -> None:
    """Keep a transient to SPICE's step, for a part that reads the time and may do anything at any moment."""
    builder.places[f"{instance.name}#clock"] = len(builder.values), P
    builder.add(SOURCE, [(0, 0, 0, 0, 0, 0)], in_order(P, {"shape": _CLOCK}))


def _expand(instance: Instance, builder: Builder) -> None:
    given, shape = instance.params, instance.waveform
    signal = cmath.rect(given.get("ac", 0), math.radians(given.get("acphase", 0)))
    at_rest = initial_value(shape.shape, shape.numbers) if shape else given.get("value", 0.0)
    if shape and min(shape.delay, _delay(shape)) < 0:
        at_rest = None
    if at_rest is None and "value" not in given:
        raise Unsupported(f"the waveform of {instance.name}")
    scale, dc = -1.0 if instance.kind == "V" else given.get("m", 1), given.get("value", at_rest or 0.0)
    values = [scale, dc, at_rest or 0.0, signal.real, signal.imag, CONSTANT]
    if shape:
        code, count = _SHAPES.get(shape.shape, (CONSTANT, -1))
        if at_rest is None or (count and len(shape.numbers) > count):
            builder.lacking["tran"] = f"the waveform of {instance.name}"
        values[P.shape] = code
        values += [len(shape.numbers), shape.delay, math.inf if shape.repeat is None else shape.repeat]
        values += [*shape.numbers, *[0.0] * (count - len(shape.numbers))]
    rows = add_branch(instance, builder) if instance.kind == "V" else builder.pins(instance)
    builder.places[instance.name] = len(builder.values), P
    builder.add(SOURCE, [(*rows, 0, 0, 0, 0)], values)


_SETTINGS = ("value", "m", "ac", "acphase")
KINDS = (
    Kind("V", "voltage", ("p", "n"), _expand, settings=_SETTINGS),
    Kind("I", "current", ("p", "n"), _expand, settings=_SETTINGS, conducts=()),
)
