"""Make the bundled examples and the pictures of them: two synthetic voices in a simulated room, and a MIDI duet."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import ROOT, fitted, unbraid, write_scene
from music import INSTRUMENTS, melody, render, save, scale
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


if __name__ == "__main__":
    meeting()
    duet()
