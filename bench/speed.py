"""Time unbraid beside its peers on the same work: from a file to separated samples, with 100 iterations.

unbraid's time is the whole command's, including its start and writing its files. The peers' leave out their imports.
Name cases by number to run only those.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyroomacoustics as pra
import torch
import torchiva
from common import read, seconds, synthetic, unbraid, write_scene
from numpy.typing import NDArray
from scipy.signal import istft, stft
from ssspy.bss.ilrma import GaussILRMA
from ssspy.bss.iva import AuxLaplaceIVA

Spectrogram = NDArray[np.complexfloating[Any, Any]]
ITERATIONS = 100
WINDOW_MS = 256


@dataclass
class Case:
    channels: int
    duration: float
    rate: int
    bases: int | None
    """None stands for AuxIVA."""
    update: str = "ip"

    def __str__(self) -> str:
        method = f"ILRMA K={self.bases}" if self.bases else "AuxIVA"
        return f"{method}, {self.update.upper()}, {self.channels} mics, {self.duration} s, {self.rate / 1000:g} kHz"


CASES = [
    Case(2, 14, 16000, 2),
    Case(2, 14, 16000, 10),
    Case(2, 14, 16000, None),
    Case(2, 14, 16000, 2, "ip2"),
    Case(3, 10, 16000, 2, "iss"),
    Case(4, 15, 16000, 4),
    Case(2, 3, 8000, 2),
    Case(2, 30, 48000, 2),
    Case(8, 10, 16000, None),
]


def run_pyroomacoustics(x: Spectrogram, case: Case) -> Any:
    frames_first = np.ascontiguousarray(x.T)
    if case.bases:
        return pra.bss.ilrma(frames_first, n_iter=ITERATIONS, n_components=case.bases).T
    return pra.bss.auxiva(frames_first, n_iter=ITERATIONS).T


def run_ssspy(x: Spectrogram, case: Case) -> Any:
    options = {"spatial_algorithm": case.update.upper(), "record_loss": False}
    if case.update == "ip2" and case.channels == 2:
        options["pair_selector"] = lambda _: [(0, 1)]  # its default would update the one pair twice
    method = GaussILRMA(case.bases, **options) if case.bases else AuxLaplaceIVA(**options)
    return method(x, n_iter=ITERATIONS)


def run_torchiva(x: Spectrogram, case: Case) -> Any:
    model = torchiva.models.NMFModel(case.bases) if case.bases else torchiva.models.LaplaceModel()
    rules = {
        "ip": partial(torchiva.AuxIVA_IP, n_src=case.channels),
        "ip2": torchiva.AuxIVA_IP2,
        "iss": torchiva.T_ISS,
    }
    with torch.inference_mode():
        # Single precision is its fastest.
        return rules[case.update](ITERATIONS, model=model)(torch.from_numpy(x.astype(np.complex64, order="C"))).numpy()


PEERS = {"pyroomacoustics": run_pyroomacoustics, "ssspy": run_ssspy, "torchiva": run_torchiva}


def from_file(peer: Callable[[Spectrogram, Case], Any], path: Path, case: Case) -> None:
    mix, rate = read(path)
    size = rate * WINDOW_MS // 1000
    x = stft(mix, nperseg=size, noverlap=size * 3 // 4)[2]
    istft(peer(np.ascontiguousarray(x / x.std()), case), nperseg=size, noverlap=size * 3 // 4)


def row(case: Case, folder: Path) -> str:
    write_scene(folder, *synthetic(case.channels, case.duration, case.rate), case.rate)
    path = folder / "mix.flac"

    def command(*options: object) -> None:
        unbraid("separate", path, "--sources", case.channels, "-o", tempfile.mkdtemp(dir=folder), *options)

    method = ["--method", "ilrma", "--bases", case.bases] if case.bases else ["--method", "iva"]
    settings = ["--update", case.update, "--window", WINDOW_MS, "--iterations", ITERATIONS]
    own = seconds(partial(command, *method, *settings), runs=5)
    cells = [str(case), f"{own:.3f} s"]
    for name, peer in PEERS.items():
        if name == "pyroomacoustics" and case.update != "ip":
            cells.append("lacks it")
            continue
        np.random.seed(0)  # noqa: NPY002 (pyroomacoustics draws its start from the global generator)
        try:
            theirs = seconds(partial(from_file, peer, path, case), runs=1)
            cells.append(f"{theirs:.2f} s ({theirs / own:.0f}x)")
        except (np.linalg.LinAlgError, torch.linalg.LinAlgError):
            cells.append("singular matrix")
    return " | ".join([*cells, f"{seconds(command, runs=3):.2f} s"])


if __name__ == "__main__":
    np.seterr(all="ignore")  # pyroomacoustics divides by zero from some starts
    run_torchiva(np.random.default_rng(0).random((2, 9, 40)).astype(np.complex128), CASES[0])  # starts torch up
    print("| Work | unbraid |", " | ".join(PEERS), "| unbraid's default |\n" + "|---" * 6 + "|")
    for chosen in [CASES[int(number) - 1] for number in sys.argv[1:]] or CASES:
        with tempfile.TemporaryDirectory() as temporary:
            print("|", row(chosen, Path(temporary)), "|", flush=True)
