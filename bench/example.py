"""Make the bundled example, two synthetic voices at once in a simulated room, and the README's picture of it."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from common import fitted, ROOT, unbraid, write_scene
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

if __name__ == "__main__":
    voices = [np.pad(speak(talker, text, RATE), (talker * RATE, 0)) for talker, text in enumerate(TEXTS)]
    room = Room(size=(6, 5, 2.8), reverberation=0.35, spacing=0.1, places=[(50, 1.5), (125, 1.5)])
    scene = room.record([fitted(voice, SECONDS * RATE) for voice in voices], RATE, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as temporary:
        folder, example = Path(temporary), ROOT / "examples/meeting.flac"
        write_scene(folder, *scene, RATE)
        shutil.copy(folder / "mix.flac", example)
        shutil.copy(folder / "truth.flac", ROOT / "examples/meeting-truth.flac")
        shutil.copy(unbraid("separate", example, "--plot", "-o", folder)["plot"], ROOT / "docs/spectrograms.png")
