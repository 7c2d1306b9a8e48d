"""Poles: the s at which G + sC is singular.

They are found as the eigenvalues 1 / (s₀ − s) of (G + s₀C)⁻¹C, which puts slow and fast ones within double
precision of each other, and the infinite ones at 0.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.terms import A, B, C, D, Unsupported
from . import adjoint_steady
from .adjoint import Indices, Request
from .embedded import NO_PROBES, Sweep
from .system import CAPACITANCE, CONDUCTANCE, Floats, Variants

MAX_UNKNOWNS = 3000
_SHIFT = 1.2345e6
"""s₀, in radians a second: the middle of what circuits have."""
_FASTEST = 1e13
_AXIS, _NEAR_AXIS = 1e-9, 1e-6
_SIGNS = np.array([1.0, -1, -1, 1])
_GLANCED_SIZE, _GLANCED_STEPS = 64, 128
"""For larger matrices, the time goes into the arithmetic and not into the calls."""


class Pencil(NamedTuple):
    """G and C without ground, and the unknowns whose columns of C are not empty."""

    conductance: Floats
    capacitance: Floats
    stored: Indices

    @classmethod
    def of(cls, matrices: Floats) -> "Pencil":
        """From both matrices with ground."""
        g, c = matrices[:, 1:, 1:]
        return cls(g, c, np.flatnonzero(c.any(axis=0)))


def entries(bias: Sweep, variant: int, steps: int | slice) -> Floats:
    """The terms' conductances and capacitances at some operating points: [..., 2, term]."""
    if "ac" in bias.equations.names.lacking:
        raise Unsupported(bias.equations.names.lacking["ac"])
    return bias.outputs[variant, steps][..., [CONDUCTANCE, CAPACITANCE], :]


def stamped(wiring: NDArray[Any], size: int, values: Floats) -> Floats:
    """The matrices [..., row, column], ground included, of some terms with these `values` [..., term]."""
    if size > MAX_UNKNOWNS:
        raise Unsupported(f"the poles of more than {MAX_UNKNOWNS:,} nodes")
    wiring, count = wiring.astype(np.int64), math.prod(values.shape[:-1])
    live = (wiring[:, A] != wiring[:, B]) & (wiring[:, C] != wiring[:, D])
    cells = (size * wiring[:, [A, A, B, B]] + wiring[:, [C, D, C, D]]).ravel()
    cells = cells + size * size * np.arange(count)[:, None]
    sums: Any = np.bincount(cells.ravel(), ((live * values)[..., None] * _SIGNS).ravel(), count * size * size)
    return sums.reshape(*values.shape[:-1], size, size)


def pencil(bias: Sweep, variant: int, step: int = 0) -> Pencil:
    return Pencil.of(stamped(bias.equations.wiring, bias.equations.size, entries(bias, variant, step)))


def doubtful_steps(bias: Sweep, variant: int) -> Iterator[int]:
    """The steps of a sweep, without those whose poles a glance at many together finds all on the left."""
    e, count = bias.equations, bias.outputs.shape[1]
    if count == 1 or e.size > _GLANCED_SIZE:
        yield from range(count)
        return
    for first in range(0, count, _GLANCED_STEPS):
        values = entries(bias, variant, slice(first, first + _GLANCED_STEPS))
        g, c = stamped(e.wiring, e.size, values)[..., 1:, 1:].swapaxes(0, 1)
        stored = np.flatnonzero(c.any(axis=(0, 1)))
        try:
            inverses = np.linalg.eigvals(np.linalg.solve(g + _SHIFT * c, c[..., stored])[:, stored])
        except np.linalg.LinAlgError:
            yield from range(first, first + len(g))
            continue
        finite = np.abs(inverses) > 1 / _FASTEST
        doubtful = finite & ((_SHIFT - 1 / np.where(finite, inverses, 1)).real > -_NEAR_AXIS)
        yield from (first + np.flatnonzero(doubtful.any(axis=1))).tolist()


def _seen_from(shift: float, matrices: Pencil) -> NDArray[np.complex128]:
    g, c, stored = matrices
    inverses = np.linalg.eigvals(np.linalg.solve(g + shift * c, c[:, stored])[stored]).astype(complex)
    return shift - 1 / inverses[np.abs(inverses) > 1 / _FASTEST]


def poles(matrices: Pencil) -> NDArray[np.complex128]:
    """In radians a second, the rightmost first. Raises `LinAlgError` if the equations are singular.

    A pole that rounding may have put to the right of the axis is found again from a shift of its own size.
    One that cannot be told from the axis is put on it.
    """
    found = _seen_from(_SHIFT, matrices)
    size = np.abs(found)
    fast, slow = size > 1e3 * _SHIFT, size < 1e-6 * _SHIFT
    if (found.real[fast] > 0).any():
        again = _seen_from(1e4 * _SHIFT, matrices)
        found = _replaced(found, fast, again[np.argsort(np.abs(again))])
    if (found.real[np.abs(found) < 1e-6 * _SHIFT] > -_NEAR_AXIS).any():
        with suppress(np.linalg.LinAlgError):
            again = _seen_from(1e-6 * _SHIFT, matrices)
            slow = np.abs(found) < 1e-6 * _SHIFT
            found = np.concatenate([again[np.argsort(np.abs(again))][: slow.sum()], found[~slow]])
    found.real[np.abs(found.real) < _AXIS * (np.abs(found) + 1)] = 0
    return found[np.lexsort((found.imag, -found.real))]


def _replaced(found: Any, fast: Any, again: Any) -> Any:
    return np.concatenate([found[~fast], again[(~fast).sum() :]])


def slopes(
    bias: Sweep, variant: int, pole: complex, weight: complex, columns: Indices, nodes: Indices, step: int = 0
) -> Floats:
    """The derivatives of Re(`weight` × pole) for a simple pole, in the order of `Sweep.slopes`."""
    bias, variant, step = bias.located(variant, step)
    g, c, _ = pencil(bias, variant, step)
    inverse = np.linalg.inv(g + (pole * (1 + 1e-9) + 1e-9) * c)
    left = right = np.cos(np.arange(len(g)))
    for _ in range(2):
        left, right = (left @ c) @ inverse, inverse @ (c @ right)
        left, right = left / np.abs(left).max(), right / np.abs(right).max()
    mode = np.concatenate([[pole, 0], right, [0], left * weight / (left @ c @ right)]).astype(complex)
    zero, e = np.zeros(1, np.int64), bias.equations
    request = Request(zero, zero, zero, zero, np.ones(1, complex), NO_PROBES, columns, nodes)
    variants, point = Variants(e.plan, e.values, e.temps, e.tables), slice(step, step + 1)
    steps, states = bias.steps[point], bias.states[:, point].copy()
    return adjoint_steady.steady(
        variants, request, adjoint_steady.POLE, bias.swept, steps, states, zero + variant, mode[None]
    )[0]
