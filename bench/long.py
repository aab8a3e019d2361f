"""Time the single-channel commands on three minutes of 44.1 kHz stereo, a trio from FluidSynth. Needs GNU time."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import measure
from music import INSTRUMENTS, play, render, scale

RATE, SECONDS = 44100, 180
COMMANDS = [
    "extract trio.wav --like oboe.wav",
    "extract trio.wav --like oboe.wav --like cello.wav --like piano.wav",
    "extract trio.wav --like oboe.wav --like cello.wav",
    "extract trio.wav --like oboe.wav --method psnmf",
    "notes trio.wav",
    "notes trio.wav --stems",
    "separate trio.wav --method ica",
]


if __name__ == "__main__":
    players, rng = [INSTRUMENTS[index] for index in (7, 3, 0)], np.random.default_rng(0)
    parts = np.array([play(player, SECONDS, RATE, rng) for player in players])
    mix = np.array([[1, 0.5, 0.7], [0.6, 1, 0.7]]) @ (0.05 * parts / parts.std(axis=1, keepdims=True))
    with tempfile.TemporaryDirectory() as folder:
        sf.write(Path(folder) / "trio.wav", mix.T, RATE, "PCM_24")
        for player in players:
            sf.write(Path(folder) / f"{player.name}.wav", render(scale(player), player, 15, RATE), RATE)
        print("| Command | Time | Times real time | Peak memory |\n|---|---|---|---|")
        for command in COMMANDS:
            seconds, kilobytes = np.median([measure(command, folder) for _ in range(3)], axis=0)
            print(
                f"| `{command}` | {seconds:.1f} s | {SECONDS / seconds:.0f} | {kilobytes / 1024:.0f} MB |", flush=True
            )
