"""The result of a method on a spectrogram."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Spectrogram, spectrogram, typed
from ._calls import call
from ._sources import Sources, named, numbered
from ._stft import istft

if TYPE_CHECKING:
    from ._options import Window


@dataclass(eq=False, repr=False)
class Fit:
    """What a method found. A part that its model lacks is None. In Jupyter it shows its cost and its parts."""

    sources: Spectrogram
    """(sources, bins, frames): each source as the channel `ref_mic` heard it."""
    ref_mic: int
    cost: NDArray[np.float64]
    """The negative log-likelihood after each iteration, less a constant; for `cluster`, the k-means error."""
    demixing: NDArray[np.complex64] | None
    """(bins, sources, channels): `sources[:, f] = demixing[f] @ X[:, f]`."""
    unscaled_demixing: NDArray[np.complex64] | None
    """The same before each row was scaled to `ref_mic`; the factors model its outputs. For FastMNMF, the matrices Q."""
    mixing: NDArray[np.complex64] | None
    """(bins, channels, sources): each source's gain at each channel. For FastMNMF, the inverse of Q."""
    covariances: NDArray[np.complex64] | None
    """(sources, bins, channels, channels): those of full-rank MNMF."""
    weights: NDArray[np.float32] | None
    """(sources, channels): in FastMNMF, each source's share in each entry of `Q x`."""
    bases: NDArray[np.float32] | None
    """(sources, bins, components), or (1, bins, components) if they are partitioned."""
    activations: NDArray[np.float32] | None
    """(sources, components, frames), or (1, components, frames)."""
    shares: NDArray[np.float32] | None
    """(sources, components): the partitioning function."""
    _images: _native.Solution | Spectrogram
    _threads: int | None

    @property
    def images(self) -> Spectrogram:
        """(sources, channels, bins, frames): each source as every channel heard it. It is computed on first use."""
        if isinstance(self._images, _native.Solution):
            self._images = self._images.images(call(self._threads))
        return self._images

    def apply(self, X: ArrayLike) -> Spectrogram:
        """Separate another spectrogram with the same demixing: the same sources, in the same places."""
        if self.demixing is None:
            raise ValueError("this method filters each frame in its own way, so it has no demixing to apply")
        demixing = typed(self.demixing, "the demixing", "bins, sources, channels", np.complex64)
        return _native.demix(demixing, spectrogram(X), call(self._threads))

    def to_audio(
        self, rate: float, *, hop_length: int | None = None, window: Window | None = None, length: int | None = None
    ) -> Sources:
        """The `istft` of the sources, to save or to play."""
        samples = istft(self.sources, hop_length=hop_length, window=window, length=length, threads=self._threads)
        return named(samples, rate, numbered("source", len(samples)))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_images": self.images}

    def __repr__(self) -> str:
        sources, bins, frames = self.sources.shape
        return f"<Fit of {sources} sources, {bins} bins and {frames} frames, after {len(self.cost)} iterations>"

    def _repr_html_(self) -> str:
        from ._display import curve, table

        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray) and name[0] != "_"}
        rows = [[f"<code>{name}</code>", str(array.shape)] for name, array in arrays.items()]
        return curve(self.cost) + table(rows) + "<p><code>to_audio(rate)</code> shows and plays the sources.</p>"
