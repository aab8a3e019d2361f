"""Make the bundled examples and the pictures of them: a meeting, a duet, and an interview with a phone in it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import BINARY, ROOT, fitted, unbraid, write_scene
from music import INSTRUMENTS, melody, render, save, scale
from noises import ring
from rooms import Room
from speech import speak

RATE = 16000
SECONDS = 10
TEXTS = [
    (
        "Shall we begin with the schedule? The first delivery arrives on Monday, and the second a week later. "
        "That leaves us very little time for testing."
    ),
    (
        "Sorry, before we start. Has anybody seen my blue notebook? I left it beside the window yesterday, "
        "and now it is gone."
    ),
]


def meeting() -> None:
    voices = [np.pad(speak(talker, text, RATE), (talker * RATE, 0)) for talker, text in enumerate(TEXTS)]
    room = Room(size=(6, 5, 2.8), reverberation=0.35, spacing=0.1, places=[(50, 1.5), (125, 1.5)])
    scene = room.record([fitted(voice, SECONDS * RATE) for voice in voices], RATE, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as temporary:
        folder, example = Path(temporary), ROOT / "examples/meeting.flac"
        write_scene(folder, *scene, RATE)
        shutil.copy(folder / "mix.flac", example)
        shutil.copy(folder / "truth.flac", ROOT / "examples/meeting-truth.flac")
        shutil.copy(unbraid("separate", example, "--plot", "-o", folder)["plot"], ROOT / "docs/spectrograms.png")


def duet() -> None:
    """An oboe and a cello, their notes, and a scale of each."""
    players, rng, examples = [INSTRUMENTS[7], INSTRUMENTS[3]], np.random.default_rng(0), ROOT / "examples"
    scores = [melody(player, 7.5, rng) for player in players]
    parts = np.array([render(notes, player, 8, RATE) for notes, player in zip(scores, players, strict=True)])
    parts *= 0.05 / parts.std(axis=1, keepdims=True)
    sf.write(examples / "duet.flac", parts.sum(0), RATE)
    sf.write(examples / "duet-truth.flac", parts.T, RATE)
    save(scores[0] + scores[1], 0, examples / "duet.mid")
    for player in players:
        sf.write(examples / f"{player.name}.flac", render(scale(player), player, 15, RATE), RATE)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(unbraid("notes", examples / "duet.flac", "-o", folder)["files"][2], ROOT / "docs/notes.png")


def interview() -> None:
    """A synthetic voice, and a phone that rings four times."""
    rate, rng, examples = 22050, np.random.default_rng(4), ROOT / "examples"
    text = (
        "We found the first letters in the attic, under a pile of old maps. Nobody had opened that box for sixty "
        "years. And when I read the top one, I knew at once whose writing it was. It was my grandmother's."
    )
    time = np.arange(13 * rate) / rate
    parts = np.array([fitted(speak(0, text, rate), len(time)), ring(time, rate, rng) * (time > 1.4) * (time < 11)])
    parts *= 0.06 / parts.std(axis=1, keepdims=True)
    parts[0] += 1e-4 * rng.standard_normal(len(time))
    sf.write(examples / "interview.flac", parts.sum(0), rate)
    sf.write(examples / "interview-truth.flac", parts.T, rate)
    subprocess.run(["node", ROOT / "bench/screenshots.js"], env={**os.environ, "UNBRAID": str(BINARY)}, check=True)


if __name__ == "__main__":
    meeting()
    duet()
    interview()
