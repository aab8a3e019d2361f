"""How close estimates come to the true sources: BSS Eval and SI-SDR."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, Waveform, full_scale, numbers, typed
from ._calls import Progress, call

Decibels: TypeAlias = NDArray[np.float64]
Pairing: TypeAlias = NDArray[np.intp]

# No figure depends on the rate.
RATE = 16000


@dataclass(eq=False)
class Scores:
    """The figures for each true source, in decibels. Higher is better."""

    estimate: Pairing
    """The estimate that each was paired with."""
    sdr: Decibels
    """Everything that is wrong. For mono signals a filter of 512 taps is forgiven."""
    sir: Decibels
    """What is left of the other sources."""
    sar: Decibels
    """What no source explains."""
    isr: Decibels
    """How much the source itself was filtered, or moved between channels."""
    si_sdr: Decibels
    """An SDR that forgives only a change of gain."""
    sdr_improvement: Decibels | None = None
    """The gain over the mixture, if that was given. So are the next two."""
    sir_improvement: Decibels | None = None
    si_sdr_improvement: Decibels | None = None

    def _repr_html_(self) -> str:
        from ._display import table

        columns = {name: values for name, values in vars(self).items() if values is not None}
        rows = [[f"{value:.2f}" if name != "estimate" else str(value) for value in columns[name]] for name in columns]
        return table(list(zip(*rows, strict=True)), list(columns))


def signals(array: Array, name: str) -> list[Waveform]:
    """From (samples,), (sources, samples) or (sources, channels, samples)."""
    if array.ndim == 2:
        _native.check_axes(array.shape)
    widened = np.atleast_2d(array)[:, None] if array.ndim < 3 else array
    return [(own, RATE) for own in typed(widened, name, "sources, channels, samples", np.float32, np.float64)]


def as_scores(rows: list[tuple[int, list[float]]]) -> Scores:
    return Scores(np.array([estimate for estimate, _ in rows]), *np.array([figures for _, figures in rows]).T)


def score(
    truth: ArrayLike,
    estimates: ArrayLike,
    mix: ArrayLike | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
) -> Scores:
    """Score each true source against its estimate, in the pairing with the best mean SIR.

    Both have shape (sources, samples) or (sources, channels, samples), and there may be spare estimates. `mix` has the
    shape of one source. For mono sources it may also have several channels, of which the first is taken.
    """
    true = signals(full_scale(truth, "truth"), "truth")
    estimated = signals(full_scale(estimates, "estimates"), "estimates")
    before = None
    if mix is not None:
        mixture = np.atleast_2d(full_scale(mix, "mix"))
        _native.check_axes(mixture.shape[-2:])
        [before] = signals(mixture[None, : 1 if np.ndim(truth) < 3 else None], "mix")
    return as_scores(_native.score((true, estimated, before), False, False, call(threads, progress)))


def bss_eval(reference: Array, estimated: Array, permute: bool, images: bool, threads: int | None) -> Scores:
    if reference.shape != estimated.shape:
        raise ValueError(f"the estimates have shape {estimated.shape}, but the references have {reference.shape}")
    given = signals(reference, "reference_sources"), signals(estimated, "estimated_sources"), None
    return as_scores(_native.score(given, not permute, images, call(threads)))


def bss_eval_sources(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    compute_permutation: bool = True,
    *,
    threads: int | None = None,
) -> tuple[Decibels, Decibels, Decibels, Pairing]:
    """As in mir_eval: (sdr, sir, sar, perm) for two arrays of shape (sources, samples).

    Estimate `perm[j]` belongs to true source j. Without `compute_permutation`, that is estimate j.
    """
    reference, estimated = (
        typed(np.atleast_2d(given), "the sources", "sources, samples", np.float32, np.float64)
        for given in (reference_sources, estimated_sources)
    )
    found = bss_eval(reference, estimated, compute_permutation, False, threads)
    return found.sdr, found.sir, found.sar, found.estimate


def bss_eval_images(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    compute_permutation: bool = True,
    *,
    threads: int | None = None,
) -> tuple[Decibels, Decibels, Decibels, Decibels, Pairing]:
    """As in mir_eval: (sdr, isr, sir, sar, perm) for two arrays of shape (sources, samples, channels).

    The channels come last here, unlike everywhere else in unbraid.
    """
    reference, estimated = (np.atleast_3d(numbers(own, "the images")) for own in (reference_sources, estimated_sources))
    if reference.shape[1] < reference.shape[2]:
        raise ValueError(f"the axes must be (sources, samples, channels), but the shape is {reference.shape}")
    found = bss_eval(reference.swapaxes(1, 2), estimated.swapaxes(1, 2), compute_permutation, True, threads)
    return found.sdr, found.isr, found.sir, found.sar, found.estimate


def framewise(
    measure: Callable[[Array, Array], tuple[Array, ...]], results: int, reference: Array, estimated: Array, step: Any
) -> Any:
    """A column of each result for each frame. A frame in which a signal is silent gets NaN."""
    window, hop = step
    if window < 1 or hop < 1:
        raise ValueError("window and hop must be 1 or more")
    starts = range(0, reference.shape[1] - window + 1, hop)
    if len(starts) < 2 or reference.shape != estimated.shape:
        return tuple(result[:, None] for result in measure(reference, estimated))
    table = np.full((results, len(reference), len(starts)), np.nan)
    for column, start in enumerate(starts):
        frames = reference[:, start : start + window], estimated[:, start : start + window]
        if all(signal.any() for frame in frames for signal in frame):
            table[..., column] = measure(*frames)
    return tuple(table)


def bss_eval_sources_framewise(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    window: int = 30 * 44100,
    hop: int = 15 * 44100,
    compute_permutation: bool = False,
    *,
    threads: int | None = None,
) -> tuple[Decibels, Decibels, Decibels, Array]:
    """As in mir_eval: `bss_eval_sources` of each frame, with results of shape (sources, frames)."""
    reference, estimated = np.atleast_2d(np.asarray(reference_sources), np.asarray(estimated_sources))
    results: tuple[Decibels, Decibels, Decibels, Array] = framewise(
        lambda *pair: bss_eval_sources(pair[0], pair[1], compute_permutation, threads=threads),
        4, reference, estimated, (window, hop),
    )  # fmt: skip
    return results


def bss_eval_images_framewise(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    window: int = 30 * 44100,
    hop: int = 15 * 44100,
    compute_permutation: bool = False,
    *,
    threads: int | None = None,
) -> tuple[Decibels, Decibels, Decibels, Decibels, Array]:
    """As in mir_eval: `bss_eval_images` of each frame, with results of shape (sources, frames)."""
    reference, estimated = np.atleast_3d(np.asarray(reference_sources), np.asarray(estimated_sources))
    results: tuple[Decibels, Decibels, Decibels, Decibels, Array] = framewise(
        lambda *pair: bss_eval_images(pair[0], pair[1], compute_permutation, threads=threads),
        5, reference, estimated, (window, hop),
    )  # fmt: skip
    return results
