"""Score `unbraid notes`: bench/run transcription [FOLDER] [OPTION...]

A scene is a folder with `mix.flac` and `truth.csv`, which has the columns `onset` and `pitch`. Without a folder, 24
pieces of one to three voices come from FluidSynth.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import scenes_from, unbraid, write_scene
from music import INSTRUMENTS, melody, render
from scipy.optimize import linear_sum_assignment

RATE = 16000


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for index in range(24):
        players = [INSTRUMENTS[who] for who in rng.choice(len(INSTRUMENTS), 1 + index // 8, replace=False)]
        scores = [melody(player, 9.7, rng) for player in players]
        parts = np.array([render(notes, player, 10, RATE) for notes, player in zip(scores, players, strict=True)])
        parts /= parts.std(axis=1, keepdims=True)
        scene = folder / "-".join([f"{index:02}", *(player.name for player in players)])
        write_scene(scene, parts.sum(0), parts, RATE)
        lines = sorted({f"{note.onset},{note.pitch}\n" for notes in scores for note in notes})
        (scene / "truth.csv").write_text("".join(["onset,pitch\n", *lines]))


def f_measure(mix: Path, truth: list[tuple[float, int]], *options: object) -> float:
    """A note counts if it has the right pitch and begins within 100 ms."""
    with tempfile.TemporaryDirectory() as folder:
        found = unbraid("notes", mix, *options, "-o", folder)["transcription"]
    hits = np.array([[abs(note["onset"] - at) <= 0.1 and note["pitch"] == key for note in found] for at, key in truth])
    return float(2 * hits[linear_sum_assignment(hits, maximize=True)].sum() / (len(truth) + len(found)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        scenes, options = scenes_from(sys.argv[1:], make, Path(work))
        figures = []
        for scene in scenes:
            rows = csv.DictReader((scene / "truth.csv").read_text("utf-8-sig").splitlines())
            truth = [(float(row["onset"]), int(row["pitch"])) for row in rows]
            figures.append(f_measure(scene / "mix.flac", truth, *options))
            print(f"{scene.name:44} {figures[-1]:5.2f}", flush=True)
        print(f"F-measure: mean {np.mean(figures):.2f}, worst {min(figures):.2f}")
