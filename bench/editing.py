"""Time the editor in Chromium, on 30 seconds and 10 minutes of stereo. Needs Node, and `npm ci` in the root."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from common import BINARY, ROOT, read
from scipy.signal import resample_poly


def make(path: Path, seconds: int, rate: int) -> Path:
    """The bundled interview again and again, at several speeds, with the voice and the phone a little apart."""
    parts, own = read(ROOT / "examples/interview-truth.flac")
    takes = [resample_poly(parts, rate, round(own * speed, -1), axis=1) for speed in (1, 0.9, 1.1, 0.95, 1.05)]
    stereo = np.array([[0.8, 0.6], [0.6, 0.8]]) @ np.hstack(takes)
    samples = np.array([np.resize(channel, seconds * rate) for channel in stereo])
    sf.write(path, (samples + 1e-4 * np.random.default_rng(0).standard_normal(samples.shape)).T, rate, "PCM_24")
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [make(Path(folder) / f"{seconds}.wav", seconds, rate) for seconds, rate in ((30, 44100), (600, 48000))]
        command = ["node", str(ROOT / "bench/editing.js"), *map(str, files)]
        sys.exit(subprocess.run(command, env={**os.environ, "UNBRAID": str(BINARY)}, check=False).returncode)


if __name__ == "__main__":
    main()
