"""Dry music from FluidSynth."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np
from common import Signals, fitted, read

SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
"""From Debian's package fluid-soundfont-gm."""
TICKS = 960
"""In a second, at MIDI's default tempo."""


class Instrument(NamedTuple):
    name: str
    program: int
    lowest: int


class Note(NamedTuple):
    onset: float
    offset: float
    pitch: int
    velocity: int


INSTRUMENTS = [
    Instrument("piano", 0, 48),
    Instrument("guitar", 24, 52),
    Instrument("violin", 40, 62),
    Instrument("cello", 42, 40),
    Instrument("trumpet", 56, 58),
    Instrument("trombone", 57, 45),
    Instrument("saxophone", 65, 54),
    Instrument("oboe", 68, 62),
    Instrument("clarinet", 71, 55),
    Instrument("flute", 73, 67),
]


def melody(instrument: Instrument, duration: float, rng: np.random.Generator) -> list[Note]:
    """A random melody in C major. All melodies share one beat, which is the hard case for separation."""
    pitches = [note for note in range(instrument.lowest, instrument.lowest + 20) if note % 12 in (0, 2, 4, 5, 7, 9, 11)]
    notes, step, now = [], len(pitches) // 2, 0.0
    for _ in range(int(4 * duration) + 1):
        step = int(np.clip(step + rng.integers(-3, 4), 0, len(pitches) - 1))
        velocity, length = int(rng.integers(70, 110)), float(rng.choice([0.25, 0.5, 0.5, 1.0]))
        notes.append(Note(now, now + length, pitches[step], velocity))
        now += length
    return [note for note in notes if note.onset < duration]


def scale(instrument: Instrument) -> list[Note]:
    """Two octaves of semitones, in 15 s."""
    return [Note(0.6 * step, 0.6 * step + 0.5, instrument.lowest + step, 90) for step in range(25)]


def save(notes: list[Note], program: int, path: Path) -> None:
    """Write a MIDI file."""
    ends = [(note.offset, "note_off", note.pitch, 64) for note in notes]
    starts = [(note.onset, "note_on", note.pitch, note.velocity) for note in notes]
    track, last = mido.MidiTrack([mido.Message("program_change", program=program)]), 0
    for time, kind, pitch, velocity in sorted(ends + starts):
        track.append(mido.Message(kind, note=pitch, velocity=velocity, time=round(time * TICKS) - last))
        last = round(time * TICKS)
    mido.MidiFile(tracks=[track]).save(path)


def render(notes: list[Note], instrument: Instrument, duration: float, rate: int) -> Signals:
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder) / "part.mid", Path(folder) / "part.wav"
        save(notes, instrument.program, score)
        dry = ["-R", "0", "-C", "0", "-O", "float", "-r", str(rate)]
        subprocess.run(["fluidsynth", "-niq", *dry, "-F", sound, SOUND_FONT, score], check=True)
        return fitted(read(sound)[0].mean(0), int(duration * rate))


def play(instrument: Instrument, duration: float, rate: int, rng: np.random.Generator) -> Signals:
    return render(melody(instrument, duration, rng), instrument, duration, rate)


def ensemble(duration: float, rate: int, seed: int) -> Signals:
    """Four instruments, over noise 50 dB down."""
    rng = np.random.default_rng(seed)
    parts = [play(INSTRUMENTS[index], duration, rate, rng) for index in rng.choice(len(INSTRUMENTS), 4, replace=False)]
    return np.asarray(sum(part / part.std() for part in parts) / 40 + 1.5e-4 * rng.standard_normal(len(parts[0])))
