"""Time one iteration of every method beside the peers that have it: `iterations.py [WORD]`.

With a word, only the rows that hold it run.
Each time is the difference between a short and a longer run, so it leaves out reading, transforms and starts.
"""

import sys
import tempfile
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
from ssspy.bss.mnmf import FastGaussMNMF, GaussMNMF

RATE, WINDOW, BASES = 16000, 4096, 10
SIZES = [(2, 14), (4, 7), (8, 5)]
"""Microphones and seconds."""
Peer = Callable[[Any, int], object]
"""Runs so many iterations on a spectrogram of shape (channels, bins, frames)."""


def ssspy(method: Any, *arguments: object, **options: object) -> Peer:
    return lambda x, count: method(*arguments, record_loss=False, **options)(x, n_iter=count)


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
    counts: tuple[int, int] = (100, 3)
    """How many iterations the longer run adds: for unbraid, and for a peer."""


LOW_RANK = f"--bases {BASES} --update ip"
ROWS = [
    Row(
        f"ilrma --partition {LOW_RANK}",
        {"ssspy": lambda x, count: ssspy(GaussILRMA, BASES * len(x), partitioning=True)(x, count)},
    ),
    Row(f"ilrma --domain 1 {LOW_RANK}", {"ssspy": ssspy(GaussILRMA, BASES, domain=1)}),
    Row(f"ilrma --shape 1.5 {LOW_RANK}", {"ssspy": ssspy(GGDILRMA, BASES, beta=1.5)}),
    Row(f"t-ilrma --start random {LOW_RANK}", {"ssspy": ssspy(TILRMA, BASES, dof=4, domain=1)}),
    Row(f"ilrma --consistent {LOW_RANK}"),
    Row("iva --update ipa", {"ssspy": ssspy(AuxLaplaceIVA, "IPA")}),
    Row(
        "iva --update ip --sources HALF",
        {"pyroomacoustics": overiva_of_pyroomacoustics, "torchiva": overiva_of_torchiva},
        (200, 10),
    ),
    Row("fdica --update ip --solver direction", {"ssspy": ssspy(AuxLaplaceFDICA, permutation_alignment=False)}),
    Row(
        f"fastmnmf {LOW_RANK}", {"pyroomacoustics": fastmnmf2_of_pyroomacoustics, "ssspy": ssspy(FastGaussMNMF, BASES)}
    ),
    Row(f"mnmf --start random --partition=false --bases {BASES}", {"ssspy": ssspy(GaussMNMF, BASES)}, (20, 1)),
    Row(f"em-mnmf --start random --bases {BASES}", counts=(20, 0)),
]


def each(run: Callable[[int], object], added: int, runs: int) -> float:
    """Milliseconds for one iteration."""
    short, long = (seconds(partial(run, count), runs) for count in (1, 1 + added))
    return 1000 * (long - short) / added


def cell(row: Row, mix: Signals, folder: Path) -> str:
    options = row.options.replace("HALF", str(len(mix) // 2)).split()
    options += [] if "--sources" in options else ["--sources", str(len(mix))]

    def command(count: int) -> None:
        unbraid("separate", folder / "mix.flac", "-fo", folder, "--iterations", count, "--method", *options)

    own = each(command, row.counts[0], runs=3)
    x = stft(mix, nperseg=WINDOW, noverlap=WINDOW * 3 // 4)[2]
    times = {
        name: each(partial(peer, np.ascontiguousarray(x / x.std())), row.counts[1], 1)
        for name, peer in row.peers.items()
    }
    if not times:
        return f"{own:.2f} ms"
    fastest = min(times, key=times.__getitem__)
    return f"{own:.2f} ms, {times[fastest] / own:.0f}x {fastest}"


if __name__ == "__main__":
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
