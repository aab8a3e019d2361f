"""Time and memory on long recordings at 48 kHz: `hours.py [MINUTES...]`, by default 6 and 60.

It needs GNU time, and 10 GB of disk for an hour.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from bleed import close_mics
from common import Signals, measure
from music import INSTRUMENTS, play, render, scale
from rooms import Room
from speech import taking_turns, talk

RATE, LOOP = 48000, 90
COMMANDS = [
    "debleed ana.wav ben.wav cy.wav",
    "debleed ana.flac ben.flac late.flac",
    "separate meeting.wav",
    "extract duet.wav --like oboe.wav",
    "notes duet.wav",
]


def loops() -> dict[str, Signals]:
    rng = np.random.default_rng(0)
    talks = taking_turns([talk(who, LOOP, RATE, rng) for who in range(3)], RATE, rng)
    mics = close_mics(talks, RATE, rng)[0][:, None]
    meeting = Room((6, 5, 2.8), 0.4, 0.1, [(50, 1.3), (130, 1.3)]).record(talks[:2], RATE, rng)[0]
    duet = np.array([[1, 0.5], [0.6, 1]]) @ [play(INSTRUMENTS[who], LOOP, RATE, rng) for who in (7, 3)]
    tracks = {"ana.wav": 0, "ben.wav": 1, "cy.wav": 2, "ana.flac": 0, "ben.flac": 1}
    others = {"late.flac": np.roll(mics[2], -7 * RATE), "meeting.wav": meeting, "duet.wav": duet}
    return {name: mics[mic] for name, mic in tracks.items()} | others


def write(path: Path, loop: Signals, minutes: int) -> None:
    with sf.SoundFile(path, "w", RATE, len(loop), "PCM_24") as file:
        for _ in range(round(60 * minutes / LOOP)):
            file.write(0.7 * loop.T / abs(loop).max())


if __name__ == "__main__":
    lengths, sounds = [int(word) for word in sys.argv[1:]] or [6, 60], loops()
    cells: dict[str, list[str]] = {command: [] for command in COMMANDS}
    for length in lengths:
        with tempfile.TemporaryDirectory() as folder:
            sf.write(Path(folder) / "oboe.wav", render(scale(INSTRUMENTS[7]), INSTRUMENTS[7], 15, RATE), RATE)
            for name, sound in sounds.items():
                write(Path(folder) / name, sound, length)
            for command, row in cells.items():
                taken, kilobytes = measure(command, folder)
                row.append(f"{taken:.1f} s ({60 * length / taken:.0f}x), {kilobytes / 1024:.0f} MB")
    print("| Command |", *(f"{length} minutes |" for length in lengths), "\n|---|" + "---|" * len(lengths))
    for command, row in cells.items():
        print(f"| `{command}` |", *(f"{cell} |" for cell in row))
