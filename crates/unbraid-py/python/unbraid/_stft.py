"""The short-time Fourier transform."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Samples, Spectrogram, channels, numbers, spectrogram
from ._calls import call

if TYPE_CHECKING:
    from ._options import Window


def stft(
    audio: ArrayLike,
    n_fft: int,
    hop_length: int | None = None,
    *,
    window: Window | None = None,
    threads: int | None = None,
) -> Spectrogram:
    """From (channels, samples) to (channels, bins, frames), or from (samples,) to (bins, frames).

    As in librosa, the default is a Hann window and a hop of a quarter of it, and frame t is centred on sample
    `t * hop_length`. There is one frame more at the end, unless the hop divides the length.
    """
    found = _native.stft(channels(audio), (n_fft, hop_length, window), call(threads))
    return found.reshape(*np.shape(audio)[:-1], *found.shape[1:])


def istft(
    X: ArrayLike,
    *,
    hop_length: int | None = None,
    n_fft: int | None = None,
    window: Window | None = None,
    length: int | None = None,
    threads: int | None = None,
) -> Samples:
    """The inverse of `stft` and of librosa's, from (..., bins, frames) to (..., length).

    By default the samples end at the last frame's centre. `n_fft` is needed only if it is odd.
    """
    array = numbers(X, "the spectrogram", "c")
    flat = spectrogram(array.reshape(-1, *array.shape[-2:]) if array.size else array)
    size = 2 * (flat.shape[1] - 1) if n_fft is None else n_fft
    return _native.istft(flat, (size, hop_length, window), length, call(threads)).reshape(*array.shape[:-2], -1)
