"""Separate and score every scene in a folder: `corpus.py FOLDER [OPTION...]`, with options for `unbraid separate`.

A scene is a folder with `mix.flac` and `truth.flac`, whose channel n is source n as the first microphone heard it.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import unbraid

COLUMNS = {"SDRi": "sdr_improvement", "SDR": "sdr", "SIR": "sir", "SAR": "sar", "SI-SDR": "si_sdr"}


def shape(scene: Path) -> tuple[int, int]:
    """The numbers of sources and microphones."""
    return sf.info(scene / "truth.flac").channels, sf.info(scene / "mix.flac").channels


def measure(scene: Path, options: list[str]) -> list[float]:
    """The figures of `COLUMNS`, and then the seconds."""
    with tempfile.TemporaryDirectory() as folder:
        report = unbraid("separate", scene / "mix.flac", "-o", folder, "--sources", shape(scene)[0], *options)
        files = [source["file"] for source in report["sources"]]
        scores = unbraid("score", "--truth", scene / "truth.flac", "--mix", scene / "mix.flac", "--estimate", *files)
    return [*(scores["mean"][key] for key in COLUMNS.values()), report["seconds"]]


def show(name: str, figures: list[float]) -> None:
    print(f"{name:36}", *(f"{figure:7.2f}" for figure in figures), flush=True)


if __name__ == "__main__":
    scenes = sorted(path.parent for folder in sys.argv[1:2] for path in Path(folder).glob("*/mix.flac"))
    if not scenes:
        sys.exit(f"no scenes found. {__doc__}")
    print(" " * 36, *(f"{heading:>7}" for heading in [*COLUMNS, "seconds"]))
    rows = []
    for each in scenes:
        rows.append(measure(each, sys.argv[2:]))
        show(each.name, rows[-1])
    show("mean", np.mean(rows, axis=0).tolist())
    show("least", np.min(rows, axis=0).tolist())
