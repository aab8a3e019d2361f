"""What the benchmarks share: running the command, and reading and writing audio."""

import json
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from numpy.typing import NDArray
from scipy.signal import fftconvolve, stft

Signals = NDArray[np.float64]
"""Shape (channels, samples)."""

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "target/release/unbraid"


def unbraid(*arguments: object) -> dict[str, Any]:
    """Run the release build, and return its JSON report."""
    return report_of(BINARY, *arguments, "--json")


def factorise(matrix: NDArray[np.float32], **settings: object) -> dict[str, Any]:
    """Run the engine's NMF, and return its time in seconds and its pairs of iteration and cost."""
    with tempfile.NamedTemporaryFile() as file:
        matrix.tofile(file.name)
        words = (f"{name}={value}" for name, value in settings.items())
        return report_of(ROOT / "target/release/examples/factorise", file.name, len(matrix), *words)


def report_of(*words: object) -> dict[str, Any]:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def seconds(work: Callable[[], object], runs: int) -> float:
    """The median time of some runs."""
    return float(np.median(timeit.repeat(work, number=1, repeat=runs)))


def least_seconds(work: Callable[[], object], runs: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: object) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def run_sections(*sections: Callable[[], None]) -> None:
    """Run those that the arguments name, or all. The peers warn of much that does not matter to a timing."""
    warnings.simplefilter("ignore")
    named = {section.__name__: section for section in sections}
    if set(sys.argv[1:]) - set(named):
        sys.exit(f"the sections are {', '.join(named)}")
    for name in sys.argv[1:] or named:
        named[name]()


def read(path: Path) -> tuple[Signals, int]:
    samples, rate = sf.read(path, always_2d=True)
    return samples.T, rate


def fitted(samples: Signals, length: int) -> Signals:
    return np.pad(samples, (0, length))[:length]


def spectrogram(samples: Signals, size: int, power: int) -> NDArray[np.float32]:
    """Magnitudes or powers with a mean of 1, from half-overlapping windows."""
    values = abs(stft(samples, nperseg=size)[2]) ** power
    return np.ascontiguousarray(values / values.mean() + 1e-9, dtype=np.float32)


def write_scene(folder: Path, mix: Signals, truth: Signals, rate: int) -> None:
    """Write a scene. Channel n of the truth is source n as the first microphone heard it."""
    folder.mkdir(parents=True, exist_ok=True)
    gain = 0.7 / max(abs(mix).max(), abs(truth).max())
    sf.write(folder / "mix.flac", gain * mix.T, rate)
    sf.write(folder / "truth.flac", gain * truth.T, rate)


def synthetic(channels: int, duration: float, rate: int, sources: int | None = None) -> tuple[Signals, Signals]:
    """A mixture and its truth for timing: noises that swell and fade, through random decaying filters."""
    rng, length, taps = np.random.default_rng(0), int(duration * rate), rate // 10
    sources = sources or channels
    swells = rng.random((sources, int(8 * duration) + 2)) ** 4
    envelopes = [np.interp(np.linspace(0, len(swell) - 1, length), np.arange(len(swell)), swell) for swell in swells]
    noises = rng.standard_normal((sources, length)) * envelopes
    filters = rng.standard_normal((sources, channels, taps)) * np.exp(-40 * np.arange(taps) / taps)
    images = fftconvolve(noises[:, None], filters, axes=2)[..., :length]
    return images.sum(0), images[:, 0]


def scenes_from(arguments: list[str], make: Callable[[Path], None], work: Path) -> tuple[list[Path], list[str]]:
    """The scenes in the folder that the first argument names, or else fresh ones, and the other arguments."""
    if arguments and not arguments[0].startswith("-"):
        folder, arguments = Path(arguments[0]), arguments[1:]
    else:
        make(folder := work / "scenes")
    scenes = sorted(path.parent for path in folder.glob("*/mix.flac"))
    if not scenes:
        sys.exit(f"{folder} holds no scenes: folders with a mix.flac")
    return scenes, arguments


def measure(command: str, folder: str) -> list[float]:
    """The seconds of a whole command, and its peak resident size in kilobytes. Needs GNU time."""
    with tempfile.TemporaryDirectory() as output:
        words = ["time", "-f", "%e %M", str(BINARY), *command.split(), "-q", "-o", output]
        done = subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True)
    return [float(word) for word in done.stderr.split()]


def mean_score(truth: Signals, estimates: Signals, rate: int) -> float:
    """The mean SDR in decibels, under the best pairing."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / name for name in ("truth.wav", "estimates.wav")]
        for file, signals in zip(files, (truth, estimates), strict=True):
            sf.write(file, signals.T, rate, "FLOAT")
        return float(unbraid("score", "--truth", files[0], "--estimate", files[1])["mean"]["sdr"])


def improvement(truth: Signals, estimates: Signals, before: Signals, rate: int) -> float:
    """That, less the SDR of one signal taken for every source."""
    return mean_score(truth, estimates, rate) - mean_score(truth, np.tile(before, (len(truth), 1)), rate)
