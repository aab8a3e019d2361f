"""The jobs that pull a waveform apart. They give the same samples as the command."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Samples, Waveform, is_listed, tracks, unstacked, waveform
from ._calls import Path, Progress, call, keywords, warn
from ._files import read
from ._native import Dictionary
from ._sources import Sources, named, numbered

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Extracting, Learning, Separating

Sample: TypeAlias = Path | Array | tuple[Array, float]
"""An audio file, samples at the recording's rate, or samples and their own rate."""
Sound: TypeAlias = Sample | Dictionary
Sounds: TypeAlias = Sound | Sequence[Sound] | Mapping[str, Sound]


def is_pair(value: object) -> bool:
    """Whether it is samples and their rate."""
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], int | float | np.number)


def sample(given: Any, rate: float | None, threads: int | None) -> Waveform:
    if isinstance(given, str | os.PathLike):
        return read(given, threads=threads)
    samples, own = given if is_pair(given) else (given, rate)
    if own is None:
        raise ValueError("an array of samples needs its rate")
    return waveform(samples, own, "a sample")


def sounds(like: Sounds, rate: float, threads: int | None) -> tuple[list[str], list[Dictionary | Waveform]]:
    """A name for each sound, and what is known of it."""
    pairs: list[tuple[str, Any]]
    if isinstance(like, Mapping):
        pairs = list(like.items())
    else:
        listed = like if isinstance(like, list | tuple) and not is_pair(like) else [like]
        defaults = zip(numbered("sound", len(listed)), listed, strict=True)
        pairs = [
            (pathlib.Path(one).stem if isinstance(one, str | os.PathLike) else name, one) for name, one in defaults
        ]

    def known(sound: Any) -> Dictionary | Waveform:
        saved = _native.dictionary_in(sound) if isinstance(sound, str | os.PathLike) else sound
        return saved if isinstance(saved, Dictionary) else sample(sound, rate, threads)

    return [name for name, _ in pairs], [known(sound) for _, sound in pairs]


def separate(
    audio: ArrayLike | Sequence[ArrayLike],
    rate: float | Sequence[float],
    *,
    sources: int | None = None,
    like: Sounds = (),
    dereverb: bool = False,
    mic: int | Literal["all"] | None = None,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[Separating],
) -> Sources:
    """Separate a recording from 2 to 16 microphones. Returns (sources, samples), loudest first.

    Args:
        audio: Samples of shape (channels, samples). A list of arrays is taken as tracks that may come from separate
            recorders, and differ in start, length and rate.
        rate: Samples per second, or a rate for each track.
        sources: How many to find. By default one for each microphone, or with more than four, as many as are heard.
        like: Sounds that are known to be among the sources, as for `extract`. They come first.
        dereverb: First remove late reverberation, and put it in the result's `rest`.
        mic: The channel to hear the sources at; by default the first live one. "all" gives (sources, channels,
            samples).
        options: The research options of `unbraid separate`, such as `method="ilrma", bases=10, window=512`. Windows are
            in milliseconds.
    """
    given = tracks(audio, rate)
    names, known = sounds(like, given[0][1], threads)
    found = _native.separate(given, known, (sources, mic, dereverb), keywords(options), call(threads, progress))
    stack, own_rate, has_rest, remarks = found
    outputs = unstacked(stack, mono=mic != "all")
    return named(outputs, own_rate, names + numbered("source", len(outputs) - has_rest - len(names)), remarks)


@overload
def debleed(audio: Array, rate: float, *, threads: int | None = None, progress: Progress = False) -> Sources: ...
@overload
def debleed(
    audio: Sequence[Array], rate: float | Sequence[float], *, threads: int | None = None, progress: Progress = False
) -> list[Samples]: ...
def debleed(
    audio: Any, rate: Any, *, threads: int | None = None, progress: Progress = False
) -> Sources | list[Samples]:
    """Leave each close microphone with its own source, at its own level and timing.

    From an array of shape (microphones, samples) it returns one of that shape. From a list of tracks, which may come
    from separate recorders and have a rate each, it returns a list with each track's own shape.
    """
    (values, shapes), remarks = _native.debleed(tracks(audio, rate), call(threads, progress))
    if not is_listed(audio):
        return named(unstacked((values, shapes), mono=True), rate, numbered("track", len(shapes)), remarks)
    warn(remarks)
    parts = np.split(values, np.cumsum([np.size(track) for track in audio[:-1]], dtype=int))
    return [part.reshape(np.shape(track)) for part, track in zip(parts, audio, strict=True)]


def learn(
    samples: Sample | list[Sample],
    rate: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[Learning],
) -> Dictionary:
    """Learn what one instrument, voice or noise sounds like, from one recording of it alone or a list of them.

    Each is an array at `rate`, a pair of an array and its rate, or a file. The options are those of `unbraid learn`.
    """
    listed = samples if isinstance(samples, list | tuple) and not is_pair(samples) else [samples]
    return _native.learn([sample(one, rate, threads) for one in listed], keywords(options), call(threads, progress))


def extract(
    audio: ArrayLike,
    rate: float,
    like: Sounds,
    *,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[Extracting],
) -> Sources:
    """Pull out what sounds like each sample. Returns (sounds, *audio.shape), with what is left over as its `rest`.

    Args:
        like: One sound, a list of them, or a dict of them by name. Each is a Dictionary, an array at `rate`, a pair of
            an array and its rate, or an audio or dictionary file.
        options: The research options of `unbraid extract`, such as `method="psnmf"`.
    """
    names, known = sounds(like, rate, threads)
    stack = _native.extract(waveform(audio, rate), known, keywords(options), call(threads, progress))
    return named(unstacked(stack, mono=np.ndim(audio) == 1), rate, names)


def paint(
    audio: ArrayLike,
    rate: float,
    marks: Path | Mapping[str, Any],
    *,
    threads: int | None = None,
    progress: Progress = False,
) -> Sources:
    """Separate a recording by marks on its spectrogram. Returns (sources, *audio.shape).

    `marks` is a marks file from the editor, or the same as a dict, which needs only "sources" and "marks":

        {"sources": ["speech", "phone"],
         "marks": [{"tool": "box", "source": "phone", "time": [0.4, 1.5], "frequency": [1000, 1500]}]}
    """
    given = as_json({"version": 1, "audio": "-", **marks}) if isinstance(marks, Mapping) else marks
    stack, names = _native.paint(waveform(audio, rate), given, call(threads, progress))
    return named(unstacked(stack, mono=np.ndim(audio) == 1), rate, names)


def as_json(marks: dict[str, Any]) -> bytes:
    import json

    return json.dumps(marks, allow_nan=False, default=lambda value: np.asarray(value, float).tolist()).encode()
