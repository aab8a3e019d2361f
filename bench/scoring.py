"""Compare `unbraid score` with mir_eval (figures and time) and fast_bss_eval (time), from files to figures."""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import fast_bss_eval
import mir_eval
import numpy as np
import soundfile as sf
import torch
from common import ROOT, Signals, read, seconds, synthetic, unbraid


def compare(name: str, mix: Signals, truth: Signals, rate: int, folder: Path) -> str:
    paths = folder / "truth.wav", folder / "estimates.wav"
    sf.write(folder / "mix.wav", mix.T, rate, "FLOAT")
    separated = unbraid("separate", folder / "mix.wav", "-o", tempfile.mkdtemp(dir=folder))["sources"]
    estimates = np.vstack([read(Path(source["file"]))[0] for source in separated])
    for path, signals in zip(paths, (truth, estimates), strict=True):
        sf.write(path, signals.T, rate, "FLOAT")

    def load() -> list[Signals]:
        return [np.ascontiguousarray(read(path)[0]) for path in paths]

    ours = partial(unbraid, "score", "--truth", paths[0], "--estimate", paths[1])
    found = np.array([[source[key] for source in ours()["sources"]] for key in ("sdr", "sir", "sar")])
    wanted: list[Any] = []
    slow = seconds(lambda: wanted.extend(mir_eval.separation.bss_eval_sources(*load())), runs=1)
    fast = min(
        seconds(lambda: fast_bss_eval.bss_eval_sources(*load()), runs=3),
        seconds(lambda: fast_bss_eval.bss_eval_sources(*map(torch.from_numpy, load())), runs=3),
    )
    own, error = seconds(ours, runs=7), abs(found - wanted[:3]).max()
    peers = " | ".join(f"{theirs:.2f} s ({theirs / own:.0f}x)" for theirs in (fast, slow))
    return f"| {name} | {own:.3f} s | {peers} | {error:.0e} dB |"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=FutureWarning)
    print("| Work | unbraid | fast_bss_eval | mir_eval | Largest difference from mir_eval |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        example = (read(ROOT / f"examples/{name}.flac")[0] for name in ("meeting", "meeting-truth"))
        print(compare("The example", next(example), next(example), 16000, Path(temporary)))
        for sources, duration, hertz in (2, 10, 16000), (4, 15, 16000), (2, 60, 48000):
            work = f"{sources} sources, {duration} s, {hertz // 1000} kHz"
            print(compare(work, *synthetic(sources, duration, hertz), hertz, Path(temporary)), flush=True)
