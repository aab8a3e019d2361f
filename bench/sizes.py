"""Set everything beside its fastest peer, at sizes that nothing was tuned to: `sizes.py [SECTION...]`.

The sections are methods, nmf, races, starts, transforms and files. A cell has unbraid's time from Python, and how many
times as long the peer takes.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
import torch
import torchiva
import unbraid
from common import heading, least_seconds, row, run_sections, synthetic
from iterations import ssspy
from nmf import cost
from scipy import signal
from sklearn import decomposition
from sklearn.decomposition._nmf import _initialize_nmf
from ssspy.bss.fdica import AuxLaplaceFDICA

SHAPES = [(2, 1, 8000, 256), (2, 61, 96000, 8192), (3, 7.3, 22050, 1000), (5, 19, 44100, 4096), (8, 3, 16000, 512)]
SHAPES += [(16, 5, 16000, 512)]
"""Microphones, seconds, rate and window."""
MATRICES = [(129, 63), (513, 1001), (2049, 5003), (40, 50000)]


def cell(own: float, peer: float) -> str:
    return f"{1000 * own:.3g} ms, {peer / own:.{peer / own < 10:d}f}x"


def beside(own: Callable[[], object], *peers: Callable[[], object]) -> str:
    return cell(least_seconds(own, 5), min(least_seconds(peer, 2) for peer in peers))


def one_of(run: Callable[[int], object], count: int, runs: int) -> float:
    """The seconds that one more iteration takes."""
    return (least_seconds(partial(run, 1 + count), runs) - least_seconds(partial(run, 1), runs)) / count


def of_torchiva(update: str, bases: int | None, x: Any) -> float:
    def run(count: int) -> None:
        model = torchiva.models.NMFModel(bases) if bases else torchiva.models.LaplaceModel()
        rule = torchiva.T_ISS if update == "iss" else partial(torchiva.AuxIVA_IP, n_src=len(x))
        with torch.inference_mode():
            rule(count, model=model)(torch.from_numpy(x))

    x = np.ascontiguousarray(x)
    return one_of(run, 2, 1) if x.size > 1e6 else one_of(run, 10, 2)


def methods() -> None:
    """One iteration. Where torchiva lacks the rule for some size, its IP stands in."""
    rows: dict[str, tuple[Callable[..., object], Callable[[Any], float]]] = {}
    for update in "ip", "ip2", "iss":
        rows[f"AuxIVA, {update}"] = partial(unbraid.auxiva, update=update), partial(of_torchiva, update, None)
    for bases in 1, 10, 200:
        own = partial(unbraid.ilrma, update="ip", n_components=bases)
        rows[f"ILRMA, {bases} bases"] = own, partial(of_torchiva, "ip", bases)
    fdica = partial(unbraid.fdica, update="ip", solver="direction")
    rows["FDICA, beside ssspy"] = fdica, ssspy(AuxLaplaceFDICA, permutation_alignment=False)
    spectrograms = [unbraid.stft(synthetic(*shape[:3])[0], shape[3]) for shape in SHAPES]
    spectrograms = [x / x.std() for x in spectrograms]
    heading("Beside torchiva", *(f"{mics} mics, {time} s, {rate / 1000:g} kHz" for mics, time, rate, _ in SHAPES))
    for name, (method, peer) in rows.items():
        own_times = (one_of(lambda count: method(x, n_iter=count), 20, 3) for x in spectrograms)  # noqa: B023
        row(name, *map(cell, own_times, map(peer, spectrograms)))


def matrices() -> list[Any]:
    rng = np.random.default_rng(0)
    products = (rng.gamma(0.3, size=(rows, 25)) @ rng.gamma(0.3, size=(25, columns)) for rows, columns in MATRICES)
    return [(product * rng.gamma(4, size=product.shape)).astype(np.float32) for product in products]


def nmf() -> None:
    """One iteration, beside the quicker of scikit-learn's solvers. Only unbraid measures its cost, at every tenth."""

    def compared(v: Any, bases: int, beta: int) -> str:
        def ours(count: int) -> None:
            unbraid.nmf(v, bases, beta_loss=beta, init="random", max_iter=count, tol=0)

        def theirs(solver: str, count: int) -> None:
            decomposition.NMF(bases, init="random", solver=solver, beta_loss=beta, max_iter=count, tol=0).fit(v)

        count = 10 if v.size > 1e6 else 50
        solvers = ["mu", "cd"] if beta == 2 and bases < 100 else ["mu"]
        return cell(one_of(ours, 2 * count, 3), min(one_of(partial(theirs, solver), count, 2) for solver in solvers))

    heading("Beside scikit-learn", *(f"{rows} x {columns}" for rows, columns in MATRICES))
    given = matrices()
    for name, beta in ("Euclidean", 2), ("KL", 1), ("IS", 0):
        for bases in 1, 2, 7, 33, 200:
            row(f"{name}, {bases} bases", *(compared(v, bases, beta) for v in given))


def races() -> None:
    """The time to the cost at which scikit-learn stops: by its default solver and start, within 100 iterations."""

    def compared(v: Any, bases: int, beta: int) -> str:
        peer = decomposition.NMF(
            bases, solver="cd" if beta == 2 else "mu", beta_loss=beta, max_iter=100, random_state=0
        )
        found = []
        theirs = least_seconds(lambda: found.append(peer.fit_transform(v)), 1 if v.size > 1e6 else 3)
        goal = cost(v, found[-1] @ peer.components_, beta) * (1 + 1e-5)
        for count in 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 500:
            ours = partial(unbraid.nmf, v, bases, beta_loss=beta, max_iter=count, tol=0)
            fit = ours()
            if (reached := cost(v, fit.bases @ fit.activations, beta)) <= goal:
                return cell(least_seconds(ours, 3), theirs)
        return f"{reached / goal - 1:.1%} above"

    heading("Beside scikit-learn", *(f"{rows} x {columns}" for rows, columns in MATRICES))
    given = matrices()
    for name, beta in ("Euclidean", 2), ("KL", 1):
        for bases in 1, 7, 33, 200:
            row(f"{name}, {bases} bases", *(compared(v, bases, beta) if bases <= min(v.shape) else "" for v in given))


def starts() -> None:
    given = matrices()
    heading("Beside scikit-learn", *(f"{rows} x {columns}" for rows, columns in MATRICES))
    for k in 2, 33:
        pairs: dict[str, tuple[Any, Any]] = {
            "NNDSVD": (partial(unbraid.nmf, init="nndsvd", max_iter=0), partial(_initialize_nmf, init="nndsvd")),
            "NICA, beside NNDSVD": (partial(unbraid.nmf, max_iter=0), partial(_initialize_nmf, init="nndsvd")),
            "PCA": (unbraid.pca, lambda v, k: decomposition.TruncatedSVD(k).fit_transform(v)),
            "FastICA": (unbraid.ica, lambda v, k: decomposition.FastICA(k, random_state=0).fit_transform(v.T)),
        }
        for name, (own, peer) in pairs.items():
            row(f"{name}, {k}", *(beside(partial(own, v, k), partial(peer, v, k)) for v in given))


def transforms() -> None:
    heading("Beside torch or SciPy", "STFT", "Inverse")
    for mics, time, rate, size in SHAPES:
        audio, window = synthetic(mics, time, rate)[0].astype(np.float32), torch.hann_window(size)
        x, hop = unbraid.stft(audio, size), {"nperseg": size, "noverlap": size * 3 // 4}
        of_torch = partial(torch.stft, torch.from_numpy(audio), size, window=window, return_complex=True)
        forward = beside(partial(unbraid.stft, audio, size), of_torch, partial(signal.stft, audio, **hop))
        inverses = partial(torch.istft, of_torch(), size, window=window), partial(signal.istft, x, **hop)
        row(f"{mics} channels, {time} s, window {size}", forward, beside(partial(unbraid.istft, x), *inverses))


def files() -> None:
    heading("Beside libsndfile", "Reading 1 s", "Reading 5 minutes", "Writing 1 s", "Writing 5 minutes")
    sounds = [mix.astype(np.float32) / abs(mix).max() for mix in (synthetic(2, time, 48000)[0] for time in (1, 300))]
    kinds: list[tuple[str, Any, str]] = [("wav", "float", "FLOAT"), ("wav", "wav24", "PCM_24")]
    kinds += [("wav", "wav16", "PCM_16"), ("flac", "flac", "PCM_24"), ("mp3", None, "MPEG_LAYER_III")]
    with tempfile.TemporaryDirectory() as folder:
        for ending, format, subtype in kinds:
            file, reading, writing = Path(folder) / f"sound.{ending}", [], []
            for sound in sounds:
                theirs = partial(sf.write, file, np.ascontiguousarray(0.9 * sound.T), 48000, subtype)
                own = partial(unbraid.write, file, 0.9 * sound, 48000, format=format, force=True)
                writing.append(beside(own, theirs) if format else theirs() or "")
                reading.append(beside(partial(unbraid.read, file), partial(sf.read, file, dtype="float32")))
            row(f"{ending}, {subtype}", *reading, *writing)


if __name__ == "__main__":
    run_sections(methods, nmf, races, starts, transforms, files)
