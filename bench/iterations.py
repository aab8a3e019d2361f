"""Time one iteration of every method beside the peers that have it: `iterations.py [WORD]`.

With a word, only the rows that hold it run.
Each time is the difference between a short and a longer run, so it leaves out reading, transforms and starts.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyroomacoustics as pra
import torch
import torchiva
from common import Signals, seconds, synthetic, unbraid, write_scene
from scipy.signal import stft
from ssspy.bss.fdica import AuxLaplaceFDICA
from ssspy.bss.ilrma import GGDILRMA, TILRMA, GaussILRMA
from ssspy.bss.iva import AuxLaplaceIVA
from ssspy.bss.mnmf import GaussMNMF

RATE, WINDOW, BASES = 16000, 4096, 10
SIZES = [(2, 14), (4, 7), (8, 5)]
"""Microphones and seconds."""
Peer = Callable[[Any], float]
"""The seconds of one iteration on a spectrogram of shape (channels, bins, frames)."""


def each(run: Callable[[int], object], added: int) -> float:
    """The seconds that one more iteration takes."""
    short, long = (seconds(partial(run, count), runs=3) for count in (1, 1 + added))
    return (long - short) / added


def by_difference(method: Callable[[Any, int], object], added: int) -> Peer:
    return lambda x: each(partial(method, x), added)


def ssspy(method: Any, *arguments: object, **options: object) -> Peer:
    """It reports each iteration, and gets the time of the faster of two."""

    def timed(x: Any) -> float:
        ends = []
        method(*arguments, record_loss=False, callbacks=lambda _: ends.append(time.perf_counter()), **options)(x, 2)
        return float(np.diff(ends).min())

    return timed


def overiva_of_torchiva(x: Any, count: int) -> object:
    with torch.inference_mode():
        return torchiva.AuxIVA_IP(count, n_src=len(x) // 2)(torch.from_numpy(x.astype(np.complex64, order="C")))


def overiva_of_pyroomacoustics(x: Any, count: int) -> object:
    return pra.bss.auxiva(np.ascontiguousarray(x.T), n_src=len(x) // 2, n_iter=count)


def fastmnmf2_of_pyroomacoustics(x: Any, count: int) -> object:
    return pra.bss.fastmnmf2(np.ascontiguousarray(x.T), n_iter=count, n_components=BASES)


@dataclass
class Row:
    options: str
    peers: dict[str, Peer] = field(default_factory=dict)
    added: int = 100
    """The iterations that unbraid's longer run adds."""


LOW_RANK = f"--bases {BASES} --update ip"
ROWS = [
    Row(f"ilrma --partition {LOW_RANK}", {"ssspy": lambda x: ssspy(GaussILRMA, BASES * len(x), partitioning=True)(x)}),
    Row(f"ilrma --domain 1 {LOW_RANK}", {"ssspy": ssspy(GaussILRMA, BASES, domain=1)}),
    Row(f"ilrma --shape 1.5 {LOW_RANK}", {"ssspy": ssspy(GGDILRMA, BASES, beta=1.5)}),
    Row(f"t-ilrma --init random {LOW_RANK}", {"ssspy": ssspy(TILRMA, BASES, dof=4, domain=1)}),
    Row(f"ilrma --consistent {LOW_RANK}"),
    Row("iva --update ipa", {"ssspy": ssspy(AuxLaplaceIVA, "IPA")}),
    Row(
        "iva --update ip --sources HALF",
        {
            "pyroomacoustics": by_difference(overiva_of_pyroomacoustics, 10),
            "torchiva": by_difference(overiva_of_torchiva, 20),
        },
        added=500,
    ),
    Row("fdica --update ip --solver direction", {"ssspy": ssspy(AuxLaplaceFDICA, permutation_alignment=False)}),
    Row(f"fastmnmf {LOW_RANK}", {"pyroomacoustics": by_difference(fastmnmf2_of_pyroomacoustics, 4)}),
    Row(f"mnmf --init random --partition=false --bases {BASES}", {"ssspy": ssspy(GaussMNMF, BASES)}, added=20),
    Row(f"em-mnmf --init random --bases {BASES}", added=20),
]


def cell(row: Row, mix: Signals, folder: Path) -> str:
    options = row.options.replace("HALF", str(len(mix) // 2)).split()
    options += [] if "--sources" in options else ["--sources", str(len(mix))]

    def command(count: int) -> None:
        unbraid("separate", folder / "mix.flac", "-fo", folder, "--iterations", count, "--method", *options)

    own, x = each(command, row.added), stft(mix, nperseg=WINDOW, noverlap=WINDOW * 3 // 4)[2]
    times = {name: peer(np.ascontiguousarray(x / x.std())) for name, peer in row.peers.items()}
    if not times:
        return f"{1000 * own:.2f} ms"
    fastest = min(times, key=times.__getitem__)
    return f"{1000 * own:.2f} ms, {times[fastest] / own:.0f}x {fastest}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of ssspy's single Newton step in IPA
    overiva_of_torchiva(np.random.default_rng(0).random((2, 9, 40)), 1)  # starts torch up
    print(
        "| `--method` |", " | ".join(f"{mics} mics, {duration} s" for mics, duration in SIZES), "|\n" + "|---" * 4 + "|"
    )
    for chosen in (row for row in ROWS if all(word in row.options for word in sys.argv[1:])):
        cells = []
        for mics, duration in SIZES:
            mixture, truth = synthetic(mics, duration, RATE)
            with tempfile.TemporaryDirectory() as temporary:
                write_scene(Path(temporary), mixture, truth, RATE)
                cells.append(cell(chosen, mixture, Path(temporary)))
        print(f"| `{chosen.options}` |", " | ".join(cells), "|", flush=True)
