"""Factorisations of any matrix: V ≈ bases @ activations. They keep float32, and work in float64 otherwise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, typed
from ._calls import Progress, call

if TYPE_CHECKING:
    from ._options import Init

Loss: TypeAlias = Literal["frobenius", "kullback-leibler", "itakura-saito"] | float | tuple[float, float]
Contrast: TypeAlias = Literal["logcosh", "skew", "fobi", "jade"]


@dataclass(eq=False)
class Factors:
    """V ≈ bases @ activations."""

    bases: NDArray[np.floating[Any]]
    """(rows, components)"""
    activations: NDArray[np.floating[Any]]
    """(components, columns)"""
    cost: dict[int, float]
    """For NMF, the loss at the start and after every tenth iteration, by iteration."""
    n_iter: int


def factors(parts: _native._Factors) -> Factors:
    bases, activations, cost, n_iter = parts
    return Factors(bases, activations, dict(cost), n_iter)


def matrix(values: ArrayLike) -> Array:
    return typed(values, "the matrix", "rows, columns", np.float64, np.float32)


def nmf(
    V: ArrayLike,
    n_components: int,
    *,
    beta_loss: Loss | None = None,
    init: Init | None = None,
    solver: Literal["cd", "mu"] | None = None,
    extrapolate: bool | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int | None = None,
    bases: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    fixed: Sequence[int] = (),
    threads: int | None = None,
    progress: Progress = False,
) -> Factors:
    """Nonnegative matrix factorisation. The bases that it learns sum to 1.

    Args:
        beta_loss: A name or any beta; by default Kullback-Leibler. A pair (nu, power) is Student's t.
        init: The start; by default nonnegative ICA, which needs no seed.
        solver: "mu" uses multiplicative updates for the Frobenius loss too, in place of coordinate descent (HALS).
        extrapolate: False takes more iterations, of which none raises the cost.
        max_iter: The most iterations. With 0, the result is the start.
        tol: Stop once an iteration lowers the cost by less than this share of it.
        bases: The start of the first bases, or of all. Any others start at random.
        activations: Their start. It needs all the bases.
        fixed: The given bases that stay as they are.
    """
    settings = dict(locals())
    V = matrix(V)
    for name, axes in ("bases", "rows, components"), ("activations", "components, columns"):
        settings[name] = None if settings[name] is None else typed(settings[name], name, axes, V.dtype)
    return factors(_native.nmf(V, settings | {"fixed": list(fixed)}, call(threads, progress)))


def pca(V: ArrayLike, n_components: int, *, threads: int | None = None) -> Factors:
    """The truncated SVD of the uncentred matrix: orthonormal bases, strongest first."""
    return factors(_native.pca(matrix(V), n_components, call(threads)))


def ica(
    V: ArrayLike,
    n_components: int | None = None,
    *,
    fun: Contrast | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Factors:
    """Independent activations with unit variance; by default as many as the rows have independent ways to vary.

    For waveforms of shape (channels, samples), the bases are the mixing matrix. `fun` is FastICA with "logcosh", the
    default, or with "skew", which suits spectrograms; or else "fobi" or "jade".
    """
    settings = dict(locals())
    return factors(_native.ica(matrix(V), settings, call(threads, progress)))
