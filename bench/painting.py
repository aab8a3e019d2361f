"""Score `unbraid render` on speech with a noise or an instrument, under coarse marks that are placed from the truth."""

import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from common import Signals, read, scenes_from, unbraid, write_scene
from music import INSTRUMENTS, play
from noises import NOISES
from scipy.signal import istft, stft
from speech import talk

RATE = 16000
EDGES = [0, 150, 300, 600, 1200, 2400, 4800, 8000]
Marks = list[dict[str, Any]]


def cells(mark: dict[str, Any], hertz: Signals, times: Signals) -> Any:
    (start, end), (low, high) = mark["time"], mark["frequency"]
    return np.outer((low <= hertz) & (hertz < high), (start <= times) & (times < end))


def boxes(truth: Signals, names: list[str]) -> Marks:
    """For each source, the six strongest cells of half a second and an octave in which it has 80% of the power."""
    hertz, times, spectra = stft(truth, RATE, nperseg=1024)
    grid = [
        {"time": [t / 2, t / 2 + 0.5], "frequency": band} for t in range(int(2 * times[-1])) for band in pairwise(EDGES)
    ]
    sums, powers = (
        np.array([(abs(spectra[:, cells(box, hertz, times)]) ** p).sum(1) for box in grid]).T for p in (1, 2)
    )
    leading = sums * (powers > 0.8 * powers.sum(0))
    return [
        {"tool": "box", "source": name, **grid[index]}
        for name, own in zip(names, leading, strict=True)
        for index in np.argsort(-own)[:6]
        if own[index] > 0
    ]


def make(folder: Path) -> None:
    rng, time, names = np.random.default_rng(7), np.arange(10 * RATE) / RATE, ["speech", "other"]
    others = {name: noise(time, RATE, rng) for name, noise in NOISES.items()}
    others |= {player.name: play(player, 10, RATE, rng) for player in INSTRUMENTS[::4]}
    for index, (name, other) in enumerate(others.items()):
        truth = np.array([part / part.std() for part in (talk(index % 6, 10, RATE, rng), other)])
        write_scene(folder / name, truth.sum(0)[None], truth, RATE)
        (folder / name / "marks.json").write_text(json.dumps({"sources": names, "marks": boxes(truth, names)}))


def rendered(mix: Signals, rate: int, names: list[str], marks: Marks, method: str) -> Signals:
    with tempfile.TemporaryDirectory() as name:
        painting = {"version": 1, "audio": "mix.wav", "method": method, "sources": names, "marks": marks}
        sf.write(Path(name) / "mix.wav", mix, rate, "FLOAT")
        (Path(name) / "marks.json").write_text(json.dumps(painting))
        report = unbraid("render", Path(name) / "marks.json", "-o", name)
        return np.vstack([read(source["file"])[0] for source in report["sources"]])


def masked(mix: Signals, rate: int, names: list[str], marks: Marks) -> Signals:
    """Each box goes to its source, and all else is shared equally."""
    hertz, times, spectrum = stft(mix, rate, nperseg=1024)
    masks = np.full((len(names), *spectrum.shape), 1 / len(names))
    for mark in marks:
        masks[:, cells(mark, hertz, times)] = np.eye(len(names))[:, [names.index(mark["source"])]]
    return np.asarray(istft(masks * spectrum, rate)[1][:, : len(mix)])


def with_solos(truth: Signals, rate: int, names: list[str]) -> tuple[Signals, Marks, Any]:
    """Leave each source alone for its loudest free 1.5 s. Also return the marks for that, and the other samples."""
    truth, length, marks, is_free = truth.copy(), 3 * rate // 2, [], np.ones(truth.shape[1], bool)
    for source, name in enumerate(names):
        starts = [
            start for start in range(0, len(is_free) - length, rate // 2) if is_free[start : start + length].all()
        ]
        start = starts[int(np.argmax([truth[source, start : start + length].var() for start in starts]))]
        truth[np.arange(len(names)) != source, start : start + length] = is_free[start : start + length] = False
        marks.append({"tool": "solo", "source": name, "time": [start / rate, (start + length) / rate]})
    return truth, marks, is_free


def scores(truth: Signals, found: Signals, rate: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name) / file for file in ("truth.wav", "found.wav", "mix.wav")]
        for file, signals in zip(files, (truth, found, truth.sum(0)), strict=True):
            sf.write(file, signals.T, rate, "FLOAT")
        mean = unbraid("score", "--truth", files[0], "--estimate", files[1], "--mix", files[2])["mean"]
        return [mean[key] for key in ("sdr_improvement", "sdr", "sir", "sar")]


def rows(scene: Path) -> dict[str, list[float]]:
    (truth, rate), painting = read(scene / "truth.flac"), json.loads((scene / "marks.json").read_text())
    mix, names, marks = truth.sum(0), painting["sources"], painting["marks"]
    found = {
        "No paint, `plca`": rendered(mix, rate, names, [], "plca"),
        "Boxes as a mask": masked(mix, rate, names, marks),
        "Boxes, `plca`": rendered(mix, rate, names, marks, "plca"),
        "Boxes": rendered(mix, rate, names, marks, "auto"),
        "Boxes, none on the first source": rendered(
            mix, rate, names, [m for m in marks if m["source"] != names[0]], "auto"
        ),
    }
    table = {title: scores(truth, sources, rate) for title, sources in found.items()}
    truth, solos, rest = with_solos(truth, rate, names)
    for title, method in (("Training regions, `plca`", "plca"), ("Training regions", "auto")):
        table[title] = scores(truth[:, rest], rendered(truth.sum(0), rate, names, solos, method)[:, rest], rate)
    return table


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        tables = [rows(scene) for scene in scenes_from(sys.argv[1:], make, Path(work))[0]]
    print(f"| {len(tables)} scenes | SDRi | Worst | SDR | SIR | SAR |\n|---|---|---|---|---|---|")
    for title in tables[0]:
        figures = np.array([table[title] for table in tables])
        values = [figures[:, 0].mean(), figures[:, 0].min(), *figures[:, 1:].mean(0)]
        print(f"| {title} | {' | '.join(f'{value:.1f}' for value in values)} |")


if __name__ == "__main__":
    main()
