"""The Hill function in plain arithmetic, which LLVM vectorises where calls of `log` and `exp` would not."""

import math

import numpy as np

from deap_common.kernels import inlined

LN2 = math.log(2)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def _log2(x: float) -> float:
    """Split off a power of two, and sum the series of 2 artanh for the rest, which is near 1."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    rest = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    q = s * s
    return np.int32(exponent) + 2 / LN2 * s * (
        1 + q * (1 / 3) + q * q * (1 / 5 + q * (1 / 7) + q * q * (1 / 9))
    )


@inlined
def _exp2(x: float) -> float:
    """For x within ±1000: a power of two, times the Taylor series for the rest."""
    whole = np.rint(x)
    r = (x - whole) * LN2
    q = r * r
    tail = 1 / 24 + r * (1 / 120) + q * (1 / 720 + r * (1 / 5040))
    power = np.int64((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return power * (1 + r + q * (1 / 2 + r * (1 / 6)) + q * q * tail)


@inlined
def hill(ratio: float, steepness: float) -> float:
    """rⁿ / (1 + rⁿ) for a level of r thresholds, within 1e-8; 0 for a negative level."""
    odds = _exp2(min(max(steepness * _log2(max(ratio, 1e-300)), -100.0), 100.0))
    return odds / (1 + odds)
