"""Time unbraid's NMF beside scikit-learn and torchnmf, on a spectrogram of 2049 x 1290 with 60 bases, in f32.

The music is a minute from FluidSynth, or the first minute of each file that is named.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import factorise, read, seconds, spectrogram
from music import ensemble
from numpy.typing import NDArray
from scipy.signal import resample_poly
from sklearn.decomposition import NMF

Matrix = NDArray[np.float32]
BASES, FRAMES, RATE = 60, 1290, 44100
LOSSES = {"Euclidean": (2, 2), "KL": (1, 4), "IS": (0, 6)}
"""Each loss's beta, and the matrix products in one of its iterations."""


def cost(v: Matrix, model: Matrix, beta: int) -> float:
    data, y = v.astype(float) + 1e-9, model.astype(float) + 1e-9
    terms = [data / y - np.log(data / y) - 1, data * np.log(data / y) - data + y, (data - y) ** 2 / 2]
    return float(terms[beta].sum())


def scikit_learn(v: Matrix, beta: int, solver: str, init: str, iterations: int) -> Any:
    nmf = NMF(BASES, init=init, solver=solver, beta_loss=beta, max_iter=iterations, tol=0, random_state=0)
    return nmf.fit_transform(v), nmf.components_


def torchnmf(v: Matrix, beta: int, iterations: int) -> None:
    torch.jit.script = lambda function: function  # torchnmf does not import on current PyTorch otherwise
    from torchnmf.nmf import NMF as TorchNmf

    TorchNmf(v.shape, BASES).fit(torch.from_numpy(v), beta=beta, tol=-np.inf, max_iter=iterations)


def ours(v: Matrix, **settings: object) -> float:
    """The median time of five fits."""
    return float(np.median([factorise(v, components=BASES, **settings)["seconds"] for _ in range(5)]))


def iterations_table(v: Matrix) -> None:
    square = np.random.default_rng(0).random((2048, 2048), dtype=np.float32)
    product = seconds(lambda: square @ square, 7) * v.size * BASES / 2048**3
    print("| Loss | unbraid | scikit-learn | torchnmf | At the matrix-product rate |\n|---|---|---|---|---|")
    for name, (beta, products) in LOSSES.items():
        own = (
            ours(v, beta=beta, init="random", iterations=110) - ours(v, beta=beta, init="random", iterations=10)
        ) / 100
        cells = []
        for peer in (partial(scikit_learn, v, beta, "mu", "random"), partial(torchnmf, v, beta)):
            each = (seconds(partial(peer, 60), 3) - seconds(partial(peer, 10), 3)) / 50
            cells.append(f"{1000 * each:.1f} ms ({each / own:.1f}x)")
        limit = f"{1000 * product * products:.1f} ms ({product * products / own:.0%})"
        print(f"| {name} | {1000 * own:.1f} ms | {' | '.join(cells)} | {limit} |", flush=True)


def race(name: str, v: Matrix, beta: int) -> None:
    """The time to the least cost that any of scikit-learn's solvers and starts reaches in 200 iterations."""
    runs = []
    for solver in ("cd", "mu") if beta == 2 else ("mu",):
        for init in ("nndsvd", "nndsvda", "nndsvdar", "random"):
            start = time.perf_counter()
            bases, activations = scikit_learn(v, beta, solver, init, 200)
            elapsed = time.perf_counter() - start
            runs.append((cost(v, bases @ activations, beta), elapsed, f"{solver}, {init}"))
    goal, peer, settings = min(runs)
    history = factorise(v, components=BASES, beta=beta, iterations=1000, cost_every=2)["cost"]
    needed = next((iteration for iteration, reached in history if reached <= goal), None)
    if needed is None:
        result = f"not in 1000 iterations: {history[-1][1] / goal - 1:.1%} above"
    else:
        own = ours(v, beta=beta, iterations=needed)
        result = f"{own:.2f} s, {needed} iterations ({peer / own:.1f}x)"
    print(f"| {name} | {result} | {peer:.2f} s ({settings}) |", flush=True)


def main() -> None:
    warnings.simplefilter("ignore")  # scikit-learn warns whenever it runs all its iterations
    files = [read(Path(name)) for name in sys.argv[1:]]
    pieces = [resample_poly(samples.mean(0), RATE, rate) for samples, rate in files] or [ensemble(60, RATE, 0)]
    magnitudes, powers = ([spectrogram(piece[: 2048 * (FRAMES - 1)], 4096, p) for piece in pieces] for p in (1, 2))
    iterations_table(magnitudes[0])
    print(f"\nThe NICA start takes {ours(powers[0], iterations=0):.3f} s.\n")
    print("| Loss | unbraid, start included | scikit-learn's best |\n|---|---|---|")
    for magnitude, power in zip(magnitudes, powers, strict=True):
        for name, (beta, _) in LOSSES.items():
            race(name, power if beta == 0 else magnitude, beta)


if __name__ == "__main__":
    main()
