"""Time whole commands on sizes that nothing was tuned to: `sweep.py [shapes] [quiet] [threads]`, by default all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile as sf
from common import ROOT, Signals, heading, least_seconds, row, run_sections, synthetic, unbraid

METHODS = ["ilrma", "t-ilrma", "iva", "fdica", "ica", "fastmnmf", "mnmf", "em-mnmf", "cluster"]
COMMANDS = [
    "separate mix.wav",
    "separate mix.wav --dereverb",
    *(f"separate mix.wav --method {method}" for method in METHODS),
    "debleed mix.wav",
    "extract mix.wav --like oboe.flac",
    "extract mix.wav --like oboe.flac --method psnmf",
    "render marks.json",
    "notes mix.wav",
    "notes mix.wav --method plain-nmf",
]
SHAPES = [(2, 1.003, 8000), (2, 47.1, 96000), (3, 131, 22050), (5, 17.7, 44100), (8, 23.3, 16000), (16, 9.7, 16000)]


def recording(channels: int, duration: float, rate: int) -> Signals:
    """Up to four noises, and tones for the jobs on music. Each microphone is nearest to one noise."""
    mix, truth = synthetic(channels, duration, rate, sources=min(channels, 4))
    mix[: len(truth)] += 3 * truth
    time = np.arange(mix.shape[1]) / rate
    phase = 2 * np.pi * np.cumsum(220 * 2 ** (7 * np.floor(3 * time) % 24 / 12)) / rate
    noise = 1e-4 * np.random.default_rng(0).standard_normal(mix.shape)
    mixed: Signals = 0.5 * mix / abs(mix).max() + 0.02 * sum(np.sin(n * phase) / n for n in (1, 2, 3)) + noise
    return mixed


@contextmanager
def desk(mix: Signals, rate: int) -> Iterator[None]:
    """Work in a folder that has the files of the commands."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sf.write("mix.wav", mix.T, rate, "FLOAT")
        shutil.copy(ROOT / "examples/oboe.flac", ".")
        mark = {"tool": "box", "source": "b", "time": [0.1, 0.9], "frequency": [200, 900]}
        painting = {"version": 1, "audio": "mix.wav", "sources": ["a", "b"], "marks": [mark]}
        Path("marks.json").write_text(json.dumps(painting))
        yield
        os.chdir(ROOT)


def timed(command: str, *options: object, runs: int = 1) -> float:
    return least_seconds(lambda: unbraid(*command.split(), "--quiet", "--force", *options), runs)


def table(headings: list[str], columns: list[list[str]]) -> None:
    heading("Command", *headings)
    for command, *cells in zip(COMMANDS, *columns, strict=True):
        row(f"`{command}`", *cells)


def shapes() -> None:
    """The seconds of each command. Named methods look for up to four sources, and the slowest in 20 iterations."""
    columns = []
    for shape in SHAPES:
        with desk(recording(*shape), shape[2]):
            told = f"separate mix.wav --sources {min(shape[0], 4)} --method"
            commands = (own.replace("separate mix.wav --method", told) for own in COMMANDS)
            columns.append([f"{timed(own + ' --iterations 20' * ('mnmf' in own)):.2f}" for own in commands])
    table([f"{channels} channels, {time} s, {rate / 1000:g} kHz" for channels, time, rate in SHAPES], columns)


def quiet() -> None:
    """Long passages that fade into subnormal numbers, lie very low or are digital silence, beside none."""
    mix = recording(2, 40, 16000)
    share = np.linspace(0, 1, mix.shape[1])
    gains = {
        "None": share * 0 + 1,
        "A fade to 1e-45": 10.0 ** (-60 * np.maximum(share - 0.25, 0)),
        "At 1e-20": np.where(share < 0.3, 1, 1e-20),
        "At 1e-40": np.where(share < 0.3, 1, 1e-40),
        "Silence": np.where(share < 0.3, 1, 0),
    }
    columns = []
    for gain in gains.values():
        with desk(mix * gain, 16000):
            columns.append([f"{timed(command, runs=2):.2f}" for command in COMMANDS])
    table(list(gains), columns)


def threads() -> None:
    """One thread's time on two minutes of three channels, and how many times as fast more are."""
    counts = [count for count in (2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
    heading("Command", "One thread", *counts)
    with desk(recording(3, 120, 16000), 16000):
        for command in COMMANDS:
            one, *more = (timed(command, "--threads", count, runs=2) for count in [1, *counts])
            row(f"`{command}`", f"{one:.2f} s", *(f"{one / taken:.2f}" for taken in more))


if __name__ == "__main__":
    run_sections(shapes, quiet, threads)
