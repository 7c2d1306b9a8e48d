"""Poles: the s at which G + sC is singular.

They are found as the eigenvalues 1 / (s₀ − s) of (G + s₀C)⁻¹C, which puts slow and fast ones within double
precision of each other, and the infinite ones at 0.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..devices.terms import A, B, C, D, Unsupported
from . import adjoint
from .adjoint import Indices, Request
from .embedded import NO_PROBES, Sweep
from .system import CAPACITANCE, CONDUCTANCE, Floats, Variants

MAX_UNKNOWNS = 3000
_SHIFT = 1.2345e6
"""s₀, in radians a second: the middle of what circuits have."""
_FASTEST = 1e13
_AXIS = 1e-9


class Pencil(NamedTuple):
    """G and C without ground, and the unknowns whose columns of C are not empty."""

    conductance: Floats
    capacitance: Floats
    stored: Indices


def pencil(bias: Sweep, variant: int, step: int = 0) -> Pencil:
    wiring, size = bias.equations.wiring.astype(np.int64), bias.equations.size
    if "ac" in bias.equations.names.lacking:
        raise Unsupported(bias.equations.names.lacking["ac"])
    if size > MAX_UNKNOWNS:
        raise Unsupported(f"the poles of more than {MAX_UNKNOWNS:,} nodes")
    live = (wiring[:, A] != wiring[:, B]) & (wiring[:, C] != wiring[:, D])
    cells = (size * wiring[:, [A, A, B, B]] + wiring[:, [C, D, C, D]]).ravel()
    g: Any
    c: Any
    g, c = (
        np.bincount(cells, np.outer(live * entries, [1, -1, -1, 1]).ravel(), size * size).reshape(size, size)[
            1:, 1:
        ]
        for entries in bias.outputs[variant, step, [CONDUCTANCE, CAPACITANCE]]
    )
    return Pencil(g, c, np.flatnonzero(c.any(axis=0)))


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
    if (found.real[np.abs(found) < 1e-6 * _SHIFT] > -1e-6).any():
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
    return adjoint.steady(
        variants, request, adjoint.POLE, bias.swept, steps, states, zero + variant, mode[None]
    )[0]
