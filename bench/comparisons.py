"""Rerun the published comparisons of ILRMA and t-ILRMA (Kitamura and others 2016, Mogami and others 2017).

`comparisons.py [FOLDER]` takes scenes of two sources on two microphones, as `corpus.py` does. Those whose names begin
with `speech` count as speech, and the others as music. Without a folder it simulates the papers' two rooms.
Tables are printed, and pictures go to the current folder.
"""

import itertools
import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from common import Signals, scenes_from, write_scene
from corpus import measure
from music import INSTRUMENTS, play
from rooms import Room
from speech import talk

RATE, SECONDS, SEEDS = 16000, 14, 3
ROOMS = {300: 50, 470: 60}
"""Each reverberation time in milliseconds, and the sources' degrees to either side."""
SETTINGS = {"music": (512, 30), "speech": (256, 2)}
"""The window, and the bases of each source."""
SYSTEMS = {
    "Clustering": "cluster",
    "IVA": "iva --update ip",
    "EM MNMF": "em-mnmf",
    "EM MNMF, random start": "em-mnmf --init random",
    "MNMF, random start": "mnmf --init random",
    "MNMF from ILRMA": "mnmf --init ilrma",
    "ILRMA": "ilrma --update ip",
    "ILRMA, partitioned": "ilrma --update ip --partition",
}
ITERATIONS = [5, 10, 20, 50, 100, 200, 400]
NUS = ["1", "3", "10", "100", "1000", "inf"]
Sets = dict[str, list[Path]]


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    pairs = {f"music-{a}": [play(INSTRUMENTS[who], SECONDS, RATE, rng) for who in (a, b)] for a, b in ((1, 2), (0, 6))}
    pairs |= {f"speech-{a}": [talk(who, SECONDS, RATE, rng) for who in (a, b)] for a, b in ((0, 1), (2, 4))}
    for (name, sources), (milliseconds, degrees) in itertools.product(pairs.items(), ROOMS.items()):
        room = Room((6.6, 5.4, 2.9), milliseconds / 1000, 0.0566, [(90 - degrees, 2), (90 + degrees, 2)])
        write_scene(folder / f"{name}-{milliseconds}ms", *room.record(sources, RATE, rng), RATE)


def runs(kind: str, scenes: list[Path], method: str, iterations: int) -> Signals:
    """The SDR improvement and the seconds on one thread, as two rows with a column for each scene and seed."""
    (window, bases), name = SETTINGS[kind], method.split()[0]
    options = f"--method {method} --window {window} --window-shape hamming --threads 1"
    options += "" if name == "cluster" else f" --iterations {iterations}"
    options += "" if name in ("cluster", "iva") else f" --bases {bases}"
    seeds = [""] if name == "iva" else [f" --seed {seed}" for seed in range(SEEDS)]
    jobs = [(scene, (options + seed).split()) for scene in scenes for seed in seeds]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.array(list(pool.map(lambda job: measure(*job), jobs)))[:, [0, -1]].T


def print_table(headings: Sequence[object], rows: dict[str, list[str]]) -> None:
    print("\n| |", " | ".join(map(str, headings)), "|\n" + "|---" * (len(headings) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def panels(sets: Sets) -> tuple[Any, Any]:
    figure, axes = plt.subplots(1, len(sets), figsize=(10, 3.8), sharey=True, squeeze=False, layout="constrained")
    for axis, kind in zip(axes[0], sets, strict=True):
        axis.set_title(kind.capitalize())
        axis.grid(alpha=0.3)
    return figure, axes[0]


def systems(sets: Sets) -> None:
    (figure, axes), rows = panels(sets), {name: list[str]() for name in SYSTEMS}
    for axis, (kind, scenes) in zip(axes, sets.items(), strict=True):
        for place, (name, method) in enumerate(SYSTEMS.items()):
            gains, times = runs(kind, scenes, method, 200)
            axis.barh(place, gains.mean(), color="lightsteelblue")
            axis.plot(gains, np.full(len(gains), place), "k.", markersize=4)
            rows[name] += [f"{gains.mean():.1f} ± {gains.std():.1f}", f"{times.mean():.2f}"]
        axis.set(xlabel="SDR improvement (dB): each run, and the mean", ylim=(len(SYSTEMS) - 0.4, -0.6))
        axis.set_yticks(range(len(SYSTEMS)), list(SYSTEMS))
    print_table([f"{kind.capitalize()}, {unit}" for kind in sets for unit in ("dB", "s")], rows)
    figure.savefig("systems.png", dpi=90)


def convergence(sets: Sets) -> None:
    (figure, axes), rows = panels(sets), {}
    for axis, (kind, scenes) in zip(axes, sets.items(), strict=True):
        for name in "IVA", "ILRMA", "ILRMA, partitioned", "MNMF, random start":
            gains = [runs(kind, scenes[:2], SYSTEMS[name], count)[0].mean() for count in ITERATIONS]
            axis.plot([0, *ITERATIONS], [0, *gains], ".-", label=name)
            rows[f"{name}: {kind}"] = [f"{gain:.1f}" for gain in gains]
        axis.set_xlabel("Iterations")
    axes[0].set_ylabel("SDR improvement (dB)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    print_table(ITERATIONS, rows)
    figure.savefig("convergence.png", dpi=90)


def student(sets: Sets) -> None:
    (figure, axes), rows = panels(sets), {}
    for axis, (kind, scenes) in zip(axes, sets.items(), strict=True):
        for domain, (start, count, line) in itertools.product(
            (1, 2), (("tempered", 100, ".-"), ("random", 200, ".--"))
        ):
            method = f"t-ilrma --update ip --domain {domain} --init {start} --nu"
            gains = [runs(kind, scenes, f"{method} {nu}", count)[0].mean() for nu in NUS]
            axis.plot(NUS, gains, line, color=f"C{domain - 1}", label=f"p = {domain}, {start}")
            rows[f"p = {domain}, {start}: {kind}"] = [f"{gain:.1f}" for gain in gains]
        axis.set_xlabel("Degrees of freedom")
    axes[0].set_ylabel("SDR improvement (dB)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    print_table(NUS, rows)
    figure.savefig("student.png", dpi=90)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        found = scenes_from(sys.argv[1:], make, Path(work))[0]
        kinds = {
            kind: [scene for scene in found if scene.name.startswith("speech") == (kind == "speech")]
            for kind in SETTINGS
        }
        for comparison in systems, convergence, student:
            comparison({kind: scenes for kind, scenes in kinds.items() if scenes})
