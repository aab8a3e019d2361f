"""Live separation."""

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Samples, channels


class Stream:
    """Separates as many sources as there are microphones, block by block, while they sound.

    Args:
        window: Milliseconds, which are also the delay. A longer window undoes more of the room.
        memory: The seconds of sound that are remembered. With less, a move is followed sooner.
        mask: False leaves more crosstalk and fewer artefacts.
    """

    def __init__(
        self,
        rate: float,
        channels: int,
        *,
        window: float | None = None,
        memory: float | None = None,
        mask: bool | None = None,
    ) -> None:
        self._stream = _native.Stream(rate, channels, window, memory, mask)

    @property
    def delay(self) -> int:
        """The samples by which the output lags the input."""
        return self._stream.delay

    def process(self, block: ArrayLike) -> Samples:
        """From (channels, samples) to (sources, samples), `delay` samples late. Blocks may have any length."""
        return self._stream.process(channels(block, name="a block"))

    def flush(self) -> Samples:
        """The last `delay` samples, which silence pushes out."""
        return self.process(np.zeros((self._stream.channels, self.delay), np.float32))
