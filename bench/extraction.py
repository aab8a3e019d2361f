"""Score `unbraid extract` with one sample and with two: bench/run extraction [FOLDER] [OPTION...]

A scene is a folder with `mix.flac`, `truth.flac` (the target, then the rest), `target.flac` and perhaps `other.flac`.
Without a folder, 20 duets come from FluidSynth. Half learn from a scale, and half from another melody.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from common import read, scenes_from, unbraid, write_scene
from music import INSTRUMENTS, melody, play, render, scale

RATE = 16000


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for index in range(20):
        players = [INSTRUMENTS[who] for who in rng.choice(len(INSTRUMENTS), 2, replace=False)]
        parts = np.array([play(player, 10, RATE, rng) for player in players])
        parts /= parts.std(axis=1, keepdims=True)
        scene = folder / f"{index:02}-{players[0].name}-{players[1].name}"
        write_scene(scene, parts.sum(0), parts, RATE)
        for name, player in zip(("target", "other"), players, strict=True):
            notes = melody(player, 15, rng) if index % 2 else scale(player)
            sf.write(scene / f"{name}.flac", render(notes, player, 15, RATE), RATE)


def extracted(scene: Path, samples: list[Path], *options: object) -> dict[str, Any]:
    """The scores of the first sample's output against the first channel of the scene's truth."""
    with tempfile.TemporaryDirectory() as folder:
        likes = (word for sample in samples for word in ("--like", sample))
        output = unbraid("extract", scene / "mix.flac", *likes, *options, "-o", folder)["sounds"][0]["file"]
        truth, rate = read(scene / "truth.flac")
        sf.write(target := Path(folder) / "truth.wav", truth[0], rate, "FLOAT")
        scores: dict[str, Any] = unbraid("score", "--truth", target, "--estimate", output, "--mix", scene / "mix.flac")
    return dict(scores["mean"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        scenes, options = scenes_from(sys.argv[1:], make, Path(work))
        for names in ["target.flac"], ["target.flac", "other.flac"]:
            gains = []
            for scene in (scene for scene in scenes if (scene / names[-1]).exists()):
                gains.append(extracted(scene, [scene / name for name in names], *options)["sdr_improvement"])
                print(f"{scene.name:44} {gains[-1]:6.1f}", flush=True)
            if gains:
                print(f"SDRi from {' and '.join(names)}: mean {np.mean(gains):.1f} dB, worst {min(gains):.1f}\n")
