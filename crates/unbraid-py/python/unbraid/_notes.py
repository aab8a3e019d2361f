"""Finding notes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Waveform, unstacked, waveform
from ._calls import Path, Progress, call, keywords
from ._jobs import Sample, sample
from ._sources import Sources, named

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Transcribing


class Note(NamedTuple):
    """One note. The times are in seconds, and the pitch is a MIDI number: 60 is middle C."""

    onset: float
    offset: float
    pitch: int
    velocity: int


class Transcription(list[Note]):
    """The notes of a recording, by onset. In Jupyter it shows a piano roll and a player."""

    tuning: float
    """How far the recording is tuned above A = 440 Hz, in cents."""
    _audio: Waveform

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write a .mid or a .csv file. One that exists is replaced only with `force`."""
        _native.write_notes(path, self, force)

    def _repr_html_(self) -> str:
        from ._display import piano_roll

        return piano_roll(self, *self._audio)


def notes(
    audio: ArrayLike,
    rate: float,
    *,
    like: Sample | None = None,
    score: Path | Iterable[Note] | None = None,
    threads: int | None = None,
    progress: Progress = False,
    **options: Unpack[Transcribing],
) -> Transcription:
    """Find the pitch, time and loudness of each note, in one to about four voices.

    Args:
        like: A recording of the instrument playing its notes one by one, to learn their sound from.
        score: Or a MIDI file or notes that are in time with the recording, or with a part of it.
        options: The research options of `unbraid notes`, such as `method="ica"`.
    """
    given, scale = waveform(audio, rate), None if like is None else sample(like, rate, threads)
    written = score if score is None or isinstance(score, str | os.PathLike) else [Note(*note) for note in score]
    rows, tuning = _native.notes(given, scale, written, keywords(options), call(threads, progress))
    found = Transcription(Note(*row) for row in rows)
    found.tuning, found._audio = tuning, given
    return found


def stems(
    audio: ArrayLike, rate: float, notes: Iterable[Note], *, threads: int | None = None, progress: Progress = False
) -> Sources:
    """Split a recording by the pitches of its notes. Returns (pitches, *audio.shape), with names such as "C4"."""
    stack, names = _native.stems(waveform(audio, rate), [Note(*note) for note in notes], call(threads, progress))
    return named(unstacked(stack, mono=np.ndim(audio) == 1), rate, names)
