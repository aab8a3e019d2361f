"""Score `unbraid debleed`: `bleed.py [FOLDER]`. In a scene's `truth.flac`, channel n is source n at microphone n."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import Signals, mean_score, read, scenes_from, unbraid, write_scene
from music import INSTRUMENTS, play
from rooms import Room
from scipy.signal import resample_poly
from speech import taking_turns, talk

# For each track: the seconds by which its recorder starts early, and the parts per million that its clock gains.
RECORDERS: dict[str, list[tuple[float, int]]] = {
    "One recorder": [(0, 0)] * 4,
    "Separate recorders": [(0, 0), (3.3, 100), (7.1, -100), (1.2, 50)],
}


def close_mics(dry: list[Signals], rate: int, rng: np.random.Generator) -> tuple[Signals, Signals]:
    """Sources around a table, each 15 to 35 cm from its microphone, whose gain is off by up to 6 dB."""
    count, spacing = len(dry), rng.uniform(0.8, 1.3)
    places = [(360 * n / count, spacing / (2 * np.sin(np.pi / count)) + rng.uniform(0.15, 0.35)) for n in range(count)]
    room = Room((6.5, 5, 2.8), rng.uniform(0.3, 0.6), spacing, places, height=0.05)
    images = room.images([source / source.std() for source in dry], rate) * 2 ** rng.uniform(-1, 1, (count, 1))
    return room.mixed(images, rng), images[range(count), range(count)]


def make(folder: Path) -> None:
    rng, rate = np.random.default_rng(0), 16000
    for count in (2, 3, 4):
        talks = [talk(who, 60, rate, rng) for who in range(count)]
        players = [play(INSTRUMENTS[who], 60, rate, rng) for who in rng.choice(len(INSTRUMENTS), count, replace=False)]
        for kind, dry in {"talk": talks, "turns": taking_turns(talks, rate, rng), "music": players}.items():
            write_scene(folder / f"{kind}{count}", *close_mics(dry, rate, rng), rate)


def recorded(samples: Signals, rate: int, early: float, drift: int) -> Signals:
    drifted = resample_poly(samples, 20000 + drift // 50, 20000, window=("kaiser", 8)) if drift else samples
    return np.pad(drifted, (round(early * rate), 0))


def gain(scene: Path, recorders: list[tuple[float, int]], work: Path) -> float:
    """The mean over the tracks of the output's SDR less the input's."""
    (mix, rate), (truth, _) = read(scene / "mix.flac"), read(scene / "truth.flac")
    files = [work / f"{mic}.wav" for mic in range(len(mix))]
    for file, track, recorder in zip(files, mix, recorders, strict=False):
        sf.write(file, recorded(track, rate, *recorder), rate, "FLOAT")
    outputs: list[dict[str, str]] = unbraid("debleed", *files, "-o", work, "--force", "--quiet")["tracks"]
    gains = []
    for file, output, source, (early, drift) in zip(files, outputs, truth, recorders, strict=False):
        wanted = recorded(source, rate, early, drift)[None]
        gains.append(mean_score(wanted, read(Path(output["file"]))[0], rate) - mean_score(wanted, read(file)[0], rate))
    return float(np.mean(gains))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print("| Scene |", " | ".join(RECORDERS), "|\n|---|---|---|")
        rows = []
        for each in scenes_from(sys.argv[1:], make, Path(name))[0]:
            rows.append([gain(each, recorders, Path(name)) for recorders in RECORDERS.values()])
            print(f"| {each.name} | {rows[-1][0]:.1f} | {rows[-1][1]:.1f} |", flush=True)
        print("| Mean |", *(f"{np.mean(column):.1f} |" for column in zip(*rows, strict=True)))
