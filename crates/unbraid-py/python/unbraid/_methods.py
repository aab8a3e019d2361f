"""The published multichannel methods, on spectrograms of shape (channels, bins, frames)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, numbers, spectrogram, typed
from ._calls import Progress, call, keywords
from ._fit import Fit

if TYPE_CHECKING:
    from ._options import Solver, Spare, Update, Window

Callback: TypeAlias = Callable[[Fit], object]
SourceModel: TypeAlias = Callable[[NDArray[np.float32]], ArrayLike]

# For each start value: its field in a Fit, its axes and its type.
STARTS = {
    "W0": ("unscaled_demixing", "bins, sources, channels", np.complex64),
    "mixing": ("mixing", "bins, channels, sources", np.complex64),
    "covariances": ("covariances", "sources, bins, channels, channels", np.complex64),
    "weights": ("weights", "sources, channels", np.float32),
    "bases": ("bases", "sources, bins, components", np.float32),
    "activations": ("activations", "sources, components, frames", np.float32),
    "shares": ("shares", "sources, components", np.float32),
}


def ilrma(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    n_components: int | None = None,
    update: Update | None = None,
    init: Literal["random", "iva", "tempered"] | None = None,
    seed: int | None = None,
    nu: float | None = None,
    shape: float | None = None,
    domain: float | None = None,
    partition: bool | None = None,
    spare: Spare | None = None,
    consistent: bool = False,
    hop_length: int | None = None,
    window: Window | None = None,
    known: Sequence[ArrayLike] = (),
    swap: Sequence[tuple[int, int, int, int]] = (),
    silent: Sequence[tuple[int, int, int]] = (),
    start: Fit | None = None,
    W0: ArrayLike | None = None,
    bases: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    shares: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Independent low-rank matrix analysis (Kitamura et al. 2016), and its forms.

    Args:
        X: A complex spectrogram of shape (channels, bins, frames), from any STFT.
        n_src: The number of sources; by default one for each channel.
        n_iter: The number of iterations.
        n_components: Spectra for each source. Speech needs 2, and music 5 to 30.
        update: The demixing rule. "ip" is the original, and the default, "ip2", converges soonest.
        init: Where the first values come from.
        seed: Chooses the random start.
        nu: Makes it t-ILRMA with so many degrees of freedom, which by default is tempered and models magnitudes.
        shape: Or use the generalised Gaussian of this shape; 1 is Laplace.
        domain: The power of the magnitudes that has low rank.
        partition: Pool the bases of all sources, and learn whose each is.
        spare: Take channels beyond `n_src` as a background, or reduce them by PCA.
        consistent: Fit the factors to spectrograms that a waveform can have. It needs the `hop_length` and `window` of
            the `stft` that made X, unless those were the defaults.
        known: Fixed power spectra of shape (bins, count) for the first sources.
        swap: Each (source, source, first bin, end bin) where two sources of `start` have changed places.
        silent: Each (source, first frame, end frame) where a source pauses.
        start: A fit to go on from. `W0`, `bases`, `activations` and `shares` give single start values, in the shapes of
            its `unscaled_demixing` and its factors.
        ref_mic: The channel to hear the sources at; by default the first live one.
        callback: Gets the Fit after each iteration. If it raises StopIteration, that Fit is the result.
    """
    return fit("ilrma" if nu is None else "t-ilrma", **locals())


def auxiva(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    model: Literal["laplace", "gauss", "gaussian"] | SourceModel | None = None,
    projected: bool = False,
    update: Update | None = None,
    spare: Spare | None = None,
    start: Fit | None = None,
    W0: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Independent vector analysis with auxiliary functions (Ono 2011), or with any source model.

    The other arguments are those of `ilrma`.

    Args:
        model: The distribution of a source's frame. Or a function that gets the outputs' powers, of shape (sources,
            bins, frames), in each iteration. It returns nonnegative weights that broadcast to that shape, such as
            `1 / variance`. The cost can then rise.
        projected: Give that function the powers at `ref_mic`, as a network that was trained on audio needs.
    """
    if projected and not callable(model):
        raise ValueError("projected has no effect unless model is a function")
    model = "gaussian" if model == "gauss" else model
    return fit("iva", **locals())


def fdica(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    solver: Solver | None = None,
    update: Update | None = None,
    spare: Spare | None = None,
    start: Fit | None = None,
    W0: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """ICA in each bin, and then a `solver` that puts all bins in one order. The rest is as for `ilrma`."""
    return fit("fdica", **locals())


def fastmnmf(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    n_components: int | None = None,
    update: Update | None = None,
    init: Literal["random", "clustering"] | None = None,
    seed: int | None = None,
    rate: float | None = None,
    start: Fit | None = None,
    W0: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    bases: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """FastMNMF2 (Sekiguchi et al. 2020), for any number of sources.

    `W0` is the square Q, and `rate` serves a start from `cluster`. The rest is as for `ilrma`.
    """
    return fit("fastmnmf", **locals())


def mnmf(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    n_components: int | None = None,
    partition: bool | None = None,
    init: Literal["random", "ilrma", "clustering"] | None = None,
    seed: int | None = None,
    rate: float | None = None,
    start: Fit | None = None,
    mixing: ArrayLike | None = None,
    covariances: ArrayLike | None = None,
    bases: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    shares: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Multichannel NMF with full-rank covariances (Sawada et al. 2013), for any number of sources.

    It can start from `mixing` matrices or from `covariances`. The rest is as for `fastmnmf`.
    """
    return fit("mnmf", **locals())


def em_mnmf(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    n_iter: int | None = None,
    n_components: int | None = None,
    annealing: bool | None = None,
    inject_noise: bool = False,
    init: Literal["random", "clustering"] | None = None,
    seed: int | None = None,
    rate: float | None = None,
    start: Fit | None = None,
    mixing: ArrayLike | None = None,
    bases: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    ref_mic: int | None = None,
    callback: Callback | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Multichannel NMF by EM, with one direction for each source (Ozerov and Févotte 2010).

    With `annealing`, the default, the model's noise falls as published, and `inject_noise` adds as much to the data.
    With either, the cost can rise. The rest is as for `mnmf`.
    """
    return fit("em-mnmf", **locals())


def cluster(
    X: ArrayLike,
    *,
    n_src: int | None = None,
    spacing: float | None = None,
    rate: float | None = None,
    seed: int | None = None,
    ref_mic: int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Fit:
    """Directional clustering (Araki et al. 2007): each point goes to one of any number of sources.

    `spacing` is the longest distance from the first microphone to another, in metres, and needs the sample `rate`. By
    default it is measured.
    """
    return fit("cluster", **locals())


def fit(method: str, X: ArrayLike, threads: int | None, progress: Progress, **options: Any) -> Fit:
    """Run a method. The arguments that are not facts for the engine's `Given` are options of the command."""
    x, facts = spectrogram(X), start_values(options)
    facts |= {name: options.pop(name, None) for name in ("n_src", "ref_mic", "rate")}
    facts |= {name: [tuple(hint) for hint in options.pop(name, ())] for name in ("swap", "silent")}
    facts["known"] = [typed(known, "known", "bins, count", np.float32) for known in options.pop("known", ())]
    facts["transform"] = transform(x.shape[1], options)
    facts["model"] = as_weights(options.pop("model")) if callable(options.get("model")) else None
    facts["projected"] = options.pop("projected", False)
    callback = options.pop("callback", None)

    def observe(fields: dict[str, Any]) -> None:
        now = Fit(**fields, _threads=threads)
        try:
            callback(now)
        except StopIteration:
            raise Stopped(now) from None

    facts["callback"] = None if callback is None else observe
    try:
        fields = _native.fit(x, keywords({"method": method, **options}), facts, call(threads, progress))
    except Stopped as stopped:
        last: Fit = stopped.args[0]
        return last
    return Fit(**fields, _threads=threads)


class Stopped(Exception):
    """Carries the Fit at which a callback stopped."""


def start_values(options: dict[str, Any]) -> dict[str, Any]:
    """Take the start values out of the options, and fill in the sizes that they imply."""
    start, values = options.pop("start", None), dict.fromkeys(STARTS)
    for name, (field, axes, dtype) in STARTS.items():
        if name in options:
            given = options.pop(name)
            given = getattr(start, field) if given is None and start is not None else given
            values[name] = None if given is None else typed(given, name, axes, dtype)
    implied: dict[str, Any] = {}
    if start is not None:
        implied["n_src"] = len(start.sources)
    if (bases := values["bases"]) is not None:
        sources = options["n_src"] or implied.get("n_src")
        shares, pooled_by_option = values["shares"], sources if options.get("partition") else None
        sharers = (pooled_by_option if shares is None else len(shares)) or 1
        implied |= {"partition": shares is not None, "n_components": max(1, bases.shape[2] // sharers)}
    options |= {name: value for name, value in implied.items() if options.get(name, False) is None}
    return values


def transform(bins: int, options: dict[str, Any]) -> _native._Transform | None:
    hop_length, window = options.pop("hop_length", None), options.pop("window", None)
    if options.get("consistent"):
        return 2 * (bins - 1), hop_length, window
    if hop_length is not None or window is not None:
        raise ValueError("hop_length and window have no effect without consistent=True")
    return None


def as_weights(model: SourceModel) -> Callable[[NDArray[np.float32]], Array]:
    def weights(powers: NDArray[np.float32]) -> Array:
        name = "the source model's weights"
        return typed(numbers(model(powers), name), name, "sources, bins, frames", np.float32)

    return weights
