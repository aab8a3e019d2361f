"""Time the Python package: `package.py [overhead] [torchiva] [scores] [start] [interrupts]`, by default all."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import unbraid
from common import ROOT, heading, least_seconds, report_of, row, run_sections, seconds, synthetic
from numpy.typing import NDArray


def calls(audio: NDArray[np.float32], rate: int) -> dict[str, Callable[[], object]]:
    """The same as in the example `calls` of unbraid-io."""
    x, known = unbraid.stft(audio, 1024), unbraid.learn(audio, rate)
    return {
        "separate": lambda: unbraid.separate(audio, rate),
        "debleed": lambda: unbraid.debleed(audio, rate),
        "extract": lambda: unbraid.extract(audio, rate, known),
        "notes": lambda: unbraid.notes(audio, rate),
        "stft": lambda: unbraid.stft(audio, 1024),
        "ilrma": lambda: unbraid.ilrma(x),
        "auxiva": lambda: unbraid.auxiva(x),
    }


def close_pair(duration: float, rate: int) -> NDArray[np.float32]:
    """Two microphones, each near one source, which every job accepts."""
    truth = synthetic(2, duration, rate)[1]
    return np.asarray(np.array([[1, 0.2], [0.2, 1]]) @ truth / abs(truth).max(), np.float32)


def overhead() -> None:
    """Rust and Python take turns, and each gets its least time."""
    sizes, cells = {1: 15, 30: 3, 600: 1}, {}
    for duration, runs in sizes.items():
        audio = close_pair(duration, 16000)
        with tempfile.TemporaryDirectory() as folder:
            unbraid.write(file := Path(folder) / "mix.wav", audio, 16000)
            for name, call in calls(audio, 16000).items():
                in_rust = partial(report_of, ROOT / "target/release/examples/calls", file, name, runs)
                rust, python = 1000 * np.min([(in_rust()["seconds"], least_seconds(call, runs)) for _ in range(3)], 0)
                cells[name, duration] = f"{rust:.1f} ms, {python - rust:+.1f} ms ({python / rust - 1:+.0%})"
    heading("Call", *(f"{duration} s: Rust, and Python's addition" for duration in sizes))
    for name in dict.fromkeys(name for name, _ in cells):
        row(f"`{name}`", *(cells[name, duration] for duration in sizes))


def torchiva() -> None:
    from speed import ITERATIONS, Case, run_torchiva

    heading("Microphones, 10 s", "AuxIVA", "ILRMA, 2 bases", "5 bases", "10 bases")
    ratios = []
    for mics in 2, 3, 4, 6, 8:
        x, cells = unbraid.stft(synthetic(mics, 10, 16000)[0], 2048), []
        x /= x.std()
        for bases in None, 2, 5, 10:
            method = partial(unbraid.ilrma, n_components=bases) if bases else unbraid.auxiva
            own = seconds(partial(method, x, n_iter=ITERATIONS, update="ip"), 5)
            ratios.append(seconds(partial(run_torchiva, x, Case(mics, 10, 16000, bases)), 1) / own)
            cells.append(f"{1000 * own:.0f} ms ({ratios[-1]:.0f}x)")
        row(mics, *cells)
    print(f"\nThe geometric mean is {np.exp(np.log(ratios).mean()):.1f} times torchiva.")


def scores() -> None:
    import fast_bss_eval
    import mir_eval
    import torch

    heading("`bss_eval_sources`", "unbraid", "fast_bss_eval", "mir_eval")
    for sources, duration, rate in (3, 10, 16000), (2, 1, 8000), (5, 7.3, 22050), (8, 4, 16000), (2, 120, 96000):
        mix, truth = synthetic(sources, duration, rate)
        pair = truth, truth + 0.3 * mix
        own = seconds(partial(unbraid.bss_eval_sources, *pair), 7)
        fast = min(
            seconds(partial(fast_bss_eval.bss_eval_sources, *given), 3) for given in (pair, map(torch.tensor, pair))
        )
        # It tries every permutation, and needs too much memory for the longest.
        is_feasible = sources < 6 and duration < 100
        slow = f"{seconds(partial(mir_eval.separation.bss_eval_sources, *pair), 1) / own:.0f}x" if is_feasible else ""
        row(f"{sources} sources, {duration} s, {rate / 1000:g} kHz", f"{1000 * own:.1f} ms", f"{fast / own:.0f}x", slow)


def start() -> None:
    code = "import numpy, time; t = time.perf_counter(); import unbraid; unbraid.read; print(time.perf_counter() - t)"
    taken = np.median([float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)])
    print(f"The import and the first use of a name take {1000 * taken:.0f} ms.")


def delay_of_interrupt(work: Callable[[], object], after: float) -> float:
    """The seconds from Ctrl-C to the exception, or 0 if the work was done before."""
    timer, started = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)), time.perf_counter()
    try:
        timer.start()
        work()
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - started - after
    return 0


def interrupts() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts out ignoring it
    audio = close_pair(600, 48000)
    x = unbraid.stft(audio, 4096)
    v = abs(x[0])
    marks = {"sources": ["a", "b"], "marks": [{"tool": "solo", "source": "a", "time": [1, 2]}]}
    works = calls(audio, 48000) | {
        "separate with ILRMA": lambda: unbraid.separate(audio, 48000, method="ilrma"),
        "separate with ICA": lambda: unbraid.separate(audio, 48000, method="ica"),
        "learn": lambda: unbraid.learn(audio, 48000),
        "paint": lambda: unbraid.paint(audio, 48000, marks),
        "score": lambda: unbraid.score(audio, audio[::-1]),
        "istft": lambda: unbraid.istft(x),
        "nmf": lambda: unbraid.nmf(v, 200),
        "pca": lambda: unbraid.pca(v, 200),
        "ica": lambda: unbraid.ica(v, 60),
    }
    methods = unbraid.fdica, unbraid.fastmnmf, unbraid.mnmf, unbraid.em_mnmf, unbraid.cluster
    works |= {method.__name__: partial(method, x) for method in methods}
    heading("Ten minutes of 48 kHz stereo", "The longest wait after Ctrl-C")
    for name, work in works.items():
        row(name, f"{max(delay_of_interrupt(work, after) for after in (0.05, 0.4, 1.5)):.2f} s")


if __name__ == "__main__":
    run_sections(overhead, torchiva, scores, start, interrupts)
