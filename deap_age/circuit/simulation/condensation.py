"""A large circuit's G and C, with its networks of resistors and capacitors condensed to a few modes.

Such a network cannot grow by itself, so only its admittance at the rest of the circuit decides stability.
Projecting it on its responses at shifts over all time scales keeps that admittance throughout the right
half-plane, and keeps it passive (Kerns and Yang, 1997; Odabasioglu, Celik and Pileggi, 1998).
"""

import functools

import numpy as np

from ..devices.catalogue import CAPACITIVE, PASSIVE, RESISTIVE
from ..devices.terms import LAW, A, B, C, D
from .adjoint import Indices
from .embedded import Sweep
from .poles import Pencil, entries, pencil, stamped
from .system import Floats

_LARGE = 200
"""Unknowns. The poles of fewer cost less than condensing does."""
_SHIFTS = np.geomspace(1e-3, 1e13, 33)
"""Radians a second. Two a decade leave about 1e-7 of the admittance."""
_NEGLIGIBLE = 1e-7
"""A response of fewer volts for a volt at the border. The admittance misses by its square."""


def condensed(bias: Sweep, variant: int, step: int, wanted: Indices) -> tuple[Pencil, Indices]:
    """A pencil with the same poles right of the axis, and the places of the `wanted` unknowns in it."""
    wiring, size = bias.equations.wiring, bias.equations.size
    if size <= _LARGE:
        return pencil(bias, variant, step), wanted - 1
    values, ends = entries(bias, variant, step), wiring[:, : D + 1].astype(np.int64)
    plain = np.isin(wiring[:, LAW], (RESISTIVE, CAPACITIVE, PASSIVE)) & (values >= 0).all(axis=0)
    plain &= (ends[:, A] == ends[:, C]) & (ends[:, B] == ends[:, D])
    kept = np.zeros(size, bool)
    kept[0] = kept[wanted] = kept[ends[~plain]] = True
    inner = ~kept[ends].all(axis=1)
    nodes, links = np.unique(np.r_[0, ends[inner, :C].ravel()], return_inverse=True)
    modes = _modes(links[1:].tobytes(), values[:, inner].tobytes(), kept[nodes].tobytes())
    if modes is None:
        return pencil(bias, variant, step), wanted - 1
    places, border = kept.cumsum() - 1, nodes[kept[nodes]]
    own = np.r_[places[border], kept.sum() + np.arange(modes.shape[1] - len(border))]
    matrices = stamped(places[ends[~inner]], int(kept.sum()) + len(own) - len(border), values[:, ~inner])
    matrices[:, own[:, None], own] += modes
    return Pencil.of(matrices), places[wanted] - 1


@functools.lru_cache(maxsize=128)
def _modes(links: bytes, values: bytes, border: bytes) -> Floats | None:
    """A network's G and C over its border, with ground first, and then its modes; None if that saves little.

    It takes bytes, since every design on a bench asks the same.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    ends, outer = np.frombuffer(links, np.int64), np.frombuffer(border, bool)
    terms, inside, count = len(ends) // 2, ~outer, int(outer.sum())
    if 2 * len(_SHIFTS) * (count - 1) > inside.sum() or count == 1:
        return None
    across = sparse.csr_array((np.tile([1.0, -1.0], terms), (np.arange(terms).repeat(2), ends)))
    weights = np.frombuffer(values).reshape(2, terms)
    g, c = (sparse.csr_array(across.T @ across.multiply(each[:, None]))[inside] for each in weights)
    (g_in, g_out), (c_in, c_out) = ((each[:, inside], each[:, outer][:, 1:].toarray()) for each in (g, c))
    try:
        steady, *rest = (-splu((g_in + s * c_in).tocsc()).solve(g_out + s * c_out) for s in _SHIFTS)
    except RuntimeError:  # Some of it is connected to nothing.
        return None
    shapes, sizes, _ = np.linalg.svd(np.hstack([each - steady for each in rest]), full_matrices=False)
    shapes = shapes[:, sizes > _NEGLIGIBLE]
    basis = np.zeros((len(outer), count + shapes.shape[1]))
    basis[outer, :count], basis[inside, 1:] = np.eye(count), np.hstack([steady, shapes])
    drops = across @ basis
    return np.array([drops.T @ (each[:, None] * drops) for each in weights])
