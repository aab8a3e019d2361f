"""Sounds that spoil recordings, from formulas and from FluidSynth."""

from collections.abc import Callable

import numpy as np
from common import Signals
from music import Instrument, Note, render
from scipy.signal import butter, sosfilt

Maker = Callable[[Signals, int, np.random.Generator], Signals]
"""From the time of each sample and the rate."""


def now_and_then(time: Signals, length: float, period: float, rng: np.random.Generator) -> Signals:
    return np.asarray(np.clip(60 * np.minimum(phase := (time + rng.uniform(0, period)) % period, length - phase), 0, 1))


def tone(hertz: Signals, rate: int, harmonics: int) -> Signals:
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    return np.asarray(
        np.sum([np.sin(n * phase) * (n * hertz < 0.48 * rate) / n for n in range(1, harmonics + 1)], axis=0)
    )


def ring(time: Signals, rate: int, rng: np.random.Generator) -> Signals:
    hertz = rng.uniform(700, 1300) * np.where(time * 13 % 1 < 0.5, 1, 1.27)
    return tone(hertz, rate, 4) * now_and_then(time, 1.1, 2.6, rng)


def siren(time: Signals, rate: int, rng: np.random.Generator) -> Signals:
    return tone(rng.uniform(700, 1000) * (1 + 0.3 * np.sin(2 * np.pi * rng.uniform(0.3, 0.7) * time)), rate, 5)


def hum(time: Signals, rate: int, rng: np.random.Generator) -> Signals:
    return tone(np.full_like(time, rng.choice([100, 120])), rate, 25)


def gusts(time: Signals, rate: int, rng: np.random.Generator) -> Signals:
    noise = sosfilt(butter(2, rng.uniform(150, 400), fs=rate, output="sos"), rng.standard_normal(len(time)))
    return np.asarray(noise * np.sin(time * rng.uniform(0.8, 1.5) + rng.uniform(0, 3)) ** 4)


def effect(program: int, pitches: list[int], length: float, period: float) -> Maker:
    def make(time: Signals, rate: int, rng: np.random.Generator) -> Signals:
        onsets = np.arange(rng.uniform(0.1, 0.5) * period, time[-1], period)
        notes = [Note(onset, onset + length, int(rng.choice(pitches)), int(rng.integers(80, 120))) for onset in onsets]
        return render(notes, Instrument("", program, 0), len(time) / rate, rate)

    return make


NOISES: dict[str, Maker] = {
    "ring": ring,
    "siren": siren,
    "hum": hum,
    "wind": gusts,
    "bell": effect(124, [60], 1.2, 2.9),
    "birds": effect(123, [55, 57, 60], 0.8, 2.3),
    "applause": effect(126, [60], 1.5, 5.0),
    "shots": effect(127, [55, 60], 0.3, 3.1),
    "drums": effect(117, [45, 55, 64, 72], 0.3, 0.4),
}
