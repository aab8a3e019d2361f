"""Arrays of any type and layout, as the engine takes them. They are copied only where it could not read them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native

Array: TypeAlias = NDArray[Any]
Samples: TypeAlias = NDArray[np.float32]
Spectrogram: TypeAlias = NDArray[np.complex64]
Waveform: TypeAlias = tuple[Array, int]
"""Samples of shape (channels, samples), and their rate."""
Stack: TypeAlias = tuple[Samples, list[tuple[int, int]]]
"""A job's outputs one after another, and the shape of each."""


def numbers(values: ArrayLike, name: str, kinds: str = "biuf") -> Array:
    """An array of real numbers, or of those NumPy `kinds`."""
    array = np.asarray(values)
    if array.dtype.kind not in kinds:
        wanted = {"c": "complex numbers", "biuf": "real numbers"}.get(kinds, "numbers")
        raise TypeError(f"{name} must be an array of {wanted}, not of {array.dtype}")
    return array


def typed(values: ArrayLike, name: str, axes: str, *dtypes: DTypeLike) -> Array:
    """An array with these axes, in its own type if that is one of `dtypes`, or else in the first."""
    array = numbers(values, name, "biufc" if np.dtype(dtypes[0]).kind == "c" else "biuf")
    if array.ndim != len(axes.split(",")):
        raise ValueError(f"{name} must have shape ({axes}), not {array.shape}")
    is_readable = array.flags.aligned and all(stride % array.itemsize == 0 for stride in array.strides)
    dtype = array.dtype if array.dtype in dtypes else dtypes[0]
    return array.astype(dtype, copy=not is_readable)


def full_scale(audio: ArrayLike, name: str = "audio") -> Array:
    """Integers of up to 32 bits are PCM, as in a WAV file, and become floats whose full scale is 1."""
    array = numbers(audio, name)
    if array.dtype.kind not in "iu" or array.itemsize > 4:
        return array
    half = 2.0 ** (8 * array.itemsize - 1)
    scaled: Array = np.multiply(array, 1 / half, dtype=np.float32)
    if array.dtype.kind == "u":
        scaled -= 1
    return scaled


def channels(audio: ArrayLike, *dtypes: DTypeLike, name: str = "audio") -> Array:
    """Samples of shape (channels, samples). One axis is one channel."""
    array = full_scale(audio, name)
    return typed(array[None] if array.ndim == 1 else array, name, "channels, samples", np.float32, *dtypes)


def waveform(audio: ArrayLike, rate: float, name: str = "audio") -> Waveform:
    return channels(audio, np.float64, name=name), _native.hertz(rate)


def is_listed(audio: object) -> bool:
    """Whether it is a list of arrays, and not one array."""
    return (
        isinstance(audio, list | tuple) and len(audio) > 0 and hasattr(audio[0], "__array__") and np.ndim(audio[0]) > 0
    )


def tracks(audio: ArrayLike | Sequence[ArrayLike], rate: float | Sequence[float]) -> list[Waveform]:
    """One array, or a list of them with one rate for all or a rate for each."""
    arrays: Any = audio if is_listed(audio) else [audio]
    rates = np.ravel(rate) if np.ndim(rate) else np.repeat(rate, len(arrays))
    if len(rates) != len(arrays):
        raise ValueError(f"there are {len(rates)} rates for {len(arrays)} tracks")
    return [waveform(array, own) for array, own in zip(arrays, rates, strict=True)]


def spectrogram(values: ArrayLike) -> Spectrogram:
    return typed(numbers(values, "the spectrogram", "c"), "the spectrogram", "channels, bins, frames", np.complex64)


def unstacked(stack: Stack, *, mono: bool) -> Samples:
    """Outputs of one shape as (outputs, channels, samples), or without the channels if they are to be `mono`."""
    values, shapes = stack
    return values.reshape(len(shapes), *shapes[0][mono:])
