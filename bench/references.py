"""Write what the peers give on small inputs, for the tests to compare with.

The tests make the same inputs from the same generator, so only results are stored.
"""

import json
import math
import warnings
from typing import Any

import librosa
import mir_eval
import numpy as np
import pyroomacoustics as pra
from common import ROOT, Signals
from sklearn.decomposition import NMF
from ssspy.bss.fdica import AuxLaplaceFDICA
from ssspy.bss.ilrma import GGDILRMA, TILRMA, GaussILRMA
from ssspy.bss.iva import AuxGaussIVA, AuxLaplaceIVA
from ssspy.bss.mnmf import FastGaussMNMF, GaussMNMF

BINS, FRAMES, BASES = 5, 21, 2


def noise(seed: int, *shape: int) -> Signals:
    """Uniform on [-0.5, 0.5) and exact in single precision: `Noise` in the tests."""
    state, values = seed, []
    for _ in range(math.prod(shape)):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        values.append((state >> 48) / 2**16 - 0.5)
    return np.reshape(values, shape)


def one_iteration(method: str, update: str, channels: int) -> list[float]:
    """Each source's image in the first frame of every bin, as real and imaginary parts."""
    x = noise(1, channels, BINS, FRAMES) + 1j * noise(2, channels, BINS, FRAMES)
    options: dict[str, Any] = {"spatial_algorithm": update, "record_loss": False}
    if channels == 2:
        options["pair_selector"] = lambda _: [(0, 1)]  # its default would update the one pair twice
    if method == "ilrma":
        start = {"basis": noise(3, channels, BINS, BASES) + 1, "activation": noise(4, channels, BASES, FRAMES) + 1}
        y = GaussILRMA(BASES, **options)(x, n_iter=1, **start)
    else:
        y = {"laplace": AuxLaplaceIVA, "gaussian": AuxGaussIVA}[method](**options)(x, n_iter=1)
    return flat(y[..., 0])


def flat(values: Any) -> list[float]:
    """All entries; complex ones as real and imaginary parts."""
    return [round(float(part), 6) for part in np.ascontiguousarray(values).ravel().view(np.float64)]


def family() -> dict[str, list[float]]:
    """One iteration of the other methods on three channels: the first frame's images, or what the name says."""
    x = noise(1, 3, BINS, FRAMES) + 1j * noise(2, 3, BINS, FRAMES)
    level = np.sqrt(np.mean(abs(x) ** 2))
    start = {"basis": noise(3, 3, BINS, BASES) + 1, "activation": noise(4, 3, BASES, FRAMES) + 1}
    methods = {
        "magnitudes": GaussILRMA(BASES, domain=1),
        "student": TILRMA(BASES, dof=3, domain=1),
        "generalised": GGDILRMA(BASES, beta=1.2, domain=0.5),
        "mnmf": GaussMNMF(BASES, normalization=False),
    }
    found = {name: level * method(x / level, n_iter=1, **start)[..., 0] for name, method in methods.items()}
    # The solvers differ, so the sources of each bin are sorted.
    found["fdica"] = np.sort(AuxLaplaceFDICA(permutation_alignment=False)(x, n_iter=1)[..., 0], axis=0)
    pair = np.sqrt(np.mean(abs(x[:2]) ** 2))
    found["ipa"] = pair * AuxLaplaceIVA("IPA")(x[:2] / pair, n_iter=1)[..., 0]

    # After z, ssspy leaves out the correction of the bases. And its FastMNMF is the first, with a g for each bin.
    pooled = TILRMA(3, dof=3, partitioning=True, normalization=False)
    shares = noise(5, 3, 3) + 1
    pooled(x / level, 1, latent=shares, basis=noise(3, BINS, 3) + 1, activation=noise(4, 3, FRAMES) + 1)
    fast = FastGaussMNMF(BASES, normalization=False)
    fast(x / level, n_iter=1, spatial=np.tile(0.01 + 0.99 * np.eye(3), (BINS, 1, 1)), **start)
    found |= {"shares": pooled.latent, "fastmnmf bases": fast.basis}
    found["fastmnmf activations"] = fast.activation / fast.activation.sum((1, 2), keepdims=True)

    demixing = pra.bss.auxiva(x.T, n_src=2, n_iter=1, proj_back=False, return_filters=True)[1]
    found["overiva demixing"] = demixing / demixing[..., :1]
    return {name: flat(values) for name, values in found.items()}


def scores(channels: int) -> dict[str, list[float]]:
    """Three coloured sources. Each estimate is the next source, with an echo, crosstalk and noise."""
    truth = noise(5, 3, channels, 6000)
    truth += np.roll(truth, 1, axis=2)
    target = np.roll(truth, -1, axis=0)
    estimates = target + np.roll(target, 9, axis=2) / 4 + truth / 8 + noise(6, 3, channels, 6000) / 16
    if channels == 1:
        figures = mir_eval.separation.bss_eval_sources(truth[:, 0], estimates[:, 0])
    else:
        figures = mir_eval.separation.bss_eval_images(truth.transpose(0, 2, 1), estimates.transpose(0, 2, 1))
    names = ["sdr", *(["isr"] if channels > 1 else []), "sir", "sar", "estimate"]
    return {name: values.round(6).tolist() for name, values in zip(names, figures, strict=True)}


def nmf_model(solver: str, beta: float) -> list[float]:
    """The first row of the model after 20 iterations. scikit-learn updates its first factor first, so it gets V'."""
    v, bases, activations = noise(7, 13, 21) + 0.75, noise(8, 13, 3) + 0.75, noise(9, 3, 21) + 0.75
    nmf = NMF(3, init="custom", solver=solver, beta_loss=beta, max_iter=20, tol=0)
    found = nmf.fit_transform(v.T, W=activations.T.copy(), H=bases.T.copy())
    return [round(float(entry), 8) for entry in (found @ nmf.components_)[:, 0]]


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of mir_eval's retirement, and of fits that were not run to convergence
    entries: dict[str, object] = {f"score {channels}": scores(channels) for channels in (1, 2)}
    for name in "laplace", "gaussian", "ilrma":
        for rule in "IP", "IP2", "ISS":
            # Between pairs, ssspy's AuxIVA renews its weights. That differs from one sweep unless there is one pair.
            count = 2 if rule == "IP2" and name != "ilrma" else 3
            entries[f"{name} {rule} {count}"] = one_iteration(name, rule, count)
    entries |= family()
    for solver, beta in ("cd", 2), ("mu", -1), ("mu", 1), ("mu", 1.5), ("mu", 2), ("mu", 3):
        entries[f"nmf {solver} {beta}"] = nmf_model(solver, beta)
    spectrogram = librosa.stft(np.sin(np.arange(21.0) ** 2), n_fft=8)
    entries["librosa stft"] = np.round([spectrogram.real, spectrogram.imag], 8).tolist()
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (ROOT / "crates/unbraid/tests/peers.json").write_text(f"{{\n{lines}\n}}\n")
