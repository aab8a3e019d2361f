"""What the benchmarks share: running the command, and reading and writing audio."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from numpy.typing import NDArray
from scipy.signal import fftconvolve

Signals = NDArray[np.float64]
"""Shape (channels, samples)."""

ROOT = Path(__file__).resolve().parent.parent


def unbraid(*arguments: object) -> dict[str, Any]:
    """Run the release build, and return its JSON report."""
    command = [str(word) for word in (ROOT / "target/release/unbraid", *arguments, "--json")]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def seconds(work: Callable[[], object], runs: int) -> float:
    """The median time of some runs."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def read(path: Path) -> tuple[Signals, int]:
    samples, rate = sf.read(path, always_2d=True)
    return samples.T, rate


def write_scene(folder: Path, mix: Signals, truth: Signals, rate: int) -> None:
    """Write a scene. Channel n of the truth is source n as the first microphone heard it."""
    folder.mkdir(parents=True, exist_ok=True)
    gain = 0.7 / max(abs(mix).max(), abs(truth).max())
    sf.write(folder / "mix.flac", gain * mix.T, rate)
    sf.write(folder / "truth.flac", gain * truth.T, rate)


def synthetic(channels: int, duration: float, rate: int) -> tuple[Signals, Signals]:
    """A mixture and its truth for timing: noises that swell and fade, through random decaying filters."""
    rng, length, taps = np.random.default_rng(0), int(duration * rate), rate // 10
    swells = rng.random((channels, int(8 * duration) + 2)) ** 4
    envelopes = [np.interp(np.linspace(0, len(swell) - 1, length), np.arange(len(swell)), swell) for swell in swells]
    sources = rng.standard_normal((channels, length)) * envelopes
    filters = rng.standard_normal((channels, channels, taps)) * np.exp(-40 * np.arange(taps) / taps)
    images = fftconvolve(sources[:, None], filters, axes=2)[..., :length]
    return images.sum(0), images[:, 0]
